//! Decides which forward values of a region its backward code is given, and which it computes again.
//!
//! Both ways are priced in scalar operations. What no enclosing loop changes is free to read and
//! nearly free to compute, since it moves out of the loop, so an invariant is never stored.

use super::copies::{reads, rename};
use super::reverse::Reverse;
use super::writer::Writer;
use super::{Deriver, Outcome};
use ir::ops::{Linear, Primitive, RealRule};
use ir::{Element, Instr, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// What a loop or a recursion of unknown length is taken to run.
pub(super) const ASSUMED_TRIPS: f64 = 100.0;
/// Writing an element to memory that no cache holds, and reading it back.
pub(super) const STORING: f64 = 6.0;
const DIVIDING: f64 = 5.0;
pub(super) const LIBRARY_FUNCTION: f64 = 20.0;

/// How many different values each name takes in one derivative.
pub(super) struct Frequencies {
    /// How often the region being swept runs.
    pub here: f64,
    of: FxHashMap<Value, f64>,
    /// The backward code counts these itself.
    indices: FxHashSet<Value>,
}

impl Frequencies {
    /// `recurring` are the parameters that differ between the calls of a function.
    pub fn new(recurring: &[Value]) -> Frequencies {
        let here = if recurring.is_empty() { 1.0 } else { ASSUMED_TRIPS };
        let of = recurring.iter().map(|&param| (param, here)).collect();
        Frequencies { here, of, indices: FxHashSet::default() }
    }

    /// Returns the frequency around the loop.
    pub fn enter(&mut self, looping: &Instr, trips: f64) -> f64 {
        let (inside, params) = (self.here * trips.max(2.0), &looping.regions[0].params);
        self.of.extend(params.iter().map(|&param| (param, inside)));
        self.indices.extend(params.first().filter(|_| looping.op == Op::For));
        std::mem::replace(&mut self.here, inside)
    }

    pub fn note(&mut self, body: &[Instr]) {
        for instr in body {
            let frequency = self.highest(&reads(instr));
            self.of.extend(instr.results.iter().map(|&result| (result, frequency)));
        }
    }

    fn highest(&self, values: &[Value]) -> f64 {
        values.iter().filter_map(|value| self.of.get(value)).fold(1.0, |highest, &it| highest.max(it))
    }

    /// The part of the work on these values that falls to one run of the region.
    fn share(&self, values: &[Value]) -> f64 {
        Some(self.highest(values)).filter(|&it| it > 1.0).map_or(0.0, |it| it / self.here)
    }
}

#[derive(Default)]
pub(super) struct Plan {
    pub stored: Vec<Value>,
    /// The parameters that the backward code has without storing them.
    given: Vec<Value>,
    recomputed: Vec<Instr>,
    cost: f64,
}

/// A forward instruction, with what it reads and what running it again costs.
struct Step<'a> {
    instr: &'a Instr,
    reads: Vec<Value>,
    work: f64,
}

impl Reverse<'_, '_> {
    /// Also drops the backward code that nothing needs, which would otherwise ask for values.
    pub fn plan(&self, forward: &Region, given: &[Value], backward: &mut Region) -> Plan {
        let needed = prune(backward);
        let (out, frequencies) = (&self.deriver.out, &self.frequencies);
        let storing = |value: Value| STORING * out.shape(value).elements() as f64;
        // What it costs to have each value, as if nothing else needed those that it comes from.
        let mut prices: FxHashMap<Value, f64> = given.iter().map(|&value| (value, 0.0)).collect();
        let outside = |value: Value| match frequencies.indices.contains(&value) {
            true => 0.0,
            false => storing(value) * frequencies.share(&[value]),
        };
        let mut steps = Vec::new();
        for instr in &forward.body {
            let reads = reads(instr);
            // A tape that is read twice would need a sum of tapes in the next derivative.
            let reads_tape = reads.iter().any(|&value| out.ty(value).element == Element::Tape);
            let work = out.work(instr).filter(|_| !reads_tape);
            let work = work.map_or(f64::INFINITY, |work| work * frequencies.share(&reads));
            let price = |value: &Value| prices.get(value).copied().unwrap_or_else(|| outside(*value));
            let again = work + reads.iter().map(price).sum::<f64>();
            prices.extend(instr.results.iter().map(|&result| (result, again.min(storing(result)))));
            steps.push(Step { instr, reads, work });
        }

        // Deciding one value at a time misses that many can come from a few, so starting over is tried too.
        let plans = [false, true].map(|starts_over| {
            let (mut plan, mut wanted) = (Plan { given: given.to_vec(), ..Plan::default() }, needed.clone());
            for Step { instr, reads, work } in steps.iter().rev() {
                let results: Vec<Value> =
                    instr.results.iter().copied().filter(|it| wanted.contains(it)).collect();
                let missing = reads.iter().filter(|value| !wanted.contains(value));
                let price = |value: &Value| prices.get(value).copied().unwrap_or_else(|| outside(*value));
                let (again, kept) =
                    (work + missing.map(price).sum::<f64>(), results.iter().map(|&it| storing(it)).sum());
                if !results.is_empty() && (again <= kept || starts_over && work.is_finite()) {
                    wanted.extend(reads);
                    plan.recomputed.push(Instr::clone(instr));
                    plan.cost += work;
                } else {
                    plan.stored.extend(results);
                    plan.cost += kept;
                }
            }
            plan.recomputed.reverse();
            plan.stored.extend(forward.params.iter().filter(|it| wanted.contains(it) && !given.contains(it)));
            plan.cost +=
                wanted.into_iter().filter(|value| !prices.contains_key(value)).map(outside).sum::<f64>();
            plan
        });
        let [stepwise, afresh] = plans;
        if afresh.cost < stepwise.cost { afresh } else { stepwise }
    }
}

/// Returns the values that what is left reads.
pub(super) fn prune(backward: &mut Region) -> FxHashSet<Value> {
    let mut needed: FxHashSet<Value> = backward.exit.values.iter().copied().collect();
    backward.body.reverse();
    backward.body.retain(|instr| {
        let is_needed = instr.results.iter().any(|result| needed.contains(result));
        if is_needed {
            needed.extend(reads(instr));
        }
        is_needed
    });
    backward.body.reverse();
    needed
}

impl Deriver<'_> {
    /// Emits the backward code and returns its exit's values. `restored` has the plan's stored values,
    /// then its given ones.
    pub(super) fn replay(
        &mut self,
        plan: Plan,
        restored: &[Value],
        mut backward: Region,
    ) -> Outcome<Vec<Value>> {
        let mut renamed = plan.stored.into_iter().chain(plan.given).zip(restored.iter().copied()).collect();
        let mut again = Region { body: plan.recomputed, ..Region::default() };
        self.silence(&mut again)?;
        self.out.renew(&mut again, &mut renamed);
        rename(&mut backward, &renamed);
        self.out.extend(again.body);
        self.out.extend(backward.body);
        Ok(backward.exit.values)
    }
}

impl Writer {
    /// The number of passes of a `for` whose range is constant.
    pub fn trips(&self, instr: &Instr) -> Option<usize> {
        let range = instr.args.get(..2).filter(|_| instr.op == Op::For)?;
        let count = self.whole_constant(range[1])?.checked_sub(self.whole_constant(range[0])?)?;
        u32::try_from(count.max(0)).ok().map(|count| count as usize)
    }

    /// The cost of running the instruction again, unless it calls something.
    pub fn work(&self, instr: &Instr) -> Option<f64> {
        let inside = instr.regions.iter().flat_map(|region| &region.body).map(|inner| self.work(inner));
        let inside = inside.sum::<Option<f64>>()?;
        let types = |values: &[Value]| values.iter().map(|&value| self.ty(value)).collect::<Vec<_>>();
        let (args, results) = (types(&instr.args), types(&instr.results));
        let elements = results.first().map_or(0.0, |ty| ty.shape.elements() as f64);
        Some(match &instr.op {
            Op::Call(_) | Op::CallClosure => return None,
            Op::For | Op::Loop => inside * self.trips(instr).map_or(ASSUMED_TRIPS, |trips| trips as f64),
            Op::Build => {
                let sizes = results[0].shape.sizes();
                inside * sizes[..instr.regions[0].params.len()].iter().product::<usize>() as f64
            }
            Op::If | Op::Recording => inside,
            Op::Map(Primitive::Divide | Primitive::Sqrt) => DIVIDING * elements,
            Op::Map(Primitive::Power) if self.constant(instr.args[1]).is_some_and(is_expanded) => elements,
            Op::Map(Primitive::Power | Primitive::Atan2 | Primitive::Hypot | Primitive::Polygamma) => {
                LIBRARY_FUNCTION * elements
            }
            Op::Map(primitive) if let Some(RealRule::Library(_)) = primitive.definition().real => {
                LIBRARY_FUNCTION * elements
            }
            Op::Linear(Linear::Logdet) => LIBRARY_FUNCTION + instr.op.cost(&args, &results),
            Op::Random(_) => LIBRARY_FUNCTION * elements,
            op => op.cost(&args, &results),
        })
    }
}

fn is_expanded(exponent: f64) -> bool {
    ir::ops::EXPANDED_POWERS.contains(&exponent)
}

//! Reverse mode through branches, loops and `build`.
//!
//! A region is walked from its end. Its backward code is written at once, reading the forward values
//! by their own names; where those are out of scope, `residuals` then decides how they get there.
//! Invariant: an array's adjoint is threaded through every region, so reading an element costs O(1).

use super::activity::{Activity, Mode, Zeros, carried, picked, starts};
use super::residuals::{ASSUMED_TRIPS, Frequencies};
use super::transpose::{Adjoints, pull_back};
use super::writer::Change;
use super::{Deriver, Outcome};
use ir::ops::{Primitive, Tape};
use ir::{Element, ExitKind, Instr, Op, Region, Shape, Type, Value};
use std::mem::{replace, take};

/// Residuals of a branch in a loop beyond this many elements go on a tape, so that other passes store nothing.
const MOST_ELEMENTS_YIELDED: usize = 64;

impl Deriver<'_> {
    /// Emits the region at the point. Returns its values, then the gradient of their weighted sum.
    pub(super) fn vjp(
        &mut self,
        mut region: Region,
        point: &[Value],
        weights: &[Change],
        zeros: Zeros,
    ) -> Outcome<Vec<Value>> {
        self.out.define(&region.params, point);
        self.recorded(|this| {
            let params = region.params.clone();
            let mut reverse = Reverse::new(this, &mut region, &params, &[], zeros);
            reverse.deriver.out.open();
            reverse.sweep(&mut region, weights)?;
            let gradient = reverse.spelled(&params);
            let backward = this.out.take();
            this.out.extend(region.body);
            this.out.extend(backward);
            Ok([region.exit.values, gradient].concat())
        })
    }
}

pub(super) struct Reverse<'a, 'b> {
    pub deriver: &'a mut Deriver<'b>,
    pub activity: Activity,
    pub adjoints: Adjoints,
    pub frequencies: Frequencies,
}

impl<'a, 'b> Reverse<'a, 'b> {
    /// Prepares the region. `varied` parameters have adjoints, and `recurring` ones differ from call to call.
    pub fn new(
        deriver: &'a mut Deriver<'b>,
        region: &mut Region,
        varied: &[Value],
        recurring: &[Value],
        zeros: Zeros,
    ) -> Self {
        let out = &mut deriver.out;
        let activity = Activity::of(region, varied, &out.values, Mode::Reverse, zeros);
        out.straighten(region, &activity);
        region.walk(&mut |instr| out.learn(instr));
        let activity = Activity::of(region, varied, &out.values, Mode::Reverse, zeros);
        Reverse { deriver, activity, adjoints: Adjoints::default(), frequencies: Frequencies::new(recurring) }
    }

    pub fn owe(&mut self, values: &[Value], changes: &[Change]) -> Outcome<()> {
        for (&value, &change) in values.iter().zip(changes) {
            if self.activity.is_active(value) {
                self.adjoints.add(&mut self.deriver.out, self.activity.source(value), change)?;
            }
        }
        Ok(())
    }

    /// Takes the adjoints of these values.
    pub fn spelled(&mut self, values: &[Value]) -> Vec<Value> {
        let adjoint = |&value: &Value| self.adjoints.take(self.activity.source(value));
        let adjoints: Vec<Change> = values.iter().map(adjoint).collect();
        adjoints.into_iter().zip(values).map(|(it, &like)| self.deriver.out.spelled(it, like)).collect()
    }

    /// Emits the backward code of a region, and makes the region keep what that needs of those inside it.
    pub fn sweep(&mut self, region: &mut Region, weights: &[Change]) -> Outcome<()> {
        self.frequencies.note(&region.body);
        self.owe(&region.exit.values, weights)?;
        let mut forward = Vec::new();
        for instr in take(&mut region.body).into_iter().rev() {
            forward.extend(self.instr(instr)?.into_iter().rev());
        }
        forward.reverse();
        region.body = forward;
        Ok(())
    }

    /// Returns what takes the instruction's place in the forward code.
    fn instr(&mut self, mut instr: Instr) -> Outcome<Vec<Instr>> {
        let weights: Vec<Change> = instr.results.iter().map(|&result| self.adjoints.take(result)).collect();
        if weights.iter().all(Option::is_none) {
            return Ok(vec![instr]);
        }
        self.deriver.out.span = instr.span;
        match instr.op {
            Op::For | Op::Loop => return self.repeat(instr, &weights),
            Op::Recording => {
                let mut region = instr.regions.remove(0);
                self.sweep(&mut region, &weights)?;
                let out = &mut self.deriver.out;
                out.open();
                out.extend(region.body);
                out.define(&instr.results, &region.exit.values);
                return Ok(out.take());
            }
            Op::If => self.branch(&mut instr, &weights)?,
            Op::Build => self.build(&mut instr, weights[0].expect("it has one result"))?,
            Op::Call(callee) => self.call(&mut instr, callee, &weights)?,
            _ => {
                let owner = |&arg: &Value| self.activity.is_active(arg).then(|| self.activity.source(arg));
                let owners: Vec<_> = instr.args.iter().map(owner).collect();
                self.deriver.out.zeros = self.activity.zeros(&instr.results);
                pull_back(&mut self.deriver.out, &mut self.adjoints, &instr, &owners, &weights)?;
            }
        }
        Ok(vec![instr])
    }

    /// The values from outside whose adjoints the instruction's regions add to.
    fn captured(&self, instr: &Instr) -> Vec<Value> {
        let mut captured = Vec::new();
        for region in &instr.regions {
            let defined = region.defined();
            region.uses(&mut |value| {
                let is_owed = self.activity.is_active(value) && !defined.contains(&value);
                captured.extend(is_owed.then(|| self.activity.source(value)));
            });
        }
        captured.sort_unstable();
        captured.dedup();
        captured
    }

    fn resume(&mut self, values: &[Value], adjoints: &[Value]) {
        self.adjoints.0.extend(values.iter().copied().zip(adjoints.iter().copied()));
    }

    fn branch(&mut self, instr: &mut Instr, weights: &[Change]) -> Outcome<()> {
        let captured = self.captured(instr);
        let before: Vec<Change> = captured.iter().map(|&value| self.adjoints.take(value)).collect();
        let mut sides = Vec::new();
        for side in 0..2 {
            self.owe(&captured, &before)?;
            self.deriver.out.open();
            self.sweep(&mut instr.regions[side], weights)?;
            self.deriver.out.span = instr.span;
            let after = self.spelled(&captured);
            let mut backward = self.deriver.out.close(Vec::new(), ExitKind::Yield, after);
            let plan = self.plan(&instr.regions[side], &[], &mut backward);

            let out = &mut self.deriver.out;
            let elements: usize = plan.stored.iter().map(|&value| out.shape(value).elements()).sum();
            let is_taped = self.frequencies.here > 1.0 && elements > MOST_ELEMENTS_YIELDED;
            out.open();
            let kept = if is_taped { vec![out.record(None, &plan.stored)] } else { plan.stored.clone() };
            instr.regions[side].body.extend(out.take());
            instr.regions[side].exit.values.extend(&kept);
            out.open();
            instr.regions[1 - side].exit.values.extend(kept.iter().map(|&like| out.spelled(None, like)));
            instr.regions[1 - side].body.extend(out.take());
            let results = out.fresh_like(&kept);
            instr.results.extend(results.iter().copied());

            out.open();
            let restored = if is_taped { out.pop(results[0], &plan.stored).split_off(1) } else { results };
            let exit = self.deriver.replay(plan, &restored, backward)?;
            sides.push(self.deriver.out.close(Vec::new(), ExitKind::Yield, exit));
        }
        let types = self.deriver.out.types(&captured);
        let after = self.deriver.out.emit(Op::If, &instr.args, &types, sides);
        self.resume(&captured, &after);
        Ok(())
    }

    fn repeat(&mut self, mut instr: Instr, weights: &[Change]) -> Outcome<Vec<Instr>> {
        let (captured, params) = (self.captured(&instr), carried(&instr).to_vec());
        let (mask, trips) = (self.activity.mask(&params), self.deriver.out.trips(&instr));
        let changing = picked(&params, &mask);
        let last = picked(weights, &mask).into_iter().zip(&changing);
        let mut first: Vec<Value> =
            last.map(|(weight, &like)| self.deriver.out.spelled(weight, like)).collect();
        first.extend(self.spelled(&captured));

        let (pass, running) = self.deriver.out.begin_for(&first);
        self.resume(&captured, &running[changing.len()..]);
        let mut incoming = running.iter().copied();
        let weights: Vec<Change> =
            mask.iter().map(|&changes| if changes { incoming.next() } else { None }).collect();
        let index = (instr.op == Op::For).then(|| instr.regions[0].params[0]);
        let outer = self.frequencies.enter(&instr, trips.map_or(ASSUMED_TRIPS, |trips| trips as f64));
        self.sweep(&mut instr.regions[0], &weights)?;
        self.deriver.out.span = instr.span;
        let next = self.spelled(&[&changing[..], &captured].concat());
        let mut backward = self.deriver.out.close(Vec::new(), ExitKind::Continue(0), next);
        let plan = self.plan(&instr.regions[0], index.as_slice(), &mut backward);
        self.frequencies.here = outer;

        let out = &mut self.deriver.out;
        let fits_array = |value: &Value| !matches!(out.ty(*value).element, Element::Tape | Element::Closure);
        let rows = trips.filter(|_| plan.stored.iter().all(fits_array));
        let (owners, given) = (picked(starts(&instr), &mask), instr.args.clone());
        out.open();
        let (stores, count) = out.keep_each_pass(&mut instr, &plan.stored, rows);
        out.push(instr);
        let forward = out.take();

        let range = count.map_or_else(|| [given[0], given[1]], |count| [out.int(0), count]);
        let tapes = if rows.is_none() { &stores[..] } else { &[] };
        let mut params = [&[pass], &running[..], &out.fresh_like(tapes)].concat();
        first.extend(tapes);
        out.open();
        let mirrored = out.mirrored(pass, range[0], range[1]);
        let (rest, mut restored) = match params.get(1 + running.len()) {
            Some(&tape) => {
                let mut record = out.pop(tape, &plan.stored);
                (Some(record.remove(0)), record)
            }
            None => {
                let row = out.binary(Primitive::WrappingSubtract, mirrored, range[0]);
                let read = |(&store, &like): (&Value, &Value)| {
                    out.part_at(store, 0, &[row], out.shape(like).clone())
                };
                (None, stores.iter().zip(&plan.stored).map(read).collect())
            }
        };
        restored.extend(index.map(|_| mirrored));
        let mut next = self.deriver.replay(plan, &restored, backward)?;
        next.extend(rest);
        let out = &mut self.deriver.out;
        let (region, types) = (out.close(take(&mut params), ExitKind::Continue(0), next), out.types(&first));
        let results = out.emit(Op::For, &[&range, &first[..]].concat(), &types, vec![region]);
        self.resume(&captured, &results[changing.len()..]);
        self.owe(&owners, &Vec::from_iter(results.into_iter().map(Some)))?;
        Ok(forward)
    }

    /// Elements are independent, so each is computed again just before its backward code, and nothing is kept.
    fn build(&mut self, instr: &mut Instr, weight: Value) -> Outcome<()> {
        let (captured, copy) = (self.captured(instr), self.deriver.out.copied(&instr.regions[0]));
        let mut region = replace(&mut instr.regions[0], copy);
        self.deriver.silence(&mut region)?;
        let (mut running, mut loops) = (self.spelled(&captured), Vec::new());
        for _ in &region.params {
            let params = self.deriver.out.begin_for(&running);
            loops.push((replace(&mut running, params.1.clone()), params));
        }
        self.resume(&captured, &running);
        let out = &mut self.deriver.out;
        out.define(&region.params, &Vec::from_iter(loops.iter().map(|(_, params)| params.0)));
        let part = out.part_at(weight, 0, &region.params, out.shape(region.exit.values[0]).clone());
        out.open();
        let outer = replace(&mut self.frequencies, Frequencies::new(&[]));
        self.sweep(&mut region, &[Some(part)])?;
        self.frequencies = outer;
        let mut running = self.spelled(&captured);
        let out = &mut self.deriver.out;
        let backward = out.take();
        out.extend(region.body);
        out.extend(backward);
        out.span = instr.span;
        for ((first, params), count) in loops.into_iter().zip(out.shape(weight).sizes()).rev() {
            running = out.end_for(count, &first, params, running);
        }
        self.resume(&captured, &running);
        Ok(())
    }
}

impl super::writer::Writer {
    /// The tape, or the empty one, with one more record.
    pub fn record(&mut self, tape: Option<Value>, values: &[Value]) -> Value {
        let tape = tape.unwrap_or_else(|| self.zero(Type::scalar(Element::Tape)));
        self.apply(Tape::Push, &[&[tape], values].concat())
    }

    /// Makes the loop keep the values of every pass: in arrays of this many `rows`, or else on a tape.
    /// Returns those, and the number of passes unless the loop is a `for`.
    fn keep_each_pass(
        &mut self,
        instr: &mut Instr,
        kept: &[Value],
        rows: Option<usize>,
    ) -> (Vec<Value>, Option<Value>) {
        let stacked =
            |ty: &Type, rows| ty.with_shape(Shape::of_sizes(&[&[rows], &ty.shape.sizes()[..]].concat()));
        let mut types: Vec<Type> = match rows {
            Some(rows) => kept.iter().map(|&value| stacked(self.ty(value), rows)).collect(),
            None if kept.is_empty() => Vec::new(),
            None => vec![Type::scalar(Element::Tape)],
        };
        let (stores, counts) = (types.len(), instr.op == Op::Loop);
        types.extend(counts.then(|| Type::scalar(Element::Int)));
        let (params, mut results) = (self.fresh(&types), self.fresh(&types));
        instr.args.extend(types.into_iter().map(|ty| self.zero(ty)));
        instr.results.extend(results.iter().copied());

        let region = &mut instr.regions[0];
        self.open();
        if rows.is_some() {
            let row = self.binary(Primitive::WrappingSubtract, region.params[0], instr.args[0]);
            region
                .exit
                .values
                .extend(params.iter().zip(kept).map(|(&store, &it)| self.with_part_at(store, 0, row, it)));
        } else if stores > 0 {
            region.exit.values.push(self.record(Some(params[0]), kept));
        }
        if counts {
            let one = self.int(1);
            region.exit.values.push(self.binary(Primitive::WrappingAdd, params[stores], one));
            let tests =
                region.body.iter_mut().filter(|instr| instr.op == Op::If).flat_map(|test| &mut test.regions);
            tests
                .filter(|side| side.exit.kind != ExitKind::Yield)
                .for_each(|side| side.exit.values.extend(&params));
        }
        region.body.extend(self.take());
        region.params.extend(params);
        let count = results.split_off(stores).pop();
        (results, count)
    }
}

//! Reverse mode through loops: a `for` that visits the same passes.

use super::Outcome;
use super::activity::{carried, picked, starts};
use super::copies::rename;
use super::records::{Unwinding, stacked};
use super::residuals::ASSUMED_TRIPS;
use super::reverse::Reverse;
use super::writer::{Change, Writer};
use ir::ops::{Linear, Primitive};
use ir::{ExitKind, Instr, Op, Region, Value};

/// A smaller outer product is added up in registers.
const LEAST_DEFERRED_PRODUCT: usize = 256;
/// Elements that the factors of a deferred product may take.
const MOST_DEFERRED_ELEMENTS: usize = 1 << 24;

impl Reverse<'_, '_> {
    /// Returns what takes the loop's place in the forward code.
    pub fn repeat(&mut self, mut instr: Instr, weights: &[Change]) -> Outcome<Vec<Instr>> {
        let (captured, trips) = (self.captured(&instr), self.deriver.out.trips(&instr));
        let mask = self.activity.mask(carried(&instr));
        let (changing, owners) = (picked(carried(&instr), &mask), picked(starts(&instr), &mask));
        let last = picked(weights, &mask).into_iter().zip(&changing);
        let mut first: Vec<Value> = last.map(|(it, &like)| self.deriver.out.spelled(it, like)).collect();
        first.extend(self.spelled(&captured));

        let (pass, mut running) = self.deriver.out.begin_for(&first);
        let outer = self.frequencies.enter(&instr, trips.map_or(ASSUMED_TRIPS, |trips| trips as f64));
        let mut backward = self.backward_pass(&mut instr, &mask, &captured, &running)?;
        let out = &mut self.deriver.out;
        // The weight of a sum is the same in every pass, and often a constant.
        let is_settled =
            |at: &usize| backward.exit.values[*at] == running[*at] && out.ty(first[*at]).is_scalar();
        let settled = (0..first.len()).filter(is_settled).map(|at| (running[at], first[at])).collect();
        rename(&mut backward, &settled);
        let deferred = out.defer_outer_products(&mut backward, changing.len(), trips);
        let index = (instr.op == Op::For).then(|| instr.regions[0].params[0]);
        let plan = self.plan(&instr.regions[0], index.as_slice(), &mut backward);
        self.frequencies.here = outer;

        let (out, sums) = (&mut self.deriver.out, first.len());
        for &factor in &backward.exit.values[sums..] {
            let stack = stacked(out.ty(factor), trips.unwrap_or(0));
            first.push(out.zero(stack));
        }
        running.extend(out.fresh_like(&first[sums..]));
        backward.params = [vec![pass], running].concat();
        let spacing = out.spacing(&instr, &plan.stored, &first, outer);
        let unwinding = Unwinding { plan, backward, sums, origin: index.map(|_| instr.args[0]) };
        let (forward, results) = match spacing {
            Some(spacing) => self.deriver.through_checkpoints(instr, spacing, unwinding, &first)?,
            None => self.deriver.through_records(instr, unwinding, &first)?,
        };

        self.resume(&captured, &results[changing.len()..]);
        for (position, factors) in deferred.into_iter().zip(results[sums..].chunks(2)) {
            let total = self.deriver.out.projected(factors[0], factors[1]);
            self.owe(&[captured[position]], &[Some(total)])?;
        }
        self.owe(&owners, &Vec::from_iter(results.into_iter().map(Some)))?;
        Ok(forward)
    }

    /// Closes the open region as the backward code of one pass. `running` has the adjoints of the carried
    /// values at which the mask holds, then those of the captured ones.
    fn backward_pass(
        &mut self,
        instr: &mut Instr,
        mask: &[bool],
        captured: &[Value],
        running: &[Value],
    ) -> Outcome<Region> {
        let (changing, mut incoming) = (picked(carried(instr), mask), running.iter().copied());
        self.resume(captured, &running[changing.len()..]);
        let weights: Vec<Change> =
            mask.iter().map(|&changes| if changes { incoming.next() } else { None }).collect();
        self.sweep(&mut instr.regions[0], &weights)?;
        self.deriver.out.span = instr.span;
        let next = self.spelled(&[&changing, captured].concat());
        Ok(self.deriver.out.close(Vec::new(), ExitKind::Continue(0), next))
    }
}

impl Writer {
    /// A sum of outer products over all passes is one matrix product. Takes such terms out of the exit's
    /// values from `first_sum` on, and adds their factors to the exit. Returns which sum each belongs to.
    fn defer_outer_products(
        &self,
        backward: &mut Region,
        first_sum: usize,
        trips: Option<usize>,
    ) -> Vec<usize> {
        let Region { body, exit, .. } = backward;
        let operands = |value: Value, op: Op| {
            let instr = body.iter().rev().find(|it| it.results[..] == [value])?;
            (instr.op == op).then(|| [instr.args[0], instr.args[1]])
        };
        let pays = |factors: &[Value; 2]| {
            let [column, row] = factors.map(|factor| self.shape(factor).elements());
            factors.iter().all(|&factor| self.shape(factor).rank() == 1)
                && self.shape(factors[1]).is_row
                && column * row >= LEAST_DEFERRED_PRODUCT
                && trips.is_some_and(|trips| trips.saturating_mul(column + row) <= MOST_DEFERRED_ELEMENTS)
        };
        let mut sums = Vec::new();
        for position in first_sum..exit.values.len() {
            while self.shape(exit.values[position]).rank() == 2
                && let Some([rest, term]) = operands(exit.values[position], Primitive::Add.into())
                && let Some(factors) = operands(term, Linear::Product(Default::default()).into()).filter(pays)
            {
                exit.values[position] = rest;
                exit.values.extend(factors);
                sums.push(position - first_sum);
            }
        }
        sums
    }
}

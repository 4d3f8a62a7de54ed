//! Reverse mode through loops and `build`: a `for` that visits the same passes.
//!
//! A loop whose length is known keeps its residuals in arrays, and any other on a tape.

use super::Outcome;
use super::activity::{carried, picked, starts};
use super::copies::rename;
use super::residuals::{ASSUMED_TRIPS, Frequencies};
use super::reverse::Reverse;
use super::writer::{Change, Writer};
use ir::ops::{Linear, Primitive};
use ir::{Element, ExitKind, Instr, Op, Region, Shape, Type, Value};
use std::mem::replace;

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

        let out = &mut self.deriver.out;
        let fits_array = |value: &Value| !matches!(out.ty(*value).element, Element::Tape | Element::Closure);
        let rows = trips.filter(|_| plan.stored.iter().all(fits_array));
        out.open();
        let (stores, count) = out.keep_each_pass(&mut instr, &plan.stored, rows);
        let mut forward = out.take();
        let range = count.map_or_else(|| [instr.args[0], instr.args[1]], |count| [out.int(0), count]);
        forward.push(instr);

        let (sums, tape) = (first.len(), stores.first().filter(|_| rows.is_none()));
        for &factor in &backward.exit.values[sums..] {
            let stack = stacked(out.ty(factor), trips.unwrap_or(0));
            first.push(out.zero(stack));
        }
        first.extend(tape);
        running.extend(out.fresh_like(&first[sums..]));
        out.open();
        let mirrored = out.mirrored(pass, range[0], range[1]);
        let row = out.binary(Primitive::WrappingSubtract, mirrored, range[0]);
        let (rest, mut restored) = if tape.is_some() {
            let mut record = out.pop(running[running.len() - 1], &plan.stored);
            (Some(record.remove(0)), record)
        } else {
            let read =
                |(&store, &like): (&Value, &Value)| out.part_at(store, 0, &[row], out.shape(like).clone());
            (None, stores.iter().zip(&plan.stored).map(read).collect())
        };
        restored.extend(index.map(|_| mirrored));
        let mut next = self.deriver.replay(plan, &restored, backward)?;
        let out = &mut self.deriver.out;
        for (factor, &stack) in next.iter_mut().zip(&running).skip(sums) {
            *factor = out.with_part_at(stack, 0, row, *factor);
        }
        next.extend(rest);
        let results = out.end_for(range, &first, (pass, running), next);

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

    /// Elements are independent, so each is computed again just before its backward code, and nothing is kept.
    pub fn build(&mut self, instr: &mut Instr, weight: Value) -> Outcome<()> {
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
            running = out.end_count(count, &first, params, running);
        }
        self.resume(&captured, &running);
        Ok(())
    }
}

fn stacked(ty: &Type, rows: usize) -> Type {
    ty.with_shape(Shape::of_sizes(&[&[rows], &ty.shape.sizes()[..]].concat()))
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

    /// Makes the loop keep the values of every pass: in arrays of this many `rows`, or else on a tape.
    /// Returns those, and the number of passes unless the loop is a `for`.
    fn keep_each_pass(
        &mut self,
        instr: &mut Instr,
        kept: &[Value],
        rows: Option<usize>,
    ) -> (Vec<Value>, Option<Value>) {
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

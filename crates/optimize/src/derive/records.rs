//! What a loop keeps of each pass, and the loop that visits those records from the last to the first.
//!
//! A loop whose length is known keeps them in arrays, and any other on a tape.

use super::residuals::Plan;
use super::writer::Writer;
use super::{Deriver, Outcome};
use ir::ops::Primitive;
use ir::{Element, ExitKind, Instr, Op, Region, Shape, Type, Value};

/// The backward code of one pass.
pub(super) struct Unwinding {
    pub plan: Plan,
    /// Takes the backward loop's index and its carried values.
    pub backward: Region,
    /// The carried values from here on are stacks, and the code gives one row of each.
    pub sums: usize,
    /// The first index, if the loop is a `for`.
    pub origin: Option<Value>,
}

/// Where records of some values go: into arrays of this many rows, or else on a tape.
#[derive(Clone, Copy)]
pub(super) struct Shelf<'a> {
    pub rows: Option<usize>,
    pub like: &'a [Value],
}

impl Shelf<'_> {
    pub fn is_tape(self) -> bool {
        self.rows.is_none() && !self.like.is_empty()
    }

    pub fn empty(self, out: &mut Writer) -> Vec<Value> {
        let types = match self.rows {
            _ if self.is_tape() => vec![Type::scalar(Element::Tape)],
            rows => self.like.iter().map(|&value| stacked(out.ty(value), rows.unwrap_or(0))).collect(),
        };
        types.into_iter().map(|ty| out.zero(ty)).collect()
    }

    pub fn put(self, out: &mut Writer, stores: &[Value], row: Value, values: &[Value]) -> Vec<Value> {
        if self.is_tape() {
            return vec![out.record(Some(stores[0]), values)];
        }
        stores.iter().zip(values).map(|(&store, &value)| out.with_part_at(store, 0, row, value)).collect()
    }

    /// The tape, if there is one, as the last of the values that a backward loop carries.
    pub fn travelling(self, stores: &[Value]) -> &[Value] {
        &stores[..usize::from(self.is_tape())]
    }

    /// The record, and the rest of the tape if there is one. That is the last of `carried`.
    pub fn get(self, out: &mut Writer, stores: &[Value], carried: &[Value], row: Value) -> [Vec<Value>; 2] {
        if self.is_tape() {
            let mut rest = out.pop(carried[carried.len() - 1], self.like);
            return [rest.split_off(1), rest];
        }
        let read = |(&store, &like): (&Value, &Value)| out.part_at(store, 0, &[row], out.shape(like).clone());
        [stores.iter().zip(self.like).map(read).collect(), Vec::new()]
    }
}

pub(super) fn stacked(ty: &Type, rows: usize) -> Type {
    ty.with_shape(Shape::of_sizes(&[&[rows], &ty.shape.sizes()[..]].concat()))
}

pub(super) fn fits_array(ty: &Type) -> bool {
    !matches!(ty.element, Element::Tape | Element::Closure)
}

impl Deriver<'_> {
    /// Emits the backward loop from the adjoints `first`. Returns the forward code, and that loop's results.
    pub(super) fn through_records(
        &mut self,
        mut instr: Instr,
        unwinding: Unwinding,
        first: &[Value],
    ) -> Outcome<(Vec<Instr>, Vec<Value>)> {
        let (out, stored) = (&mut self.out, unwinding.plan.stored.clone());
        let rows = out.trips(&instr).filter(|_| out.types(&stored).iter().all(fits_array));
        let shelf = Shelf { rows, like: &stored };
        out.open();
        let (pass, count) = out.count_passes(&mut instr);
        let empty = shelf.empty(out);
        let stores = out.carry(&mut instr, &empty, |out, stores| shelf.put(out, stores, pass, &stored));
        out.push(instr);
        let forward = out.take();
        Ok((forward, self.unwind(unwinding, None, count, shelf, &stores, first)?))
    }

    /// Emits a loop backward over `count` passes, whose records are in `stores`, after any that are `skipped`.
    pub(super) fn unwind(
        &mut self,
        Unwinding { plan, mut backward, sums, origin }: Unwinding,
        skipped: Option<Value>,
        count: Value,
        shelf: Shelf,
        stores: &[Value],
        first: &[Value],
    ) -> Outcome<Vec<Value>> {
        let (out, mut running) = (&mut self.out, std::mem::take(&mut backward.params));
        let (step, tape) = (running.remove(0), shelf.travelling(stores));
        running.extend(out.fresh_like(tape));
        let range = [out.index(0), count];
        out.open();
        let row = out.mirrored(step, range[0], range[1]);
        let pass = skipped.map_or(row, |skipped| out.binary(Primitive::WrappingAdd, skipped, row));
        let [mut restored, rest] = shelf.get(out, stores, &running, row);
        restored.extend(origin.map(|origin| out.binary(Primitive::WrappingAdd, origin, pass)));
        let mut next = self.replay(plan, &restored, backward)?;
        for (factor, &stack) in next.iter_mut().zip(&running).skip(sums) {
            *factor = self.out.with_part_at(stack, 0, pass, *factor);
        }
        next.extend(rest);
        let results = self.out.end_for(range, &[first, tape].concat(), (step, running), next);
        Ok(results[..first.len()].to_vec())
    }
}

impl Writer {
    /// Makes the loop carry more values, which `next` renews at the end of each pass. Returns their results.
    pub fn carry(
        &mut self,
        looping: &mut Instr,
        first: &[Value],
        next: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (params, results) = (self.fresh_like(first), self.fresh_like(first));
        looping.args.extend(first.iter().copied());
        looping.results.extend(results.iter().copied());
        let region = &mut looping.regions[0];
        let tests = region.body.iter_mut().filter(|instr| instr.op == Op::If);
        let leaving =
            tests.flat_map(|test| &mut test.regions).filter(|side| side.exit.kind != ExitKind::Yield);
        leaving.for_each(|side| side.exit.values.extend(&params));
        self.open();
        region.exit.values.extend(next(self, &params));
        region.body.extend(self.take());
        region.params.extend(params);
        results
    }

    /// Returns the number of a pass, from 0, and how many there are once the loop has run.
    pub fn count_passes(&mut self, looping: &mut Instr) -> (Value, Value) {
        if looping.op == Op::Loop {
            let (zero, one) = (self.index(0), self.index(1));
            let next =
                |out: &mut Self, count: &[Value]| vec![out.binary(Primitive::WrappingAdd, count[0], one)];
            let count = self.carry(looping, &[zero], next)[0];
            return (*looping.regions[0].params.last().expect("it was just added"), count);
        }
        let (start, end) = (looping.args[0], looping.args[1]);
        self.open();
        let pass = self.binary(Primitive::WrappingSubtract, looping.regions[0].params[0], start);
        looping.regions[0].body.splice(..0, self.take());
        let count = self.trips(looping).map(|trips| self.index(trips)).unwrap_or_else(|| {
            let end = self.binary(Primitive::Max, start, end);
            self.binary(Primitive::WrappingSubtract, end, start)
        });
        (pass, count)
    }
}

//! Jacobians: one derivative for each element of the point, or of the values, whichever are fewer.
//!
//! A small one is written out, so that the zeros of each direction are known and vanish. A large one takes
//! all directions at once if `batch` can, and else one in each pass of a loop.

use super::activity::{Mode, Zeros};
use super::writer::{Change, Writer};
use super::{Deriver, Outcome};
use ir::{Instr, Region, Shape, Type, Value};

const MOST_ENTRIES_WRITTEN_OUT: usize = 256;
const MOST_INSTRUCTIONS_WRITTEN_OUT: usize = 4_000;

/// The function of a Jacobian, which is seeded on one side and read on the other.
struct Task<'a> {
    region: Region,
    point: &'a [Value],
    mode: Mode,
    seeded: Vec<Type>,
    read: Vec<Type>,
}

impl Deriver<'_> {
    /// Returns the region's values, then values like `results`.
    pub(super) fn jacobian(
        &mut self,
        region: Region,
        point: &[Value],
        results: &[Value],
    ) -> Outcome<Vec<Value>> {
        // The function prints and checks once; if it does neither, this copy is swept away.
        let (once, mut region) = (self.out.copied(&region), region);
        self.out.define(&once.params, point);
        self.out.extend(once.body);
        self.silence(&mut region)?;

        let (inputs, outputs) = (self.out.types(point), self.out.types(&region.exit.values));
        let count = |types: &[Type]| types.iter().map(|ty| ty.shape.elements()).sum::<usize>();
        let (columns, rows) = (count(&inputs), count(&outputs));
        let is_small = rows.saturating_mul(columns) <= MOST_ENTRIES_WRITTEN_OUT
            && rows.min(columns) * region.instruction_count() <= MOST_INSTRUCTIONS_WRITTEN_OUT;
        let (mode, seeded, read) =
            if columns <= rows { (Mode::Forward, inputs, outputs) } else { (Mode::Reverse, outputs, inputs) };
        let task = Task { region, point, mode, seeded, read };
        let mut blocks = Vec::new();
        for part in 0..task.seeded.len() {
            blocks.push(if is_small { self.written_out(&task, part)? } else { self.computed(&task, part)? });
        }
        let block = |(position, &like): (usize, &Value)| {
            let (output, input) = (position / point.len(), position % point.len());
            let block = if mode == Mode::Forward { blocks[input][output] } else { blocks[output][input] };
            self.out.reshaped(block, &self.out.shape(like).clone())
        };
        Ok(once.exit.values.iter().copied().chain(results.iter().enumerate().map(block)).collect())
    }

    /// The derivative of each part that is read, where one part is seeded.
    fn direction(&mut self, task: &Task, part: usize, seed: Value) -> Outcome<Vec<Value>> {
        let seeds: Vec<Change> = (0..task.seeded.len()).map(|it| (it == part).then_some(seed)).collect();
        let (region, span) = (self.out.copied(&task.region), self.out.span);
        let mut values = match task.mode {
            Mode::Forward => self.jvp(region, task.point, &seeds, Zeros::Unread)?,
            Mode::Reverse => self.vjp(region, task.point, &seeds, Zeros::Unread)?,
        };
        self.out.span = span;
        Ok(values.split_off(task.region.exit.values.len()))
    }

    /// Like `computed`, it gives a matrix for each part that is read, with a row for each element of the value.
    fn written_out(&mut self, task: &Task, part: usize) -> Outcome<Vec<Value>> {
        let (ty, count) = (&task.seeded[part], task.seeded[part].shape.elements());
        let mut directions = Vec::new();
        for position in 0..count {
            let mut cells = vec![None; count];
            cells[position] = Some(self.out.number(ty.element, 1.0));
            let seed = self.out.pack(&cells, ty.clone());
            directions.push(self.direction(task, part, seed)?);
        }
        let block = |(read, ty): (usize, &Type)| {
            let is_forward = task.mode == Mode::Forward;
            let sides = if is_forward { [ty.shape.elements(), count] } else { [count, ty.shape.elements()] };
            let cell = |at: usize| {
                let (row, column) = (at / sides[1], at % sides[1]);
                let (direction, position) = if is_forward { (column, row) } else { (row, column) };
                self.out.element(directions[direction][read], position)
            };
            let cells: Vec<Change> = (0..sides[0] * sides[1]).map(cell).collect();
            let block = self.out.pack(&cells, ty.with_shape(Shape::of_sizes(&sides)));
            self.out.convert(block, if is_forward { ty.element } else { task.seeded[part].element })
        };
        Ok(task.read.iter().enumerate().map(block).collect())
    }

    fn computed(&mut self, task: &Task, part: usize) -> Outcome<Vec<Value>> {
        let (ty, seed) = (&task.seeded[part], self.out.values.add(task.seeded[part].clone()));
        self.out.open();
        let derivatives = self.direction(task, part, seed)?;
        let (code, out) = (self.out.take(), &mut self.out);
        let (blocks, has_columns) = match out.batched(&code, seed, &derivatives) {
            Some(blocks) => (blocks, true),
            None => (out.looped(code, seed, &derivatives), false),
        };
        let finish = |block: Value| {
            let block = out.transpose_if(has_columns != (task.mode == Mode::Forward), block);
            if task.mode == Mode::Forward { block } else { out.convert(block, ty.element) }
        };
        Ok(blocks.into_iter().map(finish).collect())
    }
}

impl Writer {
    /// Emits `code` in a loop over the unit vectors for `seed`. Returns the `results`, a row for each pass.
    fn looped(&mut self, code: Vec<Instr>, seed: Value, results: &[Value]) -> Vec<Value> {
        let (ty, count) = (self.ty(seed).clone(), self.shape(seed).elements());
        let types = self.types(results);
        let matrix = |ty: Type| self.zero(ty.with_shape(Shape::of_sizes(&[count, ty.shape.elements()])));
        let first: Vec<Value> = types.into_iter().map(matrix).collect();
        let (index, blocks) = self.begin_for(&first);
        let (zeros, one) =
            (self.zero(ty.with_shape(Shape::of_sizes(&[count]))), self.number(ty.element, 1.0));
        let unit = self.with_part_at(zeros, 0, index, one);
        let unit = self.reshaped(unit, &ty.shape);
        self.define(&[seed], &[unit]);
        self.extend(code);
        let store = |(&result, &block): (&Value, &Value)| {
            let flat = self.reshaped(result, &Shape::new([self.shape(result).count()]));
            self.with_part_at(block, 0, index, flat)
        };
        let next = results.iter().zip(&blocks).map(store).collect();
        self.end_count(count, &first, (index, blocks), next)
    }
}

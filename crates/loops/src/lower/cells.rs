//! Element-wise operations and rearrangements of small arrays, a variable at a time.

use super::{Held, Lowering};
use crate::code::Var;
use crate::survey::is_small;
use ir::ops::{Arrange, Indexing, Primitive};
use ir::{Element, Instr, Kernel, Op, Type};
use runtime::Array;
use std::ops::Range;

/// With more elements, work that starts and ends in memory is left to a vector loop.
const FEW_ELEMENTS: usize = 16;
/// In shorter rows, moving lanes takes longer than vectors save.
const SHORTEST_GROUPED: usize = 4;

impl Lowering<'_> {
    pub(super) fn on_cells(&mut self, instr: &Instr) -> Option<Held> {
        if !instr.args.iter().chain(&instr.results).all(|&value| is_small(self.ty(value))) {
            return None;
        }
        let is_stored = |position: usize| matches!(self.held(instr.args[position]), Held::Stored(_));
        let count = self.ty(instr.result()).shape.elements();
        let is_in_memory =
            || (0..instr.args.len()).all(|at| is_stored(at) || self.ty(instr.args[at]).is_scalar());
        let cells = match &instr.op {
            op if op.is_elementwise() && count > FEW_ELEMENTS && is_in_memory() => return None,
            op if op.is_elementwise() => self
                .groups(self.ty(instr.result()))
                .into_iter()
                .flat_map(|group| self.elements(instr, group))
                .collect(),
            Op::Arrange(Arrange::AddDiagonal) if count <= FEW_ELEMENTS || !is_stored(0) => {
                self.add_diagonal(instr)
            }
            Op::Arrange(op @ (Arrange::Ones | Arrange::Identity)) => {
                let (ty, is_ones) = (self.ty(instr.result()), *op == Arrange::Ones);
                let step = if is_ones { 1 } else { ty.shape.matrix_sizes().1 + 1 };
                (0..count)
                    .map(|position| self.out.number(ty.element, f64::from(position % step == 0)))
                    .collect()
            }
            Op::Arrange(Arrange::AddDiagonal) => return None,
            Op::Arrange(_) => self.moved(instr, &|_| true)?,
            Op::Index(Indexing::Read(_) | Indexing::Gather(_)) => {
                self.moved(instr, &|position| position == 0)?
            }
            Op::Index(Indexing::ScatterAdd(_)) => return None,
            Op::Index(_) if !is_stored(0) => {
                self.moved(instr, &|position| position == 0 || position == instr.args.len() - 1)?
            }
            _ => return None,
        };
        Some(Held::Cells(cells.into()))
    }

    /// The elements of an array, in runs that fill a vector, and the rest of each row one by one.
    pub(super) fn groups(&self, ty: &Type) -> Vec<Range<usize>> {
        let length = ty.shape.sizes().last().copied().unwrap_or(1).max(1);
        let row = self.row_groups(length, ty.element);
        let starts = (0..ty.shape.elements()).step_by(length);
        starts.flat_map(|start| row.iter().map(move |group| start + group.start..start + group.end)).collect()
    }

    pub(super) fn row_groups(&self, length: usize, element: Element) -> Vec<Range<usize>> {
        let lanes = self.out.cell_lanes(element);
        let whole = if element.is_real() && self.repeats > 0 && length >= SHORTEST_GROUPED {
            length / lanes * lanes
        } else {
            0
        };
        (0..whole)
            .step_by(lanes)
            .map(|at| at..at + lanes)
            .chain((whole..length).map(|at| at..at + 1))
            .collect()
    }

    /// Takes a group at once if its operands are vectors already, or if the operation is slow.
    fn elements(&mut self, instr: &Instr, group: Range<usize>) -> Vec<Var> {
        let mut operands = Vec::new();
        for &arg in instr.args.iter().filter(|_| group.len() > 1) {
            let positions = if self.ty(arg).is_scalar() { 0..1 } else { group.clone() };
            operands.push(positions.map(|position| self.cell(arg, position)).collect::<Vec<_>>());
        }
        let last = operands.last().filter(|cells| cells.len() == 1).map(|cells| cells[0]);
        let is_worthwhile = match instr.op {
            _ if operands.is_empty() || operands.iter().flatten().any(|&cell| self.out.is_zero(cell)) => {
                false
            }
            Op::Map(Primitive::Divide | Primitive::Sqrt)
                if self.ty(instr.result()).shape.elements() > SHORTEST_GROUPED =>
            {
                true
            }
            Op::Map(primitive) => {
                self.has_vector_form(primitive, last)
                    && operands.iter().any(|cells| cells.len() > 1 && self.out.joins_freely(cells))
            }
            _ => false,
        };
        if !is_worthwhile {
            return group.map(|position| self.element(instr, position)).collect();
        }
        let args: Vec<Var> = operands.iter().map(|cells| self.out.join(cells)).collect();
        let result = self.compute_checking(
            &instr.op,
            &args,
            self.ty(instr.result()).element,
            !self.is_infallible(instr),
        );
        self.out.split(result)
    }

    fn element(&mut self, instr: &Instr, position: usize) -> Var {
        let (ty, is_scalar) = (self.ty(instr.result()), |arg| self.function.values[arg].is_scalar());
        let positions: Vec<usize> =
            instr.args.iter().map(|&arg| if is_scalar(arg) { 0 } else { position }).collect();
        let is_of_arrays = !instr.args.iter().any(|&arg| is_scalar(arg));
        let is_structural = !self.options.exact && ty.element.is_real() && !ty.is_scalar();
        let args: Vec<Var> = instr.args.iter().zip(positions).map(|(&arg, at)| self.cell(arg, at)).collect();
        match instr.op {
            Op::Map(Primitive::Add) if is_structural && is_of_arrays => self.plus(args[0], args[1]),
            Op::Map(Primitive::Subtract) if is_structural && is_of_arrays => self.minus(args[0], args[1]),
            Op::Map(Primitive::Scale) if is_structural => self.times(args[0], args[1]),
            _ => self.compute_checking(&instr.op, &args, ty.element, !self.is_infallible(instr)),
        }
    }

    /// Like the next three, it treats a known zero as structural.
    pub(super) fn plus(&mut self, a: Var, b: Var) -> Var {
        match (self.out.is_zero(a), self.out.is_zero(b)) {
            (true, _) => b,
            (_, true) => a,
            _ => self.arithmetic(Primitive::Add, a, b),
        }
    }

    pub(super) fn minus(&mut self, a: Var, b: Var) -> Var {
        match (self.out.is_zero(a), self.out.is_zero(b)) {
            (_, true) => a,
            (true, _) => self.arithmetic(Primitive::Negate, b, b),
            _ => self.arithmetic(Primitive::Subtract, a, b),
        }
    }

    pub(super) fn times(&mut self, a: Var, b: Var) -> Var {
        let is_zero = self.out.is_zero(a) || self.out.is_zero(b);
        if is_zero {
            self.out.number(self.out.data(a).element, 0.0)
        } else {
            self.arithmetic(Primitive::Multiply, a, b)
        }
    }

    /// `total + a * b`, in one rounding where the machine can.
    pub(super) fn plus_product(&mut self, total: Var, a: Var, b: Var) -> Var {
        let is_trivial = |var: Var| matches!(self.out.value(var), Some(0.0 | 1.0));
        let is_constant = self.out.bits(a).and(self.out.bits(b)).is_some();
        if self.options.has_multiply_add
            && !self.out.is_zero(total)
            && !is_trivial(a)
            && !is_trivial(b)
            && !is_constant
        {
            return self.out.multiply_add(a, b, total);
        }
        let product = self.times(a, b);
        self.plus(total, product)
    }

    fn add_diagonal(&mut self, instr: &Instr) -> Vec<Var> {
        let (mut cells, added) = (self.cells(instr.args[0]), self.cells(instr.args[1]));
        let step = self.ty(instr.result()).shape.matrix_sizes().1 + 1;
        for (cell, &added) in cells.iter_mut().step_by(step).zip(added.iter().cycle()) {
            *cell = self.plus(*cell, added);
        }
        cells
    }

    /// Learns where an operation moves each element by running its kernel on the elements' numbers.
    /// The operands that are not data are indices, which must be constants in range.
    fn moved(&mut self, instr: &Instr, is_data: &dyn Fn(usize) -> bool) -> Option<Vec<Var>> {
        let mut kernel = Kernel::new(instr, &self.function.values);
        let (mut origins, mut operands) = (Vec::new(), Vec::new());
        for (position, (&arg, layout)) in instr.args.iter().zip(&mut kernel.operands).enumerate() {
            if is_data(position) {
                let first = origins.len() + 1;
                origins.extend((0..self.ty(arg).shape.elements()).map(|at| (arg, at)));
                let numbers: Vec<f64> = (first..=origins.len()).map(|number| number as f64).collect();
                operands.push(Array::from_slice(&layout.dims, &numbers).ok()?);
                layout.element = Element::F64;
            } else {
                let Held::Cells(cells) = self.held(arg) else { return None };
                operands.push(self.as_array(&cells, Element::Int, &layout.dims)?);
            }
        }
        let zero = self.out.number(std::mem::replace(&mut kernel.results[0].element, Element::F64), 0.0);
        let moved = kernel.call(&mut operands).ok()?;
        let origins = moved[0].numbers().map(|number| (number as usize).checked_sub(1).map(|at| origins[at]));
        Some(
            origins
                .map(|origin| origin.map_or(zero, |(value, position)| self.cell(value, position)))
                .collect(),
        )
    }
}

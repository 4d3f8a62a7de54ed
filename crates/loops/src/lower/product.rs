//! Matrix products: tiny or sparse ones in variables, and small ones by a direct call.

use super::{Held, Lowering};
use crate::code::{Address, Stmt, Task, Var};
use crate::pull::{Node, Pull, View};
use crate::survey::is_small;
use ir::ops::{Primitive, Product};
use ir::{Element, Instr, Value};
use runtime::linalg::{self, Accumulate, SmallPlan};
use std::ops::Range;

/// The most multiplications, of scalars or vectors, to write out: outside loops, and inside.
const UNROLLED_ONCE: usize = 16;
const UNROLLED: usize = 160;
const LONGEST_FUSED_DOT: usize = 4096;

/// A factor of a product.
struct Side {
    value: Value,
    held: Held,
    /// Along the axis that the result keeps.
    length: usize,
    /// Between elements along the inner axis, and along the kept one.
    steps: (usize, usize),
}

impl Side {
    fn position(&self, step: usize, along: usize) -> usize {
        step * self.steps.0 + along * self.steps.1
    }
}

/// The rows, the inner length and the columns.
type Sizes = (usize, usize, usize);

impl Lowering<'_> {
    pub(super) fn product(&mut self, product: Product, instr: &Instr) -> Option<Held> {
        let sides =
            |at: usize| self.ty(instr.args[at]).shape.transposed_if(product.transposed[at]).matrix_sizes();
        let ((rows, inner), (_, columns)) = (sides(0), sides(1));
        let sizes = (rows, inner, columns);
        let is_dot =
            self.ty(instr.result()).is_scalar() && instr.args.len() == 2 && !is_small(self.ty(instr.args[0]));
        // A wide block calls no kernel, and for a short product the call would be most of the time.
        if is_dot && (self.out.is_wide() || (self.options.wide_bytes > 0 && inner <= LONGEST_FUSED_DOT)) {
            let (factors, element) =
                (instr.args.iter().map(|&arg| self.pull(arg)).collect(), self.ty(instr.result()).element);
            let terms = Pull::apply(&Primitive::Multiply.into(), factors, &[inner], element, instr.span);
            let total = self.reduced(vec![terms], None, (Primitive::Add, 0.0), element);
            return Some(self.in_memory(total, self.ty(instr.result())));
        }
        self.unrolled_product(product, instr, sizes).or_else(|| self.small_product(product, instr, sizes))
    }

    fn unrolled_product(
        &mut self,
        product: Product,
        instr: &Instr,
        (rows, inner, columns): Sizes,
    ) -> Option<Held> {
        let (ty, limit) = (self.ty(instr.result()), if self.repeats == 0 { UNROLLED_ONCE } else { UNROLLED });
        let is_readable = |&arg: &Value| {
            self.ty(arg).shape.elements() <= 4 * limit.max(ir::SMALL_ELEMENTS)
                && !matches!(self.held(arg), Held::Pulled(_))
        };
        if !is_small(ty) || !instr.args.iter().all(is_readable) {
            return None;
        }
        // Each row of the result is a sum of scaled rows. One column is taken as one row, with the factors swapped.
        let mut sides = [(0, rows), (1, columns)].map(|(at, length)| {
            let steps = if product.transposed[at] == (at == 0) { (length, 1) } else { (1, inner) };
            Side { value: instr.args[at], held: self.held(instr.args[at]), length, steps }
        });
        if columns == 1 {
            sides.reverse();
        }
        let [scales, mut summed] = sides;
        let is_dense = (0..inner * summed.length).all(|at| !self.is_known_zero(summed.value, at));
        let groups = if is_dense {
            self.row_groups(summed.length, ty.element)
        } else {
            (0..summed.length).map(|at| at..at + 1).collect()
        };
        let mut sums = Vec::new();
        for (row, group) in (0..scales.length).flat_map(|row| groups.iter().map(move |group| (row, group))) {
            let is_zero =
                |side: &Side, step, along| self.is_known_zero(side.value, side.position(step, along));
            let steps = (0..inner)
                .filter(|&step| !is_zero(&scales, step, row) && !is_zero(&summed, step, group.start));
            sums.extend(
                (!product.form.symmetric || group.start <= row)
                    .then(|| (row, group.clone(), steps.collect::<Vec<_>>())),
            );
        }
        if sums.iter().map(|(_, _, steps)| steps.len()).sum::<usize>() > limit {
            return None;
        }
        let is_invariant =
            matches!(summed.held, Held::Stored(_)) && self.slot(summed.value).depth < self.out.depth();
        if groups.len() < summed.length && summed.steps.1 != 1 && is_invariant {
            (summed.held, summed.steps) =
                (Held::Stored(self.turned(summed.value).buffer), (summed.length, 1));
        }
        let zero = self.out.number(ty.element, 0.0);
        let mut cells = vec![zero; rows * columns];
        for (row, group, steps) in sums {
            let mut total = zero;
            for step in steps {
                let mut scale = self.cell_of(&scales.held, ty.element, scales.position(step, row));
                if product.weighted {
                    let weight = self.cell(instr.args[2], step);
                    scale = self.times(scale, weight);
                }
                let parts: Vec<Var> = group
                    .clone()
                    .map(|at| self.cell_of(&summed.held, ty.element, summed.position(step, at)))
                    .collect();
                let part = self.out.join(&parts);
                total = self.plus_product(total, scale, part);
            }
            let positions = row * summed.length + group.start..row * summed.length + group.end;
            let total = self.onto_addend(product, instr, positions.clone(), total);
            cells[positions]
                .iter_mut()
                .zip(self.out.split(total).into_iter().cycle())
                .for_each(|(cell, lane)| *cell = lane);
        }
        for (row, column) in
            (0..rows * columns).map(|at| (at / columns, at % columns)).filter(|_| product.form.symmetric)
        {
            cells[row * columns + column] = cells[row.max(column) * columns + row.min(column)];
        }
        Some(Held::Cells(cells.into()))
    }

    /// The addend comes last, so that a small correction to it is rounded once.
    fn onto_addend(&mut self, product: Product, instr: &Instr, positions: Range<usize>, total: Var) -> Var {
        let Some(addend) = product.addend() else {
            // A product starts at +0, and only a scalar's zero shows its sign.
            let zero = self.out.number(self.out.data(total).element, 0.0);
            let is_scalar = self.ty(instr.result()).is_scalar();
            return if is_scalar { self.arithmetic(Primitive::Add, total, zero) } else { total };
        };
        let cells: Vec<Var> = positions.map(|position| self.cell(instr.args[addend], position)).collect();
        let addend = self.out.join(&cells);
        if product.form.accumulate == Accumulate::Add {
            self.plus(addend, total)
        } else {
            self.minus(addend, total)
        }
    }

    fn small_product(&mut self, product: Product, instr: &Instr, (rows, inner, cols): Sizes) -> Option<Held> {
        let ty = self.ty(instr.result());
        let function = match ty.element {
            _ if self.repeats == 0 || product.weighted => None,
            Element::F32 => linalg::small_product::<f32>(rows, inner, cols),
            _ => linalg::small_product::<f64>(rows, inner, cols),
        }?;
        let is_turned = product.transposed[1] && inner > 1 && cols > 1;
        let right = if is_turned { self.turned(instr.args[1]) } else { self.dense(instr.args[1]) };
        let left = self.dense(instr.args[0]);
        let buffer = product.addend().map(|at| self.writable(instr, at)).unwrap_or_else(|| self.allocate(ty));
        let left_transposed = product.transposed[0] && rows > 1 && inner > 1;
        let (symmetric, accumulate) = (product.form.symmetric, product.form.accumulate);
        let plan = SmallPlan { rows, inner, cols, left_transposed, symmetric, accumulate };
        let site = self.site(Task::SmallProduct(ty.element, function, Box::new(plan)));
        self.out.push(Stmt::Run(site, vec![Address::start(buffer), left, right]));
        Some(self.in_memory(buffer, ty))
    }

    /// A matrix's transpose in memory, made where the matrix is, so that a loop that only uses it does not repeat that.
    pub(super) fn turned(&mut self, matrix: Value) -> Address {
        let (ty, (rows, columns)) = (self.ty(matrix), self.ty(matrix).shape.matrix_sizes());
        let buffer = self.slot(matrix).turned.unwrap_or_else(|| {
            self.at_definition(matrix, |lowering| {
                if let Held::Cells(cells) = lowering.held(matrix) {
                    let turned: Vec<Var> =
                        (0..cells.len()).map(|at| cells[at % rows * columns + at / rows]).collect();
                    return lowering.spill(&turned, &ty.with_shape(ty.shape.transposed()));
                }
                let view = View {
                    at: lowering.dense(matrix),
                    strides: [1, columns][..].into(),
                    element: ty.element,
                };
                lowering.stored(&Pull::leaf(&[columns, rows], Node::View(view)), ty)
            })
        });
        self.held[self.survey.source(matrix)].turned = Some(buffer);
        Address::start(buffer)
    }
}

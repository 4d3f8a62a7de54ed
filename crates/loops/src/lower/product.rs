//! Matrix products: tiny or sparse ones in variables, and small ones by a direct call.

use super::{Held, Lowering};
use crate::code::{Address, Stmt, Task, Var};
use crate::pull::{Node, Pull, View};
use crate::survey::is_small;
use ir::ops::Product;
use ir::{Element, Instr, Value};
use runtime::linalg::{self, Accumulate, SmallPlan};

/// The most multiplications to write out: outside loops, on factors in memory, and on factors in variables.
const UNROLLED_ONCE: usize = 16;
const UNROLLED_FROM_MEMORY: usize = 72;
const UNROLLED: usize = 256;

/// The rows, the inner length and the columns.
type Sizes = (usize, usize, usize);

impl Lowering<'_> {
    pub(super) fn product(&mut self, product: Product, instr: &Instr) -> Option<Held> {
        let sides =
            |at: usize| self.ty(instr.args[at]).shape.transposed_if(product.transposed[at]).matrix_sizes();
        let ((rows, inner), (_, columns)) = (sides(0), sides(1));
        let sizes = (rows, inner, columns);
        self.unrolled_product(product, instr, sizes).or_else(|| self.small_product(product, instr, sizes))
    }

    fn unrolled_product(
        &mut self,
        product: Product,
        instr: &Instr,
        (rows, inner, columns): Sizes,
    ) -> Option<Held> {
        if !instr.args.iter().chain(&instr.results).all(|&value| is_small(self.ty(value))) {
            return None;
        }
        let (left, right) = (instr.args[0], instr.args[1]);
        let at_left = |row: usize, step: usize| {
            if product.transposed[0] { step * rows + row } else { row * inner + step }
        };
        let at_right = |step: usize, column: usize| {
            if product.transposed[1] { column * inner + step } else { step * columns + column }
        };
        let entries = (0..rows * columns).map(|at| (at / columns, at % columns));
        let terms =
            entries.filter(|(row, column)| !product.form.symmetric || column <= row).map(|(row, column)| {
                let terms = (0..inner).map(|step| (step, at_left(row, step), at_right(step, column)));
                let terms =
                    terms.filter(|&(_, a, b)| !self.is_known_zero(left, a) && !self.is_known_zero(right, b));
                (row, column, terms.collect::<Vec<_>>())
            });
        let terms: Vec<_> = terms.collect();
        let is_stored = |value: Value| matches!(self.held(value), Held::Stored(_));
        let limit = match self.repeats {
            0 => UNROLLED_ONCE,
            _ if is_stored(left) && is_stored(right) => UNROLLED_FROM_MEMORY,
            _ => UNROLLED,
        };
        if terms.iter().map(|(_, _, terms)| terms.len()).sum::<usize>() > limit {
            return None;
        }
        let zero = self.out.number(self.ty(left).element, 0.0);
        let mut cells = vec![zero; rows * columns];
        for (row, column, terms) in terms {
            let mut total = zero;
            for (step, a, b) in terms {
                let (mut a, b) = (self.cell(left, a), self.cell(right, b));
                if product.weighted {
                    let weight = self.cell(instr.args[2], step);
                    a = self.times(a, weight);
                }
                total = self.plus_product(total, a, b);
            }
            cells[row * columns + column] = self.onto_addend(product, instr, row * columns + column, total);
            if product.form.symmetric {
                cells[column * columns + row] = cells[row * columns + column];
            }
        }
        Some(Held::Cells(cells.into()))
    }

    /// The addend comes last, so that a small correction to it is rounded once.
    fn onto_addend(&mut self, product: Product, instr: &Instr, position: usize, total: Var) -> Var {
        let Some(addend) = product.addend().map(|at| self.cell(instr.args[at], position)) else {
            // A product starts at +0, and only a scalar's zero shows its sign.
            let zero = self.out.number(self.out.data(total).element, 0.0);
            let is_scalar = self.ty(instr.result()).is_scalar();
            return if is_scalar { self.arithmetic(ir::ops::Primitive::Add, total, zero) } else { total };
        };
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
        let site = self.site(Task::SmallProduct(function, Box::new(plan)));
        self.out.push(Stmt::Run(site, vec![Address::start(buffer), left, right]));
        Some(self.in_memory(buffer, ty))
    }

    /// A matrix's transpose in memory, made where the matrix is, so that a loop that only uses it does not repeat that.
    fn turned(&mut self, matrix: Value) -> Address {
        let (ty, (rows, columns)) = (self.ty(matrix), self.ty(matrix).shape.matrix_sizes());
        let buffer = self.slot(matrix).turned.unwrap_or_else(|| {
            self.at_definition(matrix, |lowering| {
                if let Held::Cells(cells) = lowering.held(matrix) {
                    let turned: Vec<Var> =
                        (0..cells.len()).map(|at| cells[at % rows * columns + at / rows]).collect();
                    return lowering.spill(&turned, ty);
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

//! Factorizations of small matrices in loops, written out over variables.
//!
//! Known zeros are skipped, and rows are swapped under branches that are rarely taken.
//! Invariant: the factors are laid out as the runtime's are, so that either can use the other's.

use super::{Held, Lowering};
use crate::code::Var;
use crate::survey::is_small;
use ir::ops::{Linear, Primitive, Substitution};
use ir::{Comparison, Element, Instr, Op, Trap, Value};
use runtime::linalg::{self, Mat, Method, Step};

/// Rows of variables.
pub(super) type Grid = Vec<Vec<Var>>;

pub(super) fn transposed(grid: &Grid) -> Grid {
    (0..grid.first().map_or(0, Vec::len)).map(|column| grid.iter().map(|row| row[column]).collect()).collect()
}

fn flattened(grid: Grid) -> Held {
    Held::Cells(grid.into_iter().flatten().collect())
}

impl Lowering<'_> {
    pub(super) fn small_factorization(&mut self, op: Linear, instr: &Instr) -> Option<Held> {
        let is_apt = |&value: &Value| is_small(self.ty(value)) && self.ty(value).shape.elements() > 0;
        if self.repeats == 0
            || !is_apt(&instr.args[0])
            || (matches!(op, Linear::Factor(_)) && !is_apt(&instr.result()))
        {
            return None;
        }
        let (first, size) = (instr.args[0], self.ty(instr.args[0]).shape.matrix_sizes().1);
        let zero = self.out.number(self.ty(first).element, 0.0);
        match op {
            Linear::Factor(Method::Symmetric) | Linear::Invert(Method::Symmetric) => None,
            Linear::Substitute(Substitution { method: Method::Symmetric, .. }) => None,
            Linear::LogdetOfFactors(Method::Symmetric) => None,
            Linear::Factor(Method::Lu) => {
                let factors = self.lu(first);
                // The kernel judges a suspect pivot. It rounds otherwise, so these factors have to pass too.
                let is_suspect = self.has_suspect_pivot(&factors);
                self.rarely(is_suspect, instr, |lowering| {
                    for step in 0..size {
                        let is_noise = lowering.is_pivot_within(linalg::PIVOT_NOISE, &factors, step);
                        lowering.fail_at_pivot(is_noise, Trap::Singular, step, size);
                    }
                });
                Some(flattened(factors))
            }
            Linear::Factor(Method::Cholesky) => Some(flattened(self.cholesky(first))),
            Linear::LowerFactor => {
                let entry = |at: usize| (at % size <= at / size).then_some(at % size * size + at / size);
                Some(Held::Cells(
                    (0..size * size).map(|at| entry(at).map_or(zero, |at| self.cell(first, at))).collect(),
                ))
            }
            Linear::Substitute(solve) => self.small_solve(solve, first, instr.args[1]),
            Linear::Invert(method) => {
                let one = self.out.number(self.ty(first).element, 1.0);
                let identity =
                    (0..size).map(|row| (0..size).map(|at| if at == row { one } else { zero }).collect());
                let mut inverse = self.substitute(first, method, Step::Whole, identity.collect());
                for (row, column) in
                    (0..size * size).map(|at| (at / size, at % size)).filter(|_| method == Method::Cholesky)
                {
                    inverse[row][column] = inverse[row.max(column)][row.min(column)];
                }
                Some(flattened(inverse))
            }
            Linear::LogdetOfFactors(method) => Some(self.log_determinant(method, instr)),
            Linear::Det => Some(self.determinant(instr)),
            _ => None,
        }
    }

    pub(super) fn grid(&mut self, value: Value) -> Grid {
        self.cells(value).chunks(self.ty(value).shape.matrix_sizes().1).map(<[Var]>::to_vec).collect()
    }

    pub(super) fn fail_at_pivot(&mut self, condition: Var, trap: Trap, pivot: usize, size: usize) {
        let numbers = [pivot, size].map(|number| self.out.int(number as i64));
        self.fail_if(condition, trap, &numbers);
    }

    fn magnitude(&mut self, var: Var) -> Var {
        self.arithmetic(Primitive::Abs, var, var)
    }

    pub(super) fn reciprocal(&mut self, var: Var) -> Var {
        let one = self.out.number(self.out.data(var).element, 1.0);
        self.arithmetic(Primitive::Divide, one, var)
    }

    /// `total - a * b`
    pub(super) fn minus_product(&mut self, total: Var, a: Var, b: Var) -> Var {
        let negated = self.arithmetic(Primitive::Negate, a, a);
        self.plus_product(total, negated, b)
    }

    /// Swaps two lists of variables if the condition holds.
    fn swap_if(&mut self, condition: Var, grid: &mut Grid, rows: [usize; 2]) {
        let [a, b] = grid.get_disjoint_mut(rows).expect("two rows");
        if let Some(truth) = self.out.bits(condition) {
            return if truth == 1 {
                std::mem::swap(a, b)
            };
        }
        let pairs = a.iter_mut().zip(b).filter(|(a, b)| a != b);
        let pairs: Vec<_> =
            pairs.map(|(a, b)| ([self.out.mutable(*a), self.out.mutable(*b)], a, b)).collect();
        self.out.when(condition, false, |out| {
            for ([first, second], a, b) in &pairs {
                out.set(*first, **b);
                out.set(*second, **a);
            }
        });
        for ([first, second], a, b) in pairs {
            (*a, *b) = (self.out.read(first), self.out.read(second));
        }
    }

    /// The rows of L and U, and then the row that each step swapped with.
    fn lu(&mut self, matrix: Value) -> Grid {
        let (mut grid, element) = (self.grid(matrix), self.ty(matrix).element);
        let (size, mut swaps, mut candidates) = (grid.len(), Vec::new(), Vec::new());
        for step in 0..size {
            let rivals: Vec<usize> =
                (step + 1..size).filter(|&row| !self.out.is_zero(grid[row][step])).collect();
            let mut best = vec![
                vec![self.magnitude(grid[step][step]), self.out.number(element, step as f64)],
                Vec::new(),
            ];
            for &row in &rivals {
                best[1] = vec![self.magnitude(grid[row][step]), self.out.number(element, row as f64)];
                let wins =
                    self.compute(&Op::Compare(Comparison::Greater), &[best[1][0], best[0][0]], Element::Bool);
                self.swap_if(wins, &mut best, [0, 1]);
            }
            swaps.push(best[0][1]);
            let known = self.out.value(best[0][1]);
            let may_win = rivals.iter().filter(|&&row| known.is_none_or(|it| it == row as f64));
            candidates.extend(may_win.map(|&row| (row, step)));
            self.swap_rows(&mut grid, step, best[0][1], &rivals);
            let reciprocal = self.reciprocal(grid[step][step]);
            for row in step + 1..size {
                grid[row][step] = self.times(grid[row][step], reciprocal);
                for column in step + 1..size {
                    grid[row][column] =
                        self.minus_product(grid[row][column], grid[row][step], grid[step][column]);
                }
            }
        }
        // A solve takes a known zero to mean that its row was no candidate, and may no longer know the swaps.
        for (row, step) in candidates {
            if self.out.is_zero(grid[row][step]) {
                let hidden = self.out.mutable(grid[row][step]);
                grid[row][step] = self.out.read(hidden);
            }
        }
        grid.push(swaps);
        grid
    }

    /// Swaps row `step` with the one of `rivals` that `chosen` names, if any. Usually it names none.
    pub(super) fn swap_rows(&mut self, grid: &mut Grid, step: usize, chosen: Var, rivals: &[usize]) {
        if let Some(row) = self.out.value(chosen) {
            let row = (row as usize).min(grid.len() - 1);
            return grid.swap(step, row);
        }
        let moving: Vec<usize> = std::iter::once(step).chain(rivals.iter().copied()).collect();
        let columns: Vec<usize> = (0..grid[step].len())
            .filter(|&at| rivals.iter().any(|&row| grid[row][at] != grid[step][at]))
            .collect();
        let slots: Grid = moving
            .iter()
            .map(|&row| columns.iter().map(|&at| self.out.mutable(grid[row][at])).collect())
            .collect();
        let is_swapped = self.compare_with(Comparison::NotEqual, chosen, step as f64);
        self.out.open(true);
        for (number, &row) in moving.iter().enumerate().skip(1) {
            let is_chosen = self.compare_with(Comparison::Equal, chosen, row as f64);
            self.out.when(is_chosen, true, |out| {
                for (slot, &column) in columns.iter().enumerate() {
                    out.set(slots[0][slot], grid[row][column]);
                    out.set(slots[number][slot], grid[step][column]);
                }
            });
        }
        self.out.close_when(is_swapped, true);
        for (&row, slots) in moving.iter().zip(slots) {
            columns.iter().zip(slots).for_each(|(&column, slot)| grid[row][column] = self.out.read(slot));
        }
    }

    fn has_suspect_pivot(&mut self, factors: &Grid) -> Var {
        let steps = 0..factors[0].len();
        let verdicts = steps.map(|step| self.is_pivot_within(linalg::SUSPECT_PIVOT, factors, step)).collect();
        self.in_pairs(Primitive::BitOr, verdicts)
    }

    /// Whether a pivot is within so many epsilons of the terms that cancelled to give it, or too small to have a reciprocal.
    fn is_pivot_within(&mut self, epsilons: f64, factors: &Grid, step: usize) -> Var {
        let element = self.out.data(factors[step][step]).element;
        let (epsilon, least) = match element {
            Element::F32 => (f32::EPSILON.into(), f64::from(f32::MAX).recip()),
            _ => (f64::EPSILON, f64::MAX.recip()),
        };
        let mut cancelled = self.out.number(element, 0.0);
        for (&multiplier, row) in factors[step].iter().zip(&factors[..step]) {
            let term = self.times(multiplier, row[step]);
            let term = self.magnitude(term);
            cancelled = self.plus(cancelled, term);
        }
        let [scale, least] = [epsilons * epsilon, least].map(|number| self.out.number(element, number));
        let (noise, pivot) = (self.times(scale, cancelled), self.magnitude(factors[step][step]));
        // An infinite pivot gives NaN here, which passes.
        let margin = self.minus(pivot, noise);
        self.compute(&Op::Compare(Comparison::LessOrEqual), &[margin, least], Element::Bool)
    }

    /// The upper factor, from the matrix's lower triangle, and then the runtime's extra rows.
    fn cholesky(&mut self, matrix: Value) -> Grid {
        let (lower, element) = (self.grid(matrix), self.ty(matrix).element);
        let size = lower.len();
        let mut template = vec![0f64; Method::Cholesky.factor_rows(size) * size];
        let identity: Vec<f64> = (0..size * size).map(|at| f64::from(at % (size + 1) == 0)).collect();
        linalg::factor(Method::Cholesky, Mat::new(&identity, size, size), &mut template)
            .expect("the identity is spd");
        let mut upper: Grid = template
            .chunks(size)
            .map(|row| row.iter().map(|&it| self.out.number(element, it)).collect())
            .collect();
        for step in 0..size {
            for column in step..size {
                let earlier = upper[..step].iter();
                let rest = earlier
                    .fold(lower[column][step], |rest, row| self.minus_product(rest, row[step], row[column]));
                upper[step][column] = if column == step {
                    let is_positive = self.compare_with(Comparison::Greater, rest, 0.0);
                    let numbers = [step, size].map(|number| self.out.int(number as i64));
                    self.fail_unless(is_positive, Trap::NotPositiveDefinite, &numbers);
                    self.out.map(Primitive::Sqrt, rest, rest)
                } else {
                    let reciprocal = self.reciprocal(upper[step][step]);
                    self.times(rest, reciprocal)
                };
            }
        }
        upper
    }

    /// The diagonal of the factors, with a sign changed for each swap of rows.
    fn signed_pivots(&mut self, factors: &Grid, method: Method) -> Vec<Var> {
        let size = factors[0].len();
        let pivots = (0..size).map(|step| {
            let pivot = factors[step][step];
            if method != Method::Lu {
                return pivot;
            }
            let is_swapped = self.compare_with(Comparison::NotEqual, factors[size][step], step as f64);
            let negated = self.arithmetic(Primitive::Negate, pivot, pivot);
            self.compute(&Op::Select, &[is_swapped, negated, pivot], self.out.data(pivot).element)
        });
        pivots.collect()
    }

    /// The product of the pivots. Where that is not a plain number, the kernel knows better.
    fn determinant(&mut self, instr: &Instr) -> Held {
        let factors = self.lu(instr.args[0]);
        let pivots = self.signed_pivots(&factors, Method::Lu);
        let product = self.in_pairs(Primitive::Multiply, pivots);
        let magnitude = self.magnitude(product);
        let (is_extreme, is_suspect) = (self.is_extreme(magnitude), self.has_suspect_pivot(&factors));
        let is_doubtful = self.arithmetic(Primitive::BitOr, is_extreme, is_suspect);
        self.unless_doubtful(product, is_doubtful, instr)
    }

    fn log_determinant(&mut self, method: Method, instr: &Instr) -> Held {
        let factors = self.grid(instr.args[0]);
        let pivots = self.signed_pivots(&factors, method);
        let product = self.in_pairs(Primitive::Multiply, pivots);
        let (is_doubtful, logarithm) =
            (self.is_extreme(product), self.out.map(Primitive::Log, product, product));
        let logarithm = if method == Method::Cholesky { self.plus(logarithm, logarithm) } else { logarithm };
        self.unless_doubtful(logarithm, is_doubtful, instr)
    }

    /// Whether a product is negative, NaN, or so far from 1 that a part of it may have overflowed.
    fn is_extreme(&mut self, product: Var) -> Var {
        let limit = if self.out.data(product).element == Element::F32 { 1e12 } else { 1e100 };
        let above = self.compare_with(Comparison::Greater, product, 1.0 / limit);
        let below = self.compare_with(Comparison::Less, product, limit);
        let is_plain = self.arithmetic(Primitive::BitAnd, above, below);
        self.compare_with(Comparison::Equal, is_plain, 0.0)
    }

    fn unless_doubtful(&mut self, value: Var, is_doubtful: Var, instr: &Instr) -> Held {
        let result = self.out.mutable(value);
        self.rarely(is_doubtful, instr, |lowering| {
            let judged = lowering.scalar(instr.result());
            lowering.out.set(result, judged);
        });
        Held::scalar(self.out.read(result))
    }
}

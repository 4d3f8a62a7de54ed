//! The forward rule of the Cholesky factor.
//!
//! The rule for a whole matrix takes twelve times the factorization's arithmetic. Like the factorization,
//! it is therefore applied to halves, which leaves about three times.

use super::writer::Writer;
use ir::ops::{Arrange, Primitive, Subscript};
use ir::{Shape, Value};

/// Below this size, moving the halves costs more than it saves.
const SMALLEST_HALVED: usize = 96;
/// Further halving saves under a tenth, and doubles the code.
const MOST_HALVINGS: usize = 3;

impl Writer {
    /// Only the lower triangle of `change` counts.
    pub fn cholesky_change(&mut self, factor: Value, change: Value) -> Value {
        self.change_by_halves(factor, change, MOST_HALVINGS)
    }

    fn change_by_halves(&mut self, factor: Value, change: Value, halvings: usize) -> Value {
        let size = self.shape(factor).matrix_sizes().0;
        if size < SMALLEST_HALVED || halvings == 0 {
            return self.whole_cholesky_change(factor, change);
        }
        let half = (size / 2).next_multiple_of(8);
        let ([first, below, last], changes) =
            (self.lower_blocks(factor, half), self.lower_blocks(change, half));
        let [first, last] = [first, last].map(|block| self.apply(Arrange::Tril, &[block]));

        let d_first = self.change_by_halves(first, changes[0], halvings - 1);
        let triangle = self.apply(Arrange::Tril, &[d_first]);
        let (d_upper, upper) = (self.transposed(triangle), self.transposed(first));
        let moved = self.product(below, d_upper);
        let rest = self.minus(changes[1], moved);
        let d_below = self.solve_right(rest, upper);

        let beside = self.transposed(below);
        let half_update = self.product(d_below, beside);
        let mirrored = self.transposed(half_update);
        let update = self.plus(half_update, mirrored);
        let rest = self.minus(changes[2], update);
        let d_last = self.change_by_halves(last, rest, halvings - 1);

        let zeros = self.spelled(None, beside);
        let rows = [[d_first, zeros], [d_below, d_last]].map(|row| self.apply(Arrange::Concat(1), &row));
        self.apply(Arrange::Concat(0), &rows)
    }

    /// The blocks of a square matrix that is cut at `half`, row by row, but for the upper right one.
    fn lower_blocks(&mut self, matrix: Value, half: usize) -> [Value; 3] {
        let (starts, sizes) = ([0, half], [half, self.shape(matrix).matrix_sizes().0 - half]);
        [[0, 0], [1, 0], [1, 1]].map(|block| {
            let corner = block.map(|at| self.index(starts[at]));
            let ty = self.ty(matrix).with_shape(Shape::of_sizes(&block.map(|at| sizes[at])));
            self.read(matrix, &[Subscript::Slice; 2], &corner, ty).expect("only a scalar can vanish")
        })
    }

    fn whole_cholesky_change(&mut self, factor: Value, change: Value) -> Value {
        let (change, upper) = (self.symmetric(change), self.transposed(factor));
        let left = self.solve(factor, change);
        let relative = self.solve_right(left, upper);
        let (lower, diagonal) = (self.apply(Arrange::Tril, &[relative]), self.diagonal_part(relative));
        let half = self.number_like(factor, 0.5);
        let excess = self.each(Primitive::Multiply, &[half, diagonal]);
        let lower = self.minus(lower, excess);
        self.product(factor, lower)
    }
}

//! Matrix products: picks a kernel by shape, and divides the work among threads.
//!
//! A long inner dimension is halved recursively, which gives the accuracy of pairwise summation.
//! Invariant: where the inner dimension is cut depends on the shapes alone, so the number of threads
//! never changes a bit.

mod direct;
mod dots;
mod packed;
mod small;

use super::layout::{Temporary, copy_serially, mirror_lower};
use super::{Mat, MatMut};
use crate::memory::Scratch;
use crate::{Real, parallel};
pub(super) use small::small_product;
pub use small::{SmallPlan, SmallProduct};
use std::ops::Range;

/// Where a matrix may hold anything but zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Triangle {
    #[default]
    Full,
    Lower,
    Upper,
}

impl Triangle {
    pub fn transposed(self) -> Triangle {
        match self {
            Triangle::Full => Triangle::Full,
            Triangle::Lower => Triangle::Upper,
            Triangle::Upper => Triangle::Lower,
        }
    }
}

/// What becomes of the values that the output held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Accumulate {
    /// They are never read.
    #[default]
    Replace,
    Add,
    Subtract,
}

impl Accumulate {
    /// How to accumulate the terms after the first.
    fn continued(self) -> Accumulate {
        if self == Accumulate::Replace { Accumulate::Add } else { self }
    }

    #[inline(always)]
    fn apply<T: Real>(self, target: &mut T, term: T) {
        match self {
            Accumulate::Replace => *target = term,
            Accumulate::Add => *target += term,
            Accumulate::Subtract => *target -= term,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProductForm {
    /// The operands, as viewed, must really hold zeros outside these triangles.
    pub left: Triangle,
    pub right: Triangle,
    /// The result is known to be symmetric: one half is computed, and mirrored.
    pub symmetric: bool,
    pub accumulate: Accumulate,
}

pub(super) fn product<T: Real>(
    out: MatMut<T>,
    left: Mat<T>,
    weights: Option<&[T]>,
    right: Mat<T>,
    form: ProductForm,
) {
    assert!(weights.is_none_or(|weights| weights.len() == left.cols()), "one weight for each term");
    let weights = weights.filter(|weights| weights.iter().any(|&weight| weight != T::ONE));
    let flip = form.symmetric && !out.view().is_row_major();
    let mut out = out.transposed_if(flip);
    let terms = Terms {
        weights,
        left_triangle: form.left,
        right_triangle: form.right,
        upper_only: form.symmetric,
        ..Terms::new(left, right)
    };
    terms.evaluate(out.reborrow(), form.accumulate);
    if form.symmetric {
        mirror_lower(out.transposed());
    }
}

/// A plain product.
pub(super) fn multiply<T: Real>(out: MatMut<T>, how: Accumulate, left: Mat<T>, right: Mat<T>) {
    Terms::new(left, right).evaluate(out, how);
}

/// Subtracts `a' * a` from the upper triangle of the row-major `out`, and spoils the rest.
pub(super) fn subtract_gram_from_upper<T: Real>(out: MatMut<T>, a: Mat<T>) {
    Terms { upper_only: true, ..Terms::new(a.transposed(), a) }.evaluate(out, Accumulate::Subtract);
}

/// A product, or the part of one that gives a block of the result from a range of the inner index.
#[derive(Clone, Copy)]
struct Terms<'a, T> {
    left: Mat<'a, T>,
    weights: Option<&'a [T]>,
    right: Mat<'a, T>,
    left_triangle: Triangle,
    right_triangle: Triangle,
    /// Anything may be written below the result's diagonal.
    upper_only: bool,
    /// Where this part lies in the whole, which places the diagonals.
    first_row: usize,
    first_inner: usize,
    first_col: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    /// Vectors run along the inner index. The operand with fewer lines stays in cache, and takes the weights.
    Dots { fewer_on_left: bool },
    /// Vectors run along the result's rows, on operands read where they lie, `depth` terms at a time.
    Direct { depth: usize },
    /// The same on operands copied into cache-sized blocks, which pays when each element is used often.
    Packed,
}

/// The partial sums that are added in sequence before pairwise summation takes over.
const SEQUENTIAL_BLOCKS: usize = 32;
/// With so few rows, columns or terms, an operand is not used often enough to repay packing.
const THIN: usize = 4;
const NARROW: usize = 12;
/// Limits on cutting the inner dimension for threads, where each piece needs a result of its own.
const LEAST_PIECE: usize = 256;
const MOST_PIECES: usize = 64;
const MOST_PARTIAL_ELEMENTS: usize = 1 << 18;
const LEAST_PIECE_CYCLES: usize = 30_000;

impl<'a, T: Real> Terms<'a, T> {
    #[inline]
    fn new(left: Mat<'a, T>, right: Mat<'a, T>) -> Self {
        Terms {
            left,
            weights: None,
            right,
            left_triangle: Triangle::Full,
            right_triangle: Triangle::Full,
            upper_only: false,
            first_row: 0,
            first_inner: 0,
            first_col: 0,
        }
    }

    #[inline]
    fn sizes(&self) -> (usize, usize, usize) {
        (self.left.rows(), self.left.cols(), self.right.cols())
    }

    /// Only for a whole product.
    #[inline]
    fn transposed(self) -> Self {
        Terms {
            left: self.right.transposed(),
            right: self.left.transposed(),
            left_triangle: self.right_triangle.transposed(),
            right_triangle: self.left_triangle.transposed(),
            upper_only: false,
            ..self
        }
    }

    #[inline]
    fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let (first_row, first_col) = (self.first_row + rows.start, self.first_col + cols.start);
        Terms {
            left: self.left.some_rows(rows),
            right: self.right.some_cols(cols),
            first_row,
            first_col,
            ..self
        }
    }

    #[inline]
    fn over(self, inner: Range<usize>) -> Self {
        Terms {
            first_inner: self.first_inner + inner.start,
            left: self.left.some_cols(inner.clone()),
            weights: self.weights.map(|weights| &weights[inner.clone()]),
            right: self.right.some_rows(inner),
            ..self
        }
    }

    /// How many of the rows are wanted in the columns before `col_end`.
    #[inline]
    fn wanted_rows(&self, col_end: usize) -> usize {
        let rows = self.left.rows();
        if self.upper_only {
            rows.min((self.first_col + col_end).saturating_sub(self.first_row))
        } else {
            rows
        }
    }

    /// The first column that is wanted in `row`.
    #[inline]
    fn first_wanted_col(&self, row: usize) -> usize {
        if self.upper_only { (self.first_row + row).saturating_sub(self.first_col) } else { 0 }
    }

    /// The range of the inner index outside which a block of the result has only zero terms.
    #[inline]
    fn nonzero_terms(&self, rows: Range<usize>, cols: Range<usize>) -> Range<usize> {
        let (mut start, mut end) = (self.first_inner, self.first_inner + self.left.cols());
        match self.left_triangle {
            Triangle::Full => {}
            Triangle::Lower => end = end.min(self.first_row + rows.end),
            Triangle::Upper => start = start.max(self.first_row + rows.start),
        }
        match self.right_triangle {
            Triangle::Full => {}
            Triangle::Lower => start = start.max(self.first_col + cols.start),
            Triangle::Upper => end = end.min(self.first_col + cols.end),
        }
        start - self.first_inner..end.max(start) - self.first_inner
    }

    /// Roughly, on one thread: the arithmetic and the traffic.
    fn cycles(&self) -> usize {
        let (rows, inner, cols) = self.sizes();
        let arithmetic = (rows * cols).saturating_mul(inner) / if self.upper_only { 16 } else { 8 };
        arithmetic.saturating_add((rows * inner + inner * cols + rows * cols) / 2)
    }

    #[inline]
    fn evaluate(self, mut out: MatMut<T>, how: Accumulate) {
        let (rows, inner, cols) = self.sizes();
        assert!(out.rows() == rows && out.cols() == cols && self.right.rows() == inner, "the sizes must fit");
        if rows == 0 || cols == 0 || inner == 0 {
            if how == Accumulate::Replace {
                out.fill(T::ZERO);
            }
        } else if !out.view().is_row_major()
            || (cols == 1 && out.view().is_col_major() && self.left.is_col_major())
        {
            self.transposed().evaluate_by_rows(out.transposed(), how);
        } else {
            self.evaluate_by_rows(out, how);
        }
    }

    #[inline]
    fn evaluate_by_rows(self, out: MatMut<T>, how: Accumulate) {
        let (rows, inner, cols) = self.sizes();
        if self.has_dot_layout() || !small::is_small(rows, inner, cols) {
            self.evaluate_in_parts(out, how);
        } else {
            direct::multiply_panel(out, self, how);
        }
    }

    /// Whether the product is long dot products of contiguous lines, or will be once a thin operand is copied.
    #[inline]
    fn has_dot_layout(&self) -> bool {
        let (rows, inner, cols) = self.sizes();
        let repays_copy = (2..=THIN).contains(&cols) && rows >= 4 * THIN;
        self.left.is_row_major()
            && (self.right.is_col_major() || repays_copy)
            && dots::suits(rows, inner, cols)
    }

    fn strategy(&self) -> Strategy {
        let (rows, inner, cols) = self.sizes();
        let crosses_long_lines =
            cols > direct::SHORT_LINE || (rows > direct::SHORT_LINE && !self.left.is_row_major());
        if self.has_dot_layout() {
            Strategy::Dots { fewer_on_left: rows < cols }
        } else if rows <= THIN || inner <= 2 * THIN || cols <= NARROW {
            Strategy::Direct { depth: if crosses_long_lines { direct::STREAMS } else { direct::DEPTH } }
        } else if rows.max(cols) <= direct::SHORT_LINE {
            Strategy::Direct { depth: direct::DEPTH }
        } else {
            Strategy::Packed
        }
    }

    fn evaluate_in_parts(self, out: MatMut<T>, how: Accumulate) {
        let (strategy, cycles) = (self.strategy(), self.cycles());
        let (rows, inner, cols) = self.sizes();
        if cycles < LEAST_PIECE_CYCLES {
            return self.sum_pairwise(strategy, out, how);
        }
        let pieces = (inner / LEAST_PIECE.max(rows).max(cols))
            .min(MOST_PARTIAL_ELEMENTS / (rows * cols))
            .min(cycles / LEAST_PIECE_CYCLES)
            .min(MOST_PIECES);
        if pieces >= 4 {
            self.share_inner(strategy, 1 << pieces.ilog2(), out, how);
        } else {
            self.share_result(strategy, out, how);
        }
    }

    /// Gives each task a piece of the inner dimension, for a result too small to divide.
    fn share_inner(self, strategy: Strategy, pieces: usize, out: MatMut<T>, how: Accumulate) {
        let (rows, inner, cols) = self.sizes();
        // Threads must not write to the same cache line.
        let spacing = (rows * cols).next_multiple_of(32);
        let mut partials = Scratch::new(pieces * spacing);
        parallel::for_each_chunk(self.cycles(), &mut partials, spacing, &|piece, partial| {
            let terms = self.over(parallel::share(inner, 1, piece, pieces));
            terms.sum_pairwise(strategy, MatMut::new(partial, rows, cols), Accumulate::Replace);
        });
        let mut total = Scratch::new(spacing);
        crate::sum::sum_rows(&partials, &mut total);
        accumulate(out, Mat::new(&total, rows, cols), how);
    }

    /// Gives each task a block of the result.
    fn share_result(self, strategy: Strategy, out: MatMut<T>, how: Accumulate) {
        let (rows, _, cols) = self.sizes();
        let threads = parallel::threads_for(self.cycles());
        let (row_parts, col_parts) = match strategy {
            Strategy::Packed => packed::grid::<T>(rows, cols, threads),
            _ if threads == 1 => (1, 1),
            _ if rows >= cols || rows >= 16 * threads => (4 * threads, 1),
            _ => (1, threads),
        };
        let row_unit = if strategy == Strategy::Packed { packed::ROWS } else { THIN };
        let place = |index: usize| {
            // The last columns of an upper triangle are the most work, so they go first.
            let cols = parallel::share(
                cols,
                packed::strip_width::<T>(),
                col_parts - 1 - index / row_parts,
                col_parts,
            );
            (parallel::share(self.wanted_rows(cols.end), row_unit, index % row_parts, row_parts), cols)
        };
        let task = |block: MatMut<T>, rows, cols| self.block(rows, cols).sum_pairwise(strategy, block, how);
        // SAFETY: two tasks have different shares of the columns, or of the same columns' rows.
        unsafe { out.for_each_block(self.cycles(), row_parts * col_parts, place, task) }
    }

    fn sum_pairwise(self, strategy: Strategy, mut out: MatMut<T>, how: Accumulate) {
        let (rows, inner, cols) = self.sizes();
        let run = match strategy {
            Strategy::Dots { .. } => dots::longest_run::<T>(),
            Strategy::Direct { depth } => depth * SEQUENTIAL_BLOCKS,
            Strategy::Packed => packed::DEPTH * SEQUENTIAL_BLOCKS,
        };
        if inner > run {
            let half = (inner / 2).next_multiple_of(run);
            self.over(0..half).sum_pairwise(strategy, out.reborrow(), how);
            let mut rest = Temporary::row_major(rows, cols);
            self.over(half..inner).sum_pairwise(strategy, rest.view_mut(), Accumulate::Replace);
            return accumulate(out, rest.view(), how.continued());
        }
        match strategy {
            Strategy::Dots { fewer_on_left } => dots::multiply(out, self, fewer_on_left, how),
            Strategy::Direct { depth } => direct::multiply(out, self, depth, how),
            Strategy::Packed => packed::multiply(out, self, how),
        }
    }
}

/// Both are row-major.
fn accumulate<T: Real>(mut out: MatMut<T>, terms: Mat<T>, how: Accumulate) {
    for row in 0..terms.rows() {
        for (target, &term) in out.row(row).iter_mut().zip(terms.row(row)) {
            how.apply(target, term);
        }
    }
}

/// Copies `from`, multiplying each row by its weight.
#[inline]
fn copy_weighted<T: Real>(from: Mat<T>, weights: Option<&[T]>, mut to: MatMut<T>) {
    copy_serially(from, to.reborrow());
    for (row, &weight) in weights.unwrap_or_default().iter().enumerate() {
        to.change_row(row, |element| *element *= weight);
    }
}

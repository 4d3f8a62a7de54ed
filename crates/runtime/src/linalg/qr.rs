//! Householder QR, with the reflections gathered into blocks `I - V T V'` so that the work is products.

use super::layout::{Temporary, copy, set_identity};
use super::product::multiply;
use super::view::pieces;
use super::{Accumulate, Breakdown, Mat, MatMut, halfway};
use crate::Real;

/// The reflections in a block.
const BLOCK: usize = 48;

pub(super) fn qr<T: Real>(a: Mat<T>, q: MatMut<T>, r: MatMut<T>) -> Result<(), Breakdown> {
    let factored = Qr::new(a);
    copy(factored.r(), r);
    let mut columns = Temporary::col_major(a.rows(), factored.r().rows());
    set_identity(&mut columns.view_mut());
    factored.reflect(Direction::FormingQ, columns.view_mut());
    copy(columns.view(), q);
    Ok(())
}

pub(super) struct Qr<T> {
    /// V, with its ones on the diagonal and its zeros above written out.
    vectors: Temporary<T>,
    /// Each block's T, side by side.
    couplings: Temporary<T>,
    r: Temporary<T>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    TimesQ,
    TimesQTransposed,
    /// `TimesQ` on the first columns of the identity, whose zeros can be skipped.
    FormingQ,
}

impl<T: Real> Qr<T> {
    pub fn new(a: Mat<T>) -> Self {
        let (m, n, k) = (a.rows(), a.cols(), a.rows().min(a.cols()));
        let mut qr = Qr {
            vectors: Temporary::col_major(m, n),
            couplings: Temporary::row_major(BLOCK.min(k), k),
            r: Temporary::row_major(k, n),
        };
        let (mut work, mut couplings, mut r) =
            (qr.vectors.view_mut(), qr.couplings.view_mut(), qr.r.view_mut());
        copy(a, work.reborrow());
        couplings.fill(T::ZERO);
        r.fill(T::ZERO);
        for block in pieces(0..k, BLOCK) {
            let (work, r) =
                (work.block(block.start..m, block.start..n), r.block(block.clone(), block.start..n));
            factor_leading(work, r, couplings.block(0..block.len(), block));
        }
        qr
    }

    pub fn r(&self) -> Mat<'_, T> {
        self.r.view()
    }

    /// Multiplies `x` by the square Q or its transpose.
    pub fn reflect(&self, direction: Direction, mut x: MatMut<T>) {
        let (m, transposed) = (x.rows(), direction == Direction::TimesQTransposed);
        let mut blocks: Vec<_> = pieces(0..self.r().rows(), BLOCK).collect();
        if !transposed {
            blocks.reverse();
        }
        for block in blocks {
            let cols = if direction == Direction::FormingQ { block.start } else { 0 }..x.cols();
            let coupling =
                self.couplings.view().block(0..block.len(), block.clone()).transposed_if(transposed);
            reflect(
                self.vectors.view().block(block.start..m, block.clone()),
                coupling,
                x.block(block.start..m, cols),
            );
        }
    }

    /// The thin Q times `x`.
    pub fn expand(&self, x: Mat<T>, mut out: MatMut<T>) {
        out.fill(T::ZERO);
        copy(x, out.some_rows(0..x.rows()));
        self.reflect(Direction::TimesQ, out);
    }
}

/// Multiplies `x` by `I - V T V'`.
fn reflect<T: Real>(vectors: Mat<T>, coupling: Mat<T>, x: MatMut<T>) {
    let mut projections = Temporary::row_major(vectors.cols(), x.cols());
    let mut coupled = Temporary::row_major(vectors.cols(), x.cols());
    multiply(projections.view_mut(), Accumulate::Replace, vectors.transposed(), x.view());
    multiply(coupled.view_mut(), Accumulate::Replace, coupling, projections.view());
    multiply(x, Accumulate::Subtract, vectors, coupled.view());
}

/// Turns as many leading columns of `work` into vectors as `r` has rows, and reflects the other columns.
fn factor_leading<T: Real>(work: MatMut<T>, r: MatMut<T>, mut coupling: MatMut<T>) {
    let count = r.rows();
    let ((mut panel, mut rest), (corner, beside)) = (work.split_at_col(count), r.split_at_col(count));
    factor_panel(panel.reborrow(), corner, coupling.reborrow());
    reflect(panel.view(), coupling.view().transposed(), rest.reborrow());
    let mut finished = rest.some_rows(0..count);
    copy(finished.view(), beside);
    finished.fill(T::ZERO);
}

fn factor_panel<T: Real>(mut panel: MatMut<T>, mut r: MatMut<T>, mut coupling: MatMut<T>) {
    let (m, n) = (panel.rows(), panel.cols());
    if n == 1 {
        (r[(0, 0)], coupling[(0, 0)]) = make_reflection(panel.transposed().row(0));
        return;
    }
    let half = halfway(n);
    let [mut first, between, _, mut second] = coupling.quarters(half);
    factor_leading(panel.reborrow(), r.some_rows(0..half), first.reborrow());
    factor_panel(panel.block(half..m, half..n), r.block(half..n, half..n), second.reborrow());
    let (mut overlap, mut coupled) =
        (Temporary::row_major(half, n - half), Temporary::row_major(half, n - half));
    let (earlier, later) = (panel.view().block(half..m, 0..half), panel.view().block(half..m, half..n));
    multiply(overlap.view_mut(), Accumulate::Replace, earlier.transposed(), later);
    multiply(coupled.view_mut(), Accumulate::Replace, first.view(), overlap.view());
    multiply(between, Accumulate::Subtract, coupled.view(), second.view());
}

/// Turns `column` into the v of the `I - tau v v'` that maps it onto the first axis. Gives its image and tau.
/// The signs are LAPACK's.
fn make_reflection<T: Real>(column: &mut [T]) -> (T, T) {
    let (head, tail_norm) = (column[0], norm(&column[1..]));
    if tail_norm == T::ZERO {
        column[0] = T::ONE;
        return (head, T::ZERO);
    }
    let length = crate::math::hypot(head, tail_norm);
    if length < T::MIN_POSITIVE / T::EPSILON {
        // Subnormal numbers have too few digits to give an orthogonal reflection.
        let boost = T::ONE / (T::EPSILON * T::EPSILON);
        column.iter_mut().for_each(|entry| *entry *= boost);
        let (image, tau) = make_reflection(column);
        return (image / boost, tau);
    }
    let image = if head < T::ZERO { length } else { -length };
    column.iter_mut().for_each(|entry| *entry /= head - image);
    column[0] = T::ONE;
    (image, (image - head) / image)
}

/// The Euclidean norm, without spurious overflow or underflow.
pub(super) fn norm<T: Real>(entries: &[T]) -> T {
    let sum_of_squares = |entries: &[T]| {
        let (mut sum, row) = ([T::ZERO], Mat::new(entries, 1, entries.len()));
        multiply(MatMut::new(&mut sum, 1, 1), Accumulate::Replace, row, row.transposed());
        sum[0]
    };
    let sum = sum_of_squares(entries);
    if sum.is_nan() || (sum.is_finite() && sum > T::MIN_POSITIVE / (T::EPSILON * T::EPSILON)) {
        return sum.sqrt();
    }
    let largest = entries.iter().fold(T::ZERO, |largest, entry| largest.max(entry.abs()));
    if largest == T::ZERO || !largest.is_finite() {
        return largest;
    }
    largest * sum_of_squares(&entries.iter().map(|&entry| entry / largest).collect::<Vec<_>>()).sqrt()
}

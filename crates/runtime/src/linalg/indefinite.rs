//! `A = M S M'` for a symmetric matrix that Cholesky cannot factor, with `M = P' L Q |D|^(1/2)` and `S = sign(D)`.
//!
//! This is Bunch and Parlett's complete pivoting, with each 2 by 2 pivot diagonalized by a rotation in Q.
//! It is a rare fallback, so it is simple rather than blocked.

use super::layout::{copy, mirror_lower};
use super::lu::permute;
use super::triangular::Triangular;
use super::{Breakdown, Mat, MatMut};
use crate::Real;

/// (1 + sqrt(17)) / 8: a diagonal entry this large, against the rest, bounds growth as well as a 2 by 2 pivot.
const DIAGONAL_PREFERENCE: f64 = 0.640_388_203_202_207_6;

/// The rows of `n` elements that follow the matrix: P's swaps, S, and the tangents of Q's rotations.
pub(super) const EXTRA_ROWS: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Indefinite<'a, T> {
    /// L' above the diagonal, and `|D|^(1/2)` on it.
    upper: Mat<'a, T>,
    swaps: &'a [T],
    pub signs: &'a [T],
    /// Nonzero at the first of two rows that are rotated.
    tangents: &'a [T],
}

/// `a` is exactly symmetric.
pub(super) fn factor<T: Real>(a: Mat<T>, factors: &mut [T]) -> Result<(), Breakdown> {
    let n = a.rows();
    let (matrix, extra) = factors.split_at_mut(n * n);
    let (swaps, extra) = extra.split_at_mut(n);
    let (signs, tangents) = extra.split_at_mut(n);
    let mut work = MatMut::new(matrix, n, n);
    copy(a, work.reborrow());
    tangents[..n].fill(T::ZERO);
    let mut step = 0;
    while step < n {
        let (first, second) = choose_pivot(work.view(), step);
        let pivots = step..step + 1 + usize::from(second.is_some());
        for (row, chosen) in pivots.clone().zip([Some(first), second].into_iter().flatten()) {
            swaps[row] = T::from_f64(chosen as f64);
            work.swap_rows(row, chosen);
            work.reborrow().transposed().swap_rows(row, chosen);
        }
        if second.is_some() {
            tangents[step] = diagonalize(work.block(step..step + 2, step..n));
        }
        for pivot in pivots.clone() {
            let value = work[(pivot, pivot)];
            if value == T::ZERO {
                return Err(Breakdown::Singular { pivot });
            }
            eliminate(&mut work, pivot, pivots.end);
            signs[pivot] = if value < T::ZERO { -T::ONE } else { T::ONE };
            work[(pivot, pivot)] = value.abs().sqrt();
        }
        if second.is_some() {
            rotate(work.block(pivots.clone(), pivots.end..n), -tangents[step]);
        }
        // Elimination rounds the two triangles differently.
        mirror_lower(work.block(pivots.end..n, pivots.end..n).transposed());
        step = pivots.end;
    }
    Ok(())
}

/// One row, or two in ascending order, from `step` on.
fn choose_pivot<T: Real>(work: Mat<T>, step: usize) -> (usize, Option<usize>) {
    let (mut on_diagonal, mut off_diagonal) = ((T::ZERO, step), (T::ZERO, step, step));
    for row in step..work.rows() {
        if work[(row, row)].abs() > on_diagonal.0 {
            on_diagonal = (work[(row, row)].abs(), row);
        }
        for (col, entry) in work.row(row).iter().enumerate().skip(row + 1) {
            if entry.abs() > off_diagonal.0 {
                off_diagonal = (entry.abs(), row, col);
            }
        }
    }
    if on_diagonal.0 >= T::from_f64(DIAGONAL_PREFERENCE) * off_diagonal.0 {
        (on_diagonal.1, None)
    } else {
        (off_diagonal.1, Some(off_diagonal.2))
    }
}

/// Rotates two rows so that the square they start with is diagonal, and gives the rotation's tangent.
fn diagonalize<T: Real>(mut pair: MatMut<T>) -> T {
    let coupling = pair[(0, 1)];
    let cotangent = (pair[(1, 1)] / coupling - pair[(0, 0)] / coupling) * T::from_f64(0.5);
    let magnitude = T::ONE / (cotangent.abs() + (T::ONE + cotangent * cotangent).sqrt());
    let tangent = if cotangent < T::ZERO { -magnitude } else { magnitude };
    pair[(0, 0)] -= tangent * coupling;
    pair[(1, 1)] += tangent * coupling;
    pair[(0, 1)] = T::ZERO;
    let cols = pair.cols();
    rotate(pair.some_cols(2..cols), tangent);
    tangent
}

/// Multiplies two rows by Q', or by Q if the tangent is negated.
fn rotate<T: Real>(mut pair: MatMut<T>, tangent: T) {
    let cosine = T::ONE / (T::ONE + tangent * tangent).sqrt();
    for col in 0..pair.cols() {
        let (first, second) = (pair[(0, col)], pair[(1, col)]);
        pair[(0, col)] = cosine * (first - tangent * second);
        pair[(1, col)] = cosine * (second + tangent * first);
    }
}

/// Updates the upper triangle from row `rest` on, and leaves the multipliers in the pivot's row.
fn eliminate<T: Real>(work: &mut MatMut<T>, pivot: usize, rest: usize) {
    let (mut done, mut below) = work.reborrow().split_at_row(rest);
    let known = done.row(pivot);
    for row in rest..known.len() {
        let multiplier = known[row] / known[pivot];
        for (entry, &term) in below.row(row - rest)[row..].iter_mut().zip(&known[row..]) {
            *entry -= multiplier * term;
        }
        known[row] = multiplier;
    }
}

impl<'a, T: Real> Indefinite<'a, T> {
    /// Makes `stored_in` answer that these factors are a plain Cholesky's.
    pub fn mark_absent(factors: &mut [T], n: usize) {
        if n > 0 {
            factors[n * n] = -T::ONE;
        }
    }

    #[inline]
    pub fn stored_in(factors: &'a [T], n: usize) -> Option<Self> {
        let extra_row = |index: usize| &factors[(n + index) * n..][..n];
        (n > 0 && factors[n * n] >= T::ZERO).then(|| Indefinite {
            upper: Mat::new(factors, n, n),
            swaps: extra_row(0),
            signs: extra_row(1),
            tangents: extra_row(2),
        })
    }

    /// Multiplies `x` by `inv(M)`.
    pub fn forward(self, mut x: MatMut<T>) {
        permute(self.swaps, false, x.reborrow());
        Triangular::upper(self.upper).with_unit_diagonal().transposed().solve(None, x.reborrow());
        self.rotate_pairs(T::ONE, &mut x);
        for row in 0..x.rows() {
            x.change_row(row, |entry| *entry /= self.upper[(row, row)]);
        }
    }

    /// Multiplies `x` by `inv(M') S`.
    pub fn backward(self, mut x: MatMut<T>) {
        for row in 0..x.rows() {
            x.change_row(row, |entry| *entry /= self.signs[row] * self.upper[(row, row)]);
        }
        self.rotate_pairs(-T::ONE, &mut x);
        Triangular::upper(self.upper).with_unit_diagonal().solve(None, x.reborrow());
        permute(self.swaps, true, x);
    }

    fn rotate_pairs(self, direction: T, x: &mut MatMut<T>) {
        for (row, &tangent) in self.tangents.iter().enumerate().filter(|&(_, &tangent)| tangent != T::ZERO) {
            rotate(x.some_rows(row..row + 2), direction * tangent);
        }
    }
}

//! The factorization `P A = L U`, with partial pivoting, in place in a row-major matrix.

use super::product::multiply;
use super::triangular::Triangular;
use super::view::pieces;
use super::{Accumulate, MatMut, halfway};
use crate::Real;
use std::ops::Range;

/// The most columns that are eliminated without halving.
const LEAF: usize = 8;

/// Step k swaps row k with row `swaps[k]`. A zero pivot is left in place, and the work goes on.
pub(super) fn factor_in_place<T: Real>(mut a: MatMut<T>, swaps: &mut [T]) {
    let n = a.rows();
    factor_columns(&mut a, 0..n, swaps);
}

fn factor_columns<T: Real>(a: &mut MatMut<T>, cols: Range<usize>, swaps: &mut [T]) {
    match cols.len() {
        0 => {}
        1 => eliminate::<T, 1>(a, cols.start, swaps),
        2 => eliminate::<T, 2>(a, cols.start, swaps),
        3 => eliminate::<T, 3>(a, cols.start, swaps),
        4 => eliminate::<T, 4>(a, cols.start, swaps),
        5 => eliminate::<T, 5>(a, cols.start, swaps),
        6 => eliminate::<T, 6>(a, cols.start, swaps),
        7 => eliminate::<T, 7>(a, cols.start, swaps),
        LEAF => eliminate::<T, LEAF>(a, cols.start, swaps),
        width => {
            let (half, n) = (halfway(width), a.rows());
            factor_columns(a, cols.start..cols.start + half, swaps);
            let [corner, mut beside, below, rest] = a.block(cols.start..n, cols.clone()).quarters(half);
            Triangular::lower(corner.view()).with_unit_diagonal().solve(None, beside.reborrow());
            multiply(rest, Accumulate::Subtract, below.view(), beside.view());
            factor_columns(a, cols.start + half..cols.end, swaps);
        }
    }
}

/// Eliminates within the `W` columns from `first`, but swaps whole rows.
fn eliminate<T: Real, const W: usize>(a: &mut MatMut<T>, first: usize, swaps: &mut [T]) {
    let (n, mut a) = (a.rows(), a.reborrow());
    let mut largest = Largest::starting_at(first);
    for row in first..n {
        largest.consider(row, a[(row, first)]);
    }
    for_each_constant!(step in [0, 1, 2, 3, 4, 5, 6, 7] below W => {
        let diagonal = first + step;
        swaps[diagonal] = T::from_f64(largest.row as f64);
        a.swap_rows(diagonal, largest.row);
        let mut panel = a.some_cols(first..first + W);
        let mut known = [T::ZERO; W];
        known.copy_from_slice(panel.row(diagonal));
        // Below a zero pivot there are only zeros.
        let pivot = if known[step] == T::ZERO { T::ONE } else { known[step] };
        largest = Largest::starting_at(diagonal + 1);
        for row in diagonal + 1..n {
            let entries = &mut panel.row(row)[..W];
            let multiplier = entries[step] / pivot;
            entries[step] = multiplier;
            for col in step + 1..W {
                entries[col] -= multiplier * known[col];
            }
            if let Some(&candidate) = entries.get(step + 1) {
                largest.consider(row, candidate);
            }
        }
    });
}

/// The search for a pivot.
struct Largest<T> {
    row: usize,
    magnitude: T,
}

impl<T: Real> Largest<T> {
    fn starting_at(row: usize) -> Self {
        Largest { row, magnitude: T::ZERO }
    }

    #[inline(always)]
    fn consider(&mut self, row: usize, entry: T) {
        if entry.abs() > self.magnitude {
            *self = Largest { row, magnitude: entry.abs() };
        }
    }
}

/// The pairs of rows that were swapped, in order.
pub(super) fn swapped_pairs<T: Real>(swaps: &[T]) -> impl DoubleEndedIterator<Item = (usize, usize)> {
    swaps.iter().map(|other| other.to_f64() as usize).enumerate().filter(|(row, other)| row != other)
}

/// Multiplies `x` by P, or by P' to `undo` that.
pub(super) fn permute<T: Real>(swaps: &[T], undo: bool, mut x: MatMut<T>) {
    let apply = |mut part: MatMut<T>| {
        let swap = |(row, other)| part.swap_rows(row, other);
        if undo { swapped_pairs(swaps).rev().for_each(swap) } else { swapped_pairs(swaps).for_each(swap) }
    };
    if x.view().is_row_major() {
        return apply(x);
    }
    const COLUMNS_IN_CACHE: usize = 8;
    for cols in pieces(0..x.cols(), COLUMNS_IN_CACHE) {
        apply(x.some_cols(cols));
    }
}

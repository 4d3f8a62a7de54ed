//! Checks that a matrix is symmetric up to rounding.
//!
//! Two mirrored entries may differ by `sqrt(eps)` times the larger of their own size and the geometric
//! mean of their two diagonal entries. Scaling a row and its column alike does not change the verdict.

use super::layout::{BLOCK, copy_serially};
use super::view::pieces;
use super::{Mat, MatMut};
use crate::memory::Scratch;
use crate::simd::{Kernel, Vector, dispatch};
use crate::{Real, parallel};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Up to this size, comparing pair by pair is quicker than screening blocks.
const MOST_UNSCREENED: usize = 32;

pub(super) fn asymmetry<T: Real>(a: Mat<T>) -> Option<(usize, usize)> {
    let n = a.rows();
    assert_eq!(n, a.cols(), "only a square matrix can be symmetric");
    if n <= MOST_UNSCREENED {
        return first_difference(a, 0..n, 0..n);
    }
    let a = a.transposed_if(!a.is_row_major());
    let mut scales = Scratch::new(n);
    for (index, scale) in scales.iter_mut().enumerate() {
        *scale = diagonal_scale(a, index);
    }
    let first = AtomicUsize::new(usize::MAX);
    parallel::for_each_costing(n * n / 2, n.div_ceil(BLOCK), &|band| {
        let rows = band * BLOCK..n.min((band + 1) * BLOCK);
        let suspects = pieces(rows.start..n, BLOCK)
            .filter(|cols| !dispatch(Screen { a, rows: rows.clone(), cols: cols.clone(), scales: &scales }));
        for (row, col) in suspects.filter_map(|cols| first_difference(a, rows.clone(), cols)) {
            first.fetch_min(row * n + col, Relaxed);
        }
    });
    let position = first.into_inner();
    (position < n * n).then(|| (position / n, position % n))
}

fn diagonal_scale<T: Real>(a: Mat<T>, index: usize) -> T {
    let entry = a[(index, index)];
    if entry.is_finite() { entry.abs().sqrt() } else { T::ZERO }
}

fn first_difference<T: Real>(a: Mat<T>, rows: Range<usize>, cols: Range<usize>) -> Option<(usize, usize)> {
    let differ = |row, col| {
        let (entry, image): (T, T) = (a[(row, col)], a[(col, row)]);
        if entry == image || (entry.is_nan() && image.is_nan()) {
            return false;
        }
        let size = entry.abs().max(image.abs()).max(diagonal_scale(a, row) * diagonal_scale(a, col));
        !size.is_finite() || (entry - image).is_nan() || (entry - image).abs() > T::EPSILON.sqrt() * size
    };
    for row in rows {
        if let Some(col) = (cols.start.max(row + 1)..cols.end).find(|&col| differ(row, col)) {
            return Some((row, col));
        }
    }
    None
}

/// Whether the diagonal alone explains every difference between a block and its mirror image.
struct Screen<'a, T> {
    a: Mat<'a, T>,
    rows: Range<usize>,
    cols: Range<usize>,
    scales: &'a [T],
}

impl<T: Real> Kernel<T> for Screen<'_, T> {
    type Output = bool;

    fn run<V: Vector<Scalar = T>>(self) -> bool {
        let Screen { a, rows, cols, scales } = self;
        let mut images = Scratch::new(BLOCK * BLOCK);
        let mut images = MatMut::new(&mut images, rows.len(), cols.len());
        copy_serially(a.transposed().block(rows.clone(), cols.clone()), images.reborrow());
        let entries = a.block(rows.clone(), cols.clone());
        V::enabled(
            #[inline(always)]
            || {
                let mut explained = true;
                for (row, &row_scale) in scales[rows].iter().enumerate() {
                    let allowance = T::EPSILON.sqrt() * row_scale;
                    let pairs = entries.row(row).iter().zip(images.view().row(row));
                    for ((&entry, &image), &col_scale) in pairs.zip(&scales[cols.clone()]) {
                        explained &= (entry - image).abs() <= allowance * col_scale;
                    }
                }
                explained
            },
        )
    }
}

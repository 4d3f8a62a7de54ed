//! The block of a product that is held in registers: the inner loop of every product and solve.
//!
//! Invariant: each element is one chain of multiply-adds from +0, in the order of the inner index,
//! so its bits do not depend on the tile that it falls in.

use super::{Accumulate, Mat, MatMut};
use crate::simd::Vector;
use std::ops::Range;

/// The tile that most work is done in. With its operands it fills sixteen registers.
pub(super) const TILE_ROWS: usize = 4;
pub(super) const TILE_VECTORS: usize = 3;

/// `R` rows of `C` vectors.
pub(super) struct Tile<V, const R: usize, const C: usize> {
    pub rows: [[V; C]; R],
}

/// The columns at which a tile's vectors start.
///
/// The last vector is moved back until it ends with the matrix. It then repeats some of its neighbour's
/// work, which is much cheaper than masked loads and stores.
#[inline(always)]
pub(super) fn vector_starts<V: Vector, const C: usize>(first: usize, cols: usize) -> [usize; C] {
    let mut starts = [first; C];
    for (index, start) in starts.iter_mut().enumerate() {
        *start += index * V::LANES;
    }
    starts[C - 1] = starts[C - 1].min(cols - V::LANES);
    starts
}

/// Work on a range of columns, in strips of `C` vectors.
pub(super) trait Strips<V> {
    /// `cols` is at least a vector wide, and is whole strips but for less than a vector.
    fn run<const C: usize>(&mut self, cols: Range<usize>);
}

/// Covers `cols` columns, at least a vector's worth, with the widest strips that keep `Strips::run`'s promise.
#[inline(always)]
pub(super) fn cover_with_strips<V: Vector>(cols: usize, work: &mut impl Strips<V>) {
    let vectors = cols.div_ceil(V::LANES);
    if vectors == 1 {
        return work.run::<1>(0..cols);
    }
    let pairs = [0, 2, 1][vectors % TILE_VECTORS];
    let cut = cols.min((vectors - 2 * pairs) * V::LANES);
    if cut > 0 {
        work.run::<TILE_VECTORS>(0..cut);
    }
    if pairs > 0 {
        work.run::<2>(cut..cols);
    }
}

impl<V: Vector, const R: usize, const C: usize> Tile<V, R, C> {
    /// Rows `row..row + R` of `left`, times the vectors of `right` at `starts`, over the range `inner`.
    ///
    /// # Safety
    /// Those elements must exist, and `right` must be row-major.
    #[inline(always)]
    pub unsafe fn product(
        left: Mat<V::Scalar>,
        row: usize,
        right: Mat<V::Scalar>,
        starts: [usize; C],
        inner: Range<usize>,
    ) -> Self {
        let zeros = [V::constant(0.0); C];
        let mut rows = [zeros; R];
        for index in inner {
            let mut vectors = zeros;
            for (vector, &start) in vectors.iter_mut().zip(&starts) {
                // SAFETY: the caller vouches for the elements.
                *vector = unsafe { V::read(right.address(index, 0).add(start)) };
            }
            for (offset, sums) in rows.iter_mut().enumerate() {
                // SAFETY: as above.
                let factor = V::splat(unsafe { *left.address(row + offset, index) });
                for (sum, &vector) in sums.iter_mut().zip(&vectors) {
                    *sum = factor.mul_add(vector, *sum);
                }
            }
        }
        Tile { rows }
    }

    /// Combines the tile with what `out` holds in its place.
    ///
    /// # Safety
    /// Rows `row..row + R` and the vectors at `starts` must exist in `out`, which must be row-major.
    #[inline(always)]
    pub unsafe fn combine(&mut self, out: Mat<V::Scalar>, row: usize, starts: [usize; C], how: Accumulate) {
        if how == Accumulate::Replace {
            return;
        }
        let sign = V::constant(if how == Accumulate::Add { 1.0 } else { -1.0 });
        for (offset, sums) in self.rows.iter_mut().enumerate() {
            for (sum, &start) in sums.iter_mut().zip(&starts) {
                // SAFETY: the caller vouches for the elements.
                *sum = sum.mul_add(sign, unsafe { V::read(out.address(row + offset, 0).add(start)) });
            }
        }
    }

    /// # Safety
    /// As for `combine`.
    #[inline(always)]
    pub unsafe fn write(&self, out: &mut MatMut<V::Scalar>, row: usize, starts: [usize; C]) {
        for (offset, sums) in self.rows.iter().enumerate() {
            for (sum, &start) in sums.iter().zip(&starts) {
                // SAFETY: the caller vouches for the elements.
                unsafe { sum.write(out.address(row + offset, 0).add(start)) };
            }
        }
    }
}

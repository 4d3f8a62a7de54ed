//! Products that read their operands where they lie: small ones, and those bound by memory.

use super::{Accumulate, Terms, copy_weighted};
use crate::Real;
use crate::linalg::layout::Temporary;
use crate::linalg::tile::{Strips, TILE_ROWS, Tile, cover_with_strips, vector_starts};
use crate::linalg::view::pieces;
use crate::linalg::{Mat, MatMut};
use crate::simd::{Kernel, Vector, dispatch_within};
use std::ops::Range;

/// The terms that are summed in registers.
pub(super) const DEPTH: usize = 128;
/// The same, when each term is on a long line of its own: the prefetcher follows only so many.
pub(super) const STREAMS: usize = 8;
/// `DEPTH` lines of this length stay in cache while a tile after another crosses them.
pub(super) const SHORT_LINE: usize = 64;

const PANEL_ROWS: usize = 256;
const PANEL_COLS: usize = 3072;

pub(super) fn multiply<T: Real>(mut out: MatMut<T>, terms: Terms<T>, depth: usize, how: Accumulate) {
    let (rows, inner, cols) = terms.sizes();
    for cols in pieces(0..cols, PANEL_COLS) {
        let panel_rows = if terms.left.is_row_major() { PANEL_ROWS } else { PANEL_COLS };
        for rows in pieces(0..rows, panel_rows) {
            let block = terms.block(rows.clone(), cols.clone());
            for inner in pieces(0..inner, depth) {
                let how = if inner.start == 0 { how } else { how.continued() };
                multiply_panel(out.block(rows.clone(), cols.clone()), block.over(inner), how);
            }
        }
    }
}

/// A product whose right operand is small enough to copy, should it need weights or another layout.
#[inline]
pub(super) fn multiply_panel<T: Real>(out: MatMut<T>, terms: Terms<T>, how: Accumulate) {
    let mut copy;
    let mut right = terms.right;
    if terms.weights.is_some() || !right.is_row_major() {
        copy = Temporary::row_major(right.rows(), right.cols());
        copy_weighted(right, terms.weights, copy.view_mut());
        right = copy.view();
    }
    let lead = terms.upper_only.then(|| terms.first_col as isize - terms.first_row as isize);
    dispatch_within(right.cols(), &mut Direct::new(out, terms.left, right, lead, how));
}

pub(super) struct Direct<'a, T> {
    out: MatMut<'a, T>,
    left: Mat<'a, T>,
    right: Mat<'a, T>,
    /// If only the upper triangle is wanted: the row in which the diagonal meets column 0.
    lead: Option<isize>,
    how: Accumulate,
}

impl<'a, T: Real> Direct<'a, T> {
    #[inline(always)]
    pub fn new(
        out: MatMut<'a, T>,
        left: Mat<'a, T>,
        right: Mat<'a, T>,
        lead: Option<isize>,
        how: Accumulate,
    ) -> Self {
        assert!(out.view().is_row_major() && right.is_row_major());
        assert!(out.rows() == left.rows() && left.cols() == right.rows() && right.cols() == out.cols());
        Direct { out, left, right, lead, how }
    }

    /// Must be inlined into `V::enabled`. `cols` is as `Strips::run` describes.
    #[inline(always)]
    pub fn strips<V: Vector<Scalar = T>, const C: usize>(&mut self, cols: Range<usize>) {
        assert!(
            cols.start + (C - 1) * V::LANES < cols.end && V::LANES <= cols.end && cols.end <= self.out.cols()
        );
        for row in (0..self.out.rows()).step_by(TILE_ROWS) {
            self.row_of_tiles::<V, C>(row, cols.clone());
        }
    }

    /// The upper triangle of a square of at most `C` vectors: each tile leaves out the vectors before the diagonal.
    #[inline(always)]
    pub fn upper_strip<V: Vector<Scalar = T>, const C: usize>(&mut self) {
        let size = self.out.cols();
        assert!(size == self.out.rows() && (V::LANES..=C * V::LANES).contains(&size));
        for row in (0..size).step_by(TILE_ROWS) {
            let vectors = (size - row).div_ceil(V::LANES);
            let cols = size.saturating_sub(vectors * V::LANES)..size;
            match vectors {
                1 => self.row_of_tiles::<V, 1>(row, cols),
                2 => self.row_of_tiles::<V, 2>(row, cols),
                _ => self.row_of_tiles::<V, C>(row, cols),
            }
        }
    }

    #[inline(always)]
    fn row_of_tiles<V: Vector<Scalar = T>, const C: usize>(&mut self, row: usize, cols: Range<usize>) {
        match self.out.rows() - row {
            1 => self.tiles::<V, 1, C>(row, cols),
            2 => self.tiles::<V, 2, C>(row, cols),
            3 => self.tiles::<V, 3, C>(row, cols),
            _ => self.tiles::<V, TILE_ROWS, C>(row, cols),
        }
    }

    #[inline(always)]
    fn tiles<V: Vector<Scalar = T>, const R: usize, const C: usize>(
        &mut self,
        row: usize,
        cols: Range<usize>,
    ) {
        let mut col = cols.start;
        loop {
            let (starts, end) = (vector_starts::<V, C>(col, cols.end), col + C * V::LANES);
            if self.lead.is_none_or(|lead| (row as isize) < lead + end as isize) {
                // SAFETY: `new` has checked the sizes and layouts, and `strips` the rows and columns.
                unsafe {
                    let mut tile =
                        Tile::<V, R, C>::product(self.left, row, self.right, starts, 0..self.left.cols());
                    tile.combine(self.out.view(), row, starts, self.how);
                    tile.write(&mut self.out, row, starts);
                }
            }
            col = end;
            if col + (C - 1) * V::LANES >= cols.end {
                return;
            }
        }
    }
}

impl<T: Real> Kernel<T> for &mut Direct<'_, T> {
    type Output = ();

    #[inline]
    fn run<V: Vector<Scalar = T>>(self) {
        cover_with_strips::<V>(self.out.cols(), self);
    }
}

impl<V: Vector> Strips<V> for Direct<'_, V::Scalar> {
    #[inline]
    fn run<const C: usize>(&mut self, cols: Range<usize>) {
        V::enabled(
            #[inline(always)]
            move || {
                // A local copy stays in registers, where the stores to `out` cannot be thought to change it.
                let mut local = Direct { out: self.out.reborrow(), ..*self };
                local.strips::<V, C>(cols)
            },
        );
    }
}

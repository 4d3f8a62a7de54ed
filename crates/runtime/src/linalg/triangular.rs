//! Solves with a triangular matrix, and inverts one.
//!
//! Only the triangle is read. The system is halved until it fits the cache, and then solved a register tile
//! at a time. An upper triangle is a lower one seen upside down and from the right.

use super::layout::{Temporary, copy, copy_serially, set_identity};
use super::product::multiply;
use super::tile::{Strips, TILE_ROWS, Tile, cover_with_strips, vector_starts};
use super::view::pieces;
use super::{Accumulate, Mat, MatMut, halfway};
use crate::Real;
use crate::parallel::{self, with_threads};
use crate::simd::{Kernel, Vector, dispatch_within};
use std::ops::Range;

/// The most unknowns that are solved for without halving, with many columns and with few.
const LEAF: usize = 256;
const THIN_LEAF: usize = 32;
/// A panel of so many bytes a row is whole strips of every vector, and stays in cache with its triangle.
const PANEL_BYTES: usize = 192;
/// Up to so many elements, a row-major right-hand side is solved where it lies.
const MOST_IN_PLACE: usize = 4096;
/// The columns that one thread solves for. Even the narrowest band takes the same kernels as the whole,
/// which keeps the bits independent of the number of threads.
const LEAST_BAND: usize = 3 * BAND_UNIT;
const WIDEST_BAND: usize = 288;
const BAND_UNIT: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Triangular<'a, T> {
    matrix: Mat<'a, T>,
    is_upper: bool,
    /// The diagonal is taken to be ones.
    is_unit: bool,
}

impl<'a, T: Real> Triangular<'a, T> {
    pub fn lower(matrix: Mat<'a, T>) -> Self {
        assert_eq!(matrix.rows(), matrix.cols());
        Triangular { matrix, is_upper: false, is_unit: false }
    }

    pub fn upper(matrix: Mat<'a, T>) -> Self {
        Triangular { is_upper: true, ..Triangular::lower(matrix) }
    }

    pub fn with_unit_diagonal(self) -> Self {
        Triangular { is_unit: true, ..self }
    }

    pub fn transposed(self) -> Self {
        Triangular { matrix: self.matrix.transposed(), is_upper: !self.is_upper, ..self }
    }

    pub fn transposed_if(self, transpose: bool) -> Self {
        if transpose { self.transposed() } else { self }
    }

    fn diagonal_block(self, range: Range<usize>) -> Self {
        Triangular { matrix: self.matrix.block(range.clone(), range), ..self }
    }

    /// Sets `x` to the solution for `rhs`, or else for what `x` holds.
    pub fn solve(self, rhs: Option<Mat<T>>, mut x: MatMut<T>) {
        let (n, cols) = (x.rows(), x.cols());
        assert!(n == self.matrix.rows() && rhs.is_none_or(|rhs| rhs.rows() == n && rhs.cols() == cols));
        if n == 0 || cols == 0 {
            return;
        }
        if n <= if cols == 1 { THIN_LEAF } else { LEAF } {
            return self.solve_leaf(rhs, x);
        }
        let threads = parallel::threads_for((n * n / 16).saturating_mul(cols));
        if threads > 1 && cols >= threads * LEAST_BAND {
            // Columns are independent, so each thread keeps its own in its cache through the whole recursion.
            let count = cols.div_ceil(WIDEST_BAND).next_multiple_of(threads);
            return x.transposed().for_each_share(count, BAND_UNIT, |band, cols| {
                with_threads(Some(1), || self.solve(rhs.map(|rhs| rhs.some_cols(cols)), band.transposed()));
            });
        }
        let (top, bottom) = (0..halfway(n), halfway(n)..n);
        let (top_x, bottom_x) = x.reborrow().split_at_row(top.end);
        let ((first, mut first_x), (second, mut second_x)) = if self.is_upper {
            ((bottom, bottom_x), (top, top_x))
        } else {
            ((top, top_x), (bottom, bottom_x))
        };
        self.diagonal_block(first.clone())
            .solve(rhs.map(|rhs| rhs.some_rows(first.clone())), first_x.reborrow());
        if let Some(rhs) = rhs {
            copy(rhs.some_rows(second.clone()), second_x.reborrow());
        }
        multiply(
            second_x.reborrow(),
            Accumulate::Subtract,
            self.matrix.block(second.clone(), first),
            first_x.view(),
        );
        self.diagonal_block(second).solve(None, second_x);
    }

    fn solve_leaf(self, rhs: Option<Mat<T>>, mut x: MatMut<T>) {
        let (n, cols, width) = (x.rows(), x.cols(), PANEL_BYTES / size_of::<T>());
        if x.view().is_row_major() && n * cols <= MOST_IN_PLACE {
            if let Some(rhs) = rhs {
                copy_serially(rhs, x.reborrow());
            }
            return self.substitute(x);
        }
        x.transposed().for_each_band(n * cols * (n / 16 + 4), width, |band, band_cols| {
            let mut band = band.transposed();
            for cols in pieces(0..band_cols.len(), width) {
                let mut panel = Temporary::row_major(n, cols.len());
                let source = rhs.map_or(band.view(), |rhs| rhs.some_cols(band_cols.clone()));
                copy_serially(source.some_cols(cols.clone()), panel.view_mut());
                self.substitute(panel.view_mut());
                copy_serially(panel.view(), band.some_cols(cols));
            }
        });
    }

    #[inline]
    fn substitute(self, x: MatMut<T>) {
        assert!(x.view().is_row_major() && x.rows() == self.matrix.rows());
        let (lower, x) = match self.is_upper {
            true => (self.matrix.upside_down().transposed().upside_down().transposed(), x.upside_down()),
            false => (self.matrix, x),
        };
        dispatch_within(x.cols(), &mut Substitution { lower, is_unit: self.is_unit, x });
    }

    /// Solves for the columns of the identity in blocks, skipping the rows in which a block stays zero.
    pub fn invert(self, mut out: MatMut<T>) {
        let n = self.matrix.rows();
        set_identity(&mut out);
        for cols in pieces(0..n, LEAF) {
            let rows = if self.is_upper { 0..cols.end } else { cols.start..n };
            self.diagonal_block(rows.clone()).solve(None, out.block(rows, cols));
        }
    }
}

/// Forward substitution in a row-major `x`.
struct Substitution<'a, T> {
    lower: Mat<'a, T>,
    is_unit: bool,
    x: MatMut<'a, T>,
}

impl<T: Real> Kernel<T> for &mut Substitution<'_, T> {
    type Output = ();

    #[inline]
    fn run<V: Vector<Scalar = T>>(self) {
        cover_with_strips::<V>(self.x.cols(), self);
    }
}

impl<V: Vector> Strips<V> for Substitution<'_, V::Scalar> {
    #[inline]
    fn run<const C: usize>(&mut self, cols: Range<usize>) {
        V::enabled(
            #[inline(always)]
            move || {
                let mut local = Substitution { x: self.x.reborrow(), ..*self };
                // The odd rows go first, where they have the fewest terms.
                let (n, mut row) = (local.x.rows(), 0);
                while row < n % TILE_ROWS {
                    local.solve_rows::<V, 1, C>(row, cols.clone());
                    row += 1;
                }
                while row < n {
                    local.solve_rows::<V, TILE_ROWS, C>(row, cols.clone());
                    row += TILE_ROWS;
                }
            },
        )
    }
}

impl<T: Real> Substitution<'_, T> {
    /// Solves for `R` rows, given those above them.
    #[inline(always)]
    fn solve_rows<V: Vector<Scalar = T>, const R: usize, const C: usize>(
        &mut self,
        row: usize,
        cols: Range<usize>,
    ) {
        let corner = self.lower.block(row..row + R, row..row + R);
        for col in pieces(cols.clone(), C * V::LANES) {
            let starts = vector_starts::<V, C>(col.start, cols.end);
            // SAFETY: `substitute` has checked the sizes and the layout, `corner` that the rows exist,
            // and `cover_with_strips` gives columns that do.
            let mut tile = unsafe {
                let mut tile = Tile::<V, R, C>::product(self.lower, row, self.x.view(), starts, 0..row);
                tile.combine(self.x.view(), row, starts, Accumulate::Subtract);
                tile
            };
            for pivot in 0..R {
                // Dividing, unlike multiplying by a reciprocal, keeps exact answers exact.
                if !self.is_unit {
                    for vector in &mut tile.rows[pivot] {
                        *vector = *vector / V::splat(corner[(pivot, pivot)]);
                    }
                }
                let solved = tile.rows[pivot];
                for below in pivot + 1..R {
                    for (vector, &known) in tile.rows[below].iter_mut().zip(&solved) {
                        *vector = V::splat(corner[(below, pivot)]).negated_mul_add(known, *vector);
                    }
                }
            }
            // SAFETY: as above.
            unsafe { tile.write(&mut self.x, row, starts) };
        }
    }
}

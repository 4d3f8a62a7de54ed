//! Copies between layouts and precisions, in blocks that keep both sides in cache.

use super::view::pieces;
use super::{Mat, MatMut, halfway};
use crate::Real;
use crate::memory::Scratch;
use crate::simd::{Kernel, Vector, dispatch};

/// The side of the squares that are transposed in registers.
const SQUARE: usize = 4;
/// The side of the blocks that are transposed in cache.
pub(super) const BLOCK: usize = 64;

pub(super) fn copy<T: Real>(from: Mat<T>, to: MatMut<T>) {
    assert!(from.rows() == to.rows() && from.cols() == to.cols(), "a copy keeps the shape");
    let by_columns = !to.view().is_row_major() || (to.cols() == 1 && to.view().is_col_major());
    let (from, to) = (from.transposed_if(by_columns), to.transposed_if(by_columns));
    to.for_each_band(from.rows() * from.cols(), 2 * SQUARE, |band, rows| {
        copy_serially(from.some_rows(rows), band)
    });
}

#[inline]
pub(super) fn copy_serially<T: Real>(from: Mat<T>, to: MatMut<T>) {
    assert!(from.rows() == to.rows() && from.cols() == to.cols());
    let by_columns = !to.view().is_row_major();
    dispatch(Transfer { from: from.transposed_if(by_columns), to: to.transposed_if(by_columns) });
}

struct Transfer<'a, T> {
    from: Mat<'a, T>,
    to: MatMut<'a, T>,
}

impl<T: Real> Kernel<T> for Transfer<'_, T> {
    type Output = ();

    fn run<V: Vector<Scalar = T>>(self) {
        let Transfer { from, mut to } = self;
        V::enabled(
            #[inline(always)]
            move || {
                if to.view().is_row_major() && from.is_row_major() {
                    for row in 0..from.rows() {
                        copy_row::<V>(from.row(row), to.row(row));
                    }
                } else if to.view().is_row_major() && from.is_col_major() {
                    for rows in pieces(0..from.rows(), BLOCK) {
                        for cols in pieces(0..from.cols(), BLOCK) {
                            transpose_block(
                                from.block(rows.clone(), cols.clone()),
                                to.block(rows.clone(), cols),
                            );
                        }
                    }
                } else {
                    copy_elements(from, to);
                }
            },
        )
    }
}

/// Most rows here are too short to repay a call of `memcpy`.
#[inline(always)]
fn copy_row<V: Vector>(from: &[V::Scalar], to: &mut [V::Scalar]) {
    let len = from.len();
    if len < V::LANES {
        for index in 0..V::LANES - 1 {
            if index < len {
                to[index] = from[index];
            }
        }
    } else if len > 8 * V::LANES {
        to.copy_from_slice(from);
    } else {
        let mut start = 0;
        while start < len {
            let within = start.min(len - V::LANES);
            V::load(&from[within..]).store(&mut to[within..]);
            start += V::LANES;
        }
    }
}

/// From column-major to row-major.
#[inline(always)]
fn transpose_block<T: Real>(from: Mat<T>, mut to: MatMut<T>) {
    let (rows, cols) = (from.rows(), from.cols());
    if rows < SQUARE || cols < SQUARE {
        return copy_elements(from, to);
    }
    // The last squares overlap their neighbours.
    for row in (0..rows.div_ceil(SQUARE)).map(|index| (index * SQUARE).min(rows - SQUARE)) {
        for col in (0..cols.div_ceil(SQUARE)).map(|index| (index * SQUARE).min(cols - SQUARE)) {
            // SAFETY: the square is inside both views; columns of `from` and rows of `to` are contiguous.
            unsafe {
                let [a, b, c, d] =
                    [0, 1, 2, 3].map(|offset| *from.address(row, col + offset).cast::<[T; SQUARE]>());
                for offset in 0..SQUARE {
                    *to.address(row + offset, col).cast() = [a[offset], b[offset], c[offset], d[offset]];
                }
            }
        }
    }
}

#[inline(always)]
fn copy_elements<T: Real>(from: Mat<T>, mut to: MatMut<T>) {
    for row in 0..from.rows() {
        for col in 0..from.cols() {
            to[(row, col)] = from[(row, col)];
        }
    }
}

pub(super) fn mirror_lower<T: Real>(a: MatMut<T>) {
    let n = a.rows();
    assert_eq!(n, a.cols(), "only a square matrix has a mirror image");
    if n <= BLOCK {
        return mirror_block(a);
    }
    let [first, above, below, second] = a.quarters(halfway(n));
    copy(below.view().transposed(), above);
    mirror_lower(first);
    mirror_lower(second);
}

/// `mirror_lower` for a square that fits the cache. Four rows at a time give the loops a constant shape.
#[inline(always)]
pub(super) fn mirror_block<T: Real>(mut a: MatMut<T>) {
    let n = a.rows();
    assert_eq!(n, a.cols());
    let mut mirror = |row: usize, col: usize| {
        // SAFETY: both indices are below `n`.
        unsafe { *a.address(col, row) = *a.address(row, col) }
    };
    for row in 1..n % SQUARE {
        (0..row).for_each(|col| mirror(row, col));
    }
    for first in (0..n / SQUARE).map(|index| n % SQUARE + index * SQUARE) {
        for col in 0..first {
            (0..SQUARE).for_each(|offset| mirror(first + offset, col));
        }
        for (row, col) in [(1, 0), (2, 0), (2, 1), (3, 0), (3, 1), (3, 2)] {
            mirror(first + row, first + col);
        }
    }
}

/// Copies the upper triangle, and some elements below it near the diagonal.
pub(super) fn copy_upper<T: Real>(from: Mat<T>, to: MatMut<T>) {
    let n = from.cols();
    to.for_each_band(n * n / 2, BLOCK, |mut band, rows| {
        for part in pieces(rows.clone(), BLOCK) {
            let target = band.block(part.start - rows.start..part.end - rows.start, part.start..n);
            copy_serially(from.block(part.clone(), part.start..n), target);
        }
    });
}

pub(super) fn zero_above_diagonal<T: Real>(mut a: MatMut<T>) {
    let cols = a.cols();
    for row in 0..a.rows().min(cols) {
        a.block(row..row + 1, row + 1..cols).fill(T::ZERO);
    }
}

pub(super) fn set_identity<T: Real>(a: &mut MatMut<T>) {
    a.fill(T::ZERO);
    for index in 0..a.rows().min(a.cols()) {
        a[(index, index)] = T::ONE;
    }
}

/// Copies to another precision, multiplying by `scale`.
pub(super) fn convert<S: Real, T: Real>(from: Mat<S>, scale: f64, mut to: MatMut<T>) {
    assert!(from.rows() == to.rows() && from.cols() == to.cols(), "a copy keeps the shape");
    for cols in pieces(0..from.cols(), BLOCK) {
        for row in 0..from.rows() {
            for col in cols.clone() {
                to[(row, col)] = T::from_f64(from[(row, col)].to_f64() * scale);
            }
        }
    }
}

/// A matrix in working space, which starts out holding arbitrary values.
pub(super) struct Temporary<T> {
    elements: Scratch<T>,
    rows: usize,
    cols: usize,
    by_columns: bool,
}

impl<T: Real> Temporary<T> {
    pub fn row_major(rows: usize, cols: usize) -> Self {
        Temporary { elements: Scratch::new(rows * cols), rows, cols, by_columns: false }
    }

    pub fn col_major(rows: usize, cols: usize) -> Self {
        Temporary { by_columns: true, ..Temporary::row_major(cols, rows) }
    }

    /// A row-major copy.
    pub fn copy_of(from: Mat<T>) -> Self {
        let mut temporary = Temporary::row_major(from.rows(), from.cols());
        copy(from, temporary.view_mut());
        temporary
    }

    pub fn view(&self) -> Mat<'_, T> {
        Mat::new(&self.elements, self.rows, self.cols).transposed_if(self.by_columns)
    }

    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut::new(&mut self.elements, self.rows, self.cols).transposed_if(self.by_columns)
    }
}

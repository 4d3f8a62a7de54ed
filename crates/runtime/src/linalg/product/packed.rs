//! Products bound by arithmetic, blocked for the caches.
//!
//! A task copies a block of the right operand into strips that fill half the second-level cache. A few rows of
//! the left operand at a time then stay in the first level while they meet every strip. Tasks share nothing,
//! so threads never wait for each other.

use super::{Accumulate, Terms, accumulate, copy_weighted};
use crate::Real;
use crate::linalg::tile::{Tile, vector_starts};
use crate::linalg::view::pieces;
use crate::linalg::{Mat, MatMut};
use crate::memory::Scratch;
use crate::simd::{Kernel, MAX_LANES, Vector, dispatch, lanes, prefetch};

/// Six rows of two vectors ask less of the second-level cache than four of three.
pub(super) const ROWS: usize = 6;
const VECTORS: usize = 2;
/// The terms that are summed in registers.
pub(super) const DEPTH: usize = 256;
const RIGHT_BLOCK_BYTES: usize = 288 << 10;
/// The rows of a column-major left operand that are packed together, to use the whole of each cache line.
const LEFT_BLOCK_ROWS: usize = 8 * ROWS;
/// A task with fewer rows spends too much of its time packing.
const LEAST_TASK_ROWS: usize = 96;

pub(super) fn strip_width<T: Real>() -> usize {
    VECTORS * lanes::<T>()
}

/// Into how many parts to cut the result's rows and its columns.
pub(super) fn grid<T>(rows: usize, cols: usize, threads: usize) -> (usize, usize) {
    let row_parts = (rows / LEAST_TASK_ROWS).clamp(1, threads);
    let col_parts = cols.div_ceil(RIGHT_BLOCK_BYTES / size_of::<T>() / DEPTH);
    (row_parts, col_parts.next_multiple_of(threads.div_ceil(row_parts)))
}

pub(super) fn multiply<T: Real>(mut out: MatMut<T>, terms: Terms<T>, how: Accumulate) {
    let (_, inner, cols) = terms.sizes();
    let (depth, col_parts) = (inner.div_ceil(inner.div_ceil(DEPTH)), grid::<T>(0, cols, 1).1);
    for cols in pieces(0..cols, cols.div_ceil(col_parts).next_multiple_of(strip_width::<T>())) {
        let rows = 0..terms.wanted_rows(cols.end);
        for inner in pieces(0..inner, depth) {
            let how = if inner.start == 0 { how } else { how.continued() };
            let terms = terms.block(rows.clone(), cols.clone()).over(inner);
            dispatch(Block { out: out.block(rows.clone(), cols.clone()), terms, how });
        }
    }
}

/// A product whose right operand fits the cache.
struct Block<'a, T> {
    out: MatMut<'a, T>,
    terms: Terms<'a, T>,
    how: Accumulate,
}

impl<T: Real> Kernel<T> for Block<'_, T> {
    type Output = ();

    fn run<V: Vector<Scalar = T>>(self) {
        let Block { mut out, terms, how } = self;
        let ((rows, depth, cols), width) = (terms.sizes(), VECTORS * V::LANES);
        let is_idle = |rows| how != Accumulate::Replace && terms.nonzero_terms(rows, 0..cols).is_empty();
        if is_idle(0..rows) {
            return;
        }
        let right_len = depth * cols.next_multiple_of(width);
        let mut scratch = Scratch::new(right_len + depth * LEFT_BLOCK_ROWS);
        let (strips, slivers) = scratch.split_at_mut(right_len);
        pack::<V>(terms.right, terms.weights, width, strips);
        for block in pieces(0..rows, LEFT_BLOCK_ROWS).filter(|block| !is_idle(block.clone())) {
            let left = terms.left.some_rows(block.clone());
            if !left.is_row_major() {
                pack::<V>(left.transposed(), None, ROWS, slivers);
            }
            for (index, rows) in pieces(block, ROWS).enumerate() {
                let terms = terms.block(rows.clone(), 0..cols);
                let packed = &mut slivers[index * depth * ROWS..];
                let sliver = if !left.is_row_major() {
                    Mat::new(packed, depth, ROWS).transposed()
                } else if rows.len() == ROWS {
                    terms.left
                } else {
                    pack::<V>(terms.left.transposed(), None, ROWS, packed);
                    Mat::new(packed, depth, ROWS).transposed()
                };
                multiply_sliver::<V>(out.some_rows(rows), &terms, sliver, strips, how);
            }
        }
    }
}

/// Copies `from` into consecutive row-major strips of `width` columns, padding the last with zeros.
#[inline(always)]
fn pack<V: Vector>(
    from: Mat<V::Scalar>,
    weights: Option<&[V::Scalar]>,
    width: usize,
    strips: &mut [V::Scalar],
) {
    let depth = from.rows();
    let mut copied = 0;
    if from.is_row_major() && weights.is_none() {
        copied = from.cols() - from.cols() % width;
        match width {
            ROWS => V::enabled(
                #[inline(always)]
                || pack_rows(from.some_cols(0..copied), ROWS, strips),
            ),
            _ => V::enabled(
                #[inline(always)]
                || pack_rows(from.some_cols(0..copied), VECTORS * V::LANES, strips),
            ),
        }
    }
    for cols in pieces(copied..from.cols(), width) {
        let mut strip = MatMut::new(&mut strips[cols.start * depth..], depth, width);
        if cols.len() < width {
            strip.fill(Real::from_f64(0.0));
        }
        copy_weighted(from.some_cols(cols.clone()), weights, strip.some_cols(0..cols.len()));
    }
}

/// Reads along the rows, which the prefetcher can follow, a few at a time so that whole lines are written.
#[inline(always)]
fn pack_rows<T: Real>(from: Mat<T>, width: usize, strips: &mut [T]) {
    const TOGETHER: usize = 8;
    let depth = from.rows();
    assert!(from.is_row_major() && strips.len() >= depth * from.cols());
    for rows in pieces(0..depth, TOGETHER) {
        for strip in 0..from.cols() / width {
            for row in rows.clone() {
                prefetch(from.address(row + TOGETHER, strip * width));
                // SAFETY: the row is contiguous and has this strip, and `strips` has room for all of them.
                unsafe {
                    let target = strips.as_mut_ptr().add((strip * depth + row) * width);
                    target.copy_from_nonoverlapping(from.address(row, strip * width), width);
                }
            }
        }
    }
}

/// Multiplies the `ROWS` rows of `sliver`, of which `out` may want fewer, by every strip.
#[inline(never)]
fn multiply_sliver<V: Vector>(
    mut out: MatMut<V::Scalar>,
    terms: &Terms<V::Scalar>,
    sliver: Mat<V::Scalar>,
    strips: &[V::Scalar],
    how: Accumulate,
) {
    let (rows, depth, cols) = terms.sizes();
    assert!(sliver.rows() == ROWS && sliver.cols() == depth && out.view().is_row_major());
    V::enabled(
        #[inline(always)]
        move || {
            let width = VECTORS * V::LANES;
            let starts = vector_starts::<V, VECTORS>(0, width);
            for cols in pieces(terms.first_wanted_col(0) / width * width..cols, width) {
                let strip = Mat::new(&strips[cols.start * depth..], depth, width);
                let inner = terms.nonzero_terms(0..rows, cols.clone());
                let mut target = out.some_cols(cols.clone());
                for row in 0..ROWS {
                    prefetch(target.address(row, width - 1));
                }
                // SAFETY: the sliver and the strip are whole tiles of `depth` terms.
                let mut tile = unsafe { Tile::<V, ROWS, VECTORS>::product(sliver, 0, strip, starts, inner) };
                if target.rows() == ROWS && cols.len() == width {
                    // SAFETY: `target` is a whole tile.
                    unsafe {
                        tile.combine(target.view(), 0, starts, how);
                        tile.write(&mut target, 0, starts);
                    }
                } else {
                    let mut whole = [Real::from_f64(0.0); ROWS * VECTORS * MAX_LANES];
                    let mut whole = MatMut::new(&mut whole, ROWS, width);
                    // SAFETY: `whole` is a whole tile.
                    unsafe { tile.write(&mut whole, 0, starts) };
                    accumulate(target, whole.view().block(0..rows, 0..cols.len()), how);
                }
            }
        },
    )
}

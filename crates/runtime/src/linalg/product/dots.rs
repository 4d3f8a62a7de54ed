//! Products made of dot products of contiguous lines, such as a row-major matrix times a vector.

use super::{Accumulate, Terms, copy_weighted};
use crate::Real;
use crate::linalg::layout::Temporary;
use crate::linalg::{Mat, MatMut};
use crate::simd::{Kernel, Vector, dispatch_within, lanes};

/// The terms that one lane of one sum adds in sequence.
const DEPTH: usize = 128;
/// Enough independent sums to hide the latency of a multiply-add.
const ACCUMULATORS: usize = 4;
/// The lines that meet the shared one together.
const LINES: usize = 4;

/// The longest dot product that is not halved.
pub(super) fn longest_run<T: Real>() -> usize {
    DEPTH * ACCUMULATORS * lanes::<T>()
}

/// Whether the lines are long enough, and few enough, to repay adding up each one's lanes.
#[inline]
pub(super) fn suits(rows: usize, inner: usize, cols: usize) -> bool {
    match rows.min(cols) {
        1 => inner >= 4,
        2..=4 => inner > 64,
        _ => false,
    }
}

pub(super) fn multiply<T: Real>(out: MatMut<T>, terms: Terms<T>, flip: bool, how: Accumulate) {
    let (many, mut few) =
        if flip { (terms.right.transposed(), terms.left.transposed()) } else { (terms.left, terms.right) };
    let mut copy;
    if terms.weights.is_some() || !few.is_col_major() {
        copy = Temporary::col_major(few.rows(), few.cols());
        copy_weighted(few, terms.weights, copy.view_mut());
        few = copy.view();
    }
    dispatch_within(few.rows(), Dots { out: out.transposed_if(flip), left: many, right: few, how });
}

/// `left` is row-major and `right` column-major, with lines at least a vector long.
pub(super) struct Dots<'a, T> {
    pub out: MatMut<'a, T>,
    pub left: Mat<'a, T>,
    pub right: Mat<'a, T>,
    pub how: Accumulate,
}

impl<T: Real> Kernel<T> for Dots<'_, T> {
    type Output = ();

    fn run<V: Vector<Scalar = T>>(self) {
        V::enabled(
            #[inline(always)]
            move || self.compute::<V>(),
        )
    }
}

impl<T: Real> Dots<'_, T> {
    /// Must be inlined into `V::enabled`.
    #[inline(always)]
    pub fn compute<V: Vector<Scalar = T>>(mut self) {
        let (rows, mut row) = (self.left.rows(), 0);
        while row + LINES <= rows {
            self.compute_rows::<V, LINES>(row);
            row += LINES;
        }
        for row in row..rows {
            self.compute_rows::<V, 1>(row);
        }
    }

    #[inline(always)]
    fn compute_rows<V: Vector<Scalar = T>, const R: usize>(&mut self, row: usize) {
        let lines = self.left.some_rows(row..row + R);
        for col in 0..self.right.cols() {
            let sums = lane_sums::<V, R>(lines, self.right.transposed().row(col));
            let mut target = self.out.block(row..row + R, col..col + 1);
            for (line, sum) in sums.into_iter().enumerate() {
                self.how.apply(&mut target[(line, 0)], sum.sum());
            }
        }
    }
}

/// Each line is summed in the same order, whatever `R` is.
#[inline(always)]
fn lane_sums<V: Vector, const R: usize>(lines: Mat<V::Scalar>, shared: &[V::Scalar]) -> [V; R] {
    let (len, mut done) = (shared.len(), 0);
    assert!(lines.is_row_major() && lines.rows() == R && lines.cols() == len && len >= V::LANES);
    let mut sums = [V::constant(0.0); R];
    // SAFETY: the lines are contiguous and `len` long, and every vector below ends within that.
    unsafe {
        if len >= 2 * ACCUMULATORS * V::LANES {
            let mut groups = [sums; ACCUMULATORS];
            while done + ACCUMULATORS * V::LANES <= len {
                for group in &mut groups {
                    *group = plus_terms(*group, lines, shared, done);
                    done += V::LANES;
                }
            }
            let [a, b, c, d] = groups;
            for line in 0..R {
                sums[line] = (a[line] + b[line]) + (c[line] + d[line]);
            }
        }
        while done + V::LANES <= len {
            sums = plus_terms(sums, lines, shared, done);
            done += V::LANES;
        }
        if done < len {
            // The last vector ends with the line, and its lanes that were counted already are left out.
            let with_last = plus_terms(sums, lines, shared, len - V::LANES);
            let counted = V::constant((done + V::LANES - len) as i32 as f64);
            for line in 0..R {
                sums[line] = V::lane_numbers().if_less(counted, sums[line], with_last[line]);
            }
        }
    }
    sums
}

/// # Safety
/// `shared` and `R` rows of the row-major `lines` must each have a vector at `start`.
#[inline(always)]
unsafe fn plus_terms<V: Vector, const R: usize>(
    mut sums: [V; R],
    lines: Mat<V::Scalar>,
    shared: &[V::Scalar],
    start: usize,
) -> [V; R] {
    // SAFETY: the caller vouches for the elements.
    unsafe {
        let factor = V::read(shared.as_ptr().add(start));
        for (line, sum) in sums.iter_mut().enumerate() {
            *sum = V::read(lines.address(line, 0).add(start)).mul_add(factor, *sum);
        }
    }
    sums
}

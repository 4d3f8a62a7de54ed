//! Products made of dot products of contiguous lines, such as a row-major matrix times a vector.

use super::{Accumulate, Terms, copy_weighted};
use crate::Real;
use crate::linalg::layout::Temporary;
use crate::linalg::{Mat, MatMut};
use crate::simd::{Kernel, Vector, dispatch};

/// The longest dot product that is not halved.
pub(super) const RUN: usize = 4096;
/// Enough independent sums to hide the latency of a multiply-add.
const ACCUMULATORS: usize = 4;

/// Whether the lines are long enough, and few enough, to repay adding up each one's lanes.
#[inline]
pub(super) fn suits(rows: usize, inner: usize, cols: usize) -> bool {
    match rows.min(cols) {
        1 => inner >= 8,
        2..=4 => inner > 64,
        _ => false,
    }
}

pub(super) fn multiply<T: Real>(out: MatMut<T>, terms: Terms<T>, flip: bool, how: Accumulate) {
    let (many, mut few) =
        if flip { (terms.right.transposed(), terms.left.transposed()) } else { (terms.left, terms.right) };
    let mut weighted;
    if terms.weights.is_some() {
        weighted = Temporary::col_major(few.rows(), few.cols());
        copy_weighted(few, terms.weights, weighted.view_mut());
        few = weighted.view();
    }
    multiply_lines(out.transposed_if(flip), many, few, how);
}

/// `left` is row-major and `right` column-major.
#[inline]
pub(super) fn multiply_lines<T: Real>(out: MatMut<T>, left: Mat<T>, right: Mat<T>, how: Accumulate) {
    dispatch(Dots { out, left, right, how });
}

struct Dots<'a, T> {
    out: MatMut<'a, T>,
    left: Mat<'a, T>,
    right: Mat<'a, T>,
    how: Accumulate,
}

impl<T: Real> Kernel<T> for Dots<'_, T> {
    type Output = ();

    fn run<V: Vector<Scalar = T>>(self) {
        let Dots { mut out, left, right, how } = self;
        V::enabled(
            #[inline(always)]
            move || {
                for row in (0..left.rows()).step_by(2) {
                    for col in 0..right.cols() {
                        let column = right.transposed().row(col);
                        if row + 1 < left.rows() {
                            let [first, second] = dots::<V, 2>([left.row(row), left.row(row + 1)], column);
                            how.apply(&mut out[(row, col)], first);
                            how.apply(&mut out[(row + 1, col)], second);
                        } else {
                            how.apply(&mut out[(row, col)], dots::<V, 1>([left.row(row)], column)[0]);
                        }
                    }
                }
            },
        )
    }
}

/// Each line is summed in the same order, whatever `R` is.
#[inline(always)]
fn dots<V: Vector, const R: usize>(lines: [&[V::Scalar]; R], shared: &[V::Scalar]) -> [V::Scalar; R] {
    let (len, mut done) = (shared.len(), 0);
    let mut vectors = [V::constant(0.0); R];
    if len >= ACCUMULATORS * V::LANES {
        let mut groups = [vectors; ACCUMULATORS];
        while done + ACCUMULATORS * V::LANES <= len {
            for sums in &mut groups {
                add_terms(sums, lines, shared, &mut done);
            }
        }
        let [a, b, c, d] = groups;
        for line in 0..R {
            vectors[line] = (a[line] + b[line]) + (c[line] + d[line]);
        }
    }
    while done + V::LANES <= len {
        add_terms(&mut vectors, lines, shared, &mut done);
    }
    let mut rests = [V::Single::constant(0.0); R];
    while done < len {
        add_terms(&mut rests, lines, shared, &mut done);
    }
    let mut totals = [Real::from_f64(0.0); R];
    for line in 0..R {
        totals[line] = vectors[line].sum() + rests[line].sum();
    }
    totals
}

#[inline(always)]
fn add_terms<V: Vector, const R: usize>(
    sums: &mut [V; R],
    lines: [&[V::Scalar]; R],
    shared: &[V::Scalar],
    done: &mut usize,
) {
    let factor = V::load(&shared[*done..]);
    for (sum, line) in sums.iter_mut().zip(lines) {
        *sum = V::load(&line[..shared.len()][*done..]).mul_add(factor, *sum);
    }
    *done += V::LANES;
}

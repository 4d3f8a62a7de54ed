//! Sums with the accuracy of pairwise summation. They start at +0.
//!
//! The order of the additions depends on the sizes alone.

use crate::linalg::{self, Mat, MatMut, ProductForm};
use crate::real::entry_points;
use crate::simd::{Kernel, Vector, dispatch};
use crate::{Real, parallel};

entry_points! {
    pub fn sum(terms: &[T]) -> T = shared_sum;
    /// Adds up the rows of a row-major matrix that is as wide as `out`.
    pub fn sum_rows(rows: &[T], out: &mut [T]) = folded_sum_rows;
}

/// Enough independent vectors to hide the latency of an addition.
const ACCUMULATORS: usize = 8;
/// The terms that one lane adds in sequence.
const RUN: usize = 32;
/// A long sum is cut into this many pieces for the threads, however many threads there are.
const PIECES: usize = 64;
const LEAST_PIECE: usize = 2048;
/// Narrower rows are added several at a time, to fill the vectors.
const LEAST_WIDTH: usize = 48;

fn shared_sum<T: Real>(terms: &[T]) -> T {
    if terms.len() < PIECES * LEAST_PIECE {
        return dispatch(Sum(terms));
    }
    let mut sums = [T::ZERO; PIECES];
    parallel::for_each_chunk(terms.len() / 2, &mut sums, 1, &|piece, sum| {
        sum[0] = dispatch(Sum(&terms[parallel::share(terms.len(), LEAST_PIECE, piece, PIECES)]));
    });
    dispatch(Sum(&sums))
}

struct Sum<'a, T>(&'a [T]);

impl<T: Real> Kernel<T> for Sum<'_, T> {
    type Output = T;

    fn run<V: Vector<Scalar = T>>(self) -> T {
        let (terms, stride) = (self.0, ACCUMULATORS * V::LANES);
        if terms.len() > RUN * stride {
            let (first, second) = terms.split_at((terms.len() / 2).next_multiple_of(stride));
            return Sum(first).run::<V>() + Sum(second).run::<V>();
        }
        V::enabled(
            #[inline(always)]
            || {
                let mut sums = [V::constant(0.0); ACCUMULATORS];
                let mut groups = terms.chunks_exact(ACCUMULATORS * V::LANES);
                for group in &mut groups {
                    for (index, sum) in sums.iter_mut().enumerate() {
                        *sum = *sum + V::load(&group[index * V::LANES..]);
                    }
                }
                let mut vectors = groups.remainder().chunks_exact(V::LANES);
                let mut rest = V::constant(0.0);
                for vector in &mut vectors {
                    rest = rest + V::load(vector);
                }
                let [a, b, c, d, e, f, g, h] = sums;
                let total = ((a + b) + (c + d)) + ((e + f) + (g + h)) + rest;
                total.sum() + vectors.remainder().iter().fold(T::ZERO, |sum, &term| sum + term)
            },
        )
    }
}

fn folded_sum_rows<T: Real>(rows: &[T], out: &mut [T]) {
    let width = out.len();
    match width {
        0 => {}
        1 => out[0] = shared_sum(rows),
        2..LEAST_WIDTH if rows.len() > RUN * LEAST_WIDTH => {
            let folded_width = LEAST_WIDTH.next_multiple_of(width);
            let (body, rest) = rows.split_at(rows.len() - rows.len() % folded_width);
            let mut partial = [T::ZERO; 4 * LEAST_WIDTH];
            add_rows(body, &mut partial[..folded_width]);
            partial[folded_width..][..rest.len()].copy_from_slice(rest);
            add_rows(&partial[..folded_width + rest.len()], out);
        }
        _ => add_rows(rows, out),
    }
}

/// Multiplying by ones is exact, and the product already has the blocking, the threads and the accuracy.
fn add_rows<T: Real>(rows: &[T], out: &mut [T]) {
    let (count, width, one) = (rows.len() / out.len(), out.len(), T::ONE);
    let (ones, rows) = (Mat::repeating(&one, 1, count), Mat::new(rows, count, width));
    linalg::product(MatMut::new(out, 1, width), ones, None, rows, ProductForm::default());
}

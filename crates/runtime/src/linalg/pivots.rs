//! Whether a pivot is only rounding errors. Scaling rows or columns scales both sides of each test alike.

use super::Mat;
use crate::Real;

/// A pivot is noise if it is within so many epsilons of the terms that cancelled to give it.
pub const PIVOT_NOISE: f64 = 4.0;
/// Within so many, it may be noise that earlier steps amplified. Finding out takes a pass over the factors,
/// so only the first such pivot is examined.
pub const SUSPECT_PIVOT: f64 = 16384.0;
/// A Cholesky pivot within so many times what counts as noise is left for LU to judge.
const DOUBT: f64 = 16.0;

/// The first pivot of `L U` that is zero or noise.
pub(super) fn first_singular<T: Real>(lu: Mat<T>) -> Option<usize> {
    let (epsilon, mut is_examined) = (T::EPSILON.to_f64(), false);
    (0..lu.rows()).find(|&step| {
        let (multipliers, pivot) = (&lu.row(step)[..step], lu[(step, step)].abs().to_f64());
        let mut cancelled = T::ZERO;
        for (row, &multiplier) in multipliers.iter().enumerate() {
            cancelled += (multiplier * lu[(row, step)]).abs();
        }
        let is_within = |epsilons: f64, size: f64| size.is_finite() && pivot <= epsilons * epsilon * size;
        let spread = || {
            let lower = reach(step, |row, col| if row == col { 1.0 } else { lu[(col, row)].to_f64() });
            let upper = reach(step, |row, col| lu[(row, col)].to_f64());
            length(lower.iter().zip(upper).map(|(a, b)| a * b))
        };
        pivot == 0.0
            || is_within(PIVOT_NOISE, cancelled.to_f64())
            || (is_within(SUSPECT_PIVOT, cancelled.to_f64())
                && !std::mem::replace(&mut is_examined, true)
                && is_within(PIVOT_NOISE, spread()))
    })
}

/// Whether no pivot of `a = R' R` comes near being noise.
pub(super) fn are_clear<T: Real>(r: Mat<T>, a: Mat<T>) -> bool {
    let is_within = |step: usize, epsilons: f64, size: f64| {
        r[(step, step)].to_f64().powi(2) <= epsilons * T::EPSILON.to_f64() * size
    };
    let first_within =
        |epsilons| (0..r.rows()).find(|&step| is_within(step, epsilons, a[(step, step)].to_f64()));
    let Some(suspect) = first_within(SUSPECT_PIVOT) else { return true };
    let spread = || length(reach(suspect, |row, col| r[(row, col)].to_f64()).into_iter().map(|it| it * it));
    first_within(DOUBT * PIVOT_NOISE).is_none() && !is_within(suspect, DOUBT * PIVOT_NOISE, spread())
}

/// An error E in `L U` moves the pivot at `step` by `w' E v`, where v ends in 1 and U maps it to zeros above that
/// step, and w does the same for L'. For one of those triangles, this gives each row's length when weighted by v.
#[cold]
fn reach(step: usize, upper: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let mut v = vec![1.0; step + 1];
    for row in (0..step).rev() {
        v[row] = -(row + 1..=step).map(|col| upper(row, col) * v[col]).sum::<f64>() / upper(row, row);
    }
    (0..=step).map(|row| length((row..=step).map(|col| upper(row, col) * v[col]))).collect()
}

fn length(terms: impl Iterator<Item = f64>) -> f64 {
    super::qr::norm(&terms.collect::<Vec<_>>())
}

//! The matrix exponential, by scaling and squaring a Padé approximant of degree 13, computed in f64.
//!
//! The scaling follows Al-Mohy and Higham: it goes by the norms of powers, since a matrix far from normal
//! has a norm that would ask for needless squarings, and each one loses accuracy.

use super::factors::{factor, solve};
use super::layout::convert;
use super::product::multiply;
use super::{Accumulate, Breakdown, Mat, MatMut, Method, Step};
use crate::Real;

const DEGREE: usize = 13;
/// Within this size, the approximant's backward error is below the unit roundoff.
const REACH: f64 = 4.25;

pub(super) fn expm<T: Real>(a: Mat<T>, out: MatMut<T>) -> Result<(), Breakdown> {
    let n = a.rows();
    let mut wide = Square { n, entries: vec![0.0; n * n] };
    convert(a, 1.0, wide.view_mut());
    convert(exponential(wide)?.view(), 1.0, out);
    Ok(())
}

fn exponential(mut a: Square) -> Result<Square, Breakdown> {
    if !a.entries.iter().all(|entry| entry.is_finite()) || !a.norm().is_finite() {
        return Err(Breakdown::NoConvergence);
    }
    let most_squarings = halvings(a.norm() / REACH);
    a.scale_by_power_of_two(-most_squarings);
    let mut second = a.times(&a);
    let mut fourth = second.times(&second);
    let mut sixth = fourth.times(&second);
    let spared =
        if most_squarings > 0 { spare_squarings(&a, &fourth, &sixth).min(most_squarings) } else { 0 };
    if spared > 0 {
        // Computed afresh, because the powers of a matrix scaled too far may have underflowed.
        a.scale_by_power_of_two(spared);
        second = a.times(&a);
        fourth = second.times(&second);
        sixth = fourth.times(&second);
    }
    let mut result = approximant(&a, [&second, &fourth, &sixth])?;
    for _ in spared..most_squarings {
        result = result.times(&result);
    }
    Ok(result)
}

/// How often a number must be halved to be at most 1.
fn halvings(size: f64) -> i32 {
    libm::log2(size).ceil().max(0.0) as i32
}

/// How often `a` can be doubled with the approximant's error still below the unit roundoff.
fn spare_squarings(a: &Square, fourth: &Square, sixth: &Square) -> i32 {
    let root = |norm: f64, power: usize| libm::pow(norm.max(f64::MIN_POSITIVE), 1.0 / power as f64);
    let by_powers = REACH / root(fourth.norm(), 4).max(root(sixth.norm(), 6));
    // The error's leading term, with no cancellation counted on, is c |a|^27; it grows by 2^26 against `a`.
    let magnitudes = Square { n: a.n, entries: a.entries.iter().map(|entry| entry.abs()).collect() };
    let (mut sums, mut next) = (vec![1.0; a.n], vec![0.0; a.n]);
    for _ in 0..=2 * DEGREE {
        multiply(
            MatMut::new(&mut next, 1, a.n),
            Accumulate::Replace,
            Mat::new(&sums, 1, a.n),
            magnitudes.view(),
        );
        std::mem::swap(&mut sums, &mut next);
    }
    let c = (coefficients()[DEGREE] / coefficients()[0]).powi(2) / (2 * DEGREE + 1) as f64;
    let error = c * sums.into_iter().fold(0.0, f64::max) / a.norm();
    let by_error = 1.0 / root(error / (f64::EPSILON / 2.0), 2 * DEGREE);
    libm::log2(by_powers.min(by_error)).floor().max(0.0) as i32
}

/// The numerator's coefficients, lowest first. The denominator's differ in the signs of the odd ones.
fn coefficients() -> [f64; DEGREE + 1] {
    let mut coefficients = [1.0; DEGREE + 1];
    for power in 1..=DEGREE {
        let (numerator, denominator) = (DEGREE + 1 - power, power * (2 * DEGREE + 1 - power));
        coefficients[power] = coefficients[power - 1] * numerator as f64 / denominator as f64;
    }
    coefficients
}

fn approximant(a: &Square, even_powers: [&Square; 3]) -> Result<Square, Breakdown> {
    let (n, coefficients) = (a.n, coefficients());
    // The polynomial in a^2 that has every other coefficient from `first`.
    let alternate_terms = |first: usize| {
        let terms = |offset: usize| {
            [0, 1, 2].map(|index| (coefficients[first + offset + 2 * index], even_powers[index]))
        };
        let mut sum = Square::combination(&terms(2));
        multiply(
            sum.view_mut(),
            Accumulate::Add,
            even_powers[2].view(),
            Square::combination(&terms(8)).view(),
        );
        sum.entries.iter_mut().step_by(n + 1).for_each(|entry| *entry += coefficients[first]);
        sum
    };
    let (even, odd) = (alternate_terms(0), a.times(&alternate_terms(1)));
    let mut factors = vec![0.0; Method::Lu.factor_rows(n) * n];
    factor(Method::Lu, Square::combination(&[(1.0, &even), (-1.0, &odd)]).view(), &mut factors)?;
    let (numerator, mut quotient) = (Square::combination(&[(1.0, &even), (1.0, &odd)]), even);
    solve(Method::Lu, Step::Whole, &factors, numerator.view(), quotient.view_mut())?;
    Ok(quotient)
}

struct Square {
    n: usize,
    entries: Vec<f64>,
}

impl Square {
    fn combination(terms: &[(f64, &Square)]) -> Square {
        let n = terms[0].1.n;
        let mut entries = vec![0.0; n * n];
        for (weight, term) in terms {
            entries.iter_mut().zip(&term.entries).for_each(|(sum, entry)| *sum += weight * entry);
        }
        Square { n, entries }
    }

    fn view(&self) -> Mat<'_, f64> {
        Mat::new(&self.entries, self.n, self.n)
    }

    fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::new(&mut self.entries, self.n, self.n)
    }

    fn times(&self, other: &Square) -> Square {
        let mut product = Square { n: self.n, entries: vec![0.0; self.entries.len()] };
        multiply(product.view_mut(), Accumulate::Replace, self.view(), other.view());
        product
    }

    fn scale_by_power_of_two(&mut self, exponent: i32) {
        let scale = libm::scalbn(1.0, exponent);
        self.entries.iter_mut().for_each(|entry| *entry *= scale);
    }

    /// The greatest sum of magnitudes in a column.
    fn norm(&self) -> f64 {
        let mut sums = vec![0.0; self.n];
        for row in 0..self.n {
            sums.iter_mut().zip(self.view().row(row)).for_each(|(sum, entry)| *sum += entry.abs());
        }
        sums.into_iter().fold(0.0, f64::max)
    }
}

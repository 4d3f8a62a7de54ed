//! `pow` and `hypot` of ordinary numbers, on vectors and without branches.

use super::exponential::{Reduced, reduce, round_product, two_to};
use super::logarithm::split_binade;
use super::{Estimate, by_type, ln_2, polynomial};
use crate::Real;
use crate::simd::Arithmetic;

/// `(2 atanh(s) - 2 s - 2 s^3 / 3) / s^5`, as a polynomial in `s^2`, for `|s| <= 3 - sqrt(8)`.
const ATANH_DOUBLE: &[f64] = &[
    0.3999999999999998,
    0.28571428571443797,
    0.22222222217805018,
    0.18181818841917954,
    0.15384558572048804,
    0.13336259134862813,
    0.11675883939060715,
    0.11980951474583919,
];
const ATANH_SINGLE: &[f64] = &[0.40000153, 0.28547102, 0.23419206];

/// A rounded result, and what rounding took from it.
type Pair<V> = (V, V);

#[inline(always)]
fn exact_product<V: Arithmetic>(a: V, b: V) -> Pair<V> {
    let product = a * b;
    (product, a.mul_add(b, V::constant(0.0) - product))
}

/// `larger` may also be 0.
#[inline(always)]
fn exact_sum<V: Arithmetic>(larger: V, smaller: V) -> Pair<V> {
    let sum = larger + smaller;
    (sum, smaller - (sum - larger))
}

/// The logarithm of a positive normal number, with the 11 more bits that the largest exponents need.
#[inline(always)]
fn long_log<V: Arithmetic>(x: V) -> Pair<V> {
    let (power, f) = split_binade(x, V::constant(0.0));
    let (divisor, divisor_low) = exact_sum(V::constant(2.0), f);
    let reciprocal = V::constant(1.0) / divisor;
    let s = f * reciprocal;
    let s_low = s.negated_mul_add(divisor_low, s.negated_mul_add(divisor, f)) * reciprocal;
    let (square, square_low) = exact_product(s, s);
    let (cube, cube_low) = exact_product(square, s);
    let two_thirds = V::constant(2.0 / 3.0);
    let (term, term_low) = exact_product(cube, two_thirds);
    let series = polynomial(square, by_type::<V, _>(ATANH_DOUBLE, ATANH_SINGLE));
    let series =
        square.mul_add(series, V::constant(by_type::<V, _>(3.700743415417188e-17, -1.9868215517249155e-8)));
    let slope = square.mul_add(square, square) + V::constant(1.0);
    let (ln_2_high, ln_2_low) = ln_2::<V>();
    let (partial, first_loss) = exact_sum(s + s, term);
    let (total, second_loss) = exact_sum(power * ln_2_high, partial);
    let losses = square_low.mul_add(s, cube_low).mul_add(two_thirds, term_low) + (first_loss + second_loss);
    exact_sum(total, cube.mul_add(series, power.mul_add(ln_2_low, (s_low + s_low).mul_add(slope, losses))))
}

/// Declines small whole exponents, which the language computes by multiplying.
#[inline(always)]
pub(super) fn pow<V: Arithmetic>(x: V, y: V) -> Estimate<V> {
    let (zero, infinity) = (V::constant(0.0), V::constant(f64::INFINITY));
    let (log, log_low) = long_log(x);
    let (exponent, exponent_low) = exact_product(y, log);
    let exponent_low = y.mul_add(log_low, exponent_low);
    let Reduced { power, head, tail } = reduce(exponent);
    let tail = exponent_low.mul_add(V::constant(1.0) + (head + tail), tail);
    let value = (V::constant(1.0) + (head + tail)) * two_to(power);

    let if_whole = zero.if_less((y - round_product(y, 1.0)).abs(), zero, infinity);
    let risk = exponent.abs() + y.abs().if_less(V::constant(5.0), if_whole, zero);
    let risk_at_zero = zero.if_less(x.abs(), infinity, zero.if_less(y, y + if_whole, infinity));
    let least_normal = V::constant(V::Scalar::MIN_POSITIVE.to_f64());
    let risk = x.if_less(least_normal, risk_at_zero, x.if_less(infinity, risk, infinity));
    Estimate {
        value: x.if_less(least_normal, zero, value),
        holds_if_less: Some((risk, by_type::<V, _>(700.0, 85.0))),
    }
}

#[inline(always)]
pub(super) fn hypot<V: Arithmetic>(a: V, b: V) -> Estimate<V> {
    let (squares, least) = (a * a + b * b, V::Scalar::MIN_POSITIVE / V::Scalar::EPSILON);
    let if_tiny = V::constant(0.0).if_less(a.abs() + b.abs(), V::constant(f64::INFINITY), squares);
    let risk = V::constant(least.to_f64()).if_less(squares, squares, if_tiny);
    Estimate { value: squares.sqrt(), holds_if_less: Some((risk, f64::INFINITY)) }
}

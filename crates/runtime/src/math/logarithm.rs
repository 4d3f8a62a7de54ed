//! `log` and `log1p`, on vectors and without branches.

use super::{by_type, exponent_bias, integer_binade, ln_2, polynomial, unless_tiny};
use crate::Real;
use crate::simd::Arithmetic;
use std::f64::consts::FRAC_1_SQRT_2;

/// `(2 atanh(s) - 2 s) / s^3`, as a polynomial in `s^2`, for `|s| <= 3 - sqrt(8)`.
const ATANH_DOUBLE: &[f64] = &[
    0.666666666666667,
    0.3999999999989945,
    0.28571428626001427,
    0.22222211130560723,
    0.18182889433757787,
    0.15331711346664914,
    0.14616576421735997,
];
const ATANH_SINGLE: &[f64] = &[0.66666687, 0.39988777, 0.29580045];

#[inline(always)]
pub(super) fn log<V: Arithmetic>(x: V) -> V {
    let (least_normal, zero) = (V::constant(V::Scalar::MIN_POSITIVE.to_f64()), V::constant(0.0));
    let normal = x.if_less(least_normal, x * V::constant(integer_binade::<V>()), x);
    let boost = x.if_less(least_normal, V::constant(f64::from(V::Scalar::FRACTION_BITS)), zero);
    with_special_values(x, log_of_normal(normal, boost, zero))
}

#[inline(always)]
pub(super) fn log1p<V: Arithmetic>(x: V) -> V {
    let one = V::constant(1.0);
    let sum = one + x;
    let lost = (x - (sum - one)) / sum;
    unless_tiny(x, with_special_values(sum, log_of_normal(sum, V::constant(0.0), lost)))
}

/// The `power` and the `f` in `x / 2^boost = 2^power * (1 + f)`, with `1 + f` between `sqrt(1/2)` and `sqrt(2)`.
#[inline(always)]
pub(super) fn split_binade<V: Arithmetic>(x: V, boost: V) -> (V, V) {
    let (one, binade) = (V::constant(1.0), V::constant(integer_binade::<V>()));
    let exponent = x.add_bits(one.sub_bits(V::constant(FRAC_1_SQRT_2))).shift_from_exponent();
    let f = x.sub_bits(exponent.shift_to_exponent()).add_bits(one) - one;
    (exponent.or_bits(binade) - (binade + V::constant(exponent_bias::<V>()) + boost), f)
}

/// `log(x / 2^boost) + correction`, for a positive normal `x` and a tiny correction.
#[inline(always)]
fn log_of_normal<V: Arithmetic>(x: V, boost: V, correction: V) -> V {
    let (power, f) = split_binade(x, boost);
    // log(1 + f) = 2 atanh(s), arranged so that the exact f is the leading term.
    let s = f / (V::constant(2.0) + f);
    let (square, half_f_squared) = (s * s, V::constant(0.5) * f * f);
    let series =
        square.mul_add(polynomial(square, by_type::<V, _>(ATANH_DOUBLE, ATANH_SINGLE)), half_f_squared);
    let (ln_2_high, ln_2_low) = ln_2::<V>();
    let small = s.mul_add(series, power.mul_add(ln_2_low, correction));
    power.mul_add(ln_2_high, f - (half_f_squared - small))
}

/// `value` where `x` is positive and finite, and else the logarithm of `x`.
#[inline(always)]
fn with_special_values<V: Arithmetic>(x: V, value: V) -> V {
    let (zero, infinity) = (V::constant(0.0), V::constant(f64::INFINITY));
    let not_positive = x.if_less(zero, V::constant(f64::NAN), V::constant(f64::NEG_INFINITY));
    x.if_less(infinity, zero.if_less(x, value, not_positive), x)
}

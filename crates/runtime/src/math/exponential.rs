//! `exp`, `expm1` and `tanh`, on vectors and without branches.

use super::{by_type, exponent_bias, integer_binade, ln_2, polynomial, unless_tiny};
use crate::simd::Vector;

/// `(exp(r) - 1 - r) / r^2` for `|r| <= ln(2) / 2`.
const EXP_DOUBLE: &[f64] = &[
    0.5,
    0.1666666666666667,
    0.04166666666666667,
    0.00833333333332612,
    0.0013888888888883737,
    0.00019841269874873975,
    2.480158732558584e-5,
    2.755725533255441e-6,
    2.7557273594799366e-7,
    2.5105245153901378e-8,
    2.0914707069630052e-9,
];
const EXP_SINGLE: &[f64] = &[0.5, 0.16666667, 0.041666463, 0.0083333105, 0.0013933674, 0.00019891017];

/// Below this, `1 - 2 / (exp(2 x) + 1)` cancels too much.
const TANH_SERIES_END: f64 = 0.625;
/// `(tanh(x) - x) / x^3`, as a polynomial in `x^2`.
const TANH_DOUBLE: &[f64] = &[
    -0.3333333333333333,
    0.13333333333333042,
    -0.05396825396789699,
    0.021869488519008305,
    -0.008863235103240878,
    0.003592121751154962,
    -0.0014557754120478033,
    0.0005896606577756938,
    -0.00023759064960552473,
    9.257116129550858e-5,
    -3.120110142573423e-5,
    6.485163482763807e-6,
];
const TANH_SINGLE: &[f64] = &[-0.33333328, 0.1333277, -0.053850908, 0.02099718, -0.006096714];

/// Beyond this, `exp(-x)` is lost beside 1.
const SATURATION: f64 = 40.0;

/// `exp(x) = 2^power * (1 + head + tail)`, where `head` is exact and `tail` is small.
struct Reduced<V> {
    power: V,
    head: V,
    tail: V,
}

#[inline(always)]
fn reduce<V: Vector>(x: V) -> Reduced<V> {
    let (ln_2_high, ln_2_low) = ln_2::<V>();
    let power = round_product(x, std::f64::consts::LOG2_E);
    let head = power.negated_mul_add(ln_2_high, x);
    let rest = power.negated_mul_add(ln_2_low, head);
    let series = polynomial(rest, by_type::<V, _>(EXP_DOUBLE, EXP_SINGLE));
    Reduced { power, head, tail: power.negated_mul_add(ln_2_low, rest * rest * series) }
}

/// The integer nearest to `x * factor`.
#[inline(always)]
fn round_product<V: Vector>(x: V, factor: f64) -> V {
    let shifter = V::constant(1.5 * integer_binade::<V>());
    x.mul_add(V::constant(factor), shifter) - shifter
}

/// For a whole `power` that gives a normal number.
#[inline(always)]
fn two_to<V: Vector>(power: V) -> V {
    (power + V::constant(integer_binade::<V>() + exponent_bias::<V>())).shift_to_exponent()
}

/// Keeps a NaN.
#[inline(always)]
fn clamp<V: Vector>(x: V, low: f64, high: f64) -> V {
    x.at_least(V::constant(low)).at_most(V::constant(high))
}

#[inline(always)]
pub(super) fn exp<V: Vector>(x: V) -> V {
    let limit = by_type::<V, _>(750.0, 105.0);
    let Reduced { power, head, tail } = reduce(clamp(x, -limit, limit));
    // Scaling in two steps overflows, and rounds a subnormal result, just as the true value would.
    let half = round_product(power, 0.5);
    (V::constant(1.0) + (head + tail)) * two_to(half) * two_to(power - half)
}

#[inline(always)]
pub(super) fn expm1<V: Vector>(x: V) -> V {
    let Reduced { power, head, tail } = reduce(clamp(x, -SATURATION, by_type::<V, _>(710.0, 89.0)));
    // Half the result is computed, because the last finite ones have a power of two that overflows.
    let scale = two_to(power - V::constant(1.0));
    let half = scale.mul_add(tail, scale.mul_add(head, scale - V::constant(0.5)));
    unless_tiny(x, half + half)
}

#[inline(always)]
pub(super) fn tanh<V: Vector>(x: V) -> V {
    let (size, one) = (x.abs(), V::constant(1.0));
    let square = size * size;
    let small = (size * square).mul_add(polynomial(square, by_type::<V, _>(TANH_DOUBLE, TANH_SINGLE)), size);
    let Reduced { power, head, tail } = reduce((size + size).at_most(V::constant(SATURATION)));
    let scale = two_to(power);
    let large = one - V::constant(2.0) / scale.mul_add(head + tail, scale + one);
    size.if_less(V::constant(TANH_SERIES_END), small, large).or_bits(x.and_bits(V::constant(-0.0)))
}

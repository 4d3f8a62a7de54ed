//! `exp`, `expm1`, `sigmoid`, `tanh` and `erf`, on vectors and without branches.

use super::{by_type, exponent_bias, integer_binade, ln_2, polynomial, unless_tiny, with_sign_of};
use crate::simd::Arithmetic;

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

/// `erf(x) / x - 1`, as a polynomial in `x^2`, for `|x| <= 1`.
const ERF_DOUBLE: &[f64] = &[
    0.12837916709551256,
    -0.37612638903183476,
    0.11283791670943442,
    -0.026866170643059944,
    0.005223977605984958,
    -0.0008548325931177169,
    0.0001205529379079685,
    -1.4924718444982835e-5,
    1.6447224648000024e-6,
    -1.6207119317660286e-7,
    1.3714748365296827e-8,
    -7.78687629337869e-10,
];
const ERF_SINGLE: &[f64] =
    &[0.12837917, -0.3761263, 0.11283619, -0.026855174, 0.0051908446, -0.0008031836, 7.9241305e-5];
/// `log(1 - erf(1 + x))`, up to where `erf` rounds to 1, and only as closely as `erf` needs.
const LOG_ERFC_DOUBLE: &[f64] = &[
    -1.8496055099332482,
    -2.638967514234791,
    -0.8431072563585826,
    -0.04156109804337578,
    0.010033825388918184,
    -0.0019779026514849768,
    0.00023732280246278713,
    2.6277014328616004e-5,
    -2.715745006150884e-5,
    9.606540152657144e-6,
    -2.0572753813279065e-6,
    1.4089557609057063e-7,
    9.87238141611742e-8,
    -5.2557665291216236e-8,
    1.5079294324445558e-8,
    -2.9024249757385883e-9,
    3.7412448750390014e-10,
    -2.935472936610793e-11,
    1.0614766693602215e-12,
];
const LOG_ERFC_SINGLE: &[f64] = &[
    -1.8496056,
    -2.6389663,
    -0.84311616,
    -0.041532606,
    0.009993373,
    -0.0019643127,
    0.0002683796,
    -1.805052e-5,
];

/// Beyond this, `exp(-x)` is lost beside 1.
const SATURATION: f64 = 40.0;

/// `exp(x) = 2^power * (1 + head + tail)`, where `head` is exact and `tail` is small.
pub(super) struct Reduced<V> {
    pub power: V,
    pub head: V,
    pub tail: V,
}

#[inline(always)]
pub(super) fn reduce<V: Arithmetic>(x: V) -> Reduced<V> {
    let (ln_2_high, ln_2_low) = ln_2::<V>();
    let power = round_product(x, std::f64::consts::LOG2_E);
    let head = power.negated_mul_add(ln_2_high, x);
    let rest = power.negated_mul_add(ln_2_low, head);
    let series = polynomial(rest, by_type::<V, _>(EXP_DOUBLE, EXP_SINGLE));
    Reduced { power, head, tail: power.negated_mul_add(ln_2_low, rest * rest * series) }
}

/// The integer nearest to `x * factor`.
#[inline(always)]
pub(super) fn round_product<V: Arithmetic>(x: V, factor: f64) -> V {
    let shifter = V::constant(1.5 * integer_binade::<V>());
    x.mul_add(V::constant(factor), shifter) - shifter
}

/// For a whole `power` that gives a normal number.
#[inline(always)]
pub(super) fn two_to<V: Arithmetic>(power: V) -> V {
    (power + V::constant(integer_binade::<V>() + exponent_bias::<V>())).shift_to_exponent()
}

/// Keeps a NaN.
#[inline(always)]
fn clamp<V: Arithmetic>(x: V, low: f64, high: f64) -> V {
    x.at_least(V::constant(low)).at_most(V::constant(high))
}

/// Beyond this, `exp(x)` overflows and `exp(-x)` is 0.
#[inline(always)]
fn end_of_range<V: Arithmetic>() -> f64 {
    by_type::<V, _>(750.0, 105.0)
}

/// Scaling in two steps overflows, and rounds a subnormal result, just as the true value would.
#[inline(always)]
fn times_two_to<V: Arithmetic>(fraction: V, power: V) -> V {
    let half = round_product(power, 0.5);
    fraction.scaled(power, fraction * two_to(half) * two_to(power - half))
}

#[inline(always)]
pub(super) fn exp<V: Arithmetic>(x: V) -> V {
    let Reduced { power, head, tail } = reduce(clamp(x, -end_of_range::<V>(), end_of_range::<V>()));
    times_two_to(V::constant(1.0) + (head + tail), power)
}

/// `1 / (1 + exp(-x))`, scaled by a power of two so that nothing overflows. Rounding `exp` first would cost an ulp.
#[inline(always)]
pub(super) fn sigmoid<V: Arithmetic>(x: V) -> V {
    let (zero, one) = (V::constant(0.0), V::constant(1.0));
    let Reduced { power, head, tail } = reduce(clamp(zero - x, -SATURATION, end_of_range::<V>()));
    let scale = times_two_to(one, zero - power);
    let sum = one + scale;
    let lost = scale - (sum - one);
    scale / (sum + (head + (tail + lost)))
}

#[inline(always)]
pub(super) fn expm1<V: Arithmetic>(x: V) -> V {
    let Reduced { power, head, tail } = reduce(clamp(x, -SATURATION, by_type::<V, _>(710.0, 89.0)));
    // Half the result is computed, because the last finite ones have a power of two that overflows.
    let scale = two_to(power - V::constant(1.0));
    let half = scale.mul_add(tail, scale.mul_add(head, scale - V::constant(0.5)));
    unless_tiny(x, half + half)
}

#[inline(always)]
pub(super) fn tanh<V: Arithmetic>(x: V) -> V {
    let (size, one) = (x.abs(), V::constant(1.0));
    let square = size * size;
    let small = (size * square).mul_add(polynomial(square, by_type::<V, _>(TANH_DOUBLE, TANH_SINGLE)), size);
    let Reduced { power, head, tail } = reduce((size + size).at_most(V::constant(SATURATION)));
    let scale = two_to(power);
    let large = one - V::constant(2.0) / scale.mul_add(head + tail, scale + one);
    with_sign_of(size.if_less(V::constant(TANH_SERIES_END), small, large), x)
}

#[inline(always)]
pub(super) fn erf<V: Arithmetic>(x: V) -> V {
    let (size, one) = (x.abs(), V::constant(1.0));
    let small = size.mul_add(polynomial(size * size, by_type::<V, _>(ERF_DOUBLE, ERF_SINGLE)), size);
    let excess = clamp(size - one, 0.0, by_type::<V, _>(5.0, 3.0));
    let Reduced { power, head, tail } =
        reduce(polynomial(excess, by_type::<V, _>(LOG_ERFC_DOUBLE, LOG_ERFC_SINGLE)));
    let large = two_to(power).negated_mul_add(one + (head + tail), one);
    with_sign_of(size.if_less(one, small, large), x)
}

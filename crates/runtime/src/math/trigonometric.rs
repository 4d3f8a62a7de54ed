//! `sin`, `cos`, `atan` and `atan2`, on vectors and without branches.

use super::{Estimate, by_type, integer_binade, polynomial, unless_tiny, with_sign_of};
use crate::simd::Arithmetic;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

/// `(sin(x) - x) / x^3`, as a polynomial in `x^2`, for `|x| <= 0.79`.
const SIN_DOUBLE: &[f64] = &[
    -0.1666666666666663,
    0.008333333333321782,
    -0.00019841269829276562,
    2.7557313500346997e-6,
    -2.5050727123740574e-8,
    1.5894947118114008e-10,
];
const SIN_SINGLE: &[f64] = &[-0.16666654, 0.008332115, -0.00019509623];
/// `(cos(x) - 1 + x^2 / 2) / x^4`, likewise.
const COS_DOUBLE: &[f64] = &[
    0.041666666666666595,
    -0.0013888888888873305,
    2.480158728894709e-5,
    -2.755731419110894e-7,
    2.0875700504168408e-9,
    -1.1358427530655716e-11,
];
const COS_SINGLE: &[f64] = &[0.041666646, -0.0013887308, 2.4432004e-5];
/// `(atan(x) - x) / x^3`, as a polynomial in `x^2`, for `|x| <= 1/2`.
const ATAN_DOUBLE: &[f64] = &[
    -0.3333333333333333,
    0.19999999999999485,
    -0.1428571428559874,
    0.11111111100881761,
    -0.09090908618865388,
    0.07692294677482635,
    -0.06666435144143137,
    0.05879573107799684,
    -0.052400641544110685,
    0.04627870086418654,
    -0.03806224794996687,
    0.024999689507521367,
    -0.009211063504627926,
];
const ATAN_SINGLE: &[f64] = &[-0.33333334, 0.19999875, -0.14279793, 0.11006777, -0.08234976, 0.0422475];

/// Half of pi, as a sum of three numbers of the type.
#[inline(always)]
fn right_angle<V: Arithmetic>() -> [f64; 3] {
    by_type::<V, _>(
        [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33],
        [FRAC_PI_2, -4.371138828673793e-8, -1.7151245100058819e-15],
    )
}

#[inline(always)]
pub(super) fn sin<V: Arithmetic>(x: V, _: V) -> Estimate<V> {
    let wave = turned_sine(x, 0.0);
    Estimate { value: unless_tiny(x, wave.value), ..wave }
}

#[inline(always)]
pub(super) fn cos<V: Arithmetic>(x: V, _: V) -> Estimate<V> {
    turned_sine(x, 1.0)
}

/// The sine of `x` plus a whole number of right angles.
#[inline(always)]
fn turned_sine<V: Arithmetic>(x: V, right_angles: f64) -> Estimate<V> {
    // x = turns * pi / 2 + head + tail, and the last bits of `counter` are those of the quadrant.
    let (shifter, [first, second, third]) = (1.5 * integer_binade::<V>(), right_angle::<V>());
    let counter = x.mul_add(V::constant(FRAC_2_PI), V::constant(shifter + right_angles));
    let turns = counter - V::constant(shifter + right_angles);
    let (exact, step) = (turns.mul_add(V::constant(-first), x), turns * V::constant(second));
    let head = exact - step;
    let lost = ((exact - head) - step) + turns.mul_add(V::constant(-second), step);
    let tail = turns.mul_add(V::constant(-third), lost);
    let rest = head + tail;
    let square = rest * rest;
    let sine =
        head + (rest * square).mul_add(polynomial(square, by_type::<V, _>(SIN_DOUBLE, SIN_SINGLE)), tail);
    let bend = square.mul_add(polynomial(square, by_type::<V, _>(COS_DOUBLE, COS_SINGLE)), V::constant(-0.5));
    let cosine = square.mul_add(bend, V::constant(1.0));
    let (odd, opposite) =
        (V::constant(integer_binade::<V>() + 1.0), V::constant(integer_binade::<V>() + 2.0));
    let size = counter.and_bits(odd).if_less(odd, sine, cosine);
    let value = counter.and_bits(opposite).if_less(opposite, size, V::constant(0.0) - size);
    Estimate { value, holds_if_less: Some((x.abs(), by_type::<V, _>(1e9, 6e4))) }
}

#[inline(always)]
pub(super) fn atan<V: Arithmetic>(x: V, _: V) -> Estimate<V> {
    atan2(x, V::constant(1.0))
}

#[inline(always)]
pub(super) fn atan2<V: Arithmetic>(y: V, x: V) -> Estimate<V> {
    let (width, height, zero, one) = (x.abs(), y.abs(), V::constant(0.0), V::constant(1.0));
    let (short, long) = (width.at_most(height), width.at_least(height));
    // The angle is measured from the nearest axis, or from the diagonal, where the difference is exact.
    let diagonal = long.if_less(short + short, one, zero);
    let (rise, run) = (diagonal.negated_mul_add(long, short), diagonal.mul_add(short, long));
    let reciprocal = one / run;
    let ratio = rise * reciprocal;
    let square = ratio * ratio;
    // What the run and the ratio lost, times roughly the slope there.
    let residual =
        ratio.negated_mul_add(diagonal.mul_add(short, long - run), ratio.negated_mul_add(run, rise));
    let lost = residual * reciprocal * square.mul_add(V::constant(-0.8), one);
    let bend = (ratio * square).mul_add(polynomial(square, by_type::<V, _>(ATAN_DOUBLE, ATAN_SINGLE)), lost);
    let axis = width.if_less(height, one, x.if_less(zero, V::constant(2.0), zero));
    let forward = x.if_less(zero, V::constant(-1.0), one);
    let direction = width.if_less(height, zero - forward, forward);
    let axis = (direction * diagonal).mul_add(V::constant(0.5), axis);
    let [high, low, _] = right_angle::<V>();
    let offset = direction.mul_add(ratio, direction.mul_add(bend, axis * V::constant(low)));
    let reach = by_type::<V, _>(1e280, 1e28);
    let risk = V::constant(1.0 / reach).if_less(long, width + height, V::constant(reach));
    Estimate {
        value: with_sign_of(axis.mul_add(V::constant(high), offset), y),
        holds_if_less: Some((risk, reach)),
    }
}

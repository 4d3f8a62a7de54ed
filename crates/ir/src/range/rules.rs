//! The ranges that the table of primitives refers to.
//!
//! A rule takes operands that have numbers, and gives the results before they are fitted to the element.
//! It need not pass on an operand's NaN. A unary primitive gets its operand twice.

use super::{INFINITY, Range};
use crate::Element;
use runtime::math::{self, Function};

pub(crate) fn epsilon(element: Element) -> f64 {
    if element == Element::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// A lower bound moved down by a relative error, and by what underflow can add to it. It keeps its sign.
pub(super) fn lowered(bound: f64, error: f64, element: Element) -> f64 {
    let least_normal = if element == Element::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    match bound.min(f64::MAX) {
        bound if bound == 0.0 || error == 0.0 => bound,
        bound if bound > 0.0 => (bound - error * bound.max(least_normal)).max(0.0),
        bound => bound + error * bound.min(-least_normal),
    }
}

/// Allows for a library function, which is a few ulp off both at the bounds and between them.
fn loosened(range: Range, element: Element) -> Range {
    let down = |bound: f64| lowered(bound, 8.0 * epsilon(element), element);
    Range { low: down(range.low), high: -down(-range.high), ..range }
}

/// For a function that is monotonic in each operand.
fn corners(a: Range, b: Range, function: impl Fn(f64, f64) -> f64) -> Range {
    let results =
        [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)].map(|(a, b)| function(a, b));
    let (low, high) =
        (results.into_iter().fold(INFINITY, f64::min), results.into_iter().fold(-INFINITY, f64::max));
    Range::between(low, high).or_nan(results.iter().any(|result| result.is_nan()))
}

fn is_unbounded(range: Range) -> bool {
    range.magnitude() == INFINITY
}

pub(crate) fn any(_: Range, _: Range, element: Element) -> Range {
    Range::of_element(element)
}

pub(crate) fn add(a: Range, b: Range, _: Element) -> Range {
    corners(a, b, |a, b| a + b).with_resolution(a.resolution.min(b.resolution))
}

pub(crate) fn subtract(a: Range, b: Range, element: Element) -> Range {
    add(a, negate(b, b, element), element)
}

pub(crate) fn negate(a: Range, _: Range, _: Element) -> Range {
    Range { low: -a.high, high: -a.low, ..a }
}

pub(crate) fn abs(a: Range, _: Range, _: Element) -> Range {
    // `max` may give either zero, and a power tells them apart.
    Range { low: a.low.max(-a.high).max(0.0).abs(), high: a.magnitude(), ..a }
}

pub(crate) fn multiply(a: Range, b: Range, _: Element) -> Range {
    let products = corners(a, b, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b });
    let is_undefined = (a.contains(0.0) && is_unbounded(b)) || (b.contains(0.0) && is_unbounded(a));
    products.with_resolution(a.resolution * b.resolution).or_nan(is_undefined)
}

fn square(a: Range, element: Element) -> Range {
    let size = abs(a, a, element);
    Range { low: size.low * size.low, high: size.high * size.high, ..a }
        .with_resolution(a.resolution * a.resolution)
}

pub(crate) fn divide(a: Range, b: Range, _: Element) -> Range {
    if b.contains(0.0) {
        // The zero may have either sign.
        return Range { may_be_nan: a.contains(0.0) || (is_unbounded(a) && is_unbounded(b)), ..Range::ANY };
    }
    let power_of_two = b.constant().map(f64::abs).filter(|&size| size == b.resolution);
    // Between two corners that are inf / inf lie finite numbers, which give 0.
    let zero = if is_unbounded(a) && is_unbounded(b) { Range::point(0.0) } else { Range::EMPTY };
    corners(a, b, |a, b| a / b)
        .join(zero)
        .with_resolution(power_of_two.map_or(0.0, |size| a.resolution / size))
}

pub(crate) fn power(a: Range, b: Range, element: Element) -> Range {
    let is_multiple = |step: f64| b.is_finite() && b.resolution >= step;
    let b = if element.is_real() { b } else { Range { low: b.low.max(0.0), high: b.high.max(0.0), ..b } };
    let of_size = || loosened(corners(abs(a, a, element), b, math::pow), element);
    let range = match b.constant() {
        Some(1.0) => return a,
        Some(2.0) => return square(a, element),
        _ if a.low > 0.0 || (a.low == 0.0 && b.low >= 0.0) || is_multiple(2.0) => of_size(),
        Some(odd) if odd > 0.0 && is_multiple(1.0) => loosened(corners(a, b, math::pow), element),
        _ => Range::between(-of_size().high, of_size().high).or_nan(a.low < 0.0 && !is_multiple(1.0)),
    };
    // 1 to any power, and anything to the power 0, is 1 even for NaN.
    if a.may_be_nan || b.may_be_nan { range.join(Range::between(1.0, 1.0)) } else { range }
}

pub(crate) fn min(a: Range, b: Range, _: Element) -> Range {
    Range { high: a.high.min(b.high), ..a.join(b) }
}

pub(crate) fn max(a: Range, b: Range, _: Element) -> Range {
    Range { low: a.low.max(b.low), ..a.join(b) }
}

pub(crate) fn rounded(a: Range, round: fn(f64) -> f64) -> Range {
    Range { low: round(a.low), high: round(a.high), resolution: a.resolution.max(1.0), ..a }
}

/// For a library function that is monotonic on `domain`, NaN outside it, and never beyond `reach`.
pub(crate) fn monotonic(function: Function, domain: f64, reach: f64, a: Range, element: Element) -> Range {
    let inside = Range::between(a.low.clamp(-domain, domain), a.high.clamp(-domain, domain));
    let results = corners(inside, inside, |x, _| math::apply(function, x));
    loosened(results, element).meet(Range::between(-reach, reach)).or_nan(a.magnitude() > domain)
}

/// For a library function that is defined everywhere and never falls.
pub(crate) fn increasing(function: fn(f64) -> f64, a: Range, element: Element) -> Range {
    loosened(corners(a, a, |x, _| function(x)), element)
}

pub(crate) fn root(a: Range, _: Range, _: Element) -> Range {
    Range::between(a.low.sqrt(), a.high.sqrt())
}

pub(crate) fn wave(a: Range, _: Range, _: Element) -> Range {
    Range::between(-1.0, 1.0).or_nan(is_unbounded(a))
}

pub(crate) fn angle(_: Range, _: Range, element: Element) -> Range {
    loosened(Range::between(-std::f64::consts::PI, std::f64::consts::PI), element)
}

pub(crate) fn hypot(a: Range, b: Range, element: Element) -> Range {
    loosened(corners(abs(a, a, element), abs(b, b, element), math::hypot), element)
}

pub(crate) fn floored_quotient(a: Range, b: Range, element: Element) -> Range {
    quotient(a, b, element, f64::floor)
}

pub(crate) fn truncated_quotient(a: Range, b: Range, element: Element) -> Range {
    quotient(a, b, element, f64::trunc)
}

fn quotient(a: Range, b: Range, element: Element, round: fn(f64) -> f64) -> Range {
    if element.is_real() {
        return Range::ANY.with_resolution(1.0);
    }
    let over = |divisors: Range| match b.meet(divisors) {
        divisors if !divisors.has_numbers() => Range::EMPTY,
        divisors if a.magnitude() < Range::exact_limit(element) => corners(a, divisors, |a, b| a / b),
        divisors => loosened(corners(a, divisors, |a, b| a / b), element),
    };
    rounded(over(Range::between(1.0, INFINITY)).join(over(Range::between(-INFINITY, -1.0))), round)
        .with_resolution(1.0)
}

/// A remainder with the divisor's sign.
pub(crate) fn modulo(a: Range, b: Range, element: Element) -> Range {
    let gap = f64::from(!element.is_real());
    let range = Range::between((b.low + gap).min(0.0), (b.high - gap).max(0.0));
    range
        .with_resolution(a.resolution.min(b.resolution))
        .or_nan(element.is_real() && (is_unbounded(a) || b.contains(0.0)))
}

/// A remainder with the dividend's sign.
pub(crate) fn remainder(a: Range, b: Range, element: Element) -> Range {
    let either_sign = modulo(a, b.join(negate(b, b, element)), element);
    Range {
        low: either_sign.low.max(a.low.min(0.0)),
        high: either_sign.high.min(a.high.max(0.0)),
        ..either_sign
    }
}

pub(crate) fn bit_and(a: Range, b: Range, element: Element) -> Range {
    let masks = [a, b].into_iter().filter(|mask| mask.low >= 0.0);
    masks.fold(Range::of_element(element), |range, mask| range.meet(Range::between(0.0, mask.high)))
}

/// Serves exclusive or too.
pub(crate) fn bit_or(a: Range, b: Range, element: Element) -> Range {
    match a.join(b) {
        both if both.low >= 0.0 => {
            Range::whole(0.0, ((both.high as u128 + 1).next_power_of_two() - 1) as f64)
        }
        _ => Range::of_element(element),
    }
}

pub(crate) fn bit_not(a: Range, _: Range, element: Element) -> Range {
    match Range::of_element(element) {
        all if all.low < 0.0 => Range::whole(-1.0 - a.high, -1.0 - a.low),
        all if element != Element::U64 => Range::whole(all.high - a.high, all.high - a.low),
        all => all,
    }
}

/// Past 64 places, nothing changes any more.
fn shift_factor(count: f64) -> f64 {
    (1u128 << count.clamp(0.0, 65.0) as u32) as f64
}

pub(crate) fn shift_left(a: Range, b: Range, _: Element) -> Range {
    corners(a, b, |a, b| a * shift_factor(b)).with_resolution(a.resolution * shift_factor(b.low))
}

pub(crate) fn shift_right(a: Range, b: Range, _: Element) -> Range {
    corners(a, b, |a, b| (a / shift_factor(b)).floor())
}

pub(crate) fn bit_count(_: Range, _: Range, element: Element) -> Range {
    Range::whole(0.0, 8.0 * element.storage().size() as f64)
}

pub(crate) fn wrap63(a: Range, _: Range, _: Element) -> Range {
    let limit = (1u64 << 62) as f64;
    if a.magnitude() < limit { a } else { Range::whole(-limit, limit) }
}

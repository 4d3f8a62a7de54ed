//! What every element of a value lies in: an interval, a resolution, and whether NaN is possible.
//!
//! Invariant: a range holds what the run computes, roundings included. IEEE arithmetic rounds
//! monotonically, so its bounds are rounded as the run rounds. Those of library functions, long sums
//! and integers past 2^53 are moved outward. An end may be an infinity, and 0 stands for -0 too.

pub(crate) mod rules;

use crate::{Comparison, Element};
use runtime::Array;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub low: f64,
    pub high: f64,
    /// A power of two that every finite element is a multiple of, or 0. It is infinite if only 0 is finite.
    pub resolution: f64,
    pub may_be_nan: bool,
}

const INFINITY: f64 = f64::INFINITY;

impl Range {
    /// Of a value that is never computed, or has no elements.
    pub const EMPTY: Range =
        Range { low: INFINITY, high: -INFINITY, resolution: INFINITY, may_be_nan: false };
    pub const ANY: Range = Range { may_be_nan: true, ..Range::between(-INFINITY, INFINITY) };
    pub const NOT_NEGATIVE: Range = Range::between(0.0, INFINITY);

    pub const fn between(low: f64, high: f64) -> Range {
        Range { low, high, resolution: 0.0, may_be_nan: false }
    }

    pub const fn whole(low: f64, high: f64) -> Range {
        Range { low, high, resolution: 1.0, may_be_nan: false }
    }

    pub fn point(value: f64) -> Range {
        let resolution = match (value.abs(), value.abs().to_bits()) {
            _ if value.is_nan() => return Range::EMPTY.or_nan(true),
            (0.0 | INFINITY, _) => INFINITY,
            (size, bits) if bits << 12 == 0 => size,
            (size, bits) => size - f64::from_bits(bits & (bits - 1)),
        };
        Range { resolution, ..Range::between(value, value) }
    }

    pub fn of_element(element: Element) -> Range {
        match (element, element.integer()) {
            (Element::Bool, _) => Range::whole(0.0, 1.0),
            (_, Some(integer)) => Range::whole(integer.least() as f64, integer.greatest() as f64),
            _ => Range::ANY,
        }
    }

    pub fn of_array(array: &Array, element: Element) -> Range {
        let range = array.numbers().map(Range::point).fold(Range::EMPTY, Range::join);
        // Past 2^53, an integer's last bits are lost on the way to f64.
        let is_blurred = !element.is_real() && range.magnitude() >= Range::exact_limit(element);
        if is_blurred { Range::whole(range.low, range.high) } else { range }.fitted(element)
    }

    /// Up to this magnitude, the element's arithmetic and the bounds' own hold every whole number.
    pub fn exact_limit(element: Element) -> f64 {
        (1u64 << if element == Element::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS }) as f64
    }

    pub fn has_numbers(self) -> bool {
        self.low <= self.high
    }

    pub fn is_empty(self) -> bool {
        !self.has_numbers() && !self.may_be_nan
    }

    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// Whether an element can have this value.
    pub fn admits(self, value: f64) -> bool {
        Range::point(value).is_within(self)
    }

    pub fn is_within(self, outer: Range) -> bool {
        let is_inside =
            outer.low <= self.low && self.high <= outer.high && self.resolution >= outer.resolution;
        (is_inside || !self.has_numbers()) && (outer.may_be_nan || !self.may_be_nan)
    }

    pub fn magnitude(self) -> f64 {
        (-self.low).max(self.high).max(0.0).abs()
    }

    pub fn is_finite(self) -> bool {
        self.magnitude() < INFINITY && !self.may_be_nan
    }

    pub fn is_whole(self) -> bool {
        self.is_finite() && self.resolution >= 1.0
    }

    pub fn constant(self) -> Option<f64> {
        (self.low == self.high && !self.may_be_nan).then_some(self.low)
    }

    pub fn or_nan(self, may_be_nan: bool) -> Range {
        Range { may_be_nan: self.may_be_nan || may_be_nan, ..self }
    }

    pub fn with_resolution(self, resolution: f64) -> Range {
        // An infinite resolution times 0 is no resolution.
        Range { resolution: resolution.max(0.0), ..self }
    }

    pub fn join(self, other: Range) -> Range {
        Range {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            resolution: self.resolution.min(other.resolution),
            may_be_nan: self.may_be_nan || other.may_be_nan,
        }
    }

    pub fn meet(self, other: Range) -> Range {
        let (resolution, may_be_nan) =
            (self.resolution.max(other.resolution), self.may_be_nan && other.may_be_nan);
        let up_to_multiple = |bound: f64| match (bound / resolution).ceil() * resolution {
            multiple if multiple.is_finite() => multiple.max(bound),
            _ => bound,
        };
        let (low, high) =
            (up_to_multiple(self.low.max(other.low)), -up_to_multiple(-self.high.min(other.high)));
        let range = match low.partial_cmp(&high) {
            Some(std::cmp::Ordering::Less) => {
                Range::between(low + 0.0, high + 0.0).with_resolution(resolution)
            }
            Some(std::cmp::Ordering::Equal) if low.abs() < Range::exact_limit(Element::F64) => {
                Range::point(low + 0.0)
            }
            Some(std::cmp::Ordering::Equal) => Range::between(low, high).with_resolution(resolution),
            _ => Range::EMPTY,
        };
        range.or_nan(may_be_nan)
    }

    /// Holds both ranges, and gives up in big steps wherever `next` has grown, so that iterating ends.
    pub fn widened(self, next: Range) -> Range {
        let next = self.join(next);
        let step = |old: f64, new: f64| match [-1.0, 0.0, 1.0].into_iter().find(|&stop| new <= stop) {
            _ if new == old => old,
            stop => stop.unwrap_or(INFINITY),
        };
        let resolution = match next.resolution {
            same if same == self.resolution => same,
            finer => f64::from(finer >= 1.0),
        };
        if !self.has_numbers() {
            return next;
        }
        Range { low: -step(-self.low, -next.low), high: step(self.high, next.high), resolution, ..next }
    }

    /// Rounded toward zero.
    pub fn truncated(self) -> Range {
        rules::rounded(self, f64::trunc)
    }

    /// Makes up for one rounding of each bound where f64 cannot tell whole numbers apart.
    fn around_integers(self) -> Range {
        let limit = Range::exact_limit(Element::Int);
        let down = |bound: f64| if bound.abs() >= limit { bound.next_down() } else { bound };
        if self.has_numbers() { Range { low: down(self.low), high: -down(-self.high), ..self } } else { self }
    }

    /// What becomes of these results in that element: reals are rounded, and integers that do not fit are gone.
    pub fn fitted(self, element: Element) -> Range {
        match element {
            Element::F32 => Range { low: (self.low as f32).into(), high: (self.high as f32).into(), ..self },
            Element::F64 => self,
            _ => self.around_integers(),
        }
        .meet(Range::of_element(element))
    }

    /// Whether these results are sure to fit an integer element.
    pub fn fits(self, element: Element) -> bool {
        let (range, room) = (self.around_integers(), Range::of_element(element));
        !range.may_be_nan && range.low >= room.low && range.high < room.high + 1.0
    }

    /// As [`Range::fitted`], where integers that do not fit wrap around.
    pub fn wrapped(self, element: Element) -> Range {
        if self.fits(element) { self.fitted(element) } else { Range::of_element(element) }
    }

    /// The part that can compare so with some element of `other`, or that can fail to if not `holds`.
    pub fn compared(self, comparison: Comparison, holds: bool, other: Range, element: Element) -> Range {
        use Comparison::*;
        // A NaN on either side makes `!=` true and every other comparison false.
        let suits_nan = holds == (comparison == NotEqual);
        if suits_nan && other.may_be_nan {
            return self;
        }
        let below = |bound: f64| match element {
            Element::F32 => (bound as f32).next_down().into(),
            Element::F64 => bound.next_down(),
            _ if bound.abs() < Range::exact_limit(element) => bound - 1.0,
            _ => bound,
        };
        let allowed = match (comparison, holds) {
            (Less, true) | (GreaterOrEqual, false) => Range::between(-INFINITY, below(other.high)),
            (Greater, true) | (LessOrEqual, false) => Range::between(-below(-other.low), INFINITY),
            (LessOrEqual, true) | (Greater, false) => Range::between(-INFINITY, other.high),
            (GreaterOrEqual, true) | (Less, false) => Range::between(other.low, INFINITY),
            (Equal, true) | (NotEqual, false) => other,
            (NotEqual, true) | (Equal, false) => match other.constant() {
                Some(excluded) if excluded == self.high => Range::between(-INFINITY, below(excluded)),
                Some(excluded) if excluded == self.low => Range::between(-below(-excluded), INFINITY),
                _ => Range::ANY,
            },
        };
        self.meet(Range { may_be_nan: suits_nan, ..allowed })
    }

    /// `start` plus `count` terms in this range, added in any order and perhaps fused with their products.
    pub fn summed(self, count: Range, start: Range, element: Element) -> Range {
        let terms = if count.contains(0.0) { self.join(Range::point(0.0)) } else { self };
        if !terms.has_numbers() || !start.has_numbers() {
            return Range::of_element(element);
        }
        let (all, resolution) =
            (rules::multiply(terms, count, element), terms.resolution.min(start.resolution));
        let is_exact = all.magnitude() + start.magnitude() < resolution * Range::exact_limit(element);
        // Rounding is monotonic, so no sum is below that of the lowest terms, whose error this bounds.
        let error = if is_exact { 0.0 } else { ((count.high + 4.0) * rules::epsilon(element)).exp_m1() };
        let lowest = |a: f64, b: f64| {
            let bound =
                (rules::lowered(a, error, element) + rules::lowered(b, error, element)).max(-INFINITY);
            if a.min(b) >= 0.0 { bound.max(0.0) } else { bound }
        };
        let range = Range::between(lowest(all.low, start.low), -lowest(-all.high, -start.high));
        // The terms alone can overflow before the start is added.
        let partial = Range::between(lowest(all.low, 0.0), -lowest(-all.high, 0.0)).fitted(element);
        let range = if partial.is_finite() { range } else { range.join(partial) }.with_resolution(resolution);
        let rounded = range.join(start).fitted(element);
        let can_cancel = rounded.low == -INFINITY && rounded.high == INFINITY;
        range.or_nan(terms.may_be_nan || start.may_be_nan || can_cancel)
    }

    /// The resolution as the language reports it, which is finite.
    pub fn reported_resolution(self) -> f64 {
        if self.resolution == INFINITY { 1.0 } else { self.resolution }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [low, high] = [self.low, self.high].map(crate::format::exact_digits);
        match (self.has_numbers(), self.may_be_nan) {
            (true, false) => write!(f, "[{low}, {high}]"),
            (true, true) => write!(f, "[{low}, {high}] or NaN"),
            (false, true) => f.write_str("NaN"),
            (false, false) => f.write_str("nothing"),
        }
    }
}

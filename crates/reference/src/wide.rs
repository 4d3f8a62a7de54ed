//! Double-double arithmetic, by the error-free transformations of Dekker and Knuth.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// The sum of two f64, the second within half an ulp of the first. It holds any 64-bit integer exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Wide {
    pub high: f64,
    pub low: f64,
}

impl From<f64> for Wide {
    fn from(high: f64) -> Wide {
        Wide { high, low: 0.0 }
    }
}

impl Wide {
    pub const ZERO: Wide = Wide { high: 0.0, low: 0.0 };
    pub const ONE: Wide = Wide { high: 1.0, low: 0.0 };

    fn sum(a: f64, b: f64) -> Wide {
        let high = a + b;
        let added = high - a;
        Wide { high, low: (a - (high - added)) + (b - added) }
    }

    /// An infinity or a NaN has no correction, and a zero keeps its sign without one.
    fn corrected(high: f64, correction: f64) -> Wide {
        if correction == 0.0 || !correction.is_finite() { high.into() } else { Wide::sum(high, correction) }
    }

    pub fn of_integer(value: i128) -> Wide {
        if let Ok(small) = i32::try_from(value) {
            return f64::from(small).into();
        }
        let high = value as f64;
        Wide { high, low: (value - high as i128) as f64 }
    }

    /// Truncates.
    pub fn integer(self) -> i128 {
        if self.low == 0.0 && self.high.abs() < 1e18 {
            return (self.high as i64).into();
        }
        let whole = self.trunc();
        (whole.high as i128).saturating_add(whole.low as i128)
    }

    pub fn abs(self) -> Wide {
        if self.high.is_sign_negative() { -self } else { self }
    }

    pub fn floor(self) -> Wide {
        let high = self.high.floor();
        Wide::corrected(high, if high == self.high { self.low.floor() } else { 0.0 })
    }

    pub fn trunc(self) -> Wide {
        if self.high < 0.0 { -(-self).floor() } else { self.floor() }
    }

    /// Halves go to the even neighbour.
    pub fn round(self) -> Wide {
        let is_false_tie = self.low != 0.0 && self.high.fract().abs() == 0.5;
        if is_false_tie { (self + 0.5).floor() } else { self.high.round_ties_even().into() }
    }

    pub fn sqrt(self) -> Wide {
        let root = self.high.sqrt();
        Wide::corrected(root, (self - Wide::from(root) * root).high / (2.0 * root))
    }

    /// `to += factor * from`, for numbers far from overflow. It has no branch or call, so it runs in vectors.
    pub fn add_multiple(to: &mut [Wide], factor: Wide, from: &[Wide]) {
        let halves = |x: f64| {
            let spread = x * 134_217_729.0;
            let upper = spread - (spread - x);
            (upper, x - upper)
        };
        let (a, b) = halves(factor.high);
        for (total, term) in to.iter_mut().zip(from) {
            let ((c, d), product) = (halves(term.high), factor.high * term.high);
            let lost =
                (a * c - product + a * d + b * c + b * d) + (factor.high * term.low + factor.low * term.high);
            let sum = Wide::sum(total.high, product);
            *total = Wide::sum(sum.high, sum.low + total.low + lost);
        }
    }

    /// Times a power of two, in two steps so that the factor itself cannot overflow.
    pub fn scaled(self, exponent: i32) -> Wide {
        let [first, second] = [exponent / 2, exponent - exponent / 2].map(|half| 2f64.powi(half));
        Wide::corrected(self.high * first * second, self.low * first * second)
    }
}

impl Neg for Wide {
    type Output = Wide;

    fn neg(self) -> Wide {
        Wide { high: -self.high, low: -self.low }
    }
}

impl<T: Into<Wide>> Add<T> for Wide {
    type Output = Wide;

    fn add(self, other: T) -> Wide {
        let other = other.into();
        let (highs, lows) = (Wide::sum(self.high, other.high), Wide::sum(self.low, other.low));
        let most = Wide::corrected(highs.high, highs.low + lows.high);
        Wide::corrected(most.high, most.low + lows.low)
    }
}

impl<T: Into<Wide>> Sub<T> for Wide {
    type Output = Wide;

    fn sub(self, other: T) -> Wide {
        self + -other.into()
    }
}

impl<T: Into<Wide>> Mul<T> for Wide {
    type Output = Wide;

    fn mul(self, other: T) -> Wide {
        let other = other.into();
        let high = self.high * other.high;
        let crossed = self.high * other.low + self.low * other.high;
        Wide::corrected(high, self.high.mul_add(other.high, -high) + crossed)
    }
}

impl<T: Into<Wide>> Div<T> for Wide {
    type Output = Wide;

    fn div(self, other: T) -> Wide {
        let other = other.into();
        let high = self.high / other.high;
        Wide::corrected(high, (self - other * high).high / other.high)
    }
}

impl std::iter::Sum for Wide {
    fn sum<I: Iterator<Item = Wide>>(terms: I) -> Wide {
        terms.fold(Wide::ZERO, |total, term| total + term)
    }
}

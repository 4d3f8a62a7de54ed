//! The library functions, by series or by one step of Newton's method from the system's f64 value.
//!
//! Zeros, infinities and NaN are left to the system's library, which follows C99 there.

use crate::Wide;
use std::f64::consts::{FRAC_PI_2, LN_2};
use std::sync::LazyLock;

const WIDE_LN_2: Wide = Wide { high: LN_2, low: 2.3190468138462996e-17 };
const QUARTER_TURN: [f64; 3] = [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];
const PI: Wide = Wide { high: 2.0 * QUARTER_TURN[0], low: 2.0 * QUARTER_TURN[1] };
/// A term this small beside its sum ends a series.
const NEGLIGIBLE: f64 = 1e-33;
/// From here on, Stirling's series reaches full precision.
const ASYMPTOTIC_FROM: f64 = 40.0;

static INVERSE_FACTORIALS: LazyLock<Vec<Wide>> = LazyLock::new(|| {
    (0..30).map(|count| (1..=count).fold(Wide::ONE, |product, k| product / f64::from(k))).collect()
});

/// 2k and the Bernoulli number B(2k).
fn bernoulli() -> impl Iterator<Item = (f64, Wide)> {
    let numerators = [1.0, -1.0, 1.0, -1.0, 5.0, -691.0, 7.0, -3617.0, 43867.0, -174611.0, 854513.0];
    let denominators = [6.0, 30.0, 42.0, 30.0, 66.0, 2730.0, 6.0, 510.0, 798.0, 330.0, 138.0];
    (0..11).map(move |k| (2.0 * (k + 1) as f64, Wide::from(numerators[k]) / denominators[k]))
}

fn horner<'a>(x: Wide, coefficients: impl DoubleEndedIterator<Item = &'a Wide>) -> Wide {
    coefficients.rev().fold(Wide::ZERO, |value, &coefficient| value * x + coefficient)
}

impl Wide {
    fn is_special(self) -> bool {
        self.high == 0.0 || !self.high.is_finite()
    }

    /// The power of two that brings a number between 0.75 and 1.5.
    fn exponent(self) -> i32 {
        (self.high.abs().log2() + 0.415).floor() as i32
    }

    pub fn exp(self) -> Wide {
        if self.high.is_nan() || self.high.abs() > 750.0 {
            return self.high.exp().into();
        }
        let doublings = (self.high / LN_2).round();
        ((self - WIDE_LN_2 * doublings).expm1() + 1.0).scaled(doublings as i32)
    }

    pub fn expm1(self) -> Wide {
        if self.high.abs() < 1e-40 {
            return self;
        } else if self.high.is_nan() || self.high.abs() > 0.5 {
            return self.exp() - 1.0;
        }
        let part = self * 0.125;
        (0..3).fold(part * horner(part, INVERSE_FACTORIALS[1..16].iter()), |value, _| value * (value + 2.0))
    }

    pub fn log(self) -> Wide {
        if self.is_special() || self.high < 0.0 {
            return self.high.ln().into();
        }
        let exponent = self.exponent();
        (self.scaled(-exponent) - 1.0).log1p() + WIDE_LN_2 * f64::from(exponent)
    }

    pub fn log1p(self) -> Wide {
        if self.high.abs() < 1e-40 {
            return self;
        } else if self.high.is_nan() || self.high.abs() > 0.6 {
            return (self + 1.0).log();
        }
        let guess = Wide::from(self.high.ln_1p());
        guess + (self - guess.expm1()) / (self + 1.0)
    }

    pub fn sigmoid(self) -> Wide {
        let small = (-self.abs()).exp();
        (if self.high > 0.0 { Wide::ONE } else { small }) / (small + 1.0)
    }

    pub fn tanh(self) -> Wide {
        if self.is_special() || self.high.abs() > 50.0 {
            return self.high.tanh().into();
        }
        let growth = (self * 2.0).expm1();
        growth / (growth + 2.0)
    }

    /// The sine, after so many quarter turns more. Beyond 1e15 it has only the system's precision.
    fn wave(self, quarters: i64) -> Wide {
        if self.is_special() || self.high.abs() > 1e15 {
            return if quarters == 0 { self.high.sin() } else { self.high.cos() }.into();
        }
        let turns = (self.high / FRAC_PI_2).round();
        let rest = QUARTER_TURN.iter().fold(self, |rest, &part| rest - Wide::from(part) * turns);
        let series = |first: usize| horner(-rest * rest, INVERSE_FACTORIALS[first..].iter().step_by(2));
        let quadrant = (turns as i64 + quarters).rem_euclid(4);
        let value = if quadrant % 2 == 0 { rest * series(1) } else { series(0) };
        if quadrant < 2 { value } else { -value }
    }

    pub fn sin(self) -> Wide {
        self.wave(0)
    }

    pub fn cos(self) -> Wide {
        self.wave(1)
    }

    pub fn tan(self) -> Wide {
        if self.high.abs() > 1e15 { self.high.tan().into() } else { self.sin() / self.cos() }
    }

    /// Two numbers over the power of two that brings the larger near 1, and its exponent.
    fn normalized(self, other: Wide) -> (Wide, Wide, i32) {
        let exponent = self.exponent().max(other.exponent());
        (self.scaled(-exponent), other.scaled(-exponent), exponent)
    }

    pub fn atan2(self, x: Wide) -> Wide {
        let guess = Wide::from(self.high.atan2(x.high));
        if guess.is_special()
            || guess.high.is_subnormal()
            || (self.high, x.high) == (0.0, 0.0)
            || self.high.is_infinite()
            || x.high.is_infinite()
        {
            return guess;
        }
        let (y, x, _) = self.normalized(x);
        let (sine, cosine) = (guess.sin(), guess.cos());
        guess + (y * cosine - x * sine) / (x * cosine + y * sine)
    }

    pub fn hypot(self, other: Wide) -> Wide {
        if !self.high.is_finite() || !other.high.is_finite() {
            return self.high.hypot(other.high).into();
        } else if self.high == 0.0 || other.high == 0.0 {
            return self.abs() + other.abs();
        }
        let (a, b, exponent) = self.normalized(other);
        (a * a + b * b).sqrt().scaled(exponent)
    }

    /// The cosine of the angle whose sine this is.
    pub fn complement(self) -> Wide {
        ((-self + 1.0) * (self + 1.0)).sqrt()
    }

    pub fn cbrt(self) -> Wide {
        if self.is_special() { self } else { (self.abs().log() / 3.0).exp() * self.high.signum() }
    }

    pub fn pow(self, exponent: Wide) -> Wide {
        let rough = self.high.powf(exponent.high);
        if self.is_special() || exponent.is_special() || Wide::from(rough).is_special() {
            rough.into()
        } else if [1.0, 2.0, 3.0, 4.0].map(Wide::from).contains(&exponent) {
            (1..exponent.integer()).fold(self, |product, _| product * self)
        } else {
            (self.abs().log() * exponent).exp() * rough.signum()
        }
    }

    pub fn erf(self) -> Wide {
        if self.high == 0.0 || self.high.is_nan() {
            return self;
        } else if self.high.abs() > 9.0 {
            return self.high.signum().into();
        }
        let (square, mut term, mut sum, mut odd) = (self * self, Wide::ONE, Wide::ONE, 1.0);
        while term.high > NEGLIGIBLE * sum.high {
            odd += 2.0;
            term = term * square * 2.0 / odd;
            sum = sum + term;
        }
        sum * (-square).exp() * 2.0 / PI.sqrt() * self
    }

    /// Within about 1e-29 of the truth, which beside the zeros below -2 may be few digits.
    pub fn lgamma(self) -> Wide {
        if self.high.is_infinite() || (self.high <= 0.0 && self.floor() == self) {
            return f64::INFINITY.into();
        } else if self.high.abs() < 1e-40 {
            return -self.abs().log();
        } else if self.high < 0.0 {
            return (PI / (PI * (self - self.round())).sin()).abs().log() - (-self + 1.0).lgamma();
        }
        if let Some(zero) = [1.0, 2.0].map(Wide::from).into_iter().find(|&it| (self - it).high.abs() < 1e-7) {
            let slopes = (0..4).map(|order| zero.polygamma(order) * INVERSE_FACTORIALS[order as usize + 1]);
            return horner(self - zero, slopes.collect::<Vec<_>>().iter()) * (self - zero) + 0.0;
        }
        let (mut x, mut product) = (self, Wide::ONE);
        while x.high < ASYMPTOTIC_FROM {
            (product, x) = (product * x, x + 1.0);
        }
        let terms: Vec<Wide> = bernoulli().map(|(twice, number)| number / (twice * (twice - 1.0))).collect();
        let tail = horner(Wide::ONE / x / x, terms.iter()) / x;
        (x - 0.5) * (x.log() - 1.0) + ((PI * 2.0).log() - 1.0) * 0.5 + tail - product.log()
    }

    /// The derivative of `lgamma` of order `order + 1`, for a positive argument.
    pub fn polygamma(self, order: i32) -> Wide {
        if self.high.is_nan() || self.high <= 0.0 {
            return f64::NAN.into();
        }
        let inverse_power = |x: Wide, power: i32| (0..power).fold(Wide::ONE, |value, _| value / x);
        let (mut x, mut sum, count) = (self, Wide::ZERO, f64::from(order));
        while x.high < ASYMPTOTIC_FROM {
            (sum, x) = (sum + inverse_power(x, order + 1), x + 1.0);
        }
        let mut weight = inverse_power(x, order + 2) * (count + 1.0) / 2.0;
        for (twice, number) in bernoulli() {
            sum = sum + number * weight;
            weight =
                weight * ((count + twice) * (count + twice + 1.0)) / ((twice + 1.0) * (twice + 2.0)) / x / x;
        }
        let integral = if order == 0 { -x.log() } else { inverse_power(x, order) / count };
        let size = (sum + inverse_power(x, order + 1) / 2.0 + integral) / INVERSE_FACTORIALS[order as usize];
        if order % 2 == 0 { -size } else { size }
    }
}

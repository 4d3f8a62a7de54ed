//! Integers of any size, which stay off the heap while they fit in 128 bits.

use num_bigint::{BigInt, ParseBigIntError, Sign};
use std::fmt;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Rem, Shl, Shr, Sub};
use std::str::FromStr;

/// A mathematical integer. Its operators, which take references, are exact, and the bitwise ones
/// see an endless two's complement.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Int(Repr);

/// `Large` never holds what `Small` could, so equal values are equal here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    Small(i128),
    Large(Box<BigInt>),
}

impl Int {
    pub const ZERO: Int = Int(Repr::Small(0));
    pub const ONE: Int = Int(Repr::Small(1));

    #[inline]
    pub fn to_i128(&self) -> Option<i128> {
        if let Repr::Small(value) = self.0 { Some(value) } else { None }
    }

    pub fn to_bigint(&self) -> BigInt {
        match &self.0 {
            Repr::Small(value) => (*value).into(),
            Repr::Large(value) => (**value).clone(),
        }
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Repr::Small(0))
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Small(value) => *value < 0,
            Repr::Large(value) => value.sign() == Sign::Minus,
        }
    }

    /// The bits up to the highest that differs from the sign.
    #[inline]
    pub fn significant_bits(&self) -> u64 {
        match &self.0 {
            Repr::Small(value) => (i128::BITS - (value ^ (value >> 127)).leading_zeros()).into(),
            Repr::Large(value) if self.is_negative() => (!&**value).bits(),
            Repr::Large(value) => value.bits(),
        }
    }

    /// Of the magnitude.
    pub(crate) fn count_ones(&self) -> u64 {
        match &self.0 {
            Repr::Small(value) => value.unsigned_abs().count_ones().into(),
            Repr::Large(value) => value.magnitude().count_ones(),
        }
    }

    pub(crate) fn trailing_zeros(&self) -> Option<u64> {
        match &self.0 {
            Repr::Small(value) => (*value != 0).then(|| value.trailing_zeros().into()),
            Repr::Large(value) => value.trailing_zeros(),
        }
    }

    /// The nearest `u64`.
    pub(crate) fn to_count(&self) -> u64 {
        let nearest_end = if self.is_negative() { 0 } else { u64::MAX };
        self.to_i128().and_then(|value| value.try_into().ok()).unwrap_or(nearest_end)
    }
}

macro_rules! from_primitives {
    ($($primitive:ty),*) => {$(
        impl From<$primitive> for Int {
            #[inline]
            fn from(value: $primitive) -> Int {
                Int(Repr::Small(value.into()))
            }
        }
    )*};
}
from_primitives!(bool, i8, i16, i32, i64, i128, u8, u16, u32, u64);

impl From<BigInt> for Int {
    fn from(value: BigInt) -> Int {
        Int(i128::try_from(&value).map_or_else(|_| Repr::Large(value.into()), Repr::Small))
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident = $small:expr;)*) => {$(
        impl $operator for &Int {
            type Output = Int;

            #[inline]
            fn $method(self, other: &Int) -> Int {
                let small = self.to_i128().zip(other.to_i128()).and_then(|(a, b)| $small(a, b));
                small.map_or_else(|| self.to_bigint().$method(other.to_bigint()).into(), Int::from)
            }
        }
    )*};
}
operators! {
    Add::add = i128::checked_add;
    Sub::sub = i128::checked_sub;
    Mul::mul = i128::checked_mul;
    Div::div = i128::checked_div;
    Rem::rem = i128::checked_rem;
    BitAnd::bitand = |a: i128, b: i128| Some(a & b);
    BitOr::bitor = |a: i128, b: i128| Some(a | b);
    BitXor::bitxor = |a: i128, b: i128| Some(a ^ b);
}

impl Not for &Int {
    type Output = Int;

    fn not(self) -> Int {
        &Int::from(-1) - self
    }
}

impl Shl<u64> for &Int {
    type Output = Int;

    fn shl(self, count: u64) -> Int {
        match self.0 {
            Repr::Small(value) if self.significant_bits().saturating_add(count) < 128 => {
                (value << count).into()
            }
            _ => (self.to_bigint() << count).into(),
        }
    }
}

/// Rounds down.
impl Shr<u64> for &Int {
    type Output = Int;

    fn shr(self, count: u64) -> Int {
        match &self.0 {
            Repr::Small(value) => (value >> count.min(127)).into(),
            Repr::Large(value) => (&**value >> count.min(value.bits())).into(),
        }
    }
}

impl Ord for Int {
    fn cmp(&self, other: &Int) -> std::cmp::Ordering {
        match (&self.0, &other.0) {
            (Repr::Small(a), Repr::Small(b)) => a.cmp(b),
            _ => self.to_bigint().cmp(&other.to_bigint()),
        }
    }
}

impl PartialOrd for Int {
    fn partial_cmp(&self, other: &Int) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Int {
    type Err = ParseBigIntError;

    fn from_str(text: &str) -> Result<Int, ParseBigIntError> {
        text.parse::<i128>().map(Int::from).or_else(|_| text.parse::<BigInt>().map(Int::from))
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Repr::Small(value) => value.fmt(f),
            Repr::Large(value) => value.fmt(f),
        }
    }
}

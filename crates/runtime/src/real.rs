//! The floating-point types, and the way kernels are compiled once for each.

use crate::Element;
use crate::simd::Vectorized;
use std::fmt::{Debug, Display};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

/// `f32` or `f64`.
pub trait Real:
    Element
    + Debug
    + Display
    + Default
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + Vectorized
    + crate::exact::Compiled<Self>
    + crate::linalg::Compiled<Self>
    + crate::math::Compiled<Self>
    + crate::random::Compiled<Self>
    + crate::sum::Compiled<Self>
{
    const ZERO: Self;
    const ONE: Self;
    const NAN: Self;
    const INFINITY: Self;
    /// The gap between 1 and the next number.
    const EPSILON: Self;
    /// The least positive normal number.
    const MIN_POSITIVE: Self;
    /// The bits of the significand that are stored.
    const FRACTION_BITS: u32;

    /// The nearest number of this type.
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    /// Ignores a NaN.
    fn max(self, other: Self) -> Self;
    fn is_nan(self) -> bool;
    fn is_finite(self) -> bool;
}

macro_rules! real {
    ($float:ident) => {
        real!($float: abs() -> Self, sqrt() -> Self, max(other) -> Self, is_nan() -> bool, is_finite() -> bool);
    };
    ($float:ident: $($method:ident($($argument:ident)?) -> $result:ty),*) => {
        impl Real for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const NAN: Self = $float::NAN;
            const INFINITY: Self = $float::INFINITY;
            const EPSILON: Self = $float::EPSILON;
            const MIN_POSITIVE: Self = $float::MIN_POSITIVE;
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            $(#[inline(always)]
            fn $method(self $(, $argument: Self)?) -> $result {
                $float::$method(self $(, $argument)?)
            })*
        }
    };
}

real!(f32);
real!(f64);

/// Declares a module's public functions over `T: Real`, each forwarding to the generic function after its `=`.
///
/// A generic function is compiled again by every crate that calls it, at that crate's optimization level.
/// These go through a trait instead, so that the kernels are compiled here and nowhere else.
macro_rules! entry_points {
    ($($(#[$doc:meta])* pub fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $target:path;)*) => {
        #[doc(hidden)]
        pub trait Compiled<T> {
            $(fn $name($($argument: $type),*) $(-> $result)?;)*
        }

        $($(#[$doc])*
        #[inline]
        pub fn $name<T: $crate::Real>($($argument: $type),*) $(-> $result)? {
            <T as Compiled<T>>::$name($($argument),*)
        })*

        entry_points!(@for f32 $($name($($argument: $type),*) $(-> $result)? = $target;)*);
        entry_points!(@for f64 $($name($($argument: $type),*) $(-> $result)? = $target;)*);
    };
    (@for $float:ident $($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $target:path;)*) => {
        const _: () = {
            type T = $float;
            impl Compiled<T> for T {
                $(#[inline(never)]
                fn $name($($argument: $type),*) $(-> $result)? {
                    $target($($argument),*)
                })*
            }
        };
    };
}

pub(crate) use entry_points;

//! The table of element-wise primitives: one entry says all there is to know about each.
//!
//! An engine that has no instruction for a primitive calls the function in its entry.

use super::Calculus;
use super::polygamma::polygamma;
use super::slope::{A, B, Slope, Term, Y, choose, of, over, steep, times};
use crate::Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
use crate::Trap;
use Primitive::*;
use runtime::Real;
use runtime::math::{self, Function};
use std::f64::consts::FRAC_2_SQRT_PI;

/// What is known of every element of a value that is not NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    #[default]
    Any,
    NotNegative,
    Positive,
}

#[derive(Clone, Copy)]
pub enum RealRule {
    /// In both precisions. A unary primitive ignores the second argument.
    Formula(extern "C" fn(f64, f64) -> f64, extern "C" fn(f32, f32) -> f32),
    /// Also has a kernel for whole slices.
    Library(Function),
}

type IntRule = fn(i64, i64) -> Result<i64, Trap>;

pub struct Definition {
    pub name: &'static str,
    pub arity: usize,
    pub real: Option<RealRule>,
    pub int: Option<IntRule>,
    /// A real argument below this is an error.
    pub lowest_argument: Option<f64>,
    pub sign: fn(Sign, Sign) -> Sign,
    /// For the first operands; the result does not change with the others.
    pub slopes: fn() -> Vec<Slope>,
}

/// The constant exponents that `pow` computes by multiplying, so that doing so inline keeps every bit.
pub const EXPANDED_POWERS: [f64; 5] = [-1.0, 1.0, 2.0, 3.0, 4.0];

macro_rules! real {
    (|$a:ident, $b:pat_param| $body:expr) => {{
        extern "C" fn wide($a: f64, $b: f64) -> f64 {
            $body
        }
        extern "C" fn narrow($a: f32, $b: f32) -> f32 {
            $body
        }
        Some(RealRule::Formula(wide, narrow))
    }};
}

macro_rules! primitives {
    ($($(#[$doc:meta])* $variant:ident = $definition:expr => $slopes:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Primitive { $($(#[$doc])* $variant),* }

        impl Primitive {
            pub const ALL: &[Primitive] = &[$(Primitive::$variant),*];

            pub fn definition(self) -> &'static Definition {
                static TABLE: &[Definition] = &[$(Definition { slopes: || $slopes.into(), ..$definition }),*];
                &TABLE[self as usize]
            }
        }
    };
}

const fn entry(
    name: &'static str,
    arity: usize,
    real: Option<RealRule>,
    int: Option<IntRule>,
    sign: fn(Sign, Sign) -> Sign,
) -> Definition {
    Definition { name, arity, real, int, lowest_argument: None, sign, slopes: Vec::new }
}

const fn library(name: &'static str, function: Function, sign: fn(Sign, Sign) -> Sign) -> Definition {
    entry(name, 1, Some(RealRule::Library(function)), None, sign)
}

const fn integer(name: &'static str, arity: usize, rule: IntRule) -> Definition {
    entry(name, arity, None, Some(rule), any)
}

const fn from(lowest: f64, definition: Definition) -> Definition {
    Definition { lowest_argument: Some(lowest), ..definition }
}

primitives! {
    Add = entry("add", 2, real!(|a, b| a + b), Some(|a, b| fits("add", a.checked_add(b))), sum_sign)
        => [times(1.0), times(1.0)];
    Subtract = entry("sub", 2, real!(|a, b| a - b), Some(|a, b| fits("sub", a.checked_sub(b))), any)
        => [times(1.0), times(-1.0)];
    Multiply = entry("mul", 2, real!(|a, b| a * b), Some(|a, b| fits("mul", a.checked_mul(b))), Sign::min)
        => [times(B), times(A)];
    /// A scalar times an array. Unlike `Multiply`, it is part of a matrix chain and its zeros are structural.
    Scale = entry("scale", 2, real!(|a, b| a * b), Some(|a, b| fits("mul", a.checked_mul(b))), Sign::min)
        => [times(B), times(A)];
    Divide = entry("divide", 2, real!(|a, b| a / b), None, Sign::min) => [over(B), steep(-Y / B)];
    Power = entry("pow", 2, real!(|a, b| match b {
        -1.0 => 1.0 / a,
        1.0 => a,
        2.0 => a * a,
        3.0 => a * a * a,
        4.0 => (a * a) * (a * a),
        _ => math::pow(a, b),
    }), Some(int_power), |base, _| base) => [
        steep(of(Calculus::Weigh, [B, of(Power, [A, B - 1.0])])),
        steep(Y * of(Log, [choose(A.is(Less, 0.0), f64::NAN, choose(A.is(Equal, 0.0), 1.0, A))])),
    ];
    Negate = entry("neg", 1, real!(|a, _| -a), Some(|a, _| fits("neg", a.checked_neg())), any)
        => [times(-1.0)];
    Abs = entry("abs", 1, real!(|a, _| a.abs()), Some(|a, _| fits("abs", a.checked_abs())), magnitude)
        => [times(choose(A.is(Less, 0.0), -1.0, 1.0)).only_where(A.is(NotEqual, 0.0))];
    /// Like `Max`, it passes on NaN and orders -0 below +0.
    Min = entry("min", 2,
        real!(|a, b| if a < b || a.is_nan() || (a == b && a.is_sign_negative()) { a } else { b }),
        Some(|a, b| Ok(a.min(b))), Sign::min)
        => [times(1.0).only_where(A.is(Less, B)), times(1.0).only_where(A.is(GreaterOrEqual, B))];
    Max = entry("max", 2,
        real!(|a, b| if a > b || a.is_nan() || (a == b && a.is_sign_positive()) { a } else { b }),
        Some(|a, b| Ok(a.max(b))), Sign::max)
        => [times(1.0).only_where(A.is(Greater, B)), times(1.0).only_where(A.is(LessOrEqual, B))];
    Floor = entry("floor", 1, real!(|a, _| a.floor()), Some(|a, _| Ok(a)), rounded_sign) => [];
    Ceil = entry("ceil", 1, real!(|a, _| a.ceil()), Some(|a, _| Ok(a)), rounded_sign) => [];
    Round = entry("round", 1, real!(|a, _| a.round_ties_even()), Some(|a, _| Ok(a)), rounded_sign) => [];
    Sqrt = from(0.0, entry("sqrt", 1, real!(|a, _| a.sqrt()), None, magnitude)) => [over(Y + Y)];
    Exp = library("exp", Function::Exp, |_, _| Sign::NotNegative) => [steep(Y)];
    Expm1 = library("expm1", Function::Expm1, |a, _| a) => [steep(of(Exp, [A]))];
    Log = from(0.0, library("log", Function::Log, any)) => [over(in_domain(Log))];
    Log1p = from(-1.0, library("log1p", Function::Log1p, |a, _| a)) => [over(1.0 + in_domain(Log1p))];
    Sin = library("sin", Function::Sin, any) => [times(of(Cos, [A]))];
    Cos = library("cos", Function::Cos, any) => [times(-of(Sin, [A]))];
    Tan = library("tan", Function::Tan, any) => [times(1.0 + Y * Y)];
    Asin = library("asin", Function::Asin, |a, _| a) => [over(cosine_of_arcsine())];
    Acos = library("acos", Function::Acos, |_, _| Sign::NotNegative) => [over(-cosine_of_arcsine())];
    Atan = library("atan", Function::Atan, |a, _| a) => [times(1.0 / (1.0 + A * A))];
    Tanh = library("tanh", Function::Tanh, |a, _| a) => [times(1.0 - Y * Y)];
    Erf = library("erf", Function::Erf, |a, _| a) => [times(FRAC_2_SQRT_PI * of(Exp, [-A * A]))];
    Lgamma = library("lgamma", Function::Lgamma, any) => [steep(of(Polygamma, [A, 0.0.into()]))];
    /// The second operand is a whole constant: 0 for the derivative of `lgamma`, 1 for the next.
    Polygamma = entry("polygamma", 2, real!(|a, b| Real::from_f64(polygamma(a.to_f64(), b.to_f64()))), None, any)
        => [steep(of(Polygamma, [A, B + 1.0]))];
    Atan2 = entry("atan2", 2, real!(|a, b| math::atan2(a, b)), None, any)
        => [B, -A].map(|side| steep(side / of(Hypot, [A, B]) / of(Hypot, [A, B])));
    Hypot = entry("hypot", 2, real!(|a, b| math::hypot(a, b)), None, |a, b| magnitude(a.max(b), b))
        => [A, B].map(|side| times(side / choose(Y.is(Equal, 0.0), 1.0, Y)).only_where(Y.is(NotEqual, 0.0)));
    Div = entry("div", 2, real!(|a, b| {
        let remainder = math::fmod(a, b);
        let borrow = if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) { 1.0 } else { 0.0 };
        if b == 0.0 { a / b } else { ((a - remainder) / b).round() - borrow }
    }), Some(|a, b| Ok(quotient("div", a, b)? - i64::from(borrows(a, b)))), any) => [];
    Mod = entry("mod", 2, real!(|a, b| match math::fmod(a, b) {
        zero @ 0.0 => zero.copysign(b),
        remainder if (remainder < 0.0) != (b < 0.0) => remainder + b,
        remainder => remainder,
    }), Some(|a, b| Ok(remainder(a, b)? + if borrows(a, b) { b } else { 0 })), any)
        => [times(1.0), steep(-of(Div, [A, B]))];
    Quot = entry("quot", 2,
        real!(|a, b| if b == 0.0 { a / b } else { ((a - math::fmod(a, b)) / b).round() }),
        Some(|a, b| quotient("quot", a, b)), any) => [];
    Rem = entry("rem", 2, real!(|a, b| math::fmod(a, b)), Some(remainder), any)
        => [times(1.0), steep(-of(Quot, [A, B]))];
    /// Like the next two, it also serves booleans.
    BitAnd = integer("bitand", 2, |a, b| Ok(a & b)) => [];
    BitOr = integer("bitor", 2, |a, b| Ok(a | b)) => [];
    BitXor = integer("bitxor", 2, |a, b| Ok(a ^ b)) => [];
    BitNot = integer("bitnot", 1, |a, _| Ok(!a)) => [];
    ShiftLeft = integer("shl", 2, |a, b| fits("shl", i64::try_from(i128::from(a) << count(b)?.min(64)).ok()))
        => [];
    ShiftRight = integer("shr", 2, |a, b| Ok(a >> count(b)?.min(63))) => [];
    RotateLeft = integer("rotl", 2, |a, b| Ok(a.rotate_left((b & 63) as u32))) => [];
    RotateRight = integer("rotr", 2, |a, b| Ok(a.rotate_right((b & 63) as u32))) => [];
    CountOnes = integer("popcount", 1, |a, _| Ok(a.count_ones().into())) => [];
    LeadingZeros = integer("clz", 1, |a, _| Ok(a.leading_zeros().into())) => [];
    TrailingZeros = integer("ctz", 1, |a, _| Ok(a.trailing_zeros().into())) => [];
    WrappingAdd = integer("wrapping_add", 2, |a, b| Ok(a.wrapping_add(b))) => [];
    WrappingSubtract = integer("wrapping_sub", 2, |a, b| Ok(a.wrapping_sub(b))) => [];
    WrappingMultiply = integer("wrapping_mul", 2, |a, b| Ok(a.wrapping_mul(b))) => [];
    /// Reduces to BAGL's 63 bits.
    Wrap63 = integer("wrap63", 1, |a, _| Ok((a << 1) >> 1)) => [];
}

impl Primitive {
    /// The error for a real argument below [`Definition::lowest_argument`].
    pub fn domain_trap(self) -> Trap {
        Trap::Negative(if self == Primitive::Log1p { "log1p: log" } else { self.definition().name })
    }
}

fn in_domain(primitive: Primitive) -> Term {
    of(Calculus::InDomain(primitive), [A])
}

/// NaN outside the domain, like the functions themselves.
fn cosine_of_arcsine() -> Term {
    let square = || (1.0 - A) * (1.0 + A);
    of(Sqrt, [choose(square().is(Less, 0.0), f64::NAN, square())])
}

fn any(_: Sign, _: Sign) -> Sign {
    Sign::Any
}

fn sum_sign(a: Sign, b: Sign) -> Sign {
    if a.min(b) == Sign::Any { Sign::Any } else { a.max(b) }
}

fn magnitude(a: Sign, _: Sign) -> Sign {
    a.max(Sign::NotNegative)
}

fn rounded_sign(a: Sign, _: Sign) -> Sign {
    a.min(Sign::NotNegative)
}

fn fits(name: &'static str, result: Option<i64>) -> Result<i64, Trap> {
    result.ok_or(Trap::Overflow(name))
}

fn count(value: i64) -> Result<u64, Trap> {
    u64::try_from(value).map_err(|_| Trap::NegativeCount)
}

fn int_power(base: i64, exponent: i64) -> Result<i64, Trap> {
    // Past 64 only 0, 1 and -1 fit, and for them only the parity matters.
    let exponent = count(exponent)?;
    fits("pow", base.checked_pow(exponent.min(64 + exponent % 2) as u32))
}

fn quotient(name: &'static str, a: i64, b: i64) -> Result<i64, Trap> {
    if b == 0 { Err(Trap::DivisionByZero) } else { fits(name, a.checked_div(b)) }
}

fn remainder(a: i64, b: i64) -> Result<i64, Trap> {
    if b == 0 { Err(Trap::DivisionByZero) } else { Ok(a.wrapping_rem(b)) }
}

/// Whether rounding the quotient down differs from rounding it toward zero.
fn borrows(a: i64, b: i64) -> bool {
    a.wrapping_rem(b) != 0 && (a < 0) != (b < 0)
}

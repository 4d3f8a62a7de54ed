//! The table of element-wise primitives: one entry says all there is to know about each.
//!
//! An engine that has no instruction for a primitive calls the function in its entry.

use super::Calculus;
use super::polygamma::polygamma;
use super::slope::{A, B, Slope, Term, Y, choose, of, over, steep, times};
use crate::Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
use crate::integer::{Calculated, Calculator};
use crate::range::rules::{self, any, monotonic, rounded};
use crate::{Element, Fault, Number, Range, Trap};
use Primitive::*;
use const_arith::Operation::*;
use runtime::Real;
use runtime::math::{self, Function};
use std::f64::consts::FRAC_2_SQRT_PI;

const INF: f64 = f64::INFINITY;

#[derive(Clone, Copy)]
pub enum RealRule {
    /// In both precisions. A unary primitive ignores the second argument.
    Formula(extern "C" fn(f64, f64) -> f64, extern "C" fn(f32, f32) -> f32),
    /// Also has a kernel for whole slices.
    Library(Function),
}

/// What an integer primitive asks of its second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Second {
    Any,
    /// Not 0.
    Divisor,
    /// Not negative.
    Count,
}

type IntFormula = fn(Calculator, i128, i128) -> Calculated;

#[derive(Clone, Copy)]
pub struct IntRule {
    formula: IntFormula,
    pub second: Second,
    /// Whether the exact result may not fit, and whether it then wraps around.
    overflows: bool,
    wraps: bool,
}

impl IntRule {
    pub fn can_fail(self) -> bool {
        (self.overflows && !self.wraps) || self.second != Second::Any
    }
}

/// See [`rules`] for what these take and give.
type RangeRule = fn(Range, Range, Element) -> Range;

/// How a MatrixLang program reaches a primitive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    ByName,
    /// By an operator, through another built-in, or not at all.
    Otherwise,
}

pub struct Definition {
    pub name: &'static str,
    pub call: Call,
    /// The function of `<math.h>` that gives it on doubles. Without one, exported C has code of its own.
    pub c_function: Option<&'static str>,
    pub arity: usize,
    pub real: Option<RealRule>,
    pub int: Option<IntRule>,
    /// A real argument below this is an error.
    pub lowest_argument: Option<f64>,
    range: RangeRule,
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
    ($($(#[$doc:meta])* $variant:ident($call:ident, $c_function:expr) = $definition:expr => $slopes:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Primitive { $($(#[$doc])* $variant),* }

        impl Primitive {
            pub const ALL: &[Primitive] = &[$(Primitive::$variant),*];

            pub fn definition(self) -> &'static Definition {
                static TABLE: &[Definition] = &[$(Definition {
                    call: Call::$call,
                    c_function: $c_function,
                    slopes: || $slopes.into(),
                    ..$definition
                }),*];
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
    range: RangeRule,
) -> Definition {
    Definition {
        name,
        arity,
        real,
        int,
        lowest_argument: None,
        range,
        slopes: Vec::new,
        call: Call::Otherwise,
        c_function: None,
    }
}

const fn library(name: &'static str, function: Function, range: RangeRule) -> Definition {
    entry(name, 1, Some(RealRule::Library(function)), None, range)
}

/// A library function that is monotonic, defined up to the first magnitude, and never beyond the second.
macro_rules! monotonic {
    ($name:literal, $function:ident, $domain:expr, $reach:expr) => {
        library($name, Function::$function, |a, _, element| {
            monotonic(Function::$function, $domain, $reach, a, element)
        })
    };
}

const fn fitting(second: Second, formula: IntFormula) -> Option<IntRule> {
    Some(IntRule { formula, second, overflows: false, wraps: false })
}

const fn checked(second: Second, formula: IntFormula) -> Option<IntRule> {
    Some(IntRule { formula, second, overflows: true, wraps: false })
}

const fn bitwise(name: &'static str, arity: usize, formula: IntFormula, range: RangeRule) -> Definition {
    entry(name, arity, None, fitting(Second::Any, formula), range)
}

const fn wrapping(
    name: &'static str,
    arity: usize,
    checked: Option<IntRule>,
    range: RangeRule,
) -> Definition {
    entry(name, arity, None, Some(IntRule { wraps: true, ..checked.unwrap() }), range)
}

const ADD: Option<IntRule> = checked(Second::Any, |it, a, b| it.apply([SAdd, UAdd], a, b));
const SUBTRACT: Option<IntRule> = checked(Second::Any, |it, a, b| it.apply([SSub, USub], a, b));
const MULTIPLY: Option<IntRule> = checked(Second::Any, |it, a, b| it.apply([SMul, UMul], a, b));
const POWER: Option<IntRule> = checked(Second::Count, Calculator::power);
const NEGATE: Option<IntRule> = checked(Second::Any, |it, a, _| it.negate(a));
const ABS: Option<IntRule> = checked(Second::Any, |it, a, b| it.apply([SAbs, UNarrow], a, b));
const DIV: Option<IntRule> = checked(Second::Divisor, |it, a, b| it.apply([SDiv, UDiv], a, b));
const QUOT: Option<IntRule> = checked(Second::Divisor, |it, a, b| it.apply([SQuot, UDiv], a, b));
const SHIFT_LEFT: Option<IntRule> = checked(Second::Count, |it, a, b| it.apply([SShL, UShL], a, b));
const UNCHANGED: Option<IntRule> = fitting(Second::Any, |_, a, _| Ok(a));

const fn from(lowest: f64, definition: Definition) -> Definition {
    Definition { lowest_argument: Some(lowest), ..definition }
}

primitives! {
    Add(Otherwise, None) = entry("add", 2, real!(|a, b| a + b), ADD, rules::add)
        => [times(1.0), times(1.0)];
    Subtract(Otherwise, None) = entry("sub", 2, real!(|a, b| a - b), SUBTRACT, rules::subtract)
        => [times(1.0), times(-1.0)];
    Multiply(Otherwise, None) = entry("mul", 2, real!(|a, b| a * b), MULTIPLY, rules::multiply)
        => [times(B), times(A)];
    /// A scalar times an array. Unlike `Multiply`, it is part of a matrix chain and its zeros are structural.
    Scale(Otherwise, None) = entry("scale", 2, real!(|a, b| a * b), MULTIPLY, rules::multiply)
        => [times(B), times(A)];
    Divide(Otherwise, None) = entry("divide", 2, real!(|a, b| a / b), None, rules::divide) => [over(B), steep(-Y / B)];
    Power(Otherwise, Some("pow")) = entry("pow", 2, real!(|a, b| match b {
        -1.0 => 1.0 / a,
        1.0 => a,
        2.0 => a * a,
        3.0 => a * a * a,
        4.0 => (a * a) * (a * a),
        _ => math::pow(a, b),
    }), POWER, rules::power) => [
        steep(of(Calculus::Weigh, [B, of(Power, [A, B - 1.0])])),
        steep(Y * of(Log, [choose(A.is(Less, 0.0), f64::NAN, choose(A.is(Equal, 0.0), 1.0, A))])),
    ];
    Negate(Otherwise, None) = entry("neg", 1, real!(|a, _| -a), NEGATE, rules::negate)
        => [times(-1.0)];
    Abs(ByName, Some("fabs")) = entry("abs", 1, real!(|a, _| a.abs()), ABS, rules::abs)
        => [times(choose(A.is(Less, 0.0), -1.0, 1.0)).only_where(A.is(NotEqual, 0.0))];
    /// Like `Max`, it passes on NaN and orders -0 below +0.
    Min(Otherwise, None) = entry("min", 2,
        real!(|a, b| if a < b || a.is_nan() || (a == b && a.is_sign_negative()) { a } else { b }),
        fitting(Second::Any, |_, a, b| Ok(a.min(b))), rules::min)
        => [times(1.0).only_where(A.is(Less, B)), times(1.0).only_where(A.is(GreaterOrEqual, B))];
    Max(Otherwise, None) = entry("max", 2,
        real!(|a, b| if a > b || a.is_nan() || (a == b && a.is_sign_positive()) { a } else { b }),
        fitting(Second::Any, |_, a, b| Ok(a.max(b))), rules::max)
        => [times(1.0).only_where(A.is(Greater, B)), times(1.0).only_where(A.is(LessOrEqual, B))];
    Floor(ByName, Some("floor")) = entry("floor", 1, real!(|a, _| a.floor()), UNCHANGED, |a, _, _| rounded(a, f64::floor)) => [];
    Ceil(ByName, Some("ceil")) = entry("ceil", 1, real!(|a, _| a.ceil()), UNCHANGED, |a, _, _| rounded(a, f64::ceil)) => [];
    Round(ByName, Some("rint")) = entry("round", 1, real!(|a, _| a.round_ties_even()), UNCHANGED,
        |a, _, _| rounded(a, f64::round_ties_even)) => [];
    Sqrt(ByName, Some("sqrt")) = from(0.0, entry("sqrt", 1, real!(|a, _| a.sqrt()), None, rules::root)) => [over(Y + Y)];
    Exp(ByName, Some("exp")) = monotonic!("exp", Exp, INF, INF) => [steep(Y)];
    Expm1(ByName, Some("expm1")) = monotonic!("expm1", Expm1, INF, INF) => [steep(of(Exp, [A]))];
    Log(ByName, Some("log")) = from(0.0, monotonic!("log", Log, INF, INF)) => [over(in_domain(Log))];
    Log1p(ByName, Some("log1p")) = from(-1.0, monotonic!("log1p", Log1p, INF, INF)) => [over(1.0 + in_domain(Log1p))];
    Sin(ByName, Some("sin")) = library("sin", Function::Sin, rules::wave) => [times(of(Cos, [A]))];
    Cos(ByName, Some("cos")) = library("cos", Function::Cos, rules::wave) => [times(-of(Sin, [A]))];
    Tan(ByName, Some("tan")) = library("tan", Function::Tan, any) => [times(1.0 + Y * Y)];
    Asin(ByName, Some("asin")) = monotonic!("asin", Asin, 1.0, INF) => [over(cosine_of_arcsine())];
    Acos(ByName, Some("acos")) = monotonic!("acos", Acos, 1.0, INF) => [over(-cosine_of_arcsine())];
    Atan(ByName, Some("atan")) = monotonic!("atan", Atan, INF, INF) => [times(1.0 / (1.0 + A * A))];
    Tanh(ByName, Some("tanh")) = monotonic!("tanh", Tanh, INF, 1.0) => [times(1.0 - Y * Y)];
    /// Its slope is not written with `1 - Y`, which loses every digit as `Y` nears 1.
    Sigmoid(ByName, None) = monotonic!("sigmoid", Sigmoid, INF, 1.0) => [times(Y * of(Sigmoid, [-A]))];
    Erf(ByName, Some("erf")) = monotonic!("erf", Erf, INF, 1.0) => [times(FRAC_2_SQRT_PI * of(Exp, [-A * A]))];
    Lgamma(ByName, Some("lgamma")) = library("lgamma", Function::Lgamma, any) => [steep(of(Polygamma, [A, 0.0.into()]))];
    /// The second operand is a whole constant: 0 for the derivative of `lgamma`, 1 for the next.
    Polygamma(Otherwise, None) = entry("polygamma", 2, real!(|a, b| Real::from_f64(polygamma(a.to_f64(), b.to_f64()))), None, any)
        => [steep(of(Polygamma, [A, B + 1.0]))];
    Cbrt(ByName, Some("cbrt")) = entry("cbrt", 1, real!(|a, _| Real::from_f64(libm::cbrt(a.to_f64()))), None,
        |a, _, element| rules::increasing(libm::cbrt, a, element)) => [over(3.0 * Y * Y)];
    Atan2(ByName, Some("atan2")) = entry("atan2", 2, real!(|a, b| math::atan2(a, b)), None, rules::angle)
        => [B, -A].map(|side| steep(side / of(Hypot, [A, B]) / of(Hypot, [A, B])));
    Hypot(ByName, Some("hypot")) = entry("hypot", 2, real!(|a, b| math::hypot(a, b)), None, rules::hypot)
        => [A, B].map(|side| times(side / choose(Y.is(Equal, 0.0), 1.0, Y)).only_where(Y.is(NotEqual, 0.0)));
    Div(ByName, None) = entry("div", 2, real!(|a, b| {
        let remainder = math::fmod(a, b);
        let borrow = if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) { 1.0 } else { 0.0 };
        if b == 0.0 { a / b } else { ((a - remainder) / b).round() - borrow }
    }), DIV, rules::floored_quotient) => [];
    Mod(ByName, None) = entry("mod", 2, real!(|a, b| match math::fmod(a, b) {
        zero @ 0.0 => zero.copysign(b),
        remainder if (remainder < 0.0) != (b < 0.0) => remainder + b,
        remainder => remainder,
    }), fitting(Second::Divisor, |it, a, b| it.apply([SMod, UMod], a, b)), rules::modulo)
        => [times(1.0), steep(-of(Div, [A, B]))];
    Quot(ByName, None) = entry("quot", 2,
        real!(|a, b| if b == 0.0 { a / b } else { ((a - math::fmod(a, b)) / b).round() }),
        QUOT, rules::truncated_quotient) => [];
    Rem(ByName, Some("fmod")) = entry("rem", 2, real!(|a, b| math::fmod(a, b)),
        fitting(Second::Divisor, |it, a, b| it.apply([SRem, UMod], a, b)), rules::remainder)
        => [times(1.0), steep(-of(Quot, [A, B]))];
    /// Like the next two, it also serves booleans.
    BitAnd(ByName, None) = bitwise("bitand", 2, |it, a, b| it.on_bits(BAnd, a, b), rules::bit_and) => [];
    BitOr(ByName, None) = bitwise("bitor", 2, |it, a, b| it.on_bits(BOr, a, b), rules::bit_or) => [];
    BitXor(ByName, None) = bitwise("bitxor", 2, |it, a, b| it.on_bits(BXor, a, b), rules::bit_or) => [];
    BitNot(ByName, None) = bitwise("bitnot", 1, |it, a, b| it.on_bits(BNot, a, b), rules::bit_not) => [];
    ShiftLeft(ByName, None) = entry("shl", 2, None, SHIFT_LEFT, rules::shift_left) => [];
    ShiftRight(ByName, None) = entry("shr", 2, None,
        fitting(Second::Count, |it, a, b| it.apply([SShR, UShR], a, b)), rules::shift_right) => [];
    RotateLeft(ByName, None) = bitwise("rotl", 2, |it, a, b| it.rotate(BRotateL, a, b), any) => [];
    RotateRight(ByName, None) = bitwise("rotr", 2, |it, a, b| it.rotate(BRotateR, a, b), any) => [];
    CountOnes(ByName, None) = bitwise("popcount", 1, |it, a, b| it.on_bits(BCountOnes, a, b), rules::bit_count) => [];
    LeadingZeros(ByName, None) = bitwise("clz", 1, |it, a, b| it.on_bits(BCountLeadingZeros, a, b), rules::bit_count) => [];
    TrailingZeros(ByName, None) = bitwise("ctz", 1, |it, a, b| it.on_bits(BCountTrailingZeros, a, b), rules::bit_count) => [];
    WrappingAdd(Otherwise, None) = wrapping("wrapping_add", 2, ADD, rules::add) => [];
    WrappingSubtract(Otherwise, None) = wrapping("wrapping_sub", 2, SUBTRACT, rules::subtract) => [];
    WrappingMultiply(Otherwise, None) = wrapping("wrapping_mul", 2, MULTIPLY, rules::multiply) => [];
    WrappingPower(Otherwise, None) = wrapping("wrapping_pow", 2, POWER, rules::power) => [];
    WrappingNegate(Otherwise, None) = wrapping("wrapping_neg", 1, NEGATE, rules::negate) => [];
    WrappingAbs(Otherwise, None) = wrapping("wrapping_abs", 1, ABS, rules::abs) => [];
    WrappingDiv(Otherwise, None) = wrapping("wrapping_div", 2, DIV, rules::floored_quotient) => [];
    WrappingQuot(Otherwise, None) = wrapping("wrapping_quot", 2, QUOT, rules::truncated_quotient) => [];
    WrappingShiftLeft(Otherwise, None) = wrapping("wrapping_shl", 2, SHIFT_LEFT, rules::shift_left) => [];
    /// Reduces to BAGL's 63 bits.
    Wrap63(Otherwise, None) = bitwise("wrap63", 1, |_, a, _| Calculator::BAGL.narrow(a), rules::wrap63) => [];
}

impl Primitive {
    /// The same on integers, but wrapping around where this overflows.
    pub fn wrapping(self) -> Primitive {
        match self {
            Add => WrappingAdd,
            Subtract => WrappingSubtract,
            Multiply | Scale => WrappingMultiply,
            Power => WrappingPower,
            Negate => WrappingNegate,
            Abs => WrappingAbs,
            Div => WrappingDiv,
            Quot => WrappingQuot,
            ShiftLeft => WrappingShiftLeft,
            other => other,
        }
    }

    pub fn wraps(self) -> bool {
        self.definition().int.is_some_and(|rule| rule.wraps)
    }

    /// On two words of an integer element, of which a unary primitive ignores the second.
    ///
    /// # Panics
    /// If the primitive is not defined on integers.
    pub fn on_ints(self, element: Element, a: i64, b: i64) -> Result<i64, Fault> {
        let Definition { name, arity, int, .. } = if self == Scale { Multiply } else { self }.definition();
        let rule = int.expect("the verifier checked the element");
        let calculator = Calculator::of(element, rule.wraps);
        let (first, second) = (calculator.integer.value(a), calculator.integer.value(b));
        let trap = match rule.second {
            Second::Count if second < 0 => Trap::NegativeCount,
            _ => match (rule.formula)(calculator, first, second) {
                Ok(result) => return Ok(result as i64),
                Err(const_arith::Error::DivisionByZero) => Trap::DivisionByZero,
                Err(_) => Trap::Overflow(name, element),
            },
        };
        Err(trap.fault(&[a, b].map(|word| Number::of_word(element, word))[..*arity]))
    }

    /// The results on operands in these ranges, before they are [fitted](Range::fitted) to the element.
    /// A unary primitive takes its operand twice.
    pub fn range(self, a: Range, b: Range, element: Element) -> Range {
        let definition = self.definition();
        let a =
            definition.lowest_argument.map_or(a, |lowest| a.meet(Range::between(lowest, INF).or_nan(true)));
        if a.is_empty() || b.is_empty() {
            return Range::EMPTY;
        }
        // Some primitives give numbers even for an operand that is always NaN.
        let [a, b] =
            [a, b].map(|it| if it.has_numbers() { it } else { Range::between(0.0, INF).or_nan(true) });
        (definition.range)(a, b, element).or_nan(a.may_be_nan || b.may_be_nan)
    }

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

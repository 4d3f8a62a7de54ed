//! The semantics: each operation is computed exactly, and then fitted to its range.

use crate::{Int, Operation, Width};
use std::fmt;
use std::marker::PhantomData;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    Overflow,
    DivisionByZero,
    /// The operand at this position is outside its [`Domain`](crate::Domain). Only [`Checked`] says so.
    Argument(usize),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Overflow => f.write_str("the result does not fit"),
            Error::DivisionByZero => f.write_str("division by zero"),
            Error::Argument(position) => write!(f, "operand {} is out of range", position + 1),
        }
    }
}

impl std::error::Error for Error {}

/// What becomes of a result that does not fit.
pub trait Overflow {
    const WRAPS: bool;
}

/// Keeps the lowest bits.
pub struct Wrapping;

/// Gives [`Error::Overflow`].
pub struct Trapping;

impl Overflow for Wrapping {
    const WRAPS: bool = true;
}

impl Overflow for Trapping {
    const WRAPS: bool = false;
}

pub trait Arithmetic {
    /// A unary operation ignores `b`. An operand outside its domain gives an unspecified result, but no panic.
    fn apply(operation: Operation, width: Width, a: &Int, b: &Int) -> Result<Int, Error>;
}

/// Arithmetic with one kind of [`Overflow`] for signed operations and one for unsigned ones.
pub struct Semantics<Signed, Unsigned = Signed>(PhantomData<(Signed, Unsigned)>);

pub type CStyle = Semantics<Wrapping, Wrapping>;
pub type SmlStyle = Semantics<Trapping, Wrapping>;

impl<Signed: Overflow, Unsigned: Overflow> Arithmetic for Semantics<Signed, Unsigned> {
    #[inline]
    fn apply(operation: Operation, width: Width, a: &Int, b: &Int) -> Result<Int, Error> {
        evaluate(operation, width, a, b, if operation.is_signed() { Signed::WRAPS } else { Unsigned::WRAPS })
    }
}

/// The same arithmetic, after a check that each operand is in its domain.
pub struct Checked<Inner>(PhantomData<Inner>);

impl<Inner: Arithmetic> Arithmetic for Checked<Inner> {
    fn apply(operation: Operation, width: Width, a: &Int, b: &Int) -> Result<Int, Error> {
        let mut operands = operation.domains().iter().zip([a, b]);
        match operands.position(|(domain, operand)| !domain.contains(width, operand)) {
            Some(position) => Err(Error::Argument(position)),
            None => Inner::apply(operation, width, a, b),
        }
    }
}

fn evaluate(operation: Operation, width: Width, a: &Int, b: &Int, wraps: bool) -> Result<Int, Error> {
    use Operation::*;
    let unsigned = |value: &Int| width.wrap(false, value.clone());
    let exact = match operation {
        SNarrow | UNarrow => a.clone(),
        ToSigned => width.wrap(true, a.clone()),
        ToUnsigned => unsigned(a),
        SAdd | UAdd => a + b,
        SSub | USub => a - b,
        SMul | UMul => product(width, a, b),
        SAbs if !a.is_negative() => a.clone(),
        SNeg | SAbs => &Int::ZERO - a,
        UNeg => unsigned(&(&Int::ZERO - a)),
        SDiv | SMod | SQuot | SRem | UDiv | UMod if b.is_zero() => return Err(Error::DivisionByZero),
        SDiv if borrows(a, b) => &(a / b) - &Int::ONE,
        SMod if borrows(a, b) => &(a % b) + b,
        SDiv | SQuot | UDiv => a / b,
        SMod | SRem | UMod => a % b,
        SShL | UShL if b.to_count() < width.bits() => a << b.to_count(),
        SShL | UShL if wraps || a.is_zero() => Int::ZERO,
        SShL | UShL => return Err(Error::Overflow),
        SShR | UShR => a >> b.to_count(),
        UEq => (unsigned(a) == unsigned(b)).into(),
        ULess => (unsigned(a) < unsigned(b)).into(),
        ULessEq => (unsigned(a) <= unsigned(b)).into(),
        BAnd => unsigned(&(a & b)),
        BOr => unsigned(&(a | b)),
        BXor => unsigned(&(a ^ b)),
        BNot => unsigned(&!a),
        BRotateL | BRotateR => {
            let (bits, count) = (unsigned(a), (b % &width.bits().into()).to_count());
            let left = if operation == BRotateL || count == 0 { count } else { width.bits() - count };
            &unsigned(&(&bits << left)) | &(&bits >> (width.bits() - left))
        }
        BCountOnes => unsigned(a).count_ones().into(),
        BCountLeadingZeros => (width.bits() - unsigned(a).significant_bits()).into(),
        BCountTrailingZeros => unsigned(a).trailing_zeros().unwrap_or(width.bits()).into(),
    };
    match operation.is_signed() {
        signed if wraps => Ok(width.wrap(signed, exact)),
        signed if width.holds(signed, &exact) => Ok(exact),
        _ => Err(Error::Overflow),
    }
}

/// The product, or where that needs the heap, a number that is as far out of range and wraps alike.
fn product(width: Width, a: &Int, b: &Int) -> Int {
    match a.to_i128().zip(b.to_i128()) {
        Some((a, b)) if width.bits() <= 64 && a.checked_mul(b).is_none() => {
            (i128::from(a.wrapping_mul(b) as u64) + (1 << 64)).into()
        }
        _ => a * b,
    }
}

/// Whether rounding the quotient down differs from rounding it toward zero.
fn borrows(a: &Int, b: &Int) -> bool {
    a.is_negative() != b.is_negative() && !(a % b).is_zero()
}

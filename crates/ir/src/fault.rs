//! What can go wrong in a run, worded once for every engine.

use crate::Element;
use runtime::OutOfMemory;
use std::fmt;
use std::sync::Arc;
use syntax::{Diagnostic, Phase, Span, format_g};

/// A number quoted in a message.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Int(i64),
    Unsigned(u64),
    Real(f64),
}

impl Number {
    pub fn of_word(element: Element, word: i64) -> Number {
        if element == Element::U64 { Number::Unsigned(word as u64) } else { Number::Int(word) }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Number::Int(value) => write!(f, "{value}"),
            Number::Unsigned(value) => write!(f, "{value}"),
            Number::Real(value) => f.write_str(&format_g(value, 6)),
        }
    }
}

/// A check that generated code can make. Each comment lists the numbers that its message quotes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Trap {
    /// The argument of the named function.
    Negative(&'static str),
    /// The argument of BAGL's `log`.
    NotPositive,
    /// The operands of the named operation.
    Overflow(&'static str, Element),
    DivisionByZero,
    /// An exponent or a shift count.
    NegativeCount,
    /// The value that cannot be converted.
    Misfit(Element),
    /// The index and the length.
    Index,
    /// The start, the slice's length and the axis's length.
    Slice,
    /// The pivot's position.
    Singular,
    /// The pivot's position.
    NotPositiveDefinite,
    Recursion,
    Interrupted,
    Message(Arc<str>),
}

impl Trap {
    pub fn wrong_closure() -> Trap {
        Trap::Message("this closure does not take and give the types of its call".into())
    }

    pub fn fault(&self, numbers: &[Number]) -> Fault {
        Fault(match (self, numbers) {
            (Trap::Negative(name), [value, ..]) => format!("{name} of a negative number: {value}"),
            (Trap::NotPositive, [value, ..]) => format!("log of a non-positive number: {value}"),
            (Trap::Overflow(name, element), operands) => {
                let operands: Vec<_> = operands.iter().map(Number::to_string).collect();
                format!(
                    "integer overflow: {name}({}) does not fit in {}",
                    operands.join(", "),
                    element.with_article()
                )
            }
            (Trap::DivisionByZero, _) => "Division by zero".into(),
            (Trap::NegativeCount, [.., count]) => {
                format!("an integer exponent or shift count must not be negative, got {count}")
            }
            (Trap::Misfit(element), [value, ..]) => {
                format!("{value} does not fit in {}", element.with_article())
            }
            (Trap::Index, [index, length, ..]) => {
                format!("index {index} is out of range for a dimension of size {length}")
            }
            (Trap::Slice, &[Number::Int(start), Number::Int(count), length, ..]) => format!(
                "slice {start}..{} is out of range for a dimension of size {length}",
                i128::from(start) + i128::from(count)
            ),
            (Trap::Singular, [pivot, size, ..]) => {
                format!("this {size}x{size} matrix is singular: pivot {pivot} is 0 to working precision")
            }
            (Trap::NotPositiveDefinite, [pivot, size, ..]) => {
                format!("this {size}x{size} matrix is not positive definite: pivot {pivot} is not positive")
            }
            (Trap::Recursion, _) => "recursion is too deep; does it ever end?".into(),
            (Trap::Interrupted, _) => "interrupted".into(),
            (Trap::Message(message), _) => message.to_string(),
            _ => unreachable!("{self:?} lacks its numbers"),
        })
    }
}

/// The message of a run-time error, which the engine places in the source.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault(pub String);

impl Fault {
    pub fn at(self, span: Span) -> Diagnostic {
        Diagnostic::error(Phase::Runtime, span, self.0)
    }
}

impl From<OutOfMemory> for Fault {
    fn from(OutOfMemory(bytes): OutOfMemory) -> Fault {
        Fault(format!("not enough memory for an array of {} GB", format_g(bytes as f64 / 1e9, 3)))
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Fault {
        Fault(format!("cannot print: {error}"))
    }
}

//! The IR as Prolog clauses, and back.
//!
//! Each region is a clause, and each instruction a goal: its destination, its type, its operands, the
//! clauses of its regions, and a list of its attributes. Arithmetic has the names that RRVM gives it.

mod read;
mod write;

pub use read::read;
pub use write::Clauses;

use crate::ops::Primitive::{self, *};
use crate::spelling::named;
use crate::{Element, Op};

/// The words whose meaning depends on the element, with the primitive on reals and on integers.
const ARITHMETIC: [(&str, Option<Primitive>, Primitive); 12] = [
    ("add", Some(Add), WrappingAdd),
    ("sub", Some(Subtract), WrappingSubtract),
    ("mul", Some(Multiply), WrappingMultiply),
    ("div", Some(Divide), WrappingQuot),
    ("floor_div", Some(Div), Div),
    ("checked_add", None, Add),
    ("checked_sub", None, Subtract),
    ("checked_mul", None, Multiply),
    ("lsh", None, WrappingShiftLeft),
    ("arsh", None, ShiftRight),
    ("and", None, BitAnd),
    ("or", None, BitOr),
];

/// The operation that a goal's name means, where its result has this element.
pub fn goal_operation(name: &str, element: Element) -> Option<Op> {
    match ARITHMETIC.iter().find(|(word, ..)| *word == name) {
        Some(("and" | "or", ..)) if element != Element::Bool => None,
        Some(&(_, real, integer)) => if element.is_real() { real } else { Some(integer) }.map(Op::Map),
        None if name == "lrsh" => element.integer().filter(|it| !it.is_signed).map(|_| ShiftRight.into()),
        None => named(if name == "while" { "loop" } else { name }),
    }
}

fn arithmetic_name(op: &Op, element: Element) -> Option<&'static str> {
    let mut words = ["lrsh"].into_iter().chain(ARITHMETIC.map(|(word, ..)| word));
    words.find(|word| goal_operation(word, element).as_ref() == Some(op))
}

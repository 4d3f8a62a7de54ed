//! The integer types, and their arithmetic on words, which `const_arith` defines.

use crate::Element;
use const_arith::{Arithmetic, Error, Int, Operation, Semantics, Trapping, Width, Wrapping};

/// A type of integers. Its values are held as words: themselves as `i64`, or for `u64` their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u32,
    pub is_signed: bool,
}

impl Element {
    pub const INTEGERS: [Element; 8] = {
        use Element::*;
        [I8, I16, I32, Int, U8, U16, U32, U64]
    };

    pub fn integer(self) -> Option<Integer> {
        let is_signed = match self {
            Element::I8 | Element::I16 | Element::I32 | Element::Int => true,
            Element::U8 | Element::U16 | Element::U32 | Element::U64 => false,
            _ => return None,
        };
        Some(Integer { bits: 8 * self.storage().size() as u32, is_signed })
    }

    pub fn is_integer(self) -> bool {
        self.integer().is_some()
    }

    /// Whether every value of an integer or boolean element is exactly one of this.
    pub fn holds_all(self, other: Element) -> bool {
        let room = match self.integer() {
            Some(integer) => integer.least()..=integer.greatest(),
            None if self.is_real() => {
                let limit = crate::Range::exact_limit(self) as i128;
                -limit..=limit
            }
            None => return false,
        };
        other == Element::Bool
            || other.integer().is_some_and(|it| room.contains(&it.least()) && room.contains(&it.greatest()))
    }
}

impl Integer {
    pub fn least(self) -> i128 {
        if self.is_signed { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn greatest(self) -> i128 {
        self.least() + (1 << self.bits) - 1
    }

    pub fn value(self, word: i64) -> i128 {
        if self.is_signed { word.into() } else { (word as u64).into() }
    }
}

/// The arithmetic of one type, wrapping or not.
#[derive(Clone, Copy)]
pub struct Calculator {
    pub integer: Integer,
    pub wraps: bool,
}

pub type Calculated = Result<i128, Error>;

impl Calculator {
    pub const BAGL: Calculator = Calculator { integer: Integer { bits: 63, is_signed: true }, wraps: true };

    /// Booleans count as `int`s.
    pub fn of(element: Element, wraps: bool) -> Calculator {
        Calculator { integer: element.integer().unwrap_or(Integer { bits: 64, is_signed: true }), wraps }
    }

    /// The first operation if the type is signed, and else the second.
    pub fn apply(self, [signed, unsigned]: [Operation; 2], a: i128, b: i128) -> Calculated {
        let apply = if self.wraps { Semantics::<Wrapping>::apply } else { Semantics::<Trapping>::apply };
        let width = Width::new(self.integer.bits.into()).expect("a type has bits");
        let result = apply(
            if self.integer.is_signed { signed } else { unsigned },
            width,
            &Int::from(a),
            &Int::from(b),
        )?;
        Ok(result.to_i128().expect("no type is that wide"))
    }

    pub fn narrow(self, value: i128) -> Calculated {
        self.apply([Operation::SNarrow, Operation::UNarrow], value, 0)
    }

    /// An operation on bits, with its result read in this type.
    pub fn on_bits(self, operation: Operation, a: i128, b: i128) -> Calculated {
        Calculator { wraps: true, ..self }.narrow(self.apply([operation; 2], a, b)?)
    }

    /// A negative count turns the other way.
    pub fn rotate(self, operation: Operation, a: i128, count: i128) -> Calculated {
        self.on_bits(operation, a, count.rem_euclid(self.integer.bits.into()))
    }

    pub fn negate(self, a: i128) -> Calculated {
        self.apply([Operation::SSub, Operation::USub], 0, a)
    }

    /// From the exponent's highest bit down, so that no step is larger than the result.
    pub fn power(self, base: i128, exponent: i128) -> Calculated {
        let times = |a, b| self.apply([Operation::SMul, Operation::UMul], a, b);
        (0..i128::BITS - exponent.leading_zeros()).rev().try_fold(1, |so_far, bit| {
            let square = times(so_far, so_far)?;
            if exponent >> bit & 1 == 1 { times(square, base) } else { Ok(square) }
        })
    }
}

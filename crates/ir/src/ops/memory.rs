//! Words that a run can change: what is left of RRVM's tape and stacks where they cannot be values.
//!
//! Invariant: both operations are effects, so they keep their order, and an address wraps around.

use crate::{Element, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// Takes an address, and gives the word there as an `int` or an f64.
    Load,
    /// Takes an address, and an `int` or an f64.
    Store,
}

impl Memory {
    /// A power of two. Every run starts with this many zeros.
    pub const WORDS: usize = 8192;

    pub(super) fn accepts(self, args: &[&Type], results: &[&Type]) -> bool {
        match (self, args, results) {
            (Memory::Load, [address], [word]) | (Memory::Store, [address, word], []) => {
                **address == Type::scalar(Element::Int)
                    && word.is_scalar()
                    && matches!(word.element, Element::Int | Element::F64)
            }
            _ => false,
        }
    }
}

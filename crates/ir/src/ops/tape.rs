//! The tape: a persistent stack of records, in which reverse mode keeps what a loop or a recursion
//! of unknown length computed.
//!
//! Invariant: every operation is linear in the reals that it moves, so derivatives nest. For that,
//! the empty tape is the zero of its type, and popping it gives itself and zeros.

use crate::{Element, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tape {
    Empty,
    /// A tape and values of any types; gives the tape with one more record.
    Push,
    /// Gives the rest of the tape, then the newest record's values, which must have these types.
    Pop,
}

impl Tape {
    pub(super) fn accepts(self, args: &[&Type], results: &[&Type]) -> bool {
        let is_tape = |ty: &Type| *ty == Type::scalar(Element::Tape);
        match (self, args, results) {
            (Tape::Empty, [], [result]) => is_tape(result),
            (Tape::Push, [tape, ..], [result]) | (Tape::Pop, [tape], [result, ..]) => {
                is_tape(tape) && is_tape(result)
            }
            _ => false,
        }
    }
}

//! Stack code: the instructions, and the routines that hold them.

use crate::line::Line;
use ir::ops::{Memory, Primitive};
use ir::{Comparison, Format, Kernel, Layout, Trap};
use runtime::Array;
use std::sync::Arc;
use syntax::Span;

/// A variable of the current call.
pub(crate) type Slot = usize;

/// Instructions pop their operands, the last one first, and push their results.
#[derive(Clone, Debug)]
pub(crate) enum Instruction {
    PushReal(f64),
    PushSingle(f32),
    PushInt(i64),
    /// A position among the constants.
    PushArray(usize),
    Input(usize),
    Load(Slot),
    /// The last read, which empties the slot so that the array can be updated in place.
    Take(Slot),
    Store(Slot),
    Free(Slot),
    Pop,
    /// Pops this many. With none, it only marks the edge of a block.
    Drop(usize),

    /// Like the next three, a shortcut for scalars past [`Instruction::Compute`].
    Real(Primitive, extern "C" fn(f64, f64) -> f64),
    Int(Primitive),
    Compare(Comparison),
    Select,
    Compute(Box<Kernel>),

    /// Takes a tape, then this many values.
    Record(usize),
    /// Leaves the rest of a tape, then its newest record, which has these layouts.
    Replay(Box<[Layout]>),

    Memory(Memory, ir::Element),
    Print(Arc<Format>, Box<[Layout]>),
    /// Takes a condition, then this many numbers for the message.
    Check(Trap, usize),

    Jump(usize),
    JumpUnless(usize),
    /// Binds the first arguments of a routine.
    Close {
        routine: usize,
        captured: usize,
        signature: usize,
    },
    /// A tail call replaces the caller's frame.
    Call {
        callee: Callee,
        is_tail: bool,
    },
    /// Leaves this many results.
    Return(usize),
    Halt,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Callee {
    Routine(usize),
    /// The closure lies under its arguments.
    Closure {
        arguments: usize,
        /// Equal numbers stand for equal types of arguments and results.
        signature: usize,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub is_scalar: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Routine {
    /// The arguments arrive in this many first slots.
    pub parameters: usize,
    pub variables: Vec<Variable>,
    pub instructions: Vec<Instruction>,
    /// One for each instruction.
    pub spans: Vec<Span>,
    /// The same. A line such as `FOR` takes several instructions, and stands with the last.
    pub lines: Vec<Option<Line>>,
}

/// A program for the stack machine. It displays as its listing.
#[derive(Clone, Debug, Default)]
pub struct Code {
    /// The first is the program itself.
    pub(crate) routines: Vec<Routine>,
    /// The declarations.
    pub(crate) heading: Vec<Line>,
    pub(crate) constants: Vec<Array>,
    pub(crate) inputs: Vec<Layout>,
    pub(crate) strings: Vec<String>,
}

impl Code {
    pub fn instruction_count(&self) -> usize {
        self.lines().count() - self.heading.len()
    }
}

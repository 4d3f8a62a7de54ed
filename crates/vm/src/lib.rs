//! The stack machine: a second engine, simple enough to judge the first and to trace.
//!
//! Takes optimized IR at bound sizes. Every computation goes through the same [`ir::Kernel`] or
//! the same entry of the table of primitives that constant folding uses.
//! Its code is also text, RRVM assembly, and a file of bytecode; both are read back by reconstructing the IR.
//! Reads no files, and prints only to the sink it is given.

mod bytecode;
mod cell;
mod code;
mod emit;
mod line;
mod listing;
mod machine;
mod parse;
mod reconstruct;
mod schedule;
mod select;
mod statement;

pub use code::Code;
pub use emit::emit;
pub use machine::{MAX_CALL_DEPTH, Step};

use ir::spelling::Outcome;
use syntax::{FileId, Notation, Sources};

/// The text of what [`emit`] gives. The program may also keep an `input const` that it only checks.
pub fn listing(program: &ir::Program) -> String {
    emit::write(program, program.sizes.is_empty()).to_string()
}

/// Verified IR, whose sizes may be open.
pub fn assemble(text: &str, file: FileId) -> Outcome<ir::Program> {
    from_lines(&line::read_lines(text, file)?)
}

fn from_lines(lines: &[line::Line]) -> Outcome<ir::Program> {
    reconstruct::reconstruct(&parse::parse(lines)?, lines.len())
}

/// The program's sizes may be open. `notation` is the one whose style its messages keep.
pub fn save(program: &ir::Program, sources: &Sources, notation: Notation) -> Vec<u8> {
    bytecode::encode(emit::write(program, false).lines().collect(), sources, notation)
}

/// A file of bytecode that is whole.
pub struct Saved {
    pub sources: Sources,
    pub notation: Notation,
    /// As from [`assemble`].
    pub program: Outcome<ir::Program>,
}

/// The error says why the bytes are no such file.
pub fn load(bytes: &[u8]) -> Result<Saved, String> {
    let (lines, sources, notation) = bytecode::decode(bytes)?;
    Ok(Saved { sources, notation, program: from_lines(&lines) })
}

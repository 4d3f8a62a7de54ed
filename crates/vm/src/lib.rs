//! The stack machine: a second engine, simple enough to judge the first and to trace.
//!
//! Takes optimized IR at bound sizes. Every computation goes through the same [`ir::Kernel`] or
//! the same entry of the table of primitives that constant folding uses.
//! Reads no files, and prints only to the sink it is given.

mod cell;
mod code;
mod emit;
mod listing;
mod machine;
mod schedule;

pub use code::Code;
pub use emit::emit;
pub use machine::{MAX_CALL_DEPTH, Step};

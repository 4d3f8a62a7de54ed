//! The judge of the tests: an interpreter of unoptimized IR that keeps about 32 digits.
//!
//! It shares no arithmetic with the compiler. Only random numbers, which have no other definition, are the
//! runtime's. A run can also be disturbed by random errors of the size that rounding may cause in each
//! operation, and how far the outputs then move is what an engine's error is measured against.

mod arrays;
mod elementwise;
mod functions;
mod interpreter;
mod linear;
mod matrix;
mod noise;
mod wide;

pub use interpreter::evaluate;
pub use noise::SplitMix;
pub use wide::Wide;

/// Why a run has no outputs.
pub type Stop = &'static str;

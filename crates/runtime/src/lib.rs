//! Arrays, and the numerical kernels that constant folding and every CPU engine call.
//!
//! Invariant: on one machine, a kernel's result depends on its operands' values and shapes,
//! and never on their addresses or on which thread did the work.

mod array;
pub mod exact;
pub mod integers;
pub mod linalg;
pub mod math;
mod memory;
pub mod parallel;
pub mod random;
mod real;
mod simd;
mod storage;
pub mod sum;

pub use array::{Array, Dims, OutOfMemory};
pub use real::Real;
pub use storage::{Element, Storage};

//! Arrays, and the numerical kernels that constant folding and every CPU engine call.

mod array;
mod memory;

pub use array::{Array, Dims, Element, OutOfMemory, Storage};

//! Fusion, vector lanes and buffer planning: arrays become registers, loops and kernel calls.
//!
//! Takes optimized IR at bound sizes, and returns [`Code`], which any code generator can print.
//! Small arrays become one variable for each element, and their known zeros vanish. Element-wise work
//! on large ones is fused into loop nests. Every buffer has a fixed place, so no loop allocates.
//! Invariant: with `exact`, every result has the bits that the stack machine gives.

mod bands;
mod code;
mod copies;
mod eager;
mod formula;
mod frame;
mod halo;
mod lanes;
mod lockstep;
mod lower;
mod pull;
mod siblings;
mod sides;
mod split;
mod survey;
mod wide;
mod writer;

pub use code::{
    Address, Arena, BlockId, Buffer, BufferId, Callee, Code, Expr, Home, Operand, Routine, RoutineId, Site,
    SiteId, Stmt, Task, Var, VarData, VarKind,
};
pub use frame::FRAME_ALIGNMENT;
pub use lower::lower;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The width of the target's vectors, or 0 for none.
    pub vector_bytes: usize,
    /// The width of its vectors in a [wide block](Stmt::Wide), or 0 if it has no such blocks.
    pub wide_bytes: usize,
    pub has_multiply_add: bool,
    /// Leaves all sums, products and factorizations to the kernels.
    pub exact: bool,
    /// Marks where each expression's code starts.
    pub profile: bool,
}

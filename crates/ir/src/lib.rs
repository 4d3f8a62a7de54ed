//! The typed, structured SSA form that every notation lowers to and every engine starts from.
//!
//! Values are immutable arrays (a scalar has rank 0). Branches and loops are instructions that own
//! regions. Dimensions are symbolic until they are bound to data. Each family of operations in
//! [`ops`] keeps its type rule, value and cost together.

mod builder;
mod dim;
mod fault;
pub mod foreign;
mod format;
mod integer;
mod kernel;
mod listing;
mod liveness;
pub mod ops;
mod program;
pub mod prolog;
mod range;
pub mod spelling;
mod types;
mod verify;

pub use builder::Builder;
pub use dim::{Dim, Symbol};
pub use fault::{Fault, Number, Trap};
pub use format::{Format, Piece, Style, write_value};
pub use integer::Integer;
pub use kernel::{Kernel, Layout};
pub use liveness::Liveness;
pub use ops::Op;
pub use program::{
    Exit, ExitKind, Function, FunctionId, Input, Instr, InstrId, Output, Program, Region, Size, Value, Values,
};
pub use range::Range;
pub use syntax::ast::Comparison;
pub use types::{Element, SMALL_ELEMENTS, Shape, Type};
pub use verify::verify;

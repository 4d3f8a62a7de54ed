//! The parser of MatrixLang: a driver that walks the tables of `grammar/matrixlang.y`.

pub mod automaton;
mod builder;
mod driver;
mod explain;
mod recovery;
mod tables;

pub use driver::ParseStep;
pub(crate) use driver::parse;
pub use tables::Action;

//! Source text to syntax trees, and diagnostics as data.
//!
//! MatrixLang and BAGL are parsed onto one tree. The tokens of both and the grammar of MatrixLang
//! are the files in `grammar/`, which the build script turns into tables.
//! Invariant: any text gives a tree and diagnostics, in time linear in its length.
//! Knows nothing of types or scopes, and neither reads files nor prints.

pub mod ast;
mod bagl;
mod comments;
mod diagnostic;
mod dump;
mod label;
mod limits;
mod matrixlang;
mod number;
mod operator;
mod parse;
mod render;
mod scan_steps;
mod scanner;
mod snippet;
mod source;
mod span;
mod token;
mod walk;

pub use ast::*;
pub use comments::tokens_and_comments;
pub use diagnostic::{Diagnostic, Phase, Severity};
pub use dump::dump_tree;
pub use label::print_label;
pub use limits::{MAX_DEPTH, MAX_FILE_BYTES};
pub use matrixlang::{Action, ParseStep, automaton};
pub use number::format_g;
pub use parse::{is_incomplete, parse, parse_bagl_line, parse_steps, tokens};
pub use render::render;
pub use scan_steps::{Category, Piece, ScanRule, matching_rules, pieces, scan_rules};
pub use source::Sources;
pub use span::{FileId, Span};
pub use token::{Token, keywords};

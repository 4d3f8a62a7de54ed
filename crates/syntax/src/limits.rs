//! What bounds the time, memory and stack that any text can cost.

use crate::{Diagnostic, Phase, Span};

/// The deepest tree that `parse` returns. Passes recurse over it, so they need a large stack.
pub const MAX_DEPTH: usize = 20_000;
pub const MAX_FILE_BYTES: usize = 256 << 20;
/// A file with this many errors is not a program, and the rest of it is left unread.
pub(crate) const MAX_ERRORS: usize = 1_000;

pub(crate) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(Phase::Syntax, span, format!("the program is nested more than {MAX_DEPTH} levels deep"))
        .help("split it up by giving names to its parts")
}

pub(crate) fn too_large(start: Span) -> Diagnostic {
    Diagnostic::error(Phase::Lexical, start, format!("the file is larger than {} MB", MAX_FILE_BYTES >> 20))
        .help("keep data in a file of its own, and declare it as an `input`")
}

pub(crate) fn too_many_errors(span: Span) -> Diagnostic {
    Diagnostic::error(Phase::Syntax, span, "too many errors; the rest of the file is not read")
}

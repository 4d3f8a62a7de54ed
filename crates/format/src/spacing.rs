//! Whether a space stands between two pieces on one line.

use crate::pieces::Piece;
use syntax::Notation;

pub fn has_space(before: &Piece, after: &Piece, notation: Notation) -> bool {
    let is_bagl = notation == Notation::Bagl;
    match (before.kind, after.kind) {
        (_, "COMMENT") => true,
        (_, "COMMA" | "SEMICOLON") => before.is_block && before.opens(),
        ("COMMENT", _) => true,
        ("LEFT_BRACE", "RIGHT_BRACE") => false,
        _ if before.is_block || after.is_block => true,
        _ if before.opens() || after.closes() => false,
        // `1. ..n` would otherwise scan as `1`, `..` and `.`.
        (_, "DOT_DOT") | ("DOT_DOT", _) => before.text.ends_with('.') && after.text.starts_with('.'),
        ("MINUS" | "NOT" | "LESS", _) => before.is_binary,
        (_, "LESS" | "GREATER") => after.is_binary,
        (_, "PRIME") => false,
        (_, "COLON") if is_bagl => before.kind == "RIGHT_BRACKET",
        (_, "LEFT_PAREN") if is_bagl => before.kind != "BUILTIN",
        (_, "LEFT_BRACKET") if is_bagl => before.kind != "GREATER" || before.is_binary,
        (_, "LEFT_BRACKET") => before.kind == "IN",
        (_, "LEFT_PAREN") => !is_called(before),
        _ => true,
    }
}

fn is_called(piece: &Piece) -> bool {
    piece.closes()
        || matches!(piece.kind, "IDENTIFIER" | "BUILTIN" | "INTEGER_TYPE" | "PRIME" | "FN" | "PRINT")
}

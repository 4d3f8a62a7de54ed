//! The parsers, and the tools that take any text: the formatter, and the REPL's test for an unfinished entry.

use std::hint::black_box;
use syntax::{Ast, Notation, Sources};

pub fn parse(bytes: &[u8], notation: Notation) {
    let text = String::from_utf8_lossy(bytes);
    let (mut sources, mut ast) = (Sources::default(), Ast::default());
    let file = sources.add("fuzz", &*text);
    let (statements, diagnostics) = syntax::parse(&mut ast, &sources, file, notation);
    black_box(syntax::dump_tree(&ast, &statements, &|_| None));
    black_box(syntax::is_incomplete(&text, notation));
    if diagnostics.is_empty() {
        let formatted = formatter::format(&text, notation).expect("text that parses can be formatted");
        assert_eq!(formatter::format(&formatted, notation).expect("formatted text parses"), formatted);
    } else {
        black_box(syntax::render(&diagnostics[..diagnostics.len().min(4)], &sources, notation, false));
    }
}

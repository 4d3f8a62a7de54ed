//! The formatter: spaces, indentation and the grid of a matrix literal. The author chooses where a long line breaks.
//!
//! Takes text that parses, and returns text that differs only in the white space between its tokens.
//! Invariant: that is checked on every result, and formatting the result changes nothing.
//! Parsing recurses, so call this on a large stack.

mod grid;
mod layout;
mod pieces;
mod render;
mod spacing;

use layout::Layout;
use pieces::Pieces;
use syntax::{Ast, Diagnostic, FileId, Notation, Phase, Sources, Span};

const BYTE_ORDER_MARK: &str = "\u{feff}";
const FILE: FileId = FileId(0);

/// Keeps a byte-order mark, and ends every line as the first one ends.
///
/// # Errors
/// The text's syntax errors, placed in the first file of some [`Sources`].
pub fn format(text: &str, notation: Notation) -> Result<String, Vec<Diagnostic>> {
    let (sources, mut ast) = (sources_of(text), Ast::default());
    let (_, faults) = syntax::parse(&mut ast, &sources, FILE, notation);
    if !faults.is_empty() {
        return Err(faults);
    }
    let mut pieces = Pieces::new(&sources, &ast, notation);
    let mut formatted = loop {
        let gaps = Layout::of(&pieces);
        let rendered = render::render(&pieces, &gaps);
        if !grid::open_overlong(&mut pieces, &gaps, &rendered.is_on_overlong_line) {
            break rendered.text;
        }
    };
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
        formatted = formatted.replace('\n', "\r\n");
    }
    if text.starts_with(BYTE_ORDER_MARK) {
        formatted.insert_str(0, BYTE_ORDER_MARK);
    }
    if !pieces::texts(&sources, notation).eq(pieces::texts(&sources_of(&formatted), notation)) {
        let message = "this file is left as it is, since formatting would change its tokens";
        return Err(vec![Diagnostic::unplaced(Phase::Lexical, message)]);
    }
    Ok(formatted)
}

/// An error at the first place where `old` is not yet the formatted text `new`.
pub fn first_difference(old: &str, new: &str) -> Diagnostic {
    let [old, new] = [old, new].map(|text| text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text));
    let same = old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count());
    let span = Span { file: FILE, start: same as u32, end: same as u32 };
    Diagnostic::error(Phase::Syntax, span, "this file is not formatted").help("`matrixc fmt` mends it")
}

fn sources_of(text: &str) -> Sources {
    let mut sources = Sources::default();
    sources.add("", text);
    sources
}

//! The text of a program's files, and the way from a span back to what its author sees.
//!
//! Invariant: no span makes a lookup panic. A program loaded from bytecode has spans but may
//! have no text, so an unknown file reads as an empty one.

use crate::{FileId, Span};
use std::sync::{Arc, OnceLock};

const TAB_COLUMNS: usize = 4;
const EXCERPT_CHARACTERS: usize = 60;
const LINE_CHARACTERS: usize = 100;
/// Positions are remembered this many bytes apart, so a lookup costs the same on any line length.
const CHECKPOINT_BYTES: usize = 128;

/// The files of a program. Clones share the text.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<Arc<File>>,
}

#[derive(Debug)]
struct File {
    name: String,
    text: String,
    checkpoints: OnceLock<Vec<(usize, usize)>>,
}

impl Sources {
    /// A leading byte-order mark is dropped: spans count from the first byte after it.
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        self.files.push(Arc::new(File { name: name.into(), text, checkpoints: OnceLock::new() }));
        FileId(self.files.len() as u32 - 1)
    }

    pub fn name(&self, file: FileId) -> &str {
        self.file(file).map_or("<unknown>", |file| &file.name)
    }

    pub fn text(&self, file: FileId) -> &str {
        self.file(file).map_or("", |file| &file.text)
    }

    /// The text of the span, exactly as written.
    pub fn snippet(&self, span: Span) -> &str {
        self.text(span.file).get(span.range()).unwrap_or("")
    }

    /// The text of the span as a message quotes it: on one short line, with no comments and no
    /// enclosing parentheses.
    pub fn excerpt(&self, span: Span) -> String {
        let line = on_one_line(self.snippet(span));
        let line = without_enclosing_parentheses(&line);
        match line.char_indices().nth(EXCERPT_CHARACTERS) {
            Some((cut, _)) => format!("{}...", line[..cut].trim_end()),
            None => line.to_owned(),
        }
    }

    /// The line and column at which the span starts, both from 1. A tab is four columns.
    pub fn position(&self, span: Span) -> (usize, usize) {
        let Some(file) = self.file(span.file) else { return (1, 1) };
        let bytes = file.text.as_bytes();
        let offset = bytes.len().min(span.start as usize);
        let nearest = offset / CHECKPOINT_BYTES;
        advance(file.checkpoints()[nearest], &bytes[nearest * CHECKPOINT_BYTES..offset])
    }

    /// The start of the line on which the span starts, without its indentation.
    pub fn line(&self, span: Span) -> String {
        let Some(file) = self.file(span.file) else { return String::new() };
        let (line, bytes) = (self.position(span).0, file.text.as_bytes());
        let past_start =
            file.checkpoints().partition_point(|&(reached, _)| reached < line) * CHECKPOINT_BYTES;
        let before = &bytes[..past_start.min(span.start as usize).min(bytes.len())];
        let start = before.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let mut letters = file.text[start..]
            .chars()
            .take_while(|&it| it != '\n')
            .skip_while(|it| it.is_whitespace())
            .fuse();
        let shown: String = letters.by_ref().take(LINE_CHARACTERS).collect();
        if letters.all(char::is_whitespace) { shown.trim_end().into() } else { shown + "..." }
    }

    fn file(&self, file: FileId) -> Option<&File> {
        self.files.get(file.0 as usize).map(Arc::as_ref)
    }
}

impl File {
    fn checkpoints(&self) -> &[(usize, usize)] {
        self.checkpoints.get_or_init(|| {
            let mut position = (1, 1);
            let later = self.text.as_bytes().chunks(CHECKPOINT_BYTES).map(|chunk| {
                position = advance(position, chunk);
                position
            });
            std::iter::once((1, 1)).chain(later).collect()
        })
    }
}

fn advance(position: (usize, usize), bytes: &[u8]) -> (usize, usize) {
    bytes.iter().fold(position, |(line, column), byte| match byte {
        b'\n' => (line + 1, 1),
        b'\t' => (line, column + TAB_COLUMNS),
        // The later bytes of a UTF-8 character.
        0x80..=0xbf => (line, column),
        _ => (line, column + 1),
    })
}

/// Replaces each run of comments and white space outside strings by one space.
fn on_one_line(text: &str) -> String {
    let mut line = String::new();
    let mut rest = text;
    let mut after_gap = false;
    while let Some(first) = rest.chars().next() {
        let (length, is_gap) = if rest.starts_with("//") {
            (rest.find('\n').unwrap_or(rest.len()), true)
        } else if let Some(comment) = rest.strip_prefix("/*") {
            (comment.find("*/").map_or(rest.len(), |end| end + 4), true)
        } else if first == '"' {
            (string_length(rest), false)
        } else {
            (first.len_utf8(), first.is_whitespace())
        };
        if !is_gap {
            if after_gap && !line.is_empty() {
                line.push(' ');
            }
            line.push_str(&rest[..length]);
        }
        after_gap = is_gap;
        rest = &rest[length..];
    }
    line
}

/// The bytes of the string literal that opens `text`, which ends with its line at the latest.
fn string_length(text: &str) -> usize {
    let mut escaped = false;
    for (index, byte) in text.bytes().enumerate().skip(1) {
        match byte {
            b'\n' => return index,
            b'"' if !escaped => return index + 1,
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    text.len()
}

/// Keeps the parentheses of `(a) + (b)`, which do not enclose it, and those of a tuple.
fn without_enclosing_parentheses(line: &str) -> &str {
    let inner = line.trim_start_matches(['(', ' ']).trim_end_matches([')', ' ']);
    let opened = line.bytes().take_while(|byte| b"( ".contains(byte)).filter(|&byte| byte == b'(').count();
    let (mut depth, mut enclosing) = (opened, opened);
    let mut rest = inner;
    while let Some(first) = rest.chars().next() {
        match first {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        enclosing = enclosing.min(if first == ',' { depth.saturating_sub(1) } else { depth });
        rest = &rest[if first == '"' { string_length(rest) } else { first.len_utf8() }..];
    }
    let mut line = line;
    for _ in 0..enclosing {
        match line.strip_prefix('(').and_then(|line| line.strip_suffix(')')) {
            Some(inside) if !inside.is_empty() => line = inside.trim(),
            _ => break,
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(text: &str) -> String {
        let mut sources = Sources::default();
        let file = sources.add("a.mx", text);
        sources.excerpt(Span { file, start: 0, end: text.len() as u32 })
    }

    fn position_of_x(text: &str) -> (usize, usize) {
        let mut sources = Sources::default();
        let file = sources.add("a.mx", text);
        let start = sources.text(file).find('x').unwrap() as u32;
        sources.position(Span { file, start, end: start + 1 })
    }

    #[test]
    fn columns_count_characters_and_tabs() {
        assert_eq!(position_of_x("\u{feff}x"), (1, 1));
        assert_eq!(position_of_x("a\r\n\tx"), (2, 5));
        assert_eq!(position_of_x(&format!("\n\n {}x", "é".repeat(1000))), (3, 1002));
    }

    #[test]
    fn excerpts_are_one_short_line() {
        assert_eq!(excerpt("a /* b */ +\r\n  // c\n  d"), "a + d");
        assert_eq!(excerpt(r#"f("a  // \" )")"#), r#"f("a  // \" )")"#);
        assert_eq!(excerpt(&"é".repeat(61)), "é".repeat(60) + "...");
    }

    #[test]
    fn excerpts_drop_only_parentheses_that_enclose() {
        assert_eq!(excerpt("( (a + f(b, c)) )"), "a + f(b, c)");
        assert_eq!(excerpt("((a) + (b))"), "(a) + (b)");
        assert_eq!(excerpt("((a, b))"), "(a, b)");
        assert_eq!(excerpt("(a)'"), "(a)'");
    }

    #[test]
    fn every_place_finds_the_start_of_its_line() {
        let lines = ["a", "", &"b".repeat(127), "  c \r", &"é".repeat(400), "d"];
        let shown = ["a", "", &("b".repeat(100) + "..."), "c", &("é".repeat(100) + "..."), "d"];
        let mut sources = Sources::default();
        let file = sources.add("a.mx", lines.join("\n"));
        for start in 0..=sources.text(file).len() as u32 {
            let span = Span { file, start, end: start };
            assert_eq!(sources.line(span), shown[sources.position(span).0 - 1]);
        }
    }

    #[test]
    fn a_span_without_its_file_is_empty() {
        let span = Span { file: FileId(3), start: 5, end: 9 };
        let sources = Sources::default();
        assert_eq!((sources.snippet(span), sources.position(span)), ("", (1, 1)));
    }
}

//! Completes half-typed text, so that the names and types around the cursor can still be found.
//!
//! It knows no grammar: it asks the parser which of a few tokens could come next.

use syntax::{Ast, FileId, Notation, Sources, Span};

/// What closes a construct comes before what opens one. The name is one that no program declares.
const CANDIDATES: [&str; 14] =
    [";", ")", "]", "}", "in", "then", "else", "=", "=>", "->", "..", PLACEHOLDER, "{", "("];
pub const PLACEHOLDER: &str = "_missing_";
const MOST_REPAIRS: usize = 8;
const MOST_TOKENS: usize = 12;

#[derive(Default)]
pub struct Repaired {
    pub text: String,
    /// The offset in `text` and the length of each insertion, in order.
    insertions: Vec<(usize, usize)>,
}

impl Repaired {
    pub fn new(text: &str, notation: Notation, is_broken: bool) -> Repaired {
        let mut repaired = Repaired { text: text.into(), insertions: Vec::new() };
        _ = is_broken && (0..MOST_REPAIRS).all(|_| repaired.mend_first_error(notation).is_some());
        repaired
    }

    /// An offset inside an insertion goes to where that was made.
    pub fn to_written(&self, offset: usize) -> usize {
        offset
            - self.insertions.iter().map(|&(at, length)| offset.saturating_sub(at).min(length)).sum::<usize>()
    }

    pub fn to_repaired(&self, offset: usize) -> usize {
        self.insertions
            .iter()
            .fold(offset, |offset, &(at, length)| if at < offset { offset + length } else { offset })
    }

    /// How many of the `count` bytes from this written offset come before any insertion.
    pub fn free_after(&self, offset: usize, count: usize) -> usize {
        let start = self.to_repaired(offset);
        self.insertions.iter().filter_map(|&(at, _)| at.checked_sub(start)).fold(count, usize::min)
    }

    fn mend_first_error(&mut self, notation: Notation) -> Option<()> {
        let (start, error) = first_error(&self.text, notation)?;
        let (sources, file) = sources_of(&self.text);
        let tokens = syntax::tokens(&sources, file, notation).0;
        let gap = tokens.iter().map(|token| token.span.end).rfind(|&end| end <= error.start)? as usize;
        let (before, next) = (self.text.get(start..gap)?, &self.text[error.range()]);
        let fits = |inserted: &str| {
            let text = format!("{before}{inserted}");
            // Only the end of the file has no text.
            first_error(&text, notation).is_none_or(|(_, error)| error.start == error.end)
        };
        let (mut inserted, mut last) = (String::new(), sources.text(file)[..gap].chars().last());
        for _ in 0..MOST_TOKENS {
            // An empty statement is always allowed there, and mends nothing.
            let candidates = CANDIDATES.iter().skip(usize::from(matches!(last, Some(';' | '{'))));
            let Some(token) = candidates.into_iter().find(|token| fits(&format!("{inserted} {token}")))
            else {
                break;
            };
            inserted = format!("{inserted} {token}");
            last = token.chars().last();
            let is_mended = match next {
                "" => first_error(&format!("{before}{inserted}"), notation).is_none(),
                _ => fits(&format!("{inserted} {next}")),
            };
            if is_mended && self.insertions.last().is_none_or(|&(at, length)| at + length <= gap) {
                self.text.insert_str(gap, &format!("{inserted} "));
                self.insertions.push((gap, inserted.len() + 1));
                return Some(());
            }
        }
        let blank = " ".repeat(next.len());
        (!blank.is_empty()).then(|| self.text.replace_range(error.range(), &blank))
    }
}

fn sources_of(text: &str) -> (Sources, FileId) {
    let mut sources = Sources::default();
    // `Sources` drops one byte-order mark, and offsets must not move.
    let file = sources.add("", format!("\u{feff}{text}"));
    (sources, file)
}

/// The start of the last whole statement before the error, and the error.
fn first_error(text: &str, notation: Notation) -> Option<(usize, Span)> {
    let (sources, file) = sources_of(text);
    let (statements, errors) = syntax::parse(&mut Ast::default(), &sources, file, notation);
    let error = errors.iter().filter_map(|error| error.span).min()?;
    let last = statements.iter().rfind(|statement| statement.span.end <= error.start);
    Some((last.map_or(0, |statement| statement.span.start as usize), error))
}

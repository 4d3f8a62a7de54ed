//! Stack code as lines, each a mnemonic and its operands, and their text.

use crate::statement::is_rrvm;
use ir::spelling::{Outcome, Term, read_term};
use std::fmt;
use syntax::{FileId, Span};

/// What follows this operand are the types of an instruction's results.
pub(crate) const GIVES: &str = "->";

#[derive(Clone, Debug)]
pub(crate) struct Line {
    /// In lower case.
    pub name: String,
    pub operands: Vec<Term>,
    pub span: Span,
}

fn is_bare(word: &str) -> bool {
    word == GIVES
        || word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name.to_uppercase())?;
        self.operands.iter().try_for_each(|operand| match (operand, operand.name()) {
            (_, Ok(name)) if is_bare(name) => write!(f, " {name}"),
            (Term::Real(value), _) if value.is_sign_positive() || *value != 0.0 => {
                write!(f, " {}", operand.to_string().trim_end_matches(".0"))
            }
            _ => write!(f, " {operand}"),
        })
    }
}

/// The length of the word that starts the text. In our own instructions, quotes and brackets hold a word together.
fn word_length(text: &str, has_terms: bool) -> usize {
    let (mut depth, mut quote, mut escape) = (0usize, None, None);
    let end = text.find(|letter: char| {
        match (escape, quote, letter) {
            _ if !has_terms => {}
            (Some(false), _, 'x') => escape = Some(true),
            (Some(true), ..) if letter.is_ascii_hexdigit() => {}
            (Some(false), ..) | (Some(true), _, '\\') => escape = None,
            (_, Some(_), '\\') => escape = Some(false),
            (_, Some(open), _) => (quote, escape) = ((letter != open).then_some(open), None),
            (_, None, '"' | '\'') => quote = Some(letter),
            (_, None, '(' | '[') => depth += 1,
            (_, None, ')' | ']') => depth = depth.saturating_sub(1),
            _ => {}
        }
        quote.is_none() && (letter == '#' || (depth == 0 && letter.is_whitespace()))
    });
    end.unwrap_or(text.len())
}

pub(crate) fn read_lines(text: &str, file: FileId) -> Outcome<Vec<Line>> {
    let (mut lines, mut end) = (Vec::new(), 0);
    for whole in text.split_inclusive('\n') {
        end += whole.len();
        let (mut rest, mut line) = (whole.trim_start(), None::<Line>);
        while !rest.is_empty() && !rest.starts_with('#') {
            let has_terms = line.as_ref().is_some_and(|line| !is_rrvm(&line.name));
            let (word, after) = rest.split_at(word_length(rest, has_terms));
            let start = end - rest.len();
            let span = Span { file, start: start as u32, end: (start + word.trim_end().len()) as u32 };
            rest = after.trim_start();
            match (&mut line, word.strip_suffix(':')) {
                (None, Some(label)) => {
                    line = Some(Line { name: "label".into(), operands: vec![Term::atom(label)], span })
                }
                (None, None) => line = Some(Line { name: word.to_lowercase(), operands: Vec::new(), span }),
                (Some(line), _) => {
                    line.operands.push(if has_terms && !is_bare(word) {
                        read_term(text, span)?
                    } else {
                        Term::atom(word)
                    });
                    line.span.end = span.end;
                }
            }
        }
        lines.extend(line);
    }
    Ok(lines)
}

//! The scanner's choices, for tools that show them or colour text by them.

use crate::Notation;
use crate::token::{Kind, Lexicon};
use std::ops::Range;

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// One spelling in `grammar/tokens.l`.
#[derive(Debug, PartialEq, Eq)]
pub struct ScanRule {
    pub kind: &'static str,
    /// `'literal text'` or `/regular expression/`
    pub spelling: &'static str,
}

/// What a piece of text is, for colouring it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Space,
    Comment,
    Keyword,
    Name,
    Number,
    String,
    Punctuation,
    Fault,
}

/// A token, a comment or a run of white space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub kind: &'static str,
    pub category: Category,
    pub range: Range<usize>,
}

/// The rules, and for each state of their automaton those that match there.
type RuleSets = (&'static [ScanRule], &'static [&'static [u16]]);

fn rule_sets(notation: Notation) -> &'static RuleSets {
    if notation == Notation::Bagl { &BAGL_RULES } else { &MATRIXLANG_RULES }
}

/// In the order in which they break ties.
pub fn scan_rules(notation: Notation) -> &'static [ScanRule] {
    rule_sets(notation).0
}

/// Cuts up all of the text, as the scanner does.
pub fn pieces(text: &str, notation: Notation) -> impl Iterator<Item = Piece> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (kind, length) = Lexicon::of(notation).longest_match(&text.as_bytes()[start..]);
        start += length;
        let range = start - length..start;
        (kind != Kind::End).then(|| Piece { kind: kind.name(), category: category(kind), range })
    })
}

/// Each rule that matches the start of `text`, as its place in [`scan_rules`] and its longest match in bytes.
/// The winner is first.
pub fn matching_rules(text: &str, notation: Notation) -> Vec<(usize, usize)> {
    let (rules, sets) = rule_sets(notation);
    let mut lengths = vec![0; rules.len()];
    for (length, state) in (1..).zip(Lexicon::of(notation).walk(text.as_bytes())) {
        sets[state].iter().for_each(|&rule| lengths[usize::from(rule)] = length);
    }
    let mut matches: Vec<_> = lengths.into_iter().enumerate().filter(|&(_, length)| length > 0).collect();
    matches.sort_by_key(|&(_, length)| std::cmp::Reverse(length));
    matches
}

fn category(kind: Kind) -> Category {
    match kind {
        Kind::Space => Category::Space,
        Kind::Comment | Kind::HashComment => Category::Comment,
        Kind::Identifier | Kind::TypeVariable | Kind::Builtin => Category::Name,
        Kind::Number => Category::Number,
        Kind::StringLiteral => Category::String,
        _ if kind.is_fault() => Category::Fault,
        _ if kind.is_keyword() => Category::Keyword,
        _ => Category::Punctuation,
    }
}

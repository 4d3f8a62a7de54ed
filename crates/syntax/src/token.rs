//! The kinds of token, and the automata that recognize them, generated from `grammar/tokens.l`.

use crate::{Notation, Span};

include!(concat!(env!("OUT_DIR"), "/scanner.rs"));

/// A token as tools show it. Its text is `Sources::snippet(span)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// A name from `grammar/tokens.l`, such as `IDENTIFIER`, `NUMBER`, `MATRIX` or `DOT_STAR`.
    pub kind: &'static str,
    pub span: Span,
}

/// A token as the parsers see it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lexeme {
    pub kind: Kind,
    pub span: Span,
}

impl From<Lexeme> for Token {
    fn from(lexeme: Lexeme) -> Token {
        Token { kind: lexeme.kind.name(), span: lexeme.span }
    }
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    fn literal(self) -> Option<&'static str> {
        LITERALS[self as usize]
    }

    pub(crate) fn is_keyword(self) -> bool {
        self.literal().is_some_and(|text| text.starts_with(char::is_alphabetic))
    }

    /// Whether the scanner has already reported this token, so that a parser need not.
    pub(crate) fn is_fault(self) -> bool {
        matches!(
            self,
            Kind::MalformedNumber | Kind::UnterminatedComment | Kind::UnterminatedString | Kind::Illegal
        )
    }

    /// The kind as it reads after "expecting".
    pub(crate) fn describe(self) -> String {
        match (self, self.literal()) {
            (Kind::Identifier, _) => "a name".to_owned(),
            (Kind::StringLiteral, _) => "a string".to_owned(),
            (Kind::IntegerType, _) => "an integer type".to_owned(),
            (_, Some(text)) => format!("'{text}'"),
            (_, None) => self.name().to_lowercase(),
        }
    }
}

/// The tokens of one notation, as a deterministic automaton over bytes.
pub(crate) struct Lexicon {
    /// Bytes that no rule tells apart share a class, which is a column of `transitions`.
    classes: [u8; 256],
    class_count: usize,
    transitions: &'static [u16],
    accepts: &'static [Option<Kind>],
    keywords: &'static [&'static str],
}

impl Lexicon {
    const DEAD: usize = 0;
    const START: usize = 1;

    pub fn of(notation: Notation) -> &'static Lexicon {
        match notation {
            Notation::MatrixLang => &MATRIXLANG,
            Notation::Bagl => &BAGL,
        }
    }

    /// The state after each byte, for as long as some rule could still match.
    pub fn walk(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        text.iter().scan(Self::START, |state, &byte| {
            let class = usize::from(self.classes[usize::from(byte)]);
            *state = usize::from(self.transitions[*state * self.class_count + class]);
            (*state != Self::DEAD).then_some(*state)
        })
    }

    /// The kind and length of the token that opens `text`. Only an empty text gives `End`.
    pub fn longest_match(&self, text: &[u8]) -> (Kind, usize) {
        let matches =
            self.walk(text).zip(1..).filter_map(|(state, length)| Some((self.accepts[state]?, length)));
        match matches.last() {
            Some((Kind::RangeStart, length)) => (Kind::Number, length - "..".len()),
            longest => longest.unwrap_or((Kind::End, 0)),
        }
    }
}

/// The reserved words, in alphabetical order.
pub fn keywords(notation: Notation) -> &'static [&'static str] {
    Lexicon::of(notation).keywords
}

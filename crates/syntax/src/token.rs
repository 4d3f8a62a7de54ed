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
        Token { kind: NAMES[lexeme.kind as usize], span: lexeme.span }
    }
}

impl Kind {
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
            (_, None) => NAMES[self as usize].to_lowercase(),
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

    /// The kind and length of the token that opens `text`. Only an empty text gives `End`.
    pub fn longest_match(&self, text: &[u8]) -> (Kind, usize) {
        let mut longest = (Kind::End, 0);
        let mut state = Self::START;
        for (index, &byte) in text.iter().enumerate() {
            let class = usize::from(self.classes[usize::from(byte)]);
            state = usize::from(self.transitions[state * self.class_count + class]);
            if state == Self::DEAD {
                break;
            }
            if let Some(kind) = self.accepts[state] {
                longest = (kind, index + 1);
            }
        }
        longest
    }
}

/// The reserved words, in alphabetical order.
pub fn keywords(notation: Notation) -> &'static [&'static str] {
    Lexicon::of(notation).keywords
}

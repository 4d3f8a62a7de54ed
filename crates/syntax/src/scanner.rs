//! Text to tokens, one at a time, for either notation.
//!
//! The scanner also holds the file's diagnostics, so that lexical and syntax errors stay in
//! order and count toward one limit. A faulty token is reported here and then handed to the
//! parser, which recovers from it in silence.

use crate::limits::{self, MAX_ERRORS, MAX_FILE_BYTES};
use crate::token::{Kind, Lexeme, Lexicon};
use crate::{Diagnostic, ExprKind, FileId, Name, Notation, Phase, Span};

pub(crate) const UNTERMINATED_COMMENT: &str = "unterminated block comment";
const QUOTED_CHARACTERS: usize = 40;

pub(crate) struct Scanner<'a> {
    text: &'a str,
    file: FileId,
    notation: Notation,
    offset: usize,
    /// Where the latest token ended. The end of the file is reported there, not on a blank line.
    last_end: usize,
    gave_up: bool,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, file: FileId, notation: Notation) -> Self {
        let mut scanner =
            Scanner { text, file, notation, offset: 0, last_end: 0, gave_up: false, diagnostics: Vec::new() };
        if text.len() > MAX_FILE_BYTES {
            scanner.give_up(limits::too_large(scanner.span(0, 0)));
        }
        scanner
    }

    pub fn next_token(&mut self) -> Lexeme {
        loop {
            let token = self.token_at(self.offset);
            if token.kind == Kind::End {
                return token;
            }
            self.offset = token.span.end as usize;
            if let Some(fault) = self.fault(token) {
                self.report(fault);
            }
            if token.kind != Kind::HashComment {
                self.last_end = self.offset;
                return token;
            }
        }
    }

    /// The kind of the token that comes next.
    pub fn peek(&self) -> Kind {
        self.token_at(self.offset).kind
    }

    fn token_at(&self, mut start: usize) -> Lexeme {
        let lexicon = Lexicon::of(self.notation);
        loop {
            let (kind, length) = match lexicon.longest_match(&self.text.as_bytes()[start..]) {
                (Kind::Space | Kind::Comment, length) => {
                    start += length;
                    continue;
                }
                (Kind::End, _) => return Lexeme { kind: Kind::End, span: self.span(self.last_end, 0) },
                found => found,
            };
            return Lexeme { kind, span: self.span(start, length) };
        }
    }

    fn span(&self, start: usize, length: usize) -> Span {
        Span { file: self.file, start: start as u32, end: (start + length) as u32 }
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        if self.diagnostics.len() + 1 >= MAX_ERRORS {
            self.give_up(limits::too_many_errors(self.span(self.last_end, 0)));
        } else if !self.gave_up {
            self.diagnostics.push(diagnostic);
        }
    }

    /// Reports a last error, after which the file seems to end.
    pub fn give_up(&mut self, diagnostic: Diagnostic) {
        if !self.gave_up {
            self.diagnostics.push(diagnostic);
        }
        self.gave_up = true;
        self.offset = self.text.len();
    }

    pub fn finish(self) -> Vec<Diagnostic> {
        self.diagnostics
    }

    pub fn text(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    pub fn name(&self, span: Span) -> Name {
        Name { text: self.text(span).to_owned(), span }
    }

    pub fn on_later_line(&self, earlier: Span, later: Span) -> bool {
        self.text.get(earlier.end as usize..later.start as usize).is_some_and(|gap| gap.contains('\n'))
    }

    pub fn number(&self, span: Span) -> ExprKind {
        let text = self.text(span);
        match text.parse() {
            Ok(whole) => ExprKind::Whole(whole),
            Err(_) => ExprKind::Real(text.parse().expect("the number rules match only what Rust reads")),
        }
    }

    /// The value of a string literal.
    pub fn string(&self, span: Span) -> String {
        let quoted = self.text(span);
        let mut characters = quoted[1..quoted.len() - 1].chars();
        let mut value = String::new();
        while let Some(character) = characters.next() {
            value.extend(if character == '\\' {
                characters.next().and_then(unescape)
            } else {
                Some(character)
            });
        }
        value
    }

    /// `syntax error, unexpected X, expecting Y`, where an empty Y is left out.
    pub fn unexpected(&self, token: Lexeme, expecting: &str) -> Diagnostic {
        let text = shortened(self.text(token.span));
        let found = match token.kind {
            Kind::End => "end of file".to_owned(),
            Kind::Identifier => format!("name '{text}'"),
            Kind::Number => format!("number {text}"),
            Kind::StringLiteral => format!("string {text}"),
            Kind::Prime => "\"'\"".to_owned(),
            _ => format!("'{text}'"),
        };
        let separator = if expecting.is_empty() { "" } else { ", expecting " };
        Diagnostic::error(
            Phase::Syntax,
            token.span,
            format!("syntax error, unexpected {found}{separator}{expecting}"),
        )
    }

    fn fault(&self, token: Lexeme) -> Option<Diagnostic> {
        let start = token.span.start as usize;
        let error = |span, message: &str| Diagnostic::error(Phase::Lexical, span, message);
        Some(match token.kind {
            Kind::MalformedNumber => {
                let text = shortened(self.text(token.span));
                error(
                    token.span,
                    &format!("malformed number or identifier '{text}' (digits run into letters)"),
                )
                .help("a name cannot start with a digit, and a product needs its `*`, as in `2 * x`")
            }
            Kind::UnterminatedComment => {
                error(self.span(start, 2), UNTERMINATED_COMMENT).help("close it with `*/`")
            }
            Kind::UnterminatedString => error(token.span, "unterminated string")
                .help("a string closes with `\"` on the line where it opens"),
            Kind::StringLiteral => {
                let (index, letter) = unknown_escape(self.text(token.span))?;
                error(
                    self.span(start + index, 1 + letter.len_utf8()),
                    &format!("unknown escape '\\{letter}'"),
                )
                .help(r#"the escapes are \n, \t, \r, \\ and \""#)
            }
            Kind::Illegal | Kind::HashComment => {
                let character = self.text(token.span).chars().next()?;
                let shown = match character {
                    '\'' | '\\' => character.to_string(),
                    _ => character.escape_debug().to_string(),
                };
                Diagnostic {
                    help: instead_of(character, self.notation).map(str::to_owned),
                    ..error(self.span(start, character.len_utf8()), &format!("illegal character '{shown}'"))
                }
            }
            _ => return None,
        })
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}

fn unescape(letter: char) -> Option<char> {
    match letter {
        'n' => Some('\n'),
        't' => Some('\t'),
        'r' => Some('\r'),
        '\\' | '"' => Some(letter),
        _ => None,
    }
}

/// The offset and the letter of the first escape that means nothing.
fn unknown_escape(literal: &str) -> Option<(usize, char)> {
    let mut characters = literal.char_indices();
    loop {
        let (index, _) = characters.find(|&(_, character)| character == '\\')?;
        let (_, letter) = characters.next()?;
        if unescape(letter).is_none() {
            return Some((index, letter));
        }
    }
}

/// What the author of an illegal character probably meant.
fn instead_of(character: char, notation: Notation) -> Option<&'static str> {
    Some(match (character, notation) {
        ('#', _) => "a comment starts with `//`",
        ('“' | '”' | '„', _) => "this is a typographic quote; a string needs the plain `\"`",
        ('‘' | '’' | '′' | '´' | '`', _) => "this only looks like `'`; type the plain apostrophe",
        ('−' | '–' | '—', _) => "this is a typographic dash; type the plain `-`",
        ('×' | '·' | '⋅' | '∗', _) => "a product is written `*`",
        ('\u{a0}' | '\u{2000}'..='\u{200d}' | '\u{202f}' | '\u{3000}' | '\u{feff}', _) => {
            "this is an unusual or invisible space; replace it with a plain one"
        }
        ('&', _) => "logical and is written `&&`",
        ('|', _) => "logical or is written `||`",
        ('~', _) => "logical not is written `!`, and not-equal `!=`",
        ('?', _) => "a choice is written `if c then a else b`",
        ('@', Notation::MatrixLang) => "the matrix product is `A * B`, and the element-wise one is `A .* B`",
        ('@', Notation::Bagl) => "the matrix product is `dot(a, b)`",
        ('%', Notation::MatrixLang) => "a remainder is `mod(a, b)`, and a comment starts with `//`",
        ('.', Notation::MatrixLang) => {
            "values have no fields or methods: write `A'`, `sum(A)` or `size(A, 0)`"
        }
        ('.', Notation::Bagl) => "a float has digits on both sides of the point, as in `2.0` and `0.5`",
        ('{', Notation::Bagl) => "a tensor is written `[1.0, 2.0]`",
        _ if character.is_alphabetic() => "a name is made of ASCII letters, digits and `_`",
        _ => return None,
    })
}

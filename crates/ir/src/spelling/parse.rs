//! Reads terms and clauses in Prolog's syntax, with the standard operators that we have a use for.

use super::{MAX_TERM_DEPTH, Outcome, Term, refusal};
use syntax::{FileId, Span};

pub struct Clause {
    pub head: Term,
    pub span: Span,
    /// A fact has no goals.
    pub body: Vec<(Term, Span)>,
}

/// Directives are read and left out.
pub fn read_clauses(text: &str, file: FileId) -> Outcome<Vec<Clause>> {
    let (mut parser, mut clauses) = (Parser { text, at: 0, file }, Vec::new());
    while parser.skip_layout().map(|()| parser.at < text.len())? {
        let is_directive = parser.eat(":-")?;
        let ((head, span), mut body) = (parser.placed()?, Vec::new());
        let mut goes_on = parser.eat(if is_directive { "," } else { ":-" })?;
        while goes_on {
            body.push(parser.placed()?);
            goes_on = parser.eat(",")?;
        }
        parser.expect(".")?;
        clauses.extend((!is_directive).then_some(Clause { head, span, body }));
    }
    Ok(clauses)
}

/// The one term that the span holds.
pub fn read_term(text: &str, span: Span) -> Outcome<Term> {
    let mut parser = Parser { text: &text[..span.end as usize], at: span.start as usize, file: span.file };
    let (term, _) = parser.placed()?;
    if parser.rest().trim().is_empty() { Ok(term) } else { parser.fail("the end of the operand") }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    file: FileId,
}

const ARGUMENT: u32 = 999;
/// Longer ones come first. All group to the left but the comma.
const OPERATORS: [(&str, u32); 10] = [
    ("=<", 700),
    (">=", 700),
    ("=:=", 700),
    ("<", 700),
    (">", 700),
    ("+", 500),
    ("-", 500),
    ("*", 400),
    ("/", 400),
    (",", 1000),
];

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn here(&self) -> Span {
        let length = self.rest().chars().next().map_or(0, char::len_utf8);
        Span { file: self.file, start: self.at as u32, end: (self.at + length) as u32 }
    }

    fn fail<T>(&self, wanted: &str) -> Outcome<T> {
        let found = self.rest().chars().next().map_or("the end".into(), |letter| format!("{letter:?}"));
        Err(refusal(self.here(), format!("syntax error: expected {wanted}, found {found}")))
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|letter| !wanted(letter)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn skip_layout(&mut self) -> Outcome<()> {
        loop {
            self.take_while(char::is_whitespace);
            if self.rest().starts_with('%') {
                self.take_while(|letter| letter != '\n');
            } else if let Some(comment) = self.rest().strip_prefix("/*") {
                let unclosed = || refusal(self.here(), "this comment is never closed");
                self.at += 4 + comment.find("*/").ok_or_else(unclosed)?;
            } else {
                return Ok(());
            }
        }
    }

    fn eat(&mut self, token: &str) -> Outcome<bool> {
        self.skip_layout()?;
        let is_there = self.rest().starts_with(token);
        self.at += if is_there { token.len() } else { 0 };
        Ok(is_there)
    }

    fn expect(&mut self, token: &str) -> Outcome<()> {
        if self.eat(token)? { Ok(()) } else { self.fail(&format!("'{token}'")) }
    }

    fn placed(&mut self) -> Outcome<(Term, Span)> {
        self.skip_layout()?;
        let start = self.at;
        let (term, _) = self.term(ARGUMENT, 0)?;
        let end = start + self.text[start..self.at].trim_end().len();
        Ok((term, Span { file: self.file, start: start as u32, end: end as u32 }))
    }

    /// Returns the term's height too, since a chain of operators grows it without any recursion here.
    fn term(&mut self, loosest: u32, depth: usize) -> Outcome<(Term, usize)> {
        let too_deep = |span| Err(refusal(span, format!("terms nest more than {MAX_TERM_DEPTH} deep here")));
        if depth > MAX_TERM_DEPTH {
            return too_deep(self.here());
        }
        let (mut left, mut height) = self.primary(depth + 1)?;
        loop {
            self.skip_layout()?;
            if height > MAX_TERM_DEPTH {
                return too_deep(self.here());
            }
            let fits = |(name, level): &(&str, u32)| *level <= loosest && self.rest().starts_with(name);
            let Some((name, level)) = OPERATORS.into_iter().find(fits) else { return Ok((left, height)) };
            self.at += name.len();
            let (right, other) = self.term(level - u32::from(name != ","), depth + 1)?;
            (left, height) = (Term::compound(name, [left, right]), height.max(other) + 1);
        }
    }

    fn arguments(&mut self, close: &str, depth: usize) -> Outcome<(Vec<Term>, usize)> {
        let (mut terms, mut height) = (Vec::new(), 0);
        while terms.is_empty() || self.eat(",")? {
            let (term, own) = self.term(ARGUMENT, depth)?;
            terms.push(term);
            height = height.max(own + 1);
        }
        self.expect(close).map(|()| (terms, height))
    }

    fn primary(&mut self, depth: usize) -> Outcome<(Term, usize)> {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        if self.eat("(")? {
            let inner = self.term(1200, depth)?;
            return self.expect(")").map(|()| inner);
        } else if self.eat("[")? {
            let (items, height) = if self.eat("]")? { (Vec::new(), 0) } else { self.arguments("]", depth)? };
            return Ok((Term::List(items), height));
        }
        let name = match self.rest().as_bytes() {
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => return Ok((self.number()?, 0)),
            [b'-', ..] => {
                self.at += 1;
                return self.term(200, depth).map(|(term, height)| (Term::compound("-", [term]), height + 1));
            }
            [b'"', ..] => return Ok((Term::Text(self.quoted('"')?), 0)),
            [b'A'..=b'Z' | b'_', ..] => return Ok((Term::Variable(self.take_while(is_word).into()), 0)),
            [b'\'', ..] => self.quoted('\'')?,
            _ if self.rest().starts_with(is_word) => self.take_while(is_word).into(),
            _ => return self.fail("a term"),
        };
        let has_arguments = self.rest().starts_with('(') && self.eat("(")?;
        let (arguments, height) = if has_arguments { self.arguments(")", depth)? } else { (Vec::new(), 0) };
        Ok((Term::Compound(name, arguments), height))
    }

    fn number(&mut self) -> Outcome<Term> {
        let (start, place, is_negative) = (self.at, self.here(), self.eat("-")?);
        let number = if self.rest().starts_with("0x") {
            self.at += 2;
            let digits = i128::from_str_radix(self.take_while(|letter| letter.is_ascii_hexdigit()), 16);
            digits.ok().map(|value| Term::Integer(if is_negative { -value } else { value }))
        } else {
            let mut is_real = false;
            self.take_while(|letter| letter.is_ascii_digit());
            while let [b'.' | b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
                self.rest().as_bytes()
            {
                (self.at, is_real) = (self.at + 2, true);
                self.take_while(|letter| letter.is_ascii_digit());
            }
            let digits = &self.text[start..self.at];
            if is_real { digits.parse().ok().map(Term::real) } else { digits.parse().ok().map(Term::Integer) }
        };
        number.ok_or_else(|| refusal(place, "this number is malformed or too large"))
    }

    fn quoted(&mut self, quote: char) -> Outcome<String> {
        let mut text = String::new();
        self.at += 1;
        loop {
            text += self.take_while(|letter| letter != quote && letter != '\\' && letter != '\n');
            let mut letters = self.rest().chars();
            let (letter, length) = match (letters.next(), letters.next()) {
                (Some('\\'), Some(kind @ ('x' | 'u' | 'U'))) => {
                    let most = if kind == 'u' { 4 } else { 8 };
                    let count = letters.take(most).take_while(char::is_ascii_hexdigit).count();
                    let code = u32::from_str_radix(&self.rest()[2..2 + count], 16).ok();
                    let is_closed = kind == 'x' && self.rest()[2 + count..].starts_with('\\');
                    (code.and_then(char::from_u32), 2 + count + usize::from(is_closed))
                }
                (Some('\\'), Some(letter @ ('\\' | '"' | '\'' | '`'))) => (Some(letter), 2),
                (Some('\\'), Some(letter)) => ("abtnvfr".find(letter).map(|at| char::from(7 + at as u8)), 2),
                (Some(first), second) if first == quote && second == Some(quote) => (Some(quote), 2),
                (Some(first), _) if first == quote => {
                    self.at += 1;
                    return Ok(text);
                }
                _ => return self.fail("a closing quote"),
            };
            text.push(letter.ok_or_else(|| refusal(self.here(), "this escape is not known"))?);
            self.at += length;
        }
    }
}

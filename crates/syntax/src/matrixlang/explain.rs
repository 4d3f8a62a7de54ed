//! The words of a syntax error: what the tables would have taken, and what the author probably meant.

use super::tables::{Entry, Value, allows};
use crate::scanner::Scanner;
use crate::token::{KINDS, Kind, Lexeme};
use crate::{BinaryOp, Diagnostic, Span};

/// A longer list says less than none.
const MAX_EXPECTED: usize = 5;

pub(super) fn syntax_error(
    stack: &[Entry],
    scanner: &Scanner<'_>,
    previous: Option<Lexeme>,
    found: Lexeme,
) -> Diagnostic {
    let allowed: Vec<Kind> = KINDS.iter().copied().filter(|&kind| allows(stack, kind)).collect();
    let mut error = scanner.unexpected(found, &expecting(&allowed));
    let place = Place { scanner, previous, found, allowed: &allowed, open: innermost_open(stack) };
    if let Some(previous) = previous.filter(|_| place.lacks_semicolon()) {
        let after = Span { start: previous.span.end, ..previous.span };
        return error.label(after, "`;` goes here").help("every statement ends with `;`");
    }
    if let Some(open) = place.open.filter(|_| place.leaves_bracket_open()) {
        error = error.label(open.span, format!("this `{}` is not closed", scanner.text(open.span)));
    }
    Diagnostic { help: place.slip().map(str::to_owned).or_else(|| place.reserved_word()), ..error }
}

fn expecting(allowed: &[Kind]) -> String {
    if allowed.contains(&Kind::Let) {
        let in_block = allowed.contains(&Kind::RightBrace);
        return if in_block { "a statement or '}'" } else { "a statement" }.to_owned();
    }
    if allowed.contains(&Kind::Number) {
        return "an expression".to_owned();
    }
    if allowed.contains(&Kind::Matrix) {
        return if allowed.contains(&Kind::Identifier) { "a parameter" } else { "a type" }.to_owned();
    }
    let after_operand = allowed.contains(&Kind::Prime);
    let continues_operand = |kind: Kind| {
        after_operand
            && (kind.binary_op().is_some()
                || matches!(kind, Kind::Prime | Kind::LeftParen | Kind::LeftBracket))
    };
    let words: Vec<String> = allowed
        .iter()
        .filter(|&&kind| kind != Kind::Error && !continues_operand(kind))
        .map(|kind| kind.describe())
        .collect();
    match words.as_slice() {
        [only] => only.clone(),
        [others @ .., last] if words.len() <= MAX_EXPECTED => format!("{} or {last}", others.join(", ")),
        _ => String::new(),
    }
}

fn innermost_open(stack: &[Entry]) -> Option<Lexeme> {
    let mut closed = 0;
    for entry in stack.iter().rev() {
        let Value::Token(token) = entry.value else { continue };
        match token.kind {
            Kind::RightParen | Kind::RightBracket | Kind::RightBrace => closed += 1,
            Kind::LeftParen | Kind::LeftBracket | Kind::LeftBrace if closed == 0 => return Some(token),
            Kind::LeftParen | Kind::LeftBracket | Kind::LeftBrace => closed -= 1,
            _ => {}
        }
    }
    None
}

/// The surroundings of an unexpected token.
struct Place<'a> {
    scanner: &'a Scanner<'a>,
    previous: Option<Lexeme>,
    found: Lexeme,
    allowed: &'a [Kind],
    open: Option<Lexeme>,
}

impl Place<'_> {
    fn allows(&self, kind: Kind) -> bool {
        self.allowed.contains(&kind)
    }

    fn starts_line(&self) -> bool {
        self.previous.is_none_or(|previous| self.scanner.on_later_line(previous.span, self.found.span))
    }

    fn lacks_semicolon(&self) -> bool {
        let at_boundary = matches!(self.found.kind, Kind::End | Kind::RightBrace) || self.starts_line();
        let after_end = self.previous.is_some_and(|previous| self.scanner.text(previous.span) == "end");
        at_boundary && !after_end && self.allows(Kind::Semicolon) && !self.allows(Kind::Let)
    }

    fn leaves_bracket_open(&self) -> bool {
        let closer = match self.open.map(|open| open.kind) {
            Some(Kind::LeftParen) => Kind::RightParen,
            Some(Kind::LeftBracket) => Kind::RightBracket,
            _ => Kind::RightBrace,
        };
        let ends_something = match self.found.kind {
            Kind::RightParen | Kind::RightBracket | Kind::RightBrace => !self.allows(Kind::Let),
            kind => kind == Kind::Semicolon,
        };
        self.found.kind == Kind::End || (ends_something && self.allows(closer))
    }

    /// Habits from NumPy, MATLAB and C.
    fn slip(&self) -> Option<&'static str> {
        let previous = self.previous.map(|token| token.kind);
        let previous_text = self.previous.map_or("", |token| self.scanner.text(token.span));
        let open = self.open.map(|token| token.kind);
        let in_literal =
            open == Some(Kind::LeftBrace) && self.allows(Kind::Comma) && self.allows(Kind::RightBrace);
        let compares =
            matches!(self.found.kind.binary_op(), Some(BinaryOp::Compare(_) | BinaryOp::DottedCompare(_)));
        match (previous_text, self.scanner.text(self.found.span)) {
            ("*" | ".*", "*") => return Some("a power is `x ^ 2`, or `x .^ 2` element by element"),
            ("+", "+") => return Some("there is no `++`; write `x += 1`"),
            (_, "and" | "or") | ("not", _) => return Some("the logical operators are `&&`, `||` and `!`"),
            ("elif" | "elseif", _) => return Some("write `else if`"),
            ("def" | "function" | "func", _) => {
                return Some("a function is `fn f(x) = x * x;` or `fn f(x) { ... }`");
            }
            ("lambda", _) if self.found.kind == Kind::Identifier => {
                return Some("a lambda is `fn(x) => x * x`");
            }
            ("end", _) => return Some("a block is written in braces, with no `end`"),
            ("var" | "auto" | "float" | "double", _) if self.found.kind == Kind::Identifier => {
                return Some("declare a variable with `let x = ...;` or `scalar x = ...;`");
            }
            ("f32" | "f64", _) if self.found.kind == Kind::Identifier => {
                return Some("a real of a given width is declared as in `scalar<f32> x`");
            }
            _ => {}
        }
        Some(match self.found.kind {
            Kind::LeftBracket if self.allows(Kind::Number) => {
                "arrays are written in braces: `{1, 2}` is a vector and `{{1, 2}, {3, 4}}` a matrix"
            }
            Kind::Semicolon if in_literal && self.scanner.peek() == Kind::Number => {
                "each row has its own braces: `{{1, 2}, {3, 4}}`"
            }
            Kind::Number | Kind::Identifier | Kind::LeftBrace if in_literal => {
                "entries are separated by commas"
            }
            Kind::Colon if self.allows(Kind::DotDot) => {
                "a range is written `start..end`, and excludes its end"
            }
            Kind::LeftBrace if self.allows(Kind::DotDot) => {
                "a loop runs over a range: `for i in 0..n { ... }`"
            }
            _ if previous == Some(Kind::Colon) && self.allows(Kind::RightBracket) && !self.starts_line() => {
                "`:` takes a whole axis; a part of one is written `start..end`"
            }
            Kind::RightBracket | Kind::Comma if previous == Some(Kind::DotDot) => {
                "a range needs both ends, as in `1..n`"
            }
            Kind::DotDot if open == Some(Kind::LeftBracket) && self.allows(Kind::Colon) => {
                "a range needs both ends, as in `0..k`"
            }
            Kind::Colon if open != Some(Kind::LeftParen) && self.allows(Kind::LeftBrace) => {
                "a block is written in braces"
            }
            Kind::Colon if previous == Some(Kind::Identifier) && self.allows(Kind::Is) => {
                "the type comes before the name, as in `matrix A[m, n]`"
            }
            Kind::Assign
                if self.allows(Kind::Then) || (self.allows(Kind::Prime) && self.allows(Kind::LeftBrace)) =>
            {
                "equality is tested with `==`"
            }
            Kind::Prime if self.allows(Kind::Number) => {
                "a string is written in double quotes; `'` transposes"
            }
            Kind::LeftParen if previous == Some(Kind::For) => "a loop is written `for i in 0..n { ... }`",
            Kind::LeftBrace if previous == Some(Kind::RightParen) && self.allows(Kind::FatArrow) => {
                "the body of a lambda is one expression: `fn(x) => x * x`"
            }
            _ if compares && self.allows(Kind::And) => "comparisons do not chain; write `a < b && b < c`",
            _ => return None,
        })
    }

    fn reserved_word(&self) -> Option<String> {
        let follows_name = matches!(
            self.found.kind,
            Kind::Assign
                | Kind::PlusAssign
                | Kind::MinusAssign
                | Kind::Semicolon
                | Kind::Comma
                | Kind::RightParen
        );
        let word = if self.found.kind.is_keyword() && self.allows(Kind::Identifier) && !self.starts_line() {
            self.found
        } else {
            // These words can start a statement or an expression, so the error comes a token later.
            self.previous.filter(|previous| match previous.kind {
                Kind::Builtin => true,
                Kind::Input | Kind::Output | Kind::Print | Kind::Import => self.found.kind == Kind::Assign,
                Kind::Vector
                | Kind::Matrix
                | Kind::Tensor
                | Kind::Scalar
                | Kind::String
                | Kind::IntegerType => follows_name,
                _ => false,
            })?
        };
        Some(format!("`{}` is a reserved word, so it cannot be used as a name", self.scanner.text(word.span)))
    }
}

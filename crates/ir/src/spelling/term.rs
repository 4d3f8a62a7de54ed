//! Prolog's terms, in which assembly, bytecode, clauses and rules all spell their operands.

use std::fmt::{self, Write};

/// Terms nest no deeper, so that every walk over one may recurse.
pub const MAX_TERM_DEPTH: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Variable(String),
    Integer(i128),
    /// Finite. The other reals are the atoms `inf`, `-inf` and `nan`.
    Real(f64),
    Text(String),
    List(Vec<Term>),
    /// An atom has no arguments.
    Compound(String, Vec<Term>),
}

impl Term {
    pub fn atom(name: impl Into<String>) -> Term {
        Term::Compound(name.into(), Vec::new())
    }

    pub fn compound(name: impl Into<String>, arguments: impl Into<Vec<Term>>) -> Term {
        Term::Compound(name.into(), arguments.into())
    }

    pub fn count(count: usize) -> Term {
        Term::Integer(count as i128)
    }

    pub fn real(value: f64) -> Term {
        if value.is_finite() { Term::Real(value) } else { Term::atom(value.to_string().to_lowercase()) }
    }

    pub fn parts(&self) -> Option<(&str, &[Term])> {
        if let Term::Compound(name, arguments) = self { Some((name, arguments)) } else { None }
    }

    pub fn name(&self) -> Result<&str, String> {
        match self {
            Term::Compound(name, arguments) if arguments.is_empty() => Ok(name),
            Term::Variable(name) => Ok(name),
            _ => Err(self.is_not("a name")),
        }
    }

    pub fn as_count(&self) -> Result<usize, String> {
        let count = if let Term::Integer(count) = *self { u32::try_from(count).ok() } else { None };
        count.map(|count| count as usize).ok_or_else(|| self.is_not("a count"))
    }

    pub fn as_real(&self) -> Result<f64, String> {
        match (self, self.parts()) {
            (&Term::Real(value), _) => Ok(value),
            (&Term::Integer(value), _) => Ok(value as f64),
            (_, Some(("inf", []))) => Ok(f64::INFINITY),
            (_, Some(("-inf", []))) => Ok(f64::NEG_INFINITY),
            (_, Some(("nan", []))) => Ok(f64::NAN),
            (_, Some(("-", [negated]))) => negated.as_real().map(|value| -value),
            _ => Err(self.is_not("a number")),
        }
    }

    /// A list's items, or else the term alone.
    pub fn items(&self) -> &[Term] {
        if let Term::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    pub fn is_not(&self, wanted: &str) -> String {
        format!("expected {wanted}, found `{}`", self.to_string().chars().take(60).collect::<String>())
    }
}

/// Only ASCII is written, so no reader's encoding matters.
fn write_quoted(f: &mut fmt::Formatter, text: &str, quote: char) -> fmt::Result {
    f.write_char(quote)?;
    for letter in text.chars() {
        match letter {
            '\n' => f.write_str("\\n")?,
            _ if letter == quote || letter == '\\' => write!(f, "\\{letter}")?,
            ' '..='~' => f.write_char(letter)?,
            _ => write!(f, "\\x{:x}\\", u32::from(letter))?,
        }
    }
    f.write_char(quote)
}

fn write_all(f: &mut fmt::Formatter, [open, close]: [char; 2], terms: &[Term]) -> fmt::Result {
    f.write_char(open)?;
    for (position, term) in terms.iter().enumerate() {
        write!(f, "{}{term}", if position > 0 { ", " } else { "" })?;
    }
    f.write_char(close)
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Term::Variable(name) => f.write_str(name),
            Term::Integer(value) => write!(f, "{value}"),
            Term::Real(value) => {
                let text = format!("{value:?}");
                f.write_str(&if text.contains('.') { text } else { text.replace('e', ".0e") })
            }
            Term::Text(text) => write_quoted(f, text, '"'),
            Term::List(items) => write_all(f, ['[', ']'], items),
            Term::Compound(name, arguments) => {
                if let ("+" | "*", [left, right]) = (&**name, &arguments[..]) {
                    let enclosed = |side: &Term| match (side, side.parts()) {
                        (Term::Integer(..0), _) => format!("({side})"),
                        (_, Some(("+", _))) if name == "*" => format!("({side})"),
                        _ => side.to_string(),
                    };
                    return write!(f, "{}{name}{}", enclosed(left), enclosed(right));
                }
                let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase())
                    && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                if is_plain { f.write_str(name) } else { write_quoted(f, name, '\'') }?;
                if arguments.is_empty() { Ok(()) } else { write_all(f, ['(', ')'], arguments) }
            }
        }
    }
}

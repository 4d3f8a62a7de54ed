//! The Prolog terms that rules are written in.

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Term {
    Variable(&'static str),
    Number(f64),
    /// An atom has no arguments.
    Compound(&'static str, Vec<Term>),
}

/// Reads facts, each closed by a full stop.
///
/// # Panics
/// If the text is malformed. It is part of the compiler, and a test reads it.
pub(super) fn read_facts(text: &'static str) -> Vec<Term> {
    let lines = text.lines().map(|line| line.split('%').next().unwrap_or_default().trim());
    lines.filter(|line| !line.is_empty()).map(|mut line| read_term(&mut line)).collect()
}

fn read_term(rest: &mut &'static str) -> Term {
    let (word, after) = rest.split_at(rest.find(['(', ',', ')']).expect("a term is closed"));
    let word = word.trim();
    *rest = after;
    let mut arguments = Vec::new();
    if after.starts_with('(') {
        while let Some(after) = rest.strip_prefix(['(', ',']) {
            *rest = after;
            arguments.push(read_term(rest));
        }
        *rest = rest.strip_prefix(')').expect("arguments are closed");
    }
    match word.as_bytes()[0] {
        b'A'..=b'Z' | b'_' => Term::Variable(word),
        b'0'..=b'9' | b'-' => Term::Number(word.parse().expect("a number")),
        _ => Term::Compound(word, arguments),
    }
}

//! Diagnostics together with the text that they point into.

use std::fmt;
use syntax::{Diagnostic, Notation, Phase, Sources, Span};

/// The files of a program, which every stage keeps for its messages.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub sources: Sources,
    pub notation: Notation,
}

impl Origin {
    pub fn report(&self, list: Vec<Diagnostic>) -> Diagnostics {
        Diagnostics { list, origin: self.clone() }
    }

    pub fn error(&self, diagnostic: Diagnostic) -> Error {
        self.report(vec![diagnostic])
    }

    /// `file:line` where the span starts, and the start of that line's text.
    pub fn line(&self, span: Span) -> (String, String) {
        (
            format!("{}:{}", self.sources.name(span.file), self.sources.position(span).0),
            self.sources.line(span),
        )
    }
}

/// Errors and warnings. They display as the command line prints them, without colour.
#[derive(Clone)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    origin: Origin,
}

/// Diagnostics of which at least one is an error.
pub type Error = Diagnostics;

impl Diagnostics {
    /// A fault in data or in a file, at no place in a program.
    pub fn data(message: impl Into<String>) -> Error {
        let origin = Origin { sources: Sources::default(), notation: Notation::MatrixLang };
        origin.error(Diagnostic::unplaced(Phase::Data, message))
    }

    /// Diagnostics that a tool has found in these sources.
    pub fn new(list: Vec<Diagnostic>, sources: Sources, notation: Notation) -> Diagnostics {
        Diagnostics { list, origin: Origin { sources, notation } }
    }

    pub fn list(&self) -> &[Diagnostic] {
        &self.list
    }

    /// Without the warnings.
    #[must_use]
    pub fn errors(mut self) -> Diagnostics {
        self.list.retain(Diagnostic::is_error);
        self
    }

    /// The file, line and column of one of these diagnostics.
    pub fn place(&self, diagnostic: &Diagnostic) -> Option<(&str, usize, usize)> {
        let (span, sources) = (diagnostic.span?, &self.origin.sources);
        let (line, column) = sources.position(span);
        Some((sources.name(span.file), line, column))
    }

    pub fn has_errors(&self) -> bool {
        self.list.iter().any(Diagnostic::is_error)
    }

    /// Empty when there is nothing to say.
    pub fn render(&self, color: bool) -> String {
        if self.list.is_empty() {
            return String::new();
        }
        syntax::render(&self.list, &self.origin.sources, self.origin.notation, color)
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.render(false).trim_end())
    }
}

/// As `Display`, because this is what `unwrap` and a failing `main` show.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostics {}

/// The system's words for a failure, without the error number.
pub(crate) fn reason(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// `'a', 'b'`
pub(crate) fn quoted<T: fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("'{name}'")).collect::<Vec<_>>().join(", ")
}

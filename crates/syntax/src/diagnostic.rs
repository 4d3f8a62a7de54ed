//! Errors and warnings as data, so that the terminal, an editor and Python show the same thing.

use crate::Span;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// The stage that found the fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Lexical,
    Syntax,
    Semantic,
    /// An input that is missing, unreadable or not what the program declares.
    Data,
    Runtime,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub phase: Phase,
    pub span: Option<Span>,
    pub message: String,
    /// Keyed lines under the message, such as `left`, `right` and `rule`.
    pub details: Vec<(&'static str, String)>,
    /// Other places that explain the fault. A label on `span` itself stands beside the caret.
    pub labels: Vec<(Span, String)>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(phase: Phase, span: Span, message: impl Into<String>) -> Self {
        Diagnostic { span: Some(span), ..Self::unplaced(phase, message) }
    }

    pub fn warning(phase: Phase, span: Span, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Self::error(phase, span, message) }
    }

    /// An error that belongs to no place in the source.
    pub fn unplaced(phase: Phase, message: impl Into<String>) -> Self {
        Diagnostic {
            severity: Severity::Error,
            phase,
            span: None,
            message: message.into(),
            details: Vec::new(),
            labels: Vec::new(),
            help: None,
        }
    }

    #[must_use]
    pub fn detail(mut self, key: &'static str, text: impl Into<String>) -> Self {
        self.details.push((key, text.into()));
        self
    }

    #[must_use]
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    #[must_use]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        })
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Phase::Lexical => "lexical",
            Phase::Syntax => "syntax",
            Phase::Semantic => "semantic",
            Phase::Data => "data",
            Phase::Runtime => "runtime",
        })
    }
}

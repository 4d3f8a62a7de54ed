//! Diagnostics as the text that a terminal shows.

use crate::snippet::{draw, place, printable};
use crate::{Diagnostic, Notation, Phase, Severity, Sources};
use annotate_snippets::renderer::{AnsiColor, Style};

const MAX_SHOWN: usize = 50;

/// The diagnostics in order of position, each line ending in a newline; nothing for an empty list.
/// MatrixLang's close with a count of errors and warnings, and BAGL's do not.
pub fn render(diagnostics: &[Diagnostic], sources: &Sources, notation: Notation, color: bool) -> String {
    let position = |diagnostic: &Diagnostic| {
        (diagnostic.span.is_none(), diagnostic.span.map(|span| (span.file, span.start)))
    };
    let mut shown: Vec<&Diagnostic> = diagnostics.iter().collect();
    // Errors are chosen first, so that warnings never crowd out the reason for a failure.
    shown.sort_by_key(|diagnostic| (!diagnostic.is_error(), position(diagnostic)));
    shown.truncate(MAX_SHOWN);
    shown.sort_by_key(|diagnostic| position(diagnostic));

    let mut text = String::new();
    for diagnostic in &shown {
        text += &headline(diagnostic, sources, notation, color);
        for (key, detail) in &diagnostic.details {
            text += &format!("        {key:<6} : {}\n", printable(detail));
        }
        text += &draw(diagnostic, sources, color);
        if let Some(help) = &diagnostic.help {
            text += &format!("{}: {}\n", paint("help", AnsiColor::BrightCyan, color), printable(help));
        }
    }
    if diagnostics.len() > shown.len() {
        text += &format!("... and {} more.\n", diagnostics.len() - shown.len());
    }
    if notation == Notation::MatrixLang && !diagnostics.is_empty() {
        let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
        text += &format!("{errors} error(s), {} warning(s).\n", diagnostics.len() - errors);
    }
    text
}

fn headline(diagnostic: &Diagnostic, sources: &Sources, notation: Notation, color: bool) -> String {
    let Diagnostic { severity, phase, .. } = *diagnostic;
    let hue = if severity == Severity::Error { AnsiColor::BrightRed } else { AnsiColor::Yellow };
    let message = printable(&diagnostic.message);
    let place = diagnostic.span.map(|span| place(span, sources));
    match notation {
        Notation::MatrixLang => {
            let place = place.map_or(String::new(), |place| place + ": ");
            format!("{place}{} {message}\n", paint(&format!("{severity} [{phase}]"), hue, color))
        }
        Notation::Bagl => {
            let kind =
                if phase == Phase::Runtime { format!("Runtime {severity}") } else { severity.to_string() };
            let place = place.map_or(String::new(), |place| format!("  --> {place}\n"));
            format!("{}: {message}\n{place}", paint(&kind, hue, color))
        }
    }
}

fn paint(text: &str, hue: AnsiColor, color: bool) -> String {
    let style = if color { hue.on_default().bold() } else { Style::new() };
    format!("{style}{text}{style:#}")
}

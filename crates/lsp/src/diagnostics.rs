//! Errors and warnings as you type, and the facts that hover shows.

use crate::snapshot::{OWN, Snapshot};
use crate::workspace::Workspace;
use ls_types::{DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, NumberOrString};
use matrixlang::{Bound, Diagnostic, NamedRange, Phase};
use std::collections::HashSet;
use syntax::Span;

/// What is known of a valid program once its sizes are bound.
pub struct Facts {
    pub bound: Bound,
    pub values: Vec<(Span, NamedRange)>,
}

/// What `matrixc check` reports, or as much of it as syntax errors allow.
pub fn examine(snapshot: &Snapshot) -> (Vec<Diagnostic>, Option<Bound>) {
    if snapshot.parse_errors.has_errors() {
        return (in_broken_text(snapshot), None);
    }
    match snapshot.analysis.lower() {
        Err(errors) => (errors.list().to_vec(), None),
        Ok(program) => match (program.warnings().list(), program.rehearse()) {
            (warnings, Ok(bound)) => (warnings.to_vec(), bound),
            (warnings, Err(errors)) => ([warnings, errors.list()].concat(), None),
        },
    }
}

/// The syntax errors, and the errors of the statements that depend on nothing broken.
fn in_broken_text(snapshot: &Snapshot) -> Vec<Diagnostic> {
    let moved = snapshot.parse_errors.list().iter().map(|error| Diagnostic {
        span: error.span.map(|span| snapshot.after_repair(span)),
        labels: error
            .labels
            .iter()
            .map(|(span, text)| (snapshot.after_repair(*span), text.clone()))
            .collect(),
        ..error.clone()
    });
    let mut found: Vec<_> = moved.collect();
    // Without an imported file, any name may be missing.
    if found.iter().any(|error| error.phase == Phase::Semantic || error.span.is_none_or(|it| it.file != OWN))
    {
        return found;
    }
    let (statements, written) = (&snapshot.outline.statements, &*snapshot.document.text);
    let mut is_doubtful: Vec<_> =
        statements.iter().map(|&it| written.get(snapshot.bytes(it)) != Some(snapshot.text(it))).collect();
    let checked = snapshot.analysis.diagnostics();
    let unmended = checked.list().iter().filter(|error| error.phase != Phase::Semantic);
    for error in found.iter().chain(unmended).filter_map(|error| snapshot.statement_of(error.span?)) {
        is_doubtful[error] = true;
    }
    let is_unsound =
        |is_doubtful: &[bool], span| snapshot.statement_of(span).is_none_or(|at| is_doubtful[at]);
    let unsound_names =
        snapshot.tokens.iter().filter(|it| it.kind == "IDENTIFIER" && is_unsound(&is_doubtful, it.span));
    let unsound_names: HashSet<_> = unsound_names.map(|token| snapshot.text(token.span)).collect();
    for (span, symbol) in snapshot.mentions() {
        let declaration = snapshot.outline.symbols[symbol].span;
        if let Some(at) = snapshot.statement_of(span).filter(|_| declaration.file == OWN) {
            is_doubtful[at] |= is_unsound(&is_doubtful, declaration);
        }
    }
    let is_sound = |span| !is_unsound(&is_doubtful, span) && !unsound_names.contains(snapshot.text(span));
    found.extend(
        checked.list().iter().filter(|error| error.is_error() && error.span.is_some_and(is_sound)).cloned(),
    );
    found
}

/// Something to say of a whole file.
pub fn note(message: &str) -> ls_types::Diagnostic {
    ls_types::Diagnostic {
        severity: Some(DiagnosticSeverity::INFORMATION),
        source: Some("matrixc".into()),
        message: message.into(),
        ..Default::default()
    }
}

pub fn convert(snapshot: &Snapshot, workspace: &Workspace, diagnostic: &Diagnostic) -> ls_types::Diagnostic {
    let mut places: Vec<_> = diagnostic.span.map(|span| (span, "the error is here")).into_iter().collect();
    places.extend(diagnostic.labels.iter().map(|(span, text)| (*span, text.as_str())));
    // An error in an imported file is shown at the use that caused it, or else at the first import.
    let import = || snapshot.tokens.iter().find(|token| token.kind == "IMPORT").map(|token| token.span);
    let span = places
        .iter()
        .map(|&(span, _)| span)
        .find(|span| span.file == OWN)
        .or_else(import)
        .unwrap_or_default();
    let related =
        places.iter().skip(usize::from(diagnostic.span == Some(span))).filter_map(|&(span, text)| {
            Some(DiagnosticRelatedInformation {
                location: snapshot.location(workspace, span)?,
                message: text.into(),
            })
        });
    let mut message = diagnostic.message.clone();
    if let Some(elsewhere) = diagnostic.span.filter(|span| span.file != OWN) {
        message = format!("in {}: {message}", snapshot.analysis.sources().name(elsewhere.file));
    }
    let details = diagnostic.details.iter().map(|(key, text)| (*key, text));
    for (key, text) in details.chain(diagnostic.help.iter().map(|help| ("help", help))) {
        message += &format!("\n{key}: {text}");
    }
    ls_types::Diagnostic {
        range: snapshot.range(span),
        severity: Some(if diagnostic.is_error() {
            DiagnosticSeverity::ERROR
        } else {
            DiagnosticSeverity::WARNING
        }),
        code: Some(NumberOrString::String(diagnostic.phase.to_string())),
        source: Some("matrixc".into()),
        related_information: Some(related.collect()),
        tags: message.ends_with("never read").then(|| vec![DiagnosticTag::UNNECESSARY]),
        message,
        ..Default::default()
    }
}

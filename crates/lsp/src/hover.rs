//! Hover, and the shapes that are shown in the text.

use crate::builtins;
use crate::diagnostics::Facts;
use crate::snapshot::{OWN, Snapshot};
use ls_types::{
    Hover, HoverContents, InlayHint, InlayHintKind, InlayHintLabel, MarkupContent, MarkupKind, Position,
    Range,
};
use matrixlang::{ASSUMED_SIZE, NamedRange, SymbolKind, with_commas};
use syntax::Span;

pub fn hover(snapshot: &Snapshot, facts: Option<&Facts>, position: Position) -> Option<Hover> {
    let token = snapshot.token_at(position).filter(|token| token.kind != "COMMENT")?;
    let (mut notes, mut span) = (Vec::new(), token.span);
    let heading = if let Some(at) = snapshot.symbol(span) {
        let symbol = &snapshot.outline.symbols[at];
        if let Some(facts) = facts.filter(|_| symbol.kind == SymbolKind::Variable) {
            notes = describe_variable(snapshot, facts, at);
        }
        format!("{}: {}", symbol.name, symbol.ty)
    } else if let Some(builtin) = builtins::find(snapshot.text(span), snapshot.document.notation) {
        notes.push(builtin.description.into());
        builtin.signatures.join("\n")
    } else {
        let (expression, ty) = snapshot.analysis.expression_around(span)?;
        span = expression;
        notes.extend(facts.and_then(|facts| cost(facts, span)));
        format!("{}: {}", snapshot.analysis.sources().excerpt(span), ty?)
    };
    let assumed = facts.map_or(&[][..], |facts| facts.bound.assumed());
    if !assumed.is_empty() && notes.iter().any(|note| note.starts_with("**")) {
        notes.push(format!("Taking {} to be {ASSUMED_SIZE}.", assumed.join(", ")));
    }
    let value = format!("```matrixlang\n{heading}\n```\n{}", notes.join("\n\n"));
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
    Some(Hover { contents, range: Some(snapshot.range(span)) })
}

fn describe_variable(snapshot: &Snapshot, facts: &Facts, at: usize) -> Vec<String> {
    let symbol = &snapshot.outline.symbols[at];
    let Some(&(scope, _)) = snapshot.outline.scopes.iter().find(|(_, it)| *it == at) else {
        return Vec::new();
    };
    let own = facts.values.iter().filter(|(span, value)| {
        *value.name == symbol.name && (span.contains(symbol.span) || scope.contains(*span))
    });
    let (mut known, mut declaration) = (None::<NamedRange>, None::<Span>);
    for (span, value) in own {
        known.get_or_insert_with(|| value.clone()).widen(value);
        if span.contains(symbol.span) && declaration.is_none_or(|wider| wider.contains(*span)) {
            declaration = Some(*span);
        }
    }
    // Without the first value, the range would be too narrow.
    let Some((known, declaration)) = known.zip(declaration) else { return Vec::new() };
    let mut notes = vec![format!("**Range:** `{}`", known.range)];
    notes.extend(
        (!known.structure.is_empty()).then(|| format!("**Structure:** {}", known.structure.join(", "))),
    );
    notes.extend(cost(facts, declaration));
    notes
}

fn cost(facts: &Facts, span: Span) -> Option<String> {
    let cost = facts.bound.cost_within(span).filter(|&cost| cost > 0.0)?;
    Some(format!(
        "**Cost as written:** {} operation{}",
        with_commas(cost),
        if cost == 1.0 { "" } else { "s" }
    ))
}

pub fn inlay_hints(snapshot: &Snapshot, range: Range) -> Vec<InlayHint> {
    let shown = Span { file: OWN, start: snapshot.offset(range.start), end: snapshot.offset(range.end) };
    let symbols = snapshot.outline.symbols.iter().filter(|symbol| {
        let is_known =
            !symbol.ty.contains('?') && !symbol.ty.starts_with('\'') && symbol.kind == SymbolKind::Variable;
        symbol.is_inferred
            && is_known
            && shown.contains(symbol.span)
            && !snapshot.bytes(symbol.span).is_empty()
    });
    let hints = symbols.map(|symbol| InlayHint {
        position: snapshot.range(symbol.span).end,
        label: InlayHintLabel::String(format!(": {}", symbol.ty)),
        kind: Some(InlayHintKind::TYPE),
        text_edits: None,
        tooltip: None,
        padding_left: None,
        padding_right: None,
        data: None,
    });
    hints.collect()
}

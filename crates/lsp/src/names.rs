//! Definitions, references and renaming, also across imports.

use crate::snapshot::{OWN, Snapshot};
use crate::workspace::{Document, Workspace, identity};
use ls_types::{Location, Position, TextEdit, WorkspaceEdit};
use matrixlang::SymbolKind;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use syntax::Span;

pub fn definition(workspace: &Workspace, snapshot: &Snapshot, position: Position) -> Option<Location> {
    let symbol = snapshot.symbol(snapshot.token_at(position)?.span)?;
    snapshot.location(workspace, snapshot.outline.symbols[symbol].span)
}

/// The file and the offset of a declaration, which are the same from every file that sees it.
fn declaration(snapshot: &Snapshot, symbol: usize) -> (PathBuf, usize) {
    let span = snapshot.outline.symbols[symbol].span;
    let offset = if span.file == OWN {
        snapshot.repaired.to_written(span.start as usize)
    } else {
        span.start as usize
    };
    (identity(snapshot.analysis.sources().name(span.file).as_ref()), offset)
}

/// A file, and the places in it with whether each is the declaration.
type Mentions = (Arc<Snapshot>, Vec<(Span, bool)>);

/// Of the name under the cursor, in every file that sees it.
fn mentions(workspace: &Workspace, snapshot: &Snapshot, position: Position) -> Option<Vec<Mentions>> {
    let at = snapshot.symbol(snapshot.token_at(position)?.span)?;
    let (symbol, wanted) = (&snapshot.outline.symbols[at], declaration(snapshot, at));
    let files = match symbol.kind {
        SymbolKind::Function | SymbolKind::Size => workspace.snapshots_with(&symbol.name, &wanted.0),
        _ => vec![workspace.snapshot(&snapshot.uri, &snapshot.document)],
    };
    let found = files.into_iter().filter_map(|file| {
        let symbols = &file.outline.symbols;
        let same = (0..symbols.len())
            .find(|&it| symbols[it].name == symbol.name && declaration(&file, it) == wanted)?;
        let places = file
            .mentions()
            .filter(|&(_, it)| it == same)
            .map(|(span, _)| (span, symbols[same].span.contains(span)));
        let places = places.collect();
        Some((file, places))
    });
    Some(found.collect())
}

pub fn references(
    workspace: &Workspace,
    snapshot: &Snapshot,
    position: Position,
    with_declaration: bool,
) -> Option<Vec<Location>> {
    let mut found = Vec::new();
    for (file, places) in mentions(workspace, snapshot, position)? {
        let wanted = places.iter().filter(|(_, declares)| with_declaration || !declares);
        found.extend(wanted.filter_map(|&(span, _)| file.location(workspace, span)));
    }
    Some(found)
}

/// Refuses a name with which any name in the program would come to mean something else.
pub fn rename(
    workspace: &Workspace,
    snapshot: &Snapshot,
    position: Position,
    name: &str,
) -> Result<WorkspaceEdit, String> {
    let mut sources = syntax::Sources::default();
    let file = sources.add("", name);
    let tokens = syntax::tokens(&sources, file, snapshot.document.notation).0;
    if !matches!(tokens[..], [only] if only.kind == "IDENTIFIER" && only.span.range().len() == name.len()) {
        return Err(format!("'{name}' is a reserved word, or not a name"));
    }
    let files = mentions(workspace, snapshot, position)
        .ok_or("only a name that the program declares can be renamed")?;
    let (mut renamed, mut changes) = (workspace.clone(), HashMap::new());
    for (file, places) in &files {
        if file.parse_errors.has_errors() {
            return Err(format!("mend the syntax errors of '{}' first", file.document.path.display()));
        }
        let mut text = file.document.text.to_string();
        places.iter().rev().for_each(|&(span, _)| text.replace_range(file.bytes(span), name));
        renamed.open.insert(file.uri.clone(), Document { text: text.into(), ..file.document.clone() });
        let edits = places.iter().map(|&(span, _)| TextEdit::new(file.range(span), name.into()));
        changes.insert(file.uri.clone(), edits.collect::<Vec<_>>());
    }
    let meaning = |it: &Snapshot| {
        let symbols: Vec<_> = it.outline.mentions.iter().map(|&(_, symbol)| symbol).collect();
        (symbols, it.outline.scopes.len())
    };
    for (before, _) in &files {
        let after = Snapshot::new(&renamed, before.uri.clone(), renamed.open[&before.uri].clone());
        if meaning(before) != meaning(&after) {
            return Err(format!(
                "'{name}' already means something else in '{}'",
                before.document.path.display()
            ));
        }
    }
    Ok(WorkspaceEdit { changes: Some(changes), ..Default::default() })
}

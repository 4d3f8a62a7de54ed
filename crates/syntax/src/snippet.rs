//! The source lines under a diagnostic, with its spans marked.
//!
//! annotate-snippets draws them, but sees only a short, printable piece of each line, so neither
//! the size of a file nor the bytes in it can upset a terminal. A span that covers several lines
//! is marked on its first.

use crate::{Diagnostic, FileId, Severity, Sources, Span};
use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use std::ops::Range;

/// The most bytes of one line that are shown.
const WINDOW: usize = 160;
/// How much of a line that is cut is kept before the mark.
const LEAD: usize = 50;
const CUT: &str = "...";

struct Mark<'a> {
    span: Span,
    kind: AnnotationKind,
    label: Option<&'a str>,
}

/// The shown part of one line.
struct Row<'a> {
    line: usize,
    window: Range<usize>,
    marks: Vec<&'a Mark<'a>>,
}

/// Makes control characters visible, and a tab as wide as positions count it.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => shown.push('\n'),
            '\t' => shown.push_str("    "),
            // Unicode has a picture for each ASCII control character.
            '\0'..'\x20' => shown.extend(char::from_u32(0x2400 + u32::from(character))),
            '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                shown.push(char::REPLACEMENT_CHARACTER);
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// The diagnostic's own file comes first. Spans whose text is unknown are left out.
pub(crate) fn draw(diagnostic: &Diagnostic, sources: &Sources, color: bool) -> String {
    let kind =
        |span| if Some(span) == diagnostic.span { AnnotationKind::Primary } else { AnnotationKind::Context };
    let mut marks: Vec<Mark> = diagnostic
        .labels
        .iter()
        .map(|(span, text)| Mark { span: *span, kind: kind(*span), label: Some(text) })
        .collect();
    if let Some(span) = diagnostic.span.filter(|span| marks.iter().all(|mark| mark.span != *span)) {
        marks.push(Mark { span, kind: AnnotationKind::Primary, label: None });
    }
    marks.retain(|mark| {
        let text = sources.text(mark.span.file);
        !text.is_empty() && text.get(mark.span.range()).is_some()
    });
    let is_elsewhere = |file: FileId| diagnostic.span.is_none_or(|span| span.file != file);
    marks.sort_by_key(|mark| (is_elsewhere(mark.span.file), mark.span));

    let renderer = if color { Renderer::styled() } else { Renderer::plain() }.term_width(8 * WINDOW);
    let mut drawing = String::new();
    for marks in marks.chunk_by(|first, second| first.span.file == second.span.file) {
        let first = marks[0].span;
        if is_elsewhere(first.file) {
            drawing += &format!("  ::: {}\n", place(first, sources));
        }
        let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let text = sources.text(first.file);
        let group =
            Group::with_level(level).elements(rows(marks, sources).iter().map(|row| snippet(row, text)));
        drawing += &without_separators(&renderer.render(&[group]));
    }
    drawing
}

/// The library takes each row for another file, and puts an empty row and a `:::` before it.
fn without_separators(drawing: &str) -> String {
    let mut lines = Vec::new();
    for line in drawing.lines() {
        if line.contains('|') {
            lines.push(line);
        } else {
            lines.pop();
        }
    }
    lines.join("\n") + "\n"
}

/// `FILE:LINE:COL`, or the name alone for a file whose text is not known.
pub(crate) fn place(span: Span, sources: &Sources) -> String {
    let name = printable(sources.name(span.file));
    if span.start as usize > sources.text(span.file).len() {
        return name;
    }
    let (line, column) = sources.position(span);
    format!("{name}:{line}:{column}")
}

fn rows<'a>(marks: &'a [Mark<'a>], sources: &Sources) -> Vec<Row<'a>> {
    let mut rows: Vec<Row> = Vec::new();
    for mark in marks {
        let start = mark.span.start as usize;
        let line = sources.position(mark.span).0;
        match rows.last_mut() {
            Some(row) if row.line == line && start <= row.window.end => row.marks.push(mark),
            _ => rows.push(Row {
                line,
                window: window(sources.text(mark.span.file), start),
                marks: vec![mark],
            }),
        }
    }
    rows
}

/// The part of its line to show around `offset`, found without reading the rest of the line.
fn window(text: &str, offset: usize) -> Range<usize> {
    let earliest = text.floor_char_boundary(offset.saturating_sub(WINDOW - LEAD));
    let start = match text[earliest..offset].rfind('\n') {
        Some(newline) => earliest + newline + 1,
        None if earliest == 0 => 0,
        None => text.floor_char_boundary(offset - LEAD),
    };
    let latest = text.floor_char_boundary(start + WINDOW);
    let end = text[offset..latest].find('\n').map_or(latest, |newline| offset + newline);
    start..start + text[start..end].trim_end_matches('\r').len()
}

fn snippet<'a>(row: &Row<'a>, text: &str) -> Snippet<'a, Annotation<'a>> {
    let Range { start, end } = row.window;
    let before = if start == 0 || text[..start].ends_with('\n') { "" } else { CUT };
    let after = if end == text.len() || text[end..].starts_with(['\r', '\n']) { "" } else { CUT };
    let shown_offset =
        |offset: u32| before.len() + printable(&text[start..(offset as usize).clamp(start, end)]).len();
    let annotations = row.marks.iter().map(|mark| {
        let range = shown_offset(mark.span.start)..shown_offset(mark.span.end);
        mark.kind.span(range).label(mark.label.map(|label| printable(label).replace('\n', " ")))
    });
    let shown = format!("{before}{}{after}\n", printable(&text[start..end]));
    Snippet::source(shown).line_start(row.line).annotations(annotations)
}

//! One version of a document, repaired if need be and checked. Its spans count in the repaired text.

use crate::lines::Lines;
use crate::repair::{PLACEHOLDER, Repaired};
use crate::workspace::{Document, Workspace};
use ls_types::{Location, Position, Range, Uri};
use matrixlang::{Analysis, Diagnostics, Outline};
use std::collections::BTreeMap;
use syntax::{FileId, Span, Token};

pub const OWN: FileId = FileId(0);

pub struct Snapshot {
    pub uri: Uri,
    pub document: Document,
    /// Of the text as it is written.
    pub parse_errors: Diagnostics,
    pub analysis: Analysis,
    pub outline: Outline,
    /// With comments.
    pub tokens: Vec<Token>,
    pub repaired: Repaired,
    lines: Lines,
    /// The length of the byte-order mark, which spans do not count.
    skipped: usize,
}

impl Snapshot {
    pub fn new(workspace: &Workspace, uri: Uri, document: Document) -> Snapshot {
        let text = document.text.strip_prefix('\u{feff}').unwrap_or(&document.text);
        let parsed = workspace.bundle(&document, text).parse();
        let parse_errors = parsed.diagnostics();
        let repaired = Repaired::new(text, document.notation, parse_errors.has_errors());
        let parsed =
            if repaired.text == text { parsed } else { workspace.bundle(&document, &repaired.text).parse() };
        let analysis = parsed.check_partial();
        Snapshot {
            tokens: syntax::tokens_and_comments(analysis.sources(), OWN, document.notation),
            outline: analysis.outline(),
            lines: Lines::new(&document.text),
            skipped: document.text.len() - text.len(),
            uri,
            document,
            parse_errors,
            analysis,
            repaired,
        }
    }

    pub fn text(&self, span: Span) -> &str {
        self.analysis.sources().snippet(span)
    }

    pub fn offset(&self, position: Position) -> u32 {
        self.repaired.to_repaired(self.lines.offset(position).saturating_sub(self.skipped)) as u32
    }

    /// As `offset`, but before whatever the repair put where the author is about to type.
    pub fn cursor(&self, position: Position) -> u32 {
        let before = &self.document.text[self.skipped..self.lines.offset(position).max(self.skipped)];
        let last_end = before.trim_end().len();
        (self.repaired.to_repaired(last_end) + self.repaired.free_after(last_end, before.len() - last_end))
            as u32
    }

    /// The bytes of the document that a span covers.
    pub fn bytes(&self, span: Span) -> std::ops::Range<usize> {
        let [start, end] =
            [span.start, span.end].map(|offset| self.skipped + self.repaired.to_written(offset as usize));
        start..end
    }

    pub fn range(&self, span: Span) -> Range {
        let bytes = self.bytes(span);
        Range::new(self.lines.position(bytes.start), self.lines.position(bytes.end))
    }

    /// A span of the text as it is written, as one of the repaired text.
    pub fn after_repair(&self, span: Span) -> Span {
        let [start, end] =
            [span.start, span.end].map(|offset| self.repaired.to_repaired(offset as usize) as u32);
        if span.file == OWN { Span { start, end, ..span } } else { span }
    }

    pub fn location(&self, workspace: &Workspace, span: Span) -> Option<Location> {
        if span.file == OWN {
            return Some(Location::new(self.uri.clone(), self.range(span)));
        }
        let sources = self.analysis.sources();
        let (uri, document) = workspace.document(sources.name(span.file).as_ref())?;
        let (lines, skipped) =
            (Lines::new(&document.text), if document.text.starts_with('\u{feff}') { 3 } else { 0 });
        let [start, end] = [span.start, span.end].map(|offset| lines.position(skipped + offset as usize));
        Some(Location::new(uri, Range::new(start, end)))
    }

    /// The position in `tokens` of the first that ends after this offset.
    pub fn token_after(&self, offset: u32) -> usize {
        self.tokens.partition_point(|token| token.span.end <= offset)
    }

    /// The token under the cursor. A word that ends there wins over a symbol that starts there.
    pub fn token_at(&self, position: Position) -> Option<Token> {
        let offset = self.offset(position);
        let next = self.token_after(offset);
        let under = self.tokens.get(next).filter(|token| token.span.start <= offset);
        let is_word = |token: &&Token| matches!(token.kind, "IDENTIFIER" | "BUILTIN" | "INTEGER_TYPE");
        let ended = self.tokens[..next].last().filter(|token| token.span.end == offset).filter(is_word);
        let is_name_end = |token: &&Token| is_word(token) || ended.is_none() || self.text(token.span) == "'";
        under.filter(is_name_end).or(ended).copied()
    }

    /// The names in this document that stand for a symbol, in order.
    pub fn mentions(&self) -> impl Iterator<Item = (Span, usize)> {
        let own = self.outline.mentions.iter().take_while(|(span, _)| span.file == OWN);
        own.filter_map(|&(span, symbol)| {
            let inside =
                self.tokens[self.token_after(span.start)..].iter().take_while(|it| it.span.end <= span.end);
            Some((inside.into_iter().find(|token| token.kind == "IDENTIFIER")?.span, symbol))
        })
    }

    /// The symbol that a name stands for, or would if its statement were sound.
    pub fn symbol(&self, name: Span) -> Option<usize> {
        let mentioned = self.mentions().find(|&(span, _)| span == name).map(|(_, symbol)| symbol);
        mentioned.or_else(|| self.visible(name.start).get(self.text(name)).copied())
    }

    pub fn visible(&self, offset: u32) -> BTreeMap<&str, usize> {
        let here = Span { file: OWN, start: offset, end: offset };
        let scopes = self.outline.scopes.iter().filter(|(scope, _)| scope.contains(here));
        let named = scopes.map(|&(_, symbol)| (self.outline.symbols[symbol].name.as_str(), symbol));
        named.filter(|&(name, _)| name != PLACEHOLDER).collect()
    }

    /// The top-level statement that holds a span.
    pub fn statement_of(&self, span: Span) -> Option<usize> {
        let statements = &self.outline.statements;
        let at = statements.partition_point(|statement| statement.start <= span.start).checked_sub(1)?;
        statements[at].contains(Span { end: span.start, ..span }).then_some(at)
    }
}

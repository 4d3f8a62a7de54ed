//! Drops the entries that later ones have replaced, so that a long session neither grows nor slows.
//!
//! Invariant: each entry that stays lowers as it did, so its memory still fits it.

use super::resume::live_entries;
use super::{Entry, Session};
use crate::Parsed;
use crate::stack::Deep;
use check::{Checked, Transcript};
use std::mem::{Discriminant, discriminant};
use std::path::Path;
use syntax::Ast;

/// A review takes as long as an entry does, so it waits until the entries have doubled, and this many more.
const ENTRIES_BETWEEN_REVIEWS: usize = 16;

/// Entries, checked and lowered with no new one.
struct Review {
    ast: Ast,
    checked: Checked,
    ir: ir::Program,
    transcript: Transcript,
}

impl Review {
    fn of(parsed: &Parsed, entries: &[Entry]) -> Option<Review> {
        let (mut sources, mut ast) = (parsed.origin.sources.clone(), Ast::clone(&parsed.ast));
        let entries = entries.iter().map(|entry| entry.module.clone()).collect();
        let checked = check::check_session(
            &mut ast,
            &mut sources,
            parsed.modules.to_vec(),
            entries,
            parsed.origin.notation,
        );
        if checked.diagnostics().iter().any(syntax::Diagnostic::is_error) {
            return None;
        }
        let (ir, transcript) = checked.lower_session(&ast, &sources).ok()?;
        Some(Review { ast, checked, ir, transcript })
    }

    /// For each entry, the kind of each instruction and the types that it gives.
    fn outlines(&self) -> impl Iterator<Item = Vec<(Discriminant<ir::Op>, Vec<String>)>> {
        let main = self.ir.main();
        let outline = |instr: &ir::Instr| {
            (discriminant(&instr.op), instr.results.iter().map(|&it| main.values[it].to_string()).collect())
        };
        self.transcript
            .entries
            .iter()
            .map(move |range| main.region.body[range.clone()].iter().map(outline).collect())
    }
}

impl Session {
    pub(super) fn forget_replaced(&mut self) {
        if self.entries.len() >= 2 * self.reviewed + ENTRIES_BETWEEN_REVIEWS {
            self.review();
            self.reviewed = self.entries.len();
        }
    }

    fn review(&mut self) -> Option<()> {
        let before = Review::of(&self.parsed, &self.entries)?;
        let mut stays = live_entries(&before.ir, &before.transcript, &self.memories);
        *stays.last_mut()? = true;
        before.checked.mark_needed_entries(&before.ast, &mut stays);
        // The trees of all entries share one arena, so those that stay are parsed into a new one.
        let (sources, mut parsed) = (&self.parsed.origin.sources, Parsed::empty(self.notation()));
        let again = |Entry { module, imports }: &Entry| {
            let (path, text) = (Path::new(sources.name(module.file)), sources.text(module.file));
            Entry::new(parsed.parse_entry(path, text, imports.clone()), &parsed)
        };
        let entries: Vec<Entry> = only(&stays, self.entries.iter()).map(again).collect();
        // An entry that is dropped may have settled a type in another.
        if Review::of(&parsed, &entries)?.outlines().eq(only(&stays, before.outlines())) {
            self.memories = only(&stays, self.memories.drain(..)).collect();
            (self.parsed, self.entries) = (parsed, Deep::new(entries));
        }
        Some(())
    }
}

fn only<T>(stays: &[bool], items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    items.zip(stays).filter_map(|(item, &stays)| stays.then_some(item))
}

//! Where lines break, and what each line is indented from.
//!
//! The author's breaks stay, except that a block of several lines has one statement on each.

use crate::grid;
use crate::pieces::{Nest, Pieces};
use crate::spacing::has_space;
use std::cmp::Reverse;
use syntax::Notation;

/// Where a piece goes if it starts a line.
#[derive(Clone, Copy)]
pub enum Indent {
    Margin,
    /// As the line of that piece.
    Level(usize),
    /// One step further than the line of that piece.
    Inside(usize),
    /// In the column of that piece.
    Under(usize),
}

/// What stands before a piece.
#[derive(Clone, Copy)]
pub struct Gap {
    /// 0, 1, or 2 for a blank line.
    pub line_ends: usize,
    /// If the piece starts no line.
    pub spaces: usize,
    pub indent: Indent,
}

pub struct Layout<'a> {
    pub pieces: &'a Pieces<'a>,
    pub gaps: Vec<Gap>,
    nests: Vec<Nest>,
    /// For each piece, how many gaps and comments before it break a line, at the last count.
    breaks_before: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub fn of(pieces: &'a Pieces) -> Vec<Gap> {
        let gaps = pieces.iter().enumerate().map(|(at, piece)| Gap {
            line_ends: piece.line_ends.min(2),
            spaces: usize::from(at > 0 && has_space(&pieces[at - 1], piece, pieces.notation)),
            indent: Indent::Margin,
        });
        let nests = pieces.expression_nests.clone();
        let mut layout = Layout { pieces, gaps: gaps.collect(), nests, breaks_before: Vec::new() };
        for (at, piece) in pieces.iter().enumerate() {
            if matches!(piece.kind, "COMMA" | "SEMICOLON") || (piece.is_block && piece.opens()) {
                layout.join(at);
            }
            if piece.closes() || (at > 0 && pieces[at - 1].opens()) {
                layout.gaps[at].line_ends = layout.gaps[at].line_ends.min(1);
            }
            if piece.opens() && !piece.is_block {
                layout.enclose(at, at);
            }
        }
        layout.count_breaks();
        pieces.arrays.iter().for_each(|&opener| grid::arrange(&mut layout, opener));
        if pieces.notation != Notation::Bagl {
            layout.statements(0, pieces.len(), true);
        }
        layout.indent();
        layout.gaps
    }

    /// Keeps a token on the line of the one before, unless a comment is between them.
    pub fn join(&mut self, at: usize) {
        if at > 0 && !self.pieces[at - 1].is_comment() {
            self.gaps[at].line_ends = 0;
        }
    }

    /// Puts a token on a later line than the one before.
    pub fn separate(&mut self, at: usize) {
        let after_token = self.pieces.token_before(at).map_or(0, |before| before + 1);
        if after_token > 0 && self.gaps[after_token..=at].iter().all(|gap| gap.line_ends == 0) {
            self.gaps[at].line_ends = 1;
        }
    }

    fn count_breaks(&mut self) {
        let mut count = 0;
        let counts = self.gaps.iter().zip(self.pieces.iter()).map(|(gap, piece)| {
            count += gap.line_ends + usize::from(piece.text.contains('\n'));
            count
        });
        self.breaks_before = counts.collect();
    }

    /// Whether the author broke a line between these brackets.
    pub fn spans_lines(&self, opener: usize) -> bool {
        self.breaks_before[self.pieces[opener].partner] > self.breaks_before[opener]
    }

    fn enclose(&mut self, opener: usize, anchor: usize) {
        let closer = self.pieces[opener].partner;
        self.nests.push(Nest { anchor, first: opener + 1, last: closer - 1 });
        self.gaps[closer].indent = Indent::Level(anchor);
    }

    fn statements(&mut self, mut at: usize, end: usize, separates: bool) {
        while let Some(start) = self.pieces.token_from(at).filter(|&start| start < end) {
            if separates && self.pieces[start].kind != "SEMICOLON" {
                self.separate(start);
            }
            at = self.statement(start) + 1;
        }
    }

    /// Returns the position of its last token.
    fn statement(&mut self, start: usize) -> usize {
        let mut head = start;
        loop {
            let ends_head = |&at: &usize| self.pieces[at].kind == "SEMICOLON" || self.pieces[at].is_block;
            let last = (head..self.pieces.len()).find(ends_head).expect("a statement has a `;` or a block");
            self.nests.push(Nest { anchor: start, first: head + 1, last });
            if !self.pieces[last].is_block {
                return last;
            }
            let (closer, is_tall) = (self.pieces[last].partner, self.spans_lines(last));
            self.gaps[last].indent = Indent::Level(start);
            self.enclose(last, start);
            self.statements(last + 1, closer, is_tall);
            if is_tall {
                self.separate(closer);
            }
            match self.pieces.token_from(closer + 1).filter(|&next| self.pieces[next].kind == "ELSE") {
                Some(next) => head = next,
                None => return closer,
            }
            if is_tall {
                self.join(head);
            }
        }
    }

    /// Gives each piece that has no indentation of its own that of the innermost nest around it.
    fn indent(&mut self) {
        self.nests.retain(|nest| nest.first <= nest.last);
        self.nests.sort_by_key(|nest| (nest.first, Reverse(nest.last)));
        let (mut waiting, mut around) = (self.nests.iter().peekable(), Vec::<&Nest>::new());
        for (at, gap) in self.gaps.iter_mut().enumerate() {
            while around.pop_if(|nest| nest.last < at).is_some() {}
            around.extend(std::iter::from_fn(|| waiting.next_if(|nest| nest.first == at)));
            if let (Indent::Margin, Some(nest)) = (gap.indent, around.last()) {
                gap.indent = Indent::Inside(nest.anchor);
            }
        }
    }
}

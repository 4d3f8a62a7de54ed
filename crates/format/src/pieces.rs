//! A file as a row of tokens and comments, with what the tree says of those that have two meanings.

use crate::FILE;
use std::borrow::Cow;
use std::ops::Deref;
use syntax::{Ast, Body, ExprId, ExprKind, Notation, Sources, Token};

pub struct Piece<'a> {
    pub kind: &'static str,
    pub text: Cow<'a, str>,
    start: u32,
    /// How many line ends the author put before it.
    pub line_ends: usize,
    /// The other bracket of a pair, or else this piece's own position.
    pub partner: usize,
    /// Tells a subtraction from a negation, and a comparison from the bracket of `vector<int>`.
    pub is_binary: bool,
    /// Whether this is a brace of a block, not of an array.
    pub is_block: bool,
}

impl Piece<'_> {
    pub fn is_comment(&self) -> bool {
        self.kind == "COMMENT"
    }

    pub fn is_line_comment(&self) -> bool {
        self.is_comment() && self.text.starts_with("//")
    }

    pub fn opens(&self) -> bool {
        matches!(self.kind, "LEFT_PAREN" | "LEFT_BRACKET" | "LEFT_BRACE")
    }

    pub fn closes(&self) -> bool {
        matches!(self.kind, "RIGHT_PAREN" | "RIGHT_BRACKET" | "RIGHT_BRACE")
    }

    pub fn width(&self) -> usize {
        self.text.chars().count()
    }
}

/// The pieces after `anchor`, up to `last`. A line that starts among them is indented from the anchor's line.
#[derive(Clone, Copy)]
pub struct Nest {
    pub anchor: usize,
    pub first: usize,
    pub last: usize,
}

impl Nest {
    pub fn after(anchor: usize, last: usize) -> Nest {
        Nest { anchor, first: anchor + 1, last }
    }
}

pub struct Pieces<'a> {
    pub list: Vec<Piece<'a>>,
    pub notation: Notation,
    /// The opening bracket of each array literal.
    pub arrays: Vec<usize>,
    /// BAGL's values, bodies, branches and operands, which no brackets enclose.
    pub expression_nests: Vec<Nest>,
}

impl<'a> Deref for Pieces<'a> {
    type Target = [Piece<'a>];

    fn deref(&self) -> &[Piece<'a>] {
        &self.list
    }
}

/// The text of each token and comment, as it is to be written.
pub fn texts(sources: &Sources, notation: Notation) -> impl Iterator<Item = Cow<'_, str>> {
    syntax::tokens_and_comments(sources, FILE, notation).into_iter().map(|token| text_of(sources, token))
}

fn text_of(sources: &Sources, token: Token) -> Cow<'_, str> {
    match sources.snippet(token.span) {
        text if text.contains('\n') => text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").into(),
        text => text.trim_end().into(),
    }
}

impl<'a> Pieces<'a> {
    pub fn new(sources: &'a Sources, ast: &Ast, notation: Notation) -> Pieces<'a> {
        let (mut list, mut open, mut end) = (Vec::<Piece>::new(), Vec::new(), 0);
        for (at, token) in syntax::tokens_and_comments(sources, FILE, notation).into_iter().enumerate() {
            let piece = list.push_mut(Piece {
                kind: token.kind,
                text: text_of(sources, token),
                start: token.span.start,
                line_ends: sources.text(FILE)[end..token.span.start as usize].matches('\n').count(),
                partner: at,
                is_binary: false,
                is_block: token.kind.ends_with("_BRACE"),
            });
            end = token.span.end as usize;
            if piece.opens() {
                open.push(at);
            } else if let Some(opener) = open.pop_if(|_| piece.closes()) {
                piece.partner = opener;
                list[opener].partner = at;
            }
        }
        let mut pieces = Pieces { list, notation, arrays: Vec::new(), expression_nests: Vec::new() };
        ast.expressions().for_each(|(id, _)| pieces.learn(ast, id));
        pieces
    }

    fn learn(&mut self, ast: &Ast, id: ExprId) {
        let (first, last) = self.bounds(ast, id);
        match &ast[id].kind {
            ExprKind::Binary { op_span, .. } => {
                let at = self.position(op_span.start);
                self.list[at].is_binary = true;
            }
            ExprKind::Array(_) => {
                let is_inside_parentheses = |&at: &usize| self[at].opens() && self[at].kind != "LEFT_PAREN";
                let opener = (first..last).find(is_inside_parentheses).unwrap_or(first);
                let closer = self[opener].partner;
                (self.list[opener].is_block, self.list[closer].is_block) = (false, false);
                self.arrays.push(opener);
            }
            _ => {}
        }
        if self.notation != Notation::Bagl {
            return;
        }
        let indented = match &ast[id].kind {
            ExprKind::Binary { .. } | ExprKind::Call { .. } => {
                return self.expression_nests.push(Nest::after(first, last));
            }
            ExprKind::Let { value, .. } => vec![*value],
            ExprKind::Lambda(function) if let Body::Expr(body) = function.body => vec![body],
            // A chain of `else if` stays level.
            ExprKind::If { then, otherwise, .. } if matches!(ast[*otherwise].kind, ExprKind::If { .. }) => {
                vec![*then]
            }
            ExprKind::If { then, otherwise, .. } => vec![*then, *otherwise],
            _ => Vec::new(),
        };
        for part in indented {
            let (first, last) = self.bounds(ast, part);
            self.expression_nests.extend(self.token_before(first).map(|anchor| Nest::after(anchor, last)));
        }
    }

    fn position(&self, offset: u32) -> usize {
        self.partition_point(|piece| piece.start < offset)
    }

    fn bounds(&self, ast: &Ast, id: ExprId) -> (usize, usize) {
        (self.position(ast[id].span.start), self.position(ast[id].span.end) - 1)
    }

    pub fn token_before(&self, at: usize) -> Option<usize> {
        (0..at).rfind(|&earlier| !self[earlier].is_comment())
    }

    /// The first token at or after this position.
    pub fn token_from(&self, at: usize) -> Option<usize> {
        (at..self.len()).find(|&later| !self[later].is_comment())
    }

    /// The first and last token of each entry in the brackets that open here.
    pub fn entries(&self, opener: usize) -> Vec<(usize, usize)> {
        let (mut entries, mut entry, mut at) = (Vec::new(), None, opener + 1);
        while at < self[opener].partner {
            match self[at].kind {
                "COMMA" => entries.extend(entry.take()),
                "COMMENT" => {}
                _ => entry = Some((entry.map_or(at, |(first, _)| first), self[at].partner)),
            }
            at = self[at].partner + 1;
        }
        entries.extend(entry);
        entries
    }
}

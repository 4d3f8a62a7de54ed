//! The shift-reduce loop.
//!
//! It uses no recursion, and reports each step to an observer. After an error it does what Yacc
//! does: pop until `error` can be shifted, then discard tokens until parsing can resume.
//! Invariant: the statements returned are whole, and no deeper than `MAX_DEPTH`.

use super::builder::Builder;
use super::explain::syntax_error;
use super::recovery::Skipped;
use super::tables::{Action, Entry, Production, Value, action, allows, state_of};
use crate::limits::{MAX_DEPTH, too_deep};
use crate::scanner::Scanner;
use crate::token::{Kind, Lexeme};
use crate::{Ast, Diagnostic, Span, Stmt, Token};

/// A level of nesting holds fewer than 16 symbols, so only nesting past the limit can fill the stack.
const MAX_STACK: usize = 16 * MAX_DEPTH;

/// One move of the parser. Replaying the moves rebuilds its stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseStep {
    /// Pushes a token, or the grammar's `error` as a token of the kind `ERROR`.
    Shift {
        token: Token,
        state: u16,
    },
    /// Replaces `length` symbols by one. The production reads like `Expr -> Expr + Expr`.
    Reduce {
        production: &'static str,
        number: u16,
        lookahead: Token,
        length: usize,
        state: u16,
    },
    /// The token cannot come next, and recovery begins.
    Reject(Token),
    /// Recovery drops the symbol on top of the stack.
    Pop,
    /// Recovery drops a token of the input.
    Discard(Token),
    Accept,
}

struct Driver<'a, Observer> {
    tree: Builder<'a>,
    stack: Vec<Entry>,
    previous: Option<Lexeme>,
    next: Lexeme,
    observe: Observer,
}

/// Parsing cannot go on. The reason has been reported.
struct Stopped;

pub(crate) fn parse<'a>(
    ast: &'a mut Ast,
    mut scanner: Scanner<'a>,
    observe: impl FnMut(ParseStep),
) -> (Vec<Stmt>, Vec<Diagnostic>) {
    let next = scanner.next_token();
    let mut driver =
        Driver { tree: Builder { ast, scanner }, stack: Vec::new(), previous: None, next, observe };
    // However the run ends, the statements that were completed lie at the bottom of the stack.
    let (Ok(()) | Err(Stopped)) = driver.run();
    let statements = match driver.stack.into_iter().next().map(|entry| entry.value) {
        Some(Value::Program(statements) | Value::Statements(statements)) => statements,
        _ => Vec::new(),
    };
    (statements, driver.tree.scanner.finish())
}

impl<Observer: FnMut(ParseStep)> Driver<'_, Observer> {
    fn run(&mut self) -> Result<(), Stopped> {
        loop {
            match self.feed(self.next)? {
                Action::Accept => {
                    (self.observe)(ParseStep::Accept);
                    return Ok(());
                }
                Action::Reject => self.recover()?,
                _ => self.advance(),
            }
        }
    }

    fn advance(&mut self) {
        self.previous = Some(self.next);
        self.next = self.tree.scanner.next_token();
    }

    /// Makes the reductions that the token calls for, and returns the action that follows them.
    fn feed(&mut self, token: Lexeme) -> Result<Action, Stopped> {
        loop {
            match action(state_of(&self.stack), token.kind) {
                Action::Reduce(number) => self.reduce(number, token)?,
                Action::Shift(_) if self.stack.len() == MAX_STACK => return self.stop_too_deep(token.span),
                Action::Shift(state) => {
                    self.stack.push(Entry { state, value: Value::Token(token), span: token.span, height: 0 });
                    (self.observe)(ParseStep::Shift { token: token.into(), state });
                    return Ok(Action::Shift(state));
                }
                last => return Ok(last),
            }
        }
    }

    fn reduce(&mut self, number: u16, next: Lexeme) -> Result<(), Stopped> {
        let production = Production::numbered(number);
        let symbols = &self.stack[self.stack.len() - production.length..];
        // An empty production sits at the end of what precedes it, so it widens no span.
        let end = self.stack.last().map_or(0, |entry| entry.span.end);
        let span = Span { start: symbols.first().map_or(end, |entry| entry.span.start), end, ..next.span };
        let height =
            symbols.iter().map(|entry| entry.height).max().unwrap_or(0) + usize::from(production.nests);
        if height > MAX_DEPTH {
            return self.stop_too_deep(span);
        }
        let value = (production.build)(&mut self.tree, &mut self.stack, span);
        let state = production.goto(state_of(&self.stack));
        self.stack.push(Entry { state, value, span, height });
        (self.observe)(ParseStep::Reduce {
            production: production.text,
            number,
            lookahead: next.into(),
            length: production.length,
            state,
        });
        Ok(())
    }

    fn stop_too_deep<T>(&mut self, span: Span) -> Result<T, Stopped> {
        self.tree.scanner.give_up(too_deep(span));
        Err(Stopped)
    }

    /// Leaves `error` on the stack and, next in the input, a token that can follow it.
    fn recover(&mut self) -> Result<(), Stopped> {
        (self.observe)(ParseStep::Reject(self.next.into()));
        if !self.next.kind.is_fault() {
            let error = syntax_error(&self.stack, &self.tree.scanner, self.previous, self.next);
            self.tree.scanner.report(error);
        }
        let mut skipped = Skipped::default();
        while !allows(&self.stack, Kind::Error) {
            if let Value::Token(token) = self.stack.pop().ok_or(Stopped)?.value {
                skipped.count(token.kind);
            }
            (self.observe)(ParseStep::Pop);
        }
        self.feed(Lexeme { kind: Kind::Error, span: Span { end: self.next.span.start, ..self.next.span } })?;
        while self.next.kind != Kind::End {
            let previous = self.previous.map(|token| token.kind);
            if skipped.ends_at(previous, self.next.kind, &self.tree.scanner)
                && allows(&self.stack, self.next.kind)
            {
                return Ok(());
            }
            (self.observe)(ParseStep::Discard(self.next.into()));
            self.advance();
        }
        Err(Stopped)
    }
}

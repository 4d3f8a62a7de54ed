//! The LR tables and the grammar's actions, generated from `grammar/matrixlang.y`.

use super::builder::{Builder, array, push};
use crate::Span;
use crate::ast::*;
use crate::token::{Kind, Lexeme};

include!(concat!(env!("OUT_DIR"), "/parser.rs"));

pub(super) type State = u16;

/// What a state does on a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Shift(State),
    Reduce(u16),
    Accept,
    Reject,
}

/// A symbol on the parser's stack.
pub(super) struct Entry {
    pub state: State,
    pub value: Value,
    pub span: Span,
    /// How deep the tree in `value` is.
    pub height: usize,
}

pub(super) struct Production {
    rule: usize,
    pub text: &'static str,
    pub length: usize,
    /// Whether the result is a level above its parts. A list is not.
    pub nests: bool,
    /// Pops the production's symbols, which the span covers, and runs its action.
    pub build: fn(&mut Builder<'_>, &mut Vec<Entry>, Span) -> Value,
}

impl Production {
    pub fn numbered(number: u16) -> &'static Production {
        &PRODUCTIONS[usize::from(number)]
    }

    /// The state after reducing, given the one that popping the symbols uncovered.
    pub fn goto(&self, uncovered: State) -> State {
        gotos(uncovered)[self.rule]
    }
}

pub(super) fn action(state: State, next: Kind) -> Action {
    ACTIONS[usize::from(state)][next as usize]
}

/// The state that follows each rule, or `START` where the rule cannot come.
pub(super) fn gotos(state: State) -> &'static [State] {
    &GOTOS[usize::from(state)]
}

/// The state of a parser with this stack.
pub(super) fn state_of(stack: &[Entry]) -> State {
    stack.last().map_or(START, |entry| entry.state)
}

/// Whether the token could come next. States share lookaheads, so a reduction alone proves
/// nothing: this follows the reductions, without making them, until the token is shifted.
pub(super) fn allows(mut stack: &[Entry], next: Kind) -> bool {
    let mut pushed: Vec<State> = Vec::new();
    let top = |stack, pushed: &[State]| pushed.last().copied().unwrap_or_else(|| state_of(stack));
    loop {
        match action(top(stack, &pushed), next) {
            Action::Shift(_) | Action::Accept => return true,
            Action::Reject => return false,
            Action::Reduce(number) => {
                let production = Production::numbered(number);
                let from_pushed = production.length.min(pushed.len());
                pushed.truncate(pushed.len() - from_pushed);
                stack = &stack[..stack.len() - (production.length - from_pushed)];
                pushed.push(production.goto(top(stack, &pushed)));
            }
        }
    }
}

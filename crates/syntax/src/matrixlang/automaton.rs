//! The grammar and its states, as tools show them. Every action is read from the tables that the driver walks.

use super::tables::{self, Action};
use crate::Token;
use crate::token::{KINDS, Kind};

/// A place in [`Automaton::precedence`].
pub type Level = Option<usize>;

include!(concat!(env!("OUT_DIR"), "/automaton.rs"));

pub struct Automaton {
    /// The `%left`, `%right` and `%nonassoc` lines, from the loosest to the tightest.
    pub precedence: &'static [&'static str],
    /// By the number that [`Action::Reduce`] gives.
    pub productions: Vec<Production>,
    /// Parsing starts in the first.
    pub states: Vec<State>,
}

/// A symbol is a rule if some production has it as its head, and otherwise a terminal.
pub struct Production {
    pub head: &'static str,
    pub body: &'static [&'static str],
    pub level: Level,
}

pub struct State {
    /// Each a production's number and the symbols before its dot. Those that the others imply come last.
    pub items: &'static [(u16, u8)],
    /// Any other terminal is rejected.
    pub actions: Vec<(&'static str, Action)>,
    pub gotos: Vec<(&'static str, u16)>,
    pub conflicts: Vec<Conflict>,
}

/// A terminal on which the items allow both a shift and a reduction, so that precedence chose the action.
pub struct Conflict {
    pub terminal: &'static str,
    pub level: Level,
    pub shift: u16,
    pub reduce: u16,
}

pub fn automaton() -> Automaton {
    const { assert!(tables::START == 0) };
    let productions = BODIES.iter().map(|&(head, body, level)| Production { head, body, level }).collect();
    Automaton { precedence: PRECEDENCE, productions, states: (0..ITEMS.len()).map(state).collect() }
}

fn state(number: usize) -> State {
    let action = |&kind: &Kind| {
        let action = tables::action(number as u16, kind);
        Some((TERMINALS[kind as usize]?.0, action)).filter(|_| action != Action::Reject)
    };
    let gotos = RULES.iter().copied().zip(tables::gotos(number as u16).iter().copied());
    let conflict = |&(column, reduce, shift): &(u8, u16, u16)| {
        let (terminal, level) = TERMINALS[usize::from(column)]?;
        Some(Conflict { terminal, level, shift, reduce })
    };
    State {
        items: ITEMS[number],
        actions: KINDS.iter().filter_map(action).collect(),
        gotos: gotos.filter(|&(_, next)| next != tables::START).collect(),
        conflicts: CONFLICTS[number].iter().filter_map(conflict).collect(),
    }
}

impl Token {
    /// The token as the grammar spells it, or its kind if the grammar has no use for it.
    pub fn terminal(&self) -> &'static str {
        let column = KINDS.iter().position(|kind| kind.name() == self.kind);
        column.and_then(|column| TERMINALS[column]).map_or(self.kind, |(terminal, _)| terminal)
    }
}

//! Decides which values of a region stay on the stack, and where the others are loaded.
//!
//! Invariant: instructions keep their order. Only loads move, to before the operands that lie
//! above them, which is safe because a value never changes.

use ir::{Instr, Value};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub value: Value,
    pub is_last: bool,
}

pub(crate) struct Schedule {
    /// What to load before each instruction, and then before the exit.
    pub loads: Vec<Vec<Load>>,
    /// Whether each instruction's result waits on the stack for its one reader.
    pub stays: Vec<bool>,
}

impl Schedule {
    pub fn new(body: &[&Instr], exit: &[Value], may_stay: impl Fn(&Instr) -> bool) -> Schedule {
        let mut loads = vec![Vec::new(); body.len() + 1];
        let mut stays = vec![false; body.len()];
        // Where the code for each instruction's operands begins.
        let mut starts = Vec::with_capacity(body.len() + 1);
        for (position, operands) in body.iter().map(|instr| &instr.args[..]).chain([exit]).enumerate() {
            let mut start = position;
            for &value in operands.iter().rev() {
                match start.checked_sub(1) {
                    Some(previous) if body[previous].results[..] == [value] && may_stay(body[previous]) => {
                        stays[previous] = true;
                        start = starts[previous];
                    }
                    _ => loads[start].push(Load { value, is_last: false }),
                }
            }
            starts.push(start);
        }
        loads.iter_mut().for_each(|loads| loads.reverse());
        Schedule { loads, stays }
    }

    /// Marks the last load of each value that dies; `dying` lists them for each position.
    ///
    /// That load need not be the last reader's own: `x[i] = x[j]` loads `x` for the update first.
    pub fn mark_last_loads(&mut self, dying: impl Fn(usize) -> Vec<Value>) {
        let mut unclaimed = FxHashSet::default();
        for (position, loads) in self.loads.iter_mut().enumerate().rev() {
            unclaimed.extend(dying(position));
            loads.iter_mut().rev().for_each(|load| load.is_last = unclaimed.remove(&load.value));
        }
    }
}

//! One of several lists of values, as plain values: the number of the case, and slots that the cases share.
//!
//! Slots of one type are shared so that an array stays in one place whichever case holds it.

use super::writer::Writer;
use ir::{Element, Type, Value};

#[derive(Clone)]
pub(super) struct Choice<K> {
    slots: Vec<Type>,
    /// Each with the slots that it fills. A case's position is its number.
    cases: Vec<(K, Vec<usize>)>,
}

impl<K: Copy + PartialEq> Choice<K> {
    pub fn new() -> Choice<K> {
        Choice { slots: Vec::new(), cases: Vec::new() }
    }

    /// Hides an earlier case with this key.
    pub fn add(&mut self, key: K, types: Vec<Type>) {
        let mut taken = Vec::new();
        for ty in types {
            let free = (0..self.slots.len()).find(|slot| self.slots[*slot] == ty && !taken.contains(slot));
            taken.push(free.unwrap_or_else(|| {
                self.slots.push(ty);
                self.slots.len() - 1
            }));
        }
        self.cases.push((key, taken));
    }

    pub fn keys(&self) -> Vec<K> {
        self.cases.iter().map(|case| case.0).collect()
    }

    pub fn has(&self, key: K) -> bool {
        self.cases.iter().any(|case| case.0 == key)
    }

    pub fn number(&self, key: K) -> usize {
        self.cases.iter().rposition(|case| case.0 == key).expect("every case was added")
    }

    /// A state is a case's number, then the slots.
    pub fn state_types(&self) -> Vec<Type> {
        [&[Type::scalar(Element::Int)], &self.slots[..]].concat()
    }

    pub fn state(&self, out: &mut Writer, key: K, values: &[Value]) -> Vec<Value> {
        let case = self.number(key);
        let mut state = vec![out.index(case)];
        for (slot, ty) in self.slots.iter().enumerate() {
            let position = self.cases[case].1.iter().position(|&taken| taken == slot);
            state.push(position.map_or_else(|| out.zero(ty.clone()), |position| values[position]));
        }
        state
    }

    pub fn values(&self, case: usize, state: &[Value]) -> Vec<Value> {
        self.cases[case].1.iter().map(|slot| state[1 + slot]).collect()
    }
}

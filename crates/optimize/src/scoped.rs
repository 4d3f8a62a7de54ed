//! A map whose entries last until the end of the region that made them.

use rustc_hash::FxHashMap;
use std::borrow::Borrow;
use std::hash::Hash;

pub(crate) struct ScopedMap<K, V> {
    entries: FxHashMap<K, V>,
    trail: Vec<K>,
    marks: Vec<usize>,
}

impl<K, V> Default for ScopedMap<K, V> {
    fn default() -> Self {
        ScopedMap { entries: FxHashMap::default(), trail: Vec::new(), marks: Vec::new() }
    }
}

impl<K: Clone + Eq + Hash, V> ScopedMap<K, V> {
    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.entries.get(key)
    }

    /// An entry that is there already stays.
    pub fn insert(&mut self, key: K, value: V) {
        self.entries.entry(key).or_insert_with_key(|key| {
            self.trail.push(key.clone());
            value
        });
    }

    pub fn enter(&mut self) {
        self.marks.push(self.trail.len());
    }

    pub fn leave(&mut self) {
        let mark = self.marks.pop().expect("a scope was entered");
        self.trail.drain(mark..).for_each(|key| _ = self.entries.remove(&key));
    }
}

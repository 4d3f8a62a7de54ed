//! Values as the source sees them: trees whose leaves are the IR's flat values.

use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::ops::Index;
use std::rc::Rc;

/// With types at its leaves, a tree is the skeleton of a value: all that the compiler knows of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tree<Leaf> {
    /// An array, a bool, a string, or a closure that only the run knows.
    Leaf(Leaf),
    Tuple(Vec<Tree<Leaf>>),
    /// A function known at compile time: the position of its code, and what it captured.
    Closure(usize, Vec<Leaf>),
}

impl<Leaf: Clone> Tree<Leaf> {
    pub const UNIT: Tree<Leaf> = Tree::Tuple(Vec::new());

    /// Visits the leaves in order.
    pub fn map<New>(&self, change: &mut dyn FnMut(&Leaf) -> New) -> Tree<New> {
        match self {
            Tree::Leaf(leaf) => Tree::Leaf(change(leaf)),
            Tree::Tuple(parts) => Tree::Tuple(parts.iter().map(|part| part.map(change)).collect()),
            Tree::Closure(code, leaves) => Tree::Closure(*code, leaves.iter().map(change).collect()),
        }
    }

    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.map(&mut |leaf| leaves.push(leaf.clone()));
        leaves
    }

    /// The tree of this form whose leaves are the next of `leaves`.
    pub fn filled<New>(&self, leaves: &mut impl Iterator<Item = New>) -> Tree<New> {
        self.map(&mut |_| leaves.next().expect("a value for each leaf"))
    }

    /// A tuple's parts; anything else has none.
    pub fn into_parts(self) -> Vec<Tree<Leaf>> {
        if let Tree::Tuple(parts) = self { parts } else { Vec::new() }
    }
}

/// Numbers equal items alike, so that a key that holds one stays small.
pub struct Interner<T> {
    items: Vec<Rc<T>>,
    positions: FxHashMap<Rc<T>, usize>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { items: Vec::new(), positions: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn intern(&mut self, item: T) -> usize {
        if let Some(&position) = self.positions.get(&item) {
            return position;
        }
        let (item, position) = (Rc::new(item), self.items.len());
        self.positions.insert(item.clone(), position);
        self.items.push(item);
        position
    }

    pub fn into_items(self) -> Vec<T> {
        drop(self.positions);
        self.items.into_iter().map(Rc::unwrap_or_clone).collect()
    }
}

impl<T> Index<usize> for Interner<T> {
    type Output = Rc<T>;

    fn index(&self, position: usize) -> &Rc<T> {
        &self.items[position]
    }
}

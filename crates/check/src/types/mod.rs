//! Types under inference: a union-find graph of types, elements and dimensions.
//!
//! Every variable has a level, the number of generalizing definitions around the outermost place
//! that knows of it. A variable that is still deeper than a definition at its end is generic.

mod instance;
mod show;
mod unify;

pub use instance::Instance;
pub use unify::Mismatch;

use crate::budget::Budget;
use ir::{Dim, Element, Shape, Symbol};
use std::sync::Arc;

/// Dimensions may be polynomials of this many factors in all.
pub const MAX_COMPLEXITY: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);

impl TypeId {
    pub const F64: TypeId = TypeId(0);
    pub const F32: TypeId = TypeId(1);
    pub const INT: TypeId = TypeId(2);
    pub const BOOL: TypeId = TypeId(3);
    pub const STRING: TypeId = TypeId(4);
    pub const UNIT: TypeId = TypeId(5);
    pub const ERROR: TypeId = TypeId(6);
    pub const REAL_SCALAR: TypeId = TypeId(7);
    pub const INT_SCALAR: TypeId = TypeId(8);

    pub fn of_element(element: Element) -> TypeId {
        match element {
            Element::F32 => TypeId::F32,
            Element::Int => TypeId::INT,
            _ if let Some(at) = SIZED.iter().position(|&sized| sized == element) => {
                TypeId(FIRST_SIZED + at as u32)
            }
            _ => TypeId::F64,
        }
    }
}

/// The integers other than `int`, whose types follow those that are named above.
const SIZED: [Element; 7] =
    [Element::I8, Element::I16, Element::I32, Element::U8, Element::U16, Element::U32, Element::U64];
const FIRST_SIZED: u32 = TypeId::INT_SCALAR.0 + 1;

/// What is known of an element that is not decided yet. Two that meet take the later class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Unknown,
    /// Made of whole literals.
    Whole,
    /// A whole literal that has met an `int`.
    Integer,
    /// Of `{1, 2}`, `build` or `zeros`: real, unless its target is an `int`.
    Entries,
    /// f32 or f64.
    Real,
}

impl Class {
    pub fn default_element(self) -> Element {
        if self == Class::Integer { Element::Int } else { Element::F64 }
    }
}

#[derive(Clone, Debug)]
pub enum Node {
    Variable,
    ElementVariable(Class),
    Link(TypeId),
    Element(Element),
    /// An element and a shape; scalars too.
    Array(TypeId, Shape),
    Bool,
    String,
    /// A `const` parameter.
    Size(Dim),
    Tuple(Arc<[TypeId]>),
    Function(Arc<[TypeId]>, TypeId),
    /// Of a faulty expression. It fits everything, so that the fault raises nothing further.
    Error,
}

/// Something that a constraint can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    Type(TypeId),
    Size(u32),
}

struct Slot {
    node: Node,
    level: u32,
    /// How many variables link here. The lighter of two links to the heavier, so chains stay short.
    weight: u32,
}

struct SizeSlot {
    value: Option<Dim>,
    level: u32,
    /// Whether it stands for every size, and so equals only itself.
    is_rigid: bool,
}

pub struct Types {
    slots: Vec<Slot>,
    sizes: Vec<SizeSlot>,
    pub level: u32,
    /// The variables that have been bound or narrowed since the solver last looked.
    pub changed: Vec<Variable>,
    /// Dimensions that must be equal, and that unification could neither equate nor tell apart.
    pub undecided: Vec<(Dim, Dim)>,
    pub budget: Budget,
}

impl Types {
    pub fn new(budget: Budget) -> Types {
        let fixed = [
            Node::Element(Element::F64),
            Node::Element(Element::F32),
            Node::Element(Element::Int),
            Node::Bool,
            Node::String,
            Node::Tuple(Arc::new([])),
            Node::Error,
            Node::Array(TypeId::F64, Shape::scalar()),
            Node::Array(TypeId::INT, Shape::scalar()),
        ];
        let fixed: Vec<Node> = fixed.into_iter().chain(SIZED.map(Node::Element)).collect();
        let slots = fixed.into_iter().map(|node| Slot { node, level: 0, weight: 0 }).collect();
        Types { slots, sizes: Vec::new(), level: 0, changed: Vec::new(), undecided: Vec::new(), budget }
    }

    pub fn add(&mut self, node: Node) -> TypeId {
        self.slots.push(Slot { node, level: self.level, weight: 0 });
        TypeId(self.slots.len() as u32 - 1)
    }

    pub fn variable(&mut self) -> TypeId {
        self.add(Node::Variable)
    }

    pub fn element(&mut self, class: Class) -> TypeId {
        self.add(Node::ElementVariable(class))
    }

    pub fn array_of(&mut self, element: TypeId, shape: Shape) -> TypeId {
        self.add(Node::Array(element, shape))
    }

    pub fn scalar_of(&mut self, element: TypeId) -> TypeId {
        self.array_of(element, Shape::scalar())
    }

    pub fn literal(&mut self, class: Class) -> TypeId {
        let element = self.element(class);
        self.scalar_of(element)
    }

    pub fn tuple(&mut self, parts: Vec<TypeId>) -> TypeId {
        self.add(Node::Tuple(parts.into()))
    }

    pub fn size_variable(&mut self, name: impl Into<Arc<str>>, is_rigid: bool) -> Symbol {
        self.sizes.push(SizeSlot { value: None, level: self.level, is_rigid });
        Symbol { id: self.sizes.len() as u32 - 1, name: name.into() }
    }

    /// Lets the uses of a function choose a dimension that was rigid in its body.
    pub fn release(&mut self, symbol: &Symbol) {
        self.sizes[symbol.id as usize].is_rigid = false;
    }

    pub fn is_flexible(&self, symbol: &Symbol) -> bool {
        self.sizes.get(symbol.id as usize).is_some_and(|slot| !slot.is_rigid)
    }

    pub fn find(&self, mut ty: TypeId) -> TypeId {
        while let Node::Link(next) = self.slot(ty).node {
            ty = next;
        }
        ty
    }

    /// Never a link.
    pub fn node(&self, ty: TypeId) -> &Node {
        &self.slot(self.find(ty)).node
    }

    pub fn is_error(&self, ty: TypeId) -> bool {
        matches!(self.node(ty), Node::Error)
    }

    pub fn is_unknown(&self, ty: TypeId) -> bool {
        matches!(self.node(ty), Node::Variable)
    }

    /// Whether this variable belongs to a definition that has just ended.
    pub fn is_deeper(&self, variable: TypeId) -> bool {
        self.slot(self.find(variable)).level > self.level
    }

    /// A decided element has the class whose default it could be.
    pub fn class(&self, element: TypeId) -> Class {
        match self.node(element) {
            Node::ElementVariable(class) => *class,
            Node::Element(element) if element.is_integer() => Class::Integer,
            _ => Class::Real,
        }
    }

    /// Whether the element is an integer other than `int`. A literal that meets one takes its type at once.
    pub fn is_sized(&self, element: TypeId) -> bool {
        matches!(self.node(element), Node::Element(element) if SIZED.contains(element))
    }

    /// The element as it is, or as it will be if nothing more decides it.
    pub fn likely_element(&self, element: TypeId) -> Element {
        if let Node::Element(element) = self.node(element) {
            *element
        } else {
            self.class(element).default_element()
        }
    }

    /// The element and the shape, with every decided dimension filled in.
    pub fn array(&self, ty: TypeId) -> Option<(TypeId, Shape)> {
        let Node::Array(element, shape) = self.node(ty) else { return None };
        Some((self.find(*element), shape.map(|dim| self.size(dim))))
    }

    /// The dimension with every decided variable replaced.
    pub fn size(&self, dim: &Dim) -> Dim {
        substitute(dim, &self.budget, &mut |symbol| {
            self.sizes.get(symbol.id as usize)?.value.as_ref().map(|value| self.size(value))
        })
    }

    fn slot(&self, ty: TypeId) -> &Slot {
        &self.slots[ty.0 as usize]
    }
}

/// Substitutes, unless multiplying the result out would take more than the budget.
pub fn substitute(dim: &Dim, budget: &Budget, lookup: &mut dyn FnMut(&Symbol) -> Option<Dim>) -> Dim {
    if dim.known().is_some() || !budget.spend(1) {
        return dim.clone();
    }
    if let Some(symbol) = dim.as_symbol() {
        return lookup(symbol)
            .filter(|value| budget.spend(value.complexity() + 1))
            .unwrap_or_else(|| dim.clone());
    }
    let values: Vec<(Symbol, Dim)> =
        dim.symbols().into_iter().filter_map(|symbol| lookup(&symbol).map(|value| (symbol, value))).collect();
    let Some(widest) = values.iter().map(|(_, value)| value.complexity()).max() else { return dim.clone() };
    let terms = (widest + 1).saturating_pow(dim.degree() as u32);
    if !budget.spend(terms.saturating_mul(dim.complexity())) {
        return dim.clone();
    }
    dim.substitute(&mut |symbol| values.iter().find(|(key, _)| key == symbol).map(|(_, value)| value.clone()))
}

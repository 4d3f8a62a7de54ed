//! Unification of types, elements and dimensions. Nothing converts here.

use super::{Class, Node, TypeId, Types, Variable};
use ir::{Dim, Element, Shape};
use std::cmp::Reverse;

/// Deeper types would overflow the stack of the walks over them.
const MAX_DEPTH: usize = 2 * syntax::MAX_DEPTH;

/// The innermost difference between two types.
#[derive(Clone, Debug)]
pub enum Mismatch {
    Kinds(TypeId, TypeId),
    Elements(Element, Element),
    Shapes(Shape, Shape),
    Sizes(Dim, Dim),
    /// A type would have to contain itself.
    Infinite,
}

type Unified = Result<(), Mismatch>;

impl Types {
    pub fn unify(&mut self, a: TypeId, b: TypeId) -> Unified {
        let (a, b) = (self.find(a), self.find(b));
        if a == b || !self.budget.spend(1) {
            return Ok(());
        }
        match (self.node(a).clone(), self.node(b).clone()) {
            (Node::Variable, Node::Variable) => _ = self.merge(a, b),
            (Node::Variable, _) => self.bind(a, b)?,
            (_, Node::Variable) => self.bind(b, a)?,
            (Node::Error, _) | (_, Node::Error) => {}
            (Node::ElementVariable(first), Node::ElementVariable(second)) => {
                let merged = self.merge(a, b);
                self.narrow(merged, first.max(second));
            }
            (Node::ElementVariable(class), Node::Element(element)) if admits(class, element) => {
                self.link(a, b)
            }
            (Node::Element(element), Node::ElementVariable(class)) if admits(class, element) => {
                self.link(b, a)
            }
            (Node::Element(_) | Node::ElementVariable(_), _) => {
                return Err(Mismatch::Elements(self.likely_element(a), self.likely_element(b)));
            }
            (Node::Array(element, shape), Node::Array(other_element, other_shape)) => {
                self.unify_shapes(&shape, &other_shape)?;
                self.unify(element, other_element)?;
            }
            (Node::Size(first), Node::Size(second)) => self.unify_sizes(&first, &second)?,
            (Node::Tuple(first), Node::Tuple(second)) if first.len() == second.len() => {
                self.unify_all(&first, &second)?;
            }
            (Node::Function(first, result), Node::Function(second, other_result))
                if first.len() == second.len() =>
            {
                self.unify_all(&first, &second)?;
                self.unify(result, other_result)?;
            }
            _ => return Err(Mismatch::Kinds(a, b)),
        }
        Ok(())
    }

    fn unify_all(&mut self, first: &[TypeId], second: &[TypeId]) -> Unified {
        first.iter().zip(second).try_for_each(|(&a, &b)| self.unify(a, b))
    }

    pub fn unify_shapes(&mut self, a: &Shape, b: &Shape) -> Unified {
        if (a.rank(), a.is_row) != (b.rank(), b.is_row) {
            return Err(Mismatch::Shapes(a.map(|dim| self.size(dim)), b.map(|dim| self.size(dim))));
        }
        a.dims.iter().zip(&b.dims).try_for_each(|(a, b)| self.unify_sizes(a, b))
    }

    pub fn unify_sizes(&mut self, a: &Dim, b: &Dim) -> Unified {
        if a == b {
            return Ok(());
        }
        let (a, b) = (self.size(a), self.size(b));
        if a == b || self.budget.is_spent() {
            return Ok(());
        }
        let difference = &a - &b;
        let mut flexible = difference.symbols();
        flexible.retain(|symbol| self.is_flexible(symbol));
        // The innermost and newest variable gives way, so that older names stay in the types.
        flexible.sort_by_key(|symbol| Reverse((self.sizes[symbol.id as usize].level, symbol.id)));
        let is_negative = |dim: &Dim| dim.known().is_some_and(|value| value < 0);
        match flexible.iter().find_map(|symbol| Some((symbol.id, difference.solve_for(symbol)?))) {
            Some((_, value)) if is_negative(&value) && value != a && value != b => {
                return Err(Mismatch::Sizes(a, b));
            }
            Some((id, value)) => {
                self.lower_sizes(&value, self.sizes[id as usize].level);
                self.sizes[id as usize].value = Some(value);
                self.changed.push(Variable::Size(id));
            }
            None if flexible.is_empty() && !difference.has_minimum() => return Err(Mismatch::Sizes(a, b)),
            None => self.undecided.push((a, b)),
        }
        Ok(())
    }

    /// Raises an undecided element to at least this class.
    pub fn narrow(&mut self, element: TypeId, class: Class) {
        let element = self.find(element);
        if let Node::ElementVariable(current) = &mut self.slots[element.0 as usize].node
            && *current < class
        {
            *current = class;
            self.changed.push(Variable::Type(element));
        }
    }

    /// Gives an unknown type the form of a known one, but leaves its elements open.
    pub fn conform(&mut self, unknown: TypeId, known: TypeId) -> Unified {
        let unknown = self.find(unknown);
        let form = match self.node(known).clone() {
            Node::Array(_, shape) => {
                let element = self.element(Class::Unknown);
                self.array_of(element, shape)
            }
            Node::Tuple(parts) => {
                self.adopt(unknown, u32::MAX, known, 0)?;
                let parts = parts.iter().map(|_| self.variable()).collect();
                self.tuple(parts)
            }
            _ => known,
        };
        self.bind(unknown, form)
    }

    /// Links one variable to the other, and returns the one that remains.
    fn merge(&mut self, a: TypeId, b: TypeId) -> TypeId {
        let heft = |ty: TypeId| (self.slot(ty).weight, Reverse(ty));
        let (light, heavy) = if heft(a) < heft(b) { (a, b) } else { (b, a) };
        let (level, weight) = (self.slot(light).level, self.slot(light).weight);
        let slot = &mut self.slots[heavy.0 as usize];
        (slot.level, slot.weight) = (slot.level.min(level), slot.weight + weight + 1);
        self.link(light, heavy);
        heavy
    }

    fn link(&mut self, variable: TypeId, ty: TypeId) {
        self.slots[variable.0 as usize].node = Node::Link(ty);
        self.changed.push(Variable::Type(variable));
    }

    fn bind(&mut self, variable: TypeId, ty: TypeId) -> Unified {
        self.adopt(variable, self.slot(variable).level, ty, 0)?;
        self.link(variable, if self.budget.is_spent() { TypeId::ERROR } else { ty });
        Ok(())
    }

    /// Checks that `ty` does not contain `variable`, and brings its variables up to `level`.
    fn adopt(&mut self, variable: TypeId, level: u32, ty: TypeId, depth: usize) -> Unified {
        let ty = self.find(ty);
        if depth > MAX_DEPTH {
            self.budget.exhaust();
        }
        if !self.budget.spend(1) {
            return Ok(());
        }
        match self.node(ty).clone() {
            Node::Variable if ty == variable => return Err(Mismatch::Infinite),
            Node::Variable | Node::ElementVariable(_) => {
                let slot = &mut self.slots[ty.0 as usize];
                slot.level = slot.level.min(level);
            }
            Node::Array(element, shape) => {
                shape.dims.iter().for_each(|dim| self.lower_sizes(dim, level));
                self.adopt(variable, level, element, depth + 1)?;
            }
            Node::Size(dim) => self.lower_sizes(&dim, level),
            node => node.parts().try_for_each(|part| self.adopt(variable, level, part, depth + 1))?,
        }
        Ok(())
    }

    fn lower_sizes(&mut self, dim: &Dim, level: u32) {
        for symbol in self.size(dim).symbols() {
            let slot = &mut self.sizes[symbol.id as usize];
            slot.level = slot.level.min(level);
        }
    }
}

impl Node {
    /// The types directly inside a tuple or a function.
    pub fn parts(&self) -> impl Iterator<Item = TypeId> {
        let (parts, result): (&[TypeId], _) = match self {
            Node::Tuple(parts) => (parts, None),
            Node::Function(parameters, result) => (parameters, Some(*result)),
            _ => (&[], None),
        };
        parts.iter().copied().chain(result)
    }
}

fn admits(class: Class, element: Element) -> bool {
    match class {
        Class::Real => element.is_real(),
        Class::Integer => element.is_real() || element == Element::Int,
        _ => true,
    }
}

//! Where types meet without being equal: an integer converts to a real, and a literal adapts.
//!
//! A whole literal that meets a real is converted rather than decided, so the order in which a
//! function uses a parameter, as an index and as a factor, does not matter.

use super::Checker;
use super::solve::Rule;
use crate::types::{Class, Mismatch, Node, TypeId};
use ir::Dim;

impl Checker<'_> {
    /// Requires that a value of type `from` converts to `to`.
    pub fn fit(&mut self, from: TypeId, to: TypeId) {
        if let Err(mismatch) = self.try_fit(from, to) {
            self.report_mismatch(from, to, &mismatch);
        }
    }

    /// Like `fit`, but a parameter that takes anything takes the argument's own type.
    pub fn pass(&mut self, argument: TypeId, parameter: TypeId) {
        let is_open = match self.types.node(parameter) {
            Node::Array(element, _) => self.types.class(*element) == Class::Unknown,
            node => matches!(node, Node::Variable),
        };
        if is_open { self.equate(argument, parameter) } else { self.fit(argument, parameter) }
    }

    pub fn equate(&mut self, found: TypeId, expected: TypeId) {
        if let Err(mismatch) = self.types.unify(found, expected) {
            self.report_mismatch(found, expected, &mismatch);
        }
    }

    pub fn equate_sizes(&mut self, a: &Dim, b: &Dim) {
        if let Err(mismatch) = self.types.unify_sizes(a, b) {
            self.report_sizes(&mismatch);
        }
    }

    fn try_fit(&mut self, from: TypeId, to: TypeId) -> Result<(), Mismatch> {
        if self.types.find(from) == self.types.find(to) || !self.types.budget.spend(1) {
            return Ok(());
        }
        self.conform_either(from, to)?;
        match (self.types.node(from).clone(), self.types.node(to).clone()) {
            (Node::Variable, _) => self.defer(&[from, to], Rule::Fits, &[from, to]),
            (Node::Array(given, shape), Node::Array(wanted, wanted_shape)) => {
                self.types.unify_shapes(&shape, &wanted_shape)?;
                if !self.try_fit_elements(given, wanted)? {
                    self.defer(&[given, wanted], Rule::Fits, &[from, to]);
                }
            }
            (Node::Tuple(given), Node::Tuple(wanted)) if given.len() == wanted.len() => {
                given.iter().zip(wanted.iter()).try_for_each(|(&from, &to)| self.try_fit(from, to))?;
            }
            _ => self.types.unify(from, to)?,
        }
        Ok(())
    }

    /// Afterwards, either both types are unknown or neither is.
    fn conform_either(&mut self, a: TypeId, b: TypeId) -> Result<(), Mismatch> {
        match (self.types.is_unknown(a), self.types.is_unknown(b)) {
            (true, false) => self.types.conform(a, b),
            (false, true) => self.types.conform(b, a),
            _ => Ok(()),
        }
    }

    /// Returns whether the matter is settled.
    fn try_fit_elements(&mut self, from: TypeId, to: TypeId) -> Result<bool, Mismatch> {
        let is_int = self.types.find(from) == TypeId::INT;
        match (self.types.class(from), self.types.class(to)) {
            _ if self.types.find(from) == self.types.find(to) => {}
            (Class::Entries | Class::Real, _) => self.types.unify(from, to)?,
            (Class::Unknown, _) | (_, Class::Unknown) => return Ok(false),
            (_, Class::Real) => {}
            (_, Class::Entries) => return Ok(is_int),
            _ if is_int && !self.types.is_sized(to) => self.types.narrow(to, Class::Integer),
            _ => self.types.unify(from, to)?,
        }
        Ok(true)
    }

    /// Requires that an operand's element converts to `to`.
    pub fn fit_element(&mut self, from: TypeId, to: TypeId) {
        if !matches!(self.try_fit_elements(from, to), Ok(true)) {
            let (from, to) = (self.types.scalar_of(from), self.types.scalar_of(to));
            self.fit(from, to);
        }
    }

    /// The least type that both convert to.
    pub fn join(&mut self, a: TypeId, b: TypeId) -> TypeId {
        self.try_join(a, b).unwrap_or_else(|mismatch| self.report_mismatch(a, b, &mismatch))
    }

    fn try_join(&mut self, a: TypeId, b: TypeId) -> Result<TypeId, Mismatch> {
        if self.types.find(a) == self.types.find(b) || !self.types.budget.spend(1) {
            return Ok(a);
        }
        self.conform_either(a, b)?;
        Ok(match (self.types.node(a).clone(), self.types.node(b).clone()) {
            (Node::Error, _) | (_, Node::Error) => TypeId::ERROR,
            (Node::Variable, _) => {
                let result = self.types.variable();
                self.defer(&[a, b], Rule::Join, &[a, b, result]);
                result
            }
            (Node::Array(first, shape), Node::Array(second, other_shape)) => {
                self.types.unify_shapes(&shape, &other_shape)?;
                let element = self.try_join_elements(first, second)?;
                self.types.array_of(element, shape)
            }
            (Node::Tuple(first), Node::Tuple(second)) if first.len() == second.len() => {
                let parts = first.iter().zip(second.iter()).map(|(&a, &b)| self.try_join(a, b));
                let parts = parts.collect::<Result<_, _>>()?;
                self.types.tuple(parts)
            }
            _ => self.types.unify(a, b).map(|()| a)?,
        })
    }

    pub fn try_join_elements(&mut self, a: TypeId, b: TypeId) -> Result<TypeId, Mismatch> {
        let (a, b) = (self.types.find(a), self.types.find(b));
        let (lower, upper) = if self.types.class(a) <= self.types.class(b) { (a, b) } else { (b, a) };
        match (self.types.class(lower), self.types.class(upper)) {
            _ if a == b => {}
            (Class::Real, _) => self.types.unify(a, b)?,
            (_, Class::Entries | Class::Real) => self.fit_element(lower, upper),
            (Class::Unknown, _) => {
                let result = self.types.element(Class::Unknown);
                let scalars = [a, b, result].map(|element| self.types.scalar_of(element));
                self.defer(&[a, b], Rule::Join, &scalars);
                return Ok(result);
            }
            _ if self.types.is_sized(a) || self.types.is_sized(b) => self.types.unify(a, b)?,
            // The literal stays open, since its variable may yet be assigned a real.
            _ if a == TypeId::INT || b == TypeId::INT => {
                let literal = if a == TypeId::INT { b } else { a };
                self.types.narrow(literal, Class::Integer);
                return Ok(literal);
            }
            _ => self.types.unify(a, b)?,
        }
        Ok(upper)
    }

    /// The element itself if it is real, and else the real that it converts to.
    pub fn as_real(&mut self, element: TypeId) -> TypeId {
        self.at_least(element, Class::Real)
    }

    pub fn at_least(&mut self, element: TypeId, class: Class) -> TypeId {
        if self.types.class(element) >= class {
            return element;
        }
        let target = self.types.element(class);
        self.fit_element(element, target);
        target
    }
}

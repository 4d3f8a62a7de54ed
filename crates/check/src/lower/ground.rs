//! Types with no variables left: those of one specialization of a function.

use super::Lowerer;
use super::tree::Tree;
use crate::types::{Instance, Node, TypeId, substitute};
use crate::{Outcome, error};
use ir::{Dim, Element, Type};
use std::rc::Rc;
use syntax::ExprId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ground {
    Value(Type),
    /// The empty tuple also stands for a `const` parameter, and for a type that no value ever has.
    Tuple(Rc<[Ground]>),
    Function(Rc<[Ground]>, Rc<Ground>),
}

impl Ground {
    pub fn has_function(&self) -> bool {
        match self {
            Ground::Value(_) => false,
            Ground::Tuple(parts) => parts.iter().any(Ground::has_function),
            Ground::Function(..) => true,
        }
    }

    fn weight(&self) -> usize {
        match self {
            Ground::Value(_) => 1,
            Ground::Tuple(parts) => 1 + parts.iter().map(Ground::weight).sum::<usize>(),
            Ground::Function(parameters, result) => {
                result.weight() + parameters.iter().map(Ground::weight).sum::<usize>()
            }
        }
    }
}

/// `None` is the empty substitution of the top level.
pub type SubstitutionId = Option<usize>;

/// What a use chose for the generic variables of one definition, sorted by variable.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Substitution {
    /// For the definitions around this one.
    outer: SubstitutionId,
    types: Vec<(TypeId, Ground)>,
    sizes: Vec<(u32, Dim)>,
    /// For each postponed use in the definition, the substitution of what it uses.
    uses: Vec<(usize, SubstitutionId)>,
}

impl Lowerer<'_> {
    /// Extends a definition's substitution by the choices of a use in the current function.
    pub fn extend_substitution(&mut self, outer: SubstitutionId, instance: &Instance) -> SubstitutionId {
        let mut types: Vec<_> =
            instance.types.iter().map(|&(generic, chosen)| (generic, self.ground(chosen))).collect();
        types.sort_by_key(|&(generic, _)| generic);
        let sizes =
            instance.sizes.iter().map(|(&generic, chosen)| (generic, self.ground_size(chosen))).collect();
        let uses = instance.uses.iter().map(|&(generic, copy)| (generic, self.substitution_of_use(copy)));
        let mut uses: Vec<_> = uses.collect();
        uses.sort_unstable();
        Some(self.substitutions.intern(Substitution { outer, types, sizes, uses }))
    }

    /// Only uses of top-level functions are postponed, so there is no outer substitution.
    pub fn substitution_of_use(&mut self, number: usize) -> SubstitutionId {
        match &self.typing.postponed[number] {
            Some(instance) => self.extend_substitution(None, instance),
            None => self.chosen(number, |substitution| &substitution.uses).flatten(),
        }
    }

    fn chosen<K: Ord + Copy, V: Clone>(
        &self,
        generic: K,
        table: impl Fn(&Substitution) -> &[(K, V)],
    ) -> Option<V> {
        let first = self.frame.substitution.map(|id| &self.substitutions[id]);
        std::iter::successors(first, |inner| inner.outer.map(|id| &self.substitutions[id])).find_map(
            |substitution| {
                let table = table(substitution);
                table
                    .binary_search_by_key(&generic, |&(key, _)| key)
                    .ok()
                    .map(|position| table[position].1.clone())
            },
        )
    }

    pub fn ground_size(&self, dim: &Dim) -> Dim {
        substitute(&self.typing.types.size(dim), &self.budget, &mut |symbol| {
            // In BAGL only a function that is never called can be left with an open size.
            self.chosen(symbol.id, |substitution| &substitution.sizes)
                .or(self.files.is_bagl().then_some(Dim::ONE))
        })
    }

    pub fn ground(&self, ty: TypeId) -> Ground {
        let types = &self.typing.types;
        let each = |parts: &[TypeId]| parts.iter().map(|&part| self.ground(part)).collect();
        let chosen = || {
            let chosen = self.chosen(types.find(ty), |substitution| &substitution.types);
            chosen.filter(|chosen| self.budget.spend(chosen.weight()))
        };
        let scalar = |element| Ground::Value(Type::scalar(element));
        match types.node(ty) {
            Node::Element(element) => scalar(*element),
            Node::ElementVariable(class) => chosen().unwrap_or_else(|| scalar(class.default_element())),
            Node::Array(element, shape) => match self.ground(*element) {
                Ground::Value(scalar) => {
                    Ground::Value(scalar.with_shape(shape.map(|dim| self.ground_size(dim))))
                }
                other => other,
            },
            Node::Bool => scalar(Element::Bool),
            Node::String => scalar(Element::String),
            Node::Variable if let Some(chosen) = chosen() => chosen,
            Node::Tuple(parts) if self.budget.spend(parts.len()) => Ground::Tuple(each(parts)),
            Node::Function(parameters, result) if self.budget.spend(parameters.len()) => {
                Ground::Function(each(parameters), self.ground(*result).into())
            }
            _ => Ground::Tuple(Rc::new([])),
        }
    }

    pub fn ground_of(&self, expr: ExprId) -> Ground {
        self.ground(self.typing.expressions[expr.0 as usize])
    }

    /// The type of an expression that is one IR value.
    pub fn type_of(&self, expr: ExprId) -> Outcome<Type> {
        if let Ground::Value(ty) = self.ground_of(expr) { Ok(ty) } else { Err(self.undecided(expr)) }
    }

    /// The parameters and the result of an expression that is a function.
    pub fn signature_of(&self, expr: ExprId) -> Outcome<(Rc<[Ground]>, Rc<Ground>)> {
        if let Ground::Function(parameters, result) = self.ground_of(expr) {
            Ok((parameters, result))
        } else {
            Err(self.undecided(expr))
        }
    }

    pub fn undecided(&self, expr: ExprId) -> Box<syntax::Diagnostic> {
        let span = self.ast[expr].span;
        Box::new(match self.budget.is_spent() {
            true => crate::budget::Budget::error(span),
            false => error(
                span,
                "nothing decides the type of this; declare the types of its function's parameters",
            ),
        })
    }

    /// The skeleton of a value of this type when none of its closures is known.
    pub fn skeleton(&self, ground: &Ground) -> Tree<Type> {
        let scalar = |element| Tree::Leaf(Type::scalar(element));
        match ground {
            Ground::Value(ty) => Tree::Leaf(ty.clone()),
            Ground::Tuple(parts) => Tree::Tuple(parts.iter().map(|part| self.skeleton(part)).collect()),
            Ground::Function(..) if self.closure_numbers.is_some() => {
                Tree::Tuple(vec![scalar(Element::Closure), scalar(Element::Int)])
            }
            Ground::Function(..) => scalar(Element::Closure),
        }
    }
}

//! Closures. One whose code is known is a tree of its captured values; the rest are boxed for the run.

use super::Lowerer;
use super::function::Key;
use super::ground::SubstitutionId;
use super::tree::Tree;
use crate::Outcome;
use crate::builtins::Derivative;
use crate::infer::Use;
use crate::resolve::{BindingId, BindingKind};
use ir::{Element, Op, Type, Value};
use rustc_hash::FxHashMap;
use syntax::{ExprId, ExprKind};

/// Known closures nest this deep at most, since a recursion can wrap one in another without end.
const MAX_NESTING: usize = 4;
/// A larger closure is charged far more, so that a long chain of them is refused long before its end.
const MOST_CHEAP_LEAVES: usize = 2048;

/// What is known of a closure at compile time.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Code {
    /// A lambda, a derivative, or a generic value of BAGL, which is computed anew at each use.
    pub definition: ExprId,
    /// Where the closure is this derivative of the one function that it captures.
    pub derivative: Option<Derivative>,
    pub substitution: SubstitutionId,
    /// The captured variables, whose leaves are positions among the closure's own.
    pub captures: Vec<Tree<usize>>,
    /// Interned, since each closure of a chain lists the leaves of all those before it.
    leaf_types: Vec<usize>,
    nesting: usize,
}

impl Lowerer<'_> {
    /// Captures the current values of the variables that a definition uses.
    pub fn closure(&mut self, definition: ExprId) -> Outcome<Tree<Value>> {
        let captured = self.names.captures[&definition].iter().map(|&binding| {
            let is_declared = self.names[binding].kind == BindingKind::Recursion
                || self.typing.bindings[binding.0].is_generic();
            (self.variable(binding), is_declared)
        });
        self.enclose(definition, None, captured.collect())
    }

    /// Each captured value comes with whether the text fixes how deep it nests, as for a declared function.
    pub fn enclose(
        &mut self,
        definition: ExprId,
        derivative: Option<Derivative>,
        captured: Vec<(Tree<Value>, bool)>,
    ) -> Outcome<Tree<Value>> {
        let (mut leaves, mut positions, mut captures, mut nesting) =
            (Vec::new(), FxHashMap::default(), Vec::new(), 0);
        for (mut value, is_declared) in captured {
            match self.nesting(&value) {
                Some(inner) if is_declared => nesting = nesting.max(inner),
                Some(inner) if inner < MAX_NESTING => nesting = nesting.max(inner + 1),
                _ => value = self.boxed(value)?,
            }
            // In a chain of closures, growing the table by steps would take a tenth of the time.
            if let Tree::Closure(_, inner) = &value {
                positions.reserve(inner.len());
            }
            // A value that arrives through several captured functions is passed once.
            captures.push(value.map(&mut |&leaf| {
                self.budget.spend(1);
                *positions.entry(leaf).or_insert_with(|| {
                    leaves.push(leaf);
                    leaves.len() - 1
                })
            }));
        }
        // Interning a leaf's type costs as much again as finding its position.
        self.budget.spend(leaves.len() * if leaves.len() > MOST_CHEAP_LEAVES { 16 } else { 1 });
        let leaf_types =
            leaves.iter().map(|&leaf| self.leaf_types.intern(self.ir.ty(leaf).clone())).collect();
        let substitution = self.frame.substitution;
        Ok(Tree::Closure(
            self.codes.intern(Code { definition, derivative, substitution, captures, leaf_types, nesting }),
            leaves,
        ))
    }

    /// Of the deepest known closure in the value, if it has one.
    fn nesting(&self, value: &Tree<Value>) -> Option<usize> {
        match value {
            Tree::Leaf(_) => None,
            Tree::Tuple(parts) => parts.iter().filter_map(|part| self.nesting(part)).max(),
            Tree::Closure(code, _) => Some(self.codes[*code].nesting),
        }
    }

    /// Values for a closure's leaves, in the function that it becomes.
    pub fn leaf_parameters(&mut self, code: &Code) -> Vec<Value> {
        code.leaf_types.iter().map(|&ty| self.ir.values.add(Type::clone(&self.leaf_types[ty]))).collect()
    }

    /// The variables that a closure captured, given the values of its leaves.
    pub fn captured(&self, code: &Code, leaves: &[Value]) -> FxHashMap<BindingId, Tree<Value>> {
        let values = code.captures.iter().map(|capture| capture.map(&mut |&position| leaves[position]));
        self.names.captures[&code.definition].iter().copied().zip(values).collect()
    }

    pub fn variable(&self, binding: BindingId) -> Tree<Value> {
        self.frame.variables[&binding].clone()
    }

    /// The value of a name, at the types of this use.
    pub fn use_variable(&mut self, name: ExprId, binding: BindingId) -> Outcome<Tree<Value>> {
        let (value, instance) = (self.variable(binding), self.typing.instances.get(&name));
        let (Tree::Closure(code, leaves), true) = (&value, self.typing.bindings[binding.0].is_generic())
        else {
            return Ok(value);
        };
        let mut code = Code::clone(&self.codes[*code]);
        code.substitution = match instance {
            Some(Use::Made(instance)) => self.extend_substitution(code.substitution, instance),
            Some(&Use::Postponed(number)) => self.substitution_of_use(number),
            None => code.substitution,
        };
        if let ExprKind::Lambda(_) = self.ast[code.definition].kind {
            return Ok(Tree::Closure(self.codes.intern(code), leaves.clone()));
        }
        let captured = self.captured(&code, leaves);
        let variables = std::mem::replace(&mut self.frame.variables, captured);
        let value = self.with_substitution(code.substitution, |this| this.expression(code.definition));
        self.frame.variables = variables;
        value
    }

    pub fn with_substitution<T>(
        &mut self,
        substitution: SubstitutionId,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.frame.substitution, substitution);
        let result = inside(self);
        self.frame.substitution = outer;
        result
    }

    /// The value with its known closures boxed, so that its type alone gives its skeleton.
    pub fn boxed(&mut self, value: Tree<Value>) -> Outcome<Tree<Value>> {
        let (code, leaves) = match value {
            Tree::Leaf(_) => return Ok(value),
            Tree::Tuple(parts) => {
                return parts
                    .into_iter()
                    .map(|part| self.boxed(part))
                    .collect::<Outcome<_>>()
                    .map(Tree::Tuple);
            }
            Tree::Closure(code, leaves) => (code, leaves),
        };
        let (parameters, result) = self.signature_of_code(code)?;
        let arguments = Tree::Tuple(parameters.iter().map(|parameter| self.skeleton(parameter)).collect());
        let (id, _) = self.specialize(Key { code, arguments, boxes_result: result.has_function() })?;
        let closure = Tree::Leaf(self.ir.typed(Op::Closure(id), &leaves, Type::scalar(Element::Closure)));
        Ok(match self.code_number(code) {
            Some(number) => Tree::Tuple(vec![closure, Tree::Leaf(number)]),
            None => closure,
        })
    }

    /// The number by which BAGL prints the function, where the program needs those. A derivative has 0.
    pub fn code_number(&mut self, code: usize) -> Option<Value> {
        let number = self.closure_numbers.as_ref()?.get(&self.codes[code].definition).copied().unwrap_or(0);
        Some(self.ir.int(number))
    }
}

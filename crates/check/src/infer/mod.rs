//! Inference: Hindley-Milner over types and dimensions, with overloading as constraints.
//!
//! An operation whose operands are not known yet waits as a constraint. Those still waiting at the
//! end of a function become part of its scheme, and are solved again at each use.
//! Invariant: after an error the faulty expression has the type `Error`, which raises nothing further.

mod annotation;
mod bagl;
mod builtin;
mod convert;
mod derivative;
mod expression;
mod function;
mod index;
mod operator;
mod report;
mod scheme;
mod size;
mod solve;
mod statement;

pub use annotation::named_fact;
pub use builtin::as_matrix;
pub use expression::{literal_rows, whole_literal};
pub use scheme::Use;
pub use size::arithmetic_primitive;

use crate::Files;
use crate::budget::Budget;
use crate::resolve::{BindingId, Names};
use crate::types::{Instance, TypeId, Types};
use function::Frame;
use ir::Dim;
use rustc_hash::FxHashMap;
use scheme::Scheme;
use solve::Solver;
use std::sync::Arc;
use syntax::{Ast, Diagnostic, ExprId, Sources, Span};

/// What inference knows of a declared name.
#[derive(Clone)]
pub struct Meaning {
    pub ty: TypeId,
    /// Its value, if it can be a dimension.
    size: Option<Dim>,
    scheme: Option<Arc<Scheme>>,
}

impl Meaning {
    pub fn is_size(&self) -> bool {
        self.size.is_some()
    }

    pub fn size(&self) -> Option<&Dim> {
        self.size.as_ref()
    }

    pub fn is_generic(&self) -> bool {
        self.scheme.is_some()
    }
}

pub struct Typing {
    pub types: Types,
    pub expressions: Vec<TypeId>,
    pub bindings: Vec<Meaning>,
    /// For each use of a generic name.
    pub instances: FxHashMap<ExprId, Use>,
    /// The instance of each postponed use that was made at last, by its number.
    pub postponed: Vec<Option<Instance>>,
    /// The values of the expressions that are dimensions or axes.
    pub sizes: FxHashMap<ExprId, Dim>,
    /// The dimensions that the data binds.
    pub input_sizes: Vec<ir::Size>,
    /// The argument of each `wrapping`.
    pub wrapped: Vec<Span>,
}

struct Checker<'a> {
    ast: &'a Ast,
    sources: &'a Sources,
    files: &'a Files,
    names: &'a Names,
    diagnostics: &'a mut Vec<Diagnostic>,
    types: Types,
    expressions: Vec<TypeId>,
    bindings: Vec<Meaning>,
    instances: FxHashMap<ExprId, Use>,
    postponed: Vec<Option<Instance>>,
    /// The definition that each of those uses.
    postponed_schemes: Vec<(TypeId, Arc<Scheme>)>,
    sizes: FxHashMap<ExprId, Dim>,
    input_sizes: Vec<ir::Size>,
    wrapped: Vec<Span>,
    /// The value that each `let` gave to a single name, for hints.
    let_values: FxHashMap<BindingId, ExprId>,
    solver: Solver,
    /// The functions around the expression being checked.
    frames: Vec<Frame>,
}

pub fn infer(
    ast: &Ast,
    sources: &Sources,
    files: &Files,
    names: &Names,
    diagnostics: &mut Vec<Diagnostic>,
) -> Typing {
    let mut checker = Checker {
        ast,
        sources,
        files,
        names,
        diagnostics,
        types: Types::new(Budget::for_program(ast)),
        expressions: vec![TypeId::ERROR; ast.expression_count()],
        bindings: vec![Meaning { ty: TypeId::ERROR, size: None, scheme: None }; names.bindings.len()],
        instances: FxHashMap::default(),
        postponed: Vec::new(),
        postponed_schemes: Vec::new(),
        sizes: FxHashMap::default(),
        input_sizes: Vec::new(),
        wrapped: Vec::new(),
        let_values: FxHashMap::default(),
        solver: Solver::default(),
        frames: Vec::new(),
    };
    checker.program();
    let Checker { types, expressions, bindings, instances, postponed, sizes, input_sizes, wrapped, .. } =
        checker;
    Typing { types, expressions, bindings, instances, postponed, sizes, input_sizes, wrapped }
}

impl Checker<'_> {
    fn program(&mut self) {
        let mut reached = Span::default();
        for statement in self.files.modules.iter().flat_map(|module| &module.statements) {
            if !self.types.budget.is_spent() {
                reached = statement.span;
                self.statement(statement);
            }
        }
        self.finish();
        if self.types.budget.is_spent() {
            self.diagnostics.push(Budget::error(reached));
        }
    }

    fn span(&self, expr: ExprId) -> Span {
        self.ast[expr].span
    }

    fn text(&self, expr: ExprId) -> String {
        self.sources.excerpt(self.span(expr))
    }

    fn show(&self, ty: TypeId) -> String {
        self.types.show(ty, self.files.notation)
    }

    fn type_of(&self, expr: ExprId) -> TypeId {
        self.expressions[expr.0 as usize]
    }

    fn record(&mut self, expr: ExprId, ty: TypeId) -> TypeId {
        self.expressions[expr.0 as usize] = ty;
        ty
    }
}

//! Constraints: how they wait for variables, join a function's scheme, and are settled at the end.
//!
//! A rule either finishes or defers what it cannot decide as a new constraint. A constraint runs again
//! only when a variable that it waits for changes, so solving takes time linear in the program.

use super::Checker;
use super::derivative::Part;
use super::scheme::Scheme;
use crate::builtins::Builtin;
use crate::error;
use crate::resolve::BindingId;
use crate::types::{Class, Node, TypeId, Variable};
use ir::Dim;
use ir::ops::Fact;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use syntax::{BinaryOp, ExprId, Span, UnaryOp};

/// Something with a type rule that needs the form of every operand.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Builtin(Builtin),
    /// The array, then each subscript that is not a range. The sizes are the lengths of the ranges.
    Index,
    /// A part of an array, then its new value.
    Store,
    /// The value of a `tensor` without dimensions, then a scalar of its element.
    Tensor,
    Fact(Fact),
    /// The condition `isnan(x)`.
    Test,
    Derivative(Part),
}

#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// The operands, then the result.
    Operation(Operation),
    /// The function, the arguments, then the result.
    Call,
    /// A value, then the place that it converts to.
    Fits,
    /// Two values, then the type that both convert to.
    Join,
    EqualSizes,
    /// The result of a recursive function, which is a scalar if nothing else decides it.
    Recursive,
    Printable,
    Output,
    /// BAGL's `int` or `float`.
    Numeric,
    /// What BAGL's `==` takes.
    Equatable,
    /// The type of the postponed use with this number.
    Use(usize),
}

/// What a constraint's expression is there for, which decides how a failure is worded.
#[derive(Clone, Copy, Debug, Default)]
pub enum Role {
    #[default]
    Operation,
    Declaration(BindingId),
    /// The value for this target.
    Assignment(ExprId),
    /// An argument of this callee.
    Argument(ExprId, usize),
    Result,
    Branches,
    Returns,
    /// Such as "an index", which must have the type that it is fitted to.
    Part(&'static str),
    Condition,
    /// The function that `build` calls.
    Builder,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub span: Span,
    /// A declared type or fact has none.
    pub expr: Option<ExprId>,
    pub role: Role,
    /// The program's own call, where the expression is in the prelude.
    pub builtin_call: Option<ExprId>,
    /// The outermost use of the function that holds the expression.
    pub caller: Option<ExprId>,
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub rule: Rule,
    pub types: SmallVec<[TypeId; 4]>,
    pub sizes: Vec<Dim>,
    pub origin: Origin,
    pub level: u32,
}

#[derive(Default)]
pub struct Solver {
    /// A constraint leaves its slot when it runs again or joins a scheme.
    waiting: Vec<Option<Constraint>>,
    watchers: FxHashMap<Variable, SmallVec<[usize; 2]>>,
    /// Of the rule that is running.
    pub origin: Origin,
}

impl Checker<'_> {
    /// Applies rules on behalf of an expression, and then every constraint that they wake.
    pub fn at<T>(&mut self, expr: ExprId, role: Role, rules: impl FnOnce(&mut Self) -> T) -> T {
        self.solve(Origin { span: self.span(expr), expr: Some(expr), role, ..Origin::default() }, rules)
    }

    pub fn at_span<T>(&mut self, span: Span, role: Role, rules: impl FnOnce(&mut Self) -> T) -> T {
        self.solve(Origin { span, role, ..Origin::default() }, rules)
    }

    fn solve<T>(&mut self, origin: Origin, rules: impl FnOnce(&mut Self) -> T) -> T {
        let result = self.with_origin(origin, rules);
        self.propagate();
        result
    }

    pub fn with_origin<T>(&mut self, origin: Origin, rules: impl FnOnce(&mut Self) -> T) -> T {
        self.defer_undecided();
        let outer = std::mem::replace(&mut self.solver.origin, origin);
        let result = rules(self);
        self.defer_undecided();
        self.solver.origin = outer;
        result
    }

    fn defer_undecided(&mut self) {
        while let Some((a, b)) = self.types.undecided.pop() {
            let awaited: Vec<_> =
                (&a - &b).symbols().iter().map(|symbol| Variable::Size(symbol.id)).collect();
            self.defer_until(&awaited, Rule::EqualSizes, &[], &[a, b]);
        }
    }

    /// Waits for a change in one of the `awaited` types, or elements.
    pub fn defer(&mut self, awaited: &[TypeId], rule: Rule, types: &[TypeId]) {
        let awaited: SmallVec<[_; 2]> =
            awaited.iter().map(|&ty| Variable::Type(self.types.find(ty))).collect();
        self.defer_until(&awaited, rule, types, &[]);
    }

    fn defer_until(&mut self, awaited: &[Variable], rule: Rule, types: &[TypeId], sizes: &[Dim]) {
        let (solver, level) = (&mut self.solver, self.types.level);
        for &variable in awaited {
            solver.watchers.entry(variable).or_default().push(solver.waiting.len());
        }
        solver.waiting.push(Some(Constraint {
            rule,
            types: types.into(),
            sizes: sizes.into(),
            origin: solver.origin,
            level,
        }));
    }

    pub fn propagate(&mut self) {
        // In the order of the changes, so that errors come in the order of evaluation.
        let mut next = 0;
        while let Some(variable) = self.types.changed.get(next) {
            next += 1;
            for slot in self.solver.watchers.remove(variable).unwrap_or_default() {
                if let Some(constraint) = self.solver.waiting[slot].take() {
                    self.run(constraint);
                }
            }
        }
        self.types.changed.clear();
    }

    pub fn run(&mut self, Constraint { rule, types, sizes, origin, level }: Constraint) {
        if !self.types.budget.spend(types.len() + 1) {
            return;
        }
        let outer = std::mem::replace(&mut self.types.level, level);
        self.with_origin(origin, |this| match (rule, &types[..]) {
            (Rule::Operation(operation), [operands @ .., result]) => {
                let found = this.operate(operation, operands, &sizes);
                this.deliver(found, *result);
            }
            (Rule::Call, [callee, arguments @ .., result]) => {
                let found = this.apply(*callee, arguments, false);
                this.deliver(found, *result);
            }
            (Rule::Join, &[a, b, result]) => {
                let found = this.join(a, b);
                this.deliver(found, result);
            }
            (Rule::Use(number), &[ty]) => this.resume_use(number, ty),
            (Rule::Fits, &[from, to]) => this.fit(from, to),
            (Rule::Recursive, &[result]) => this.await_recursion(result),
            (Rule::Printable | Rule::Output, &[ty]) => this.require_data(rule, ty),
            (Rule::Numeric | Rule::Equatable, &[ty]) => this.require_simple(rule, ty),
            _ => this.equate_sizes(&sizes[0], &sizes[1]),
        });
        self.types.level = outer;
    }

    /// The result of an operation, which is a variable while an operand or an axis is unknown.
    pub fn operate(&mut self, operation: Operation, operands: &[TypeId], sizes: &[Dim]) -> TypeId {
        if operands.iter().any(|&operand| self.types.is_error(operand)) {
            return TypeId::ERROR;
        }
        let sizes: Vec<Dim> = sizes.iter().map(|size| self.types.size(size)).collect();
        let unknown = operands.iter().find(|&&operand| self.types.is_unknown(operand));
        let awaited = match (unknown, axis_of(operation, &sizes)) {
            (Some(&operand), _) => vec![Variable::Type(self.types.find(operand))],
            (None, Some(axis)) => axis.symbols().iter().map(|symbol| Variable::Size(symbol.id)).collect(),
            (None, None) => Vec::new(),
        };
        if awaited.is_empty() {
            let outcome = self.type_rule(operation, operands, &sizes);
            return outcome.unwrap_or_else(|fault| self.report(*fault));
        }
        let result = self.types.variable();
        self.defer_until(&awaited, Rule::Operation(operation), &[operands, &[result]].concat(), &sizes);
        result
    }

    fn type_rule(
        &mut self,
        operation: Operation,
        operands: &[TypeId],
        sizes: &[Dim],
    ) -> crate::Outcome<TypeId> {
        match operation {
            Operation::Unary(op) => self.unary_rule(op, operands[0]),
            Operation::Binary(op) => self.binary_rule(op, operands[0], operands[1]),
            Operation::Builtin(builtin) => self.builtin_rule(builtin, operands, sizes),
            Operation::Index => self.index_rule(operands[0], &operands[1..], sizes),
            Operation::Store => Ok(self.store_rule(operands[0], operands[1])),
            Operation::Tensor => self.tensor_rule(operands[0], operands[1]),
            Operation::Fact(fact) => self.fact_rule(fact, operands[0]),
            Operation::Derivative(part) => self.part_rule(part, operands),
            Operation::Test => Ok(self.test_rule(operands[0])),
        }
    }

    pub fn await_recursion(&mut self, result: TypeId) {
        match self.types.node(result).clone() {
            Node::Variable => self.defer(&[result], Rule::Recursive, &[result]),
            Node::Tuple(parts) if self.types.budget.spend(parts.len()) => {
                parts.iter().for_each(|&part| self.await_recursion(part));
            }
            _ => {}
        }
    }

    /// Checks a definition one level deeper, and makes what it leaves undecided generic.
    pub fn generalize(&mut self, definition: impl FnOnce(&mut Self) -> TypeId) -> (TypeId, Scheme) {
        let (start, level) = (self.solver.waiting.len(), self.types.level);
        self.types.level += 1;
        let ty = definition(self);
        self.types.level = level;
        self.default_numerics(start);
        self.types.budget.spend((self.solver.waiting.len() - start) / 8);
        let own = self.solver.waiting[start..]
            .iter_mut()
            .filter_map(|slot| slot.take_if(|waiting| waiting.level > level));
        (ty, Scheme { level, constraints: own.collect() })
    }

    /// Puts back the constraints of a definition that turned out not to be generic.
    pub fn keep_waiting(&mut self, Scheme { level, constraints }: Scheme) {
        constraints.into_iter().for_each(|constraint| self.run(Constraint { level, ..constraint }));
        self.propagate();
    }

    /// BAGL makes a numeric type `int` rather than generic. One of an enclosing function waits on.
    fn default_numerics(&mut self, start: usize) {
        for slot in start..self.solver.waiting.len() {
            let Some(Constraint { rule: Rule::Numeric, types, level, .. }) = &mut self.solver.waiting[slot]
            else {
                continue;
            };
            *level = self.types.level;
            if self.types.is_deeper(types[0]) {
                _ = self.types.unify(types[0], TypeId::INT_SCALAR);
                self.propagate();
            }
        }
    }

    /// Decides the literals in the type of a new variable, which its later uses must not change.
    pub fn default_literals(&mut self, ty: TypeId) {
        match self.types.node(ty).clone() {
            Node::Tuple(parts) if self.types.budget.spend(parts.len()) => {
                parts.iter().for_each(|&part| self.default_literals(part));
            }
            Node::Array(element, _) => match self.types.class(element) {
                Class::Unknown => {}
                Class::Entries | Class::Real if self.awaits_precision(element) => {
                    self.types.narrow(element, Class::Real)
                }
                _ => _ = self.types.unify(element, TypeId::of_element(self.types.likely_element(element))),
            },
            _ => {}
        }
        self.propagate();
    }

    /// Whether a value that is still unknown, and may turn out to be f32, converts to this element.
    fn awaits_precision(&self, element: TypeId) -> bool {
        let slots = self.solver.watchers.get(&Variable::Type(self.types.find(element)));
        let mut waiting = slots.into_iter().flatten().filter_map(|&slot| self.solver.waiting[slot].as_ref());
        waiting.any(|constraint| self.unknown_element(constraint.types[0]).is_some())
    }

    fn unknown_element(&self, ty: TypeId) -> Option<TypeId> {
        let Node::Array(element, _) = self.types.node(ty) else { return None };
        (self.types.class(*element) == Class::Unknown).then_some(*element)
    }

    /// Settles what recursion left waiting on itself, with the least type that fits.
    pub fn finish(&mut self) {
        self.for_each_waiting(|this, constraint| match constraint.rule {
            Rule::Recursive => _ = this.types.conform(constraint.types[0], TypeId::REAL_SCALAR),
            Rule::Numeric => _ = this.types.unify(constraint.types[0], TypeId::INT_SCALAR),
            _ => {}
        });
        self.for_each_waiting(|this, constraint| {
            if let Rule::Fits | Rule::Join = constraint.rule {
                let unknown: Vec<_> =
                    constraint.types[..2].iter().filter_map(|&ty| this.unknown_element(ty)).collect();
                unknown.into_iter().for_each(|element| this.types.narrow(element, Class::Whole));
            }
        });
        if !self.diagnostics.iter().any(syntax::Diagnostic::is_error) && !self.files.is_bagl() {
            self.for_each_waiting(|this, constraint| {
                this.with_origin(constraint.origin, |this| this.refuse_stuck(constraint))
            });
        }
    }

    fn for_each_waiting(&mut self, mut visit: impl FnMut(&mut Self, &Constraint)) {
        let mut slot = 0;
        while let Some(waiting) = self.solver.waiting.get(slot).cloned() {
            slot += 1;
            if let Some(constraint) = waiting {
                visit(self, &constraint);
                self.propagate();
            }
        }
    }

    /// What waits for the parameter of a lambda that is never called is left alone, as is an equation
    /// that bound sizes will decide.
    fn refuse_stuck(&mut self, Constraint { rule, types, sizes, .. }: &Constraint) {
        let sizes: Vec<Dim> = sizes.iter().map(|size| self.types.size(size)).collect();
        let message = match (*rule, &sizes[..]) {
            (Rule::Operation(operation), _)
                if !types[..types.len() - 1].iter().any(|&ty| self.types.is_unknown(ty)) =>
            {
                let Some(axis) = axis_of(operation, &sizes) else { return };
                format!("the axis of {} must be a number written in the program, got {axis}", self.subject())
            }
            (Rule::EqualSizes, [a, b]) if !(a - b).has_minimum() => {
                format!("cannot work out the sizes for which {a} equals {b}")
            }
            _ => return,
        };
        self.report(error(self.focus(), message));
    }
}

/// The axis that a built-in is given. The last size of `size` is its result.
fn axis_of(operation: Operation, sizes: &[Dim]) -> Option<&Dim> {
    match operation {
        Operation::Builtin(Builtin::Size) => sizes.split_last()?.1.first(),
        Operation::Builtin(builtin) if builtin.takes_axis() => sizes.first(),
        _ => None,
    }
}

//! Statements: declarations, assignments, control flow and effects.

use super::solve::{Operation, Role, Rule};
use super::{Checker, Meaning};
use crate::error;
use crate::resolve::{BindingId, declared_function};
use crate::types::{Node, TypeId};
use ir::{Dim, Symbol};
use syntax::{Declaration, ExprId, ExprKind, Name, Pattern, Rank, Stmt, StmtKind, TypeKind};

impl Checker<'_> {
    pub fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    pub fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Declare(declaration) => self.declaration(declaration),
            StmtKind::Let { pattern: Pattern::Name(name), annotation, value } if self.files.is_bagl() => {
                self.bagl_let(name, annotation.as_ref(), *value);
            }
            StmtKind::Let { pattern: Pattern::Name(name), value, .. } => self.define(name, *value),
            StmtKind::Let { pattern, value, .. } => {
                let ty = self.variable_value(*value);
                self.destructure(pattern, ty, *value);
            }
            StmtKind::Output { name, value, declares } => {
                if *declares {
                    self.define(name, *value);
                } else {
                    self.expression(*value);
                }
                self.at(*value, Role::Operation, |this| {
                    this.require_data(Rule::Output, this.type_of(*value))
                });
            }
            &StmtKind::Assign { target, value, compound } => {
                let ty = self.expression(value);
                if !compound {
                    self.place(target);
                }
                self.assign(target, ty, value);
            }
            StmtKind::If { condition, then, otherwise } => {
                self.condition(*condition);
                self.block(then);
                self.block(otherwise);
            }
            StmtKind::For { index, start, end, body } => {
                self.range(*start, *end);
                self.declare(self.names.declared(index), TypeId::INT_SCALAR);
                self.block(body);
            }
            StmtKind::While { condition, body } => {
                self.condition(*condition);
                self.block(body);
            }
            StmtKind::Return(value) => self.give_back(*value, statement.span),
            StmtKind::Function(lambda) => {
                if let Some((name, _)) = declared_function(self.ast, *lambda) {
                    self.define(name, *lambda);
                }
            }
            StmtKind::Print(arguments) => {
                for &argument in arguments {
                    let ty = self.expression(argument);
                    self.at(argument, Role::Operation, |this| this.require_data(Rule::Printable, ty));
                }
            }
            StmtKind::Expr(value) => _ = self.expression(*value),
            StmtKind::Break | StmtKind::Continue | StmtKind::Import(_) => {}
        }
    }

    pub fn range(&mut self, start: ExprId, end: ExprId) {
        self.read_as_literals(start);
        self.read_as_literals(end);
        self.expect(start, TypeId::INT_SCALAR, Role::Part("the start of a range"));
        self.expect(end, TypeId::INT_SCALAR, Role::Part("the end of a range"));
    }

    pub fn declare(&mut self, binding: BindingId, ty: TypeId) {
        self.bindings[binding.0].ty = ty;
    }

    pub fn declare_size(&mut self, binding: BindingId, size: Dim) {
        self.bindings[binding.0] = Meaning { ty: TypeId::INT_SCALAR, size: Some(size), scheme: None };
    }

    fn define(&mut self, name: &Name, value: ExprId) {
        let binding = self.names.declared(name);
        let is_fixed = !self.names[binding].is_assigned;
        self.bindings[binding.0] = if is_fixed && matches!(self.ast[value].kind, ExprKind::Lambda(_)) {
            let (ty, scheme) = self.generalize(|this| this.expression(value));
            Meaning { ty, size: None, scheme: Some(scheme.into()) }
        } else {
            let ty = self.variable_value(value);
            self.let_values.insert(binding, value);
            Meaning { ty, size: is_fixed.then(|| self.size_of_integer(value)).flatten(), scheme: None }
        };
    }

    /// The prelude's variables keep their literals open, so that its functions serve both precisions.
    fn variable_value(&mut self, value: ExprId) -> TypeId {
        let ty = self.expression(value);
        if !self.files.in_prelude(self.span(value)) {
            self.default_literals(ty);
        }
        ty
    }

    fn destructure(&mut self, pattern: &Pattern, ty: TypeId, value: ExprId) {
        match pattern {
            Pattern::Name(name) => self.declare(self.names.declared(name), ty),
            Pattern::Tuple(patterns, _) => {
                let parts = self.split(ty, patterns.len(), value);
                patterns.iter().zip(parts).for_each(|(pattern, part)| self.destructure(pattern, part, value));
            }
        }
    }

    /// The parts of a type that must be a tuple of `count`.
    fn split(&mut self, ty: TypeId, count: usize, value: ExprId) -> Vec<TypeId> {
        let parts: Vec<_> = (0..count).map(|_| self.types.variable()).collect();
        let tuple = self.types.tuple(parts.clone());
        if self.at(value, Role::Operation, |this| this.types.unify(ty, tuple)).is_err() {
            self.refuse(
                self.span(value),
                format!("expected a tuple of {count} values, got {}", self.show(ty)),
            );
        } else if !self.types.is_error(ty) {
            return parts;
        }
        vec![TypeId::ERROR; count]
    }

    fn declaration(&mut self, declaration: &Declaration) {
        let Declaration { is_input, name, annotation, facts, value } = declaration;
        let binding = self.names.declared(name);
        if let TypeKind::Const = annotation.kind {
            return self.constant(declaration);
        }
        let ty = self.annotation(annotation, Some(name), *is_input);
        self.facts(facts, name, ty);
        let lacks_sizes =
            matches!(annotation.kind, TypeKind::Array { rank, dims: None, .. } if rank != Rank::Scalar);
        let is_matrix = matches!(annotation.kind, TypeKind::Array { rank: Rank::Matrix, .. });
        let found = value.map(|value| (value, self.expression(value)));
        let is_scalar = |ty| self.types.array(ty).is_some_and(|(_, shape)| shape.is_scalar());
        let problem = match found {
            _ if *is_input && self.types.is_unknown(ty) => {
                format!("input '{}' needs its dimensions", name.text)
            }
            _ if *is_input && ty == TypeId::STRING => "an input cannot be a string".into(),
            None if lacks_sizes && !is_input => format!("'{}' needs its dimensions or a value", name.text),
            Some((_, found)) if lacks_sizes && is_matrix && is_scalar(found) => {
                format!("'matrix {}' is initialised with {}", name.text, self.show(found))
            }
            Some((_, found)) if lacks_sizes && self.types.is_error(found) => return,
            Some((value, found)) => {
                let expected = if *is_input { self.adopt_default_sizes(ty, found) } else { ty };
                self.at(value, Role::Declaration(binding), |this| this.fit(found, expected));
                return self.declare(binding, ty);
            }
            None => return self.declare(binding, ty),
        };
        self.refuse(name.span, problem);
    }

    fn constant(&mut self, Declaration { is_input, name, facts, value, .. }: &Declaration) {
        let binding = self.names.declared(name);
        let size = value.map(|value| self.size(value, &|| format!("the value of '{}'", name.text), None));
        if facts.range.is_some() || !facts.properties.is_empty() {
            self.refuse(name.span, "a const cannot declare facts");
        }
        if *is_input {
            if let Some(size) = self.files.pinned_size(&name.text) {
                return self.declare_size(binding, size);
            }
            let symbol = self.types.size_variable(name.text.as_str(), true);
            self.input_sizes.push(ir::Size {
                symbol: symbol.clone(),
                span: name.span,
                is_input: true,
                default: size,
            });
            return self.declare_size(binding, symbol.into());
        }
        let size = size.unwrap_or_else(|| {
            self.refuse(name.span, format!("const '{}' needs a value", name.text));
            self.faulty_size()
        });
        self.declare_size(binding, size);
    }

    /// An input's default also gives defaults to the dimensions that it names.
    /// Returns the type that the default must have.
    fn adopt_default_sizes(&mut self, declared: TypeId, found: TypeId) -> TypeId {
        let (Some((element, mut shape)), Some((_, given))) =
            (self.types.array(declared), self.types.array(found))
        else {
            return declared;
        };
        for (dim, given) in shape.dims.iter_mut().zip(&given.dims).filter(|(dim, given)| *dim != *given) {
            let sizes = &mut self.input_sizes;
            let position =
                |symbol: &Symbol| sizes.binary_search_by_key(&symbol.id, |size| size.symbol.id).ok();
            let excess = &dim.substitute(&mut |symbol| sizes[position(symbol)?].default.clone()) - given;
            let solved = dim.symbols().iter().find_map(|symbol| {
                let value =
                    excess.solve_for(symbol).filter(|value| value.known().is_none_or(|value| value >= 0))?;
                Some((position(symbol).filter(|&position| sizes[position].default.is_none())?, value))
            });
            match solved {
                Some((position, value)) => sizes[position].default = Some(value),
                None if excess.known() == Some(0) => {}
                None => continue,
            }
            *dim = given.clone();
        }
        self.types.array_of(element, shape)
    }

    /// Gives types to the target of an assignment.
    fn place(&mut self, target: ExprId) -> TypeId {
        let ty = match &self.ast[target].kind {
            ExprKind::Name(_) => self.name(target, target),
            ExprKind::Index { base, subscripts } => {
                let base = self.place(*base);
                self.index(target, base, subscripts)
            }
            ExprKind::Tuple(parts) => {
                let parts = parts.iter().map(|&part| self.place(part)).collect();
                self.types.tuple(parts)
            }
            _ => TypeId::ERROR,
        };
        self.record(target, ty)
    }

    fn assign(&mut self, target: ExprId, ty: TypeId, value: ExprId) {
        let (place, role) = (self.type_of(target), Role::Assignment(target));
        match &self.ast[target].kind {
            ExprKind::Tuple(targets) => {
                let parts = self.split(ty, targets.len(), value);
                targets.iter().zip(parts).for_each(|(&target, part)| self.assign(target, part, value));
            }
            ExprKind::Index { .. } => {
                _ = self.at(value, role, |this| this.operate(Operation::Store, &[place, ty], &[]))
            }
            _ => self.at(value, role, |this| this.fit(ty, place)),
        }
    }

    /// What `print` and `output` take.
    pub fn require_data(&mut self, rule: Rule, ty: TypeId) {
        let is_output = matches!(rule, Rule::Output);
        let message = match self.types.node(ty).clone() {
            Node::Variable => return self.defer(&[ty], rule, &[ty]),
            Node::Tuple(parts) if parts.is_empty() => "this gives no value".into(),
            Node::Tuple(_) if is_output => {
                format!("an output cannot be a tuple, got {}; output each part", self.show(ty))
            }
            Node::Tuple(parts) if self.types.budget.spend(parts.len()) => {
                return parts.iter().for_each(|&part| self.require_data(rule, part));
            }
            Node::Function(..) => format!("cannot {} a function", if is_output { "output" } else { "print" }),
            _ => return,
        };
        self.report(error(self.solver.origin.span, message));
    }
}

//! How failed constraints are worded: in the author's names, at the author's own code.

use super::Checker;
use super::expression::whole_literal;
use super::solve::{Origin, Role};
use crate::error;
use crate::types::{Mismatch, TypeId};
use ir::Element;
use syntax::{Diagnostic, ExprId, ExprKind, Span, UnaryOp};

impl<'a> Checker<'a> {
    pub fn refuse(&mut self, span: Span, message: impl Into<String>) -> TypeId {
        self.diagnostics.push(error(span, message));
        TypeId::ERROR
    }

    /// Records the failure of the running rule. One inside the prelude moves to the program's call.
    pub fn report(&mut self, mut fault: Diagnostic) -> TypeId {
        let Origin { builtin_call, caller, .. } = self.solver.origin;
        if let Some(call) = builtin_call {
            fault.details.retain(|(key, _)| matches!(*key, "rule" | "found"));
            fault = Diagnostic { span: Some(self.span(call)), labels: Vec::new(), help: None, ..fault };
        }
        if let Some(caller) = caller {
            fault = fault.label(self.span(caller), "with the types of this use");
        }
        if !self.types.budget.is_spent() {
            self.diagnostics.push(fault);
        }
        TypeId::ERROR
    }

    /// Where the running rule's errors point: at an operator, or else at the whole expression.
    pub fn focus(&self) -> Span {
        match self.running_expression() {
            Some(ExprKind::Binary { op_span, .. }) => *op_span,
            _ => self.solver.origin.span,
        }
    }

    pub fn running_expression(&self) -> Option<&'a ExprKind> {
        self.solver.origin.expr.map(|expr| &self.ast[expr].kind)
    }

    /// The running operation as the program names it: `sum()` or `'*'`.
    pub fn subject(&self) -> String {
        let Some(expr) = self.solver.origin.builtin_call.or(self.solver.origin.expr) else {
            return "this".into();
        };
        match &self.ast[expr].kind {
            ExprKind::Binary { op, .. } => format!("'{op}'"),
            ExprKind::Unary(UnaryOp::Transpose, _) => "a transpose".into(),
            ExprKind::Unary(op, _) => format!("'{op}'"),
            ExprKind::Call { callee, .. } => format!("{}()", self.text(*callee)),
            _ => format!("{}()", self.text(expr)),
        }
    }

    /// The running operation's operands, as far as they are expressions.
    pub fn operand_expressions(&self) -> Vec<ExprId> {
        match self.running_expression() {
            Some(ExprKind::Call { arguments, .. }) => arguments.clone(),
            kind => kind.map(ExprKind::children).unwrap_or_default(),
        }
    }

    /// An error of the running operation, which lists its operands and where their names were declared.
    pub fn fault(&self, message: impl Into<String>, operands: &[TypeId]) -> Diagnostic {
        let keys: &[&'static str] = match operands {
            [_] => &["value"],
            [_, _] => &["left", "right"],
            _ => &["first", "second", "third"],
        };
        let mut fault = error(self.focus(), message);
        for ((&key, &ty), expr) in keys.iter().zip(operands).zip(self.operand_expressions()) {
            fault = self.with_declaration(
                fault.detail(key, format!("{} -> {}", self.text(expr), self.show(ty))),
                expr,
                ty,
            );
        }
        fault
    }

    /// Shows where a named array got its sizes.
    pub fn with_declaration(&self, fault: Diagnostic, expr: ExprId, ty: TypeId) -> Diagnostic {
        let has_sizes = self.types.array(ty).is_some_and(|(_, shape)| !shape.is_scalar());
        let name = self.names.binding(expr).map(|binding| &self.names[binding].name);
        match name.filter(|name| has_sizes && fault.labels.iter().all(|(span, _)| *span != name.span)) {
            Some(name) => fault.label(name.span, format!("{} is {}", name.text, self.show(ty))),
            None => fault,
        }
    }

    /// The expression's text, fit to be an operand in a hint.
    pub fn operand_text(&self, expr: ExprId) -> String {
        match self.ast[expr].kind {
            ExprKind::Binary { .. } | ExprKind::If { .. } => format!("({})", self.text(expr)),
            _ => self.text(expr),
        }
    }

    pub fn transposed_text(&self, expr: ExprId) -> String {
        match self.ast[expr].kind {
            ExprKind::Unary(UnaryOp::Transpose, operand) => self.operand_text(operand),
            _ => self.operand_text(expr) + "'",
        }
    }

    /// Gives the result of a rule to the variable that stood for it while the rule waited.
    pub fn deliver(&mut self, found: TypeId, result: TypeId) {
        if let Err(mismatch) = self.types.unify(found, result) {
            let what = match self.solver.origin.builtin_call {
                Some(_) => format!("a step of {}", self.subject()),
                None => format!("`{}`", self.sources.excerpt(self.solver.origin.span)),
            };
            let message = format!("{what} is {}, but is used as {}", self.show(found), self.show(result));
            self.report(explain(error(self.focus(), message), &mismatch));
        }
    }

    pub fn report_sizes(&mut self, mismatch: &Mismatch) {
        let fault = if self.files.is_bagl() {
            self.bagl_mismatch(mismatch)
        } else {
            explain(error(self.focus(), "the sizes here do not agree"), mismatch)
        };
        self.report(fault);
    }

    pub fn report_mismatch(&mut self, found: TypeId, expected: TypeId, mismatch: &Mismatch) -> TypeId {
        if self.files.is_bagl() {
            return self.report(self.bagl_mismatch(mismatch));
        }
        let Origin { span, expr, role, builtin_call, .. } = self.solver.origin;
        let (given, wanted) = (self.show(found), self.show(expected));
        let expects = |what: String| format!("{what} expects {wanted} but the expression produces {given}");
        let fault = match role {
            _ if builtin_call.is_some() => {
                error(span, format!("{} cannot combine {given} with {wanted}", self.subject()))
            }
            Role::Operation if matches!(mismatch, Mismatch::Elements(_, Element::Int)) => {
                error(self.focus(), format!("{} expects int, got {given}", self.subject()))
            }
            Role::Operation => {
                error(self.focus(), format!("{} cannot combine {given} with {wanted}", self.subject()))
            }
            Role::Declaration(binding) => {
                let name = &self.names[binding].name;
                error(name.span, expects(format!("declaration of '{}'", name.text)))
            }
            Role::Assignment(target) => {
                let fault =
                    error(self.span(target), expects(format!("assignment to '{}'", self.text(target))));
                self.with_declaration(fault, target, expected)
            }
            Role::Argument(callee, position) => {
                let fault =
                    error(span, expects(format!("argument {} of '{}'", position + 1, self.text(callee))));
                match self.declared_parameter(callee, position).filter(|declared| *declared != wanted) {
                    Some(declared) => fault.detail("rule", format!("the parameter is {declared}")),
                    None => fault,
                }
            }
            Role::Result => error(span, expects("the function's result".into())),
            Role::Branches => error(span, format!("the branches of this 'if' differ: {given} and {wanted}")),
            Role::Returns => {
                error(span, format!("this returns {wanted}, but an earlier 'return' gives {given}"))
            }
            Role::Part(what) => error(span, format!("{what} must be {wanted}, got {given}")),
            Role::Condition => error(span, format!("a condition must be bool, got {given}")),
            Role::Builder => {
                error(span, format!("build() passes {given} to a function that expects {wanted}"))
            }
        };
        let is_value = match role {
            Role::Operation | Role::Branches | Role::Builder => false,
            // The value of `x += e` holds its target.
            Role::Assignment(target) => !span.contains(self.span(target)),
            _ => true,
        };
        let value =
            expr.filter(|&expr| is_value && self.types.find(self.type_of(expr)) == self.types.find(found));
        let help = value.and_then(|value| self.conversion_hint(value, mismatch));
        self.report(Diagnostic { help, ..explain(fault, mismatch) })
    }

    /// A parameter's type as its function has it, before a call decides the sizes.
    fn declared_parameter(&self, callee: ExprId, position: usize) -> Option<String> {
        let parameter =
            self.types.node(self.bindings[self.names.binding(callee)?.0].ty).parts().nth(position)?;
        self.types.array(parameter).map(|_| self.show(parameter))
    }

    fn conversion_hint(&self, expr: ExprId, mismatch: &Mismatch) -> Option<String> {
        let (_, shape) = self.types.array(self.type_of(expr))?;
        Some(match mismatch {
            Mismatch::Elements(_, Element::Int) if let Some(name) = self.named_literal(expr) => {
                format!("`let` makes a whole literal a Scalar; declare `int {name}` or `const {name}`")
            }
            Mismatch::Elements(_, wanted) => format!("`{wanted}({})` converts it", self.text(expr)),
            Mismatch::Shapes(from, to) if from.rank() == 1 && from.transposed() == *to => {
                format!("`{}` fits", self.transposed_text(expr))
            }
            Mismatch::Kinds(_, TypeId::BOOL) if shape.is_scalar() => {
                format!("`{} != 0` is a bool", self.operand_text(expr))
            }
            _ => return None,
        })
    }

    /// A name in the expression that a `let` bound to a whole literal.
    pub fn named_literal(&self, expr: ExprId) -> Option<&str> {
        match &self.ast[expr].kind {
            ExprKind::Name(name) => {
                let value = *self.let_values.get(&self.names.binding(expr)?)?;
                whole_literal(self.ast, value).map(|_| name.as_str())
            }
            ExprKind::Binary { left, right, .. } => {
                self.named_literal(*left).or_else(|| self.named_literal(*right))
            }
            _ => None,
        }
    }
}

/// Adds the innermost difference, where the types alone may not make it plain.
pub fn explain(fault: Diagnostic, mismatch: &Mismatch) -> Diagnostic {
    match mismatch {
        Mismatch::Sizes(a, b) if a.known().is_some() && b.known().is_some() => {
            fault.detail("found", format!("{a} != {b}"))
        }
        Mismatch::Sizes(a, b) => fault.detail("found", format!("{a} != {b}, for some sizes")),
        Mismatch::Elements(a, b) if a.is_real() && b.is_real() => {
            fault.detail("rule", "f32 and f64 never mix without f32(x) or f64(x)")
        }
        Mismatch::Elements(a, b) if a.is_integer() && b.is_integer() => {
            fault.detail("rule", format!("integer types never mix without a conversion such as {b}(x)"))
        }
        Mismatch::Infinite => fault.detail("found", "a type that would have to contain itself"),
        _ => fault,
    }
}

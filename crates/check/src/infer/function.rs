//! Functions and calls in MatrixLang.

use super::Checker;
use super::solve::{Origin, Role, Rule};
use crate::resolve::{BindingKind, is_const};
use crate::types::{Node, TypeId};
use crate::{counted, error};
use ir::Symbol;
use syntax::{Ast, Body, ExprId, ExprKind, Function, Parameter, Span, Stmt, StmtKind};

/// A function whose body is being checked.
#[derive(Default)]
pub struct Frame {
    /// The dimensions that its parameters name.
    pub sizes: Vec<Symbol>,
    /// The element of the declared types, in the prelude.
    pub precision: Option<TypeId>,
    declared: Option<TypeId>,
    /// What its `return`s so far give, where no result is declared.
    returned: Option<TypeId>,
}

impl Checker<'_> {
    pub fn function(&mut self, id: ExprId, function: &Function) -> TypeId {
        self.frames.push(Frame::default());
        let parameters: std::sync::Arc<[TypeId]> = self.parameters(&function.parameters).into();
        let declared = function.result.as_ref().map(|result| self.annotation(result, None, false));
        self.frames.last_mut().into_iter().for_each(|frame| frame.declared = declared);

        let own_name = self.names.recursion.get(&id).copied().filter(|&name| self.names[name].is_read);
        let assumed = own_name.map(|name| {
            let result = declared.unwrap_or_else(|| self.types.variable());
            let ty = self.types.add(Node::Function(parameters.clone(), result));
            self.declare(name, ty);
            result
        });
        match &function.body {
            Body::Expr(body) => self.give_back(Some(*body), function.span),
            Body::Block(block) => self.block(block),
        }
        let frame = self.frames.pop().unwrap_or_default();
        let result = declared.or(frame.returned).unwrap_or(TypeId::UNIT);
        if let Some(assumed) = assumed {
            self.at(id, Role::Result, |this| {
                this.equate(result, assumed);
                this.await_recursion(result);
            });
        }
        frame.sizes.iter().for_each(|symbol| self.types.release(symbol));

        let gives_value = self.types.find(result) != TypeId::UNIT && !self.types.is_error(result);
        if let (Body::Block(block), Some(name)) = (&function.body, &function.name)
            && gives_value
            && reaches_end(self.ast, block)
        {
            self.refuse(name.span, format!("'{}' can reach its end without returning a value", name.text));
        }
        self.types.add(Node::Function(parameters, result))
    }

    /// The `const` parameters come first, since the others may name them.
    fn parameters(&mut self, parameters: &[Parameter]) -> Vec<TypeId> {
        let size_of = |Parameter { name, annotation, .. }: &Parameter| {
            is_const(annotation.as_ref()).then(|| self.introduce_size(self.names.declared(name)))
        };
        let sizes: Vec<_> = parameters.iter().map(size_of).collect();
        let type_of = |(Parameter { name, annotation, facts }, size): (&Parameter, _)| {
            let ty = match (size, annotation) {
                (Some(size), _) => self.types.add(Node::Size(size)),
                (None, Some(annotation)) => self.annotation(annotation, Some(name), false),
                (None, None) => self.types.variable(),
            };
            if !is_const(annotation.as_ref()) {
                self.declare(self.names.declared(name), ty);
            }
            self.facts(facts, name, ty);
            ty
        };
        parameters.iter().zip(sizes).map(type_of).collect()
    }

    /// `return`, or the body of a function that is one expression.
    pub fn give_back(&mut self, value: Option<ExprId>, span: Span) {
        let found = value.map_or(TypeId::UNIT, |value| self.expression(value));
        let Some(&Frame { declared, returned, .. }) = self.frames.last() else { return };
        let span = value.map_or(span, |value| self.span(value));
        let returned = match (declared, returned) {
            (Some(declared), _) => return self.at_span(span, Role::Result, |this| this.fit(found, declared)),
            (None, Some(earlier)) => self.at_span(span, Role::Returns, |this| this.join(earlier, found)),
            (None, None) => found,
        };
        self.frames.last_mut().into_iter().for_each(|frame| frame.returned = Some(returned));
    }

    pub fn call(&mut self, id: ExprId, callee: ExprId, arguments: &[ExprId]) -> TypeId {
        let function = match self.ast[callee].kind {
            ExprKind::Name(_) => self.name(callee, id),
            _ => self.expression(callee),
        };
        self.record(callee, function);
        let parameters: Vec<_> = self.types.node(function).parts().collect();
        let type_of = |(position, &argument): (usize, &ExprId)| {
            if !parameters
                .get(position)
                .is_some_and(|&parameter| matches!(self.types.node(parameter), Node::Size(_)))
            {
                return self.expression(argument);
            }
            let callee = self.text(callee);
            let size = self.size(argument, &|| format!("argument {} of '{callee}'", position + 1), None);
            self.types.add(Node::Size(size))
        };
        let given: Vec<_> = arguments.iter().enumerate().map(type_of).collect();
        let is_recursive =
            self.names.binding(callee).is_some_and(|name| self.names[name].kind == BindingKind::Recursion);
        self.at(id, Role::Operation, |this| this.apply(function, &given, is_recursive))
    }

    /// The result of a call. A recursive call must leave its function's parameters for the outer one to decide.
    pub fn apply(&mut self, function: TypeId, arguments: &[TypeId], is_recursive: bool) -> TypeId {
        let origin = self.solver.origin;
        let written = match self.running_expression() {
            Some(ExprKind::Call { callee, arguments }) if !matches!(origin.role, Role::Builder) => {
                Some((*callee, arguments))
            }
            _ => None,
        };
        let name = |this: &Self| {
            written.map_or("the function of build()".into(), |(callee, _)| format!("'{}'", this.text(callee)))
        };
        let (parameters, result) = match self.types.node(function).clone() {
            Node::Function(parameters, result) if parameters.len() == arguments.len() => (parameters, result),
            Node::Error => return TypeId::ERROR,
            Node::Variable => {
                let result = self.types.variable();
                self.defer(&[function], Rule::Call, &[&[function], arguments, &[result]].concat());
                return result;
            }
            Node::Function(parameters, _) => {
                let takes = counted(parameters.len(), "argument", "arguments");
                return self.report(error(
                    origin.span,
                    format!("{} takes {takes}, got {}", name(self), arguments.len()),
                ));
            }
            _ => {
                return self.report(error(
                    origin.span,
                    format!("{} is {}, not a function", name(self), self.show(function)),
                ));
            }
        };
        let errors = self.diagnostics.len();
        for (position, (&argument, &parameter)) in arguments.iter().zip(parameters.iter()).enumerate() {
            let origin = written.map_or(origin, |(callee, written)| Origin {
                span: self.span(written[position]),
                expr: Some(written[position]),
                role: Role::Argument(callee, position),
                ..origin
            });
            self.with_origin(origin, |this| {
                if is_recursive { this.fit(argument, parameter) } else { this.pass(argument, parameter) }
            });
        }
        let is_faulty = self.diagnostics.len() > errors
            || arguments.iter().any(|&argument| self.types.is_error(argument));
        if is_faulty { TypeId::ERROR } else { result }
    }
}

fn reaches_end(ast: &Ast, block: &[Stmt]) -> bool {
    block.iter().all(|statement| match &statement.kind {
        StmtKind::Return(_) => false,
        StmtKind::If { then, otherwise, .. } => reaches_end(ast, then) || reaches_end(ast, otherwise),
        StmtKind::While { condition, body } => {
            !matches!(ast[*condition].kind, ExprKind::Bool(true)) || breaks(body)
        }
        _ => true,
    })
}

fn breaks(block: &[Stmt]) -> bool {
    block.iter().any(|statement| match &statement.kind {
        StmtKind::If { then, otherwise, .. } => breaks(then) || breaks(otherwise),
        kind => matches!(kind, StmtKind::Break),
    })
}

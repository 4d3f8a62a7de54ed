//! What the grammar's actions call to make the tree.

use crate::ast::*;
use crate::scanner::Scanner;
use crate::token::Lexeme;
use crate::{Diagnostic, Phase, Span};

pub(super) struct Builder<'a> {
    pub ast: &'a mut Ast,
    pub scanner: Scanner<'a>,
}

pub(super) fn push<T>(mut list: Vec<T>, last: T) -> Vec<T> {
    list.push(last);
    list
}

pub(super) fn array(rank: Rank, element: Option<Name>, dims: Option<Vec<ExprId>>) -> TypeKind {
    TypeKind::Array { rank, element, dims }
}

impl Builder<'_> {
    pub fn add(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.ast.add(kind, span)
    }

    pub fn name(&self, span: Span) -> Name {
        self.scanner.name(span)
    }

    pub fn string(&self, token: Lexeme) -> String {
        self.scanner.string(token.span)
    }

    pub fn number(&mut self, token: Lexeme) -> ExprId {
        self.add(self.scanner.number(token.span), token.span)
    }

    pub fn variable(&mut self, span: Span) -> ExprId {
        self.add(ExprKind::Name(self.scanner.text(span).to_owned()), span)
    }

    pub fn parenthesized(&mut self, inner: ExprId, span: Span) -> ExprId {
        self.ast.get_mut(inner).span = span;
        inner
    }

    pub fn binary(&mut self, left: ExprId, operator: Lexeme, right: ExprId) -> ExprId {
        let op = operator.kind.binary_op().expect("the grammar passes only operators");
        let span = self.ast[left].span.to(self.ast[right].span);
        self.add(ExprKind::Binary { op, op_span: operator.span, left, right }, span)
    }

    pub fn function(
        &mut self,
        name: Option<Name>,
        parameters: Vec<Parameter>,
        result: Option<TypeExpr>,
        body: Body,
        span: Span,
    ) -> ExprId {
        self.add(ExprKind::Lambda(Box::new(Function { name, parameters, result, body, span })), span)
    }

    pub fn declaration(
        &mut self,
        is_input: bool,
        (name, annotation): (Name, TypeExpr),
        facts: Facts,
        value: Option<ExprId>,
    ) -> StmtKind {
        let lacking = match annotation.kind {
            _ if is_input || value.is_some() => None,
            TypeKind::Const => Some("a value"),
            TypeKind::Array { rank, dims: None, .. } if rank != Rank::Scalar => Some("dimensions or a value"),
            _ => None,
        };
        if let Some(lacking) = lacking {
            let message = format!("syntax error, the declaration of '{}' needs {lacking}", name.text);
            self.scanner.report(Diagnostic::error(Phase::Syntax, name.span, message));
        }
        StmtKind::Declare(Box::new(Declaration { is_input, name, annotation, facts, value }))
    }
}

//! The types of MatrixLang's expressions.

use super::Checker;
use super::solve::{Operation, Role};
use crate::builtins::{Builtin, Entry};
use crate::resolve::{BindingKind, Reference};
use crate::types::{Class, TypeId};
use crate::{Outcome, counted, error};
use ir::Shape;
use syntax::{Ast, BinaryOp, ExprId, ExprKind, UnaryOp};

/// The value of a whole literal, with its leading minus.
pub fn whole_literal(ast: &Ast, expr: ExprId) -> Option<i128> {
    match ast[expr].kind {
        ExprKind::Whole(value) => Some(value.into()),
        ExprKind::Unary(UnaryOp::Negate, operand) => match ast[operand].kind {
            ExprKind::Whole(value) => Some(-i128::from(value)),
            _ => None,
        },
        _ => None,
    }
}

/// An array literal's sizes, and its entries in row-major order.
pub fn literal_rows(ast: &Ast, literal: ExprId) -> Outcome<(Vec<usize>, Vec<ExprId>)> {
    let entries_of =
        |expr: ExprId| if let ExprKind::Array(entries) = &ast[expr].kind { Some(entries) } else { None };
    let (mut sizes, mut layer) = (Vec::new(), vec![literal]);
    while let Some(first) = layer.first().and_then(|&row| entries_of(row)) {
        let mut next = Vec::with_capacity(layer.len() * first.len().min(1024));
        for (position, &row) in layer.iter().enumerate() {
            let found = match entries_of(row) {
                Some(entries) if entries.len() == first.len() => {
                    next.extend(entries);
                    continue;
                }
                Some(entries) => {
                    format!("has {}, expected {}", counted(entries.len(), "entry", "entries"), first.len())
                }
                None => "is not written as a list of entries".into(),
            };
            let message = format!("row {} of this matrix literal {found}", position + 1);
            return Err(error(ast[row].span, message).into());
        }
        sizes.push(first.len());
        layer = next;
    }
    Ok((sizes, layer))
}

impl Checker<'_> {
    pub fn expression(&mut self, id: ExprId) -> TypeId {
        let ty = if self.files.is_bagl() { self.bagl_expression(id) } else { self.matrixlang_expression(id) };
        self.record(id, ty)
    }

    fn matrixlang_expression(&mut self, id: ExprId) -> TypeId {
        match &self.ast[id].kind {
            ExprKind::Whole(_) => self.types.literal(Class::Whole),
            ExprKind::Real(_) => self.types.literal(Class::Real),
            ExprKind::Bool(_) => TypeId::BOOL,
            ExprKind::String(_) => TypeId::STRING,
            ExprKind::Name(_) => self.name(id, id),
            &ExprKind::Unary(UnaryOp::Not, operand) => self.condition(operand),
            &ExprKind::Unary(op, operand) => {
                let operand = self.expression(operand);
                self.operation(id, Operation::Unary(op), &[operand])
            }
            &ExprKind::Binary { op, left, right, .. } => self.binary(id, op, left, right),
            ExprKind::Call { callee, arguments } => match self.names.builtin(*callee) {
                Some(entry) if !matches!(entry.builtin, Builtin::Constant(_)) => {
                    self.builtin_call(id, entry, arguments)
                }
                _ => self.call(id, *callee, arguments),
            },
            ExprKind::Index { base, subscripts } => {
                let base = self.expression(*base);
                self.index(id, base, subscripts)
            }
            ExprKind::Tuple(parts) => {
                let parts = parts.iter().map(|&part| self.expression(part)).collect();
                self.types.tuple(parts)
            }
            ExprKind::Array(_) => self.array_literal(id),
            &ExprKind::If { condition, then, otherwise } => {
                self.condition(condition);
                let (then, otherwise) = (self.expression(then), self.expression(otherwise));
                self.at(id, Role::Branches, |this| this.join(then, otherwise))
            }
            ExprKind::Lambda(function) => self.function(id, function),
            ExprKind::Let { .. } | ExprKind::Annotated(..) => {
                self.refuse(self.span(id), "only BAGL has this form")
            }
        }
    }

    pub fn operation(&mut self, id: ExprId, operation: Operation, operands: &[TypeId]) -> TypeId {
        self.at(id, Role::Operation, |this| this.operate(operation, operands, &[]))
    }

    fn binary(&mut self, id: ExprId, op: BinaryOp, left: ExprId, right: ExprId) -> TypeId {
        if let BinaryOp::And | BinaryOp::Or = op {
            self.condition(left);
            return self.condition(right);
        }
        let operands = [self.expression(left), self.expression(right)];
        let result = self.operation(id, Operation::Binary(op), &operands);
        if matches!(op, BinaryOp::Compare(_)) { TypeId::BOOL } else { result }
    }

    /// `site` is the call, if the name is called, and else the name itself.
    pub fn name(&mut self, id: ExprId, site: ExprId) -> TypeId {
        let binding = match self.names.reference(id) {
            Some(Reference::Binding(binding)) => binding,
            Some(Reference::Builtin(Entry { builtin: Builtin::Constant(_), .. })) => {
                return self.types.literal(Class::Real);
            }
            _ => return TypeId::ERROR,
        };
        if self.names[binding].kind == BindingKind::Size && self.names[binding].name.span == self.span(id) {
            self.introduce_size(binding);
        }
        let meaning = self.bindings[binding.0].clone();
        if meaning.size.is_none() && self.sizes.contains_key(&id) {
            return self.types.literal(Class::Whole);
        }
        self.sizes.extend(meaning.size.map(|size| (id, size)));
        meaning.scheme.map_or(meaning.ty, |scheme| self.instantiate(meaning.ty, &scheme, id, site))
    }

    /// Checks an expression that must convert to `expected`.
    pub fn expect(&mut self, expr: ExprId, expected: TypeId, role: Role) {
        let found = self.expression(expr);
        self.at(expr, role, |this| this.fit(found, expected));
    }

    pub fn condition(&mut self, expr: ExprId) -> TypeId {
        let is_test = matches!(self.ast[expr].kind, ExprKind::Call { callee, .. }
            if self.names.builtin(callee).is_some_and(|entry| entry.builtin == Builtin::IsNan));
        if is_test {
            let found = self.expression(expr);
            self.at(expr, Role::Condition, |this| this.operate(Operation::Test, &[found], &[]));
        } else {
            self.expect(expr, TypeId::BOOL, Role::Condition);
        }
        TypeId::BOOL
    }

    pub fn test_rule(&mut self, found: TypeId) -> TypeId {
        if self.types.array(found).is_none_or(|(_, shape)| !shape.is_scalar()) {
            self.equate(found, TypeId::BOOL);
        }
        TypeId::BOOL
    }

    fn array_literal(&mut self, id: ExprId) -> TypeId {
        let (sizes, entries) = match literal_rows(self.ast, id) {
            Ok(rows) => rows,
            Err(fault) => {
                self.diagnostics.push(*fault);
                return TypeId::ERROR;
            }
        };
        let element = self.types.element(Class::Entries);
        let scalar = self.types.scalar_of(element);
        for entry in entries {
            if whole_literal(self.ast, entry).is_some() {
                self.ast[entry]
                    .kind
                    .children()
                    .into_iter()
                    .chain([entry])
                    .for_each(|part| _ = self.record(part, scalar));
            } else {
                self.expect(entry, scalar, Role::Part("an entry of this literal"));
            }
        }
        self.types.array_of(element, Shape::of_sizes(&sizes))
    }
}

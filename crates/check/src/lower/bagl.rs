//! What BAGL does differently: 63-bit integers, its own run-time errors, and printing the last value.

use super::Lowerer;
use super::elementwise::Mask;
use super::ground::Ground;
use super::tree::Tree;
use crate::Outcome;
use crate::builtins::Builtin;
use crate::infer::arithmetic_primitive;
use ir::ops::{Indexing, Primitive, Reduce, Reduction, Subscript};
use ir::{Comparison, Element, Format, Op, Piece, Shape, Style, Trap, Type, Value};
use std::sync::Arc;
use syntax::{Arithmetic, BinaryOp, ExprId, ExprKind, Stmt, StmtKind};

impl Lowerer<'_> {
    pub fn bagl_program(&mut self) -> Outcome<()> {
        let statements: Vec<&Stmt> =
            self.files.modules.iter().flat_map(|module| &module.statements).collect();
        let (shown, before) = match statements.split_last() {
            Some((Stmt { kind: StmtKind::Expr(last), .. }, before)) => (Some(*last), before),
            _ => (None, &statements[..]),
        };
        if shown.is_some_and(|last| matches!(self.ground_of(last), Ground::Function(..))) {
            self.number_closures();
        }
        before.iter().try_for_each(|statement| self.block(std::slice::from_ref(statement)).map(drop))?;
        if statements.is_empty() {
            self.ir.effect(Op::Print(Arc::new(Format(vec![Piece::Text("()".into())]))), &[]);
        }
        shown.map_or(Ok(()), |last| self.show_bagl(last))
    }

    pub fn show_bagl(&mut self, shown: ExprId) -> Outcome<()> {
        let value = self.expression(shown)?;
        self.ir.span = self.ast[shown].span;
        let operand =
            if let Tree::Closure(code, _) = value { self.code_number(code) } else { value.leaves().pop() };
        let operands = Vec::from_iter(operand);
        let mut pieces: Vec<_> =
            operands.iter().map(|&operand| Piece::Value(self.ir.ty(operand).clone(), Style::Bagl)).collect();
        if let Ground::Function(..) = self.ground_of(shown) {
            pieces.insert(0, Piece::Text("<closure@".into()));
            pieces.push(Piece::Text(">".into()));
        }
        self.ir.effect(Op::Print(Arc::new(Format(pieces))), &operands);
        Ok(())
    }

    pub fn number_closures(&mut self) {
        let span_of = |&definition: &ExprId| match &self.ast[definition].kind {
            ExprKind::Lambda(function) => Some((function.span, definition)),
            _ => None,
        };
        let mut lambdas: Vec<_> = self.names.captures.keys().filter_map(span_of).collect();
        lambdas.sort_unstable();
        self.closure_numbers = Some(lambdas.into_iter().map(|(_, lambda)| lambda).zip(1..).collect());
    }

    fn wrapping(&mut self, primitive: Primitive, left: Value, right: Value) -> Value {
        let wide = self.apply(primitive, &[left, right]);
        self.apply(Primitive::Wrap63, &[wide])
    }

    pub fn bagl_negate(&mut self, operand: ExprId) -> Outcome<Value> {
        let value = self.value(operand, Mask::None)?;
        if self.ir.ty(value).element.is_real() {
            return Ok(self.apply(Primitive::Negate, &[value]));
        }
        let zero = self.ir.int(0);
        Ok(self.wrapping(Primitive::WrappingSubtract, zero, value))
    }

    pub fn bagl_binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Outcome<Value> {
        let (left, right) = (self.value(left, Mask::None)?, self.value(right, Mask::None)?);
        let op = match op {
            BinaryOp::Arithmetic(op) => op,
            BinaryOp::Compare(comparison) => return Ok(self.apply(Op::Compare(comparison), &[left, right])),
            BinaryOp::And => return Ok(self.apply(Primitive::BitAnd, &[left, right])),
            _ => return Ok(self.apply(Primitive::BitOr, &[left, right])),
        };
        if op == Arithmetic::Divide {
            self.fail_where(right, Comparison::Equal, Trap::DivisionByZero);
        }
        Ok(match op {
            _ if self.ir.ty(left).element.is_real() => self.apply(arithmetic_primitive(op), &[left, right]),
            Arithmetic::Add => self.wrapping(Primitive::WrappingAdd, left, right),
            Arithmetic::Subtract => self.wrapping(Primitive::WrappingSubtract, left, right),
            Arithmetic::Multiply => self.wrapping(Primitive::WrappingMultiply, left, right),
            _ => self.wrapping(Primitive::Quot, left, right),
        })
    }

    /// Fails at the first element that compares so with 0, even if nothing uses the result.
    fn fail_where(&mut self, value: Value, comparison: Comparison, trap: Trap) {
        let (mut suspect, count) = (value, self.ir.shape(value).count());
        if count.known() == Some(0) {
            return;
        }
        if !self.ir.ty(value).is_scalar() {
            let flat = self.reshape(value, Shape::new([count]));
            let faults = self.ir.compare_with(comparison, flat, 0.0);
            let faults = self.ir.convert(faults, Element::Int);
            let first = self.apply(Reduce { reduction: Reduction::Argmax, axis: None }, &[faults]);
            suspect = self.ir.typed(
                Indexing::Read([Subscript::At][..].into()),
                &[flat, first],
                Type::scalar(Element::F64),
            );
        }
        // Not the opposite comparison, since a NaN is no fault.
        let is_faulty = self.ir.compare_with(comparison, suspect, 0.0);
        let is_sound = self.ir.compare_with(Comparison::Equal, is_faulty, 0.0);
        self.ir.effect(Op::Check(trap), &[is_sound, suspect]);
    }

    pub fn bagl_builtin(&mut self, id: ExprId, builtin: Builtin, arguments: &[ExprId]) -> Outcome<Value> {
        let value = self.value(arguments[0], Mask::None)?;
        Ok(match builtin {
            Builtin::Dot => {
                let right = self.value(arguments[1], Mask::None)?;
                let left = self.ir.transpose_if(self.ir.shape(value).rank() == 1, value);
                let product = self.product(left, right)?;
                self.ir.transpose_if(self.ir.shape(product).is_row, product)
            }
            Builtin::Transpose => self.ir.transpose_if(true, value),
            Builtin::Reshape => self.reshape(value, self.type_of(id)?.shape),
            Builtin::Map(primitive) => {
                match primitive {
                    Primitive::Log => self.fail_where(value, Comparison::LessOrEqual, Trap::NotPositive),
                    Primitive::Sqrt => self.fail_where(value, Comparison::Less, primitive.domain_trap()),
                    _ => {}
                }
                self.apply(primitive, &[value])
            }
            _ => {
                let is_positive = self.ir.compare_with(Comparison::Greater, value, 0.0);
                if builtin == Builtin::Step {
                    return Ok(self.ir.convert(is_positive, Element::F64));
                }
                let zero = self.ir.number(Element::F64, 0.0);
                self.apply(Op::Select, &[is_positive, value, zero])
            }
        })
    }
}

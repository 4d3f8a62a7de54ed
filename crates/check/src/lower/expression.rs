//! Expressions, and the conversions between the types that inference lets meet.

use super::Lowerer;
use super::elementwise::Mask;
use super::ground::Ground;
use super::tree::Tree;
use crate::builtins::Builtin;
use crate::infer::{arithmetic_primitive, literal_rows, whole_literal};
use crate::resolve::{BindingKind, Reference};
use crate::{Outcome, error};
use ir::ops::{Arrange, Linear, Primitive};
use ir::{Comparison, Element, Op, Type, Value};
use runtime::Array;
use syntax::{Arithmetic, Ast, BinaryOp, ExprId, ExprKind, UnaryOp};

/// The value of a number, with its leading minus.
fn real_literal(ast: &Ast, expr: ExprId) -> Option<f64> {
    let unsigned = |expr: ExprId| match ast[expr].kind {
        ExprKind::Whole(value) => Some(value as f64),
        ExprKind::Real(value) => Some(value),
        _ => None,
    };
    if let ExprKind::Unary(UnaryOp::Negate, operand) = ast[expr].kind {
        unsigned(operand).map(|value| -value)
    } else {
        unsigned(expr)
    }
}

impl Lowerer<'_> {
    pub fn expression(&mut self, id: ExprId) -> Outcome<Tree<Value>> {
        self.masked(id, Mask::None)
    }

    pub fn masked(&mut self, id: ExprId, mask: Mask) -> Outcome<Tree<Value>> {
        if let Some(value) = self.frame.evaluated.get(&id) {
            return Ok(value.clone());
        }
        self.at(self.ast[id].span, |this| this.compute(id, mask))
    }

    /// An expression that is one IR value.
    pub fn value(&mut self, id: ExprId, mask: Mask) -> Outcome<Value> {
        if let Tree::Leaf(value) = self.masked(id, mask)? { Ok(value) } else { Err(self.undecided(id)) }
    }

    pub fn is_number(&self, id: ExprId) -> bool {
        real_literal(self.ast, id).is_some()
    }

    /// An expression converted to this element. A number is written in it directly.
    pub fn operand(&mut self, id: ExprId, element: Element, mask: Mask) -> Outcome<Value> {
        self.at(self.ast[id].span, |this| match real_literal(this.ast, id) {
            Some(value) if element.is_real() => Ok(this.ir.number(element, value)),
            Some(_) if whole_literal(this.ast, id).is_some() => {
                let constant = this.integer_literals(&[id], element, &[])?;
                Ok(this.ir.typed(Op::Constant(constant), &[], Type::scalar(element)))
            }
            _ => {
                let value = this.value(id, mask)?;
                Ok(this.ir.convert(value, element))
            }
        })
    }

    /// An expression with the elements of the place that it goes to.
    pub fn converted(&mut self, id: ExprId, target: &Ground, mask: Mask) -> Outcome<Tree<Value>> {
        if let Ground::Value(ty) = target {
            return self.operand(id, ty.element, mask).map(Tree::Leaf);
        }
        let value = self.masked(id, mask)?;
        Ok(self.coerce(value, target))
    }

    pub fn coerce(&mut self, value: Tree<Value>, target: &Ground) -> Tree<Value> {
        match (value, target) {
            (Tree::Leaf(value), Ground::Value(ty)) => Tree::Leaf(self.ir.convert(value, ty.element)),
            (Tree::Tuple(parts), Ground::Tuple(targets)) => Tree::Tuple(
                parts
                    .into_iter()
                    .zip(targets.iter())
                    .map(|(part, target)| self.coerce(part, target))
                    .collect(),
            ),
            (value, _) => value,
        }
    }

    fn compute(&mut self, id: ExprId, mask: Mask) -> Outcome<Tree<Value>> {
        let value = match &self.ast[id].kind {
            ExprKind::Whole(_) | ExprKind::Real(_) => self.operand(id, self.type_of(id)?.element, mask)?,
            ExprKind::Unary(..) if self.is_number(id) => self.operand(id, self.type_of(id)?.element, mask)?,
            &ExprKind::Bool(value) => self.ir.number(Element::Bool, value.into()),
            ExprKind::String(text) => self.string(text),
            ExprKind::Name(_) => return self.name(id),
            &ExprKind::Unary(op, operand) => self.unary(id, op, operand, mask)?,
            &ExprKind::Binary { op, left, right, .. } if self.files.is_bagl() => {
                self.bagl_binary(op, left, right)?
            }
            &ExprKind::Binary { op, left, right, .. } => self.binary(id, op, [left, right], mask)?,
            ExprKind::Call { callee, arguments } => match self.names.builtin(*callee) {
                Some(entry) if let Builtin::Derivative(kind) = entry.builtin => {
                    return self.derivative(id, kind, arguments);
                }
                Some(entry) if self.files.is_bagl() => self.bagl_builtin(id, entry.builtin, arguments)?,
                Some(entry) => return self.builtin(id, entry, arguments, mask),
                None => return Ok(self.call(*callee, arguments, mask, false)?.into_value()),
            },
            ExprKind::Index { base, subscripts } => return self.indexed(id, *base, subscripts),
            ExprKind::Tuple(parts) => {
                return parts
                    .iter()
                    .map(|&part| self.expression(part))
                    .collect::<Outcome<_>>()
                    .map(Tree::Tuple);
            }
            ExprKind::Array(_) => self.array_literal(id)?,
            &ExprKind::If { condition, then, otherwise } => {
                return Ok(self.conditional(id, condition, [then, otherwise], false)?.into_value());
            }
            ExprKind::Lambda(_) => return self.closure(id),
            ExprKind::Let { name, value, body, .. } => {
                return self.define(name, *value).and_then(|()| self.expression(*body));
            }
            ExprKind::Annotated(value, _) => return self.expression(*value),
        };
        Ok(Tree::Leaf(value))
    }

    fn name(&mut self, id: ExprId) -> Outcome<Tree<Value>> {
        match self.names.reference(id) {
            Some(Reference::Binding(binding)) if self.names[binding].kind == BindingKind::Size => {
                self.size(id).map(Tree::Leaf)
            }
            // A real variable that is read as the whole literal that it holds.
            Some(Reference::Binding(binding))
                if self.typing.sizes.contains_key(&id) && !self.typing.bindings[binding.0].is_size() =>
            {
                let whole = self.size(id)?;
                Ok(Tree::Leaf(self.ir.convert(whole, self.type_of(id)?.element)))
            }
            Some(Reference::Binding(binding)) => self.use_variable(id, binding),
            Some(Reference::Builtin(entry)) if let Builtin::Constant(value) = entry.builtin => {
                Ok(Tree::Leaf(self.ir.number(self.type_of(id)?.element, value)))
            }
            _ => Err(self.undecided(id)),
        }
    }

    /// The value of an expression that is a dimension.
    pub fn size(&mut self, id: ExprId) -> Outcome<Value> {
        let size = self.ground_size(self.typing.sizes.get(&id).ok_or_else(|| self.undecided(id))?);
        match size.known() {
            Some(i64::MIN | i64::MAX) => Err(error(self.ast[id].span, "this size is too large").into()),
            Some(size) => Ok(self.ir.int(size)),
            None => Ok(self.ir.typed(Op::Size(size), &[], Type::scalar(Element::Int))),
        }
    }

    fn unary(&mut self, id: ExprId, op: UnaryOp, operand: ExprId, mask: Mask) -> Outcome<Value> {
        Ok(match op {
            UnaryOp::Not => {
                let truth = self.truth(operand, Mask::None)?;
                self.ir.compare_with(Comparison::Equal, truth, 0.0)
            }
            UnaryOp::Transpose => self.transposed(operand, mask)?,
            UnaryOp::Negate if self.files.is_bagl() => self.bagl_negate(operand)?,
            UnaryOp::Negate => self.map(id, Primitive::Negate, &[operand], mask)?,
        })
    }

    pub fn transposed(&mut self, operand: ExprId, mask: Mask) -> Outcome<Value> {
        let value = self.value(operand, Mask::Transposed(&mask))?;
        Ok(self.ir.transpose_if(true, value))
    }

    fn binary(
        &mut self,
        id: ExprId,
        op: BinaryOp,
        operands @ [left, right]: [ExprId; 2],
        mask: Mask,
    ) -> Outcome<Value> {
        let is_array =
            |this: &Self| Outcome::Ok([!this.type_of(left)?.is_scalar(), !this.type_of(right)?.is_scalar()]);
        match op {
            BinaryOp::And => self.short_circuit(left, right, false),
            BinaryOp::Or => self.short_circuit(left, right, true),
            BinaryOp::Compare(comparison) | BinaryOp::DottedCompare(comparison) => {
                self.compare(id, comparison, operands, mask)
            }
            BinaryOp::Solve => self.linear(id, Linear::Solve, &operands).map(|results| results[0]),
            BinaryOp::Arithmetic(Arithmetic::Multiply) => match is_array(self)? {
                [true, true] => {
                    let element = self.type_of(id)?.element;
                    let (left, right) =
                        (self.operand(left, element, Mask::None)?, self.operand(right, element, Mask::None)?);
                    self.product(left, right)
                }
                [false, false] => self.map(id, Primitive::Multiply, &operands, mask),
                _ => self.map(id, Primitive::Scale, &operands, mask),
            },
            BinaryOp::Arithmetic(Arithmetic::Power) if is_array(self)?[0] => {
                let base = self.operand(left, self.type_of(id)?.element, Mask::None)?;
                let exponent = self.operand(right, Element::Int, Mask::None)?;
                Ok(self.apply(Linear::Power, &[base, exponent]))
            }
            BinaryOp::Arithmetic(op) | BinaryOp::Dotted(op) => {
                self.map(id, arithmetic_primitive(op), &operands, mask)
            }
        }
    }

    fn array_literal(&mut self, id: ExprId) -> Outcome<Value> {
        let ((_, entries), ty) = (literal_rows(self.ast, id)?, self.type_of(id)?);
        let Some(numbers) =
            entries.iter().map(|&entry| real_literal(self.ast, entry)).collect::<Option<Vec<f64>>>()
        else {
            let entries = entries
                .iter()
                .map(|&entry| self.operand(entry, ty.element, Mask::None))
                .collect::<Outcome<Vec<_>>>()?;
            return Ok(self.ir.typed(Arrange::Pack, &entries, ty));
        };
        self.budget.spend(numbers.len() / 16);
        let dims = ty.shape.sizes();
        let array = match ty.element {
            Element::F64 => Array::from_slice(&dims, &numbers),
            Element::F32 => {
                Array::from_slice(&dims, &numbers.iter().map(|&number| number as f32).collect::<Vec<_>>())
            }
            element => Ok(self.integer_literals(&entries, element, &dims)?),
        };
        let array = array.map_err(|refused| ir::Fault::from(refused).at(self.ir.span))?;
        Ok(self.ir.typed(Op::Constant(array), &[], ty))
    }
}

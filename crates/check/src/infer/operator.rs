//! The type rules of MatrixLang's operators, for operands whose form is known.

use super::Checker;
use super::expression::whole_literal;
use super::report::explain;
use super::size::arithmetic_primitive;
use crate::Outcome;
use crate::types::{Class, Mismatch, Node, TypeId};
use ir::ops::{Linear, Primitive};
use ir::{Dim, Shape};
use syntax::{Arithmetic, BinaryOp, Comparison, Diagnostic, UnaryOp};

/// The shape of a product, if `equal` accepts its inner sizes.
fn product_shape(left: &Shape, right: &Shape, equal: &mut dyn FnMut(&Dim, &Dim) -> bool) -> Option<Shape> {
    let ((rows, inner), (other_inner, columns)) = (left.sides(), right.sides());
    let fits = left.rank() <= 2
        && right.rank() <= 2
        && inner.zip(other_inner).map_or(inner == other_inner, |(a, b)| equal(a, b));
    fits.then(|| Shape::from_sides(rows, columns))
}

/// The shape that two shapes stretch to, if `equal` accepts the sizes that meet.
fn broadcast_shape(left: &Shape, right: &Shape, equal: &mut dyn FnMut(&Dim, &Dim) -> bool) -> Option<Shape> {
    let (a, b) = (left.aligned(), right.aligned());
    let dims = (0..a.len().max(b.len())).map(|axis| match (a.get(axis), b.get(axis)) {
        (Some(a), Some(b)) if *a == Dim::ONE => Some(b.clone()),
        (Some(a), Some(b)) => (*b == Dim::ONE || equal(a, b)).then(|| a.clone()),
        (a, b) => a.or(b).cloned(),
    });
    let shape = Shape::new(dims.collect::<Option<Vec<_>>>()?);
    let is_row = [left, right].iter().all(|shape| shape.is_row || shape.is_scalar());
    Some(if is_row { Shape::from_sides(None, shape.dims.last()) } else { shape })
}

type ShapeRule = fn(&Shape, &Shape, &mut dyn FnMut(&Dim, &Dim) -> bool) -> Option<Shape>;

impl Checker<'_> {
    /// The elements and shapes of operands that must all be numbers.
    pub fn numbers(&self, operands: &[TypeId]) -> Outcome<Vec<(TypeId, Shape)>> {
        let number = |&operand: &TypeId| {
            self.types.array(operand).ok_or_else(|| {
                self.fault(
                    format!("{} expects numbers, got {}", self.subject(), self.show(operand)),
                    operands,
                )
                .into()
            })
        };
        operands.iter().map(number).collect()
    }

    /// The element that all of the operands convert to.
    pub fn common_element(&mut self, operands: &[TypeId]) -> Outcome<TypeId> {
        self.common_element_of(operands, Class::Unknown)
    }

    /// Each operand is first converted to at least this class.
    fn common_element_of(&mut self, operands: &[TypeId], class: Class) -> Outcome<TypeId> {
        let elements: Vec<_> =
            self.numbers(operands)?.into_iter().map(|(element, _)| self.at_least(element, class)).collect();
        let common =
            elements[1..].iter().try_fold(elements[0], |common, &next| self.try_join_elements(common, next));
        common.map_err(|mismatch| {
            let pair = match mismatch {
                Mismatch::Elements(a, b) if a.is_integer() => format!("{a} with {b}"),
                _ => "f32 with f64".into(),
            };
            explain(self.fault(format!("{} cannot mix {pair}", self.subject()), operands), &mismatch).into()
        })
    }

    /// Applies a shape rule, unifying the sizes that must agree. An error holds those that do not.
    fn combine(&mut self, rule: ShapeRule, left: &Shape, right: &Shape) -> Result<Shape, Option<Mismatch>> {
        let mut mismatch = None;
        let shape = rule(left, right, &mut |a, b| {
            self.types.unify_sizes(a, b).map_err(|found| mismatch = Some(found)).is_ok()
        });
        shape.ok_or(mismatch)
    }

    /// The shape that the operands of an element-wise operation stretch to.
    pub fn broadcast(&mut self, operands: &[TypeId]) -> Outcome<Shape> {
        let mut shape = Shape::scalar();
        for (_, next) in self.numbers(operands)? {
            shape = self.combine(broadcast_shape, &shape, &next).map_err(|mismatch| {
                let message = format!("{} cannot broadcast {} with {}", self.subject(), shape.describe(None), next.describe(None));
                let rule = "a vector runs down the first axis, a row along the second, and only a size of 1 stretches";
                let fault = with_found(self.fault(message, operands).detail("rule", rule), mismatch);
                self.with_transpose_hint(fault, broadcast_shape, &shape, &next)
            })?;
        }
        Ok(shape)
    }

    pub fn elementwise(&mut self, primitive: Primitive, operands: &[TypeId]) -> Outcome<TypeId> {
        let (shape, definition) = (self.broadcast(operands)?, primitive.definition());
        let element = if definition.real.is_none() {
            let elements: Vec<_> = self.numbers(operands)?.into_iter().map(|(element, _)| element).collect();
            let common = elements.iter().copied().find(|&it| self.types.is_sized(it)).unwrap_or(TypeId::INT);
            elements.into_iter().for_each(|element| self.fit_element(element, common));
            common
        } else {
            // `n ^ -1` is a fraction.
            let inverts = primitive == Primitive::Power
                && self
                    .operand_expressions()
                    .get(1)
                    .and_then(|&power| whole_literal(self.ast, power))
                    .is_some_and(|power| power < 0);
            self.common_element_of(
                operands,
                if definition.int.is_none() || inverts { Class::Real } else { Class::Unknown },
            )?
        };
        Ok(self.types.array_of(element, shape))
    }

    /// Zeros and ones, in the precision of the operands.
    pub fn indicator(&mut self, operands: &[TypeId]) -> Outcome<TypeId> {
        let (shape, common) = (self.broadcast(operands)?, self.common_element(operands)?);
        let element = self.as_real(common);
        Ok(self.types.array_of(element, shape))
    }

    pub fn unary_rule(&mut self, op: UnaryOp, operand: TypeId) -> Outcome<TypeId> {
        let (element, shape) = self.numbers(&[operand])?.swap_remove(0);
        match op {
            UnaryOp::Transpose if shape.rank() > 2 => Err(self.expects("a matrix", operand, &[operand])),
            UnaryOp::Transpose => Ok(self.types.array_of(element, shape.transposed())),
            _ => Ok(operand),
        }
    }

    pub fn expects(&self, wanted: &str, found: TypeId, operands: &[TypeId]) -> Box<Diagnostic> {
        self.fault(format!("{} expects {wanted}, got {}", self.subject(), self.show(found)), operands).into()
    }

    pub fn binary_rule(&mut self, op: BinaryOp, left: TypeId, right: TypeId) -> Outcome<TypeId> {
        let operands = &[left, right];
        match op {
            BinaryOp::Arithmetic(op) => self.arithmetic(op, operands),
            BinaryOp::Dotted(op) => self.elementwise(arithmetic_primitive(op), operands),
            BinaryOp::DottedCompare(_) => self.indicator(operands),
            BinaryOp::Solve => self.linear_rule(Linear::Solve, operands),
            BinaryOp::Compare(comparison) => self.comparison(comparison, operands),
            BinaryOp::And | BinaryOp::Or => Ok(TypeId::BOOL),
        }
    }

    fn comparison(&mut self, comparison: Comparison, operands: &[TypeId; 2]) -> Outcome<TypeId> {
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        match operands.map(|operand| self.types.node(operand)) {
            [Node::Bool, Node::Bool] | [Node::String, Node::String] if is_equality => {}
            [Node::Array(_, a), Node::Array(_, b)] if a.is_scalar() && b.is_scalar() => {
                _ = self.common_element(operands)?
            }
            _ => {
                let [left, right] = operands.map(|operand| self.show(operand));
                let fault =
                    self.fault(format!("cannot compare {left} with {right} using '{comparison}'"), operands);
                return Err(self.with_dotted_hint(fault, operands).into());
            }
        }
        Ok(TypeId::BOOL)
    }

    fn arithmetic(&mut self, op: Arithmetic, operands: &[TypeId; 2]) -> Outcome<TypeId> {
        let shapes = self.numbers(operands)?;
        let (left, right) = (&shapes[0].1, &shapes[1].1);
        let shown = |this: &Self| operands.map(|operand| this.show(operand));
        let fault = match op {
            _ if left.is_scalar() && right.is_scalar() => None,
            Arithmetic::Multiply if left.is_scalar() || right.is_scalar() => None,
            Arithmetic::Multiply => return self.product(operands, left, right),
            Arithmetic::Divide if right.is_scalar() => None,
            Arithmetic::Power if right.is_scalar() && left.rank() == 2 => {
                return self.linear_rule(Linear::Power, operands);
            }
            Arithmetic::Add | Arithmetic::Subtract if !left.is_scalar() && !right.is_scalar() => {
                self.types.unify_shapes(left, right).err().map(|mismatch| {
                    let name = if op == Arithmetic::Add { "addition" } else { "subtraction" };
                    explain(
                        self.fault(format!("matrix {name} requires identical dimensions"), operands),
                        &mismatch,
                    )
                })
            }
            _ => {
                let [left, right] = shown(self);
                Some(self.fault(format!("cannot combine {left} with {right} using '{op}'"), operands))
            }
        };
        match fault {
            Some(fault) if left.rank() == 1 && left.transposed() == *right => {
                Err(fault.help("transpose one side with `'`").into())
            }
            Some(fault) => Err(self.with_dotted_hint(fault, operands).into()),
            None => self.elementwise(arithmetic_primitive(op), operands),
        }
    }

    fn product(&mut self, operands: &[TypeId; 2], left: &Shape, right: &Shape) -> Outcome<TypeId> {
        let shape = self.combine(product_shape, left, right).map_err(|mismatch| {
            let rule = match mismatch {
                Some(_) => "columns(left) must equal rows(right)",
                None if left.rank().max(right.rank()) > 2 => "'*' multiplies matrices, vectors and rows",
                None => "a vector is a column, so it multiplies only a row, and a row follows only a vector",
            };
            let message = format!("cannot multiply {} by {}", self.show(operands[0]), self.show(operands[1]));
            let fault = with_found(self.fault(message, operands).detail("rule", rule), mismatch);
            self.with_transpose_hint(self.with_dotted_hint(fault, operands), product_shape, left, right)
        })?;
        let element = self.common_element(operands)?;
        Ok(self.types.array_of(element, shape))
    }

    /// Suggests the operator's dotted form, where that fits.
    fn with_dotted_hint(&self, fault: Diagnostic, operands: &[TypeId; 2]) -> Diagnostic {
        let Some(&syntax::ExprKind::Binary { op, op_span, left, right }) = self.running_expression() else {
            return fault;
        };
        let [Some((_, a)), Some((_, b))] = operands.map(|operand| self.types.array(operand)) else {
            return fault;
        };
        let Some(shape) = broadcast_shape(&a, &b, &mut |a, b| a == b) else { return fault };
        let (before, after) = (self.operand_text(left), self.operand_text(right));
        match before.strip_suffix('.').filter(|_| self.span(left).end == op_span.start) {
            Some(number) => fault.help(format!(
                "`{before}{op}` scans as `{before}` and `{op}`; write `{number} .{op} {after}`"
            )),
            None => fault.help(format!(
                "`{before} .{op} {after}` works element by element, and is {}",
                shape.describe(None)
            )),
        }
    }

    /// Suggests transposing one operand of a binary operator, where that fits.
    fn with_transpose_hint(
        &self,
        fault: Diagnostic,
        rule: ShapeRule,
        left: &Shape,
        right: &Shape,
    ) -> Diagnostic {
        let Some(&syntax::ExprKind::Binary { op, left: first, right: second, .. }) =
            self.running_expression()
        else {
            return fault;
        };
        // A product prefers `X' * y`, and a broadcast `A .- b'`.
        let flips_left_first = matches!(op, BinaryOp::Arithmetic(_));
        let fix = [flips_left_first, !flips_left_first].into_iter().find_map(|flips_left| {
            let shapes = (left.transposed_if(flips_left), right.transposed_if(!flips_left));
            Some((flips_left, rule(&shapes.0, &shapes.1, &mut |a, b| a == b)?))
        });
        let Some((flips_left, shape)) = fix.filter(|_| left.rank().max(right.rank()) <= 2) else {
            return fault;
        };
        let text =
            |operand, flips| if flips { self.transposed_text(operand) } else { self.operand_text(operand) };
        let (before, after) = (text(first, flips_left), text(second, !flips_left));
        fault.help(format!("`{before} {op} {after}` fits, and is {}", shape.describe(None)))
    }
}

fn with_found(fault: Diagnostic, mismatch: Option<Mismatch>) -> Diagnostic {
    match mismatch {
        Some(mismatch) => explain(fault, &mismatch),
        None => fault,
    }
}

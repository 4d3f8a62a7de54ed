//! The native built-ins of MatrixLang, and matrix products.

use super::Lowerer;
use super::control::yielding;
use super::elementwise::Mask;
use super::ground::Ground;
use super::tree::Tree;
use crate::Outcome;
use crate::builtins::{Builtin, Entry, axis_position};
use crate::infer::as_matrix;
use ir::ops::{Arrange, Fact, Linear, Primitive, Reduce, Reduction};
use ir::{Comparison, Dim, Element, Op, Shape, Trap, Type, Value};
use runtime::linalg::Method;
use syntax::{Body, ExprId, ExprKind};

impl Lowerer<'_> {
    pub fn builtin(
        &mut self,
        id: ExprId,
        entry: &Entry,
        arguments: &[ExprId],
        mask: Mask,
    ) -> Outcome<Tree<Value>> {
        let value = match entry.builtin {
            Builtin::Assert => return self.assertion(arguments),
            Builtin::StopGradient => return self.stop_gradient(arguments[0], mask),
            Builtin::Linear(linear) => match self.linear(id, linear, arguments)?[..] {
                [only] => only,
                ref results => return Ok(Tree::Tuple(results.iter().copied().map(Tree::Leaf).collect())),
            },
            Builtin::Map(primitive) => self.map(id, primitive, arguments, mask)?,
            Builtin::Wrapping => return self.masked(arguments[0], mask),
            Builtin::Convert(element) if element.is_integer() => {
                self.integer_conversion(arguments[0], element, mask)?
            }
            Builtin::Asserted(fact) => self.asserted(fact, arguments)?,
            Builtin::Bound(bound) => {
                let value = self.value(arguments[0], Mask::None)?;
                self.apply(Op::Bound(bound), &[value])
            }
            Builtin::Where => self.choose(id, arguments, mask)?,
            Builtin::Transpose => self.transposed(arguments[0], mask)?,
            Builtin::Size | Builtin::Rank => self.size(id)?,
            Builtin::Build => {
                self.build(self.type_of(id)?, arguments[arguments.len() - 1], arguments.len() - 1)?
            }
            Builtin::Fill(fill) => self.ir.typed(fill, &[], self.type_of(id)?),
            Builtin::Random(kind) => {
                let seed = self.operand(arguments[0], Element::Int, Mask::None)?;
                self.ir.typed(kind, &[seed], self.type_of(id)?)
            }
            Builtin::Concat(_) | Builtin::Kron | Builtin::Dot => {
                self.combination(entry.builtin, arguments, self.type_of(id)?)?
            }
            _ => self.on_one_array(entry, arguments, self.type_of(id)?, mask)?,
        };
        Ok(Tree::Leaf(value))
    }

    fn assertion(&mut self, arguments: &[ExprId]) -> Outcome<Tree<Value>> {
        let message = match arguments.get(1).map(|&message| &self.ast[message].kind) {
            Some(ExprKind::String(message)) if self.files.in_prelude(self.ir.span) => message.clone(),
            Some(ExprKind::String(message)) => format!("assertion failed: {message}"),
            _ => format!("assertion failed: {}", self.sources.excerpt(self.ast[arguments[0]].span)),
        };
        let holds = self.truth(arguments[0], Mask::None)?;
        self.ir.effect(Op::Check(Trap::Message(message.into())), &[holds]);
        Ok(Tree::UNIT)
    }

    fn asserted(&mut self, fact: Fact, arguments: &[ExprId]) -> Outcome<Value> {
        let (&subject, numbers) = arguments.split_last().expect("the arity was checked");
        let numbers = numbers.iter().map(|&number| self.operand(number, Element::F64, Mask::None));
        let (numbers, value) = (numbers.collect::<Outcome<Vec<_>>>()?, self.value(subject, Mask::None)?);
        let name = self.sources.excerpt(self.ast[subject].span);
        let operands = [&[value], &numbers[..]].concat();
        self.ir.effect(Op::Require(fact, name.into()), &operands);
        Ok(self.apply(Op::Assume(fact), &operands))
    }

    fn on_one_array(&mut self, entry: &Entry, arguments: &[ExprId], ty: Type, mask: Mask) -> Outcome<Value> {
        let is_elementwise = matches!(entry.builtin, Builtin::IsNan | Builtin::Convert(_));
        let value = self.value(arguments[0], if is_elementwise { mask } else { Mask::None })?;
        let shape = self.ir.shape(value).clone();
        let axis = arguments.get(1).and_then(|axis| self.ground_size(self.typing.sizes.get(axis)?).known());
        let axis = axis.and_then(|axis| axis_position(axis, shape.rank()));
        Ok(match entry.builtin {
            Builtin::IsNan => {
                let truth = self.apply(Op::Compare(Comparison::NotEqual), &[value, value]);
                self.indicator(truth, ty.element)
            }
            Builtin::Tiny if ty.element == Element::F32 => {
                self.ir.number(ty.element, (f32::MIN_POSITIVE / f32::EPSILON).into())
            }
            Builtin::Tiny => self.ir.number(ty.element, f64::MIN_POSITIVE / f64::EPSILON),
            Builtin::Diag if shape.rank() == 1 => {
                let column = self.ir.transpose_if(shape.is_row, value);
                self.ir.typed(Arrange::DiagonalMatrix, &[column], ty)
            }
            Builtin::Diag => self.ir.typed(Arrange::Diagonal, &[value], ty),
            Builtin::Triangle(triangle) => self.apply(triangle, &[value]),
            Builtin::Along if ty.shape.is_row => self.ir.transpose_if(true, value),
            Builtin::Reshape | Builtin::Along => self.reshape(value, ty.shape),
            Builtin::Order(ordering) => self.apply(Op::Order(ordering, axis.unwrap_or(0)), &[value]),
            Builtin::Reduce(Reduction::Argmin | Reduction::Argmax) if shape.is_scalar() => self.ir.int(0),
            Builtin::Reduce(reduction) if !shape.is_scalar() => {
                if !matches!(reduction, Reduction::Sum | Reduction::Prod) {
                    self.require_elements(
                        entry.name,
                        axis.map_or_else(|| shape.count(), |axis| shape.dims[axis].clone()),
                    );
                }
                self.apply(Reduce { reduction, axis }, &[value])
            }
            Builtin::Peak if !shape.is_scalar() => {
                self.apply(Reduce { reduction: Reduction::Maximum, axis }, &[value])
            }
            // The conversions, and the reductions of a scalar.
            _ => self.ir.convert(value, ty.element),
        })
    }

    fn require_elements(&mut self, name: &str, count: Dim) {
        if count.known().is_none_or(|count| count == 0) {
            let count = self.ir.typed(Op::Size(count), &[], Type::scalar(Element::Int));
            let has_elements = self.ir.compare_with(Comparison::Greater, count, 0.0);
            self.ir.effect(
                Op::Check(Trap::Message(format!("{name}() of an empty array").into())),
                &[has_elements],
            );
        }
    }

    fn combination(&mut self, builtin: Builtin, arguments: &[ExprId], ty: Type) -> Outcome<Value> {
        let operands = arguments.iter().map(|&argument| self.operand(argument, ty.element, Mask::None));
        let mut operands = operands.collect::<Outcome<Vec<_>>>()?;
        if builtin == Builtin::Dot {
            let left = self.ir.transpose_if(!self.ir.shape(operands[0]).is_row, operands[0]);
            let right = self.ir.transpose_if(self.ir.shape(operands[1]).is_row, operands[1]);
            return self.product(left, right);
        }
        let matrices: Vec<Shape> =
            operands.iter().map(|&operand| as_matrix(self.ir.shape(operand))).collect();
        if let Builtin::Concat(axis) = builtin {
            let is_flat = ty.shape.rank() == 1;
            for (operand, matrix) in operands.iter_mut().zip(matrices) {
                let shape = if is_flat {
                    Shape { is_row: ty.shape.is_row, ..matrix.without_axis(1 - axis) }
                } else {
                    matrix
                };
                *operand = self.reshape(*operand, shape);
            }
            return Ok(self.ir.typed(Arrange::Concat(if is_flat { 0 } else { axis }), &operands, ty));
        }
        // The Kronecker product is the outer product, with the axes of the two factors interleaved.
        let interleaved = |owner: Option<usize>| {
            let dim = |axis: usize| {
                if owner.is_none_or(|owner| owner == axis % 2) {
                    matrices[axis % 2].dims[axis / 2].clone()
                } else {
                    Dim::ONE
                }
            };
            Shape::new((0..4).map(dim))
        };
        for (owner, operand) in operands.iter_mut().enumerate() {
            let spaced = self.reshape(*operand, interleaved(Some(owner)));
            *operand = self.stretch(spaced, &interleaved(None));
        }
        let products = self.apply(Primitive::Multiply, &operands);
        Ok(self.reshape(products, ty.shape))
    }

    pub fn product(&mut self, left: Value, right: Value) -> Outcome<Value> {
        let ty = self.ir.ty(left);
        let result = ty.with_shape(Shape::from_sides(ty.shape.sides().0, self.ir.shape(right).sides().1));
        if ty.element.is_real() {
            Ok(self.ir.typed(Linear::Product(Default::default()), &[left, right], result))
        } else {
            self.integer_product(left, right, result)
        }
    }

    /// An array from its parts, each a function of `count` leading indices.
    pub fn tabulate(
        &mut self,
        count: usize,
        ty: Type,
        part: impl FnOnce(&mut Self, &[Value]) -> Outcome<Value>,
    ) -> Outcome<Value> {
        let indices = self.ir.fresh(&vec![Type::scalar(Element::Int); count]);
        let region = self.region(indices.clone(), |this| Ok(yielding(vec![part(this, &indices)?])))?;
        Ok(self.ir.emit(Op::Build, &[], &[ty], vec![region])[0])
    }

    fn build(&mut self, ty: Type, function: ExprId, count: usize) -> Outcome<Value> {
        let ((parameters, result), element) = (self.signature_of(function)?, ty.element);
        let written =
            if let ExprKind::Lambda(lambda) = &self.ast[function].kind { Some(lambda) } else { None };
        let closure = if written.is_some() { Tree::UNIT } else { self.expression(function)? };
        self.tabulate(count, ty, |this, indices| {
            let indices = Tree::Tuple(indices.iter().copied().map(Tree::Leaf).collect());
            let arguments = this.coerce(indices, &Ground::Tuple(parameters));
            let part = match written.map(|lambda| (lambda, &lambda.body)) {
                Some((lambda, Body::Expr(body))) => {
                    this.bind_parameters(lambda, arguments.into_parts())?;
                    this.converted(*body, &result, Mask::None)?
                }
                _ => this.call_value(closure, arguments, &result, false)?.into_value(),
            };
            let Tree::Leaf(part) = part else { return Err(this.undecided(function)) };
            let column = this.ir.transpose_if(this.ir.shape(part).is_row, part);
            Ok(this.ir.convert(column, element))
        })
    }

    pub fn linear(&mut self, id: ExprId, linear: Linear, arguments: &[ExprId]) -> Outcome<Vec<Value>> {
        let results = self.skeleton(&self.ground_of(id)).leaves();
        let element = results.first().ok_or_else(|| self.undecided(id))?.element;
        let operands = arguments.iter().map(|&argument| self.operand(argument, element, Mask::None));
        let mut operands = operands.collect::<Outcome<Vec<_>>>()?;
        if linear == Linear::LowerFactor {
            operands[0] = self.apply(Linear::Factor(Method::Cholesky), &operands);
        } else if self.ir.ty(operands[0]).is_scalar() {
            let matrix = self.reshape(operands[0], Shape::of_sizes(&[1, 1]));
            let inverse = self.apply(linear, &[matrix]);
            return Ok(vec![self.reshape(inverse, Shape::scalar())]);
        }
        Ok(self.ir.emit(linear.into(), &operands, &results, Vec::new()).into_vec())
    }
}

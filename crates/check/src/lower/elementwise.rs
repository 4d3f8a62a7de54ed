//! Element-wise operations: broadcasting, and the masks of `where`.
//!
//! `where` computes both sides and selects. An operation written in a side that could fail gets a
//! harmless operand at the elements that do not choose that side.

use super::Lowerer;
use crate::Outcome;
use ir::ops::{Arrange, Indexing, Primitive, Reduce, Reduction, Subscript};
use ir::{Comparison, Dim, Element, Op, Shape, Type, Value};
use std::cell::OnceCell;
use syntax::ExprId;

/// The elements of an expression that the `where`s around it use.
#[derive(Clone, Copy)]
pub enum Mask<'a> {
    None,
    Choice(&'a Choice<'a>),
    Transposed(&'a Mask<'a>),
}

/// One side of a `where`: the elements at which `truth` equals `side`.
pub struct Choice<'a> {
    truth: Value,
    side: bool,
    shape: &'a Shape,
    outer: Mask<'a>,
    /// Computed only if the side has an operation that can fail.
    used: OnceCell<Value>,
}

impl Lowerer<'_> {
    /// An array stretched to a shape. A scalar fits every element-wise operation as it is.
    pub fn stretch(&mut self, value: Value, shape: &Shape) -> Value {
        let own = self.ir.shape(value);
        // A size that only the data can compare must turn out equal, and not stretch if it is 1.
        let stretches = |(own, wanted): (&Dim, &Dim)| *own == Dim::ONE && own != wanted;
        let fits = own.may_equal(shape) && !own.dims.iter().zip(&shape.dims).any(stretches);
        if own.is_scalar() || fits { value } else { self.ir.broadcast(value, shape.clone()) }
    }

    /// A scalar becomes an array only by `Pack`, and an array a scalar only by indexing.
    pub fn reshape(&mut self, value: Value, shape: Shape) -> Value {
        let ty = self.ir.ty(value).clone();
        match (ty.is_scalar(), shape.is_scalar()) {
            (true, false) if shape.count() == Dim::ONE => {
                self.ir.typed(Arrange::Pack, &[value], ty.with_shape(shape))
            }
            (false, true) if ty.shape.count() == Dim::ONE => {
                let (zero, rank) = (self.ir.int(0), ty.shape.rank());
                let read = Indexing::Read(vec![Subscript::At; rank].into());
                self.ir.typed(read, &[vec![value], vec![zero; rank]].concat(), ty.with_shape(shape))
            }
            _ => self.ir.reshape(value, shape),
        }
    }

    pub fn map(
        &mut self,
        id: ExprId,
        primitive: Primitive,
        operands: &[ExprId],
        mask: Mask,
    ) -> Outcome<Value> {
        let ty = self.type_of(id)?;
        let mut values = self.stretched_operands(operands, &ty, mask)?;
        if ty.element.is_integer() || primitive.definition().lowest_argument.is_some() {
            self.guard(&mut values, &ty.shape, mask);
        }
        if primitive == Primitive::Scale && !self.ir.ty(values[0]).is_scalar() {
            values.reverse();
        }
        // `min` and `max` take any number of operands.
        let (first, rest) = values.split_at(primitive.definition().arity);
        let first = self.apply(primitive, first);
        Ok(rest.iter().fold(first, |result, &next| self.apply(primitive, &[result, next])))
    }

    fn stretched_operands(&mut self, operands: &[ExprId], ty: &Type, mask: Mask) -> Outcome<Vec<Value>> {
        let stretched = |&operand: &ExprId| {
            let value = self.operand(operand, ty.element, mask)?;
            Ok(self.stretch(value, &ty.shape))
        };
        operands.iter().map(stretched).collect()
    }

    /// Replaces the elements that the mask leaves out by 1, on which no operation fails.
    pub fn guard(&mut self, operands: &mut [Value], shape: &Shape, mask: Mask) {
        let Some(used) = self.used_elements(mask, shape) else { return };
        for operand in operands {
            let one = self.ir.number(self.ir.ty(*operand).element, 1.0);
            *operand = self.apply(Op::Select, &[used, *operand, one]);
        }
    }

    /// The mask as booleans that fit an operand of this shape.
    fn used_elements(&mut self, mask: Mask, shape: &Shape) -> Option<Value> {
        match mask {
            Mask::None => None,
            Mask::Transposed(outer) => {
                self.used_elements(*outer, &shape.transposed()).map(|used| self.ir.transpose_if(true, used))
            }
            Mask::Choice(Choice { truth, side, shape: whole, outer, used }) => {
                let used = *used.get_or_init(|| {
                    let own =
                        if *side { *truth } else { self.ir.compare_with(Comparison::Equal, *truth, 0.0) };
                    let outer = self.used_elements(*outer, whole);
                    outer.map_or(own, |outer| self.apply(Primitive::BitAnd, &[own, outer]))
                });
                Some(self.shrink(used, shape))
            }
        }
    }

    /// An element of an operand that was stretched is used if any of its copies is.
    fn shrink(&mut self, used: Value, shape: &Shape) -> Value {
        if self.ir.ty(used).is_scalar() || self.ir.shape(used) == shape {
            return used;
        }
        let (from, to) = (self.ir.shape(used).aligned(), shape.aligned());
        let counts = self.ir.convert(used, Element::Int);
        let mut counts = self.reshape(counts, Shape::new(from.clone()));
        for axis in (0..from.len()).rev().filter(|&axis| to.get(axis).is_none_or(|dim| *dim == Dim::ONE)) {
            counts = self.apply(Reduce { reduction: Reduction::Sum, axis: Some(axis) }, &[counts]);
        }
        let counts = self.reshape(counts, shape.clone());
        self.ir.compare_with(Comparison::Greater, counts, 0.0)
    }

    /// A condition, or the mask of a `where`, as booleans.
    pub fn truth(&mut self, id: ExprId, mask: Mask) -> Outcome<Value> {
        let value = self.value(id, mask)?;
        Ok(match self.frame.truths.get(&value) {
            Some(&truth) => truth,
            None if self.ir.ty(value).element == Element::Bool => value,
            None => self.ir.compare_with(Comparison::NotEqual, value, 0.0),
        })
    }

    /// The booleans as the expression's own type: themselves, or zeros and ones.
    pub fn indicator(&mut self, truth: Value, element: Element) -> Value {
        let value = self.ir.convert(truth, element);
        self.frame.truths.insert(value, truth);
        value
    }

    pub fn compare(
        &mut self,
        id: ExprId,
        comparison: Comparison,
        operands: [ExprId; 2],
        mask: Mask,
    ) -> Outcome<Value> {
        // An f64 beside an f32 can only be made of whole literals.
        let element = match (self.type_of(operands[0])?.element, self.type_of(operands[1])?.element) {
            (Element::F32, _) | (_, Element::F32) => Element::F32,
            (Element::F64, _) | (_, Element::F64) => Element::F64,
            (Element::Int, other) | (other, _) => other,
        };
        let ty = self.type_of(id)?;
        let values = self.stretched_operands(&operands, &ty.with_element(element), mask)?;
        let truth = self.apply(Op::Compare(comparison), &values);
        Ok(self.indicator(truth, ty.element))
    }

    pub fn choose(&mut self, id: ExprId, arguments: &[ExprId], outer: Mask) -> Outcome<Value> {
        let ty = self.type_of(id)?;
        let truth = self.truth(arguments[0], outer)?;
        let truth = self.stretch(truth, &ty.shape);
        let mut values = vec![truth];
        for (side, argument) in [(true, &arguments[1..2]), (false, &arguments[2..])] {
            let choice = Choice { truth, side, shape: &ty.shape, outer, used: OnceCell::new() };
            values.extend(self.stretched_operands(argument, &ty, Mask::Choice(&choice))?);
        }
        Ok(self.ir.typed(Op::Select, &values, ty))
    }
}

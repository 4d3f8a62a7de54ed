//! Integer literals, conversions and matrix products, and the reach of `wrapping`.

use super::Lowerer;
use super::control::yielding;
use super::elementwise::Mask;
use crate::infer::whole_literal;
use crate::{Outcome, error};
use ir::ops::{Indexing, Primitive, Reduce, Reduction, Subscript};
use ir::{Comparison, Element, Fault, Op, Range, Shape, Type, Value};
use runtime::Array;
use syntax::ExprId;

/// With fewer terms to an entry, a product is quicker than finding out whether f64 could do it.
const LEAST_TERMS_IN_REALS: i64 = 16;

impl Lowerer<'_> {
    /// Whether the expression being lowered is written inside a `wrapping`.
    pub fn wraps(&self) -> bool {
        self.typing.wrapped.iter().any(|argument| argument.contains(self.ir.span))
    }

    pub fn integer_literals(&self, literals: &[ExprId], element: Element, dims: &[usize]) -> Outcome<Array> {
        let word = |&literal: &ExprId| {
            let fits = |value: &i128| {
                element.integer().is_some_and(|it| (it.least()..=it.greatest()).contains(value))
            };
            whole_literal(self.ast, literal).filter(fits).map(|value| value as i64).ok_or_else(|| {
                let span = self.ast[literal].span;
                error(
                    span,
                    format!("{} does not fit in {}", self.sources.excerpt(span), element.with_article()),
                )
                .into()
            })
        };
        let words = literals.iter().map(word).collect::<Outcome<Vec<_>>>()?;
        Ok(Array::from_words(element.storage(), dims, &words)
            .map_err(|it| Fault::from(it).at(self.ir.span))?)
    }

    pub fn integer_conversion(&mut self, argument: ExprId, element: Element, mask: Mask) -> Outcome<Value> {
        let mut value = match whole_literal(self.ast, argument) {
            Some(_) if !self.wraps() => return self.operand(argument, element, mask),
            Some(literal) if literal > i64::MAX.into() => self.operand(argument, Element::U64, mask)?,
            _ => self.value(argument, mask)?,
        };
        let ty = self.ir.ty(value).clone();
        if !element.holds_all(ty.element) {
            self.guard(std::slice::from_mut(&mut value), &ty.shape, mask);
        }
        if element.holds_all(ty.element) || !self.wraps() {
            return Ok(self.ir.convert(value, element));
        }
        let word = if ty.element.is_real() { self.lowest_bits(value) } else { value };
        Ok(self.ir.typed(Op::Wrap, &[word], ty.with_element(element)))
    }

    /// A real's whole part modulo 2^64, as an `int`. Each half of it is exact in the real's own type.
    fn lowest_bits(&mut self, value: Value) -> Value {
        let element = self.ir.ty(value).element;
        let [word, half] = [64, 32].map(|bits| self.ir.number(element, (1u128 << bits) as f64));
        let (reduced, low) =
            (self.apply(Primitive::Rem, &[value, word]), self.apply(Primitive::Rem, &[value, half]));
        let high = self.apply(Primitive::Divide, &[reduced, half]);
        let [high, low, half] = [high, low, half].map(|part| self.ir.convert(part, Element::Int));
        let high = self.apply(Primitive::WrappingMultiply, &[high, half]);
        self.apply(Primitive::WrappingAdd, &[high, low])
    }

    /// Uses the kernels, which take reals, whenever the largest entries show that no sum can round or overflow.
    pub fn integer_product(&mut self, left: Value, right: Value, result: Type) -> Outcome<Value> {
        let inner = self.ir.shape(left).sides().1.cloned().filter(|_| result.shape.rank() == 2);
        let Some(inner) =
            inner.filter(|inner| inner.known().is_none_or(|terms| terms >= LEAST_TERMS_IN_REALS))
        else {
            return self.product_by_entries(left, right, result);
        };
        let terms = self.ir.typed(Op::Size(inner), &[], Type::scalar(Element::Int));
        let mut largest = self.ir.convert(terms, Element::F64);
        for factor in [left, right] {
            let real = self.ir.convert(factor, Element::F64);
            let sizes = self.apply(Primitive::Abs, &[real]);
            let peak = self.apply(Reduce { reduction: Reduction::Maximum, axis: None }, &[sizes]);
            largest = self.apply(Primitive::Multiply, &[largest, peak]);
        }
        let room = Range::of_element(result.element).high.min(Range::exact_limit(Element::F64));
        let is_safe = self.ir.compare_with(Comparison::Less, largest, room);
        let exit = self.branch(is_safe, |this, is_safe| {
            let product = if is_safe {
                let [left, right] = [left, right].map(|factor| this.ir.convert(factor, Element::F64));
                let product = this.product(left, right)?;
                this.ir.convert(product, result.element)
            } else {
                this.product_by_entries(left, right, result.clone())?
            };
            Ok(yielding(vec![product]))
        })?;
        Ok(exit.values[0])
    }

    fn product_by_entries(&mut self, left: Value, right: Value, result: Type) -> Outcome<Value> {
        let (ty, other) = (self.ir.ty(left).clone(), self.ir.shape(right).clone());
        let ((rows, inner), (_, columns)) = (ty.shape.sides(), other.sides());
        let Some(inner) = inner else {
            let factors = [left, right].map(|factor| self.stretch(factor, &result.shape));
            return Ok(self.apply(Primitive::Multiply, &factors));
        };
        let vector = ty.with_shape(Shape::new([inner.clone()]));
        let entry = |this: &mut Self, indices: &[Value]| {
            let line = |(matrix, axes, index): (Value, [Subscript; 2], Option<&Value>)| match index {
                Some(&index) => {
                    this.ir.typed(Indexing::Read(axes[..].into()), &[matrix, index], vector.clone())
                }
                None => this.ir.transpose_if(this.ir.shape(matrix).is_row, matrix),
            };
            let row = (left, [Subscript::At, Subscript::All], rows.and(indices.first()));
            let lines =
                [row, (right, [Subscript::All, Subscript::At], columns.and(indices.last()))].map(line);
            let terms = this.apply(Primitive::Multiply, &lines);
            Ok(this.apply(Reduce { reduction: Reduction::Sum, axis: None }, &[terms]))
        };
        if result.is_scalar() { entry(self, &[]) } else { self.tabulate(result.shape.rank(), result, entry) }
    }
}

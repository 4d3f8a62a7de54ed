//! Integer literals and conversions, and the reach of `wrapping`.

use super::Lowerer;
use super::elementwise::Mask;
use crate::infer::whole_literal;
use crate::{Outcome, error};
use ir::ops::Primitive;
use ir::{Element, Fault, Op, Value};
use runtime::Array;
use syntax::ExprId;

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
}

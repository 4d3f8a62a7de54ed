//! The notation in which the table of primitives states partial derivatives.

use super::{Op, Primitive};
use crate::Comparison;
use std::ops;

/// A formula in a primitive's operands and its result.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Operand(usize),
    Result,
    Number(f64),
    Apply(Op, Vec<Term>),
}

pub(super) const A: Term = Term::Operand(0);
pub(super) const B: Term = Term::Operand(1);
pub(super) const Y: Term = Term::Result;

/// How a change of one operand becomes a change of the result.
#[derive(Clone, Debug)]
pub struct Slope {
    pub factor: Factor,
    /// Elsewhere the operand contributes exactly 0.
    pub only_where: Option<Term>,
}

#[derive(Clone, Debug)]
pub enum Factor {
    Times(Term),
    /// Like `Times`, but the term can be infinite for finite operands.
    Steep(Term),
    Over(Term),
}

impl Slope {
    pub(super) fn only_where(self, condition: Term) -> Slope {
        Slope { only_where: Some(condition), ..self }
    }
}

pub(super) fn times(term: impl Into<Term>) -> Slope {
    Slope { factor: Factor::Times(term.into()), only_where: None }
}

pub(super) fn steep(term: Term) -> Slope {
    Slope { factor: Factor::Steep(term), only_where: None }
}

pub(super) fn over(term: Term) -> Slope {
    Slope { factor: Factor::Over(term), only_where: None }
}

pub(super) fn of<const N: usize>(op: impl Into<Op>, args: [Term; N]) -> Term {
    Term::Apply(op.into(), args.into())
}

pub(super) fn choose(condition: Term, then: impl Into<Term>, otherwise: impl Into<Term>) -> Term {
    of(Op::Select, [condition, then.into(), otherwise.into()])
}

impl Term {
    pub(super) fn is(self, comparison: Comparison, other: impl Into<Term>) -> Term {
        of(Op::Compare(comparison), [self, other.into()])
    }
}

impl From<f64> for Term {
    fn from(number: f64) -> Term {
        Term::Number(number)
    }
}

impl ops::Neg for Term {
    type Output = Term;

    fn neg(self) -> Term {
        of(Primitive::Negate, [self])
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident = $primitive:ident),*) => {$(
        impl<T: Into<Term>> ops::$operator<T> for Term {
            type Output = Term;

            fn $method(self, other: T) -> Term {
                of(Primitive::$primitive, [self, other.into()])
            }
        }

        impl ops::$operator<Term> for f64 {
            type Output = Term;

            fn $method(self, other: Term) -> Term {
                of(Primitive::$primitive, [self.into(), other])
            }
        }
    )*};
}
operators!(Add::add = Add, Sub::sub = Subtract, Mul::mul = Multiply, Div::div = Divide);

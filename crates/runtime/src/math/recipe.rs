//! A formula as a list of steps, so that generated code can hold the same arithmetic in line.
//!
//! The list is made by running the formula on a type that takes notes.

use super::Formula;
use crate::Real;
use crate::simd::Arithmetic;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Sub};

/// An operation on the bits of reals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bitwise {
    And,
    Or,
    Add,
    Subtract,
    /// Like the next, it shifts its first operand by the width of the fraction.
    ToExponent,
    FromExponent,
}

/// The numbers are the positions of earlier steps.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Argument(usize),
    Constant(f64),
    Add([usize; 2]),
    Subtract([usize; 2]),
    Multiply([usize; 2]),
    Divide([usize; 2]),
    /// Rounded once.
    MultiplyAdd([usize; 3]),
    Negate(usize),
    Abs(usize),
    Sqrt(usize),
    /// The third where the first is less than the second, and else the fourth.
    IfLess([usize; 4]),
    Bits(Bitwise, [usize; 2]),
    /// The first times 2 to the second, which the third is too.
    Scaled([usize; 3]),
}

pub struct Recipe {
    pub steps: Vec<Step>,
    pub value: usize,
    /// Where this step is not less than this bound, the function itself must be called.
    pub holds_if_less: Option<(usize, f64)>,
}

thread_local! {
    static STEPS: RefCell<Vec<Step>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn record<T: Real, F: Formula>() -> Recipe {
    let estimate = F::of::<Noted<T>>(note(Step::Argument(0)), note(Step::Argument(1)));
    let holds_if_less = estimate.holds_if_less.map(|(risk, bound)| (risk.0, bound));
    Recipe { steps: STEPS.take(), value: estimate.value.0, holds_if_less }
}

#[derive(Clone, Copy)]
struct Noted<T>(usize, PhantomData<T>);

#[inline(never)]
fn note<T>(step: Step) -> Noted<T> {
    STEPS.with_borrow_mut(|steps| {
        steps.push(step);
        Noted(steps.len() - 1, PhantomData)
    })
}

macro_rules! operators {
    ($($operator:ident $method:ident $step:ident),*) => {$(
        impl<T> $operator for Noted<T> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                note(Step::$step([self.0, other.0]))
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);

macro_rules! on_bits {
    ($($method:ident($($other:ident)?) $bitwise:ident),*) => {$(
        fn $method(self $(, $other: Self)?) -> Self {
            let operands = [self.0 $(, $other.0)?];
            note(Step::Bits(Bitwise::$bitwise, [self.0, operands[operands.len() - 1]]))
        }
    )*};
}

impl<T: Real> Arithmetic for Noted<T> {
    type Scalar = T;
    const FUSED: bool = true;

    fn constant(value: f64) -> Self {
        note(Step::Constant(value))
    }

    fn mul_add(self, factor: Self, term: Self) -> Self {
        note(Step::MultiplyAdd([self.0, factor.0, term.0]))
    }

    fn negated_mul_add(self, factor: Self, term: Self) -> Self {
        self.mul_add(note(Step::Negate(factor.0)), term)
    }

    fn abs(self) -> Self {
        note(Step::Abs(self.0))
    }

    fn sqrt(self) -> Self {
        note(Step::Sqrt(self.0))
    }

    fn if_less(self, bound: Self, then: Self, otherwise: Self) -> Self {
        note(Step::IfLess([self.0, bound.0, then.0, otherwise.0]))
    }

    fn scaled(self, power: Self, the_long_way: Self) -> Self {
        note(Step::Scaled([self.0, power.0, the_long_way.0]))
    }

    on_bits!(
        and_bits(other) And, or_bits(other) Or, add_bits(other) Add, sub_bits(other) Subtract,
        shift_to_exponent() ToExponent, shift_from_exponent() FromExponent
    );
}

//! The operations. Each family keeps its type rule, value and cost in one file.

mod arrange;
mod calculus;
mod elementwise;
mod exact;
mod fact;
mod index;
mod linear;
mod memory;
mod polygamma;
mod primitive;
mod reduce;
mod slope;
mod tape;

pub use arrange::{Arrange, row_major_strides};
pub use calculus::Calculus;
pub use elementwise::holds;
pub use exact::ExactProduct;
pub use fact::{Bound, Fact};
pub use index::{Indexing, Subscript};
pub use linear::{Linear, Product, Substitution};
pub use memory::Memory;
pub use primitive::{Call, Definition, EXPANDED_POWERS, IntRule, Primitive, RealRule, Second};
pub use reduce::{Ordering, Reduce, Reduction};
pub use slope::{Factor, Slope, Term};
pub use tape::Tape;

use crate::kernel::{Operands, Target};
use crate::{Comparison, Dim, Element, Fault, Format, FunctionId, Trap, Type};
use runtime::{Array, Real, random};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Random {
    Uniform,
    Normal,
    Permutation,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(Array),
    /// A dimension as an `int`.
    Size(Dim),
    /// The program's input at this position. Until sizes are bound, a region may give a default.
    Input(usize),
    /// An input's default. Like data, it is hidden from the optimizer.
    Default,
    /// Gives a value a source name.
    Copy,
    /// Its operand, which a `Require` has checked to have this fact.
    Assume(Fact),
    /// What is known of its operand's range, as an f64. It becomes a constant once sizes are bound.
    Bound(Bound),

    /// Element-wise, like the next four: array operands have one shape, and scalars fit it.
    Map(Primitive),
    Compare(Comparison),
    Convert,
    /// Converts an integer by keeping its lowest bits.
    Wrap,
    /// Condition, then, otherwise.
    Select,

    Arrange(Arrange),
    Index(Indexing),
    Reduce(Reduce),
    Order(Ordering, usize),
    Linear(Linear),
    /// A pure function of its seed.
    Random(Random),
    Tape(Tape),
    Calculus(Calculus),
    Memory(Memory),

    Print(Arc<Format>),
    /// Fails unless the first operand holds; the message quotes the rest.
    Check(Trap),
    /// Fails unless the named value has the fact.
    Require(Fact, Arc<str>),

    /// A condition and two regions.
    If,
    /// Start, end and the carried values, which are also the results. The region takes the index first.
    For,
    /// Carried values, and a region that runs until it breaks.
    Loop,
    /// An array from a region that takes its leading indices.
    Build,
    /// A region that runs once and yields the results. No tape leaves it, so its records end with it.
    Recording,
    Call(FunctionId),
    /// The operands become the function's first arguments.
    Closure(FunctionId),
    /// A closure, then its remaining arguments.
    CallClosure,
}

macro_rules! families {
    ($($variant:ident($family:ty)),*) => {$(
        impl From<$family> for Op {
            fn from(op: $family) -> Op {
                Op::$variant(op)
            }
        }
    )*};
}
families!(
    Map(Primitive),
    Arrange(Arrange),
    Index(Indexing),
    Reduce(Reduce),
    Linear(Linear),
    Random(Random),
    Tape(Tape),
    Memory(Memory),
    Calculus(Calculus)
);

impl Op {
    pub fn is_elementwise(&self) -> bool {
        matches!(self, Op::Map(_) | Op::Compare(_) | Op::Convert | Op::Wrap | Op::Select)
    }

    /// Whether the result is the first operand itself.
    pub fn is_alias(&self) -> bool {
        matches!(self, Op::Copy | Op::Default | Op::Assume(_))
    }

    pub fn is_effect(&self) -> bool {
        matches!(self, Op::Print(_) | Op::Check(_) | Op::Require(..) | Op::CallClosure | Op::Memory(_))
    }

    /// Whether the results are what a region yields.
    pub fn takes_yield(&self) -> bool {
        matches!(self, Op::If | Op::Recording)
    }

    /// Whether this is a product as a text has it, rather than one that the planner has finished with.
    pub fn is_plain_product(&self) -> bool {
        *self == Op::Linear(Linear::Product(Product::default()))
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Op::For | Op::Loop)
    }

    /// Whether a [`crate::Kernel`] computes the results from the operands alone.
    pub fn is_computation(&self) -> bool {
        let is_family =
            matches!(self, Op::Arrange(_) | Op::Index(_) | Op::Reduce(_) | Op::Order(..) | Op::Random(_));
        self.is_elementwise() || is_family || matches!(self, Op::Linear(linear) if !linear.is_abstract())
    }

    /// The same operation on integers that wrap around instead of overflowing.
    pub fn wrapping(self) -> Op {
        match self {
            Op::Map(primitive) => primitive.wrapping().into(),
            Op::Reduce(Reduce { reduction: Reduction::Sum, axis }) => {
                Reduce { reduction: Reduction::WrappingSum, axis }.into()
            }
            Op::Reduce(Reduce { reduction: Reduction::Prod, axis }) => {
                Reduce { reduction: Reduction::WrappingProd, axis }.into()
            }
            Op::Order(Ordering::Cumsum, axis) => Op::Order(Ordering::WrappingCumsum, axis),
            other => other,
        }
    }

    /// The operand whose memory the result can take over.
    pub fn overwrites(&self) -> Option<usize> {
        match self {
            Op::Arrange(Arrange::AddDiagonal | Arrange::Mirror) => Some(0),
            Op::Index(Indexing::Update(_) | Indexing::Scatter(_) | Indexing::ScatterAdd(_)) => Some(0),
            Op::Linear(Linear::Product(product)) => product.addend(),
            _ => None,
        }
    }

    /// The result's type, where the operands determine it and are valid.
    pub fn result_type(&self, args: &[&Type]) -> Option<Type> {
        match self {
            Op::Size(_) => Some(Type::scalar(Element::Int)),
            Op::Bound(_) => (args.len() == 1).then(|| Type::scalar(Element::F64)),
            Op::Tape(Tape::Empty | Tape::Push) => Some(Type::scalar(Element::Tape)),
            Op::Copy | Op::Default | Op::Assume(_) => args.first().map(|&ty| ty.clone()),
            Op::Map(_) | Op::Compare(_) | Op::Select => elementwise::result_type(self, args),
            Op::Calculus(op) => op.result_type(args),
            Op::Arrange(op) => op.result_type(args),
            Op::Index(op) => op.result_type(args),
            Op::Reduce(op) => op.result_type(args),
            Op::Order(op, axis) => op.result_type(*axis, args),
            Op::Linear(op) => op.result_types(args)?.into_iter().next(),
            _ => None,
        }
    }

    /// The type rule of an operation that has no regions and calls nothing.
    pub fn accepts(&self, args: &[&Type], results: &[&Type]) -> bool {
        let int = &Type::scalar(Element::Int);
        match (self, args, results) {
            (Op::Constant(array), [], [result]) => {
                array.storage() == result.element.storage() && result.shape.sizes()[..] == *array.dims()
            }
            (Op::Convert, [arg], [result]) => arg.shape.may_equal(&result.shape),
            (Op::Wrap, [arg], [result]) => {
                arg.shape.may_equal(&result.shape) && arg.element.is_integer() && result.element.is_integer()
            }
            (Op::Arrange(op), _, [result]) => op.accepts(args, result),
            (Op::Index(op), _, [result]) => op.accepts(args, result),
            (Op::Linear(op), ..) => op.result_types(args).is_some_and(|expected| {
                expected.len() == results.len() && expected.iter().zip(results).all(|(a, b)| a.may_equal(b))
            }),
            (Op::Random(kind), [seed], [result]) => {
                *seed == int && result.element.is_real() == (*kind != Random::Permutation)
            }
            (Op::Tape(op), ..) => op.accepts(args, results),
            (Op::Memory(op), ..) => op.accepts(args, results),
            (Op::Check(_), [condition, ..], []) => **condition == Type::scalar(Element::Bool),
            (Op::Require(fact, _), _, []) => fact.accepts(args),
            (Op::Print(_), _, []) => true,
            (_, _, [result]) => self.result_type(args).is_some_and(|expected| expected.may_equal(result)),
            _ => false,
        }
    }

    /// Scalar arithmetic operations at bound sizes, regions apart. Moving data counts nothing.
    pub fn cost(&self, args: &[&Type], results: &[&Type]) -> f64 {
        let elements = |ty: &Type| ty.shape.elements() as f64;
        match self {
            Op::Map(_) | Op::Compare(_) | Op::Select | Op::Random(_) => elements(results[0]),
            Op::Arrange(Arrange::AddDiagonal) => elements(results[0]).sqrt(),
            Op::Index(Indexing::ScatterAdd(_)) => elements(args[2]),
            Op::Reduce(_) => (elements(args[0]) - elements(results[0])).max(0.0),
            Op::Order(op, axis) => op.cost(*axis, args[0]),
            Op::Linear(op) => op.cost(args),
            _ => 0.0,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Op::Map(primitive) => primitive.definition().name.into(),
            Op::Compare(comparison) => snake_case(comparison),
            Op::Arrange(op) => snake_case(op),
            Op::Index(op) => snake_case(op),
            Op::Reduce(op) => snake_case(&op.reduction),
            Op::Order(op, _) => snake_case(op),
            Op::Linear(op) => op.name(),
            Op::Bound(op) => snake_case(op),
            Op::Random(op) => snake_case(op),
            Op::Calculus(op) => snake_case(op),
            Op::Tape(op) => format!("tape_{}", snake_case(op)),
            Op::Memory(op) => format!("memory_{}", snake_case(op)),
            Op::Assume(fact) => format!("assume_{}", snake_case(fact)),
            Op::Require(fact, _) => format!("require_{}", snake_case(fact)),
            Op::Constant(_) => "constant".into(),
            _ => snake_case(self),
        }
    }

    pub(crate) fn evaluate(&self, args: Operands, results: &mut [Target]) -> Result<(), Fault> {
        match self {
            Op::Map(_) | Op::Compare(_) | Op::Convert | Op::Wrap | Op::Select => {
                elementwise::evaluate(self, args, &mut results[0])
            }
            Op::Arrange(op) => op.evaluate(args, &mut results[0]),
            Op::Index(op) => op.evaluate(args, &mut results[0]),
            Op::Reduce(op) => op.evaluate(args, &mut results[0]),
            Op::Order(op, axis) => op.evaluate(*axis, args, &mut results[0]),
            Op::Linear(op) => op.evaluate(args, results),
            Op::Require(fact, name) => fact.check(name, args),
            Op::Random(kind) => {
                let (seed, result) = (args.get::<i64>(0)[0], &mut results[0]);
                match result.layout.element {
                    Element::F64 => draw::<f64>(*kind, seed, result.get()),
                    Element::F32 => draw::<f32>(*kind, seed, result.get()),
                    _ => random::permutation(seed, result.get()),
                }
                Ok(())
            }
            _ => unreachable!("engines run {} themselves", self.name()),
        }
    }
}

fn draw<T: Real>(kind: Random, seed: i64, out: &mut [T]) {
    if kind == Random::Uniform { random::uniform(seed, out) } else { random::normal(seed, out) }
}

/// A variant's name as listings spell it: `AddDiagonal(..)` is `add_diagonal`.
fn snake_case(variant: &dyn std::fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric) {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

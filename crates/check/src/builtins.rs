//! The built-ins that are not written in MatrixLang: their names and how many arguments they take.

use ir::Element;
use ir::ops::{Arrange, Bound, Call, Fact, Linear, Ordering, Primitive, Random, Reduction};
use std::ops::RangeInclusive;
use std::sync::LazyLock;
use syntax::Notation;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    Constant(f64),
    Map(Primitive),
    IsNan,
    Where,
    Convert(Element),
    /// `zeros`, `ones` and `identity`.
    Fill(Arrange),
    Build,
    Diag,
    Concat(usize),
    Reshape,
    Kron,
    Triangle(Arrange),
    Size,
    Reduce(Reduction),
    Order(Ordering),
    Dot,
    Transpose,
    /// `LowerFactor` stands for `cholesky`.
    Linear(Linear),
    Random(Random),
    Assert,
    Derivative(Derivative),
    StopGradient,
    /// BAGL's, which differ from the prelude's on NaN.
    Relu,
    Step,
    /// Converts integers, and leaves reals as they are.
    ToReal,
    /// The number of axes, as a dimension.
    Rank,
    /// `maximum`, but `-inf` for an empty array.
    Peak,
    /// Turns a reduction over an axis so that it broadcasts against the array that it came from.
    Along,
    /// A sum of squares of this type may have lost digits to underflow when it is below this number.
    Tiny,
    Bound(Bound),
    /// Takes the fact's numbers, and last the value, which it gives back.
    Asserted(Fact),
    Wrapping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Derivative {
    Grad,
    ValueAndGrad,
    Jacobian,
    Hessian,
    Jvp,
    Vjp,
}

impl Derivative {
    /// Whether it is also given the point and a seed, rather than giving a function of the point.
    pub fn is_applied(self) -> bool {
        matches!(self, Derivative::Jvp | Derivative::Vjp)
    }
}

#[derive(Debug)]
pub struct Entry {
    pub name: &'static str,
    pub builtin: Builtin,
    pub arity: RangeInclusive<usize>,
}

impl Builtin {
    /// Whether the argument at this position, of `count`, is a dimension or an axis.
    pub fn takes_size(self, position: usize, count: usize) -> bool {
        match self {
            Builtin::Fill(_) => true,
            Builtin::Build => position + 1 < count,
            Builtin::Reshape | Builtin::Random(_) => position > 0,
            _ => self.takes_axis() && position == 1,
        }
    }

    pub fn takes_axis(self) -> bool {
        matches!(
            self,
            Builtin::Size | Builtin::Reduce(_) | Builtin::Order(_) | Builtin::Peak | Builtin::Along
        )
    }
}

impl Entry {
    /// Whether the name can also stand alone, as a function of its fewest arguments.
    pub fn is_first_class(&self) -> bool {
        let count = *self.arity.start();
        !matches!(self.builtin, Builtin::Constant(_) | Builtin::Bound(_) | Builtin::Wrapping)
            && !(0..count).any(|position| self.builtin.takes_size(position, count))
    }
}

/// The axis that `axis` names among `rank` of them; a negative one counts from the end.
pub fn axis_position(axis: i64, rank: usize) -> Option<usize> {
    usize::try_from(if axis < 0 { axis.saturating_add(rank as i64) } else { axis })
        .ok()
        .filter(|&axis| axis < rank)
}

pub fn find(name: &str, notation: Notation) -> Option<&'static Entry> {
    let tables = if notation == Notation::Bagl { [BAGL, &[]] } else { [MATRIXLANG, &PRIMITIVES] };
    tables.into_iter().flatten().find(|entry| entry.name == name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    MATRIXLANG.iter().chain(&*PRIMITIVES).map(|entry| entry.name)
}

pub const MANY: usize = usize::MAX;

const fn entry(name: &'static str, builtin: Builtin, arity: RangeInclusive<usize>) -> Entry {
    Entry { name, builtin, arity }
}

const fn unary(name: &'static str, primitive: Primitive) -> Entry {
    entry(name, Builtin::Map(primitive), 1..=1)
}

/// The primitives that a program calls by their own names.
static PRIMITIVES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let named = Primitive::ALL.iter().filter(|primitive| primitive.definition().call == Call::ByName);
    named
        .map(|&it| {
            entry(it.definition().name, Builtin::Map(it), it.definition().arity..=it.definition().arity)
        })
        .collect()
});

const MATRIXLANG: &[Entry] = &[
    entry("pi", Builtin::Constant(std::f64::consts::PI), 0..=0),
    entry("inf", Builtin::Constant(f64::INFINITY), 0..=0),
    entry("zeros", Builtin::Fill(Arrange::Zeros), 1..=MANY),
    entry("ones", Builtin::Fill(Arrange::Ones), 1..=MANY),
    entry("identity", Builtin::Fill(Arrange::Identity), 1..=1),
    entry("build", Builtin::Build, 2..=MANY),
    entry("diag", Builtin::Diag, 1..=1),
    entry("vcat", Builtin::Concat(0), 2..=MANY),
    entry("hcat", Builtin::Concat(1), 2..=MANY),
    entry("reshape", Builtin::Reshape, 2..=MANY),
    entry("kron", Builtin::Kron, 2..=2),
    entry("tril", Builtin::Triangle(Arrange::Tril), 1..=1),
    entry("triu", Builtin::Triangle(Arrange::Triu), 1..=1),
    entry("size", Builtin::Size, 1..=2),
    entry("min", Builtin::Map(Primitive::Min), 2..=MANY),
    entry("max", Builtin::Map(Primitive::Max), 2..=MANY),
    entry("isnan", Builtin::IsNan, 1..=1),
    entry("where", Builtin::Where, 3..=3),
    entry("sum", Builtin::Reduce(Reduction::Sum), 1..=2),
    entry("prod", Builtin::Reduce(Reduction::Prod), 1..=2),
    entry("minimum", Builtin::Reduce(Reduction::Minimum), 1..=2),
    entry("maximum", Builtin::Reduce(Reduction::Maximum), 1..=2),
    entry("argmin", Builtin::Reduce(Reduction::Argmin), 1..=2),
    entry("argmax", Builtin::Reduce(Reduction::Argmax), 1..=2),
    entry("cumsum", Builtin::Order(Ordering::Cumsum), 1..=2),
    entry("sort", Builtin::Order(Ordering::Sort), 1..=2),
    entry("argsort", Builtin::Order(Ordering::Argsort), 1..=2),
    entry("dot", Builtin::Dot, 2..=2),
    entry("transpose", Builtin::Transpose, 1..=1),
    entry("inv", Builtin::Linear(Linear::Inverse), 1..=1),
    entry("solve", Builtin::Linear(Linear::Solve), 2..=2),
    entry("lstsq", Builtin::Linear(Linear::Lstsq), 2..=2),
    entry("det", Builtin::Linear(Linear::Det), 1..=1),
    entry("logdet", Builtin::Linear(Linear::Logdet), 1..=1),
    entry("expm", Builtin::Linear(Linear::Expm), 1..=1),
    entry("qr", Builtin::Linear(Linear::Qr), 1..=1),
    entry("eigh", Builtin::Linear(Linear::Eigh), 1..=1),
    entry("svd", Builtin::Linear(Linear::Svd), 1..=1),
    entry("cholesky", Builtin::Linear(Linear::LowerFactor), 1..=1),
    entry("f64", Builtin::Convert(Element::F64), 1..=1),
    entry("f32", Builtin::Convert(Element::F32), 1..=1),
    entry("int", Builtin::Convert(Element::Int), 1..=1),
    entry("i64", Builtin::Convert(Element::Int), 1..=1),
    entry("uniform", Builtin::Random(Random::Uniform), 1..=MANY),
    entry("normal", Builtin::Random(Random::Normal), 1..=MANY),
    entry("permutation", Builtin::Random(Random::Permutation), 2..=2),
    entry("assert", Builtin::Assert, 1..=2),
    entry("_real", Builtin::ToReal, 1..=1),
    entry("_rank", Builtin::Rank, 1..=1),
    entry("_peak", Builtin::Peak, 1..=2),
    entry("_along", Builtin::Along, 2..=2),
    entry("_tiny", Builtin::Tiny, 1..=1),
    entry("grad", Builtin::Derivative(Derivative::Grad), 1..=1),
    entry("value_and_grad", Builtin::Derivative(Derivative::ValueAndGrad), 1..=1),
    entry("jacobian", Builtin::Derivative(Derivative::Jacobian), 1..=1),
    entry("hessian", Builtin::Derivative(Derivative::Hessian), 1..=1),
    entry("jvp", Builtin::Derivative(Derivative::Jvp), 3..=3),
    entry("vjp", Builtin::Derivative(Derivative::Vjp), 3..=3),
    entry("stop_gradient", Builtin::StopGradient, 1..=1),
    entry("lowest", Builtin::Bound(Bound::Lowest), 1..=1),
    entry("highest", Builtin::Bound(Bound::Highest), 1..=1),
    entry("resolution", Builtin::Bound(Bound::Resolution), 1..=1),
    entry("assertbounds", Builtin::Asserted(Fact::Bounds), 3..=3),
    entry("assertresolution", Builtin::Asserted(Fact::Resolution), 2..=2),
    entry("wrapping", Builtin::Wrapping, 1..=1),
    entry("i8", Builtin::Convert(Element::I8), 1..=1),
    entry("i16", Builtin::Convert(Element::I16), 1..=1),
    entry("i32", Builtin::Convert(Element::I32), 1..=1),
    entry("u8", Builtin::Convert(Element::U8), 1..=1),
    entry("u16", Builtin::Convert(Element::U16), 1..=1),
    entry("u32", Builtin::Convert(Element::U32), 1..=1),
    entry("u64", Builtin::Convert(Element::U64), 1..=1),
];

const BAGL: &[Entry] = &[
    entry("dot", Builtin::Dot, 2..=2),
    entry("transpose", Builtin::Transpose, 1..=1),
    entry("reshape", Builtin::Reshape, 1..=MANY),
    unary("exp", Primitive::Exp),
    unary("log", Primitive::Log),
    unary("sqrt", Primitive::Sqrt),
    entry("relu", Builtin::Relu, 1..=1),
    entry("step", Builtin::Step, 1..=1),
    entry("grad", Builtin::Derivative(Derivative::Grad), 1..=1),
];

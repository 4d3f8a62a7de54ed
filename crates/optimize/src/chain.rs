//! A product as a flat list of factors, seen through transposes, inverses, powers and scalings.

use crate::definitions::Definitions;
use crate::facts::{Definiteness, FactTable, Facts, Sign};
use ir::ops::{Arrange, Linear, Primitive};
use ir::{Op, Shape, Value, Values};
use runtime::linalg::Method;

/// Operations opened in one chain. Planning takes time cubic in this; what lies deeper is a chain of its own.
const OPENED_LIMIT: usize = 96;
/// Powers up to this are written out as repeated factors.
const UNROLLED_POWER: i64 = 4;
/// Once a chain is this long, it no longer opens matrices that exist already.
const SHORT_CHAIN: usize = 12;
/// Products with other uses that one chain opens. Each use plans them again, so a long run of them is cut short.
const REOPENED_LIMIT: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Dense,
    Diagonal,
    InverseDiagonal,
    Inverse(Method),
    /// The inverse of `M` in `A = M * S * M'`. It always follows its own transpose, with `S` between them.
    Half(Method),
    Power(i64),
    /// A diagonal matrix plus or minus a product, such as `identity(n) - B * C`.
    Shifted,
}

#[derive(Clone, Copy, Debug, Eq)]
pub(crate) struct Factor {
    pub value: Value,
    pub kind: Kind,
    pub transposed: bool,
    /// A symmetric factor is never marked transposed.
    pub symmetric: bool,
}

impl PartialEq for Factor {
    fn eq(&self, other: &Factor) -> bool {
        self.identity() == other.identity()
    }
}

impl std::hash::Hash for Factor {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl Factor {
    /// A sum is the same matrix whether or not its chain may multiply it out.
    fn identity(self) -> (Value, Kind, bool) {
        (self.value, if self.kind == Kind::Shifted { Kind::Dense } else { self.kind }, self.transposed)
    }

    pub fn dense(value: Value) -> Factor {
        Factor { value, kind: Kind::Dense, transposed: false, symmetric: false }
    }

    pub fn flipped(self) -> Factor {
        Factor { transposed: !self.transposed && !self.symmetric, ..self }
    }

    /// Whether this is the first of two halves.
    pub fn opens_pair(self) -> bool {
        matches!(self.kind, Kind::Half(_)) && self.transposed
    }
}

/// The factors of the transposed product.
pub(crate) fn flipped(factors: &[Factor]) -> Vec<Factor> {
    factors.iter().rev().map(|factor| factor.flipped()).collect()
}

pub(crate) fn is_palindrome(factors: &[Factor]) -> bool {
    factors.iter().zip(factors.iter().rev()).all(|(a, b)| *a == b.flipped())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scaling {
    Times(Value),
    Over(Value),
    Negate,
}

/// With no factors, it is a multiple of the identity.
#[derive(Clone, Debug, Default)]
pub(crate) struct Chain {
    pub factors: Vec<Factor>,
    pub scalings: Vec<Scaling>,
    /// The start, split and end of each product as the text brackets it.
    pub written: Vec<[usize; 3]>,
    /// Whether a `Q' * Q` was dropped.
    pub has_cancelled: bool,
    /// Whether the text multiplies by an inverse, rather than solving.
    pub inverts: bool,
    /// How many of its products have other uses too.
    pub reopened: usize,
    /// The products that are factors only because the chain had no room to open them.
    pub cut_off: Vec<Value>,
}

impl Chain {
    pub fn of(factors: Vec<Factor>) -> Chain {
        Chain { factors, ..Chain::default() }
    }

    /// This chain between two lists of factors.
    pub fn between(mut self, before: &[Factor], after: &[Factor]) -> Chain {
        self.factors = [before, &self.factors, after].concat();
        self.written.clear();
        self
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Algebra<'a> {
    pub values: &'a Values,
    pub definitions: &'a Definitions,
    pub facts: &'a FactTable,
    pub is_computed: &'a dyn Fn(Value) -> bool,
    pub is_shared: &'a dyn Fn(Value) -> bool,
    /// Whether a product that exists already is opened into its factors.
    pub opens_computed: bool,
}

struct Flattening {
    chain: Chain,
    room: usize,
    opens_scalings: bool,
    allows_shifted: bool,
}

impl Algebra<'_> {
    pub fn chain(self, value: Value, opens_scalings: bool) -> Chain {
        self.flattened(value, false, opens_scalings, true)
    }

    /// The two terms whose sum is a `Shifted` factor, the diagonal one first.
    pub fn terms(self, shifted: Factor) -> [Chain; 2] {
        let node = self.definitions.get(shifted.value).expect("a sum");
        let mut terms = [0, 1].map(|side| self.flattened(node.args[side], shifted.transposed, true, false));
        if node.op == Op::Map(Primitive::Subtract) {
            terms[1].scalings.push(Scaling::Negate);
        }
        if !self.facts[node.args[0]].is_diagonal() {
            terms.reverse();
        }
        terms
    }

    fn flattened(self, value: Value, transposed: bool, opens_scalings: bool, allows_shifted: bool) -> Chain {
        let mut state =
            Flattening { chain: Chain::default(), room: OPENED_LIMIT, opens_scalings, allows_shifted };
        self.flatten(self.definitions.source(value), transposed, &mut state);
        let mut chain = state.chain;
        self.close_repeated_sums(&mut chain.factors);
        while let Some(at) = chain.factors.windows(2).position(|pair| self.cancels(pair[0], pair[1])) {
            chain.factors.drain(at..at + 2);
            chain.written.clear();
            chain.has_cancelled = true;
        }
        chain
    }

    /// A sum that is written twice, as in Joseph's form of a covariance update, is there for its rounding.
    /// The second may be spelled as the transpose of the first, term by term.
    fn close_repeated_sums(self, factors: &mut [Factor]) {
        let sums: Vec<&mut Factor> = factors.iter_mut().filter(|it| it.kind == Kind::Shifted).collect();
        if sums.len() < 2 {
            return;
        }
        let product = |sum: &&mut Factor| {
            let [_, product] = self.terms(**sum);
            product.factors
        };
        let products: Vec<Vec<Factor>> = sums.iter().map(product).collect();
        for (sum, own) in sums.into_iter().zip(&products) {
            let turned = flipped(own);
            if products.iter().filter(|&other| other == own || *other == turned).count() > 1 {
                sum.kind = Kind::Dense;
            }
        }
    }

    fn cancels(self, left: Factor, right: Factor) -> bool {
        left.kind == Kind::Dense
            && self.facts[left.value].orthogonal
            && left == right.flipped()
            && (left.transposed || self.values[left.value].shape.is_square())
    }

    fn flatten(self, value: Value, transposed: bool, state: &mut Flattening) {
        let (facts, shape) = (self.facts[value], &self.values[value].shape);
        let is_root = state.room == OPENED_LIMIT;
        let leaf = |kind| Factor {
            value,
            kind,
            transposed: transposed && !facts.symmetric,
            symmetric: facts.symmetric,
        };
        let plain = leaf(if facts.is_diagonal() { Kind::Diagonal } else { Kind::Dense });
        // Nothing is cheaper than a vector that exists already.
        let is_settled = !is_root
            && (self.is_computed)(value)
            && (shape.rank() < 2 || state.chain.factors.len() >= SHORT_CHAIN);
        let Some(node) = self
            .definitions
            .get(value)
            .filter(|node| state.room > 0 && (!is_settled || node.op == Arrange::Transpose.into()))
        else {
            let is_product = self.definitions.op(value).is_some_and(Op::is_plain_product);
            if is_product && !(self.is_computed)(value) && !(self.is_shared)(value) {
                state.chain.cut_off.push(value);
            }
            return state.chain.factors.push(plain);
        };
        let is_product = matches!(node.op, Op::Linear(Linear::Product(_) | Linear::Solve | Linear::Power));
        if is_product && !is_root && ((self.is_computed)(value) || (self.is_shared)(value)) {
            state.chain.reopened += 1;
            if state.chain.reopened > REOPENED_LIMIT || (!self.opens_computed && (self.is_computed)(value)) {
                return state.chain.factors.push(plain);
            }
        }
        state.room -= 1;
        let args = &node.args;
        let scaled = match node.op {
            Op::Map(Primitive::Scale) => Some((Scaling::Times(args[0]), args[1])),
            Op::Map(Primitive::Divide) if self.values[args[1]].is_scalar() => {
                Some((Scaling::Over(args[1]), args[0]))
            }
            Op::Map(Primitive::Negate) => Some((Scaling::Negate, args[0])),
            _ => None,
        };
        if let Some((scaling, operand)) = scaled.filter(|_| state.opens_scalings) {
            state.chain.scalings.push(scaling);
            return self.flatten(operand, transposed, state);
        }
        match node.op {
            _ if self.definitions.is_identity(value) => {}
            Op::Linear(Linear::Product(_)) if !node.op.is_plain_product() => state.chain.factors.push(plain),
            Op::Arrange(Arrange::Transpose) => self.flatten(args[0], !transposed, state),
            Op::Linear(Linear::Inverse) if (self.is_computed)(value) && is_worth_keeping(shape) => {
                state.chain.factors.push(plain);
            }
            Op::Linear(Linear::Inverse) => {
                state.chain.inverts = true;
                self.inverse(args[0], transposed, state);
            }
            Op::Linear(op @ (Linear::Product(_) | Linear::Solve)) => {
                let start = state.chain.factors.len();
                let ends = [0, 1].map(|step| {
                    match (op, step ^ usize::from(transposed)) {
                        (Linear::Solve, 0) => self.inverse(args[0], transposed, state),
                        (_, side) => self.flatten(args[side], transposed, state),
                    }
                    state.chain.factors.len()
                });
                state.chain.written.push([start, ends[0], ends[1]]);
            }
            Op::Linear(Linear::Power) => match self.definitions.int(args[1]) {
                Some(count @ 0..=UNROLLED_POWER) => {
                    (0..count).for_each(|_| self.flatten(args[0], transposed, state))
                }
                Some(count @ ..0) if count >= -UNROLLED_POWER => {
                    state.chain.inverts = true;
                    (count..0).for_each(|_| self.inverse(args[0], transposed, state));
                }
                Some(count @ 0..) => state.chain.factors.push(leaf(Kind::Power(count))),
                _ => state.chain.factors.push(plain),
            },
            Op::Map(Primitive::Add | Primitive::Subtract)
                if state.allows_shifted && !is_root && self.is_shifted(args) =>
            {
                state.chain.factors.push(leaf(Kind::Shifted));
            }
            _ => state.chain.factors.push(plain),
        }
    }

    /// A product already carries rounding errors as large as those that multiplying out adds. Data does not.
    fn is_shifted(self, terms: &[Value]) -> bool {
        let is_product = |value: Value| {
            let factors = self.flattened(value, false, true, false).factors;
            factors.iter().filter(|factor| factor.kind == Kind::Dense).count() >= 2
        };
        match [0, 1].map(|side| self.facts[terms[side]].is_diagonal()) {
            [true, false] => !self.values[terms[1]].is_scalar() && is_product(terms[1]),
            [false, true] => !self.values[terms[0]].is_scalar() && is_product(terms[0]),
            _ => false,
        }
    }

    /// The matrix under any transposes, and whether their number is odd.
    pub fn untransposed(self, value: Value) -> (Value, bool) {
        let (mut value, mut transposed) = (self.definitions.source(value), false);
        while let Some(node) = self.definitions.get(value).filter(|node| node.op == Arrange::Transpose.into())
        {
            (value, transposed) = (node.args[0], !transposed);
        }
        (value, transposed)
    }

    fn inverse(self, matrix: Value, transposed: bool, state: &mut Flattening) {
        let (value, is_odd) = self.untransposed(matrix);
        let facts = self.facts[value];
        let factor = |kind| Factor {
            value,
            kind,
            transposed: transposed != is_odd && !facts.symmetric,
            symmetric: facts.symmetric,
        };
        let half =
            |method, transposed| Factor { value, kind: Kind::Half(method), transposed, symmetric: false };
        let factors = &mut state.chain.factors;
        match facts.method() {
            Method::Lower if facts.upper => factors.push(factor(Kind::InverseDiagonal)),
            Method::Lu if facts.orthogonal => factors.push(factor(Kind::Dense).flipped()),
            method @ (Method::Cholesky | Method::Symmetric) => {
                factors.extend([half(method, true), half(method, false)])
            }
            method => factors.push(factor(Kind::Inverse(method))),
        }
    }

    pub fn shape(self, factor: Factor) -> Shape {
        self.values[factor.value].shape.transposed_if(factor.transposed)
    }

    /// Whether the product of the factors is lower triangular, and whether it is upper.
    pub fn triangles(self, factors: &[Factor]) -> (bool, bool) {
        let facts = |factor: &Factor| self.facts[factor.value].transposed_if(factor.transposed);
        (factors.iter().all(|it| facts(it).lower), factors.iter().all(|it| facts(it).upper))
    }

    pub fn are_transposes(self, left: Value, right: Value) -> bool {
        let [left, right] =
            [(left, false), (right, true)].map(|(value, flip)| self.flattened(value, flip, true, false));
        left.scalings == right.scalings && left.factors == right.factors
    }

    pub fn product_facts(self, value: Value) -> Facts {
        if !self.values[value].shape.is_square() {
            return Facts::default();
        }
        let Chain { factors, scalings, .. } = self.chain(value, true);
        let (lower, upper) = self.triangles(&factors);
        let is_orthogonal = |factor: &Factor| {
            factor.kind == Kind::Dense
                && self.facts[factor.value].orthogonal
                && self.shape(*factor).is_square()
        };
        let orthogonal = scalings.is_empty() && factors.iter().all(is_orthogonal);
        let facts = Facts { lower, upper, orthogonal, ..Facts::default() };
        if is_palindrome(&factors) {
            let signs = scalings.iter().map(|scaling| match *scaling {
                Scaling::Times(scalar) | Scaling::Over(scalar) => {
                    Facts::diagonal(self.facts[scalar].sign).definiteness
                }
                Scaling::Negate => Definiteness::Unknown,
            });
            let core = match factors.get(factors.len() / 2) {
                Some(middle) if factors.len() % 2 == 1 || matches!(middle.kind, Kind::Half(_)) => {
                    self.facts[middle.value]
                }
                _ => Facts::diagonal(Sign::Positive),
            };
            let definiteness =
                signs.fold(core.definiteness.min(Definiteness::Semidefinite), Definiteness::min);
            return Facts { symmetric: true, definiteness, ..facts };
        }
        let symmetric = (0..factors.len()).filter(|&at| factors[at].kind == Kind::Shifted).any(|at| {
            let terms = self.terms(factors[at]).map(|term| term.between(&factors[..at], &factors[at + 1..]));
            terms.iter().all(|term| is_palindrome(&term.factors))
        });
        Facts { symmetric, ..facts }
    }
}

/// Whether an inverse that the text asks for, and that a loop applies again and again, is kept as a matrix.
/// A small solve is a chain of dependent steps, and takes several times as long as a product.
pub(crate) fn is_worth_keeping(inverse: &Shape) -> bool {
    inverse.matrix_sizes().0 <= 64
}

/// Whether a chain sees through a power with this exponent.
pub(crate) fn opens_power(exponent: i64) -> bool {
    exponent >= -UNROLLED_POWER
}

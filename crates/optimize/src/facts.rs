//! What is known of each value's structure. Its sign, which definiteness rests on, comes from its range.
//!
//! A loop's carried values start with the facts of their first values, and lose those that a pass
//! does not keep. Invariant: the planner makes every product that is called symmetric here exactly
//! symmetric, so rounding errors cannot build up in the half that is not read.

use crate::chain::Algebra;
use crate::definitions::Definitions;
use crate::ranges::Ranges;
use cranelift_entity::SecondaryMap;
use ir::ops::{Arrange, Fact, Linear, Primitive};
use ir::{ExitKind, Function, Instr, Op, Range, Region, Value, Values};
use runtime::Array;
use runtime::linalg::Method;
use rustc_hash::FxHashMap;

/// What is known of every element of a value that is not NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sign {
    #[default]
    Any,
    NotNegative,
    Positive,
}

impl Sign {
    fn of(range: Range) -> Sign {
        match range.low {
            0.0 => Sign::NotNegative,
            0.0.. => Sign::Positive,
            _ => Sign::Any,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Definiteness {
    #[default]
    Unknown,
    /// Not proved, but likely enough that Cholesky is worth trying.
    Plausible,
    Semidefinite,
    Definite,
    /// The program says so, and it is an error if Cholesky fails.
    Declared,
}

/// All but the sign and orthogonality are known only of square matrices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Facts {
    pub sign: Sign,
    pub symmetric: bool,
    pub lower: bool,
    pub upper: bool,
    /// The columns are orthonormal.
    pub orthogonal: bool,
    pub definiteness: Definiteness,
    /// Small and in repeated code. There LU beats a Cholesky that may fail: it takes no roots and needs no fallback.
    pub is_in_registers: bool,
}

impl Facts {
    pub fn is_diagonal(self) -> bool {
        self.lower && self.upper
    }

    pub fn transposed_if(self, transposed: bool) -> Facts {
        if transposed { Facts { lower: self.upper, upper: self.lower, ..self } } else { self }
    }

    /// How to factor a matrix with these facts.
    pub fn method(self) -> Method {
        match self.definiteness {
            Definiteness::Declared => Method::Cholesky,
            _ if self.lower => Method::Lower,
            _ if self.upper => Method::Upper,
            Definiteness::Unknown => Method::Lu,
            _ if self.is_in_registers => Method::Lu,
            _ => Method::Symmetric,
        }
    }

    /// Whether a check of this fact is sure to pass.
    pub fn proves(self, fact: Fact) -> bool {
        match fact {
            Fact::Symmetric | Fact::Spd => self.symmetric,
            Fact::Lower => self.lower,
            Fact::Upper => self.upper,
            Fact::Diagonal => self.is_diagonal(),
            Fact::Orthogonal => self.orthogonal,
            Fact::Range | Fact::Bounds | Fact::Resolution | Fact::Inferred | Fact::Whole => false,
        }
    }

    fn meet(self, other: Facts) -> Facts {
        Facts {
            sign: self.sign.min(other.sign),
            symmetric: self.symmetric && other.symmetric,
            lower: self.lower && other.lower,
            upper: self.upper && other.upper,
            orthogonal: self.orthogonal && other.orthogonal,
            definiteness: self.definiteness.min(other.definiteness),
            is_in_registers: self.is_in_registers,
        }
    }

    /// What an operation that keeps the pattern of zeros keeps.
    fn pattern(self) -> Facts {
        Facts { symmetric: self.symmetric, lower: self.lower, upper: self.upper, ..Facts::default() }
    }

    fn inferred_definiteness(self) -> Definiteness {
        self.definiteness.min(Definiteness::Definite)
    }

    pub fn diagonal(sign: Sign) -> Facts {
        let definiteness = match sign {
            Sign::Any => Definiteness::Plausible,
            Sign::NotNegative => Definiteness::Semidefinite,
            Sign::Positive => Definiteness::Definite,
        };
        Facts { symmetric: true, lower: true, upper: true, definiteness, ..Facts::default() }
    }

    fn of_constant(array: &Array) -> Facts {
        let size = match *array.dims() {
            [rows, columns] if rows == columns => rows,
            _ => return Facts::default(),
        };
        let entry = |row: usize, column: usize| array.number(row * size + column);
        let below = || (0..size).flat_map(|row| (0..row).map(move |column| (row, column)));
        let symmetric = below().all(|(i, j)| entry(i, j) == entry(j, i));
        let (lower, upper) =
            (below().all(|(i, j)| entry(j, i) == 0.0), below().all(|(i, j)| entry(i, j) == 0.0));
        let diagonal = (0..size).map(|i| Sign::of(Range::point(entry(i, i)))).min().unwrap_or_default();
        let definiteness = match (lower && upper, symmetric && diagonal == Sign::Positive) {
            (true, _) => Facts::diagonal(diagonal).definiteness,
            (false, true) => Definiteness::Plausible,
            (false, false) => Definiteness::Unknown,
        };
        Facts { symmetric, lower, upper, definiteness, ..Facts::default() }
    }
}

pub(crate) type FactTable = SecondaryMap<Value, Facts>;

/// With `infer` off, only a declared `spd` is followed.
pub(crate) fn analyze(function: &Function, definitions: &Definitions, infer: bool) -> FactTable {
    analyze_with(function, definitions, infer.then(|| Ranges::of_function(function)).as_ref())
}

/// Infers if it is given the function's ranges.
pub(crate) fn analyze_with(
    function: &Function,
    definitions: &Definitions,
    ranges: Option<&Ranges>,
) -> FactTable {
    let (facts, arrivals) = Default::default();
    let mut repeats = !function.region.params.is_empty();
    function.region.walk(&mut |instr| repeats |= instr.op.is_loop() || instr.op == Op::Build);
    let mut analysis = Analysis {
        values: &function.values,
        definitions,
        infer: ranges.is_some(),
        repeats,
        facts,
        arrivals,
        ranges,
        loops: vec![],
    };
    analysis.region(&function.region, &[]);
    analysis.facts
}

struct Analysis<'a> {
    values: &'a Values,
    definitions: &'a Definitions,
    infer: bool,
    repeats: bool,
    facts: FactTable,
    /// For a value that control flow merges, what holds on all the ways seen so far.
    arrivals: FxHashMap<Value, Facts>,
    ranges: Option<&'a Ranges>,
    /// The carried values and the results of each enclosing loop.
    loops: Vec<(&'a [Value], &'a [Value])>,
}

impl<'a> Analysis<'a> {
    fn sign(&self, value: Value) -> Sign {
        self.ranges.and_then(|ranges| ranges.of(value)).map_or(Sign::Any, Sign::of)
    }

    fn arrive(&mut self, receivers: &[Value], values: &[Value]) {
        for (&receiver, &value) in receivers.iter().zip(values) {
            let facts = self.facts[value];
            self.arrivals.entry(receiver).and_modify(|known| *known = known.meet(facts)).or_insert(facts);
        }
    }

    /// Returns whether any of the values changed.
    fn settle(&mut self, merged: &[Value]) -> bool {
        merged.iter().fold(false, |changed, value| {
            let facts =
                Facts { sign: self.sign(*value), ..self.arrivals.get(value).copied().unwrap_or_default() };
            (std::mem::replace(&mut self.facts[*value], facts) != facts) || changed
        })
    }

    fn region(&mut self, region: &'a Region, yields: &[Value]) {
        region.body.iter().for_each(|instr| self.instr(instr));
        let target = |depth: usize| self.loops[self.loops.len() - 1 - depth];
        let receivers = match region.exit.kind {
            ExitKind::Yield => yields,
            ExitKind::Continue(depth) => target(depth).0,
            ExitKind::Break(depth) => target(depth).1,
            ExitKind::Return => &[],
        };
        self.arrive(receivers, &region.exit.values);
    }

    fn instr(&mut self, instr: &'a Instr) {
        match instr.op {
            Op::If | Op::Recording => {
                instr.regions.iter().for_each(|side| self.region(side, &instr.results));
                self.settle(&instr.results);
            }
            Op::For | Op::Loop => {
                let carried = &instr.regions[0].params[usize::from(instr.op == Op::For)..];
                self.arrive(carried, &instr.args[instr.args.len() - carried.len()..]);
                self.settle(carried);
                self.loops.push((carried, &instr.results));
                while {
                    self.region(&instr.regions[0], &[]);
                    self.settle(carried)
                } {}
                self.loops.pop();
                if instr.op == Op::For {
                    self.arrive(&instr.results, carried);
                }
                self.settle(&instr.results);
            }
            _ => {
                instr.regions.iter().for_each(|region| self.region(region, &[]));
                for (position, &result) in instr.results.iter().enumerate() {
                    let is_followed =
                        matches!(instr.op, Op::Assume(_) | Op::Copy | Op::Arrange(Arrange::Transpose));
                    let facts = if self.infer || is_followed {
                        self.derive(instr, position)
                    } else {
                        Facts::default()
                    };
                    self.facts[result] = Facts { sign: self.sign(result), ..self.admissible(facts, result) };
                }
            }
        }
    }

    fn admissible(&self, facts: Facts, value: Value) -> Facts {
        let ty = &self.values[value];
        let factors = ty.shape.matrix_sizes().1.saturating_add(1).saturating_mul(ty.shape.matrix_sizes().1);
        let facts = Facts { is_in_registers: self.repeats && factors <= ir::SMALL_ELEMENTS, ..facts };
        match facts.definiteness {
            _ if !ty.shape.is_square() || !ty.element.is_real() => {
                Facts { orthogonal: facts.orthogonal, ..Facts::default() }
            }
            definiteness @ Definiteness::Declared if !self.infer => {
                Facts { definiteness, ..Facts::default() }
            }
            _ if !self.infer => Facts::default(),
            _ if facts.is_diagonal() => Facts { symmetric: true, ..facts },
            _ if facts.symmetric => facts,
            _ => Facts { definiteness: Definiteness::Unknown, ..facts },
        }
    }

    fn derive(&self, instr: &Instr, position: usize) -> Facts {
        let arg = |at: usize| instr.args.get(at).map_or(Facts::default(), |&arg| self.facts[arg]);
        let (first, none, result) = (arg(0), Facts::default(), instr.results[position]);
        match &instr.op {
            Op::Constant(array) => Facts::of_constant(array),
            Op::Copy => first,
            Op::Assume(fact) => self.assumed(*fact, instr.args[0]),
            Op::Convert if self.values[result].element.is_real() => first.pattern(),
            Op::Map(primitive) => self.mapped(*primitive, instr),
            Op::Arrange(op) => match op {
                Arrange::Zeros => Facts::diagonal(Sign::NotNegative),
                Arrange::Identity => Facts { orthogonal: true, ..Facts::diagonal(Sign::Positive) },
                Arrange::Ones => Facts { symmetric: true, definiteness: Definiteness::Semidefinite, ..none },
                Arrange::DiagonalMatrix => Facts::diagonal(first.sign),
                Arrange::Transpose => {
                    let orthogonal = first.orthogonal && self.values[result].shape.is_square();
                    Facts { orthogonal, ..first.transposed_if(true) }
                }
                Arrange::Tril => Facts { lower: true, upper: first.upper, ..none },
                Arrange::Triu => Facts { upper: true, lower: first.lower, ..none },
                Arrange::Pack => self.packed(instr),
                _ => none,
            },
            Op::Linear(op) => match (op, position) {
                (Linear::Product(product), _) if !instr.op.is_plain_product() => {
                    Facts { symmetric: product.form.symmetric, ..none }
                }
                (Linear::Product(_) | Linear::Solve, _) => self.algebra().product_facts(result),
                (Linear::Inverse, _) => Facts {
                    orthogonal: first.orthogonal,
                    definiteness: first.inferred_definiteness(),
                    ..first.pattern()
                },
                (Linear::LowerFactor, _) => Facts { lower: true, ..none },
                (Linear::Qr, 1) => Facts { upper: true, ..none },
                (Linear::Qr, 0) | (Linear::Eigh, 1) | (Linear::Svd, 0 | 2) => {
                    Facts { orthogonal: true, ..none }
                }
                _ => none,
            },
            _ => none,
        }
    }

    fn algebra(&self) -> Algebra<'_> {
        Algebra {
            values: self.values,
            definitions: self.definitions,
            facts: &self.facts,
            is_computed: &|_| false,
            is_shared: &|_| false,
            opens_computed: true,
        }
    }

    fn assumed(&self, fact: Fact, value: Value) -> Facts {
        let known = self.facts[value];
        match fact {
            Fact::Range | Fact::Bounds | Fact::Resolution | Fact::Inferred | Fact::Whole => known,
            Fact::Symmetric => Facts { symmetric: true, ..known },
            Fact::Spd => Facts { symmetric: true, definiteness: Definiteness::Declared, ..known },
            Fact::Lower => Facts { lower: true, ..known },
            Fact::Upper => Facts { upper: true, ..known },
            Fact::Diagonal => Facts { definiteness: known.definiteness, ..Facts::diagonal(known.sign) },
            Fact::Orthogonal => Facts { orthogonal: true, ..known },
        }
    }

    fn packed(&self, instr: &Instr) -> Facts {
        let (size, columns) = self.values[instr.result()].shape.matrix_sizes();
        if size != columns || instr.args.len() != size * size {
            return Facts::default();
        }
        let entry = |row: usize, column: usize| self.definitions.source(instr.args[row * size + column]);
        let number = |value: Value| self.definitions.constant(value).map(|constant| constant.number(0));
        let below =
            || (0..size).flat_map(|row| (0..row).map(move |column| (entry(row, column), entry(column, row))));
        let symmetric = below().all(|(a, b)| a == b || number(a).is_some_and(|a| Some(a) == number(b)));
        let (lower, upper) =
            (below().all(|(_, b)| number(b) == Some(0.0)), below().all(|(a, _)| number(a) == Some(0.0)));
        Facts { symmetric, lower, upper, definiteness: Definiteness::Plausible, ..Facts::default() }
    }

    fn mapped(&self, primitive: Primitive, instr: &Instr) -> Facts {
        let (left, right) = (instr.args[0], instr.args[instr.args.len() - 1]);
        let (a, b) = (self.facts[left], self.facts[right]);
        let is_scalar = |value: Value| self.values[value].is_scalar();
        let scaled = |matrix: Facts, by: Sign| {
            let definiteness = matrix.definiteness.min(Facts::diagonal(by).definiteness);
            Facts { definiteness, ..matrix.pattern() }
        };
        match primitive {
            Primitive::Scale => scaled(b, a.sign),
            Primitive::Divide if is_scalar(right) => scaled(a, b.sign),
            Primitive::Negate => a.pattern(),
            Primitive::Subtract if !is_scalar(left) && !is_scalar(right) => a.meet(b).pattern(),
            Primitive::Add if !is_scalar(left) && !is_scalar(right) => {
                let (a_is, b_is) = (a.inferred_definiteness(), b.inferred_definiteness());
                let limit = if a_is.min(b_is) < Definiteness::Semidefinite {
                    Definiteness::Plausible
                } else {
                    a_is.max(b_is)
                };
                let symmetric = (a.symmetric && b.symmetric)
                    || (self.values[left].shape.is_square() && self.algebra().are_transposes(left, right));
                Facts { symmetric, definiteness: a_is.max(b_is).min(limit), ..a.meet(b).pattern() }
            }
            _ => Facts {
                symmetric: instr.args.iter().all(|&arg| is_scalar(arg) || self.facts[arg].symmetric),
                ..Facts::default()
            },
        }
    }
}

//! The rewrite rules of `rules.pl`, and a matcher that applies them from left to right.

mod term;

use crate::definitions::Definitions;
use ir::ops::{Arrange, Linear, Primitive, Reduce, Reduction};
use ir::{Op, Type, Value, Values};
use smallvec::SmallVec;
use std::sync::LazyLock;
use term::Term;

pub(crate) enum Pattern {
    Variable(&'static str),
    Number(f64),
    Apply(Op, Vec<Pattern>),
}

pub(crate) struct Rule {
    pub name: &'static str,
    pub is_exact: bool,
    op: Op,
    operands: Vec<Pattern>,
    pub replacement: Pattern,
    guard: Term,
}

pub(crate) type Bindings = SmallVec<[(&'static str, Value); 3]>;

pub(crate) static RULES: LazyLock<Vec<Rule>> =
    LazyLock::new(|| term::read_facts(include_str!("rules.pl")).into_iter().map(Rule::new).collect());

fn named(name: &str) -> Op {
    match name {
        "zeros" => Arrange::Zeros.into(),
        "ones" => Arrange::Ones.into(),
        "identity" => Arrange::Identity.into(),
        "transpose" => Arrange::Transpose.into(),
        "diagonal" => Arrange::Diagonal.into(),
        "diagonal_matrix" => Arrange::DiagonalMatrix.into(),
        "matmul" => Linear::Product(Default::default()).into(),
        "inv" => Linear::Inverse.into(),
        "solve" => Linear::Solve.into(),
        "det" => Linear::Det.into(),
        "sum" => Reduce { reduction: Reduction::Sum, axis: None }.into(),
        "select" => Op::Select,
        _ => Op::Map(
            *Primitive::ALL.iter().find(|it| it.definition().name == name).expect("a known operation"),
        ),
    }
}

impl Pattern {
    fn new(term: &Term) -> Pattern {
        match term {
            Term::Variable(name) => Pattern::Variable(name),
            Term::Number(number) => Pattern::Number(*number),
            Term::Compound(name, operands) => {
                Pattern::Apply(named(name), operands.iter().map(Pattern::new).collect())
            }
        }
    }

    fn matches(&self, value: Value, definitions: &Definitions, bindings: &mut Bindings) -> bool {
        match self {
            Pattern::Variable("_") => true,
            Pattern::Variable(name) => match bound(bindings, name) {
                Some(earlier) => definitions.source(earlier) == definitions.source(value),
                None => {
                    bindings.push((name, value));
                    true
                }
            },
            Pattern::Number(number) => definitions.constant(value).is_some_and(|array| {
                array.dims().is_empty() && array.number(0).to_bits() == number.to_bits()
            }),
            Pattern::Apply(Op::Arrange(Arrange::Zeros), _) => definitions.is_zeros(value),
            Pattern::Apply(Op::Arrange(Arrange::Identity), _) => definitions.is_identity(value),
            Pattern::Apply(op, operands) => definitions.get(value).is_some_and(|node| {
                node.op == *op
                    && operands
                        .iter()
                        .zip(&node.args)
                        .all(|(it, &arg)| it.matches(arg, definitions, bindings))
            }),
        }
    }

    /// The type of this as a replacement. `zeros` and its kin take the type that is `wanted`.
    fn ty(&self, bindings: &Bindings, values: &Values, wanted: &Type) -> Option<Type> {
        match self {
            Pattern::Variable(name) => Some(values[bound(bindings, name)?].clone()),
            Pattern::Number(_) => Some(Type::scalar(wanted.element)),
            Pattern::Apply(_, operands) if operands.is_empty() => Some(wanted.clone()),
            Pattern::Apply(op, operands) => {
                let types: Option<Vec<Type>> =
                    operands.iter().map(|it| it.ty(bindings, values, wanted)).collect();
                op.result_type(&types?.iter().collect::<Vec<_>>())
            }
        }
    }

    /// The replacement as a user would write it.
    pub fn spell(&self, variable: &dyn Fn(&str) -> String) -> String {
        match self {
            Pattern::Variable(name) => variable(name),
            Pattern::Number(number) => number.to_string(),
            Pattern::Apply(op, operands) => {
                let operands = operands.iter().map(|it| it.spell(variable)).collect::<Vec<_>>().join(", ");
                match op {
                    _ if operands.is_empty() => op.name(),
                    Op::Map(Primitive::Negate) => format!("-{operands}"),
                    Op::Arrange(Arrange::Diagonal | Arrange::DiagonalMatrix) => format!("diag({operands})"),
                    _ => format!("{}({operands})", op.name()),
                }
            }
        }
    }
}

pub(crate) fn bound(bindings: &Bindings, name: &str) -> Option<Value> {
    bindings.iter().find(|(bound, _)| *bound == name).map(|&(_, value)| value)
}

impl Rule {
    fn new(fact: Term) -> Rule {
        let Term::Compound("rule", parts) = fact else { panic!("{fact:?} is not a rule") };
        let [Term::Compound(name, _), Term::Compound(rounding, _), pattern, replacement, guard] = &parts[..]
        else {
            panic!("{parts:?} are not the parts of a rule")
        };
        let Pattern::Apply(op, operands) = Pattern::new(pattern) else {
            panic!("{name} starts with no operation")
        };
        let (replacement, guard) = (Pattern::new(replacement), guard.clone());
        Rule { name, is_exact: *rounding == "exact", op, operands, replacement, guard }
    }

    pub fn try_on(&self, instr: &ir::Instr, values: &Values, definitions: &Definitions) -> Option<Bindings> {
        let mut bindings = Bindings::new();
        let fits = self.op == instr.op
            && self
                .operands
                .iter()
                .zip(&instr.args)
                .all(|(it, &arg)| it.matches(arg, definitions, &mut bindings))
            && self.guard_holds(&bindings, values)
            && self.replacement.ty(&bindings, values, &values[instr.result()]).as_ref()
                == Some(&values[instr.result()]);
        fits.then_some(bindings)
    }

    fn guard_holds(&self, bindings: &Bindings, values: &Values) -> bool {
        let Term::Compound(test, subjects) = &self.guard else { return false };
        let [Term::Variable(subject)] = subjects[..] else { return *test == "true" };
        bound(bindings, subject).is_some_and(|value| match *test {
            "real" => values[value].element.is_real(),
            "integer" => values[value].element.is_integer(),
            _ => false,
        })
    }
}

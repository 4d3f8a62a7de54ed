//! What a rule can ask of its variables: how the compiler proves it, and how a trial makes it true.

use crate::definitions::Definitions;
use crate::facts::{self, FactTable};
use crate::ranges::Ranges;
use ir::ops::Fact;
use ir::spelling::Term;
use ir::{Function, Range, Type, Value, Values};

#[derive(Clone, Copy, Debug)]
pub(super) enum Guard {
    Type(fn(&Type) -> bool),
    /// With a change that makes any number pass.
    Range(fn(Range) -> bool, fn(f64) -> f64),
    Structure(Fact),
}

fn named(name: &str) -> Option<Guard> {
    Some(match name {
        "real" => Guard::Type(|ty| ty.element.is_real()),
        "integer" => Guard::Type(|ty| ty.element.is_integer()),
        "scalar" => Guard::Type(Type::is_scalar),
        "vector" => Guard::Type(|ty| ty.shape.rank() == 1 && !ty.shape.is_row),
        "matrix" => Guard::Type(|ty| ty.shape.rank() == 2),
        "square" => Guard::Type(|ty| ty.shape.is_square()),
        "positive" => {
            Guard::Range(|it| it.low > 0.0 && !it.may_be_nan, |x| if x.abs() > 0.0 { x.abs() } else { 1.0 })
        }
        "nonnegative" => {
            Guard::Range(|it| it.low >= 0.0 && !it.may_be_nan, |x| if x >= 0.0 { x } else { (-x).max(0.0) })
        }
        "nonzero" => Guard::Range(|it| !it.contains(0.0), |x| if x == 0.0 { 1.0 } else { x }),
        "finite" => {
            Guard::Range(|it| it.is_finite() && !it.may_be_nan, |x| if x.is_finite() { x } else { 1.0 })
        }
        "whole" => Guard::Range(Range::is_whole, |x| if x.is_finite() { x.ceil() } else { 1.0 }),
        "symmetric" => Guard::Structure(Fact::Symmetric),
        "lower" => Guard::Structure(Fact::Lower),
        "upper" => Guard::Structure(Fact::Upper),
        "diagonal" => Guard::Structure(Fact::Diagonal),
        _ => return None,
    })
}

/// `true`, a test of one variable, or several in parentheses.
pub(super) fn read(term: &Term, variables: &[String]) -> Result<Vec<(Guard, usize)>, String> {
    match term.parts() {
        Some(("true", [])) => Ok(Vec::new()),
        Some((",", [first, rest])) => Ok([read(first, variables)?, read(rest, variables)?].concat()),
        Some((name, [Term::Variable(subject)])) if let Some(guard) = named(name) => {
            let position = variables.iter().position(|known| known == subject && subject != "_");
            Ok(vec![(guard, position.ok_or_else(|| format!("the pattern does not bind {subject}"))?)])
        }
        _ => Err(term.is_not("a guard such as true, real(X), positive(X) or symmetric(A)")),
    }
}

/// What is proved of the values that a function had before it was simplified.
#[derive(Default)]
pub(crate) struct Knowledge {
    ranges: Ranges,
    facts: FactTable,
}

impl Knowledge {
    pub fn of(function: &Function) -> Knowledge {
        Knowledge {
            ranges: Ranges::of_function(function),
            facts: facts::analyze(function, &Definitions::of(&function.region), true),
        }
    }
}

impl Guard {
    pub fn needs_knowledge(self) -> bool {
        !matches!(self, Guard::Type(_))
    }

    pub fn holds(self, value: Value, values: &Values, known: &Knowledge) -> bool {
        match self {
            Guard::Type(test) => test(&values[value]),
            Guard::Range(test, _) => known.ranges.of(value).is_some_and(test),
            Guard::Structure(fact) => known.facts[value].proves(fact),
        }
    }

    /// Changes the entries so that the guard holds, if their type allows.
    pub fn enforce(self, ty: &Type, entries: &mut [f64]) -> bool {
        match self {
            Guard::Type(test) => return test(ty),
            Guard::Range(_, change) => entries.iter_mut().for_each(|entry| *entry = change(*entry)),
            Guard::Structure(_) if !ty.shape.is_square() || !ty.element.is_real() => return false,
            Guard::Structure(fact) => {
                let size = ty.shape.matrix_sizes().0;
                for (below, above) in
                    (0..size).flat_map(|i| (0..i).map(move |j| (i * size + j, j * size + i)))
                {
                    (entries[below], entries[above]) = match fact {
                        Fact::Symmetric => (entries[below], entries[below]),
                        Fact::Lower => (entries[below], 0.0),
                        Fact::Upper => (0.0, entries[above]),
                        _ => (0.0, 0.0),
                    };
                }
            }
        }
        true
    }
}

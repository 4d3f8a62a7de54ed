//! Rewrite rules, ours in `rules.pl` and users' in files like it, and a matcher that applies them from left to right.

mod guard;
mod pattern;
mod trial;

pub(crate) use guard::Knowledge;
pub(crate) use pattern::{Bindings, Pattern, subject};

use crate::definitions::Definitions;
use guard::Guard;
use ir::spelling::{Clause, Outcome, Term, read_clauses, refusal};
use ir::{Element, Instr, Op, Values};
use pattern::Reading;
use std::sync::LazyLock;
use syntax::{FileId, Span};

const BUILT_IN_TEXT: &str = include_str!("rules.pl");

static BUILT_IN: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let clauses = read_clauses(BUILT_IN_TEXT, FileId(0)).expect("a test reads the built-in rules");
    let rules = clauses.iter().flat_map(|clause| Rule::readings(clause).expect("a test reads them"));
    rules.map(|rule| Rule { name: rule.name.replace('_', " "), ..rule }).collect()
});

/// One reading of a written rule: on reals, on integers that wrap, or on integers that must fit.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub name: String,
    pub is_exact: bool,
    pattern: Pattern,
    pub replacement: Pattern,
    guards: Vec<(Guard, usize)>,
    variables: Vec<String>,
    /// Those that it applies to. For a user's rule, it has passed its trials on each.
    elements: Vec<Element>,
    span: Span,
}

/// Users' rules, which are tried before the built-in ones.
#[derive(Clone, Debug, Default)]
pub struct Rules(Vec<Rule>);

impl Rules {
    /// Adds a file's rules, unless one of them changes a type, is wrong on random values, or loops.
    pub fn add(&mut self, text: &str, file: FileId) -> Outcome<()> {
        let (mut all, mut samples) = (self.clone(), Vec::new());
        for clause in read_clauses(text, file)? {
            let refuse = |message| refusal(clause.span, message);
            for (rule, sample) in trial::admit(Rule::readings(&clause).map_err(refuse)?).map_err(refuse)? {
                samples.push((all.0.len(), sample));
                all.0.push(rule);
            }
        }
        for (position, sample) in samples {
            if let Some(name) = trial::looping_rule(&all, sample) {
                let rule = all
                    .0
                    .iter()
                    .find(|rule| rule.name == name && rule.span.file == file)
                    .unwrap_or(&all.0[position]);
                return Err(refusal(
                    rule.span,
                    format!("the rule '{}' loops: what it gives is rewritten again and again", rule.name),
                ));
            }
        }
        *self = all;
        Ok(())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.0.iter().chain(&*BUILT_IN)
    }
}

impl Rule {
    fn readings(clause: &Clause) -> Result<Vec<Rule>, String> {
        let (Some(("rule", [name, rounding, pattern, replacement, guard])), []) =
            (clause.head.parts(), &clause.body[..])
        else {
            return Err(clause.head.is_not("a fact rule(Name, Rounding, Pattern, Replacement, Guard)"));
        };
        let is_exact = match rounding.name() {
            Ok(word @ ("exact" | "rounding")) => word == "exact",
            _ => return Err(rounding.is_not("exact or rounding")),
        };
        let name = name.name()?;
        let read = |reading: Reading, pattern: &Term| {
            let mut variables = Vec::new();
            let pattern = Pattern::read(pattern, reading, &mut variables)?;
            let bound = variables.len();
            let replacement = Pattern::read(replacement, reading, &mut variables)?;
            if let Some(free) = variables.get(bound) {
                return Err(format!("the pattern does not bind {free}"));
            } else if !matches!(&pattern, Pattern::Apply(_, operands) if !operands.is_empty()) {
                return Err("a pattern starts with an operation that has operands".into());
            }
            let (guards, elements) = (guard::read(guard, &variables)?, reading.elements());
            Ok(Rule {
                name: name.into(),
                is_exact,
                pattern,
                replacement,
                guards,
                variables,
                elements,
                span: clause.span,
            })
        };
        let readings = Reading::ALL.map(|reading| read(reading, pattern));
        let mut rules: Vec<Rule> = readings.iter().flatten().cloned().collect();
        rules.dedup_by(|a, b| (&a.pattern, &a.elements) == (&b.pattern, &b.elements));
        match readings {
            [Err(fault), ..] if rules.is_empty() => Err(format!("in the rule '{name}', {fault}")),
            _ => Ok(rules),
        }
    }

    /// Whether a guard asks for more than types.
    pub fn needs_knowledge(&self) -> bool {
        self.guards.iter().any(|(guard, _)| guard.needs_knowledge())
    }

    pub fn try_on(
        &self,
        instr: &Instr,
        values: &Values,
        definitions: &Definitions,
        known: &Knowledge,
    ) -> Option<Bindings> {
        let Pattern::Apply(op, operands) = &self.pattern else { return None };
        if *op != instr.op {
            return None;
        }
        let (element, wanted) = (values[subject(instr)].element, &values[instr.result()]);
        let mut bindings = Bindings::new();
        let fits = self.elements.contains(&element)
            && operands.iter().zip(&instr.args).all(|(it, &arg)| it.matches(arg, definitions, &mut bindings))
            && self.guards.iter().all(|&(guard, variable)| guard.holds(bindings[variable], values, known))
            && self
                .replacement
                .replacement_type(&|variable| values[bindings[variable]].clone(), element, wanted)
                .as_ref()
                == Some(wanted);
        fits.then_some(bindings)
    }
}

/// Whether the operation is one that a rule may name.
fn is_admitted(op: &Op) -> bool {
    use ir::ops::{Arrange::*, Linear::*};
    matches!(op, Op::Map(_) | Op::Compare(_) | Op::Select | Op::Reduce(_) | Op::Order(..))
        || matches!(
            op,
            Op::Arrange(Zeros | Ones | Identity | Transpose | Diagonal | DiagonalMatrix | Tril | Triu)
        )
        || matches!(op, Op::Linear(Product(_) | Inverse | Solve | Logdet | Det | Lstsq | Expm))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_rules_pass_the_trials_of_a_users() {
        let mut rules = Rules::default();
        rules.add(BUILT_IN_TEXT, FileId(0)).unwrap();
        assert!(rules.0.len() > 30);
    }
}

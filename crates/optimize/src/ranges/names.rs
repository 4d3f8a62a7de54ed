//! What is known of each name that the program gives to a value.

use super::flow::{Evidence, Ranges};
use crate::definitions::Definitions;
use crate::facts::{self, Definiteness, Facts};
use ir::{Element, Op, Program, Range, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// What holds of a variable after each of its assignments.
pub struct NamedRange {
    pub name: Arc<str>,
    pub ty: Type,
    pub range: Range,
    /// The facts about a matrix, as `is` would list them.
    pub structure: Vec<&'static str>,
}

/// Takes IR at bound sizes, and the element that each input's data is stored in.
pub fn named_ranges(program: &Program, stored: &[Element]) -> Vec<NamedRange> {
    let mut program = program.clone();
    crate::inline::inline_calls(&mut program);
    super::read_as_stored(&mut program, stored);
    let (tables, mut rows) = (Ranges::of_program(&program, Evidence::Text), Vec::<NamedRange>::new());
    for (id, function) in &program.functions {
        let facts = facts::analyze(function, &Definitions::of(&function.region), true);
        let (mut values, mut unchecked) = (function.region.params.clone(), FxHashSet::default());
        function.region.walk(&mut |instr| {
            values.extend(instr.results.iter().chain(instr.regions.iter().flat_map(|region| &region.params)));
            // A declared fact hands the name on to the checked value; an assertion leaves its operand as it is.
            if matches!(instr.op, Op::Assume(_))
                && function.values.name(instr.args[0]) == function.values.name(instr.result())
            {
                unchecked.insert(instr.args[0]);
            }
        });
        let mut places = FxHashMap::default();
        for value in values.into_iter().filter(|value| !unchecked.contains(value)) {
            let (ty, structure) = (&function.values[value], structure(facts[value]));
            let (Some(name), Some(range), true) =
                (function.values.name(value), tables[id].of(value), ty.element.is_number())
            else {
                continue;
            };
            let place = *places.entry((name, ty)).or_insert_with(|| {
                rows.push(NamedRange {
                    name: name.clone(),
                    ty: ty.clone(),
                    range,
                    structure: structure.clone(),
                });
                rows.len() - 1
            });
            rows[place].range = rows[place].range.join(range);
            rows[place].structure.retain(|fact| structure.contains(fact));
        }
    }
    rows
}

fn structure(facts: Facts) -> Vec<&'static str> {
    let listed = [
        ("symmetric", facts.symmetric),
        ("semidefinite", facts.definiteness >= Definiteness::Semidefinite),
        ("spd", facts.definiteness >= Definiteness::Definite),
        ("lower", facts.lower),
        ("upper", facts.upper),
        ("diagonal", facts.is_diagonal()),
        ("orthogonal", facts.orthogonal),
    ];
    listed.into_iter().filter_map(|(name, holds)| holds.then_some(name)).collect()
}

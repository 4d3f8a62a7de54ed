//! What is known of each name that the program gives to a value.

use super::flow::{Evidence, Ranges};
use crate::definitions::Definitions;
use crate::facts::{self, Definiteness, Facts};
use cranelift_entity::SecondaryMap;
use ir::{Element, FunctionId, Op, Program, Range, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use syntax::Span;

/// The range of every value, named or not.
pub struct ValueRanges(SecondaryMap<FunctionId, Ranges>);

impl ValueRanges {
    pub fn of(program: &Program, is_optimized: bool) -> ValueRanges {
        ValueRanges(Ranges::of_program(program, if is_optimized { Evidence::Checks } else { Evidence::Text }))
    }

    /// `None` where control never comes.
    pub fn get(&self, function: FunctionId, value: Value) -> Option<Range> {
        self.0[function].of(value)
    }
}

/// What holds of a variable after each of its assignments.
#[derive(Clone)]
pub struct NamedRange {
    pub name: Arc<str>,
    pub ty: Type,
    pub range: Range,
    /// The facts about a matrix, as `is` would list them.
    pub structure: Vec<&'static str>,
}

impl NamedRange {
    /// Keeps only what also holds of another value.
    pub fn widen(&mut self, other: &NamedRange) {
        self.range = self.range.join(other.range);
        self.structure.retain(|fact| other.structure.contains(fact));
    }
}

/// Takes IR at bound sizes, and the element that each input's data is stored in.
pub fn named_ranges(program: &Program, stored: &[Element]) -> Vec<NamedRange> {
    let (mut rows, mut places) = (Vec::<NamedRange>::new(), FxHashMap::default());
    each_named_value(program, stored, |function, _, value| {
        let place = *places.entry((function, value.name.clone(), value.ty.clone())).or_insert(rows.len());
        match rows.get_mut(place) {
            Some(row) => row.widen(&value),
            None => rows.push(value),
        }
    });
    rows
}

/// As [`named_ranges`], for each value apart, with the place that computes it. Parameters are left out.
pub fn named_values(program: &Program, stored: &[Element]) -> Vec<(Span, NamedRange)> {
    let mut values = Vec::new();
    each_named_value(program, stored, |_, span, value| values.extend(span.map(|span| (span, value))));
    values
}

fn each_named_value(
    program: &Program,
    stored: &[Element],
    mut visit: impl FnMut(FunctionId, Option<Span>, NamedRange),
) {
    let mut program = program.clone();
    crate::inline::inline_calls(&mut program);
    super::read_as_stored(&mut program, stored);
    let tables = Ranges::of_program(&program, Evidence::Text);
    for (id, function) in &program.functions {
        let facts = facts::analyze_with(function, &Definitions::of(&function.region), Some(&tables[id]));
        let mut values: Vec<_> = function.region.params.iter().map(|&param| (None, param)).collect();
        let mut unchecked = FxHashSet::default();
        function.region.walk(&mut |instr| {
            let defined = instr.results.iter().chain(instr.regions.iter().flat_map(|region| &region.params));
            values.extend(defined.map(|&value| (Some(instr.span), value)));
            // A declared fact hands the name on to the checked value; an assertion leaves its operand as it is.
            if matches!(instr.op, Op::Assume(_))
                && function.values.name(instr.args[0]) == function.values.name(instr.result())
            {
                unchecked.insert(instr.args[0]);
            }
        });
        for (span, value) in values.into_iter().filter(|(_, value)| !unchecked.contains(value)) {
            let (ty, structure) = (&function.values[value], structure(facts[value]));
            if let (Some(name), Some(range), true) =
                (function.values.name(value), tables[id].of(value), ty.element.is_number())
            {
                visit(id, span, NamedRange { name: name.clone(), ty: ty.clone(), range, structure });
            }
        }
    }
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

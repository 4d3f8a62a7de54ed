//! Counting scalar operations.

use crate::definitions::Definitions;
use cranelift_entity::SecondaryMap;
use ir::ops::Linear;
use ir::{Function, FunctionId, Instr, Op, Program, Region, Value, Values};
use smallvec::SmallVec;
use syntax::Span;

/// The scalar operations of one run. A branch counts as its dearer side; a loop whose length only the
/// run knows counts as one pass, and a recursive call as nothing.
pub fn cost(program: &Program) -> f64 {
    call_cost(program, Program::MAIN, &mut SecondaryMap::new())
}

/// As [`cost`], for one evaluation of the text at `span`, in the dearest function that holds it.
pub fn cost_within(program: &Program, span: Span) -> f64 {
    let mut known = SecondaryMap::new();
    let costs = program.functions.values().map(|function| {
        let (definitions, call) =
            (Definitions::of(&function.region), &mut |callee| call_cost(program, callee, &mut known));
        Counter { values: &function.values, definitions, unknown_trips: 1.0, call }
            .part(&function.region, span)
    });
    costs.fold(0.0, f64::max)
}

fn call_cost(program: &Program, id: FunctionId, known: &mut SecondaryMap<FunctionId, Option<f64>>) -> f64 {
    if known[id].is_none() {
        known[id] = Some(0.0);
        let call = &mut |callee| call_cost(program, callee, known);
        known[id] = Some(function_cost(&program.functions[id], 1.0, call));
    }
    known[id].unwrap_or(0.0)
}

pub(crate) fn function_cost(
    function: &Function,
    unknown_trips: f64,
    call: &mut dyn FnMut(FunctionId) -> f64,
) -> f64 {
    let definitions = Definitions::of(&function.region);
    Counter { values: &function.values, definitions, unknown_trips, call }.region(&function.region)
}

pub(crate) fn op_cost(
    op: &Op,
    args: &[Value],
    results: &[Value],
    values: &Values,
    definitions: &Definitions,
) -> f64 {
    let types = |of: &[Value]| of.iter().map(|&value| &values[value]).collect::<SmallVec<[_; 4]>>();
    let repeats = match op {
        Op::Linear(Linear::Power) => definitions.int(args[1]).map_or(1.0, power_products),
        _ => 1.0,
    };
    repeats * op.cost(&types(args), &types(results))
}

/// The products that repeated squaring takes, counting an inversion as one.
pub(crate) fn power_products(exponent: i64) -> f64 {
    let size = exponent.unsigned_abs().max(1);
    f64::from(size.ilog2() + size.count_ones() - 1 + u32::from(exponent < 0))
}

struct Counter<'a> {
    values: &'a Values,
    definitions: Definitions,
    unknown_trips: f64,
    call: &'a mut dyn FnMut(FunctionId) -> f64,
}

impl Counter<'_> {
    fn region(&mut self, region: &Region) -> f64 {
        region.body.iter().fold(0.0, |total, instr| total + self.instruction(instr))
    }

    fn part(&mut self, region: &Region, span: Span) -> f64 {
        let of = |instr: &Instr| match span.contains(instr.span) {
            true => self.instruction(instr),
            false => instr.regions.iter().map(|region| self.part(region, span)).sum(),
        };
        region.body.iter().map(of).sum()
    }

    fn instruction(&mut self, instr: &Instr) -> f64 {
        match instr.op {
            Op::Call(callee) => (self.call)(callee),
            _ if instr.regions.is_empty() => {
                op_cost(&instr.op, &instr.args, &instr.results, self.values, &self.definitions)
            }
            _ => {
                let trips = self.definitions.trips(instr, self.values).unwrap_or(self.unknown_trips);
                trips * instr.regions.iter().map(|region| self.region(region)).fold(0.0, f64::max)
            }
        }
    }
}

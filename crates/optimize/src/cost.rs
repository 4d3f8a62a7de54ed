//! Counting scalar operations.

use crate::definitions::Definitions;
use cranelift_entity::SecondaryMap;
use ir::ops::Linear;
use ir::{Function, FunctionId, Op, Program, Region, Value, Values};
use smallvec::SmallVec;

/// The scalar operations of one run. A branch counts as its dearer side; a loop whose length only the
/// run knows counts as one pass, and a recursive call as nothing.
pub fn cost(program: &Program) -> f64 {
    fn of(program: &Program, id: FunctionId, known: &mut SecondaryMap<FunctionId, Option<f64>>) -> f64 {
        if known[id].is_none() {
            known[id] = Some(0.0);
            known[id] =
                Some(function_cost(&program.functions[id], 1.0, &mut |callee| of(program, callee, known)));
        }
        known[id].unwrap_or(0.0)
    }
    of(program, Program::MAIN, &mut SecondaryMap::new())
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
        let mut total = 0.0;
        for instr in &region.body {
            total += match instr.op {
                Op::Call(callee) => (self.call)(callee),
                _ if instr.regions.is_empty() => {
                    op_cost(&instr.op, &instr.args, &instr.results, self.values, &self.definitions)
                }
                _ => {
                    let trips = self.definitions.trips(instr, self.values).unwrap_or(self.unknown_trips);
                    trips * instr.regions.iter().map(|region| self.region(region)).fold(0.0, f64::max)
                }
            };
        }
        total
    }
}

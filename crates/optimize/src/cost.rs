//! Counting scalar operations.

use crate::definitions::Definitions;
use crate::derive::{derive, is_derivative};
use crate::inline::inline_calls_placed;
use cranelift_entity::SecondaryMap;
use ir::ops::Linear;
use ir::{Function, FunctionId, Instr, InstrId, Op, Program, Region, Value, Values};
use smallvec::SmallVec;
use syntax::Span;

/// The scalar operations of one run. A branch counts as its dearer side; a loop whose length only the
/// run knows counts as one pass, and a recursive call as nothing.
pub fn cost(program: &Program) -> f64 {
    Costs::of(program).total()
}

/// As [`cost`], for one evaluation of the text at `span`, in the dearest function that holds it.
///
/// Takes IR whose derivatives are not made yet. Text that takes one has a cost only outside all functions,
/// since elsewhere its code cannot be told from that of its other uses.
pub fn cost_within(program: &Program, span: Span) -> Option<f64> {
    fn holds(region: &Region, span: Span) -> bool {
        let is_within =
            |instr: &Instr| !is_derivative(instr) && instr.regions.iter().any(|it| holds(it, span));
        region.body.iter().any(|instr| span.contains(instr.span) || is_within(instr))
    }
    let written = Some(dearest_part(program, span)).filter(|cost| cost.is_finite());
    written.or_else(|| {
        let mut program = holds(&program.main().region, span).then(|| program.clone())?;
        // Derived code has the spans of what it is derived from.
        inline_calls_placed(&mut program, Some(span));
        derive(&mut program).ok()?;
        Some(dearest_part(&program, span))
    })
}

fn dearest_part(program: &Program, span: Span) -> f64 {
    fn part(region: &Region, span: Span, each: &SecondaryMap<InstrId, f64>) -> f64 {
        let of = |instr: &Instr| match span.contains(instr.span) {
            true => each[instr.id],
            false => instr.regions.iter().map(|region| part(region, span, each)).sum(),
        };
        region.body.iter().map(of).sum()
    }
    let mut costs = Costs::of(program);
    let parts = program.functions.iter().map(|(id, function)| {
        costs.function(program, id);
        part(&function.region, span, &costs.instrs[id])
    });
    parts.fold(0.0, f64::max)
}

/// A bound on a run's instructions, scalar operations and bytes of values together, if the text sets one.
pub fn most_work(program: &Program) -> Option<f64> {
    fn work(region: &Region, values: &Values, definitions: &Definitions) -> Option<f64> {
        let each = region.body.iter().map(|instr| {
            let bytes: f64 = instr.results.iter().map(|&result| values[result].bytes() as f64).sum();
            let inner = instr.regions.iter().map(|region| work(region, values, definitions));
            let operations = match instr.op {
                Op::Call(_) | Op::CallClosure => return None,
                _ if instr.regions.is_empty() => {
                    op_cost(&instr.op, &instr.args, &instr.results, values, definitions)
                }
                _ => definitions.trips(instr, values)? * inner.sum::<Option<f64>>()?,
            };
            Some(1.0 + bytes + operations)
        });
        each.chain([Some(1.0)]).sum()
    }
    let main = program.main();
    work(&main.region, &main.values, &Definitions::of(&main.region))
}

/// What [`cost`] counts for each instruction, with its regions or its callee.
#[derive(Default)]
pub struct Costs {
    functions: SecondaryMap<FunctionId, Option<f64>>,
    instrs: SecondaryMap<FunctionId, SecondaryMap<InstrId, f64>>,
}

impl Costs {
    pub fn of(program: &Program) -> Costs {
        let mut costs = Costs::default();
        costs.function(program, Program::MAIN);
        costs
    }

    pub fn total(&self) -> f64 {
        self.functions[Program::MAIN].unwrap_or(0.0)
    }

    pub fn get(&self, function: FunctionId, instr: &Instr) -> f64 {
        self.instrs[function][instr.id]
    }

    fn function(&mut self, program: &Program, id: FunctionId) -> f64 {
        if self.functions[id].is_none() {
            self.functions[id] = Some(0.0);
            let (total, each) =
                count(&program.functions[id], 1.0, &mut |callee| self.function(program, callee));
            (self.functions[id], self.instrs[id]) = (Some(total), each);
        }
        self.functions[id].unwrap_or(0.0)
    }
}

pub(crate) fn function_cost(
    function: &Function,
    unknown_trips: f64,
    call: &mut dyn FnMut(FunctionId) -> f64,
) -> f64 {
    count(function, unknown_trips, call).0
}

fn count(
    function: &Function,
    unknown_trips: f64,
    call: &mut dyn FnMut(FunctionId) -> f64,
) -> (f64, SecondaryMap<InstrId, f64>) {
    let (definitions, each) = (Definitions::of(&function.region), SecondaryMap::new());
    let mut counter = Counter { values: &function.values, definitions, unknown_trips, call, each };
    (counter.region(&function.region), counter.each)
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
    each: SecondaryMap<InstrId, f64>,
}

impl Counter<'_> {
    fn region(&mut self, region: &Region) -> f64 {
        let mut total = 0.0;
        for instr in &region.body {
            self.each[instr.id] = match instr.op {
                Op::Call(callee) => (self.call)(callee),
                // Nothing bounds the cost of code that is not made yet.
                _ if is_derivative(instr) => self.region(&instr.regions[0]) + f64::INFINITY,
                _ if instr.regions.is_empty() => {
                    op_cost(&instr.op, &instr.args, &instr.results, self.values, &self.definitions)
                }
                _ => {
                    let trips = self.definitions.trips(instr, self.values).unwrap_or(self.unknown_trips);
                    let once = instr.regions.iter().map(|region| self.region(region)).fold(0.0, f64::max);
                    if trips == 0.0 { 0.0 } else { trips * once }
                }
            };
            total += self.each[instr.id];
        }
        total
    }
}

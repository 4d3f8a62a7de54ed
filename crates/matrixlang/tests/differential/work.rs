//! Roughly how long the slower judges take on a program. Unlike `--cost`, this counts the moving of data.

use ir::ops::Linear;
use ir::{Function, Op, Program, Region, Type};
use std::collections::HashMap;

const PER_INSTRUCTION: f64 = 12.0;
const ASSUMED_TRIPS: f64 = 3.0;
const DEEPEST_CALL: usize = 4;

/// In elements that are computed or moved.
pub fn work(program: &Program) -> f64 {
    within(program, program.main(), &program.main().region, 0)
}

fn within(program: &Program, function: &Function, region: &Region, calls: usize) -> f64 {
    let (mut total, mut known) = (0.0, HashMap::new());
    for instr in &region.body {
        let [args, results] = [&instr.args[..], &instr.results]
            .map(|list| Vec::<&Type>::from_iter(list.iter().map(|&it| &function.values[it])));
        let inside: f64 = instr.regions.iter().map(|region| within(program, function, region, calls)).sum();
        total += PER_INSTRUCTION + results.iter().map(|ty| ty.shape.elements() as f64).sum::<f64>();
        total += match &instr.op {
            Op::Constant(array) if array.len() == 1 => {
                known.insert(instr.result(), array.number(0));
                0.0
            }
            Op::For => inside * known.get(&instr.args[1]).unwrap_or(&ASSUMED_TRIPS),
            Op::Loop => inside * ASSUMED_TRIPS,
            Op::Build => {
                inside
                    * results[0].shape.sizes()[..instr.regions[0].params.len()].iter().product::<usize>()
                        as f64
            }
            Op::Call(callee) | Op::Closure(callee) if calls < DEEPEST_CALL => {
                let callee = &program.functions[*callee];
                within(program, callee, &callee.region, calls + 1)
            }
            op @ Op::Linear(Linear::Eigh | Linear::Svd) => op.cost(&args, &results),
            op @ Op::Linear(Linear::Power | Linear::Expm) => op.cost(&args, &results) / 2.0,
            op @ Op::Linear(_) => op.cost(&args, &results) / 16.0,
            op => inside + op.cost(&args, &results),
        };
    }
    total
}

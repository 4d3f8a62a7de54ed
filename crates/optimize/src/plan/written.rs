//! `inv`, `solve` and `logdet` just as the text has them, each on a factorization of its own.

use crate::definitions::Definitions;
use crate::facts::{self, FactTable};
use ir::ops::{Linear, Substitution};
use ir::{Builder, Function, Op, Region};
use runtime::linalg::Step;
use std::mem::take;

pub(crate) fn expand_as_written(function: &mut Function) {
    let facts = facts::analyze(function, &Definitions::of(&function.region), false);
    let mut builder = Builder::new(take(&mut function.values));
    expand(&mut function.region, &facts, &mut builder);
    function.values = builder.values;
}

fn expand(region: &mut Region, facts: &FactTable, builder: &mut Builder) {
    builder.open();
    for mut instr in take(&mut region.body) {
        instr.regions.iter_mut().for_each(|region| expand(region, facts, builder));
        if let Op::Linear(op) = instr.op
            && op.is_abstract()
        {
            let method = facts[instr.args[0]].method();
            builder.span = instr.span;
            instr.args[0] = builder.apply(Linear::Factor(method), &instr.args[..1]);
            instr.op = Op::Linear(match op {
                Linear::Inverse => Linear::Invert(method),
                Linear::Logdet => Linear::LogdetOfFactors(method),
                _ => Linear::Substitute(Substitution { method, step: Step::Whole, transposed: false }),
            });
        }
        builder.push(instr);
    }
    region.body = builder.take();
}

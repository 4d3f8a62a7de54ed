//! Ranges: the interval and the resolution of every value, and what follows from them.
//!
//! Takes verified IR, and returns verified IR. Invariant: every rewrite here keeps every bit, and a
//! fact that is trusted without its check never drops another check.

mod checks;
mod diagnose;
mod flow;
mod names;
mod products;
mod regroup;
mod transfer;

pub use diagnose::diagnose;
pub(crate) use flow::Ranges;
pub use names::{NamedRange, ValueRanges, named_ranges, named_values};
pub(crate) use regroup::regroup_exact_chains;

use crate::Checks;
use crate::dead_code::sweep;
use crate::definitions::Effects;
use crate::report::Log;
use flow::Evidence;
use ir::ops::Fact;
use ir::{Builder, Element, Function, Instr, Op, Program, Range};
use rustc_hash::FxHashSet;
use std::mem::take;

/// Makes `lowest`, `highest` and `resolution` constants. This precedes derivatives and every rewrite, so that none can change them.
pub fn resolve_bounds(program: &mut Program) {
    /// Bounds that are taken of bounds are resolved in turn, so many deep.
    const ROUNDS: usize = 8;
    for round in 1..=ROUNDS {
        if !program.contains(|instr| matches!(instr.op, Op::Bound(_))) {
            return;
        }
        if round == 1 {
            crate::inline::inline_calls(program);
        }
        let tables = Ranges::of_program(program, Evidence::Text);
        for (id, function) in &mut program.functions {
            let (mut waiting, values) = (FxHashSet::default(), &function.values);
            function.region.walk_mut(&mut |instr| {
                let waits = instr.args.iter().any(|arg| waiting.contains(arg));
                match instr.op {
                    Op::Bound(bound) => {
                        waiting.extend(instr.results.iter().copied());
                        if !waits || round == ROUNDS {
                            let any = Range::of_element(values[instr.args[0]].element);
                            let range =
                                tables[id].operands(instr).map(|it| it[0]).filter(|it| it.has_numbers());
                            instr.op = Op::Constant(
                                values[instr.result()].element.scalar(bound.of(range.unwrap_or(any))),
                            );
                            instr.args.clear();
                        }
                    }
                    _ if waits => waiting.extend(instr.results.iter().copied()),
                    _ => {}
                }
            });
        }
    }
}

/// Reads each input in the element that its data is stored in, which also tells its range.
pub(crate) fn read_as_stored(program: &mut Program, stored: &[Element]) {
    let (inputs, main) = (&mut program.inputs, &mut program.functions[Program::MAIN]);
    let mut builder = Builder::new(take(&mut main.values));
    builder.rewrite(&mut main.region, &mut |builder, mut instr| {
        if let Op::Input(position) = instr.op
            && stored[position] != inputs[position].ty.element
        {
            inputs[position].ty.element = stored[position];
            let data = builder.typed(instr.op, &[], inputs[position].ty.clone());
            (instr.op, instr.args) = (Op::Convert, [data][..].into());
        }
        builder.push(instr);
    });
    main.values = builder.values;
}

/// The last pass that looks at ranges. With `optimizes` off, it only does what `checks` asks for.
pub(crate) fn exploit(program: &mut Program, checks: Checks, optimizes: bool, log: &mut Log) {
    let is_trusted = |instr: &Instr| matches!(instr.op, Op::Require(Fact::Bounds | Fact::Resolution, _));
    let trusts = checks == Checks::TrustBounds && program.contains(is_trusted);
    let mut tables = if optimizes || checks == Checks::Debug {
        Ranges::of_program(program, Evidence::Checks)
    } else {
        Default::default()
    };
    if checks == Checks::Debug {
        program.functions.iter_mut().for_each(|(id, function)| check_inferred(function, &tables[id]));
    }
    if optimizes && (trusts || checks == Checks::Debug) {
        program
            .functions
            .iter_mut()
            .for_each(|(id, function)| products::narrow_products(function, &tables[id], log));
    }
    if trusts {
        for function in program.functions.values_mut() {
            function
                .region
                .walk_regions_mut(0, &mut |region, _| region.body.retain(|instr| !is_trusted(instr)));
        }
        tables = Ranges::of_program(program, Evidence::Checks);
    }
    if optimizes && checks != Checks::Debug {
        for (id, function) in &mut program.functions {
            checks::drop_proved(function, &tables[id], log);
            products::narrow_products(function, &tables[id], log);
        }
    }
}

/// Removes what only a dropped check or a replaced product used. What may fail stays, since proofs may rest on that.
pub(crate) fn sweep_orphans(function: &mut Function, effects: &Effects) {
    let mut fallible = FxHashSet::default();
    function.region.find_fallible(&function.values, &mut fallible);
    fallible.retain(|&instr| !function.values.is_infallible(instr));
    sweep(function, effects, &|instr| !fallible.contains(&instr.id));
}

/// Follows each instruction by a check that its results lie in their inferred ranges.
fn check_inferred(function: &mut Function, ranges: &Ranges) {
    let mut builder = Builder::new(take(&mut function.values));
    let is_main = function.region.params.is_empty();
    builder.rewrite(&mut function.region, &mut |builder, instr| {
        // A check after a call or a branch would keep a tail call from being one.
        let may_be_tail = !is_main && matches!(instr.op, Op::Call(_) | Op::CallClosure | Op::If);
        let results = instr.results.clone();
        builder.push(instr);
        for result in results.into_iter().filter(|_| !may_be_tail) {
            let (range, element) = (ranges.of(result).unwrap_or(Range::EMPTY), builder.ty(result).element);
            if element.is_number() && range != Range::of_element(element) {
                let parts = [range.low, range.high, range.resolution, range.may_be_nan.into()];
                let parts = parts.map(|part| builder.number(Element::F64, part));
                let name = builder.values.name(result).cloned().unwrap_or("value".into());
                builder.effect(Op::Require(Fact::Inferred, name), &[&[result], &parts[..]].concat());
            }
        }
    });
    function.values = builder.values;
}

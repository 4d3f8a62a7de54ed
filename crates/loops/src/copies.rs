//! Copies of IR that keep what the ranges have proved of it.

use ir::{Builder, Instr, Op, Region, Type, Value, Values};
use rustc_hash::FxHashMap;

pub(crate) type Names = FxHashMap<Value, Value>;

/// Visits what the instruction and its regions read.
pub(crate) fn reads(instr: &Instr, mut visit: impl FnMut(Value)) {
    instr.args.iter().for_each(|&arg| visit(arg));
    instr.regions.iter().for_each(|region| region.uses(&mut visit));
}

fn rename(values: &mut [Value], names: &Names) {
    values.iter_mut().for_each(|value| *value = names.get(value).copied().unwrap_or(*value));
}

/// A copy with values of its own, which are added to the names.
pub(crate) fn renewed(values: &mut Values, instr: &Instr, names: &mut Names) -> Instr {
    let id = values.next_instr();
    if values.is_infallible(instr.id) {
        values.mark_infallible(id);
    }
    for &value in instr.results.iter().chain(instr.regions.iter().flat_map(|region| &region.params)) {
        names.insert(value, values.add(values[value].clone()));
    }
    let regions = instr.regions.iter().map(|region| {
        let body = region.body.iter().map(|inner| renewed(values, inner, names)).collect();
        let mut copy = Region { params: region.params.clone(), body, exit: region.exit.clone() };
        [&mut copy.params, &mut copy.exit.values].into_iter().for_each(|values| rename(values, names));
        copy
    });
    let (regions, args, results) = (regions.collect(), instr.args.clone(), instr.results.clone());
    let mut copy = Instr { id, op: instr.op.clone(), args, results, regions, span: instr.span };
    [&mut copy.args[..], &mut copy.results[..]].into_iter().for_each(|values| rename(values, names));
    copy
}

/// An instruction whose checks are known to pass. It is not emitted yet.
pub(crate) fn proved(out: &mut Builder, op: impl Into<Op>, args: &[Value], ty: Type) -> Instr {
    let (id, result) = (out.values.next_instr(), out.values.add(ty));
    out.values.mark_infallible(id);
    Instr {
        id,
        op: op.into(),
        args: args.into(),
        results: [result].into(),
        regions: Vec::new(),
        span: out.span,
    }
}

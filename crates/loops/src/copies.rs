//! Moving IR after the ranges have proved things of it: what may move, and copies that keep the proofs.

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

/// Whether the run can end at the instruction, or be seen there. `trusts` accepts proofs.
pub(crate) fn may_stop(instr: &Instr, values: &Values, trusts: bool) -> bool {
    match instr.op {
        Op::If | Op::For | Op::Build => {
            instr.regions.iter().flat_map(|region| &region.body).any(|inner| may_stop(inner, values, trusts))
        }
        Op::Map(primitive)
            if values[instr.args[0]].element.is_integer()
                && primitive.definition().int.is_some_and(|rule| !rule.can_fail()) =>
        {
            false
        }
        _ => instr.op.is_effect() || instr.may_fail(values) && !(trusts && values.is_infallible(instr.id)),
    }
}

//! Brings independent sums over arrays of one shape side by side, so that one pass takes them all
//! and what they share is never stored. A value with its gradient is the usual case.

use crate::survey::is_small;
use ir::ops::{Reduce, Reduction};
use ir::{Function, Instr, Op, Region, Value, Values};
use rustc_hash::FxHashSet;
use std::borrow::Cow;

/// Sums in one pass.
const MOST_SIBLINGS: usize = 8;

fn is_total(instr: &Instr, values: &Values) -> bool {
    instr.op == Op::Reduce(Reduce { reduction: Reduction::Sum, axis: None })
        && values[instr.args[0]].element.is_real()
        && !is_small(&values[instr.args[0]])
}

/// The body in runs, each of them one instruction or several sums to be taken together.
pub(crate) fn runs<'a>(
    body: &'a [Instr],
    values: &'a Values,
    exact: bool,
) -> impl Iterator<Item = &'a [Instr]> {
    let are_siblings = move |a: &Instr, b: &Instr| {
        !exact && is_total(a, values) && is_total(b, values) && values[a.args[0]] == values[b.args[0]]
    };
    body.chunk_by(are_siblings).flat_map(|run| run.chunks(MOST_SIBLINGS))
}

pub(crate) fn gather_all(function: &mut Cow<Function>) {
    let mut totals = 0;
    function.region.walk(&mut |instr| totals += usize::from(is_total(instr, &function.values)));
    if totals >= 2 {
        let Function { region, values, .. } = function.to_mut();
        region.walk_regions_mut(0, &mut |region, _| gather(region, values));
    }
}

/// Holds each sum back, with the scalar work that needs it, for as long as only element-wise work passes it.
fn gather(region: &mut Region, values: &Values) {
    let (mut sums, mut followers) = (Vec::<Instr>::new(), Vec::new());
    let mut awaited = FxHashSet::<Value>::default();
    for instr in std::mem::take(&mut region.body) {
        let waits = instr.args.iter().any(|arg| awaited.contains(arg));
        let is_light =
            instr.op.is_elementwise() || instr.op.is_alias() || matches!(instr.op, Op::Constant(_));
        let is_sibling = is_total(&instr, values)
            && sums.first().is_none_or(|first| values[first.args[0]] == values[instr.args[0]]);
        if waits && is_light && values[instr.result()].is_scalar() {
            awaited.extend(&instr.results);
            followers.push(instr);
            continue;
        }
        if waits || !(is_light || is_sibling) {
            region.body.extend(sums.drain(..).chain(followers.drain(..)));
            awaited.clear();
        }
        if is_total(&instr, values) {
            awaited.extend(&instr.results);
            sums.push(instr);
        } else {
            region.body.push(instr);
        }
    }
    region.body.extend(sums.into_iter().chain(followers));
}

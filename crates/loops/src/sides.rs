//! Copies the element-wise work around a branch into its sides, where it fuses with theirs.
//!
//! An array that enters or leaves a side must be stored, which costs more than a few operations on each element.

use crate::copies::{Names, reads, renewed};
use crate::formula::is_slow_operation;
use crate::survey::is_small;
use cranelift_entity::SecondaryMap;
use ir::{ExitKind, Function, Instr, Op, Region, Value, Values};
use std::borrow::Cow;
use std::mem::take;

/// The instructions that are searched on either side of a branch, and those repeated for one of its operands.
const LONGEST_SEARCH: usize = 24;
const MOST_REPEATED: usize = 3;

pub(crate) fn widen_all(function: &mut Cow<Function>) {
    let mut has_candidate = false;
    function.region.walk(&mut |instr| has_candidate |= is_candidate(instr, &function.values));
    if has_candidate {
        let Function { region, values, .. } = function.to_mut();
        let mut readers = SecondaryMap::new();
        region.uses(&mut |value| readers[value] += 1);
        widen(region, values, &readers);
    }
}

fn is_fused(instr: &Instr, values: &Values) -> bool {
    instr.op.is_elementwise() && !is_small(&values[instr.result()]) && !instr.may_fail(values)
}

/// A branch to one array, which on some side is only element-wise work.
/// It holds no other branch, or a chain of `else if` would be copied once for each link.
fn is_candidate(instr: &Instr, values: &Values) -> bool {
    let is_plain = |side: &Region| {
        side.body
            .last()
            .is_some_and(|last| is_fused(last, values) && last.results[..] == side.exit.values[..])
            && side.body.iter().all(|inner| inner.op.is_elementwise() || matches!(inner.op, Op::Constant(_)))
    };
    instr.op == Op::If
        && instr.regions.iter().all(|side| side.exit.kind == ExitKind::Yield)
        && instr.regions.iter().flat_map(|side| &side.body).all(|inner| inner.op != Op::If)
        && instr.regions.iter().any(is_plain)
}

fn widen(region: &mut Region, values: &mut Values, readers: &SecondaryMap<Value, usize>) {
    let mut rest = take(&mut region.body).into_iter();
    while let Some(mut instr) = rest.next() {
        instr.regions.iter_mut().for_each(|inner| widen(inner, values, readers));
        if is_candidate(&instr, values) {
            let length = tail_length(instr.result(), rest.as_slice(), values, readers);
            let (constants, tail): (Vec<_>, Vec<_>) =
                rest.by_ref().take(length).partition(|next| matches!(next.op, Op::Constant(_)));
            region.body.extend(constants);
            let earlier = &region.body[region.body.len().saturating_sub(LONGEST_SEARCH)..];
            let result = instr.result();
            for side in &mut instr.regions {
                let (mut names, mut head) = (Names::default(), Vec::new());
                side.body.iter().for_each(|inner| {
                    reads(inner, |value| {
                        head.extend(cheap_recipe(value, earlier, values).unwrap_or_default())
                    });
                });
                head.sort_unstable();
                head.dedup();
                let own = take(&mut side.body);
                let copied = head.into_iter().map(|position| &earlier[position]).chain(&own);
                side.body.extend(copied.map(|inner| renewed(values, inner, &mut names)));
                let yielded = side.exit.values[0];
                names.insert(result, names.get(&yielded).copied().unwrap_or(yielded));
                side.body.extend(tail.iter().map(|next| renewed(values, next, &mut names)));
                side.exit.values[0] = names[&tail.last().map_or(result, Instr::result)];
            }
            instr.results[0] = tail.last().map_or(result, Instr::result);
        }
        region.body.push(instr);
    }
}

/// How many of the next instructions are element-wise work on the result, and leave only their last array to others.
fn tail_length(
    result: Value,
    next: &[Instr],
    values: &Values,
    readers: &SecondaryMap<Value, usize>,
) -> usize {
    let (mut made, mut unread, mut length) = (vec![result], readers[result], 0);
    for (position, instr) in next.iter().take(LONGEST_SEARCH).enumerate() {
        if matches!(instr.op, Op::Constant(_)) {
            continue;
        }
        let taken = instr.args.iter().filter(|arg| made.contains(arg)).count();
        if taken == 0 || !is_fused(instr, values) {
            break;
        }
        unread -= taken;
        length = if unread == 0 { position + 1 } else { length };
        unread += readers[instr.result()];
        made.push(instr.result());
    }
    length
}

/// The positions of the few cheap instructions that compute the value from one stored array.
fn cheap_recipe(mut value: Value, earlier: &[Instr], values: &Values) -> Option<Vec<usize>> {
    let mut recipe = Vec::new();
    while let Some(position) = earlier.iter().rposition(|instr| instr.results[..] == [value]) {
        let instr = &earlier[position];
        if !instr.op.is_elementwise() {
            break;
        }
        let mut arrays = instr.args.iter().filter(|&&arg| !values[arg].is_scalar());
        value = *arrays.next()?;
        let is_cheap = is_fused(instr, values) && !is_slow_operation(&instr.op);
        if !is_cheap || arrays.any(|&other| other != value) || recipe.len() == MOST_REPEATED {
            return None;
        }
        recipe.push(position);
    }
    Some(recipe)
}

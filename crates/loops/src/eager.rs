//! Moves element-wise work in front of the updates that part it from its operands.
//!
//! An array must be stored if its user comes after an update, since that may overwrite what it is computed from.

use crate::survey::is_small;
use ir::{Function, Instr, Region, Values};
use std::borrow::Cow;

/// How many instructions are passed at most.
const LONGEST_MOVE: usize = 64;

pub(crate) fn advance_all(function: &mut Cow<Function>) {
    let mut has_update = false;
    function.region.walk(&mut |instr| has_update |= is_update(instr, &function.values));
    if has_update {
        let Function { region, values, .. } = function.to_mut();
        region.walk_regions_mut(0, &mut |region, _| advance(region, values));
    }
}

fn is_update(instr: &Instr, values: &Values) -> bool {
    instr.op.overwrites().is_some() && !is_small(&values[instr.result()])
}

fn advance(region: &mut Region, values: &Values) {
    let is_fused = |instr: &Instr| {
        instr.op.is_elementwise() && !is_small(&values[instr.result()]) && !instr.may_fail(values)
    };
    for position in 0..region.body.len() {
        let (earlier, instr) =
            (&region.body[position.saturating_sub(LONGEST_MOVE)..position], &region.body[position]);
        if !is_fused(instr) {
            continue;
        }
        let is_operand = |other: &Instr| other.results.iter().any(|result| instr.args.contains(result));
        let Some(latest) = earlier.iter().rposition(is_operand) else { continue };
        let passed = &earlier[latest + 1..];
        let is_parted = passed.iter().any(|other| is_update(other, values));
        if is_fused(&earlier[latest]) && is_parted && passed.iter().all(|other| other.regions.is_empty()) {
            let count = passed.len();
            region.body[position - count..=position].rotate_right(1);
        }
    }
}

//! Code that a derivative runs a second time: under new names, and without printing again.

use super::writer::Writer;
use super::{Deriver, Outcome};
use ir::{Instr, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Replaces values wherever they are defined or read.
pub(super) fn rename(region: &mut Region, renamed: &FxHashMap<Value, Value>) {
    region.walk_regions_mut(0, &mut |Region { params, body, exit }, _| {
        let inside = body.iter_mut().flat_map(|instr| instr.args.iter_mut().chain(&mut instr.results));
        for value in inside.chain(params).chain(&mut exit.values) {
            *value = renamed.get(value).copied().unwrap_or(*value);
        }
    });
}

/// What the instruction reads of the values defined before it, in order and once each.
pub(super) fn reads(instr: &Instr) -> Vec<Value> {
    let mut reads = instr.args.to_vec();
    for region in &instr.regions {
        let defined = region.defined();
        region.uses(&mut |value| reads.extend((!defined.contains(&value)).then_some(value)));
    }
    let mut seen = FxHashSet::default();
    reads.retain(|&value| seen.insert(value));
    reads
}

impl Writer {
    /// Gives the region's instructions new identities, and notes the values that take the place of their own.
    pub fn renew(&mut self, region: &mut Region, renamed: &mut FxHashMap<Value, Value>) {
        let mut defined = Vec::from_iter(region.defined());
        defined.sort_unstable();
        renamed.extend(defined.iter().copied().zip(self.fresh_like(&defined)));
        rename(region, renamed);
        region.walk_mut(&mut |instr| instr.id = self.values.next_instr());
    }

    pub fn copied(&mut self, region: &Region) -> Region {
        let mut copy = region.clone();
        self.renew(&mut copy, &mut FxHashMap::default());
        copy
    }
}

impl Deriver<'_> {
    /// Drops what the first run has printed and checked already.
    pub(super) fn silence(&mut self, region: &mut Region) -> Outcome<()> {
        region.body.retain(|instr| !matches!(instr.op, Op::Print(_) | Op::Check(_) | Op::Require(..)));
        for instr in &mut region.body {
            if let Op::Call(callee) = &mut instr.op {
                self.out.span = instr.span;
                *callee = self.silent_variant(*callee)?;
            }
            instr.regions.iter_mut().try_for_each(|region| self.silence(region))?;
        }
        Ok(())
    }
}

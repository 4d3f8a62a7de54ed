//! Where each value is read for the last time, so that engines can update arrays in place.

use crate::{ExitKind, Instr, InstrId, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

type Set = FxHashSet<Value>;

#[derive(Default)]
pub struct Liveness {
    /// Read by the instruction or inside it, and by nothing that can run after it.
    released: FxHashSet<(InstrId, Value)>,
    /// Read inside the instruction's regions, but defined outside them.
    captured: FxHashMap<InstrId, Set>,
}

/// Tells which stored values a use really reads; an engine that fuses sees through some values.
pub type Reads<'a> = &'a dyn Fn(Value, &mut dyn FnMut(Value));

impl Liveness {
    /// Instructions for which `is_deferred` holds read nothing where they stand.
    pub fn analyze(region: &Region, reads: Reads, is_deferred: &dyn Fn(&Instr) -> bool) -> Liveness {
        let mut analysis = Analysis { reads, is_deferred, loops: Vec::new(), result: Liveness::default() };
        analysis.find_captured(region);
        analysis.region(region, Set::default());
        analysis.result
    }

    pub fn is_released(&self, instr: &Instr, value: Value) -> bool {
        self.released.contains(&(instr.id, value))
    }

    /// What dies inside the instruction's regions, in the order of the values' numbers.
    pub fn released_inside(&self, instr: &Instr) -> Vec<Value> {
        let captured = self.captured.get(&instr.id).into_iter().flatten().copied();
        let mut released: Vec<Value> = captured.filter(|&value| self.is_released(instr, value)).collect();
        released.sort_unstable();
        released
    }

    /// Whether an operand is the instruction's to overwrite: not even its own regions read it.
    pub fn is_consumed(&self, instr: &Instr, value: Value) -> bool {
        self.is_released(instr, value)
            && !self.captured.get(&instr.id).is_some_and(|set| set.contains(&value))
    }
}

struct Analysis<'a> {
    reads: Reads<'a>,
    is_deferred: &'a dyn Fn(&Instr) -> bool,
    /// For each enclosing loop, what is live after it and what is live at the start of a pass.
    loops: Vec<(Set, Set)>,
    result: Liveness,
}

impl Analysis<'_> {
    /// Returns what is live on entry, given what is live where a `yield` leads.
    fn region(&mut self, region: &Region, after: Set) -> Set {
        let target = |depth: usize| &self.loops[self.loops.len() - 1 - depth];
        let mut live = match region.exit.kind {
            ExitKind::Yield => after,
            ExitKind::Break(depth) => target(depth).0.clone(),
            ExitKind::Continue(depth) => target(depth).1.clone(),
            ExitKind::Return => Set::default(),
        };
        region.exit.values.iter().for_each(|&value| (self.reads)(value, &mut |read| _ = live.insert(read)));
        for instr in region.body.iter().rev() {
            if !(self.is_deferred)(instr) {
                self.instr(instr, &mut live);
            }
        }
        region.params.iter().for_each(|param| _ = live.remove(param));
        live
    }

    fn instr(&mut self, instr: &Instr, live: &mut Set) {
        instr.results.iter().for_each(|result| _ = live.remove(result));
        let mut read = Vec::new();
        instr.args.iter().for_each(|&arg| (self.reads)(arg, &mut |value| read.push(value)));
        let captured = self.result.captured.remove(&instr.id).unwrap_or_default();
        let dying = read.iter().chain(&captured).filter(|value| !live.contains(value));
        self.result.released.extend(dying.map(|&value| (instr.id, value)));
        if !instr.regions.is_empty() {
            let before = self.regions(instr, live, &captured);
            // An exit from inside can lead to a place where more is live than after the instruction.
            let mut captured = captured;
            captured.extend(before.iter().filter(|value| !live.contains(value)));
            self.result.captured.insert(instr.id, captured);
            live.extend(before);
        }
        live.extend(read);
    }

    fn regions(&mut self, instr: &Instr, live: &Set, captured: &Set) -> Set {
        // Nothing inside asks about the other live values, and there may be very many.
        let after: Set = captured.iter().copied().filter(|value| live.contains(value)).collect();
        if instr.op.takes_yield() {
            return instr.regions.iter().flat_map(|region| self.region(region, after.clone())).collect();
        }
        let mut each_pass = captured.clone();
        if instr.escapes(0) {
            each_pass.extend(self.loops.iter().flat_map(|(_, outer)| outer));
        }
        if !instr.op.is_loop() {
            return self.region(&instr.regions[0], each_pass);
        }
        self.loops.push((after, each_pass));
        let before = self.region(&instr.regions[0], Set::default());
        self.loops.pop();
        before
    }

    /// Notes what each instruction with regions captures, and returns what this region does.
    fn find_captured(&mut self, region: &Region) -> Set {
        let (reads, mut outer) = (self.reads, Set::default());
        region.exit.values.iter().for_each(|&value| reads(value, &mut |read| _ = outer.insert(read)));
        for instr in &region.body {
            instr.args.iter().for_each(|&arg| reads(arg, &mut |read| _ = outer.insert(read)));
            if !instr.regions.is_empty() {
                let captured: Set =
                    instr.regions.iter().flat_map(|inner| self.find_captured(inner)).collect();
                outer.extend(&captured);
                self.result.captured.insert(instr.id, captured);
            }
        }
        let results = region.body.iter().flat_map(|instr| &instr.results);
        region.params.iter().chain(results).for_each(|own| _ = outer.remove(own));
        outer
    }
}

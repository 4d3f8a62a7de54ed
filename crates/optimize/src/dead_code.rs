//! Removes the instructions, results and carried values that nothing needs.

use crate::cost::op_cost;
use crate::definitions::{Definitions, Effects};
use crate::report::Log;
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::{ExitKind, Function, Instr, InstrId, Op, Region, Value};

pub(crate) fn sweep_and_report(function: &mut Function, effects: &Effects, log: &mut Log) {
    let definitions = Definitions::of(&function.region);
    // What another pass made unnecessary is already in that pass's account.
    let accounted: rustc_hash::FxHashSet<_> = log.rewrites.iter().map(|rewrite| rewrite.span).collect();
    for instr in sweep(function, effects, &|_| true).1 {
        let name = instr.results.first().and_then(|&result| function.values.name(result));
        if let Some(name) = name.filter(|_| !instr.op.is_alias() && !accounted.contains(&instr.span)) {
            let saved = op_cost(&instr.op, &instr.args, &instr.results, &function.values, &definitions);
            if saved > 0.0 {
                log.record(
                    "dead code",
                    instr.span,
                    "is not computed",
                    format!("nothing needs {name}"),
                    saved,
                );
            }
        }
    }
}

/// Keeps what `may_remove` refuses. Returns the values that are needed and the instructions removed.
pub(crate) fn sweep(
    function: &mut Function,
    effects: &Effects,
    may_remove: &dyn Fn(&Instr) -> bool,
) -> (EntitySet<Value>, Vec<Instr>) {
    let (live, kept) = (EntitySet::new(), SecondaryMap::new());
    let mut sweeper =
        Sweeper { effects, may_remove, live, kept, changed: true, loops: Vec::new(), removed: Vec::new() };
    while std::mem::take(&mut sweeper.changed) {
        sweeper.mark(&function.region, None);
    }
    sweeper.remove(&mut function.region, None);
    (sweeper.live, sweeper.removed)
}

struct Sweeper<'a> {
    effects: &'a Effects,
    may_remove: &'a dyn Fn(&Instr) -> bool,
    live: EntitySet<Value>,
    kept: SecondaryMap<InstrId, bool>,
    /// Whether a loop's carried value became live, so that its body needs another look.
    changed: bool,
    /// The carried values and the results of each enclosing loop.
    loops: Vec<(Vec<Value>, Vec<Value>)>,
    removed: Vec<Instr>,
}

fn carried(instr: &Instr) -> &[Value] {
    &instr.regions[0].params[usize::from(instr.op == Op::For)..]
}

impl Sweeper<'_> {
    /// Which of the exit's values something reads. `yields` holds the results of the `if` around it.
    fn wanted(&self, region: &Region, yields: Option<&[Value]>) -> Vec<bool> {
        let target = |depth: usize| &self.loops[self.loops.len() - 1 - depth];
        let receivers = match region.exit.kind {
            ExitKind::Yield => yields,
            ExitKind::Continue(depth) => Some(&target(depth).0[..]),
            ExitKind::Break(depth) => Some(&target(depth).1[..]),
            ExitKind::Return => None,
        };
        (0..region.exit.values.len())
            .map(|at| receivers.is_none_or(|list| self.live.contains(list[at])))
            .collect()
    }

    fn mark(&mut self, region: &Region, yields: Option<&[Value]>) {
        for (&value, is_wanted) in region.exit.values.iter().zip(self.wanted(region, yields)) {
            _ = is_wanted && self.live.insert(value);
        }
        for instr in region.body.iter().rev() {
            self.kept[instr.id] = self.kept[instr.id]
                || instr.results.iter().any(|&result| self.live.contains(result))
                || !(self.may_remove)(instr)
                || self.effects.pins(instr);
            if self.kept[instr.id] && instr.op.is_loop() {
                self.mark_loop(instr);
            } else if self.kept[instr.id] {
                let yields = instr.op.takes_yield().then_some(&instr.results[..]);
                instr.regions.iter().for_each(|region| self.mark(region, yields));
                instr.args.iter().for_each(|&arg| _ = self.live.insert(arg));
            }
        }
    }

    fn mark_loop(&mut self, instr: &Instr) {
        let params = carried(instr);
        if instr.op == Op::For {
            // A carried value of a `for` is also its result, so the two stay or go together.
            for (&param, &result) in params.iter().zip(&instr.results) {
                if self.live.contains(param) || self.live.contains(result) {
                    self.live.extend([param, result]);
                }
            }
        }
        let live_count =
            |live: &EntitySet<Value>| params.iter().filter(|&&param| live.contains(param)).count();
        let before = live_count(&self.live);
        self.loops.push((params.to_vec(), instr.results.to_vec()));
        self.mark(&instr.regions[0], None);
        self.loops.pop();
        self.changed |= live_count(&self.live) > before;
        let (bounds, starts) = instr.args.split_at(instr.args.len() - params.len());
        self.live.extend(bounds.iter().copied());
        for (&param, &start) in params.iter().zip(starts) {
            _ = self.live.contains(param) && self.live.insert(start);
        }
    }

    fn remove(&mut self, region: &mut Region, yields: Option<&[Value]>) {
        let mut wanted = self.wanted(region, yields).into_iter();
        region.exit.values.retain(|_| wanted.next() == Some(true));
        self.removed.extend(region.body.extract_if(.., |instr| !self.kept[instr.id]));
        for instr in &mut region.body {
            if instr.op.is_loop() {
                let params = carried(instr).to_vec();
                self.loops.push((params.clone(), instr.results.to_vec()));
                self.remove(&mut instr.regions[0], None);
                self.loops.pop();
                for (back, _) in
                    params.iter().rev().enumerate().rev().filter(|(_, p)| !self.live.contains(**p))
                {
                    instr.args.remove(instr.args.len() - 1 - back);
                    let params = &mut instr.regions[0].params;
                    params.remove(params.len() - 1 - back);
                }
            } else {
                let yields = instr.op.takes_yield().then_some(&instr.results[..]);
                instr.regions.iter_mut().for_each(|region| self.remove(region, yields));
            }
            if instr.op.is_loop() || instr.op.takes_yield() {
                instr.results.retain(|result| self.live.contains(*result));
            }
        }
    }
}

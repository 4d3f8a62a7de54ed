//! Forward mode: each active value gets its change beside it, through any control flow.

use super::activity::{Activity, Mode, Zeros, carried, picked, starts};
use super::writer::Change;
use super::{Deriver, Outcome};
use ir::{ExitKind, Instr, Op, Region, Value};
use rustc_hash::FxHashMap;
use std::mem::{replace, take};

impl Deriver<'_> {
    /// Emits the region at the point. Returns its values, then their changes.
    pub(super) fn jvp(
        &mut self,
        mut region: Region,
        point: &[Value],
        seeds: &[Change],
        zeros: Zeros,
    ) -> Outcome<Vec<Value>> {
        self.out.define(&region.params, point);
        let everything = vec![true; region.exit.values.len()];
        self.push_forward(&mut region, seeds, &everything, zeros)?;
        self.out.extend(region.body);
        Ok(region.exit.values)
    }

    /// Makes the region also give the changes of the `wanted` values, for these of its parameters.
    pub(super) fn push_forward(
        &mut self,
        region: &mut Region,
        seeds: &[Change],
        wanted: &[bool],
        zeros: Zeros,
    ) -> Outcome<()> {
        region.walk(&mut |instr| self.out.learn(instr));
        let seeded = region.params.iter().zip(seeds).filter_map(|(&param, &seed)| Some((param, seed?)));
        let changes: FxHashMap<Value, Value> = seeded.collect();
        let varied: Vec<Value> = changes.keys().copied().collect();
        let activity = Activity::of(region, &varied, &self.out.values, Mode::Forward, zeros);
        Forward { deriver: self, activity, changes, loops: Vec::new(), returns: wanted }
            .region(region, wanted)
    }
}

struct Forward<'a, 'b> {
    deriver: &'a mut Deriver<'b>,
    activity: Activity,
    changes: FxHashMap<Value, Value>,
    /// Which carried values and which results of each enclosing loop have changes.
    loops: Vec<(Vec<bool>, Vec<bool>)>,
    returns: &'a [bool],
}

impl Forward<'_, '_> {
    fn change(&self, value: Value) -> Change {
        self.changes.get(&value).copied().filter(|_| self.activity.is_active(value))
    }

    fn spelled(&mut self, values: &[Value], mask: &[bool]) -> Vec<Value> {
        let spell = |value| {
            let change = self.change(value);
            self.deriver.out.spelled(change, value)
        };
        picked(values, mask).into_iter().map(spell).collect()
    }

    /// New values, to be the changes of those at which the mask holds.
    fn declare(&mut self, values: &[Value], mask: &[bool]) -> Vec<Value> {
        let values = picked(values, mask);
        let changes = self.deriver.out.fresh_like(&values);
        self.changes.extend(values.into_iter().zip(changes.iter().copied()));
        changes
    }

    fn region(&mut self, region: &mut Region, yields: &[bool]) -> Outcome<()> {
        self.deriver.out.open();
        take(&mut region.body).into_iter().try_for_each(|instr| self.instr(instr))?;
        let target = |depth: usize| &self.loops[self.loops.len() - 1 - depth];
        let mask = match region.exit.kind {
            ExitKind::Yield => yields,
            ExitKind::Continue(depth) => &target(depth).0,
            ExitKind::Break(depth) => &target(depth).1,
            ExitKind::Return => self.returns,
        }
        .to_vec();
        let changes = self.spelled(&region.exit.values, &mask);
        region.exit.values.extend(changes);
        region.body = self.deriver.out.take();
        Ok(())
    }

    fn instr(&mut self, mut instr: Instr) -> Outcome<()> {
        let mut wanted = self.activity.mask(&instr.results);
        self.deriver.out.span = instr.span;
        match instr.op {
            _ if !wanted.contains(&true) && !instr.escapes(0) => {}
            Op::If | Op::Recording => {
                instr.regions.iter_mut().try_for_each(|region| self.region(region, &wanted))?;
                instr.results.extend(self.declare(&instr.results, &wanted));
            }
            Op::For | Op::Loop => {
                let mut changing = self.activity.mask(carried(&instr));
                if self.deriver.out.types(carried(&instr)) == self.deriver.out.types(&instr.results) {
                    changing.iter_mut().zip(&wanted).for_each(|(changes, also)| *changes |= also);
                    wanted = changing.clone();
                }
                let (first, params) =
                    (self.spelled(starts(&instr), &changing), self.declare(carried(&instr), &changing));
                instr.args.extend(first);
                instr.regions[0].params.extend(params);
                instr.results.extend(self.declare(&instr.results, &wanted));
                self.loops.push((changing, wanted));
                self.region(&mut instr.regions[0], &[])?;
                self.loops.pop();
            }
            // A `build` gives one array, so the changes take one of their own.
            Op::Build => {
                let original = self.deriver.out.copied(&instr.regions[0]);
                let mut region = replace(&mut instr.regions[0], original);
                self.deriver.silence(&mut region)?;
                self.region(&mut region, &wanted)?;
                region.exit.values.remove(0);
                let (built, out) = (instr.result(), &mut self.deriver.out);
                out.span = instr.span;
                out.push(instr);
                let types = out.types(&[built]);
                self.changes.insert(built, out.emit(Op::Build, &[], &types, vec![region])[0]);
                return Ok(());
            }
            Op::Call(callee) => {
                let changing: Vec<bool> = instr.args.iter().map(|&arg| self.change(arg).is_some()).collect();
                let (variant, results) = self.deriver.forward_variant(callee, &changing)?;
                instr.op = Op::Call(variant);
                instr.args.extend(self.spelled(&instr.args, &changing));
                instr.results.extend(self.declare(&instr.results, &results));
            }
            _ => return self.operation(instr, &wanted),
        }
        self.deriver.out.push(instr);
        Ok(())
    }

    fn operation(&mut self, instr: Instr, wanted: &[bool]) -> Outcome<()> {
        let given: Vec<Change> = instr.args.iter().map(|&arg| self.change(arg)).collect();
        let out = &mut self.deriver.out;
        out.push_varied(instr.clone(), &given);
        if given.iter().any(Option::is_some) {
            out.zeros = self.activity.zeros(&instr.args);
            let changes = instr.results.iter().zip(out.changes(&instr, &given, wanted)?);
            self.changes.extend(changes.filter_map(|(&result, change)| Some((result, change?))));
        }
        Ok(())
    }
}

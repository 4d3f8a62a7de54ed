//! Reverse mode over a region, and through branches.
//!
//! A region is walked from its end. Its backward code is written at once, reading the forward values
//! by their own names; where those are out of scope, `residuals` then decides how they get there.
//! Invariant: an array's adjoint is threaded through every region, so reading an element costs O(1).

use super::activity::{Activity, Mode, Zeros};
use super::residuals::Frequencies;
use super::transpose::{Adjoints, pull_back};
use super::writer::Change;
use super::{Deriver, Outcome};
use ir::ops::{Indexing, Primitive};
use ir::{ExitKind, Instr, Op, Region, Value};
use std::mem::take;

/// Residuals of a branch in a loop beyond this many elements go on a tape, so that other passes store nothing.
const MOST_ELEMENTS_YIELDED: usize = 64;
/// How many instructions before an update are searched for the read that it adds to.
const LONGEST_INCREMENT: usize = 256;

impl Deriver<'_> {
    /// Emits the region at the point. Returns its values, then the gradient of their weighted sum.
    pub(super) fn vjp(
        &mut self,
        mut region: Region,
        point: &[Value],
        weights: &[Change],
        zeros: Zeros,
    ) -> Outcome<Vec<Value>> {
        self.out.define(&region.params, point);
        self.recorded(|this| {
            let params = region.params.clone();
            let mut reverse = Reverse::new(this, &mut region, &params, &[], zeros);
            reverse.deriver.out.open();
            reverse.sweep(&mut region, weights)?;
            let gradient = reverse.spelled(&params);
            let backward = this.out.take();
            this.out.extend(region.body);
            this.out.extend(backward);
            Ok([region.exit.values, gradient].concat())
        })
    }
}

pub(super) struct Reverse<'a, 'b> {
    pub deriver: &'a mut Deriver<'b>,
    pub activity: Activity,
    pub adjoints: Adjoints,
    pub frequencies: Frequencies,
}

impl<'a, 'b> Reverse<'a, 'b> {
    /// Prepares the region. `varied` parameters have adjoints, and `recurring` ones differ from call to call.
    pub fn new(
        deriver: &'a mut Deriver<'b>,
        region: &mut Region,
        varied: &[Value],
        recurring: &[Value],
        zeros: Zeros,
    ) -> Self {
        let out = &mut deriver.out;
        let activity = Activity::of(region, varied, &out.values, Mode::Reverse, zeros);
        out.straighten(region, &activity);
        region.walk(&mut |instr| out.learn(instr));
        let activity = Activity::of(region, varied, &out.values, Mode::Reverse, zeros);
        Reverse { deriver, activity, adjoints: Adjoints::default(), frequencies: Frequencies::new(recurring) }
    }

    pub fn owe(&mut self, values: &[Value], changes: &[Change]) -> Outcome<()> {
        for (&value, &change) in values.iter().zip(changes) {
            if self.activity.is_active(value) {
                self.adjoints.add(&mut self.deriver.out, self.activity.source(value), change)?;
            }
        }
        Ok(())
    }

    /// Takes the adjoints of these values.
    pub fn spelled(&mut self, values: &[Value]) -> Vec<Value> {
        let adjoint = |&value: &Value| self.adjoints.take(self.activity.source(value));
        let adjoints: Vec<Change> = values.iter().map(adjoint).collect();
        adjoints.into_iter().zip(values).map(|(it, &like)| self.deriver.out.spelled(it, like)).collect()
    }

    /// Emits the backward code of a region, and makes the region keep what that needs of those inside it.
    pub fn sweep(&mut self, region: &mut Region, weights: &[Change]) -> Outcome<()> {
        self.frequencies.note(&region.body);
        self.owe(&region.exit.values, weights)?;
        let (mut earlier, mut forward) = (take(&mut region.body), Vec::new());
        while let Some(instr) = earlier.pop() {
            forward.extend(self.instr(instr, &earlier)?.into_iter().rev());
        }
        forward.reverse();
        region.body = forward;
        Ok(())
    }

    /// Returns what takes the instruction's place in the forward code.
    fn instr(&mut self, mut instr: Instr, earlier: &[Instr]) -> Outcome<Vec<Instr>> {
        let weights: Vec<Change> = instr.results.iter().map(|&result| self.adjoints.take(result)).collect();
        if weights.iter().all(Option::is_none) {
            return Ok(vec![instr]);
        }
        self.deriver.out.span = instr.span;
        match instr.op {
            Op::For | Op::Loop => return self.repeat(instr, &weights),
            Op::Recording => {
                let mut region = instr.regions.remove(0);
                self.sweep(&mut region, &weights)?;
                let out = &mut self.deriver.out;
                out.open();
                out.extend(region.body);
                out.define(&instr.results, &region.exit.values);
                return Ok(out.take());
            }
            Op::If => self.branch(&mut instr, &weights)?,
            Op::Build => self.build(&mut instr, weights[0].expect("it has one result"))?,
            Op::Call(callee) => self.call(&mut instr, callee, &weights)?,
            // The old part passes through, which saves clearing its adjoint only to add it back.
            Op::Index(Indexing::Update(ref subscripts))
                if let Some(sum) = self.increment(&instr, earlier) =>
            {
                let (out, weight) = (&mut self.deriver.out, weights[0].expect("it has one result"));
                let part = out.ty(sum.result()).clone();
                let mut share = out.read(weight, subscripts, &instr.args[1..instr.args.len() - 1], part);
                if sum.op == Primitive::Subtract.into() {
                    share = out.subtract(None, share);
                }
                self.owe(&[sum.args[1], instr.args[0]], &[share, Some(weight)])?;
            }
            _ => {
                let owner = |&arg: &Value| self.activity.is_active(arg).then(|| self.activity.source(arg));
                let owners: Vec<_> = instr.args.iter().map(owner).collect();
                self.deriver.out.zeros = self.activity.zeros(&instr.results);
                let out = &mut self.deriver.out;
                out.open();
                out.push_varied(instr.clone(), &owners);
                let forward = out.take();
                self.frequencies.note(&forward);
                pull_back(out, &mut self.adjoints, &instr, &owners, &weights)?;
                return Ok(forward);
            }
        }
        Ok(vec![instr])
    }

    /// The sum or difference, where the update is `a[i] += v` or `a[i] -= v`.
    fn increment<'c>(&self, update: &Instr, earlier: &'c [Instr]) -> Option<&'c Instr> {
        let definition =
            |value: Value| earlier.iter().rev().take(LONGEST_INCREMENT).find(|it| it.results[..] == [value]);
        let (out, (&part, place)) = (&self.deriver.out, update.args.split_last()?);
        let sum =
            definition(part).filter(|it| matches!(it.op, Op::Map(Primitive::Add | Primitive::Subtract)))?;
        let read = definition(sum.args[0])?;
        let is_same = |(&a, &b): (&Value, &Value)| {
            a == b || out.whole_constant(a).is_some_and(|index| out.whole_constant(b) == Some(index))
        };
        let reads_it = matches!((&read.op, &update.op),
            (Op::Index(Indexing::Read(a)), Op::Index(Indexing::Update(b))) if a == b);
        let fits = sum.args.iter().all(|&term| out.shape(term) == out.shape(part));
        (reads_it && fits && read.args.iter().zip(place).all(is_same)).then_some(sum)
    }

    /// The values from outside whose adjoints the instruction's regions add to.
    pub fn captured(&self, instr: &Instr) -> Vec<Value> {
        let mut captured = Vec::new();
        for region in &instr.regions {
            let defined = region.defined();
            region.uses(&mut |value| {
                let source = self.activity.source(value);
                let is_owed = self.activity.is_active(value) && self.activity.is_active(source);
                captured.extend((is_owed && !defined.contains(&source)).then_some(source));
            });
        }
        captured.sort_unstable();
        captured.dedup();
        captured
    }

    pub fn resume(&mut self, values: &[Value], adjoints: &[Value]) {
        self.adjoints.0.extend(values.iter().copied().zip(adjoints.iter().copied()));
    }

    fn branch(&mut self, instr: &mut Instr, weights: &[Change]) -> Outcome<()> {
        let captured = self.captured(instr);
        let before: Vec<Change> = captured.iter().map(|&value| self.adjoints.take(value)).collect();
        let mut sides = Vec::new();
        for side in 0..2 {
            self.owe(&captured, &before)?;
            self.deriver.out.open();
            self.sweep(&mut instr.regions[side], weights)?;
            self.deriver.out.span = instr.span;
            let after = self.spelled(&captured);
            let mut backward = self.deriver.out.close(Vec::new(), ExitKind::Yield, after);
            let plan = self.plan(&instr.regions[side], &[], &mut backward);

            let out = &mut self.deriver.out;
            let elements: usize = plan.stored.iter().map(|&value| out.shape(value).elements()).sum();
            let is_taped = self.frequencies.here > 1.0 && elements > MOST_ELEMENTS_YIELDED;
            out.open();
            let kept = if is_taped { vec![out.record(None, &plan.stored)] } else { plan.stored.clone() };
            instr.regions[side].body.extend(out.take());
            instr.regions[side].exit.values.extend(&kept);
            out.open();
            instr.regions[1 - side].exit.values.extend(kept.iter().map(|&like| out.spelled(None, like)));
            instr.regions[1 - side].body.extend(out.take());
            let results = out.fresh_like(&kept);
            instr.results.extend(results.iter().copied());

            out.open();
            let restored = if is_taped { out.pop(results[0], &plan.stored).split_off(1) } else { results };
            let exit = self.deriver.replay(plan, &restored, backward)?;
            sides.push(self.deriver.out.close(Vec::new(), ExitKind::Yield, exit));
        }
        let types = self.deriver.out.types(&captured);
        let after = self.deriver.out.emit(Op::If, &instr.args, &types, sides);
        self.resume(&captured, &after);
        Ok(())
    }
}

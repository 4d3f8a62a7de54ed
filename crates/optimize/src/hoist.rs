//! Moves the work that a loop does not change, factorizations included, in front of the loop.
//!
//! Invariant: no run fails that would not have. So work that can fail moves only from places that
//! the first pass is sure to reach, and goes under a test that the loop makes a first pass.

use crate::cost::op_cost;
use crate::definitions::{Definitions, Effects};
use crate::inline::Copier;
use crate::report::Log;
use ir::ops::Arrange;
use ir::{Builder, Comparison, Element, Exit, ExitKind, Function, Instr, Op, Region, Value};
use rustc_hash::FxHashSet;
use std::mem::take;

pub(crate) fn hoist(function: &mut Function, effects: &Effects, strict: bool, log: Option<&mut Log>) {
    let definitions = Definitions::of(&function.region);
    let mut hoister =
        Hoister { builder: Builder::new(take(&mut function.values)), definitions, effects, strict, log };
    hoister.region(&mut function.region);
    function.values = hoister.builder.values;
}

struct Hoister<'a, 'b> {
    builder: Builder,
    definitions: Definitions,
    effects: &'a Effects,
    /// Whether a run that fails must first print all that the text does.
    strict: bool,
    log: Option<&'a mut Log<'b>>,
}

/// Whether the first pass reaches the instructions being looked at.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Surely,
    /// If the bounds of the `for` differ, or the test that starts the `while` holds.
    IfEntered,
    Perhaps,
}

fn reads_any(instr: &Instr, values: &FxHashSet<Value>) -> bool {
    let mut found = instr.args.iter().any(|arg| values.contains(arg));
    instr.regions.iter().for_each(|region| region.uses(&mut |value| found |= values.contains(&value)));
    found
}

/// For `if c { } else { break }` or its opposite, the value of `c` that stays in the loop.
fn staying_condition(instr: &Instr) -> Option<bool> {
    let stays =
        instr.regions.iter().position(|branch| branch.exit.kind == ExitKind::Yield && branch.body.is_empty());
    stays.filter(|_| instr.op == Op::If).map(|branch| branch == 0)
}

impl Hoister<'_, '_> {
    fn region(&mut self, region: &mut Region) {
        self.builder.open();
        for mut instr in take(&mut region.body) {
            instr.regions.iter_mut().for_each(|region| self.region(region));
            if instr.op.is_loop() || instr.op == Op::Build {
                self.empty_out(&mut instr);
            }
            self.builder.push(instr);
        }
        region.body = self.builder.take();
    }

    fn empty_out(&mut self, looping: &mut Instr) {
        let mut reach = match self.definitions.trips(looping, &self.builder.values) {
            Some(0.0) => return,
            None if looping.op == Op::For => Reach::IfEntered,
            _ => Reach::Surely,
        };
        let mut varying: FxHashSet<Value> = looping.regions[0].params.iter().copied().collect();
        let (mut kept, mut guarded, mut guarded_values) =
            (Vec::<Instr>::new(), Vec::new(), FxHashSet::default());
        let (mut test, mut follows_effect) = (None, false);
        for instr in take(&mut looping.regions[0].body) {
            // What the program prints before a failed assertion is how its author finds the cause.
            let is_movable_check = match instr.op {
                Op::Check(_) => !follows_effect,
                _ => matches!(instr.op, Op::Require(..)),
            };
            let is_pinned = self.effects.pins(&instr);
            let needs_guard = instr.may_fail(&self.builder.values) || reads_any(&instr, &guarded_values);
            if (is_pinned && !is_movable_check)
                || reads_any(&instr, &varying)
                || (needs_guard && (reach == Reach::Perhaps || (follows_effect && self.strict)))
            {
                if instr.escapes(0) {
                    let is_first_test =
                        looping.op == Op::Loop && !kept.iter().any(|kept| self.effects.pins(kept));
                    let stays = staying_condition(&instr).filter(|_| is_first_test);
                    test = stays.map(|stays| (kept.len(), instr.args[0], stays)).or(test);
                    reach = if stays.is_some() { Reach::IfEntered } else { Reach::Perhaps };
                }
                follows_effect |= self.effects.acts(&instr);
                varying.extend(&instr.results);
                kept.push(instr);
                continue;
            }
            self.report(&instr);
            if needs_guard && reach == Reach::IfEntered {
                guarded_values.extend(&instr.results);
                guarded.push(instr);
            } else {
                self.builder.push(instr);
            }
        }
        looping.regions[0].body = kept;
        if !guarded.is_empty() {
            self.builder.span = looping.span;
            let (entered, stays) = match test {
                Some((length, condition, stays)) => (self.first_test(looping, length, condition), stays),
                None => (self.builder.apply(Op::Compare(Comparison::Less), &looping.args[..2]), true),
            };
            self.guard(entered, stays, guarded, &mut looping.regions[0]);
        }
    }

    /// Evaluates the condition of a `while`, its first `length` instructions, on the starting values.
    fn first_test(&mut self, looping: &Instr, length: usize, condition: Value) -> Value {
        let region = &looping.regions[0];
        let exit = Exit { kind: ExitKind::Yield, values: vec![condition] };
        let mut copier = Copier::new(None, &region.params, &looping.args);
        let copy = copier.copy(&mut self.builder.values, &[], &region.body[..length], &exit);
        copy.body.into_iter().for_each(|instr| self.builder.push(instr));
        copy.exit.values[0]
    }

    fn guard(&mut self, entered: Value, stays: bool, body: Vec<Instr>, rest: &mut Region) {
        let mut used = FxHashSet::default();
        rest.uses(&mut |value| _ = used.insert(value));
        let mut values: Vec<Value> = body.iter().flat_map(|instr| instr.results.clone()).collect();
        values.retain(|value| used.contains(value));
        let types = self.builder.types(&values);
        self.builder.open();
        let unread = types.iter().map(|ty| self.builder.typed(Arrange::Zeros, &[], ty.clone())).collect();
        let skipped = self.builder.close(Vec::new(), ExitKind::Yield, unread);
        let taken =
            Region { params: Vec::new(), body, exit: Exit { kind: ExitKind::Yield, values: values.clone() } };
        let branches = if stays { vec![taken, skipped] } else { vec![skipped, taken] };
        debug_assert_eq!(self.builder.ty(entered).element, Element::Bool);
        let results = self.builder.emit(Op::If, &[entered], &types, branches);
        let renamed: rustc_hash::FxHashMap<_, _> = values.into_iter().zip(results).collect();
        let rename = |value: &mut Value| *value = renamed.get(value).copied().unwrap_or(*value);
        rest.walk_mut(&mut |instr| instr.args.iter_mut().for_each(rename));
        rest.walk_regions_mut(0, &mut |region, _| region.exit.values.iter_mut().for_each(rename));
    }

    fn report(&mut self, instr: &Instr) {
        let Some(log) = &mut self.log else { return };
        let saved = op_cost(&instr.op, &instr.args, &instr.results, &self.builder.values, &self.definitions);
        if saved > 0.0 {
            let change = match instr.op {
                Op::Linear(ir::ops::Linear::Factor(_)) => "uses a factorization made once, before the loop",
                _ => "has work that is done once, before the loop",
            };
            log.record("hoist", instr.span, change, "the loop changes none of its operands", saved);
        }
    }
}

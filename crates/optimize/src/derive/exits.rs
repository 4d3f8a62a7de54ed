//! Removes `break`, `continue` and `return`, so that each region can be run backward from its end.
//!
//! Afterwards every branch yields. A `for` runs all its passes, and any other loop has one exit: a
//! test that breaks with the values that the pass began with. Other ways out become a number,
//! which is yielded along with slots for their values. Loops that need no derivative stay as they are.

use super::activity::{Activity, carried, starts};
use super::choice::Choice;
use super::writer::Writer;
use ir::ops::Primitive;
use ir::{Comparison, Exit, ExitKind, Instr, Op, Region, Value};
use std::mem::take;

/// The ways out of a region.
type Ways = Choice<ExitKind>;

impl Ways {
    fn add_all(&mut self, region: &Region, out: &Writer) {
        let Exit { kind, values } = &region.exit;
        if *kind != ExitKind::Yield && !self.has(*kind) {
            self.add(*kind, out.types(values));
        }
        let branches = region.body.iter().filter(|instr| instr.op == Op::If);
        branches.flat_map(|instr| &instr.regions).for_each(|side| self.add_all(side, out));
    }
}

impl Writer {
    /// Makes the body of a derivative or of a function reach its end, and yield there.
    pub fn straighten(&mut self, region: &mut Region, activity: &Activity) {
        self.straighten_loops(region, activity);
        if region.body.iter().any(|instr| instr.escapes(0)) {
            let mut ways = Ways::new();
            ways.add_all(region, self);
            self.open();
            let state = self.flatten(take(&mut region.body), take(&mut region.exit), &ways);
            (region.body, region.exit.values) = (self.take(), ways.values(0, &state));
        }
        region.exit.kind = ExitKind::Yield;
    }

    fn straighten_loops(&mut self, region: &mut Region, activity: &Activity) {
        self.open();
        for mut instr in take(&mut region.body) {
            let matters = activity.any(&instr.results) || instr.escapes(0);
            if matters {
                instr.regions.iter_mut().for_each(|region| self.straighten_loops(region, activity));
            }
            if matters && instr.op.is_loop() && !is_straight(&instr) {
                self.straighten_loop(instr);
            } else {
                self.push(instr);
            }
        }
        region.body = self.take();
    }

    fn straighten_loop(&mut self, mut instr: Instr) {
        self.span = instr.span;
        let mut ways = Ways::new();
        ways.add(ExitKind::Continue(0), self.types(carried(&instr)));
        ways.add_all(&instr.regions[0], self);
        let Region { body, exit, .. } = &mut instr.regions[0];
        let (body, exit) = (take(body), take(exit));
        if instr.op == Op::For && ways.keys().len() == 1 {
            self.open();
            let state = self.flatten(body, exit, &ways);
            instr.regions[0] =
                self.close(take(&mut instr.regions[0].params), ExitKind::Continue(0), ways.values(0, &state));
            return self.push(instr);
        }
        ways.add(ExitKind::Break(0), self.types(&instr.results));
        let mut first = ways.state(self, ExitKind::Continue(0), starts(&instr));
        let counter = (instr.op == Op::For).then(|| instr.regions[0].params[0]);
        let mut params = self.fresh_like(&first);
        first.extend(counter.map(|_| instr.args[0]));
        params.extend(counter);

        self.open();
        let mut is_done = self.compare_with(Comparison::NotEqual, params[0], 0.0);
        if let Some(counter) = counter {
            let is_past = self.apply(Op::Compare(Comparison::GreaterOrEqual), &[counter, instr.args[1]]);
            is_done = self.binary(Primitive::BitOr, is_done, is_past);
        }
        self.leave_if(is_done, ExitKind::Break(0), params.clone());
        self.define(carried(&instr), &ways.values(0, &params));
        let mut next = self.flatten(body, exit, &ways);
        self.span = instr.span;
        let one = self.int(1);
        next.extend(counter.map(|counter| self.binary(Primitive::WrappingAdd, counter, one)));
        let (region, types) = (self.close(params, ExitKind::Continue(0), next), self.types(&first));
        let state = self.emit(Op::Loop, &first, &types, vec![region]);

        for (way, kind) in ways.keys().into_iter().enumerate() {
            let outer = match kind {
                ExitKind::Break(0) | ExitKind::Continue(0) => continue,
                ExitKind::Break(depth) => ExitKind::Break(depth - 1),
                ExitKind::Continue(depth) => ExitKind::Continue(depth - 1),
                kind => kind,
            };
            let is_taken = self.compare_with(Comparison::Equal, state[0], way as f64);
            self.leave_if(is_taken, outer, ways.values(way, &state));
        }
        self.define(&instr.results, &ways.values(ways.number(ExitKind::Break(0)), &state));
    }

    fn leave_if(&mut self, condition: Value, kind: ExitKind, values: Vec<Value>) {
        let leaving = Region { exit: Exit { kind, values }, ..Region::default() };
        self.emit(Op::If, &[condition], &[], vec![leaving, Region::default()]);
    }

    /// Emits a body in which only branches escape. Returns the number of the way out, then the slots.
    fn flatten(&mut self, mut body: Vec<Instr>, exit: Exit, ways: &Ways) -> Vec<Value> {
        let mut rest = body.split_off(body.iter().position(|instr| instr.escapes(0)).unwrap_or(body.len()));
        self.extend(body);
        if rest.is_empty() {
            return ways.state(self, exit.kind, &exit.values);
        }
        let Instr { args, results, regions: mut sides, span, .. } = rest.remove(0);
        let (mut condition, stays) = (args[0], |side: &Region| side.exit.kind == ExitKind::Yield);
        self.span = span;
        if sides.iter().all(stays) {
            // The rest cannot move into both sides, so a second branch holds it.
            let mut inner = ways.clone();
            inner.add(ExitKind::Yield, self.types(&results));
            let (way, state) = (inner.number(ExitKind::Yield), self.flat_branch(condition, sides, &inner));
            condition = self.compare_with(Comparison::Equal, state[0], way as f64);
            self.open();
            self.define(&results, &inner.values(way, &state));
            let next = self.flatten(rest, exit, ways);
            let (staying, types) = (self.close(Vec::new(), ExitKind::Yield, next), ways.state_types());
            let leaving = Exit { kind: ExitKind::Yield, values: state[..types.len()].to_vec() };
            let sides = vec![staying, Region { exit: leaving, ..Region::default() }];
            return self.emit(Op::If, &[condition], &types, sides).to_vec();
        }
        if let Some(side) = sides.iter_mut().find(|side| stays(side)) {
            self.open();
            self.define(&results, &side.exit.values);
            side.body.extend(self.take().into_iter().chain(rest));
            side.exit = exit;
        }
        self.flat_branch(condition, sides, ways)
    }

    fn flat_branch(&mut self, condition: Value, sides: Vec<Region>, ways: &Ways) -> Vec<Value> {
        let flat = |side: Region| {
            self.open();
            let state = self.flatten(side.body, side.exit, ways);
            self.close(Vec::new(), ExitKind::Yield, state)
        };
        let sides = sides.into_iter().map(flat).collect();
        self.emit(Op::If, &[condition], &ways.state_types(), sides).to_vec()
    }
}

fn is_straight(looping: &Instr) -> bool {
    let region = &looping.regions[0];
    let is_test = |instr: &Instr| {
        let has = |kind: ExitKind, values: &[Value]| {
            instr
                .regions
                .iter()
                .any(|it| it.body.is_empty() && it.exit.kind == kind && it.exit.values == values)
        };
        has(ExitKind::Yield, &[]) && has(ExitKind::Break(0), &region.params)
    };
    let exits: Vec<&Instr> = region.body.iter().filter(|instr| instr.escapes(0)).collect();
    region.exit.kind == ExitKind::Continue(0)
        && if looping.op == Op::For { exits.is_empty() } else { matches!(exits[..], [only] if is_test(only)) }
}

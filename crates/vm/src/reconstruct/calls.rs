//! RRVM's functions, which have no frames: they share the stack and the tape with their callers.
//!
//! Most are inlined, so that what they share stays values. One that calls itself in one place becomes two
//! loops, down the calls and back up. The rest become functions that take and give the pointers.

use super::merge::{Form, Held, Place, Position};
use super::track::Track;
use super::{Body, Flow, Role, Walk};
use crate::parse::Assembly;
use crate::statement::{Action, Statement};
use ir::spelling::{Outcome, refusal};
use ir::{Builder, Comparison, Element, ExitKind, Function, FunctionId, Op, Type};

const MAX_CALLS: i64 = 100_000;
/// The statements that all the copies of one function may have; and those of a function that is called once.
const MOST_COPIED: usize = 2_000;
const MOST_MOVED: usize = 50_000;

#[derive(Clone, Default)]
pub(super) struct Func {
    /// Unless it is a function in the IR: its statements, with those of the functions inlined in it.
    inlined_size: Option<usize>,
    /// Whether its call of itself becomes loops.
    loops: bool,
    returns_early: bool,
    /// The tape pointer on entry.
    entry: Option<Form>,
    /// The tape pointer, the height of the saved pointers and the result, once some path returns.
    exit: Option<[Form; 3]>,
}

/// A call that is being inlined.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    func: usize,
    pub height: Position,
    /// The loops that were open at the call. If a `ret` leaves a loop, it is the next one.
    pub scopes: usize,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Straight,
    /// In a loop that a `ret` ends.
    Descending,
    /// In the loop that finishes the calls, one in each pass.
    Ascending,
}

/// What follows a function's call of itself, from the innermost block outward, unless the call is in a loop.
fn after_call(body: &[Statement], func: usize) -> Option<Vec<&[Statement]>> {
    body.iter().enumerate().find_map(|(position, statement)| {
        let mut rest = match &statement.action {
            Action::Call(callee) if *callee == func => Vec::new(),
            Action::If(sides) => sides.iter().find_map(|side| after_call(side, func))?,
            _ => return None,
        };
        rest.push(&body[position + 1..]);
        Some(rest)
    })
}

fn count(body: &[Statement], mut weigh: impl FnMut(&Action) -> usize) -> usize {
    let mut total = 0usize;
    body.iter()
        .for_each(|statement| statement.walk(&mut |action| total = total.saturating_add(weigh(action))));
    total
}

/// Decides which functions are inlined, callees first. A call that closes a cycle keeps its callee a function.
pub(super) fn survey(assembly: &Assembly) -> Outcome<Vec<Func>> {
    let bodies = || assembly.funcs.iter().map(|(_, body)| body).chain([&assembly.main]);
    let (mut callees, mut calls) =
        (vec![Vec::new(); assembly.funcs.len() + 1], vec![0usize; assembly.funcs.len()]);
    for (caller, body) in bodies().enumerate() {
        count(body, |action| {
            if let Action::Call(callee) = *action {
                callees[caller].push(callee);
                calls[callee] += usize::from(callee != caller);
            }
            0
        });
    }
    let mut funcs = vec![Func::default(); assembly.funcs.len()];
    let (mut is_open, mut is_seen, mut closes_cycle) =
        (vec![false; callees.len()], vec![false; callees.len()], vec![false; callees.len()]);
    let mut open = vec![(funcs.len(), 0)];
    while let Some((func, next)) = open.pop() {
        (is_open[func], is_seen[func]) = (true, true);
        if let Some(&callee) = callees[func].get(next) {
            open.push((func, next + 1));
            closes_cycle[callee] |= is_open[callee] && callee != func;
            open.extend((!is_seen[callee]).then_some((callee, 0)));
        } else if let Some((name, body)) = assembly.funcs.get(func) {
            is_open[func] = false;
            if count(body, |action| matches!(action, Action::Halt).into()) > 0
                && !assembly.reader.program.outputs.is_empty()
            {
                return Err(refusal(
                    body[0].span,
                    format!("'{name}' cannot halt a program that has outputs"),
                ));
            }
            let own_calls = callees[func].iter().filter(|&&callee| callee == func).count();
            let has_variables = count(body, |action| matches!(action, Action::Get(_)).into()) > 0;
            let loops = own_calls == 1 && !has_variables && after_call(body, func).is_some();
            let size = count(body, |action| {
                if let Action::Call(callee) = *action { funcs[callee].inlined_size.unwrap_or(1) } else { 1 }
            });
            let size = size.saturating_mul(1 + usize::from(loops));
            let is_small =
                size.saturating_mul(calls[func]) <= if calls[func] == 1 { MOST_MOVED } else { MOST_COPIED };
            let inlined_size = (is_small && !closes_cycle[func] && (own_calls == 0 || loops)).then_some(size);
            let returns_early = count(body, |action| matches!(action, Action::Return).into()) > 1;
            funcs[func] = Func { inlined_size, loops, returns_early, entry: None, exit: None };
        }
    }
    Ok(funcs)
}

impl Walk<'_> {
    pub(super) fn call(&mut self, func: usize) -> Outcome<Flow> {
        self.require_tape()?;
        let frame = self
            .body
            .frames
            .last()
            .copied()
            .filter(|frame| frame.func == func && self.found.funcs[func].loops);
        match frame {
            Some(frame) if frame.stage == Stage::Descending && frame.height == self.pointer(Track::Stack) => {
                let calls = self.position(Place::Calls(self.body.path)).plus(1);
                self.require_depth(calls);
                self.body.places.set(Place::Calls(self.body.path), Some(Held::Position(calls)));
                return self.leave(frame.scopes, false);
            }
            // Each call has a height of its own to return to.
            Some(_) => {
                (self.found.funcs[func].loops, self.found.funcs[func].inlined_size, self.found.is_new) =
                    (false, None, true)
            }
            None if self.found.funcs[func].inlined_size.is_some() => return self.inline(func),
            None => {}
        }
        self.call_function(func)
    }

    fn require_depth(&mut self, calls: Position) -> ir::Value {
        let calls = self.value_of(calls);
        let fits = self.body.out.compare_with(Comparison::LessOrEqual, calls, MAX_CALLS as f64);
        self.require(fits, "call stack overflow");
        calls
    }

    fn enter_path(&mut self) {
        let next = self.found.paths.len() + 1;
        self.body.path = *self.found.paths.entry((self.body.path, self.body.statement)).or_insert(next);
    }

    fn inline(&mut self, func: usize) -> Outcome<Flow> {
        let (body, outer) = (&self.assembly.funcs[func].1, self.body.path);
        let Func { loops, returns_early, .. } = self.found.funcs[func];
        let stage = if loops || returns_early { Stage::Descending } else { Stage::Straight };
        self.enter_path();
        self.body.frames.push(Frame {
            func,
            height: self.pointer(Track::Stack),
            scopes: self.body.scopes.len(),
            stage,
        });
        let calls = Place::Calls(self.body.path);
        self.body.places.set(calls, Some(Held::Position(Position::at(0))));
        let mut flow = match stage {
            Stage::Straight => self.aside(|walk| walk.block(body))?,
            _ => self.repeat(None, false, &mut |walk, _| walk.block(body))?,
        };
        if let (Flow::Next, Some(rest)) = (&flow, after_call(body, func).filter(|_| loops)) {
            let bounds = vec![self.body.zero, self.value_of(self.position(calls))];
            self.enter_path();
            self.body.frames.last_mut().into_iter().for_each(|frame| frame.stage = Stage::Ascending);
            flow = self.repeat(Some(bounds), false, &mut |walk, _| {
                rest.iter().try_fold(Flow::Next, |flow, block| {
                    if let Flow::Next = flow { walk.block(block) } else { Ok(flow) }
                })
            })?;
        }
        self.body.places.set(calls, None);
        self.body.frames.pop();
        self.body.path = outer;
        Ok(flow)
    }

    pub(super) fn ret(&mut self) -> Outcome<Flow> {
        if self.body.floor.is_some() {
            return self.refuse("the block of an operation cannot return");
        }
        let Some(&Frame { height, scopes, stage, .. }) = self.body.frames.last() else {
            return Ok(Flow::Exit(ExitKind::Return, self.results()?));
        };
        let (now, zero) = (self.pointer(Track::Stack), self.typed(self.body.zero));
        let result = if now.base != height.base {
            let heights = [now, height].map(|position| self.value_of(position));
            let is_higher = self.body.out.apply(Op::Compare(Comparison::Greater), &heights);
            self.either(4, is_higher, &mut |walk, side| {
                Ok(if side == 0 { walk.fetch(Track::Stack, now.plus(-1)) } else { zero })
            })?
        } else if now.offset > height.offset {
            self.pop()?
        } else {
            zero
        };
        while self.pointer(Track::Stack).base == height.base
            && self.pointer(Track::Stack).offset > height.offset
        {
            self.pop()?;
        }
        self.point(Track::Stack, height);
        self.push_limited(result);
        if stage == Stage::Straight { Ok(Flow::Next) } else { self.leave(scopes, stage == Stage::Descending) }
    }

    fn results(&mut self) -> Outcome<Vec<ir::Value>> {
        let values = self.operands(self.body.results.len())?;
        let types = self.body.out.types(&values);
        match types.iter().zip(&self.body.results).find(|(found, declared)| !found.may_equal(declared)) {
            Some((found, declared)) => {
                self.refuse(format!("type mismatch: this gives a {found} where a {declared} is declared"))
            }
            None => Ok(values),
        }
    }

    /// A function's first result says whether it has halted the program.
    pub(super) fn halt(&mut self) -> Outcome<Flow> {
        self.require_tape()?;
        if self.body.role == Role::Main {
            return Ok(Flow::Exit(ExitKind::Return, self.results()?));
        }
        let mut values = self.zeros(&self.body.results.clone());
        values[0] = self.body.out.number(Element::Bool, 1.0);
        Ok(Flow::Exit(ExitKind::Return, values))
    }

    fn result_types(&self, func: usize) -> Vec<Type> {
        let exit = self.found.funcs[func].exit.iter().flatten().flat_map(Form::types);
        [Type::scalar(Element::Bool)].into_iter().chain(exit).collect()
    }

    fn call_function(&mut self, func: usize) -> Outcome<Flow> {
        let [tape, stack, saved] = Track::ALL.map(|track| self.pointer(track));
        let form = self.form(Some(Held::Position(tape)), None);
        let entry = self.found.funcs[func].entry.get_or_insert(form.clone());
        self.found.is_new |= entry.widen(form);
        let entry = entry.clone();
        let id = match self.made.get(&func) {
            Some(&id) => id,
            None => self.make_function(func, &entry)?,
        };
        let depth =
            if let Role::Func(depth) = self.body.role { Position::of(depth) } else { Position::at(0) };
        let mut args = vec![self.require_depth(depth.plus(1)), self.value_of(stack), self.value_of(saved)];
        args.extend(self.carriers(&entry, Some(Held::Position(tape))));
        let types = self.result_types(func);
        let results = self.body.out.emit(Op::Call(id), &args, &types, Vec::new());
        if self.found.halts {
            self.branch(self.key(5), results[0], &mut |walk, side| {
                if side == 0 { walk.halt() } else { Ok(Flow::Next) }
            })?;
        }
        let Some(exit) = self.found.funcs[func].exit.clone() else { return Ok(Flow::Never) };
        for track in Track::ALL.into_iter().filter(|&track| self.found.in_memory[track as usize]) {
            self.body.places.forget(track);
        }
        let mut values = results[1..].iter().copied();
        for (form, (track, before)) in exit.iter().zip([(Track::Tape, tape), (Track::Saved, saved)]) {
            if let Some(Held::Position(position)) = form.held(Some(Held::Position(before)), &mut values) {
                self.point(track, position);
            }
        }
        match exit[2].held(None, &mut values) {
            Some(result) => self.push(result),
            None => return self.refuse("the type of the result here depends on the path that leads to it"),
        }
        Ok(Flow::Next)
    }

    fn make_function(&mut self, func: usize, entry: &Form) -> Outcome<FunctionId> {
        let (name, statements) = &self.assembly.funcs[func];
        let id = self.program.functions.push(Function { name: name.clone(), ..Function::default() });
        self.made.insert(func, id);
        let mut out = Builder::default();
        let params = out.fresh(&[vec![Type::scalar(Element::Int); 3], entry.types()].concat());
        let body = Body::with(out, Role::Func(params[0]), self.result_types(func));
        let caller = std::mem::replace(&mut self.body, body);
        (self.body.out.span, self.body.statement) = (statements[0].span, statements[0].id);
        // No call has this statement on this chain, so the function's own chain is distinct.
        self.body.path = usize::MAX;
        let [stack, saved] = [1, 2].map(|at| Some(Held::Position(Position::of(params[at]))));
        let tape = entry.held(None, &mut params[3..].iter().copied());
        Track::ALL
            .into_iter()
            .zip([tape, stack, saved])
            .for_each(|(track, held)| self.body.places.set(Place::Pointer(track), held));
        let mut flow = self.inline(func)?;
        if let Flow::Next = flow {
            let [tape_now, saved_now] =
                [Track::Tape, Track::Saved].map(|track| self.body.places.get(Place::Pointer(track)));
            let given = [(tape_now, tape), (saved_now, saved), (Some(self.pop()?), None)];
            let forms = given.map(|(now, before)| self.form(now, before));
            let mut exit = self.found.funcs[func].exit.clone().unwrap_or(forms.clone());
            let mut values = vec![self.body.out.number(Element::Bool, 0.0)];
            for ((known, form), (now, _)) in exit.iter_mut().zip(forms).zip(given) {
                known.widen(form);
                values.extend(self.carriers(known, now));
            }
            self.found.is_new |= self.found.funcs[func].exit.replace(exit.clone()) != Some(exit);
            flow = Flow::Exit(ExitKind::Return, values);
        }
        self.finish(id, params, flow);
        self.body = caller;
        Ok(id)
    }
}

pub(super) fn some_func_halts(assembly: &Assembly) -> bool {
    assembly.funcs.iter().any(|(_, body)| count(body, |action| matches!(action, Action::Halt).into()) > 0)
}

//! Branches, loops, and operations that have regions.

use super::merge::{Key, Meeting};
use super::track::Track;
use super::{Flow, Walk};
use crate::statement::{Application, Statement};
use ir::ops::{Memory, Primitive};
use ir::spelling::Outcome;
use ir::{Element, ExitKind, Instr, Op, Region, Shape, Type, Value};

/// An open loop.
pub(super) struct Scope {
    head: Meeting,
    /// A counted loop gives what it carries, so it has only the one meeting.
    end: Option<Meeting>,
    /// Whether the code has it, rather than a call that was inlined.
    is_written: bool,
}

/// Whether every pass after the second repeats the second: the body only writes to memory, and carries on
/// constants or what it was given. Returning from a recursion that stands for a loop is like that.
fn settles(pass: &Region) -> bool {
    let is_fixed = |instr: &Instr| instr.args.iter().all(|arg| !pass.params.contains(arg));
    let is_plain = |instr: &Instr| match instr.op {
        Op::Memory(op) => op == Memory::Store,
        Op::Constant(_) | Op::Map(_) | Op::Compare(_) | Op::Wrap | Op::Check(_) => is_fixed(instr),
        _ => false,
    };
    let is_constant = |value: &Value| !pass.params.contains(value);
    pass.exit.kind == ExitKind::Continue(0)
        && pass.body.iter().all(is_plain)
        && pass
            .exit
            .values
            .iter()
            .zip(&pass.params[1..])
            .all(|(value, param)| value == param || is_constant(value))
}

impl Walk<'_> {
    /// `side` writes the part for a condition that holds (0) or not (1).
    pub(super) fn branch(
        &mut self,
        key: Key,
        condition: Value,
        side: &mut dyn FnMut(&mut Self, usize) -> Outcome<Flow>,
    ) -> Outcome<Flow> {
        let (mut meeting, mut regions) = (self.meeting(key), Vec::new());
        for position in 0..2 {
            self.body.out.open();
            let flow = match self.aside(|walk| side(walk, position))? {
                Flow::Next => Flow::Exit(ExitKind::Yield, self.arrive(&mut meeting)?),
                flow => flow,
            };
            regions.push(self.close(Vec::new(), flow, ExitKind::Yield, &self.carried_types(&meeting)));
            self.body.places.undo(meeting.mark);
        }
        let types = self.carried_types(&meeting);
        let results = self.body.out.emit(Op::If, &[condition], &types, regions);
        self.go_on(&meeting, &results)
    }

    fn go_on(&mut self, meeting: &Meeting, results: &[Value]) -> Outcome<Flow> {
        if meeting.is_reached { self.resume(meeting, results).map(|()| Flow::Next) } else { Ok(Flow::Never) }
    }

    /// A loop that counts between its `bounds` if it has any. `pass` is then given the counter.
    pub(super) fn repeat(
        &mut self,
        bounds: Option<Vec<Value>>,
        is_written: bool,
        pass: &mut dyn FnMut(&mut Self, &[Value]) -> Outcome<Flow>,
    ) -> Outcome<Flow> {
        let (mut head, end) =
            (self.meeting(self.key(1)), bounds.is_none().then(|| self.meeting(self.key(2))));
        let (starts, types) = (self.arrive(&mut head)?, self.carried_types(&head));
        let counter =
            Vec::from_iter(bounds.as_ref().map(|_| self.body.out.values.add(Type::scalar(Element::Int))));
        let carried = self.body.out.fresh(&types);
        self.body.out.open();
        self.resume(&head, &carried)?;
        let position = self.body.scopes.len();
        self.body.scopes.push(Scope { head, end, is_written });
        let flow = match self.aside(|walk| pass(walk, &counter))? {
            Flow::Next => self.leave(position, false)?,
            flow => flow,
        };
        let region = self.close([counter, carried].concat(), flow, ExitKind::Continue(0), &types);
        let mut bounds = bounds;
        if let Some(bounds) = bounds.as_mut().filter(|_| !is_written && settles(&region)) {
            let two = self.body.out.int(2);
            bounds[1] = self.body.out.binary(Primitive::Min, bounds[1], two);
        }
        let end = self.body.scopes.pop().and_then(|scope| scope.end).unwrap_or(head);
        let (op, types) = (if bounds.is_some() { Op::For } else { Op::Loop }, self.carried_types(&end));
        let results =
            self.body.out.emit(op, &[bounds.unwrap_or_default(), starts].concat(), &types, vec![region]);
        self.go_on(&end, &results)
    }

    /// Ends the loop at this position among the open ones, or its pass.
    pub(super) fn leave(&mut self, position: usize, is_break: bool) -> Outcome<Flow> {
        let Scope { mut head, mut end, is_written } = self.body.scopes[position];
        let values = self.arrive(end.as_mut().filter(|_| is_break).unwrap_or(&mut head))?;
        self.body.scopes[position] = Scope { head, end, is_written };
        let loops = self.body.scopes.len() - 1 - position;
        Ok(Flow::Exit(if is_break { ExitKind::Break(loops) } else { ExitKind::Continue(loops) }, values))
    }

    pub(super) fn leave_loop(&mut self, is_break: bool, loops: usize) -> Outcome<Flow> {
        let first = self.body.frames.last().map_or(0, |frame| frame.scopes);
        match (first..self.body.scopes.len()).rev().filter(|&at| self.body.scopes[at].is_written).nth(loops) {
            Some(position) => self.leave(position, is_break),
            None => self.refuse("there is no such loop around this"),
        }
    }

    /// The region gives whatever it pushes, and what it stores does not outlast it.
    pub(super) fn enclosed(
        &mut self,
        application: &Application,
        names: &[usize],
        body: &[Statement],
    ) -> Outcome<()> {
        let (args, is_build) = (self.operands(application.takes)?, application.operation.op == Op::Build);
        let types =
            if is_build { vec![Type::scalar(Element::Int); names.len()] } else { self.body.out.types(&args) };
        if types.len() < names.len() {
            return self.refuse("this block names more values than it takes");
        }
        let (mark, floor) = (self.body.places.mark(), self.pointer(Track::Stack).offset);
        let outer = (self.body.floor.replace(floor), std::mem::take(&mut self.body.scopes));
        let params = names.iter().zip(types).map(|(&name, ty)| self.parameter(name, ty)).collect();
        self.body.out.open();
        let (flow, mut gives) =
            (self.aside(|walk| walk.block(body))?, application.gives.clone().unwrap_or_default());
        let flow = match flow {
            Flow::Next => Flow::Exit(
                ExitKind::Yield,
                self.operands((self.pointer(Track::Stack).offset - floor).max(0) as usize)?,
            ),
            flow => flow,
        };
        for ty in gives.iter_mut().filter(|_| is_build) {
            ty.shape = Shape::new(ty.shape.dims.iter().skip(names.len()).cloned());
        }
        let region = self.close(params, flow, ExitKind::Yield, &gives);
        (self.body.floor, self.body.scopes) = outer;
        self.body.places.undo(mark);
        self.apply(application, &args, vec![region])
    }
}

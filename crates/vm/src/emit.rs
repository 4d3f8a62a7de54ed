//! SSA to stack code.
//!
//! Takes verified IR at bound sizes, with no abstract operation left. Regions become jumps.
//! Invariant: between statements the stack holds nothing but the slots, so a jump needs no clean-up.

use crate::code::{Callee, Code, Instruction, Routine, Slot, Variable};
use crate::schedule::{Load, Schedule};
use ir::ops::{Arrange, Indexing, Primitive, RealRule, Subscript, Tape};
use ir::{
    Comparison, Element, ExitKind, Function, Instr, Kernel, Layout, Liveness, Op, Program, Region, Type,
    Value,
};
use runtime::{Array, Storage};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::Span;

pub fn emit(program: &Program) -> Code {
    let inputs = program.inputs.iter().map(|input| (input.name.clone(), Layout::of(&input.ty))).collect();
    let mut code = Code { inputs, strings: program.strings.clone(), ..Code::default() };
    for (id, function) in &program.functions {
        let liveness = Liveness::analyze(&function.region, &|value, visit| visit(value), &|_| false);
        let mut emitter = Emitter::new(function, &liveness, &mut code.constants, id == Program::MAIN);
        function.region.params.iter().for_each(|&param| _ = emitter.slot(param));
        emitter.region(&function.region, Yield::Return);
        let (label, parameters) = (program.function_label(id), function.region.params.len());
        code.routines.push(Routine { label, parameters, ..emitter.routine });
    }
    code
}

/// What a region's `yield` does.
#[derive(Clone, Copy)]
enum Yield<'a> {
    Return,
    /// Gives the results of this `if` or recording, and leaves them on the stack.
    Branch(&'a Instr),
    /// Leaves one element of a `build` on the stack.
    Element,
}

struct Loop<'a> {
    instr: &'a Instr,
    /// Whether the function returns the loop's results.
    is_tail: bool,
    continues: Vec<usize>,
    breaks: Vec<usize>,
}

struct Emitter<'a> {
    function: &'a Function,
    liveness: &'a Liveness,
    constants: &'a mut Vec<(Type, Array)>,
    is_main: bool,
    names: FxHashMap<Value, String>,
    uses: FxHashMap<Value, usize>,
    /// Scalar constants with no name, which are pushed wherever they are read.
    literals: FxHashMap<Value, Instruction>,
    slots: FxHashMap<Value, Slot>,
    loops: Vec<Loop<'a>>,
    routine: Routine,
    span: Span,
}

impl<'a> Emitter<'a> {
    fn new(
        function: &'a Function,
        liveness: &'a Liveness,
        constants: &'a mut Vec<(Type, Array)>,
        is_main: bool,
    ) -> Emitter<'a> {
        let (mut uses, mut literals) = (FxHashMap::default(), FxHashMap::default());
        function.region.uses(&mut |value| *uses.entry(value).or_default() += 1);
        function.region.walk(&mut |instr| {
            if let Some(push) = scalar_constant(&instr.op)
                && function.values.name(instr.result()).is_none()
            {
                literals.insert(instr.result(), push);
            }
        });
        Emitter {
            function,
            liveness,
            constants,
            is_main,
            names: function.display_names(),
            uses,
            literals,
            slots: FxHashMap::default(),
            loops: Vec::new(),
            routine: Routine::default(),
            span: Span::default(),
        }
    }

    fn push(&mut self, instruction: Instruction) -> usize {
        self.routine.instructions.push(instruction);
        self.routine.spans.push(self.span);
        self.routine.instructions.len() - 1
    }

    /// Points these jumps at the next instruction.
    fn land(&mut self, jumps: impl IntoIterator<Item = usize>) {
        let here = self.routine.instructions.len();
        for jump in jumps {
            if let Instruction::Jump(target) | Instruction::JumpUnless(target) =
                &mut self.routine.instructions[jump]
            {
                *target = here;
            }
        }
    }

    fn variable(&mut self, name: String, is_scalar: bool) -> Slot {
        self.routine.variables.push(Variable { name, is_scalar });
        self.routine.variables.len() - 1
    }

    fn slot(&mut self, value: Value) -> Slot {
        if let Some(&slot) = self.slots.get(&value) {
            return slot;
        }
        let slot = self.variable(self.names[&value].clone(), self.function.values[value].is_scalar());
        self.slots.insert(value, slot);
        slot
    }

    fn holds_memory(&self, value: Value) -> bool {
        let ty = &self.function.values[value];
        !ty.is_scalar() || matches!(ty.element, Element::Closure | Element::Tape)
    }

    fn load(&mut self, Load { value, is_last }: Load) {
        let instruction = match self.literals.get(&value) {
            Some(push) => push.clone(),
            None if is_last && self.holds_memory(value) => Instruction::Take(self.slot(value)),
            None => Instruction::Load(self.slot(value)),
        };
        self.push(instruction);
    }

    fn store(&mut self, values: &[Value]) {
        for &value in values.iter().rev() {
            let slot = self.slot(value);
            self.push(Instruction::Store(slot));
        }
    }

    fn store_results(&mut self, instr: &Instr) {
        for &result in instr.results.iter().rev() {
            if self.uses.contains_key(&result)
                || self.function.values.name(result).is_some() && !self.holds_memory(result)
            {
                self.store(&[result]);
            } else {
                self.push(Instruction::Pop);
            }
        }
    }

    fn may_stay(&self, instr: &Instr) -> bool {
        let result = instr.result();
        instr.regions.is_empty() && self.uses[&result] == 1 && self.function.values.name(result).is_none()
    }

    fn returns(&self, region: &Region, on_yield: Yield) -> bool {
        match region.exit.kind {
            ExitKind::Return => true,
            ExitKind::Yield => matches!(on_yield, Yield::Return),
            ExitKind::Break(depth) => self.loops[self.loops.len() - 1 - depth].is_tail,
            ExitKind::Continue(_) => false,
        }
    }

    /// Returns whether control goes on after the region, with what it yields on the stack.
    fn region(&mut self, region: &'a Region, on_yield: Yield<'a>) -> bool {
        let is_literal =
            |instr: &Instr| instr.results.first().is_some_and(|result| self.literals.contains_key(result));
        let mut body: Vec<&Instr> = region.body.iter().filter(|instr| !is_literal(instr)).collect();
        let returns = self.returns(region, on_yield);
        let tail = if returns && !self.is_main { tail_position(&body, &region.exit.values) } else { None };
        body.truncate(tail.map_or(body.len(), |tail| tail + 1));
        let exit = if tail.is_some() { &[] } else { &region.exit.values[..] };
        let mut schedule = Schedule::new(&body, exit, |instr| self.may_stay(instr));
        schedule.mark_last_loads(|position| match body.get(position) {
            Some(instr) => {
                instr.args.iter().copied().filter(|&arg| self.liveness.is_consumed(instr, arg)).collect()
            }
            None if returns => exit.to_vec(),
            None => self.dying_at_exit(region, on_yield),
        });
        for (position, loads) in schedule.loads.into_iter().enumerate() {
            let instr = body.get(position);
            self.span = instr.map_or(self.span, |instr| instr.span);
            loads.into_iter().for_each(|load| self.load(load));
            let Some(instr) = instr else { break };
            self.instr(instr, tail == Some(position));
            if tail == Some(position) {
                return false;
            } else if !schedule.stays[position] {
                self.store_results(instr);
                self.free_captured(instr);
            }
        }
        match region.exit.kind {
            _ if returns => {
                _ = self.push(if self.is_main { Instruction::Halt } else { Instruction::Return(exit.len()) })
            }
            ExitKind::Break(depth) => {
                let (jump, target) = (self.push(Instruction::Jump(0)), self.loops.len() - 1 - depth);
                self.loops[target].breaks.push(jump);
            }
            ExitKind::Continue(depth) => {
                let target = self.loops.len() - 1 - depth;
                self.store(carried(self.loops[target].instr));
                let jump = self.push(Instruction::Jump(0));
                self.loops[target].continues.push(jump);
            }
            ExitKind::Yield | ExitKind::Return => return true,
        }
        false
    }

    /// The exit's arrays that nothing reads where the exit leads.
    fn dying_at_exit(&self, region: &Region, on_yield: Yield) -> Vec<Value> {
        let mut dying: Vec<Value> =
            region.exit.values.iter().copied().filter(|&value| self.holds_memory(value)).collect();
        if dying.is_empty() {
            return dying;
        }
        let target = |depth: usize| self.loops[self.loops.len() - 1 - depth].instr;
        let (scope, left) = match (region.exit.kind, on_yield) {
            (ExitKind::Continue(depth), _) => (&target(depth).regions[0], None),
            (ExitKind::Break(depth), _) => (&target(depth).regions[0], Some(target(depth))),
            (_, Yield::Branch(instr)) => (region, Some(instr)),
            _ => (region, None),
        };
        let local = scope.defined();
        dying.retain(|&value| {
            local.contains(&value) || left.is_some_and(|instr| self.liveness.is_released(instr, value))
        });
        dying
    }

    /// An array that died inside a branch or a loop would otherwise stay shared, and be copied.
    fn free_captured(&mut self, instr: &Instr) {
        let (mut seen, mut dead) = (FxHashSet::default(), Vec::new());
        for region in &instr.regions {
            region.uses(&mut |value| {
                if self.holds_memory(value) && self.liveness.is_released(instr, value) && seen.insert(value) {
                    dead.push(value);
                }
            });
        }
        for value in dead {
            let slot = self.slot(value);
            self.push(Instruction::Free(slot));
        }
    }

    /// Finds the operands on the stack and leaves the results there; a tail returns them.
    fn instr(&mut self, instr: &'a Instr, is_tail: bool) {
        let values = &self.function.values;
        let instruction = match &instr.op {
            Op::If => return self.branch(instr, is_tail),
            Op::For | Op::Loop => return self.repeat(instr, is_tail),
            Op::Build => return self.build(instr),
            Op::Recording => {
                self.region(&instr.regions[0], Yield::Branch(instr));
                return;
            }
            Op::Tape(Tape::Push) => Instruction::Record(instr.args.len() - 1),
            Op::Tape(Tape::Pop) => Instruction::Replay(
                instr.results[1..].iter().map(|&held| Layout::of(&values[held])).collect(),
            ),
            op if op.is_alias() => return,
            op if let Some(push) = scalar_constant(op) => push,
            Op::Constant(array) => {
                self.constants.push((values[instr.result()].clone(), array.clone()));
                Instruction::PushArray(self.constants.len() - 1)
            }
            Op::Input(position) => Instruction::Input(*position),
            Op::Print(format) => Instruction::Print(
                format.clone(),
                instr.args.iter().map(|&arg| Layout::of(&values[arg])).collect(),
            ),
            Op::Check(trap) => Instruction::Check(trap.clone(), instr.args.len() - 1),
            Op::Closure(id) => {
                Instruction::Close { routine: id.as_u32() as usize, captured: instr.args.len() }
            }
            Op::Call(id) => Instruction::Call { callee: Callee::Routine(id.as_u32() as usize), is_tail },
            Op::CallClosure => {
                Instruction::Call { callee: Callee::Closure { arguments: instr.args.len() - 1 }, is_tail }
            }
            _ => self
                .scalar_shortcut(instr)
                .unwrap_or_else(|| Instruction::Compute(Kernel::new(instr, values).into())),
        };
        self.push(instruction);
    }

    fn scalar_shortcut(&self, instr: &Instr) -> Option<Instruction> {
        let result = Some(&self.function.values[*instr.results.first()?]).filter(|ty| ty.is_scalar())?;
        match (&instr.op, result.element.storage()) {
            (Op::Map(primitive), Storage::I64) => Some(Instruction::Int(*primitive)),
            (Op::Map(primitive), Storage::F64) => {
                let definition = primitive.definition();
                match (definition.real, definition.lowest_argument) {
                    (Some(RealRule::Formula(formula, _)), None) => {
                        Some(Instruction::Real(*primitive, formula))
                    }
                    _ => None,
                }
            }
            // The words of a `u64` are not in the order of its values.
            (Op::Compare(_), _) if self.function.values[instr.args[0]].element == ir::Element::U64 => None,
            (Op::Compare(comparison), _) => Some(Instruction::Compare(*comparison)),
            (Op::Select, _) => Some(Instruction::Select),
            _ => None,
        }
    }

    fn branch(&mut self, instr: &'a Instr, is_tail: bool) {
        let on_yield = if is_tail { Yield::Return } else { Yield::Branch(instr) };
        let otherwise = self.push(Instruction::JumpUnless(0));
        let has_else = is_tail
            || !matches!(&instr.regions[1], Region { body, exit, .. }
            if body.is_empty() && exit.values.is_empty() && exit.kind == ExitKind::Yield);
        let goes_on = self.region(&instr.regions[0], on_yield);
        let end = (goes_on && has_else).then(|| self.push(Instruction::Jump(0)));
        self.land([otherwise]);
        self.region(&instr.regions[1], on_yield);
        self.land(end);
        self.span = instr.span;
    }

    fn repeat(&mut self, instr: &'a Instr, is_tail: bool) {
        let region = &instr.regions[0];
        self.store(carried(instr));
        let counter = (instr.op == Op::For).then(|| {
            let index = region.params[0];
            let end = self.variable(format!("{}.end", self.names[&index]), true);
            self.push(Instruction::Store(end));
            self.store(&[index]);
            (self.slot(index), end)
        });
        let start = self.routine.instructions.len();
        let finished = counter.map(|(index, end)| self.test_counter(index, Instruction::Load(end)));
        self.loops.push(Loop { instr, is_tail, continues: Vec::new(), breaks: Vec::new() });
        self.region(region, Yield::Element);
        let Loop { mut continues, breaks, .. } = self.loops.pop().expect("the loop was pushed");
        if continues.pop_if(|jump| *jump + 1 == self.routine.instructions.len()).is_some() {
            self.routine.instructions.pop();
            self.routine.spans.pop();
        }
        self.span = instr.span;
        self.land(continues);
        counter.iter().for_each(|&(index, _)| self.advance_counter(index));
        self.push(Instruction::Jump(start));
        if let Some(finished) = finished {
            self.land([finished]);
            carried(instr).iter().for_each(|&value| self.load(Load { value, is_last: true }));
            if is_tail {
                self.push(Instruction::Return(instr.results.len()));
            }
        }
        self.land(breaks);
    }

    /// Returns the jump that is taken once the index reaches the end.
    fn test_counter(&mut self, index: Slot, end: Instruction) -> usize {
        self.push(Instruction::Load(index));
        self.push(end);
        self.push(Instruction::Compare(Comparison::Less));
        self.push(Instruction::JumpUnless(0))
    }

    fn advance_counter(&mut self, index: Slot) {
        self.push(Instruction::Load(index));
        self.push(Instruction::PushInt(1));
        self.push(Instruction::Int(Primitive::Add));
        self.push(Instruction::Store(index));
    }

    /// Nested counting loops that update an array of zeros in place.
    fn build(&mut self, instr: &'a Instr) {
        let (region, values) = (&instr.regions[0], &self.function.values);
        let (array, layout) = (self.slot(instr.result()), Layout::of(&values[instr.result()]));
        let compute = |op: Op, operands| {
            Instruction::Compute(Box::new(Kernel { op, operands, results: vec![layout.clone()] }))
        };
        self.push(compute(Arrange::Zeros.into(), Vec::new()));
        self.push(Instruction::Store(array));
        let mut counters = Vec::new();
        for (&index, &length) in region.params.iter().zip(&layout.dims) {
            self.push(Instruction::PushInt(0));
            self.store(&[index]);
            let (index, start) = (self.slot(index), self.routine.instructions.len());
            counters.push((index, start, self.test_counter(index, Instruction::PushInt(length as i64))));
        }
        if self.region(region, Yield::Element) {
            self.span = instr.span;
            let part = &values[region.exit.values[0]];
            let element = self.variable(format!("{}.element", self.names[&instr.result()]), part.is_scalar());
            self.push(Instruction::Store(element));
            self.push(Instruction::Take(array));
            counters.iter().for_each(|&(index, ..)| _ = self.push(Instruction::Load(index)));
            self.push(Instruction::Take(element));
            let subscript = |axis| if axis < counters.len() { Subscript::At } else { Subscript::All };
            let indices = region.params.iter().map(|&index| Layout::of(&values[index]));
            let operands = [layout.clone()].into_iter().chain(indices).chain([Layout::of(part)]).collect();
            self.push(compute(
                Indexing::Update((0..layout.dims.len()).map(subscript).collect()).into(),
                operands,
            ));
            self.push(Instruction::Store(array));
        }
        for (index, start, finished) in counters.into_iter().rev() {
            self.advance_counter(index);
            self.push(Instruction::Jump(start));
            self.land([finished]);
        }
        self.push(Instruction::Take(array));
    }
}

fn carried(instr: &Instr) -> &[Value] {
    &instr.regions[0].params[usize::from(instr.op == Op::For)..]
}

fn scalar_constant(op: &Op) -> Option<Instruction> {
    match op {
        Op::Tape(Tape::Empty) => Some(Instruction::PushInt(0)),
        Op::Size(dim) => dim.known().map(Instruction::PushInt),
        Op::Constant(array) if array.dims().is_empty() => Some(match array.storage() {
            Storage::F64 => Instruction::PushReal(array.elements()[0]),
            Storage::F32 => Instruction::PushSingle(array.elements()[0]),
            _ => Instruction::PushInt(array.word(0)),
        }),
        _ => None,
    }
}

/// The call, branch or loop whose results the region returns, with nothing after it but new names.
fn tail_position(body: &[&Instr], returned: &[Value]) -> Option<usize> {
    let position = body.iter().rposition(|instr| !instr.op.is_alias())?;
    let mut returned = returned.to_vec();
    for alias in body[position + 1..].iter().rev() {
        returned
            .iter_mut()
            .filter(|value| **value == alias.result())
            .for_each(|value| *value = alias.args[0]);
    }
    let last = body[position];
    let can_return = matches!(last.op, Op::Call(_) | Op::CallClosure | Op::If | Op::For | Op::Loop);
    (can_return && last.results[..] == returned).then_some(position)
}

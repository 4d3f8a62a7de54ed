//! SSA to stack code.
//!
//! Takes verified IR. Regions become blocks in the lines, and jumps in the instructions.
//! Invariant: between statements the stack holds nothing but the slots, so a jump needs no clean-up.

use crate::code::{Code, Instruction, Routine, Slot, Variable};
use crate::line::Line;
use crate::listing::{self, Spelling};
use crate::schedule::{Load, Schedule};
use crate::select::{Signatures, scalar_constant, select};
use ir::ops::{Arrange, Indexing, Primitive, Subscript};
use ir::spelling::{Term, constant_term, declarations, type_term};
use ir::{
    Comparison, Element, ExitKind, Function, Instr, Kernel, Layout, Liveness, Op, Program, Region, Value,
};
use rustc_hash::FxHashMap;
use syntax::Span;

/// The sizes must be bound, and no abstract operation left.
pub fn emit(program: &Program) -> Code {
    write(program, true)
}

/// Unless the code `runs`, only its lines mean anything, and the program may be at any stage.
pub(crate) fn write(program: &Program, runs: bool) -> Code {
    let inputs = program.inputs.iter().filter(|_| runs).map(|input| Layout::of(&input.ty)).collect();
    let heading = declarations(program).into_iter().map(|(name, operands, span)| Line {
        name: name.into(),
        operands,
        span,
    });
    let mut code =
        Code { inputs, heading: heading.collect(), strings: program.strings.clone(), ..Code::default() };
    let mut signatures = Signatures::default();
    for (id, function) in &program.functions {
        let liveness = Liveness::analyze(&function.region, &|value, visit| visit(value), &|_| false);
        let (mut uses, mut literals) = (FxHashMap::default(), FxHashMap::default());
        function.region.uses(&mut |value| *uses.entry(value).or_default() += 1);
        function.region.walk(&mut |instr| {
            if scalar_constant(&instr.op).is_some() && function.values.name(instr.result()).is_none() {
                literals.insert(instr.result(), instr);
            }
        });
        let mut emitter = Emitter {
            program,
            function,
            liveness: &liveness,
            code: &mut code,
            signatures: runs.then_some(&mut signatures),
            is_main: id == Program::MAIN,
            names: function.display_names(),
            uses,
            literals,
            slots: FxHashMap::default(),
            loops: Vec::new(),
            nesting: 0,
            nestings: FxHashMap::default(),
            routine: Routine { parameters: function.region.params.len(), ..Routine::default() },
            span: function.region.body.first().map(|instr| instr.span).unwrap_or_default(),
        };
        emitter.function(program.function_label(id));
        let routine = emitter.routine;
        code.routines.push(routine);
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
    /// Of its body.
    nesting: usize,
    continues: Vec<usize>,
    breaks: Vec<usize>,
}

struct Emitter<'a> {
    program: &'a Program,
    function: &'a Function,
    liveness: &'a Liveness,
    code: &'a mut Code,
    /// Absent if the code is only to be saved.
    signatures: Option<&'a mut Signatures>,
    is_main: bool,
    names: FxHashMap<Value, String>,
    uses: FxHashMap<Value, usize>,
    /// Scalar constants with no name, which are pushed wherever they are read.
    literals: FxHashMap<Value, &'a Instr>,
    slots: FxHashMap<Value, Slot>,
    loops: Vec<Loop<'a>>,
    /// How many regions are open, and how many were where each value was defined.
    nesting: usize,
    nestings: FxHashMap<Value, usize>,
    routine: Routine,
    span: Span,
}

impl<'a> Emitter<'a> {
    fn function(&mut self, label: String) {
        let function = self.function;
        function.region.params.iter().for_each(|&param| _ = self.slot(param));
        if !self.is_main {
            let params = function
                .region
                .params
                .iter()
                .flat_map(|&it| [self.name(it), type_term(&function.values[it])]);
            let heading = [Term::atom(label)]
                .into_iter()
                .chain(params)
                .chain(listing::gives(&function.results))
                .collect();
            self.say(
                Instruction::Drop(0),
                if function.is_builtin { "builtin_function" } else { "function" },
                heading,
            );
        }
        self.region(&function.region, Yield::Return);
        if !self.is_main {
            self.mark("end");
        }
    }

    /// An instruction that is part of a later line.
    fn push(&mut self, instruction: Instruction) -> usize {
        self.routine.instructions.push(instruction);
        self.routine.spans.push(self.span);
        self.routine.lines.push(None);
        self.routine.instructions.len() - 1
    }

    fn say(&mut self, instruction: Instruction, name: impl Into<String>, operands: Vec<Term>) -> usize {
        let address = self.push(instruction);
        self.routine.lines[address] = Some(Line { name: name.into(), operands, span: self.span });
        address
    }

    fn mark(&mut self, name: &str) {
        self.say(Instruction::Drop(0), name, Vec::new());
    }

    fn name(&self, value: Value) -> Term {
        Term::atom(&self.names[&value])
    }

    fn spelling(&self, instr: &Instr) -> Spelling {
        let params = instr.regions.iter().flat_map(|region| &region.params).map(|&param| self.name(param));
        listing::operation(instr, params.collect(), self.function, self.program)
    }

    fn access(&mut self, verb: &str, value: Value, instruction: fn(Slot) -> Instruction) {
        let slot = self.slot(value);
        let (instruction, Variable { name, is_scalar }) = (instruction(slot), &self.routine.variables[slot]);
        let last = matches!(instruction, Instruction::Take(_)).then(|| Term::atom("last"));
        let operands = [Term::atom(name)].into_iter().chain(last).collect();
        self.say(instruction, format!("{verb}_{}", if *is_scalar { "scalar" } else { "matrix" }), operands);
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
        match self.literals.get(&value) {
            Some(&literal) => self.instr(literal, false),
            None if is_last && self.holds_memory(value) => self.access("load", value, Instruction::Take),
            None => self.access("load", value, Instruction::Load),
        }
    }

    fn store(&mut self, values: &[Value]) {
        values.iter().rev().for_each(|&value| self.access("store", value, Instruction::Store));
    }

    fn store_results(&mut self, instr: &Instr) {
        for &result in instr.results.iter().rev() {
            if self.uses.contains_key(&result)
                || self.function.values.name(result).is_some() && !self.holds_memory(result)
            {
                self.store(&[result]);
            } else {
                self.say(Instruction::Pop, "pop", Vec::new());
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
        self.nesting += 1;
        let defined = region.params.iter().chain(region.body.iter().flat_map(|instr| &instr.results));
        self.nestings.extend(defined.map(|&value| (value, self.nesting)));
        let goes_on = self.contents(region, on_yield);
        self.nesting -= 1;
        goes_on
    }

    fn contents(&mut self, region: &'a Region, on_yield: Yield<'a>) -> bool {
        let is_literal =
            |instr: &Instr| instr.results.first().is_some_and(|result| self.literals.contains_key(result));
        let mut body: Vec<&Instr> = region.body.iter().filter(|instr| !is_literal(instr)).collect();
        let returns = self.returns(region, on_yield);
        let tail = if returns && !self.is_main && self.signatures.is_some() {
            tail_position(&body, &region.exit.values)
        } else {
            None
        };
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
            _ if returns && self.is_main => _ = self.say(Instruction::Halt, "halt", Vec::new()),
            _ if returns => _ = self.say(Instruction::Return(exit.len()), "return", Vec::new()),
            ExitKind::Break(depth) | ExitKind::Continue(depth) => {
                let (target, is_break) =
                    (self.loops.len() - 1 - depth, region.exit.kind == ExitKind::Break(depth));
                if !is_break || self.loops[target].instr.op == Op::For {
                    self.store(carried(self.loops[target].instr));
                }
                let operands = Vec::from_iter((depth > 0).then(|| Term::count(depth)));
                let jump =
                    self.say(Instruction::Jump(0), if is_break { "break" } else { "continue" }, operands);
                let Loop { breaks, continues, .. } = &mut self.loops[target];
                if is_break { breaks } else { continues }.push(jump);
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
        let target = |depth: usize| &self.loops[self.loops.len() - 1 - depth];
        let (scope, left) = match (region.exit.kind, on_yield) {
            (ExitKind::Continue(depth), _) => (target(depth).nesting, None),
            (ExitKind::Break(depth), _) => (target(depth).nesting, Some(target(depth).instr)),
            (_, Yield::Branch(instr)) => (self.nesting, Some(instr)),
            _ => (self.nesting, None),
        };
        dying.retain(|&value| {
            self.nestings[&value] >= scope
                || left.is_some_and(|instr| self.liveness.is_released(instr, value))
        });
        dying
    }

    /// An array that died inside a branch or a loop would otherwise stay shared, and be copied.
    fn free_captured(&mut self, instr: &Instr) {
        let mut dead = self.liveness.released_inside(instr);
        dead.retain(|&value| self.holds_memory(value));
        for value in dead {
            let slot = self.slot(value);
            self.say(Instruction::Free(slot), "free", vec![self.name(value)]);
        }
    }

    /// Finds the operands on the stack and leaves the results there; a tail returns them.
    fn instr(&mut self, instr: &'a Instr, is_tail: bool) {
        let ty = || &self.function.values[instr.result()];
        let (name, operands) = match &instr.op {
            Op::If => return self.branch(instr, is_tail),
            Op::For | Op::Loop => return self.repeat(instr, is_tail),
            Op::Build if self.signatures.is_some() => return self.build(instr),
            Op::Copy => return,
            Op::Size(dim) if let Some(size) = dim.known() => {
                ("push_int".into(), vec![Term::Integer(size.into())])
            }
            Op::Constant(array) if ty().is_scalar() => listing::scalar(ty(), array, self.program),
            Op::Constant(array) => {
                let position = self.code.constants.len();
                let operands = vec![Term::count(position), type_term(ty()), constant_term(ty(), array, &[])];
                self.code.heading.push(Line { name: "declare_constant".into(), operands, span: instr.span });
                self.code.constants.push(array.clone());
                self.say(Instruction::PushArray(position), "push_matrix", vec![Term::count(position)]);
                return;
            }
            _ => self.spelling(instr),
        };
        let instruction = match &mut self.signatures {
            Some(signatures) => select(instr, is_tail, self.function, self.program, signatures),
            None => Instruction::Drop(0),
        };
        self.say(instruction, if is_tail { format!("tail_{name}") } else { name }, operands);
        if let [region] = &instr.regions[..] {
            self.region(
                region,
                if instr.op == Op::Recording { Yield::Branch(instr) } else { Yield::Element },
            );
            self.span = instr.span;
            self.mark("end");
        }
    }

    fn branch(&mut self, instr: &'a Instr, is_tail: bool) {
        let on_yield = if is_tail { Yield::Return } else { Yield::Branch(instr) };
        let otherwise = self.say(Instruction::JumpUnless(0), "if", Vec::new());
        let has_else = is_tail
            || !matches!(&instr.regions[1], Region { body, exit, .. }
            if body.is_empty() && exit.values.is_empty() && exit.kind == ExitKind::Yield);
        self.region(&instr.regions[0], on_yield);
        let end = has_else.then(|| self.say(Instruction::Jump(0), "else", Vec::new()));
        self.land([otherwise]);
        self.region(&instr.regions[1], on_yield);
        self.span = instr.span;
        self.mark("end");
        self.land(end);
    }

    fn repeat(&mut self, instr: &'a Instr, is_tail: bool) {
        let region = &instr.regions[0];
        self.store(carried(instr));
        let counter = (instr.op == Op::For).then(|| {
            let (index, name) = (self.slot(region.params[0]), self.name(region.params[0]));
            let end = self.variable(String::new(), true);
            self.push(Instruction::Store(end));
            self.say(Instruction::Store(index), "for", vec![name]);
            (index, end)
        });
        if counter.is_none() {
            self.mark("loop");
        }
        let start = self.routine.instructions.len();
        let finished = counter.map(|(index, end)| self.test_counter(index, Instruction::Load(end)));
        self.loops.push(Loop {
            instr,
            is_tail,
            nesting: self.nesting + 1,
            continues: Vec::new(),
            breaks: Vec::new(),
        });
        self.region(region, Yield::Element);
        let Loop { mut continues, breaks, .. } = self.loops.pop().expect("the loop was pushed");
        if continues.pop_if(|jump| *jump + 1 == self.routine.instructions.len()).is_some() {
            self.routine.instructions.pop();
            self.routine.spans.pop();
            self.routine.lines.pop();
        }
        self.span = instr.span;
        self.land(continues);
        counter.iter().for_each(|&(index, _)| self.advance_counter(index));
        self.say(Instruction::Jump(start), "end", Vec::new());
        self.land(breaks.into_iter().chain(finished));
        if counter.is_some() {
            carried(instr).iter().for_each(|&value| self.load(Load { value, is_last: true }));
            if is_tail {
                self.say(Instruction::Return(instr.results.len()), "return", Vec::new());
            }
        }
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
        let (name, operands) = self.spelling(instr);
        self.say(Instruction::Store(array), name, operands);
        let mut counters = Vec::new();
        for (&index, &length) in region.params.iter().zip(&layout.dims) {
            self.push(Instruction::PushInt(0));
            let index = self.slot(index);
            let start = self.push(Instruction::Store(index)) + 1;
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
        self.say(Instruction::Take(array), "end", Vec::new());
    }
}

fn carried(instr: &Instr) -> &[Value] {
    &instr.regions[0].params[usize::from(instr.op == Op::For)..]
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

//! The interpreter.
//!
//! One stack on the heap holds, for each call, its slots and then its operands, so the depth of a
//! recursion never depends on the thread's own stack.

use crate::cell::{Cell, Cells, Closure, View};
use crate::code::{Callee, Code, Instruction, Routine};
use crate::line::Line;
use ir::ops::Memory;
use ir::{Comparison, Fault, Kernel, Layout, Number, Trap};
use runtime::Array;
use smallvec::SmallVec;
use std::fmt;
use std::io::{self, Write};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use syntax::{Diagnostic, Span};

/// How many calls can be unfinished at once. Tail calls do not count.
pub const MAX_CALL_DEPTH: usize = 2_000_000;
/// A recursion also ends once the calls past this depth hold [`MAX_RECURSION_BYTES`].
const FIRST_AUDIT_DEPTH: usize = 64;
const MAX_RECURSION_BYTES: u64 = 1 << 30;

/// An instruction that has just run. It displays as a line of a trace.
pub struct Step<'a> {
    line: &'a Line,
    routine: &'a Routine,
    address: usize,
    operands: &'a [Cell<'a>],
}

impl Step<'_> {
    pub fn span(&self) -> Span {
        self.routine.spans[self.address]
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let operands: Vec<String> = self.operands.iter().map(Cell::to_string).collect();
        let instruction = self.line.to_string();
        write!(f, "{:>4}  {instruction:<32} [{}]", self.address, operands.join(", "))
    }
}

impl Code {
    /// Takes dense, aligned bytes for each input (none for an absent one) and fills each output.
    pub fn run(
        &self,
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
        out: &mut dyn Write,
        interrupt: &AtomicBool,
    ) -> Result<(), Box<Diagnostic>> {
        self.execute(inputs, outputs, out, interrupt, |_, _| Ok(()))
    }

    /// As [`Code::run`], and shows `observe` each step, with the sink so that it can write there too.
    pub fn run_observed(
        &self,
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
        out: &mut dyn Write,
        interrupt: &AtomicBool,
        observe: &mut dyn FnMut(&Step, &mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Box<Diagnostic>> {
        self.execute(inputs, outputs, out, interrupt, |machine, out| {
            let (routine, address) = machine.current;
            let operands = &machine.stack[machine.frame.base + machine.frame.routine.variables.len()..];
            routine.lines[address]
                .as_ref()
                .map_or(Ok(()), |line| observe(&Step { line, routine, address, operands }, out))
        })
    }

    fn execute(
        &self,
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
        out: &mut dyn Write,
        interrupt: &AtomicBool,
        mut observe: impl FnMut(&Machine, &mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Box<Diagnostic>> {
        let given = self.inputs.iter().zip(inputs).map(|(layout, bytes)| View { dims: &layout.dims, bytes });
        let constants = self.constants.iter().map(|array| View { dims: array.dims(), bytes: array.bytes() });
        let views: Vec<View> = given.chain(constants).collect();
        let main = &self.routines[0];
        let mut machine = Machine {
            code: self,
            views: &views,
            interrupt,
            stack: Vec::with_capacity(main.variables.len() + 16),
            frame: Frame { routine: main, next: 0, base: 0 },
            callers: Vec::new(),
            memory: Vec::new(),
            current: (main, 0),
            audit_depth: FIRST_AUDIT_DEPTH,
        };
        machine.stack.resize(main.variables.len(), Cell::Empty);
        let mut run = || loop {
            let goes_on = machine.step(out)?;
            observe(&machine, out)?;
            if !goes_on {
                return Ok::<(), Fault>(());
            }
        };
        run().map_err(|fault| fault.at(machine.current.0.spans[machine.current.1]))?;
        let results = &machine.stack[machine.stack.len() - outputs.len()..];
        for (output, result) in outputs.iter_mut().zip(results) {
            output.copy_from_slice(result.bytes(output.len()));
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Frame<'a> {
    routine: &'a Routine,
    next: usize,
    /// Where the slots start on the stack.
    base: usize,
}

struct Machine<'a> {
    code: &'a Code,
    /// The inputs, then the constants.
    views: &'a [View<'a>],
    interrupt: &'a AtomicBool,
    stack: Vec<Cell<'a>>,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    /// Empty until it is first used.
    memory: Vec<i64>,
    /// The instruction that was started last.
    current: (&'a Routine, usize),
    /// The depth at which the memory of a recursion is next added up.
    audit_depth: usize,
}

impl<'a> Machine<'a> {
    fn pop(&mut self) -> Cell<'a> {
        self.stack.pop().expect("the emitter balances the stack")
    }

    fn pop_int(&mut self) -> i64 {
        let Cell::Int(value) = self.pop() else { unreachable!("the verifier checked the operand") };
        value
    }

    fn pop_real(&mut self) -> f64 {
        let Cell::Real(value) = self.pop() else { unreachable!("the verifier checked the operand") };
        value
    }

    /// Returns whether the program goes on.
    #[inline(always)]
    fn step(&mut self, out: &mut dyn Write) -> Result<bool, Fault> {
        let Frame { routine, next, base } = self.frame;
        self.current = (routine, next);
        self.frame.next += 1;
        let result = match &routine.instructions[next] {
            &Instruction::PushReal(value) => Cell::Real(value),
            &Instruction::PushSingle(value) => Cell::Single(value),
            &Instruction::PushInt(value) => Cell::Int(value),
            &Instruction::PushArray(position) => {
                Cell::Borrowed(&self.views[self.code.inputs.len() + position])
            }
            &Instruction::Input(position) => match &self.views[position] {
                View { dims: [], bytes } => Cell::scalar(self.code.inputs[position].element.storage(), bytes),
                view => Cell::Borrowed(view),
            },
            &Instruction::Load(slot) => self.stack[base + slot].clone(),
            &Instruction::Take(slot) => std::mem::take(&mut self.stack[base + slot]),
            &Instruction::Real(primitive, formula) => {
                let last = self.pop_real();
                Cell::Real(formula(
                    if primitive.definition().arity == 2 { self.pop_real() } else { last },
                    last,
                ))
            }
            &Instruction::Int(primitive) => {
                let last = self.pop_int();
                let first = if primitive.definition().arity == 2 { self.pop_int() } else { last };
                Cell::Int(primitive.on_ints(ir::Element::Int, first, last)?)
            }
            &Instruction::Compare(comparison) => {
                let (right, left) = (self.pop().number(), self.pop().number());
                Cell::Int(compare(comparison, left, right).into())
            }
            Instruction::Select => {
                let (otherwise, then) = (self.pop(), self.pop());
                if self.pop_int() != 0 { then } else { otherwise }
            }
            &Instruction::Close { routine, captured, signature } => {
                let captured = Cells(self.stack.split_off(self.stack.len() - captured));
                Cell::Closure(Rc::new(Closure { routine, signature, captured }))
            }
            &Instruction::Record(count) => {
                Cell::Tape(Rc::new(Cells(self.stack.split_off(self.stack.len() - count - 1))))
            }
            Instruction::Halt => return Ok(false),
            instruction => return self.act(instruction, out).map(|()| true),
        };
        self.stack.push(result);
        Ok(true)
    }

    /// Runs an instruction that does something other than push one result.
    #[inline(always)]
    fn act(&mut self, instruction: &Instruction, out: &mut dyn Write) -> Result<(), Fault> {
        let base = self.frame.base;
        match instruction {
            &Instruction::Store(slot) => self.stack[base + slot] = self.pop(),
            &Instruction::Free(slot) => self.stack[base + slot] = Cell::Empty,
            Instruction::Pop => drop(self.pop()),
            &Instruction::Drop(count) => self.stack.truncate(self.stack.len() - count),
            &Instruction::Memory(op, element) => self.access(op, element),
            Instruction::Compute(kernel) => self.compute(kernel)?,
            Instruction::Replay(layouts) => self.replay(layouts)?,
            Instruction::Print(format, layouts) => {
                let operands = self.stack.drain(self.stack.len() - layouts.len()..).zip(layouts);
                let arrays =
                    operands.map(|(cell, layout)| cell.into_array(layout)).collect::<Result<Vec<_>, _>>()?;
                format.write(out, &arrays, &self.code.strings)?;
            }
            Instruction::Check(trap, count) => {
                let condition = self.stack.len() - count - 1;
                if matches!(self.stack[condition], Cell::Int(0)) {
                    return Err(
                        trap.fault(&self.stack[condition + 1..].iter().map(Cell::number).collect::<Vec<_>>())
                    );
                }
                self.stack.truncate(condition);
            }
            &Instruction::Jump(target) => {
                self.heed_interrupt()?;
                self.frame.next = target;
            }
            &Instruction::JumpUnless(target) => {
                if self.pop_int() == 0 {
                    self.frame.next = target;
                }
            }
            &Instruction::Call { callee, is_tail } => self.call(callee, is_tail)?,
            &Instruction::Return(count) => {
                self.keep_from(base, count);
                self.frame = self.callers.pop().expect("the program itself halts");
            }
            _ => unreachable!("`step` runs {instruction:?}"),
        }
        Ok(())
    }

    fn heed_interrupt(&self) -> Result<(), Fault> {
        if self.interrupt.load(Ordering::Relaxed) { Err(Trap::Interrupted.fault(&[])) } else { Ok(()) }
    }

    /// Drops everything from `base` up, apart from the top `count` cells.
    fn keep_from(&mut self, base: usize, count: usize) {
        let first = self.stack.len() - count;
        (0..count).for_each(|offset| self.stack.swap(base + offset, first + offset));
        self.stack.truncate(base + count);
    }

    fn compute(&mut self, kernel: &Kernel) -> Result<(), Fault> {
        self.heed_interrupt()?;
        let first = self.stack.len() - kernel.operands.len();
        let mut results = SmallVec::<[Array; 1]>::new();
        match kernel.op.overwrites() {
            Some(operand) => {
                results.push(std::mem::take(&mut self.stack[first + operand]).into_array(&kernel.results[0])?)
            }
            None => kernel
                .results
                .iter()
                .try_for_each(|layout| layout.zeros().map(|array| results.push(array)))?,
        }
        let operands = self.stack[first..].iter().zip(&kernel.operands);
        kernel.run(
            &operands.map(|(cell, layout)| cell.bytes(layout.bytes)).collect::<SmallVec<[_; 4]>>(),
            &mut results.iter_mut().map(Array::bytes_mut).collect::<SmallVec<[_; 3]>>(),
        )?;
        self.stack.truncate(first);
        self.stack.extend(results.into_iter().map(Cell::of));
        Ok(())
    }

    fn access(&mut self, op: Memory, element: ir::Element) {
        self.memory.resize(Memory::WORDS, 0);
        let stored = (op == Memory::Store).then(|| self.pop());
        let address = self.pop_int() as usize % Memory::WORDS;
        let word = &mut self.memory[address];
        match stored {
            Some(cell) => *word = bytemuck::pod_read_unaligned(cell.bytes(size_of::<i64>())),
            None => self.stack.push(Cell::scalar(element.storage(), bytemuck::bytes_of(word))),
        }
    }

    fn replay(&mut self, layouts: &[Layout]) -> Result<(), Fault> {
        match self.pop() {
            Cell::Tape(record) => match Rc::try_unwrap(record) {
                Ok(mut record) => self.stack.append(&mut record.0),
                Err(shared) => self.stack.extend_from_slice(&shared.0),
            },
            empty => {
                self.stack.push(empty);
                for layout in layouts {
                    self.stack.push(Cell::of(layout.zeros()?));
                }
            }
        }
        Ok(())
    }

    fn call(&mut self, callee: Callee, is_tail: bool) -> Result<(), Fault> {
        self.heed_interrupt()?;
        let routine = &self.code.routines[match callee {
            Callee::Routine(routine) => routine,
            Callee::Closure { arguments, signature } => self.unpack_closure(arguments, signature)?,
        }];
        if is_tail {
            self.keep_from(self.frame.base, routine.parameters);
        } else {
            self.callers.push(self.frame);
            if self.callers.len() > self.audit_depth {
                self.audit_recursion()?;
            }
        }
        let base = self.stack.len() - routine.parameters;
        self.stack.resize_with(base + routine.variables.len(), Cell::default);
        self.frame = Frame { routine, next: 0, base };
        Ok(())
    }

    /// Replaces the closure under the arguments by what it captured, and returns its routine.
    fn unpack_closure(&mut self, arguments: usize, signature: usize) -> Result<usize, Fault> {
        let position = self.stack.len() - arguments - 1;
        let closure = match std::mem::take(&mut self.stack[position]) {
            Cell::Closure(closure) if closure.signature == signature => closure,
            _ => return Err(Trap::wrong_closure().fault(&[])),
        };
        self.stack.splice(position..=position, closure.captured.0.iter().cloned());
        Ok(closure.routine)
    }

    /// Runs each time the depth grows by a quarter, so an endless recursion ends before the memory does.
    #[cold]
    fn audit_recursion(&mut self) -> Result<(), Fault> {
        let held = &self.stack[self.callers[FIRST_AUDIT_DEPTH].base..];
        let bytes: u64 = held.iter().map(|cell| cell.weight() as u64).sum();
        if self.audit_depth == MAX_CALL_DEPTH || bytes > MAX_RECURSION_BYTES {
            return Err(Trap::Recursion.fault(&[]));
        }
        self.audit_depth = MAX_CALL_DEPTH.min(self.audit_depth + self.audit_depth / 4);
        Ok(())
    }
}

fn compare(comparison: Comparison, left: Number, right: Number) -> bool {
    match (left, right) {
        (Number::Int(left), Number::Int(right)) => ir::ops::holds(comparison, left, right),
        (Number::Real(left), Number::Real(right)) => ir::ops::holds(comparison, left, right),
        _ => unreachable!("the verifier checked the operands"),
    }
}

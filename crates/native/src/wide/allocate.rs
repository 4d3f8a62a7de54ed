//! Gives values registers in one walk, and spells each step as it goes.
//!
//! The value that is needed last is the one to spill. The first way into a label fixes what the registers
//! hold there, and the others conform. Only moves are added, so the flags survive from step to step.
//! Invariant: a live value that is in no register is in its place in memory.

use super::encode::{Assembler, Operands, Place};
use super::lifetimes::{Lifetimes, drop_unused};
use super::machine::{Class, Field, Function, Instruction, Label, Memory, RAX, RDI, RDX, RSP, Step, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// All but `rax` and `rdx`, which division and calls take, and `rsp` and `rbp`.
const GENERAL: &[u8] = &[1, 3, 6, 8, 9, 10, 11, 12, 13, 14, 15, 7];
const VECTOR: [u8; 32] = {
    let (mut registers, mut at) = ([0; 32], 0);
    while at < 32 {
        registers[at] = at as u8;
        at += 1;
    }
    registers
};
const INTEGER_ARGUMENTS: [u8; 4] = [RDI, 6, RDX, 1];
const CLASSES: [Class; 3] = [Class::General, Class::Vector, Class::Mask];

#[derive(Clone, Copy, PartialEq)]
struct Held {
    value: Value,
    /// Memory does not have it.
    is_dirty: bool,
}

/// By class and register.
type Registers = [[Option<Held>; 32]; 3];

struct Allocator<'a> {
    function: &'a Function,
    lifetimes: &'a Lifetimes,
    out: Assembler,
    position: usize,
    registers: Registers,
    at_labels: SecondaryMap<Label, Option<Box<Registers>>>,
    slots: SecondaryMap<Value, Option<usize>>,
    /// Each place on the stack, with its latest owner.
    owners: Vec<(usize, Value)>,
    frame_bytes: usize,
}

pub(super) fn assemble(mut function: Function) -> Vec<u8> {
    drop_unused(&mut function);
    let (function, lifetimes) = (&function, &Lifetimes::of(&function));
    let (out, position, registers, at_labels, slots, owners) = Default::default();
    let frame_bytes = function.scratch_bytes;
    let mut allocator =
        Allocator { function, lifetimes, out, position, registers, at_labels, slots, owners, frame_bytes };
    for (position, step) in function.steps.iter().enumerate() {
        allocator.position = position;
        allocator.step(step);
    }
    allocator.out.finish(allocator.frame_bytes, &function.constants)
}

impl Allocator<'_> {
    fn class(&self, value: Value) -> Class {
        self.function.values[value].class
    }

    fn choices(&self, class: Class) -> &'static [u8] {
        match class {
            Class::General => GENERAL,
            Class::Vector => &VECTOR[..if self.function.has_avx512 { 32 } else { 16 }],
            Class::Mask => &VECTOR[1..8],
        }
    }

    fn held(&mut self, class: Class, register: u8) -> &mut Option<Held> {
        &mut self.registers[class as usize][usize::from(register)]
    }

    fn register_in(&self, registers: &Registers, value: Value) -> Option<u8> {
        let mut held = registers[self.class(value) as usize].iter();
        held.position(|held| held.is_some_and(|held| held.value == value)).map(|register| register as u8)
    }

    fn register(&self, value: Value) -> Option<u8> {
        self.register_in(&self.registers, value)
    }

    fn home(&mut self, value: Value) -> Place {
        let data = self.function.values[value];
        if let Some(offset) = data.constant {
            return Place::Constant(offset);
        }
        let offset = self.slots[value].unwrap_or_else(|| {
            let is_free = |owner: Value| {
                self.function.values[owner].bytes == data.bytes
                    && !self.lifetimes.outlives(owner, self.position - 1)
            };
            let known = self
                .owners
                .iter()
                .position(|&(_, owner)| is_free(owner))
                .map(|at| self.owners.swap_remove(at).0);
            let offset = known.unwrap_or(self.frame_bytes.next_multiple_of(data.bytes));
            self.frame_bytes = self.frame_bytes.max(offset + data.bytes);
            self.owners.push((offset, value));
            offset
        });
        Place::on_stack(*self.slots[value].insert(offset))
    }

    fn place(&mut self, value: Value) -> Place {
        self.register(value).map_or_else(|| self.home(value), Place::Register)
    }

    fn fetch(&mut self, register: u8, value: Value, from: Place) {
        self.out.transfer(self.class(value).moves()[0], self.function.values[value].bytes, register, from);
    }

    fn clean(&mut self, class: Class, register: u8) {
        if let Some(Held { value, is_dirty: true }) = *self.held(class, register) {
            let home = self.home(value);
            self.out.transfer(class.moves()[1], self.function.values[value].bytes, register, home);
            *self.held(class, register) = Some(Held { value, is_dirty: false });
        }
    }

    fn evict(&mut self, class: Class, register: u8) {
        self.clean(class, register);
        *self.held(class, register) = None;
    }

    fn release(&mut self, value: Value) {
        if let Some(register) = self.register(value) {
            *self.held(self.class(value), register) = None;
        }
    }

    /// An empty register, which is none of those that hold the `kept` values.
    fn vacate(&mut self, class: Class, kept: &[Value]) -> u8 {
        let held = |register: u8| self.registers[class as usize][usize::from(register)];
        let choices = self.choices(class).iter().copied();
        let register = choices.clone().find(|&register| held(register).is_none()).or_else(|| {
            let victims = choices.filter_map(|register| Some((register, held(register)?.value)));
            let victims = victims.filter(|(_, value)| !kept.contains(value));
            victims.max_by_key(|&(_, value)| self.lifetimes.next_use(value, self.position)).map(|it| it.0)
        });
        let register = register.expect("no step needs every register");
        self.evict(class, register);
        register
    }

    fn load(&mut self, value: Value, kept: &[Value]) {
        if self.register(value).is_none() {
            let (register, home) = (self.vacate(self.class(value), kept), self.home(value));
            self.fetch(register, value, home);
            *self.held(self.class(value), register) = Some(Held { value, is_dirty: false });
        }
    }

    fn define(&mut self, value: Value, register: u8) {
        self.release(value);
        let is_needed = self.lifetimes.outlives(value, self.position);
        *self.held(self.class(value), register) = is_needed.then_some(Held { value, is_dirty: true });
    }

    fn release_dead(&mut self, values: &[Value]) {
        for &value in values {
            if !self.lifetimes.outlives(value, self.position) {
                self.release(value);
            }
        }
    }

    /// A register that holds `from` and may be overwritten with `to`.
    fn copy_for(&mut self, to: Value, from: Value, kept: &[Value]) -> u8 {
        let is_spent = to == from || !self.lifetimes.outlives(from, self.position);
        if let Some(register) = self.register(from).filter(|_| is_spent) {
            let is_at_home = to != from && self.register(to).is_some() && !kept.contains(&to);
            if !is_at_home {
                return register;
            }
        }
        let register = self.register(to).filter(|_| !kept.contains(&to));
        let register = register.unwrap_or_else(|| self.vacate(self.class(to), kept));
        let source = self.place(from);
        self.fetch(register, to, source);
        register
    }

    fn step(&mut self, step: &Step) {
        let mut read = SmallVec::<[Value; 6]>::new();
        step.reads(|value, _| read.push(value));
        match *step {
            Step::Instruction(instruction) => {
                step.reads(|value, in_register| {
                    if in_register {
                        self.load(value, &read);
                    }
                });
                self.instruction(instruction, &read);
            }
            Step::Copy { to, from } => {
                let register = self.copy_for(to, from, &read);
                self.release_dead(&read);
                self.define(to, register);
            }
            Step::Call { function, ref args, result } => self.call(function, args, result),
            Step::Label(label) => {
                self.registers = self.at_labels[label].take().map_or_else(Registers::default, |known| *known);
                self.out.bind(label);
            }
            Step::Jump(label) => {
                self.arrive(label);
                self.out.jump(label);
            }
            Step::Branch(condition, label) => {
                self.arrive(label);
                self.out.branch(condition, label);
            }
            Step::LoopStart(label) => {
                self.settle_for_loop(label);
                self.arrive(label);
                self.out.bind(label);
            }
            Step::LoopEnd => self.registers = self.live_after(self.position),
            Step::Cold(is_cold) => self.out.set_cold(is_cold),
            Step::Leave(status) => self.out.leave(status),
        }
    }

    fn instruction(
        &mut self,
        Instruction { opcode, bytes, result, tied, fields, .. }: Instruction,
        read: &[Value],
    ) {
        let copy = result.zip(tied).map(|(result, tied)| self.copy_for(result, tied, read));
        let mut places = fields.map(|field| match field {
            Field::Register(value) | Field::Any(value) => self.place(value),
            Field::Fixed(number) => Place::Register(number),
            Field::Memory(Memory { base, index, offset }) => {
                let register = |value| self.register(value).expect("it was loaded");
                let index = index.map(|(index, scale)| (register(index), scale));
                Place::Memory { base: base.map_or(RSP, register), index, offset }
            }
            Field::Unused | Field::Result => Place::Nowhere,
        });
        self.release_dead(read);
        if let Some(result) = result {
            let register =
                copy.or(self.register(result)).unwrap_or_else(|| self.vacate(self.class(result), &[]));
            self.define(result, register);
            let named = places.iter_mut().zip(fields).filter(|(_, field)| matches!(field, Field::Result));
            named.for_each(|(place, _)| *place = Place::Register(register));
        }
        let [reg, vvvv, _, mask, last] =
            places.map(|place| if let Place::Register(it) = place { Some(it) } else { None });
        let immediate = last.map(|it| if matches!(fields[4], Field::Register(_)) { it << 4 } else { it });
        let [reg, vvvv, mask] = [reg, vvvv, mask].map(Option::unwrap_or_default);
        self.out.instruction(opcode, bytes, Operands { reg, vvvv, rm: places[2], mask, immediate });
    }

    /// No register is trusted to survive.
    fn call(&mut self, function: Value, args: &[Value], result: Value) {
        for class in CLASSES {
            self.choices(class).iter().for_each(|&register| self.evict(class, register));
        }
        let (mut integers, mut reals) = (INTEGER_ARGUMENTS.into_iter(), 0..);
        for &arg in args {
            let register = if self.class(arg) == Class::General { integers.next() } else { reals.next() };
            let home = self.home(arg);
            self.fetch(register.expect("few arguments"), arg, home);
        }
        let home = self.home(function);
        self.fetch(RAX, function, home);
        self.out.call_rax();
        let register = self.choices(self.class(result))[0];
        self.fetch(register, result, Place::Register(RAX));
        self.define(result, register);
    }

    fn live_after(&self, position: usize) -> Registers {
        self.registers
            .map(|class| class.map(|held| held.filter(|held| self.lifetimes.outlives(held.value, position))))
    }

    /// Makes the registers what the label expects, or else makes it expect them.
    fn arrive(&mut self, label: Label) {
        let live = self.live_after(self.lifetimes.horizons[label]);
        let Some(wanted) = self.at_labels[label].as_deref().copied() else {
            return self.at_labels[label] = Some(Box::new(live));
        };
        self.registers = live;
        CLASSES.into_iter().for_each(|class| self.conform(class, &wanted));
        self.registers = wanted;
    }

    fn conform(&mut self, class: Class, wanted: &Registers) {
        let mut moves = SmallVec::<[(u8, u8, Value); 8]>::new();
        for &register in self.choices(class) {
            let Some(Held { value, .. }) = *self.held(class, register) else { continue };
            let Some(target) = self.register_in(wanted, value) else {
                self.evict(class, register);
                continue;
            };
            if wanted[class as usize][usize::from(target)].is_some_and(|held| !held.is_dirty) {
                self.clean(class, register);
            }
            moves.extend((target != register).then_some((target, register, value)));
        }
        while !moves.is_empty() {
            let ready = moves.iter().position(|&(to, ..)| moves.iter().all(|&(_, from, _)| from != to));
            let (to, from, value) = moves.swap_remove(ready.unwrap_or(0));
            // A cycle is broken through memory.
            if ready.is_none() {
                self.evict(class, from);
            } else {
                self.fetch(to, value, Place::Register(from));
                *self.held(class, to) = self.held(class, from).take();
            }
        }
        for &register in self.choices(class) {
            if let (None, Some(Held { value, .. })) =
                (*self.held(class, register), wanted[class as usize][usize::from(register)])
            {
                let home = self.home(value);
                self.fetch(register, value, home);
            }
        }
    }

    /// Keeps in registers the older values that the loop uses most, and leaves room for its own.
    fn settle_for_loop(&mut self, label: Label) {
        let demands = &self.lifetimes.loops[label];
        for class in CLASSES {
            let mut ranked: Vec<_> =
                demands.older.iter().filter(|(value, _)| self.class(**value) == class).collect();
            ranked.sort_by_key(|(value, demand)| (std::cmp::Reverse(demand.weight), **value));
            let resident = self.registers[class as usize].iter().flatten().map(|held| held.value);
            let idle = resident.filter(|value| !demands.older.contains_key(value));
            let total = self.choices(class).len();
            let room = total.saturating_sub(demands.pressure[class as usize] + 1).max(total / 4);
            let kept: Vec<Value> = ranked.iter().map(|it| *it.0).chain(idle).take(room).collect();
            for &register in self.choices(class) {
                if self.held(class, register).is_some_and(|held| !kept.contains(&held.value)) {
                    self.evict(class, register);
                }
            }
            for &value in &kept {
                self.load(value, &kept);
                let register = self.register(value).expect("it was loaded");
                if demands.older.get(&value).is_some_and(|demand| demand.is_set) {
                    *self.held(class, register) = Some(Held { value, is_dirty: true });
                }
            }
        }
    }
}

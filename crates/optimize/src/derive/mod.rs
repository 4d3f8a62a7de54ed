//! Derivatives: replaces each one that the program asks for by the code that computes it.
//!
//! Takes verified IR at bound sizes, and returns verified IR with no [`Calculus`] operation left.
//! Inner derivatives are made first and become ordinary IR, so levels cannot be confused.
//! Invariant: no rule looks at a matrix's structure, so neither that nor a rewrite changes a derivative.
//!
//! Each operation has one rule, for forward mode (`rules`, `matrix` and its neighbours). Reverse mode writes that rule
//! and transposes its linear part (`transpose`); branches, loops and calls have rules in both modes.

mod activity;
mod batch;
mod builds;
mod calls;
mod checkpoints;
mod choice;
mod cholesky;
mod closures;
mod copies;
mod determinant;
mod existence;
mod exits;
mod forward;
mod jacobian;
mod matrix;
mod passes;
mod ports;
mod records;
mod residuals;
mod reverse;
mod rules;
mod transpose;
mod writer;

use crate::dead_code::sweep;
use crate::definitions::Effects;
use crate::inline::{drop_uncalled, inline_calls};
use activity::Zeros;
use calls::Variants;
use cranelift_entity::SecondaryMap;
use ir::ops::{Calculus, Primitive, Reduce, Reduction};
use ir::{
    Comparison, Element, ExitKind, Function, FunctionId, Instr, InstrId, Op, Program, Region, Trap, Value,
};
use rustc_hash::FxHashSet;
use std::mem::{replace, take};
use syntax::{Diagnostic, Phase, Span};
use writer::Writer;

/// Each order multiplies the code, so a function's growth must end somewhere: at this many
/// instructions, and more for each that the program has.
const MOST_INSTRUCTIONS: usize = 300_000;
const GROWTH_PER_INSTRUCTION: usize = 30;
/// Each branch hands on all that those inside it keep, so the code can grow by the square of their depth.
const DEEPEST_NESTING: usize = 500;

type Outcome<T> = Result<T, Box<Diagnostic>>;

fn refusal(span: Span, message: &str) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(Phase::Semantic, span, message))
}

pub fn has_derivatives(program: &Program) -> bool {
    program.functions.values().any(|function| contains(&function.region, &is_derivative))
}

pub fn derive(program: &mut Program) -> Result<(), Box<Diagnostic>> {
    if !has_derivatives(program) {
        program.functions.values_mut().for_each(finish);
        return Ok(());
    }
    closures::open_closures(program);
    inline_calls(program);
    let (states, variants, out) = Default::default();
    let most_instructions = MOST_INSTRUCTIONS + GROWTH_PER_INSTRUCTION * program.instruction_count();
    let mut deriver = Deriver { program, most_instructions, states, variants, out };
    for id in deriver.program.functions.keys() {
        deriver.function(id)?;
    }
    let states = deriver.states;
    // Checks are written after the sweep, so that a derivative that nothing uses cannot fail.
    let effects = Effects::of(program);
    for (id, function) in &mut program.functions {
        if let State::Changed(first_new) = states[id] {
            // Inlining passes a derivative on through copies, which are no use of it.
            let mut copies = FxHashSet::default();
            function.region.walk(&mut |instr| {
                if instr.op == Op::Copy && function.values.name(instr.result()).is_none() {
                    copies.insert(instr.id);
                }
            });
            sweep(function, &effects, &|instr| instr.id >= first_new || copies.contains(&instr.id));
        }
        finish(function);
    }
    drop_uncalled(program);
    debug_assert_eq!(ir::verify(program).err().map(|fault| fault.message), None, "in\n{program}");
    Ok(())
}

pub(crate) fn is_derivative(instr: &Instr) -> bool {
    matches!(instr.op, Op::Calculus(op) if op.is_derivative())
}

fn contains(region: &Region, is_wanted: &dyn Fn(&Instr) -> bool) -> bool {
    region.body.iter().any(|instr| is_wanted(instr) || instr.regions.iter().any(|it| contains(it, is_wanted)))
}

fn nesting(region: &Region) -> usize {
    region.body.iter().flat_map(|instr| &instr.regions).map(|inner| 1 + nesting(inner)).max().unwrap_or(0)
}

/// Like `contains`, but also looks into every function that the region can call.
fn reaches(program: &Program, region: &Region, is_wanted: &dyn Fn(&Instr) -> bool) -> bool {
    reached(program, region).any(|region| contains(region, is_wanted))
}

/// The region, and that of every function that it can call.
fn reached<'a>(program: &'a Program, region: &'a Region) -> impl Iterator<Item = &'a Region> {
    let (mut seen, mut waiting) = (FxHashSet::default(), vec![region]);
    std::iter::from_fn(move || {
        let region = waiting.pop()?;
        region.walk(&mut |instr| match instr.op {
            Op::Call(id) if seen.insert(id) => waiting.push(&program.functions[id].region),
            _ => {}
        });
        Some(region)
    })
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Unseen,
    Open,
    /// With the first instruction that is not the program's own.
    Changed(InstrId),
}

struct Deriver<'a> {
    program: &'a mut Program,
    most_instructions: usize,
    states: SecondaryMap<FunctionId, State>,
    variants: Variants,
    /// Of the function being written.
    out: Writer,
}

impl Deriver<'_> {
    fn function(&mut self, id: FunctionId) -> Outcome<()> {
        if self.states[id] != State::Unseen || !contains(&self.program.functions[id].region, &is_derivative) {
            return Ok(());
        }
        self.states[id] = State::Open;
        // The original stays meanwhile, so that its signature and its effects can be looked up.
        let function = self.program.functions[id].clone();
        self.rewrite(id, function, |this, function| this.expand_within(&mut function.region))
    }

    /// Makes `function`, as `change` leaves it, the function `id`.
    fn rewrite<T>(
        &mut self,
        id: FunctionId,
        mut function: Function,
        change: impl FnOnce(&mut Self, &mut Function) -> Outcome<T>,
    ) -> Outcome<T> {
        let first_new = function.values.next_instr();
        let mut writer = Writer::new(take(&mut function.values));
        writer.span = self.out.span;
        let outer = replace(&mut self.out, writer);
        let result = change(self, &mut function)?;
        function.values = replace(&mut self.out, outer).into_values();
        (self.program.functions[id], self.states[id]) = (function, State::Changed(first_new));
        Ok(result)
    }

    fn expand_within(&mut self, region: &mut Region) -> Outcome<()> {
        self.out.open();
        for mut instr in take(&mut region.body) {
            let is_nested = self.out.is_transformed;
            self.out.is_transformed |= is_derivative(&instr);
            instr.regions.iter_mut().try_for_each(|region| self.expand_within(region))?;
            if is_derivative(&instr) {
                self.out.is_transformed = is_nested || instr.op == Calculus::Jacobian.into();
                self.expand(instr)?;
            } else {
                self.out.learn(&instr);
                self.out.push(instr);
            }
            self.out.is_transformed = is_nested;
        }
        region.body = self.out.take();
        Ok(())
    }

    fn expand(&mut self, mut instr: Instr) -> Outcome<()> {
        if self.out.values.next_instr().as_u32() as usize > self.most_instructions {
            return Err(refusal(instr.span, "this derivative is too large to compile"));
        }
        let region = instr.regions.remove(0);
        if reached(self.program, &region).any(|region| nesting(region) > DEEPEST_NESTING) {
            let message =
                format!("under this derivative, branches and loops nest more than {DEEPEST_NESTING} deep");
            return Err(refusal(instr.span, &message));
        }
        let (point, seeds) = instr.args.split_at(region.params.len());
        let is_plain = |seed: &Value| self.out.constant(*seed).is_some_and(|number| number != 0.0);
        let zeros = if seeds.iter().all(is_plain) { Zeros::Incidental } else { Zeros::Unread };
        let (changes, count) = (Vec::from_iter(seeds.iter().copied().map(Some)), region.exit.values.len());
        (self.out.span, self.out.may_be_vertical) = (instr.span, false);
        self.note_called_tangents(&region);
        let mut values = match instr.op {
            Op::Calculus(Calculus::Jacobian) => self.jacobian(region, point, &instr.results)?,
            Op::Calculus(Calculus::Jvp) => self.jvp(region, point, &changes, zeros)?,
            _ => self.vjp(region, point, &changes, zeros)?,
        };
        self.out.span = instr.span;
        let (plain, derivatives) = values.split_at_mut(count);
        self.out.require_finite(derivatives, &[&*plain, seeds].concat());
        self.out.define(&instr.results, &values[values.len() - instr.results.len()..]);
        self.out.forget_arrays();
        Ok(())
    }

    /// Emits what `write` does, in a recording if it makes a tape.
    fn recorded(&mut self, write: impl FnOnce(&mut Self) -> Outcome<Vec<Value>>) -> Outcome<Vec<Value>> {
        let span = self.out.span;
        self.out.open();
        let values = write(self)?;
        self.out.span = span;
        let region = self.out.close(Vec::new(), ExitKind::Yield, values);
        let is_tape = |value: &Value| self.out.ty(*value).element == Element::Tape;
        if contains(&region, &|instr| instr.results.iter().any(is_tape)) {
            let types = self.out.types(&region.exit.values);
            return Ok(self.out.emit(Op::Recording, &[], &types, vec![region]).to_vec());
        }
        self.out.extend(region.body);
        Ok(region.exit.values)
    }
}

/// Spells out what only mattered to further derivatives.
fn finish(function: &mut Function) {
    if !contains(&function.region, &|instr| matches!(instr.op, Op::Calculus(_))) {
        return;
    }
    let mut out = Writer::new(take(&mut function.values));
    function.region.walk_regions_mut(0, &mut |region, _| {
        out.open();
        for mut instr in take(&mut region.body) {
            out.span = instr.span;
            match instr.op {
                Op::Calculus(Calculus::Weigh) => {
                    let is_zero = out.compare_with(Comparison::Equal, instr.args[0], 0.0);
                    let zero = out.number_like(instr.args[0], 0.0);
                    instr.args = [is_zero, zero, out.apply(Primitive::Multiply, &instr.args)].into();
                    instr.op = Op::Select;
                }
                Op::Calculus(Calculus::Exists(message)) => {
                    let is_condition = out.ty(instr.args[0]).element == Element::Bool;
                    let exists = if is_condition { instr.args[0] } else { out.all_finite(&instr.args) };
                    out.effect(Op::Check(Trap::Message(message.into())), &[exists]);
                    instr.op = Op::Copy;
                }
                Op::Select
                    if instr.args[1] == instr.args[2] && out.ty(instr.args[1]) == out.ty(instr.result()) =>
                {
                    (instr.op, instr.args) = (Op::Copy, instr.args[2..].into());
                }
                Op::Calculus(Calculus::InDomain(primitive)) => {
                    let lowest = primitive.definition().lowest_argument.expect("it has a domain");
                    let least = match out.ty(instr.args[0]).is_scalar() {
                        true => instr.args[0],
                        false => out.apply(Reduce { reduction: Reduction::Minimum, axis: None }, &instr.args),
                    };
                    // Not the opposite comparison, since a NaN is no fault.
                    let is_outside = out.compare_with(Comparison::Less, least, lowest);
                    let is_sound = out.compare_with(Comparison::Equal, is_outside, 0.0);
                    out.effect(Op::Check(primitive.domain_trap()), &[is_sound, least]);
                    instr.op = Op::Copy;
                }
                Op::Calculus(_) => instr.op = Op::Copy,
                _ => {}
            }
            out.push(instr);
        }
        region.body = out.take();
    });
    function.values = out.into_values();
}

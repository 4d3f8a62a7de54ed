//! Checks that values are defined before use and that every type rule holds.
//!
//! After a pass, a failure is the compiler's fault. After sizes are bound, it can also be the
//! user's: some rules, such as a reshape keeping its count, cannot be decided for all sizes.

use crate::ops::Arrange;
use crate::{Element, ExitKind, Function, Instr, Op, Program, Region, Type, Value};
use rustc_hash::FxHashSet;
use syntax::{Diagnostic, Phase, Span};

pub fn verify(program: &Program) -> Result<(), Box<Diagnostic>> {
    program.functions.values().try_for_each(|function| {
        let mut verifier = Verifier { program, function, visible: FxHashSet::default(), loops: Vec::new() };
        verifier.region(&function.region, None, Span::default())
    })
}

struct Verifier<'a> {
    program: &'a Program,
    function: &'a Function,
    visible: FxHashSet<Value>,
    /// The carried values and the results of each enclosing loop.
    loops: Vec<(&'a [Value], &'a [Value])>,
}

fn require(holds: bool, span: Span, message: impl FnOnce() -> String) -> Result<(), Box<Diagnostic>> {
    if holds { Ok(()) } else { Err(Box::new(Diagnostic::error(Phase::Data, span, message()))) }
}

fn same(a: &[&Type], b: &[&Type]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.may_equal(b))
}

fn listed(types: &[&Type]) -> String {
    types.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

impl<'a> Verifier<'a> {
    fn types(&self, values: &[Value]) -> Vec<&'a Type> {
        values.iter().map(|&value| &self.function.values[value]).collect()
    }

    fn require_visible(&self, values: &[Value], span: Span) -> Result<(), Box<Diagnostic>> {
        let missing = values.iter().find(|value| !self.visible.contains(value));
        require(missing.is_none(), span, || format!("{missing:?} is used where it is not defined"))
    }

    /// `yields` is what a `yield` must give, where that is checked.
    fn region(
        &mut self,
        region: &'a Region,
        yields: Option<&[&Type]>,
        span: Span,
    ) -> Result<(), Box<Diagnostic>> {
        self.visible.extend(&region.params);
        for instr in &region.body {
            self.instr(instr)?;
            self.visible.extend(&instr.results);
        }
        self.require_visible(&region.exit.values, span)?;
        let target = |depth: usize| self.loops.iter().rev().nth(depth);
        let given = self.types(&region.exit.values);
        let expected = match region.exit.kind {
            ExitKind::Yield => Some(yields.unwrap_or(&given).to_vec()),
            ExitKind::Continue(depth) => target(depth).map(|(carried, _)| self.types(carried)),
            ExitKind::Break(depth) => target(depth).map(|(_, results)| self.types(results)),
            ExitKind::Return => Some(self.function.results.iter().collect()),
        };
        require(expected.as_ref().is_some_and(|expected| same(&given, expected)), span, || {
            format!("expected {} here, found {}", listed(&expected.unwrap_or_default()), listed(&given))
        })?;
        for value in region.params.iter().chain(region.body.iter().flat_map(|instr| &instr.results)) {
            self.visible.remove(value);
        }
        Ok(())
    }

    fn instr(&mut self, instr: &'a Instr) -> Result<(), Box<Diagnostic>> {
        self.require_visible(&instr.args, instr.span)?;
        let (args, results) = (self.types(&instr.args), self.types(&instr.results));
        let (int, bool) = (&Type::scalar(Element::Int), &Type::scalar(Element::Bool));
        let params = instr.regions.first().map_or(Vec::new(), |region| self.types(&region.params));
        let takes = |id| {
            let callee: &Function = &self.program.functions[id];
            callee.region.params.iter().map(|&param| &callee.values[param]).collect::<Vec<_>>()
        };
        let holds = match &instr.op {
            Op::If => args == [bool] && instr.regions.len() == 2,
            Op::For => {
                args.starts_with(&[int, int]) && same(&args[1..], &params) && same(&args[2..], &results)
            }
            Op::Loop => same(&args, &params),
            Op::Build => results.len() == 1 && params.len() <= results[0].shape.rank(),
            Op::Calculus(op) if op.is_derivative() => {
                let owned = |types: &[&Type]| types.iter().copied().cloned().collect::<Vec<_>>();
                let yields = self.types(&instr.regions[0].exit.values);
                let (takes, gives) = op.signature(&owned(&params), &owned(&yields));
                same(&args, &Vec::from_iter(&takes)) && same(&results, &Vec::from_iter(&gives))
            }
            Op::Recording => {
                args.is_empty()
                    && instr.regions.len() == 1
                    && !instr.escapes(0)
                    && results.iter().all(|result| result.element != Element::Tape)
            }
            Op::Call(id) => {
                same(&args, &takes(*id))
                    && same(&results, &self.program.functions[*id].results.iter().collect::<Vec<_>>())
            }
            Op::Closure(id) => takes(*id).get(..args.len()).is_some_and(|captured| same(&args, captured)),
            Op::CallClosure => args.first().is_some_and(|callee| callee.element == Element::Closure),
            Op::Input(position) => *position < self.program.inputs.len(),
            op => op.accepts(&args, &results),
        };
        require(holds, instr.span, || match instr.op {
            Op::Arrange(Arrange::Reshape) => {
                format!("cannot reshape {} to {}", listed(&args), listed(&results))
            }
            _ => format!("at these sizes, {} cannot take {}", instr.op.name(), listed(&args)),
        })?;
        if instr.op.is_loop() {
            self.loops.push((&instr.regions[0].params[usize::from(instr.op == Op::For)..], &instr.results));
        }
        for region in &instr.regions {
            self.region(region, instr.op.takes_yield().then_some(&results), instr.span)?;
        }
        if instr.op.is_loop() {
            self.loops.pop();
        }
        Ok(())
    }
}

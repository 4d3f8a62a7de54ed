//! Turns the functions that the run chooses into plain values, so that derivatives can pass through them.
//!
//! A closure becomes the number of its function and slots for what it captured, and its call becomes a
//! branch between direct calls. A closure that another captures is a record on a tape, so chains have any length.

use super::choice::Choice;
use super::writer::Writer;
use super::{is_derivative, reaches};
use ir::ops::Arrange;
use ir::{Comparison, Element, ExitKind, Function, FunctionId, Instr, Op, Program, Region, Type, Value};
use rustc_hash::FxHashMap;
use std::mem::take;

pub(super) fn open_closures(program: &mut Program) {
    let (mut targets, mut differentiated) = (Choice::new(), Vec::new());
    for function in program.functions.values() {
        function.region.walk(&mut |instr| match instr.op {
            Op::Closure(id) if !targets.has(id) => {
                let slot = |ty: &Type| if is_closure(ty) { Type::scalar(Element::Tape) } else { ty.clone() };
                targets.add(id, instr.args.iter().map(|&arg| slot(&function.values[arg])).collect());
            }
            _ if is_derivative(instr) => differentiated.push(&instr.regions[0]),
            _ => {}
        });
    }
    let is_needed =
        differentiated.into_iter().any(|region| reaches(program, region, &|it| it.op == Op::CallClosure));
    let fields = targets.state_types();
    if !is_needed || program.main().results.iter().any(is_closure) {
        return;
    }
    let signature = |id: FunctionId| {
        let Function { region, values, results, .. } = &program.functions[id];
        (region.params.iter().map(|&param| values[param].clone()).collect(), results.clone())
    };
    let signatures: Vec<_> = targets.keys().into_iter().map(signature).collect();
    for function in program.functions.values_mut() {
        let (out, parts) = (Writer::new(take(&mut function.values)), FxHashMap::default());
        let mut opener = Opener { out, targets: &targets, signatures: &signatures, parts };
        opener.region(&mut function.region);
        function.values = opener.out.into_values();
        let opened = |ty: Type| if is_closure(&ty) { fields.clone() } else { vec![ty] };
        function.results = take(&mut function.results).into_iter().flat_map(opened).collect();
    }
}

fn is_closure(ty: &Type) -> bool {
    ty.element == Element::Closure
}

struct Opener<'a> {
    out: Writer,
    targets: &'a Choice<FunctionId>,
    /// The parameters and the results of each target.
    signatures: &'a [(Vec<Type>, Vec<Type>)],
    parts: FxHashMap<Value, Vec<Value>>,
}

impl Opener<'_> {
    /// The values, with each closure replaced by its parts.
    fn opened(&mut self, values: &[Value]) -> Vec<Value> {
        let parts = |&value: &Value| match is_closure(self.out.ty(value)) {
            true => {
                self.parts.entry(value).or_insert_with(|| self.out.fresh(&self.targets.state_types())).clone()
            }
            false => vec![value],
        };
        values.iter().flat_map(parts).collect()
    }

    fn region(&mut self, region: &mut Region) {
        region.params = self.opened(&region.params);
        self.out.open();
        take(&mut region.body).into_iter().for_each(|instr| self.instr(instr));
        region.body = self.out.take();
        region.exit.values = self.opened(&region.exit.values);
    }

    fn instr(&mut self, mut instr: Instr) {
        self.out.span = instr.span;
        let (args, results) = (self.opened(&instr.args), self.opened(&instr.results));
        let gives_closure = results[..] != instr.results[..];
        let values = match instr.op {
            Op::Closure(id) => {
                let captured: Vec<Value> = instr.args.iter().map(|&arg| self.boxed(arg)).collect();
                self.targets.state(&mut self.out, id, &captured)
            }
            Op::CallClosure => {
                let (takes, gives) = (self.out.types(&instr.args[1..]), self.out.types(&instr.results));
                let (closure, args) = args.split_at(self.targets.state_types().len());
                let fits = |&target: &usize| {
                    let (params, results) = &self.signatures[target];
                    params[self.targets.values(target, closure).len()..] == takes && *results == gives
                };
                let candidates: Vec<usize> = (0..self.signatures.len()).filter(fits).collect();
                self.dispatch(&candidates, closure, args, &self.out.types(&results))
            }
            // What stands for a closure where none was made.
            Op::Constant(_) | Op::Arrange(Arrange::Zeros) if gives_closure => {
                results.iter().map(|&part| self.out.spelled(None, part)).collect()
            }
            Op::Copy | Op::Calculus(_) if gives_closure => {
                args.iter().map(|&part| self.out.apply(instr.op.clone(), &[part])).collect()
            }
            _ => {
                instr.regions.iter_mut().for_each(|region| self.region(region));
                return self.out.push(Instr { args: args.into(), results: results.into(), ..instr });
            }
        };
        self.out.define(&results, &values);
    }

    fn boxed(&mut self, value: Value) -> Value {
        let parts = self.opened(&[value]);
        if is_closure(self.out.ty(value)) { self.out.record(None, &parts) } else { value }
    }

    /// What the closure captured for this target, with each closure in its parts.
    fn unboxed(&mut self, target: usize, closure: &[Value]) -> Vec<Value> {
        let captured = self.targets.values(target, closure).into_iter().zip(&self.signatures[target].0);
        captured
            .flat_map(
                |(value, ty)| {
                    if is_closure(ty) { self.out.pop(value, closure).split_off(1) } else { vec![value] }
                },
            )
            .collect()
    }

    fn dispatch(
        &mut self,
        candidates: &[usize],
        closure: &[Value],
        args: &[Value],
        results: &[Type],
    ) -> Vec<Value> {
        match *candidates {
            // No function of this type is ever made, so the call is never reached.
            [] => results.iter().map(|ty| self.out.zero(ty.clone())).collect(),
            [target] => {
                let (id, args) =
                    (self.targets.keys()[target], [&self.unboxed(target, closure), args].concat());
                self.out.emit(Op::Call(id), &args, results, Vec::new()).to_vec()
            }
            _ => {
                let (low, high) = candidates.split_at(candidates.len() / 2);
                let is_low = self.out.compare_with(Comparison::Less, closure[0], high[0] as f64);
                let sides = [low, high].map(|half| {
                    self.out.open();
                    let values = self.dispatch(half, closure, args, results);
                    self.out.close(Vec::new(), ExitKind::Yield, values)
                });
                self.out.emit(Op::If, &[is_low], results, sides.into()).to_vec()
            }
        }
    }
}

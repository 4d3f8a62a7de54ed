//! Derivatives of the functions that are not inlined, which is above all the recursive ones.
//!
//! In reverse mode a function becomes two. The first also returns a record of its residuals, those
//! of its own calls among them; the second takes that record and returns the adjoints.

use super::activity::{Mode, Zeros, has_derivative, picked};
use super::reverse::Reverse;
use super::writer::Change;
use super::{Deriver, Outcome, State, reaches, refusal};
use crate::definitions::Definitions;
use ir::{Element, ExitKind, Function, FunctionId, Instr, Op, Type, Value};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Variants {
    /// By which parameters change. In reverse mode, the second function follows the first.
    derived: FxHashMap<(FunctionId, Mode, Vec<bool>), FunctionId>,
    silent: FxHashMap<FunctionId, FunctionId>,
    /// For each second function, which of the original's arguments it takes.
    retaken: FxHashMap<FunctionId, Vec<bool>>,
}

impl Deriver<'_> {
    /// A copy of the function, with its own derivatives made.
    fn finished(&mut self, id: FunctionId, suffix: &str) -> Outcome<Function> {
        if self.states[id] == State::Open {
            let message = "cannot differentiate a call of a function from inside its own derivative";
            let help = "the order of a derivative must be known when the program is compiled";
            return Err(refusal(self.out.span, message).help(help).into());
        }
        self.function(id)?;
        let function = &self.program.functions[id];
        Ok(Function { name: format!("{}_{suffix}", function.name), ..function.clone() })
    }

    fn changing_results(&self, id: FunctionId) -> Vec<bool> {
        self.program.functions[id].results.iter().map(has_derivative).collect()
    }

    /// The function that also takes the changes of these parameters, and which results it adds changes for.
    pub(super) fn forward_variant(
        &mut self,
        id: FunctionId,
        changing: &[bool],
    ) -> Outcome<(FunctionId, Vec<bool>)> {
        let (key, wanted) = ((id, Mode::Forward, changing.to_vec()), self.changing_results(id));
        if let Some(&variant) = self.variants.derived.get(&key) {
            return Ok((variant, wanted));
        }
        let mut function = self.finished(id, "jvp")?;
        function.results.extend(picked(&function.results, &wanted));
        let variant = self.program.functions.push(function.clone());
        self.variants.derived.insert(key, variant);
        self.rewrite(variant, function, |this, Function { region, .. }| {
            let seed =
                |(&param, &changes): (&Value, &bool)| changes.then(|| this.out.fresh_like(&[param])[0]);
            let seeds: Vec<Change> = region.params.iter().zip(changing).map(seed).collect();
            this.push_forward(region, &seeds, &wanted, Zeros::Masked)?;
            region.params.extend(seeds.into_iter().flatten());
            Ok(())
        })?;
        Ok((variant, wanted))
    }

    /// The second function takes the retaken arguments, the record, a weight for each real result, and
    /// the running adjoint of each array that changes.
    fn reverse_variants(&mut self, id: FunctionId, changing: &[bool]) -> Outcome<[FunctionId; 2]> {
        let key = (id, Mode::Reverse, changing.to_vec());
        if let Some(&first) = self.variants.derived.get(&key) {
            return Ok([first, FunctionId::from_u32(first.as_u32() + 1)]);
        }
        let (mut function, wanted) = (self.finished(id, "forward")?, self.changing_results(id));
        let (retaken, results) = (unchanged_parameters(id, &function), picked(&function.results, &wanted));
        function.results.push(Type::scalar(Element::Tape));
        let [first, second] =
            [function.clone(), Function::default()].map(|it| self.program.functions.push(it));
        self.variants.derived.insert(key, first);
        self.variants.retaken.insert(second, retaken.clone());
        let backward = self.rewrite(first, function, |this, Function { region, .. }| {
            let (varied, given) = (picked(&region.params, changing), picked(&region.params, &retaken));
            let recurring: Vec<Value> =
                region.params.iter().copied().filter(|it| !given.contains(it)).collect();
            let arrays: Vec<Value> =
                varied.iter().copied().filter(|&it| !this.out.ty(it).is_scalar()).collect();
            let (weights, running) = (this.out.fresh(&results), this.out.fresh_like(&arrays));
            let mut reverse = Reverse::new(this, region, &varied, &recurring, Zeros::Masked);
            reverse.adjoints.0.extend(arrays.into_iter().zip(running.iter().copied()));
            let mut incoming = weights.iter().copied();
            let seeds: Vec<Change> =
                wanted.iter().map(|&is_real| if is_real { incoming.next() } else { None }).collect();
            reverse.deriver.out.open();
            reverse.sweep(region, &seeds)?;
            let adjoints = reverse.spelled(&varied);
            let mut backward = reverse.deriver.out.close(Vec::new(), ExitKind::Return, adjoints);
            let plan = reverse.plan(region, &given, &mut backward);

            this.out.open();
            let record = this.out.record(None, &plan.stored);
            region.body.extend(this.out.take());
            region.exit.values.push(record);
            region.exit.kind = ExitKind::Return;
            this.out.open();
            let restored = [&this.out.pop(record, &plan.stored)[1..], &given].concat();
            let adjoints = this.replay(plan, &restored, backward)?;
            Ok(this.out.close([given, vec![record], weights, running].concat(), ExitKind::Return, adjoints))
        })?;
        let values = self.program.functions[first].values.clone();
        let results = backward.exit.values.iter().map(|&value| values[value].clone()).collect();
        let name = format!("{}_backward", self.program.functions[id].name);
        self.program.functions[second] =
            Function { name, is_builtin: false, values, region: backward, results };
        self.states[second] = self.states[first];
        Ok([first, second])
    }

    /// The function itself, unless it prints.
    pub(super) fn silent_variant(&mut self, id: FunctionId) -> Outcome<FunctionId> {
        if let Some(&variant) = self.variants.silent.get(&id) {
            return Ok(variant);
        }
        if !reaches(self.program, &self.program.functions[id].region, &|it| matches!(it.op, Op::Print(_))) {
            self.variants.silent.insert(id, id);
            return Ok(id);
        }
        let function = self.finished(id, "silent")?;
        let variant = self.program.functions.push(function.clone());
        self.variants.silent.insert(id, variant);
        self.rewrite(variant, function, |this, function| this.silence(&mut function.region))?;
        Ok(variant)
    }
}

/// The parameters that every call of the function by itself passes on, which its record need not hold.
fn unchanged_parameters(id: FunctionId, function: &Function) -> Vec<bool> {
    let (params, definitions) = (&function.region.params, Definitions::of(&function.region));
    let mut unchanged: Vec<bool> =
        params.iter().map(|&it| function.values[it].element != Element::Tape).collect();
    function.region.walk(&mut |instr| {
        if instr.op == Op::Call(id) {
            for (is_unchanged, (&arg, &param)) in unchanged.iter_mut().zip(instr.args.iter().zip(params)) {
                *is_unchanged &= definitions.source(arg) == param;
            }
        }
    });
    unchanged
}

impl Reverse<'_, '_> {
    pub fn call(&mut self, instr: &mut Instr, callee: FunctionId, weights: &[Change]) -> Outcome<()> {
        let changing = self.activity.mask(&instr.args);
        let [first, second] = self.deriver.reverse_variants(callee, &changing)?;
        let (varied, wanted) = (picked(&instr.args, &changing), self.deriver.changing_results(callee));
        let mut args = picked(&instr.args, &self.deriver.variants.retaken[&second]);
        let out = &mut self.deriver.out;
        let record = out.values.add(Type::scalar(Element::Tape));
        args.push(record);
        let results = picked(weights, &wanted).into_iter().zip(picked(&instr.results, &wanted));
        args.extend(results.map(|(weight, like)| out.spelled(weight, like)));
        let arrays: Vec<Value> = varied.iter().copied().filter(|&arg| !out.ty(arg).is_scalar()).collect();
        args.extend(self.spelled(&arrays));
        let types = self.deriver.out.types(&varied);
        let adjoints = self.deriver.out.emit(Op::Call(second), &args, &types, Vec::new());
        instr.op = Op::Call(first);
        instr.results.push(record);
        self.owe(&varied, &Vec::from_iter(adjoints.into_iter().map(Some)))
    }
}

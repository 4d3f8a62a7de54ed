//! Inlining, which runs in every mode because a matrix's declared facts must reach its uses.
//!
//! The prelude is always inlined and takes the span of its call. So is a user's function that does
//! not call itself, if it is small or called once, to a limited depth.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use ir::{Builder, Exit, ExitKind, Function, FunctionId, Instr, Op, Program, Region, Value, Values};
use rustc_hash::FxHashMap;
use std::mem::take;
use syntax::Span;

/// Instructions in a function that is copied to each of its calls.
const SMALL_FUNCTION: usize = 400;
/// Instructions that copies may add to a program, which stops nested calls from multiplying out.
const GROWTH: usize = 50_000;
/// Each level copies all those below it again, so a long chain of calls keeps one in so many.
const MOST_LEVELS: usize = 32;

pub(crate) fn inline_calls(program: &mut Program) {
    inline_calls_placed(program, None);
}

/// A user's function that is called within `placed` also takes the span of its call.
pub(crate) fn inline_calls_placed(program: &mut Program, placed: Option<Span>) {
    let mut uses = SecondaryMap::new();
    for function in program.functions.values() {
        callees(function).into_iter().for_each(|callee| uses[callee] += 1);
    }
    let (states, levels) = Default::default();
    Inliner { program, uses, states, levels, room: GROWTH, placed }.function(Program::MAIN);
    drop_uncalled(program);
}

pub(crate) fn drop_uncalled(program: &mut Program) {
    let mut renumbered = SecondaryMap::<FunctionId, Option<FunctionId>>::new();
    let (mut kept, mut waiting) = (PrimaryMap::new(), vec![Program::MAIN]);
    while let Some(id) = waiting.pop() {
        if renumbered[id].is_none() {
            waiting.extend(callees(&program.functions[id]));
            renumbered[id] = Some(kept.push(take(&mut program.functions[id])));
        }
    }
    for function in kept.values_mut() {
        function.region.walk_mut(&mut |instr| {
            if let Op::Call(id) | Op::Closure(id) = &mut instr.op {
                *id = renumbered[*id].expect("every callee was kept");
            }
        });
    }
    program.functions = kept;
}

fn callees(function: &Function) -> Vec<FunctionId> {
    let mut found = Vec::new();
    function.region.walk(&mut |instr| {
        if let Op::Call(id) | Op::Closure(id) = instr.op {
            found.push(id);
        }
    });
    found
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Unseen,
    Open,
    Recursive,
    /// With its number of instructions.
    Finished(usize),
}

struct Inliner<'a> {
    program: &'a mut Program,
    uses: SecondaryMap<FunctionId, usize>,
    states: SecondaryMap<FunctionId, State>,
    /// How deep the calls of users' functions went that have been copied into each.
    levels: SecondaryMap<FunctionId, usize>,
    room: usize,
    placed: Option<Span>,
}

impl Inliner<'_> {
    fn function(&mut self, id: FunctionId) {
        match self.states[id] {
            State::Unseen => self.states[id] = State::Open,
            State::Open => return self.states[id] = State::Recursive,
            _ => return,
        }
        callees(&self.program.functions[id]).into_iter().for_each(|callee| self.function(callee));
        let function = &mut self.program.functions[id];
        let (mut builder, region) = (Builder::new(take(&mut function.values)), take(&mut function.region));
        let region = self.region(&mut builder, region, id);
        if self.states[id] == State::Open {
            self.states[id] = State::Finished(region.instruction_count());
        }
        let function = &mut self.program.functions[id];
        (function.values, function.region) = (builder.values, region);
    }

    fn region(&mut self, builder: &mut Builder, mut region: Region, caller: FunctionId) -> Region {
        builder.open();
        for mut instr in take(&mut region.body) {
            match instr.op {
                Op::Call(callee) if self.admits(callee) => {
                    let is_placed = self.placed.is_some_and(|placed| placed.contains(instr.span));
                    let function = &mut self.program.functions[callee];
                    splice(builder, function, &instr, is_placed);
                    let level = self.levels[callee] + usize::from(!function.is_builtin);
                    self.levels[caller] = self.levels[caller].max(level);
                    if self.uses[callee] == 1 {
                        take(function);
                    }
                }
                _ => {
                    instr.regions = instr
                        .regions
                        .into_iter()
                        .map(|region| self.region(builder, region, caller))
                        .collect();
                    builder.push(instr);
                }
            }
        }
        Region { body: builder.take(), ..region }
    }

    fn admits(&mut self, callee: FunctionId) -> bool {
        let State::Finished(size) = self.states[callee] else { return false };
        let is_builtin = self.program.functions[callee].is_builtin;
        if !is_builtin && self.levels[callee] >= MOST_LEVELS {
            return false;
        }
        is_builtin
            || self.uses[callee] == 1
            || size <= SMALL_FUNCTION && self.room.checked_sub(size).map(|room| self.room = room).is_some()
    }
}

fn splice(builder: &mut Builder, callee: &Function, call: &Instr, is_placed: bool) {
    let mut copier = Copier::new(Some(&callee.values), &callee.region.params, &call.args);
    copier.span = (callee.is_builtin || is_placed).then_some(call.span);
    let mut region = copier.copy(&mut builder.values, &[], &callee.region.body, &callee.region.exit);
    builder.span = call.span;
    yield_instead_of_return(&mut region, Vec::new(), &callee.results, builder);
    let results = if region.body.iter().any(|instr| instr.escapes(0)) {
        // A `return` from inside a loop becomes a break from one more loop around it all.
        region.exit.kind = ExitKind::Return;
        region.walk_regions_mut(0, &mut |region, depth| {
            if region.exit.kind == ExitKind::Return {
                region.exit.kind = ExitKind::Break(depth);
            }
        });
        builder.emit(Op::Loop, &[], &callee.results, vec![region]).to_vec()
    } else {
        region.body.into_iter().for_each(|instr| builder.push(instr));
        region.exit.values
    };
    for (&result, value) in call.results.iter().zip(results) {
        let copy = copy_instr(&mut builder.values, result, value, call.span);
        builder.push(copy);
    }
}

pub(crate) fn copy_instr(values: &mut Values, result: Value, value: Value, span: Span) -> Instr {
    let (args, results) = ([value][..].into(), [result].into());
    Instr { id: values.next_instr(), op: Op::Copy, args, results, regions: Vec::new(), span }
}

/// Turns `if c { return a } rest` into `if c { a } else { rest }`, in a region that ends the function.
/// `rest` follows the region's own body, and is in reverse.
fn yield_instead_of_return(
    region: &mut Region,
    mut rest: Vec<Instr>,
    results: &[ir::Type],
    builder: &mut Builder,
) {
    region.exit.kind = ExitKind::Yield;
    rest.extend(take(&mut region.body).into_iter().rev());
    let returns = |branch: &Region| branch.exit.kind == ExitKind::Return;
    while let Some(instr) = rest.pop_if(|instr| instr.op != Op::If || !instr.regions.iter().any(returns)) {
        region.body.push(instr);
    }
    let Some(mut branching) = rest.pop() else { return };
    for branch in &mut branching.regions {
        let mut following = Vec::new();
        if !returns(branch) {
            for (&result, &value) in branching.results.iter().zip(&branch.exit.values) {
                branch.body.push(copy_instr(&mut builder.values, result, value, branching.span));
            }
            (following, branch.exit) = (take(&mut rest), take(&mut region.exit));
        }
        yield_instead_of_return(branch, following, results, builder);
    }
    region.exit.values = builder.fresh(results);
    branching.results = region.exit.values[..].into();
    region.body.push(branching);
}

/// Copies instructions, with fresh values for those that they define.
pub(crate) struct Copier<'a> {
    /// The values of the function that is copied from, if it is another.
    source: Option<&'a Values>,
    renamed: FxHashMap<Value, Value>,
    /// Replaces every span, and hides the source's names.
    span: Option<Span>,
}

impl<'a> Copier<'a> {
    pub fn new(source: Option<&'a Values>, params: &[Value], args: &[Value]) -> Self {
        Copier { source, renamed: params.iter().copied().zip(args.iter().copied()).collect(), span: None }
    }

    pub fn copy(&mut self, values: &mut Values, params: &[Value], body: &[Instr], exit: &Exit) -> Region {
        let params = params.iter().map(|&param| self.define(values, param)).collect();
        let body = body.iter().map(|instr| Instr {
            id: values.next_instr(),
            op: instr.op.clone(),
            args: instr.args.iter().map(|&arg| self.get(arg)).collect(),
            regions: instr.regions.iter().map(|r| self.copy(values, &r.params, &r.body, &r.exit)).collect(),
            results: instr.results.iter().map(|&result| self.define(values, result)).collect(),
            span: self.span.unwrap_or(instr.span),
        });
        let body = body.collect();
        let values = exit.values.iter().map(|&value| self.get(value)).collect();
        Region { params, body, exit: Exit { kind: exit.kind, values } }
    }

    fn get(&self, value: Value) -> Value {
        self.renamed.get(&value).copied().unwrap_or(value)
    }

    fn define(&mut self, values: &mut Values, value: Value) -> Value {
        let source = self.source.unwrap_or(values);
        let (ty, name) = (source[value].clone(), source.name(value).filter(|_| self.span.is_none()).cloned());
        let fresh = values.add(ty);
        values.suggest_name(fresh, name);
        self.renamed.insert(value, fresh);
        fresh
    }
}

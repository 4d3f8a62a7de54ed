//! The planner: computes matrix expressions in the cheapest order, with solves in place of inverses.
//!
//! Matrix operations are deferred until something else needs their value. The whole expression is
//! then one chain of factors, which `search` brackets and `emit` turns into kernels. A value that
//! several chains share may be computed once or dissolved into each; whole plans are costed to decide.

mod emit;
mod explain;
mod parts;
mod search;
mod sums;
mod usage;
mod written;

pub(crate) use written::expand_as_written;

use crate::chain::{Algebra, Factor};
use crate::cost::{function_cost, op_cost};
use crate::dead_code::sweep;
use crate::definitions::{Definitions, Effects};
use crate::facts::{self, FactTable};
use crate::hoist::hoist;
use crate::report::Log;
use crate::scoped::ScopedMap;
use explain::Account;
use ir::ops::{Arrange, Linear, Primitive, Reduction};
use ir::{Builder, Exit, Function, Instr, Op, Region, Value};
use runtime::linalg::Method;
use rustc_hash::FxHashSet;
use usage::Usage;

/// What a loop of unknown length is taken to run.
const ASSUMED_TRIPS: f64 = 100.0;
/// Instructions that may be planned in trying choices one at a time.
const TRIAL_BUDGET: usize = 4_000;

pub(crate) fn plan(function: &mut Function, effects: &Effects, log: &mut Log) {
    let definitions = Definitions::of(&function.region);
    let facts = facts::analyze(function, &definitions, true);
    let usage = Usage::of(function, &definitions);
    let context = Context { original: function, definitions: &definitions, facts: &facts, usage: &usage };
    let dissolved = context.choose_dissolved(effects);
    let (mut planned, account) = context.rebuild(&dissolved, Some(log));
    let notes = account.notes;
    let first_new = function.values.next_instr();
    let (live, _) = sweep(&mut planned, effects, &|instr| instr.id >= first_new);
    for note in notes.into_iter().filter(|note| note.value.is_none_or(|value| live.contains(value))) {
        log.record("chain", note.span, &note.change, note.reasons.join("; "), note.saved);
    }
    *function = planned;
}

#[derive(Clone, Copy)]
struct Context<'a> {
    original: &'a Function,
    definitions: &'a Definitions,
    facts: &'a FactTable,
    usage: &'a Usage,
}

impl<'a> Context<'a> {
    /// The shared values that are cheaper to dissolve into the chains that use them.
    fn choose_dissolved(self, effects: &Effects) -> FxHashSet<Value> {
        let (choices, mut best) = (&self.usage.choices, FxHashSet::default());
        if choices.is_empty() {
            return best;
        }
        let cost = |dissolved: &FxHashSet<Value>| {
            let mut trial = self.rebuild(dissolved, None).0;
            hoist(&mut trial, effects, false, None);
            sweep(&mut trial, effects, &|_| true);
            function_cost(&trial, ASSUMED_TRIPS, &mut |_| 0.0)
        };
        let mut lowest = cost(&best);
        let singles =
            if choices.len() > 1 { TRIAL_BUDGET / self.original.region.instruction_count() } else { 0 };
        for toggled in std::iter::once(&choices[..]).chain(choices.chunks(1).take(singles)) {
            let trial = &best ^ &toggled.iter().copied().collect();
            let cost = cost(&trial);
            if cost < lowest {
                (lowest, best) = (cost, trial);
            }
        }
        best
    }

    fn rebuild<'b>(self, dissolved: &FxHashSet<Value>, log: Option<&'b Log>) -> (Function, Account<'b>) {
        let mut planner = Planner {
            context: self,
            dissolved,
            builder: Builder::new(self.original.values.clone()),
            concrete: ScopedMap::default(),
            products: ScopedMap::default(),
            factorizations: ScopedMap::default(),
            frequencies: vec![1.0],
            account: Account::new(log),
        };
        let region = planner.region(&self.original.region);
        let Function { name, is_builtin, results, .. } = self.original;
        let (name, results, values) = (name.clone(), results.clone(), planner.builder.values);
        (Function { name, is_builtin: *is_builtin, values, region, results }, planner.account)
    }
}

/// A value that stands for a matrix or for its transpose.
#[derive(Clone, Copy)]
struct Computed {
    value: Value,
    transposed: bool,
    /// Exactly, unless only a declaration says so.
    symmetric: bool,
}

impl Computed {
    fn plain(value: Value) -> Computed {
        Computed { value, transposed: false, symmetric: false }
    }

    fn flipped_if(self, flip: bool) -> Computed {
        Computed { transposed: self.transposed != flip && !self.symmetric, ..self }
    }
}

struct Planner<'a, 'b> {
    context: Context<'a>,
    dissolved: &'a FxHashSet<Value>,
    builder: Builder,
    /// What computes each deferred value.
    concrete: ScopedMap<Value, Value>,
    products: ScopedMap<Vec<Factor>, Computed>,
    factorizations: ScopedMap<(Value, Method), Value>,
    /// How often code runs at each depth of loops.
    frequencies: Vec<f64>,
    account: Account<'b>,
}

impl Planner<'_, '_> {
    fn algebra<T>(&self, task: impl FnOnce(Algebra) -> T) -> T {
        let Context { definitions, facts, usage, .. } = self.context;
        task(Algebra {
            values: &self.builder.values,
            definitions,
            facts,
            is_computed: &|it| !self.is_pending(it),
            is_shared: &|it| usage.shared.contains(it),
            opens_computed: true,
        })
    }

    fn is_pending(&self, value: Value) -> bool {
        self.context.usage.deferred.contains(value) && self.concrete.get(&value).is_none()
    }

    fn region(&mut self, region: &Region) -> Region {
        self.builder.open();
        self.concrete.enter();
        self.products.enter();
        self.factorizations.enter();
        region.body.iter().for_each(|instr| self.instr(instr));
        let values = region.exit.values.iter().map(|&value| self.demand(value)).collect();
        self.concrete.leave();
        self.products.leave();
        self.factorizations.leave();
        Region {
            params: region.params.clone(),
            body: self.builder.take(),
            exit: Exit { kind: region.exit.kind, values },
        }
    }

    fn instr(&mut self, instr: &Instr) {
        let Context { usage, definitions, facts, .. } = self.context;
        self.builder.span = instr.span;
        match instr.op {
            _ if instr.results.first().is_some_and(|&result| usage.deferred.contains(result)) => {
                let result = instr.result();
                self.defer(instr);
                // What the readers of an inverse share is its factorization.
                let is_shared = usage.shared.contains(result) && instr.op != Op::Linear(Linear::Inverse);
                if usage.needed.contains(result) || (is_shared && !self.dissolved.contains(&result)) {
                    self.demand(result);
                }
            }
            Op::Require(fact, _) if facts[instr.args[0]].proves(fact) => self.note_proved(instr),
            Op::Linear(Linear::Logdet) => self.replace(instr, Self::log_determinant),
            Op::Reduce(reduce) if reduce.reduction == Reduction::Sum && self.is_pending(instr.args[0]) => {
                self.replace(instr, |planner, operand| planner.total(operand, reduce));
            }
            _ => {
                let args = instr.args.iter().map(|&arg| self.demand(arg)).collect();
                let repeats = instr.op.is_loop() || instr.op == Op::Build;
                if repeats {
                    let trips = definitions.trips(instr, &self.builder.values).unwrap_or(ASSUMED_TRIPS);
                    self.frequencies.push(trips.max(1.0) * self.frequencies[self.frequencies.len() - 1]);
                }
                let regions = instr.regions.iter().map(|region| self.region(region)).collect();
                self.frequencies.truncate(self.frequencies.len() - usize::from(repeats));
                let (op, results) = (instr.op.clone(), instr.results.clone());
                self.builder.push(Instr { id: instr.id, op, args, results, regions, span: instr.span });
            }
        }
    }

    /// A matrix is factored where the text inverts it, so that it fails there and no loop repeats it.
    fn defer(&mut self, instr: &Instr) {
        let outer = self.account.open();
        if matches!(instr.op, Op::Linear(Linear::Inverse | Linear::Solve)) {
            let matrix = self.algebra(|algebra| algebra.untransposed(instr.args[0]).0);
            let facts = self.context.facts[matrix];
            if !facts.is_diagonal() && !facts.orthogonal {
                self.factorization(matrix, facts.method());
            }
        }
        let written =
            op_cost(&instr.op, &instr.args, &instr.results, &self.builder.values, self.context.definitions);
        self.account.owe(instr.result(), written, outer);
    }

    fn replace(&mut self, instr: &Instr, compute: impl FnOnce(&mut Self, Value) -> Value) {
        self.defer(instr);
        self.settle(instr.result(), |planner| compute(planner, instr.args[0]));
    }

    /// What computes a value of the original function; emits it here if nothing does yet.
    fn demand(&mut self, value: Value) -> Value {
        match self.concrete.get(&value) {
            Some(&concrete) => concrete,
            None if self.is_pending(value) => self.settle(value, |planner| planner.materialize(value)),
            None => value,
        }
    }

    fn settle(&mut self, value: Value, compute: impl FnOnce(&mut Self) -> Value) -> Value {
        let span = self.context.definitions.get(value).expect("an instruction gives it").span;
        let (outer_span, outer) = (std::mem::replace(&mut self.builder.span, span), self.account.open());
        let concrete = compute(self);
        self.builder.span = outer_span;
        self.note_plan(value, concrete, span, outer);
        self.builder.values.suggest_name(concrete, self.builder.values.name(value).cloned());
        self.concrete.insert(value, concrete);
        concrete
    }

    fn materialize(&mut self, value: Value) -> Value {
        let node = self.context.definitions.get(value).expect("an instruction gives it");
        let is_scalar = |arg: &Value| self.builder.ty(*arg).is_scalar();
        let computed = match node.op {
            Op::Map(Primitive::Add | Primitive::Subtract) if !node.args.iter().any(is_scalar) => {
                self.sum(value, node)
            }
            Op::Map(_) => {
                let args: Vec<Value> = node.args.iter().map(|&arg| self.demand(arg)).collect();
                return self.apply(node.op.clone(), &args);
            }
            Op::Arrange(Arrange::Diagonal) => return self.diagonal(node.args[0]),
            _ => {
                let plan = self.best_plan(value);
                if plan.chain.factors.is_empty() {
                    self.note_chain(&plan.chain);
                    let ty = self.builder.ty(value).clone();
                    let identity = self.builder.typed(Arrange::Identity, &[], ty);
                    return self.scaled(identity, &plan.chain.scalings);
                }
                self.evaluate(&plan)
            }
        };
        if self.context.facts[value].symmetric && !computed.symmetric {
            self.apply(Arrange::Mirror, &[computed.value])
        } else {
            self.oriented(computed)
        }
    }

    fn oriented(&mut self, computed: Computed) -> Value {
        let is_turned = computed.transposed && !self.builder.ty(computed.value).is_scalar();
        if is_turned { self.apply(Arrange::Transpose, &[computed.value]) } else { computed.value }
    }

    fn apply(&mut self, op: impl Into<Op>, args: &[Value]) -> Value {
        let op = op.into();
        let result = self.builder.apply(op.clone(), args);
        self.note_step(&op, args, result);
        result
    }
}

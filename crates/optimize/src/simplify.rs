//! One forward walk that folds constants, applies the rules, propagates copies and shares repeated work.
//!
//! It leaves behind what it made unnecessary; the dead-code pass removes that.

use crate::Options;
use crate::cost::op_cost;
use crate::definitions::{Definitions, Effects};
use crate::report::{Log, steps};
use crate::rules::{Bindings, Knowledge, Pattern, Rules, subject};
use crate::scoped::ScopedMap;
use ir::ops::{Arrange, Indexing};
use ir::{Builder, Exit, ExitKind, Function, Instr, Kernel, Layout, Op, Region, Type, Value};
use runtime::Array;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::Cell;
use std::mem::take;

/// Larger arrays are cheaper to make in the run, in a fused loop, than to keep as constants.
const FOLDED_ELEMENTS: usize = 1024;

/// One instruction may set off this many rewrites. A rule that goes on past them is taken to loop.
const MOST_REWRITES: usize = 100;

/// Returns the names of the rules that were stopped because they loop.
pub(crate) fn simplify(
    function: &mut Function,
    options: Options,
    rules: &Rules,
    effects: &Effects,
    log: &mut Log,
) -> Vec<String> {
    let is_asked = options.passes.algebraic && rules.iter().any(|rule| rule.needs_knowledge());
    let mut simplifier = Simplifier {
        rules,
        steps: steps(&function.region),
        known: if is_asked { Knowledge::of(function) } else { Knowledge::default() },
        rewrites: 0,
        stopped: Vec::new(),
        builder: Builder::new(take(&mut function.values)),
        definitions: Definitions::default(),
        replaced: FxHashMap::default(),
        available: ScopedMap::default(),
        options,
        effects,
        log,
    };
    simplifier.region(&mut function.region);
    function.values = simplifier.builder.values;
    simplifier.stopped
}

type Results = SmallVec<[Value; 1]>;
type Computation = (Op, SmallVec<[Value; 3]>, Vec<Type>);

struct Simplifier<'a, 'b> {
    rules: &'a Rules,
    known: Knowledge,
    steps: FxHashSet<Value>,
    /// Those that the current instruction has set off.
    rewrites: usize,
    stopped: Vec<String>,
    builder: Builder,
    definitions: Definitions,
    replaced: FxHashMap<Value, Value>,
    available: ScopedMap<Computation, Results>,
    options: Options,
    effects: &'a Effects,
    log: &'a mut Log<'b>,
}

impl Simplifier<'_, '_> {
    fn current(&self, value: Value) -> Value {
        self.replaced.get(&value).copied().unwrap_or(value)
    }

    fn replace(&mut self, olds: &[Value], news: &[Value]) {
        for (&old, &new) in olds.iter().zip(news) {
            let new = self.current(new);
            self.builder.values.suggest_name(new, self.builder.values.name(old).cloned());
            self.replaced.insert(old, new);
        }
    }

    fn region(&mut self, region: &mut Region) {
        self.available.enter();
        self.builder.open();
        region.exit = self.inline(take(&mut region.body), take(&mut region.exit));
        region.body = self.builder.take();
        self.available.leave();
    }

    /// Appends a body to the open region, and returns the exit that it comes to.
    fn inline(&mut self, body: Vec<Instr>, mut exit: Exit) -> Exit {
        for mut instr in body {
            instr.args.iter_mut().for_each(|arg| *arg = self.current(*arg));
            self.rewrites = 0;
            match instr.op {
                Op::If => {
                    if let Some(exit) = self.branch(&mut instr) {
                        return exit;
                    }
                }
                _ if instr.regions.is_empty() => self.plain(instr),
                _ => {
                    self.region(&mut instr.regions[0]);
                    self.keep(instr);
                }
            }
        }
        exit.values.iter_mut().for_each(|value| *value = self.current(*value));
        exit
    }

    /// Returns the exit that ends the open region, if nothing after the branch can run.
    fn branch(&mut self, instr: &mut Instr) -> Option<Exit> {
        let is_on = self.options.passes.algebraic;
        let known =
            self.definitions.int(instr.args[0]).filter(|_| is_on).map(|truth| usize::from(truth == 0));
        // Where one side leaves, the other is simply what comes next: this shows a `while` its body.
        let leaving = instr.regions.iter().position(|side| matches!(side.exit.kind, ExitKind::Break(_)));
        let following = known.or(leaving.filter(|_| is_on).map(|side| 1 - side));
        let next = following.map(|side| take(&mut instr.regions[side]));
        let results = if next.is_some() { take(&mut instr.results) } else { Results::new() };
        if known.is_some() {
            self.log.record("algebraic", instr.span, "takes one side", "its condition is constant", 0.0);
        } else {
            instr.regions.iter_mut().for_each(|side| self.region(side));
            let regions = take(&mut instr.regions);
            self.keep(Instr { regions, ..instr.clone() });
        }
        let next = next?;
        let exit = self.inline(next.body, next.exit);
        if exit.kind != ExitKind::Yield {
            return Some(exit);
        }
        self.replace(&results, &exit.values);
        None
    }

    fn keep(&mut self, instr: Instr) {
        self.definitions.record(&instr);
        self.builder.push(instr);
    }

    fn plain(&mut self, mut instr: Instr) {
        let passes = self.options.passes;
        if instr.op == Op::Copy {
            return if passes.copyprop {
                self.replace(&instr.results, &instr.args)
            } else {
                self.keep(instr)
            };
        }
        if passes.algebraic && (self.apply_rule(&instr) || self.read_back(&instr) || self.fold(&mut instr)) {
            return;
        }
        let is_check = matches!(instr.op, Op::Check(_) | Op::Require(..));
        if passes.cse && (is_check || !self.effects.acts(&instr)) {
            let args = instr.args.iter().map(|&arg| self.definitions.source(arg)).collect();
            let computation = (instr.op.clone(), args, self.builder.types(&instr.results));
            if let Some(earlier) = self.available.get(&computation).cloned() {
                let saved = self.cost(&instr);
                if saved > 0.0 || matches!(instr.op, Op::Arrange(Arrange::Transpose)) {
                    let change = if self.is_step(&instr) {
                        "shares a step with earlier work"
                    } else {
                        "reuses an earlier result"
                    };
                    self.log.record("cse", instr.span, change, "its operands are the same", saved);
                }
                return self.replace(&instr.results, &earlier);
            }
            self.available.insert(computation, instr.results.clone());
        }
        self.keep(instr);
    }

    fn is_step(&self, instr: &Instr) -> bool {
        instr.results.iter().any(|result| self.steps.contains(result))
    }

    fn cost(&self, instr: &Instr) -> f64 {
        op_cost(&instr.op, &instr.args, &instr.results, &self.builder.values, &self.definitions)
    }

    fn apply_rule(&mut self, instr: &Instr) -> bool {
        let mut allowed = self
            .rules
            .iter()
            .filter(|rule| (rule.is_exact || !self.options.strict) && !self.stopped.contains(&rule.name));
        let Some((rule, bindings)) = allowed.find_map(|rule| {
            Some((rule, rule.try_on(instr, &self.builder.values, &self.definitions, &self.known)?))
        }) else {
            return false;
        };
        self.rewrites += 1;
        if self.rewrites > MOST_REWRITES {
            let reason = format!("the rule '{}' loops, and is stopped", rule.name);
            self.log.record("algebraic", instr.span, "is rewritten no further", reason, 0.0);
            self.stopped.push(rule.name.clone());
            return false;
        }
        let quote =
            |variable: usize| self.log.quote(bindings[variable], &self.builder.values, &self.definitions);
        // A step has no text of its own to quote.
        let is_own = |&value: &Value| self.definitions.get(value).is_some_and(|node| node.span == instr.span);
        let has_own_operand = Cell::new(false);
        let spelled = rule.replacement.spell(&|variable| {
            has_own_operand.set(has_own_operand.get() || is_own(&bindings[variable]));
            quote(variable)
        });
        let change = match self.is_step(instr) || has_own_operand.get() {
            true => "has a step simplified".into(),
            false => format!("becomes `{spelled}`"),
        };
        let contract = if rule.is_exact { "keeps every bit" } else { "holds for matrices as in mathematics" };
        let reason = format!("the rule '{}' {contract}", rule.name);
        let (value, cost) = self.instantiate(&rule.replacement, &bindings, instr);
        let value = self.builder.broadcast(value, self.builder.shape(instr.result()).clone());
        self.log.record("algebraic", instr.span, &change, reason, self.cost(instr) - cost);
        self.replace(&instr.results, &[value]);
        true
    }

    /// A corner that is read back from among zeros, as a padded adjoint is, is itself. Returns whether this is one.
    fn read_back(&mut self, read: &Instr) -> bool {
        let Op::Index(Indexing::Read(subscripts)) = &read.op else { return false };
        let definitions = &self.definitions;
        let is_corner = |indices: &[Value]| indices.iter().all(|&index| definitions.int(index) == Some(0));
        let update = definitions.get(read.args[0]).filter(|update| {
            matches!(&update.op, Op::Index(Indexing::Update(own)) if own == subscripts)
                && definitions.is_zeros(update.args[0])
                && is_corner(&read.args[1..])
                && is_corner(&update.args[1..read.args.len()])
        });
        let part = update.and_then(|update| update.args.last().copied());
        let part = part.filter(|&part| self.builder.ty(part) == self.builder.ty(read.result()));
        part.map(|part| self.replace(&read.results, &[part])).is_some()
    }

    /// Emits a replacement for `instr`, and returns it with its cost.
    fn instantiate(&mut self, pattern: &Pattern, bindings: &Bindings, instr: &Instr) -> (Value, f64) {
        let (ty, mut total) = (self.builder.ty(instr.result()).clone(), 0.0);
        let mut args = SmallVec::<[Value; 3]>::new();
        if let Pattern::Apply(_, operands) = pattern {
            for (value, cost) in operands.iter().map(|operand| self.instantiate(operand, bindings, instr)) {
                args.push(value);
                total += cost;
            }
        }
        self.builder.span = instr.span;
        self.builder.open();
        let value = match pattern {
            Pattern::Variable(variable) => bindings[*variable],
            Pattern::Number(number) => self.builder.number(self.builder.ty(subject(instr)).element, *number),
            Pattern::Apply(op, _) if args.is_empty() => self.builder.typed(op.clone(), &[], ty),
            Pattern::Apply(op, _) => self.builder.apply(op.clone(), &args),
        };
        for made in self.builder.take() {
            total += self.cost(&made);
            self.plain(made);
        }
        (self.current(value), total)
    }

    /// Makes `instr` a constant where it can. Returns whether it is a check that is sure to pass.
    fn fold(&mut self, instr: &mut Instr) -> bool {
        match &instr.op {
            Op::Check(_) => return self.definitions.int(instr.args[0]) == Some(1),
            Op::Size(dim) => instr.op = Op::Constant(Array::scalar(dim.known().expect("sizes are bound"))),
            Op::Arrange(Arrange::Zeros) if self.builder.ty(instr.result()).is_scalar() => {
                instr.op =
                    self.evaluate(instr).map_or(instr.op.clone(), |mut made| Op::Constant(made.remove(0)));
            }
            Op::Require(..) => return self.evaluate(instr).is_some(),
            // Operations without operands are better known by name than by value.
            op if op.is_computation() && !instr.args.is_empty() && instr.results.len() == 1 => {
                let Some(mut made) = self.evaluate(instr) else { return false };
                let saved = self.cost(instr);
                if saved > 0.0 && !self.is_step(instr) {
                    let reason = "its operands are constants";
                    self.log.record("fold", instr.span, "is computed by the compiler", reason, saved);
                } else if saved > 0.0 && !self.builder.ty(instr.result()).is_scalar() {
                    let reason = "the operands of that step are constants";
                    self.log.record("fold", instr.span, "has a step computed by the compiler", reason, saved);
                }
                instr.op = Op::Constant(made.remove(0));
                instr.args.clear();
            }
            _ => {}
        }
        false
    }

    /// An operation that fails is left for the run, which may never reach it.
    fn evaluate(&self, instr: &Instr) -> Option<SmallVec<[Array; 1]>> {
        let values = &self.builder.values;
        let mut operands = SmallVec::<[Array; 3]>::new();
        for &arg in &instr.args {
            operands.push(match self.definitions.op(arg)? {
                Op::Constant(array) => array.clone(),
                op @ Op::Arrange(Arrange::Zeros | Arrange::Ones | Arrange::Identity)
                    if values[arg].shape.elements() <= FOLDED_ELEMENTS =>
                {
                    let results = vec![Layout::of(&values[arg])];
                    Kernel { op: op.clone(), operands: Vec::new(), results }.call(&mut []).ok()?.remove(0)
                }
                _ => return None,
            });
        }
        let is_small = instr.results.iter().all(|&result| values[result].shape.elements() <= FOLDED_ELEMENTS);
        is_small.then(|| Kernel::new(instr, values).call(&mut operands).ok())?
    }
}

//! Follows ranges through branches, loops and calls, until nothing changes.
//!
//! A condition or a check narrows its operands for as long as it is known to hold.

use super::transfer::result_range;
use crate::definitions::Definitions;
use cranelift_entity::SecondaryMap;
use ir::ops::{Fact, Primitive};
use ir::{
    Comparison, Element, ExitKind, Function, FunctionId, Instr, InstrId, Op, Program, Range, Region, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How often a merged value may grow before it is widened.
const PATIENCE: usize = 3;
/// After so many rounds over the functions, nothing is assumed of any call.
const MOST_ROUNDS: usize = 16;
/// After so many visits for each instruction, nothing is assumed of what a loop carries.
const VISITS_PER_INSTRUCTION: usize = 64;
/// How many `&&`, `||` and `!` of one condition are looked through.
const CONDITION_DEPTH: usize = 6;

type List = SmallVec<[Range; 3]>;

/// Where a declared or asserted fact is taken from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Evidence {
    /// Its `Require`, which narrows the checked value from there on. Only this is safe once code has
    /// moved, since an `Assume` may then stand above its check.
    Checks,
    /// Its `Assume`, which speaks only of the value that the text gives the fact to.
    Text,
}

/// The ranges in one function.
#[derive(Clone, Default)]
pub(crate) struct Ranges {
    values: SecondaryMap<Value, Option<Range>>,
    operands: SecondaryMap<InstrId, Option<List>>,
}

impl Ranges {
    /// With nothing known of its parameters, or of the functions that it calls.
    pub fn of_function(function: &Function) -> Ranges {
        Walk::run(function, &unknown(function, &function.region.params), None, Evidence::Checks).0
    }

    pub fn of_program(program: &Program, evidence: Evidence) -> SecondaryMap<FunctionId, Ranges> {
        let (mut calls, mut tables) = (Calls::default(), SecondaryMap::new());
        calls.arguments[Program::MAIN].admit(&[]);
        for (_, function) in &program.functions {
            function.region.walk(&mut |instr| {
                if let Op::Closure(id) = instr.op {
                    let callee = &program.functions[id];
                    calls.arguments[id].admit(&unknown(callee, &callee.region.params));
                }
            });
        }
        for round in 0.. {
            for (id, function) in program.functions.iter().filter(|_| round == MOST_ROUNDS) {
                calls.arguments[id].admit(&unknown(function, &function.region.params));
                calls.results[id].admit(
                    &function.results.iter().map(|ty| Range::of_element(ty.element)).collect::<List>(),
                );
            }
            calls.has_grown = false;
            for (id, function) in &program.functions {
                let Some(arguments) = calls.arguments[id].ranges.clone() else { continue };
                let (ranges, returned) = Walk::run(function, &arguments, Some(&mut calls), evidence);
                tables[id] = ranges;
                if let Some(returned) = returned.filter(|_| id != Program::MAIN) {
                    calls.has_grown |= calls.results[id].admit(&returned);
                }
            }
            if !calls.has_grown {
                break;
            }
        }
        tables
    }

    /// The range that a value has where it is defined, unless control never gets there.
    pub fn of(&self, value: Value) -> Option<Range> {
        self.values[value]
    }

    /// The ranges that an instruction finds its operands in, unless control never gets there.
    pub fn operands(&self, instr: &Instr) -> Option<&[Range]> {
        self.operands[instr.id].as_deref()
    }
}

fn unknown(function: &Function, values: &[Value]) -> List {
    values.iter().map(|&value| Range::of_element(function.values[value].element)).collect()
}

fn join_into(known: &mut Option<List>, ranges: &[Range]) {
    let known = known.get_or_insert_with(|| ranges.into());
    known.iter_mut().zip(ranges).for_each(|(known, &range)| *known = known.join(range));
}

/// Values that a cycle feeds. They only grow, so an inner loop resumes where it last stopped.
#[derive(Clone, Default)]
struct Cycle {
    ranges: Option<List>,
    growths: usize,
}

impl Cycle {
    /// Returns whether anything grew.
    fn admit(&mut self, ranges: &[Range]) -> bool {
        let is_first = self.ranges.is_none();
        let mut has_grown = false;
        for (known, &range) in self.ranges.get_or_insert_with(|| ranges.into()).iter_mut().zip(ranges) {
            if !range.is_within(*known) {
                *known = if self.growths < PATIENCE { known.join(range) } else { known.widened(range) };
                has_grown = true;
            }
        }
        self.growths += usize::from(has_grown);
        has_grown || is_first
    }
}

#[derive(Default)]
struct Calls {
    arguments: SecondaryMap<FunctionId, Cycle>,
    results: SecondaryMap<FunctionId, Cycle>,
    has_grown: bool,
}

/// What has reached a loop's next pass, and its end.
#[derive(Default)]
struct Exits {
    continued: Option<List>,
    broken: Option<List>,
}

struct Walk<'a> {
    function: &'a Function,
    definitions: Definitions,
    evidence: Evidence,
    calls: Option<&'a mut Calls>,
    ranges: Ranges,
    narrowed: SecondaryMap<Value, Option<Range>>,
    /// What `narrowed` held before each change.
    trail: Vec<(Value, Option<Range>)>,
    /// The branch that gives each boolean, which is how `&&` and `||` are written.
    choices: FxHashMap<Value, &'a Instr>,
    carried: SecondaryMap<InstrId, Cycle>,
    loops: Vec<Exits>,
    returned: Option<List>,
    visits_left: usize,
}

impl<'a> Walk<'a> {
    fn run(
        function: &'a Function,
        arguments: &[Range],
        calls: Option<&'a mut Calls>,
        evidence: Evidence,
    ) -> (Ranges, Option<List>) {
        let mut walk = Walk {
            function,
            definitions: Definitions::of(&function.region),
            evidence,
            calls,
            ranges: Ranges::default(),
            narrowed: SecondaryMap::new(),
            trail: Vec::new(),
            choices: FxHashMap::default(),
            carried: SecondaryMap::new(),
            loops: Vec::new(),
            returned: None,
            visits_left: VISITS_PER_INSTRUCTION * function.region.instruction_count(),
        };
        walk.define(&function.region.params, arguments);
        walk.region(&function.region).inspect(|yielded| join_into(&mut walk.returned, yielded));
        (walk.ranges, walk.returned)
    }

    fn element(&self, value: Value) -> Element {
        self.function.values[value].element
    }

    fn define(&mut self, values: &[Value], ranges: &[Range]) {
        for (&value, range) in values.iter().zip(ranges) {
            self.ranges.values[value] = Some(range.meet(Range::of_element(self.element(value))));
        }
    }

    fn range(&self, value: Value) -> Range {
        let own = self.ranges.values[value].unwrap_or_else(|| Range::of_element(self.element(value)));
        self.narrowed[self.definitions.original(value)].map_or(own, |narrowed| own.meet(narrowed))
    }

    fn list(&self, values: &[Value]) -> List {
        values.iter().map(|&value| self.range(value)).collect()
    }

    fn narrow(&mut self, value: Value, range: Range) {
        let (range, original) = (self.range(value).meet(range), self.definitions.original(value));
        self.trail.push((original, self.narrowed[original].replace(range)));
    }

    /// Forgets afterwards whatever `work` narrows.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.trail.len();
        let result = work(self);
        self.trail.drain(mark..).rev().for_each(|(value, before)| self.narrowed[value] = before);
        result
    }

    /// Returns what the region yields, if it can.
    fn region(&mut self, region: &'a Region) -> Option<List> {
        self.scoped(|walk| {
            region.body.iter().try_for_each(|instr| walk.instr(instr))?;
            let (ranges, depth) = (walk.list(&region.exit.values), walk.loops.len());
            let target = match region.exit.kind {
                ExitKind::Yield => return Some(ranges),
                ExitKind::Continue(loops) => &mut walk.loops[depth - 1 - loops].continued,
                ExitKind::Break(loops) => &mut walk.loops[depth - 1 - loops].broken,
                ExitKind::Return => &mut walk.returned,
            };
            join_into(target, &ranges);
            None
        })
    }

    /// Returns nothing if control cannot get past the instruction.
    fn instr(&mut self, instr: &'a Instr) -> Option<()> {
        self.visits_left = self.visits_left.saturating_sub(1);
        let mut operands = self.list(&instr.args);
        if instr.op == Op::Select {
            for (side, holds) in [(1, true), (2, false)] {
                operands[side] = self
                    .supposing(instr.args[0], holds, |walk| Some(walk.range(instr.args[side])))
                    .unwrap_or(Range::EMPTY);
            }
        }
        self.ranges.operands[instr.id] = Some(operands.clone());
        let results = match instr.op {
            Op::If => self.branch(instr)?,
            Op::For | Op::Loop => self.repeat(instr, &operands)?,
            Op::Recording => self.region(&instr.regions[0])?,
            Op::Build => {
                let (region, shape) = (&instr.regions[0], &self.function.values[instr.result()].shape);
                self.define(
                    &region.params,
                    &shape.dims.iter().map(super::transfer::positions).collect::<List>(),
                );
                self.region(region).unwrap_or([Range::EMPTY][..].into())
            }
            Op::Call(callee) if let Some(calls) = &mut self.calls => {
                calls.has_grown |= calls.arguments[callee].admit(&operands);
                calls.results[callee]
                    .ranges
                    .clone()
                    .unwrap_or_else(|| List::from_elem(Range::EMPTY, instr.results.len()))
            }
            Op::Check(_) => return self.suppose(instr.args[0], true, CONDITION_DEPTH).then_some(()),
            Op::Assume(fact) if self.evidence == Evidence::Text => List::from_elem(
                operands[0].meet(checked_range(fact, &operands).fitted(self.element(instr.args[0]))),
                1,
            ),
            Op::Require(fact, _) if self.evidence == Evidence::Checks => {
                self.narrow(
                    instr.args[0],
                    checked_range(fact, &operands).fitted(self.element(instr.args[0])),
                );
                List::new()
            }
            _ => {
                instr.regions.iter().for_each(|region| self.unknown_region(region));
                let range = |position| {
                    result_range(instr, position, &operands, &self.function.values, &self.definitions)
                };
                (0..instr.results.len()).map(range).collect()
            }
        };
        self.define(&instr.results, &results);
        Some(())
    }

    fn unknown_region(&mut self, region: &'a Region) {
        self.define(&region.params, &unknown(self.function, &region.params));
        self.region(region);
    }

    fn branch(&mut self, instr: &'a Instr) -> Option<List> {
        if let [result] = instr.results[..]
            && self.element(result) == Element::Bool
        {
            self.choices.insert(result, instr);
        }
        let sides = [0, 1]
            .map(|side| self.supposing(instr.args[0], side == 0, |walk| walk.region(&instr.regions[side])));
        if sides[0].is_some() != sides[1].is_some() {
            self.suppose(instr.args[0], sides[0].is_some(), CONDITION_DEPTH);
        }
        let mut results = None;
        sides.iter().flatten().for_each(|yielded| join_into(&mut results, yielded));
        results
    }

    fn repeat(&mut self, instr: &'a Instr, operands: &[Range]) -> Option<List> {
        let (region, is_counted) = (&instr.regions[0], instr.op == Op::For);
        let (carried, starts) =
            (&region.params[usize::from(is_counted)..], &operands[2 * usize::from(is_counted)..]);
        if is_counted {
            let from_start = Range::whole(operands[0].low, f64::INFINITY);
            let index = from_start.compared(Comparison::Less, true, operands[1], Element::Int);
            if index.is_empty() {
                return Some(starts.into());
            }
            self.define(&region.params[..1], &[index]);
        }
        self.carried[instr.id].admit(starts);
        loop {
            if self.visits_left == 0 {
                self.carried[instr.id].admit(&unknown(self.function, carried));
            }
            let ranges = self.carried[instr.id].ranges.clone()?;
            self.define(carried, &ranges);
            self.loops.push(Exits::default());
            self.region(region);
            let Exits { continued, mut broken } = self.loops.pop()?;
            if !continued.as_ref().is_some_and(|next| self.carried[instr.id].admit(next)) {
                let may_skip = is_counted && operands[0].high >= operands[1].low;
                let ends =
                    continued.as_deref().filter(|_| is_counted).into_iter().chain(may_skip.then_some(starts));
                ends.for_each(|ranges| join_into(&mut broken, ranges));
                return broken;
            }
        }
    }

    fn supposing<T>(
        &mut self,
        truth: Value,
        holds: bool,
        work: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        self.scoped(|walk| if walk.suppose(truth, holds, CONDITION_DEPTH) { work(walk) } else { None })
    }

    /// Narrows what a condition speaks of: for arrays, at the elements where it is so. Returns whether it can be so.
    fn suppose(&mut self, truth: Value, holds: bool, depth: usize) -> bool {
        if !self.range(truth).contains(holds.into()) {
            return false;
        }
        self.narrow(truth, Range::point(holds.into()));
        let truth = self.definitions.original(truth);
        let (Some(node), Some(depth)) = (self.definitions.get(truth).cloned(), depth.checked_sub(1)) else {
            return true;
        };
        match (&node.op, &node.args[..]) {
            (&Op::Compare(comparison), &[left, right]) => {
                let (element, [a, b]) = (self.element(left), [left, right].map(|side| self.range(side)));
                self.narrow(left, a.compared(comparison, holds, b, element));
                self.narrow(right, b.compared(mirrored(comparison), holds, a, element));
                match self.range(left).constant() {
                    Some(value) if element == Element::Bool => self.suppose(left, value != 0.0, depth),
                    _ => !self.range(left).is_empty() && !self.range(right).is_empty(),
                }
            }
            (&Op::Map(primitive), &[left, right])
                if primitive == if holds { Primitive::BitAnd } else { Primitive::BitOr } =>
            {
                self.suppose(left, holds, depth) && self.suppose(right, holds, depth)
            }
            (Op::If, &[first]) if let Some(&choice) = self.choices.get(&truth) => {
                let yielded = |side: usize| {
                    Some(&choice.regions[side].exit)
                        .filter(|exit| exit.kind == ExitKind::Yield)
                        .map(|exit| exit.values[0])
                };
                // A side cannot have given the result if it yields the opposite constant, or the condition that chose it.
                let is_ruled_out = |side: usize| {
                    yielded(side).is_none_or(|value| {
                        self.definitions.int(value) == Some((!holds).into())
                            || (self.definitions.source(value) == first && holds != (side == 0))
                    })
                };
                match (0..2)
                    .find(|&side| is_ruled_out(1 - side))
                    .and_then(|side| Some((side, yielded(side)?)))
                {
                    Some((side, second)) => {
                        self.suppose(first, side == 0, depth) && self.suppose(second, holds, depth)
                    }
                    None => true,
                }
            }
            _ => true,
        }
    }
}

/// The comparison with its operands swapped.
fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
        symmetric => symmetric,
    }
}

/// What has passed the check of a fact lies in this.
pub(super) fn checked_range(fact: Fact, operands: &[Range]) -> Range {
    match (fact, operands) {
        (Fact::Range | Fact::Bounds, [_, low, high]) => Range::between(low.low, high.high),
        (Fact::Whole, _) => Range::whole(f64::MIN, f64::MAX),
        (Fact::Resolution, [_, step]) => Range::between(f64::MIN, f64::MAX)
            .with_resolution(if step.contains(0.0) { 0.0 } else { step.resolution }),
        _ => Range::ANY,
    }
}

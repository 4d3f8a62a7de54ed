//! Which values need a derivative: those that change with the point and that the result changes with.

use ir::ops::{Arrange, Calculus, Reduction};
use ir::{Element, ExitKind, Instr, Op, Region, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

/// Why elements of a derivative can be zero, which tells what they must survive being multiplied by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Zeros {
    /// Only by arithmetic, so zero times infinity has no answer.
    #[default]
    Incidental,
    /// A value that was not read or not chosen may lie where a slope is infinite.
    Unread,
    /// A side that `where` did not choose may hold anything at all.
    Masked,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mode {
    Forward,
    Reverse,
}

pub(super) struct Activity {
    active: FxHashSet<Value>,
    unread: FxHashSet<Value>,
    masked: FxHashSet<Value>,
    least_zeros: Zeros,
    sources: FxHashMap<Value, Value>,
}

pub(super) fn has_derivative(ty: &Type) -> bool {
    ty.element.is_real() || ty.element == Element::Tape
}

pub(super) fn carried(instr: &Instr) -> &[Value] {
    &instr.regions[0].params[usize::from(instr.op == Op::For)..]
}

pub(super) fn starts(instr: &Instr) -> &[Value] {
    &instr.args[instr.args.len() - carried(instr).len()..]
}

impl Activity {
    /// `varied` are the parameters that change, and `zeros` describes the seeds.
    pub fn of(region: &Region, varied: &[Value], values: &Values, mode: Mode, zeros: Zeros) -> Activity {
        let (flows, returned, loops, gaps, sources) = Default::default();
        let mut graph = Graph { values, flows, returned, loops, gaps, sources };
        graph.region(region, &[]);
        graph.returned.extend(&region.exit.values);
        let backward: Vec<_> = graph.flows.iter().map(|&(from, to)| (to, from)).collect();
        let (forward, backward) = (Edges::new(graph.flows), Edges::new(backward));
        let useful = backward.reach(graph.returned, &|_| true);
        let active = forward.reach(varied.to_vec(), &|value| useful.contains(&value));
        let [unread, masked] = [Zeros::Unread, Zeros::Masked].map(|kind| {
            let origins = graph.gaps.iter().filter(|gap| gap.1 == kind).map(|gap| gap.0).collect();
            if mode == Mode::Forward { &forward } else { &backward }
                .reach(origins, &|it| active.contains(&it))
        });
        Activity { active, unread, masked, least_zeros: zeros, sources: graph.sources }
    }

    pub fn is_active(&self, value: Value) -> bool {
        self.active.contains(&value)
    }

    pub fn any(&self, values: &[Value]) -> bool {
        values.iter().any(|&value| self.is_active(value))
    }

    pub fn mask(&self, values: &[Value]) -> Vec<bool> {
        values.iter().map(|&value| self.is_active(value)).collect()
    }

    /// The value that this one is another name of, or else itself.
    pub fn source(&self, value: Value) -> Value {
        self.sources.get(&value).copied().unwrap_or(value)
    }

    /// Makes other values keep the adjoints of some that the region defines.
    pub fn redirect(&mut self, region: &Region, keepers: &FxHashMap<Value, Value>) {
        self.active.extend(keepers.values());
        for value in region.defined() {
            self.sources.extend(keepers.get(&self.source(value)).map(|&keeper| (value, keeper)));
        }
    }

    pub fn set_active(&mut self, value: Value, is_active: bool) {
        _ = if is_active { self.active.insert(value) } else { self.active.remove(&value) };
    }

    /// Of the derivatives of these values.
    pub fn zeros(&self, values: &[Value]) -> Zeros {
        let meets = |set: &FxHashSet<Value>| values.iter().any(|value| set.contains(value));
        match (meets(&self.masked), meets(&self.unread)) {
            (true, _) => Zeros::Masked,
            (_, true) => self.least_zeros.max(Zeros::Unread),
            _ => self.least_zeros,
        }
    }
}

/// The items at which the mask holds.
pub(super) fn picked<T: Clone>(items: &[T], mask: &[bool]) -> Vec<T> {
    items.iter().zip(mask).filter(|(_, holds)| **holds).map(|(item, _)| item.clone()).collect()
}

struct Edges(Vec<(Value, Value)>);

impl Edges {
    fn new(mut edges: Vec<(Value, Value)>) -> Edges {
        edges.sort_unstable();
        Edges(edges)
    }

    fn reach(&self, mut waiting: Vec<Value>, admits: &dyn Fn(Value) -> bool) -> FxHashSet<Value> {
        let mut reached = FxHashSet::default();
        while let Some(value) = waiting.pop() {
            if admits(value) && reached.insert(value) {
                let onward = &self.0[self.0.partition_point(|edge| edge.0 < value)..];
                waiting.extend(onward.iter().take_while(|edge| edge.0 == value).map(|edge| edge.1));
            }
        }
        reached
    }
}

struct Graph<'a> {
    values: &'a Values,
    /// From a value to one that changes with it.
    flows: Vec<(Value, Value)>,
    returned: Vec<Value>,
    loops: Vec<&'a Instr>,
    /// The values at which derivatives get zeros.
    gaps: Vec<(Value, Zeros)>,
    sources: FxHashMap<Value, Value>,
}

impl<'a> Graph<'a> {
    fn flow(&mut self, from: &[Value], to: &[Value]) {
        let can_change = |value: Value| {
            has_derivative(&self.values[value]) || self.values[value].element == Element::Closure
        };
        let pairs = from.iter().copied().zip(to.iter().copied());
        self.flows.extend(pairs.filter(|&(from, to)| can_change(from) && can_change(to)));
    }

    fn region(&mut self, region: &'a Region, yields: &[Value]) {
        region.body.iter().for_each(|instr| self.instr(instr));
        let target = |depth: usize| self.loops[self.loops.len() - 1 - depth];
        let receivers = match region.exit.kind {
            ExitKind::Yield => yields,
            ExitKind::Continue(depth) => carried(target(depth)),
            ExitKind::Break(depth) => &target(depth).results,
            ExitKind::Return => return self.returned.extend(&region.exit.values),
        };
        self.flow(&region.exit.values, receivers);
    }

    fn instr(&mut self, instr: &'a Instr) {
        let zeros = zeros_made_by(&instr.op);
        self.gaps.extend(instr.results.iter().map(|&result| (result, zeros)));
        let varying = match &instr.op {
            Op::For | Op::Loop => {
                self.gaps.extend(carried(instr).iter().map(|&param| (param, zeros)));
                self.flow(starts(instr), carried(instr));
                if instr.op == Op::For {
                    self.flow(carried(instr), &instr.results);
                }
                self.loops.push(instr);
                self.region(&instr.regions[0], &[]);
                self.loops.pop();
                return;
            }
            op if op.is_alias() => {
                let source = self.sources.get(&instr.args[0]).copied().unwrap_or(instr.args[0]);
                self.sources.insert(instr.result(), source);
                1
            }
            Op::Calculus(Calculus::StopGradient) => 0,
            Op::Map(primitive) => (primitive.definition().slopes)().len(),
            _ => instr.args.len(),
        };
        instr.regions.iter().for_each(|region| self.region(region, &instr.results));
        for &result in &instr.results {
            instr.args[..varying].iter().for_each(|&arg| self.flow(&[arg], &[result]));
        }
    }
}

fn zeros_made_by(op: &Op) -> Zeros {
    match op {
        Op::Select | Op::Calculus(Calculus::Weigh) | Op::Call(_) => Zeros::Masked,
        Op::Arrange(Arrange::Transpose | Arrange::Reshape | Arrange::Broadcast) => Zeros::Incidental,
        Op::Arrange(_) | Op::Index(_) | Op::Tape(_) | Op::If | Op::For | Op::Loop => Zeros::Unread,
        Op::Reduce(reduce) if matches!(reduce.reduction, Reduction::Minimum | Reduction::Maximum) => {
            Zeros::Unread
        }
        Op::Map(primitive) if (primitive.definition().slopes)().iter().any(|it| it.only_where.is_some()) => {
            Zeros::Unread
        }
        _ => Zeros::Incidental,
    }
}

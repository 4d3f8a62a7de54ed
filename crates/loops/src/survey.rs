//! Decides which large arrays are never stored, because all their users can compute or find each element.
//!
//! An array is fused into a loop if that loop is its only user in the end, however often the loop
//! reads it. It is fused into several loops only if it is cheaper to repeat than to store and load.

use crate::Options;
use crate::formula::is_slow_operation;
use crate::siblings::runs;
use cranelift_entity::SecondaryMap;
use ir::ops::{Arrange, Indexing, Reduction, Subscript};
use ir::{ExitKind, Function, Instr, Op, Region, Type, Value, Values};
use smallvec::SmallVec;

/// Operations in one fused loop.
const HEAVIEST_FUSED: usize = 48;
/// How many operations deep, and in how many loops, cheap work is repeated.
const DEEPEST_REPEATED: usize = 2;
const MOST_REPEATS: usize = 3;
/// A longer vector has no structure to gain from, and does not fit in registers.
const LONGEST_SMALL_VECTOR: usize = 24;

pub(crate) fn is_small(ty: &Type) -> bool {
    ty.shape.elements() <= if ty.shape.rank() == 1 { LONGEST_SMALL_VECTOR } else { ir::SMALL_ELEMENTS }
}

#[derive(Clone, Default)]
struct Uses {
    /// The region and the epoch of the definition.
    place: (usize, usize),
    /// The loops that evaluate it, by number.
    loops: SmallVec<[usize; 2]>,
    /// The longest run of repeated operations that it leads to.
    repeated_depth: usize,
    /// Some user needs the elements in order in memory.
    needs_memory: bool,
    /// Some user would evaluate an element more than once, or is in another region.
    repeats: bool,
    /// Some user comes after an effect, or after an update that waiting would turn into a copy.
    is_late: bool,
    /// Some user does anything but take a few elements, or the plane at one index of the last axis.
    is_whole: bool,
}

#[derive(Default)]
pub(crate) struct Survey {
    sources: SecondaryMap<Value, Option<Value>>,
    is_deferred: SecondaryMap<Value, bool>,
    /// The stored arrays that each deferred one reads.
    roots: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    uses: SecondaryMap<Value, Uses>,
    /// The operations in each loop.
    weights: Vec<usize>,
    regions: usize,
    epoch: usize,
}

impl Survey {
    pub fn of(function: &Function, options: Options) -> Survey {
        let (mut survey, values) = (Survey::default(), &function.values);
        survey.note_uses(&function.region, false, values, options);
        survey.decide(&function.region, values, options);
        function.region.walk(&mut |instr| {
            if let Some(&result) = instr.results.first().filter(|&&result| survey.is_deferred[result]) {
                let mut roots = SmallVec::new();
                for &arg in instr.args.iter().filter(|&&arg| !values[arg].is_scalar()) {
                    survey.roots(arg, &mut |root| roots.extend((!roots.contains(&root)).then_some(root)));
                }
                survey.roots[result] = roots;
            }
        });
        survey
    }

    /// The value that this one is another name of, or else itself.
    pub fn source(&self, value: Value) -> Value {
        self.sources[value].unwrap_or(value)
    }

    pub fn is_deferred(&self, value: Value) -> bool {
        self.is_deferred[self.source(value)]
    }

    pub fn is_read_by_planes(&self, value: Value) -> bool {
        !self.uses[self.source(value)].is_whole
    }

    pub fn roots(&self, value: Value, visit: &mut dyn FnMut(Value)) {
        let source = self.source(value);
        if self.is_deferred[source] {
            self.roots[source].iter().copied().for_each(visit)
        } else {
            visit(source)
        }
    }

    fn note_uses(&mut self, region: &Region, is_built: bool, values: &Values, options: Options) {
        self.regions += 1;
        let here = self.regions;
        for instr in &region.body {
            if instr.op.is_alias() {
                self.sources[instr.result()] = Some(self.source(instr.args[0]));
                continue;
            }
            for (position, &arg) in instr.args.iter().enumerate() {
                let repeats =
                    matches!(instr.op, Op::Arrange(Arrange::Broadcast) | Op::Index(Indexing::Read(_)));
                self.note_use(arg, here, fuses(instr, position, values, options), repeats).is_whole |=
                    !takes_plane(instr, values);
            }
            let gives_large = instr.results.iter().any(|&result| !is_small(&values[result]));
            let overwrites = gives_large
                && (instr.op.overwrites().is_some() || !(instr.regions.is_empty() || instr.op == Op::Build));
            self.epoch += usize::from(instr.op.is_effect() || overwrites);
            instr
                .regions
                .iter()
                .for_each(|region| self.note_uses(region, instr.op == Op::Build, values, options));
            instr.results.iter().for_each(|&result| self.uses[result].place = (here, self.epoch));
        }
        let has_destination = is_built || !matches!(region.exit.kind, ExitKind::Yield | ExitKind::Break(_));
        for &value in &region.exit.values {
            self.note_use(value, here, has_destination, false).is_whole = true;
        }
    }

    fn note_use(&mut self, value: Value, region: usize, fuses: bool, repeats: bool) -> &mut Uses {
        let source = self.source(value);
        let uses = &mut self.uses[source];
        uses.needs_memory |= !fuses;
        uses.repeats |= repeats || uses.place.0 != region;
        uses.is_late |= uses.place.1 != self.epoch;
        uses
    }

    fn new_loop(&mut self) -> Uses {
        self.weights.push(0);
        Uses { loops: [self.weights.len() - 1][..].into(), ..Uses::default() }
    }

    /// Goes backwards, so that a value's users are settled before it is.
    fn decide(&mut self, region: &Region, values: &Values, options: Options) {
        for &value in &region.exit.values {
            let own = self.new_loop();
            self.pass_on(&own, value);
        }
        for run in runs(&region.body, values, options.exact).collect::<Vec<_>>().into_iter().rev() {
            let first = &run[0];
            first.regions.iter().for_each(|region| self.decide(region, values, options));
            let inherited = self.defer(first, values);
            let is_one_loop = first.op.is_elementwise() || matches!(first.op, Op::Reduce(_));
            let shared = inherited.or_else(|| is_one_loop.then(|| self.new_loop()));
            for &arg in run.iter().filter(|instr| !instr.op.is_alias()).flat_map(|instr| &instr.args) {
                let user = shared.clone().unwrap_or_else(|| self.new_loop());
                self.pass_on(&user, arg);
            }
        }
    }

    fn pass_on(&mut self, user: &Uses, operand: Value) {
        let source = self.source(operand);
        let uses = &mut self.uses[source];
        for number in &user.loops {
            if uses.loops.len() <= MOST_REPEATS && !uses.loops.contains(number) {
                uses.loops.push(*number);
            }
        }
        uses.repeated_depth = uses.repeated_depth.max(user.repeated_depth);
        uses.needs_memory |= user.needs_memory;
        uses.repeats |= user.repeats;
    }

    /// Defers the result if that pays, and then returns what its users ask of its operands.
    fn defer(&mut self, instr: &Instr, values: &Values) -> Option<Uses> {
        let &[result] = &instr.results[..] else { return None };
        let mut uses = self.uses[result].clone();
        let is_contiguous = match &instr.op {
            _ if is_small(&values[result]) => return None,
            Op::Arrange(Arrange::Zeros | Arrange::Ones) => {
                uses.is_late = false;
                false
            }
            Op::Arrange(Arrange::Reshape) => true,
            Op::Arrange(Arrange::Transpose) => values[result].shape.rank() == 1,
            Op::Arrange(Arrange::Broadcast | Arrange::Diagonal) => false,
            Op::Index(Indexing::Read(subscripts)) => {
                let kept = subscripts.iter().skip_while(|&&subscript| subscript == Subscript::At);
                kept.skip(1).all(|&subscript| subscript == Subscript::All)
            }
            op if op.is_elementwise() => {
                let is_cheap = !is_slow_operation(op);
                uses.repeated_depth += usize::from(uses.loops.len() > 1);
                let may_repeat =
                    is_cheap && uses.loops.len() <= MOST_REPEATS && uses.repeated_depth <= DEEPEST_REPEATED;
                let has_room = uses.loops.iter().all(|&number| self.weights[number] < HEAVIEST_FUSED);
                if uses.repeats || !has_room || (uses.loops.len() > 1 && !may_repeat) {
                    return None;
                }
                false
            }
            _ => return None,
        };
        if uses.is_late || (uses.needs_memory && !is_contiguous) {
            return None;
        }
        uses.loops.iter().for_each(|&number| self.weights[number] += usize::from(instr.op.is_elementwise()));
        self.is_deferred[result] = true;
        Some(uses)
    }
}

fn takes_plane(instr: &Instr, values: &Values) -> bool {
    let Op::Index(Indexing::Read(subscripts)) = &instr.op else { return false };
    matches!(subscripts[..], [Subscript::All, .., Subscript::At]) || is_small(&values[instr.result()])
}

/// Whether the instruction can take this operand an element at a time.
fn fuses(instr: &Instr, position: usize, values: &Values, options: Options) -> bool {
    match &instr.op {
        Op::Arrange(op) => {
            matches!(op, Arrange::Transpose | Arrange::Broadcast | Arrange::Diagonal | Arrange::Concat(_))
        }
        Op::Index(Indexing::Read(_)) => true,
        Op::Index(Indexing::Update(_)) => position > 0,
        Op::Reduce(reduce) => is_fused_reduction(reduce.reduction, &values[instr.args[0]], options),
        op => op.is_elementwise() || op.is_loop(),
    }
}

pub(crate) fn is_fused_reduction(reduction: Reduction, operand: &Type, options: Options) -> bool {
    !options.exact
        && operand.element.is_real()
        && reduction.combiner().is_some()
        && operand.shape.elements() > 0
}

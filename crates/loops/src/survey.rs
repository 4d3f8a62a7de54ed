//! Decides which large arrays are never stored, because all their users can compute or find each element.

use crate::Options;
use cranelift_entity::SecondaryMap;
use ir::ops::{Arrange, Indexing, Reduction, Subscript};
use ir::{ExitKind, Function, Instr, Op, Region, Type, Value, Values};
use smallvec::SmallVec;

/// Operations in one fused expression.
const HEAVIEST_FUSED: usize = 48;
/// Operations that are cheaper to repeat for each user than to store and load.
const HEAVIEST_REPEATED: usize = 2;

pub(crate) fn is_small(ty: &Type) -> bool {
    ty.shape.elements() <= ir::SMALL_ELEMENTS
}

#[derive(Clone, Default)]
struct Deferred {
    /// The stored arrays that it reads.
    roots: SmallVec<[Value; 2]>,
    /// The operations that each element takes; none for a view.
    weight: usize,
    is_contiguous: bool,
}

#[derive(Clone, Default)]
struct Uses {
    place: (usize, usize),
    count: usize,
    /// Some user needs the elements in order in memory.
    needs_memory: bool,
    /// Some user would evaluate an element more than once, or is in another region.
    repeats: bool,
    /// Some user comes after an effect, or after an update that waiting would turn into a copy.
    is_late: bool,
}

#[derive(Default)]
pub(crate) struct Survey {
    sources: SecondaryMap<Value, Option<Value>>,
    deferred: SecondaryMap<Value, Option<Deferred>>,
    uses: SecondaryMap<Value, Uses>,
    regions: usize,
    epoch: usize,
}

impl Survey {
    pub fn of(function: &Function, options: Options) -> Survey {
        let mut survey = Survey::default();
        survey.count(&function.region, &function.values, options);
        function.region.walk(&mut |instr| {
            if let [result] = instr.results[..] {
                survey.deferred[result] = survey.defer(instr, &function.values);
            }
        });
        survey
    }

    /// The value that this one is another name of, or else itself.
    pub fn source(&self, value: Value) -> Value {
        self.sources[value].unwrap_or(value)
    }

    pub fn is_deferred(&self, value: Value) -> bool {
        self.deferred[self.source(value)].is_some()
    }

    pub fn roots(&self, value: Value, visit: &mut dyn FnMut(Value)) {
        match &self.deferred[self.source(value)] {
            Some(deferred) => deferred.roots.iter().copied().for_each(visit),
            None => visit(self.source(value)),
        }
    }

    fn count(&mut self, region: &Region, values: &Values, options: Options) {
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
                self.note_use(arg, here, fuses(instr, position, values, options), repeats);
            }
            let gives_large = instr.results.iter().any(|&result| !is_small(&values[result]));
            let overwrites = gives_large && (instr.op.overwrites().is_some() || !instr.regions.is_empty());
            self.epoch += usize::from(instr.op.is_effect() || overwrites);
            instr.regions.iter().for_each(|region| self.count(region, values, options));
            instr.results.iter().for_each(|&result| self.uses[result].place = (here, self.epoch));
        }
        let has_destination = !matches!(region.exit.kind, ExitKind::Yield | ExitKind::Break(_));
        region.exit.values.iter().for_each(|&value| self.note_use(value, here, has_destination, false));
    }

    fn note_use(&mut self, value: Value, region: usize, fuses: bool, repeats: bool) {
        let source = self.source(value);
        let uses = &mut self.uses[source];
        uses.count += 1;
        uses.needs_memory |= !fuses;
        uses.repeats |= repeats || uses.place.0 != region;
        uses.is_late |= uses.place.1 != self.epoch;
    }

    fn defer(&self, instr: &Instr, values: &Values) -> Option<Deferred> {
        if is_small(&values[instr.result()]) {
            return None;
        }
        let (uses, mut deferred) =
            (&self.uses[instr.result()], Deferred { is_contiguous: true, ..Deferred::default() });
        for &arg in instr.args.iter().filter(|&&arg| !values[arg].is_scalar()) {
            self.roots(arg, &mut |root| {
                deferred.roots.extend((!deferred.roots.contains(&root)).then_some(root))
            });
            if let Some(operand) = &self.deferred[self.source(arg)] {
                deferred.weight += operand.weight;
                deferred.is_contiguous &= operand.is_contiguous;
            }
        }
        let is_vector = values[instr.result()].shape.rank() == 1;
        deferred.is_contiguous &= match &instr.op {
            Op::Arrange(Arrange::Reshape) => true,
            Op::Arrange(Arrange::Transpose) => is_vector,
            Op::Index(Indexing::Read(subscripts)) => {
                let kept = subscripts.iter().skip_while(|&&subscript| subscript == Subscript::At);
                kept.skip(1).all(|&subscript| subscript == Subscript::All)
            }
            Op::Arrange(Arrange::Broadcast | Arrange::Diagonal | Arrange::Zeros | Arrange::Ones) => false,
            Op::Map(primitive) => {
                deferred.weight +=
                    if crate::lower::is_one_instruction(*primitive) { 1 } else { HEAVIEST_REPEATED + 1 };
                false
            }
            op if op.is_elementwise() => {
                deferred.weight += 1;
                false
            }
            _ => return None,
        };
        let limit = match uses.count {
            _ if uses.repeats => 0,
            1 => HEAVIEST_FUSED,
            2 | 3 => HEAVIEST_REPEATED,
            _ => 0,
        };
        let can_wait = !uses.is_late || (deferred.roots.is_empty() && deferred.weight == 0);
        (can_wait && deferred.weight <= limit && (deferred.is_contiguous || !uses.needs_memory))
            .then_some(deferred)
    }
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

//! Where each value is needed, and what each loop asks of the registers.
//!
//! A value lives from its first step to its last in the list's order, and to the end of every loop that
//! it is older than and is used in.

use super::machine::{Class, Function, Instruction, Label, Need, Step, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many times a use counts for each loop further in.
const PASSES: u64 = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    pub weight: u64,
    pub is_set: bool,
}

#[derive(Clone, Default)]
pub(super) struct Loop {
    start: usize,
    /// The older values that it uses.
    pub older: FxHashMap<Value, Demand>,
    /// For each class, the most of its own values that live at once.
    pub pressure: [usize; 3],
}

#[derive(Default)]
pub(super) struct Lifetimes {
    /// The steps that need each value, in order.
    uses: SecondaryMap<Value, SmallVec<[usize; 4]>>,
    /// What must outlive this step is live at the label.
    pub horizons: SecondaryMap<Label, usize>,
    pub loops: SecondaryMap<Label, Loop>,
}

pub(super) fn drop_unused(function: &mut Function) {
    let mut readers = SecondaryMap::<Value, u32>::new();
    function.steps.iter().for_each(|step| step.reads(|value, _| readers[value] += 1));
    let mut is_kept = true;
    function.steps.reverse();
    function.steps.retain(|step| {
        is_kept = match step {
            Step::Instruction(Instruction { need: Need::WithNext, .. }) => is_kept,
            Step::Instruction(Instruction { need: Need::Always, .. }) => true,
            // What is called for an integer may fail.
            Step::Call { result, .. } if function.values[*result].class == Class::General => true,
            _ => step.result().is_none_or(|result| readers[result] > 0),
        };
        if !is_kept {
            step.reads(|value, _| readers[value] -= 1);
        }
        is_kept
    });
    function.steps.reverse();
}

impl Lifetimes {
    pub fn of(function: &Function) -> Lifetimes {
        let (mut found, mut open) = (Lifetimes::default(), Vec::<Label>::new());
        for (position, step) in function.steps.iter().enumerate() {
            let mut touch =
                |value: Value, demand| found.touch(function, value, position, open.last().copied(), demand);
            step.reads(|value, in_register| {
                touch(value, Demand { weight: 1 + u64::from(in_register), is_set: false })
            });
            step.result().into_iter().for_each(|value| touch(value, Demand { weight: 8, is_set: true }));
            match *step {
                Step::Label(label) => found.horizons[label] = position,
                Step::LoopStart(label) => {
                    found.loops[label].start = position;
                    open.push(label);
                }
                Step::LoopEnd => {
                    let label = open.pop().expect("a loop is open");
                    found.horizons[label] = position - 1;
                    for (value, demand) in found.loops[label].older.clone() {
                        let demand = Demand { weight: demand.weight.saturating_mul(PASSES), ..demand };
                        found.touch(function, value, position, open.last().copied(), demand);
                    }
                    found.loops[label].pressure =
                        found.pressure(function, found.loops[label].start, position);
                }
                _ => {}
            }
        }
        found
    }

    fn touch(
        &mut self,
        function: &Function,
        value: Value,
        position: usize,
        inside: Option<Label>,
        demand: Demand,
    ) {
        let uses = &mut self.uses[value];
        uses.extend((uses.is_empty() && function.values[value].constant.is_some()).then_some(0));
        uses.push(position);
        if let Some(label) = inside.filter(|&label| uses[0] < self.loops[label].start) {
            let known = self.loops[label].older.entry(value).or_default();
            *known = Demand {
                weight: known.weight.saturating_add(demand.weight),
                is_set: known.is_set || demand.is_set,
            };
        }
    }

    fn pressure(&self, function: &Function, start: usize, end: usize) -> [usize; 3] {
        let (mut live, mut most, mut is_usual) = (Vec::new(), [0; 3], true);
        for position in start..end {
            live.retain(|&value| self.outlives(value, position));
            let step = &function.steps[position];
            live.extend(step.result().filter(|&value| self.uses[value][0] == position));
            if let Step::Cold(is_cold) = *step {
                is_usual = !is_cold;
            }
            let mut counts = [0; 3];
            live.iter()
                .filter(|_| is_usual)
                .for_each(|&value| counts[function.values[value].class as usize] += 1);
            most = std::array::from_fn(|class| most[class].max(counts[class]));
        }
        most
    }

    pub fn outlives(&self, value: Value, position: usize) -> bool {
        self.uses[value].last().is_some_and(|&last| last > position)
    }

    pub fn next_use(&self, value: Value, position: usize) -> usize {
        let uses = &self.uses[value];
        uses.get(uses.partition_point(|&at| at <= position)).copied().unwrap_or(usize::MAX)
    }
}

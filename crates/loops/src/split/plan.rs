//! Finds the work of a `for` that no pass needs an earlier one for.

use crate::bands::runs_on_any_thread;
use crate::copies::{may_stop, reads};
use crate::formula::{has_instruction, is_slow_operation};
use crate::survey::is_small;
use ir::ops::Primitive::{Add, Power, Subtract, WrappingAdd, WrappingSubtract};
use ir::ops::{Indexing, Subscript};
use ir::{ExitKind, Instr, InstrId, Op, Region, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

/// The numbers that each pass may be handed.
const MOST_HANDED: usize = 24;
/// What a library function or an inner loop counts for, in divisions, and so the least that repays the detour.
const HEAVY: usize = 4;

/// A carried array of which each pass replaces its own part, and reads no other.
pub(super) struct Fill {
    /// Among the carried values.
    pub position: usize,
    /// The position of the update in the body, and of the subscript that follows the index.
    pub update: usize,
    pub axis: usize,
    pub offset: i64,
    pub part: Value,
}

pub(super) struct Plan {
    pub fills: Vec<Fill>,
    /// What the rest of each pass needs of the work done ahead.
    pub handed: Vec<Value>,
    /// For each instruction of the body, whether it is done ahead, and whether it stays. It may be both.
    pub goes: Vec<bool>,
    pub stays: Vec<bool>,
}

pub(super) struct Planner<'a> {
    pub values: &'a Values,
    pub constants: &'a FxHashMap<Value, i64>,
    pub pass: &'a Region,
}

impl Planner<'_> {
    pub fn plan(&self) -> Option<Plan> {
        let Region { body, exit, .. } = self.pass;
        if exit.kind != ExitKind::Continue(0) || body.iter().any(|instr| instr.escapes(0)) {
            return None;
        }
        let mut fills: Vec<Fill> =
            (0..exit.values.len()).filter_map(|position| self.fill(position)).collect();
        // Several arrays come from one `build` only as planes of scalars.
        let is_alone = exit.values.len() == 1;
        fills.retain(|fill| {
            is_alone || self.values[fill.part].is_scalar() && self.values[fill.part].element.is_real()
        });
        let dependent = loop {
            let (dependent, count) = (self.dependent(&fills), fills.len());
            fills.retain(|fill| !dependent.contains(&body[fill.update].id));
            if fills.len() == count {
                break dependent;
            }
        };
        let is_free: Vec<bool> = body.iter().map(|instr| !dependent.contains(&instr.id)).collect();
        let (handed, stays) = self.rest(&fills, &is_free);
        let given: Vec<Value> = fills.iter().map(|fill| fill.part).chain(handed.iter().copied()).collect();
        let goes = self.ahead(&given, &fills, &is_free);
        let weight: usize = body.iter().zip(&goes).filter(|it| *it.1).map(|it| self.weight(it.0)).sum();
        let element = self.values[*given.first()?].element;
        let fits = given.len() == 1
            || given
                .iter()
                .all(|&value| self.values[value].element == element && self.values[value].shape.rank() <= 1)
                && given.iter().map(|&value| self.values[value].shape.elements()).sum::<usize>()
                    <= MOST_HANDED;
        (fits && (weight >= HEAVY || !stays.contains(&true))).then_some(Plan { fills, handed, goes, stays })
    }

    /// How far the value lies from the loop's index.
    fn offset(&self, value: Value) -> Option<i64> {
        if value == self.pass.params[0] {
            return Some(0);
        }
        let sum = self.pass.body.iter().find(|instr| instr.results[..] == [value])?;
        let constant = |position: usize| self.constants.get(&sum.args[position]).copied();
        let is_index = |position: usize| sum.args[position] == self.pass.params[0];
        match sum.op {
            Op::Map(Add | WrappingAdd) if is_index(0) => constant(1),
            Op::Map(Add | WrappingAdd) if is_index(1) => constant(0),
            Op::Map(Subtract | WrappingSubtract) if is_index(0) => constant(1)?.checked_neg(),
            _ => None,
        }
    }

    /// The offset of a subscript that is one of the single indices at the start.
    fn offset_on(&self, axis: usize, subscripts: &[Subscript], access: &Instr) -> Option<i64> {
        subscripts[..=axis]
            .iter()
            .all(|&it| it == Subscript::At)
            .then(|| self.offset(access.args[1 + axis]))?
    }

    fn fill(&self, position: usize) -> Option<Fill> {
        let (array, next) = (self.pass.params[1 + position], self.pass.exit.values[position]);
        let update = self.pass.body.iter().position(|instr| instr.results[..] == [next])?;
        let instr = Some(&self.pass.body[update]).filter(|instr| self.values.is_infallible(instr.id))?;
        let Op::Index(Indexing::Update(subscripts)) = &instr.op else { return None };
        let (axis, offset) =
            (0..subscripts.len()).find_map(|axis| Some((axis, self.offset_on(axis, subscripts, instr)?)))?;
        let (defined, (&part, indices)) = (self.pass.defined(), instr.args[1..].split_last()?);
        let (mut uses, mut own_reads) = (0, 0);
        self.pass.uses(&mut |value| uses += usize::from(value == array || value == next));
        self.pass.walk(&mut |read| {
            own_reads += usize::from(matches!(&read.op, Op::Index(Indexing::Read(subscripts))
                if read.args[0] == array && self.offset_on(axis, subscripts, read) == Some(offset)));
        });
        let is_steady = indices
            .iter()
            .enumerate()
            .all(|(at, index)| at == axis || !defined.contains(index) || self.constants.contains_key(index));
        let is_apt =
            instr.args[0] == array && !self.values[array].shape.is_row && !is_small(&self.values[array]);
        (is_apt && is_steady && uses == 2 + own_reads).then_some(Fill {
            position,
            update,
            axis,
            offset,
            part,
        })
    }

    /// Whether a formula can hold the instruction, and lose nothing by that.
    fn is_portable(&self, instr: &Instr) -> bool {
        let indexed = usize::from(matches!(instr.op, Op::Index(_)));
        let made = &instr.results[usize::from(instr.op.overwrites().is_some())..];
        runs_on_any_thread(&instr.op)
            && instr.args[indexed..]
                .iter()
                .chain(made)
                .all(|&value| is_small(&self.values[value]) || self.is_row(value))
            && instr.regions.iter().flat_map(|region| &region.body).all(|inner| self.is_portable(inner))
    }

    /// Whether it is what the pass builds just before its last instruction.
    fn is_row(&self, value: Value) -> bool {
        matches!(&self.pass.body[..], [.., build, _] if build.op == Op::Build && build.result() == value)
    }

    /// The instructions that must keep their turn.
    ///
    /// If one of those can stop the run, so must all that can, to keep the order of errors. A proof may rest on such a check.
    fn dependent(&self, fills: &[Fill]) -> FxHashSet<InstrId> {
        let attempt = |keeps_stops: bool| {
            let is_filled = |position: usize| fills.iter().any(|fill| fill.position == position);
            let carried = self.pass.params[1..].iter().enumerate().filter(|it| !is_filled(it.0));
            let (mut late, mut kept, mut has_stop) =
                (FxHashSet::from_iter(carried.map(|it| *it.1)), FxHashSet::default(), false);
            for (position, instr) in self.pass.body.iter().enumerate() {
                let is_fill = fills.iter().any(|fill| fill.update == position);
                let mut is_late = !self.is_portable(instr)
                    || !is_fill && instr.op.overwrites().is_some() && !is_small(&self.values[instr.result()])
                    || !is_fill && keeps_stops && may_stop(instr, self.values, !has_stop);
                reads(instr, |value| is_late |= late.contains(&value));
                if is_late {
                    late.extend(&instr.results);
                    kept.insert(instr.id);
                    has_stop |= may_stop(instr, self.values, true);
                }
            }
            (kept, has_stop)
        };
        match attempt(false) {
            (kept, false) => kept,
            _ => attempt(true).0,
        }
    }

    fn weight(&self, instr: &Instr) -> usize {
        let inside = instr.regions.iter().flat_map(|region| &region.body).map(|inner| self.weight(inner));
        match instr.op {
            Op::For | Op::Loop => HEAVY,
            Op::Map(Power) if self.constants.get(&instr.args[1]) == Some(&2) => 0,
            Op::Map(primitive)
                if is_slow_operation(&instr.op) && self.values[instr.result()].element.is_real() =>
            {
                self.values[instr.result()].shape.elements()
                    * if has_instruction(primitive) { 1 } else { HEAVY }
            }
            _ => inside.sum(),
        }
    }

    /// What the loop is handed, and what stays in it. Whatever is as cheap to do as to load stays.
    fn rest(&self, fills: &[Fill], is_free: &[bool]) -> (Vec<Value>, Vec<bool>) {
        let Region { body, exit, .. } = self.pass;
        let mut dear = FxHashSet::<Value>::default();
        for instr in body {
            let mut is_dear = self.weight(instr) > 0;
            reads(instr, |value| is_dear |= dear.contains(&value));
            dear.extend(instr.results.iter().filter(|_| is_dear));
        }
        let carried =
            exit.values.iter().enumerate().filter(|it| fills.iter().all(|fill| fill.position != it.0));
        let mut needed: FxHashSet<Value> = carried.map(|it| *it.1).collect();
        let (mut handed, mut stays) = (Vec::new(), vec![false; body.len()]);
        for (position, instr) in body.iter().enumerate().rev() {
            let wanted =
                Vec::from_iter(instr.results.iter().copied().filter(|result| needed.contains(result)));
            let can_be_handed = |value: &Value| {
                let ty = &self.values[*value];
                dear.contains(value) && ty.element.is_real() && ty.shape.rank() <= 1 && is_small(ty)
            };
            let only_arranges = matches!(instr.op, Op::Arrange(_));
            if is_free[position] && (wanted.is_empty() || !only_arranges && wanted.iter().all(can_be_handed))
            {
                handed.extend(wanted);
            } else {
                stays[position] = true;
                reads(instr, |value| _ = needed.insert(value));
            }
        }
        (handed, stays)
    }

    /// What gives these values, and every free check, so that the first error is the same.
    fn ahead(&self, given: &[Value], fills: &[Fill], is_free: &[bool]) -> Vec<bool> {
        let (mut needed, mut goes) =
            (FxHashSet::from_iter(given.iter().copied()), vec![false; is_free.len()]);
        for (position, instr) in self.pass.body.iter().enumerate().rev() {
            let is_wanted =
                may_stop(instr, self.values, true) || instr.results.iter().any(|it| needed.contains(it));
            if is_free[position] && is_wanted && fills.iter().all(|fill| fill.update != position) {
                goes[position] = true;
                reads(instr, |value| _ = needed.insert(value));
            }
        }
        goes
    }
}

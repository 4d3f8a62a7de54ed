//! Joins a run of updates to overlapping slices of one array, so that what they share takes one pass.
//!
//! The adjoint of a stencil is such a run, and so is a sum of fluxes. Each element gets the same terms in
//! the same order; only a sum with an array of zeros is dropped. The rims keep updates of their own.

use crate::definitions::Definitions;
use crate::report::Log;
use cranelift_entity::SecondaryMap;
use ir::ops::{Arrange, Indexing, Primitive, Subscript};
use ir::{Builder, Function, Instr, Op, Program, Region, Shape, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::mem::take;
use std::ops::Range;

/// Each further update adds code for its rims.
const LONGEST_RUN: usize = 12;
/// The shared part must be most of every slice, and long enough to repay the rims.
const LEAST_SHARED_FRACTION: f64 = 0.75;
const FEWEST_SHARED_ELEMENTS: usize = 256;
/// A term with other uses is computed again, rather than stored, if it takes no more operations than this.
const MOST_REPEATED_OPERATIONS: usize = 4;

/// A range along each axis.
type Window = Vec<Range<usize>>;

struct Change {
    window: Window,
    term: Value,
    /// How the term meets what was there, unless it replaces that.
    combiner: Option<Primitive>,
}

struct Run {
    base: Value,
    changes: Vec<Change>,
}

pub(crate) fn has_slice_updates(program: &Program) -> bool {
    let mut count = 0;
    for function in program.functions.values() {
        function.region.walk(&mut |instr| {
            let is_slice =
                matches!(&instr.op, Op::Index(Indexing::Update(at)) if !at.contains(&Subscript::At));
            count += usize::from(is_slice);
        });
    }
    count > 1
}

/// Leaves the updates that it replaces to the dead-code pass.
pub(crate) fn join_updates(function: &mut Function, log: &mut Log) {
    let mut uses = SecondaryMap::new();
    function.region.uses(&mut |value| uses[value] += 1);
    let (builder, definitions) =
        (Builder::new(take(&mut function.values)), Definitions::of(&function.region));
    let mut joiner = Joiner { builder, definitions: &definitions, uses, local: FxHashSet::default() };
    function.region.walk_regions_mut(0, &mut |region, _| joiner.region(region, log));
    function.values = joiner.builder.values;
}

struct Joiner<'a> {
    builder: Builder,
    definitions: &'a Definitions,
    uses: SecondaryMap<Value, usize>,
    /// The element-wise results of this region that cannot fail, and so may be computed in parts.
    local: FxHashSet<Value>,
}

impl Joiner<'_> {
    fn region(&mut self, region: &mut Region, log: &mut Log) {
        let mut runs = FxHashMap::<Value, Run>::default();
        self.local.clear();
        for instr in &region.body {
            if instr.op.is_elementwise() && !instr.may_fail(&self.builder.values) {
                self.local.insert(instr.result());
            } else if let Some(change) = self.change(instr) {
                let array = instr.args[0];
                let is_private = self.uses[array] == 1 + usize::from(change.combiner.is_some());
                let goes_on = |run: &Run| {
                    let windows = run.changes.iter().chain([&change]).map(|it| &it.window);
                    is_private && run.changes.len() < LONGEST_RUN && shared(windows).is_some()
                };
                let earlier = runs.get(&array).is_some_and(goes_on).then(|| runs.remove(&array));
                let mut run = earlier.flatten().unwrap_or(Run { base: array, changes: Vec::new() });
                run.changes.push(change);
                runs.insert(instr.result(), run);
            }
        }
        self.builder.open();
        for mut instr in take(&mut region.body) {
            let run = instr.results.first().and_then(|result| runs.get(result));
            if let Some(Run { base, changes }) = run.filter(|run| run.changes.len() > 1) {
                self.builder.span = instr.span;
                (instr.op, instr.args) = (Op::Copy, [self.joined(*base, changes)][..].into());
                let change = format!("ends {} updates of slices that are made in one pass", changes.len());
                log.record("stencil", instr.span, &change, "the slices overlap but for their rims", 0.0);
            }
            self.builder.push(instr);
        }
        region.body = self.builder.take();
    }

    /// The place of a slice, if it is constant and in range. `args` starts with the array.
    fn window(&self, subscripts: &[Subscript], args: &[Value], part: Value) -> Option<Window> {
        let (mut starts, whole) = (args[1..].iter(), self.builder.shape(args[0]));
        let (sizes, part) = (whole.sizes(), self.builder.shape(part));
        if part.rank() != whole.rank() || part.is_row != whole.is_row {
            return None;
        }
        let axes = subscripts.iter().zip(sizes).zip(part.sizes());
        axes.map(|((&subscript, size), length)| {
            let start = match subscript {
                Subscript::All => 0,
                _ => usize::try_from(self.definitions.int(*starts.next()?)?).ok()?,
            };
            (start + length <= size).then_some(start..start + length)
        })
        .collect()
    }

    /// The array and the window that the value is a slice of.
    fn slice_of(&self, value: Value) -> Option<(Value, Window)> {
        let node = self.definitions.get(value)?;
        let Op::Index(Indexing::Read(subscripts)) = &node.op else { return None };
        Some((node.args[0], self.window(subscripts, &node.args, value)?))
    }

    fn change(&self, update: &Instr) -> Option<Change> {
        let Op::Index(Indexing::Update(subscripts)) = &update.op else { return None };
        let part = *update.args.last().filter(|&&part| self.builder.ty(part).element.is_real())?;
        let window = self.window(subscripts, &update.args, part)?;
        let is_old_part = |value: Value| {
            self.uses[value] == 1 && self.slice_of(value) == Some((update.args[0], window.clone()))
        };
        let sum = self.definitions.get(part).filter(|_| self.uses[part] == 1);
        let (term, combiner) = match sum.map(|sum| (&sum.op, &sum.args[..])) {
            Some((&Op::Map(op @ (Primitive::Add | Primitive::Subtract)), &[old, term]))
                if is_old_part(old) =>
            {
                (term, Some(op))
            }
            _ => (part, None),
        };
        Some(Change { window, term, combiner })
    }

    fn joined(&mut self, base: Value, changes: &[Change]) -> Value {
        let middle = shared(changes.iter().map(|change| &change.window)).expect("the run was checked");
        // The rims' terms come first, since they may read what the middle overwrites.
        let mut rims = Vec::new();
        for change in changes {
            for rim in around(&change.window, &middle) {
                let term = self.part(change.term, &relative(&rim, &change.window), base);
                rims.push(Change { window: rim, term, combiner: change.combiner });
            }
        }
        let starts_afresh = self.definitions.is_zeros(base) && !self.builder.ty(changes[0].term).is_scalar();
        let mut total = (!starts_afresh).then(|| self.read(base, &middle));
        for change in changes {
            let term = self.part(change.term, &relative(&middle, &change.window), base);
            total = Some(match (total, change.combiner) {
                (Some(total), Some(combiner)) => self.builder.binary(combiner, total, term),
                (None, Some(Primitive::Subtract)) => self.builder.apply(Primitive::Negate, &[term]),
                _ => term,
            });
        }
        let mut array = self.update(base, &middle, total.expect("a run has changes"));
        for Change { window, mut term, combiner } in rims {
            if let Some(combiner) = combiner {
                let old = self.read(array, &window);
                term = self.builder.binary(combiner, old, term);
            }
            array = self.update(array, &window, term);
        }
        array
    }

    /// A window of the value, computed from windows of its operands where that saves storing it.
    fn part(&mut self, value: Value, window: &Window, base: Value) -> Value {
        if self.builder.ty(value).is_scalar() {
            return value;
        }
        if let Some((array, outer)) = self.slice_of(value) {
            let shift = |(inner, outer): (&Range<usize>, &Range<usize>)| {
                outer.start + inner.start..outer.start + inner.end
            };
            return self.read(array, &window.iter().zip(&outer).map(shift).collect());
        }
        let ty = self.builder.ty(value).with_shape(self.shape(value, window));
        match self.definitions.get(value) {
            Some(node) if node.op == Arrange::Zeros.into() => self.builder.typed(Arrange::Zeros, &[], ty),
            Some(node)
                if self.local.contains(&value) && (self.uses[value] == 1 || self.is_cheap(value, base)) =>
            {
                let args: Vec<Value> = node.args.iter().map(|&arg| self.part(arg, window, base)).collect();
                self.builder.typed(node.op.clone(), &args, ty)
            }
            _ => self.read(value, window),
        }
    }

    /// Whether a few plain operations give the value from one array, which is not the one being updated.
    fn is_cheap(&self, value: Value, base: Value) -> bool {
        let (mut waiting, mut operations, mut arrays) = (vec![value], 0, FxHashSet::default());
        while let Some(value) = waiting.pop() {
            let Some(node) = self.definitions.get(value).filter(|_| self.local.contains(&value)) else {
                arrays.insert(self.slice_of(value).map_or(value, |slice| slice.0));
                continue;
            };
            let is_plain = match node.op {
                Op::Map(Primitive::Power) => {
                    self.definitions.constant(node.args[1]).is_some_and(|it| it.numbers().eq([2.0]))
                }
                Op::Map(op) => {
                    use Primitive::{Add, Multiply, Negate, Scale, Subtract};
                    matches!(op, Add | Subtract | Multiply | Scale | Negate)
                }
                _ => false,
            };
            operations += 1;
            if !is_plain || operations > MOST_REPEATED_OPERATIONS {
                return false;
            }
            waiting.extend(node.args.iter().filter(|&&arg| !self.builder.ty(arg).is_scalar()));
        }
        arrays.len() == 1 && !arrays.contains(&base)
    }

    fn shape(&self, array: Value, window: &Window) -> Shape {
        let sizes: Vec<usize> = window.iter().map(Range::len).collect();
        Shape { is_row: self.builder.shape(array).is_row, ..Shape::of_sizes(&sizes) }
    }

    fn place(&mut self, array: Value, window: &Window) -> (Vec<Subscript>, Vec<Value>) {
        let starts = window.iter().map(|range| self.builder.int(range.start as i64));
        (vec![Subscript::Slice; window.len()], std::iter::once(array).chain(starts).collect())
    }

    fn read(&mut self, array: Value, window: &Window) -> Value {
        let ty = self.builder.ty(array).with_shape(self.shape(array, window));
        if ty == *self.builder.ty(array) {
            return array;
        }
        let (subscripts, args) = self.place(array, window);
        self.builder.typed(Indexing::Read(subscripts.into()), &args, ty)
    }

    fn update(&mut self, array: Value, window: &Window, part: Value) -> Value {
        let (subscripts, args) = self.place(array, window);
        self.builder.apply(Indexing::Update(subscripts.into()), &[&args[..], &[part]].concat())
    }
}

fn elements(window: &Window) -> usize {
    window.iter().map(Range::len).product()
}

/// What all the windows have in common, if that is worth a pass of its own.
fn shared<'a>(mut windows: impl Iterator<Item = &'a Window> + Clone) -> Option<Window> {
    let overlap =
        |a: Window, b: Window| a.iter().zip(b).map(|(a, b)| a.start.max(b.start)..a.end.min(b.end)).collect();
    let middle = windows.clone().cloned().reduce(overlap)?;
    let count = elements(&middle);
    let is_most = windows.all(|window| count as f64 >= LEAST_SHARED_FRACTION * elements(window) as f64);
    (is_most && count >= FEWEST_SHARED_ELEMENTS).then_some(middle)
}

/// Windows that together make `whole` without `middle`.
fn around(whole: &Window, middle: &Window) -> Vec<Window> {
    let sides = (0..whole.len()).flat_map(|axis| {
        [whole[axis].start..middle[axis].start, middle[axis].end..whole[axis].end]
            .map(|side| [&middle[..axis], &[side], &whole[axis + 1..]].concat())
    });
    sides.filter(|rim| elements(rim) > 0).collect()
}

fn relative(inner: &Window, outer: &Window) -> Window {
    inner.iter().zip(outer).map(|(inner, outer)| inner.start - outer.start..inner.end - outer.start).collect()
}

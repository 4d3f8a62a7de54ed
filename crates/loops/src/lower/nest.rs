//! Loop nests that evaluate a fused expression: the order of their axes, threads and outer loops.
//!
//! Invariant: how work is cut up depends on the sizes alone, so results do not depend on the threads.

use super::Lowering;
use crate::code::{BlockId, Stmt, Var, VarKind};
use crate::formula::is_slow_operation;
use crate::lanes::NARROW_BYTES;
use crate::pull::{Node, Pull, View};
use ir::Element;
use ir::ops::Primitive;

/// Threads cut a row at multiples of this.
const PIECE: usize = 256;
/// Element operations that repay one task for another thread.
pub(super) const TASK_WORK: usize = 1 << 15;
pub(super) const MOST_TASKS: usize = 64;
/// What a library function or a division counts for in that measure.
pub(super) const SLOW_WORK: usize = 12;
/// The work that repays entering a wide block.
const WIDE_WORK: usize = 64;
/// Slow work on shorter rows is done down the columns.
const SHORTEST_ROW: usize = 8;

#[derive(Clone, PartialEq)]
pub(super) enum Sink {
    Store,
    /// Combines each element into the target, which stands still along one outer axis.
    Accumulate(Primitive),
    /// Combines each row of each of these nodes into one element, so many bytes after the target's.
    Reduce((Primitive, f64), Vec<(usize, usize)>),
}

#[derive(Clone)]
pub(super) struct Nest {
    pub pull: Pull,
    pub target: View,
    pub sink: Sink,
}

impl Nest {
    pub fn views_mut(&mut self) -> impl Iterator<Item = &mut View> {
        self.pull.views_mut().chain([&mut self.target])
    }

    /// Drops axes of length 1, and joins neighbours that every view crosses in even steps.
    pub fn simplify(&mut self) {
        for axis in (0..self.pull.dims.len()).rev() {
            let (length, outer) = (self.pull.dims[axis], axis.saturating_sub(1));
            let is_even = |view: &mut View| view.strides[outer] == view.strides[axis] * length;
            let is_only_row = matches!(self.sink, Sink::Reduce(..)) && axis + 1 == self.pull.dims.len();
            let removed = if axis > 0 && self.views_mut().all(is_even) {
                self.pull.dims[axis] *= self.pull.dims[outer];
                self.pull.dims.swap(outer, axis);
                self.views_mut().for_each(|view| view.strides.swap(outer, axis));
                axis
            } else if length == 1 && self.pull.dims.len() > 1 && !is_only_row {
                axis
            } else {
                continue;
            };
            self.pull.dims.remove(removed);
            self.views_mut().for_each(|view| _ = view.strides.remove(removed));
        }
    }

    /// Cuts an axis into whole pieces of `length`, along a new axis before it, and a rest. Either may be empty.
    pub fn cut(self, axis: usize, length: usize) -> [Nest; 2] {
        let (total, mut whole, mut rest) = (self.pull.dims[axis], self.clone(), self);
        whole.pull.dims[axis] = length;
        whole.pull.dims.insert(axis, total / length);
        whole.views_mut().for_each(|view| view.strides.insert(axis, view.strides[axis] * length));
        rest.pull.dims[axis] = total % length;
        rest.views_mut().for_each(|view| view.at = view.at.plus(total / length * length * view.step(axis)));
        [whole, rest]
    }

    pub fn element_work(&self) -> usize {
        self.pull.nodes.iter().map(|node| if is_slow(node) { SLOW_WORK } else { 1 }).sum()
    }

    fn work(&self) -> usize {
        self.pull.dims.iter().fold(self.element_work(), |work, &dim| work.saturating_mul(dim))
    }

    fn swap_axes(&mut self, a: usize, b: usize) {
        self.pull.dims.swap(a, b);
        self.views_mut().for_each(|view| view.strides.swap(a, b));
    }
}

pub(super) fn is_slow(node: &Node) -> bool {
    matches!(node, Node::Apply { op, element, .. } if element.is_real() && is_slow_operation(op))
}

impl Lowering<'_> {
    /// Evaluates an expression into a view that it does not overlap, or overlaps element for element.
    pub(super) fn store(&mut self, pull: Pull, target: View) {
        if pull.as_view() == Some(&target) {
            return;
        }
        let mut nest = Nest { pull, target, sink: Sink::Store };
        nest.simplify();
        self.run_in_pieces(nest);
    }

    /// Stores parts that have the same rows so that one thread does all of a row. The first is most of the work.
    pub(super) fn store_together(&mut self, mut parts: Vec<(Pull, View)>) {
        parts.retain(|(pull, _)| !pull.dims.contains(&0));
        if parts.len() < 2 {
            return parts.into_iter().for_each(|(pull, target)| self.store(pull, target));
        }
        self.run_together(
            parts.into_iter().map(|(pull, target)| Nest { pull, target, sink: Sink::Store }).collect(),
        );
    }

    /// For a nest whose rows may be cut.
    pub(super) fn run_in_pieces(&mut self, nest: Nest) {
        let (dims, last) = (&nest.pull.dims, nest.pull.dims.len() - 1);
        let has_short_rows = last > 0 && dims[last] < SHORTEST_ROW && dims[last - 1] >= 4 * SHORTEST_ROW;
        if has_short_rows
            && nest.sink == Sink::Store
            && nest.pull.nodes.iter().any(is_slow)
            && !self.options.exact
        {
            for mut part in nest.cut(last - 1, PIECE) {
                let last = part.pull.dims.len() - 1;
                part.swap_axes(last - 1, last);
                self.run(part);
            }
        } else if last == 0 && nest.work() >= 2 * TASK_WORK && !self.out.mode().is_serial {
            let piece = (dims[0] / MOST_TASKS).next_multiple_of(PIECE).max(PIECE);
            nest.cut(last, piece).into_iter().for_each(|part| self.run(part));
        } else {
            self.run(nest);
        }
    }

    pub(super) fn run(&mut self, nest: Nest) {
        self.run_together(vec![nest]);
    }

    fn run_together(&mut self, nests: Vec<Nest>) {
        let nest = &nests[0];
        let (dims, span) = (nest.pull.dims.clone(), self.span);
        if dims.contains(&0) {
            return;
        }
        self.out.forget_loads();
        let tasks = (nest.work() / TASK_WORK).min(MOST_TASKS).min(dims[0]);
        if tasks < 2 || dims.len() == 1 || nest.target.strides[0] == 0 || self.out.mode().is_serial {
            nests.into_iter().for_each(|nest| self.loops(nest, None));
        } else {
            let (index, count, body) =
                self.tasks(dims[0], dims[0].div_ceil(tasks), true, |lowering, _, bounds| {
                    nests.into_iter().for_each(|nest| lowering.loops(nest, Some(bounds)))
                });
            self.out.push(Stmt::Parallel { index, count, body });
        }
        self.out.forget_loads();
        self.span = span;
    }

    fn loops(&mut self, nest: Nest, bounds: Option<[Var; 2]>) {
        let lanes = self.row_lanes(&nest, self.options.wide_bytes);
        let is_wider =
            lanes > self.row_lanes(&nest, NARROW_BYTES) || (lanes > 1 && nest.pull.nodes.iter().any(is_slow));
        let is_worthwhile = is_wider && nest.work() >= WIDE_WORK && nest.long_copy().is_none();
        let write = |lowering: &mut Self| {
            lowering.outer_loops(nest.clone(), 0, bounds);
            true
        };
        if !(is_worthwhile && self.widely(write)) {
            self.outer_loops(nest, 0, bounds);
        }
    }

    /// Writes a block for one of the shares of `0..length`. Returns its index, their number and the block.
    pub(super) fn tasks(
        &mut self,
        length: usize,
        share: usize,
        is_serial: bool,
        write: impl FnOnce(&mut Self, Var, [Var; 2]),
    ) -> (Var, usize, BlockId) {
        let body = self.out.open_tasks(is_serial);
        let index = self.out.var(Element::Int, 1, VarKind::Fixed);
        let [step, limit] = [share, length].map(|number| self.out.int(number as i64));
        let start = self.out.advanced(None, index, share);
        let end = self.out.map(Primitive::WrappingAdd, start, step);
        let end = self.out.map(Primitive::Min, end, limit);
        write(self, index, [start, end]);
        self.out.close();
        (index, length.div_ceil(share), body)
    }

    /// Writes a loop that is sure to run.
    pub(super) fn count(
        &mut self,
        [start, end]: [Var; 2],
        step: usize,
        is_barrier: bool,
        body: impl FnOnce(&mut Self, Var),
    ) {
        self.out.open(is_barrier);
        let index = self.out.var(Element::Int, 1, VarKind::Fixed);
        body(self, index);
        let body = self.out.close();
        self.out.push(Stmt::Count { index, start, end, step, body });
    }

    pub(super) fn up_to(&mut self, length: usize) -> [Var; 2] {
        [self.out.int(0), self.out.int(length as i64)]
    }

    fn outer_loops(&mut self, mut nest: Nest, axis: usize, bounds: Option<[Var; 2]>) {
        if axis + 1 == nest.pull.dims.len() {
            return self.row(nest);
        }
        let bounds = bounds.unwrap_or_else(|| self.up_to(nest.pull.dims[axis]));
        self.count(bounds, 1, false, |lowering, index| {
            nest.views_mut().for_each(|view| view.at = lowering.out.stepped(view.at, index, view.step(axis)));
            lowering.outer_loops(nest, axis + 1, None);
        });
    }

    pub(super) fn in_pairs(&mut self, primitive: Primitive, mut vars: Vec<Var>) -> Var {
        while vars.len() > 1 {
            let combined = vars
                .chunks(2)
                .map(|pair| if let [a, b] = *pair { self.arithmetic(primitive, a, b) } else { pair[0] });
            vars = combined.collect();
        }
        vars[0]
    }
}

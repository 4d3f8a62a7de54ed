//! Loop nests that evaluate a fused expression: outer loops, threads, and one vectorized row.
//!
//! A library function runs on a tile of its arguments at a time, through the runtime's widest kernel.
//! Invariant: how work is cut up depends on the sizes alone, so results do not depend on the threads.

use super::Lowering;
use crate::code::{Address, BlockId, Expr, Home, Stmt, Var, VarKind};
use crate::pull::{Node, Pull, View};
use ir::ops::{Primitive, RealRule};
use ir::{Element, Op};
use runtime::math;

/// The longest row that is evaluated at once where tiles are needed. A tile stays in the first cache.
pub(super) const TILE: usize = 256;
/// Shorter rows call a library function for each element.
const SHORTEST_TILE: usize = 3;
/// Element operations that repay one task for another thread.
pub(super) const TASK_WORK: usize = 1 << 15;
pub(super) const MOST_TASKS: usize = 64;
/// What a library function counts for in that measure.
const LIBRARY_WORK: usize = 4;
/// From this size, copying is left to the C library.
const LONG_COPY_BYTES: usize = 512;

#[derive(Clone, PartialEq)]
pub(super) enum Sink {
    Store,
    /// Combines each element into the target, which stands still along one outer axis.
    Accumulate(Primitive),
    /// Combines each row of each of these nodes into one element, so many bytes after the target's.
    Reduce(Primitive, Vec<(usize, usize)>),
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

    fn work(&self) -> usize {
        let each: usize =
            self.pull.nodes.iter().map(|node| if library(node).is_some() { LIBRARY_WORK } else { 1 }).sum();
        self.pull.dims.iter().fold(each, |work, &dim| work.saturating_mul(dim))
    }
}

fn library(node: &Node) -> Option<(Primitive, math::Function, usize, Element)> {
    let Node::Apply { op: Op::Map(primitive), args, element, .. } = node else { return None };
    let Some(RealRule::Library(function)) = primitive.definition().real else { return None };
    Some((*primitive, function, args[0], *element))
}

/// One row of a nest. The nodes that have been put in tiles are views of them.
struct Row {
    nodes: Vec<Node>,
    first_tile: crate::BufferId,
    length: usize,
}

/// A place in a row: the loop's index, if there is a loop, plus an offset.
type Position = (Option<Var>, usize);

impl Lowering<'_> {
    /// Evaluates an expression into a view that it does not overlap, or overlaps element for element.
    pub(super) fn store(&mut self, pull: Pull, target: View) {
        if pull.as_view() == Some(&target) {
            return;
        }
        let mut nest = Nest { pull, target, sink: Sink::Store };
        nest.simplify();
        self.run_in_tiles(nest);
    }

    pub(super) fn run_in_tiles(&mut self, nest: Nest) {
        let last = nest.pull.dims.len() - 1;
        let needs_tiles = nest.pull.nodes.iter().any(|node| library(node).is_some());
        match nest.pull.dims[last] {
            length if needs_tiles && length > TILE => {
                nest.cut(last, TILE).into_iter().for_each(|part| self.run(part))
            }
            length if last == 0 && nest.work() >= 2 * TASK_WORK => {
                let piece = (length / MOST_TASKS).next_multiple_of(TILE).max(TILE);
                nest.cut(last, piece).into_iter().for_each(|part| self.run(part));
            }
            _ => self.run(nest),
        }
    }

    pub(super) fn run(&mut self, nest: Nest) {
        let (dims, span) = (nest.pull.dims.clone(), self.span);
        if dims.contains(&0) {
            return;
        }
        self.out.forget_loads();
        let tasks = (nest.work() / TASK_WORK).min(MOST_TASKS).min(dims[0]);
        if tasks < 2 || dims.len() == 1 || nest.target.strides[0] == 0 {
            self.outer_loops(nest, 0, None);
        } else {
            let (index, count, body) =
                self.tasks(dims[0], tasks, |lowering, bounds| lowering.outer_loops(nest, 0, Some(bounds)));
            self.out.push(Stmt::Parallel { index, count, body });
        }
        self.out.forget_loads();
        self.span = span;
    }

    /// Writes a block for one of at most `most` shares of `0..length`. Returns its index, their number and the block.
    pub(super) fn tasks(
        &mut self,
        length: usize,
        most: usize,
        write: impl FnOnce(&mut Self, [Var; 2]),
    ) -> (Var, usize, BlockId) {
        let (share, body) = (length.div_ceil(most), self.out.open(true));
        let index = self.out.var(Element::Int, 1, VarKind::Fixed);
        let [step, limit] = [share, length].map(|number| self.out.int(number as i64));
        let start = self.out.advanced(None, index, share);
        let end = self.out.map(Primitive::WrappingAdd, start, step);
        let end = self.out.map(Primitive::Min, end, limit);
        write(self, [start, end]);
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

    fn row(&mut self, mut nest: Nest) {
        let last = nest.pull.dims.len() - 1;
        nest.views_mut().for_each(|view| view.strides = view.strides[last..].into());
        let (Nest { pull, target, sink }, first_tile) = (nest, self.out.routine.buffers.next_key());
        let mut row = Row { length: pull.dims[last], nodes: pull.nodes, first_tile };
        if let ([Node::View(from)], Sink::Store) = (&row.nodes[..], &sink)
            && (from.strides[0], target.strides[0]) == (1, 1)
            && row.length * target.step(0) >= LONG_COPY_BYTES
        {
            return self.out.push(Stmt::CopyBytes {
                to: target.at,
                from: from.at,
                bytes: row.length * target.step(0),
            });
        }
        let root = row.nodes.len() - 1;
        for node in (0..=root).filter(|_| row.length >= SHORTEST_TILE) {
            let Some((primitive, function, argument, element)) = library(&row.nodes[node]) else { continue };
            let is_final = node == root && sink == Sink::Store && target.strides[0] == 1;
            let at = match is_final {
                true => target.at,
                false => Address::start(self.out.buffer(
                    Home::Local,
                    row.length * element.storage().size(),
                    self.span,
                )),
            };
            let tile = View::dense(at, &[row.length], element);
            self.fill(&row, argument, &tile, |lowering, value, _| {
                if let Node::Apply { span, is_infallible: false, .. } = row.nodes[node] {
                    lowering.span = span;
                    lowering.check_domain(primitive, value);
                }
                value
            });
            self.out.push(Stmt::Library { function, element, at, count: row.length });
            if is_final {
                return;
            }
            row.nodes[node] = Node::View(tile);
        }
        match sink {
            Sink::Store => self.fill(&row, root, &target, |_, value, _| value),
            Sink::Accumulate(primitive) => self.fill(&row, root, &target, |lowering, value, at| {
                let so_far =
                    lowering.out.fresh(target.element, lowering.out.data(value).lanes, Expr::Load(at));
                lowering.out.map(primitive, so_far, value)
            }),
            Sink::Reduce(primitive, nodes) => {
                for (node, offset) in nodes {
                    let total = self.fold(&row, node, primitive, target.element);
                    self.out.push(Stmt::Store(target.at.plus(offset), total));
                }
            }
        }
    }

    /// Stores what `finish` makes of a node's values along the row.
    fn fill(
        &mut self,
        row: &Row,
        node: usize,
        target: &View,
        finish: impl Fn(&mut Self, Var, Address) -> Var,
    ) {
        let lanes = if target.strides[0] == 1 { self.lanes(row, node, target.element) } else { 1 };
        let write = |lowering: &mut Self, position: Position, lanes: usize| {
            let (value, at) =
                (lowering.evaluate(row, node, position, lanes), lowering.address(target, position));
            let value = finish(lowering, value, at);
            lowering.out.push(Stmt::Store(at, value));
        };
        let width = lanes * if lanes > 1 && node < 8 { 4 } else { 1 + usize::from(lanes > 1 && node < 16) };
        let looped = if row.length >= 2 * width { row.length / width * width } else { 0 };
        if looped > 0 {
            let bounds = self.up_to(looped);
            self.count(bounds, width, false, |lowering, index| {
                (0..width).step_by(lanes).for_each(|offset| write(lowering, (Some(index), offset), lanes));
            });
        }
        let whole = row.length / lanes * lanes;
        (looped..whole).step_by(lanes).for_each(|offset| write(self, (None, offset), lanes));
        (whole..row.length).for_each(|offset| write(self, (None, offset), 1));
    }

    /// Combines a row's values, in several independent running totals.
    fn fold(&mut self, row: &Row, root: usize, primitive: Primitive, element: Element) -> Var {
        let lanes = if row.length < 4 { 1 } else { self.lanes(row, root, element) };
        let width = lanes * (row.length / lanes).min(4);
        let mut totals: Vec<Var> =
            (0..width).step_by(lanes).map(|at| self.evaluate(row, root, (None, at), lanes)).collect();
        let looped = row.length / width * width;
        if looped > width {
            totals = totals.into_iter().map(|total| self.out.mutable(total)).collect();
            let bounds = [width, looped].map(|bound| self.out.int(bound as i64));
            self.count(bounds, width, false, |lowering, index| {
                for (number, &total) in totals.iter().enumerate() {
                    let value = lowering.evaluate(row, root, (Some(index), number * lanes), lanes);
                    lowering.out.push(Stmt::Set(total, Expr::Map(primitive, [total, value])));
                }
            });
            totals = totals.into_iter().map(|total| self.out.read(total)).collect();
        }
        let whole = row.length / lanes * lanes;
        totals.extend((looped..whole).step_by(lanes).map(|at| self.evaluate(row, root, (None, at), lanes)));
        let vector = self.in_pairs(primitive, totals);
        let mut scalars = self.out.split(vector);
        scalars.extend((whole..row.length).map(|at| self.evaluate(row, root, (None, at), 1)));
        self.in_pairs(primitive, scalars)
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

    /// How many elements of a node can be evaluated at once.
    fn lanes(&self, row: &Row, node: usize, element: Element) -> usize {
        // For each node: whether it varies along the row, and whether vectors can evaluate it.
        let mut found: Vec<(bool, bool)> = Vec::new();
        let element_of = |node: usize| match &row.nodes[node] {
            Node::Scalar(var) => self.out.data(*var).element,
            Node::View(View { element, .. }) | Node::Apply { element, .. } => *element,
        };
        for node in &row.nodes[..=node] {
            found.push(match node {
                Node::Scalar(_) => (false, true),
                Node::View(view) => (
                    view.strides[0] > 0,
                    view.strides[0] == 0 || (view.strides[0], view.element) == (1, element),
                ),
                Node::Apply { args, .. } if args.iter().all(|&arg| !found[arg].0) => (false, true),
                Node::Apply { op, args, element: result, .. } => {
                    let last = if let Node::Scalar(var) = row.nodes[args[args.len() - 1]] {
                        Some(var)
                    } else {
                        None
                    };
                    let is_supported = match op {
                        Op::Map(Primitive::BitAnd | Primitive::BitOr | Primitive::BitXor) => {
                            *result == Element::Bool
                        }
                        Op::Map(primitive) => *result == element && self.has_vector_form(*primitive, last),
                        Op::Compare(_) => element_of(args[0]) == element,
                        Op::Convert => (element_of(args[0]), *result) == (Element::Bool, element),
                        _ => *result == element,
                    };
                    (true, is_supported && args.iter().all(|&arg| found[arg].1))
                }
            });
        }
        let lanes = self.options.lanes(element);
        if element.is_real() && found[node].1 && row.length >= lanes { lanes } else { 1 }
    }

    fn address(&mut self, view: &View, (index, offset): Position) -> Address {
        index
            .map_or(view.at, |index| self.out.stepped(view.at, index, view.step(0)))
            .plus(offset * view.step(0))
    }

    fn evaluate(&mut self, row: &Row, node: usize, position: Position, lanes: usize) -> Var {
        let value = self.node(row, node, position, lanes, &mut vec![None; node + 1]);
        self.out.splat(value, lanes)
    }

    /// What does not vary along the row stays a scalar, and so leaves the loop.
    fn node(
        &mut self,
        row: &Row,
        node: usize,
        position: Position,
        lanes: usize,
        known: &mut [Option<Var>],
    ) -> Var {
        let var = known[node].unwrap_or_else(|| match &row.nodes[node] {
            Node::Scalar(var) => *var,
            Node::View(view) => {
                let (load, lanes) =
                    (Expr::Load(self.address(view, position)), if view.strides[0] == 0 { 1 } else { lanes });
                let is_tile = view.at.buffer >= row.first_tile;
                if is_tile {
                    self.out.fresh(view.element, lanes, load)
                } else {
                    self.out.pure(view.element, lanes, load)
                }
            }
            Node::Apply { op, args, element, span, is_infallible } => {
                let args: Vec<Var> =
                    args.iter().map(|&arg| self.node(row, arg, position, lanes, known)).collect();
                self.span = *span;
                self.compute_checking(op, &args, *element, !is_infallible)
            }
        });
        *known[node].insert(var)
    }
}

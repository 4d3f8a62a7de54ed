//! The innermost loop of a nest, in vectors.
//!
//! A row's last vector ends with the row, and so overlaps the one before: there are no scalar leftovers.

use super::Lowering;
use super::nest::{Nest, Sink, is_slow};
use crate::code::{Address, Expr, Stmt, Var};
use crate::lanes::{NARROW_BYTES, Varying};
use crate::pull::{Node, View};
use ir::ops::Primitive;
use ir::{Element, Op};

/// From this size, copying is left to the C library.
const LONG_COPY_BYTES: usize = 512;
/// An array this large is not in a core's own cache.
const UNCACHED_BYTES: usize = 2 << 20;
/// About how many operations a pass of a loop should have.
const UNROLLED_WORK: usize = 24;

struct Row {
    nodes: Vec<Node>,
    length: usize,
    lanes: usize,
    /// The vectors in a pass of the loop.
    unrolling: usize,
}

/// A place in a row: the loop's index, if there is a loop, plus an offset.
type Position = (Option<Var>, usize);

impl Nest {
    /// The start and the size of what each row copies, if that is all it does and the row is long.
    pub(super) fn long_copy(&self) -> Option<(Address, usize)> {
        let (from, last) =
            (self.pull.as_view().filter(|_| self.sink == Sink::Store)?, self.pull.dims.len() - 1);
        let bytes = self.pull.dims[last] * from.step(last);
        ((from.strides[last], self.target.strides[last]) == (1, 1) && bytes >= LONG_COPY_BYTES)
            .then_some((from.at, bytes))
    }
}

impl Lowering<'_> {
    /// How many elements of a row to take at once, with vectors of this size.
    pub(super) fn row_lanes(&self, nest: &Nest, vector_bytes: usize) -> usize {
        let (nodes, last) = (&nest.pull.nodes, nest.pull.dims.len() - 1);
        let (mut varies, mut sizes, mut is_split) = (Vec::new(), Vec::new(), nest.target.strides[last] > 1);
        for node in nodes {
            let (is_varying, element) = match node {
                Node::Scalar(_) => (false, Element::Bool),
                Node::View(view) => (view.strides[last] > 0, view.element),
                Node::Apply { args, element, .. } => (args.iter().any(|&arg| varies[arg]), *element),
            };
            varies.push(is_varying);
            sizes.extend((is_varying && element.is_real()).then(|| element.storage().size()));
            is_split |= match node {
                Node::View(view) if is_varying => {
                    view.strides[last] > 1 || !(element.is_real() || can_widen(view, vector_bytes))
                }
                _ => is_varying && !element.is_real() && element != Element::Bool,
            };
        }
        sizes.extend(nest.target.element.is_real().then(|| nest.target.element.storage().size()));
        is_split |= !nest.target.element.is_real();
        let Some((&least, &most)) = sizes.iter().min().zip(sizes.iter().max()) else { return 1 };
        let lanes = (vector_bytes / most).min(1 << nest.pull.dims[last].ilog2());
        // Taking vectors apart and joining them costs as much as light arithmetic does.
        let is_worthwhile = !is_split || nodes.iter().any(is_slow);
        if is_worthwhile && lanes * least >= NARROW_BYTES { lanes } else { 1 }
    }

    pub(super) fn row(&mut self, mut nest: Nest) {
        if let Some((from, bytes)) = nest.long_copy().filter(|_| !self.out.is_wide()) {
            return self.out.push(Stmt::CopyBytes { to: nest.target.at, from, bytes });
        }
        let (last, lanes) = (nest.pull.dims.len() - 1, self.row_lanes(&nest, self.out.vector_bytes()));
        let unrolling = if lanes == 1 { 1 } else { (UNROLLED_WORK / nest.element_work()).clamp(1, 4) };
        nest.views_mut().for_each(|view| view.strides = view.strides[last..].into());
        let Nest { pull, target, sink } = nest;
        let row = Row { length: pull.dims[last], nodes: pull.nodes, lanes, unrolling };
        match sink {
            Sink::Store => self.fill(&row, &target, None),
            Sink::Accumulate(primitive) => self.fill(&row, &target, Some(primitive)),
            Sink::Reduce(combiner, roots) => {
                let nodes: Vec<usize> = roots.iter().map(|root| root.0).collect();
                for (total, (_, offset)) in
                    self.fold(&row, &nodes, combiner, target.element).into_iter().zip(roots)
                {
                    self.out.push(Stmt::Store(target.at.plus(offset), total));
                }
            }
        }
    }

    /// Visits the start of each vector that lies whole in this much of the row, with its number in its pass.
    fn each_vector(
        &mut self,
        row: &Row,
        length: usize,
        unrolling: usize,
        mut visit: impl FnMut(&mut Self, Position, usize),
    ) {
        let width = row.lanes * unrolling;
        let looped = if length >= 2 * width && length > 4 { length / width * width } else { 0 };
        if looped > 0 {
            let bounds = self.up_to(looped);
            self.count(bounds, width, false, |lowering, index| {
                (0..unrolling).for_each(|number| visit(lowering, (Some(index), number * row.lanes), number));
            });
        }
        let rest = (looped..length / row.lanes * row.lanes).step_by(row.lanes);
        rest.enumerate().for_each(|(number, offset)| visit(self, (None, offset), number % unrolling));
    }

    /// Stores the row's values, or combines them with what the target holds.
    fn fill(&mut self, row: &Row, target: &View, combiner: Option<Primitive>) {
        let value = |lowering: &mut Self, position: Position| {
            let value = lowering.evaluate(row, &[row.nodes.len() - 1], position).remove(0);
            let Some(primitive) = combiner else { return value };
            let so_far = lowering.load(target, position, row.lanes, false);
            let [so_far, value] = [so_far, value].map(|it| lowering.out.as_vector(&it));
            [lowering.out.map(primitive, so_far, value)].into_iter().collect()
        };
        let store = |lowering: &mut Self, position: Position, value: Varying| {
            let at = lowering.address(target, position);
            lowering.out.store_lanes(at, target.step(0) as i64, &value, row.lanes);
        };
        let whole = row.length / row.lanes * row.lanes;
        let overlapping =
            if whole < row.length { vec![whole - row.lanes, row.length - row.lanes] } else { Vec::new() };
        self.each_vector(
            row,
            overlapping.first().copied().unwrap_or(whole),
            row.unrolling,
            |lowering, position, _| {
                let value = value(lowering, position);
                store(lowering, position, value);
            },
        );
        // Both are computed before either overwrites what the other reads.
        let values: Vec<Varying> = overlapping.iter().map(|&offset| value(self, (None, offset))).collect();
        overlapping.into_iter().zip(values).for_each(|(offset, value)| store(self, (None, offset), value));
    }

    /// Combines the values of each of these nodes along the row, in several independent running totals.
    fn fold(
        &mut self,
        row: &Row,
        roots: &[usize],
        (primitive, identity): (Primitive, f64),
        element: Element,
    ) -> Vec<Var> {
        let unrolling = (4 / roots.len()).clamp(2, if row.unrolling > 1 || row.lanes == 1 { 4 } else { 2 });
        let identity = self.out.number(element, identity);
        let identity = self.out.splat(identity, row.lanes);
        let is_looped = row.length >= 2 * row.lanes * unrolling;
        let mut totals: Vec<Vec<Var>> = vec![Vec::new(); roots.len()];
        for totals in totals.iter_mut().filter(|_| is_looped) {
            totals.extend((0..unrolling).map(|_| self.out.mutable(identity)));
        }
        let values = |lowering: &mut Self, position| -> Vec<Var> {
            let values = lowering.evaluate(row, roots, position);
            let values: Vec<Var> = values.iter().map(|value| lowering.out.as_vector(value)).collect();
            values.into_iter().map(|value| lowering.out.splat(value, row.lanes)).collect()
        };
        self.each_vector(row, row.length, unrolling, |lowering, position, number| {
            for (totals, value) in totals.iter_mut().zip(values(lowering, position)) {
                match is_looped {
                    true => lowering
                        .out
                        .push(Stmt::Set(totals[number], Expr::Map(primitive, [totals[number], value]))),
                    false => totals.push(value),
                }
            }
        });
        totals.iter_mut().flatten().for_each(|total| *total = self.out.read(*total));
        if !row.length.is_multiple_of(row.lanes) {
            let repeated = row.lanes - row.length % row.lanes;
            for (totals, value) in totals.iter_mut().zip(values(self, (None, row.length - row.lanes))) {
                totals.push(
                    self.out
                        .picked([identity, value], |lane| lane + row.lanes * usize::from(lane >= repeated)),
                );
            }
        }
        totals.into_iter().map(|totals| self.across_lanes(primitive, totals)).collect()
    }

    fn across_lanes(&mut self, primitive: Primitive, vectors: Vec<Var>) -> Var {
        let total = self.in_pairs(primitive, vectors);
        match self.out.parts(total) {
            parts if parts.len() == 1 => total,
            parts => self.across_lanes(primitive, parts),
        }
    }

    fn address(&mut self, view: &View, (index, offset): Position) -> Address {
        index
            .map_or(view.at, |index| self.out.stepped(view.at, index, view.step(0)))
            .plus(offset * view.step(0))
    }

    fn load(&mut self, view: &View, position: Position, lanes: usize, is_steady: bool) -> Varying {
        let at = self.address(view, position);
        self.out.load_lanes(at, view.step(0) as i64, view.element, lanes, is_steady)
    }

    /// Slow arithmetic leaves memory idle, so it brings in the same place of the next band.
    fn fetch_next_band(&mut self, row: &Row, position: Position) {
        let is_idle = self.out.is_wide() && row.lanes > 1 && row.nodes.iter().any(is_slow);
        let Some([height, rows]) = self.band.filter(|_| is_idle) else { return };
        for node in &row.nodes {
            let Node::View(view) = node else { continue };
            let bytes = self.out.routine.buffers[view.at.buffer].bytes;
            if view.strides[0] == 1 && bytes >= UNCACHED_BYTES && bytes.is_multiple_of(rows) {
                let ahead = self.address(view, position).plus(bytes / rows * height);
                self.out.push(Stmt::Prefetch(ahead));
            }
        }
    }

    /// What does not vary along the row stays a scalar, and so leaves the loop.
    fn evaluate(&mut self, row: &Row, roots: &[usize], position: Position) -> Vec<Varying> {
        let mut values: Vec<Varying> = Vec::with_capacity(row.nodes.len());
        self.fetch_next_band(row, position);
        for node in &row.nodes {
            let value = match node {
                Node::Scalar(var) => [*var].into_iter().collect(),
                Node::View(view) => self.load(view, position, row.lanes, true),
                Node::Apply { op: Op::Convert, args, element, .. }
                    if let Node::View(view) = &row.nodes[args[0]]
                        && (element.is_real() && row.lanes >= 4 && view.strides[0] == 1)
                        && can_widen(view, self.out.vector_bytes()) =>
                {
                    let load = Expr::Widen(self.address(view, position), view.element);
                    [self.out.fresh(*element, row.lanes, load)].into_iter().collect()
                }
                Node::Apply { op, args, element, span, is_infallible } => {
                    self.span = *span;
                    let args: Vec<&Varying> = args.iter().map(|&arg| &values[arg]).collect();
                    self.on_lanes(op, &args, *element, !is_infallible)
                }
            };
            values.push(value);
        }
        roots.iter().map(|&root| values[root].clone()).collect()
    }
}

/// Whether vectors of this size can load the view's integers as reals.
fn can_widen(view: &View, vector_bytes: usize) -> bool {
    vector_bytes > NARROW_BYTES
        && matches!(view.element, Element::U8 | Element::I8 | Element::U16 | Element::I16 | Element::I32)
}

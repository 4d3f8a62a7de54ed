//! Sums, products and extremes of fused expressions.
//!
//! A long axis is reduced in blocks, and then the blocks' results are, so that sums stay accurate.

use super::nest::{Nest, Sink};
use super::{Held, Lowering};
use crate::code::{Address, BufferId, Home};
use crate::pull::{Node, Pull, View};
use crate::survey::{is_fused_reduction, is_small};
use ir::ops::{Primitive, Reduce, Reduction};
use ir::{Element, Instr};
use runtime::Dims;

/// Rows that are added one after another, where the axis is not the innermost.
const STACKED_ROWS: usize = 32;
/// Vectors of a row that are added in a few running totals, and the fewest elements that are.
const BLOCK_VECTORS: usize = 128;
const SHORTEST_BLOCK: usize = 256;
/// From this length the runtime's wider vectors repay the call, where there are no wide blocks.
const LONG_SUM: usize = 128;

impl Lowering<'_> {
    pub(super) fn reduce(&mut self, reduce: Reduce, instr: &Instr) -> Option<Held> {
        let (operand, ty) = (self.ty(instr.args[0]), self.ty(instr.result()));
        let (primitive, identity) = reduce.reduction.combiner()?;
        if !is_fused_reduction(reduce.reduction, operand, self.options) {
            return None;
        }
        let dims = operand.shape.sizes();
        let (length, after) = reduce
            .axis
            .map_or((dims.iter().product(), 1), |axis| (dims[axis], dims[axis + 1..].iter().product()));
        if is_small(operand) {
            let cells = self.cells(instr.args[0]);
            let totals = (0..ty.shape.elements()).map(|lane| {
                let first = lane / after * length * after + lane % after;
                let mut terms: Vec<_> = cells[first..].iter().step_by(after).take(length).copied().collect();
                terms.retain(|&term| primitive != Primitive::Add || !self.out.is_zero(term));
                if terms.is_empty() {
                    self.out.number(ty.element, 0.0)
                } else {
                    self.in_pairs(primitive, terms)
                }
            });
            let totals: Vec<_> = totals.collect();
            return Some(Held::Cells(
                totals.into_iter().map(|total| self.with_positive_zero(primitive, total)).collect(),
            ));
        }
        let pull = self.pull(instr.args[0]);
        let is_long_sum =
            reduce.reduction == Reduction::Sum && pull.as_dense().is_some() && length * after >= LONG_SUM;
        if is_long_sum && self.options.wide_bytes == 0 {
            return None;
        }
        let buffer = self.reduced(vec![pull], reduce.axis, (primitive, identity), ty.element);
        Some(match self.in_memory(buffer, ty) {
            Held::Cells(total) => Held::scalar(self.with_positive_zero(primitive, total[0])),
            stored => stored,
        })
    }

    /// Several sums over everything, in one pass.
    pub(super) fn totals(&mut self, sums: &[Instr]) {
        self.start(&sums[0]);
        let (pulls, element) =
            (sums.iter().map(|sum| self.pull(sum.args[0])).collect(), self.ty(sums[0].result()).element);
        let buffer = self.reduced(pulls, None, (Primitive::Add, 0.0), element);
        for (position, sum) in sums.iter().enumerate() {
            let total = self.cell_of(&Held::Stored(buffer), element, position);
            let total = self.with_positive_zero(Primitive::Add, total);
            self.define(sum.result(), Held::scalar(total));
        }
    }

    /// A sum starts at +0, so that negative zeros add up to a plain one.
    fn with_positive_zero(&mut self, primitive: Primitive, total: crate::Var) -> crate::Var {
        let zero = self.out.number(self.out.data(total).element, 0.0);
        if primitive == Primitive::Add { self.arithmetic(primitive, total, zero) } else { total }
    }

    /// Returns each expression's result, one after another. Several expressions are reduced over everything.
    pub(super) fn reduced(
        &mut self,
        pulls: Vec<Pull>,
        axis: Option<usize>,
        combiner: (Primitive, f64),
        element: Element,
    ) -> BufferId {
        let (primitive, identity) = combiner;
        let shape = pulls[0].dims.clone();
        let (pull, roots) = Pull::merged(pulls, &shape);
        let mut nest = self.lined_up(pull, axis, combiner, element);
        let (dims, last) = (nest.pull.dims.clone(), nest.pull.dims.len() - 1);
        let along = if axis.is_some() {
            nest.target.strides.iter().rposition(|&stride| stride == 0).unwrap_or(last)
        } else {
            last
        };
        let vector_bytes = if self.out.is_wide() { self.out.vector_bytes() } else { self.options.wide_bytes };
        let row_block = (BLOCK_VECTORS * self.row_lanes(&nest, vector_bytes)).max(SHORTEST_BLOCK);
        let block = if along == last { row_block } else { STACKED_ROWS };
        let mut partial_dims = dims.clone();
        partial_dims[along] = dims[along].div_ceil(block);
        let count: usize = partial_dims.iter().product();
        let bytes = count * element.storage().size();
        let buffer = self.out.buffer(Home::Frame(0), roots.len() * bytes, self.span);
        nest.sink = Sink::Reduce(combiner, roots.iter().copied().zip((0..).step_by(bytes)).collect());
        let partials = View::dense(Address::start(buffer), &partial_dims, element);
        if along != last {
            nest.sink = Sink::Accumulate(primitive);
            let identity = Node::Scalar(self.out.number(element, identity));
            self.store(Pull::leaf(&partial_dims, identity), partials.clone());
        }
        nest.target = partials.clone();
        nest.target.strides[along] = 0;
        let [mut whole, mut rest] = nest.cut(along, block);
        whole.target.strides[along] = partials.strides[along];
        rest.target.at = rest.target.at.plus(dims[along] / block * partials.step(along));
        for part in [whole, rest] {
            if along == last { self.run(part) } else { self.run_in_pieces(part) }
        }
        if partial_dims[along] == 1 && (axis.is_some() || count == 1) {
            return buffer;
        }
        let (dims, axis) = match axis {
            Some(_) => (partial_dims, along),
            None => ([roots.len(), count][..].into(), 1),
        };
        let partials = Pull::leaf(&dims, Node::View(View::dense(Address::start(buffer), &dims, element)));
        self.reduced(vec![partials], Some(axis), combiner, element)
    }

    /// Joins what axes it can. The target is no place yet, but stands still along the axes that are reduced.
    fn lined_up(
        &mut self,
        mut pull: Pull,
        axis: Option<usize>,
        combiner: (Primitive, f64),
        element: Element,
    ) -> Nest {
        let mut kept: Dims = pull.dims.clone();
        let axis = axis.map(|axis| {
            // A few columns are better walked one at a time than as rows that short.
            if kept[axis + 1..].iter().product::<usize>() >= 4 && kept[axis] > 1 {
                return axis;
            }
            pull.dims[axis..].rotate_left(1);
            pull.views_mut().for_each(|view| view.strides[axis..].rotate_left(1));
            kept[axis..].rotate_left(1);
            kept.len() - 1
        });
        let is_reduced = |at: usize| axis.is_none_or(|axis| axis == at);
        (0..kept.len()).filter(|&at| is_reduced(at)).for_each(|at| kept[at] = 1);
        let mut target = View::dense(Address::start(self.out.routine.buffers.next_key()), &kept, element);
        (0..kept.len()).filter(|&at| is_reduced(at)).for_each(|at| target.strides[at] = 0);
        let mut nest = Nest { pull, target, sink: Sink::Reduce(combiner, Vec::new()) };
        nest.simplify();
        nest
    }
}

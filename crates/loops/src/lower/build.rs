//! `build`: written out if it is tiny, and else loops, in vectors and on threads where the formula allows.

use super::nest::MOST_TASKS;
use super::{Held, Lowering};
use crate::code::{Stmt, Var, VarKind};
use crate::lockstep::{self, Formula};
use crate::pull::{Node, Pull, View};
use crate::survey::is_small;
use crate::wide;
use crate::writer::Mode;
use ir::ops::{Indexing, Primitive, Subscript, row_major_strides};
use ir::{Element, Instr, Op};

/// With fewer elements, threads are not considered.
const FEWEST_SHARED: usize = 256;
const MOST_TURNED_BYTES: usize = 16 << 20;
/// In instructions.
const LONGEST_IN_LOCKSTEP: usize = 1000;

/// The axis whose neighbouring elements are computed together.
#[derive(Clone, Copy)]
struct Lockstep {
    axis: usize,
    lanes: usize,
    has_long_rows: bool,
}

impl<'a> Lowering<'a> {
    pub(super) fn build(&mut self, instr: &'a Instr) -> Held {
        let ty = self.ty(instr.result());
        if let Some(held) = self.unrolled_build(instr) {
            return held;
        }
        let (buffer, dims) = (self.allocate(ty), ty.shape.sizes());
        let mut target = self.whole(buffer, ty);
        // Each of the formula's numbers then fills whole vectors, as it is stored and as it is read.
        let has_planes = dims.len() == instr.regions[0].params.len() + 1
            && !is_small(ty)
            && is_small(self.ty(instr.regions[0].exit.values[0]))
            && self.survey.is_read_by_planes(instr.result());
        if has_planes {
            let plane = &dims[..dims.len() - 1];
            target.strides = row_major_strides(plane).into_iter().chain([plane.iter().product()]).collect();
        }
        if ty.shape.elements() > 0 {
            self.repeats += 1;
            self.build_in_tasks(instr, &target);
            self.repeats -= 1;
        }
        match has_planes {
            true => Held::Pulled(Pull::leaf(&dims, Node::View(target)).into()),
            false => self.in_memory(buffer, ty),
        }
    }

    /// Whether the `build` is only the part of the update after it, and can be written straight there.
    pub(super) fn is_built_in_place(&self, build: &Instr, update: &Instr) -> bool {
        let is_pair = build.op == Op::Build
            && !self.bands.contains_key(&build.id)
            && matches!(update.op, Op::Index(Indexing::Update(_)))
            && update.args.last() == Some(&build.result())
            && self.is_infallible(update);
        if !is_pair
            || is_small(self.ty(build.result()))
            || self.survey.source(update.args[0]) == build.result()
        {
            return false;
        }
        let (array, mut reads_array) = (self.survey.source(update.args[0]), false);
        build.regions[0]
            .uses(&mut |value| self.survey.roots(value, &mut |root| reads_array |= root == array));
        !reads_array && self.liveness.is_consumed(update, build.result())
    }

    pub(super) fn build_in_place(&mut self, build: &'a Instr, update: &Instr) {
        self.start(build);
        let (buffer, target, _) = self.place_of_update(update);
        self.repeats += 1;
        self.build_in_tasks(build, &target);
        self.repeats -= 1;
        self.define(update.result(), Held::Stored(buffer));
    }

    /// In a loop, a few elements with a short formula are written out, and so have constant indices.
    fn unrolled_build(&mut self, instr: &'a Instr) -> Option<Held> {
        const LONGEST_UNROLLED: usize = 256;
        let (region, ty) = (&instr.regions[0], self.ty(instr.result()));
        let dims = &ty.shape.sizes()[..region.params.len()];
        let count: usize = dims.iter().product();
        if self.repeats == 0
            || !is_small(ty)
            || count.saturating_mul(region.instruction_count().max(1)) > LONGEST_UNROLLED
        {
            return None;
        }
        let mut cells = Vec::new();
        for position in 0..count {
            for (axis, (&param, stride)) in region.params.iter().zip(row_major_strides(dims)).enumerate() {
                let index = self.out.int((position / stride % dims[axis]) as i64);
                self.define(param, Held::scalar(index));
            }
            self.region(region);
            cells.extend(self.cells(region.exit.values[0]));
        }
        Some(Held::Cells(cells.into()))
    }

    /// Shares the first axis among threads, if the formula turns out to allow and repay that.
    fn build_in_tasks(&mut self, instr: &'a Instr, target: &View) {
        let dims = self.ty(instr.result()).shape.sizes();
        let mut calls: usize = dims[..instr.regions[0].params.len()].iter().product();
        let lockstep = self.lockstep(instr);
        // Gives the elements that one pass computes.
        let write = |lowering: &mut Self, bounds| match lockstep {
            Some(Lockstep { lanes, .. })
                if lowering.widely(|it| it.build_axes(instr, 0, target, bounds, lockstep)) =>
            {
                lanes
            }
            _ => usize::from(lowering.build_axes(instr, 0, target, bounds, None)),
        };
        if calls < FEWEST_SHARED || self.out.mode().is_serial {
            write(self, None);
            return;
        }
        let unit = lockstep.filter(|it| it.axis == 0).map_or(1, |it| it.lanes);
        let (first_buffer, share) =
            (self.out.routine.buffers.next_key(), dims[0].div_ceil(MOST_TASKS).next_multiple_of(unit));
        let tasks = self.tasks(dims[0], share, false, |lowering, _, bounds| {
            calls /= write(lowering, Some(bounds));
        });
        self.share_out(tasks, first_buffer, calls);
    }

    /// The last axis that fills a vector, for a formula on reals.
    fn lockstep(&self, instr: &Instr) -> Option<Lockstep> {
        let (region, ty) = (&instr.regions[0], self.ty(instr.result()));
        let (mut sizes, mut has_long_rows) = (vec![ty.element.storage().size()], false);
        region.walk(&mut |instr| {
            let types = instr.args.iter().chain(&instr.results).map(|&value| self.ty(value));
            sizes.extend(
                types.clone().filter(|ty| ty.element.is_real()).map(|ty| ty.element.storage().size()),
            );
            has_long_rows |= !matches!(instr.op, Op::Index(_)) && !types.clone().all(is_small);
        });
        let lanes = self.options.wide_bytes / sizes.into_iter().max()?;
        let axis = ty.shape.sizes()[..region.params.len()].iter().rposition(|&length| length >= lanes)?;
        let is_apt = lanes > 0
            && ty.element.is_real()
            && !self.options.exact
            && region.instruction_count() <= LONGEST_IN_LOCKSTEP;
        is_apt.then_some(Lockstep { axis, lanes, has_long_rows })
    }

    /// Tells whether the formula allows the lockstep, if one is asked for.
    fn build_axes(
        &mut self,
        instr: &'a Instr,
        axis: usize,
        target: &View,
        bounds: Option<[Var; 2]>,
        lockstep: Option<Lockstep>,
    ) -> bool {
        let (region, ty) = (&instr.regions[0], self.ty(instr.result()));
        let dims = ty.shape.sizes();
        let Some(&param) = region.params.get(axis) else {
            self.region(region);
            self.write(region.exit.values[0], target.clone());
            return true;
        };
        let bounds = bounds.unwrap_or_else(|| self.up_to(dims[axis]));
        let pass = |lowering: &mut Self, index: Var, lockstep| {
            lowering.define(param, Held::scalar(index));
            let at = lowering.out.stepped(target.at, index, target.step(0));
            let part = View { at, strides: target.strides[1..].into(), element: target.element };
            lowering.build_axes(instr, axis + 1, &part, None, lockstep)
        };
        let mut is_written = true;
        let Some(Lockstep { lanes, has_long_rows, .. }) = lockstep.filter(|it| it.axis == axis) else {
            self.count(bounds, 1, lockstep.is_none(), |lowering, index| {
                is_written = pass(lowering, index, lockstep)
            });
            return is_written;
        };
        self.count(bounds, lanes, false, |lowering, start| {
            // The last vector ends with the axis, and so repeats some elements.
            let [last, width] = [dims[axis] - lanes, lanes].map(|number| lowering.out.int(number as i64));
            let first =
                if dims[axis] % lanes == 0 { start } else { lowering.out.map(Primitive::Min, start, last) };
            let body = lowering.out.open_in(Mode { vector_bytes: 0, ..lowering.out.mode() });
            let index = lowering.out.var(Element::Int, 1, VarKind::Fixed);
            lowering.repeated_lane_index = (dims[..axis].iter().product::<usize>() >= lanes).then_some(param);
            pass(lowering, index, None);
            lowering.repeated_lane_index = None;
            lowering.out.close();
            let end = lowering.out.map(Primitive::WrappingAdd, first, width);
            let one_by_one = Stmt::Count { index, start: first, end, step: 1, body };
            is_written = lowering.in_lockstep(
                &Formula { body, index, target: target.at.buffer, has_long_rows },
                first,
                lanes,
                one_by_one,
            );
        });
        is_written
    }

    /// An array that is indexed. If each lane takes its own row again and again, the rows are stored as columns first.
    pub(super) fn indexed(&mut self, instr: &Instr) -> Pull {
        let (array, ty) = (instr.args[0], self.ty(instr.args[0]));
        let takes_row = matches!(&instr.op, Op::Index(Indexing::Read(subscripts)) if matches!(subscripts[..], [Subscript::At, _]));
        let lane_index =
            self.repeated_lane_index.filter(|&index| takes_row && self.survey.source(instr.args[1]) == index);
        if !lane_index.is_some_and(|index| {
            self.slot(array).depth < self.slot(index).depth && ty.bytes() <= MOST_TURNED_BYTES
        }) {
            return self.pull(array);
        }
        let dims = ty.shape.sizes();
        Pull::leaf(
            &dims,
            Node::View(View {
                at: self.turned(array),
                strides: [1, dims[0]][..].into(),
                element: ty.element,
            }),
        )
    }

    fn in_lockstep(&mut self, formula: &Formula, first: Var, lanes: usize, one_by_one: Stmt) -> bool {
        let mut shares_buffers = false;
        self.out.routine.walk(formula.body, &mut |stmt| {
            shares_buffers |= matches!(stmt, Stmt::Store(at, _) if self.shared[at.buffer].is_some())
        });
        if shares_buffers || !wide::admits(&self.out.routine, formula.body) {
            return false;
        }
        let [both, attempt] = [(); 2].map(|()| self.out.open(false));
        let outcome = lockstep::write(&mut self.out, formula, first, lanes);
        self.out.push(Stmt::Break(both));
        self.out.close();
        self.out.push(Stmt::Loop(attempt));
        if outcome.as_ref().is_some_and(|outcome| outcome.may_give_up) {
            self.out.push(one_by_one);
        }
        self.out.push(Stmt::Break(both));
        self.out.close();
        self.out.push(Stmt::Loop(both));
        outcome.is_some()
    }
}

//! Element-wise operations, views and updates of arrays in memory.

use super::{Held, Lowering};
use crate::code::{Address, BufferId, Expr, Var};
use crate::pull::{Node, Pull, View};
use crate::survey::is_small;
use ir::ops::{Arrange, Indexing, Primitive, Subscript};
use ir::{Element, Instr, Op, Trap, Type, Value};
use runtime::Dims;
use std::rc::Rc;

impl Lowering<'_> {
    /// Returns nothing where the operation's kernel is as good.
    pub(super) fn on_arrays(&mut self, instr: &Instr) -> Option<Held> {
        let ty = self.ty(instr.result());
        let dims = ty.shape.sizes();
        let pull = match &instr.op {
            op if op.is_elementwise() => {
                let operands = instr.args.iter().map(|&arg| self.pull(arg)).collect();
                Pull::apply(op, operands, &dims, ty.element, instr.span)
                    .infallible_if(self.is_infallible(instr))
            }
            Op::Arrange(op @ (Arrange::Zeros | Arrange::Ones)) => {
                Pull::leaf(&dims, Node::Scalar(self.out.number(ty.element, f64::from(*op == Arrange::Ones))))
            }
            Op::Arrange(Arrange::Reshape) => {
                Pull::leaf(&dims, Node::View(View::dense(self.dense(instr.args[0]), &dims, ty.element)))
            }
            Op::Arrange(op @ (Arrange::Transpose | Arrange::Broadcast | Arrange::Diagonal)) => {
                let (mut pull, is_row) = (self.pull(instr.args[0]), self.ty(instr.args[0]).shape.is_row);
                let is_stored_turned =
                    *op == Arrange::Transpose && dims.len() == 2 && !self.survey.is_deferred(instr.result());
                if is_stored_turned && pull.as_dense().is_some() && ty.element.is_real() {
                    return None;
                }
                let from = std::mem::replace(&mut pull.dims, dims);
                for view in pull.views_mut() {
                    view.strides =
                        op.view_strides(&from, is_row, &view.strides, &ty.shape).expect("it is a view");
                }
                pull
            }
            Op::Arrange(Arrange::Concat(axis)) => return Some(self.concatenate(instr, *axis)),
            Op::Arrange(Arrange::AddDiagonal) => return Some(self.add_to_diagonal(instr)),
            Op::Index(Indexing::Read(subscripts)) => {
                let (mut pull, starts) = (self.indexed(instr), self.starts(instr, subscripts, ty));
                pull.views_mut().for_each(|view| self.narrow(view, subscripts, &starts));
                Pull { dims, ..pull }
            }
            Op::Index(Indexing::Update(_)) => return Some(self.update(instr)),
            _ => return None,
        };
        Some(self.hold(instr, pull))
    }

    fn hold(&mut self, instr: &Instr, pull: Pull) -> Held {
        let ty = self.ty(instr.result());
        match &pull.nodes[..] {
            _ if self.survey.is_deferred(instr.result()) => Held::Pulled(Rc::new(pull)),
            [Node::Scalar(var)] if is_small(ty) => Held::Cells(vec![*var; ty.shape.elements()].into()),
            [Node::View(view)] if is_small(ty) => Held::Cells(self.load_cells(view, &pull.dims).into()),
            _ => {
                let buffer = self.reusable(instr, &pull).unwrap_or_else(|| self.allocate(ty));
                self.store(pull, self.whole(buffer, ty));
                Held::Stored(buffer)
            }
        }
    }

    /// The buffer of an array that the expression reads for the last time, and element for element.
    fn reusable(&self, instr: &Instr, pull: &Pull) -> Option<BufferId> {
        let (ty, mut roots) = (self.ty(instr.result()), Vec::new());
        instr.args.iter().for_each(|&arg| self.survey.roots(arg, &mut |root| roots.push(root)));
        let mut consumed = roots.into_iter().filter(|&root| self.liveness.is_consumed(instr, root));
        consumed.find_map(|root| {
            let buffer = self.own_buffer(root)?;
            (self.ty(root).bytes() == ty.bytes() && pull.can_overwrite(&self.whole(buffer, ty)))
                .then_some(buffer)
        })
    }

    fn concatenate(&mut self, instr: &Instr, axis: usize) -> Held {
        let ty = self.ty(instr.result());
        let buffer = self.allocate(ty);
        let mut rest = self.whole(buffer, ty);
        for &part in &instr.args {
            self.write(part, rest.clone());
            rest.at = rest.at.plus(self.ty(part).shape.dims[axis].bound() * rest.step(axis));
        }
        Held::Stored(buffer)
    }

    fn add_to_diagonal(&mut self, instr: &Instr) -> Held {
        let (ty, buffer) = (self.ty(instr.result()), self.writable(instr, 0));
        let size = ty.shape.matrix_sizes().0;
        let diagonal =
            View { at: Address::start(buffer), strides: [size + 1][..].into(), element: ty.element };
        let operands = vec![Pull::leaf(&[size], Node::View(diagonal.clone())), self.pull(instr.args[1])];
        self.store(
            Pull::apply(&Op::Map(Primitive::Add), operands, &[size], ty.element, instr.span),
            diagonal,
        );
        Held::Stored(buffer)
    }

    /// The buffer of the result, which holds the old array, and the part's view and start in it.
    pub(super) fn place_of_update(&mut self, instr: &Instr) -> (BufferId, View, Vec<Var>) {
        let Op::Index(Indexing::Update(subscripts)) = &instr.op else { unreachable!("it is an update") };
        let last = instr.args.len() - 1;
        let starts = self.starts(instr, subscripts, self.ty(instr.args[last]));
        let buffer = self.consumable(instr, 0, &[last]).unwrap_or_else(|| self.copied(instr.args[0]));
        let mut target = self.whole(buffer, self.ty(instr.result()));
        self.narrow(&mut target, subscripts, &starts);
        (buffer, target, starts)
    }

    fn update(&mut self, instr: &Instr) -> Held {
        let (buffer, target, starts) = self.place_of_update(instr);
        if let Some(next) = self.beside(instr, buffer, &target, &starts) {
            return Held::Stored(next);
        }
        self.write(instr.args[instr.args.len() - 1], target);
        Held::Stored(buffer)
    }

    /// Where a loop replaces most of an array by something that reads other elements of it, as a stencil does,
    /// computes that part in a new buffer and copies only the border.
    fn beside(&mut self, instr: &Instr, old: BufferId, target: &View, starts: &[Var]) -> Option<BufferId> {
        let (ty, part) = (self.ty(instr.result()), instr.args[instr.args.len() - 1]);
        let Held::Pulled(pull) = self.held(part) else { return None };
        let starts: Vec<usize> =
            starts.iter().map(|&start| Some(self.out.bits(start)? as usize)).collect::<Option<_>>()?;
        let is_most = pull.dims.len() == starts.len() && 2 * self.ty(part).bytes() > ty.bytes();
        if !is_most || self.loops.is_empty() || !self.may_exchange(ty.bytes()) || pull.can_overwrite(target) {
            return None;
        }
        let (new, mut dims) = (self.allocate(ty), ty.shape.sizes());
        let mut rows = Vec::new();
        let mut views = [old, new].map(|buffer| self.whole(buffer, ty));
        for (axis, &start) in starts.iter().enumerate() {
            let (end, length) = (start + pull.dims[axis], dims[axis]);
            let from = |views: &[View; 2], index: usize| {
                views.clone().map(|view| View { at: view.at.plus(index * view.step(axis)), ..view })
            };
            for (first, count) in [(0, start), (end, length - end)] {
                let [source, border] = from(&views, first);
                dims[axis] = count;
                let copy = Pull::leaf(&dims, Node::View(source));
                if axis == 0 { self.store(copy, border) } else { rows.push((copy, border)) }
            }
            (dims[axis], views) = (pull.dims[axis], from(&views, start));
        }
        let [_, inside] = views;
        rows.insert(0, ((*pull).clone(), inside));
        self.store_together(rows);
        Some(new)
    }

    /// Where the part starts along each axis, checked to be in range.
    fn starts(&mut self, instr: &Instr, subscripts: &[Subscript], part: &Type) -> Vec<Var> {
        let (mut operands, mut counts) = (instr.args[1..].iter(), part.shape.sizes().into_iter());
        let axes = subscripts.iter().zip(self.ty(instr.args[0]).shape.sizes());
        axes.map(|(&subscript, length)| {
            let count = if subscript == Subscript::At { None } else { counts.next() };
            match subscript {
                Subscript::All => self.out.int(0),
                _ if self.is_infallible(instr) => {
                    self.scalar(*operands.next().expect("an index for each subscript"))
                }
                _ => self.in_range(*operands.next().expect("an index for each subscript"), count, length),
            }
        })
        .collect()
    }

    fn in_range(&mut self, index: Value, slice: Option<usize>, length: usize) -> Var {
        let (start, places) = (self.scalar(index), (length + 1).saturating_sub(slice.unwrap_or(1)));
        let [limit, count, length] =
            [places, slice.unwrap_or(1), length].map(|number| self.out.int(number as i64));
        let known = self.out.bits(start).map(|start| start < places as u64);
        let fits = match known {
            Some(fits) => self.out.constant(Element::Bool, fits.into()),
            None => self.out.pure(Element::Bool, 1, Expr::Below([start, limit])),
        };
        match slice {
            Some(_) => self.fail_unless(fits, Trap::Slice, &[start, count, length]),
            None => self.fail_unless(fits, Trap::Index, &[start, length]),
        }
        if known == Some(false) { self.out.int(0) } else { start }
    }

    fn narrow(&mut self, view: &mut View, subscripts: &[Subscript], starts: &[Var]) {
        for (axis, &start) in starts.iter().enumerate() {
            view.at = self.out.stepped(view.at, start, view.step(axis));
        }
        let kept = view.strides.iter().zip(subscripts).filter(|(_, subscript)| **subscript != Subscript::At);
        view.strides = kept.map(|(&stride, _)| stride).collect::<Dims>();
    }
}

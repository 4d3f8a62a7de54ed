//! The forms in which a value is held, and the ways from one to another.
//!
//! Invariant: a buffer belongs to one live value. An instruction that reads that value for the last
//! time may take the buffer over, which is what makes updates in place.

use super::Lowering;
use crate::code::{Address, BufferId, Expr, Home, Stmt, Var};
use crate::pull::{Node, Pull, View};
use crate::survey::is_small;
use ir::{Element, Instr, Type, Value};
use runtime::Array;
use std::rc::Rc;

#[derive(Clone)]
pub(super) enum Held {
    /// A variable for each element; a scalar is always this.
    Cells(Rc<[Var]>),
    /// A whole buffer, in row-major order.
    Stored(BufferId),
    Pulled(Rc<Pull>),
}

impl Held {
    pub fn scalar(var: Var) -> Held {
        Held::Cells(Rc::new([var]))
    }

    pub fn reads(&self, buffer: BufferId) -> bool {
        match self {
            Held::Cells(_) => false,
            Held::Stored(own) => *own == buffer,
            Held::Pulled(pull) => pull.reads(buffer),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Slot {
    held: Option<Held>,
    /// The depth of the block that defines it.
    pub depth: usize,
    /// A copy of its cells in memory.
    pub spilled: Option<BufferId>,
    /// A copy of its transpose in memory.
    pub turned: Option<BufferId>,
}

impl Lowering<'_> {
    pub(super) fn define(&mut self, value: Value, held: Held) {
        self.held[value] = Slot { held: Some(held), depth: self.out.depth(), spilled: None, turned: None };
    }

    pub(super) fn slot(&self, value: Value) -> &Slot {
        &self.held[self.survey.source(value)]
    }

    pub(super) fn held(&self, value: Value) -> Held {
        self.slot(value).held.clone().expect("values are defined before use")
    }

    pub(super) fn allocate(&mut self, ty: &Type) -> BufferId {
        self.out.buffer(Home::Frame(0), ty.bytes(), self.span)
    }

    pub(super) fn in_memory(&mut self, buffer: BufferId, ty: &Type) -> Held {
        if !ty.is_scalar() {
            return Held::Stored(buffer);
        }
        Held::scalar(self.out.fresh(ty.element, 1, Expr::Load(Address::start(buffer))))
    }

    pub(super) fn constant(&mut self, array: &Array, ty: &Type) -> Held {
        if !is_small(ty) {
            return Held::Stored(self.out.buffer(Home::Constant(array.clone()), ty.bytes(), self.span));
        }
        let bits = |at: usize| match ty.element {
            Element::F64 => array.elements::<f64>()[at].to_bits(),
            Element::F32 => array.elements::<f32>()[at].to_bits().into(),
            _ => array.word(at) as u64,
        };
        Held::Cells((0..array.len()).map(|at| self.out.constant(ty.element, bits(at))).collect())
    }

    /// The cells as an array, if all are constants.
    pub(super) fn as_array(&self, cells: &[Var], element: Element, dims: &[usize]) -> Option<Array> {
        let bits: Vec<u64> = cells.iter().map(|&cell| self.out.bits(cell)).collect::<Option<_>>()?;
        match element {
            Element::F64 => {
                Array::from_slice(dims, &bits.into_iter().map(f64::from_bits).collect::<Vec<_>>())
            }
            Element::F32 => {
                Array::from_slice(dims, &bits.iter().map(|&it| f32::from_bits(it as u32)).collect::<Vec<_>>())
            }
            _ => Array::from_words(
                element.storage(),
                dims,
                &bits.iter().map(|&it| it as i64).collect::<Vec<_>>(),
            ),
        }
        .ok()
    }

    pub(super) fn scalar(&mut self, value: Value) -> Var {
        self.cell(value, 0)
    }

    /// One element, by its row-major position. It is loaded only now, so that it needs no register until then.
    pub(super) fn cell(&mut self, value: Value, position: usize) -> Var {
        self.cell_of(&self.held(value), self.ty(value).element, position)
    }

    pub(super) fn cell_of(&mut self, held: &Held, element: Element, position: usize) -> Var {
        match *held {
            Held::Cells(ref cells) => cells[position],
            Held::Stored(buffer) => self.out.pure(
                element,
                1,
                Expr::Load(Address::start(buffer).plus(position * element.storage().size())),
            ),
            Held::Pulled(_) => unreachable!("small arrays are not deferred"),
        }
    }

    pub(super) fn cells(&mut self, value: Value) -> Vec<Var> {
        // A vector that is too long to be small can still be a row of a small matrix.
        if let Held::Pulled(pull) = self.held(value) {
            let view = View::dense(self.dense(value), &pull.dims, self.ty(value).element);
            return self.load_cells(&view, &pull.dims);
        }
        (0..self.ty(value).shape.elements()).map(|position| self.cell(value, position)).collect()
    }

    pub(super) fn is_known_zero(&self, value: Value, position: usize) -> bool {
        matches!(&self.slot(value).held, Some(Held::Cells(cells)) if self.out.is_zero(cells[position]))
    }

    /// Writes code at the end of the block that defines a value, outside the loops that only use it.
    pub(super) fn at_definition<T>(&mut self, value: Value, write: impl FnOnce(&mut Self) -> T) -> T {
        let inner = self.out.suspend(self.slot(value).depth);
        let result = write(self);
        self.out.resume(inner);
        result
    }

    /// Where the value's elements lie in order, putting them there if need be.
    pub(super) fn dense(&mut self, value: Value) -> Address {
        let ty = self.ty(value);
        Address::start(match (self.held(value), self.slot(value).spilled) {
            (Held::Stored(buffer), _) | (_, Some(buffer)) => buffer,
            (Held::Pulled(pull), _) => {
                return pull.as_dense().unwrap_or_else(|| Address::start(self.stored(&pull, ty)));
            }
            (Held::Cells(cells), None) => {
                let buffer = self.at_definition(value, |lowering| lowering.spill(&cells, ty));
                self.held[self.survey.source(value)].spilled = Some(buffer);
                buffer
            }
        })
    }

    pub(super) fn spill(&mut self, cells: &[Var], ty: &Type) -> BufferId {
        if let Some(array) = self.as_array(cells, ty.element, &[cells.len()]) {
            return self.out.buffer(Home::Constant(array), ty.bytes(), self.span);
        }
        let buffer = self.allocate(ty);
        self.store_cells(cells, &self.whole(buffer, ty), &ty.shape.sizes());
        buffer
    }

    pub(super) fn store_cells(&mut self, cells: &[Var], target: &View, dims: &[usize]) {
        let mut stores = Vec::new();
        for group in self.contiguous_groups(target, dims) {
            let is_vector = cells[group.clone()].iter().any(|&cell| self.out.is_lane(cell))
                || self.out.joins_freely(&cells[group.clone()]);
            for (part, position) in
                cells[group.clone()].chunks(if is_vector { group.len() } else { 1 }).zip(group)
            {
                stores.push(Stmt::Store(target.address(dims, position), self.out.join(part)));
            }
        }
        stores.into_iter().for_each(|store| self.out.push(store));
        self.out.forget_loads();
    }

    pub(super) fn load_cells(&mut self, view: &View, dims: &[usize]) -> Vec<Var> {
        let groups = self.contiguous_groups(view, dims).into_iter();
        let cells = groups.flat_map(|group| {
            let loaded =
                self.out.pure(view.element, group.len(), Expr::Load(view.address(dims, group.start)));
            self.out.split(loaded)
        });
        cells.collect()
    }

    fn contiguous_groups(&self, view: &View, dims: &[usize]) -> Vec<std::ops::Range<usize>> {
        if view.strides.last() == Some(&1) {
            return self.groups(&Type { element: view.element, shape: ir::Shape::of_sizes(dims) });
        }
        (0..dims.iter().product()).map(|position| position..position + 1).collect()
    }

    pub(super) fn pull(&mut self, value: Value) -> Pull {
        let ty = self.ty(value);
        let dims = ty.shape.sizes();
        match self.held(value) {
            Held::Pulled(pull) => (*pull).clone(),
            Held::Cells(cells) if cells.len() == 1 => Pull::leaf(&dims, Node::Scalar(cells[0])),
            _ => Pull::leaf(&dims, Node::View(View::dense(self.dense(value), &dims, ty.element))),
        }
    }

    pub(super) fn whole(&self, buffer: BufferId, ty: &Type) -> View {
        View::dense(Address::start(buffer), &ty.shape.sizes(), ty.element)
    }

    /// Evaluates into a new buffer.
    pub(super) fn stored(&mut self, pull: &Pull, ty: &Type) -> BufferId {
        let buffer = self.allocate(ty);
        self.store(pull.clone(), View::dense(Address::start(buffer), &pull.dims, ty.element));
        buffer
    }

    /// Writes a value to a view of its shape, which may overlap what the value is read from.
    pub(super) fn write(&mut self, value: Value, target: View) {
        let ty = self.ty(value);
        let is_few = ty.shape.elements() <= 4;
        if is_few || matches!((self.held(value), self.slot(value).spilled), (Held::Cells(_), None)) {
            let cells = self.cells(value);
            return self.store_cells(&cells, &target, &ty.shape.sizes());
        }
        let pull = self.pull(value);
        let pull = if pull.can_overwrite(&target) { pull } else { self.staged(&pull, ty) };
        self.store(pull, target);
    }

    /// The same elements, in a buffer of their own.
    pub(super) fn staged(&mut self, pull: &Pull, ty: &Type) -> Pull {
        let buffer = self.stored(pull, ty);
        Pull::leaf(&pull.dims, Node::View(self.whole(buffer, ty)))
    }

    /// The buffer that holds just this value, if code may write to it.
    pub(super) fn own_buffer(&self, value: Value) -> Option<BufferId> {
        let Some(Held::Stored(buffer)) = self.slot(value).held else { return None };
        matches!(self.out.routine.buffers[buffer].home, Home::Frame(_)).then_some(buffer)
    }

    /// An operand's buffer, if nothing needs the operand afterwards and no other operand reads it.
    pub(super) fn consumable(
        &self,
        instr: &Instr,
        position: usize,
        may_overlap: &[usize],
    ) -> Option<BufferId> {
        let (source, mut is_shared) = (self.survey.source(instr.args[position]), false);
        for (_, &other) in
            instr.args.iter().enumerate().filter(|(at, _)| *at != position && !may_overlap.contains(at))
        {
            self.survey.roots(other, &mut |root| is_shared |= root == source);
        }
        self.own_buffer(source).filter(|_| !is_shared && self.liveness.is_consumed(instr, source))
    }

    /// A buffer that holds an operand, for the instruction to change.
    pub(super) fn writable(&mut self, instr: &Instr, position: usize) -> BufferId {
        self.consumable(instr, position, &[]).unwrap_or_else(|| self.copied(instr.args[position]))
    }

    pub(super) fn copied(&mut self, value: Value) -> BufferId {
        let buffer = self.allocate(self.ty(value));
        self.write(value, self.whole(buffer, self.ty(value)));
        buffer
    }
}

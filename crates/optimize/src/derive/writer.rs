//! Writes the arithmetic of derivatives, in which `None` is a zero that is known and costs nothing.
//!
//! It remembers constants, arrays of one repeated number and arrays packed from scalars, so that a
//! seed's zeros and a sum's uniform gradient are never stored.

use super::activity::Zeros;
use crate::inline::copy_instr;
use ir::ops::{
    Arrange, Calculus, Indexing, Primitive, Reduce, Reduction, Subscript, Tape, row_major_strides,
};
use ir::{Builder, Dim, Element, ExitKind, Instr, Op, Range, Shape, Type, Value, Values};
use runtime::Array;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::{Deref, DerefMut};

/// A derivative, unless it is known to be zero.
pub(super) type Change = Option<Value>;

/// The index and the carried values of a `for`.
type Passing = (Value, Vec<Value>);

#[derive(Default)]
pub(super) struct Writer {
    builder: Builder,
    /// Of the derivative that the rule being written is applied to.
    pub zeros: Zeros,
    /// Whether the derivative being written has met a slope like that of `sqrt`.
    pub may_be_vertical: bool,
    /// Whether the code being written will be batched or differentiated, which a loop would hinder.
    pub is_transformed: bool,
    /// For the rule that comes next: the cofactors of a `det`, or the Q and R of a `lstsq` and whether R is clearly regular.
    pub factored: Vec<Value>,
    identities: FxHashSet<Value>,
    constants: FxHashMap<Value, Array>,
    ranges: FxHashMap<Value, Range>,
    repeated: FxHashMap<Value, Value>,
    packed: FxHashMap<Value, Vec<Change>>,
}

impl Deref for Writer {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Writer {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

impl Writer {
    pub fn new(values: Values) -> Writer {
        Writer { builder: Builder::new(values), ..Writer::default() }
    }

    pub fn into_values(self) -> Values {
        self.builder.values
    }

    /// Notes the instruction's result if it is a scalar constant or an identity, or if arithmetic gives it a range.
    pub fn learn(&mut self, instr: &Instr) {
        let is_kept = matches!(instr.op, Op::Copy | Op::Convert) && self.is_identity(instr.args[0]);
        if is_kept || instr.op == Arrange::Identity.into() {
            self.identities.insert(instr.result());
        }
        let range = match (&instr.op, &instr.args[..]) {
            (Op::Copy, &[arg]) => Some(self.range(arg)),
            (Op::Map(primitive), args) if self.ty(args[0]).element.is_real() => {
                let element = self.ty(args[0]).element;
                Some(
                    primitive
                        .range(self.range(args[0]), self.range(args[args.len() - 1]), element)
                        .fitted(element),
                )
            }
            _ => None,
        };
        self.ranges.extend(range.map(|range| (instr.result(), range)));
        let known = |position: usize| self.constants.get(instr.args.get(position)?);
        let constant = match &instr.op {
            Op::Constant(array) if array.dims().is_empty() => Some(array.clone()),
            Op::Size(dim) => dim.known().map(Array::scalar),
            Op::Copy => known(0).cloned(),
            Op::Map(_) | Op::Convert => {
                let operands = (0..instr.args.len()).map(|position| known(position).cloned());
                operands.collect::<Option<Vec<_>>>().and_then(|mut operands| {
                    ir::Kernel::new(instr, &self.values).call(&mut operands).ok()?.pop()
                })
            }
            _ => None,
        };
        self.constants.extend(constant.map(|constant| (instr.result(), constant)));
    }

    /// A finished derivative has renamed some of the scalars that its arrays were made from.
    pub fn forget_arrays(&mut self) {
        self.repeated.clear();
        self.packed.clear();
    }

    pub fn constant(&self, value: Value) -> Option<f64> {
        self.constants.get(&value).map(|constant| constant.number(0))
    }

    pub fn is_identity(&self, value: Value) -> bool {
        self.identities.contains(&value)
    }

    pub fn range(&self, value: Value) -> Range {
        self.constant(value).map(Range::point).or(self.ranges.get(&value).copied()).unwrap_or(Range::ANY)
    }

    pub fn whole_constant(&self, value: Value) -> Option<i64> {
        self.constants.get(&value).map(|constant| constant.elements()[0])
    }

    pub fn index(&mut self, position: usize) -> Value {
        let value = self.int(position as i64);
        self.constants.insert(value, Array::scalar(position as i64));
        value
    }

    pub fn number_like(&mut self, like: Value, number: f64) -> Value {
        let element = self.ty(like).element;
        self.number(element, number)
    }

    pub fn extend(&mut self, body: Vec<Instr>) {
        body.into_iter().for_each(|instr| self.push(instr));
    }

    /// Gives these values, which exist already, a definition here.
    pub fn define(&mut self, defined: &[Value], values: &[Value]) {
        for (&result, &value) in defined.iter().zip(values) {
            let copy = copy_instr(&mut self.builder.values, result, value, self.builder.span);
            self.learn(&copy);
            self.push(copy);
        }
    }

    pub fn fresh_like(&mut self, values: &[Value]) -> Vec<Value> {
        let types = self.types(values);
        self.fresh(&types)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        match ty.element {
            Element::Tape => self.apply(Tape::Empty, &[]),
            Element::Closure => self.typed(Arrange::Zeros, &[], ty),
            element if ty.is_scalar() => self.number(element, 0.0),
            _ => self.typed(Arrange::Zeros, &[], ty),
        }
    }

    /// The change as a value, where it is of one like `like`.
    pub fn spelled(&mut self, change: Change, like: Value) -> Value {
        change.unwrap_or_else(|| self.zero(self.ty(like).clone()))
    }

    /// A scalar repeated over the shape; an array stays as it is.
    pub fn fill(&mut self, value: Value, shape: &Shape) -> Value {
        if shape.is_scalar() || !self.ty(value).is_scalar() {
            return value;
        }
        let single = self.pack(&[Some(value)], self.ty(value).with_shape(Shape::of_sizes(&[1])));
        let filled = self.broadcast(single, shape.clone());
        self.repeated.insert(filled, value);
        filled
    }

    /// The number that the array is known to repeat.
    pub fn repeated(&self, array: Value) -> Option<Value> {
        self.repeated.get(&array).copied()
    }

    pub fn pack(&mut self, cells: &[Change], ty: Type) -> Value {
        let zero = cells.contains(&None).then(|| self.number(ty.element, 0.0));
        let entries: Vec<Value> = cells.iter().filter_map(|cell| cell.or(zero)).collect();
        if ty.is_scalar() {
            return entries[0];
        }
        let packed = self.typed(Arrange::Pack, &entries, ty);
        self.packed.insert(packed, cells.to_vec());
        packed
    }

    /// An element-wise operation, done once where its operands repeat one number.
    pub fn each(&mut self, op: impl Into<Op>, args: &[Value]) -> Value {
        let shape = args.iter().map(|&arg| self.shape(arg)).find(|shape| !shape.is_scalar()).cloned();
        let mut args: Vec<Value> = args.iter().map(|&arg| self.repeated(arg).unwrap_or(arg)).collect();
        let mut op = op.into();
        // The planner moves a scaling to where it costs least.
        if op == Op::Map(Primitive::Multiply) && self.ty(args[0]).is_scalar() != self.ty(args[1]).is_scalar()
        {
            args.sort_by_key(|&arg| !self.ty(arg).is_scalar());
            op = Primitive::Scale.into();
        }
        let result = self.apply(op, &args);
        self.fill(result, &shape.unwrap_or_default())
    }

    pub fn add(&mut self, a: Change, b: Change) -> Change {
        a.zip(b).map(|(a, b)| self.each(Primitive::Add, &[a, b])).or(a).or(b)
    }

    pub fn subtract(&mut self, a: Change, b: Change) -> Change {
        match (a, b) {
            (Some(a), Some(b)) => Some(self.each(Primitive::Subtract, &[a, b])),
            (None, Some(b)) => Some(self.each(Primitive::Negate, &[b])),
            (a, None) => a,
        }
    }

    /// A change times a slope that is finite, unless the change has zeros of at least this kind.
    pub fn times(&mut self, change: Value, slope: Value, unsafe_from: Zeros) -> Value {
        let is_finite = self.constant(slope).is_some_and(f64::is_finite);
        let weighs = self.zeros >= unsafe_from && !is_finite;
        self.each(
            if weighs { Op::from(Calculus::Weigh) } else { Primitive::Multiply.into() },
            &[change, slope],
        )
    }

    pub fn only_where(&mut self, condition: Value, change: Value) -> Value {
        let zero = self.number_like(change, 0.0);
        self.each(Op::Select, &[condition, change, zero])
    }

    pub fn sum(&mut self, value: Value, axis: Option<usize>) -> Value {
        if self.ty(value).is_scalar() {
            return value;
        }
        self.apply(Reduce { reduction: Reduction::Sum, axis }, &[value])
    }

    /// Repeats the result of a reduction along the axis that it lost.
    pub fn spread(&mut self, reduced: Value, axis: Option<usize>, shape: &Shape) -> Value {
        let reduced = self.repeated(reduced).unwrap_or(reduced);
        let Some(axis) = axis.filter(|_| !self.ty(reduced).is_scalar()) else {
            return self.fill(reduced, shape);
        };
        let mut kept = shape.clone();
        kept.dims[axis] = Dim::ONE;
        let kept = match shape.rank() {
            2 => self.transpose_if(axis == 0, reduced),
            _ => self.reshape(reduced, kept),
        };
        self.broadcast(kept, shape.clone())
    }

    /// The same elements in another shape, which may be a scalar's.
    pub fn reshaped(&mut self, value: Value, shape: &Shape) -> Value {
        let own = self.shape(value).clone();
        match self.repeated(value).or(own.is_scalar().then_some(value)) {
            Some(number) => self.fill(number, shape),
            None if shape.is_scalar() => {
                let only = self.element(value, 0);
                only.unwrap_or_else(|| self.number_like(value, 0.0))
            }
            None if own.rank() == 1 && shape.rank() == 1 => {
                self.transpose_if(own.is_row != shape.is_row, value)
            }
            None => self.reshape(value, shape.clone()),
        }
    }

    pub fn transposed(&mut self, value: Value) -> Value {
        match self.repeated(value) {
            Some(number) => self.fill(number, &self.shape(value).transposed()),
            None => self.transpose_if(true, value),
        }
    }

    pub fn read(&mut self, array: Value, subscripts: &[Subscript], indices: &[Value], part: Type) -> Change {
        if let Some(number) = self.repeated(array) {
            return Some(self.fill(number, &part.shape));
        }
        if let (Some(cells), true) = (self.packed.get(&array), part.is_scalar()) {
            let sizes = self.shape(array).sizes();
            let position = indices.iter().zip(sizes).try_fold(0, |position, (&index, size)| {
                let index =
                    usize::try_from(self.whole_constant(index)?).ok().filter(|&index| index < size)?;
                Some(position * size + index)
            });
            if let Some(position) = position {
                return cells[position];
            }
        }
        Some(self.typed(Indexing::Read(subscripts.into()), &[&[array], indices].concat(), part))
    }

    /// The element at a row-major position.
    pub fn element(&mut self, array: Value, position: usize) -> Change {
        let (sizes, part) = (self.shape(array).sizes(), Type::scalar(self.ty(array).element));
        if sizes.is_empty() {
            return Some(array);
        }
        let axes = sizes.iter().zip(row_major_strides(&sizes));
        let indices: Vec<_> = axes.map(|(size, stride)| self.index(position / stride % size)).collect();
        self.read(array, &vec![Subscript::At; sizes.len()], &indices, part)
    }

    /// The part of this shape that has these indices on the axes from `first` on.
    pub fn part_at(&mut self, array: Value, first: usize, indices: &[Value], shape: Shape) -> Value {
        let (subscripts, part) = (self.at(array, first, indices.len()), self.ty(array).with_shape(shape));
        let read = self.read(array, &subscripts, indices, part.clone());
        read.unwrap_or_else(|| self.zero(part))
    }

    pub fn with_part_at(&mut self, array: Value, axis: usize, index: Value, part: Value) -> Value {
        let subscripts = self.at(array, axis, 1);
        self.apply(Indexing::Update(subscripts.into()), &[array, index, part])
    }

    fn at(&self, array: Value, first: usize, count: usize) -> Vec<Subscript> {
        let subscript =
            |axis| if (first..first + count).contains(&axis) { Subscript::At } else { Subscript::All };
        (0..self.shape(array).rank()).map(subscript).collect()
    }

    /// The block of this shape that starts at `start` on one axis, and at 0 on the others.
    pub fn block(&mut self, array: Value, axis: usize, start: usize, shape: Shape) -> Value {
        if *self.shape(array) == shape {
            return array;
        }
        let starts: Vec<_> =
            (0..shape.rank()).map(|it| self.index(if it == axis { start } else { 0 })).collect();
        let part = self.ty(array).with_shape(shape);
        self.read(array, &vec![Subscript::Slice; starts.len()], &starts, part)
            .expect("only a scalar can vanish")
    }

    /// A vector of `int`s from a formula in the position.
    pub fn indices(&mut self, count: usize, formula: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let int = Type::scalar(Element::Int);
        let position = self.values.add(int.clone());
        self.open();
        let index = formula(self, position);
        let region = self.close(vec![position], ExitKind::Yield, vec![index]);
        self.emit(Op::Build, &[], &[int.with_shape(Shape::of_sizes(&[count]))], vec![region])[0]
    }

    /// The index that lies as far from the end of `start..end` as `index` from its start.
    pub fn mirrored(&mut self, index: Value, start: Value, end: Value) -> Value {
        let one = self.int(1);
        let ends = self.binary(Primitive::WrappingAdd, start, end);
        let ends = self.binary(Primitive::WrappingSubtract, ends, one);
        self.binary(Primitive::WrappingSubtract, ends, index)
    }

    pub fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        self.open();
        let value = then(self);
        let (ty, first) = (self.ty(value).clone(), self.close(Vec::new(), ExitKind::Yield, vec![value]));
        self.open();
        let value = otherwise(self);
        let second = self.close(Vec::new(), ExitKind::Yield, vec![value]);
        self.emit(Op::If, &[condition], &[ty], vec![first, second])[0]
    }

    /// Opens the body of a `for` that carries values like these.
    pub fn begin_for(&mut self, starts: &[Value]) -> Passing {
        self.open();
        (self.values.add(Type::scalar(Element::Int)), self.fresh_like(starts))
    }

    /// Ends the body with the values for the next pass, and returns the loop's results.
    pub fn end_for(
        &mut self,
        range: [Value; 2],
        starts: &[Value],
        params: Passing,
        next: Vec<Value>,
    ) -> Vec<Value> {
        let region = self.close([vec![params.0], params.1].concat(), ExitKind::Continue(0), next);
        let types = self.types(starts);
        self.emit(Op::For, &[&range, starts].concat(), &types, vec![region]).to_vec()
    }

    /// Like `end_for`, for a loop from 0 to `count`.
    pub fn end_count(
        &mut self,
        count: usize,
        starts: &[Value],
        params: Passing,
        next: Vec<Value>,
    ) -> Vec<Value> {
        let body = self.take();
        let range = [self.index(0), self.index(count)];
        self.open();
        self.extend(body);
        self.end_for(range, starts, params, next)
    }

    /// The tape, or the empty one, with one more record.
    pub fn record(&mut self, tape: Option<Value>, values: &[Value]) -> Value {
        let tape = tape.unwrap_or_else(|| self.zero(Type::scalar(Element::Tape)));
        self.apply(Tape::Push, &[&[tape], values].concat())
    }

    /// The rest of the tape, then a record of values like these.
    pub fn pop(&mut self, tape: Value, record: &[Value]) -> Vec<Value> {
        let types = self.types(&[&[tape], record].concat());
        self.emit(Tape::Pop.into(), &[tape], &types, Vec::new()).to_vec()
    }
}

//! Appends instructions to nested regions.

use crate::ops::{Arrange, Linear, Primitive};
use crate::{Comparison, Element, Exit, ExitKind, Instr, Op, Region, Shape, Type, Value, Values};
use runtime::Array;
use smallvec::SmallVec;
use syntax::Span;

#[derive(Default)]
pub struct Builder {
    pub values: Values,
    /// Given to each new instruction.
    pub span: Span,
    body: Vec<Instr>,
    enclosing: Vec<Vec<Instr>>,
}

impl Builder {
    pub fn new(values: Values) -> Builder {
        Builder { values, ..Builder::default() }
    }

    pub fn ty(&self, value: Value) -> &Type {
        &self.values[value]
    }

    pub fn shape(&self, value: Value) -> &Shape {
        &self.values[value].shape
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.values[value].clone()).collect()
    }

    pub fn fresh(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|ty| self.values.add(ty.clone())).collect()
    }

    /// Starts a region; instructions go there until [`Builder::close`].
    pub fn open(&mut self) {
        self.enclosing.push(std::mem::take(&mut self.body));
    }

    /// Ends the innermost region and returns its instructions.
    pub fn take(&mut self) -> Vec<Instr> {
        std::mem::replace(&mut self.body, self.enclosing.pop().unwrap_or_default())
    }

    pub fn close(&mut self, params: Vec<Value>, kind: ExitKind, values: Vec<Value>) -> Region {
        Region { params, body: self.take(), exit: Exit { kind, values } }
    }

    pub fn push(&mut self, instr: Instr) {
        self.body.push(instr);
    }

    /// Lets `emit` write what stands in place of each instruction.
    pub fn rewrite(&mut self, region: &mut Region, emit: &mut dyn FnMut(&mut Builder, Instr)) {
        region.walk_regions_mut(0, &mut |region, _| {
            self.open();
            for instr in std::mem::take(&mut region.body) {
                self.span = instr.span;
                emit(self, instr);
            }
            region.body = self.take();
        });
    }

    pub fn emit(
        &mut self,
        op: Op,
        args: &[Value],
        results: &[Type],
        regions: Vec<Region>,
    ) -> SmallVec<[Value; 1]> {
        let results: SmallVec<_> = results.iter().map(|ty| self.values.add(ty.clone())).collect();
        let id = self.values.next_instr();
        self.push(Instr { id, op, args: args.into(), results: results.clone(), regions, span: self.span });
        results
    }

    /// Emits an operation whose result type does not follow from its operands.
    pub fn typed(&mut self, op: impl Into<Op>, args: &[Value], ty: Type) -> Value {
        self.emit(op.into(), args, &[ty], Vec::new())[0]
    }

    /// # Panics
    /// If the operands break the operation's type rule.
    pub fn apply(&mut self, op: impl Into<Op>, args: &[Value]) -> Value {
        let op = op.into();
        let types: SmallVec<[&Type; 4]> = args.iter().map(|&arg| &self.values[arg]).collect();
        let ty = op.result_type(&types).unwrap_or_else(|| panic!("{} does not take {types:?}", op.name()));
        drop(types);
        self.typed(op, args, ty)
    }

    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit(op, args, &[], Vec::new());
    }

    /// A scalar constant; `value` must be whole unless the element is real.
    pub fn number(&mut self, element: Element, value: f64) -> Value {
        self.typed(Op::Constant(element.scalar(value)), &[], Type::scalar(element))
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.typed(Op::Constant(Array::scalar(value)), &[], Type::scalar(Element::Int))
    }

    pub fn binary(&mut self, primitive: Primitive, left: Value, right: Value) -> Value {
        self.apply(primitive, &[left, right])
    }

    /// Compares each element with a constant.
    pub fn compare_with(&mut self, comparison: Comparison, value: Value, constant: f64) -> Value {
        let constant = self.number(self.ty(value).element, constant);
        self.apply(Op::Compare(comparison), &[value, constant])
    }

    pub fn convert(&mut self, value: Value, element: Element) -> Value {
        let ty = self.ty(value);
        if ty.element == element {
            value
        } else {
            self.typed(Op::Convert, &[value], ty.with_element(element))
        }
    }

    pub fn reshape(&mut self, value: Value, shape: Shape) -> Value {
        self.arrange(Arrange::Reshape, value, shape)
    }

    pub fn broadcast(&mut self, value: Value, shape: Shape) -> Value {
        self.arrange(Arrange::Broadcast, value, shape)
    }

    pub fn transpose_if(&mut self, transposed: bool, value: Value) -> Value {
        if transposed && !self.ty(value).is_scalar() {
            self.apply(Arrange::Transpose, &[value])
        } else {
            value
        }
    }

    pub fn product(&mut self, left: Value, right: Value) -> Value {
        self.apply(Linear::Product(Default::default()), &[left, right])
    }

    fn arrange(&mut self, op: Arrange, value: Value, shape: Shape) -> Value {
        let ty = self.ty(value);
        if ty.shape == shape { value } else { self.typed(op, &[value], ty.with_shape(shape)) }
    }
}

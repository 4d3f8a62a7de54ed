//! Looking back from a value to the operation that gave it.

use cranelift_entity::SecondaryMap;
use ir::ops::Arrange;
use ir::{FunctionId, Instr, Op, Program, Region, Value};
use runtime::Array;
use smallvec::SmallVec;
use std::rc::Rc;
use syntax::Span;

pub(crate) struct Node {
    pub op: Op,
    pub args: SmallVec<[Value; 3]>,
    pub span: Span,
}

#[derive(Default)]
pub(crate) struct Definitions(SecondaryMap<Value, Option<Rc<Node>>>);

impl Definitions {
    pub fn of(region: &Region) -> Definitions {
        let mut definitions = Definitions::default();
        region.walk(&mut |instr| definitions.record(instr));
        definitions
    }

    pub fn record(&mut self, instr: &Instr) {
        let mut args = instr.args.clone();
        args.iter_mut().for_each(|arg| *arg = self.source(*arg));
        let node = Rc::new(Node { op: instr.op.clone(), args, span: instr.span });
        instr.results.iter().for_each(|&result| self.0[result] = Some(node.clone()));
    }

    /// The value that this one is a copy of, or else itself.
    pub fn source(&self, value: Value) -> Value {
        self.0[value].as_ref().filter(|node| node.op == Op::Copy).map_or(value, |node| node.args[0])
    }

    /// As [`Definitions::source`], but also sees through the facts that are assumed of a value.
    pub fn original(&self, value: Value) -> Value {
        match self.get(value) {
            Some(node) if matches!(node.op, Op::Assume(_)) => self.original(node.args[0]),
            _ => self.source(value),
        }
    }

    /// Sees through copies, in the value and in the operands.
    pub fn get(&self, value: Value) -> Option<&Rc<Node>> {
        self.0[self.source(value)].as_ref()
    }

    pub fn op(&self, value: Value) -> Option<&Op> {
        self.get(value).map(|node| &node.op)
    }

    pub fn constant(&self, value: Value) -> Option<&Array> {
        if let Op::Constant(array) = self.op(value)? { Some(array) } else { None }
    }

    pub fn int(&self, value: Value) -> Option<i64> {
        match self.op(value)? {
            Op::Size(dim) => dim.known(),
            Op::Constant(array) => Some(array.word(0)),
            _ => None,
        }
    }

    /// How often a loop or a `build` runs its region, where that is known.
    pub fn trips(&self, instr: &Instr, values: &ir::Values) -> Option<f64> {
        match instr.op {
            Op::For => Some((self.int(instr.args[1])? as f64 - self.int(instr.args[0])? as f64).max(0.0)),
            Op::Build => {
                let sizes = values[instr.result()].shape.sizes();
                Some(sizes[..instr.regions[0].params.len()].iter().map(|&size| size as f64).product())
            }
            Op::Loop => None,
            _ => Some(1.0),
        }
    }

    /// Whether the value is an array, not a scalar, of nothing but zeros.
    pub fn is_zeros(&self, value: Value) -> bool {
        self.op(value) == Some(&Op::Arrange(Arrange::Zeros))
            || self
                .constant(value)
                .is_some_and(|array| !array.dims().is_empty() && array.numbers().all(|x| x == 0.0))
    }

    /// A negative zero rules it out, since the exact rules would lose its sign.
    pub fn is_identity(&self, value: Value) -> bool {
        self.op(value) == Some(&Op::Arrange(Arrange::Identity))
            || self.constant(value).is_some_and(|array| match *array.dims() {
                [rows, columns] if rows == columns => array
                    .numbers()
                    .enumerate()
                    .all(|(at, x)| x.to_bits() == f64::from(at % (rows + 1) == 0).to_bits()),
                _ => false,
            })
    }
}

/// Which functions print or check something, themselves or through calls.
pub(crate) struct Effects(SecondaryMap<FunctionId, bool>);

impl Effects {
    pub fn of(program: &Program) -> Effects {
        let (mut callers, mut waiting) = (SecondaryMap::<FunctionId, Vec<FunctionId>>::new(), Vec::new());
        for (id, function) in &program.functions {
            function.region.walk(&mut |instr| match instr.op {
                Op::Call(callee) => callers[callee].push(id),
                _ => waiting.extend(instr.op.is_effect().then_some(id)),
            });
        }
        let mut effects = Effects(SecondaryMap::new());
        while let Some(id) = waiting.pop() {
            effects.0[id] = true;
            waiting.append(&mut callers[id]);
        }
        effects
    }

    pub fn acts(&self, instr: &Instr) -> bool {
        instr.acts(&|callee| self.0[callee])
    }

    /// Whether the instruction acts, or leaves the region that it stands in.
    pub fn pins(&self, instr: &Instr) -> bool {
        instr.escapes_or_holds(0, &|instr| instr.regions.is_empty() && self.acts(instr))
    }
}

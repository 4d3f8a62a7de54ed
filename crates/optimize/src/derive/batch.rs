//! Runs the code of one direction of a Jacobian for all directions at once, where it is all on vectors.
//!
//! Each vector that depends on the seed becomes a matrix with a column for each direction, so products
//! with vectors become products of matrices. While only element-wise work has touched the seed, that
//! matrix is diagonal, and its zeros are never stored.

use super::copies::reads;
use super::writer::Writer;
use ir::ops::{Arrange, Calculus, Indexing, Linear, Ordering, Primitive, Subscript};
use ir::{Instr, Op, Shape, Type, Value};
use rustc_hash::FxHashMap;

/// Above this, one direction at a time saves more memory than it costs time.
const MOST_ELEMENTS: usize = 1 << 24;

#[derive(Clone, Copy)]
enum Columns {
    /// With the shape of the value that it stands for.
    Diagonal(Value),
    Dense(Value),
}

struct Batcher<'a> {
    out: &'a mut Writer,
    directions: usize,
    batched: FxHashMap<Value, Columns>,
}

impl Writer {
    /// Emits `code`, which is linear in `seed`, for every unit vector. Returns a matrix for each of the
    /// `results`, or emits nothing.
    pub fn batched(&mut self, code: &[Instr], seed: Value, results: &[Value]) -> Option<Vec<Value>> {
        let ty = Some(self.ty(seed).clone()).filter(|ty| ty.shape.rank() == 1)?;
        self.open();
        let (directions, one) = (ty.shape.elements(), self.number(ty.element, 1.0));
        let batched = FxHashMap::from_iter([(seed, Columns::Diagonal(self.fill(one, &ty.shape)))]);
        let mut batcher = Batcher { out: self, directions, batched };
        let matrices = code
            .iter()
            .try_for_each(|instr| batcher.instr(instr))
            .map(|()| results.iter().map(|&result| batcher.dense(result)).collect());
        let body = self.take();
        matrices.inspect(|_| self.extend(body))
    }
}

impl Batcher<'_> {
    fn matrix_like(&self, value: Value) -> Type {
        let ty = self.out.ty(value);
        ty.with_shape(Shape::of_sizes(&[ty.shape.elements(), self.directions]))
    }

    fn column(&mut self, value: Value) -> Value {
        let shape = Shape::new([self.out.shape(value).count()]);
        self.out.reshaped(value, &shape)
    }

    fn dense(&mut self, value: Value) -> Value {
        match self.batched.get(&value) {
            Some(&Columns::Dense(matrix)) => matrix,
            Some(&Columns::Diagonal(entries)) => {
                let entries = self.column(entries);
                self.out.apply(Arrange::DiagonalMatrix, &[entries])
            }
            None => {
                let (column, shape) = (self.column(value), self.matrix_like(value).shape);
                self.out.spread(column, Some(1), &shape)
            }
        }
    }

    fn instr(&mut self, instr: &Instr) -> Option<()> {
        if !reads(instr).iter().any(|value| self.batched.contains_key(value)) {
            self.out.push(instr.clone());
            return Some(());
        }
        let &[result] = &instr.results[..] else { return None };
        let shape = self.out.shape(result);
        if shape.rank() > 1 || shape.elements().saturating_mul(self.directions) > MOST_ELEMENTS {
            return None;
        }
        self.out.span = instr.span;
        let columns = self
            .diagonal(instr)
            .map(Columns::Diagonal)
            .or_else(|| self.columns(instr).map(Columns::Dense))?;
        self.batched.insert(result, columns);
        Some(())
    }

    fn diagonal(&mut self, instr: &Instr) -> Option<Value> {
        let entries = |arg: &Value| match self.batched.get(arg) {
            Some(Columns::Dense(_)) => None,
            Some(&Columns::Diagonal(entries)) => Some(entries),
            None => Some(*arg),
        };
        let args: Vec<Value> = instr.args.iter().map(entries).collect::<Option<_>>()?;
        let keeps_places = is_elementwise(&instr.op) || instr.op == Arrange::Transpose.into();
        let ty = self.out.ty(instr.result()).clone();
        keeps_places.then(|| self.out.typed(instr.op.clone(), &args, ty))
    }

    fn columns(&mut self, instr: &Instr) -> Option<Value> {
        let (args, ty) = (&instr.args[..], self.matrix_like(instr.result()));
        let (op, operands) = match &instr.op {
            op if is_elementwise(op) => {
                let operands: Vec<Value> = args.iter().map(|&arg| self.stretched(arg, &ty.shape)).collect();
                let is_scaling = *op == Primitive::Scale.into();
                (if is_scaling { Primitive::Multiply.into() } else { op.clone() }, operands)
            }
            Op::Arrange(Arrange::Transpose | Arrange::Reshape | Arrange::Broadcast) => {
                return Some(self.stretched(args[0], &ty.shape));
            }
            Op::Arrange(Arrange::Pack | Arrange::Concat(_)) => {
                (Arrange::Concat(0).into(), args.iter().map(|&arg| self.dense(arg)).collect())
            }
            Op::Reduce(_) => {
                let terms = self.dense(args[0]);
                let totals = self.out.sum(terms, Some(0));
                return Some(self.out.reshape(totals, ty.shape));
            }
            Op::Order(Ordering::Cumsum, _) => (instr.op.clone(), vec![self.dense(args[0])]),
            Op::Index(op) => {
                let operand = |(position, &arg): (usize, &Value)| {
                    if position == 0 || self.out.ty(arg).element.is_real() { self.dense(arg) } else { arg }
                };
                let operands: Vec<Value> = args.iter().enumerate().map(operand).collect();
                let rows = [Subscript::Slice, Subscript::All][..].into();
                match op {
                    Indexing::Read(subscripts) | Indexing::Update(subscripts)
                        if subscripts[..] == [Subscript::All] =>
                    {
                        return operands.last().copied();
                    }
                    Indexing::Read(_) => (Indexing::Read(rows).into(), operands),
                    Indexing::Update(_) => (Indexing::Update(rows).into(), operands),
                    _ => (instr.op.clone(), operands),
                }
            }
            Op::Linear(Linear::Product(_)) => return Some(self.product(args[0], args[1])),
            Op::Linear(Linear::Solve | Linear::Lstsq) => {
                (instr.op.clone(), vec![args[0], self.dense(args[1])])
            }
            _ => return None,
        };
        Some(self.out.typed(op, &operands, ty))
    }

    /// An operand of an element-wise operation on matrices of this shape.
    fn stretched(&mut self, value: Value, shape: &Shape) -> Value {
        if self.out.ty(value).is_scalar() && !self.batched.contains_key(&value) {
            return value;
        }
        let matrix = self.dense(value);
        self.out.broadcast(matrix, shape.clone())
    }

    fn product(&mut self, left: Value, right: Value) -> Value {
        let (fixed, varying) = if self.batched.contains_key(&right) {
            (left, right)
        } else {
            (self.out.transposed(right), left)
        };
        let (rows, columns) = self.out.shape(fixed).matrix_sizes();
        let shape = Shape::of_sizes(&[rows, columns]);
        let fixed = self.out.reshaped(fixed, &shape);
        if let Columns::Diagonal(entries) = self.batched[&varying] {
            let entries = self.column(entries);
            let scales = self.out.spread(entries, Some(0), &shape);
            return self.out.each(Primitive::Multiply, &[fixed, scales]);
        }
        let matrix = self.dense(varying);
        self.out.product(fixed, matrix)
    }
}

fn is_elementwise(op: &Op) -> bool {
    op.is_elementwise() || matches!(op, Op::Copy | Op::Calculus(Calculus::Weigh))
}

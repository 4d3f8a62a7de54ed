//! Reverse mode for an operation without regions: writes its forward rule, and transposes the linear part.

use super::activity::Zeros;
use super::writer::{Change, Writer};
use super::{Outcome, refusal};
use ir::ops::{Arrange, Calculus, Indexing, Linear, Ordering, Primitive, Subscript, Tape};
use ir::{Comparison, Dim, Element, Instr, Op, Shape, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// For each value, the sum so far of what the result owes to it.
#[derive(Clone, Default)]
pub(super) struct Adjoints(pub FxHashMap<Value, Value>);

impl Adjoints {
    pub fn take(&mut self, value: Value) -> Change {
        self.0.remove(&value)
    }

    pub fn add(&mut self, out: &mut Writer, value: Value, change: Change) -> Outcome<()> {
        let earlier = self.take(value);
        if earlier.is_some() && change.is_some() && out.ty(value).element == Element::Tape {
            let fault = refusal(out.span, "cannot take this derivative in reverse mode");
            let help = "a chain of functions that the run made is called more than once; `jvp` can do that";
            return Err(fault.help(help).into());
        }
        self.0.extend(out.add(earlier, change).map(|sum| (value, sum)));
        Ok(())
    }
}

/// Adds what the `weights` of the instruction's results owe to its operands. `owners` has, for each
/// operand that changes, the value that keeps its adjoint.
pub(super) fn pull_back(
    out: &mut Writer,
    adjoints: &mut Adjoints,
    instr: &Instr,
    owners: &[Option<Value>],
    weights: &[Change],
) -> Outcome<()> {
    if out.is_matrix_function(instr) {
        // The transpose of this rule is the rule at the transposed matrix.
        let turned = out.transposed(instr.args[0]);
        let change = weights[0].map(|weight| out.function_change(instr, turned, weight));
        return owners[0].map_or(Ok(()), |owner| adjoints.add(out, owner, change));
    }
    if let (Op::Linear(Linear::Cofactors), &[Some(owner)]) = (&instr.op, owners) {
        let second = weights[0].map(|weight| out.cofactors_change(instr.args[0], instr.results[0], weight));
        let first = weights[1].map(|weight| out.times(weight, instr.results[0], Zeros::Masked));
        let change = out.add(first, second);
        return adjoints.add(out, owner, change);
    }
    // A stand-in for each operand's change borrows its running adjoint, which can then be updated in place.
    let mut stand_ins = FxHashMap::default();
    let mut stand_in = |owner: Value| *stand_ins.entry(owner).or_insert_with(|| out.fresh_like(&[owner])[0]);
    let given: Vec<Change> = owners.iter().map(|owner| owner.map(&mut stand_in)).collect();
    let mut transposer = Transposer { out, owed: Adjoints::default(), linear: FxHashSet::default() };
    for (&owner, &stand_in) in &stand_ins {
        transposer.linear.insert(stand_in);
        transposer.owed.0.extend(adjoints.take(owner).map(|adjoint| (stand_in, adjoint)));
    }
    transposer.rule(instr, &given, weights)?;
    for (owner, stand_in) in stand_ins {
        adjoints.0.extend(transposer.owed.take(stand_in).map(|adjoint| (owner, adjoint)));
    }
    Ok(())
}

struct Transposer<'a> {
    out: &'a mut Writer,
    owed: Adjoints,
    /// The values that are linear in the changes.
    linear: FxHashSet<Value>,
}

impl Transposer<'_> {
    fn rule(&mut self, instr: &Instr, given: &[Change], weights: &[Change]) -> Outcome<()> {
        self.out.open();
        let changes = self.out.changes(instr, given, &Vec::from_iter(weights.iter().map(Option::is_some)))?;
        let mut steps = Vec::new();
        for step in self.out.take() {
            if step.args.iter().any(|arg| self.linear.contains(arg)) {
                self.linear.extend(&step.results);
                steps.push(step);
            } else {
                self.out.push(step);
            }
        }
        for (change, &weight) in changes.into_iter().zip(weights) {
            change.map_or(Ok(()), |change| self.owed.add(self.out, change, weight))?;
        }
        steps.iter().rev().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &Instr) -> Outcome<()> {
        let weights: Vec<Change> = step.results.iter().map(|&result| self.owed.take(result)).collect();
        let Some(weight) = weights.iter().find_map(|&weight| weight) else { return Ok(()) };
        let args = &step.args[..];
        match &step.op {
            Op::Tape(Tape::Pop) => {
                let record = weights.iter().zip(&step.results).map(|(&it, &like)| self.out.spelled(it, like));
                let record: Vec<Value> = record.collect();
                let tape = self.out.apply(Tape::Push, &record);
                self.owed.add(self.out, args[0], Some(tape))
            }
            Op::Tape(_) => {
                let mut parts = args.iter().zip(self.out.pop(weight, &args[1..]));
                parts.try_for_each(|(&arg, part)| self.owed.add(self.out, arg, Some(part)))
            }
            Op::Index(op @ (Indexing::Read(_) | Indexing::Gather(_))) => {
                let running = self.owed.take(args[0]);
                let updated = self.out.added_at(op, args, running, weight);
                self.owed.add(self.out, args[0], Some(updated))
            }
            // An array that is updated comes last, so that its adjoint is read before it is overwritten.
            _ => (0..args.len()).rev().try_for_each(|position| {
                if !self.linear.contains(&args[position]) {
                    return Ok(());
                }
                if step.op == Primitive::Subtract.into() && position == 1 && !self.out.ty(args[1]).is_scalar()
                {
                    let earlier = self.owed.take(args[1]);
                    let difference = self.out.subtract(earlier, Some(weight));
                    return self.owed.add(self.out, args[1], difference);
                }
                let share = self.out.share(step, position, weight);
                self.owed.add(self.out, args[position], share)
            }),
        }
    }
}

impl Writer {
    /// The running adjoint of an array, with the weight of a part that was read added in place.
    pub fn added_at(&mut self, op: &Indexing, args: &[Value], running: Change, weight: Value) -> Value {
        let (array, indices) = (self.spelled(running, args[0]), &args[1..]);
        match op {
            Indexing::Read(subscripts) => {
                let earlier =
                    running.and_then(|it| self.read(it, subscripts, indices, self.ty(weight).clone()));
                let part = self.add(earlier, Some(weight)).unwrap_or(weight);
                self.apply(Indexing::Update(subscripts.clone()), &[&[array], indices, &[part]].concat())
            }
            &Indexing::Gather(axis) => self.apply(Indexing::ScatterAdd(axis), &[array, indices[0], weight]),
            _ => unreachable!("{op:?} reads nothing"),
        }
    }

    /// What the weight of a linear step's result owes to one operand.
    fn share(&mut self, step: &Instr, position: usize, weight: Value) -> Change {
        let (args, ty) = (&step.args[..], self.ty(step.args[position]).clone());
        let mut replaced = args.to_vec();
        replaced[position] = weight;
        let share = match &step.op {
            Op::Map(Primitive::Scale) | Op::Calculus(Calculus::Weigh)
                if ty.is_scalar() && self.is_identity(args[1]) =>
            {
                self.apply(Arrange::Diagonal, &[weight])
            }
            Op::Map(Primitive::Add) => weight,
            Op::Map(Primitive::Subtract) if position == 0 => weight,
            Op::Map(Primitive::Subtract) => self.each(Primitive::Negate, &[weight]),
            Op::Map(Primitive::Scale) => self.each(Primitive::Multiply, &replaced),
            Op::Map(_) | Op::Calculus(Calculus::Weigh) => self.each(step.op.clone(), &replaced),
            Op::Select => {
                replaced[3 - position] = self.number(ty.element, 0.0);
                self.each(Op::Select, &replaced)
            }
            Op::Convert => self.convert(weight, ty.element),
            Op::Calculus(op) => self.apply(*op, &[weight]),
            Op::Arrange(Arrange::Pack) => return self.element(weight, position),
            Op::Arrange(op) => self.unarranged(*op, step, position, weight),
            Op::Index(op) => return self.overwritten_share(op, step, position, weight),
            Op::Reduce(reduce) => self.spread(weight, reduce.axis, &ty.shape),
            Op::Order(Ordering::Cumsum, _) if ty.shape.rank() == 1 && !self.is_transformed => {
                self.sums_from_end(weight)
            }
            &Op::Order(Ordering::Cumsum, axis) => {
                let length = ty.shape.dims[axis].bound();
                let range = [self.index(0), self.index(length)];
                let backward = self.indices(length, |this, index| this.mirrored(index, range[0], range[1]));
                let flipped = self.apply(Indexing::Gather(axis), &[weight, backward]);
                let sums = self.apply(step.op.clone(), &[flipped]);
                self.apply(Indexing::Gather(axis), &[sums, backward])
            }
            Op::Linear(op) => {
                replaced[1 - position] = self.transposed(args[1 - position]);
                match op {
                    Linear::Product(_) if self.ty(weight).is_scalar() => {
                        self.each(Primitive::Multiply, &replaced)
                    }
                    _ => self.apply(*op, &replaced),
                }
            }
            op => unreachable!("{op:?} is not linear"),
        };
        // A scalar operand of an element-wise step met every element.
        Some(if ty.is_scalar() { self.sum(share, None) } else { share })
    }

    /// The running sums of a vector, backward. Like `cumsum`, it carries the rounding errors along in f64.
    fn sums_from_end(&mut self, vector: Value) -> Value {
        use Primitive::{Add, Subtract};
        let (ty, zero) = (self.ty(vector).clone(), self.number(Element::F64, 0.0));
        let range = [self.index(0), self.index(ty.shape.elements())];
        let starts = [self.zero(ty.clone()), zero, zero];
        let (pass, carried) = self.begin_for(&starts);
        let (index, before) = (self.mirrored(pass, range[0], range[1]), carried[1]);
        let term = self.part_at(vector, 0, &[index], Shape::scalar());
        let term = self.convert(term, Element::F64);
        let total = self.binary(Add, before, term);
        let added = self.binary(Subtract, total, before);
        let kept = self.binary(Subtract, total, added);
        let losses = [self.binary(Subtract, before, kept), self.binary(Subtract, term, added)];
        let lost = self.apply(Add, &losses);
        let error = self.binary(Add, carried[2], lost);
        let is_number = self.apply(Op::Compare(Comparison::Equal), &[error, error]);
        let correction = self.only_where(is_number, error);
        let sum = self.binary(Add, total, correction);
        let sum = self.convert(sum, ty.element);
        let next = vec![self.with_part_at(carried[0], 0, index, sum), total, error];
        self.end_for(range, &starts, (pass, carried), next)[0]
    }

    fn unarranged(&mut self, op: Arrange, step: &Instr, position: usize, weight: Value) -> Value {
        let ty = self.ty(step.args[position]).clone();
        match op {
            Arrange::Transpose => self.transposed(weight),
            Arrange::Reshape => self.reshaped(weight, &ty.shape),
            Arrange::Broadcast => {
                let (from, mut total) = (ty.shape.aligned(), weight);
                if ty.shape.elements() == 1 {
                    total = self.sum(total, None);
                } else if !self.shape(weight).is_row {
                    for axis in (0..self.shape(weight).rank()).rev() {
                        if from.get(axis).is_none_or(|dim| *dim == Dim::ONE) {
                            total = self.sum(total, Some(axis));
                        }
                    }
                }
                self.reshaped(total, &ty.shape)
            }
            Arrange::Diagonal => {
                let square = self.apply(Arrange::DiagonalMatrix, &[weight]);
                if ty.shape.is_square() {
                    return square;
                }
                let (zeros, start) = (self.zero(ty), self.index(0));
                self.apply(Indexing::Update([Subscript::Slice; 2][..].into()), &[zeros, start, start, square])
            }
            Arrange::DiagonalMatrix => self.apply(Arrange::Diagonal, &[weight]),
            Arrange::Concat(axis) => {
                let start =
                    step.args[..position].iter().map(|&part| self.shape(part).dims[axis].bound()).sum();
                self.block(weight, axis, start, ty.shape)
            }
            Arrange::Tril | Arrange::Triu => self.apply(op, &[weight]),
            _ => unreachable!("no rule applies {op:?} to a change"),
        }
    }

    /// The share of the array that is updated, or of the new part.
    fn overwritten_share(&mut self, op: &Indexing, step: &Instr, position: usize, weight: Value) -> Change {
        let (&part, indices) = step.args[1..].split_last().expect("there is a new part");
        Some(match (op, position) {
            (Indexing::ScatterAdd(_), 0) => weight,
            (_, 0) => {
                let zeros = self.spelled(None, part);
                self.apply(op.clone(), &[&[weight], indices, &[zeros]].concat())
            }
            (Indexing::Update(subscripts), _) => {
                return self.read(weight, subscripts, indices, self.ty(part).clone());
            }
            (&Indexing::ScatterAdd(axis), _) => self.apply(Indexing::Gather(axis), &[weight, indices[0]]),
            (&Indexing::Scatter(axis), _) => {
                let gathered = self.apply(Indexing::Gather(axis), &[weight, indices[0]]);
                let wins = self.last_occurrences(indices[0], self.shape(weight).dims[axis].clone());
                let shape = self.shape(gathered).clone();
                let dims =
                    (0..shape.rank()).map(|it| if it == axis { shape.dims[it].clone() } else { Dim::ONE });
                let wins = self.reshape(wins, Shape { is_row: shape.is_row, ..Shape::new(dims) });
                let wins = self.broadcast(wins, shape);
                self.only_where(wins, gathered)
            }
            _ => unreachable!("{op:?} updates nothing"),
        })
    }

    /// Whether each index, all of which are below `length`, is the last with its value.
    fn last_occurrences(&mut self, indices: Value, length: Dim) -> Value {
        let positions = self.indices(self.shape(indices).elements(), |_, position| position);
        let owners = self.zero(Type { element: Element::Int, shape: Shape::new([length]) });
        let owners = self.apply(Indexing::Scatter(0), &[owners, indices, positions]);
        let winners = self.apply(Indexing::Gather(0), &[owners, indices]);
        self.apply(Op::Compare(Comparison::Equal), &[winners, positions])
    }
}

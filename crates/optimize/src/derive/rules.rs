//! The forward rules of the operations that have no regions, linear algebra apart.
//!
//! Invariant: a rule applies to changes only operations that are linear, and that `transpose` knows.

use super::activity::{Zeros, has_derivative, picked};
use super::writer::{Change, Writer};
use super::{Outcome, refusal};
use ir::ops::{
    Arrange, Calculus, Factor, Indexing, Ordering, Primitive, RealRule, Reduce, Reduction, Tape, Term,
};
use ir::{Comparison, Element, ExitKind, Instr, Layout, Op, Shape, Value};

/// A part of a slope. Constants are folded, so that the slope of `x ^ 2` is no call of `pow`.
#[derive(Clone, Copy)]
enum Folded {
    Number(f64),
    Value(Value),
}

impl Writer {
    /// The changes of the results, given those of the operands. Only the `wanted` ones need be right.
    pub fn changes(&mut self, instr: &Instr, given: &[Change], wanted: &[bool]) -> Outcome<Vec<Change>> {
        let (args, ty) = (&instr.args[..], self.ty(instr.results[0]).clone());
        let change = match &instr.op {
            op if op.is_alias() => given[0],
            Op::Calculus(Calculus::InDomain(_)) => given[0],
            Op::Map(primitive) => self.mapped(*primitive, instr, given),
            Op::Convert => given[0].map(|change| self.convert(change, ty.element)),
            Op::Select => {
                let [then, otherwise] =
                    [1, 2].map(|at| given[at].unwrap_or_else(|| self.number(ty.element, 0.0)));
                Some(self.each(Op::Select, &[args[0], then, otherwise]))
            }
            Op::Calculus(Calculus::Weigh) => {
                let first = given[0].map(|change| self.each(Calculus::Weigh, &[change, args[1]]));
                let second = given[1].map(|change| self.each(Calculus::Weigh, &[args[0], change]));
                self.add(first, second)
            }
            Op::Arrange(Arrange::Pack) => Some(self.pack(given, ty.clone())),
            Op::Index(Indexing::Read(subscripts)) => {
                given[0].and_then(|change| self.read(change, subscripts, &args[1..], ty.clone()))
            }
            Op::Reduce(reduce) if reduce.reduction != Reduction::Sum => {
                given[0].map(|change| self.reduced(*reduce, instr, change))
            }
            Op::Order(Ordering::Sort, axis) => given[0].map(|change| self.sorted(args[0], *axis, change)),
            Op::Arrange(_) | Op::Index(_) | Op::Reduce(_) | Op::Order(..) | Op::Calculus(_) => {
                let operand = |(&arg, &change): (&Value, &Change)| {
                    if self.ty(arg).element.is_real() { self.spelled(change, arg) } else { arg }
                };
                let operands: Vec<Value> = args.iter().zip(given).map(operand).collect();
                Some(self.typed(instr.op.clone(), &operands, ty.clone()))
            }
            Op::Linear(op) => return Ok(self.matrix_changes(*op, instr, given, wanted)),
            Op::Tape(op) => return Ok(self.taped(*op, instr, given)),
            _ => {
                return Err(refusal(
                    instr.span,
                    "cannot differentiate through this function, which the run chooses",
                ));
            }
        };
        Ok(vec![change.map(|change| self.fill(change, &ty.shape))])
    }

    fn mapped(&mut self, primitive: Primitive, instr: &Instr, given: &[Change]) -> Change {
        self.note_tangent(instr, given);
        let mut total = None;
        let is_polynomial = primitive == Primitive::Power
            && given[1].is_none()
            && self.constant(instr.args[1]).is_some_and(|exponent| exponent >= 1.0);
        for (mut slope, change) in (primitive.definition().slopes)().into_iter().zip(given) {
            let Some(mut change) = *change else { continue };
            if let (Factor::Steep(term), true) = (&slope.factor, is_polynomial) {
                slope.factor = Factor::Times(term.clone());
            }
            if let Some(condition) = &slope.only_where {
                let condition = self.term(condition, instr);
                change = self.only_where(condition, change);
            }
            let (Factor::Times(term) | Factor::Steep(term) | Factor::Over(term)) = &slope.factor;
            let factor = self.folded(term, instr);
            change = match (factor, &slope.factor) {
                (Folded::Number(1.0), _) => change,
                (Folded::Number(-1.0), _) => {
                    total = self.subtract(total, Some(change));
                    continue;
                }
                _ => self.sloped(change, factor, &slope.factor),
            };
            total = self.add(total, Some(change));
        }
        total
    }

    fn sloped(&mut self, change: Value, factor: Folded, kind: &Factor) -> Value {
        let is_regular = matches!(factor, Folded::Number(number) if number.is_normal());
        let factor = self.unfolded(factor, change);
        match kind {
            Factor::Over(_) if is_regular || self.zeros == Zeros::Incidental => {
                self.each(Primitive::Divide, &[change, factor])
            }
            Factor::Over(_) => {
                let one = self.number_like(change, 1.0);
                let reciprocal = self.each(Primitive::Divide, &[one, factor]);
                self.times(change, reciprocal, Zeros::Unread)
            }
            _ if is_regular => self.each(Primitive::Multiply, &[change, factor]),
            Factor::Times(_) => self.times(change, factor, Zeros::Masked),
            Factor::Steep(_) => self.times(change, factor, Zeros::Unread),
        }
    }

    fn term(&mut self, term: &Term, instr: &Instr) -> Value {
        let folded = self.folded(term, instr);
        self.unfolded(folded, instr.result())
    }

    fn unfolded(&mut self, folded: Folded, like: Value) -> Value {
        match folded {
            Folded::Number(number) => self.number_like(like, number),
            Folded::Value(value) => value,
        }
    }

    fn folded(&mut self, term: &Term, instr: &Instr) -> Folded {
        let (op, terms) = match term {
            Term::Number(number) => return Folded::Number(*number),
            Term::Result => return Folded::Value(instr.result()),
            Term::Operand(position) => {
                let arg = instr.args[*position];
                return self.constant(arg).map_or(Folded::Value(arg), Folded::Number);
            }
            Term::Apply(op, terms) => (op, terms),
        };
        let parts: Vec<Folded> = terms.iter().map(|term| self.folded(term, instr)).collect();
        let op = match (op, &parts[..]) {
            (Op::Map(Primitive::Power), &[base, Folded::Number(1.0)]) => return base,
            (Op::Calculus(Calculus::InDomain(_)), &[Folded::Value(arg)]) if self.range(arg).low >= 0.0 => {
                return Folded::Value(arg);
            }
            (Op::Map(primitive), &[Folded::Number(a), Folded::Number(b)])
                if let Some(RealRule::Formula(formula, _)) = primitive.definition().real =>
            {
                return Folded::Number(formula(a, b));
            }
            (Op::Calculus(Calculus::Weigh), &[Folded::Number(weight), _]) if weight != 0.0 => {
                Primitive::Multiply.into()
            }
            _ => op.clone(),
        };
        let operands: Vec<Value> =
            parts.into_iter().map(|part| self.unfolded(part, instr.result())).collect();
        Folded::Value(self.each(op, &operands))
    }

    /// A product, or an extreme. Elements that tie for an extreme share it equally.
    fn reduced(&mut self, Reduce { reduction, axis }: Reduce, instr: &Instr, change: Value) -> Value {
        let (operand, shape) = (instr.args[0], self.shape(instr.args[0]).clone());
        if reduction == Reduction::Prod {
            let others = self.other_products(operand, axis, instr.result());
            let terms = self.times(change, others, Zeros::Masked);
            return self.sum(terms, axis);
        }
        let extreme = self.spread(instr.result(), axis, &shape);
        let is_extreme = self.each(Op::Compare(Comparison::Equal), &[operand, extreme]);
        let element = self.ty(operand).element;
        let ties = self.convert(is_extreme, element);
        let (ties, chosen) = (self.sum(ties, axis), self.only_where(is_extreme, change));
        let total = self.sum(chosen, axis);
        self.each(Primitive::Divide, &[total, ties])
    }

    /// For each element, the product of the others: a quotient, unless a product is 0 or out of range.
    fn other_products(&mut self, array: Value, axis: Option<usize>, products: Value) -> Value {
        let (ty, sizes) = (self.ty(array).clone(), self.apply(Primitive::Abs, &[products]));
        let least = if ty.element == Element::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let tests = [(Comparison::GreaterOrEqual, least), (Comparison::Less, f64::INFINITY)];
        let tests = tests.map(|(comparison, bound)| self.compare_with(comparison, sizes, bound));
        let is_normal = self.apply(Primitive::BitAnd, &tests);
        let counts = self.convert(is_normal, ty.element);
        let (count, all) = (self.sum(counts, None), self.shape(products).elements() as f64);
        let all_normal = self.compare_with(Comparison::Equal, count, all);

        self.open();
        let products = self.spread(products, axis, &ty.shape);
        let quotients = self.each(Primitive::Divide, &[products, array]);
        let dividing = self.close(Vec::new(), ExitKind::Yield, vec![quotients]);
        self.open();
        let lanes = if axis.is_some() { ty.shape.clone() } else { Shape::new([ty.shape.count()]) };
        let lanes = self.reshaped(array, &lanes);
        let sides = [false, true].map(|backward| self.earlier_products(lanes, axis.unwrap_or(0), backward));
        let others = self.each(Primitive::Multiply, &sides);
        let others = self.reshaped(others, &ty.shape);
        let multiplying = self.close(Vec::new(), ExitKind::Yield, vec![others]);
        self.emit(Op::If, &[all_normal], &[ty], vec![dividing, multiplying])[0]
    }

    /// For each element, the product of those before it. Nothing divides, so a zero is no special case.
    fn earlier_products(&mut self, array: Value, axis: usize, backward: bool) -> Value {
        let ty = self.ty(array).clone();
        let (length, lane) = (ty.shape.dims[axis].bound(), ty.shape.without_axis(axis));
        let one = self.number(ty.element, 1.0);
        let starts = [self.zero(ty), self.fill(one, &lane)];
        let range = [self.index(0), self.index(length)];
        let (pass, carried) = self.begin_for(&starts);
        let index = if backward { self.mirrored(pass, range[0], range[1]) } else { pass };
        let (products, factor) = (
            self.with_part_at(carried[0], axis, index, carried[1]),
            self.part_at(array, axis, &[index], lane),
        );
        let next = vec![products, self.each(Primitive::Multiply, &[carried[1], factor])];
        self.end_for(range, &starts, (pass, carried), next)[0]
    }

    /// The change, in the order that sorts the array along an axis.
    fn sorted(&mut self, array: Value, axis: usize, change: Value) -> Value {
        let (shape, (_, length, after)) =
            (self.shape(array).clone(), Layout::of(self.ty(array)).around(axis));
        let flat = Shape::new([shape.count()]);
        let order = self.apply(Op::Order(Ordering::Argsort, axis), &[array]);
        let order = self.reshaped(order, &flat);
        let sources = self.indices(flat.elements(), |this, position| {
            let (length, after) = (this.index(length), this.index(after));
            let own = this.binary(Primitive::Quot, position, after);
            let own = this.binary(Primitive::Rem, own, length);
            let source = this.part_at(order, 0, &[position], Shape::scalar());
            let steps = this.binary(Primitive::Subtract, source, own);
            let distance = this.binary(Primitive::Multiply, steps, after);
            this.binary(Primitive::Add, position, distance)
        });
        let change = self.reshaped(change, &flat);
        let moved = self.apply(Indexing::Gather(0), &[change, sources]);
        self.reshaped(moved, &shape)
    }

    /// The change of a tape is a tape of changes. It has one for every real, so that both ends agree.
    fn taped(&mut self, op: Tape, instr: &Instr, given: &[Change]) -> Vec<Change> {
        let record = if op == Tape::Push { &instr.args[..] } else { &instr.results[..] };
        let mask: Vec<bool> = record.iter().map(|&value| has_derivative(self.ty(value))).collect();
        if op == Tape::Push {
            let changes = picked(given, &mask).into_iter().zip(picked(record, &mask));
            let operands: Vec<Value> = changes.map(|(change, like)| self.spelled(change, like)).collect();
            return vec![Some(self.apply(Tape::Push, &operands))];
        }
        let tape = given[0].unwrap_or_else(|| self.zero(ir::Type::scalar(Element::Tape)));
        let mut popped = self.pop(tape, &picked(record, &mask)[1..]).into_iter();
        mask.into_iter().map(|has_change| if has_change { popped.next() } else { None }).collect()
    }
}

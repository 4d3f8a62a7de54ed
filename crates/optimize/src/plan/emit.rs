//! Turns a plan into products, solves and scalings. No transpose or diagonal matrix is made on the way.

use super::search::{Plan, Step, is_solid};
use super::{Computed, Planner};
use crate::chain::{Factor, Kind, Scaling, flipped};
use ir::ops::{Arrange, Linear, Primitive, Product, Substitution};
use ir::{Element, ExitKind, Op, Shape, Type, Value};
use runtime::linalg::{Accumulate, Method, Step as Solving};
use std::ops::Range;

impl Planner<'_, '_> {
    pub(super) fn evaluate(&mut self, plan: &Plan) -> Computed {
        self.note_chain(&plan.chain);
        let mut computed = self.stretch(plan, plan.all());
        computed.value = self.scaled(computed.value, &plan.chain.scalings);
        computed
    }

    pub(super) fn scaled(&mut self, value: Value, scalings: &[Scaling]) -> Value {
        scalings.iter().rev().fold(value, |value, scaling| match *scaling {
            Scaling::Times(scalar) => {
                let scalar = self.demand(scalar);
                self.times(scalar, value)
            }
            Scaling::Over(scalar) => {
                let scalar = self.demand(scalar);
                self.apply(Primitive::Divide, &[value, scalar])
            }
            Scaling::Negate => self.apply(Primitive::Negate, &[value]),
        })
    }

    fn times(&mut self, scalar: Value, value: Value) -> Value {
        let primitive =
            if self.builder.ty(value).is_scalar() { Primitive::Multiply } else { Primitive::Scale };
        self.apply(primitive, &[scalar, value])
    }

    pub(super) fn stretch(&mut self, plan: &Plan, Range { start, end }: Range<usize>) -> Computed {
        let factors = &plan.chain.factors[start..end];
        let turned = flipped(factors);
        let known = self.products.get(factors).copied();
        if let Some(known) = known.or_else(|| self.products.get(&turned).map(|known| known.flipped_if(true)))
        {
            self.note_reused(factors);
            return known;
        }
        let computed = match plan.at(start..end).1 {
            Step::Whole => return self.formed(factors[0]),
            Step::Product { left_end, right_start }
                if (left_end, right_start) == (start + 1, start + 1) && self.goes_on_into(plan, factors) =>
            {
                let rest = self.stretch(plan, start + 1..end);
                self.continued(factors[0], rest)
            }
            Step::Product { .. } => self.product(plan, start..end, None),
            Step::ActLeft => {
                let operand = self.stretch(plan, start + 1..end);
                self.act(factors[0], &factors[1..], operand)
            }
            Step::ActRight => {
                let operand = self.stretch(plan, start..end - 1).flipped_if(true);
                self.act(turned[0], &turned[1..], operand).flipped_if(true)
            }
        };
        if is_solid(factors) {
            self.products.insert(factors.to_vec(), computed);
        }
        computed
    }

    /// Whether the first factor is the start of a very long chain, which the rest is narrow enough to pass through cheaply.
    fn goes_on_into(&self, plan: &Plan, factors: &[Factor]) -> bool {
        let first = factors[0];
        plan.chain.cut_off.contains(&first.value)
            && first.kind == Kind::Dense
            && !first.symmetric
            && self.is_pending(first.value)
            && self.builder.shape(first.value).rank() == 2
            && self.sizes(factors).1 < self.sizes(&[first]).0
    }

    /// Opens a product that was cut off, and plans it together with what follows it.
    fn continued(&mut self, product: Factor, rest: Computed) -> Computed {
        let mut chain = self.algebra(|algebra| algebra.chain(product.value, false));
        if product.transposed {
            chain.factors = flipped(&chain.factors);
        }
        let last =
            Factor { value: rest.value, kind: Kind::Dense, transposed: rest.transposed, symmetric: false };
        let plan = self.search(chain.between(&[], &[last]));
        self.evaluate(&plan)
    }

    /// Emits a stretch whose step is a product, perhaps onto an addend.
    pub(super) fn product(
        &mut self,
        plan: &Plan,
        stretch: Range<usize>,
        onto: Option<(Value, Accumulate)>,
    ) -> Computed {
        let Step::Product { left_end, right_start } = plan.at(stretch.clone()).1 else {
            unreachable!("a product")
        };
        let (factors, symmetric) =
            (&plan.chain.factors, self.is_symmetric(&plan.chain.factors[stretch.clone()]));
        let mut form =
            self.form(&factors[stretch.start..left_end], &factors[right_start..stretch.end], symmetric);
        self.note_product(plan, [stretch.start, left_end, stretch.end], form);
        let (left, right) =
            (self.stretch(plan, stretch.start..left_end), self.stretch(plan, right_start..stretch.end));
        for (scalar, other) in [(left, right), (right, left)] {
            if self.builder.ty(scalar.value).is_scalar() && onto.is_none() {
                return Computed { value: self.times(scalar.value, other.value), ..other };
            }
        }
        let is_outer = self.algebra(|algebra| algebra.shape(factors[left_end - 1]).sides().1.is_none());
        let (rows, columns) = self.sizes(&factors[stretch]);
        if is_outer && onto.is_none() && rows * columns > ir::SMALL_ELEMENTS as f64 {
            return Computed { value: self.outer_product(left, right), transposed: false, symmetric };
        }
        let weights = self.weights(factors, left_end, right_start);
        form.accumulate = onto.map_or(Accumulate::Replace, |(_, accumulate)| accumulate);
        let product =
            Product { transposed: [left.transposed, right.transposed], weighted: weights.is_some(), form };
        let args: Vec<Value> =
            [left.value, right.value].into_iter().chain(weights).chain(onto.map(|it| it.0)).collect();
        Computed { value: self.apply(Linear::Product(product), &args), transposed: false, symmetric }
    }

    /// As element-wise work, it fuses with what reads it and need not be stored.
    fn outer_product(&mut self, column: Computed, row: Computed) -> Value {
        let sides = [column, row].map(|side| self.oriented(side));
        let shape = Shape::new(sides.map(|side| self.builder.shape(side).count()));
        let stretched = sides.map(|side| {
            let stretched = self.builder.broadcast(side, shape.clone());
            self.note_alias(stretched, side);
            stretched
        });
        self.apply(Primitive::Multiply, &stretched)
    }

    /// The diagonal that stands between two stretches: a factor, or the signs inside an inverse.
    pub(super) fn weights(
        &mut self,
        factors: &[Factor],
        left_end: usize,
        right_start: usize,
    ) -> Option<Value> {
        let last = factors[left_end - 1];
        if right_start > left_end {
            Some(self.diagonal(factors[left_end].value))
        } else if last.opens_pair() && last.kind == Kind::Half(Method::Symmetric) {
            let factorization = self.factorization(last.value, Method::Symmetric);
            Some(self.apply(Linear::Signs, &[factorization]))
        } else {
            None
        }
    }

    /// One factor, or the inverse that it is the first half of, as a matrix in memory.
    fn formed(&mut self, factor: Factor) -> Computed {
        let (value, symmetric) = match factor.kind {
            Kind::Power(_) if self.is_pending(factor.value) => {
                let node = self.context.definitions.get(factor.value).expect("a power");
                let base = self.demand(node.args[0]);
                (self.apply(Linear::Power, &[base, node.args[1]]), false)
            }
            Kind::Dense | Kind::Diagonal | Kind::Shifted | Kind::Power(_) => {
                (self.demand(factor.value), factor.symmetric)
            }
            Kind::InverseDiagonal => {
                let entries = self.diagonal_entries(&[factor], &[], self.builder.ty(factor.value).element);
                (self.diagonal_matrix(entries, factor.value), true)
            }
            Kind::Inverse(method) | Kind::Half(method) => {
                let factorization = self.factorization(factor.value, method);
                self.note_method(factor.value, method, false);
                (self.apply(Linear::Invert(method), &[factorization]), factor.opens_pair())
            }
        };
        Computed { value, transposed: false, symmetric }.flipped_if(factor.transposed)
    }

    /// Multiplies `operand`, which is the product of `rest`, from the left by a factor that is never formed.
    fn act(&mut self, factor: Factor, rest: &[Factor], operand: Computed) -> Computed {
        let value = match factor.kind {
            Kind::Diagonal | Kind::InverseDiagonal => {
                self.note_diagonal(factor.value);
                let is_inverse = factor.kind == Kind::InverseDiagonal;
                let entries =
                    if is_inverse { self.divisors(factor.value) } else { self.entries_of(factor.value) };
                let entries = self.along_rows(entries, operand);
                self.apply(
                    if is_inverse { Primitive::Divide } else { Primitive::Multiply },
                    &[operand.value, entries],
                )
            }
            Kind::Inverse(method) | Kind::Half(method) => {
                let step = match (factor.kind, factor.transposed) {
                    (Kind::Half(_), false) => Solving::Forward,
                    (Kind::Half(_), true) => Solving::Backward,
                    (_, false) => Solving::Whole,
                    (_, true) => Solving::WholeTransposed,
                };
                let factorization = self.factorization(factor.value, method);
                self.note_method(factor.value, method, true);
                let solve = Substitution { method, step, transposed: operand.transposed };
                self.apply(Linear::Substitute(solve), &[factorization, operand.value])
            }
            Kind::Power(exponent) => {
                return Computed::plain(self.repeated_product(factor, exponent, operand));
            }
            Kind::Shifted => return self.multiplied_out(factor, rest),
            Kind::Dense => unreachable!("a dense factor takes part in products"),
        };
        Computed { value, transposed: operand.transposed, symmetric: false }
    }

    /// Stretches a scalar, or a vector with an entry for each of the operand's rows, to how the operand is stored.
    pub(super) fn along_rows(&mut self, entries: Value, operand: Computed) -> Value {
        if self.builder.ty(entries).is_scalar() {
            return entries;
        }
        let lined_up = self.oriented(Computed::plain(entries).flipped_if(operand.transposed));
        let stretched = self.builder.broadcast(lined_up, self.builder.shape(operand.value).clone());
        self.note_alias(stretched, lined_up);
        stretched
    }

    fn repeated_product(&mut self, power: Factor, exponent: i64, operand: Computed) -> Value {
        let base = self.demand(self.context.definitions.get(power.value).expect("a power").args[0]);
        let start = self.oriented(operand);
        let (ty, bounds) =
            (self.builder.ty(start).clone(), [0, exponent].map(|bound| self.builder.int(bound)));
        let params = self.builder.fresh(&[Type::scalar(Element::Int), ty.clone()]);
        self.builder.open();
        let product = Product { transposed: [power.transposed, false], ..Product::default() };
        let next = self.builder.apply(Linear::Product(product), &[base, params[1]]);
        let body = self.builder.close(params, ExitKind::Continue(0), vec![next]);
        let result = self.builder.emit(Op::For, &[bounds[0], bounds[1], start], &[ty], vec![body])[0];
        self.note_repeated(base, exponent, start, result);
        result
    }

    pub(super) fn factorization(&mut self, matrix: Value, method: Method) -> Value {
        if let Some(&known) = self.factorizations.get(&(matrix, method)) {
            return known;
        }
        let concrete = self.demand(matrix);
        if matches!(method, Method::Lower | Method::Upper) {
            return concrete;
        }
        let factorization = self.apply(Linear::Factor(method), &[concrete]);
        self.note_factorization(factorization, matrix);
        self.factorizations.insert((matrix, method), factorization);
        factorization
    }

    pub(super) fn log_determinant(&mut self, matrix: Value) -> Value {
        let matrix = self.algebra(|algebra| algebra.untransposed(matrix).0);
        let method = self.context.facts[matrix].method();
        let factorization = self.factorization(matrix, method);
        self.note_method(matrix, method, false);
        self.apply(Linear::LogdetOfFactors(method), &[factorization])
    }

    /// A matrix shaped like `like`, with a scalar or a vector on its diagonal.
    pub(super) fn diagonal_matrix(&mut self, entries: Value, like: Value) -> Value {
        let entries = self.builder.broadcast(entries, Shape::new([self.builder.shape(like).dims[0].clone()]));
        self.apply(Arrange::DiagonalMatrix, &[entries])
    }
}

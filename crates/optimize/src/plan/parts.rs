//! Only the part of a matrix expression that is asked for: its diagonal, its trace, or its sums.

use super::search::{Plan, is_solid};
use super::{Computed, Planner};
use crate::chain::{Chain, Factor, Kind, Scaling};
use ir::ops::{Arrange, Primitive, Reduce, Reduction};
use ir::{Comparison, Element, Op, Shape, Trap, Value};

const TOTAL: Reduce = Reduce { reduction: Reduction::Sum, axis: None };

impl Planner<'_, '_> {
    /// A matrix's diagonal, as a vector.
    pub(super) fn diagonal(&mut self, matrix: Value) -> Value {
        let shape = self.builder.shape(matrix).clone();
        let entries = self.entries_of(matrix);
        let (rows, columns) = shape.matrix_sizes();
        self.builder.broadcast(entries, Shape::of_sizes(&[rows.min(columns)]))
    }

    /// A matrix's diagonal: a vector, or a scalar if all its entries are that.
    pub(super) fn entries_of(&mut self, matrix: Value) -> Value {
        let (definitions, element) = (self.context.definitions, self.builder.ty(matrix).element);
        let is_open = self.is_pending(matrix) || self.context.facts[matrix].is_diagonal();
        match definitions.get(matrix).filter(|_| is_open).map(|node| (&node.op, &node.args)) {
            None => {}
            Some((Op::Arrange(Arrange::DiagonalMatrix), args)) if !self.builder.shape(args[0]).is_row => {
                return self.demand(args[0]);
            }
            Some((op @ Op::Map(Primitive::Add | Primitive::Subtract), args)) => {
                let entries = [args[0], args[1]].map(|arg| {
                    if self.builder.ty(arg).is_scalar() { self.demand(arg) } else { self.entries_of(arg) }
                });
                return self.apply(op.clone(), &entries);
            }
            Some(_) => {
                let chain = self.algebra(|algebra| algebra.chain(matrix, true));
                let is_diagonal = |it: &Factor| {
                    matches!(it.kind, Kind::Diagonal | Kind::InverseDiagonal) && it.value != matrix
                };
                if chain.factors.iter().all(is_diagonal) {
                    return self.diagonal_entries(&chain.factors, &chain.scalings, element);
                }
                let plan = self.search(chain);
                if let Some((_, split)) =
                    self.cheapest_diagonal(&plan).filter(|_| self.builder.shape(matrix).is_square())
                {
                    return self.diagonal_of_product(&plan, split);
                }
            }
        }
        let formed = self.demand(matrix);
        self.apply(Arrange::Diagonal, &[formed])
    }

    pub(super) fn diagonal_entries(
        &mut self,
        factors: &[Factor],
        scalings: &[Scaling],
        element: Element,
    ) -> Value {
        let mut entries = None;
        for factor in factors {
            let is_inverse = factor.kind == Kind::InverseDiagonal;
            let next = if is_inverse { self.divisors(factor.value) } else { self.entries_of(factor.value) };
            let so_far = entries.or_else(|| is_inverse.then(|| self.one(element)));
            let primitive = if is_inverse { Primitive::Divide } else { Primitive::Multiply };
            entries = Some(so_far.map_or(next, |so_far| self.apply(primitive, &[so_far, next])));
        }
        match (entries, scalings) {
            (None, [Scaling::Times(scalar)]) => self.demand(*scalar),
            _ => {
                let entries = entries.unwrap_or_else(|| self.one(element));
                self.scaled(entries, scalings)
            }
        }
    }

    fn one(&mut self, element: Element) -> Value {
        let one = self.builder.number(element, 1.0);
        self.note_text(one, || "1".into());
        one
    }

    /// The entries of a diagonal matrix, checked to hold no zero.
    pub(super) fn divisors(&mut self, matrix: Value) -> Value {
        let (entries, size) = (self.diagonal(matrix), self.builder.shape(matrix).matrix_sizes().0);
        let builder = &mut self.builder;
        let is_zero = builder.compare_with(Comparison::Equal, entries, 0.0);
        let zeros = builder.convert(is_zero, Element::F64);
        let count = builder.apply(TOTAL, &[zeros]);
        let is_singular = builder.compare_with(Comparison::Greater, count, 0.0);
        builder.open();
        let pivot = builder.apply(Reduce { reduction: Reduction::Argmax, axis: None }, &[zeros]);
        let args = [builder.number(Element::Bool, 0.0), pivot, builder.int(size as i64)];
        builder.effect(Op::Check(Trap::Singular), &args);
        let failing = builder.close(Vec::new(), ir::ExitKind::Yield, Vec::new());
        builder.emit(Op::If, &[is_singular], &[], vec![failing, Default::default()]);
        entries
    }

    /// The cost and the split of the cheapest way to get the diagonal alone, if it beats the whole product.
    fn cheapest_diagonal(&self, plan: &Plan) -> Option<(f64, usize)> {
        let (factors, count) = (&plan.chain.factors, plan.chain.factors.len());
        let splits = (1..count).filter(|&split| is_solid(&factors[..split]) && is_solid(&factors[split..]));
        let costs = splits.map(|split| {
            let (rows, inner) = self.sizes(&factors[..split]);
            (
                plan.both(0..split, split..count)
                    + 2.0 * rows * inner * self.frequencies[self.depth(factors)],
                split,
            )
        });
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|(cost, _)| *cost < plan.at(plan.all()).0)
    }

    /// Entry `i` is row `i` of the left stretch times column `i` of the right one.
    fn diagonal_of_product(&mut self, plan: &Plan, split: usize) -> Value {
        self.note_chain(&plan.chain);
        self.note_part("only the diagonal of the product is needed");
        let (left, right) = (self.stretch(plan, 0..split), self.stretch(plan, split..plan.all().end));
        let is_outer = self.builder.shape(left.value).rank() == 1;
        let left = if is_outer { Computed::plain(self.oriented(left)) } else { left };
        let right = self.oriented(right.flipped_if(!left.transposed));
        let mut terms = self.apply(Primitive::Multiply, &[left.value, right]);
        if let Some(weights) = self.weights(&plan.chain.factors, split, split) {
            let weights = self.along_rows(weights, Computed::plain(terms).flipped_if(!left.transposed));
            terms = self.apply(Primitive::Multiply, &[terms, weights]);
        }
        let inner = Reduce { axis: Some(usize::from(!left.transposed)), ..TOTAL };
        let entries = if is_outer { terms } else { self.apply(inner, &[terms]) };
        self.scaled(entries, &plan.chain.scalings)
    }

    /// The sum of a deferred value, over everything or over an axis.
    pub(super) fn total(&mut self, operand: Value, reduce: Reduce) -> Value {
        let node = self.context.definitions.get(operand).expect("an instruction gives it");
        let shortcut = match node.op {
            Op::Arrange(Arrange::Diagonal) => self.rotated_trace(node.args[0]),
            _ => self.sum_as_product(operand, reduce.axis),
        };
        shortcut.unwrap_or_else(|| {
            let operand = self.demand(operand);
            self.apply(reduce, &[operand])
        })
    }

    /// The trace is the same for every rotation of the factors.
    fn rotated_trace(&mut self, matrix: Value) -> Option<Value> {
        const LONGEST_ROTATED: usize = 12;
        let chain = self.algebra(|algebra| algebra.chain(matrix, true));
        let factors = &chain.factors;
        if !self.is_pending(matrix)
            || !self.builder.shape(matrix).is_square()
            || factors.len() > LONGEST_ROTATED
        {
            return None;
        }
        let starts_matrix = |&at: &usize| {
            self.algebra(|algebra| algebra.shape(factors[at]).sides().0.is_some())
                && (at == 0 || !factors[at - 1].opens_pair())
        };
        let plans = (0..factors.len()).filter(starts_matrix).filter_map(|at| {
            let plan = self.search(Chain {
                factors: [&factors[at..], &factors[..at]].concat(),
                written: Vec::new(),
                ..chain.clone()
            });
            self.cheapest_diagonal(&plan).map(|(cost, split)| (cost, split, plan))
        });
        let (_, split, plan) = plans.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let entries = self.diagonal_of_product(&plan, split);
        Some(self.apply(TOTAL, &[entries]))
    }

    /// Summing along an axis is multiplying by ones, which the chain can do first.
    fn sum_as_product(&mut self, operand: Value, axis: Option<usize>) -> Option<Value> {
        let whole = self.search(self.algebra(|algebra| algebra.chain(operand, true)));
        let ty = self.builder.ty(operand).clone();
        if whole.chain.factors.len() < 2 {
            return None;
        }
        let axis = axis.filter(|_| ty.shape.rank() == 2);
        let (rows, columns) = ty.shape.sides();
        let [before, after] = [(rows, 0), (columns, 1)].map(|(side, position)| {
            let length = side.filter(|_| axis.is_none_or(|axis| axis == position))?;
            let ones = self.builder.typed(Arrange::Ones, &[], ty.with_shape(Shape::new([length.clone()])));
            self.note_text(ones, || format!("ones({length})"));
            Some(Factor { transposed: position == 0, ..Factor::dense(ones) })
        });
        let plan = self.search(whole.chain.between(before.as_slice(), after.as_slice()));
        // A plain sum is faster than a product with ones, so a small gain is none.
        (2.0 * plan.cost < whole.cost).then(|| {
            self.note_part("only sums of the product are needed");
            let sums = self.evaluate(&plan).flipped_if(axis == Some(0));
            self.oriented(sums)
        })
    }
}

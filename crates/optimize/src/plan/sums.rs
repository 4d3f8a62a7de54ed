//! Sums of chains: adding onto a diagonal, accumulating into a product, factoring and multiplying out.

use super::search::{ELEMENTWISE_WEIGHT, Plan, Step, is_solid};
use super::{Computed, Planner};
use crate::chain::{Chain, Factor, Scaling, flipped};
use crate::definitions::Node;
use ir::ops::{Arrange, Linear, Primitive};
use ir::{Op, Shape, Value};
use runtime::linalg::Accumulate;

/// The most terms that one common factor is sought in.
const MOST_TERMS: usize = 8;

impl Planner<'_, '_> {
    pub(super) fn sum(&mut self, value: Value, node: &Node) -> Computed {
        let is_difference = node.op == Op::Map(Primitive::Subtract);
        let facts = [0, 1].map(|side| self.context.facts[node.args[side]]);
        let symmetric = facts[0].symmetric && facts[1].symmetric;
        let Some(diagonal) = facts.iter().rposition(|facts| facts.is_diagonal()) else {
            if let Some(sum) = self.products_in(node).and_then(|terms| self.factored(&terms)) {
                return sum;
            }
            let terms = [self.term(node.args[0], false), self.term(node.args[1], is_difference)];
            let is_of_data = terms.iter().all(|term| term.factors.len() == 1);
            let sum = self.combined(terms, None);
            // `A + A'` is exactly symmetric as it stands.
            return Computed {
                symmetric: sum.symmetric || (is_of_data && self.context.facts[value].symmetric),
                ..sum
            };
        };
        self.note_diagonal(node.args[diagonal]);
        if facts[0].is_diagonal() && facts[1].is_diagonal() {
            let entries = self.entries_of(value);
            return Computed { value: self.diagonal_matrix(entries, value), transposed: false, symmetric };
        }
        let mut parts = [self.demand(node.args[1 - diagonal]), self.entries_of(node.args[diagonal])];
        if is_difference {
            parts[diagonal] = self.apply(Primitive::Negate, &[parts[diagonal]]);
        }
        Computed { value: self.apply(Arrange::AddDiagonal, &parts), transposed: false, symmetric }
    }

    /// An operand of a sum: its chain if it is a product that only the sum reads, and else itself.
    fn term(&self, value: Value, is_negated: bool) -> Chain {
        let chain = self
            .own_definition(value)
            .is_some_and(is_product)
            .then(|| self.best_plan(value).chain)
            .filter(|chain| chain.factors.len() > 1);
        let mut chain = chain.unwrap_or_else(|| {
            Chain::of(vec![Factor { symmetric: self.context.facts[value].symmetric, ..Factor::dense(value) }])
        });
        chain.scalings.extend(is_negated.then_some(Scaling::Negate));
        chain
    }

    /// The operation behind a value that is not computed yet and has one reader.
    fn own_definition(&self, value: Value) -> Option<&Node> {
        let is_own = self.is_pending(value) && !self.context.usage.shared.contains(value);
        self.context.definitions.get(value).filter(|_| is_own).map(|node| &**node)
    }

    /// The terms of a sum, and of the sums to its left as in `a + b - c`, if all are products.
    fn products_in(&self, sum: &Node) -> Option<Vec<Chain>> {
        let (mut terms, mut node) = (Vec::new(), sum);
        while terms.len() < MOST_TERMS - 1 {
            self.own_definition(node.args[1]).filter(|right| is_product(right))?;
            terms.push((node.args[1], node.op == Op::Map(Primitive::Subtract)));
            let left = self.own_definition(node.args[0])?;
            if is_product(left) {
                terms.push((node.args[0], false));
                let terms = terms.into_iter().rev();
                return Some(terms.map(|(value, is_negated)| self.term(value, is_negated)).collect());
            }
            node =
                Some(left).filter(|left| matches!(left.op, Op::Map(Primitive::Add | Primitive::Subtract)))?;
        }
        None
    }

    /// `(D - T) * rest` as `D * rest - T * rest`, where `rest` exists.
    pub(super) fn multiplied_out(&mut self, shifted: Factor, rest: &[Factor]) -> Computed {
        self.note_multiplied_out(shifted.value);
        let terms = self.algebra(|algebra| algebra.terms(shifted)).map(|term| term.between(&[], rest));
        self.combined(terms, Some(0..0))
    }

    fn combined(&mut self, mut terms: [Chain; 2], known: Option<std::ops::Range<usize>>) -> Computed {
        let mut negated = terms
            .each_mut()
            .map(|term| term.scalings.extract_if(.., |it| *it == Scaling::Negate).count() % 2 == 1);
        // The second term is the one that can accumulate, and the one that can be subtracted.
        if (negated[0] && !negated[1])
            || (!negated[1] && terms[1].factors.len() == 1 && terms[0].factors.len() > 1)
        {
            terms.reverse();
            negated.reverse();
        }
        let [mut first, second] = terms;
        first.scalings.extend(negated[0].then_some(Scaling::Negate));
        let (first, first_depth) =
            (self.search_knowing(first.clone(), known.clone()), self.depth(&first.factors));
        let first = self.evaluate(&first);
        let (addend, second) = (self.oriented(first), self.search_knowing(second, known));
        // A broadcast is free in the loop that adds it, but would have to be stored to be accumulated onto.
        let is_stretched = self.context.definitions.op(addend) == Some(&Arrange::Broadcast.into());
        if !is_stretched && self.can_accumulate(&second, first.symmetric, first_depth) {
            self.note_chain(&second.chain);
            let accumulate = if negated[1] { Accumulate::Subtract } else { Accumulate::Add };
            return self.product(&second, second.all(), Some((addend, accumulate)));
        }
        let second = self.evaluate(&second);
        let args = [addend, self.oriented(second)];
        let value = self.apply(if negated[1] { Primitive::Subtract } else { Primitive::Add }, &args);
        Computed { value, transposed: false, symmetric: first.symmetric && second.symmetric }
    }

    /// A product that a loop does not change stays apart from an addend that it does, so that it can be hoisted.
    fn can_accumulate(&self, plan: &Plan, addend_is_symmetric: bool, addend_depth: usize) -> bool {
        let factors = &plan.chain.factors;
        matches!(plan.at(plan.all()).1, Step::Product { left_end, .. } if self.sizes(&factors[..left_end]).1 > 1.0)
            && plan.chain.scalings.is_empty()
            && (addend_is_symmetric || !self.is_symmetric(factors))
            && self.depth(factors) >= addend_depth
    }

    /// `A * B + A * C` as `A * (B + C)`, or the same on the right, if that is cheaper.
    fn factored(&mut self, terms: &[Chain]) -> Option<Computed> {
        if terms.iter().any(|term| term.factors.len() < 2) {
            return None;
        }
        let apart: f64 = terms.iter().map(|term| self.search(term.clone()).cost).sum();
        for is_right in [false, true] {
            let turned = |factors: &[Factor]| if is_right { flipped(factors) } else { factors.to_vec() };
            let lists: Vec<_> = terms.iter().map(|term| turned(&term.factors)).collect();
            let is_common = |&at: &usize| lists.iter().all(|list| list.get(at) == Some(&lists[0][at]));
            let equal = (0..lists[0].len()).take_while(is_common).count();
            let leaves_terms = |&length: &usize| {
                !lists[0][length - 1].opens_pair() && lists.iter().all(|list| is_solid(&list[length..]))
            };
            let Some(length) = (1..=equal).rev().find(leaves_terms) else { continue };
            let rest = |(term, list): (&Chain, &Vec<Factor>)| Chain {
                scalings: term.scalings.clone(),
                ..Chain::of(turned(&list[length..]))
            };
            let rests: Vec<Chain> = terms.iter().zip(&lists).map(rest).collect();
            let (first, last) = (rests[0].factors[0], rests[0].factors[rests[0].factors.len() - 1]);
            let [first_shape, last_shape] =
                [first, last].map(|factor| self.algebra(|algebra| algebra.shape(factor)));
            let ty = self
                .builder
                .ty(first.value)
                .with_shape(Shape::from_sides(first_shape.sides().0, last_shape.sides().1));
            let adding = ELEMENTWISE_WEIGHT
                * ((terms.len() - 1) * ty.shape.elements()) as f64
                * self.frequencies[self.frequencies.len() - 1];
            let inner = self.builder.values.add(ty);
            let outer =
                [&lists[0][..length], &[Factor { transposed: is_right, ..Factor::dense(inner) }]].concat();
            let outer = self.search(Chain::of(turned(&outer)));
            if outer.cost + adding + rests.iter().map(|rest| self.search(rest.clone()).cost).sum::<f64>()
                < apart
            {
                self.note_factored();
                let sum = rests.into_iter().reduce(|so_far, next| {
                    Chain::of(vec![Factor::dense(self.combined([so_far, next], None).value)])
                })?;
                self.concrete.insert(inner, sum.factors[0].value);
                return Some(self.evaluate(&outer));
            }
        }
        None
    }
}

fn is_product(node: &Node) -> bool {
    node.op.is_plain_product() || node.op == Op::Linear(Linear::Solve)
}

//! The cheapest way to compute a chain, by dynamic programming over its stretches.
//!
//! A stretch that exists already, or whose transpose does, is free. One that no loop around it
//! changes is cheap by as much as the loop is long. The text's own brackets win a tie, and then the leftmost split.

use super::Planner;
use crate::chain::{Algebra, Chain, Factor, Kind, flipped, is_palindrome};
use crate::cost::power_products;
use ir::Value;
use ir::ops::{Product, Substitution};
use runtime::linalg::{ProductForm, Step as Solving, Triangle};
use std::ops::Range;

/// An element-wise pass waits on memory, so each element takes as long as this many operations of a product.
pub(super) const ELEMENTWISE_WEIGHT: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    /// It exists, or is one factor, or the two halves of an inverse.
    Whole,
    /// A product of the stretches before `left_end` and from `right_start`, with any diagonal between them as weights.
    Product {
        left_end: usize,
        right_start: usize,
    },
    /// The first factor acts on the rest, without being formed.
    ActLeft,
    ActRight,
}

pub(super) struct Plan {
    pub chain: Chain,
    pub cost: f64,
    table: Vec<(f64, Step)>,
}

impl Plan {
    pub fn at(&self, stretch: Range<usize>) -> (f64, Step) {
        self.table[stretch.start * (self.chain.factors.len() + 1) + stretch.end]
    }

    pub fn all(&self) -> Range<usize> {
        0..self.chain.factors.len()
    }

    /// The cost of two stretches, which is that of one if they are the same or each other's transpose.
    pub fn both(&self, left: Range<usize>, right: Range<usize>) -> f64 {
        let (a, b) = (&self.chain.factors[left.clone()], &self.chain.factors[right.clone()]);
        let is_twin =
            a.len() == b.len() && (a == b || a.iter().zip(b.iter().rev()).all(|(a, b)| *a == b.flipped()));
        self.at(left).0 + if is_twin { 0.0 } else { self.at(right).0 }
    }
}

/// Whether the factors may be multiplied out and then used in a product.
/// Inverses may not, since that is less accurate than solving, and diagonals need not.
pub(super) fn is_solid(factors: &[Factor]) -> bool {
    factors.iter().any(|factor| matches!(factor.kind, Kind::Dense | Kind::Power(_) | Kind::Shifted))
}

impl Planner<'_, '_> {
    /// An opened product may have been computed from other factors, and is then not found among those that exist.
    /// So a plan that opens one has to beat the plan that takes it as it is.
    pub(super) fn best_plan(&self, value: Value) -> Plan {
        let opened = self.best_scaling(value, true);
        let closed = (opened.chain.reopened > 0).then(|| self.best_scaling(value, false));
        closed.filter(|closed| closed.cost < opened.cost).unwrap_or(opened)
    }

    /// Scalars go outside the product, unless it is cheaper to leave them on their factors.
    fn best_scaling(&self, value: Value, opens_computed: bool) -> Plan {
        let chain = |opens_scalings| {
            self.algebra(|algebra| Algebra { opens_computed, ..algebra }.chain(value, opens_scalings))
        };
        let outside = self.search(chain(true));
        if outside.chain.scalings.is_empty() || self.context.facts[value].symmetric {
            return outside;
        }
        let mut inside = self.search(chain(false));
        for factor in
            inside.chain.factors.iter().filter(|it| it.kind == Kind::Dense && self.is_pending(it.value))
        {
            let scaled = self.algebra(|algebra| algebra.chain(factor.value, true));
            inside.cost += if scaled.scalings.is_empty() { 0.0 } else { self.search(scaled).cost };
        }
        if inside.cost <= outside.cost { inside } else { outside }
    }

    pub(super) fn search(&self, chain: Chain) -> Plan {
        self.search_knowing(chain, None)
    }

    /// `known` is a stretch that will exist by then. Only a plan without one opens sums, which bounds the recursion.
    pub(super) fn search_knowing(&self, chain: Chain, known: Option<Range<usize>>) -> Plan {
        let (factors, count) = (chain.factors.clone(), chain.factors.len());
        let mirrored = flipped(&factors);
        let mut plan = Plan { chain, cost: 0.0, table: vec![(0.0, Step::Whole); (count + 1) * (count + 1)] };
        for (start, end) in
            (1..=count).flat_map(|length| (0..=count - length).map(move |start| (start, start + length)))
        {
            let exists = known == Some(start..end)
                || self.products.get(&factors[start..end]).is_some()
                || self.products.get(&mirrored[count - end..count - start]).is_some();
            if !exists {
                plan.table[start * (count + 1) + end] = self.cheapest(&plan, start..end, known.is_none());
            }
        }
        let (rows, columns) = self.sizes(&factors);
        let scalings =
            plan.chain.scalings.len() as f64 * rows * columns * self.frequencies[self.frequencies.len() - 1];
        plan.cost = plan.at(0..count).0 + scalings;
        plan
    }

    pub(super) fn sizes(&self, factors: &[Factor]) -> (f64, f64) {
        let sizes = |factor: &Factor| {
            let (rows, columns) = self.builder.shape(factor.value).matrix_sizes();
            if factor.transposed { (columns as f64, rows as f64) } else { (rows as f64, columns as f64) }
        };
        factors
            .first()
            .zip(factors.last())
            .map_or((0.0, 0.0), |(first, last)| (sizes(first).0, sizes(last).1))
    }

    /// The depth of the innermost loop that changes any of the factors.
    pub(super) fn depth(&self, factors: &[Factor]) -> usize {
        let here = self.frequencies.len() - 1;
        factors
            .iter()
            .map(|factor| self.context.usage.depths[factor.value].unwrap_or(here))
            .max()
            .unwrap_or(0)
            .min(here)
    }

    fn cheapest(&self, plan: &Plan, Range { start, end }: Range<usize>, opens_sums: bool) -> (f64, Step) {
        let all = &plan.chain.factors;
        let (factors, weight) = (&all[start..end], self.frequencies[self.depth(&all[start..end])]);
        let (rows, columns) = self.sizes(factors);
        let mut best = (self.forming_cost(factors, weight), Step::Whole);
        let mut offer = |cost: f64, step: Step, is_written: bool| {
            if cost < best.0 || (is_written && cost == best.0) {
                best = (cost, step);
            }
        };
        let symmetric = self.is_symmetric(factors);
        let written = plan
            .chain
            .written
            .iter()
            .find(|it| (it[0], it[2]) == (start, end) && (start + 1..end).contains(&it[1]));
        // Both sides of a product must hold a solid factor.
        let is_solid_at = |at: &usize| is_solid(&all[*at..=*at]);
        let first_solid = (start..end).find(is_solid_at).unwrap_or(end);
        let last_solid = (start..end).rfind(is_solid_at).unwrap_or(start);
        for split in first_solid + 1..=last_solid {
            let is_written = written.is_some_and(|it| it[1] == split);
            for right_start in [split, split + 1] {
                let is_weighted = right_start > split;
                if is_weighted && all[split].kind != Kind::Diagonal {
                    continue;
                }
                let form = self.form(&all[start..split], &all[right_start..end], symmetric);
                let inner = self.sizes(&all[start..split]).1;
                let weights = if is_weighted { inner * rows.min(columns) } else { 0.0 };
                let own = Product { form, ..Product::default() }.cost(rows, inner, columns) + weights;
                let step = Step::Product { left_end: split, right_start };
                offer(
                    plan.both(start..split, right_start..end) + weight * own,
                    step,
                    is_written || is_weighted,
                );
            }
        }
        if let [first, rest @ ..] = factors
            && !rest.is_empty()
        {
            offer(
                plan.at(start + 1..end).0 + self.acting_cost(*first, rest, weight, opens_sums),
                Step::ActLeft,
                // What has no inverse in it is the likeliest to be needed again, so solves come last.
                matches!(first.kind, Kind::Inverse(_) | Kind::Half(_)),
            );
            if factors[factors.len() - 1].kind != Kind::Dense {
                let turned = flipped(factors);
                let acting = self.acting_cost(turned[0], &turned[1..], weight, opens_sums);
                offer(plan.at(start..end - 1).0 + acting, Step::ActRight, false);
            }
        }
        best
    }

    pub(super) fn is_symmetric(&self, factors: &[Factor]) -> bool {
        is_palindrome(factors) && self.algebra(|algebra| algebra.shape(factors[0]).sides().0.is_some())
    }

    pub(super) fn form(&self, left: &[Factor], right: &[Factor], symmetric: bool) -> ProductForm {
        let [left, right] = [left, right].map(|side| match self.algebra(|algebra| algebra.triangles(side)) {
            (true, _) => Triangle::Lower,
            (_, true) => Triangle::Upper,
            _ => Triangle::Full,
        });
        ProductForm { left, right, symmetric, ..ProductForm::default() }
    }

    /// What it costs to have one factor, or one inverse, as a matrix in memory.
    fn forming_cost(&self, factors: &[Factor], weight: f64) -> f64 {
        let size = self.sizes(factors).0;
        match (factors, factors[0].kind) {
            ([_], Kind::Dense) => 0.0,
            ([only], Kind::Shifted | Kind::Power(_)) if !self.is_pending(only.value) => 0.0,
            ([only], Kind::Shifted) => self.terms_cost(*only, &[]),
            ([_], Kind::Power(exponent)) => weight * power_products(exponent) * 2.0 * size.powi(3),
            ([_], Kind::Diagonal | Kind::InverseDiagonal) => weight * size * size,
            ([_], Kind::Inverse(_)) => weight * size.powi(3),
            ([first, _], _) if first.opens_pair() => weight * size.powi(3),
            _ => f64::INFINITY,
        }
    }

    fn acting_cost(&self, factor: Factor, rest: &[Factor], weight: f64, opens_sums: bool) -> f64 {
        let (size, columns) = self.sizes(rest);
        let solving =
            |method, step| weight * Substitution { method, step, transposed: false }.cost(size, columns);
        match factor.kind {
            Kind::Diagonal | Kind::InverseDiagonal => weight * size * columns,
            Kind::Inverse(method) => solving(method, Solving::Whole),
            Kind::Half(method) => solving(method, Solving::Forward),
            Kind::Power(exponent) => weight * exponent as f64 * Product::default().cost(size, size, columns),
            Kind::Shifted if opens_sums => self.terms_cost(factor, rest) + weight * size * columns,
            Kind::Shifted | Kind::Dense => f64::INFINITY,
        }
    }

    fn terms_cost(&self, shifted: Factor, rest: &[Factor]) -> f64 {
        self.term_plans(shifted, rest).iter().map(|plan| plan.cost).sum()
    }

    /// Plans for each term of a sum times `rest`, which exists by then.
    fn term_plans(&self, shifted: Factor, rest: &[Factor]) -> [Plan; 2] {
        self.algebra(|algebra| algebra.terms(shifted)).map(|term| {
            let known = term.factors.len()..term.factors.len() + rest.len();
            self.search_knowing(term.between(&[], rest), Some(known))
        })
    }
}

//! Brackets chains of whole-number products in the cheapest order, where the planner may not run.
//!
//! Invariant: no bracketing of the chain can round, so all of them give the same bits.

use super::flow::Ranges;
use crate::definitions::Definitions;
use crate::report::Log;
use cranelift_entity::SecondaryMap;
use ir::ops::{Linear, Product};
use ir::{Builder, Function, Instr, Op, Range, Value};
use rustc_hash::FxHashMap;
use std::mem::take;

/// Bounds the search, which is cubic in it.
const MOST_FACTORS: usize = 32;

#[derive(Clone)]
struct Chain {
    factors: Vec<Value>,
    /// The rows of each factor, then the columns of the last.
    sizes: Vec<f64>,
    /// No partial sum in any bracketing is larger.
    largest: f64,
    cost: f64,
}

pub(crate) fn regroup_exact_chains(function: &mut Function, log: &mut Log) {
    let (ranges, definitions) = (Ranges::of_function(function), Definitions::of(&function.region));
    let mut uses = SecondaryMap::<Value, usize>::new();
    function.region.uses(&mut |value| uses[value] += 1);
    let mut builder = Builder::new(take(&mut function.values));
    function.region.walk_regions_mut(0, &mut |region, _| {
        let mut chains = FxHashMap::<Value, Chain>::default();
        builder.open();
        for mut instr in take(&mut region.body) {
            let single = |value: Value| chains.get(&value).filter(|_| uses[value] == 1).cloned();
            if let Some(mut chain) = chain_of(&instr, &ranges, &builder, single) {
                let table = cheapest(&chain.sizes);
                let (least, split) = table[0][chain.factors.len() - 1];
                if least < chain.cost {
                    builder.span = instr.span;
                    let quote = |value: Value| log.quote(value, &builder.values, &definitions);
                    let text =
                        bracket(&chain.factors, &table, (0, chain.factors.len() - 1), &quote, &mut |a, b| {
                            format!("({a} * {b})")
                        });
                    let reason = format!(
                        "whole numbers that stay within {} are never rounded, in any order",
                        chain.largest
                    );
                    log.record(
                        "ranges",
                        instr.span,
                        &format!("becomes `{}`", &text[1..text.len() - 1]),
                        reason,
                        chain.cost - least,
                    );
                    let parts = [(0, split), (split + 1, chain.factors.len() - 1)];
                    instr.args = parts.map(|part| {
                        bracket(&chain.factors, &table, part, &|value| value, &mut |a, b| {
                            builder.product(a, b)
                        })
                    })[..]
                        .into();
                    chain.cost = least;
                }
                chains.insert(instr.result(), chain);
            }
            builder.push(instr);
        }
        region.body = builder.take();
    });
    function.values = builder.values;
}

fn chain_of(
    instr: &Instr,
    ranges: &Ranges,
    builder: &Builder,
    single: impl Fn(Value) -> Option<Chain>,
) -> Option<Chain> {
    let operands =
        ranges.operands(instr).filter(|_| instr.op == Op::Linear(Linear::Product(Product::default())))?;
    builder.shape(instr.args[0]).sides().1?;
    let [left, right] = [0, 1].map(|at| {
        let (rows, columns) = builder.shape(instr.args[at]).matrix_sizes();
        let (factors, sizes) = (vec![instr.args[at]], vec![rows as f64, columns as f64]);
        let alone = Chain { factors, sizes, largest: operands[at].magnitude().max(1.0), cost: 0.0 };
        single(instr.args[at]).or(operands[at].is_whole().then_some(alone))
    });
    let (left, right) = (left?, right?);
    let (rows, inner, columns) = (left.sizes[0], right.sizes[0], right.sizes[right.factors.len()]);
    let chain = Chain {
        sizes: [&left.sizes[..], &right.sizes[1..]].concat(),
        factors: [left.factors, right.factors].concat(),
        largest: left.largest * inner.max(1.0) * right.largest,
        cost: left.cost + right.cost + Product::default().cost(rows, inner, columns),
    };
    let is_exact = chain.largest < Range::exact_limit(builder.ty(instr.result()).element);
    (is_exact && chain.factors.len() <= MOST_FACTORS).then_some(chain)
}

/// For each first and last factor: the least cost, and the last factor of the left part.
fn cheapest(sizes: &[f64]) -> Vec<Vec<(f64, usize)>> {
    let count = sizes.len() - 1;
    let mut table = vec![vec![(0.0, 0); count]; count];
    for (first, last) in (0..count).rev().flat_map(|first| (first + 1..count).map(move |last| (first, last)))
    {
        let cost = |split: usize| {
            let own = Product::default().cost(sizes[first], sizes[split + 1], sizes[last + 1]);
            (table[first][split].0 + table[split + 1][last].0 + own, split)
        };
        table[first][last] = (first..last).map(cost).min_by(|a, b| a.0.total_cmp(&b.0)).expect("a split");
    }
    table
}

fn bracket<T>(
    factors: &[Value],
    table: &[Vec<(f64, usize)>],
    (first, last): (usize, usize),
    leaf: &dyn Fn(Value) -> T,
    multiply: &mut dyn FnMut(T, T) -> T,
) -> T {
    if first == last {
        return leaf(factors[first]);
    }
    let split = table[first][last].1;
    let [left, right] =
        [(first, split), (split + 1, last)].map(|part| bracket(factors, table, part, leaf, multiply));
    multiply(left, right)
}

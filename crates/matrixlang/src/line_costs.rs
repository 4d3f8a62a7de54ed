//! The count of scalar operations, shared out among the lines of the source.

use crate::error::Origin;
use crate::stack::with_deep_stack;
use crate::{Bound, Plan};
use ir::{FunctionId, Op, Program, Region};
use optimize::Costs;
use std::collections::BTreeMap;
use syntax::Span;

pub struct LineCost {
    /// `file:line`
    pub place: String,
    pub text: String,
    pub operations: f64,
}

impl Bound {
    /// In source order. They add up to [`Bound::cost`].
    pub fn line_costs(&self) -> Vec<LineCost> {
        with_deep_stack(|| line_costs(&self.ir, &self.origin))
    }
}

impl Plan {
    /// In source order. They add up to [`Plan::cost`].
    pub fn line_costs(&self) -> Vec<LineCost> {
        with_deep_stack(|| line_costs(&self.ir, &self.origin))
    }
}

type Shares = BTreeMap<Span, f64>;

fn line_costs(program: &Program, origin: &Origin) -> Vec<LineCost> {
    let mut ledger = Ledger { program, costs: Costs::of(program), functions: BTreeMap::new() };
    let mut lines: Vec<LineCost> = Vec::new();
    for (span, operations) in ledger.function(Program::MAIN) {
        let (place, text) = origin.line(span);
        match lines.last_mut() {
            Some(line) if line.place == place => line.operations += operations,
            _ => lines.push(LineCost { place, text, operations }),
        }
    }
    lines
}

struct Ledger<'a> {
    program: &'a Program,
    costs: Costs,
    functions: BTreeMap<FunctionId, Shares>,
}

impl Ledger<'_> {
    fn function(&mut self, id: FunctionId) -> Shares {
        if !self.functions.contains_key(&id) {
            let mut shares = Shares::new();
            self.region(id, &self.program.functions[id].region, 1.0, &mut shares);
            self.functions.insert(id, shares);
        }
        self.functions[&id].clone()
    }

    fn region(&mut self, id: FunctionId, region: &Region, runs: f64, shares: &mut Shares) {
        for instr in &region.body {
            let cost = runs * self.costs.get(id, instr);
            let sum =
                |region: &Region| region.body.iter().map(|inner| self.costs.get(id, inner)).sum::<f64>();
            let dearest = instr.regions.iter().map(|it| (sum(it), it)).max_by(|a, b| a.0.total_cmp(&b.0));
            match (&instr.op, dearest) {
                // A recursive call costs nothing, so this ends.
                _ if cost == 0.0 => {}
                (&Op::Call(callee), _) if !self.program.functions[callee].is_builtin => {
                    for (span, share) in self.function(callee) {
                        *shares.entry(span).or_default() += runs * share;
                    }
                }
                (_, Some((once, inner))) => self.region(id, inner, cost / once, shares),
                _ => *shares.entry(instr.span).or_default() += cost,
            }
        }
    }
}

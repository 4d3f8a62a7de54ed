//! Which values the planner may defer, and who uses them.

use crate::definitions::Definitions;
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::ops::{Arrange, Linear, Primitive, Reduction};
use ir::{Function, Instr, Op, Region, Value, Values};

#[derive(Default)]
pub(super) struct Usage {
    pub deferred: EntitySet<Value>,
    /// Read as it stands by something that is no part of a chain.
    pub needed: EntitySet<Value>,
    /// Read more than once, or from another region.
    pub shared: EntitySet<Value>,
    /// Read by a later step of the same built-in, such as the sum inside `mean`.
    pub intermediate: EntitySet<Value>,
    /// The shared products and sums, which may be cheaper to dissolve.
    pub choices: Vec<Value>,
    /// The depth of the innermost loop that changes each value.
    pub depths: SecondaryMap<Value, Option<usize>>,
}

impl Usage {
    pub fn of(function: &Function, definitions: &Definitions) -> Usage {
        let (usage, unread) = Default::default();
        let mut survey = Survey { usage, unread, values: &function.values, definitions, regions: 0 };
        survey.region(&function.region, 0);
        let mut usage = survey.usage;
        let is_choice = |&value: &Value| {
            let op = definitions.op(value);
            matches!(op, Some(Op::Linear(Linear::Product(_) | Linear::Solve | Linear::Power) | Op::Map(_)))
                && !usage.needed.contains(value)
                && usage.shared.contains(value)
                && function.values[value].shape.rank() == 2
        };
        usage.choices = usage.deferred.iter().filter(is_choice).collect();
        usage
    }
}

struct Survey<'a> {
    usage: Usage,
    /// The region that defines each deferred value, until the value is read.
    unread: SecondaryMap<Value, Option<usize>>,
    values: &'a Values,
    definitions: &'a Definitions,
    regions: usize,
}

impl Survey<'_> {
    fn region(&mut self, region: &Region, depth: usize) {
        self.regions += 1;
        let here = self.regions;
        region.params.iter().for_each(|&param| self.usage.depths[param] = Some(depth));
        for instr in &region.body {
            let is_deferred = self.is_deferrable(instr);
            let is_sum = matches!(instr.op, Op::Reduce(reduce) if reduce.reduction == Reduction::Sum);
            for &arg in &instr.args {
                let is_kept_inverse = self.definitions.op(arg) == Some(&Op::Linear(Linear::Inverse))
                    && self.usage.depths[arg] < Some(depth)
                    && crate::chain::is_worth_keeping(&self.values[arg].shape);
                _ = (is_kept_inverse || (!is_deferred && !is_sum)) && self.usage.needed.insert(arg);
                let is_same_text = self.definitions.get(arg).is_some_and(|node| node.span == instr.span);
                _ = is_same_text && !instr.op.is_alias() && self.usage.intermediate.insert(arg);
                _ = self.unread[arg].take() != Some(here) && self.usage.shared.insert(arg);
            }
            let inner = depth + usize::from(instr.op.is_loop() || instr.op == Op::Build);
            instr.regions.iter().for_each(|region| self.region(region, inner));
            let operands = instr.args.iter().filter_map(|&arg| self.usage.depths[arg]).max().unwrap_or(0);
            for &result in &instr.results {
                self.usage.depths[result] = Some(if instr.regions.is_empty() { operands } else { depth });
            }
            if is_deferred {
                self.usage.deferred.insert(instr.result());
                self.unread[instr.result()] = Some(here);
            }
        }
        self.usage.needed.extend(region.exit.values.iter().copied());
    }

    fn is_deferrable(&self, instr: &Instr) -> bool {
        let Some(ty) = instr.results.first().map(|&result| &self.values[result]) else { return false };
        let is_matrix = ty.element.is_real() && matches!(ty.shape.rank(), 1 | 2);
        match instr.op {
            Op::Linear(Linear::Product(product)) => product == Default::default(),
            Op::Linear(Linear::Inverse | Linear::Solve) => true,
            Op::Linear(Linear::Power) => {
                self.definitions.int(instr.args[1]).is_some_and(crate::chain::opens_power)
            }
            Op::Map(Primitive::Add | Primitive::Subtract | Primitive::Scale | Primitive::Negate) => is_matrix,
            Op::Map(Primitive::Divide) => is_matrix && self.values[instr.args[1]].is_scalar(),
            Op::Arrange(Arrange::Transpose) => is_matrix,
            Op::Arrange(Arrange::Diagonal) => self.usage.deferred.contains(instr.args[0]),
            _ => false,
        }
    }
}

//! Real primitives that have no instruction, on vectors: their formula in line, or else a call for each lane.

use crate::code::{Expr, Var};
use crate::lower::is_one_instruction;
use crate::writer::Writer;
use ir::ops::{Primitive, RealRule};
use ir::{Comparison, Op};
use runtime::math::{self, Function, Recipe, Step};

/// The library function that gives the primitive's value, at least where its recipe holds.
pub(crate) fn library_function(primitive: Primitive) -> Option<Function> {
    match (primitive, primitive.definition().real?) {
        (_, RealRule::Library(function)) => Some(function),
        (Primitive::Power, _) => Some(Function::Pow),
        (Primitive::Atan2, _) => Some(Function::Atan2),
        (Primitive::Hypot, _) => Some(Function::Hypot),
        _ => None,
    }
}

pub(crate) fn has_instruction(primitive: Primitive) -> bool {
    is_one_instruction(primitive) || matches!(primitive, Primitive::Divide | Primitive::Sqrt)
}

pub(crate) fn is_slow_operation(op: &Op) -> bool {
    matches!(op, Op::Map(primitive) if !is_one_instruction(*primitive))
}

impl Writer {
    /// Any primitive on reals, of any lanes.
    pub fn real(&mut self, primitive: Primitive, a: Var, b: Var) -> Var {
        let (args, lanes) = self.widen([a, b]);
        if lanes == 1 || has_instruction(primitive) {
            return self.map(primitive, a, b);
        }
        let recipe =
            library_function(primitive).and_then(|it| math::recipe(it, self.data(a).element.storage()));
        let Some(Recipe { steps, value, holds_if_less }) = recipe else {
            return self.by_lanes(primitive, args);
        };
        let mut vars = Vec::with_capacity(steps.len());
        for step in steps {
            let var = self.follow(step, &vars, args);
            vars.push(self.splat(var, lanes));
        }
        let Some((risk, bound)) = holds_if_less else { return vars[value] };
        let bound = self.number(self.data(a).element, bound);
        let (holds, result) = (self.compare(Comparison::Less, vars[risk], bound), self.mutable(vars[value]));
        let strays = self.not(holds);
        let any = self.any(strays);
        self.when(any, true, |out| {
            let value = out.by_lanes(primitive, args);
            out.set(result, value);
        });
        self.read(result)
    }

    fn by_lanes(&mut self, primitive: Primitive, args: [Var; 2]) -> Var {
        let [a, b] = args.map(|arg| self.split(arg));
        let lanes: Vec<Var> = a.into_iter().zip(b).map(|(a, b)| self.map(primitive, a, b)).collect();
        self.join(&lanes)
    }

    fn follow(&mut self, step: Step, vars: &[Var], args: [Var; 2]) -> Var {
        let data = self.data(args[0]);
        let (primitive, [a, b]) = match step {
            Step::Argument(position) => return args[position],
            Step::Constant(value) => return self.number(data.element, value),
            Step::MultiplyAdd([a, b, addend]) => return self.multiply_add(vars[a], vars[b], vars[addend]),
            Step::Bits(operation, args) => {
                return self.pure(data.element, data.lanes, Expr::Bits(operation, args.map(|at| vars[at])));
            }
            Step::Scaled([fraction, power, _]) if self.vector_bytes() == 64 => {
                return self.pure(data.element, data.lanes, Expr::Scaled([vars[fraction], vars[power]]));
            }
            Step::Scaled([.., the_long_way]) => return vars[the_long_way],
            Step::IfLess([a, b, then, otherwise]) => {
                let mask = self.compare(Comparison::Less, vars[a], vars[b]);
                return self.select(mask, vars[then], vars[otherwise]);
            }
            Step::Add(args) => (Primitive::Add, args),
            Step::Subtract(args) => (Primitive::Subtract, args),
            Step::Multiply(args) => (Primitive::Multiply, args),
            Step::Divide(args) => (Primitive::Divide, args),
            Step::Negate(arg) => (Primitive::Negate, [arg; 2]),
            Step::Abs(arg) => (Primitive::Abs, [arg; 2]),
            Step::Sqrt(arg) => (Primitive::Sqrt, [arg; 2]),
        };
        self.map(primitive, vars[a], vars[b])
    }
}

//! The type rules of MatrixLang's derivatives.
//!
//! A function's parameters and result may be unknown where its derivative is written, so each rule
//! is made of parts that can wait for them.

use super::Checker;
use super::solve::Operation;
use crate::builtins::Derivative;
use crate::types::{Node, TypeId};
use crate::{Outcome, error};

#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// An argument or a result, with its integers converted to reals.
    Real,
    /// Refuses a parameter that is not real.
    Parameter,
    /// A result that has a gradient.
    Scalar,
    /// A result and a point, of reals: the type of the one's derivative by the other.
    Jacobian,
}

impl Checker<'_> {
    pub fn derivative_rule(&mut self, kind: Derivative, operands: &[TypeId]) -> Outcome<TypeId> {
        let Node::Function(parameters, result) = self.types.node(operands[0]).clone() else {
            return Err(self.expects("a function", operands[0], &operands[..1]));
        };
        if parameters.is_empty() {
            return Err(self.expects("a function with a parameter", operands[0], &operands[..1]));
        }
        let (point, errors) = (self.tuple_unless_single(&parameters), self.diagnostics.len());
        self.part(Part::Parameter, &[point]);
        if self.diagnostics.len() > errors {
            return Ok(TypeId::ERROR);
        }
        if kind.is_applied() {
            let (given, value) = (self.part(Part::Real, &operands[1..2]), self.part(Part::Real, &[result]));
            self.pass(given, point);
            let (seeded, derived) = if kind == Derivative::Jvp { (point, value) } else { (value, point) };
            self.fit(operands[2], seeded);
            return Ok(self.types.tuple(vec![value, derived]));
        }
        // An open parameter takes the argument's type, but an integer must become a real on the way.
        let taken = parameters.iter().map(|&parameter| {
            if !self.types.is_unknown(parameter) {
                return parameter;
            }
            let argument = self.types.variable();
            let real = self.part(Part::Real, &[argument]);
            self.equate(real, parameter);
            argument
        });
        let taken = taken.collect();
        let value =
            self.part(if kind == Derivative::Jacobian { Part::Real } else { Part::Scalar }, &[result]);
        let given = match kind {
            Derivative::Grad => point,
            Derivative::ValueAndGrad => self.types.tuple(vec![value, point]),
            Derivative::Jacobian => self.part(Part::Jacobian, &[value, point]),
            _ => self.part(Part::Jacobian, &[point, point]),
        };
        Ok(self.types.add(Node::Function(taken, given)))
    }

    fn tuple_unless_single(&mut self, parts: &[TypeId]) -> TypeId {
        if let [only] = parts { *only } else { self.types.tuple(parts.to_vec()) }
    }

    fn part(&mut self, part: Part, operands: &[TypeId]) -> TypeId {
        self.operate(Operation::Derivative(part), operands, &[])
    }

    pub fn part_rule(&mut self, part: Part, operands: &[TypeId]) -> Outcome<TypeId> {
        for (position, &operand) in operands.iter().enumerate() {
            if let Node::Tuple(parts) = self.types.node(operand).clone()
                && !matches!(part, Part::Scalar)
                && !parts.is_empty()
                && self.types.budget.spend(parts.len())
            {
                let mut operands = operands.to_vec();
                let each = parts.iter().map(|&inner| {
                    operands[position] = inner;
                    self.part(part, &operands)
                });
                let each = each.collect();
                return Ok(self.types.tuple(each));
            }
        }
        let ty = operands[0];
        let problem = match (part, self.types.array(ty)) {
            (Part::Jacobian, array) => {
                let Some(((element, value), (_, point))) = array.zip(self.types.array(operands[1])) else {
                    return Ok(TypeId::ERROR);
                };
                return Ok(self.types.array_of(element, value.followed_by(&point)));
            }
            (Part::Parameter, Some((element, _)))
                if element != TypeId::INT && !self.types.is_sized(element) =>
            {
                self.types.narrow(element, crate::types::Class::Real);
                return Ok(ty);
            }
            (Part::Real | Part::Scalar, Some((element, shape)))
                if matches!(part, Part::Real) || shape.is_scalar() =>
            {
                let element = self.as_real(element);
                return Ok(self.types.array_of(element, shape));
            }
            (Part::Scalar, _) => "needs a function that gives a scalar, but this one gives",
            (Part::Parameter, _) => "cannot differentiate by a parameter of type",
            (Part::Real, _) => "works on numbers and tuples of them, not on",
        };
        let fault = error(self.focus(), format!("{} {problem} {}", self.subject(), self.show(ty)));
        Err(Box::new(match part {
            Part::Scalar if self.types.array(ty).is_some() => {
                fault.help("`jacobian` takes one that gives an array")
            }
            Part::Parameter => fault.help("a lambda can fix the other arguments: `fn(x) => f(x, n)`"),
            _ => fault,
        }))
    }
}

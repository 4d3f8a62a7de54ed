//! The two sides of a rule.

use crate::definitions::Definitions;
use ir::ops::{Arrange, Primitive};
use ir::prolog::goal_operation;
use ir::spelling::Term;
use ir::{Element, Instr, Op, Range, Type, Value, foreign};
use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Pattern {
    /// Variables are numbered as they first occur, from left to right.
    Variable(usize),
    Number(f64),
    Apply(Op, Vec<Pattern>),
}

/// The value of each variable.
pub(crate) type Bindings = SmallVec<[Value; 4]>;

/// What words such as `add` and `div` mean.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    Real,
    Checked,
    Wrapping,
}

impl Reading {
    pub const ALL: [Reading; 3] = [Reading::Real, Reading::Checked, Reading::Wrapping];

    pub fn elements(self) -> Vec<Element> {
        if let Reading::Real = self { vec![Element::F64, Element::F32] } else { Element::INTEGERS.into() }
    }

    fn operation(self, name: &str) -> Option<Op> {
        match (self, name) {
            (Reading::Real, _) => goal_operation(name, Element::F64),
            (Reading::Checked, "div") => Some(Primitive::Quot.into()),
            (Reading::Checked, _) => goal_operation(&format!("checked_{name}"), Element::Int)
                .or_else(|| goal_operation(name, Element::Int)),
            (Reading::Wrapping, _) => goal_operation(name, Element::Int),
        }
    }
}

/// The operand whose element a rule's numbers have.
pub(crate) fn subject(instr: &Instr) -> Value {
    instr.args[usize::from(instr.op == Op::Select)]
}

/// The type of a result, with the conditions that the ordinary type rules leave to the checker.
pub(super) fn result_type(op: &Op, args: &[Type]) -> Option<Type> {
    let is_sound = match op {
        Op::Select | Op::Map(Primitive::BitAnd | Primitive::BitOr | Primitive::BitXor) => true,
        _ if args.iter().any(|arg| arg.element == Element::Bool) => false,
        Op::Map(Primitive::Scale) => args[0].is_scalar(),
        Op::Map(Primitive::Wrap63) => args[0].element == Element::Int,
        Op::Reduce(_) => {
            !args[0].is_scalar() && (args[0].element.is_integer() || !op.name().starts_with("wrapping"))
        }
        Op::Order(..) => args[0].element.is_integer() || !op.name().starts_with("wrapping"),
        _ => true,
    };
    op.result_type(&args.iter().collect::<Vec<_>>()).filter(|_| is_sound)
}

/// A scalar of the element, unless the number would have to be cut to be one.
pub(super) fn number_type(number: f64, element: Element) -> Option<Type> {
    let is_exact =
        || element.scalar(number).number(0) == number && number.abs() < Range::exact_limit(Element::F64);
    (element.is_real() || is_exact()).then(|| Type::scalar(element))
}

impl Pattern {
    pub(super) fn read(
        term: &Term,
        reading: Reading,
        variables: &mut Vec<String>,
    ) -> Result<Pattern, String> {
        if let Term::Variable(name) = term {
            let position =
                variables.iter().position(|known| known == name && name != "_").unwrap_or(variables.len());
            variables.extend((position == variables.len()).then(|| name.clone()));
            return Ok(Pattern::Variable(position));
        } else if let Ok(number) = term.as_real() {
            return Ok(Pattern::Number(number));
        }
        let (name, operands) =
            term.parts().ok_or_else(|| term.is_not("an operation, a variable or a number"))?;
        let op = reading
            .operation(name)
            .filter(super::is_admitted)
            .ok_or_else(|| format!("'{name}' is no operation that a rule can use"))?;
        match foreign::operand_count(&op) {
            Some(count) if count != operands.len() => {
                Err(format!("'{name}' takes {count} operands, not {}", operands.len()))
            }
            _ => Ok(Pattern::Apply(
                op,
                operands.iter().map(|it| Pattern::read(it, reading, variables)).collect::<Result<_, _>>()?,
            )),
        }
    }

    pub(super) fn matches(&self, value: Value, definitions: &Definitions, bindings: &mut Bindings) -> bool {
        match self {
            Pattern::Variable(position) => match bindings.get(*position) {
                Some(&earlier) => definitions.source(earlier) == definitions.source(value),
                None => {
                    bindings.push(value);
                    true
                }
            },
            Pattern::Number(number) => definitions.constant(value).is_some_and(|array| {
                let is_exact = matches!(array.storage(), runtime::Storage::F64 | runtime::Storage::F32)
                    || number.abs() < Range::exact_limit(Element::F64);
                is_exact && array.dims().is_empty() && array.number(0).to_bits() == number.to_bits()
            }),
            Pattern::Apply(Op::Arrange(Arrange::Zeros), _) => definitions.is_zeros(value),
            Pattern::Apply(Op::Arrange(Arrange::Identity), _) => definitions.is_identity(value),
            Pattern::Apply(op, operands) => definitions.get(value).is_some_and(|node| {
                node.op == *op
                    && operands
                        .iter()
                        .zip(&node.args)
                        .all(|(it, &arg)| it.matches(arg, definitions, bindings))
            }),
        }
    }

    /// `zeros` and its kin take the type that is `wanted`, and so does a number that stands alone.
    pub(super) fn replacement_type(
        &self,
        variable: &dyn Fn(usize) -> Type,
        element: Element,
        wanted: &Type,
    ) -> Option<Type> {
        match self {
            Pattern::Number(number) => {
                number_type(*number, element).map(|ty| ty.with_shape(wanted.shape.clone()))
            }
            _ => self.ty(variable, element, wanted),
        }
    }

    fn ty(&self, variable: &dyn Fn(usize) -> Type, element: Element, wanted: &Type) -> Option<Type> {
        match self {
            Pattern::Variable(position) => Some(variable(*position)),
            Pattern::Number(number) => number_type(*number, element),
            Pattern::Apply(op, operands) if operands.is_empty() => {
                Some(wanted.clone()).filter(|ty| op.accepts(&[], &[ty]))
            }
            Pattern::Apply(op, operands) => result_type(
                op,
                &operands.iter().map(|it| it.ty(variable, element, wanted)).collect::<Option<Vec<_>>>()?,
            ),
        }
    }

    /// The replacement as a user would write it.
    pub fn spell(&self, variable: &dyn Fn(usize) -> String) -> String {
        match self {
            Pattern::Variable(position) => variable(*position),
            Pattern::Number(number) => number.to_string(),
            Pattern::Apply(op, operands) => {
                let operands = operands.iter().map(|it| it.spell(variable)).collect::<Vec<_>>().join(", ");
                match op {
                    _ if operands.is_empty() => op.name(),
                    Op::Map(Primitive::Negate) => format!("-{operands}"),
                    Op::Arrange(Arrange::Diagonal | Arrange::DiagonalMatrix) => format!("diag({operands})"),
                    _ => format!("{}({operands})", op.name()),
                }
            }
        }
    }
}

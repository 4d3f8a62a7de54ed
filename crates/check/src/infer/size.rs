//! Expressions that are dimensions: literals, consts, dimension names, and arithmetic on those.

use super::Checker;
use super::expression::whole_literal;
use crate::builtins::{Builtin, Entry};
use crate::error;
use crate::types::{MAX_COMPLEXITY, TypeId};
use ir::ops::Primitive;
use ir::{Dim, Symbol};
use syntax::{Arithmetic, BinaryOp, ExprId, ExprKind, UnaryOp, format_g};

enum Amount {
    Whole(Dim),
    /// Not a dimension, but `2.5 * 2` is one.
    Fraction(f64),
}

enum Refusal {
    /// This part is known only when the program runs.
    Varies(ExprId),
    TooLarge,
}

/// The parts of a slice's ends that only the run knows, by their text. They must cancel.
type Unknowns = Vec<String>;

impl Amount {
    fn of(value: f64) -> Result<Amount, Refusal> {
        match value {
            _ if value.fract() != 0.0 => Ok(Amount::Fraction(value)),
            _ if value.abs() < i64::MAX as f64 => Ok(Amount::Whole((value as i64).into())),
            _ => Err(Refusal::TooLarge),
        }
    }

    fn number(&self) -> Option<f64> {
        match self {
            Amount::Whole(dim) => dim.known().map(|value| value as f64),
            Amount::Fraction(value) => Some(*value),
        }
    }
}

/// Saturated arithmetic has lost its value.
pub fn is_manageable(dim: &Dim) -> bool {
    dim.complexity() <= MAX_COMPLEXITY && !matches!(dim.known(), Some(i64::MAX | i64::MIN))
}

impl Checker<'_> {
    /// Checks an expression that must be a dimension. `what` names it in an error.
    pub fn size(&mut self, expr: ExprId, what: &dyn Fn() -> String, least: Option<i64>) -> Dim {
        self.read_as_literals(expr);
        let ty = self.expression(expr);
        let (mut help, amount) = (None, self.amount(expr, None));
        let problem = match amount {
            _ if self.types.is_error(ty) => return self.faulty_size(),
            Ok(Amount::Whole(dim)) => match dim.known().zip(least) {
                Some((value, least)) if value < least => format!("must be at least {least}, got {value}"),
                _ => {
                    self.sizes.insert(expr, dim.clone());
                    return dim;
                }
            },
            Ok(Amount::Fraction(value)) => format!("must be a whole number, got {}", format_g(value, 6)),
            Err(Refusal::TooLarge) => "is too large".into(),
            Err(Refusal::Varies(part)) => {
                let name = self.names.binding(part).map(|binding| &self.names[binding].name.text);
                help = name.map(|name| {
                    format!("'{name}' is a variable; a name declared `const {name}` can be a size")
                });
                "must be a constant known at compile time".into()
            }
        };
        self.diagnostics
            .push(syntax::Diagnostic { help, ..error(self.span(expr), format!("{} {problem}", what())) });
        self.faulty_size()
    }

    /// Where a whole number is needed, a name that `let` bound to a whole literal for good is that literal.
    pub fn read_as_literals(&mut self, expr: ExprId) {
        let mut waiting = vec![expr];
        while let Some(part) = waiting.pop() {
            match &self.ast[part].kind {
                ExprKind::Name(_) => {
                    let binding =
                        self.names.binding(part).filter(|&binding| !self.names[binding].is_assigned);
                    let literal =
                        binding.and_then(|binding| whole_literal(self.ast, *self.let_values.get(&binding)?));
                    let value = literal.and_then(|literal| i64::try_from(literal).ok());
                    self.sizes.extend(value.map(|value| (part, value.into())));
                }
                ExprKind::Call { callee, arguments } => {
                    let is_arithmetic =
                        matches!(self.names.builtin(*callee), Some(Entry { builtin: Builtin::Map(_), .. }));
                    waiting.extend(arguments.iter().filter(|_| is_arithmetic));
                }
                kind @ (ExprKind::Unary(..) | ExprKind::Binary { .. } | ExprKind::Array(_)) => {
                    waiting.extend(kind.children())
                }
                _ => {}
            }
        }
    }

    /// Stands in after an error: it equals whatever it meets.
    pub fn faulty_size(&mut self) -> Dim {
        self.types.size_variable("?", false).into()
    }

    /// The value of a checked expression such as `size(x, 0) - 1`.
    pub fn size_of_integer(&self, expr: ExprId) -> Option<Dim> {
        let is_integer =
            self.types.array(self.type_of(expr)).is_some_and(|(element, _)| element == TypeId::INT);
        if is_integer { self.size_of(expr) } else { None }
    }

    pub fn size_of(&self, expr: ExprId) -> Option<Dim> {
        if let Ok(Amount::Whole(dim)) = self.amount(expr, None) { Some(dim) } else { None }
    }

    /// The length of `start..end`, where what only the run knows cancels, as in `i..i + 3`.
    pub fn slice_length(&self, start: ExprId, end: ExprId) -> Option<Dim> {
        let mut unknowns = Unknowns::new();
        let (start, end) =
            (self.amount(start, Some(&mut unknowns)).ok()?, self.amount(end, Some(&mut unknowns)).ok()?);
        let (Amount::Whole(start), Amount::Whole(end)) = (start, end) else { return None };
        let length = &end - &start;
        length.symbols().iter().all(|symbol| symbol.id < u32::MAX - unknowns.len() as u32).then_some(length)
    }

    fn amount(&self, expr: ExprId, mut unknowns: Option<&mut Unknowns>) -> Result<Amount, Refusal> {
        match (self.computed_amount(expr, unknowns.as_deref_mut()), unknowns) {
            (Ok(Amount::Whole(dim)), _) if !is_manageable(&dim) => Err(Refusal::TooLarge),
            (Err(Refusal::Varies(_)), Some(unknowns)) if unknowns.len() < MAX_COMPLEXITY => {
                let text: String = self.sources.snippet(self.span(expr)).split_whitespace().collect();
                let position = unknowns.iter().position(|seen| *seen == text).unwrap_or_else(|| {
                    unknowns.push(text);
                    unknowns.len() - 1
                });
                Ok(Amount::Whole(Symbol { id: u32::MAX - 1 - position as u32, name: "".into() }.into()))
            }
            (outcome, _) => outcome,
        }
    }

    fn computed_amount(&self, expr: ExprId, mut unknowns: Option<&mut Unknowns>) -> Result<Amount, Refusal> {
        if let Some(size) = self.sizes.get(&expr) {
            return Ok(Amount::Whole(self.types.size(size)));
        }
        let mut operand = |operand: ExprId| self.amount(operand, unknowns.as_deref_mut());
        let (primitive, left, right) = match &self.ast[expr].kind {
            &ExprKind::Whole(value) => {
                return i64::try_from(value)
                    .map(|value| Amount::Whole(value.into()))
                    .map_err(|_| Refusal::TooLarge);
            }
            &ExprKind::Real(value) => return Amount::of(value),
            &ExprKind::Unary(UnaryOp::Negate, value) => {
                (Primitive::Subtract, Amount::Whole(0.into()), operand(value)?)
            }
            &ExprKind::Binary { op: BinaryOp::Arithmetic(op), left, right, .. } => {
                (arithmetic_primitive(op), operand(left)?, operand(right)?)
            }
            ExprKind::Call { callee, arguments } => {
                match (self.names.builtin(*callee).map(|entry| entry.builtin), &arguments[..]) {
                    (Some(Builtin::Map(primitive)), &[left, right]) => {
                        (primitive, operand(left)?, operand(right)?)
                    }
                    _ => return Err(Refusal::Varies(expr)),
                }
            }
            _ => return Err(Refusal::Varies(expr)),
        };
        if let (Amount::Whole(a), Amount::Whole(b)) = (&left, &right) {
            let folded = a.known().zip(b.known()).filter(|_| primitive.definition().int.is_some());
            match (primitive, folded.map(|(a, b)| primitive.on_ints(ir::Element::Int, a, b))) {
                (_, Some(Ok(value))) => return Ok(Amount::Whole(value.into())),
                (Primitive::Add, _) => return Ok(Amount::Whole(a + b)),
                (Primitive::Subtract, _) => return Ok(Amount::Whole(a - b)),
                (Primitive::Multiply, _) => return Ok(Amount::Whole(a * b)),
                (Primitive::Min, _) => return Ok(Amount::Whole(Dim::smaller(a, b))),
                _ => {}
            }
        }
        let (a, b) = left.number().zip(right.number()).ok_or(Refusal::Varies(expr))?;
        match primitive.definition().real {
            Some(ir::ops::RealRule::Formula(formula, _)) => Amount::of(formula(a, b)),
            _ => Err(Refusal::Varies(expr)),
        }
    }
}

pub fn arithmetic_primitive(op: Arithmetic) -> Primitive {
    match op {
        Arithmetic::Add => Primitive::Add,
        Arithmetic::Subtract => Primitive::Subtract,
        Arithmetic::Multiply => Primitive::Multiply,
        Arithmetic::Divide => Primitive::Divide,
        Arithmetic::Power => Primitive::Power,
    }
}

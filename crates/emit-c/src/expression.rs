//! Variables, addresses and expressions.

use crate::routine::Printer;
use crate::text::{literal, stored_type};
use ir::Element;
use ir::ops::Primitive;
use loops::{Address, Expr, Home, Var, VarKind};

pub(crate) fn variable_type(element: Element) -> &'static str {
    if element == Element::Bool { "int" } else { stored_type(element) }
}

/// The name of libm's function for a primitive on reals, or else of the library's.
pub(crate) fn function(primitive: Primitive, element: Element) -> String {
    match primitive.definition().c_function {
        Some(name) => format!("{name}{}", if element == Element::F32 { "f" } else { "" }),
        None => format!("{}_{}", primitive.definition().name, stored_type(element)),
    }
}

impl Printer<'_> {
    pub fn element(&self, var: Var) -> Element {
        self.routine.vars[var].element
    }

    /// Fit to be an operand.
    pub fn var(&self, var: Var) -> String {
        match (self.routine.vars[var].kind, &self.inlined[var]) {
            (VarKind::Constant(bits), _) => literal(self.element(var).storage(), bits),
            (_, Some(text)) => format!("({text})"),
            _ => var.to_string(),
        }
    }

    /// A sum that starts with a pointer to bytes.
    pub fn address(&self, at: Address) -> String {
        let (base, within) = match (at.pointer, &self.routine.buffers[at.buffer].home) {
            (Some(pointer), _) | (None, &Home::At(pointer)) => (format!("POINTER({})", self.var(pointer)), 0),
            (None, Home::Frame(_) | Home::Local) => ("work".into(), self.offsets[at.buffer] as i64),
            (None, _) => (format!("BYTES({})", self.names[at.buffer]), 0),
        };
        let offset = Some(at.offset + within).filter(|&offset| offset != 0).map(|offset| offset.to_string());
        [Some(base), at.index.map(|index| self.var(index)), offset]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" + ")
    }

    pub fn pointer(&self, element: Element, at: Address) -> String {
        format!("({} *)({})", stored_type(element), self.address(at))
    }

    /// An element in memory.
    pub fn place(&self, element: Element, at: Address) -> String {
        format!("{}({})", stored_type(element).to_uppercase(), self.address(at))
    }

    /// Returns nothing for what C code has no use for: vectors and closures.
    pub fn expression(&self, expr: Expr, element: Element) -> Option<String> {
        Some(match expr {
            Expr::Copy(var) => self.var(var),
            Expr::Map(primitive, [a, b]) => self.primitive(primitive, element, self.var(a), self.var(b)),
            Expr::Compare(comparison, [a, b]) if a == b && !self.element(a).is_real() => {
                format!("((void){}, 0 {comparison} 0)", self.var(a))
            }
            Expr::Compare(comparison, [a, b]) => format!("{} {comparison} {}", self.var(a), self.var(b)),
            Expr::Below([index, limit]) => format!("below({}, {})", self.var(index), self.var(limit)),
            Expr::Convert(var) => format!("({}){}", variable_type(element), self.var(var)),
            Expr::Select([mask, then, otherwise]) => {
                format!("{} ? {} : {}", self.var(mask), self.var(then), self.var(otherwise))
            }
            Expr::Load(at) if element == Element::Bool => format!("{} != 0", self.place(element, at)),
            Expr::Load(at) => self.place(element, at),
            Expr::AddressOf(at) => format!("NUMBER({})", self.address(at)),
            _ => return None,
        })
    }

    fn primitive(&self, primitive: Primitive, element: Element, a: String, b: String) -> String {
        use Primitive::*;
        let args = if primitive.definition().arity == 1 { a.clone() } else { format!("{a}, {b}") };
        let ty = variable_type(element);
        let wrapping = |symbol: char| format!("({ty})((uint64_t){a} {symbol} (uint64_t){b})");
        match primitive {
            Add => format!("{a} + {b}"),
            Subtract => format!("{a} - {b}"),
            Multiply | Scale => format!("{a} * {b}"),
            Divide => format!("{a} / {b}"),
            Negate => format!("-{a}"),
            BitAnd => format!("{a} & {b}"),
            BitOr => format!("{a} | {b}"),
            BitXor => format!("{a} ^ {b}"),
            BitNot => format!("({ty})~{a}"),
            WrappingAdd => wrapping('+'),
            WrappingSubtract => wrapping('-'),
            WrappingMultiply => wrapping('*'),
            _ if element.is_real() => format!("{}({args})", function(primitive, element)),
            Floor | Ceil | Round => a,
            _ => format!("{}_{}({args})", primitive.definition().name, stored_type(element)),
        }
    }
}

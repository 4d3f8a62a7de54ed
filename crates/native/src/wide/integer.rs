//! Integers, addresses and single truth values, which are 0 or 1 in a general register.

use super::machine::Field::{Any, Fixed, Register, Result, Unused};
use super::machine::{Condition, Field, LEA, MOV, NO_PREFIX, Need, Opcode, P66, RAX, RDX, Step, Value};
use super::real::arithmetic;
use super::select::Selector;
use crate::host;
use ir::ops::Primitive;
use ir::{Comparison, Element};
use loops::{Expr, SiteId, Var};

pub(super) const CMP: Opcode = Opcode::general(0, 0x3b);
const TEST: Opcode = Opcode::general(0, 0x85);
const CQO: Opcode = Opcode::general(0, 0x99);
/// With the digit that picks the operation.
const IDIV: (Opcode, Field) = (Opcode::general(0, 0xf7), Fixed(7));
const SAR: (Opcode, Field) = (Opcode::general(0, 0xc1), Fixed(7));
const KORTESTW: Opcode = Opcode::vector(NO_PREFIX, 1, 0x98);
const VTESTPS: Opcode = Opcode::vector(P66, 2, 0x0e);

impl Selector<'_> {
    fn combine(&mut self, to: Value, primitive: Primitive, a: Value, b: Value) -> &mut Need {
        let opcode = match primitive.wrapping() {
            Primitive::WrappingAdd => Opcode::general(0, 0x03),
            Primitive::WrappingSubtract => Opcode::general(0, 0x2b),
            Primitive::WrappingMultiply => Opcode::general(1, 0xaf),
            Primitive::BitAnd => Opcode::general(0, 0x23),
            Primitive::BitOr => Opcode::general(0, 0x0b),
            Primitive::BitXor => Opcode::general(0, 0x33),
            _ => unreachable!("a wide block holds no integer {primitive:?}"),
        };
        let instruction = self.emit(opcode, 8, Some(to), [Result, Unused, Any(b)]);
        instruction.tied = Some(a);
        &mut instruction.need
    }

    pub fn combined(&mut self, primitive: Primitive, a: Value, b: Value) -> Value {
        let result = self.general();
        self.combine(result, primitive, a, b);
        result
    }

    fn set_flags(&mut self, opcode: Opcode, bytes: usize, a: Value, b: Field) {
        self.emit(opcode, bytes, None, [Register(a), Unused, b]).need = Need::WithNext;
    }

    pub fn test(&mut self, value: Value) -> Condition {
        self.set_flags(TEST, 8, value, Register(value));
        Condition::EQUAL.negated()
    }

    fn choose(&mut self, to: Value, condition: Condition, then: Value, otherwise: Value) {
        self.emit(Opcode::general(1, 0x40 + condition.0), 8, Some(to), [Result, Unused, Any(then)]).tied =
            Some(otherwise);
    }

    /// Sets the flags for the next step to test.
    pub fn condition(&mut self, var: Var) -> Condition {
        self.origin(var).and_then(|expr| self.flags(expr)).unwrap_or_else(|| {
            let truth = self.get(var);
            self.test(truth)
        })
    }

    /// Where one test of the flags tells the expression's truth, sets them.
    fn flags(&mut self, expr: Expr) -> Option<Condition> {
        use Comparison::*;
        let (args, condition) = match expr {
            Expr::Any(mask) => {
                let mask = self.get(mask);
                let opcode = if self.function.has_avx512 { KORTESTW } else { VTESTPS };
                self.set_flags(opcode, self.function.values[mask].bytes, mask, Register(mask));
                return Some(Condition::EQUAL.negated());
            }
            Expr::Below(args) => (args, Condition::BELOW),
            // A NaN reads as below and equal.
            Expr::Compare(comparison, [a, b]) if self.data(a).element.is_real() => match comparison {
                Less => ([b, a], Condition::ABOVE),
                LessOrEqual => ([b, a], Condition::BELOW.negated()),
                Greater => ([a, b], Condition::ABOVE),
                GreaterOrEqual => ([a, b], Condition::BELOW.negated()),
                Equal | NotEqual => return None,
            },
            Expr::Compare(comparison, args) => match comparison {
                Less => (args, Condition::LESS),
                LessOrEqual => (args, Condition::GREATER.negated()),
                Greater => (args, Condition::GREATER),
                GreaterOrEqual => (args, Condition::LESS.negated()),
                Equal => (args, Condition::EQUAL),
                NotEqual => (args, Condition::EQUAL.negated()),
            },
            _ => return None,
        };
        self.compare(args);
        Some(condition)
    }

    fn compare(&mut self, args: [Var; 2]) {
        let opcode = match self.data(args[0]).element {
            Element::F64 => Opcode::vector(P66, 1, 0x2e).on_doubles(true),
            Element::F32 => Opcode::vector(NO_PREFIX, 1, 0x2e),
            _ => CMP,
        };
        let [a, b] = args.map(|arg| self.get(arg));
        self.set_flags(opcode, 16, a, Any(b));
    }

    pub fn load_integer(&mut self, to: Value, from: Field, element: Element) {
        let opcode = match element {
            Element::U8 => Opcode::general(1, 0xb6),
            Element::U16 => Opcode::general(1, 0xb7),
            Element::I8 => Opcode::general(1, 0xbe),
            Element::I16 => Opcode::general(1, 0xbf),
            Element::I32 => Opcode::general(0, 0x63),
            Element::U32 => MOV.with_w(false),
            _ => MOV,
        };
        self.emit(opcode, 8, Some(to), [Result, Unused, from]);
    }

    pub fn integer(&mut self, to: Value, expr: Expr, element: Element) {
        if let Some(condition) = self.flags(expr) {
            let [one, zero] = [1, 0].map(|number| self.int(number));
            return self.choose(to, condition, one, zero);
        }
        match expr {
            Expr::Compare(comparison, args) => {
                let [alike, unlike] =
                    [Comparison::Equal, Comparison::NotEqual].map(|it| self.int((it == comparison).into()));
                let if_ordered = self.general();
                self.compare(args);
                self.choose(if_ordered, Condition::EQUAL, alike, unlike);
                self.choose(to, Condition::UNORDERED, unlike, if_ordered);
            }
            Expr::Map(primitive @ (Primitive::Min | Primitive::Max), args) => {
                let [a, b] = args.map(|arg| self.get(arg));
                self.compare(args);
                self.choose(
                    to,
                    if primitive == Primitive::Min { Condition::LESS } else { Condition::GREATER },
                    a,
                    b,
                );
            }
            Expr::Map(primitive, args) => {
                let [a, b] = args.map(|arg| self.get(arg));
                self.combine(to, primitive, a, b);
            }
            Expr::Select([truth, then, otherwise]) => {
                let ([then, otherwise], condition) =
                    ([then, otherwise].map(|it| self.get(it)), self.condition(truth));
                self.choose(to, condition, then, otherwise);
            }
            Expr::Convert(var) => {
                let (from, data) = (self.get(var), self.data(var));
                match data.element.is_real() {
                    true => {
                        _ = self.emit(
                            arithmetic(0x2c, data).with_w(true),
                            16,
                            Some(to),
                            [Result, Unused, Any(from)],
                        )
                    }
                    false => self.push(Step::Copy { to, from }),
                }
            }
            Expr::Load(at) => {
                let from = self.memory(at);
                self.load_integer(to, from, element);
            }
            Expr::AddressOf(at) => {
                let place = self.memory(at);
                self.emit(LEA, 8, Some(to), [Result, Unused, place]);
            }
            _ => unreachable!("a wide block holds no integer {expr:?}"),
        }
    }

    /// The usual case is inline. The host does the rest, and words the errors.
    pub fn checked(&mut self, result: Var, primitive: Primitive, args: [Var; 2], site: SiteId) {
        let (to, [a, b]) = (self.get(result), args.map(|arg| self.get(arg)));
        let is_unusual = match primitive {
            Primitive::Div | Primitive::WrappingDiv | Primitive::Mod => self.divide(to, primitive, a, b),
            _ => {
                *self.combine(to, primitive, a, b) = Need::Always;
                Condition::OVERFLOW
            }
        };
        self.rarely(is_unusual, |selector| {
            let word = selector
                .call_with_scratch(host::integer as *const u8, site, |site, room| [site, a, b, room].into());
            let (status, answer) = (selector.general(), selector.scratch(0));
            selector.load_integer(status, Register(word), Element::U8);
            let has_failed = selector.test(status);
            selector.rarely(has_failed, |selector| {
                selector.push(Step::Leave(1));
                false
            });
            selector.emit(MOV, 8, Some(to), [Result, Unused, answer]);
            true
        });
    }

    /// Rounds down. Returns the condition that the divisor was not positive, and the result is wrong.
    fn divide(&mut self, to: Value, primitive: Primitive, a: Value, b: Value) -> Condition {
        let (one, [divisor, quotient, remainder, borrow]) = (self.int(1), [(); 4].map(|()| self.general()));
        self.set_flags(CMP, 8, b, Any(one));
        self.choose(divisor, Condition::LESS, one, b);
        self.emit(MOV, 8, None, [Fixed(RAX), Unused, Any(a)]);
        self.emit(CQO, 8, None, []);
        self.emit(IDIV.0, 8, None, [IDIV.1, Unused, Any(divisor)]);
        self.emit(MOV, 8, Some(quotient), [Result, Unused, Fixed(RAX)]);
        self.emit(MOV, 8, Some(remainder), [Result, Unused, Fixed(RDX)]);
        self.emit(SAR.0, 8, Some(borrow), [SAR.1, Unused, Result, Unused, Fixed(63)]).tied = Some(remainder);
        let (start, correction) = match primitive {
            Primitive::Mod => (remainder, self.combined(Primitive::BitAnd, borrow, b)),
            _ => (quotient, borrow),
        };
        self.combine(to, Primitive::Add, start, correction);
        self.set_flags(CMP, 8, b, Any(one));
        Condition::LESS
    }
}

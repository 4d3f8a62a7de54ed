//! Integer arithmetic at every width.
//!
//! Invariant: a variable holds an integer as a 64-bit word, extended as its type says. Memory holds its own bits only.

use crate::host;
use crate::translate::{Translator, memory};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use ir::Element;
use ir::ops::Primitive;
use loops::{SiteId, Var, VarKind};

/// How memory holds an element that is not real.
pub(crate) fn stored_type(element: Element) -> Type {
    Type::int_with_byte_size(element.storage().size() as u16).expect("a machine integer")
}

fn is_narrow(element: Element) -> bool {
    element.integer().is_some_and(|integer| integer.bits < 64)
}

fn is_unsigned(element: Element) -> bool {
    element.integer().is_some_and(|integer| !integer.is_signed)
}

impl Translator<'_> {
    fn known_int(&self, var: Var) -> Option<i64> {
        if let VarKind::Constant(bits) = self.routine.vars[var].kind { Some(bits as i64) } else { None }
    }

    /// A narrow integer's own bits. Like the next two, it leaves any other value as it is.
    pub fn narrowed(&mut self, word: Value, element: Element) -> Value {
        if is_narrow(element) { self.builder.ins().ireduce(stored_type(element), word) } else { word }
    }

    pub fn widened(&mut self, bits: Value, element: Element) -> Value {
        match (is_narrow(element), is_unsigned(element)) {
            (false, _) => bits,
            (true, true) => self.builder.ins().uextend(I64, bits),
            (true, false) => self.builder.ins().sextend(I64, bits),
        }
    }

    pub fn wrapped(&mut self, word: Value, element: Element) -> Value {
        let bits = self.narrowed(word, element);
        self.widened(bits, element)
    }

    /// A primitive that cannot fail.
    pub fn integer(&mut self, primitive: Primitive, args: [Var; 2]) -> Value {
        let element = self.routine.vars[args[0]].element;
        let [a, b] = self.all(args).map(|word| self.narrowed(word, element));
        let power = self.known_int(args[1]).filter(|&factor| factor > 0 && factor.count_ones() == 1);
        let shift = match primitive {
            Primitive::Wrap63 => Some(self.int(1)),
            Primitive::WrappingMultiply => power.map(|power| self.int(power.ilog2() as usize)),
            _ => None,
        };
        let shifted = shift.map(|shift| (self.builder.ins().ishl(a, shift), shift));
        let negated = matches!(primitive, Primitive::WrappingNegate | Primitive::WrappingAbs)
            .then(|| self.builder.ins().ineg(a));
        let ins = self.builder.ins();
        let bits = match (primitive, shifted, negated) {
            (Primitive::Wrap63, Some((shifted, one)), _) => ins.sshr(shifted, one),
            (_, Some((shifted, _)), _) => shifted,
            (Primitive::WrappingAbs, ..) if is_unsigned(element) => a,
            (Primitive::WrappingAbs, _, Some(negated)) => ins.smax(a, negated),
            (_, _, Some(negated)) => negated,
            (Primitive::WrappingAdd, ..) => ins.iadd(a, b),
            (Primitive::WrappingSubtract, ..) => ins.isub(a, b),
            (Primitive::WrappingMultiply, ..) => ins.imul(a, b),
            (Primitive::Min, ..) if is_unsigned(element) => ins.umin(a, b),
            (Primitive::Max, ..) if is_unsigned(element) => ins.umax(a, b),
            (Primitive::Min, ..) => ins.smin(a, b),
            (Primitive::Max, ..) => ins.smax(a, b),
            (Primitive::Floor | Primitive::Ceil | Primitive::Round, ..) => a,
            (Primitive::BitAnd, ..) => ins.band(a, b),
            (Primitive::BitOr, ..) => ins.bor(a, b),
            (Primitive::BitXor, ..) => ins.bxor(a, b),
            (Primitive::BitNot, ..) => ins.bnot(a),
            (Primitive::RotateLeft, ..) => ins.rotl(a, b),
            (Primitive::RotateRight, ..) => ins.rotr(a, b),
            (Primitive::CountOnes, ..) => ins.popcnt(a),
            (Primitive::LeadingZeros, ..) => ins.clz(a),
            (Primitive::TrailingZeros, ..) => ins.ctz(a),
            _ => unreachable!("{primitive:?} can fail, so it is a statement"),
        };
        self.widened(bits, element)
    }

    /// The usual case is inline. The host does the rest, and words the errors.
    pub fn checked(&mut self, primitive: Primitive, args: [Var; 2], site: SiteId) -> Value {
        let (element, words) = (self.routine.vars[args[0]].element, self.all(args));
        let ([a, b], zero) =
            (words.map(|word| self.narrowed(word, element)), self.constant(stored_type(element), 0));
        let (bits, overflows) = match (primitive, is_unsigned(element)) {
            (Primitive::Add, false) => self.builder.ins().sadd_overflow(a, b),
            (Primitive::Add, true) => self.builder.ins().uadd_overflow(a, b),
            (Primitive::Subtract, false) => self.builder.ins().ssub_overflow(a, b),
            (Primitive::Subtract, true) => self.builder.ins().usub_overflow(a, b),
            (Primitive::Multiply | Primitive::Scale, false) => self.builder.ins().smul_overflow(a, b),
            (Primitive::Multiply | Primitive::Scale, true) => self.builder.ins().umul_overflow(a, b),
            (Primitive::Negate | Primitive::Abs, false) => self.builder.ins().ssub_overflow(zero, a),
            (Primitive::Negate, true) => self.builder.ins().usub_overflow(zero, a),
            (Primitive::Abs, true) => return words[0],
            (Primitive::Power | Primitive::WrappingPower, _) => {
                return self.by_host(words[0], words[1], site);
            }
            _ => return self.division_or_shift(primitive, element, words, self.known_int(args[1]), site),
        };
        self.fail_if(overflows, |translator| _ = translator.by_host(words[0], words[1], site));
        let bits = if primitive == Primitive::Abs { self.builder.ins().smax(a, bits) } else { bits };
        self.widened(bits, element)
    }

    fn by_host(&mut self, a: Value, b: Value, site: SiteId) -> Value {
        let (site, result) = (self.site(site), self.by_reference(&[], 8));
        self.try_host(host::integer as *const u8, &[site, a, b, result]);
        self.builder.ins().load(I64, memory(), result, 0)
    }

    fn division_or_shift(
        &mut self,
        primitive: Primitive,
        element: Element,
        [a, b]: [Value; 2],
        known: Option<i64>,
        site: SiteId,
    ) -> Value {
        let [zero, width] = [0, 64].map(|number| self.int(number));
        let power = known.filter(|&divisor| divisor > 0 && divisor.count_ones() == 1);
        let is_usual = match (primitive, power) {
            (Primitive::Div | Primitive::WrappingDiv, Some(divisor)) => {
                let shift = self.int(divisor.ilog2() as usize);
                return self.shifted_right(a, shift, element);
            }
            (Primitive::Mod, Some(divisor)) => {
                let mask = self.int(divisor as usize - 1);
                return self.builder.ins().band(a, mask);
            }
            (Primitive::ShiftRight | Primitive::WrappingShiftLeft, _) => {
                self.builder.ins().icmp(IntCC::UnsignedLessThan, b, width)
            }
            (Primitive::ShiftLeft, _) => {
                let shifted = self.usual_case(primitive, element, a, b);
                let restored = self.shifted_right(shifted, b, element);
                let is_kept = self.builder.ins().icmp(IntCC::Equal, restored, a);
                let is_short = self.builder.ins().icmp(IntCC::UnsignedLessThan, b, width);
                self.builder.ins().band(is_kept, is_short)
            }
            _ => self.builder.ins().icmp(IntCC::SignedGreaterThan, b, zero),
        };
        let [usual, unusual, after] = [(); 3].map(|()| self.builder.create_block());
        let result = self.builder.append_block_param(after, I64);
        self.builder.set_cold_block(unusual);
        self.builder.ins().brif(is_usual, usual, &[], unusual, &[]);
        self.enter(unusual);
        let value = self.by_host(a, b, site);
        self.builder.ins().jump(after, &[value.into()]);
        self.enter(usual);
        let value = self.usual_case(primitive, element, a, b);
        self.builder.ins().jump(after, &[value.into()]);
        self.enter(after);
        result
    }

    fn shifted_right(&mut self, word: Value, count: Value, element: Element) -> Value {
        if is_unsigned(element) {
            self.builder.ins().ushr(word, count)
        } else {
            self.builder.ins().sshr(word, count)
        }
    }

    /// For a divisor from 1 to 2^63 - 1, or a shift by less than 64.
    fn usual_case(&mut self, primitive: Primitive, element: Element, a: Value, b: Value) -> Value {
        let quotient = match primitive {
            Primitive::ShiftLeft | Primitive::WrappingShiftLeft => {
                let shifted = self.builder.ins().ishl(a, b);
                return self.wrapped(shifted, element);
            }
            Primitive::ShiftRight => return self.shifted_right(a, b, element),
            _ if is_unsigned(element) => self.builder.ins().udiv(a, b),
            _ => self.builder.ins().sdiv(a, b),
        };
        let (multiple, sign_bit) = (self.builder.ins().imul(quotient, b), self.int(63));
        let remainder = self.builder.ins().isub(a, multiple);
        // All ones if rounding toward zero went up.
        let borrow = self.builder.ins().sshr(remainder, sign_bit);
        match primitive {
            Primitive::Quot | Primitive::WrappingQuot => quotient,
            Primitive::Rem => remainder,
            Primitive::Div | Primitive::WrappingDiv => self.builder.ins().iadd(quotient, borrow),
            _ => {
                let correction = self.builder.ins().band(borrow, b);
                self.builder.ins().iadd(remainder, correction)
            }
        }
    }
}

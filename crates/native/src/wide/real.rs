//! Reals, alone or in vectors, and masks.
//!
//! A mask is a `k` register with AVX-512. With AVX2 it is a vector, whose lanes have 64 bits if they fit.

use super::machine::Field::{Any, Fixed, Register, Result, Unused};
use super::machine::{Class, Field, NO_PREFIX, Opcode, P66, PF2, PF3, Step, Value};
use super::select::Selector;
use ir::ops::Primitive;
use ir::{Comparison, Element};
use loops::{Expr, Var, VarData};
use runtime::math::Bitwise;

// Opcodes that have a form for each of `ps`, `pd`, `ss` and `sd`, or at least for the first two.
const MOVE: u8 = 0x10;
const SQRT: u8 = 0x51;
const AND: u8 = 0x54;
const OR: u8 = 0x56;
const XOR: u8 = 0x57;
const ADD: u8 = 0x58;
const MULTIPLY: u8 = 0x59;
const CONVERT: u8 = 0x5a;
const SUBTRACT: u8 = 0x5c;
const MIN: u8 = 0x5d;
const DIVIDE: u8 = 0x5e;
const MAX: u8 = 0x5f;
const COMPARE: u8 = 0xc2;
const VSCALEF: u8 = 0x2c;

const VMOVDDUP: Opcode = Opcode::vector(PF2, 1, 0x12).on_doubles(true);
const VSHUFPS: Opcode = Opcode::vector(NO_PREFIX, 1, 0xc6);
const VPERMILPS: Opcode = Opcode::vector(P66, 2, 0x0c);
const VPERMPS: Opcode = Opcode::vector(P66, 2, 0x16);
const VPERMT2PS: Opcode = Opcode::vector(P66, 2, 0x7f).evex();
const VBLENDPS: Opcode = Opcode::vector(P66, 3, 0x0c);
const VINSERTPS: Opcode = Opcode::vector(P66, 3, 0x21);
const VPMOVSXDQ: Opcode = Opcode::vector(P66, 2, 0x25);
const VPBROADCASTQ: Opcode = Opcode::vector(P66, 2, 0x59);
const VMOVQ: Opcode = Opcode::vector(P66, 1, 0x6e).with_w(true);
const KMOVW: Opcode = Opcode::vector(NO_PREFIX, 1, 0x92);

fn is_double(data: VarData) -> bool {
    data.element == Element::F64
}

pub(super) fn arithmetic(byte: u8, data: VarData) -> Opcode {
    let prefixes = if data.lanes > 1 { [NO_PREFIX, P66] } else { [PF3, PF2] };
    Opcode::vector(prefixes[usize::from(is_double(data))], 1, byte).on_doubles(is_double(data))
}

fn packed(byte: u8, data: VarData) -> Opcode {
    arithmetic(byte, VarData { lanes: 2, ..data })
}

/// One of two opcodes with the prefix 66, for lanes of 32 and of 64 bits.
fn by_size(map: u8, bytes: [u8; 2], data: VarData) -> Opcode {
    Opcode::vector(P66, map, bytes[usize::from(is_double(data))]).on_doubles(is_double(data))
}

/// `vinsertf` or, with `extracts`, `vextractf`, for half of a vector of this size.
fn half_mover(bytes: usize, extracts: bool) -> Opcode {
    Opcode::vector(P66, 3, if bytes == 64 { 0x1a } else { 0x18 } + u8::from(extracts)).with_w(bytes == 64)
}

impl Selector<'_> {
    fn bytes(&self, value: Value) -> usize {
        self.function.values[value].bytes
    }

    pub fn mask(&mut self, lanes: usize) -> Value {
        self.value(if self.function.has_avx512 { Class::Mask } else { Class::Vector }, (8 * lanes).min(32))
    }

    pub fn repeated(&mut self, bits: u64, element: Element, lanes: usize) -> Value {
        let lane = &bits.to_le_bytes()[..element.storage().size()];
        self.constant(
            Class::Vector,
            lane.iter().copied().cycle().take((lanes * lane.len()).max(16)).collect(),
        )
    }

    /// An instruction as long as its result.
    fn compute<const N: usize>(&mut self, to: Value, opcode: Opcode, fields: [Field; N]) {
        self.emit(opcode, self.bytes(to), Some(to), fields);
    }

    fn binary(&mut self, to: Value, opcode: Opcode, a: Value, b: Value) {
        self.compute(to, opcode, [Result, Register(a), Any(b)]);
    }

    fn between(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let result = self.value(Class::Vector, self.bytes(a));
        self.binary(result, opcode, a, b);
        result
    }

    pub fn real(&mut self, to: Value, expr: Expr, data: VarData) {
        match expr {
            Expr::Map(primitive, args) => self.primitive(to, primitive, args, data),
            Expr::MultiplyAdd(args) => self.multiply_add(to, args, data),
            Expr::Scaled(args) => {
                let [a, b] = args.map(|arg| self.get(arg));
                self.binary(to, by_size(2, [VSCALEF; 2], data).evex(), a, b);
            }
            Expr::Bits(operation, args) => {
                let [a, b] = args.map(|arg| self.get(arg));
                let fraction = Fixed(if is_double(data) { 52 } else { 23 });
                let shift = |digit| [Fixed(digit), Result, Register(a), Unused, fraction];
                match operation {
                    Bitwise::And => self.binary(to, packed(AND, data), a, b),
                    Bitwise::Or => self.binary(to, packed(OR, data), a, b),
                    Bitwise::Add => self.binary(to, by_size(1, [0xfe, 0xd4], data), a, b),
                    Bitwise::Subtract => self.binary(to, by_size(1, [0xfa, 0xfb], data), a, b),
                    Bitwise::ToExponent => self.compute(to, by_size(1, [0x72, 0x73], data), shift(6)),
                    Bitwise::FromExponent => self.compute(to, by_size(1, [0x72, 0x73], data), shift(2)),
                }
            }
            Expr::Convert(var) => {
                let (from, source) = (self.get(var), self.data(var));
                // A scalar's instruction keeps the rest of another register, and so waits for it.
                let rest = if data.lanes > 1 { Unused } else { Register(self.repeated(0, data.element, 1)) };
                let opcode = if source.element.is_real() {
                    arithmetic(CONVERT, source)
                } else {
                    arithmetic(0x2a, data).with_w(true)
                };
                self.emit(opcode, self.bytes(to).max(self.bytes(from)), Some(to), [Result, rest, Any(from)]);
            }
            Expr::Select(args) => self.select(to, args, data),
            Expr::Load(at) => {
                let from = self.memory(at);
                self.compute(to, arithmetic(MOVE, data), [Result, Unused, from]);
            }
            Expr::Widen(at, element) => {
                let (from, words) = (self.memory(at), self.value(Class::Vector, 4 * data.lanes));
                let extension = match element {
                    Element::U8 => Opcode::vector(P66, 2, 0x31),
                    Element::I8 => Opcode::vector(P66, 2, 0x21),
                    Element::U16 => Opcode::vector(P66, 2, 0x33),
                    Element::I16 => Opcode::vector(P66, 2, 0x23),
                    _ => Class::Vector.moves()[0],
                };
                self.compute(words, extension, [Result, Unused, from]);
                let conversion = if is_double(data) {
                    Opcode::vector(PF3, 1, 0xe6)
                } else {
                    Opcode::vector(NO_PREFIX, 1, 0x5b)
                };
                self.compute(to, conversion, [Result, Unused, Any(words)]);
            }
            _ => self.move_lanes(to, expr, data),
        }
    }

    fn primitive(&mut self, to: Value, primitive: Primitive, args: [Var; 2], data: VarData) {
        let [a, b] = args.map(|arg| self.get(arg));
        let sign = 1u64 << (8 * data.element.storage().size() - 1);
        let rounding = |mode: u8| [Result, Unused, Any(a), Unused, Fixed(8 | mode)];
        match primitive {
            Primitive::Add => self.binary(to, arithmetic(ADD, data), a, b),
            Primitive::Subtract => self.binary(to, arithmetic(SUBTRACT, data), a, b),
            Primitive::Multiply | Primitive::Scale => self.binary(to, arithmetic(MULTIPLY, data), a, b),
            Primitive::Divide => self.binary(to, arithmetic(DIVIDE, data), a, b),
            Primitive::Sqrt if data.lanes == 1 => self.binary(to, arithmetic(SQRT, data), a, a),
            Primitive::Sqrt => self.compute(to, arithmetic(SQRT, data), [Result, Unused, Any(a)]),
            Primitive::Negate | Primitive::Abs => {
                let (byte, bits) = if primitive == Primitive::Abs { (AND, !sign) } else { (XOR, sign) };
                let bits = self.repeated(bits, data.element, data.lanes);
                self.binary(to, packed(byte, data), a, bits);
            }
            Primitive::Round => self.compute(to, by_size(3, [8, 9], data), rounding(0)),
            Primitive::Floor => self.compute(to, by_size(3, [8, 9], data), rounding(1)),
            Primitive::Ceil => self.compute(to, by_size(3, [8, 9], data), rounding(2)),
            // The instruction gives its second operand for a NaN or for two zeros, so both orders are merged.
            Primitive::Min | Primitive::Max => {
                let opcode = arithmetic(if primitive == Primitive::Min { MIN } else { MAX }, data);
                let (first, second) = (self.between(opcode, a, b), self.between(opcode, b, a));
                if primitive == Primitive::Min {
                    return self.binary(to, packed(OR, data), first, second);
                }
                let [either, difference] =
                    [OR, XOR].map(|byte| self.between(packed(byte, data), first, second));
                self.binary(to, arithmetic(SUBTRACT, data), either, difference);
            }
            _ => {
                let function = self.pointer_to(crate::expression::real_function(primitive, data.element));
                self.push(Step::Call { function, args: [a, b][..].into(), result: to });
            }
        }
    }

    fn multiply_add(&mut self, to: Value, [mut a, mut b, addend]: [Var; 3], data: VarData) {
        let mut is_negated = false;
        for factor in [&mut a, &mut b] {
            if let Some(Expr::Map(Primitive::Negate, [positive, _])) = self.origin(*factor) {
                (*factor, is_negated) = (positive, !is_negated);
            }
        }
        let [a, b, addend] = [a, b, addend].map(|arg| self.get(arg));
        // The forms 213 and 231, which overwrite a factor and the addend.
        let (form, tied, fields) = match self.function.values[addend].constant {
            Some(_) => (0xa8, a, [Result, Register(b), Any(addend)]),
            None => (0xb8, addend, [Result, Register(a), Any(b)]),
        };
        let opcode = Opcode::vector(P66, 2, form + 4 * u8::from(is_negated) + u8::from(data.lanes == 1));
        self.emit(opcode.with_w(is_double(data)), self.bytes(to), Some(to), fields).tied = Some(tied);
    }

    fn select(&mut self, to: Value, [truth, then, otherwise]: [Var; 3], data: VarData) {
        let [mut mask, chosen, other] = [truth, then, otherwise].map(|arg| self.get(arg));
        match self.origin(truth) {
            Some(Expr::Compare(Comparison::Less, args))
                if args == [then, otherwise] || args == [otherwise, then] =>
            {
                return self.binary(
                    to,
                    arithmetic(if args[0] == then { MIN } else { MAX }, data),
                    chosen,
                    other,
                );
            }
            _ if data.lanes == 1 => {
                mask = self.mask(2);
                self.masks(mask, Expr::Splat(truth), 2);
            }
            _ => {}
        }
        if self.function.has_avx512 {
            return self.compute(
                to,
                by_size(2, [0x65; 2], data).evex(),
                [Result, Register(other), Any(chosen), Register(mask)],
            );
        }
        if self.bytes(mask) > self.bytes(to) {
            let [upper, narrow] = [(); 2].map(|()| self.value(Class::Vector, 16));
            self.emit(
                half_mover(32, true),
                32,
                Some(upper),
                [Register(mask), Unused, Result, Unused, Fixed(1)],
            );
            self.compute(narrow, VSHUFPS, [Result, Register(mask), Any(upper), Unused, Fixed(0x88)]);
            mask = narrow;
        }
        self.compute(
            to,
            by_size(3, [0x4a, 0x4b], data),
            [Result, Register(other), Any(chosen), Unused, Register(mask)],
        );
    }

    pub fn masks(&mut self, to: Value, expr: Expr, lanes: usize) {
        match expr {
            Expr::Compare(comparison, args) => {
                let predicate = match comparison {
                    Comparison::Equal => 0x00,
                    Comparison::NotEqual => 0x04,
                    Comparison::Less => 0x11,
                    Comparison::LessOrEqual => 0x12,
                    Comparison::GreaterOrEqual => 0x1d,
                    Comparison::Greater => 0x1e,
                };
                let ([a, b], opcode) =
                    (args.map(|arg| self.get(arg)), arithmetic(COMPARE, self.data(args[0])));
                let (fields, bytes) =
                    ([Result, Register(a), Any(b), Unused, Fixed(predicate)], self.bytes(a));
                if self.function.has_avx512 {
                    self.emit(opcode.evex(), bytes, Some(to), fields);
                } else if bytes == self.bytes(to) {
                    self.compute(to, opcode, fields);
                } else {
                    let narrow = self.value(Class::Vector, bytes);
                    self.compute(narrow, opcode, fields);
                    self.compute(to, VPMOVSXDQ, [Result, Unused, Any(narrow)]);
                }
            }
            Expr::Map(primitive, args) => {
                let (on_masks, on_vectors) = match primitive {
                    Primitive::BitAnd => (0x41, AND),
                    Primitive::BitOr => (0x45, OR),
                    _ => (0x47, XOR),
                };
                let ([a, b], has_avx512) = (args.map(|arg| self.get(arg)), self.function.has_avx512);
                let (byte, bytes) = if has_avx512 { (on_masks, 32) } else { (on_vectors, self.bytes(to)) };
                self.emit(
                    Opcode::vector(NO_PREFIX, 1, byte),
                    bytes,
                    Some(to),
                    [Result, Register(a), Register(b)],
                );
            }
            Expr::Splat(truth) => {
                let (truth, ones) =
                    (self.get(truth), self.int(if self.function.has_avx512 { (1 << lanes) - 1 } else { -1 }));
                let bits = self.combined(Primitive::WrappingMultiply, truth, ones);
                if self.function.has_avx512 {
                    return self.compute(to, KMOVW, [Result, Unused, Register(bits)]);
                }
                let lane = self.value(Class::Vector, 16);
                self.compute(lane, VMOVQ, [Result, Unused, Any(bits)]);
                self.compute(to, VPBROADCASTQ, [Result, Unused, Any(lane)]);
            }
            _ => unreachable!("a wide block holds no mask {expr:?}"),
        }
    }

    fn move_lanes(&mut self, to: Value, expr: Expr, data: VarData) {
        let mut operands = expr.operands().map(|var| self.get(var));
        let a = operands.next().expect("lanes come from somewhere");
        let b = operands.next().unwrap_or(a);
        drop(operands);
        match expr {
            Expr::Splat(var) => {
                let from = if let Some(Expr::Load(at)) = self.origin(var) { self.memory(at) } else { Any(a) };
                let opcode = if is_double(data) && data.lanes == 2 {
                    VMOVDDUP
                } else {
                    by_size(2, [0x18, 0x19], data)
                };
                self.compute(to, opcode, [Result, Unused, from]);
            }
            Expr::Lane(_, 0) | Expr::Half(_, 0) => {
                self.compute(to, Class::Vector.moves()[0], [Result, Unused, Any(a)])
            }
            Expr::Lane(_, lane) => {
                let picks = if is_double(data) { 0xee } else { lane };
                self.compute(to, VSHUFPS, [Result, Register(a), Register(a), Unused, Fixed(picks)]);
            }
            Expr::Half(..) => {
                let fields = [Register(a), Unused, Result, Unused, Fixed(1)];
                self.emit(half_mover(self.bytes(a), true), self.bytes(a), Some(to), fields);
            }
            Expr::Joined(_) => self.compute(
                to,
                half_mover(self.bytes(to), false),
                [Result, Register(a), Any(b), Unused, Fixed(1)],
            ),
            Expr::Insert(_, 0) if is_double(data) => {
                self.compute(to, VSHUFPS, [Result, Register(b), Any(a), Unused, Fixed(0xe4)])
            }
            Expr::Insert(..) if is_double(data) => {
                self.compute(to, VSHUFPS, [Result, Register(a), Any(b), Unused, Fixed(0x44)])
            }
            Expr::Insert(_, lane) => {
                self.compute(to, VINSERTPS, [Result, Register(a), Any(b), Unused, Fixed(lane << 4)])
            }
            Expr::Shuffle(_, picks) => {
                let words = 1 + u32::from(is_double(data));
                let picks = picks[..data.lanes]
                    .iter()
                    .flat_map(|&pick| (0..words).map(move |word| u32::from(pick) * words + word));
                self.shuffle(to, [a, b], &picks.collect::<Vec<_>>());
            }
            _ => unreachable!("a wide block holds no real {expr:?}"),
        }
    }

    /// The picks count in words of 32 bits.
    fn shuffle(&mut self, to: Value, sources: [Value; 2], picks: &[u32]) {
        let indices =
            self.constant(Class::Vector, picks.iter().flat_map(|pick| pick.to_le_bytes()).collect());
        if self.function.has_avx512 {
            let fields = [Result, Register(indices), Any(sources[1])];
            return self.emit(VPERMT2PS, self.bytes(to), Some(to), fields).tied = Some(sources[0]);
        }
        let count = picks.len() as u32;
        let [first, second] = [0, 1].map(|side| match sources[side as usize] {
            source if picks.iter().zip(0..).all(|(&pick, at)| pick / count != side || pick % count == at) => {
                source
            }
            source if count == 4 => self.between(VPERMILPS, source, indices),
            source => self.between(VPERMPS, indices, source),
        });
        let sides = picks.iter().rev().fold(0, |sides, &pick| sides << 1 | u8::from(pick >= count));
        self.compute(to, VBLENDPS, [Result, Register(first), Any(second), Unused, Fixed(sides)]);
    }
}

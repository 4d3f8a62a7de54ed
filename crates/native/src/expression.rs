//! Expressions, and integer arithmetic that can fail. What has no instruction calls the primitive's own function.

use crate::host;
use crate::translate::{Translator, memory, type_of};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I8, I8X16, I64};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, Value};
use cranelift_module::Module;
use ir::Comparison;
use ir::ops::{Primitive, RealRule};
use loops::{Expr, SiteId, Var, VarData, VarKind};
use runtime::math;

impl Translator<'_> {
    fn all<const N: usize>(&mut self, vars: [Var; N]) -> [Value; N] {
        vars.map(|var| self.get(var))
    }

    fn type_of_var(&self, var: Var) -> Type {
        type_of(self.routine.vars[var])
    }

    fn known_int(&self, var: Var) -> Option<i64> {
        if let VarKind::Constant(bits) = self.routine.vars[var].kind { Some(bits as i64) } else { None }
    }

    pub fn expression(&mut self, expr: Expr, result: VarData) -> Value {
        let ty = type_of(result);
        match expr {
            Expr::Copy(var) => self.get(var),
            Expr::Map(primitive, args) if result.element.is_real() => self.real(primitive, args, result),
            Expr::Map(primitive, args) => self.integer(primitive, args),
            Expr::MultiplyAdd(args) => {
                let [a, b, c] = self.all(args);
                self.builder.ins().fma(a, b, c)
            }
            Expr::Compare(comparison, args) => self.compare(comparison, args),
            Expr::Below(args) => {
                let [a, b] = self.all(args);
                self.builder.ins().icmp(IntCC::UnsignedLessThan, a, b)
            }
            Expr::Convert(var) => self.convert(var, ty),
            Expr::Select(args) => {
                let [mask, then, otherwise] = self.all(args);
                if !ty.is_vector() {
                    return self.builder.ins().select(mask, then, otherwise);
                }
                let mask = self.builder.ins().bitcast(ty, MemFlagsData::new(), mask);
                self.builder.ins().bitselect(mask, then, otherwise)
            }
            Expr::Splat(var) => {
                let mut lane = self.get(var);
                if self.type_of_var(var) == I8 {
                    let one_or_zero = self.builder.ins().uextend(ty.lane_type(), lane);
                    lane = self.builder.ins().ineg(one_or_zero);
                }
                self.builder.ins().splat(ty, lane)
            }
            Expr::Lane(var, lane) => {
                let vector = self.get(var);
                self.builder.ins().extractlane(vector, lane)
            }
            Expr::Insert(args, lane) => {
                let [vector, scalar] = self.all(args);
                self.builder.ins().insertlane(vector, scalar, lane)
            }
            Expr::Shuffle(args, picks) => {
                let size = ty.lane_type().bytes() as u8;
                let bytes = picks[..result.lanes].iter().flat_map(|pick| pick * size..(pick + 1) * size);
                let mask = self.builder.func.dfg.immediates.push(bytes.collect());
                let order = MemFlagsData::new().with_endianness(Endianness::Little);
                let [a, b] = self.all(args).map(|vector| self.builder.ins().bitcast(I8X16, order, vector));
                let shuffled = self.builder.ins().shuffle(a, b, mask);
                self.builder.ins().bitcast(ty, order, shuffled)
            }
            Expr::Any(var) => {
                let mask = self.get(var);
                self.builder.ins().vany_true(mask)
            }
            Expr::Load(at) => {
                let (pointer, offset) = self.address(at);
                let value =
                    self.builder.ins().load(if ty == I8 { I64 } else { ty }, memory(), pointer, offset);
                if ty == I8 { self.builder.ins().ireduce(I8, value) } else { value }
            }
            Expr::AddressOf(at) => self.address_of(at),
            Expr::Routine(routine) => {
                let function = self.module.declare_func_in_func(self.functions[routine], self.builder.func);
                self.builder.ins().func_addr(I64, function)
            }
        }
    }

    fn real(&mut self, primitive: Primitive, args: [Var; 2], result: VarData) -> Value {
        let ([a, b], ty) = (self.all(args), type_of(result));
        let ins = self.builder.ins();
        let (function, args) = match (primitive, primitive.definition().real) {
            (Primitive::Add, _) => return ins.fadd(a, b),
            (Primitive::Subtract, _) => return ins.fsub(a, b),
            (Primitive::Multiply | Primitive::Scale, _) => return ins.fmul(a, b),
            (Primitive::Divide, _) => return ins.fdiv(a, b),
            (Primitive::Negate, _) => return ins.fneg(a),
            (Primitive::Abs, _) => return ins.fabs(a),
            (Primitive::Min, _) => return ins.fmin(a, b),
            (Primitive::Max, _) => return ins.fmax(a, b),
            (Primitive::Floor, _) => return ins.floor(a),
            (Primitive::Ceil, _) => return ins.ceil(a),
            (Primitive::Round, _) => return ins.nearest(a),
            (Primitive::Sqrt, _) => return ins.sqrt(a),
            (_, Some(RealRule::Library(function))) => {
                (math::scalar_kernel(function, result.element.storage()), &[a][..])
            }
            (_, Some(RealRule::Formula(wide, _))) if ty == F64 => (wide as *const u8, &[a, b][..]),
            (_, Some(RealRule::Formula(_, narrow))) => (narrow as *const u8, &[a, b][..]),
            (_, None) => unreachable!("{primitive:?} takes no reals"),
        };
        self.call_host(function, args, Some(ty)).expect("a result")
    }

    fn integer(&mut self, primitive: Primitive, args: [Var; 2]) -> Value {
        let [a, b] = self.all(args);
        let shift =
            self.known_int(args[1]).filter(|&factor| factor > 0 && factor.count_ones() == 1).map(i64::ilog2);
        let shift = match primitive {
            Primitive::Wrap63 => Some(self.int(1)),
            Primitive::WrappingMultiply => shift.map(|shift| self.int(shift as usize)),
            _ => None,
        };
        let shifted = shift.map(|shift| (self.builder.ins().ishl(a, shift), shift));
        let ins = self.builder.ins();
        match (primitive, shifted) {
            (Primitive::Wrap63, Some((shifted, one))) => ins.sshr(shifted, one),
            (_, Some((shifted, _))) => shifted,
            (Primitive::WrappingAdd, _) => ins.iadd(a, b),
            (Primitive::WrappingSubtract, _) => ins.isub(a, b),
            (Primitive::WrappingMultiply, _) => ins.imul(a, b),
            (Primitive::Min, _) => ins.smin(a, b),
            (Primitive::Max, _) => ins.smax(a, b),
            (Primitive::Floor | Primitive::Ceil | Primitive::Round, _) => a,
            (Primitive::BitAnd, _) => ins.band(a, b),
            (Primitive::BitOr, _) => ins.bor(a, b),
            (Primitive::BitXor, _) => ins.bxor(a, b),
            (Primitive::BitNot, _) => ins.bnot(a),
            (Primitive::RotateLeft, _) => ins.rotl(a, b),
            (Primitive::RotateRight, _) => ins.rotr(a, b),
            (Primitive::CountOnes, _) => ins.popcnt(a),
            (Primitive::LeadingZeros, _) => ins.clz(a),
            (Primitive::TrailingZeros, _) => ins.ctz(a),
            _ => unreachable!("{primitive:?} can fail, so it is a statement"),
        }
    }

    fn compare(&mut self, comparison: Comparison, args: [Var; 2]) -> Value {
        let (real, integer) = match comparison {
            Comparison::Less => (FloatCC::LessThan, IntCC::SignedLessThan),
            Comparison::LessOrEqual => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
            Comparison::Greater => (FloatCC::GreaterThan, IntCC::SignedGreaterThan),
            Comparison::GreaterOrEqual => (FloatCC::GreaterThanOrEqual, IntCC::SignedGreaterThanOrEqual),
            Comparison::Equal => (FloatCC::Equal, IntCC::Equal),
            Comparison::NotEqual => (FloatCC::NotEqual, IntCC::NotEqual),
        };
        let ([a, b], is_real) = (self.all(args), self.routine.vars[args[0]].element.is_real());
        if is_real { self.builder.ins().fcmp(real, a, b) } else { self.builder.ins().icmp(integer, a, b) }
    }

    fn convert(&mut self, var: Var, to: Type) -> Value {
        let (mut value, from) = (self.get(var), self.type_of_var(var));
        if from == I8 {
            value = self.builder.ins().uextend(I64, value);
        }
        let ins = self.builder.ins();
        match (from, to) {
            (F32, F64) => ins.fpromote(F64, value),
            (F64, F32) => ins.fdemote(F32, value),
            (F32 | F64, _) => ins.fcvt_to_sint_sat(I64, value),
            (_, F32 | F64) => ins.fcvt_from_sint(to, value),
            (_, I8) => ins.ireduce(I8, value),
            _ => value,
        }
    }

    /// The usual case is inline. The host does the rest, and words the errors.
    pub fn checked(&mut self, primitive: Primitive, args: [Var; 2], site: SiteId) -> Value {
        let ([a, b], zero) = (self.all(args), self.int(0));
        let (value, overflows) = match primitive {
            Primitive::Add => self.builder.ins().sadd_overflow(a, b),
            Primitive::Subtract => self.builder.ins().ssub_overflow(a, b),
            Primitive::Multiply | Primitive::Scale => self.builder.ins().smul_overflow(a, b),
            Primitive::Negate | Primitive::Abs => self.builder.ins().ssub_overflow(zero, a),
            Primitive::Power => return self.by_host(a, b, site),
            _ => return self.division_or_shift(primitive, [a, b], self.known_int(args[1]), site),
        };
        self.fail_if(overflows, |translator| _ = translator.by_host(a, b, site));
        if primitive == Primitive::Abs { self.builder.ins().smax(a, value) } else { value }
    }

    fn by_host(&mut self, a: Value, b: Value, site: SiteId) -> Value {
        let (site, result) = (self.site(site), self.by_reference(&[], 8));
        self.try_host(host::integer as *const u8, &[site, a, b, result]);
        self.builder.ins().load(I64, memory(), result, 0)
    }

    fn division_or_shift(
        &mut self,
        primitive: Primitive,
        [a, b]: [Value; 2],
        known: Option<i64>,
        site: SiteId,
    ) -> Value {
        let [zero, width] = [0, 64].map(|number| self.int(number));
        let power = known.filter(|&divisor| divisor > 0 && divisor.count_ones() == 1);
        let is_usual = match (primitive, power) {
            (Primitive::Div, Some(divisor)) => {
                let shift = self.int(divisor.ilog2() as usize);
                return self.builder.ins().sshr(a, shift);
            }
            (Primitive::Mod, Some(divisor)) => {
                let mask = self.int(divisor as usize - 1);
                return self.builder.ins().band(a, mask);
            }
            (Primitive::ShiftRight, _) => self.builder.ins().icmp(IntCC::UnsignedLessThan, b, width),
            (Primitive::ShiftLeft, _) => {
                let shifted = self.builder.ins().ishl(a, b);
                let restored = self.builder.ins().sshr(shifted, b);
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
        let value = self.usual_case(primitive, a, b);
        self.builder.ins().jump(after, &[value.into()]);
        self.enter(after);
        result
    }

    /// For a positive divisor, or a shift that loses nothing.
    fn usual_case(&mut self, primitive: Primitive, a: Value, b: Value) -> Value {
        let quotient = match primitive {
            Primitive::ShiftLeft => return self.builder.ins().ishl(a, b),
            Primitive::ShiftRight => return self.builder.ins().sshr(a, b),
            _ => self.builder.ins().sdiv(a, b),
        };
        let (multiple, sign_bit) = (self.builder.ins().imul(quotient, b), self.int(63));
        let remainder = self.builder.ins().isub(a, multiple);
        // All ones if rounding toward zero went up.
        let borrow = self.builder.ins().sshr(remainder, sign_bit);
        match primitive {
            Primitive::Quot => quotient,
            Primitive::Rem => remainder,
            Primitive::Div => self.builder.ins().iadd(quotient, borrow),
            _ => {
                let correction = self.builder.ins().band(borrow, b);
                self.builder.ins().iadd(remainder, correction)
            }
        }
    }
}

//! Expressions. What has no instruction calls the primitive's own function.

use crate::integer::stored_type;
use crate::translate::{Translator, memory, type_of};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I8, I8X16, I64};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, Value};
use cranelift_module::Module;
use ir::ops::{Primitive, RealRule};
use ir::{Comparison, Element};
use loops::{Expr, Var, VarData};
use runtime::math;

/// The primitive as an `extern "C"` function of two reals.
pub(crate) fn real_function(primitive: Primitive, element: Element) -> *const u8 {
    match primitive.definition().real.expect("the primitive takes reals") {
        RealRule::Library(function) => math::scalar_kernel(function, element.storage()),
        RealRule::Formula(double, _) if element == Element::F64 => double as *const u8,
        RealRule::Formula(_, single) => single as *const u8,
    }
}

impl Translator<'_> {
    pub fn all<const N: usize>(&mut self, vars: [Var; N]) -> [Value; N] {
        vars.map(|var| self.get(var))
    }

    fn type_of_var(&self, var: Var) -> Type {
        type_of(self.routine.vars[var])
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
            Expr::Bits(operation, args) => self.on_bits(operation, args, ty),
            Expr::Half(..) | Expr::Joined(_) | Expr::Widen(..) | Expr::Scaled(_) => {
                unreachable!("only wide blocks hold {expr:?}")
            }
            Expr::Compare(comparison, args) => self.compare(comparison, args),
            Expr::Below(args) => {
                let [a, b] = self.all(args);
                self.builder.ins().icmp(IntCC::UnsignedLessThan, a, b)
            }
            Expr::Convert(var) => self.convert(var, result),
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
                let stored = if ty == I8 || ty == I64 { stored_type(result.element) } else { ty };
                let value = self.builder.ins().load(stored, memory(), pointer, offset);
                if ty == I8 {
                    self.builder.ins().ireduce(I8, value)
                } else {
                    self.widened(value, result.element)
                }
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
        match primitive {
            Primitive::Add => ins.fadd(a, b),
            Primitive::Subtract => ins.fsub(a, b),
            Primitive::Multiply | Primitive::Scale => ins.fmul(a, b),
            Primitive::Divide => ins.fdiv(a, b),
            Primitive::Negate => ins.fneg(a),
            Primitive::Abs => ins.fabs(a),
            Primitive::Min => ins.fmin(a, b),
            Primitive::Max => ins.fmax(a, b),
            Primitive::Floor => ins.floor(a),
            Primitive::Ceil => ins.ceil(a),
            Primitive::Round => ins.nearest(a),
            Primitive::Sqrt => ins.sqrt(a),
            _ => {
                self.call_host(real_function(primitive, result.element), &[a, b], Some(ty)).expect("a result")
            }
        }
    }

    fn on_bits(&mut self, operation: math::Bitwise, args: [Var; 2], ty: Type) -> Value {
        let [a, b] =
            self.all(args).map(|real| self.builder.ins().bitcast(ty.as_int(), MemFlagsData::new(), real));
        let fraction = self.int(if ty.lane_type() == F64 { 52 } else { 23 });
        let ins = self.builder.ins();
        let bits = match operation {
            math::Bitwise::And => ins.band(a, b),
            math::Bitwise::Or => ins.bor(a, b),
            math::Bitwise::Add => ins.iadd(a, b),
            math::Bitwise::Subtract => ins.isub(a, b),
            math::Bitwise::ToExponent => ins.ishl(a, fraction),
            math::Bitwise::FromExponent => ins.ushr(a, fraction),
        };
        self.builder.ins().bitcast(ty, MemFlagsData::new(), bits)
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
        let integer =
            if self.routine.vars[args[0]].element == Element::U64 { integer.unsigned() } else { integer };
        if is_real { self.builder.ins().fcmp(real, a, b) } else { self.builder.ins().icmp(integer, a, b) }
    }

    fn convert(&mut self, var: Var, result: VarData) -> Value {
        let (to, is_unsigned) =
            (type_of(result), [self.routine.vars[var], result].map(|it| it.element == Element::U64));
        let (mut value, from) = (self.get(var), self.type_of_var(var));
        if from == I8 {
            value = self.builder.ins().uextend(I64, value);
        }
        let ins = self.builder.ins();
        match (from, to) {
            (F32, F64) => ins.fpromote(F64, value),
            (F64, F32) => ins.fdemote(F32, value),
            (F32 | F64, _) if is_unsigned[1] => ins.fcvt_to_uint_sat(I64, value),
            (_, F32 | F64) if is_unsigned[0] => ins.fcvt_from_uint(to, value),
            (F32 | F64, _) => ins.fcvt_to_sint_sat(I64, value),
            (_, F32 | F64) => ins.fcvt_from_sint(to, value),
            (_, I8) => ins.ireduce(I8, value),
            _ => self.wrapped(value, result.element),
        }
    }
}

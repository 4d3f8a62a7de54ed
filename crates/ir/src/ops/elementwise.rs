//! Element-wise operations: primitives, comparisons, conversions and selection.

use super::{Op, Primitive, RealRule};
use crate::kernel::{Operands, Target, by_storage};
use crate::{Comparison, Element, Fault, Number, Shape, Trap, Type};
use runtime::{Real, Storage, math};

pub(super) fn result_type(op: &Op, args: &[&Type]) -> Option<Type> {
    let shape = args
        .iter()
        .map(|arg| &arg.shape)
        .find(|shape| !shape.is_scalar())
        .cloned()
        .unwrap_or_else(Shape::scalar);
    let element = match (op, args) {
        (Op::Map(primitive), [first, ..]) if args.iter().all(|arg| arg.element == first.element) => {
            let rule = primitive.definition();
            let is_defined = if first.element.is_real() { rule.real.is_some() } else { rule.int.is_some() };
            (is_defined && rule.arity == args.len()).then_some(first.element)?
        }
        (Op::Compare(_), [a, b]) if a.element == b.element => Element::Bool,
        (Op::Select, [mask, a, b]) if mask.element == Element::Bool && a.element == b.element => a.element,
        _ => return None,
    };
    args.iter().all(|arg| arg.is_scalar() || arg.shape.may_equal(&shape)).then_some(Type { element, shape })
}

pub(super) fn evaluate(op: &Op, args: Operands, out: &mut Target) -> Result<(), Fault> {
    let element = args.layouts[0].element;
    match op {
        Op::Map(primitive) => match element.storage() {
            Storage::F64 => return map_real::<f64>(*primitive, args, out.get(), |wide, _| wide),
            Storage::F32 => return map_real::<f32>(*primitive, args, out.get(), |_, narrow| narrow),
            Storage::I64 => return map_int(*primitive, args, out.get()),
        },
        Op::Compare(comparison) => by_storage!(element, compare(*comparison, args, out.get())),
        Op::Select => by_storage!(out.layout.element, select(args, out)),
        _ => return convert(args, out),
    }
    Ok(())
}

/// The operand's element at a position; a scalar has the same one everywhere.
fn reader<'a, T: runtime::Element>(args: Operands<'a>, position: usize) -> impl Fn(usize) -> T + 'a {
    let position = position.min(args.layouts.len() - 1);
    let (elements, step) = (args.get::<T>(position), usize::from(!args.layouts[position].dims.is_empty()));
    move |at| elements[at * step]
}

type Formula<T> = extern "C" fn(T, T) -> T;

fn map_real<T: Real>(
    primitive: Primitive,
    args: Operands,
    out: &mut [T],
    pick: fn(Formula<f64>, Formula<f32>) -> Formula<T>,
) -> Result<(), Fault> {
    let definition = primitive.definition();
    if let Some(lowest) = definition.lowest_argument
        && let Some(value) = args.get::<T>(0).iter().map(|value| value.to_f64()).find(|&value| value < lowest)
    {
        return Err(primitive.domain_trap().fault(&[Number::Real(value)]));
    }
    match definition.real.expect("the verifier checked the element") {
        RealRule::Formula(wide, narrow) => {
            let (formula, a, b) = (pick(wide, narrow), reader(args, 0), reader(args, 1));
            out.iter_mut().enumerate().for_each(|(at, slot)| *slot = formula(a(at), b(at)));
        }
        RealRule::Library(function) => {
            out.copy_from_slice(args.get(0));
            math::apply_in_place(function, out);
        }
    }
    Ok(())
}

impl Primitive {
    /// # Panics
    /// If the primitive is not defined on integers.
    pub fn on_ints(self, a: i64, b: i64) -> Result<i64, Fault> {
        let definition = self.definition();
        definition.int.expect("the verifier checked the element")(a, b)
            .map_err(|trap| trap.fault(&[Number::Int(a), Number::Int(b)][..definition.arity]))
    }
}

fn map_int(primitive: Primitive, args: Operands, out: &mut [i64]) -> Result<(), Fault> {
    let (a, b) = (reader(args, 0), reader(args, 1));
    for (at, slot) in out.iter_mut().enumerate() {
        *slot = primitive.on_ints(a(at), b(at))?;
    }
    Ok(())
}

fn compare<T: runtime::Element>(comparison: Comparison, args: Operands, out: &mut [i64]) {
    let (left, right) = (reader::<T>(args, 0), reader::<T>(args, 1));
    for (at, slot) in out.iter_mut().enumerate() {
        *slot = i64::from(holds(comparison, left(at), right(at)));
    }
}

pub fn holds<T: PartialOrd>(comparison: Comparison, a: T, b: T) -> bool {
    match comparison {
        Comparison::Less => a < b,
        Comparison::LessOrEqual => a <= b,
        Comparison::Greater => a > b,
        Comparison::GreaterOrEqual => a >= b,
        Comparison::Equal => a == b,
        Comparison::NotEqual => a != b,
    }
}

fn select<T: runtime::Element>(args: Operands, out: &mut Target) {
    let (mask, then, otherwise) = (reader::<i64>(args, 0), reader::<T>(args, 1), reader::<T>(args, 2));
    for (at, slot) in out.get::<T>().iter_mut().enumerate() {
        *slot = if mask(at) != 0 { then(at) } else { otherwise(at) };
    }
}

fn convert(args: Operands, out: &mut Target) -> Result<(), Fault> {
    fn each<A: runtime::Element, B: runtime::Element>(
        args: Operands,
        out: &mut Target,
        cast: impl Fn(A) -> B,
    ) {
        out.get::<B>().iter_mut().zip(args.get::<A>(0)).for_each(|(slot, &value)| *slot = cast(value));
    }
    fn truncate<T: Real>(args: Operands, out: &mut Target) -> Result<(), Fault> {
        let fits = i64::MIN as f64..-(i64::MIN as f64);
        if let Some(value) =
            args.get::<T>(0).iter().map(|value| value.to_f64()).find(|value| !fits.contains(value))
        {
            return Err(Trap::NotAnInt.fault(&[Number::Real(value)]));
        }
        each(args, out, |value: T| value.to_f64() as i64);
        Ok(())
    }
    match (args.layouts[0].element.storage(), out.layout.element.storage()) {
        (Storage::F64, Storage::F32) => each(args, out, |value: f64| value as f32),
        (Storage::F32, Storage::F64) => each(args, out, |value: f32| f64::from(value)),
        (Storage::I64, Storage::F64) => each(args, out, |value: i64| value as f64),
        (Storage::I64, Storage::F32) => each(args, out, |value: i64| value as f32),
        (Storage::F64, Storage::I64) => truncate::<f64>(args, out)?,
        (Storage::F32, Storage::I64) => truncate::<f32>(args, out)?,
        _ => out.bytes.copy_from_slice(args.bytes[0]),
    }
    Ok(())
}

//! Element-wise operations: primitives, comparisons, conversions and selection.

use super::{Op, Primitive, RealRule};
use crate::integer::Calculator;
use crate::kernel::{Operands, Target, by_storage};
use crate::{Comparison, Element, Fault, Number, Shape, Trap, Type};
use runtime::{Real, math};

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
        Op::Map(primitive) => match element {
            Element::F64 => return map_real::<f64>(*primitive, args, out.get(), |wide, _| wide),
            Element::F32 => return map_real::<f32>(*primitive, args, out.get(), |_, narrow| narrow),
            _ => return by_storage!(element, map_int(*primitive, args, out)),
        },
        Op::Compare(comparison) => by_storage!(element, compare(*comparison, args, out.get())),
        Op::Select => by_storage!(out.layout.element, select(args, out)),
        Op::Wrap => (0..out.layout.elements()).for_each(|at| out.set_word(at, args.word(0, at))),
        _ => return by_storage!(element, convert(args, out)),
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

fn map_int<T: runtime::Element>(primitive: Primitive, args: Operands, out: &mut Target) -> Result<(), Fault> {
    let (element, a, b) = (out.layout.element, reader::<T>(args, 0), reader::<T>(args, 1));
    for (at, slot) in out.get::<T>().iter_mut().enumerate() {
        *slot = T::of_word(primitive.on_ints(element, a(at).as_word(), b(at).as_word())?);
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

fn convert<T: runtime::Element>(args: Operands, out: &mut Target) -> Result<(), Fault> {
    let (from, to, values) = (args.layouts[0].element, out.layout.element, args.get::<T>(0));
    match to {
        Element::F64 => out.get().iter_mut().zip(values).for_each(|(slot, value)| *slot = value.as_f64()),
        Element::F32 => out.get().iter_mut().zip(values).for_each(|(slot, value)| *slot = value.as_f32()),
        _ => {
            let calculator = Calculator::of(to, false);
            for (at, value) in values.iter().enumerate() {
                let (number, whole) = match (value.as_f64(), value.as_word()) {
                    (real, _) if from.is_real() => {
                        (Number::Real(real), (!real.is_nan()).then_some(real as i128))
                    }
                    (_, word) => {
                        (Number::of_word(from, word), Some(Calculator::of(from, false).integer.value(word)))
                    }
                };
                let fitted = whole.and_then(|whole| calculator.narrow(whole).ok());
                out.set_word(at, fitted.ok_or_else(|| Trap::Misfit(to).fault(&[number]))? as i64);
            }
        }
    }
    Ok(())
}

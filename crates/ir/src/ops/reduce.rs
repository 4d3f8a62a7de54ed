//! Reductions, running sums and sorting.

use super::{Primitive, RealRule};
use crate::kernel::{Operands, Target, by_storage};
use crate::{Element, Fault, Shape, Type};
use runtime::{Real, sum};
use std::cmp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    Prod,
    /// Like the next, of integers only.
    WrappingSum,
    WrappingProd,
    Minimum,
    Maximum,
    /// The first position of the least element, or of the first NaN.
    Argmin,
    Argmax,
}

impl Reduction {
    /// The primitive that combines two elements and its identity, unless the result is a position.
    pub fn combiner(self) -> Option<(Primitive, f64)> {
        match self {
            Reduction::Sum => Some((Primitive::Add, 0.0)),
            Reduction::Prod => Some((Primitive::Multiply, 1.0)),
            Reduction::WrappingSum => Some((Primitive::WrappingAdd, 0.0)),
            Reduction::WrappingProd => Some((Primitive::WrappingMultiply, 1.0)),
            Reduction::Minimum => Some((Primitive::Min, f64::INFINITY)),
            Reduction::Maximum => Some((Primitive::Max, f64::NEG_INFINITY)),
            Reduction::Argmin | Reduction::Argmax => None,
        }
    }
}

/// Reduces one axis, which disappears, or all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reduce {
    pub reduction: Reduction,
    pub axis: Option<usize>,
}

/// The elements along one axis, for each position on the others in row-major order.
fn lanes<T: Copy>(
    elements: &[T],
    (before, length, after): (usize, usize, usize),
) -> impl Iterator<Item = impl Iterator<Item = (usize, T)>> {
    (0..before * after).map(move |lane| {
        let start = lane / after * length * after + lane % after;
        (0..length).map(move |step| start + step * after).map(move |at| (at, elements[at]))
    })
}

fn is_nan<T: PartialOrd>(value: &T) -> bool {
    value.partial_cmp(value).is_none()
}

impl Reduce {
    pub(super) fn result_type(self, args: &[&Type]) -> Option<Type> {
        let [arg] = args else { return None };
        let shape = match self.axis {
            None => Shape::scalar(),
            Some(axis) => (axis < arg.shape.rank()).then(|| arg.shape.without_axis(axis))?,
        };
        Some(Type {
            element: if self.reduction.combiner().is_some() { arg.element } else { Element::Int },
            shape,
        })
    }

    pub(super) fn evaluate(self, args: Operands, out: &mut Target) -> Result<(), Fault> {
        let layout = &args.layouts[0];
        let extent = self.axis.map_or((1, layout.dims.iter().product(), 1), |axis| layout.around(axis));
        let Some((primitive, identity)) = self.reduction.combiner() else {
            by_storage!(layout.element, find_extremes(self.reduction, args, extent, out.get()));
            return Ok(());
        };
        match (primitive.definition().real, layout.element) {
            (Some(RealRule::Formula(wide, _)), Element::F64) => {
                self.fold(args.get(0), extent, identity, wide, out.get())
            }
            (Some(RealRule::Formula(_, narrow)), Element::F32) => {
                self.fold(args.get(0), extent, identity as f32, narrow, out.get())
            }
            (_, element) => by_storage!(element, fold_integers((primitive, identity), args, extent, out))?,
        }
        Ok(())
    }

    fn fold<T: Real>(
        self,
        elements: &[T],
        extent @ (_, length, after): (usize, usize, usize),
        identity: T,
        combine: extern "C" fn(T, T) -> T,
        out: &mut [T],
    ) {
        if self.reduction != Reduction::Sum || elements.is_empty() {
            for (slot, lane) in out.iter_mut().zip(lanes(elements, extent)) {
                *slot = lane.fold(identity, |total, (_, value)| combine(total, value));
            }
            return;
        }
        for (rows, totals) in elements.chunks(length * after).zip(out.chunks_mut(after)) {
            if after == 1 { totals[0] = sum::sum(rows) } else { sum::sum_rows(rows, totals) }
        }
    }
}

fn fold_integers<T: runtime::Element>(
    (primitive, identity): (Primitive, f64),
    args: Operands,
    extent: (usize, usize, usize),
    out: &mut Target,
) -> Result<(), Fault> {
    let (element, identity) = (args.layouts[0].element, T::of_f64(identity).as_word());
    for (slot, mut lane) in out.get::<T>().iter_mut().zip(lanes(args.get::<T>(0), extent)) {
        let total =
            lane.try_fold(identity, |total, (_, value)| primitive.on_ints(element, total, value.as_word()));
        *slot = T::of_word(total?);
    }
    Ok(())
}

fn find_extremes<T: runtime::Element>(
    reduction: Reduction,
    args: Operands,
    extent: (usize, usize, usize),
    out: &mut [i64],
) {
    let wanted =
        Some(if reduction == Reduction::Argmin { cmp::Ordering::Less } else { cmp::Ordering::Greater });
    for (slot, lane) in out.iter_mut().zip(lanes(args.get::<T>(0), extent)) {
        let best = lane.map(|(_, value)| value).enumerate().reduce(|best, next| {
            let wins = !is_nan(&best.1) && (is_nan(&next.1) || next.1.partial_cmp(&best.1) == wanted);
            if wins { next } else { best }
        });
        *slot = best.map_or(0, |(position, _)| position as i64);
    }
}

/// Operations along an axis that keep the shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    Cumsum,
    /// Of integers only.
    WrappingCumsum,
    /// Ascending and stable, with NaN last.
    Sort,
    Argsort,
}

impl Ordering {
    pub(super) fn result_type(self, axis: usize, args: &[&Type]) -> Option<Type> {
        let [arg] = args else { return None };
        let element = if self == Ordering::Argsort { Element::Int } else { arg.element };
        (axis < arg.shape.rank()).then(|| arg.with_element(element))
    }

    pub(super) fn cost(self, axis: usize, arg: &Type) -> f64 {
        let each = if matches!(self, Ordering::Cumsum | Ordering::WrappingCumsum) {
            1.0
        } else {
            (arg.shape.dims[axis].bound().max(1) as f64).log2()
        };
        arg.shape.elements() as f64 * each.ceil()
    }

    pub(super) fn evaluate(self, axis: usize, args: Operands, out: &mut Target) -> Result<(), Fault> {
        let (element, extent) = (args.layouts[0].element, args.layouts[0].around(axis));
        match (self, element) {
            (Ordering::Cumsum, Element::F64) => running_sums::<f64>(args.get(0), extent, out.get()),
            (Ordering::Cumsum, Element::F32) => running_sums::<f32>(args.get(0), extent, out.get()),
            (Ordering::Cumsum, _) => by_storage!(element, running_totals(Primitive::Add, args, extent, out))?,
            (Ordering::WrappingCumsum, _) => {
                by_storage!(element, running_totals(Primitive::WrappingAdd, args, extent, out))?
            }
            _ => by_storage!(element, sort(self, args, extent, out)),
        }
        Ok(())
    }
}

fn running_totals<T: runtime::Element>(
    add: Primitive,
    args: Operands,
    extent: (usize, usize, usize),
    out: &mut Target,
) -> Result<(), Fault> {
    let (element, out) = (args.layouts[0].element, out.get::<T>());
    for mut lane in lanes(args.get::<T>(0), extent) {
        lane.try_fold(0, |total, (at, value)| {
            add.on_ints(element, total, value.as_word()).inspect(|&total| out[at] = T::of_word(total))
        })?;
    }
    Ok(())
}

/// Carries the rounding error of each addition along, so that long sums stay accurate.
fn running_sums<T: Real>(elements: &[T], extent: (usize, usize, usize), out: &mut [T]) {
    for lane in lanes(elements, extent) {
        let (mut total, mut error) = (0f64, 0f64);
        for (at, value) in lane {
            let (value, before) = (value.to_f64(), total);
            total += value;
            let added = total - before;
            error += (before - (total - added)) + (value - added);
            out[at] = T::from_f64(if total.is_finite() { total + error } else { total });
        }
    }
}

fn sort<T: runtime::Element>(
    ordering: Ordering,
    args: Operands,
    extent: (usize, usize, usize),
    out: &mut Target,
) {
    let (mut sorted, after) = (Vec::with_capacity(extent.1), extent.2);
    for lane in lanes(args.get::<T>(0), extent) {
        sorted.clear();
        sorted.extend(lane);
        let Some(&(start, _)) = sorted.first() else { continue };
        sorted.sort_by(|(_, a), (_, b)| a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b))));
        for (step, &(from, value)) in sorted.iter().enumerate() {
            match ordering {
                Ordering::Argsort => out.get::<i64>()[start + step * after] = ((from - start) / after) as i64,
                _ => out.get::<T>()[start + step * after] = value,
            }
        }
    }
}

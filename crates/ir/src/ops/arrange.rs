//! Operations that make arrays or move their elements.

use crate::kernel::{Operands, Target, by_storage};
use crate::{Dim, Element, Fault, Shape, Type};
use runtime::{Dims, Real, linalg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arrange {
    Zeros,
    Ones,
    Identity,
    /// Scalar operands, in row-major order.
    Pack,
    /// Stretches the dimensions of size 1 of the [aligned](Shape::aligned) operand, and adds trailing ones.
    Broadcast,
    Reshape,
    Transpose,
    /// A matrix's diagonal, as a vector.
    Diagonal,
    DiagonalMatrix,
    /// A square matrix, with a vector or a scalar added to its diagonal.
    AddDiagonal,
    /// The symmetric matrix that has the operand's lower triangle.
    Mirror,
    Tril,
    Triu,
    /// Operands of one rank, joined along an axis.
    Concat(usize),
}

pub fn row_major_strides(dims: &[usize]) -> Dims {
    (0..dims.len()).map(|axis| dims[axis + 1..].iter().product()).collect()
}

impl Arrange {
    pub(super) fn result_type(self, args: &[&Type]) -> Option<Type> {
        let (first, rest) = args.split_first()?;
        let shape = match (self, &first.shape.dims[..], rest) {
            (Arrange::Transpose, [_] | [_, _], []) => first.shape.transposed(),
            (Arrange::Diagonal, [rows, columns], []) => Shape::new([Dim::smaller(rows, columns)]),
            (Arrange::DiagonalMatrix, [size], []) => Shape::new([size.clone(), size.clone()]),
            (Arrange::AddDiagonal, [size, _], [added])
                if first.shape.is_square() && (added.is_scalar() || added.shape.count() == *size) =>
            {
                first.shape.clone()
            }
            (Arrange::Mirror | Arrange::Tril | Arrange::Triu, [_, _], []) => first.shape.clone(),
            (Arrange::Concat(axis), dims, _) if axis < dims.len() => {
                let mut shape = first.shape.clone();
                for part in rest {
                    if !part.shape.without_axis(axis).may_equal(&shape.without_axis(axis)) {
                        return None;
                    }
                    shape.dims[axis] = &shape.dims[axis] + part.shape.dims.get(axis)?;
                }
                shape
            }
            _ => return None,
        };
        Some(first.with_shape(shape))
    }

    pub(super) fn accepts(self, args: &[&Type], result: &Type) -> bool {
        let count = result.shape.count();
        let fits = match (self, args) {
            (Arrange::Zeros | Arrange::Ones, []) => true,
            (Arrange::Identity, []) => result.shape.is_square(),
            (Arrange::Pack, _) => {
                args.iter().all(|arg| arg.is_scalar()) && count == Dim::from(args.len() as i64)
            }
            (Arrange::Broadcast, [arg]) => {
                let (from, to) = (arg.shape.aligned(), result.shape.aligned());
                from.len() <= to.len() && from.iter().zip(&to).all(|(a, b)| *a == Dim::ONE || a.may_equal(b))
            }
            // Counts that differ as polynomials may agree once sizes are bound.
            (Arrange::Reshape, [arg]) => {
                (&arg.shape.count() - &count).known().is_none_or(|excess| excess == 0)
            }
            _ => self.result_type(args).is_some_and(|expected| expected.may_equal(result)),
        };
        fits && args.iter().all(|arg| arg.element == result.element)
    }

    /// Where the result only looks at the operand in another way: the step in the operand for each
    /// axis of the result, given the operand's own steps.
    pub fn view_strides(
        self,
        from: &[usize],
        from_is_row: bool,
        strides: &[usize],
        to: &Shape,
    ) -> Option<Dims> {
        match self {
            Arrange::Transpose => Some(strides.iter().rev().copied().collect()),
            Arrange::Diagonal => Some([strides[0] + strides[1]][..].into()),
            Arrange::Broadcast => {
                let step = |axis: usize| {
                    let axis = (axis + usize::from(to.is_row)).checked_sub(usize::from(from_is_row))?;
                    (*from.get(axis)? != 1).then(|| strides[axis])
                };
                Some((0..to.rank()).map(|axis| step(axis).unwrap_or(0)).collect())
            }
            _ => None,
        }
    }

    pub(super) fn evaluate(self, args: Operands, out: &mut Target) -> Result<(), Fault> {
        match (self, out.layout.element) {
            (Arrange::Transpose | Arrange::AddDiagonal | Arrange::Mirror, Element::F64) => {
                self.on_reals::<f64>(args, out)
            }
            (Arrange::Transpose | Arrange::AddDiagonal | Arrange::Mirror, Element::F32) => {
                self.on_reals::<f32>(args, out)
            }
            (Arrange::Ones | Arrange::Identity, element) => {
                let op = self;
                by_storage!(element, op.fill(out));
            }
            (_, element) => {
                let op = self;
                by_storage!(element, op.move_elements(args, out));
            }
        }
        Ok(())
    }

    fn on_reals<T: Real>(self, args: Operands, out: &mut Target) {
        match self {
            Arrange::Transpose => linalg::copy(args.matrix::<T>(0).transposed(), out.matrix()),
            Arrange::Mirror => linalg::mirror_lower(out.matrix::<T>()),
            _ => {
                let step = out.layout.sides.1 + 1;
                for (slot, &added) in
                    out.get::<T>().iter_mut().step_by(step).zip(args.get::<T>(1).iter().cycle())
                {
                    *slot += added;
                }
            }
        }
    }

    fn fill<T: runtime::Element>(self, out: &mut Target) {
        let step = if self == Arrange::Identity { out.layout.sides.1 + 1 } else { 1 };
        out.bytes.fill(0);
        out.get::<T>().iter_mut().step_by(step).for_each(|slot| *slot = T::of_word(1));
    }

    fn move_elements<T: runtime::Element>(self, args: Operands, target: &mut Target) {
        let layout = target.layout;
        let (out, columns) = (target.get::<T>(), layout.sides.1);
        if out.is_empty() {
            return;
        }
        match self {
            Arrange::Zeros => out.fill(T::zeroed()),
            Arrange::Pack => out.iter_mut().enumerate().for_each(|(at, slot)| *slot = args.get(at)[0]),
            Arrange::Reshape => out.copy_from_slice(args.get(0)),
            Arrange::DiagonalMatrix => {
                out.fill(T::zeroed());
                out.iter_mut().step_by(columns + 1).zip(args.get(0)).for_each(|(slot, &value)| *slot = value);
            }
            Arrange::Tril | Arrange::Triu => {
                out.copy_from_slice(args.get(0));
                for (index, row) in out.chunks_mut(columns).enumerate() {
                    let cleared =
                        if self == Arrange::Tril { index + 1..columns } else { 0..index.min(columns) };
                    row.get_mut(cleared).unwrap_or_default().fill(T::zeroed());
                }
            }
            Arrange::Concat(axis) => {
                let (_, length, after) = layout.around(axis);
                for (outer, mut rest) in out.chunks_mut(length * after).enumerate() {
                    for (part, from) in args.layouts.iter().enumerate() {
                        let run = from.dims[axis] * after;
                        let piece = rest.split_off_mut(..run).expect("the parts fill the result");
                        piece.copy_from_slice(&args.get(part)[outer * run..][..run]);
                    }
                }
            }
            _ => {
                let from = &args.layouts[0];
                let to = Shape { is_row: layout.is_row, ..Shape::of_sizes(&layout.dims) };
                let strides = self.view_strides(&from.dims, from.is_row, &row_major_strides(&from.dims), &to);
                let (elements, mut slots) = (args.get::<T>(0), out.iter_mut());
                for_each_offset(&layout.dims, &strides.expect("the rest are views"), 0, &mut |offset| {
                    *slots.next().expect("a slot for each offset") = elements[offset];
                });
            }
        }
    }
}

/// Visits the positions of a strided view in row-major order.
pub(super) fn for_each_offset(
    dims: &[usize],
    strides: &[usize],
    start: usize,
    visit: &mut impl FnMut(usize),
) {
    match dims {
        [] => visit(start),
        [count] => (0..*count).for_each(|index| visit(start + index * strides[0])),
        [count, inner @ ..] => {
            (0..*count)
                .for_each(|index| for_each_offset(inner, &strides[1..], start + index * strides[0], visit));
        }
    }
}

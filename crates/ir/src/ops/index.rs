//! Reading and replacing parts of an array. An index out of range is an error.

use super::arrange::{for_each_offset, row_major_strides};
use crate::kernel::{Layout, Operands, Target, by_storage};
use crate::{Element, Fault, Number, Shape, Trap, Type};
use runtime::Dims;
use smallvec::SmallVec;
use std::ops::AddAssign;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subscript {
    All,
    /// Takes an index; the axis disappears.
    At,
    /// Takes a start; the part's type gives the length.
    Slice,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Indexing {
    /// The array, then an `int` for each subscript that takes one. There is a subscript for each axis.
    Read(SmallVec<[Subscript; 4]>),
    /// The same operands, then the new part.
    Update(SmallVec<[Subscript; 4]>),
    /// The array, and a vector of indices along an axis.
    Gather(usize),
    /// The same operands, then the new part. Of repeated indices the last wins.
    Scatter(usize),
    /// Like `Scatter`, but adds the part, of reals, once for each index.
    ScatterAdd(usize),
}

impl Indexing {
    pub(super) fn result_type(&self, args: &[&Type]) -> Option<Type> {
        let base = *args.first()?;
        match self {
            Indexing::Gather(axis) => {
                let mut gathered = base.clone();
                *gathered.shape.dims.get_mut(*axis)? = args.get(1)?.shape.count();
                Some(gathered)
            }
            Indexing::Update(_) | Indexing::Scatter(_) | Indexing::ScatterAdd(_) => Some(base.clone()),
            Indexing::Read(_) => None,
        }
    }

    pub(super) fn accepts(&self, args: &[&Type], result: &Type) -> bool {
        let (reads, part) = match (self, args) {
            (Indexing::Read(_) | Indexing::Gather(_), _) => (args, result),
            (_, [base, .., part]) if base.may_equal(result) => (&args[..args.len() - 1], *part),
            _ => return false,
        };
        let Some((base, indices)) = reads.split_first() else { return false };
        let fits = match self {
            Indexing::Read(subscripts) | Indexing::Update(subscripts) => {
                selects(subscripts, &base.shape, &part.shape)
                    && indices.len()
                        == subscripts.iter().filter(|&&subscript| subscript != Subscript::All).count()
            }
            Indexing::Gather(axis) | Indexing::Scatter(axis) | Indexing::ScatterAdd(axis) => {
                Indexing::Gather(*axis).result_type(reads).is_some_and(|expected| expected.may_equal(part))
            }
        };
        fits && base.element == part.element && indices.iter().all(|index| index.element == Element::Int)
    }

    pub(super) fn evaluate(&self, args: Operands, out: &mut Target) -> Result<(), Fault> {
        let op = self;
        by_storage!(out.layout.element, op.move_elements(args, out))
    }

    fn move_elements<T: runtime::Element + AddAssign>(
        &self,
        args: Operands,
        target: &mut Target,
    ) -> Result<(), Fault> {
        let (base, last, layout) = (&args.layouts[0], args.layouts.len() - 1, target.layout);
        let out = target.get::<T>();
        match self {
            Indexing::Read(subscripts) => {
                let (start, strides) = locate(subscripts, args, layout)?;
                let (elements, mut at) = (args.get::<T>(0), 0..);
                for_each_offset(&layout.dims, &strides, start, &mut |offset| {
                    out[at.next().unwrap_or(0)] = elements[offset];
                });
            }
            Indexing::Update(subscripts) => {
                let (start, strides) = locate(subscripts, args, &args.layouts[last])?;
                let (part, mut at) = (args.get::<T>(last), 0..);
                for_each_offset(&args.layouts[last].dims, &strides, start, &mut |offset| {
                    out[offset] = part[at.next().unwrap_or(0)];
                });
            }
            Indexing::Gather(axis) | Indexing::Scatter(axis) | Indexing::ScatterAdd(axis) => {
                let ((before, length, run), indices) = (base.around(*axis), args.get::<i64>(1));
                indices.iter().try_for_each(|&index| in_range(index, None, length).map(drop))?;
                for outer in 0..before {
                    for (position, &index) in indices.iter().enumerate() {
                        let whole = (outer * length + index as usize) * run;
                        let part = (outer * indices.len() + position) * run;
                        let (from, source, to) =
                            if last == 1 { (whole, 0, part) } else { (part, last, whole) };
                        let (slots, moved) = (&mut out[to..to + run], &args.get(source)[from..from + run]);
                        if let Indexing::ScatterAdd(_) = self {
                            slots.iter_mut().zip(moved).for_each(|(slot, &value)| *slot += value);
                        } else {
                            slots.copy_from_slice(moved);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

fn selects(subscripts: &[Subscript], base: &Shape, part: &Shape) -> bool {
    let kept = || subscripts.iter().zip(&base.dims).filter(|(subscript, _)| **subscript != Subscript::At);
    subscripts.len() == base.rank()
        && kept().count() == part.rank()
        && kept()
            .zip(&part.dims)
            .all(|((subscript, whole), part)| *subscript == Subscript::Slice || whole.may_equal(part))
}

/// The first position of the part in the whole, and the step along each of the part's axes.
fn locate(subscripts: &[Subscript], args: Operands, part: &Layout) -> Result<(usize, Dims), Fault> {
    let dims = &args.layouts[0].dims;
    let (mut start, mut strides, mut operand) = (0, Dims::new(), 0);
    for ((&subscript, &length), stride) in subscripts.iter().zip(dims).zip(row_major_strides(dims)) {
        if subscript != Subscript::All {
            operand += 1;
            let count = (subscript == Subscript::Slice).then(|| part.dims[strides.len()]);
            start += stride * in_range(args.get::<i64>(operand)[0], count, length)?;
        }
        if subscript != Subscript::At {
            strides.push(stride);
        }
    }
    Ok((start, strides))
}

fn in_range(start: i64, slice: Option<usize>, length: usize) -> Result<usize, Fault> {
    let int = |value: usize| Number::Int(value as i64);
    match (usize::try_from(start), slice) {
        (Ok(start), _) if start + slice.unwrap_or(1) <= length => Ok(start),
        (_, None) => Err(Trap::Index.fault(&[Number::Int(start), int(length)])),
        (_, Some(count)) => Err(Trap::Slice.fault(&[Number::Int(start), int(count), int(length)])),
    }
}

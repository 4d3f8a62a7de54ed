//! What the stack holds.
//!
//! Invariant: a scalar is never boxed, and an array is copied only when a holder that shares it writes.

use ir::{Fault, Layout, Number, Shape};
use runtime::{Array, Storage};
use std::fmt;
use std::rc::Rc;
use syntax::format_g;

#[derive(Clone, Default)]
pub(crate) enum Cell<'a> {
    #[default]
    Empty,
    Real(f64),
    Single(f32),
    /// The word of any integer; also a boolean, or the number of a string.
    Int(i64),
    Array(Rc<Array>),
    /// An input or a constant, read where it lies.
    Borrowed(&'a View<'a>),
    Closure(Rc<Closure<'a>>),
    /// The newest record: the rest of the tape, then its values. The empty tape is `Int(0)`.
    Tape(Rc<Cells<'a>>),
}

pub(crate) struct View<'a> {
    pub dims: &'a [usize],
    pub bytes: &'a [u8],
}

pub(crate) struct Closure<'a> {
    pub routine: usize,
    pub signature: usize,
    pub captured: Cells<'a>,
}

pub(crate) struct Cells<'a>(pub Vec<Cell<'a>>);

/// A loop can chain millions of closures or records, too many to drop by recursion.
impl Drop for Cells<'_> {
    fn drop(&mut self) {
        while let Some(cell) = self.0.pop() {
            let held = match cell {
                Cell::Closure(shared) => Rc::into_inner(shared).map(|closure| closure.captured),
                Cell::Tape(shared) => Rc::into_inner(shared),
                _ => None,
            };
            if let Some(mut held) = held {
                self.0.append(&mut held.0);
            }
        }
    }
}

impl<'a> Cell<'a> {
    pub fn scalar(storage: Storage, bytes: &[u8]) -> Cell<'a> {
        match storage {
            Storage::F64 => Cell::Real(bytemuck::pod_read_unaligned(bytes)),
            Storage::F32 => Cell::Single(bytemuck::pod_read_unaligned(bytes)),
            _ => Cell::Int(storage.read_word(bytes, 0)),
        }
    }

    pub fn of(array: Array) -> Cell<'a> {
        if array.dims().is_empty() {
            Cell::scalar(array.storage(), array.bytes())
        } else {
            Cell::Array(array.into())
        }
    }

    /// Aligned for any element. An integer scalar has `size` bytes. A closure leaves the machine as a zero.
    pub fn bytes(&self, size: usize) -> &[u8] {
        match self {
            Cell::Real(value) => bytemuck::bytes_of(value),
            Cell::Single(value) => bytemuck::bytes_of(value),
            Cell::Int(word) if cfg!(target_endian = "big") => {
                &bytemuck::bytes_of(word)[size_of::<i64>() - size..]
            }
            Cell::Int(word) => &bytemuck::bytes_of(word)[..size],
            Cell::Array(array) => array.bytes(),
            Cell::Borrowed(view) => view.bytes,
            Cell::Empty | Cell::Closure(_) | Cell::Tape(_) => bytemuck::bytes_of(&0i64),
        }
    }

    pub fn number(&self) -> Number {
        match *self {
            Cell::Real(value) => Number::Real(value),
            Cell::Single(value) => Number::Real(value.into()),
            Cell::Int(value) => Number::Int(value),
            _ => unreachable!("the verifier checked the operand"),
        }
    }

    /// An array that nothing else holds: the cell's own, if it is the only holder.
    pub fn into_array(self, layout: &Layout) -> Result<Array, Fault> {
        let shared = match self {
            Cell::Array(array) => match Rc::try_unwrap(array) {
                Ok(array) => return Ok(array),
                Err(array) => Cell::Array(array),
            },
            other => other,
        };
        let mut copy = layout.zeros()?;
        copy.bytes_mut().copy_from_slice(shared.bytes(layout.bytes));
        Ok(copy)
    }

    /// This holder's part of the memory that the cell keeps alive.
    pub fn weight(&self) -> usize {
        match self {
            Cell::Array(array) => size_of::<Cell>() + array.bytes().len() / Rc::strong_count(array),
            _ => size_of::<Cell>(),
        }
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&match self {
            Cell::Empty => "_".into(),
            Cell::Real(value) => format_g(*value, 6),
            Cell::Single(value) => format_g((*value).into(), 6),
            Cell::Int(value) => value.to_string(),
            Cell::Array(array) => Shape::of_sizes(array.dims()).describe(None),
            Cell::Borrowed(view) => Shape::of_sizes(view.dims).describe(None),
            Cell::Closure(_) => "closure".into(),
            Cell::Tape(_) => "tape".into(),
        })
    }
}

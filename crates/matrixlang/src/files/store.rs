//! Collects the numbers of a text file, whose count is not known until its end.
//!
//! Invariant: they are f64, unless all are integers and one needs more digits than f64 has.

use super::invalid;
use super::number::{EXACT_BELOW, Value};
use crate::{Data, Dtype};
use std::io;

#[derive(Default)]
pub(super) struct Store {
    pub reals: Vec<f64>,
    /// The positions and exact values of the integers that `reals` may have rounded.
    large: Vec<(usize, i128)>,
}

impl Store {
    pub fn push(&mut self, value: Value) -> io::Result<()> {
        self.reals.try_reserve(1)?;
        let real = match value {
            Value::Real(real) => real,
            Value::Large(whole) => {
                self.large.try_reserve(1)?;
                self.large.push((self.reals.len(), whole));
                whole as f64
            }
            Value::Overflow => f64::INFINITY,
        };
        self.reals.push(real);
        Ok(())
    }

    pub fn get(&self, position: usize) -> Value {
        let found = self.large.binary_search_by_key(&position, |&(at, _)| at);
        found.map_or(Value::Real(self.reals[position]), |index| Value::Large(self.large[index].1))
    }

    /// `None` where f64 serves.
    pub fn integer_type(&self) -> Option<Dtype> {
        let all_within = |least: i128, greatest: i128| {
            let fits =
                |position| whole(self.get(position)).is_some_and(|it| (least..=greatest).contains(&it));
            !self.large.is_empty() && (0..self.reals.len()).all(fits)
        };
        if all_within(i64::MIN.into(), i64::MAX.into()) {
            Some(Dtype::I64)
        } else {
            all_within(0, u64::MAX.into()).then_some(Dtype::U64)
        }
    }

    pub fn into_data(mut self, dims: &[usize]) -> io::Result<Data<'static>> {
        const PIECE: usize = 1 << 18;
        let integer_type = self.integer_type();
        with_words(integer_type.unwrap_or(Dtype::F64), dims, |words| {
            // Giving memory back piece by piece keeps the peak near one copy.
            for (index, piece) in words.chunks_mut(PIECE).enumerate().rev() {
                for (word, real) in piece.iter_mut().zip(self.reals.drain(index * PIECE..)) {
                    *word = if integer_type.is_some() { real as i64 as u64 } else { real.to_bits() };
                }
                self.reals.shrink_to_fit();
            }
            if integer_type.is_some() {
                self.large.iter().for_each(|&(position, whole)| words[position] = whole as u64);
            }
            Ok(())
        })
    }
}

pub(super) fn whole(value: Value) -> Option<i128> {
    match value {
        Value::Large(whole) => Some(whole),
        Value::Real(real) if real.fract() == 0.0 && real.abs() < EXACT_BELOW => Some(real as i128),
        _ => None,
    }
}

/// Zeroed data of an eight-byte type, after `fill` has written to it.
pub(super) fn with_words(
    dtype: Dtype,
    dims: &[usize],
    fill: impl FnOnce(&mut [u64]) -> io::Result<()>,
) -> io::Result<Data<'static>> {
    let filled = Data::filled(dtype, dims, |bytes| fill(bytemuck::cast_slice_mut(bytes)));
    let (data, outcome) = filled.map_err(|fault| invalid(fault.0))?;
    outcome.map(|()| data)
}

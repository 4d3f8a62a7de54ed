//! Products of whole numbers in narrow arithmetic, with no rounding at all.
//!
//! Each factor is read in the type that it is stored in, and packed into 32-bit words of one or more
//! terms. Sums run in 32 bits for as many terms as cannot overflow, and are then added up in f64.
//! Invariant: if the factors lie in the ranges that the [`Method`] was chosen for, the result is the
//! mathematical one. If they do not, it is garbage, and nothing worse.

mod pack;
mod tile;

use crate::linalg::{self, MatMut};
use crate::real::entry_points;
use crate::{Real, Storage, parallel};
use pack::Packed;
use std::ops::RangeInclusive;
pub use tile::Instructions;
use tile::{PANEL, Sums};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    /// 32 terms to a word, summed by counting bits.
    Bits,
    /// Four terms to a word: unsigned on the left, and signed on the right.
    Bytes,
    /// Two signed terms to a word.
    Shorts,
    Singles,
}

impl Arithmetic {
    const fn terms_per_word(self) -> usize {
        match self {
            Arithmetic::Bits => 32,
            Arithmetic::Bytes => 4,
            Arithmetic::Shorts => 2,
            Arithmetic::Singles => 1,
        }
    }

    /// What the left and the right factor can hold.
    fn terms(self) -> [RangeInclusive<i64>; 2] {
        match self {
            Arithmetic::Bits => [0..=1, 0..=1],
            Arithmetic::Bytes => [0..=255, -128..=127],
            Arithmetic::Shorts => [-32768..=32767, -32768..=32767],
            Arithmetic::Singles => [-(1 << 24)..=1 << 24, -(1 << 24)..=1 << 24],
        }
    }

    pub fn largest_sum(self) -> i64 {
        if self == Arithmetic::Singles { 1 << f32::MANTISSA_DIGITS } else { i32::MAX.into() }
    }
}

/// A way to multiply factors in given ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Method {
    pub arithmetic: Arithmetic,
    /// Taken from each factor's entries to make them fit, and made up for in the result.
    offsets: [i32; 2],
    /// How many terms may be summed in 32 bits.
    pub block: usize,
}

/// With fewer words to a block, adding up the blocks costs more than narrow arithmetic saves.
const LEAST_BLOCK_WORDS: usize = 32;
/// With fewer rows, columns or terms, packing is not repaid.
const LEAST_SIZE: usize = 32;
/// The words of a panel that the first cache holds at a time.
const DEPTH: usize = 96;

impl Method {
    /// The narrowest arithmetic that is exact and beats f64, for a `rows x inner` by `inner x columns` product.
    pub fn choose(
        instructions: Instructions,
        ranges: [RangeInclusive<i32>; 2],
        [rows, inner, columns]: [usize; 3],
    ) -> Option<Method> {
        let largest = |range: &RangeInclusive<i32>, offset: i64| {
            (i64::from(*range.start()) - offset).abs().max((i64::from(*range.end()) - offset).abs()).max(1)
        };
        let try_with =
            |arithmetic: Arithmetic| {
                // The offset nearest to 0 that brings a range inside what a word holds.
                let offset = |side: usize| {
                    let (range, room) = (&ranges[side], &arithmetic.terms()[side]);
                    let least = i64::from(*range.end()) - room.end();
                    let most = i64::from(*range.start()) - room.start();
                    i32::try_from((least <= most).then(|| 0.clamp(least, most))?).ok()
                };
                let offsets = [offset(0)?, offset(1)?];
                let [left, right] = [0, 1].map(|side| largest(&ranges[side], offsets[side].into()));
                let words =
                    (arithmetic.largest_sum() / (left * right)) as usize / arithmetic.terms_per_word();
                let reach = |term: i64, offset: i32| term as f64 + f64::from(offset).abs();
                let total = reach(left, offsets[0]) * reach(right, offsets[1]) * inner as f64;
                (words >= LEAST_BLOCK_WORDS && total < (1u64 << f64::MANTISSA_DIGITS) as f64)
                    .then_some(Method { arithmetic, offsets, block: words * arithmetic.terms_per_word() })
            };
        let is_large = rows.min(inner).min(columns) >= LEAST_SIZE;
        instructions.arithmetics().iter().filter(|_| is_large).find_map(|&arithmetic| try_with(arithmetic))
    }
}

/// A dense matrix of whole numbers, seen as lines that run along the inner index.
#[derive(Clone, Copy)]
pub struct Factor<'a> {
    pub storage: Storage,
    pub bytes: &'a [u8],
    /// The left factor's rows, or the right factor's columns.
    pub lines: usize,
    /// Whether a line's terms are neighbours in memory.
    pub is_along_lines: bool,
}

#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub factors: [Factor<'a>; 2],
    pub inner: usize,
    /// The result is known to be symmetric.
    pub symmetric: bool,
    pub method: Method,
    pub instructions: Instructions,
}

entry_points! {
    /// Fills the row-major `out`, whose type must hold every entry exactly.
    pub fn multiply(product: Product, out: &mut [T]) = multiply_into;
}

fn multiply_into<T: Real>(product: Product, out: &mut [T]) {
    let Product { factors, inner, method, .. } = product;
    let [rows, columns] = factors.map(|factor| factor.lines);
    assert!(rows * inner * columns > 0 && out.len() == rows * columns, "the sizes must fit");
    let [left, right] = [0, 1].map(|side| Packed::new(&product, side));
    // Mirroring an entry costs about as much as computing it from this many words.
    let is_halved = product.symmetric && left.words > 64;
    let [left_offset, right_offset] = method.offsets.map(f64::from);
    let cycles = out.len().saturating_mul(left.words / 32 + 1);
    parallel::for_each_chunk(cycles, out, PANEL * columns, &|band, out| {
        for strip in if is_halved { band } else { 0 }..columns.div_ceil(PANEL) {
            let totals = panel_product(&product, left.panel(band), right.panel(strip));
            for ((row, totals), left_sum) in out.chunks_mut(columns).zip(&totals).zip(left.sums(band)) {
                let shared = right_offset * (left_sum + left_offset * inner as f64);
                for ((slot, total), right_sum) in
                    row[strip * PANEL..].iter_mut().zip(totals).zip(right.sums(strip))
                {
                    *slot = T::from_f64(total + shared + left_offset * right_sum);
                }
            }
        }
    });
    if is_halved {
        linalg::mirror_lower(MatMut::new(out, rows, columns).transposed());
    }
}

fn panel_product(product: &Product, left: &[[u32; PANEL]], right: &[[u32; PANEL]]) -> [[f64; PANEL]; PANEL] {
    let Method { arithmetic, block, .. } = product.method;
    let (words, mut totals) = (block / arithmetic.terms_per_word(), [[0.0; PANEL]; PANEL]);
    for (left, right) in left.chunks(words).zip(right.chunks(words)) {
        let mut sums: Sums = [[0; PANEL]; PANEL];
        for (left, right) in left.chunks(DEPTH).zip(right.chunks(DEPTH)) {
            product.instructions.accumulate(arithmetic, left, right, &mut sums);
        }
        let pairs = totals.as_flattened_mut().iter_mut().zip(sums.as_flattened());
        if arithmetic == Arithmetic::Singles {
            pairs.for_each(|(total, &sum)| *total += f64::from(f32::from_bits(sum)));
        } else {
            pairs.for_each(|(total, &sum)| *total += f64::from(sum as i32));
        }
    }
    totals
}

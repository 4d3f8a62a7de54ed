//! Packs a factor into panels: for each word along the inner index, that word of `PANEL` lines.

use super::tile::{PANEL, step};
use super::{Arithmetic, Factor, Product};
use crate::memory::Scratch;
use crate::{Element, parallel, with_element};

pub(super) struct Packed {
    /// Words in a line.
    pub words: usize,
    panels: Scratch<u32>,
    /// Each line's sum, where the other factor's offset calls for it, and otherwise 0.
    sums: Vec<[f64; PANEL]>,
}

impl Packed {
    pub fn new(product: &Product, side: usize) -> Packed {
        let (factor, inner, method) = (product.factors[side], product.inner, product.method);
        let (words, count) =
            (inner.div_ceil(method.arithmetic.terms_per_word()), factor.lines.div_ceil(PANEL));
        let (mut panels, mut sums) = (Scratch::new(count * words * PANEL), vec![[0.0; PANEL]; count]);
        let mut tasks: Vec<_> = panels.as_chunks_mut().0.chunks_mut(words).zip(&mut sums).collect();
        parallel::for_each_chunk(factor.lines * inner / 4, &mut tasks, 1, &|number, task| {
            let (panel, sums) = &mut task[0];
            let source = Source { factor, inner, first: number * PANEL, offset: method.offsets[side] };
            with_element!(factor.storage, T => match method.arithmetic {
                Arithmetic::Bits => source.pack::<T, 32>(panel),
                Arithmetic::Bytes => source.pack::<T, 4>(panel),
                Arithmetic::Shorts => source.pack::<T, 2>(panel),
                Arithmetic::Singles => source.pack::<T, 1>(panel),
            });
            if method.offsets[1 - side] != 0 {
                sum_lines(method.arithmetic, side, panel, sums);
            }
        });
        Packed { words, panels, sums }
    }

    pub fn panel(&self, number: usize) -> &[[u32; PANEL]] {
        &self.panels.as_chunks().0[number * self.words..][..self.words]
    }

    pub fn sums(&self, number: usize) -> &[f64; PANEL] {
        &self.sums[number]
    }
}

/// The lines of one panel.
struct Source<'a> {
    factor: Factor<'a>,
    inner: usize,
    first: usize,
    offset: i32,
}

impl Source<'_> {
    /// Lines and terms past the end are zeros.
    fn pack<T: Element, const TERMS: usize>(&self, panel: &mut [[u32; PANEL]]) {
        let (elements, lines) = (bytemuck::cast_slice::<u8, T>(self.factor.bytes), self.factor.lines);
        let (count, offset) = (PANEL.min(lines - self.first), self.offset);
        let field = |element: T, place: usize| {
            let term = element.as_i32().wrapping_sub(offset);
            let bits = if TERMS == 1 { (term as f32).to_bits() } else { term as u32 };
            (bits & (u32::MAX >> (32 - 32 / TERMS))) << (place * (32 / TERMS))
        };
        let word =
            |terms: &[T]| terms.iter().enumerate().fold(0, |word, (place, &it)| word | field(it, place));
        if count < PANEL {
            panel.fill([0; PANEL]);
        }
        let (whole_words, along_lines) = (self.inner / TERMS, self.factor.is_along_lines);
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                if along_lines {
                    for (line, terms) in elements.chunks(self.inner).skip(self.first).take(count).enumerate()
                    {
                        let (groups, rest) = terms.as_chunks::<TERMS>();
                        panel.iter_mut().zip(groups).for_each(|(words, group)| words[line] = word(group));
                        panel[whole_words..].iter_mut().for_each(|words| words[line] = word(rest));
                    }
                    return;
                }
                for (words, group) in panel.iter_mut().zip(elements.chunks(TERMS * lines)) {
                    let mut packed = [0; PANEL];
                    for (place, terms) in group.chunks_exact(lines).enumerate() {
                        let mut add = |terms: &[T]| {
                            packed
                                .iter_mut()
                                .zip(terms)
                                .for_each(|(word, &term)| *word |= field(term, place));
                        };
                        // A constant length makes the loop a few vector instructions.
                        match terms[self.first..].first_chunk::<PANEL>() {
                            Some(terms) => add(terms),
                            None => add(&terms[self.first..]),
                        }
                    }
                    *words = packed;
                }
            },
        );
    }
}

fn sum_lines(arithmetic: Arithmetic, side: usize, panel: &[[u32; PANEL]], sums: &mut [f64; PANEL]) {
    #[inline(always)]
    fn add_up(panel: &[[u32; PANEL]], sums: &mut [f64; PANEL], total: impl Fn(u32) -> f64) {
        for words in panel {
            sums.iter_mut().zip(words).for_each(|(sum, &word)| *sum += total(word));
        }
    }
    const BYTE_ONES: u32 = 0x0101_0101;
    let signed = |sum: u32| f64::from(sum as i32);
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || match (arithmetic, side) {
            (Arithmetic::Bits, _) => add_up(panel, sums, |word| word.count_ones().into()),
            (Arithmetic::Bytes, 0) => add_up(panel, sums, |word| signed(step::bytes(0, word, BYTE_ONES))),
            (Arithmetic::Bytes, _) => add_up(panel, sums, |word| signed(step::bytes(0, BYTE_ONES, word))),
            (Arithmetic::Shorts, _) => add_up(panel, sums, |word| signed(step::shorts(0, word, 0x0001_0001))),
            (Arithmetic::Singles, _) => add_up(panel, sums, |word| f32::from_bits(word).into()),
        },
    );
}

//! Random numbers as pure functions of a seed and a position.
//!
//! Each number is a keyed hash of its position, so any thread can produce any of them, and a longer
//! array starts with the shorter one. Not for cryptography.

use crate::real::entry_points;
use crate::{Real, parallel};
use std::sync::LazyLock;

entry_points! {
    /// Fills `out` with numbers in [0, 1).
    pub fn uniform(seed: i64, out: &mut [T]) = fill_uniform;
    /// Fills `out` from the standard normal distribution.
    pub fn normal(seed: i64, out: &mut [T]) = fill_normal;
}

/// Fills `out` with the numbers below its length, in random order.
pub fn permutation(seed: i64, out: &mut [i64]) {
    let key = Key::new(seed, Purpose::Permutation);
    for position in 0..out.len() {
        let partner = (u128::from(key.bits(position)) * (position as u128 + 1)) >> 64;
        out[position] = position as i64;
        out.swap(position, partner as usize);
    }
}

fn fill_uniform<T: Real>(seed: i64, out: &mut [T]) {
    fill(Key::new(seed, Purpose::Uniform), out, fraction);
}

fn fill_normal<T: Real>(seed: i64, out: &mut [T]) {
    let ziggurat = &*ZIGGURAT;
    fill(Key::new(seed, Purpose::Normal), out, |bits| T::from_f64(ziggurat.sample(bits)));
}

fn fill<T: Real>(key: Key, out: &mut [T], sample: impl Fn(u64) -> T + Sync) {
    const CHUNK: usize = 4096;
    const CYCLES_PER_NUMBER: usize = 5;
    parallel::for_each_chunk(out.len().saturating_mul(CYCLES_PER_NUMBER), out, CHUNK, &|number, chunk| {
        for (offset, element) in chunk.iter_mut().enumerate() {
            *element = sample(key.bits(number * CHUNK + offset));
        }
    });
}

/// Keeps the distributions independent under one seed.
#[derive(Clone, Copy)]
enum Purpose {
    Uniform = 1,
    Normal,
    Permutation,
}

/// 2^64 divided by the golden ratio.
const WEYL_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

/// The output function of SplitMix64 (Steele, Lea and Flood): a bijection in which each bit affects all.
#[inline]
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// With `offset` alone, all seeds would give shifted copies of one sequence.
#[derive(Clone, Copy)]
struct Key {
    offset: u64,
    mask: u64,
}

impl Key {
    fn new(seed: i64, purpose: Purpose) -> Key {
        let offset = mix(mix(seed as u64).wrapping_add(WEYL_STEP.wrapping_mul(purpose as u64)));
        // A mask taken from the sequence itself would cancel its own position under every seed.
        Key { offset, mask: mix(!offset) }
    }

    #[inline]
    fn bits(self, position: usize) -> u64 {
        mix(mix(self.offset.wrapping_add(WEYL_STEP.wrapping_mul(position as u64))) ^ self.mask)
    }
}

/// As many of the top bits as `T` holds exactly, so that nothing rounds up to 1.
#[inline]
fn fraction<T: Real>(bits: u64) -> T {
    let digits = T::FRACTION_BITS + 1;
    T::from_f64((bits >> (64 - digits)) as i64 as f64 / (1u64 << digits) as f64)
}

const LAYERS: usize = 256;
/// Where the tail must start for the layers to end exactly at the peak.
const TAIL_START: f64 = 3.654_152_885_361_009;

static ZIGGURAT: LazyLock<Ziggurat> = LazyLock::new(Ziggurat::new);

/// Marsaglia and Tsang's cover of the half bell by layers of equal area. The lowest includes the tail.
struct Ziggurat {
    widths: [f64; LAYERS + 1],
}

/// For code that draws the same normal numbers elsewhere.
pub fn layer_widths() -> &'static [f64] {
    &ZIGGURAT.widths
}

fn bell(x: f64) -> f64 {
    libm::exp(-0.5 * x * x)
}

impl Ziggurat {
    fn new() -> Ziggurat {
        use std::f64::consts::{FRAC_PI_2, SQRT_2};
        let area = TAIL_START * bell(TAIL_START) + FRAC_PI_2.sqrt() * libm::erfc(TAIL_START / SQRT_2);
        let mut widths = [0.0; LAYERS + 1];
        widths[0] = area / bell(TAIL_START);
        widths[1] = TAIL_START;
        for layer in 2..LAYERS {
            let below = widths[layer - 1];
            widths[layer] = (-2.0 * libm::log(bell(below) + area / below)).sqrt();
        }
        Ziggurat { widths }
    }

    #[inline]
    fn sample(&self, bits: u64) -> f64 {
        let layer = bits as usize % LAYERS;
        let x = (2.0 * fraction::<f64>(bits) - 1.0) * self.widths[layer];
        if x.abs() < self.widths[layer + 1] { x } else { self.sample_edge(bits, layer, x) }
    }

    /// Settles a point that may lie outside the bell, with further bits hashed from its own.
    #[cold]
    fn sample_edge(&self, mut state: u64, layer: usize, x: f64) -> f64 {
        let mut next = || {
            state = state.wrapping_add(WEYL_STEP);
            mix(state)
        };
        if layer == 0 {
            let mut exponential = || -libm::log(1.0 - fraction::<f64>(next()));
            loop {
                let excess = exponential() / TAIL_START;
                if 2.0 * exponential() > excess * excess {
                    return (TAIL_START + excess).copysign(x);
                }
            }
        }
        let (bottom, top) = (bell(self.widths[layer]), bell(self.widths[layer + 1]));
        if bottom + fraction::<f64>(next()) * (top - bottom) < bell(x) { x } else { self.sample(next()) }
    }
}

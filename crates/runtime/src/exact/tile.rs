//! The innermost loop: one shape for every arithmetic and instruction set, around a step of its own.
//!
//! Invariant: an [`Instructions`] exists only if the processor has them.

use super::Arithmetic;

pub(super) const PANEL: usize = 48;
/// The bits of an `i32` or an `f32` for each pair of lines.
pub(super) type Sums = [[u32; PANEL]; PANEL];
type Panel<'a> = &'a [[u32; PANEL]];

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instructions(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    AvxVnni,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Instructions {
    /// From the slowest to the fastest.
    pub fn available() -> impl Iterator<Item = Instructions> {
        #[cfg(target_arch = "x86_64")]
        let levels = {
            use std::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("fma");
            let avx512 = has!("avx512f") && has!("avx512vnni") && has!("avx512vpopcntdq");
            [(Level::Avx2, avx2), (Level::AvxVnni, avx2 && has!("avxvnni")), (Level::Avx512, avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let levels: [(Level, bool); 0] = [];
        let present = levels.into_iter().filter_map(|(level, is_present)| is_present.then_some(level));
        std::iter::once(Level::Portable).chain(present).map(Instructions)
    }

    pub fn best() -> Instructions {
        Instructions::available().last().unwrap_or(Instructions(Level::Portable))
    }

    /// Those that have instructions of their own, from the narrowest. Any other runs too, but slowly.
    pub(super) fn arithmetics(self) -> &'static [Arithmetic] {
        use Arithmetic::*;
        match self.0 {
            Level::Portable => &[Bits, Singles],
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => &[Bits, Shorts, Singles],
            #[cfg(target_arch = "x86_64")]
            Level::AvxVnni | Level::Avx512 => &[Bits, Bytes, Shorts, Singles],
        }
    }

    pub(super) fn accumulate(self, arithmetic: Arithmetic, left: Panel, right: Panel, sums: &mut Sums) {
        match self.0 {
            Level::Portable => portable(arithmetic, left, right, sums),
            // SAFETY: `available` found the features that the function enables.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::avx2(arithmetic, left, right, sums) },
            // SAFETY: likewise.
            #[cfg(target_arch = "x86_64")]
            Level::AvxVnni => unsafe { x86::avx_vnni(arithmetic, left, right, sums) },
            // SAFETY: likewise.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::avx512(arithmetic, left, right, sums) },
        }
    }
}

/// Keeps `ROWS x VECTORS` sums in registers at a time. `step` adds the products of two vectors' words to a sum.
#[inline(always)]
fn tiles<V: bytemuck::Pod, const ROWS: usize, const VECTORS: usize>(
    (left, right, sums): (Panel, Panel, &mut Sums),
    splat: impl Fn(u32) -> V,
    step: impl Fn(V, V, V) -> V,
) {
    let lanes = size_of::<V>() / size_of::<u32>();
    let load =
        |words: &[u32], at: usize| bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[at..at + lanes]));
    for first in (0..PANEL / (VECTORS * lanes)).map(|strip| strip * VECTORS * lanes) {
        for top in (0..PANEL / ROWS).map(|band| band * ROWS) {
            let mut tile = [[V::zeroed(); VECTORS]; ROWS];
            for (row, vectors) in tile.iter_mut().enumerate() {
                for (vector, sum) in vectors.iter_mut().enumerate() {
                    *sum = load(&sums[top + row], first + vector * lanes);
                }
            }
            for (left, right) in left.iter().zip(right) {
                for (row, vectors) in tile.iter_mut().enumerate() {
                    let word = splat(left[top + row]);
                    for (vector, sum) in vectors.iter_mut().enumerate() {
                        *sum = step(*sum, word, load(right, first + vector * lanes));
                    }
                }
            }
            for (row, vectors) in tile.iter().enumerate() {
                sums[top + row][first..][..VECTORS * lanes].copy_from_slice(bytemuck::cast_slice(vectors));
            }
        }
    }
}

/// What each arithmetic does to one word of a sum, given a word of each factor.
pub(super) mod step {
    #[inline(always)]
    pub fn bits(sum: u32, left: u32, right: u32) -> u32 {
        sum.wrapping_add((left & right).count_ones())
    }

    #[inline(always)]
    pub fn bytes(sum: u32, left: u32, right: u32) -> u32 {
        let term = |shift: u32| (left >> shift & 255) as i32 * ((right << (24 - shift)) as i32 >> 24);
        sum.wrapping_add_signed(term(0) + term(8) + term(16) + term(24))
    }

    #[inline(always)]
    pub fn shorts(sum: u32, left: u32, right: u32) -> u32 {
        let term = |shift: u32| ((left << shift) as i32 >> 16) * ((right << shift) as i32 >> 16);
        sum.wrapping_add_signed(term(0)).wrapping_add_signed(term(16))
    }

    #[inline(always)]
    pub fn singles(sum: u32, left: u32, right: u32) -> u32 {
        (f32::from_bits(sum) + f32::from_bits(left) * f32::from_bits(right)).to_bits()
    }
}

fn portable(arithmetic: Arithmetic, left: Panel, right: Panel, sums: &mut Sums) {
    fn with(panels: (Panel, Panel, &mut Sums), step: impl Fn(u32, u32, u32) -> u32) {
        let each =
            |sum: [u32; 4], a: [u32; 4], b: [u32; 4]| std::array::from_fn(|at| step(sum[at], a[at], b[at]));
        tiles::<_, 4, 2>(panels, |word| [word; 4], each);
    }
    match arithmetic {
        Arithmetic::Bits => with((left, right, sums), step::bits),
        Arithmetic::Bytes => with((left, right, sums), step::bytes),
        Arithmetic::Shorts => with((left, right, sums), step::shorts),
        Arithmetic::Singles => with((left, right, sums), step::singles),
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Arithmetic, Panel, Sums, portable, tiles};
    use bytemuck::cast;
    use std::arch::x86_64::*;

    #[target_feature(enable = "avx2,fma")]
    pub fn avx2(arithmetic: Arithmetic, left: Panel, right: Panel, sums: &mut Sums) {
        let splat = |word: u32| _mm256_set1_epi32(word as i32);
        match arithmetic {
            Arithmetic::Bits => tiles::<_, 3, 2>((left, right, sums), splat, |sum, a, b| {
                let in_nibble = _mm256_broadcastsi128_si256(_mm_setr_epi8(
                    0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4,
                ));
                let count =
                    |bits| _mm256_shuffle_epi8(in_nibble, _mm256_and_si256(bits, _mm256_set1_epi8(15)));
                let both = _mm256_and_si256(a, b);
                let in_byte = _mm256_add_epi8(count(both), count(_mm256_srli_epi16::<4>(both)));
                let in_short = _mm256_maddubs_epi16(in_byte, _mm256_set1_epi8(1));
                _mm256_add_epi32(sum, _mm256_madd_epi16(in_short, _mm256_set1_epi16(1)))
            }),
            Arithmetic::Bytes => portable(arithmetic, left, right, sums),
            Arithmetic::Shorts => tiles::<_, 6, 2>((left, right, sums), splat, |sum, a, b| {
                _mm256_add_epi32(sum, _mm256_madd_epi16(a, b))
            }),
            Arithmetic::Singles => tiles::<_, 6, 2>((left, right, sums), splat, |sum, a, b| {
                cast(_mm256_fmadd_ps(cast(a), cast(b), cast(sum)))
            }),
        }
    }

    #[target_feature(enable = "avx2,fma,avxvnni")]
    pub fn avx_vnni(arithmetic: Arithmetic, left: Panel, right: Panel, sums: &mut Sums) {
        let splat = |word: u32| _mm256_set1_epi32(word as i32);
        match arithmetic {
            Arithmetic::Bytes => {
                tiles::<_, 6, 2>((left, right, sums), splat, |sum, a, b| _mm256_dpbusd_avx_epi32(sum, a, b))
            }
            _ => avx2(arithmetic, left, right, sums),
        }
    }

    #[target_feature(enable = "avx512f,avx512vnni,avx512vpopcntdq")]
    pub fn avx512(arithmetic: Arithmetic, left: Panel, right: Panel, sums: &mut Sums) {
        let (panels, splat) = ((left, right, sums), |word: u32| _mm512_set1_epi32(word as i32));
        match arithmetic {
            Arithmetic::Bits => tiles::<_, 6, 3>(panels, splat, |sum, a, b| {
                _mm512_add_epi32(sum, _mm512_popcnt_epi32(_mm512_and_si512(a, b)))
            }),
            Arithmetic::Bytes => tiles::<_, 8, 3>(panels, splat, |sum, a, b| _mm512_dpbusd_epi32(sum, a, b)),
            Arithmetic::Shorts => tiles::<_, 8, 3>(panels, splat, |sum, a, b| _mm512_dpwssd_epi32(sum, a, b)),
            Arithmetic::Singles => tiles::<_, 8, 3>(panels, splat, |sum, a, b| {
                cast(_mm512_fmadd_ps(cast(a), cast(b), cast(sum)))
            }),
        }
    }
}

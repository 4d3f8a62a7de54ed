//! Random stand-ins for rounding errors.

use crate::Wide;
use ir::Element;

/// The generator SplitMix64, from its seed.
pub struct SplitMix(pub u64);

impl SplitMix {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())].clone()
    }

    /// Uniform from -1 to 1.
    pub fn signed(&mut self) -> f64 {
        self.bits() as i64 as f64 / 2f64.powi(63)
    }
}

/// The errors of one run.
pub struct Errors {
    random: SplitMix,
    salt: u64,
}

impl Errors {
    pub fn new(seed: u64) -> Errors {
        Errors { random: SplitMix(seed), salt: SplitMix(!seed).bits() }
    }
}

/// The errors of one operation, if it has any.
pub struct Noise<'a> {
    pub errors: Option<&'a mut Errors>,
    pub element: Element,
}

/// The error of a sum grows as the root of its length, up to the length from which sums are taken in blocks.
const LONGEST_RUN: usize = 256;

impl Noise<'_> {
    pub fn is_on(&self) -> bool {
        self.errors.is_some() && self.element.is_real()
    }

    /// Adds up to one rounding error of a number of this size. `share` draws how much of one.
    fn disturbed(&mut self, value: Wide, size: f64, share: impl FnOnce(&mut Errors) -> f64) -> Wide {
        let (unit, least, greatest) = match self.element {
            Element::F64 => (f64::EPSILON / 2.0, f64::MIN_POSITIVE, f64::MAX),
            Element::F32 => (f64::from(f32::EPSILON) / 2.0, f32::MIN_POSITIVE.into(), f32::MAX.into()),
            _ => return value,
        };
        match &mut self.errors {
            Some(_) if value.high.abs() > greatest => value * f64::INFINITY,
            Some(errors) if size > 0.0 && size.is_finite() => value + share(errors) * unit * size.max(least),
            _ => value,
        }
    }

    /// A result that is rounded, unless its type holds it. Equal numbers round alike, so their errors add up.
    pub fn rounded(&mut self, value: Wide) -> Wide {
        let fits = self.element == Element::F64 || f64::from(value.high as f32) == value.high;
        let share = |errors: &mut Errors| SplitMix(errors.salt ^ value.high.to_bits()).signed();
        if fits && value.low == 0.0 { value } else { self.disturbed(value, value.high.abs(), share) }
    }

    /// The result of so many steps in any order, on terms whose magnitudes add up to `size`.
    pub fn accumulated(&mut self, value: Wide, size: f64, steps: usize) -> Wide {
        self.disturbed(value, size * (steps.min(LONGEST_RUN) as f64).sqrt(), |errors| errors.random.signed())
    }

    /// The operand or the result of a factorization, whose errors follow its largest entry.
    pub fn normwise(&mut self, entries: &mut [Wide], steps: usize) {
        let largest = entries.iter().fold(0.0, |most, entry| entry.high.abs().max(most));
        entries.iter_mut().for_each(|entry| *entry = self.accumulated(*entry, largest, steps));
    }
}

//! A number of bits, and the two ranges of integers that it gives.

use crate::Int;

/// One bit or more. A value that is in range costs the same at any width, while one that wraps
/// around may need memory for all the bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Width(u64);

impl Width {
    pub const fn new(bits: u64) -> Option<Width> {
        if bits == 0 { None } else { Some(Width(bits)) }
    }

    pub const fn bits(self) -> u64 {
        self.0
    }

    /// Whether the value is in `-2^(w-1)..2^(w-1)`, or if not `signed` in `0..2^w`.
    #[inline]
    pub fn holds(self, signed: bool, value: &Int) -> bool {
        value.significant_bits() + u64::from(signed) <= self.0 && (signed || !value.is_negative())
    }

    /// The value in that range that has the same lowest bits.
    #[inline]
    pub fn wrap(self, signed: bool, value: Int) -> Int {
        if self.holds(signed, &value) {
            return value;
        }
        let modulus = &Int::ONE << self.0;
        let unsigned = &value & &(&modulus - &Int::ONE);
        if self.holds(signed, &unsigned) { unsigned } else { &unsigned - &modulus }
    }
}

//! The operations, with their names and the operands that each is defined on.

use crate::{Int, Width};

/// The values that an operand may have at width w.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Any,
    /// `-2^(w-1)..2^(w-1)`
    Signed,
    /// `0..2^w`
    Unsigned,
    /// Signed or unsigned: only the bits matter.
    Bits,
    /// From 0 up, past the width too.
    Count,
}

impl Domain {
    pub fn contains(self, width: Width, value: &Int) -> bool {
        match self {
            Domain::Any => true,
            Domain::Signed => width.holds(true, value),
            Domain::Unsigned => width.holds(false, value),
            Domain::Bits => width.holds(true, value) || width.holds(false, value),
            Domain::Count => !value.is_negative(),
        }
    }
}

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $name:literal ($($domain:ident),*);)*) => {
        /// The first letter says how the bits are read: signed, unsigned, or as mere bits, with an unsigned result.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Operation { $($(#[$doc])* $variant),* }

        impl Operation {
            pub const ALL: &[Operation] = &[$(Operation::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Operation::$variant => $name),* }
            }

            /// One for each operand.
            pub fn domains(self) -> &'static [Domain] {
                match self { $(Operation::$variant => &[$(Domain::$domain),*]),* }
            }
        }
    };
}

operations! {
    SNarrow "sNarrow" (Any);
    UNarrow "uNarrow" (Any);
    /// The same bits, read the other way. Like the next, it never traps.
    ToSigned "toSigned" (Unsigned);
    ToUnsigned "toUnsigned" (Bits);
    SAdd "sAdd" (Signed, Signed);
    SSub "sSub" (Signed, Signed);
    SMul "sMul" (Signed, Signed);
    SNeg "sNeg" (Signed);
    SAbs "sAbs" (Signed);
    /// Rounds down.
    SDiv "sDiv" (Signed, Signed);
    /// Has the divisor's sign.
    SMod "sMod" (Signed, Signed);
    /// Rounds toward zero.
    SQuot "sQuot" (Signed, Signed);
    /// Has the dividend's sign.
    SRem "sRem" (Signed, Signed);
    /// Multiplies by a power of two, so it can overflow.
    SShL "sShL" (Signed, Count);
    /// Divides by a power of two, rounding down.
    SShR "sShR" (Signed, Count);
    UAdd "uAdd" (Unsigned, Unsigned);
    USub "uSub" (Unsigned, Unsigned);
    UMul "uMul" (Unsigned, Unsigned);
    /// Wraps under every semantics.
    UNeg "uNeg" (Unsigned);
    UDiv "uDiv" (Unsigned, Unsigned);
    UMod "uMod" (Unsigned, Unsigned);
    UShL "uShL" (Unsigned, Count);
    UShR "uShR" (Unsigned, Count);
    /// Like the next two, it gives 1 or 0.
    UEq "uEq" (Bits, Bits);
    ULess "uLess" (Bits, Bits);
    ULessEq "uLessEq" (Bits, Bits);
    BAnd "bAnd" (Bits, Bits);
    BOr "bOr" (Bits, Bits);
    BXor "bXor" (Bits, Bits);
    BNot "bNot" (Bits);
    BRotateL "bRotateL" (Bits, Count);
    BRotateR "bRotateR" (Bits, Count);
    BCountOnes "bCountOnes" (Bits);
    /// Like the next, it gives the width for 0.
    BCountLeadingZeros "bCountLeadingZeros" (Bits);
    BCountTrailingZeros "bCountTrailingZeros" (Bits);
}

impl Operation {
    pub fn named(name: &str) -> Option<Operation> {
        Operation::ALL.iter().copied().find(|operation| operation.name() == name)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Operation::UEq | Operation::ULess | Operation::ULessEq)
    }

    /// Whether the result is in the signed range.
    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Operation::SNarrow | Operation::ToSigned) || self.domains()[0] == Domain::Signed
    }
}

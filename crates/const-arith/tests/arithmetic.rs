//! Compares the operations with Rust's own at 8, 64 and 128 bits, and counts allocations.

use const_arith::Operation::{self, *};
use const_arith::{Arithmetic, CStyle, Checked, Error, Int, Semantics, SmlStyle, Trapping, Width};
use num_bigint::BigInt;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

fn int(value: impl Into<BigInt>) -> Int {
    value.into().into()
}

fn width(bits: u32) -> Width {
    Width::new(bits.into()).unwrap()
}

/// `expected` is the wrapped result, and whether it overflowed.
fn agrees<T: Into<BigInt>>(operation: Operation, bits: u32, a: &Int, b: &Int, expected: (T, bool)) {
    let (wrapped, case) = (int(expected.0), format!("{operation:?} of {a} and {b} at {bits} bits"));
    assert_eq!(Checked::<CStyle>::apply(operation, width(bits), a, b), Ok(wrapped.clone()), "{case}");
    let trapped = if expected.1 { Err(Error::Overflow) } else { Ok(wrapped) };
    assert_eq!(Semantics::<Trapping>::apply(operation, width(bits), a, b), trapped, "{case}");
}

macro_rules! agrees_with_rust {
    ($name:ident, $signed:ty, $unsigned:ty, $values:expr) => {
        #[test]
        fn $name() {
            let (values, bits): (Vec<$signed>, _) = ($values.into_iter().collect(), <$signed>::BITS);
            for (&x, &y) in values.iter().flat_map(|x| values.iter().map(move |y| (x, y))) {
                let (u, v, count) = (x as $unsigned, y as $unsigned, y as u8 as u32 % bits);
                let (a, b, c, d, n) = (&int(x), &int(y), &int(u), &int(v), &int(count));
                agrees(SAdd, bits, a, b, x.overflowing_add(y));
                agrees(SSub, bits, a, b, x.overflowing_sub(y));
                agrees(SMul, bits, a, b, x.overflowing_mul(y));
                agrees(SNeg, bits, a, b, x.overflowing_neg());
                agrees(SAbs, bits, a, b, x.overflowing_abs());
                agrees(UAdd, bits, c, d, u.overflowing_add(v));
                agrees(USub, bits, c, d, u.overflowing_sub(v));
                agrees(UMul, bits, c, d, u.overflowing_mul(v));
                agrees(UNeg, bits, c, d, (u.wrapping_neg(), false));
                agrees(SShL, bits, a, n, (x << count, x << count >> count != x));
                agrees(UShL, bits, c, n, (u << count, u << count >> count != u));
                agrees(SShR, bits, a, n, (x >> count, false));
                agrees(ULess, bits, a, d, (u8::from(u < v), false));
                agrees(BXor, bits, a, d, (u ^ v, false));
                agrees(BNot, bits, a, b, (!u, false));
                agrees(BRotateL, bits, a, n, (u.rotate_left(count), false));
                agrees(BRotateR, bits, a, &int(count + bits), (u.rotate_right(count), false));
                agrees(BCountOnes, bits, a, b, (x.count_ones(), false));
                agrees(BCountLeadingZeros, bits, a, b, (x.leading_zeros(), false));
                agrees(BCountTrailingZeros, bits, a, b, (x.trailing_zeros(), false));
                if y != 0 {
                    agrees(SQuot, bits, a, b, x.overflowing_div(y));
                    agrees(SRem, bits, a, b, (x.wrapping_rem(y), false));
                    agrees(UDiv, bits, c, d, (u / v, false));
                }
                if y > 0 {
                    agrees(SDiv, bits, a, b, (x.div_euclid(y), false));
                    agrees(SMod, bits, a, b, (x.rem_euclid(y), false));
                }
            }
        }
    };
}

agrees_with_rust!(bytes, i8, u8, (i8::MIN..=i8::MAX).step_by(3).chain([-1, 0]));
agrees_with_rust!(words, i64, u64, [i64::MIN, i64::MIN + 1, -7, -1, 0, 1, 2, 63, 1 << 32, i64::MAX]);
agrees_with_rust!(double_words, i128, u128, [i128::MIN, -7, -1, 0, 1, 2, 127, 1 << 64, i128::MAX]);

#[test]
fn counts_may_pass_the_width() {
    let huge = &(&Int::ONE << 200);
    agrees(SShL, 5, &int(1), huge, (0, true));
    agrees(UShL, 5, &int(0), huge, (0, false));
    agrees(SShR, 5, &int(-3), huge, (-1, false));
    agrees(BRotateL, 5, &int(1), huge, (2, false));
}

#[test]
fn semantics_combine() {
    let (one, zero) = (&Int::ONE, &Int::ZERO);
    assert_eq!(SmlStyle::apply(SNarrow, width(1), one, zero), Err(Error::Overflow));
    assert_eq!(SmlStyle::apply(USub, width(1), zero, one), Ok(Int::ONE));
    assert_eq!(CStyle::apply(SMod, width(3), one, zero), Err(Error::DivisionByZero));
    assert_eq!(CStyle::apply(SMod, width(3), one, &int(-2)), Ok(int(-1)));
    assert_eq!(SmlStyle::apply(SAdd, Width::new(u64::MAX).unwrap(), one, one), Ok(int(2)));
    assert_eq!(Checked::<CStyle>::apply(SShL, width(8), one, &int(-1)), Err(Error::Argument(1)));
}

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn nothing_allocates_up_to_64_bits() {
    let values = [int(i64::MIN), int(-1), int(0), int(63), int(64), int(i64::MAX), int(u64::MAX)];
    let before = ALLOCATIONS.get();
    for &operation in Operation::ALL {
        for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            _ = Checked::<CStyle>::apply(operation, width(64), a, b);
            _ = Checked::<Semantics<Trapping>>::apply(operation, width(64), a, b);
        }
    }
    assert_eq!(ALLOCATIONS.get(), before);
}

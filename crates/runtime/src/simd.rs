//! Vectors of reals, so that a kernel is written once for both types and every instruction set.
//!
//! Invariant: the instruction sets are private to this module, and reach a kernel only through
//! `dispatch` and `dispatch_within`, which first check that the processor has them.
//! On one machine every width rounds alike, so a lane's result does not depend on the width.

use crate::Real;
use pulp::Simd;
use std::ops::{Add, Div, Mul, Sub};

/// The most lanes that any vector has.
pub const MAX_LANES: usize = 16;

/// What a formula can do with each lane.
pub trait Arithmetic:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Scalar: Real;
    /// Whether `mul_add` rounds once.
    const FUSED: bool;

    fn constant(value: f64) -> Self;
    /// `self * factor + term`, rounded once where the processor can.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    /// `term - self * factor`, rounded likewise.
    fn negated_mul_add(self, factor: Self, term: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    /// `then` in the lanes where `self < bound`, and `otherwise` in the rest, NaNs included.
    fn if_less(self, bound: Self, then: Self, otherwise: Self) -> Self;
    fn and_bits(self, other: Self) -> Self;
    fn or_bits(self, other: Self) -> Self;
    fn add_bits(self, other: Self) -> Self;
    fn sub_bits(self, other: Self) -> Self;
    /// Shifts the lowest bits up into the exponent field.
    fn shift_to_exponent(self) -> Self;
    /// Shifts the exponent field down into the lowest bits.
    fn shift_from_exponent(self) -> Self;

    /// `self * 2^power`, rounded once, which is `the_long_way`. Some machines have an instruction for it.
    #[inline(always)]
    fn scaled(self, _power: Self, the_long_way: Self) -> Self {
        the_long_way
    }

    /// Keeps a NaN.
    #[inline(always)]
    fn at_least(self, bound: Self) -> Self {
        self.if_less(bound, bound, self)
    }

    /// Keeps a NaN.
    #[inline(always)]
    fn at_most(self, bound: Self) -> Self {
        bound.if_less(self, bound, self)
    }
}

/// Every method must be inlined into a call of `enabled`, or it becomes a slow function call.
pub trait Vector: Arithmetic {
    /// One lane, with the same rounding.
    type Single: Vector<Scalar = Self::Scalar>;
    const LANES: usize;

    /// Compiles `body`, which must be `#[inline(always)]`, for this vector's instruction set.
    fn enabled<R>(body: impl FnOnce() -> R) -> R;
    fn splat(value: Self::Scalar) -> Self;
    fn sum(self) -> Self::Scalar;

    /// 0, 1, 2 and so on.
    #[inline(always)]
    fn lane_numbers() -> Self {
        Self::load(&std::array::from_fn::<_, MAX_LANES, _>(|lane| Real::from_f64(lane as f64)))
    }

    /// # Safety
    /// `LANES` elements must be readable at `from`.
    #[inline(always)]
    unsafe fn read(from: *const Self::Scalar) -> Self {
        // SAFETY: a vector is laid out as its lanes, and the caller vouches for the memory.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    /// # Safety
    /// `LANES` elements must be writable at `to`.
    #[inline(always)]
    unsafe fn write(self, to: *mut Self::Scalar) {
        // SAFETY: as in `read`.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    /// The first elements of `from`.
    #[inline(always)]
    fn load(from: &[Self::Scalar]) -> Self {
        // SAFETY: slicing has checked the length.
        unsafe { Self::read(from[..Self::LANES].as_ptr()) }
    }

    #[inline(always)]
    fn store(self, to: &mut [Self::Scalar]) {
        // SAFETY: slicing has checked the length.
        unsafe { self.write(to[..Self::LANES].as_mut_ptr()) }
    }
}

/// Work that can be done with any vector of `T`.
pub trait Kernel<T> {
    type Output;
    fn run<V: Vector<Scalar = T>>(self) -> Self::Output;
}

pub trait InstructionSet: Copy + 'static {
    type Simd: Simd;
    type Single: InstructionSet;
    const FUSED: bool;
    const SIMD: Self::Simd;
    fn enabled<R>(body: impl FnOnce() -> R) -> R;
}

/// Names a real type's vectors.
pub trait Vectorized: Sized {
    type Lanes<I: InstructionSet>: Vector<Scalar = Self>;
}

macro_rules! instruction_set {
    ($name:ident: $simd:ty = $token:expr, single: $single:ty, fused: $fused:expr, enable: $enable:expr) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name;

        impl super::InstructionSet for $name {
            type Simd = $simd;
            type Single = $single;
            const FUSED: bool = $fused;
            const SIMD: $simd = $token;

            #[inline(always)]
            fn enabled<R>(body: impl FnOnce() -> R) -> R {
                $enable(body)
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod machine {
    use pulp::Scalar;
    use pulp::x86::{V3, V3_128b, V4};

    // SAFETY: only used after `V3::is_available`; see the module's invariant.
    const AVX2: V3 = unsafe { V3::new_unchecked() };
    // SAFETY: only used after `V4::is_available`.
    const AVX512: V4 = unsafe { V4::new_unchecked() };

    instruction_set!(Bits512: V4 = AVX512, single: Fused, fused: true, enable: |body| AVX512.vectorize(body));
    instruction_set!(Bits256: V3 = AVX2, single: Fused, fused: true, enable: |body| AVX2.vectorize(body));
    instruction_set!(Bits128: V3_128b = V3_128b(AVX2), single: Fused, fused: true, enable: |body| AVX2.vectorize(body));
    instruction_set!(Fused: Scalar = Scalar, single: Fused, fused: true, enable: |body| AVX2.vectorize(body));

    macro_rules! widest_first {
        ($consider:ident) => {
            if pulp::x86::V3::is_available() {
                if pulp::x86::V4::is_available() {
                    $consider!(machine::Bits512);
                }
                $consider!(machine::Bits256);
                $consider!(narrow machine::Bits128);
                $consider!(narrow machine::Fused);
            }
        };
    }
    pub(super) use widest_first;
}

#[cfg(target_arch = "aarch64")]
mod machine {
    use pulp::Scalar;
    use pulp::aarch64::Neon;

    // SAFETY: only used after `Neon::is_available`; see the module's invariant.
    const NEON: Neon = unsafe { Neon::new_unchecked() };

    instruction_set!(Bits128: Neon = NEON, single: Fused, fused: true, enable: |body| NEON.vectorize(body));
    instruction_set!(Fused: Scalar = Scalar, single: Fused, fused: true, enable: |body| NEON.vectorize(body));

    macro_rules! widest_first {
        ($consider:ident) => {
            if pulp::aarch64::Neon::is_available() {
                $consider!(machine::Bits128);
                $consider!(narrow machine::Fused);
            }
        };
    }
    pub(super) use widest_first;
}

mod portable {
    use pulp::{NullaryFnOnce, Scalar};

    instruction_set!(Plain: Scalar = Scalar, single: Plain, fused: false, enable: NullaryFnOnce::call);
}

/// Runs `kernel` with the machine's widest vectors.
#[inline(always)]
pub fn dispatch<T: Real, K: Kernel<T>>(kernel: K) -> K::Output {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        macro_rules! consider {
            (narrow $set:ty) => {};
            ($set:ty) => {
                return kernel.run::<T::Lanes<$set>>()
            };
        }
        machine::widest_first!(consider);
    }
    kernel.run::<T::Lanes<portable::Plain>>()
}

/// Runs `kernel` with the widest vectors that have at most `width` lanes, or else with one lane.
#[inline(always)]
pub fn dispatch_within<T: Real, K: Kernel<T>>(width: usize, kernel: K) -> K::Output {
    let _width = width.max(1);
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        macro_rules! consider {
            (narrow $set:ty) => {
                consider!($set)
            };
            ($set:ty) => {
                if <T::Lanes<$set>>::LANES <= _width {
                    return kernel.run::<T::Lanes<$set>>();
                }
            };
        }
        machine::widest_first!(consider);
    }
    kernel.run::<T::Lanes<portable::Plain>>()
}

/// The lanes of the machine's widest vectors.
pub fn lanes<T: Real>() -> usize {
    struct Count;
    impl<T> Kernel<T> for Count {
        type Output = usize;

        fn run<V: Vector<Scalar = T>>(self) -> usize {
            V::LANES
        }
    }
    dispatch::<T, _>(Count)
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

macro_rules! vector {
    (
        $name:ident($lanes:ident) of $float:ident as $bits:ident,
        operators: [$($operator:ident $method:ident $pulp_operator:ident),*],
        $splat:ident, $mul_add:ident, $negated_mul_add:ident, $abs:ident, $sqrt:ident, $sum:ident,
        $less:ident, $select:ident, $and:ident, $or:ident, $add_bits:ident, $sub_bits:ident
    ) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name<I: InstructionSet>(<I::Simd as Simd>::$lanes);

        impl Vectorized for $float {
            type Lanes<I: InstructionSet> = $name<I>;
        }

        $(impl<I: InstructionSet> $operator for $name<I> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(I::SIMD.$pulp_operator(self.0, other.0))
            }
        })*

        impl<I: InstructionSet> $name<I> {
            /// For what pulp lacks. The compiler turns the loop back into one instruction.
            #[inline(always)]
            fn map_bits(mut self, change: impl Fn($bits) -> $bits) -> Self {
                for lane in bytemuck::cast_slice_mut(std::slice::from_mut(&mut self.0)) {
                    *lane = change(*lane);
                }
                self
            }
        }

        impl<I: InstructionSet> Vector for $name<I> {
            type Single = $name<I::Single>;
            const LANES: usize = size_of::<Self>() / size_of::<$float>();

            #[inline(always)]
            fn enabled<R>(body: impl FnOnce() -> R) -> R {
                I::enabled(body)
            }

            #[inline(always)]
            fn splat(value: $float) -> Self {
                Self(I::SIMD.$splat(value))
            }

            #[inline(always)]
            fn sum(self) -> $float {
                I::SIMD.$sum(self.0)
            }
        }

        impl<I: InstructionSet> Arithmetic for $name<I> {
            type Scalar = $float;
            const FUSED: bool = I::FUSED;

            #[inline(always)]
            fn constant(value: f64) -> Self {
                Self::splat(Real::from_f64(value))
            }

            #[inline(always)]
            fn mul_add(self, factor: Self, term: Self) -> Self {
                if I::FUSED { Self(I::SIMD.$mul_add(self.0, factor.0, term.0)) } else { self * factor + term }
            }

            #[inline(always)]
            fn negated_mul_add(self, factor: Self, term: Self) -> Self {
                if I::FUSED { Self(I::SIMD.$negated_mul_add(self.0, factor.0, term.0)) } else { term - self * factor }
            }

            #[inline(always)]
            fn abs(self) -> Self {
                Self(I::SIMD.$abs(self.0))
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                Self(I::SIMD.$sqrt(self.0))
            }

            #[inline(always)]
            fn if_less(self, bound: Self, then: Self, otherwise: Self) -> Self {
                Self(I::SIMD.$select(I::SIMD.$less(self.0, bound.0), then.0, otherwise.0))
            }

            #[inline(always)]
            fn and_bits(self, other: Self) -> Self {
                Self(I::SIMD.$and(self.0, other.0))
            }

            #[inline(always)]
            fn or_bits(self, other: Self) -> Self {
                Self(I::SIMD.$or(self.0, other.0))
            }

            #[inline(always)]
            fn add_bits(self, other: Self) -> Self {
                Self(bytemuck::cast(I::SIMD.$add_bits(bytemuck::cast(self.0), bytemuck::cast(other.0))))
            }

            #[inline(always)]
            fn sub_bits(self, other: Self) -> Self {
                Self(bytemuck::cast(I::SIMD.$sub_bits(bytemuck::cast(self.0), bytemuck::cast(other.0))))
            }

            #[inline(always)]
            fn shift_to_exponent(self) -> Self {
                self.map_bits(|bits| bits << <$float as Real>::FRACTION_BITS)
            }

            #[inline(always)]
            fn shift_from_exponent(self) -> Self {
                self.map_bits(|bits| bits >> <$float as Real>::FRACTION_BITS)
            }
        }
    };
}

vector!(
    Singles(f32s) of f32 as u32,
    operators: [Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s],
    splat_f32s, mul_add_f32s, negate_mul_add_f32s, abs_f32s, sqrt_f32s, reduce_sum_f32s,
    less_than_f32s, select_f32s, and_f32s, or_f32s, add_u32s, sub_u32s
);

vector!(
    Doubles(f64s) of f64 as u64,
    operators: [Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s],
    splat_f64s, mul_add_f64s, negate_mul_add_f64s, abs_f64s, sqrt_f64s, reduce_sum_f64s,
    less_than_f64s, select_f64s, and_f64s, or_f64s, add_u64s, sub_u64s
);

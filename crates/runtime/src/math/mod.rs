//! Element-wise library functions, within 2 ulp.
//!
//! Invariant: a function gives the same bits for a scalar as for any element of a slice.
//! The hot ones are written over vectors. The rest are libm's, computed in f64 for both types.
//! Its `lgamma` is the exception to the bound: in f64 it errs by up to 2.3 ulp, and near its zeros on the
//! negative axis only the absolute error is small.

mod exponential;
mod logarithm;

use crate::real::entry_points;
use crate::simd::{Kernel, Vector, dispatch};
use crate::{Real, Storage};

entry_points! {
    pub fn apply(function: Function, x: T) -> T = apply_to_scalar;
    pub fn apply_in_place(function: Function, elements: &mut [T]) = apply_to_slice;
}

pub fn pow<T: Real>(base: T, exponent: T) -> T {
    T::from_f64(libm::pow(base.to_f64(), exponent.to_f64()))
}

pub fn atan2<T: Real>(y: T, x: T) -> T {
    T::from_f64(libm::atan2(y.to_f64(), x.to_f64()))
}

pub fn hypot<T: Real>(a: T, b: T) -> T {
    T::from_f64(libm::hypot(a.to_f64(), b.to_f64()))
}

/// The remainder that has the dividend's sign.
pub fn fmod<T: Real>(dividend: T, divisor: T) -> T {
    T::from_f64(libm::fmod(dividend.to_f64(), divisor.to_f64()))
}

/// The address of an `extern "C" fn(T) -> T` that equals `apply`.
///
/// # Panics
/// If `storage` is not a real type.
pub fn scalar_kernel(function: Function, storage: Storage) -> *const u8 {
    match storage {
        Storage::F64 => function.kernels::<f64>().scalar as *const u8,
        Storage::F32 => function.kernels::<f32>().scalar as *const u8,
        _ => panic!("{function:?} takes reals"),
    }
}

/// `apply_in_place`, on a pointer to aligned elements and their count.
///
/// # Panics
/// If `storage` is not a real type.
pub fn slice_kernel(function: Function, storage: Storage) -> unsafe extern "C" fn(*mut u8, usize) {
    match storage {
        Storage::F64 => function.kernels::<f64>().slice,
        Storage::F32 => function.kernels::<f32>().slice,
        _ => panic!("{function:?} takes reals"),
    }
}

fn apply_to_scalar<T: Real>(function: Function, x: T) -> T {
    (function.kernels().scalar)(x)
}

fn apply_to_slice<T: Real>(function: Function, elements: &mut [T]) {
    // SAFETY: the pointer and the count are a slice's.
    unsafe { (function.kernels::<T>().slice)(elements.as_mut_ptr().cast(), elements.len()) }
}

struct Kernels<T> {
    scalar: extern "C" fn(T) -> T,
    slice: unsafe extern "C" fn(*mut u8, usize),
}

/// A function of each lane.
trait Lanewise {
    fn of<V: Vector>(x: V) -> V;
}

macro_rules! functions {
    (vectorized: $($hot:ident = $lanewise:path),*; scalar: $($cold:ident = $library:path),*;) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $($hot,)*
            $($cold,)*
        }

        impl Function {
            #[inline]
            fn kernels<T: Real>(self) -> Kernels<T> {
                match self {
                    $(Function::$hot => {
                        struct Chosen;
                        impl Lanewise for Chosen {
                            #[inline(always)]
                            fn of<V: Vector>(x: V) -> V {
                                $lanewise(x)
                            }
                        }
                        dispatch(Vectorize(Chosen))
                    })*
                    $(Function::$cold => {
                        extern "C" fn scalar<T: Real>(x: T) -> T {
                            T::from_f64($library(x.to_f64()))
                        }
                        unsafe extern "C" fn slice<T: Real>(start: *mut u8, count: usize) {
                            // SAFETY: the caller passes a slice.
                            unsafe { elements::<T>(start, count) }.iter_mut().for_each(|x| *x = scalar(*x));
                        }
                        Kernels { scalar: scalar::<T>, slice: slice::<T> }
                    })*
                }
            }
        }
    };
}

functions! {
    vectorized: Exp = exponential::exp, Expm1 = exponential::expm1, Tanh = exponential::tanh,
        Log = logarithm::log, Log1p = logarithm::log1p;
    scalar: Sin = libm::sin, Cos = libm::cos, Tan = libm::tan, Asin = libm::asin, Acos = libm::acos,
        Atan = libm::atan, Erf = libm::erf, Lgamma = libm::lgamma;
}

/// # Safety
/// Unless `count` is 0, `start` must point to that many elements, which nothing else uses meanwhile.
#[inline(always)]
unsafe fn elements<'a, T>(start: *mut u8, count: usize) -> &'a mut [T] {
    // SAFETY: the caller vouches for the memory.
    if count == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(start.cast(), count) } }
}

struct Vectorize<F>(F);

impl<T: Real, F: Lanewise> Kernel<T> for Vectorize<F> {
    type Output = Kernels<T>;

    #[inline]
    fn run<V: Vector<Scalar = T>>(self) -> Kernels<T> {
        Kernels { scalar: on_scalar::<V::Single, F>, slice: on_slice::<V, F> }
    }
}

extern "C" fn on_scalar<V: Vector, F: Lanewise>(x: V::Scalar) -> V::Scalar {
    V::enabled(
        #[inline(always)]
        move || F::of(V::splat(x)).sum(),
    )
}

unsafe extern "C" fn on_slice<V: Vector, F: Lanewise>(start: *mut u8, count: usize) {
    // SAFETY: the caller passes a slice.
    let elements = unsafe { elements::<V::Scalar>(start, count) };
    if count < V::LANES {
        return elements.iter_mut().for_each(|x| *x = on_scalar::<V::Single, F>(*x));
    }
    V::enabled(
        #[inline(always)]
        move || {
            // The last vector may overlap the others, so it is read before they are written.
            let last = F::of(V::load(&elements[count - V::LANES..]));
            for vector in elements[..count - 1].chunks_exact_mut(V::LANES) {
                F::of(V::load(vector)).store(vector);
            }
            last.store(&mut elements[count - V::LANES..]);
        },
    )
}

/// A constant that each type has its own value of.
#[inline(always)]
fn by_type<V: Vector, C>(double: C, single: C) -> C {
    if size_of::<V::Scalar>() == size_of::<f64>() { double } else { single }
}

/// Coefficients are lowest first, and are interpolants at Chebyshev nodes. The even and the odd ones form
/// two chains, which halves the latency; the lowest is added last, so that the rest's error is scaled down.
#[inline(always)]
fn polynomial<V: Vector>(x: V, coefficients: &[f64]) -> V {
    let square = x * x;
    let (odd, even) = (every_other(square, &coefficients[1..]), every_other(square, &coefficients[2..]));
    even.mul_add(x, odd).mul_add(x, V::constant(coefficients[0]))
}

#[inline(always)]
fn every_other<V: Vector>(x: V, coefficients: &[f64]) -> V {
    let highest = (coefficients.len() - 1) / 2;
    let mut value = V::constant(coefficients[2 * highest]);
    for index in (0..highest).rev() {
        value = value.mul_add(x, V::constant(coefficients[2 * index]));
    }
    value
}

/// ln 2 as a part short enough that its multiples by exponents are exact, and the rest.
#[inline(always)]
fn ln_2<V: Vector>() -> (V, V) {
    let (high, low) = by_type::<V, _>(
        (0.6931471803691238, 1.9082149292705877e-10),
        (0.693145751953125, 1.4286068203094173e-6),
    );
    (V::constant(high), V::constant(low))
}

/// From this power of two to the next, the numbers are exactly the integers.
#[inline(always)]
fn integer_binade<V: Vector>() -> f64 {
    (1u64 << V::Scalar::FRACTION_BITS) as f64
}

#[inline(always)]
fn exponent_bias<V: Vector>() -> f64 {
    by_type::<V, _>(1023.0, 127.0)
}

/// `x` where it is so small that a function with slope 1 at 0 rounds to it, or is a NaN, and else `value`.
#[inline(always)]
fn unless_tiny<V: Vector>(x: V, value: V) -> V {
    V::constant(V::Scalar::EPSILON.to_f64() / 4.0).if_less(x.abs(), value, x)
}

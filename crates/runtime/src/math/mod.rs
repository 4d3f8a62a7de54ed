//! Element-wise library functions, within 2 ulp.
//!
//! Invariant: a function gives the same bits for a scalar, for any element of a slice, and by its recipe.
//! The hot ones are formulas over vectors, which may leave unusual arguments to libm. The rest are libm's,
//! computed in f64 for both types, but for two of pxfm's: libm's `lgamma` loses its digits beside its zeros,
//! and its `pow` errs by hundreds of ulp with a base near 1 and an exponent beyond 2^31.

mod exponential;
mod logarithm;
mod power;
mod recipe;
mod trigonometric;

pub use recipe::{Bitwise, Recipe, Step};

use crate::real::entry_points;
use crate::simd::{Arithmetic, Kernel, Vector, dispatch};
use crate::{Real, Storage};

entry_points! {
    pub fn apply(function: Function, x: T) -> T = apply_to_scalar;
    pub fn apply_in_place(function: Function, elements: &mut [T]) = apply_to_slice;
    pub fn apply_to_two(function: Function, a: T, b: T) -> T = apply_to_pair;
}

pub fn pow<T: Real>(base: T, exponent: T) -> T {
    apply_to_two(Function::Pow, base, exponent)
}

pub fn atan2<T: Real>(y: T, x: T) -> T {
    apply_to_two(Function::Atan2, y, x)
}

pub fn hypot<T: Real>(a: T, b: T) -> T {
    apply_to_two(Function::Hypot, a, b)
}

/// The remainder that has the dividend's sign.
pub fn fmod<T: Real>(dividend: T, divisor: T) -> T {
    T::from_f64(libm::fmod(dividend.to_f64(), divisor.to_f64()))
}

/// The address of an `extern "C" fn(T, T) -> T` that equals `apply_to_two`.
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

/// The function's arithmetic, if it has a formula and this machine rounds multiply-adds once.
pub fn recipe(function: Function, storage: Storage) -> Option<Recipe> {
    let record = match storage {
        Storage::F32 => function.kernels::<f32>().recipe,
        _ => function.kernels::<f64>().recipe,
    };
    record.map(|record| record())
}

fn apply_to_scalar<T: Real>(function: Function, x: T) -> T {
    apply_to_pair(function, x, x)
}

fn apply_to_pair<T: Real>(function: Function, a: T, b: T) -> T {
    (function.kernels().scalar)(a, b)
}

fn apply_to_slice<T: Real>(function: Function, elements: &mut [T]) {
    (function.kernels::<T>().slice)(elements)
}

struct Kernels<T> {
    scalar: extern "C" fn(T, T) -> T,
    slice: fn(&mut [T]),
    recipe: Option<fn() -> Recipe>,
}

/// A formula's value, and the number that must be under a bound for it to hold.
struct Estimate<V> {
    value: V,
    holds_if_less: Option<(V, f64)>,
}

/// A function of each lane. One of a single argument ignores the second.
trait Formula {
    fn of<V: Arithmetic>(a: V, b: V) -> Estimate<V>;
    /// For where the estimate does not hold, which is everywhere unless multiply-adds round once.
    fn elsewhere(a: f64, b: f64) -> f64;
}

macro_rules! formula {
    (|$a:ident, $b:ident| $of:expr, $elsewhere:expr) => {{
        struct Chosen;
        impl Formula for Chosen {
            #[inline(always)]
            fn of<V: Arithmetic>($a: V, $b: V) -> Estimate<V> {
                $of
            }

            fn elsewhere($a: f64, $b: f64) -> f64 {
                $elsewhere($a, $b)
            }
        }
        dispatch(Vectorize(Chosen))
    }};
}

macro_rules! functions {
    (
        everywhere: $($total:ident = $lanewise:path),*;
        mostly: $($partial:ident = $estimate:path => $elsewhere:expr),*;
        scalar: $($cold:ident = $library:path),*;
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $($total,)*
            $($partial,)*
            $($cold,)*
        }

        impl Function {
            #[inline]
            fn kernels<T: Real>(self) -> Kernels<T> {
                match self {
                    $(Function::$total => formula!(
                        |x, _unused| Estimate { value: $lanewise(x), holds_if_less: None },
                        |_, _| unreachable!("the formula holds everywhere")
                    ),)*
                    $(Function::$partial => formula!(|a, b| $estimate(a, b), $elsewhere),)*
                    $(Function::$cold => {
                        extern "C" fn scalar<T: Real>(x: T, _: T) -> T {
                            T::from_f64($library(x.to_f64()))
                        }
                        let slice = |elements: &mut [T]| elements.iter_mut().for_each(|x| *x = scalar(*x, *x));
                        Kernels { scalar: scalar::<T>, slice, recipe: None }
                    })*
                }
            }
        }
    };
}

functions! {
    everywhere: Exp = exponential::exp, Expm1 = exponential::expm1, Tanh = exponential::tanh,
        Sigmoid = exponential::sigmoid, Erf = exponential::erf, Log = logarithm::log, Log1p = logarithm::log1p;
    mostly: Sin = trigonometric::sin => |x, _| libm::sin(x), Cos = trigonometric::cos => |x, _| libm::cos(x),
        Atan = trigonometric::atan => |x, _| libm::atan(x), Atan2 = trigonometric::atan2 => libm::atan2,
        Pow = power::pow => pxfm::f_pow, Hypot = power::hypot => libm::hypot;
    scalar: Tan = libm::tan, Asin = libm::asin, Acos = libm::acos, Lgamma = pxfm::f_lgamma;
}

struct Vectorize<F>(F);

impl<T: Real, F: Formula> Kernel<T> for Vectorize<F> {
    type Output = Kernels<T>;

    #[inline]
    fn run<V: Vector<Scalar = T>>(self) -> Kernels<T> {
        let recipe = V::FUSED.then_some(recipe::record::<T, F> as fn() -> Recipe);
        Kernels { scalar: on_scalar::<V::Single, F>, slice: on_slice::<V, F>, recipe }
    }
}

/// The formula's value, if it holds in every lane.
#[inline(always)]
fn estimated<V: Vector, F: Formula>(a: V, b: V) -> Option<V> {
    let Estimate { value, holds_if_less } = F::of(a, b);
    let Some((risk, bound)) = holds_if_less else { return Some(value) };
    let strays = risk.if_less(V::constant(bound), V::constant(0.0), V::constant(1.0)).sum();
    if V::FUSED && strays == V::Scalar::ZERO { Some(value) } else { None }
}

extern "C" fn on_scalar<V: Vector, F: Formula>(a: V::Scalar, b: V::Scalar) -> V::Scalar {
    V::enabled(
        #[inline(always)]
        move || match estimated::<V, F>(V::splat(a), V::splat(b)) {
            Some(value) => value.sum(),
            None => Real::from_f64(F::elsewhere(a.to_f64(), b.to_f64())),
        },
    )
}

fn on_slice<V: Vector, F: Formula>(elements: &mut [V::Scalar]) {
    #[inline(never)]
    fn one_by_one<V: Vector, F: Formula>(elements: &mut [V::Scalar]) {
        elements.iter_mut().for_each(|x| *x = on_scalar::<V::Single, F>(*x, *x));
    }
    V::enabled(
        #[inline(always)]
        move || {
            let mut vectors = elements.chunks_exact_mut(V::LANES);
            for vector in &mut vectors {
                match estimated::<V, F>(V::load(vector), V::load(vector)) {
                    Some(value) => value.store(vector),
                    None => one_by_one::<V, F>(vector),
                }
            }
            one_by_one::<V, F>(vectors.into_remainder());
        },
    )
}

/// A constant that each type has its own value of.
#[inline(always)]
fn by_type<V: Arithmetic, C>(double: C, single: C) -> C {
    if size_of::<V::Scalar>() == size_of::<f64>() { double } else { single }
}

/// Coefficients are lowest first, and are fitted at Chebyshev nodes. The even and the odd ones form
/// two chains, which halves the latency; the lowest is added last, so that the rest's error is scaled down.
#[inline(always)]
fn polynomial<V: Arithmetic>(x: V, coefficients: &[f64]) -> V {
    let square = x * x;
    let (odd, even) = (every_other(square, &coefficients[1..]), every_other(square, &coefficients[2..]));
    even.mul_add(x, odd).mul_add(x, V::constant(coefficients[0]))
}

#[inline(always)]
fn every_other<V: Arithmetic>(x: V, coefficients: &[f64]) -> V {
    let highest = (coefficients.len() - 1) / 2;
    let mut value = V::constant(coefficients[2 * highest]);
    for index in (0..highest).rev() {
        value = value.mul_add(x, V::constant(coefficients[2 * index]));
    }
    value
}

/// ln 2 as a part short enough that its multiples by exponents are exact, and the rest.
#[inline(always)]
fn ln_2<V: Arithmetic>() -> (V, V) {
    let (high, low) = by_type::<V, _>(
        (0.6931471803691238, 1.9082149292705877e-10),
        (0.693145751953125, 1.4286068203094173e-6),
    );
    (V::constant(high), V::constant(low))
}

/// From this power of two to the next, the numbers are exactly the integers.
#[inline(always)]
fn integer_binade<V: Arithmetic>() -> f64 {
    (1u64 << V::Scalar::FRACTION_BITS) as f64
}

#[inline(always)]
fn exponent_bias<V: Arithmetic>() -> f64 {
    by_type::<V, _>(1023.0, 127.0)
}

/// `x` where it is so small that a function with slope 1 at 0 rounds to it, or is a NaN, and else `value`.
#[inline(always)]
fn unless_tiny<V: Arithmetic>(x: V, value: V) -> V {
    V::constant(V::Scalar::EPSILON.to_f64() / 4.0).if_less(x.abs(), value, x)
}

/// `size` must have no sign.
#[inline(always)]
fn with_sign_of<V: Arithmetic>(size: V, x: V) -> V {
    size.or_bits(x.and_bits(V::constant(-0.0)))
}

use crate::support::narrowed;
use matrixlang_runtime::math::{self, Function};
use matrixlang_runtime::{Real, Storage, random};

for_both_types!(
    waves_are_accurate_beside_their_zeros,
    powers_that_are_representable_are_exact,
    slices_and_scalars_have_the_same_bits
);

const FUNCTIONS: [Function; 14] = {
    use Function::*;
    [Exp, Expm1, Sigmoid, Tanh, Log, Log1p, Sin, Cos, Tan, Asin, Acos, Atan, Erf, Lgamma]
};

/// Special values, every binade, and dense samples where the functions change method or leave the range.
fn arguments<T: Real>() -> Vec<T> {
    let mut fractions = vec![0.0; 10_000];
    random::uniform(1, &mut fractions);
    let mut sizes = vec![0.0, 1.0, f64::INFINITY, f64::NAN, f64::MAX, f32::MAX.into(), 5e-324, 1e-45];
    for (low, high) in [(0.0, 1.0), (0.99, 1.01), (0.0, 4.0), (0.0, 45.0), (85.0, 106.0), (700.0, 750.0)] {
        sizes.extend(fractions.iter().map(|fraction| low + fraction * (high - low)));
    }
    for reach in [60.0, 150.0, 1075.0] {
        sizes.extend(fractions.iter().map(|fraction: &f64| (reach * (2.0 * fraction - 1.0)).exp2()));
    }
    narrowed(&sizes.into_iter().flat_map(|size| [size, -size]).collect::<Vec<_>>())
}

fn is_same<T: Real>(a: T, b: T) -> bool {
    a.to_f64().to_bits() == b.to_f64().to_bits() || (a.is_nan() && b.is_nan())
}

fn is_close<T: Real>(found: T, exact: f64) -> bool {
    if exact == 0.0 || !T::from_f64(exact).is_finite() {
        return is_same(found, T::from_f64(exact));
    }
    let binade = f64::from_bits(exact.to_bits() & f64::INFINITY.to_bits());
    let ulp = binade.max(T::MIN_POSITIVE.to_f64()) * T::EPSILON.to_f64();
    (found.to_f64() - exact).abs() <= 2.0 * ulp
}

fn waves_are_accurate_beside_their_zeros<T: Real>() {
    for turns in (1..50_000u32).chain((1..50_000).map(|step| step * 13_001)) {
        let x = T::from_f64(f64::from(turns) * std::f64::consts::FRAC_PI_2);
        assert!(is_close(math::apply(Function::Sin, x), x.to_f64().sin()), "sin({x:?})");
        assert!(is_close(math::apply(Function::Cos, x), x.to_f64().cos()), "cos({x:?})");
    }
}

fn powers_that_are_representable_are_exact<T: Real>() {
    for (base, exponent) in (2..3000u64).flat_map(|base| (1..53).map(move |exponent| (base, exponent))) {
        let Some(power) = base.checked_pow(exponent).filter(|power| power >> T::FRACTION_BITS < 2) else {
            continue;
        };
        let [base, exponent, power] = [base as f64, exponent.into(), power as f64].map(T::from_f64);
        assert_eq!(math::pow(base, exponent), power);
        assert_eq!(math::pow(base * base, exponent / T::from_f64(2.0)), power);
    }
}

fn slices_and_scalars_have_the_same_bits<T: Real>() {
    let arguments = arguments::<T>();
    for function in FUNCTIONS {
        for len in (0..40).chain([arguments.len()]) {
            let mut results = arguments[..len].to_vec();
            math::apply_in_place(function, &mut results);
            for (&x, result) in arguments.iter().zip(results) {
                assert!(is_same(result, math::apply(function, x)), "{function:?}({x:?})");
            }
        }
    }
}

#[test]
fn kernels_for_generated_code_equal_apply() {
    for function in FUNCTIONS {
        let address = math::scalar_kernel(function, Storage::F64);
        // SAFETY: the types are those that the kernel was asked for.
        let scalar = unsafe { std::mem::transmute::<*const u8, extern "C" fn(f64, f64) -> f64>(address) };
        assert_eq!(scalar(0.3, 0.0), math::apply(function, 0.3));
    }
}

#[test]
fn functions_of_two_arguments_take_them_in_order() {
    assert_eq!(math::pow(-2.0, 3.0), -8.0);
    assert_eq!(math::atan2(1.0, 0.0), std::f64::consts::FRAC_PI_2);
    assert_eq!(math::hypot(3e30f32, 0.0), 3e30);
    assert_eq!(math::fmod(-7.0, 3.0), -1.0);
}

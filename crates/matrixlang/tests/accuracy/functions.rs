//! Each library function is within 2 ulp, and has the same bits in every form that it is compiled to.

use crate::{Problem, checked, on_vm};
use matrixlang::{Array, Options};
use reference::{SplitMix, Wide};
use std::f64::consts::FRAC_PI_2;

/// In x and y. One that a negative argument would stop takes its magnitude.
const FORMULAS: &str = "exp(x); expm1(x); log(abs(x)); log1p(max(x, -1)); sqrt(abs(x)); cbrt(x); sin(x); cos(x); tan(x); \
    asin(x); acos(x); atan(x); tanh(x); erf(x); lgamma(x); sigmoid(x); softplus(x); atan2(x, y); hypot(x, y); x .^ y; \
    x .^ 3; x .^ 4; x .^ 0.5";
const SAMPLES_IN_RANGE: usize = 600;
/// Where simpler methods for `pow` and `atan2` fail, which takes a million samples to find.
const HARD_PAIRS: [(f64, f64); 2] =
    [(0.9999996803233737, 2215346470.004918), (-1.0074056210948645, 1.0042037712212846)];

#[derive(Clone, Copy)]
struct Precision {
    name: &'static str,
    epsilon: f64,
    least_normal: f64,
    round: fn(f64) -> f64,
    array: fn(&[f64]) -> Array,
}

const DOUBLE: Precision = Precision {
    name: "f64",
    epsilon: f64::EPSILON,
    least_normal: f64::MIN_POSITIVE,
    round: |x| x,
    array: |all| Array::from_slice(&[all.len()], all).unwrap(),
};
const SINGLE: Precision = Precision {
    name: "f32",
    epsilon: f32::EPSILON as f64,
    least_normal: f32::MIN_POSITIVE as f64,
    round: |x| (x as f32).into(),
    array: |all| Array::from_slice(&[all.len()], &Vec::from_iter(all.iter().map(|&x| x as f32))).unwrap(),
};

/// Every pair of special values; then every binade, and dense samples where functions change method, cross zero or
/// leave the range. Those come with a random partner, and with the exponent that takes them near the range's end.
fn arguments(precision: Precision) -> [Array; 2] {
    let samples =
        std::env::var("MATRIXLANG_SAMPLES").map_or(SAMPLES_IN_RANGE, |count| count.parse().unwrap());
    let least = precision.least_normal;
    let special =
        [0.0, 0.5, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN, 3.99 / least, least, least * precision.epsilon];
    let special: Vec<f64> = special.into_iter().flat_map(|size| [size, -size]).collect();
    let mut pairs: Vec<_> = special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y))).collect();
    pairs.extend(HARD_PAIRS);
    let (mut random, mut sizes) = (SplitMix(2), Vec::new());
    for _ in 0..samples {
        let ranges = [(0.5, 0.5), (1.0, 0.01), (2.0, 2.0), (22.0, 22.0), (95.0, 10.0), (725.0, 25.0)];
        sizes.extend(ranges.map(|(middle, reach)| middle + reach * random.signed()));
        sizes.extend([10.0, 60.0, 52.0 - least.log2()].map(|reach| (reach * random.signed()).exp2()));
        sizes.push(random.pick(&[1.0, 2.0, 7.0]) + random.signed() * (-(random.below(53) as f64)).exp2());
        sizes.push((40.0 * random.signed()).abs().exp2().round() * FRAC_PI_2);
    }
    for &size in &sizes {
        let steep = least.ln() * random.signed() / (precision.round)(size).ln();
        pairs.extend([(size, steep), (-size, random.pick(&sizes)), (size, -random.pick(&sizes))]);
    }
    [|pair: &(f64, f64)| pair.0, |pair: &(f64, f64)| pair.1]
        .map(|part| (precision.array)(&Vec::from_iter(pairs.iter().map(part))))
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

/// A zero, an infinity or a NaN has to be matched exactly.
fn ulps(found: f64, exact: Wide, precision: Precision) -> f64 {
    let rounded = (precision.round)(exact.high);
    if !rounded.is_finite() || !found.is_finite() || (rounded == 0.0 && found == 0.0) {
        return if is_same(found, rounded) { 0.0 } else { f64::INFINITY };
    }
    let binade = f64::from_bits(exact.high.to_bits() & f64::INFINITY.to_bits());
    (exact - found).high.abs() / binade.max(precision.least_normal) / precision.epsilon
}

fn problem(precision: Precision, statements: &str, arrays: &[Array; 2]) -> Problem {
    let real = precision.name;
    let text = format!("input vector<{real}> xs[n]; input vector<{real}> ys[n]; {statements}");
    Problem { program: checked(&text), arrays: arrays.to_vec() }
}

fn assert_within_two_ulp(precision: Precision) {
    let (arrays, mut too_far) = (arguments(precision), Vec::new());
    for formula in FORMULAS.split("; ") {
        let form = |statements| problem(precision, &format!("fn f(x, y) = {formula}; {statements}"), &arrays);
        let whole = form("output z = f(xs, ys);");
        let found = whole.run(on_vm()).unwrap();
        let errors = found.numbers().zip(whole.exact()).map(|(found, exact)| ulps(found, exact, precision));
        let (at, worst) = errors.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        let [x, y] = arrays.each_ref().map(|array| array.number(at));
        println!("{formula:20} {} {worst:.2} ulp", precision.name);
        too_far.extend((worst > 2.0).then(|| format!("{formula} errs by {worst:.2} ulp at {x:e}, {y:e}")));

        let in_lanes = form("output z = build(n, fn(i) => f(xs[i], ys[i]));");
        let one_by_one = form("let z = xs; for i in 0..n { z[i] = f(z[i], ys[i]); } output z;");
        let widths = [(&whole, 128), (&whole, 256), (&whole, 512), (&in_lanes, 512), (&one_by_one, 512)];
        for (position, (form, bits)) in widths.into_iter().enumerate() {
            let native = form.run(Options { vector_bits: Some(bits), ..Options::default() }).unwrap();
            let is_equal =
                native == found || native.numbers().zip(found.numbers()).all(|(a, b)| is_same(a, b));
            assert!(is_equal, "form {position} of {formula} differs from the stack machine");
        }
    }
    assert!(too_far.is_empty(), "{too_far:#?}");
}

#[test]
fn functions_of_f64_are_within_two_ulp() {
    assert_within_two_ulp(DOUBLE);
}

#[test]
fn functions_of_f32_are_within_two_ulp() {
    assert_within_two_ulp(SINGLE);
}

/// There 32 digits are too few, so the values are mpmath's.
#[test]
fn lgamma_keeps_its_digits_beside_its_negative_zeros() {
    for (x, exact) in [
        (-2.4570247382208006, 5.619192358950097e-17),
        (-2.7476826467274127, 1.733509244024501e-16),
        (-3.14358088834998, 1.6978655906121085e-15),
        (-3.955294284858598, -4.14382750757705e-16),
        (-4.039361839740537, -5.664578074060335e-15),
        (-6.001385294453155, -4.6433836942838004e-14),
        (-9.000002755714823, 3.444263328391509e-11),
    ] {
        let array = (DOUBLE.array)(&[x]);
        let found = problem(DOUBLE, "output z = lgamma(xs);", &[array.clone(), array]).run(on_vm()).unwrap();
        assert!(
            ulps(found.number(0), Wide::from(exact), DOUBLE) <= 1.0,
            "lgamma({x}) is {:e}",
            found.number(0)
        );
    }
}

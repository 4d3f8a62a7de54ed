//! Folding and both engines against arithmetic in `i128`: on every 8-bit pair, and at the edges of wider types.

use crate::{every_mode, program, run};
use matrixlang::{Array, Data, Engine, Inputs, Options};

pub const TYPES: [(&str, i128, i128); 8] = [
    ("i8", -128, 127),
    ("u8", 0, 255),
    ("i16", -32768, 32767),
    ("u16", 0, 65535),
    ("i32", i32::MIN as i128, i32::MAX as i128),
    ("u32", 0, u32::MAX as i128),
    ("int", i64::MIN as i128, i64::MAX as i128),
    ("u64", 0, u64::MAX as i128),
];

pub fn scalar(value: i128) -> Data<'static> {
    i64::try_from(value).map_or_else(|_| Data::scalar(value as u64), Data::scalar)
}

const EXPRESSIONS: &str = "a + b; a - b; a .* b; -a; abs(a); a .^ b; div(a, b); mod(a, b); quot(a, b); rem(a, b); \
    min(a, b); max(a, b); shl(a, b); shr(a, b); bitand(a, b); bitor(a, b); bitxor(a, b); bitnot(a); rotl(a, b); \
    rotr(a, b); popcount(a); clz(a); ctz(a); where(a .< b, a, b)";

/// What the expression gives in a type with these ends, unless it is an error.
fn expected(
    expression: &str,
    wraps: bool,
    (least, greatest): (i128, i128),
    a: i128,
    b: i128,
) -> Option<i128> {
    let (modulus, bits) = (greatest - least + 1, (greatest - least + 1).ilog2());
    let wrap = |value: i128| value.wrapping_sub(least).rem_euclid(modulus) + least;
    let fit = |value: i128| if wraps { Some(wrap(value)) } else { (wrap(value) == value).then_some(value) };
    let times = |a: i128, b: i128| if wraps { fit(a.wrapping_mul(b)) } else { fit(a.checked_mul(b)?) };
    let (unsigned, count) = (a.rem_euclid(modulus), u64::try_from(b).ok());
    let floor = || Some(a.checked_div(b)? - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    let rotated = |left: i128| {
        wrap(
            unsigned << left.rem_euclid(bits.into())
                | unsigned >> (i128::from(bits) - left.rem_euclid(bits.into())),
        )
    };
    match expression.split('(').next()? {
        "a + b" => fit(a + b),
        "a - b" => fit(a - b),
        "a .* b" => times(a, b),
        "-a" => fit(-a),
        "abs" => fit(a.abs()),
        "a .^ b" => (0..64).rev().try_fold(1, |power, bit| {
            times(times(power, power)?, if count? >> bit & 1 == 1 { a } else { 1 })
        }),
        "div" => fit(floor()?),
        "mod" => Some(a - floor()? * b),
        "quot" => fit(a.checked_div(b)?),
        "rem" => a.checked_rem(b),
        "min" | "where" => Some(a.min(b)),
        "max" => Some(a.max(b)),
        "shl" => times(a, 1 << count?.min(64)),
        "shr" => Some(a >> count?.min(64)),
        "bitand" => Some(a & b),
        "bitor" => Some(a | b),
        "bitxor" => Some(a ^ b),
        "bitnot" => Some(wrap(!a)),
        "rotl" => Some(rotated(b)),
        "rotr" => Some(rotated(-b)),
        "popcount" => Some(unsigned.count_ones().into()),
        "clz" => Some((unsigned.leading_zeros() + bits - 128).into()),
        _ => Some(unsigned.trailing_zeros().min(bits).into()),
    }
}

fn words(array: &Array) -> Vec<i64> {
    (0..array.len()).map(|at| array.word(at)).collect()
}

fn check((name, least, greatest): (&str, i128, i128), values: &[i128]) {
    let pairs: Vec<_> = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).collect();
    for (expression, wraps) in EXPRESSIONS.split("; ").flat_map(|it| [(it, false), (it, true)]) {
        let written = if wraps { format!("wrapping({expression})") } else { expression.into() };
        let result = |&(a, b): &(i128, i128)| expected(expression, wraps, (least, greatest), a, b);
        let (valid, invalid): (Vec<_>, Vec<_>) = pairs.iter().partition(|pair| result(pair).is_some());
        let results: Vec<i64> = valid.iter().filter_map(result).map(|it| it as i64).collect();

        let sides: [Vec<i64>; 2] =
            [0, 1].map(|side| valid.iter().map(|pair| [pair.0, pair.1][side] as i64).collect());
        let data = |side: usize| match name {
            "u64" => Data::borrowed(&[valid.len()], bytemuck::cast_slice::<i64, u64>(&sides[side])).unwrap(),
            _ => Data::borrowed(&[valid.len()], &sides[side]).unwrap(),
        };
        let arrays = format!("input vector<{name}> a[n]; input vector<{name}> b[n]; output r = {written};");
        let scalars = program(&format!("input {name} a; input {name} b; output r = {written};")).unwrap();
        for engine in [Engine::Vm, Engine::Native] {
            let options = Options { engine, ..Options::default() };
            let outputs =
                run(&arrays, &Inputs::new().with("a", data(0)).with("b", data(1)), &options).unwrap();
            assert!(words(&outputs["r"]) == results, "{written} in {name} on {engine:?}");
            let inputs = |(a, b): (i128, i128)| Inputs::new().with("a", scalar(a)).with("b", scalar(b));
            let executable = scalars.compile(&inputs((0, 0)), &options).unwrap();
            for &pair in &invalid {
                let outcome = executable.run(&inputs(pair), &mut std::io::sink());
                assert!(outcome.is_err(), "{written} in {name} on {engine:?} takes {pair:?}");
            }
        }

        let step = valid.len().div_ceil(50);
        let literal = |side: usize| {
            valid.iter().step_by(step).map(|it| [it.0, it.1][side].to_string()).collect::<Vec<_>>().join(", ")
        };
        let folded = format!(
            "vector<{name}> a = {{{}}}; vector<{name}> b = {{{}}}; output r = {written};",
            literal(0),
            literal(1)
        );
        let outputs =
            run(&folded, &Inputs::new(), &Options { engine: Engine::Vm, ..Options::default() }).unwrap();
        assert_eq!(words(&outputs["r"]), results.into_iter().step_by(step).collect::<Vec<_>>(), "{folded}");
    }
}

#[test]
fn every_pair_of_signed_bytes() {
    check(TYPES[0], &(-128..=127).collect::<Vec<_>>());
}

#[test]
fn every_pair_of_unsigned_bytes() {
    check(TYPES[1], &(0..=255).collect::<Vec<_>>());
}

#[test]
fn the_edges_of_wider_types() {
    for ty @ (_, least, greatest) in TYPES.into_iter().skip(2) {
        let (bits, root) = (i128::from((greatest - least).ilog2()), greatest.isqrt());
        let edges = [
            least,
            least + 1,
            -2,
            -1,
            0,
            1,
            2,
            7,
            bits,
            bits + 1,
            root,
            root + 1,
            greatest / 2 + 1,
            greatest - 1,
            greatest,
        ];
        check(ty, &edges.into_iter().filter(|edge| *edge >= least).collect::<Vec<_>>());
    }
}

#[test]
fn conversions_fit_or_wrap() {
    for ((from, least, greatest), (to, low, high)) in TYPES.into_iter().flat_map(|a| TYPES.map(|b| (a, b))) {
        let values = [least, greatest, low - 1, low, high, high + 1]
            .into_iter()
            .filter(|it| (least..=greatest).contains(it));
        for (value, engine) in values.flat_map(|value| [(value, Engine::Vm), (value, Engine::Native)]) {
            let convert = |expression: String| {
                let (text, options) = (
                    format!("input {from} a; output r = {expression};"),
                    Options { engine, ..Options::default() },
                );
                run(&text, &Inputs::new().with("a", scalar(value)), &options).ok().map(|it| it["r"].word(0))
            };
            let (fitted, wrapped) = (
                (low..=high).contains(&value).then_some(value as i64),
                (value - low).rem_euclid(high - low + 1) + low,
            );
            assert_eq!(convert(format!("{to}(a)")), fitted, "{to}({value}) from {from} on {engine:?}");
            assert_eq!(
                convert(format!("wrapping({to}(a))")),
                Some(wrapped as i64),
                "{to}({value}) from {from} on {engine:?}"
            );
            if value as f64 as i128 == value {
                assert_eq!(convert(format!("{to}(f64(a))")), fitted, "{to}({value}.0) on {engine:?}");
                assert_eq!(
                    convert(format!("wrapping({to}(f64(a)))")),
                    Some(wrapped as i64),
                    "{to}({value}.0) on {engine:?}"
                );
            }
        }
    }
}

#[test]
fn the_prelude_takes_sized_integers() {
    let text = "input vector<u8> v[2] = {2, 0}; \
        output r = {sum(onehot(v, 3)), mean(v), variance(v), norm(v), sum(relu(v)), sum(clamp(v, 1, 9)), \
            sum(sign(v)), sum(step(v)), sum(sigmoid(v) .> 0), sum(softplus(v) .> 0), floor(logsumexp(v))};";
    for options in every_mode() {
        let outputs = run(text, &Inputs::new(), &options).unwrap();
        assert_eq!(outputs["r"].elements::<f64>(), [2.0, 1.0, 1.0, 2.0, 2.0, 3.0, 1.0, 1.0, 2.0, 2.0, 2.0]);
    }
}

#[test]
fn folded_reals_equal_those_of_the_run() {
    let results = "output r = {x + y, x - y, x * y, x / y, x ^ y, x ^ 3, sqrt(x), exp(y), log(x), tanh(y), sin(x), mod(x, y)};";
    for (real, x, y) in ["f32", "f64"]
        .into_iter()
        .flat_map(|it| [(it, "0.1", "-0.7"), (it, "16777217", "3"), (it, "1e-42", "1e-3")])
    {
        let text =
            |kind: &str| format!("{kind} scalar<{real}> x = {x}; {kind} scalar<{real}> y = {y}; {results}");
        let folded = run(&text(""), &Inputs::new(), &Options::default()).unwrap();
        for options in every_mode() {
            assert_eq!(
                run(&text("input"), &Inputs::new(), &options).unwrap()["r"],
                folded["r"],
                "{real} {x} {y}"
            );
        }
    }
}

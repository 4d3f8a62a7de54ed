//! In random programs on random and extreme inputs, every value lies in its inferred range and on its resolution.
//!
//! `--debug` does the checking. `MATRIXLANG_RANGE_PROGRAMS=10000` tries more programs.

use crate::{Dice, every_mode, program};
use matrixlang::{Checks, Data, Inputs, Options, Passes};

const PROGRAMS: u64 = 240;
const RUNS: usize = 12;

/// In a form, `S`, `V` and `M` are a real scalar, vector and matrix, `I` is an integer and `T` a truth.
/// `R` stands for the program's real element and `Z` for its integer one.
fn forms(class: char) -> Vec<&'static str> {
    let all = match class {
        'S' => {
            "(S + S); (S - S); (S * S); (S / S); (S / 4); (-S); (x * x); (S ^ 2); (S ^ 3); (S ^ 4); (S ^ S); (S ^ -2); \
             abs(S); floor(S); ceil(S); round(S); sqrt(abs(S)); sqrt(S); exp(S); expm1(S); log(abs(S)); log1p(abs(S)); \
             sin(S); cos(S); tan(S); asin(S); acos(S); atan(S); tanh(S); erf(S); atan2(S, S); hypot(S, S); min(S, S); \
             max(S, S); mod(S, S); rem(S, S); div(S, S); sigmoid(S); softplus(S); R(I); R(f32(S)); (if T then S else S); \
             (if x < S then x else y); (if x != 0 && y >= S then y / x else x); (if !(x <= y) || T then x else y); \
             sum(V); prod(V); maximum(V); minimum(M); norm(V); (V' * V); (v' * v); V[mod(int(I), 3)]; descend(S, 5)"
        }
        'V' => {
            "(V + V); (V .* V); (V ./ V); (S * V); (M * V); (V - M' * V); cumsum(V); sort(V); {S, S, S}; exp(V); sum(M, 0); \
             where(v .> S, v, V); where(v .<= V, V, v); (V .< V); diag(M); build(3, fn(k) => k * S); (V .^ 2)"
        }
        'M' => {
            "(M * M); (M + M); M'; (V * V'); diag(V); tril(M); (M' * diag(V) * M); (M + S * identity(3)); round(M)"
        }
        'I' => {
            "(I + I); (I - I); (I * I); (-I); abs(I); (I ^ 2); (I ^ mod(I, 5)); div(I, I); mod(I, I); quot(I, I); rem(I, I); \
             min(I, I); max(I, I); bitand(I, I); bitor(I, I); bitxor(I, I); bitnot(I); shl(I, mod(I, 9)); shr(I, abs(I)); \
             rotl(I, I); popcount(I); clz(I); wrapping(I + I); wrapping(I * I); wrapping(-I); wrapping(shl(I, 3)); \
             wrapping(Z(i8(I))); wrapping(Z(u64(I))); Z(S); wrapping(Z(S)); Z(argmax(V)); (if i < I then i else j); \
             (if i != j && j > I then j else i)"
        }
        _ => "(S < S); (S == S); (S != S); (I <= I); (x > 0); (i == 0); (T && T); (T || T)",
    };
    all.split("; ").collect()
}

fn fill(form: &str, depth: usize, dice: &mut Dice) -> String {
    let part = |letter: char| match letter {
        'S' if depth == 0 || dice.below(4) == 0 => {
            dice.pick(&["x", "y", "s", "R(0)", "R(0.1)", "R(-3)"]).into()
        }
        'V' if depth == 0 || dice.below(4) == 0 => dice.pick(&["v", "w"]).into(),
        'M' if depth == 0 || dice.below(4) == 0 => "a".into(),
        'I' if depth == 0 || dice.below(4) == 0 => dice.pick(&["i", "j", "n", "Z(0)", "Z(7)"]).into(),
        'T' if depth == 0 => "(x < y)".into(),
        'S' | 'V' | 'M' | 'I' | 'T' => fill(dice.pick(&forms(letter)), depth - 1, dice),
        other => other.to_string(),
    };
    form.chars().map(part).collect()
}

const STATEMENTS: [&str; 9] = [
    "s = S;",
    "w = V;",
    "n = I;",
    "w[1] = S;",
    "if T { s = S; } else { n = I; }",
    "for t in 0..6 { s = S; if T { break; } w = V; }",
    "for t in 0..5 { if T { continue; } n = I; s = s + t; }",
    "for t in 1..4 { for u in t..5 { s = S * u; } }",
    "count = 0; while count < 5 && T { count += 1; s = S; n = I; }",
];

const ENDS: [f64; 17] = [
    f64::NEG_INFINITY,
    -1e308,
    -3e38,
    -1e9,
    -255.0,
    -1.0,
    -0.1,
    0.0,
    5e-324,
    1e-30,
    0.5,
    1.0,
    3.0,
    700.0,
    16_777_217.0,
    1e300,
    f64::INFINITY,
];

/// An input's declared facts, and values that have them.
fn real_input(dice: &mut Dice, is_single: bool) -> (String, Vec<f64>) {
    let ends = ENDS.map(|end| if is_single { (end as f32).into() } else { end });
    let (first, last) = [dice.below(ENDS.len()), dice.below(ENDS.len())]
        .into_iter()
        .fold((99, 0), |(a, b), it| (a.min(it), b.max(it)));
    let (low, high) = (ends[first], ends[last]);
    let between =
        (1..6).map(|share| low.max(-1e3) + (high.min(1e3) - low.max(-1e3)) * f64::from(share) / 6.3);
    let between = between.map(|value| if is_single { (value as f32).into() } else { value });
    let values = ends.into_iter().chain(between).chain([-0.0, low, high, low, high]);
    let inside: Vec<f64> = values.clone().filter(|value| (low..=high).contains(value)).collect();
    let whole: Vec<f64> = inside.iter().copied().filter(|value| value.fract() == 0.0).collect();
    match dice.below(4) {
        0 => (String::new(), values.chain([f64::NAN; 3]).collect()),
        1 if !whole.is_empty() => (format!("in [{low:e}, {high:e}] is whole"), whole),
        _ => (format!("in [{low:e}, {high:e}]"), inside),
    }
}

/// Returns how many runs reached their end.
fn try_program(seed: u64) -> usize {
    let dice = &mut Dice::new(seed);
    let real = dice.pick(&["f64", "f64", "f32"]);
    let (integer, least, greatest) = dice.pick(&crate::integers::TYPES);
    let reals =
        [("scalar", "x", &[][..]), ("scalar", "y", &[]), ("vector", "v", &[3]), ("matrix", "a", &[3, 3])];
    let reals = reals.map(|(kind, name, dims)| (kind, name, dims, real_input(dice, real == "f32")));
    let mut text = String::new();
    for (kind, name, dims, (facts, _)) in &reals {
        let dims = if dims.is_empty() { String::new() } else { format!("{dims:?}") };
        text += &format!("input {kind}<R> {name}{dims} {facts};\n");
    }
    text += "input Z i; input Z j in [0, 9];\nlet s = x; let w = v; let n = j; int count = 0;\n";
    text += &fill(
        "fn descend(scalar<R> s, int k) -> scalar<R> = if k <= 0 then s else min(descend(s / 2 + 1, k - 1), 9) - 1;\n",
        0,
        dice,
    );
    (0..3).for_each(|_| text += &(fill(dice.pick(&STATEMENTS), 2, dice) + "\n"));
    let text = (text + "output s; output w; output n;").replace('R', real).replace('Z', integer);
    let program = match program(&text) {
        Ok(program) => program,
        Err(error) => {
            let proved = ["always fails", "overflow", "by zero", "negative", "does not fit"];
            assert!(proved.iter().any(|it| error.to_string().contains(it)), "seed {seed}: {error}\n{text}");
            return 0;
        }
    };
    let modes: Vec<Options> = every_mode().collect();
    let debug = Options { checks: Checks::Debug, ..modes[seed as usize % modes.len()] };
    let strict = Options { strict: true, passes: Passes::ALL, checks: Checks::Declared, ..debug };
    let (mut executables, mut finished) = (None, 0);
    for _ in 0..RUNS {
        let mut draw =
            |count: usize, choices: &[f64]| (0..count).map(|_| dice.pick(choices)).collect::<Vec<f64>>();
        let numbers = reals.each_ref().map(|(_, _, dims, (_, choices))| draw(dims.iter().product(), choices));
        let mut inputs = Inputs::new().with("j", Data::scalar(dice.below(10) as u8));
        inputs.set(
            "i",
            crate::integers::scalar(dice.pick(&[
                least,
                least + 1,
                least / 50,
                0,
                1,
                5,
                greatest / 3,
                greatest,
            ])),
        );
        for ((_, name, dims, _), numbers) in reals.iter().zip(&numbers) {
            inputs.set(name, Data::borrowed(dims, numbers).unwrap());
        }
        let [checked, unchecked] = executables
            .get_or_insert_with(|| [debug, strict].map(|options| program.compile(&inputs, &options).unwrap()))
            .each_ref()
            .map(|executable| executable.run(&inputs, &mut std::io::sink()));
        let case = || format!("seed {seed}, with i = {:?} and {numbers:?}:\n{text}", inputs.get("i"));
        match checked {
            Err(error) => assert!(!error.to_string().contains("inferred"), "{error}\n{}", case()),
            Ok(outputs) if debug.strict || debug.passes == Passes::NONE => {
                let shown = |outputs: &matrixlang::Outputs| {
                    format!("{:?}", outputs.iter().flat_map(|it| it.array.numbers()).collect::<Vec<_>>())
                };
                assert_eq!(unchecked.as_ref().map(shown).ok(), Some(shown(&outputs)), "{}", case());
                finished += 1;
            }
            Ok(_) => finished += 1,
        }
    }
    finished
}

#[test]
fn every_value_lies_in_its_inferred_range() {
    let count = std::env::var("MATRIXLANG_RANGE_PROGRAMS").map_or(PROGRAMS, |count| count.parse().unwrap());
    let finished: usize = (0..count).map(try_program).sum();
    assert!(finished > count as usize * RUNS / 3, "only {finished} runs reached their end");
}

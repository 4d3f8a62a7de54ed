//! On ill-conditioned problems, the optimized program errs by at most 10 times what the text as written does.
//!
//! One run can be lucky, so each error is the root mean square over several instances of a problem.

use crate::{Problem, checked, on_vm};
use matrixlang::{Array, Inputs, Options, Passes};
use reference::Wide;

const INSTANCES: usize = 6;
const ALLOWED_RATIO: f64 = 10.0;

/// For any square A.
const GENERAL: &[&str] = &[
    "inv(A) * b",
    "b' * inv(A)",
    "inv(A') * B * b",
    "B * inv(A) * B'",
    "b' * inv(A) * b",
    "inv(A) * A * b",
    "inv(A) * (A * b)",
    "trace(inv(A) * B)",
    "diag(B * inv(A) * B')",
    "A \\ b - A \\ (B * b)",
    "A ^ -1 * b",
    "A * B * A * b",
    "(identity(n) - B * A) * b",
    "grad(fn(v) => sum(A \\ v))(b)",
];

/// For an A that is also positive definite. S is A, declared so.
const DEFINITE: &[&str] =
    &["inv(S) * b", "B' * inv(S) * B", "b' * inv(S) * b + logdet(S)", "diag(B * inv(S) * B')"];

/// For a tall X.
const REGRESSIONS: &[&str] = &[
    "lstsq(X, y)",
    "inv(qr(X)[1]) * qr(X)[0]' * y",
    "(identity(m) - qr(X)[0] * qr(X)[0]') * y",
    "inv(X' * X) * X' * y",
    "(X' * X) \\ (X' * y)",
    "X * inv(X' * X) * X' * y",
    "diag(X * inv(X' * X) * X')",
    "inv(X' * X + 1e-6 * identity(n)) * X' * y",
    "inv(X' * diag(1 .+ y .^ 2) * X) * X' * diag(1 .+ y .^ 2) * y",
];

/// The outputs of a program in `seed`, for each instance.
fn instances(text: &str) -> Vec<Vec<Array>> {
    let instance = |seed| {
        let code = checked(&format!("int seed = {seed}; {text}")).compile(&Inputs::new(), &on_vm()).unwrap();
        let outputs = code.run(&Inputs::new(), &mut std::io::sink()).unwrap();
        outputs.iter().map(|output| output.array.clone()).collect()
    };
    (0..INSTANCES).map(instance).collect()
}

fn relative_error(found: &Array, exact: &[Wide]) -> f64 {
    let missed: f64 = found.numbers().zip(exact).map(|(found, &exact)| (exact - found).high.powi(2)).sum();
    (missed / exact.iter().map(|it| it.high.powi(2)).sum::<f64>()).sqrt()
}

/// Small arrays take other code in a loop, so each formula is also tried in one that cannot be hoisted out of.
fn assert_no_worse(name: &str, head: &str, formulas: &[&str], instances: &[Vec<Array>]) {
    let (mut too_far, mut worst) = (Vec::new(), 0f64);
    for formula in formulas {
        let straight = format!("{head} output r = {formula};");
        let (inputs, rest) = head.split_once('\n').unwrap_or((head, ""));
        let first = inputs.split([' ', '[']).nth(2).unwrap();
        let looped = format!(
            "{inputs} fn f({first}) {{ {rest} return {formula}; }} let r = f({first});
             for pass in 0..2 {{ r = f({first} .* max(pass, 1)); }} output r;"
        );
        let mut squares = [0.0; 4];
        for arrays in instances {
            let [straight, looped] =
                [&straight, &looped].map(|it| Problem { program: checked(it), arrays: arrays.clone() });
            let (exact, native) = (straight.exact(), Options::default());
            let written = Options { passes: Passes::NONE, ..on_vm() };
            let runs = [(&straight, written), (&straight, on_vm()), (&straight, native), (&looped, native)];
            for (sum, (problem, options)) in squares.iter_mut().zip(runs) {
                let found = problem.run(options).unwrap_or_else(|error| panic!("{name}, {formula}: {error}"));
                *sum += relative_error(&found, &exact).powi(2);
            }
        }
        let [written, ours @ ..] = squares.map(|sum| (sum / instances.len() as f64).sqrt());
        let rounding = if head.contains("f32") { f32::EPSILON.into() } else { f64::EPSILON } / 2.0;
        let ratios = ours.map(|error| error / written.max(rounding));
        worst = ratios.into_iter().fold(worst, f64::max);
        let is_near = ratios.iter().all(|&ratio| ratio <= ALLOWED_RATIO);
        too_far
            .extend((!is_near).then(|| format!("{formula}: {written:.1e} as written, times {ratios:.1?}")));
    }
    println!("{name:40} at most {worst:.1} times the error of the text");
    assert!(too_far.is_empty(), "{name}: {too_far:#?}");
}

/// `matrix` makes A from `n`, `seed`, two orthogonal matrices U and V, and `ramp`, which rises from 0 to 1.
fn assert_square(name: &str, matrix: &str, is_definite: bool, sizes: &[(&str, usize)]) {
    for (real, size) in sizes {
        let data = format!(
            "const n = {size}; let ramp = linspace(0, 1, n) * {}; let (U, V) = (qr(normal(seed, n, n))[0], qr(normal(seed + 9, n, n))[0]);
             output A = {real}({matrix}); output B = {real}(normal(seed + 19, n, n)); output b = {real}(normal(seed + 29, n));",
            if *real == "f32" { 0.35 } else { 1.0 }
        );
        let head =
            format!("input matrix<{real}> A[n, n]; input matrix<{real}> B[n, n]; input vector<{real}> b[n];");
        let (name, instances) = (format!("{name}, {size} of {real}"), instances(&data));
        assert_no_worse(&name, &head, GENERAL, &instances);
        if is_definite {
            assert_no_worse(
                &format!("{name}, spd"),
                &format!("{head}\nmatrix<{real}> S is spd = A;"),
                DEFINITE,
                &instances,
            );
        }
    }
}

#[test]
fn hilbert_matrices() {
    let shifted = "build(n, n, fn(i, j) => 1 / (i + j + 1 + seed / 7))";
    assert_square("Hilbert", shifted, true, &[("f64", 6), ("f64", 10), ("f32", 4)]);
}

#[test]
fn nearly_singular_matrices() {
    let sizes = [("f64", 4), ("f64", 40), ("f32", 7)];
    assert_square("graded singular values", "U * diag(1e-11 .^ ramp) * V'", false, &sizes);
    let one_small = "U * diag(vcat(ones(n - 1), 1e-11 ^ ramp[n - 1])) * U'";
    assert_square("one small eigenvalue", one_small, true, &sizes[..2]);
}

#[test]
fn badly_scaled_matrices() {
    let sizes = [("f64", 5), ("f64", 33)];
    assert_square("scaled rows and columns", "(U .* 1e12 .^ ramp) .* (1e-9 .^ ramp)'", false, &sizes);
    let symmetric = "(U * diag(1 .+ ramp) * U') .* (1e8 .^ ramp * (1e8 .^ ramp)')";
    assert_square("scaled on both sides", symmetric, true, &sizes);
}

const REGRESSION_INPUTS: &str = "input matrix X[m, n]; input vector y[m];";

/// Instances of a regression on a table whose first column is y, with the rows in different orders.
fn shuffled(table: &str, design: &str) -> Vec<Vec<Array>> {
    let rows: Vec<String> = table.lines().skip(1).map(|row| format!("{{{row}}}")).collect();
    let (count, rows) = (rows.len(), rows.join(", "));
    instances(&format!(
        "const m = {count}; let table = {{{rows}}}[permutation(seed, m), :]; output X = {design}; output y = table[:, 0];"
    ))
}

fn assert_certified(name: &str, arrays: &[Array], certified: &[f64], digits: f64) {
    let program = checked(&format!("{REGRESSION_INPUTS} output w = lstsq(X, y);"));
    let found = Problem { program, arrays: arrays.to_vec() }.run(Options::default()).unwrap();
    let worst =
        found.numbers().zip(certified).map(|(found, exact)| (found / exact - 1.0).abs()).fold(0.0, f64::max);
    println!("{name}: lstsq has {:.1} of the certified digits", -worst.log10());
    assert!(-worst.log10() >= digits);
}

/// The data and the certified values are NIST's Statistical Reference Datasets, after J. W. Longley (1967).
#[test]
fn longleys_regression() {
    let instances =
        shuffled(include_str!("../../../../tests/data/longley.csv"), "hcat(ones(m), table[:, 1..7])");
    let certified = [
        -3482258.63459582,
        15.0618722713733,
        -0.035819179292591,
        -2.02022980381683,
        -1.03322686717359,
        -0.0511041056535807,
        1829.15146461355,
    ];
    assert_certified("Longley", &instances[0], &certified, 10.0);
    assert_no_worse("Longley", REGRESSION_INPUTS, REGRESSIONS, &instances);
}

/// Likewise, after A. Filippelli. At the full degree of 10, `X' * X` is singular to working precision.
#[test]
fn filips_regression() {
    let of_degree = |degree: usize| {
        let design = format!("table[:, 1] .^ build({degree} + 1, fn(k) => k)'");
        shuffled(include_str!("../../../../tests/data/filip.csv"), &design)
    };
    let certified = [
        -1467.4896142298,
        -2772.17959193342,
        -2316.37108160893,
        -1127.97394098372,
        -354.478233703349,
        -75.1242017393757,
        -10.8753180355343,
        -1.06221498588947,
        -0.0670191154593408,
        -0.00246781078275479,
        -0.0000402962525080404,
    ];
    assert_certified("Filip", &of_degree(10)[0], &certified, 6.5);
    assert_no_worse("Filip", REGRESSION_INPUTS, &REGRESSIONS[..3], &of_degree(10));
    assert_no_worse("Filip to degree 6", REGRESSION_INPUTS, REGRESSIONS, &of_degree(6));
}

#[test]
fn long_sums_and_near_cancellations() {
    let data =
        "output X = f32(1000 .+ uniform(seed, 20000, 3)); output Y = X + f32(normal(seed, 20000, 3)) / 999;";
    let formulas = [
        "sum(X)",
        "sum(X, 0)",
        "variance(X, 0)",
        "X' * Y",
        "norm(X - Y)",
        "(X - Y)' * X[:, 0]",
        "trace(X' * Y)",
    ];
    let head = "input matrix<f32> X[m, n]; input matrix<f32> Y[m, n];";
    assert_no_worse("long sums of f32", head, &formulas, &instances(data)[..3]);
}

//! Programs that are only just outside the reach of a rewrite or a proof. Each catches one of `tests/mutants`.

use matrixlang::{Array, Inputs, Notation, Options, Outputs, Passes, Plan, Program};

const INPUTS: &str = "
    input matrix A[5, 5] = normal(1, 5, 5); input matrix S[5, 5] is symmetric = A + A';
    input matrix L[5, 5] is lower = tril(A) + 3 * identity(5); input matrix X[5, 2] = normal(2, 5, 2);
    input vector b[5] = normal(3, 5); input vector long[2000] = normal(4, 2000);
    input scalar zero = -0.0; input int k in [0, 5] = 5; input int least = -9223372036854775807 - 1;";

fn plan(text: &str, options: Options) -> Plan {
    let program = Program::from_text("guard.mx", &format!("{INPUTS}\n{text}"), Notation::MatrixLang);
    program
        .and_then(|it| it.bind(&Inputs::new()))
        .unwrap_or_else(|error| panic!("{error}"))
        .optimize(&options)
}

fn run(text: &str, options: Options) -> Result<Outputs, String> {
    let code = plan(text, options).compile().unwrap();
    code.run(&Inputs::new(), &mut std::io::sink()).map_err(|error| error.list()[0].message.clone())
}

#[test]
fn values_are_those_of_the_text() {
    for text in [
        "output r = atan2(zero + 0, -1);",
        "output r = L' \\ b; let U = L'; output s = tril(U) \\ b; output t = (U + U) \\ b;",
        "output r = qr(A)[1] \\ b;",
        "output r = (if k > 9 then S else A) \\ b; output s = (if k < 9 then A else S)' * b;",
        "output r = (identity(5) - X * sin(X)') * b;",
        "scalar r = 1; for i in 0..k - 5 { r += sqrt(zero - 1); } output r;",
        "vector r[2001]; r[0..2000] -= long; r[1..2001] += sin(long); output r;",
    ] {
        let written = run(text, Options { passes: Passes::NONE, ..Options::default() }).unwrap();
        let optimized = run(text, Options::default()).unwrap_or_else(|error| panic!("{text}: {error}"));
        for (wanted, got) in written.iter().zip(optimized.iter()) {
            assert!(
                wanted.array.numbers().zip(got.array.numbers()).all(|(a, b)| (a - b).abs() < 1e-10),
                "{text}"
            );
        }
    }
}

#[test]
fn checks_that_are_not_proved_still_fail() {
    for (text, message) in [
        ("output r = -(-least);", "overflow"),
        ("output r = b[k];", "out of range"),
        ("matrix T is orthogonal = qr(X)[0]'; output T;", "declared orthogonal"),
        ("matrix T is symmetric = if k > 9 then S else A; output T;", "declared symmetric"),
        ("matrix T is lower = L'; output T;", "declared lower"),
    ] {
        let failure = run(text, Options::default()).err();
        assert!(failure.as_ref().is_some_and(|it| it.contains(message)), "{text}: {failure:?}");
    }
}

#[test]
fn strict_keeps_a_nan_that_meets_a_structural_zero() {
    let outputs = run("output r = 0 * (b / zero);", Options { strict: true, ..Options::default() }).unwrap();
    assert!(outputs["r"].numbers().all(f64::is_nan));
}

#[test]
fn a_product_is_narrowed_only_while_no_sum_can_round() {
    let is_narrowed = |terms: usize| {
        let text = format!(
            "input matrix<f32> P[{terms}, 40] in [0, 255] is whole = ones({terms}, 40); output r = P' * P;"
        );
        plan(&text, Options::default()).explain().contains("so nothing is rounded")
    };
    assert!(!is_narrowed(259), "259 * 255 * 255 is above 2^24");
    assert!(is_narrowed(258) || !cfg!(target_arch = "x86_64"));
}

/// The noise in the last pivot of such a product is often many times that of its own cancellation.
#[test]
fn a_singular_matrix_is_refused_in_a_loop_too() {
    for result in ["sum(inv(M))", "sum(M \\ ones(4))", "1 / det(M)"] {
        let text = format!(
            "input int seed; scalar r = 0;
            for i in 0..seed {{
                let M = round(9 * normal(i, 4, 3)) * round(9 * normal(i + 99, 3, 4));
                M += (i + 1 .< seed) * 999 * identity(4);
                r += {result};
            }}
            assert(r < inf, \"singular\"); output r;"
        );
        let program = Program::from_text("guard.mx", &text, Notation::MatrixLang).unwrap();
        let given = |seed: i64| Inputs::new().with("seed", Array::from_slice(&[], &[seed]).unwrap().into());
        let code = program.compile(&given(0), &Options::default()).unwrap();
        for seed in 1..200 {
            let failure = code.run(&given(seed), &mut std::io::sink()).unwrap_err();
            assert!(failure.list()[0].message.contains("singular"), "{result}, seed {seed}: {failure}");
        }
    }
}

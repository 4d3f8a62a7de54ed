//! The stage flags.

use crate::{Folder, contains_all};

const CHAIN: &str =
    "input matrix A[m, 2];\ninput matrix B[2, m];\ninput matrix C[m, 2];\noutput R = A * B * C;";
const CLASSIC: &str = "matrix A = {{1, 2}, {3, 4}};\nscalar s = 2 * 3;\nprint(s * (A * A));\nprint(s * s);";

fn headings(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| line.strip_prefix("== ")?.strip_suffix(" ==")).collect()
}

#[test]
fn one_flag_shows_one_stage_without_a_heading() {
    let folder = Folder::with_program(CLASSIC);
    for (flag, fragment) in [
        ("--tokens", "1:8"),
        ("--ast", "Matrix<2x2>"),
        ("--symbols", "Matrix<2x2>"),
        ("--check", "accepted"),
        ("--tac", "A * A"),
        ("--optimize", "print"),
        ("--opt-dce", "A * A"),
        ("--explain", "why"),
        ("--report", "rewrites"),
        ("--cost", "before"),
        ("--target", "HALT"),
        ("--run", "s * s = 36"),
        ("--trace", "s * s = 36"),
        ("--stats", "tokens"),
    ] {
        let outcome = folder.matrixc(&format!("p.mx {flag}"));
        outcome.shows(&[fragment]);
        assert_eq!(headings(&outcome.out), [""; 0], "{flag}");
    }
}

#[test]
fn the_three_address_code_shows_derivatives() {
    let folder = Folder::with_program("input vector x[n]; output slope = grad(fn(v) => sum(sin(v)))(x);");
    contains_all(folder.matrixc("p.mx --tac --size n=7").printed(), &["cos(", "Vector<7>"]);
}

#[test]
fn phases_nest() {
    let folder = Folder::with_program(CLASSIC);
    let last =
        |flag: &str| headings(folder.matrixc(&format!("p.mx {flag}")).printed()).pop().unwrap().to_owned();
    assert_eq!(
        ["--phase1", "--phase2", "--phase3", ""].map(last),
        ["Syntax", "Three-address code", "Run", "Statistics"]
    );
}

#[test]
fn a_stage_fails_only_for_errors_up_to_it() {
    let folder = Folder::with_program("print(x);");
    folder.matrixc("p.mx --phase1").shows(&["accepted"]);
    let outcome = folder.matrixc("p.mx --check");
    outcome.fails(1, &["undeclared"]);
    assert_eq!(outcome.out, "rejected\n");
    folder.write("p.mx", "print(;");
    folder.matrixc("p.mx --tokens").printed();
    folder.matrixc("p.mx --phase1").fails(1, &["syntax error"]);
}

#[test]
fn types_choose_the_mnemonics_and_temporaries_stay_on_the_stack() {
    let outcome = Folder::with_program(CLASSIC).matrixc("p.mx --target --no-optimize");
    let code = outcome.printed().lines().map(str::trim).collect::<Vec<_>>().join("; ");
    contains_all(
        &code,
        &[
            "PUSH_MATRIX 0; STORE_MATRIX A",
            "MATMUL; MATSCALE; PRINT_VALUE \"s * (A * A)\"",
            "LOAD_SCALAR s; LOAD_SCALAR s; SCALMUL",
        ],
    );
}

#[test]
fn the_trace_shows_the_stack() {
    Folder::with_program(CLASSIC)
        .matrixc("p.mx --trace --no-optimize")
        .shows(&["[6, Matrix<2x2>]", "[6, 6]"]);
}

#[test]
fn sizes_are_assumed_aloud_or_given() {
    let folder = Folder::with_program(CHAIN);
    let assumed = folder.matrixc("p.mx --cost");
    assumed.shows(&["69,800", "1,396"]);
    contains_all(&assumed.err, &["assuming m = 100"]);
    let given = folder.matrixc("p.mx --cost --size m=10");
    given.shows(&["680", "136"]);
    assert_eq!(given.err, "");
    folder.matrixc("p.mx --explain").shows(&[
        "p.mx:4: output R = A * B * C;",
        "A * (B * C)",
        "why",
        "68,404",
    ]);
}

#[test]
fn a_step_inside_a_built_in_is_not_told_as_the_whole_call() {
    let folder =
        Folder::with_program("input vector x[9]; output y = linspace(0, 10, 9) .* x; output z = abs(2 - 5);");
    let explained = folder.matrixc("p.mx --explain");
    explained.shows(&["`linspace(0, 10, 9)` has a step simplified", "`2 - 5` is computed by the compiler"]);
    assert!(
        !explained.out.contains("9)` becomes") && !explained.out.contains("9)` is computed"),
        "{}",
        explained.out
    );
}

#[test]
fn factors_are_listed_with_the_size_of_their_matrix() {
    let folder = Folder::with_program("input matrix A[5, 5]; input vector b[5]; output x = A \\ b;");
    folder.matrixc("p.mx --optimize").shows(&[": factors of Matrix<5x5>"]);
}

#[test]
fn the_whole_tour_skips_a_run_that_lacks_data() {
    let folder = Folder::with_program(CHAIN);
    folder.matrixc("p.mx").shows(&["not run: input 'A' is missing"]);
    folder.matrixc("p.mx --run").fails(1, &["input 'A' is missing"]);
}

//! What MatrixLang refuses, and in which words.

use crate::{Compiled, assert_errors};

fn messages(text: &str) -> Vec<String> {
    Compiled::new(text).checked.diagnostics().iter().map(|diagnostic| diagnostic.message.clone()).collect()
}

#[test]
fn a_product_error_explains_itself() {
    let errors =
        Compiled::new("input matrix X[100, 3];\ninput vector y[100];\noutput score = X * y;").errors();
    let expected = "\
a.mx:3:18: error [semantic] cannot multiply Matrix<100x3> by Vector<100>
        left   : X -> Matrix<100x3>
        right  : y -> Vector<100>
        rule   : columns(left) must equal rows(right)
        found  : 3 != 100
";
    assert!(errors.starts_with(expected), "{errors}");
    assert!(
        errors.contains("- X is Matrix<100x3>") && errors.contains("help: `X' * y` fits, and is Vector<3>")
    );
}

#[test]
fn classic_messages() {
    assert_errors(
        Compiled::new,
        &[
            ("print(x);", "use of undeclared variable 'x'"),
            ("x = 1;", "assignment to undeclared variable 'x'"),
            ("scalar x; scalar x;", "duplicate declaration of 'x'"),
            ("print(ones(2, 3) - ones(3, 2));", "matrix subtraction requires identical dimensions"),
            ("print(ones(2, 3) + 1);", "cannot combine Matrix<2x3> with Scalar using '+'"),
            (
                "scalar x = ones(1, 1);",
                "declaration of 'x' expects Scalar but the expression produces Matrix<1x1>",
            ),
            (
                "matrix x[1, 1]; x = 1;",
                "assignment to 'x' expects Matrix<1x1> but the expression produces Scalar",
            ),
            ("matrix x = 1;", "'matrix x' is initialised with Scalar"),
            ("print({{1, 2}, {1, 2, 3}});", "row 2 of this matrix literal has 3 entries, expected 2"),
            (
                "scalar n; print(identity(n));",
                "the size of identity() must be a constant known at compile time",
            ),
            ("print(zeros(1.5, 2));", "the row count of zeros() must be a whole number, got 1.5"),
            ("print(ones(2, 1 - 1));", "the column count of ones() must be at least 1, got 0"),
            ("matrix x[0, 2];", "matrix 'x' declared with dimensions 0x2; both must be at least 1"),
            ("print(transpose(1));", "transpose() expects a matrix, got Scalar"),
        ],
    );
}

#[test]
fn types_and_sizes() {
    assert_errors(
        Compiled::new,
        &[
            ("fn f(vector a[n], vector b[m]) = a + b;", "n != m, for some sizes"),
            (
                "fn f(vector a[n]) -> vector[n + 1] = a;",
                "expects Vector<n + 1> but the expression produces Vector<n>",
            ),
            ("fn f(vector a[2 * n]) = n; f({1, 2, 3});", "cannot work out the sizes for which 3 equals 2*n"),
            ("fn f(vector a[n + m]) = n; f({1, 2});", "cannot work out the dimension 'n'"),
            ("fn f(vector a[n]) = zeros(n - 3); f({1, 2});", "a dimension here is -1"),
            ("fn f(matrix A[m, n]) = inv(qr(A)[1]); f(ones(2, 3));", "2 != 3"),
            ("let half = 0.5; half * f32(1);", "cannot mix f32 with f64"),
            ("int k = 1 / 2;", "expects int but the expression produces Scalar"),
            ("int k = 9223372036854775808;", "does not fit in an int"),
            ("const k = 2 ^ 62 * 4;", "too large"),
            ("{1, 2}[2];", "index 2 is out of range for a dimension of size 2"),
            ("int k; {1, 2}[0..k];", "the length of a slice must be a constant"),
            ("reshape(ones(4), 3);", "cannot reshape Vector<4> to Vector<3>"),
            ("input const axis; sum(ones(2, 2), axis);", "must be a number written in the program"),
            ("if 1 { }", "a condition must be bool"),
            ("if true then 1 else \"a\";", "the branches of this 'if' differ"),
            ("let (a, b) = 1;", "expected a tuple of 2 values"),
            ("fn f(x) = x(x); f(f);", "contain itself"),
            ("matrix K[2, 3] is spd;", "a square matrix"),
            ("output t = (1, 2);", "an output cannot be a tuple"),
            ("input vector a[n] = {1}; input vector b[n] = {1, 2};", "declaration of 'b' expects Vector<n>"),
        ],
    );
}

#[test]
fn misplaced_statements() {
    assert_errors(
        Compiled::new,
        &[
            ("fn f(x) { if x > 0 { return 1; } }", "can reach its end without returning a value"),
            ("scalar s; fn f() { s = 1; }", "a function only captures its value"),
            ("const c = 1; c = 2;", "it is a constant"),
            ("while true { fn f() { break; } }", "'break' is outside a loop"),
            ("return;", "'return' is outside a function"),
            ("if true { output x = 1; }", "only at the top level"),
            ("sin(1) = 2;", "can be assigned"),
            ("_real(1);", "undeclared"),
        ],
    );
}

#[test]
fn each_hint_names_a_fix_that_checks() {
    for faulty in ["1./v", "v + 1", "v * v", "v ^ 2", "A .- w", "A * w'", "v' * A'", "v < 1"] {
        let program = |expression: &str| {
            Compiled::new(&format!("vector v[2]; vector w[3]; matrix A[2, 3]; {expression};"))
        };
        let errors = program(faulty).errors();
        let help =
            errors.lines().find(|line| line.starts_with("help:")).unwrap_or_else(|| panic!("{errors}"));
        program(help.rsplit('`').nth(1).unwrap()).program();
    }
    assert_errors(
        Compiled::new,
        &[("let k = 0; k += 1; {1, 2}[k];", "declare `int k`"), ("max({1, 2});", "`maximum(x)`")],
    );
}

#[test]
fn a_fault_in_the_prelude_is_told_at_the_call() {
    let errors = Compiled::new("fn spread(x) = variance(x, 2);\nprint(spread(ones(2, 3)));").errors();
    assert!(
        errors.starts_with("a.mx:1:16: error [semantic] variance() cannot use axis 2 of Matrix<2x3>"),
        "{errors}"
    );
    assert!(errors.contains("with the types of this use") && errors.contains("1 error(s)"), "{errors}");
}

#[test]
fn every_fault_is_told_once() {
    let found = messages(
        "let a = ghost + 1; print(sum(a * a)[0]); matrix B = zeros(0.5, 1); print(B * B, 1 + true);",
    );
    assert_eq!(found.len(), 3, "{found:?}");
}

#[test]
fn a_name_never_read_is_a_warning() {
    let text = "vector v[2]; v[0] = 1; let (_, _spare) = (1, 2); fn f(unused) = 1; for i in 0..2 { }";
    assert_eq!(messages(text), ["'v' is declared but never read"]);
    Compiled::new(text).program();
}

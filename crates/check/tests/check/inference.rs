//! The types of MatrixLang's expressions. Every program here must also lower to verified IR.

use crate::{Compiled, assert_types};
use syntax::Notation;

const DATA: &str = "input matrix A[m, n]; input vector v[n]; input vector u[m]; input vector<int> k[p];
    input tensor T[b, m, n]; input vector<f32> h[n]; input int i;";

fn with_data(text: &str) -> Compiled {
    Compiled::new(&format!("{DATA} {text};"))
}

#[test]
fn operators() {
    assert_types(
        with_data,
        &[
            ("A * v", "Vector<m>"),
            ("u' * A", "Row<n>"),
            ("u' * A * v", "Scalar"),
            ("u * v'", "Matrix<m x n>"),
            ("v''", "Vector<n>"),
            ("A' * A \\ v", "Vector<n>"),
            ("(A * A') ^ -2", "Matrix<m x m>"),
            ("A .- mean(A, 0)'", "Matrix<m x n>"),
            ("u .- v'", "Matrix<m x n>"),
            ("v' .* v' .+ 1", "Row<n>"),
            ("A .* ones(1, n)", "Matrix<m x n>"),
            ("T ./ ones(b)", "Tensor<b x m x n>"),
            ("k .< 2", "Vector<p>"),
            ("i < 2 && !isnan(v[0])", "bool"),
        ],
    );
}

#[test]
fn literals_adapt_and_integers_convert() {
    assert_types(
        with_data,
        &[
            ("1 + 2", "Scalar"),
            ("i + 1", "int"),
            ("i / 2", "Scalar"),
            ("i ^ 2", "int"),
            ("i ^ -1", "Scalar"),
            ("n * m", "int"),
            ("k' * k", "int"),
            ("k * k' * k", "Vector<int, p>"),
            ("{i, 2} * i", "Vector<2>"),
            ("0.5 * h / n + zeros(n) + build(n, fn(j) => j)", "Vector<f32, n>"),
            ("if i > 0 then i else 0.5", "Scalar"),
            ("let c = 3; c + i", "Scalar"),
            ("fn f(x) = (x / i, x); f(1)", "(Scalar, Scalar)"),
            ("vector<int> z = 2 * ones(3); z", "Vector<int, 3>"),
            ("fn f(j) = j * 0.5 + v[j + 1]; f(1)", "Scalar"),
            ("fn f(x) { let y = {x, 2 * x}; return y; } f(h[0])", "Vector<f32, 2>"),
        ],
    );
}

#[test]
fn indexing() {
    assert_types(
        with_data,
        &[
            ("A[i, :]", "Vector<n>"),
            ("T[i]", "Matrix<m x n>"),
            ("T[k, 0, 1..n]", "Matrix<p x (n - 1)>"),
            ("A[{1, 0}, k]", "Matrix<2 x p>"),
            ("v'[i..i + 3]", "Row<3>"),
            ("v[m * i..m * (i + 1)]", "Vector<m>"),
            ("(A, i)[1]", "int"),
        ],
    );
}

#[test]
fn builtins() {
    assert_types(
        with_data,
        &[
            ("vcat(u, 1, v)", "Vector<m + n + 1>"),
            ("hcat(A, u)", "Matrix<m x (n + 1)>"),
            ("kron(A, v)", "Matrix<m*n x n>"),
            ("reshape(T, b * m, n)", "Matrix<m*b x n>"),
            ("build(m, fn(j) => A)", "Tensor<m x m x n>"),
            ("svd(A)", "(Matrix<m x min(m, n)>, Vector<min(m, n)>, Matrix<n x min(m, n)>)"),
            ("let (Q, R) = qr(A); R \\ (Q' * u)", "Vector<n>"),
            ("argmax(T, -1)", "Matrix<int, b x m>"),
            ("variance(T, 1)", "Matrix<b x n>"),
            ("onehot(k, 4)", "Matrix<p x 4>"),
            ("onehot(i, 4)", "Vector<4>"),
            ("mean(k)", "Scalar"),
            ("norm(h) * linspace(0, 1, n) + sigmoid(h) .* logsumexp(h)", "Vector<f32, n>"),
            ("let rows = size(A, 0); identity(rows - 1)", "Matrix<(m - 1) x (m - 1)>"),
        ],
    );
}

#[test]
fn functions_are_generic_in_types_and_sizes() {
    assert_types(
        with_data,
        &[
            ("fn square(x) = x * x; (square(i), square(A' * A))", "(int, Matrix<n x n>)"),
            ("let same = fn(x) => x; (same(true), same(v))", "(bool, Vector<n>)"),
            ("fn twice(f, x) = f(f(x)); (twice(exp, h), twice(relu, i))", "(Vector<f32, n>, int)"),
            ("fn halves(vector x[2 * q]) = reshape(x, 2, q); halves(vcat(v, v))", "Matrix<2 x n>"),
            ("fn apply(matrix M, vector x) = M * x; apply(A, v)", "Vector<m>"),
            ("fn like(x) = zeros(size(x, 0)); (like(u), like(T))", "(Vector<m>, Vector<b>)"),
            ("fn eye(const q) = identity(q); eye(n + 1)", "Matrix<(n + 1) x (n + 1)>"),
            (
                "fn outer(x) { fn inner(y) = x * y; return (inner(2), inner(v)); } outer(A)",
                "(Matrix<m x n>, Vector<m>)",
            ),
        ],
    );
}

#[test]
fn recursion_takes_the_least_type_that_fits() {
    assert_types(
        with_data,
        &[
            ("fn f(int j) = if j == 0 then 1 else j * f(j - 1); f(3)", "int"),
            ("fn f(x, int j) = if j == 0 then 1 else x * f(x, j - 1); f(h[0], 3)", "Scalar<f32>"),
            ("fn f(M, int j) = if j == 1 then M else M * f(M, j - 1); f(A * A', 3)", "Matrix<m x m>"),
            ("fn f(total, int j) = if j == 0 then total else f(total + j + 0.5, j - 1); f(0, 3)", "Scalar"),
            ("fn f(j) = 1 + f(j + 1); f(0)", "Scalar"),
        ],
    );
}

#[test]
fn every_builtin_name_resolves() {
    for name in matrixlang_check::builtin_names() {
        let errors = Compiled::new(&format!("{name}(\"a\", \"a\");")).errors();
        assert!(
            errors.contains("a.mx:1:") && !errors.contains("undeclared") && !errors.contains("prelude"),
            "{errors}"
        );
    }
}

#[test]
fn an_import_brings_functions_and_consts_only() {
    let library =
        ("lib.mx", "const width = 3; let gain = 2.5; fn scaled(x) = gain * x; print(gain); output gain;");
    let importing = |text: &str| Compiled::files(&[library, ("a.mx", text)], Notation::MatrixLang);
    assert_types(importing, &[("import \"lib.mx\"; scaled(ones(width));", "Vector<3>")]);
    assert!(importing("import \"lib.mx\"; print(gain);").errors().contains("undeclared variable 'gain'"));
    let program = importing("import \"lib.mx\";").program();
    assert!(program.outputs.is_empty() && !program.to_string().contains("print"));
}

#[test]
fn symbols_have_rows_and_columns() {
    let symbols =
        Compiled::new("input matrix A[m, 3]; let r = A[0, :]'; output s = mean(r);").checked.symbols();
    let shown: Vec<_> =
        symbols.iter().map(|entry| (&*entry.name, entry.rows.as_deref(), entry.columns.as_deref())).collect();
    assert_eq!(
        shown,
        [("A", Some("m"), Some("3")), ("m", None, None), ("r", None, Some("3")), ("s", None, None)]
    );
}

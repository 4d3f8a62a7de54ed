//! Every operation's rule.

use crate::assert_all_agree;

/// Each expression is of the parts of the point, and all its elements get different weights.
#[track_caller]
fn check(expressions: &[&str]) {
    let definition = |expression: &&str| {
        format!(
            "fn f(vector x[12]) {{
                let (a, b, s, t) = (x[0..3], x[3..6], x[6], x[7]);
                let (A, T, W) = (reshape(x[0..9], 3, 3) + identity(3), reshape(x, 4, 3), reshape(x, 3, 4));
                let y = {expression};
                return sum(sin(reshape(y, size(y)) + 0.3 * build(size(y), fn(i) => i)));
            }}"
        )
    };
    assert_all_agree(expressions.iter().map(definition), false);
}

#[test]
fn functions_of_one_number() {
    let names = "abs sqrt exp expm1 log log1p sin cos tan asin acos atan tanh erf lgamma floor ceil round \
                 sigmoid softplus relu step sign";
    let calls: Vec<String> = names.split(' ').map(|name| format!("{name}(a) .* {name}(s)")).collect();
    check(&Vec::from_iter(calls.iter().map(String::as_str)));
    check(&["-abs(a - b)", "lgamma(-3 * a)", "lgamma(40 * a) / 40", "sigmoid(a - b) + softplus(a - b)"]);
}

#[test]
fn functions_of_two_numbers() {
    let names = ["min", "max", "atan2", "hypot", "mod", "rem", "div", "quot"];
    let calls = names.map(|name| format!("{name}(a, b) + {name}(s, b) + {name}(a, t) .+ {name}(s, t)"));
    check(&calls.each_ref().map(String::as_str));
    let operators = [".+", ".-", ".*", "./", ".^"];
    let uses = operators.map(|op| format!("((a {op} b) + (s {op} b) + (a {op} s) .+ (s {op} s)) / 9"));
    check(&uses.each_ref().map(String::as_str));
    check(&["a .^ 2 + a .^ 3 + a .^ -1 + a .^ 0 + a .^ 1 + 2 .^ a", "s * a / s", "clamp(a, t, s)"]);
    check(&["mod(-a, b) + rem(-a, b)", "mod(a, -s) + rem(a, -s)"]);
    check(&["where(a .> b, a .* s, b)", "where(s > t, a, t)", "where(a .> b, s, 1)"]);
}

#[test]
fn arrangements() {
    check(&["{{s, t}, {1, s * t}}", "T'", "a' .* T", "a .+ b'", "W .* a", "reshape(x, 2, 3, 2) .* {s, t}"]);
    check(&["diag(A)", "diag(T)", "diag(W)", "diag(a)", "diag(a')", "tril(T)", "triu(W)", "kron(a, W)"]);
    check(&["hcat(A, a, {1, 2, 3})", "vcat(a, s, b)", "hcat(a', t)", "cross(a, b)", "linspace(s, t, 4)"]);
    check(&["T[1, :]", "T[:, 2]", "T[1..3, 0..2]", "T[int({2, 0, 2}), :]", "T[int({1, 1}), int({0, 2})]"]);
    check(&["build(3, 2, fn(i, j) => a[i] * b[j] * s)", "build(2, fn(i) => T[i, :] * x[i])"]);
}

#[test]
fn reductions() {
    let names = ["sum", "prod", "mean", "variance", "minimum", "maximum", "logsumexp", "norm"];
    let calls = names.map(|name| {
        format!(
            "vcat({name}(T), {name}(T, 0), {name}(T, 1), {name}(a'), sum({name}(reshape(x, 2, 3, 2), 1), 0))"
        )
    });
    check(&calls.each_ref().map(String::as_str));
    check(&["cumsum(x)", "cumsum(T, 0) + cumsum(T, 1)", "sort(x)", "sort(T, 0) + sort(T, 1)"]);
    check(&["dot(a, b)", "trace(A * A)"]);
}

#[test]
fn products_and_solves() {
    check(&["T * W", "T * a", "a' * W", "a * b'", "a' * b", "a' * A * a", "A \\ a", "A \\ W", "inv(A)"]);
    check(&["det(A)", "logdet(A)", "expm(A / 3)", "A ^ 0 + A ^ 1 + A ^ 2", "(A / 2) ^ 5 + A ^ -3"]);
    check(&["(A / 2) ^ int(floor(8 * s))", "inv(s)", "A + s * identity(3)", "identity(3) .* t"]);
    check(&["build(2, fn(i) => if s > t then lstsq(T .+ i, x[0..4]) else a)"]);
    check(&["lstsq(T, x[0..4])", "lstsq(W, A)", "lstsq(A, b)", "lstsq({{1, 2}, {3, 5}, {1, 0}}, a)"]);
}

#[test]
fn factorizations() {
    check(&["cholesky(A * A')", "cholesky(A + identity(3))", "eigh(A)[0]", "eigh(A)[1] .^ 2"]);
    for matrix in ["A", "T", "W"] {
        let parts = ["qr(M)[0] .^ 2", "qr(M)[1] .^ 2", "svd(M)[0] .^ 2", "svd(M)[1]", "svd(M)[2] .^ 2"];
        check(&parts.map(|part| part.replace('M', matrix)).each_ref().map(String::as_str));
    }
}

#[test]
fn determinants_at_every_rank() {
    let definition = |(size, rank): (usize, usize)| {
        format!(
            "fn f(vector x[12]) {{
                 let moved = reshape(normal(3, {size} * {size}, 12) * (x - point), {size}, {size});
                 let kept = diag(build({size}, fn(i) => if i < {rank} then 0.5 else 0.0));
                 return det(moved / 3 + normal(4, {size}, {size}) * kept * normal(5, {size}, {size}));
             }}"
        )
    };
    let ranks = [(1, 0), (2, 0), (2, 1), (3, 1), (3, 3), (4, 1), (4, 2), (4, 3), (4, 4), (5, 0), (5, 3)];
    crate::assert_all_agree(ranks.map(definition), true);
}

#[test]
fn cholesky_by_halves() {
    let definition = |size: usize| {
        format!(
            "fn f(vector x[12]) {{
                 let moved = normal(3, {size}, 12) * diag(x) * normal(4, 12, {size});
                 return mean(sin(cholesky(moved + {size} * identity({size}))) .* normal(5, {size}, {size})) * {size};
             }}"
        )
    };
    crate::assert_all_agree([97, 201].map(definition), false);
}

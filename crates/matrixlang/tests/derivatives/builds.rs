//! Builds that are large enough for their adjoints to be builds too.

use crate::assert_all_agree;
use crate::edges::gives;

const ARRAYS: &str = "
    let w = sin(kron(x, x)[0..40] * 7);
    let (P, M) = (reshape(w, 20, 2), reshape(w[0..36], 6, 6));
    fn path(i) { scalar s = w[i]; for t in 0..12 { s = sin(s * x[t] + P[i, 1]); } return s; }";

#[track_caller]
fn check(builds: &[&str], has_third_order: bool) {
    let definition = |build: &&str| {
        format!("input int k = 3; fn f(vector x[12]) {{ {ARRAYS} return mean(sin(2 * {build})); }}")
    };
    assert_all_agree(builds.iter().map(definition), has_third_order);
}

#[test]
fn regular_reads() {
    check(
        &[
            "build(38, fn(i) => w[i] * w[i + 2] - w[1 + i] * x[3] + w[k])",
            "build(37, fn(i) => prod(w[i..i + 3]) * sum(w[k..k + 2]))",
            "build(20, 19, fn(i, j) => exp(-sum((P[i, :] - P[j + 1, :]) .^ 2) * x[0]))",
            "build(6, 5, fn(i, j) => M[j, i] * M[i, j + 1] - w'[j] * sum(M[:, i]))",
            "build(4, 3, 2, fn(i, j, l) => M[l, i] * M[j, l] * w[j])",
            "build(19, fn(i) => norm(P[i + 1, :] - P[i, :]) * P[i, 1])",
            "build(20, fn(i) => P[i, :] * dot(x, x) * w[i])",
        ],
        true,
    );
}

#[test]
fn reads_under_branches_and_loops() {
    check(
        &[
            "build(40, fn(i) => (if i > 1 then w[i - 2] else x[0]) * (if i < 39 then w[i + 1] else 1))",
            "build(20, 20, fn(i, j) => if i == j then 0 else log(1 + norm(P[i, :] - P[j, :])))",
            "build(20, fn(i) => w[i] * (if i > 99 then w[k + 70] + w[i + 60] else w[k]))",
            "build(20, fn(i) => path(i))",
            "build(20, fn(i) => sum(build(20, fn(j) => cos(P[i, 0] * P[j, 1] + x[2]))))",
        ],
        false,
    );
}

#[test]
fn computed_reads() {
    check(
        &[
            "build(20, fn(i) => exp(w[2 * i] - w[39 - i]) * w[i])",
            "build(6, 6, fn(i, j) => exp(w[i + j] * M[i, i]) * norm(P[mod(i * j, 20), :]))",
            "build(30, fn(i) => tanh(w[int(19.3 + 19 * w[i])] * x[1]))",
        ],
        false,
    );
}

#[test]
fn bands_of_shares_add_up() {
    let text = |size: usize| {
        format!(
            "input matrix X[{size}, 2] = normal(1, {size}, 2);
             fn f(matrix P[n, 2]) = sum(build(n, n, fn(i, j) => sum((P[i, :] - P[j, :]) .^ 2)));
             output y = norm(grad(f)(X) / (4 * {size}) - (X .- mean(X, 0)')) / norm(X);"
        )
    };
    [131, 203].into_iter().for_each(|size| gives(&[(&text(size), &[0.0])]));
}

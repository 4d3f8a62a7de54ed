//! Branches, loops, assignment and calls, to the third order.

use crate::assert_all_agree;

/// Each body leaves its result in `s`.
#[track_caller]
fn check(functions: &str, bodies: &[&str]) {
    let definition = |body: &&str| {
        format!(
            "input int count = 5; {functions}
             fn f(vector x[12]) {{ scalar s = x[0]; vector w = x; {body} return s + sum(sin(w)); }}"
        )
    };
    assert_all_agree(bodies.iter().map(definition), true);
}

#[test]
fn branches() {
    check(
        "",
        &[
            "if s > 0.5 { s = exp(s * x[1]); } else { w[2] = s * s; }",
            "if s < 0.5 { return s; } if x[1] < 0.5 { if x[2] > 0.9 { return 1; } s = s * x[3]; } s = sin(s);",
        ],
    );
}

#[test]
fn loops() {
    check(
        "",
        &[
            "for i in 1..12 { s = sin(s * x[i]); }",
            "for i in 2..count { s = tanh(s + x[i]) * s; w = w * s; }",
            "let M = kron(x, vcat(x, x)') / 9; for i in 1..4 { w = M * cos(M' * w) + tanh(M * vcat(w, x)); }",
            "for i in 1..count { w[i..i + 2] -= s * w[i - 1..i + 1] .^ 2; w[0] += w[i]; }",
            "u8 k = 1; for i in 0..count { k += u8(2 * x[i]); s = mean(sin(s * i8(9 * kron(x, x)) / 9)) / k; }",
            "for i in 3..1 { s = s * s; }",
            "for i in 1..12 { w[i] = w[i - 1] * w[i] + s; }",
            "for i in 0..4 { for j in 0..i { w[j] = cos(w[i] * w[j + 1]); } s *= w[i]; }",
            "for i in 0..3 { for j in 0..4 { s = sin(s + w[3 * j + i] * s); } w = exp(-w * s); }",
            "while s > 0.1 { s = s * x[2] * cos(s); w += s * w; }",
            "for i in 0..count { let (a, b) = (s, w[0]); (s, w[0]) = (b * b, sin(a)); }",
            "matrix M = reshape(x[0..9], 3, 3); for i in 0..count { w[0..3] = (M + identity(3)) \\ cos(w[0..3]); }",
            "for i in 0..count { if x[i] > 0.4 { let big = exp(-kron(w, w)); s = s * mean(big .* big); } }",
        ],
    );
}

#[test]
fn exits() {
    check(
        "",
        &[
            "for i in 0..12 { if x[i] > 0.9 { break; } s = sin(s + x[i]); }",
            "for i in 0..12 { if x[i] > 0.5 { continue; } w[i] *= s; s = cos(s); }",
            "for i in 0..12 { if i > 2 { if x[i] > 0.5 { continue; } s *= x[i]; } w[i] = s * w[i]; }",
            "while true { s = s * x[2]; if s < 0.1 { break; } w = w * cos(s); }",
            "for i in 0..4 { for j in 0..4 { s = s * cos(x[j]); if i + j == 5 { return s * s; } } w *= s; }",
        ],
    );
}

#[test]
fn assignment_to_parts() {
    check(
        "",
        &[
            "w[2..5] = w[0..3] * s; w[0..2] = s;",
            "w[int({1, 4, 1})] = x[5..8] .^ 2;",
            "matrix M = reshape(x, 4, 3); M[:, int({2, 2})] = M[:, 0..2] * s; M[1, :] *= s; w = reshape(M, 12);",
            "vector<int> at = {3, 3, 0}; for i in 0..count { w[at] += sin(w[at]) * s; }",
        ],
    );
}

#[test]
fn calls() {
    check(
        "fn power(scalar x, int n) = if n == 0 then 1 else x * power(x, n - 1);
         fn tree(vector v[m], scalar s, int n) = if n < 2 then v[n] * s else sin(tree(v, s, n - 1)) * tree(v, s * s, n - 2);
         fn iterate(g, x, int n) = if n == 0 then x else iterate(g, g(x), n - 1);
         fn pair(vector a[m], vector b[m], int n) -> (vector[m], int) {
             if n == 0 { return (a .* b, 0); }
             let (c, depth) = pair(cos(b), a, n - 1);
             return (c .* a, depth + 1);
         }
         fn scaler(k) = fn(y) => sin(k * y);",
        &[
            "s = power(s, count) * power(2, count);",
            "s = tree(x, s, count);",
            "w = iterate(scaler(s), w, count);",
            "w = pair(w, w, count)[0];",
            "w = build(12, fn(i) => power(x[i], mod(i, 3)));",
            "for i in 0..3 { s = power(s + x[i], 2) / 3; }",
        ],
    );
}

#[test]
fn functions_that_the_run_chooses() {
    check(
        "let outer = if count > 3 then fn(scalar y) => tanh(y) else fn(scalar y) => y;
         fn pick(scalar k, vector v[12], int n) = if n > 1 then fn(scalar y) => sin(k * y) else fn(scalar y) => v[n] * y;",
        &[
            "s = outer(s * x[1]);",
            "for i in 0..count { s = pick(s, w, i)(x[i]) + outer(s); }",
            "let g = outer; for i in 0..count { w[i] = g(w[i]); g = pick(w[i], w, i); } s = g(s);",
        ],
    );
}

#[test]
fn derivatives_inside() {
    check(
        "fn shrink(vector v[m], int n) { for i in 0..n { v = sin(v * v[0] .+ 1); } return v; }",
        &[
            "for i in 0..count { w -= 0.1 * grad(fn(v) => sum(shrink(v .* x, 2)))(w); }",
            "s = sum(jacobian(fn(v) => shrink(v, count)[0..2])(x[0..3]) .^ 2);",
            "s = sum(jacobian(fn(v) => vcat(shrink(v, count), v))(x) .^ 2);",
            "s = sum(jacobian(fn(v) => shrink(v, count)[0..11])(vcat(x, x)) .^ 2);",
            "s = sum(hessian(fn(v) => prod(cos(v * s)))(x[0..2]));",
        ],
    );
}

#[test]
fn chains_of_closures_that_the_run_makes() {
    check(
        "fn compose(f, g) = fn(scalar z) => f(g(z));
         fn iterate(f, int n) = if n == 0 then fn(scalar z) => z else compose(f, iterate(f, n - 1));
         let fixed = iterate(fn(scalar z) => cos(z), count);",
        &[
            "let g = fn(scalar z) => z; for i in 1..count { g = fn(scalar z) => g(sin(z * x[i])); } s = g(s);",
            "s = iterate(fn(scalar z) => sin(z + x[1]), count)(s);",
            "for i in 1..4 { s = fixed(s) * fixed(x[i]); }",
        ],
    );
}

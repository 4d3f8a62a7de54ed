//! Exact answers where differences cannot judge, and the refusals.

use crate::runs;
use matrixlang::Inputs;

/// Each program has one output.
#[track_caller]
pub fn gives(cases: &[(&str, &[f64])]) {
    for (text, expected) in cases {
        for outcome in runs(text, &Inputs::new()) {
            let (outputs, _) = outcome.unwrap_or_else(|message| panic!("{text}\n{message}"));
            let found = outputs["y"].elements::<f64>();
            let is_close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= 1e-12 * b.abs().max(1.0);
            assert!(
                found.len() == expected.len() && found.iter().zip(*expected).all(is_close),
                "{text}\n{found:?}"
            );
        }
    }
}

#[test]
fn what_is_not_taken_contributes_nothing() {
    gives(&[
        ("output y = grad(fn(v) => sum(where(v .!= 0, v .* (1 ./ v) .^ 2, 0)))({0, 2});", &[0.0, -0.25]),
        ("output y = jvp(fn(v) => where(v .> 0, sqrt(v), 0), {0, 4}, {1, 1})[1];", &[0.0, 0.25]),
        ("fn f(x) { let r = sqrt(x); return if x > 1 then r else x; } output y = grad(f)(0);", &[1.0]),
        ("output y = grad(fn(v) => sqrt(v)[1])({0, 4});", &[0.0, 0.25]),
        ("output y = grad(fn(x) => min(exp(x), 5))(1000);", &[0.0]),
        (
            "let d = {1, inf - inf}; output y = grad(fn(w) => sum(where(isnan(d), 0, (w * d) .^ 2)))(3);",
            &[6.0],
        ),
        ("output y = jvp(fn(p) => {sqrt(p[0]), p[1]}, {0, 1}, {0, 1})[1];", &[0.0, 1.0]),
        ("output y = grad(fn(v) => sum(sqrt(max(v, 0))))({-1, 0, 4});", &[0.0, 0.0, 0.25]),
        ("output y = jvp(fn(v) => sqrt(max(v, 0)), {-1, 0, 4}, ones(3))[1];", &[0.0, 0.0, 0.25]),
        ("output y = grad(norm)(zeros(2));", &[0.0, 0.0]),
        ("output y = isnan(grad(sqrt)(inf - inf));", &[1.0]),
        (
            "output y = {grad(abs)(0), grad(relu)(0), grad(sign)(0), grad(fn(x) => hypot(x, 0))(0)};",
            &[0.0; 4],
        ),
        ("output y = jvp(norm, zeros(2), {1, 1})[1];", &[0.0]),
        ("output y = grad(fn(A) => sum(norm(A, 1)))({{0, 0}, {3, 4}});", &[0.0, 0.0, 0.6, 0.8]),
    ]);
}

#[test]
fn special_points_have_their_true_derivatives() {
    gives(&[
        ("output y = hessian(prod)({0, 0, 3});", &[0.0, 3.0, 0.0, 3.0, 0.0, 0.0, 0.0, 0.0, 0.0]),
        ("output y = grad(det)({{1, 2}, {2, 4}});", &[4.0, -2.0, -2.0, 1.0]),
        ("output y = grad(det)(zeros(2, 2));", &[0.0; 4]),
        ("output y = grad(logsumexp)({1e300, 1e300, -inf});", &[0.5, 0.5, 0.0]),
        ("output y = grad(norm)({3e200, 4e200});", &[0.6, 0.8]),
        ("output y = {grad(softplus)(0), grad(grad(softplus))(0), grad(softplus)(800)};", &[0.5, 0.25, 1.0]),
        (
            "output y = {grad(sigmoid)(0), grad(grad(grad(sigmoid)))(0), grad(sigmoid)(-800)};",
            &[0.25, -0.125, 0.0],
        ),
        (
            "output y = {grad(fn(x) => x ^ 0)(0), grad(fn(p) => 0 ^ p)(2), hessian(fn(x) => x ^ 2)(0)};",
            &[0.0, 0.0, 2.0],
        ),
        ("output y = grad(maximum)({1, 3, 3});", &[0.0, 0.5, 0.5]),
        ("output y = grad(fn(A) => sum(eigh(A)[0]))(identity(2));", &[1.0, 0.0, 0.0, 1.0]),
        ("output y = hessian(fn(v) => sum(where(v .> -1, v, 0) .^ 2))({0});", &[2.0]),
        (
            "fn f(matrix L[2, 2] is lower) = sum(L \\ {1, 3}); output y = grad(f)(identity(2));",
            &[-1.0, -3.0, -1.0, -3.0],
        ),
    ]);
}

#[test]
fn arguments_and_results_of_every_form() {
    gives(&[
        ("output y = grad(fn(x) => x * stop_gradient(x))(3);", &[3.0]),
        ("output y = grad(fn(x) => grad(fn(z) => z * stop_gradient(x))(1))(3);", &[0.0]),
        ("let (a, b) = vjp(fn(p, q) => {p * q, q}, (2, 3), {1, 10})[1]; output y = {a, b};", &[3.0, 12.0]),
        ("let (a, b) = jvp(fn(p) => (p * p, 7), 3, 2)[1]; output y = {a, b};", &[12.0, 0.0]),
        ("let (a, b) = grad(fn(p) => p[0] * p[1][1])((2, {3, 4})); output y = vcat(a, b);", &[4.0, 0.0, 2.0]),
        (
            "let ((a, b), (c, d)) = hessian(fn(p, q) => p * p * q)(2, 3); output y = {a, b, c, d};",
            &[6.0, 4.0, 4.0, 0.0],
        ),
        ("output y = jacobian(fn(A) => A * {1, 2})(ones(1, 2))[0];", &[1.0, 2.0]),
        ("output y = f64(grad(fn(v) => sum(sigmoid(v)))(f32({0, 0})));", &[0.25, 0.25]),
        ("output y = grad(fn(x) => f64(f32(x) * 2))(1);", &[2.0]),
        ("scalar y = 0; for i in 0..3 { y += grad(fn(x) => x * x)(i); } output y;", &[6.0]),
        ("let slope = grad(sin); fn twice(g, x) = g(g(x)); output y = twice(slope, 0);", &[1f64.cos()]),
        ("output y = grad(fn(x) => u8(x))(2) + vjp(fn(x) => int(x), 1, 1)[1];", &[0.0]),
        ("output y = grad(fn(x) => 3)(1);", &[0.0]),
        ("output y = sum(jacobian(fn(v) => cumsum(v))(ones(40)), 1)[39];", &[40.0]),
        (
            "input vector e[k] = {1}; output y = sum(grad(fn(v) => sum(v * v') + prod(v))(e[0..k - 1]));",
            &[0.0],
        ),
    ]);
}

#[test]
fn a_large_jacobian_has_the_derivative_along_each_axis() {
    for expression in [
        "sqrt(v) .* v",
        "A * tanh(2 * v) - (v' * A)'",
        "(A + 9 * identity(20)) \\ where(v .> 0.5, exp(v), 0) ./ sum(v) .+ dot(v, A[0, :])",
        "vcat(v[3], cumsum(v[2..19]) * v[0], 1, {v[1], 2}, v[int({4, 4})])",
        "A[0..17, :] * f64(f32(v) * 2) + (v[int(build(17, fn(i) => mod(i, 5)))]' / 3)' .+ v[3] * sum(v[1..4])",
        "grad(fn(w) => logsumexp(A * w) + w[2] * w[7] + sum(w[int({1, 1})] .^ 3))(v)",
        "diag(v * v') * norm(v)",
        "ones(20)",
    ] {
        let text = format!(
            "let (A, x) = (normal(1, 20, 20), uniform(2, 20));
             fn f(vector v[20]) = {expression};
             let columns = build(20, fn(i) => jvp(f, x, identity(20)[i])[1]);
             output y = norm(jacobian(f)(x) - columns') .< 1e-5;"
        );
        gives(&[(&text, &[1.0])]);
    }
}

/// Touching the whole array for each element would move terabytes.
#[test]
fn the_adjoint_of_one_element_takes_constant_time() {
    gives(&[(
        "input const n = 200000;
         fn f(vector x[n]) {
             vector w = build(n, fn(i) => x[i] * x[i]);
             for i in 1..n { if x[i] > 0 { w[i] = w[i - 1] * x[i]; } }
             int i = 0;
             while i < n - 1 { w[i + 1] += w[i] * 0; i += 1; }
             return w[n - 1];
         }
         output y = sum(grad(f)(ones(n)));",
        &[200_001.0],
    )]);
}

#[test]
fn degeneracy_up_to_rounding_is_an_error() {
    let start = "let (B, Q) = (normal(1, 5, 2), qr(normal(2, 3, 3))[0]); let T = B * normal(3, 2, 3);
                 let S = Q * diag({0.3, 0.3, 0.7}) * Q';
                 let H = hcat(B[:, 0], B[:, 0] + 1e-7 * B[:, 1], B[:, 1]);";
    for (function, point, fragment) in [
        ("lstsq(A, ones(5))", "T", "rank is not full"),
        ("lstsq(A, ones(3))", "T'", "rank is not full"),
        ("f64(lstsq(f32(A), ones(5)))", "T", "rank is not full"),
        ("qr(A)[0]", "T", "rank is not full"),
        ("qr(A)[1]", "T'", "rank is not full"),
        // No entry on the diagonal of this R is near the rounding error.
        ("qr(A)[0]", "H", "rank is not full"),
        ("eigh(A)[1]", "S", "repeated eigenvalue"),
        ("svd(A)[0]", "S", "repeated or zero singular value"),
        ("svd(A)[0]", "T", "repeated or zero singular value"),
    ] {
        for derivative in ["grad(f)(X)", "jvp(f, X, cos(9 * X))[1]"] {
            let text =
                format!("{start} let X = {point}; fn f(A) = sum(exp({function})); output y = {derivative};");
            for outcome in runs(&text, &Inputs::new()) {
                let message = outcome.err().unwrap_or_default();
                assert!(message.contains(fragment), "{text}\n{message}");
            }
        }
    }
}

#[test]
fn full_rank_does_not_depend_on_units() {
    gives(&[
        (
            "output y = grad(fn(s) => lstsq({{1e100, 0}, {0, s * 1e-100}, {0, 0}}, {1, 1e-100, 1})[1])(2);",
            &[-0.25],
        ),
        ("output y = grad(fn(s) => abs(qr({{s, 1}, {0, 2e-14}})[1][0, 0]))(1);", &[1.0]),
    ]);
}

#[test]
fn a_derivative_that_nothing_uses_cannot_fail() {
    gives(&[
        ("output y = value_and_grad(sqrt)(0)[0];", &[0.0]),
        ("output y = grad(fn(a, b) => sqrt(a) + b)(0, 1)[1];", &[1.0]),
        ("output y = value_and_grad(fn(A) => sum(lstsq(A, {1, 2, 3})))(ones(3, 2))[0];", &[2.0]),
        ("output y = value_and_grad(fn(A) => sum(lstsq(A, {1, 2})))(zeros(2, 3))[0];", &[0.0]),
    ]);
}

#[test]
fn the_adjoint_of_cumsum_is_as_accurate_as_cumsum() {
    gives(&[
        ("output y = vjp(fn(v) => cumsum(v), zeros(3), {-1e17, 1, 1e17})[1];", &[1.0, 1e17, 1e17]),
        (
            "output y = vjp(fn(v) => cumsum(v), zeros(3), {1, inf, 1})[1];",
            &[f64::INFINITY, f64::INFINITY, 1.0],
        ),
        ("output y = f64(grad(fn(v) => sum(cumsum(v')))(f32({1, 2, 3})));", &[3.0, 2.0, 1.0]),
    ]);
}

#[test]
fn a_function_prints_once() {
    let text =
        "fn noisy(scalar x, int n) { print(\"at\", n); return if n == 0 then x else x * noisy(x, n - 1); }
                fn f(v) = build(2, fn(i) => noisy(v[i], i));
                output a = jacobian(f)({1, 2});
                output b = grad(fn(v) => sum(f(v)))({1, 2});";
    for outcome in runs(text, &Inputs::new()) {
        assert_eq!(outcome.unwrap().1, "at 0\nat 1\nat 0\n".repeat(2));
    }
}

#[test]
fn what_has_no_derivative_is_an_error_with_a_place() {
    for (text, fragment) in [
        (
            "fn f(scalar x) { let g = fn(scalar z) => z; for i in 0..9 { g = fn(scalar z) => g(z * x); } return g(1) * g(2); } output y = grad(f)(1);",
            "called more than once",
        ),
        ("output y = grad(fn(v) => sum(log(v)))({1, -2});", "log of a negative number: -2"),
        ("output y = grad(logdet)({{0, 1}, {1, 0}});", "log of a negative number"),
        ("output y = grad(3)(1);", "expects a function"),
        ("output y = grad(fn(x) => {x, x})(1);", "gives a scalar"),
        ("output y = grad(fn(x, int n) => x * n)(1, 2);", "parameter of type int"),
        ("output y = jvp(sin, {1, 2}, 1)[1];", "Vector<2>"),
        (
            "output y = grad(fn(A) => eigh(A)[1][0, 0] ^ 2 + eigh(A)[1][1, 0])(identity(2));",
            "repeated eigenvalue",
        ),
        ("output y = grad(fn(A) => sum(lstsq(A, {1, 2, 3})))(ones(3, 2));", "rank is not full"),
        ("output y = grad(fn(A) => sum(qr(A)[0]))(zeros(3, 2));", "rank is not full"),
        ("output y = grad(sqrt)(0);", "no finite derivative"),
        ("output y = grad(fn(x) => sqrt(x * x))(0);", "no finite derivative"),
        ("output y = jvp(asin, 1, 1)[1];", "no finite derivative"),
        ("output y = grad(acos)(-1);", "no finite derivative"),
        ("output y = grad(fn(x) => x ^ 0.3)(0);", "no finite derivative"),
        ("output y = grad(fn(p) => (-2) ^ p)(2);", "no finite derivative"),
        ("output y = grad(fn(x) => atan2(x, 0))(0);", "no finite derivative"),
        ("output y = hessian(fn(x) => x ^ 1.5)(0);", "no finite derivative"),
        ("output y = jacobian(fn(p) => {sqrt(p[0]), p[1]})({0, 1});", "no finite derivative"),
        (
            "fn f(scalar x, int n) -> scalar = if n == 0 then sqrt(x) else 2 * f(x, n - 1); output y = grad(fn(x) => f(x, 3))(0);",
            "no finite derivative",
        ),
        (
            "fn d(scalar x, int n) -> scalar = if n == 0 then sin(x) else grad(fn(z) => d(z, n - 1))(x); output y = d(1, 2);",
            "inside its own derivative",
        ),
    ] {
        for outcome in runs(text, &Inputs::new()) {
            let message = outcome.err().unwrap_or_default();
            assert!(message.contains("test.mx:1:") && message.contains(fragment), "{text}\n{message}");
        }
    }
}

#[test]
fn second_derivatives_of_det_keep_their_digits() {
    let curvature = |matrix: &str| {
        format!("output y = hessian(fn(v) => det({matrix} + diag(vcat(v, zeros(2)))))({{0, 0}});")
    };
    let nearly_singular = "{{1, 2, 3, 1}, {4, 5, 6, 1}, {7, 8, 9, 1}, {1, 1, 1, 1e-11}}";
    let minor = 9e-11 - 1.0;
    gives(&[
        (&curvature(nearly_singular), &[0.0, minor, minor, 0.0]),
        (&curvature("diag({0, 0, 1e-30, 1e30})"), &[0.0, 1.0, 1.0, 0.0]),
        (&curvature("zeros(4, 4)"), &[0.0; 4]),
    ]);
}

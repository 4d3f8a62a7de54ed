//! Wide vectors, builds in lockstep, bands of rows and exchanged buffers must give what the stack machine does.

use matrixlang::{Engine, Inputs, Notation, Options, Outputs, Program};

fn run(text: &str, options: Options) -> Result<Outputs, String> {
    let inputs = Inputs::new();
    let program = Program::from_text("case.mx", text, Notation::MatrixLang).and_then(|it| it.bind(&inputs));
    let code = program
        .and_then(|bound| bound.optimize(&options).compile())
        .unwrap_or_else(|error| panic!("{error}"));
    code.run(&inputs, &mut Vec::new()).map_err(|error| error.to_string())
}

/// `N` stands for each of the sizes, and `REAL` for each type. With no roundings allowed, the bits must agree.
fn agree(template: &str, sizes: &[usize], roundings: f64) {
    let types = [("f64", f64::EPSILON), ("f32", f32::EPSILON.into())];
    for (size, (real, epsilon)) in sizes.iter().flat_map(|size| types.map(|ty| (size, ty))) {
        let text = template.replace('N', &size.to_string()).replace("REAL", real);
        let expected = run(&text, Options { engine: Engine::Vm, ..Options::default() });
        for vector_bits in [128, 256, 512] {
            let found = run(&text, Options { vector_bits: Some(vector_bits), ..Options::default() });
            let place = format!("{real}, {size} elements, {vector_bits} bits");
            assert_eq!(found.as_ref().err(), expected.as_ref().err(), "{place}");
            let (Ok(expected), Ok(found)) = (&expected, found) else { continue };
            for output in expected.iter() {
                let largest =
                    output.array.numbers().filter(|x| x.is_finite()).fold(0.0, |most, x| x.abs().max(most));
                for (at, (a, b)) in output.array.numbers().zip(found[output.name].numbers()).enumerate() {
                    let is_same = a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
                    let is_near = roundings > 0.0 && (a - b).abs() <= roundings * epsilon * largest;
                    assert!(is_same || is_near, "{place}: {}[{at}] is {b:e}, not {a:e}", output.name);
                }
            }
        }
    }
}

#[test]
fn functions_in_line_keep_every_bit() {
    let text = "
        input vector<REAL> special[12] = {0, -0.0, inf, -inf, inf - inf, 1e-40, 1e30, -1e12, 1, -1, 2, 88};
        input vector<REAL> x[N + 12] = vcat(REAL(normal(1, N)) * 3, special);
        input vector<REAL> y[N + 12] = x[permutation(2, N + 12)];
        output a = exp(x); output b = expm1(x); output c = tanh(x); output d = erf(x);
        output e = log(abs(x)); output f = log1p(abs(x)); output g = sin(x); output h = cos(x);
        output i = atan(x); output j = atan2(x, y); output k = hypot(x, y); output l = abs(x) .^ y;
        output m = tan(x) + mod(x, y); output n = min(x, y); output o = max(x, y); output p = x .^ 1.5;
        output q = floor(x) + ceil(y) .* round(x); output r = where(x .< y, sqrt(abs(x)), x .== y);
        output s = f32(f64(x) / 3) .* (f32(y) .> 0); output t = minimum(x[0..N]) + maximum(y[0..N]);";
    agree(text, &[61, 64, 1003], 0.0);
}

#[test]
fn strides_and_integers_keep_every_bit() {
    let text = "
        input matrix<REAL> P[N, 3] = REAL(normal(1, N, 3));
        input matrix<REAL> Q[N, 7] = REAL(normal(2, N, 7));
        input vector<u8> bytes[N] = u8(uniform(3, N) * 256);
        input vector<i16> shorts[N] = i16(normal(4, N) * 999);
        input vector<int> longs[N] = int(normal(5, N) * 999);
        output a = exp(P .- {1, 2, 3}'); output b = sqrt(abs(Q .- Q[:, 2])); output c = sin(P[:, 1]) + Q[:, 6];
        output d = REAL(bytes) / 255 + REAL(shorts); output e = exp(REAL(longs) / 999) .* (longs .> 5);
        output f = int(tanh(P[:, 0]) * 100); output g = exp(Q');";
    agree(text, &[73, 301], 0.0);
}

#[test]
fn builds_in_lockstep_agree() {
    let text = "
        input vector<REAL> x[N] = REAL(normal(1, N));
        input matrix<REAL> A[N, 5] = REAL(normal(2, N, 5));
        input vector<REAL> h[200] = REAL(normal(3, 200));
        input vector<REAL> long[N + 200] = REAL(normal(4, N + 200));
        input vector<int> order[N] = permutation(5, N);
        input int passes = 6;
        fn settle(scalar<REAL> start) {
            let (total, value) = (REAL(0), start);
            for k in 0..passes {
                if value > 0.5 { value = value / 2; total += 1; } else { value = value + sqrt(abs(value)); }
                total += value * h[k];
            }
            return total;
        }
        fn halvings(scalar<REAL> start) {
            let (count, value) = (REAL(0), abs(start));
            while value > 0.1 { value /= 2; count += 1; }
            return count;
        }
        fn turned(vector<REAL> row[5]) {
            vector<REAL> state = row;
            for k in 0..passes { state[mod(k, 5)] += sin(state[mod(k + 2, 5)]); }
            return state;
        }
        output a = build(N, fn(i) => if i > 0 && i < N - 1 then x[i - 1] - x[i + 1] else x[i]);
        output b = build(N, fn(i) => if x[i] > 0 then log(x[i]) else x[mod(i + 3, N)]);
        fn nested(scalar<REAL> first, scalar<REAL> second) {
            let total = REAL(0);
            if first > 0 { if passes > 9 { total = second * 2; } }
            return total + second;
        }
        output s = build(N, fn(i) => nested(x[i], long[i]));
        output t = build(N, fn(i) => if mod(i, 3) == 0 then log(abs(x[i])) else sin(x[i]));
        output c = build(N, fn(i) => settle(x[i]));
        output d = build(N, fn(i) => halvings(x[i]));
        output e = build(N, fn(i) => turned(A[i, :]));
        output f = build(N, fn(i) => dot(h, long[i..i + 200]) + maximum(long[i..i + 90]));
        output g = build(N, 3, fn(i, j) => sum((A[i, :] - A[j, :]) .^ 2) * REAL(i - j));
        output p = build(4, N, fn(i, j) => x[order[j]] * x[N - 1 - j] + REAL(i == j));
        output q = build(N, fn(i) => where(x[i] > 0, sqrt(x[i]), long[div(i, 3)]) + REAL(f64(x[i]) / 3));
        output r = build(N, fn(i) => solve({{x[i], 1}, {1, A[i, 0] / 99}} + 9 * {{0, 1}, {1, 0}}, A[i, 1..3]));";
    agree(text, &[16, 37, 2500], 50.0);
}

#[test]
fn builds_in_lockstep_fail_as_the_text_does() {
    let head = "input vector<REAL> x[N] = REAL(uniform(1, N)); input int shift = 3; input int large = 9223372036854775800;";
    for formula in [
        "x[i + shift]",
        "x[shift - i]",
        "log(x[i] - 0.05)",
        "REAL(large + shift * min(i, 3))",
        "x[div(i, shift - 3)]",
    ] {
        let text = format!("{head} output y = build(N, fn(i) => {formula});");
        assert!(
            run(&text.replace('N', "90").replace("REAL", "f64"), Options::default()).is_err(),
            "{formula}"
        );
        agree(&text, &[90], 0.0);
    }
}

#[test]
fn small_matrices_meet_vectors_that_are_not_small() {
    let text = "
        input vector<REAL> x[N] = REAL(normal(1, N));
        matrix<REAL> A[2, N];
        for t in 0..3 { A = build(2, fn(i) => x * A[i, t] + x); }
        let v = diag(reshape(x, N, 1) * reshape(x, 1, N));
        for t in 0..3 { v = 1.5 .+ sin(v); }
        output A; output v;";
    agree(text, &[24, 25, 36], 0.0);
}

#[test]
fn a_known_swap_of_rows_survives_hoisting_under_a_test() {
    let text = "
        input vector<REAL> x[N] = REAL(uniform(1, N));
        input scalar<REAL> c = 0.3;
        fn settle(scalar<REAL> start) {
            let (size, v) = (start, {start, 1, 2});
            while size > 0.03 { size /= 2; v = solve({{0, 3, 0}, {0, c, 2}, {3, c, c}}, v); }
            return v;
        }
        output y = build(N, fn(i) => settle(x[i]));";
    agree(text, &[7], 50.0);
}

#[test]
fn loops_over_short_vectors_agree() {
    let text = "
        input vector<REAL> x[N + 300] = REAL(normal(1, N + 300));
        input int steps = 290;
        vector<REAL> weights[N];
        vector<REAL> errors[300];
        let (state, total, misses, is_calm) = (REAL({1, 2, 3, 4}), REAL(0), int(0), true);
        for t in 0..steps {
            let window = x[t..t + N];
            let error = x[t + N] - dot(weights, window);
            if t == 7 { continue; }
            weights += error / (9 + 9 * dot(window, window)) * window;
            while misses * 40 < t { misses += 1; state = state / 2 .+ error; }
            errors[mod(t * 7, 300)] = error;
            total += sin(error) * maximum(tanh(weights));
            is_calm = is_calm && abs(error) < 100;
            if t > 280 { break; }
        }
        output weights; output errors; output state; output total; output misses; output is_calm;";
    agree(text, &[25, 64, 131], 500.0);
}

#[test]
fn bands_of_rows_agree() {
    let text = "
        input matrix<REAL> X[N, 20] = REAL(normal(1, N, 20));
        input matrix<REAL> W[20, 9] = REAL(normal(2, 20, 9)) / 5;
        input vector<REAL> y[N] = REAL(uniform(3, N));
        let hidden = tanh(X * W .+ W[0, :]');
        let shares = exp(hidden .- logsumexp(hidden, 1));
        let error = sum(shares .* hidden, 1) - y;
        output shares;
        output a = W - X' * (shares .* error);
        output b = error' * X; output c = hidden' * diag(y) * hidden; output d = y' * error;
        output e = maximum(hidden, 0); output f = argmax(hidden, 1); output g = error .- mean(error);
        output h = minimum(build(N, 11, fn(i, j) => sum(abs(X[i, :] - X[j, :]))), 1);
        output k = hidden[:, 2]';";
    agree(text, &[4096, 4099, 5000], 2000.0);
    let wide = "
        input matrix<REAL> L[N, 2100] = REAL(normal(1, N, 2100));
        output a = L .- logsumexp(L, 1); output b = variance(L, 1); output c = sum(exp(L), 0);";
    agree(wide, &[32, 67], 100.0);
}

#[test]
fn carried_arrays_that_trade_places_keep_every_bit() {
    let text = "
        input matrix<REAL> start[N, 45] = REAL(normal(1, N, 45));
        input int steps = 3;
        let (U, now, past, other) = (start, start, start / 2, start / 3);
        for round in 0..2 {
            for t in 0..steps {
                U[1..N - 1, 2..44] = (U[0..N - 2, 2..44] + U[2..N, 1..43]) / 2;
                let next = now;
                next[1..N, :] = 2 * now[0..N - 1, :] - past[1..N, :];
                (now, past) = (next, now);
                if t == round { continue; }
                (U, other) = (other, U);
                U[t, round] += now[round, t];
            }
            past = past + U;
        }
        output U; output now; output past; output other;";
    agree(text, &[13, 2000], 0.0);
}

#[test]
fn loops_that_are_split_keep_every_bit() {
    let text = "
        input vector<REAL> x[N] = REAL(normal(1, N));
        input matrix<REAL> P[N, 3] = REAL(normal(2, N, 3));
        input int k in [0, 2] = 1;
        vector<REAL> a[N]; vector<REAL> b = x; vector<REAL> c = x; vector<int> d[N]; matrix<REAL> Q = P;
        scalar<REAL> s = 0; vector<REAL> v[3];
        for i in 0..N { a[i] = exp(x[i]); }
        for i in 1..N - 1 { b[i + 1] += x[i - 1] * x[i]; }
        for i in 0..N { d[i] = i * i - 7; }
        for i in 1..N { c[i] = tanh(c[i - 1]) + sin(x[i]); }
        for i in 0..N { s = s * 0.5 + log(1 + x[i] ^ 2); v += P[i, :] / sqrt(1 + x[i] ^ 2); }
        for i in 2..N { let e = erf(a[i]); a[i] = e + b[i]; b[i] = e * i; s += e; }
        for i in 0..N { Q[i, :] = Q[i, :] * cos(Q[i, 0]); }
        for i in 0..N { Q[i, k] = x[N - 1 - i]; }
        for i in 0..N { scalar<REAL> t = 0; for j in 0..3 { t += P[i, j] * Q[i, j]; } c[i] += t; }
        output a; output b; output c; output e = f64(d); output Q; output s; output v; output x0 = x;";
    agree(text, &[35, 301, 50_001], 0.0);
}

#[test]
fn nests_that_are_split_keep_every_bit() {
    let text = "
        input matrix<REAL> A[N, N + 5] = REAL(normal(1, N, N + 5));
        matrix<REAL> B = A; matrix<REAL> C = A; matrix<REAL> D = A; matrix<REAL> F[N, 2];
        for i in 1..N - 1 { for j in 1..N + 4 { B[i, j] += A[i - 1, j] - A[i + 1, j + 1] * B[i, j]; } }
        for j in 0..N + 5 { for i in 0..N { C[i, j] = exp(A[i, j] * j / N); } }
        for i in 1..N { for j in 0..N + 5 { D[i, j] = D[i - 1, j] / 2 + D[i, N - 1]; } }
        for i in 1..N { for j in 0..N + 5 { D[i, j] = D[i - 1, j] / 2 + A[i, j]; } }
        for i in 0..N { for j in 0..N { let d = A[i, 0..2] - A[j, 0..2]; F[i, :] += d / (1 + exp(d[0])); } }
        output B; output C; output D; output F;";
    agree(text, &[34, 131], 0.0);
}

#[test]
fn loops_that_are_split_stop_at_the_same_error() {
    for body in [
        "y[i] = sqrt(x[i] + 2);",
        "y[i] = exp(x[i + 9]);",
        "y[i + 3] = exp(x[i]);",
        "s += log(N - 9 - i + x[i] / 99); assert(s < 20);",
        "y[at[i]] += s; s += exp(x[at[i]]);",
        "let unread = x[at[i]]; print(unread); s += exp(x[at[i]]);",
    ] {
        let text = format!(
            "input vector<REAL> x[N] = REAL(normal(1, N)); input vector<int> at[N] = build(N, fn(i) => i * i * i);
             vector<REAL> y[N]; scalar<REAL> s = 0; for i in 0..N {{ {body} }} output y; output s;"
        );
        agree(&text, &[301], 0.0);
    }
}

#[test]
fn stencils_in_bands_keep_every_bit() {
    let text = "
        input matrix<REAL> A[N, 701] = REAL(normal(1, N, 701));
        input vector<REAL> x[N * 701] = REAL(normal(2, N * 701));
        fn across(matrix<REAL> U[m, n]) = build(m - 2, n - 1, fn(i, j) => U[i + 2, j] - U[i, j + 1] * (i + 1));
        fn blur(matrix<REAL> U[m, n]) = build(m - 2, n, fn(i, j) => maximum(U[i..i + 3, j]));
        fn down(matrix<REAL> U[m, n]) = U[1..m, :] - U[0..m - 1, :] / 3;
        fn padded(matrix<REAL> U[m, n]) = build(m, n, fn(i, j) => if i > 0 then U[i - 1, j] + U[i, j] else 0);
        fn along(vector<REAL> u[n]) = u[3..n] .* u[0..n - 3];
        let (G, shared) = (across(A), across(sin(A)));
        output a = blur(G .* G) - tanh(blur(G)) + A[4..N, 1..701];
        output b = down(down(exp(down(A))));
        output c = blur(across(padded(cos(A)))); output d = blur(blur(shared)); output shared;
        output e = along(along(sin(along(x))));
        output f = sqrt(900 .+ across(blur(A + A))[7..N - 9, 2..600]);";
    agree(text, &[403], 0.0);
}

#[test]
fn work_around_a_branch_is_done_on_either_side() {
    for flag in [0, 1] {
        let text = format!(
            "input vector<REAL> x[N] = REAL(normal(1, N)); input int flag = {flag};
             let t = 1 .+ x / 4096;
             output a = exp((if flag > 0 then t .* t else cumsum(t) / N) / 3) .* x;
             let shared = if flag > 0 then t else abs(x);
             let twice = shared + shared; output b = twice .* twice - shared; output twice;
             let kept = if flag > 0 then x - t else x; output c = kept / 2; output d = kept[3];
             let u = t; for i in 0..3 {{ u = sin(if i > flag then u .* t else u) + u; u[i] = 0; }} output u;
             let holed = t; holed[5] *= flag; output slope = grad(fn(v) => prod(2 * v - t .* v))(holed);"
        );
        agree(&text, &[25, 301], 50.0);
    }
}

//! What only large programs get: checkpoints in long loops, and updates of slices that are joined.

use crate::edges::gives;
use matrixlang::{Engine, Inputs, Notation, Options, Program};

fn listing(text: &str) -> String {
    let program = Program::from_text("test.mx", text, Notation::MatrixLang).unwrap();
    program.sketch(&Inputs::new()).unwrap().optimize(&Options::default()).to_string()
}

/// `y` is 1 if reverse mode agrees with forward mode, which keeps nothing and adds to no slice.
fn both_modes(definition: &str, dims: &str) -> String {
    format!(
        "{definition}
         input int seed = 1;
         let (point, u) = (uniform(seed, {dims}), normal(2, {dims}));
         let (reverse, forward) = (sum(grad(f)(point) .* u), jvp(f, point, u)[1]);
         output y = abs(reverse - forward) .< 1e-10 * abs(forward);"
    )
}

#[track_caller]
fn holds_in_native_code(text: &str) {
    let (inputs, options) = (Inputs::new(), Options { engine: Engine::Native, ..Options::default() });
    let program = Program::from_text("test.mx", text, Notation::MatrixLang).unwrap();
    let outputs = program.compile(&inputs, &options).unwrap().run(&inputs, &mut Vec::new()).unwrap();
    assert_eq!(outputs["y"].elements::<f64>(), [1.0], "{text}");
}

fn relaxation(header: &str) -> String {
    format!(
        "input int steps = 9000;
         fn f(vector k[2000]) {{
             vector w = k;
             int t = 3;
             {header} {{ w -= 1e-4 * k .* (w .- mod(t, 7)); t += 1; }}
             return sum(w .^ 2);
         }}"
    )
}

#[test]
fn a_long_loop_of_known_length_keeps_few_passes() {
    for passes in [1000, 1009] {
        let definition = relaxation(&format!("for i in 3..{}", passes + 3)).replace("mod(t, 7)", "mod(i, 7)");
        let text = both_modes(&definition, "2000");
        holds_in_native_code(&text);
        let listing = listing(&text);
        assert!(!listing.contains(&format!("{passes}x2000")) && !listing.contains("tape"), "{listing}");
    }
}

/// The first block ends after 8,388 of these passes, or half as many if each keeps two vectors.
#[test]
fn a_loop_of_unknown_length_is_run_again_past_its_first_block() {
    for header in ["for i in 2..steps", "while t < steps", "for i in steps..5", "for i in 0..steps - 8990"] {
        holds_in_native_code(&both_modes(&relaxation(header), "2000"));
    }
}

#[test]
fn checkpoints_have_derivatives_too() {
    for header in ["for i in 0..700", "while t < steps"] {
        let inner = relaxation(header).replace("fn f(", "fn g(");
        holds_in_native_code(&both_modes(&format!("{inner} fn f(k) = sum(grad(g)(k) .^ 2);"), "2000"));
    }
}

#[test]
fn the_adjoints_of_overlapping_slices_are_added_in_one_pass() {
    for (body, dims) in [
        ("return sum(100 * (x[1..400] - x[0..399] .^ 2) .^ 2 + (1 .- x[0..399]) .^ 2);", "400"),
        (
            "return sum(sin(x[0..28, 1..29] - x[2..30, 1..29] .* x[1..29, 0..28] + x[1..29, 2..30]));",
            "30, 30",
        ),
        (
            "for t in 0..3 { x[1..399] += 0.2 * (x[0..398] - x[1..399] .^ 2 + x[2..400]); } return x' * x;",
            "400",
        ),
        ("for t in 0..3 { x[1..399] = x[0..398] .* x[2..400]; } return sum(sin(x));", "400"),
        ("let d = x[1..400] .* x[0..399]; x[0..399] += d; x[1..400] -= d; return sum(sin(x));", "400"),
        (
            "vector w[400]; w[0..399] = w[0..399] .+ x[0]; w[1..400] = w[1..400] .- x[1]; return w' * x;",
            "400",
        ),
    ] {
        let text = both_modes(&format!("fn f(x) {{ {body} }}"), dims);
        gives(&[(&text, &[1.0])]);
        let program = Program::from_text("test.mx", &text, Notation::MatrixLang).unwrap();
        let plan = program.sketch(&Inputs::new()).unwrap().optimize(&Options::default());
        assert!(plan.explain().contains("made in one pass"), "{text}\n{plan}");
    }
}

//! What ranges prove: bounds, checks that cannot fail, errors and warnings.

use crate::{every_mode, explain, program, run};
use matrixlang::{Inputs, Options};

const INPUTS: &str = "input scalar x in [-1, 2] = 0; input scalar y = 1; input int k = 1; input u8 b = 1; \
    input vector v[4] = {1, 2, 3, 4};";

#[test]
fn bounds_follow_branches_loops_and_recursion() {
    let inf = f64::INFINITY;
    let cases = [
        ("let e = x * x - 1;", [-1.0, 3.0, 0.0]),
        ("let e = if y > 3 && y <= 5 then y else 4;", [3f64.next_up(), 5.0, 0.0]),
        ("let e = where(v .>= 0, v, 0);", [0.0, inf, 0.0]),
        ("let e = 1 / x;", [-inf, inf, 0.0]),
        ("let e = f64(b) * 4 + 8;", [8.0, 1028.0, 4.0]),
        ("let e = mod(k, 10);", [0.0, 9.0, 1.0]),
        ("let e = 0; for i in 0..k { e += 1; }", [0.0, inf, 1.0]),
        ("let e = 0; while e < 100 { e += 1; }", [100.0, inf, 1.0]),
        ("fn f(int n) -> scalar = if n <= 0 then 1 else 2 * f(n - 1); let e = f(k);", [1.0, inf, 1.0]),
        ("let e = assertresolution(0.25, x) * 2;", [-2.0, 4.0, 0.5]),
        ("let e = assertbounds(lowest(x), highest(x), y) + 1;", [0.0, 3.0, 0.0]),
    ];
    for (text, expected) in cases {
        let text = format!("{INPUTS} {text} output r = {{lowest(e), highest(e), resolution(e)}};");
        for options in every_mode() {
            assert_eq!(
                run(&text, &Inputs::new(), &options).unwrap()["r"].elements::<f64>(),
                expected,
                "{text}"
            );
        }
    }
}

#[test]
fn only_proved_checks_are_dropped() {
    let cases = [
        ("index", "build(4, fn(i) => v[3 - i])", "build(4, fn(i) => v[4 - i])"),
        ("index", "if k >= 0 && k < 4 then v[k] else 0", "if k >= 0 || k < 4 then v[k] else 0"),
        ("overflow", "i16(b) * 128", "i16(b) * 129"),
        ("domain", "sqrt(1 + y * y)", "sqrt(1 + x * y)"),
        ("range", "assertbounds(-1, 1, sin(x))", "assertbounds(-1, 1, sin(y))"),
    ];
    for (kind, safe, unsafe_) in cases {
        let is_dropped = |text: &str| {
            let explanation =
                explain(&format!("{INPUTS} output r = {text};"), &Inputs::new(), &Options::default());
            explanation.contains(&format!("needs no {kind} check"))
        };
        assert!(is_dropped(safe) && !is_dropped(unsafe_), "{safe}");
    }
}

#[test]
fn a_failure_that_a_proof_rests_on_is_not_removed() {
    let text = "input int k = 1000000000; input vector v[4] = {1, 2, 3, 4}; \
        if k < 0 || k > 3 { if sqrt(-1 - abs(f64(k))) > 1 { assert(k != 2); } } output r = v[k];";
    every_mode().for_each(|options| assert!(run(text, &Inputs::new(), &options).is_err()));
}

#[test]
fn a_range_proves_definiteness() {
    let text =
        "input matrix X[m, n]; input scalar t in [-5, 5]; let K = X' * X + exp(t) * identity(n); output K;";
    let ranges = |text: &str| program(text).unwrap().sketch(&Inputs::new()).unwrap().ranges();
    assert!(ranges(text).contains("spd") && !ranges(&text.replace("exp(t)", "t")).contains("spd"));
}

#[test]
fn a_sure_failure_is_a_compile_error() {
    let cases = [
        ("output r = sqrt(x - 3);", "always fails its domain check: the operand is in [-4, -1]"),
        ("output r = v[int(b) + 4];", "always fails its index check"),
        ("output r = u8(i16(b) + 256);", "always fails its overflow check"),
        ("output r = assertbounds(3, 4, x);", "'x' is in [-1, 2]"),
        ("if y > 2 { print(u8(200) + 100); }", "integer overflow: add(200, 100) does not fit in a u8"),
        ("output r = b + 256;", "256 does not fit in a u8"),
        ("output r = b + k;", "cannot mix u8 with int"),
    ];
    for (text, message) in cases {
        let error = program(&format!("{INPUTS} {text}")).err().map(|error| error.to_string());
        assert!(error.as_ref().is_some_and(|error| error.contains(message)), "{text}: {error:?}");
    }
    assert!(program(&format!("{INPUTS} if y > 2 {{ print(sqrt(x - 3)); }}")).is_ok());
}

#[test]
fn a_range_too_large_for_f32_is_a_warning() {
    let warnings =
        |text: &str| program(&format!("{INPUTS} output r = {text};")).unwrap().warnings().to_string();
    for text in ["f32(x * 1e39)", "exp(f32(x) * 50)"] {
        assert!(warnings(text).contains("can overflow f32"), "{text}");
    }
    for text in ["f32(y)", "f32(x * 1e38)", "f32(k) ^ 3"] {
        assert!(!warnings(text).contains("overflow"), "{text}");
    }
}

#[test]
fn the_table_shows_a_declared_range_and_keeps_the_operand_of_an_assertion() {
    let text = "input scalar x in [-2, 3]; let square = x * x; output safe = assertbounds(0, 4, square);";
    let table = program(text).unwrap().sketch(&Inputs::new()).unwrap().ranges();
    for (name, range) in [("x ", "[-2, 3]"), ("square ", "[0, 9]"), ("safe ", "[0, 4]")] {
        assert!(table.lines().any(|line| line.starts_with(name) && line.contains(range)), "{table}");
    }
}

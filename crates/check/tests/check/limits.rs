//! Programs whose types, sizes or closures grow without bound end in an answer or an error.

use crate::Compiled;

/// Definitions numbered from 1, each written in terms of its own number and the one before.
fn chain(count: usize, link: &str) -> String {
    (1..=count)
        .map(|next| link.replace('#', &next.to_string()).replace('@', &(next - 1).to_string()))
        .collect()
}

fn on_deep_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(512 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn exponential_growth_is_an_error() {
    on_deep_stack(|| {
        for text in [
            format!("let a0 = 1; {} print(a60);", chain(60, "let a# = (a@, a@);")),
            format!("fn f0(x) = (x, 1); {}", chain(60, "fn f#(x) = f@(f@(x));")),
            format!(
                "fn f0(vector x[n]) = kron(x, vcat(x, 1)); {}",
                chain(20, "fn f#(vector x[n]) = f@(f@(x));")
            ),
        ] {
            assert!(Compiled::new(&text).errors().contains("too complex"));
        }
    });
}

#[test]
fn shared_captures_are_passed_once() {
    let text = format!(
        "scalar k; fn f0(scalar x) = x + k; {} f60(1);",
        chain(60, "fn g#(scalar x) = f@(x); fn f#(scalar x) = f@(g#(x));")
    );
    assert!(
        Compiled::new(&text).program().functions.values().all(|function| function.region.params.len() <= 2)
    );
}

#[test]
fn a_recursion_that_wraps_closures_has_few_specializations() {
    let text = "letrec f = fn n -> fn k -> if n < 2 then k n else f (n - 1) (fn a -> f (n - 2) (fn b -> k (a + b))) in
        f 15 (fn x -> x)";
    assert!(Compiled::bagl(text).program().functions.len() < 500);
}

#[test]
fn deep_and_long_programs_lower_in_proportion() {
    on_deep_stack(|| {
        let nested = format!("vector v[2]; {}1{};", "where(v, log(v), ".repeat(1000), ")".repeat(1000));
        assert!(Compiled::new(&nested).program().instruction_count() < 20_000);
        Compiled::new(&format!("{}1;", "-".repeat(syntax::MAX_DEPTH - 10))).program();
        Compiled::new(&format!("fn f(x) {{ {} }} f(1);", "x = 2 * x + 1;".repeat(5000))).program();
    });
}

#[test]
fn a_long_chain_of_functions_without_types_is_checked_in_proportion() {
    on_deep_stack(|| {
        let functions = format!("fn g0(x) = x * x; {}", chain(5000, "fn g#(x) = 2 * g@(x) + x;"));
        let compiled = Compiled::new(&format!("{functions} g5000(1.5); g5000(f32(identity(3)));"));
        assert_eq!(compiled.last_type.as_deref(), Some("Matrix<f32, 3x3>"));
        assert_eq!(compiled.program().functions.len(), 1 + 2 * 5001);
        assert!(
            Compiled::new(&format!("{functions} g5000(ones(2, 3));")).errors().contains("cannot multiply")
        );
    });
}

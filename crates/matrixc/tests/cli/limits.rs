//! Large programs and those past a limit, under a cap on memory and processor time.

use crate::{Folder, Outcome};

/// `count` copies of `step`, in which `#` is the copy's number from 1 and `@` the one before.
fn repeated(count: usize, step: &str) -> String {
    (1..=count).map(|at| step.replace('#', &at.to_string()).replace('@', &(at - 1).to_string())).collect()
}

/// The cap is on address space, of which the compiler's stack takes 512 MB and that of a run with calls 1 GB.
fn capped(megabytes: usize, text: &str, arguments: &str) -> Outcome {
    let caps = format!("ulimit -v {}; ulimit -t 60", megabytes << 10);
    Folder::with_program(&format!("input scalar x = 1;\n{text}")).matrixc_after(&caps, arguments)
}

/// Each of these would take gigabytes if its memory went by the square of its length.
#[test]
fn long_programs_compile_in_proportion() {
    let calls = format!("fn f0(t) = t; {} output y = f2000(x);", repeated(2000, "fn f#(t) = f@(t) * t + 1;"));
    let returns =
        format!("fn f(t) {{ {} return t; }} output y = f(x);", repeated(2000, "if t > # { return t * #; }"));
    let loops = format!("let y = x; {} output y;", repeated(5000, "for i in 0..2 { y += x; }"));
    for (text, engine, answer) in [(calls, "vm", 2001), (returns, "vm", 1), (loops, "native", 10001)] {
        capped(800, &text, &format!("run p.mx --engine {engine}")).shows(&[&format!("y = {answer}\n")]);
    }
}

#[test]
fn a_long_else_if_takes_the_right_side() {
    let links = repeated(400, "if x * 350 == # { y = x * #; } else ");
    capped(800, &format!("let y = x; {links} {{ y = 0; }} output y;"), "run p.mx").shows(&["y = 350\n"]);
}

#[test]
fn thousands_of_values_can_be_alive_at_once() {
    let [starts, steps, sums] = ["let c# = x * #;", "c# += x;", "y += c#;"].map(|step| repeated(4000, step));
    let text = format!("input int k = 2; let y = 0; {starts} for i in 0..k {{ {steps} }} {sums} output y;");
    capped(2000, &text, "run p.mx --json").shows(&["8010000"]);
}

#[test]
fn a_vector_passes_through_a_chain_of_any_length() {
    let factors = repeated(250, "input matrix M#[10, 10] = identity(10) + normal(#, 10, 10) / 50;");
    let chain = format!("M1{}", &repeated(250, " * M#")[5..]);
    for product in
        [format!("{chain} * v"), format!("(({chain})' * M1')' * v"), format!("inv(M9) * {chain} * v")]
    {
        let folder =
            Folder::with_program(&format!("{factors} input vector v[10] = ones(10); output y = {product};"));
        let [planned, written] = ["", "--no-optimize"]
            .map(|mode| folder.matrixc(&format!("run p.mx --engine vm --json {mode}")).json());
        for at in 0..10 {
            let [planned, written] = [&planned, &written].map(|outputs| outputs["y"][at].as_f64().unwrap());
            assert!((planned - written).abs() < 1e-10, "{planned} is not {written}");
        }
        let listing = folder.matrixc("p.mx --optimize");
        let products =
            |ty| listing.printed().lines().filter(|it| it.contains(" * ") && it.ends_with(ty)).count();
        assert!(products("Matrix<10x10>") == 0 && products("Vector<10>") >= 250);
    }
}

#[test]
fn the_c_of_nested_branches_is_as_long_as_they_are_many() {
    let length = |depth: usize| {
        let (opening, closing) = (repeated(depth, "if y < # { y += x;\n"), "}".repeat(depth));
        let folder =
            Folder::with_program(&format!("input scalar x; let y = x; {opening}{closing} output y;"));
        folder.matrixc("build p.mx -o p.c").printed();
        folder.read("p.c").len()
    };
    assert!(length(500) < 6 * length(100));
}

#[test]
fn programs_past_a_limit_are_refused() {
    for (text, cause) in [
        (format!("output y = {}x{};", "(".repeat(400_000), ")".repeat(400_000)), "nested more than"),
        (format!("output y = x{};", " + x".repeat(21_000)), "nested more than"),
        ("let = ;\n".repeat(5000), "1000 error(s)"),
        (format!("let a0 = x; {} print(a60);", repeated(60, "let a# = (a@, a@);")), "too complex"),
        (
            format!("fn f0(t) = t; {}", repeated(6000, "let a# = x + #; fn f#(t) = f@(t) * a#;")),
            "too complex",
        ),
        (format!("{}{}", "while x < 0 {".repeat(201), "}".repeat(201)), "loops are nested more than 200"),
        (
            format!("output y = grad(fn(t) => {} t)(x);", repeated(501, "if t > # then t * t else ")),
            "nest more than 500",
        ),
        (
            format!(
                "fn f(t) = sin(t) * exp(t * t); output y = {}f{}(x);",
                "grad(".repeat(40),
                ")".repeat(40)
            ),
            "this derivative is too large",
        ),
        ("output y = x * ones(100000, 100000);".into(), "not enough memory"),
        (
            "let A = x * ones(1000000000000, 1)[:, 0..0]; output y = svd(A)[1];".into(),
            "its other sizes are too large",
        ),
    ] {
        capped(1024, &text, "run p.mx").fails(1, &["p.mx:", cause]);
    }
}

/// The second derivative alone passes the fixed part of the limit.
#[test]
fn a_longer_program_may_have_larger_derivatives() {
    let power = format!("fn f(t) {{ let s = t; {} return s; }}", "s = s * t;".repeat(15_000));
    let text = format!("{power} output y = grad(grad(f))(x); output z = grad(fn(t) => t * t)(x);");
    capped(2000, &text, "run p.mx --engine vm --no-optimize --json").shows(&["225015000"]);
}

#[test]
fn native_calls_nest_four_million_deep_and_not_without_end() {
    let text = "input int depth; fn f(int n, t) = if n == 0 then t else x + f(n - 1, t); output y = f(depth, x) - depth;";
    capped(2000, text, "run p.mx --in depth=4000000").shows(&["y = 1\n"]);
    capped(2000, text, "run p.mx --in depth=-1").fails(1, &["recursion is too deep"]);
}

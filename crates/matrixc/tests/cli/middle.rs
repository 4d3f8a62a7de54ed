//! Assembly, bytecode, Prolog clauses, rules and passes.

use crate::{Folder, Outcome, contains_all, repository};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

/// The first use sets it up.
pub static SWIPL: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("swi-prolog");
    if !folder.join("swipl").exists() {
        let script = repository().join("crates/matrixc/tests/cli/swipl.sh");
        let setup = Command::new("sh").arg(script).arg(&folder).output().unwrap();
        assert!(
            setup.status.success(),
            "cannot set up SWI-Prolog: {}",
            String::from_utf8_lossy(&setup.stderr)
        );
    }
    folder.join("swipl")
});

const SEVENTEEN: &str = "func sum\npush i64 7\npush i64 10\nadd\nret\nend\ncall sum\nprint\n";

/// With the examples of the manual beside the program.
fn folder(program: &str) -> Folder {
    let folder = Folder::with_program(program);
    for name in ["fold.pl", "strength.pl", "rules.pl"] {
        folder.write(name, std::fs::read(repository().join("examples/extending").join(name)).unwrap());
    }
    folder
}

#[test]
fn a_function_of_constants_becomes_one_constant() {
    let folder = folder("");
    folder.write("p.rr", format!("\u{feff}{}", SEVENTEEN.replace('\n', "\r\n")));
    assert_eq!(folder.matrixc("p.rr --prolog").printed(), "l0 :-\n  const(t0, i64, 17),\n  print(t0).\n");
    folder.matrixc("p.rr --prolog --no-optimize").shows(&["add(t"]);
    let folded = folder.matrixc("p.rr --prolog --no-optimize --pass fold.pl");
    assert!(folded.printed().contains("i64, 17)") && !folded.out.contains("add("));
}

#[test]
fn known_cells_and_slots_need_no_memory() {
    for (case, has_memory) in [
        ("while-nested", false),
        ("call-reads-argument", false),
        ("pointers", false),
        ("dynamic-stack-height", true),
    ] {
        let listing = Outcome::of(&repository(), &format!("tests/cases/rrvm/{case}.rr --optimize"), "");
        assert_eq!(listing.printed().contains("memory_"), has_memory, "{case}");
    }
    let sieve = Outcome::of(&repository(), "run bench/recursion/sieve.rr", "");
    assert_eq!(
        sieve.printed(),
        std::fs::read_to_string(repository().join("bench/recursion/sieve.out")).unwrap()
    );
}

#[test]
fn a_file_of_version_1_still_runs() {
    let run = |file: &str| {
        Outcome::of(&repository(), &format!("run tests/data/{file} --in X=examples/data/X.npy"), "")
    };
    assert_eq!(run("version-1.mxb").printed(), run("version-1.mx").printed());
}

#[test]
fn bytecode_keeps_its_sizes_open_and_its_positions() {
    let folder = folder("input vector x[n];\n\noutput y = sum(log(x)) / n;");
    folder.matrixc("build p.mx -o p.mxb").printed();
    folder.write("p.mx", "");
    folder.write("two.csv", "1\n1\n");
    folder.write("three.csv", "1\n-2\n1\n");
    folder.matrixc("run p.mxb --in x=two.csv").shows(&["y = 0"]);
    folder
        .matrixc("run p.mxb --in x=three.csv")
        .fails(1, &["p.mx:3:16", "log of a negative number", "sum(log(x))"]);
}

#[test]
fn listings_take_the_data_that_the_program_took_and_text_stays_text() {
    let folder = folder(
        "input matrix X[m, n]; input const k = 2; print(\"a # b' \\\" \\\\ é). :- halt(3). %\\n\", X * k);",
    );
    folder.write("X.npy", std::fs::read(repository().join("tests/cases/files/fortran-order.npy")).unwrap());
    let data = "--in X=X.npy --in k=3";
    for (flag, file) in [("--target", "q.rr"), ("--prolog", "q.pl")] {
        folder.write(file, folder.matrixc(&format!("p.mx {flag} {data}")).printed());
        assert_eq!(
            folder.matrixc(&format!("run {file} {data}")).printed(),
            folder.matrixc(&format!("run p.mx {data}")).printed()
        );
        folder.matrixc(&format!("run {file} --in X=X.npy --in k=4")).fails(1, &["compiled for k = 3"]);
    }
    assert_eq!(
        folder.matrixc(&format!("run p.mx {data} --pass fold.pl")).printed(),
        folder.matrixc(&format!("run p.mx {data}")).printed()
    );
}

#[test]
fn swi_prolog_loads_the_clauses_and_the_rules() {
    let folder = folder("");
    folder.write("q.pl", Outcome::of(&repository(), "examples/tuned_filter.mx --prolog", "").printed());
    let built_in = repository().join("crates/optimize/src/rules/rules.pl");
    for (file, goal) in
        [(folder.path().join("q.pl"), "clause(l0, _)"), (built_in, "rule(transpose_twice, _, _, _, _)")]
    {
        let loaded = Command::new(&*SWIPL).args(["-q", "-g", goal, "-t", "halt"]).arg(file).output().unwrap();
        assert!(loaded.status.success() && loaded.stderr.is_empty(), "{loaded:?}");
    }
}

#[test]
fn a_users_rule_fires_where_its_guard_is_proved() {
    let folder = folder(
        "input scalar a in [1, 2]; input scalar b; output x = abs(a); output y = abs(b); output z = log(exp(b));",
    );
    let explained = folder.matrixc("p.mx --rules rules.pl --explain");
    explained.shows(&["`abs(a)` becomes `a`", "'abs_of_positive'", "'log_of_exp'"]);
    assert!(
        !explained.out.contains("`abs(b)`")
            && !folder.matrixc("p.mx --rules rules.pl --explain --strict").printed().contains("log_of_exp")
    );
    folder
        .matrixc("run p.mx --rules rules.pl --in a=1.5 --in b=-800")
        .shows(&["x = 1.5", "y = 800", "z = -800"]);
}

#[test]
fn bad_rules_are_refused() {
    let folder = folder("print(1);");
    for (rule, cause) in [
        ("rounding, transpose(A), A, true", "changes a type"),
        ("rounding, sum(A), A, true", "changes a type"),
        ("rounding, matmul(A, B), matmul(B, A), (square(A), square(B))", "is wrong on f64: for A = "),
        ("exact, add(X, 0), X, true", "-0.0"),
        ("exact, abs(X), X, nonnegative(X)", "-0.0"),
        ("rounding, mul(div(X, 2), 2), X, true", "is wrong on i8"),
        ("exact, add(X, Y), add(Y, X), true", "'mine' loops"),
        ("exact, neg(X), neg(mul(neg(X), -1)), real(X)", "'mine' loops"),
        ("exact, neg(X), Y, true", "does not bind Y"),
        ("exact, frob(X), X, true", "'frob' is no operation"),
        ("exact, neg(X, X), X, true", "takes 1 operands"),
        ("exact, neg(X", "syntax error"),
    ] {
        folder.write("mine.pl", format!("% mine\nrule(mine, {rule}).\n"));
        folder.matrixc("run p.mx --rules mine.pl").fails(1, &["mine.pl:2:", cause]);
    }
}

#[test]
fn passes_chain_and_keep_the_results_and_the_positions() {
    let folder = folder(
        "input scalar x; input int k;\nprint(x * (0.5 + 1.5), x ^ 2, 0.1 * 3, f32(0.1) * f32(3));\nprint(wrapping(k * 8), sqrt(x));",
    );
    let passes = "--pass fold.pl --pass strength.pl --no-optimize --in k=5";
    let listing = folder.matrixc(&format!("p.mx --prolog {passes}"));
    contains_all(listing.printed(), &["lsh(", "add(", "0x3fd3333333333334"]);
    assert!(!listing.out.contains("pow("));
    assert_eq!(
        folder.matrixc(&format!("run p.mx {passes} --in x=3")).printed(),
        folder.matrixc("run p.mx --in k=5 --in x=3").printed()
    );
    folder.matrixc(&format!("run p.mx {passes} --in x=-3")).fails(1, &["p.mx:3:24", "sqrt of a negative"]);
}

#[test]
fn a_bad_pass_is_an_error_that_names_it() {
    let folder = folder("input scalar x = 2; print(x + 1);");
    let copying = "pass([G|Gs]) --> [G], !, pass(Gs).\npass([]) --> [].";
    for (pass, cause) in [
        (
            format!("pass([add(D, i64, A, B)|Gs]) --> [add(D, _, A, B)], !, pass(Gs).\n{copying}"),
            "cannot take",
        ),
        (format!("pass(Gs) --> [const(_, _, _)], !, pass(Gs).\n{copying}"), "is not defined"),
        ("pass(_) --> { fail }.".into(), "gives no list of goals"),
        ("other --> [].".into(), "does not define pass//1"),
        ("pass( --> .".into(), "Syntax error"),
    ] {
        folder.write("mine.pl", pass);
        folder.matrixc("run p.mx --pass mine.pl").fails(1, &["mine.pl", cause]);
    }
}

#[test]
fn the_worked_primitive_has_a_value_a_slope_and_a_range() {
    let folder = folder(
        "input scalar x in [-8, 27] = 8; print(cbrt(-x), grad(cbrt)(x), lowest(cbrt(x)), highest(cbrt(x)));",
    );
    folder.runs("").for_each(|run| run.shows(&["-2 0.0833333 -2 3\n"]));
    folder.write("p.mx", "input scalar x; output y = cbrt(x);");
    folder.matrixc("build p.mx -o p.c").printed();
    contains_all(&String::from_utf8_lossy(&folder.read("p.c")), &["cbrt("]);
}

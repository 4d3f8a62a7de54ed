//! `run`, `check` and `bench`: their streams and exit statuses, imports, and the binding of sizes.

use crate::{ENGINES, Folder, command, contains_all};
use serde_json::json;
use std::io::Read;

#[test]
fn wrong_usage_has_status_2() {
    let folder = Folder::with_program("output x = 1;");
    for arguments in [
        "run",
        "check",
        "--cost",
        "run p.mx --fast",
        "run p.mx --in x",
        "run p.mx --in x=",
        "run p.mx --out x.npy",
        "run p.mx --size n=-1",
        "run p.mx --threads 0",
        "run p.mx --engine gpu",
        "p.mx --no-optimize --opt-cse",
    ] {
        folder.matrixc(arguments).fails(2, &["--help"]);
    }
    folder.matrixc("rnu p.mx").fails(2, &["unexpected argument 'p.mx'", "start with one of run, check"]);
}

#[test]
fn an_unreadable_program_has_status_1() {
    let folder = Folder::with_program("");
    folder.write("binary.mx", [0x93, 0, 0xff]);
    for name in ["absent.mx", ".", "binary.mx"] {
        folder.matrixc(&format!("run {name}")).fails(1, &["cannot read", name]);
    }
    assert_eq!(folder.matrixc("run p.mx").printed(), "");
}

#[test]
fn check_reports_every_file_and_runs_none() {
    let folder = Folder::with_program("scalar unused; print(1);");
    let outcome = folder.matrixc("check p.mx");
    assert_eq!(outcome.printed(), "");
    contains_all(&outcome.err, &["p.mx:1:8: warning", "never read"]);
    assert!(!outcome.err.contains('\x1b'), "a pipe gets no colour");
    folder.write("a.mx", "print(x);");
    folder.write("b.bagl", "1 + true");
    folder.matrixc("check a.mx p.mx b.bagl").fails(1, &["a.mx:1:7", "b.bagl:1"]);
}

#[test]
fn json_keeps_every_digit_and_moves_print_aside() {
    let folder = Folder::with_program(
        r#"print("hello"); output third = 1 / 3; output odd = {inf, -inf, inf - inf}; output flag = 1 < 2;
           int big = 9007199254740993; output big; output word = "a\"b"; output M = {{1, 2}};"#,
    );
    for outcome in folder.runs("--json") {
        let expected = json!({"third": 1.0 / 3.0, "odd": ["inf", "-inf", "nan"], "flag": true,
            "big": 9007199254740993i64, "word": "a\"b", "M": [[1.0, 2.0]]});
        assert_eq!((outcome.json(), &*outcome.err), (expected, "hello\n"));
    }
}

#[test]
fn a_closed_pipe_ends_an_endless_printer_quietly() {
    let folder = Folder::with_program("while true { print(1); }");
    for engine in ENGINES {
        let mut child = command(folder.path(), &format!("run p.mx {engine}")).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    }
}

#[test]
fn a_closed_pipe_does_not_lose_the_files() {
    let folder = Folder::with_program("for i in 0..100000 { print(i); } output x = 1;");
    let mut child = command(folder.path(), "run p.mx --out x=x.npy").spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
    assert!(folder.read("x.npy").ends_with(&1f64.to_ne_bytes()));
}

#[test]
fn bench_reports_runs_or_lines() {
    let folder =
        Folder::with_program("input const n;\nlet A = normal(1, n, n);\nprint(A);\noutput B = A * A;");
    let report = folder.matrixc("bench p.mx --in n=20 --json").json();
    assert!(report["compile_seconds"].is_f64() && report["run_seconds"].as_array().unwrap().len() >= 3);
    folder.matrixc("bench p.mx --in n=20 --engine vm").shows(&["compile", "p.mx:4", "output B = A * A;"]);
    // Native code is sampled, so no line is sure to be seen.
    folder.matrixc("bench p.mx --in n=20").shows(&["compile", "share"]);
}

#[test]
fn imports_are_relative_to_their_file_and_read_once() {
    let folder = Folder::with_program(r#"import "lib/a.mx"; import "lib/b.mx"; output x = a(1) + b(1);"#);
    folder.write("lib/a.mx", r#"import "../lib/b.mx"; fn a(x) = 10 * b(x);"#);
    folder.write("lib/b.mx", "fn b(x) = x + 1;");
    assert_eq!(folder.matrixc("run p.mx").printed(), "x = 22\n");
    folder.write("lib/b.mx", r#"import "../p.mx";"#);
    folder.matrixc("run p.mx").fails(1, &["b.mx:1:1", "cycle"]);
    folder.write("lib/b.mx", r#"import "absent.mx";"#);
    folder.matrixc("run p.mx").fails(1, &["b.mx:1:1", "cannot read", "absent.mx"]);
}

#[test]
fn numbers_are_read_as_their_input_declares() {
    let folder = Folder::with_program(
        "input scalar s; input int k = 2; input bool b = false; output s; output k; output b;",
    );
    let outputs = folder.matrixc("run p.mx --in s=-1e-3 --in k=9007199254740993 --in b=true --json").json();
    assert_eq!(outputs, json!({"s": -1e-3, "k": 9007199254740993i64, "b": true}));
    assert_eq!(folder.matrixc("run p.mx --in s=-0").printed(), "s = -0\nk = 2\nb = false\n");
    folder.matrixc("run p.mx --in s=1 --in k=2.5").fails(1, &["input 'k'", "2.5"]);
    folder.matrixc("run p.mx --in s=1 --in b=2").fails(1, &["input 'b'", "2"]);
    folder.matrixc("run p.mx --in s=1,5").fails(1, &["input 's'", "'1,5' is not a number"]);
    folder.matrixc("run p.mx --in t=1").fails(1, &["no input named 't'", "'s', 'k', 'b'"]);
    folder.matrixc("run p.mx").fails(1, &["p.mx:1:", "input 's' is missing"]);
}

#[test]
fn sizes_that_cannot_be_are_refused_before_the_run() {
    for (statement, size, fragment) in [
        ("output z = zeros(n - 2);", 1u64, "negative"),
        ("output z = ones(n)[1..4];", 3, "slice 1..4"),
        ("output z = reshape(ones(n), 2, 2);", 5, "cannot reshape"),
        ("output z = zeros(n, n, n);", 1 << 40, "memory"),
    ] {
        let folder = Folder::with_program(&format!("input const n; print(1);\n{statement}"));
        let outcome = folder.matrixc(&format!("run p.mx --in n={size}"));
        outcome.fails(1, &["p.mx:2:", fragment, &format!("n = {size}")]);
        assert_eq!(outcome.out, "");
    }
}

#[test]
fn defaults_give_sizes_and_must_fit_the_others() {
    let folder = Folder::with_program("input vector x[n + 1] = {1, 2, 3};\noutput z = ones(n) * sum(x);");
    assert_eq!(folder.matrixc("run p.mx --json").json(), json!({"z": [6.0, 6.0]}));
    folder.matrixc("run p.mx --size n=5").fails(1, &["input 'x'", "default", "3 != 6"]);
    folder.matrixc("run p.mx --size k=5").fails(1, &["no dimension named 'k'"]);
}

#[test]
fn check_finds_the_errors_of_bound_sizes_unless_a_guess_may_cause_them() {
    for (text, message) in [
        ("vector v[3]; print(v[1..5]);", "p.mx:1:22"),
        ("input const n = 3; vector v[n]; print(v[1..5]);", "slice 1..5 is out of range"),
        ("input vector x[m]; print(x[0..500]); vector v[3]; print(v[1..5]);", "slice 1..5 is out of range"),
        ("input matrix X[m, 3]; print(X[:, 1..5]);", "slice 1..5 is out of range"),
        ("input vector x[m]; input const n = 1; print(ones(m - 200, n - 2));", "here it is -1\n"),
        (
            "input vector v[n]; fn f(scalar x) = if x > 0 then grad(f)(x - 1) else x; print(f(v[0]));",
            "derivative",
        ),
    ] {
        for command in ["check p.mx", "p.mx --check"] {
            Folder::with_program(text).matrixc(command).fails(1, &[message]);
        }
    }
    for text in ["print(v[0..500]);", "print(ones(n - 200));", "print(v[n - 101..n]);"] {
        Folder::with_program(&format!("input vector v[n]; {text}")).matrixc("check p.mx").printed();
    }
}

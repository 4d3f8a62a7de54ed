//! Exported C is compiled without warnings, run under the sanitizers and compared with the stack machine.

use crate::{Outcome, repository};
use serde_json::Value;
use std::fs::{read_to_string, write};
use std::path::Path;
use std::process::Command;

const FLAGS: &str =
    "-std=c99 -pedantic -Wall -Wextra -Werror -O1 -fsanitize=address,undefined -fno-sanitize-recover=all";

fn numbers(value: &Value) -> Vec<f64> {
    value
        .as_array()
        .map_or_else(|| vec![value.as_f64().unwrap()], |list| list.iter().flat_map(numbers).collect())
}

/// Calls the exported function with `seed`, and returns the status's message and the outputs, which have these lengths.
fn run_exported(
    folder: &Path,
    seed: i64,
    length_of: &dyn Fn(&str) -> usize,
) -> (String, Vec<(String, Vec<f64>)>) {
    let header = read_to_string(folder.join("model.h")).unwrap();
    let outputs: Vec<(&str, &str)> =
        header.lines().filter_map(|line| line.trim().split(',').next()?.split_once(" *out_")).collect();
    let each = |line: &dyn Fn(&str, &str, usize) -> String| -> String {
        outputs.iter().map(|(ty, name)| line(ty, name, length_of(name))).collect()
    };
    let declare = each(&|ty, name, length| format!("static {ty} out_{name}[{length}];\n"));
    let pass = each(&|_, name, _| format!("out_{name}, "));
    let show = each(&|_, name, length| {
        format!(
            "for (int k = 0; k < {length}; k++) printf(\"%.17g \", (double)out_{name}[k]);\nputs(\"\");\n"
        )
    });
    let main = format!(
        "#include \"model.h\"\n#include <stdio.h>\n{declare}static double workspace[MODEL_WORKSPACE_BYTES / 8];\n\
         int main(void) {{\nputs(model_message(model_run({seed}, {pass}workspace)));\n{show}return 0;\n}}\n"
    );
    write(folder.join("main.c"), main).unwrap();
    let built = Command::new("cc")
        .current_dir(folder)
        .args(FLAGS.split(' '))
        .args(["main.c", "model.c", "-lm"])
        .output()
        .unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let ran = Command::new(folder.join("a.out")).env("ASAN_OPTIONS", "detect_leaks=0").output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    let text = String::from_utf8(ran.stdout).unwrap();
    let rows =
        text.lines().skip(1).map(|line| line.split_whitespace().map(|it| it.parse().unwrap()).collect());
    (
        text.lines().next().unwrap().into(),
        outputs.iter().map(|(_, name)| name.to_string()).zip(rows).collect(),
    )
}

fn folder_with(program: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("model.mx"), program).unwrap();
    folder
}

#[test]
fn exported_programs_agree_with_the_stack_machine() {
    for entry in repository().join("tests/export").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let folder = folder_with(&read_to_string(&path).unwrap());
        let expected = Outcome::of(folder.path(), "run model.mx --engine vm --in seed=3 --json", "").json();
        for mode in ["", "--no-optimize"] {
            Outcome::of(folder.path(), &format!("build model.mx -o model.c {mode}"), "").printed();
            let (message, outputs) = run_exported(folder.path(), 3, &|name| numbers(&expected[name]).len());
            assert_eq!(
                (&*message, outputs.len()),
                ("no error", expected.as_object().unwrap().len()),
                "{path:?}"
            );
            for (name, actual) in outputs {
                let wanted = numbers(&expected[&name]);
                let size = wanted.iter().fold(1f64, |size, number| size.max(number.abs()));
                let wrong =
                    wanted.iter().zip(&actual).position(|(a, b)| b.is_nan() || (a - b).abs() > 1e-9 * size);
                assert_eq!(wrong.map(|at| (at, wanted[at], actual[at])), None, "{name} in {path:?} {mode}");
            }
        }
    }
}

#[test]
fn a_run_time_error_is_a_status_with_its_line() {
    let endless = "fn f(scalar a) { scalar x = a; while x > -seed { x = sin(x) * a; } return x; } output r = grad(f)(1);";
    for (statement, message) in [
        ("output r = {1, 2}[seed];", "an index is out of range"),
        ("output r = log(1 - seed);", "log of a negative number"),
        ("output r = sum(inv(seed * ones(20, 20)));", "the matrix is singular"),
        (
            "let B = round(9 * normal(seed + 7, 30, 29)); output r = sum(inv(B * B[:, permutation(1, 29)]'));",
            "singular",
        ),
        ("let B = round(9 * normal(seed - 1, 30, 29)); output r = sum((B * B') \\ ones(30));", "singular"),
        ("output r = (seed ^ 39) * seed;", "integer overflow"),
        ("assert(seed < 0, \"a \\\"quote\\\" */ %s\"); output r = 1;", "a \"quote\" */ %s"),
        ("vector v[99] in [0, 1] = seed * ones(99); output r = sum(v);", "'v' is not as it is declared"),
        (endless, "the tape is full"),
    ] {
        let folder = folder_with(&format!("input int seed;\n{statement}"));
        Outcome::of(folder.path(), "build model.mx -o model.c", "").printed();
        let (status, _) = run_exported(folder.path(), 3, &|_| 1);
        assert!(status.starts_with("line 2: ") && status.contains(message), "{statement}: {status}");
    }
}

#[test]
fn what_c_cannot_do_is_refused_and_nothing_is_written() {
    for (program, fragments) in [
        (
            "input int n;\nfn f(int k) = if k < 1 then 1 else k * f(k - 1);\noutput r = f(n);",
            ["model.mx:2:", "recursion"],
        ),
        (
            "input int n;\nlet f = if n > 0 then (fn(scalar x) => x + n) else (fn(scalar x) => x * n);\noutput r = f(2);",
            ["model.mx:2:", "chosen"],
        ),
        ("input vector x[n];\noutput r = sum(x);", ["model.mx:1:", "'n'"]),
    ] {
        let folder = folder_with(program);
        Outcome::of(folder.path(), "build model.mx -o model.c", "").fails(1, &fragments);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

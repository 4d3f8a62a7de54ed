//! Runs every file that has an expectation beside it, on both engines, optimized, strict and not,
//! and again after a round trip through assembly, Prolog and bytecode.
//!
//! - `NAME.out` is the exact standard output.
//! - `NAME.json` holds outputs, to a relative 1e-8.
//! - `NAME.err` means exit status 1, with each of its lines on standard error in any letter case.
//!
//! A program's `// Run: matrixc ...` comment gives its arguments. A data file goes through `echo.mx`,
//! or through `echo_vector.mx` if its name starts with `vector`.

use crate::{ENGINES, Outcome, repository};
use serde_json::Value;
use std::fs::read_to_string;
use std::path::Path;

const EXPECTATIONS: [&str; 3] = ["out", "json", "err"];

#[test]
fn classic_matrixlang() {
    run_folder("tests/cases/matrixlang");
}

#[test]
fn language() {
    run_folder("tests/cases/language");
}

#[test]
fn bagl() {
    run_folder("tests/cases/bagl");
}

#[test]
fn rrvm() {
    run_folder("tests/cases/rrvm");
}

#[test]
fn data_files() {
    run_folder("tests/cases/files");
}

#[test]
fn examples() {
    run_folder("examples");
}

fn run_folder(folder: &str) {
    let (mut count, mut faults) = (0, Vec::new());
    for entry in repository().join(folder).read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() && !EXPECTATIONS.iter().any(|kind| path.extension().unwrap() == *kind) {
            let case = format!("{folder}/{}", path.file_name().unwrap().display());
            faults.extend(run_case(&case, &path).err().map(|fault| format!("{case}: {fault}")));
            count += 1;
        }
    }
    assert!(count > 0 && faults.is_empty(), "{} of {count} failed:\n{}", faults.len(), faults.join("\n"));
}

fn run_case(case: &str, path: &Path) -> Result<(), String> {
    let expectation =
        EXPECTATIONS.iter().find_map(|&kind| Some((kind, read_to_string(path.with_extension(kind)).ok()?)));
    let (kind, expected) = expectation.ok_or("it has no expectation")?;
    let arguments = arguments_for(case, path) + if kind == "json" { " --json" } else { "" };
    for engine in ENGINES {
        let modes = ["", "--strict", "--no-optimize"];
        let outcomes =
            modes.map(|mode| Outcome::of(&repository(), &format!("{arguments} {engine} {mode}"), ""));
        if let Some(wrong) = outcomes.iter().find(|outcome| !meets(outcome, kind, &expected, case)) {
            return Err(format!("{wrong:?}"));
        }
        let [_, strict, plain] = outcomes;
        if strict.out != plain.out {
            return Err(format!("{engine} --strict printed\n{}but --no-optimize\n{}", strict.out, plain.out));
        }
    }
    let (command, options) = arguments.split_at(arguments.find(" --").unwrap_or(arguments.len()));
    if !command.ends_with(path.file_name().unwrap().to_str().unwrap()) {
        return Ok(());
    }
    let (folder, compiling) = (tempfile::tempdir().unwrap(), options.replace("--json", ""));
    for (name, flag) in [("p.rr", "--target"), ("p.pl", "--prolog"), ("p.mxb", "")] {
        let copy = folder.path().join(name);
        let saving = if flag.is_empty() {
            format!("build {case} -o {}", copy.display())
        } else {
            format!("{case} {flag} {compiling}")
        };
        let mut outcome = Outcome::of(&repository(), &saving, "");
        if outcome.status == Some(0) {
            if !flag.is_empty() {
                std::fs::write(&copy, &outcome.out).unwrap();
            }
            outcome = Outcome::of(&repository(), &format!("run {} {options}", copy.display()), "");
        }
        if !meets(&outcome, kind, &expected, case) {
            return Err(format!("through {name}: {outcome:?}"));
        }
    }
    Ok(())
}

fn arguments_for(case: &str, path: &Path) -> String {
    if !["mx", "ml", "bagl", "rr"].iter().any(|program| path.extension().unwrap() == *program) {
        let echo = if case.contains("/vector") { "echo_vector" } else { "echo" };
        return format!("run tests/cases/{echo}.mx --in X={case}");
    }
    let text = read_to_string(path).unwrap();
    text.lines()
        .find_map(|line| line.strip_prefix("// Run: matrixc "))
        .map_or(format!("run {case}"), String::from)
}

fn meets(outcome: &Outcome, kind: &str, expected: &str, case: &str) -> bool {
    match (kind, outcome.status) {
        ("out", Some(0)) => outcome.out == expected,
        ("json", Some(0)) => {
            let got: Value = serde_json::from_str(&outcome.out).unwrap_or_default();
            let wanted: serde_json::Map<String, Value> = serde_json::from_str(expected).unwrap();
            wanted.iter().all(|(name, wanted)| agrees(&got[name], wanted, 1e-8 * largest(wanted)))
        }
        ("err", Some(1)) => {
            // The file's name must not pass for the message.
            let message = outcome.err.replace(case, "").to_lowercase();
            expected.lines().all(|fragment| message.contains(&fragment.to_lowercase()))
        }
        _ => false,
    }
}

fn largest(value: &Value) -> f64 {
    match value {
        Value::Array(items) => items.iter().map(largest).fold(0.0, f64::max),
        _ => value.as_f64().map_or(0.0, f64::abs),
    }
}

fn agrees(got: &Value, wanted: &Value, slack: f64) -> bool {
    match (got, wanted, got.as_f64().zip(wanted.as_f64())) {
        (Value::Array(got), Value::Array(wanted), _) => {
            got.len() == wanted.len()
                && got.iter().zip(wanted).all(|(got, wanted)| agrees(got, wanted, slack))
        }
        (.., Some((got, wanted))) => (got - wanted).abs() <= if slack > 0.0 { slack } else { 1e-12 },
        _ => got == wanted,
    }
}

//! Code that is cut, altered or ill-typed is refused or runs, and never brings the process down.

use crate::{Dice, outcome, trials};
use matrixlang::{CodeFormat, Engine, Inputs, Options, Passes, Program};
use std::path::Path;

fn assemble(text: &str) -> Result<Program, matrixlang::Error> {
    Program::from_code("p.rr", text.replace("; ", "\n").as_bytes(), CodeFormat::Assembly)
}

#[test]
fn every_cut_and_every_changed_byte_of_bytecode_is_an_error() {
    let bytes = assemble("push i64 7; print").unwrap().bytecode().unwrap();
    let refusal =
        |bytes: &[u8]| Program::from_code("p.mxb", bytes, CodeFormat::Bytecode).err().unwrap().to_string();
    for at in 0..bytes.len() {
        assert!(refusal(&bytes[..at]).contains("cut short"));
        let mut changed = bytes.clone();
        changed[at] ^= 2;
        assert!(refusal(&changed).contains(if (4..8).contains(&at) { "newer" } else { "cannot load" }));
    }
}

#[test]
fn what_types_cannot_rule_out_is_checked_in_the_run() {
    let function = "FUNCTION f x f64 -> f64; LOAD_SCALAR x; END";
    for (text, fault) in [
        (format!("{function}; CLOSURE f takes(0); ONES 9 9; CALL_CLOSURE takes(2) -> i64; print"), "this closure"),
        ("PUSH_CLOSURE 0; CALL_CLOSURE takes(1) -> i64; print".into(), "this closure"),
        ("TAPE_EMPTY; PUSH_INT 1; TAPE_PUSH takes(2); TAPE_POP -> tape vector(f64, 999); PRINT_VALUE \"v\"".into(), "other types"),
        ("PUSH_SCALAR 99; ONES 21 20; MATSCALE; INVERT lu; PRINT_VALUE \"A\"".into(), "not the result of a factorization"),
        ("func f; call f; end; call f".into(), "call stack overflow"),
        ("func f; call g; end; func g; call f; end; call f".into(), "call stack overflow"),
        ("l:; push i64 1; while l; push i64 1; end".into(), "stack overflow"),
        ("refer".into(), "pointer stack underflow"),
    ] {
        for engine in [Engine::Native, Engine::Vm] {
            let (_, error) = outcome(&assemble(&text).unwrap(), &Options { engine, ..Options::default() });
            assert!(error.as_ref().is_some_and(|error| error.contains(fault)), "{text}: {error:?}");
        }
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, expected) in [
        ("push i64 1; ; push i65 1", "3:1: error [semantic] unknown type 'i65'"),
        ("push i64 08", "bad immediate '08'"),
        ("push i64", "wrong operand count"),
        ("push i64 1; if", "2:1: error [semantic] unbalanced blocks"),
        ("ret", "'ret' outside a function"),
        ("a:; a:", "'a' is defined twice"),
        ("push i64 1; while a; end", "undefined label 'a'"),
        (
            "ONES 2 3; ONES 2 3; MATMUL",
            "3:1: error [semantic] type mismatch: matmul cannot take (Matrix<2x3>, Matrix<2x3>)",
        ),
        ("MATNEG", "stack underflow"),
        ("LOAD_SCALAR x", "'x' is not set"),
        (&"push i64 1; if; ".repeat(30_000), "nest more than"),
    ] {
        let error = assemble(text).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

/// Puts a word or a line of the text in the place of another.
fn mutated(text: &str, dice: &mut Dice) -> String {
    let separators: &[char] = dice.pick(&[&['\n'][..], &['\n', ' ', '(', ',', ')']]);
    let mut parts: Vec<&str> = text.split_inclusive(separators).collect();
    let (at, other) = (dice.below(parts.len()), dice.pick(&parts));
    let ending = parts[at].trim_start_matches(|letter| !separators.contains(&letter));
    let replacement = other.trim_end_matches(separators).to_owned() + ending;
    parts[at] = &replacement;
    parts.concat()
}

#[test]
fn mutated_listings_are_refused_or_compile() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases/language");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let (mut accepted, mut refused) = (0, 0);
    for path in paths.iter().filter(|path| path.extension().is_some_and(|it| it == "mx")) {
        let Ok(program) = Program::load(path) else { continue };
        let Ok(bound) = program.sketch(&Inputs::new()) else { continue };
        let plan = bound.optimize(&Options { passes: Passes::NONE, ..Options::default() });
        for (text, format) in
            [(plan.assembly(), CodeFormat::Assembly), (program.prolog(), CodeFormat::Prolog)]
        {
            for seed in 0..trials(4) {
                let text = mutated(&text, &mut Dice(seed));
                let compile = || {
                    Program::from_code("p", text.as_bytes(), format)?
                        .sketch(&Inputs::new())?
                        .optimize(&Options::default())
                        .compile()
                };
                let compiled = std::panic::catch_unwind(compile).unwrap_or_else(|_| panic!("on:\n{text}"));
                *if compiled.is_ok() { &mut accepted } else { &mut refused } += 1;
            }
        }
    }
    assert!(accepted > 20 && refused > 20, "{accepted} accepted, {refused} refused");
}

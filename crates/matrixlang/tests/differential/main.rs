//! Random programs must give the same results on both engines, optimized or not.
//!
//! `MATRIXLANG_SEEDS=1000..5000` picks other programs. With `--nocapture`, each seed is shown before
//! it runs, which finds the program behind a crash.

mod generator;
mod oracle;
mod shrink;
mod statements;
mod templates;

use oracle::{Kind, first_fault};
use std::ops::Range;

const DEFAULT_SEEDS: Range<u64> = 0..300;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("MATRIXLANG_SEEDS") else { return DEFAULT_SEEDS };
    let bounds = range.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    bounds.expect("MATRIXLANG_SEEDS is a range such as 0..1000")
}

#[test]
fn every_mode_agrees_with_the_text_as_written() {
    let mut failed = Vec::new();
    for seed in seeds() {
        eprint!("{seed} ");
        let text = generator::program(seed);
        if oracle::is_too_slow(&text) {
            continue;
        }
        let Some(fault) = first_fault(&text) else { continue };
        failed.push(seed);
        // Dropping any declaration gets a program rejected, so that cannot guide the shrinking.
        let is_same = |text: &str| first_fault(text).is_some_and(|other| other.place == fault.place);
        let small = if fault.place.2 == Kind::Rejected { text } else { shrink::shrink(&text, is_same) };
        let fault = first_fault(&small).unwrap_or(fault);
        println!("\n// seed {seed}, {:?}: {}\n{small}\n", fault.place, fault.detail);
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

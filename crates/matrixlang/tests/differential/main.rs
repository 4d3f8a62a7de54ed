//! Random programs must give the same results on both engines, optimized or not.
//!
//! `MATRIXLANG_SEEDS=1000..5000` picks other programs. With `--nocapture`, each seed is shown before
//! it runs, which finds the program behind a crash.

mod generator;
mod oracle;
mod shrink;
mod statements;
mod templates;

use oracle::{Kind, compare};
use std::ops::Range;

const DEFAULT_SEEDS: Range<u64> = 0..300;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("MATRIXLANG_SEEDS") else { return DEFAULT_SEEDS };
    let bounds = range.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    bounds.expect("MATRIXLANG_SEEDS is a range such as 0..1000")
}

#[test]
fn every_mode_agrees_with_the_text_as_written() {
    let (mut failed, mut compared) = (Vec::new(), 0);
    for seed in seeds() {
        eprint!("{seed} ");
        let text = generator::program(seed);
        if oracle::is_too_slow(&text) {
            continue;
        }
        let Err(fault) = compare(&text).map(|outputs| compared += outputs) else { continue };
        failed.push(seed);
        // Dropping any declaration gets a program rejected, so that cannot guide the shrinking.
        let is_same = |text: &str| compare(text).is_err_and(|other| other.place == fault.place);
        let small = if fault.place.2 == Kind::Rejected { text } else { shrink::shrink(&text, is_same) };
        let fault = compare(&small).err().unwrap_or(fault);
        println!("\n// seed {seed}, {:?}: {}\n{small}\n", fault.place, fault.detail);
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    println!("{compared} outputs agree");
    assert!(compared > seeds().count() / 2, "too few programs ran to their end");
}

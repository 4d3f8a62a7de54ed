//! Random programs must give the same results on every engine, optimized or not. See `docs/testing.md`.
//!
//! `MATRIXLANG_SEEDS=1000..5000` picks other programs. With `--nocapture`, each seed is shown before
//! it runs, which finds the program behind a crash. A range of one seed also shows its text.

mod bound;
mod case;
mod exported;
mod generator;
mod oracle;
mod shrink;
mod work;

use case::Case;
use oracle::{Kind, Tally, compare};
use std::ops::Range;

const DEFAULT_SEEDS: Range<u64> = 0..300;
/// One program in so many also runs as C, since most C compilers take ten times as long as all the rest.
const DEFAULT_C_EVERY: u64 = 6;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("MATRIXLANG_SEEDS") else { return DEFAULT_SEEDS };
    let bounds = range.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    bounds.expect("MATRIXLANG_SEEDS is a range such as 0..1000")
}

#[test]
fn every_mode_agrees_with_the_text_as_written() {
    let mut tally = Tally::new();
    let c_every = std::env::var("MATRIXLANG_C_EVERY").map_or(DEFAULT_C_EVERY, |step| step.parse().unwrap());
    for seed in seeds() {
        eprint!("{seed} ");
        matrixlang::with_deep_stack(|| {
            let case = Case::of(seed, seed % c_every == 0);
            if seeds().count() == 1 {
                println!("{}", case.text);
            }
            let Err(fault) = compare(&case, &mut tally) else { return };
            println!("\n// seed {seed}, before shrinking: {fault}");
            let fault_in = |text: &str| compare(&case.with_text(text), &mut Tally::new()).err();
            let is_same = |text: &str| {
                case::ends_soon(text) && fault_in(text).is_some_and(|other| other.is_like(&fault))
            };
            // Dropping any declaration gets a program rejected, so that cannot guide the shrinking.
            let is_rejected = fault.kind == Kind::Rejected;
            let small = if is_rejected { case.text.clone() } else { shrink::shrink(&case.text, is_same) };
            panic!(
                "\n// seed {seed}, {:?}\n// {}\n{small}\n",
                case.settings,
                fault_in(&small).unwrap_or(fault)
            );
        });
    }
    println!("\n{tally:#?}");
    let [ended, judged] = [oracle::ENDED, oracle::JUDGED].map(|count| tally.get(count).copied().unwrap_or(0));
    assert!(
        seeds().count() < 100 || judged.min(ended) > seeds().count() * 3 / 4,
        "too few programs were judged"
    );
}

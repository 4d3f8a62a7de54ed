//! What the fuzz targets do with their bytes, and where they start from.
//!
//! Any bytes must give a result or an error: a target fails by panicking, hanging or filling memory.
//! Built without `cargo fuzz`, a target replays the files that it is given.

mod compile;
mod data;
mod mutate;
mod parse;
mod seeds;

pub use mutate::edit;

use matrixlang::{CodeFormat, Notation};
use std::path::Path;

pub struct Target {
    name: &'static str,
    test: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
}

pub const MATRIXLANG_PARSER: Target = Target {
    name: "matrixlang_parser",
    test: |bytes| parse::parse(bytes, Notation::MatrixLang),
    seeds: || seeds::files(&["mx", "ml"]),
};
pub const BAGL_PARSER: Target = Target {
    name: "bagl_parser",
    test: |bytes| parse::parse(bytes, Notation::Bagl),
    seeds: || seeds::files(&["bagl"]),
};
pub const CHECKER: Target =
    Target { name: "checker", test: compile::source, seeds: || seeds::files(&["mx", "ml", "bagl"]) };
pub const ASSEMBLY: Target = Target {
    name: "assembly",
    test: |bytes| compile::code(bytes, CodeFormat::Assembly),
    seeds: seeds::assembly,
};
pub const BYTECODE: Target = Target { name: "bytecode", test: compile::bytecode, seeds: seeds::bytecode };
pub const PROLOG: Target = Target { name: "prolog", test: compile::prolog, seeds: seeds::prolog };
pub const DATA: Target = Target { name: "data", test: data::read, seeds: seeds::data };

impl Target {
    pub fn test(&self, bytes: &[u8]) {
        matrixlang::with_deep_stack(|| (self.test)(bytes));
    }

    /// Fills the folder that `cargo fuzz` takes as the corpus, unless an earlier run has.
    pub fn sow(&self) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(self.name);
        std::fs::create_dir_all(&folder).unwrap();
        if folder.read_dir().unwrap().next().is_none() {
            for (number, seed) in (self.seeds)().iter().enumerate() {
                std::fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
            }
        }
    }
}

/// The `main` of a target.
#[macro_export]
macro_rules! entry {
    ($target:expr) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(init: $target.sow(), |bytes: &[u8]| $target.test(bytes));

        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], length: usize, longest: usize, seed: u32| {
            match $crate::edit(&bytes[..length], seed).filter(|edited| edited.len() <= longest) {
                Some(edited) => {
                    bytes[..edited.len()].copy_from_slice(&edited);
                    edited.len()
                }
                None => libfuzzer_sys::fuzzer_mutate(bytes, length, longest),
            }
        });

        #[cfg(not(fuzzing))]
        fn main() {
            std::env::args_os().skip(1).for_each(|path| $target.test(&std::fs::read(path).unwrap()));
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    /// So that no change to a format can leave a target with nothing but refusals to try.
    #[test]
    fn every_target_has_seeds_and_passes_on_them() {
        for target in [MATRIXLANG_PARSER, BAGL_PARSER, CHECKER, ASSEMBLY, BYTECODE, PROLOG, DATA] {
            let seeds = (target.seeds)();
            assert!(seeds.len() >= 10, "{} has {} seeds", target.name, seeds.len());
            seeds.iter().step_by(seeds.len() / 10).for_each(|seed| target.test(seed));
        }
        let sealed = compile::sealed(&seeds::bytecode()[0]);
        matrixlang::Program::from_code("seed", &sealed, CodeFormat::Bytecode).unwrap();
    }
}

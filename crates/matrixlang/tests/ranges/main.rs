//! Ranges and integers, from the text of a program to its results.

mod integers;
mod products;
mod proofs;
mod soundness;

use matrixlang::{Engine, Error, Inputs, Notation, Options, Outputs, Passes, Program};

fn program(text: &str) -> Result<Program, Error> {
    Program::from_text("test.mx", text, Notation::MatrixLang)
}

fn run(text: &str, inputs: &Inputs, options: &Options) -> Result<Outputs, Error> {
    program(text)?.compile(inputs, options)?.run(inputs, &mut std::io::sink())
}

fn explain(text: &str, inputs: &Inputs, options: &Options) -> String {
    program(text).unwrap().sketch(inputs).unwrap().optimize(options).explain()
}

/// Both engines: as written, strict and optimized.
fn every_mode() -> impl Iterator<Item = Options> {
    let modes = [(Passes::NONE, false), (Passes::ALL, true), (Passes::ALL, false)];
    [Engine::Vm, Engine::Native].into_iter().flat_map(move |engine| {
        modes.map(|(passes, strict)| Options { engine, passes, strict, ..Options::default() })
    })
}

/// A xorshift generator.
struct Dice(u64);

impl Dice {
    fn new(seed: u64) -> Dice {
        Dice(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1)
    }

    fn below(&mut self, count: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 11) as usize % count
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

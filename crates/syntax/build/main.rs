//! Turns the files in `grammar/` into static tables, so that nothing is built at start-up.

mod automaton;
mod parser;
mod scanner;

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // The grammar files are compiled into this script, so a change to either rebuilds and reruns it.
    println!("cargo::rerun-if-changed=build");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let tokens = scanner::read_rules(include_str!("../grammar/tokens.l"));
    let (scanner, rules) = scanner::generate(&tokens);
    let (parser, automaton) = parser::generate(include_str!("../grammar/matrixlang.y"), &tokens);
    let files =
        [("scanner.rs", scanner), ("rules.rs", rules), ("parser.rs", parser), ("automaton.rs", automaton)];
    files.into_iter().try_for_each(|(name, code)| fs::write(out.join(name), code))
}

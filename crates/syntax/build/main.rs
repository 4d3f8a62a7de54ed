//! Turns the files in `grammar/` into static tables, so that nothing is built at start-up.

mod parser;
mod scanner;

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // The grammar files are compiled into this script, so a change to either rebuilds and reruns it.
    println!("cargo::rerun-if-changed=build");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let tokens = scanner::read_rules(include_str!("../grammar/tokens.l"));
    fs::write(out.join("scanner.rs"), scanner::generate(&tokens))?;
    fs::write(out.join("parser.rs"), parser::generate(include_str!("../grammar/matrixlang.y"), &tokens))
}

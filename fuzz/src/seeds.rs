//! First inputs, made from the repository's own programs and data so that no corpus is kept.

use crate::compile::BYTECODE_HEADER_BYTES;
use matrixlang::files::write;
use matrixlang::{Engine, Inputs, Notation, Options, Passes, Program};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// As `-max_len` in `fuzz/run`, which would cut longer ones short.
const LONGEST: usize = 4096;

fn paths(extensions: &[&str]) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let entries =
        ["tests", "examples", "bench"].map(|folder| WalkDir::new(root.join(folder)).sort_by_file_name());
    let all = entries.into_iter().flatten().map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted)))
        .collect()
}

fn short(seeds: impl Iterator<Item = impl Into<Vec<u8>>>) -> Vec<Vec<u8>> {
    seeds.map(Into::into).filter(|seed| seed.len() <= LONGEST).collect()
}

pub fn files(extensions: &[&str]) -> Vec<Vec<u8>> {
    short(paths(extensions).iter().map(|path| std::fs::read(path).unwrap()))
}

fn programs() -> impl Iterator<Item = Program> {
    paths(&["mx", "ml", "bagl", "rr"]).into_iter().filter_map(|path| Program::load(path).ok())
}

pub fn assembly() -> Vec<Vec<u8>> {
    let listings = programs().filter_map(|program| {
        let options = Options { passes: Passes::NONE, ..Options::default() };
        Some(program.sketch(&Inputs::new()).ok()?.optimize(&options).assembly())
    });
    [files(&["rr"]), short(listings)].concat()
}

pub fn bytecode() -> Vec<Vec<u8>> {
    short(programs().filter_map(|program| Some(program.bytecode().ok()?.split_off(BYTECODE_HEADER_BYTES))))
}

pub fn prolog() -> Vec<Vec<u8>> {
    [files(&["pl"]), short(programs().map(|program| program.prolog()))].concat()
}

/// The tests' files, and one that we write in each format.
pub fn data() -> Vec<Vec<u8>> {
    let program = Program::from_text("seed", "output x = {{1, 2.5}, {-3e9, inf}};", Notation::MatrixLang);
    let options = Options { engine: Engine::Vm, ..Options::default() };
    let executable = program.unwrap().compile(&Inputs::new(), &options).unwrap();
    let outputs = executable.run(&Inputs::new(), &mut std::io::sink()).unwrap();
    let (folder, extensions) = (tempfile::tempdir().unwrap(), ["npy", "npz", "csv", "tsv", "txt", "mtx"]);
    let written = extensions.map(|extension| {
        let path = folder.path().join("x").with_extension(extension);
        write(&path, &outputs.iter().collect::<Vec<_>>()).unwrap();
        std::fs::read(path).unwrap()
    });
    [files(&extensions), written.into()].concat()
}

//! `matrixc build`: exports a program as C.

use crate::arguments::Setup;
use crate::console::{Console, Failure};
use crate::inputs;
use matrixlang::Program;
use std::path::Path;

pub fn build(file: &Path, output: &Path, setup: &Setup, console: &mut Console) -> Result<(), Failure> {
    let program = Program::load(file)?;
    console.report(program.warnings());
    let inputs = inputs::gather(Some(&program), setup)?;
    let stem = output.file_stem().unwrap_or_default().to_string_lossy();
    Ok(program.export_c(&stem, &inputs, &setup.options())?.write(output)?)
}

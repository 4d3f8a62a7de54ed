//! `matrixc build`: saves a program as bytecode, or exports it as C.

use crate::arguments::Setup;
use crate::console::{Console, Failure};
use crate::inputs;
use matrixlang::{CodeFormat, Program};
use std::path::Path;

pub fn build(file: &Path, output: &Path, setup: &Setup, console: &mut Console) -> Result<(), Failure> {
    let program = setup.extend(Program::load(file)?)?;
    console.report(program.warnings());
    if CodeFormat::of(output) == Some(CodeFormat::Bytecode) {
        if setup.has_extensions() || !setup.inputs.is_empty() || !setup.sizes.is_empty() {
            console.remark(
                "note: bytecode leaves sizes open; give --in, --size, --rules and --pass when it is run\n",
            );
        }
        return Ok(program.write_bytecode(output)?);
    }
    let inputs = inputs::gather(Some(&program), setup)?;
    let stem = output.file_stem().unwrap_or_default().to_string_lossy();
    Ok(program.export_c(&stem, &inputs, &setup.options())?.write(output)?)
}

//! Runs a program as exported C, with the compiler that `MATRIXLANG_CC` names.

use matrixlang::{Array, CSource, Element, Outputs, Type};
use std::fmt::Write;
use std::fs::{self, File};
use std::process::Command;

/// The outputs, or the message of the status.
pub type Ending = Result<Vec<Array>, String>;

const TAPE_BYTES: usize = 1 << 28;

/// The stem of the files for the variant at this position.
pub fn stem(position: usize) -> String {
    format!("model{position}")
}

/// A `main` that reads the inputs, and for each variant writes a line with its status, then its outputs.
fn driver(variants: usize, inputs: &[(&Type, &Array)], outputs: &[Type]) -> String {
    let (mut head, mut body, mut arguments) = (String::new(), String::new(), String::new());
    let (mut clear, mut show) = (String::new(), String::new());
    for (at, ty) in inputs.iter().map(|&(ty, _)| ty).chain(outputs).enumerate() {
        let bytes = ty.bytes();
        _ = writeln!(body, "void *p{at} = malloc({bytes} + 1);");
        if at < inputs.len() {
            _ = writeln!(body, "if (fread(p{at}, 1, {bytes}, stdin) != {bytes}) return 1;");
        } else {
            _ = writeln!(clear, "memset(p{at}, 0x7f, {bytes});");
            _ = writeln!(show, "fwrite(p{at}, 1, {bytes}, stdout);");
        }
        let by_value = match ty.element {
            _ if at >= inputs.len() || !ty.is_scalar() => "",
            Element::F64 => "*(double *)",
            Element::F32 => "*(float *)",
            _ => "*(int64_t *)",
        };
        _ = write!(arguments, "{by_value}p{at}, ");
    }
    for name in (0..variants).map(stem) {
        let workspace = format!("malloc({}_WORKSPACE_BYTES)", name.to_uppercase());
        _ = writeln!(head, "#include \"{name}.h\"");
        _ = writeln!(body, "{clear}puts({name}_message({name}_run({arguments}{workspace})));\n{show}");
    }
    format!(
        "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n{head}int main(void) {{\n{body}return 0;\n}}\n"
    )
}

fn output_of(command: &mut Command) -> Result<Vec<u8>, String> {
    let ended = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let complaint = || format!("{command:?}: {}\n{}", ended.status, String::from_utf8_lossy(&ended.stderr));
    if ended.status.success() { Ok(ended.stdout) } else { Err(complaint()) }
}

/// Compiles the variants of one program together and runs each. An error is the compiler's, or a crash.
pub fn run(variants: &[CSource], program: &ir::Program, data: &Outputs) -> Result<Vec<Ending>, String> {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, contents: &[u8]| fs::write(folder.path().join(name), contents).unwrap();
    let inputs: Vec<_> = program.inputs.iter().map(|input| (&input.ty, &data[&*input.name])).collect();
    let outputs = &program.main().results;
    save("main.c", driver(variants.len(), &inputs, outputs).as_bytes());
    save("inputs", &inputs.iter().map(|(_, array)| array.bytes()).collect::<Vec<_>>().concat());
    let words = std::env::var("MATRIXLANG_CC").unwrap_or("cc".into());
    let mut words = words.split(' ');
    let mut compiler = Command::new(words.next().unwrap());
    compiler.current_dir(&folder).args(words).args(["-std=c99", "-o", "model", "main.c"]);
    for (position, CSource { source, header }) in variants.iter().enumerate() {
        let name = stem(position);
        save(&format!("{name}.c"), source.as_bytes());
        save(&format!("{name}.h"), header.as_bytes());
        compiler.arg(format!("-D{}_TAPE_BYTES={TAPE_BYTES}", name.to_uppercase())).arg(format!("{name}.c"));
    }
    output_of(compiler.arg("-lm"))?;
    let given = File::open(folder.path().join("inputs")).unwrap();
    let written = output_of(Command::new(folder.path().join("model")).stdin(given))?;
    let mut rest = &written[..];
    let endings = variants.iter().map(|_| {
        let line = rest.split_off(..=rest.iter().position(|&byte| byte == b'\n').unwrap()).unwrap();
        let arrays = outputs.iter().map(|ty| {
            let mut array = Array::zeros(ty.element.storage(), &ty.shape.sizes()).unwrap();
            array.bytes_mut().copy_from_slice(rest.split_off(..ty.bytes()).unwrap());
            array
        });
        let arrays = arrays.collect();
        if line == b"no error\n" { Ok(arrays) } else { Err(String::from_utf8_lossy(line).into()) }
    });
    Ok(endings.collect())
}

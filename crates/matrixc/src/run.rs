//! `matrixc run`: compiles a program for its data, runs it and delivers the outputs.

use crate::arguments::{Results, Setup};
use crate::console::{Console, Failure};
use crate::{inputs, json};
use matrixlang::{Error, Outputs, Program, files};
use std::collections::HashSet;
use std::io::{self, LineWriter, Write};
use std::path::Path;

pub fn run(file: &Path, setup: &Setup, results: &Results, console: &mut Console) -> Result<(), Failure> {
    let program = setup.extend(Program::load(file)?)?;
    console.report(program.warnings());
    let delivery = Delivery::prepare(&program, results)?;
    let inputs = inputs::gather(Some(&program), setup)?;
    let executable = program.compile(&inputs, &setup.options())?;
    delivery.deliver(console, |out| executable.run(&inputs, out))
}

/// Where each output will go.
pub struct Delivery<'a> {
    /// Each file, with the outputs that it takes.
    files: Vec<(&'a Path, Vec<&'a str>)>,
    json: bool,
}

impl<'a> Delivery<'a> {
    /// A misspelt name or a missing folder is found here, before the run.
    pub fn prepare(program: &'a Program, results: &'a Results) -> Result<Delivery<'a>, Error> {
        let mut files: Vec<(&Path, Vec<_>)> = Vec::new();
        for argument in &results.files {
            let outputs = match argument.name.as_deref() {
                Some(name) => program.output_element(name).map(|_| vec![name])?,
                None => program.outputs().map(|(name, _)| name).collect(),
            };
            match files.iter_mut().find(|(path, _)| *path == Path::new(&argument.value)) {
                Some((_, earlier)) => earlier.extend(outputs),
                None => files.push((Path::new(&argument.value), outputs)),
            }
        }
        files.iter().try_for_each(|(path, outputs)| files::check_writable(path, program, outputs))?;
        Ok(Delivery { files, json: results.json })
    }

    /// Gives `run` the sink for `print`, then writes and prints what it returns.
    pub fn deliver(
        &self,
        console: &mut Console,
        run: impl FnOnce(&mut dyn Write) -> Result<Outputs, Error>,
    ) -> Result<(), Failure> {
        if !self.files.is_empty() {
            console.outlive_reader();
        }
        let outputs = if self.json { run(&mut LineWriter::new(io::stderr())) } else { run(console) }?;
        let (mut files, mut saved) = (Vec::new(), HashSet::new());
        for (path, taken) in &self.files {
            let taken: HashSet<&str> = taken.iter().copied().collect();
            files.push((*path, outputs.iter().filter(|output| taken.contains(output.name)).collect()));
            saved.extend(taken);
        }
        files::write_all(&files)?;
        if self.json {
            return Ok(json::write(console, &outputs)?);
        }
        let mut printed = outputs.iter().filter(|output| !saved.contains(output.name));
        Ok(printed.try_for_each(|output| output.print(console))?)
    }
}

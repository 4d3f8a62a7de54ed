//! The command line: a thin face on the `matrixlang` crate.
//!
//! Results go to standard output and diagnostics to standard error. The exit status is 0,
//! 1 for an error in the program, its data or its run, and 2 for wrong usage.

mod arguments;
mod bench;
mod build;
mod console;
mod format;
mod inputs;
mod json;
mod repl;
mod run;
mod stages;

use arguments::{Arguments, Command};
use clap::CommandFactory;
use console::{Console, Failure};
use matrixlang::{Notation, Program};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments = Arguments::from_command_line();
    let mut console = Console::new();
    let outcome = matrixlang::with_deep_stack(|| dispatch(arguments, &mut console));
    let flushed = console.flush().map_err(Failure::from);
    match outcome.and(flushed) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(_) if console.was_cut_off() => ExitCode::SUCCESS,
        Err(failure) => {
            console.report_failure(&failure);
            ExitCode::FAILURE
        }
    }
}

fn dispatch(arguments: Arguments, console: &mut Console) -> Result<(), Failure> {
    match (arguments.command, arguments.file) {
        (Some(Command::Run { file, setup, results }), _) => run::run(&file, &setup, &results, console),
        (Some(Command::Check { files }), _) => check(&files, console),
        (Some(Command::Bench { file, setup, json }), _) => bench::bench(&file, &setup, json, console),
        (Some(Command::Build { file, output, setup }), _) => build::build(&file, &output, &setup, console),
        (Some(Command::Fmt { files, check }), _) => format::format(&files, check, console),
        (Some(Command::Lsp { .. }), _) => {
            lsp::serve().map_err(|reason| matrixlang::Error::data(reason).into())
        }
        (Some(Command::Completions { shell }), _) => {
            // The generator panics if a write fails, as one to a closed pipe does.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "matrixc", &mut script);
            Ok(console.write_all(&script)?)
        }
        (None, Some(file)) => {
            stages::show(&file, &arguments.stages, &arguments.setup, &arguments.results, console)
        }
        (Some(Command::Repl { bagl, setup }), _) => {
            repl::converse(if bagl { Notation::Bagl } else { Notation::MatrixLang }, &setup, console)
        }
        (None, None) => repl::converse(Notation::MatrixLang, &arguments.setup, console),
    }
}

fn check(files: &[PathBuf], console: &mut Console) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for file in files {
        let checked = Program::load(file).and_then(|program| {
            console.report(program.warnings());
            program.rehearse().map(drop)
        });
        if let Err(error) = checked {
            console.report(&error);
            outcome = Err(Failure::Reported);
        }
    }
    outcome
}

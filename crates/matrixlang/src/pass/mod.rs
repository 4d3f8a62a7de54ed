//! Runs a user's Prolog pass in SWI-Prolog, and verifies what it gives back.

use crate::Error;
use crate::error::{Origin, reason};
use crate::parsed::read_source;
use ir::Op;
use ir::prolog::Clauses;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const DRIVER: &str = include_str!("driver.pl");
/// A pass has this long, and more for each instruction.
const PATIENCE: Duration = Duration::from_secs(10);
const PATIENCE_PER_INSTRUCTION: Duration = Duration::from_millis(1);

/// Takes and gives IR at bound sizes, with its derivatives made.
pub(crate) fn run(pass: &Path, program: &ir::Program, origin: &Origin) -> Result<ir::Program, Error> {
    let (clauses, name) = (Clauses::of(program), pass.display());
    let patience = PATIENCE + PATIENCE_PER_INSTRUCTION * program.instruction_count() as u32;
    read_source(pass).map_err(Error::data)?;
    let text = consult(pass, &clauses.to_string(), patience)
        .map_err(|error| Error::data(format!("the pass '{name}' failed: {}", reason(&error))))?;
    let mut origin = origin.clone();
    let file = origin.sources.add(format!("the result of {name}"), text);
    let blame = |error: Box<syntax::Diagnostic>| {
        origin.error(error.detail("pass", format!("{name} gave code that is not valid")))
    };
    let result = ir::prolog::read(origin.sources.text(file), file, Some(&clauses)).map_err(blame)?;
    crate::bind::check_limits(&result).map_err(blame)?;
    if result.contains(|it| {
        matches!(it.op, Op::Calculus(_) | Op::Bound(_))
            || (matches!(it.op, Op::Input(_)) && !it.regions.is_empty())
    }) {
        return Err(Error::data(format!(
            "the pass '{name}' added a derivative, a bound or a default, which come before passes"
        )));
    }
    Ok(result)
}

fn consult(pass: &Path, clauses: &str, patience: Duration) -> io::Result<String> {
    let folder = tempfile::tempdir()?;
    let [driver, before, after, log] =
        ["driver.pl", "before.pl", "after.pl", "log"].map(|name| folder.path().join(name));
    fs::write(&driver, DRIVER)?;
    fs::write(&before, clauses)?;
    let mut command = Command::new(std::env::var_os("MATRIXC_SWIPL").unwrap_or("swipl".into()));
    command.args(["-q", "-f", "none", "-g", "matrixc_pass:main", "-t", "halt(1)"]).arg(driver);
    // The paths travel in the environment, where SWI-Prolog cannot take them for options or scripts.
    command
        .env("MATRIXC_PASS", std::path::absolute(pass)?)
        .env("MATRIXC_BEFORE", before)
        .env("MATRIXC_AFTER", &after);
    let started = command.stdin(Stdio::null()).stdout(io::stderr()).stderr(File::create(&log)?).spawn();
    let mut child = started.map_err(|error| {
        io::Error::other(format!(
            "cannot start swipl ({}); install SWI-Prolog, which is swi-prolog-nox on Debian",
            reason(&error)
        ))
    })?;
    let deadline = Instant::now() + patience;
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(2)),
            None => {
                child.kill().and_then(|()| child.wait())?;
                return Err(io::Error::other(format!("it was stopped after {} seconds", patience.as_secs())));
            }
        }
    };
    let said = read_source(&log).unwrap_or_default();
    if !status.success() || !after.exists() {
        let words: Vec<&str> = said.split_whitespace().filter(|word| *word != "ERROR:").take(80).collect();
        return Err(io::Error::other(if words.is_empty() {
            "it ended without a result".into()
        } else {
            words.join(" ")
        }));
    }
    eprint!("{said}");
    read_source(&after).map_err(io::Error::other)
}

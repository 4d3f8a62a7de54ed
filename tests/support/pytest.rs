//! Python environments for the tests that pytest runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?} failed:\n{out}{err}");
    print!("{out}");
}

/// An interpreter that has the requirements.
fn interpreter(folder: &Path, requirements: &Path) -> PathBuf {
    let (python, installed) = (folder.join("bin/python"), folder.join("installed.txt"));
    if !python.exists() || fs::read(&installed).ok() != fs::read(requirements).ok() {
        succeed(Command::new("python3").args(["-m", "venv", "--clear"]).arg(folder));
        succeed(Command::new(&python).args(["-m", "pip", "install", "--quiet", "-r"]).arg(requirements));
        fs::copy(requirements, installed).unwrap();
    }
    python
}

/// A run of the tests in a folder, in an environment of this name that has the folder's `requirements.txt`.
pub fn pytest(tests: &Path, environment: &str) -> Command {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join(environment);
    let mut command = Command::new(interpreter(&environment, &tests.join("requirements.txt")));
    command.args(["-m", "pytest", "--quiet", "-p", "no:cacheprovider"]).current_dir(tests);
    command
}

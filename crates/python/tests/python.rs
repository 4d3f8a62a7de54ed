//! Runs the Python tests beside this file on the module that Cargo has just built.
//!
//! Needs `python3`, 3.11 or later. The first run installs `requirements.txt` into an environment under `target`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn succeed(command: &mut Command) {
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

/// Lays the package out as a wheel would.
fn stage(sources: &Path, package: &Path) {
    _ = fs::remove_dir_all(package);
    fs::create_dir_all(package).unwrap();
    for file in sources.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        fs::copy(&file, package.join(file.file_name().unwrap())).unwrap();
    }
    let library = std::env::current_exe().unwrap().with_file_name(format!("{DLL_PREFIX}_native{DLL_SUFFIX}"));
    fs::copy(library, package.join("_native.abi3.so")).unwrap();
}

#[test]
fn the_python_tests_pass() {
    let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_TARGET_TMPDIR")));
    let (tests, site) = (root.join("tests"), scratch.join("python-site"));
    stage(&root.join("matrixlang"), &site.join("matrixlang"));
    let mut pytest = Command::new(interpreter(&scratch.join("python-env"), &tests.join("requirements.txt")));
    pytest
        .args(["-m", "pytest", "--quiet", "-p", "no:cacheprovider"])
        .current_dir(tests)
        .env("PYTHONPATH", site);
    succeed(&mut pytest);
}

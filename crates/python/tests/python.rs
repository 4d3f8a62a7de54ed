//! Runs the Python tests beside this file on the module that Cargo has just built.
//!
//! Needs `python3`, 3.11 or later. The first run installs `requirements.txt` into an environment under `target`.

#[path = "../../../tests/support/pytest.rs"]
mod pytest;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::Path;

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
    pytest::succeed(pytest::pytest(&tests, "python-env").env("PYTHONPATH", site));
}

//! Tests that use `matrixc` as a person would: through its arguments, files and standard streams.

mod cases;
mod commands;
mod data;
mod engines;
mod export;
mod format;
mod graph;
mod limits;
mod manual;
mod middle;
mod reference;
mod repl;
mod stages;
mod tables;
mod writing;

use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const ENGINES: [&str; 2] = ["--engine native", "--engine vm"];

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Splits `arguments` at spaces.
fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_matrixc"));
    command.current_dir(folder).args(arguments.split_whitespace());
    if arguments.contains("--pass ") {
        command.env("MATRIXC_SWIPL", &*middle::SWIPL);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[derive(Debug)]
struct Outcome {
    arguments: String,
    status: Option<i32>,
    out: String,
    err: String,
}

impl Outcome {
    fn of(folder: &Path, arguments: &str, typed: &str) -> Outcome {
        let mut child = command(folder, arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
        Outcome::from_output(arguments, child.wait_with_output().unwrap())
    }

    fn from_output(arguments: &str, output: std::process::Output) -> Outcome {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Outcome { arguments: arguments.into(), status: output.status.code(), out, err }
    }

    #[track_caller]
    fn printed(&self) -> &str {
        assert_eq!(self.status, Some(0), "matrixc {}\n{}", self.arguments, self.err);
        &self.out
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(self.printed()).unwrap()
    }

    #[track_caller]
    fn shows(&self, fragments: &[&str]) {
        contains_all(self.printed(), fragments);
    }

    #[track_caller]
    fn fails(&self, status: i32, fragments: &[&str]) {
        assert_eq!(self.status, Some(status), "matrixc {}\n{}{}", self.arguments, self.out, self.err);
        contains_all(&self.err, fragments);
    }
}

#[track_caller]
fn contains_all(text: &str, fragments: &[&str]) {
    for fragment in fragments {
        assert!(text.contains(fragment), "{fragment:?} is not in:\n{text}");
    }
}

/// A temporary folder that holds the program `p.mx`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with_program(text: &str) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("p.mx", text);
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    fn link_examples(&self) {
        std::os::unix::fs::symlink(repository().join("examples"), self.path().join("examples")).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path().join(name)).unwrap()
    }

    fn matrixc(&self, arguments: &str) -> Outcome {
        Outcome::of(self.path(), arguments, "")
    }

    /// Runs the program on each engine, optimized and not.
    fn runs(&self, arguments: &str) -> impl Iterator<Item = Outcome> {
        let modes = ENGINES.into_iter().flat_map(|engine| [(engine, ""), (engine, "--no-optimize")]);
        modes.map(move |(engine, mode)| self.matrixc(&format!("run p.mx {arguments} {engine} {mode}")))
    }
}

//! Whatever stops a command that writes, the old files stay as they were and no other appears.

use crate::{Folder, Outcome, command};
use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

/// Its outputs are longer than a block in every format, and so are its text, its code and its graph.
fn wordy_program() -> String {
    let lines: String = (0..60).map(|at| format!("A=A*x+A'/{};\n", at + 1)).collect();
    format!("input scalar x = 0.5; let A = uniform(1, 30, 30);\n{lines}output x; output A;")
}

impl Folder {
    fn contents(&self) -> BTreeMap<String, Vec<u8>> {
        let names = self.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        names.map(|name| name.into_string().unwrap()).map(|name| (name.clone(), self.read(&name))).collect()
    }

    /// Runs `matrixc` after these commands of the shell, which may set limits or redirect it.
    pub fn matrixc_after(&self, setup: &str, arguments: &str) -> Outcome {
        let mut shell = Command::new("sh");
        let script = format!("{setup}; exec \"$0\" {arguments}");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_matrixc")]).current_dir(self.path());
        Outcome::from_output(arguments, shell.output().unwrap())
    }
}

#[test]
fn a_full_disk_changes_no_file() {
    let folder = Folder::with_program(&wordy_program());
    for (arguments, files) in [
        ("run p.mx --out A=A.npy", &["A.npy"][..]),
        ("run p.mx --out A=A.csv", &["A.csv"]),
        ("run p.mx --out A=A.mtx", &["A.mtx"]),
        ("run p.mx --out all.npz", &["all.npz"]),
        ("run p.mx --out x=small.npy --out A=large.npy", &["small.npy", "large.npy"]),
        ("build p.mx -o p.c", &["p.c", "p.h"]),
        ("build p.mx -o p.mxb", &["p.mxb"]),
        ("p.mx --graph p.svg", &["p.svg"]),
        ("fmt p.mx", &[]),
    ] {
        for has_old_files in [false, true] {
            files.iter().filter(|_| has_old_files).for_each(|name| folder.write(name, "old"));
            let before = folder.contents();
            // A write past this limit fails, or else kills the process in the middle of it.
            folder
                .matrixc_after("trap '' XFSZ; ulimit -f 1", arguments)
                .fails(1, &["cannot write", "too large"]);
            assert_eq!(folder.matrixc_after("ulimit -c 0; ulimit -f 1", arguments).status, None);
            assert!(folder.contents() == before, "{arguments} left {:?}", folder.contents().keys());
        }
        folder.matrixc(arguments).printed();
        assert!(files.iter().all(|name| folder.read(name) != b"old"));
    }
}

#[test]
fn c_is_not_written_without_its_header() {
    let folder = Folder::with_program("output y = 1;");
    folder.write("p.c", "old");
    folder.write("p.h/inside", "");
    folder.matrixc("build p.mx -o p.c").fails(1, &["cannot write 'p.h'"]);
    assert_eq!(folder.read("p.c"), b"old");
}

#[test]
fn printing_to_a_full_disk_is_an_error() {
    let folder = Folder::with_program("print(1); output y = 2;");
    for arguments in ["run p.mx", "run p.mx --json", "p.mx --tac", "completions bash"] {
        folder.matrixc_after("exec >/dev/full", arguments).fails(1, &["No space left"]);
    }
}

#[test]
fn ctrl_c_in_the_middle_of_a_write_changes_no_file() {
    let folder = Folder::with_program("output A = uniform(1, 3000, 3000);");
    folder.write("A.csv", "old");
    let before = folder.contents();
    let mut child = command(folder.path(), "run p.mx --out A=A.csv").spawn().unwrap();
    let written = || {
        let counts = fs::read_to_string(format!("/proc/{}/io", child.id())).unwrap();
        counts.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse::<u64>().ok()).unwrap()
    };
    while written() == 0 {
        std::thread::yield_now();
    }
    assert!(Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), None);
    assert!(folder.contents() == before);
}

#[test]
fn a_closed_pipe_does_not_lose_the_files_of_later_stages() {
    let folder = Folder::with_program(&wordy_program());
    for (arguments, file) in [("--graph p.dot", "p.dot"), ("--run --out A=A.npy", "A.npy")] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut tour = command(folder.path(), &format!("p.mx --tokens --tac {arguments}"));
        assert!(tour.stdout(writer).output().unwrap().status.success());
        assert!(!folder.read(file).is_empty());
    }
}

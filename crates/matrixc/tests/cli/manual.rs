//! Runs the examples of the README and the manual.
//!
//! - A fence tagged `matrixlang`, `bagl`, `rrvm` or `prolog` is a whole program. A fence `output` or `error` right
//!   after it is what its run prints; with neither, it must pass `matrixc check`.
//! - A fence tagged `console` is `$ matrixc …` and what that prints. It sees the page's last program as `program.mx`,
//!   and each fence whose tag is followed by a file's name.
//! - A fence tagged `repl` is a conversation. One tagged `c` is built with the C files that commands have written.
//! - A fence tagged `rust` with a path quotes that file. Any other is a doctest of `matrixlang`.
//! - In any other fence, a command that runs one of `examples/` must succeed. The Python tests run theirs.

use crate::{Folder, Outcome, repository};
use std::fs::read_to_string;
use std::process::Command;

pub fn page(name: &str) -> String {
    read_to_string(repository().join("docs").join(name)).unwrap()
}

/// Each fence's tag and text.
fn fences(page: &str) -> Vec<(&str, String)> {
    let (mut lines, mut found) = (page.lines(), Vec::new());
    while let Some(tag) = lines.find_map(|line| line.strip_prefix("```")) {
        found.push((
            tag,
            lines.by_ref().take_while(|&line| line != "```").flat_map(|line| [line, "\n"]).collect(),
        ));
    }
    found
}

/// The cells of each row of the page's tables that starts with code.
pub fn rows(page: &str) -> impl Iterator<Item = Vec<&str>> {
    let rows = page.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| row.trim_matches('|').split(" | ").map(|cell| cell.trim().trim_matches('`')).collect())
}

fn converse(folder: &Folder, conversation: &str, place: &str) {
    let typed = conversation.lines().filter_map(|line| line.strip_prefix("> ")).flat_map(|line| [line, "\n"]);
    let outcome = Outcome::of(folder.path(), "repl", &typed.collect::<String>());
    let answers = outcome.printed().lines().skip(3).map(|line| line.trim_start_matches("> "));
    let shown: Vec<_> = conversation.lines().filter(|line| !line.starts_with("> ")).collect();
    assert_eq!((answers.filter(|line| !line.is_empty()).collect(), &*outcome.err), (shown, ""), "{place}");
}

fn run_c(folder: &Folder, code: &str) -> String {
    folder.write("main.c", code);
    let script = "cc -std=c99 -Wall -Wextra -Werror *.c -lm && ./a.out";
    let ran = Command::new("sh").args(["-c", script]).current_dir(folder.path()).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap()
}

/// Returns whether the fence after this one was its result.
fn try_fence(folder: &Folder, tag: &str, code: &str, next: Option<&(&str, String)>, place: &str) -> bool {
    let words = |text: &str| text.split_whitespace().collect::<String>();
    let file = match tag.split_once(' ').unwrap_or((tag, "")) {
        ("matrixlang", "") => "program.mx",
        ("bagl", "") => "program.bagl",
        ("rrvm", "") => "program.rr",
        ("prolog", "") => "program.pl",
        other => {
            match other {
                ("console", _) => {
                    let (command, expected) =
                        code.strip_prefix("$ matrixc").unwrap().split_once('\n').unwrap();
                    let outcome = folder.matrixc(command);
                    let said = if expected.contains(": error [") { &outcome.err } else { outcome.printed() };
                    assert_eq!(said, expected, "{place}");
                }
                ("repl", _) => converse(folder, code, place),
                ("c", _) => assert_eq!(Some(&("output", run_c(folder, code))), next, "{place}"),
                ("rust", "") => assert!(place.contains("rust.md"), "only that page is a doctest: {place}"),
                ("rust", path) => {
                    let source = read_to_string(repository().join(path)).unwrap();
                    assert!(words(&source).contains(&words(code)), "{place}");
                }
                (_, "") => {
                    let commands = code.lines().filter_map(|line| line.split_once(" run examples/"));
                    commands
                        .for_each(|(_, rest)| _ = folder.matrixc(&format!("run examples/{rest}")).printed());
                }
                (_, name) => folder.write(name, code),
            }
            return false;
        }
    };
    folder.write(file, code);
    let run = || folder.matrixc(&format!("run {file}"));
    match next {
        Some(("output", expected)) => assert_eq!(run().printed(), expected, "{place}"),
        Some(("error", expected)) => run().fails(1, &[expected]),
        _ => {
            folder.matrixc(&format!("check {file}")).printed();
            return false;
        }
    }
    true
}

#[test]
fn every_example_prints_what_the_page_says() {
    let pages = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut compared = 0;
    for path in pages
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([repository().join("README.md")])
    {
        let (text, folder) = (read_to_string(&path).unwrap(), Folder::with_program(""));
        folder.link_examples();
        let fences = fences(&text);
        for (at, (tag, code)) in fences.iter().enumerate() {
            let place = format!("{}:\n{code}", path.display());
            compared += usize::from(try_fence(&folder, tag, code, fences.get(at + 1), &place));
        }
    }
    assert!(compared >= 8, "only {compared} examples have their output");
}

#[test]
fn each_row_of_the_table_for_numpy_has_its_type_and_runs() {
    let page = page("numpy-matlab.md");
    let lines = rows(&page).enumerate().map(|(at, row)| format!("output r{at} = {};\n", row[2]));
    let folder = Folder::with_program(&(fences(&page)[0].1.clone() + &lines.collect::<String>()));
    folder.matrixc("run p.mx").printed();
    let symbols = folder.matrixc("p.mx --symbols");
    for (at, row) in rows(&page).enumerate() {
        let shown = symbols.printed().lines().find_map(|line| line.strip_prefix(&format!("r{at} "))).unwrap();
        assert!(shown.trim_start().starts_with(row[3]), "{} is {shown}", row[2]);
    }
}

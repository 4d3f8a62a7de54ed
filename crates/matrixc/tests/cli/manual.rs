//! Runs the examples of the README and the manual.
//!
//! - A fence tagged `matrixlang`, `bagl` or `rrvm` is a whole program. A fence `output` or `error` right after
//!   it is what its run prints; with neither, it must pass `matrixc check`.
//! - A fence tagged `console` is `$ matrixc …` and what that prints. It sees the page's last program as `program.mx`.
//! - In any other fence, a command that runs one of `examples/` must succeed.

use crate::{Folder, repository};
use std::fs::read_to_string;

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

#[test]
fn every_example_prints_what_the_page_says() {
    let pages = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut compared = 0;
    for path in pages
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([repository().join("README.md")])
    {
        let (text, folder) = (read_to_string(&path).unwrap(), Folder::with_program(""));
        std::os::unix::fs::symlink(repository().join("examples"), folder.path().join("examples")).unwrap();
        let fences = fences(&text);
        for (at, (tag, code)) in fences.iter().enumerate() {
            let place = format!("{}:\n{code}", path.display());
            let file = match *tag {
                "matrixlang" => "program.mx",
                "bagl" => "program.bagl",
                "rrvm" => "program.rr",
                "console" => {
                    let (command, expected) =
                        code.strip_prefix("$ matrixc").unwrap().split_once('\n').unwrap();
                    assert_eq!(folder.matrixc(command).printed(), expected, "{place}");
                    continue;
                }
                _ => {
                    let commands = code.lines().filter_map(|line| line.split_once(" run examples/"));
                    commands
                        .for_each(|(_, rest)| _ = folder.matrixc(&format!("run examples/{rest}")).printed());
                    continue;
                }
            };
            folder.write(file, code);
            let run = || folder.matrixc(&format!("run {file}"));
            match fences.get(at + 1) {
                Some(("output", expected)) => assert_eq!(run().printed(), expected, "{place}"),
                Some(("error", expected)) => run().fails(1, &[expected]),
                _ => {
                    folder.matrixc(&format!("check {file}")).printed();
                    continue;
                }
            }
            compared += 1;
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

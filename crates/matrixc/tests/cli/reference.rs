//! Keeps the reference complete and true. The language server's own test does so for the built-ins.

use crate::manual::{page, rows};
use crate::{Folder, repository};
use std::fs::read_to_string;
use std::path::Path;

fn grammar_file(name: &str) -> String {
    read_to_string(repository().join("crates/syntax/grammar").join(name)).unwrap()
}

#[test]
fn every_token_is_listed() {
    let page = page("grammar.md").replace("\\|", "|");
    let listed: Vec<_> = page.split("## Precedence").next().unwrap().split(['`', ' ']).collect();
    for rule in grammar_file("tokens.l").lines().filter(|line| !line.starts_with("//")) {
        let words: Vec<_> = rule.split_whitespace().collect();
        for spelling in words.iter().skip(2) {
            let name = spelling.strip_prefix('\'').map_or(words[0], |rest| &rest[..rest.len() - 1]);
            assert!(listed.contains(&name), "docs/grammar.md lacks {name}");
        }
    }
}

#[test]
fn the_grammar_is_that_of_the_parser() {
    let grammar = grammar_file("matrixlang.y");
    let parts = grammar.lines().filter_map(|line| match line.split_whitespace().next()? {
        "%left" | "%right" | "%nonassoc" => Some(line),
        ":" | "|" => line.split(" { ").next(),
        "//" => None,
        _ => Some(line.split_once(" -> ")?.0),
    });
    let page = page("grammar.md");
    let shown = page.split("```yacc").skip(1).flat_map(|rest| rest.split("```").next());
    let words = |parts: Vec<&str>| parts.join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words(shown.collect()), words(parts.collect()));
}

#[test]
fn each_example_of_a_diagnostic_draws_it() {
    let (page, folder) = (page("diagnostics.md"), Folder::with_program(""));
    let (matrixlang, bagl) = page.split("## Safeguards").next().unwrap().split_once("## BAGL").unwrap();
    let mut wrong = Vec::new();
    folder.link_examples();
    for (file, tables) in [("program.mx", matrixlang), ("program.bagl", bagl)] {
        for row in rows(tables) {
            let (text, command) = row[1].split_once("` under `").unwrap_or((row[1], "run --engine vm"));
            let (text, times) = text.split_once("` × ").unwrap_or((text, "1"));
            folder.write(file, text.repeat(times.replace(',', "").parse().unwrap()));
            let said = folder.matrixc(&format!("{command} {file}")).err;
            let says =
                |line| row[0].split('…').try_fold(line, |rest: &str, part| Some(rest.split_once(part)?.1));
            wrong.extend(said.lines().find_map(says).is_none().then(|| format!("{}\n{said:.500}", row[0])));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The first string of each statement that makes a diagnostic.
fn messages(path: &Path, found: &mut Vec<String>) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|entry| messages(&entry.unwrap().path(), found));
    }
    let code = read_to_string(path).unwrap();
    for maker in [" error(", "(error(", "::error(", ".refuse(", ".fault(", "let message ="] {
        for (before, rest) in code.split(maker).skip(1).filter_map(|rest| rest.split_once('"')) {
            if !before.contains([';', '}'])
                && ![".help(", ".detail(", ".label("].iter().any(|it| before.contains(it))
            {
                found.extend(rest.split(['"', '\\']).next().map(str::to_owned));
            }
        }
    }
}

#[test]
fn every_message_of_the_parsers_and_the_checker_is_listed() {
    let (page, mut found) = (page("diagnostics.md"), Vec::new());
    for source in [
        "check/src",
        "syntax/src/matrixlang",
        "syntax/src/bagl.rs",
        "syntax/src/scanner.rs",
        "syntax/src/limits.rs",
    ] {
        messages(&repository().join("crates").join(source), &mut found);
    }
    assert!(found.len() > 60, "only {} messages were found", found.len());
    found.retain(|message| {
        let longest = message.split(['{', '}']).step_by(2).max_by_key(|part| part.len());
        !page.contains(longest.unwrap().split('`').next().unwrap().trim())
    });
    assert!(found.is_empty(), "docs/diagnostics.md lacks {found:#?}");
}

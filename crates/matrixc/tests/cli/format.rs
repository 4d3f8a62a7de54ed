//! `matrixc fmt` on files, and `matrixc completions`.

use crate::{Folder, Outcome, repository};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

#[test]
fn files_are_formatted_in_place_and_check_only_tells() {
    let folder = Folder::with_program("let x = 1;\nprint(x+1);");
    folder.write("q.bagl", "1+2");
    folder.matrixc("fmt --check p.mx q.bagl").fails(1, &["p.mx:2:8", "not formatted", "q.bagl:1:2"]);
    assert_eq!(folder.read("q.bagl"), b"1+2");
    assert_eq!(folder.matrixc("fmt p.mx q.bagl").printed(), "");
    assert_eq!(folder.read("p.mx"), b"let x = 1;\nprint(x + 1);\n");
    folder.matrixc("fmt --check p.mx q.bagl").printed();
}

#[test]
fn a_file_that_cannot_be_formatted_is_left_whole_and_the_others_are_done() {
    let folder = Folder::with_program("print( 1 );");
    let refused: [(&str, &[u8]); 3] = [
        ("broken.mx", b"let  x = ;"),
        ("latin.mx", b"let  x = 1;\n// caf\xe9"),
        ("locked.mx", b"print( 1 );"),
    ];
    refused.iter().for_each(|(name, text)| folder.write(name, text));
    std::fs::set_permissions(folder.path().join("locked.mx"), PermissionsExt::from_mode(0o444)).unwrap();
    folder.matrixc("fmt broken.mx latin.mx locked.mx absent.mx . p.mx").fails(
        1,
        &["broken.mx:1:10", "'latin.mx': line 2 is not UTF-8", "'locked.mx': it is read-only", "'absent.mx'"],
    );
    refused.iter().for_each(|(name, text)| assert_eq!(folder.read(name), *text));
    assert_eq!(folder.read("p.mx"), b"print(1);\n");
    assert_eq!(folder.path().read_dir().unwrap().count(), 4);
}

#[test]
fn other_notations_are_refused_by_name() {
    let folder = Folder::with_program("");
    for (name, kind) in [("a.rr", "RRVM assembly"), ("a.mxb", "bytecode"), ("a.pl", "Prolog")] {
        folder.write(name, "print( 1 );");
        folder.matrixc(&format!("fmt {name}")).fails(1, &[&format!("'{name}' is {kind}, and the formatter")]);
        assert_eq!(folder.read(name), b"print( 1 );");
    }
}

#[test]
fn formatting_goes_through_a_link_and_keeps_the_permissions() {
    let folder = Folder::with_program("print( 1 );");
    let (file, link) = (folder.path().join("p.mx"), folder.path().join("link.mx"));
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    folder.matrixc("fmt link.mx").printed();
    assert!(link.is_symlink());
    assert_eq!(folder.read("p.mx"), b"print(1);\n");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_examples_are_formatted() {
    let names = repository().join("examples").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    let programs: Vec<_> = names.filter(|name| name.ends_with(".mx") || name.ends_with(".bagl")).collect();
    Outcome::of(&repository().join("examples"), &format!("fmt --check {}", programs.join(" ")), "").printed();
}

#[test]
fn bash_completes_commands_options_and_values() {
    let folder = Folder::with_program("");
    folder.write("script", folder.matrixc("completions bash").printed());
    for (line, expected) in [("fm", "fmt"), ("run --no-o", "--no-optimize"), ("run --engine v", "vm")] {
        let ask = format!(
            r#"source ./script; COMP_WORDS=(matrixc {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _matrixc matrixc "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let answer = Command::new("bash").args(["-c", &ask]).current_dir(folder.path()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&answer.stdout).trim(), expected);
    }
    folder.matrixc("completions zsh").shows(&["#compdef matrixc", "--explain"]);
    folder.matrixc("completions fish").shows(&["complete -c matrixc", "-l explain"]);
}

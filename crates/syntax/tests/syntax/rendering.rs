use crate::{file, parsed};
use matrixlang_syntax::{Notation::*, *};

fn find(sources: &Sources, file: FileId, needle: &str) -> Span {
    let start = sources.text(file).find(needle).unwrap() as u32;
    Span { file, start, end: start + needle.len() as u32 }
}

fn rendered(text: &str) -> String {
    let parsed = parsed(text, MatrixLang);
    render(&parsed.errors, &parsed.sources, MatrixLang, false)
}

#[test]
fn an_error_shows_details_labels_and_help() {
    let (sources, file) = file("input matrix X[100, 3];\ninput vector y[100];\noutput score = X * y;\n");
    let error = Diagnostic::error(Phase::Semantic, find(&sources, file, "*"), "cannot multiply")
        .detail("left", "X -> Matrix<100x3>")
        .detail("found", "3 != 100")
        .label(find(&sources, file, "3"), "X has 3 columns")
        .help("`X' * y` fits");
    let expected = "\
a.mx:3:18: error [semantic] cannot multiply
        left   : X -> Matrix<100x3>
        found  : 3 != 100
  |
1 | input matrix X[100, 3];
  |                     - X has 3 columns
3 | output score = X * y;
  |                  ^
help: `X' * y` fits
1 error(s), 0 warning(s).
";
    let errors = [error];
    assert_eq!(render(&errors, &sources, MatrixLang, false), expected);
    let colored = render(&errors, &sources, MatrixLang, true);
    assert!(colored.contains('\x1b'));
    assert_eq!(colored.lines().count(), expected.lines().count());
}

#[test]
fn bagl_has_its_own_forms() {
    let (sources, file) = file("1 / 0");
    let errors = [
        Diagnostic::unplaced(Phase::Runtime, "Division by zero"),
        Diagnostic::error(Phase::Semantic, find(&sources, file, "0"), "Cannot unify int with float"),
    ];
    let expected = "\
error: Cannot unify int with float
  --> a.mx:1:5
  |
1 | 1 / 0
  |     ^
Runtime error: Division by zero
";
    assert_eq!(render(&errors, &sources, Bagl, false), expected);
}

#[test]
fn a_label_in_another_file_names_it() {
    let (mut sources, library) = file("fn f(x) =\n  x;");
    let main = sources.add("main.mx", "f(1,\n  2);");
    let error = Diagnostic::error(Phase::Semantic, find(&sources, main, "f(1,\n  2)"), "too many arguments")
        .label(find(&sources, library, "x"), "one parameter");
    let expected = "\
main.mx:1:1: error [semantic] too many arguments
  |
1 | f(1,
  | ^^^^
  ::: a.mx:1:6
  |
1 | fn f(x) =
  |      - one parameter
1 error(s), 0 warning(s).
";
    assert_eq!(render(&[error], &sources, MatrixLang, false), expected);
}

#[test]
fn warnings_never_crowd_out_an_error() {
    let (sources, file) = file(&"x\n".repeat(61));
    let at = |line: u32| Span { file, start: 2 * line, end: 2 * line + 1 };
    let mut diagnostics = vec![Diagnostic::error(Phase::Semantic, at(60), "fatal")];
    diagnostics.extend((0..60).rev().map(|line| Diagnostic::warning(Phase::Semantic, at(line), "unused")));
    let text = render(&diagnostics, &sources, MatrixLang, false);
    assert!(text.starts_with("a.mx:1:1: warning [semantic] unused\n"));
    assert_eq!((text.matches("unused").count(), text.matches("fatal").count()), (49, 1));
    assert!(text.ends_with("... and 11 more.\n1 error(s), 60 warning(s).\n"));
    assert_eq!(render(&[], &sources, MatrixLang, false), "");
}

#[test]
fn a_long_line_is_cut_around_the_caret() {
    let text = rendered(&format!("x = {{{0} $ {0}}};", "\"é\", ".repeat(10_000)));
    let lines: Vec<&str> = text.lines().collect();
    assert!(lines[2].starts_with("1 | ...") && lines[2].ends_with("...") && lines[2].len() < 200, "{text}");
    assert_eq!(lines[2].chars().position(|character| character == '$'), lines[3].find('^'));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let text = rendered("\tx = /* \x1b[2J \u{9b} \r */ \x07;");
    assert!(!text.contains(|character: char| character.is_control() && character != '\n'), "{text:?}");
    assert!(text.starts_with("a.mx:1:24: error [lexical] illegal character '\\u{7}'"), "{text}");
}

#[test]
fn a_span_without_text_still_renders() {
    let (sources, file) = file("");
    let error = Diagnostic::error(Phase::Runtime, Span { file, start: 40, end: 45 }, "singular matrix");
    let text = render(&[error], &sources, MatrixLang, false);
    assert_eq!(text, "a.mx: error [runtime] singular matrix\n1 error(s), 0 warning(s).\n");
}

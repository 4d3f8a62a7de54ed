use crate::parsed;
use matrixlang_syntax::Notation::MatrixLang;

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    assert_eq!(parsed(text, MatrixLang).messages(), expected);
}

#[test]
fn parsing_resumes_after_the_next_semicolon() {
    let broken = parsed("a = 1;\nb = a * ;\nmatrix = ;\nc = 3 $ 4;\nd = 2;", MatrixLang);
    assert_eq!(
        broken.messages(),
        [
            "2:9 unexpected ';', expecting an expression",
            "3:8 unexpected '=', expecting a name or '<'",
            "4:7 illegal character '$'",
        ]
    );
    assert_eq!(broken.outline(), "Assign[a, 1], Assign[d, 2]");
}

#[test]
fn an_error_in_a_block_leaves_the_block_whole() {
    let broken = parsed("fn f(x) { y = {{1}, {2 3}}; a = 1; z = }\nb = 2;", MatrixLang);
    assert_eq!(broken.errors.len(), 2);
    assert_eq!(broken.outline(), "Function f[Parameter x, Do[Assign[a, 1]]], Assign[b, 2]");
}

#[test]
fn the_blocks_of_a_broken_header_are_still_read() {
    check(
        "if a = 1 { x = 1; } else { y = ; }\nz = 1;",
        &["1:6 unexpected '=', expecting 'then' or '{'", "1:32 unexpected ';', expecting an expression"],
    );
    check("matrix A[1, 2] {{1, 2}};", &["1:16 unexpected '{', expecting 'in', 'is', '=' or ';'"]);
}

#[test]
fn a_file_that_stops_early_keeps_its_statements() {
    let broken = parsed("a = 1;\nwhile c {\n  b = 2;\n\n", MatrixLang);
    assert_eq!(broken.messages(), ["3:9 unexpected end of file, expecting a statement or '}'"]);
    assert_eq!(broken.errors[0].labels[0].1, "this `{` is not closed");
    assert_eq!(broken.outline(), "Assign[a, 1]");
}

#[test]
fn a_lexical_error_is_reported_once() {
    check("x = 7up;", &["1:5 malformed number or identifier '7up' (digits run into letters)"]);
    check("x = /* a * / b", &["1:5 unterminated block comment"]);
    check("print(\"a);\nx = 1;", &["1:7 unterminated string"]);
    check(r#"print("\\q \é");"#, &[r"1:12 unknown escape '\é'"]);
    check("x = \0;", &[r"1:5 illegal character '\0'"]);
    check("# it's a note\nx = 1;", &["1:1 illegal character '#'"]);
}

#[test]
fn a_declaration_needs_a_size_from_somewhere() {
    check("matrix A;", &["1:8 the declaration of 'A' needs dimensions or a value"]);
    check("const k;", &["1:7 the declaration of 'k' needs a value"]);
}

#[test]
fn usual_slips_get_one_error_and_a_hint() {
    for (text, hint) in [
        ("y = x ** 2;", "x ^ 2"),
        ("y = A @ B;", "A * B"),
        ("y = A.T;", "A'"),
        ("y = A’;", "apostrophe"),
        ("y = [1, 2];", "braces"),
        ("y = [1 2; 3 4];", "braces"),
        ("y = {1, 2; 3, 4};", "each row"),
        ("y = {1 2};", "commas"),
        ("y = x[1:3];", "start..end"),
        ("y = x[:3];", "start..end"),
        ("y = x[1..];", "both ends"),
        ("y = 1\nz = 2;", "ends with `;`"),
        ("y = 1", "ends with `;`"),
        ("y = a < b < c;", "do not chain"),
        ("y = a and b;", "&&"),
        ("y = 'text';", "double quotes"),
        ("y++;", "+= 1"),
        ("let input = 1;", "`input` is a reserved word"),
        ("output = 1;", "`output` is a reserved word"),
        ("y = ones + 1;", "`ones` is a reserved word"),
        ("fn f(x: int) { return x; }", "type comes before"),
        ("function f(x) { return x; }", "fn f(x)"),
        ("for i in range(3) { x = i; }", "0..n"),
    ] {
        let errors = parsed(text, MatrixLang).errors;
        assert_eq!(errors.len(), 1, "{text}: {errors:?}");
        assert!(errors[0].help.as_ref().is_some_and(|help| help.contains(hint)), "{text}: {errors:?}");
    }
}

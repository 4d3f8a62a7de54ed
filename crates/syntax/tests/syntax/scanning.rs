use crate::{file, parsed};
use matrixlang_syntax::{Notation::*, *};

fn texts(text: &str, notation: Notation) -> String {
    let (sources, file) = file(text);
    let (tokens, errors) = tokens(&sources, file, notation);
    assert_eq!(errors, []);
    tokens.iter().map(|token| sources.snippet(token.span)).collect::<Vec<_>>().join(" ")
}

#[test]
fn dots_join_the_right_token() {
    assert_eq!(texts("0..n 1.5..2 n..3", MatrixLang), "0 .. n 1.5 .. 2 n .. 3");
    assert_eq!(texts("1./x a./.5 a.<=b 1.e-3", MatrixLang), "1. / x a ./ .5 a .<= b 1.e-3");
}

#[test]
fn comments_do_not_nest() {
    assert_eq!(texts("a /* /* **/ b // c\n/**/d/***/", Bagl), "a b d");
}

#[test]
fn tokens_have_named_kinds() {
    let (sources, file) = file("matrix matrixes = 2 .* $;");
    let (tokens, errors) = tokens(&sources, file, MatrixLang);
    let kinds: Vec<&str> = tokens.iter().map(|token| token.kind).collect();
    assert_eq!(kinds, ["MATRIX", "IDENTIFIER", "ASSIGN", "NUMBER", "DOT_STAR", "SEMICOLON"]);
    assert_eq!(errors.len(), 1);
}

#[test]
fn each_notation_reserves_its_own_words() {
    assert_eq!(
        keywords(MatrixLang).join(" "),
        "bool break const continue else false fn for i16 i32 i64 i8 identity if import in input int is let \
         matrix ones output print return scalar string tensor then transpose true u16 u32 u64 u8 vector while zeros"
    );
    assert_eq!(
        keywords(Bagl).join(" "),
        "bool dot else exp false float fn if in int let letrec log relu reshape sqrt step string tensor then \
         transpose true"
    );
}

#[test]
fn windows_files_read_like_clean_ones() {
    let clean = "a = 1; // note\nb = \"open\nc = 2;\nd = 3\ne = 4;\n# note\nf = (\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let [clean, windows] = [clean, &windows].map(|text| {
        let parsed = parsed(text, MatrixLang);
        (parsed.outline(), render(&parsed.errors, &parsed.sources, MatrixLang, false))
    });
    assert_eq!(clean, windows);
}

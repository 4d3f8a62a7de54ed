//! The style, on small texts; and what holds for every program, on those of the repository with their spacing scrambled.

use matrixlang_format::format;
use std::path::{Path, PathBuf};
use syntax::{Ast, FileId, Notation, Sources};

#[track_caller]
fn assert_formats(notation: Notation, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(format(text, notation).unwrap(), *expected, "{text}");
        assert_eq!(format(expected, notation).unwrap(), *expected);
    }
}

#[test]
fn a_literal_that_is_joined_into_an_overlong_line_is_opened_at_once() {
    let name = "n".repeat(110);
    let opened = format!("[\n    [1.0, {name}],\n    [2.0, {name}]\n]\n");
    assert_formats(Notation::Bagl, &[(&format!("[[1.0\n, {name}], [2.0, {name}]]"), &opened)]);
}

#[test]
fn spaces_follow_the_meaning_of_each_token() {
    assert_formats(
        Notation::MatrixLang,
        &[
            ("let y=-a- -b*A ' .^ 2;", "let y = -a - -b * A' .^ 2;\n"),
            (
                "input vector < f32 > v [ n ]in[ 0,1 ]is whole;",
                "input vector<f32> v[n] in [0, 1] is whole;\n",
            ),
            (
                "if! a&&(b<c)||d>e{print (A [ : ,0 .. n-1 ]);}",
                "if !a && (b < c) || d > e { print(A[:, 0..n - 1]); }\n",
            ),
            (
                "fn f (x)->( int,matrix<int> [2,2] )=(int (x),g (fn (y)=>y) (x));",
                "fn f(x) -> (int, matrix<int>[2, 2]) = (int(x), g(fn(y) => y)(x));\n",
            ),
            ("let v=if c then({1})else{2};", "let v = if c then ({1}) else {2};\n"),
            ("for i in 1. .. .5{ }", "for i in 1. .. .5 {}\n"),
            ("x=1 ./y;x=1./y;print(\"a  ,b\");", "x = 1 ./ y;\nx = 1. / y;\nprint(\"a  ,b\");\n"),
            ("", ""),
        ],
    );
}

#[test]
fn blocks_and_continued_lines_are_indented() {
    assert_formats(
        Notation::MatrixLang,
        &[
            (
                "\n\nfn f(x)\n{\n\nif x>0 {a=1;\nb=2;}\nelse\n{\nreturn x+\n1\n;\n\n}\n\n\n\nreturn g(1,\n2);}",
                "fn f(x) {\n    if x > 0 {\n        a = 1;\n        b = 2;\n    } else {\n        return x +\n            1;\n    }\n\n    return g(1,\n        2);\n}\n",
            ),
            ("if a { x; y; }\n  else { z; } w;", "if a { x; y; }\nelse { z; }\nw;\n"),
            ("while a\n&& b {\nf(\nx\n);\n}", "while a\n    && b {\n    f(\n        x\n    );\n}\n"),
        ],
    );
}

#[test]
fn matrix_literals_line_up() {
    let wide = ["1000000"; 8].join(", ");
    assert_formats(
        Notation::MatrixLang,
        &[
            ("let A={{1,2},{30,4}};", "let A = {{1, 2}, {30, 4}};\n"),
            (
                "let A={{1,2.5},{-x,4},\n{300,f(1,2)}\n};",
                "let A = {{  1,     2.5},\n         { -x,       4},\n         {300, f(1, 2)}};\n",
            ),
            (
                "let A={\n{1,20}, // one\n// more\n{30,4}};",
                "let A = {\n    { 1, 20},  // one\n    // more\n    {30,  4}\n};\n",
            ),
            (
                "let T={{{1,2},\n{30,4}},{{5,6},{7,8}}};",
                "let T = {{{ 1, 2},\n          {30, 4}},\n         {{5, 6}, {7, 8}}};\n",
            ),
            (
                &format!("A={{{{{wide}}},{{{wide}}}}};"),
                &format!("A = {{\n    {{{wide}}},\n    {{{wide}}}\n}};\n"),
            ),
        ],
    );
}

#[test]
fn comments_stay_where_they_are() {
    assert_formats(
        Notation::MatrixLang,
        &[
            (
                "a=1;// é  \nlonger=2;     // two\n\nb=3; // three",
                "a = 1;       // é\nlonger = 2;  // two\n\nb = 3;  // three\n",
            ),
            (
                "if a // why\n{ // so\n/* b */ b;\n// last\n} // end\nelse {}",
                "if a  // why\n{     // so\n    /* b */ b;\n    // last\n}  // end\nelse {}\n",
            ),
            ("f(/*x*/1/*y*/,2 // z\n);", "f( /*x*/ 1 /*y*/, 2  // z\n);\n"),
            ("  /* one\n     two */", "/* one\n     two */\n"),
        ],
    );
}

#[test]
fn a_byte_order_mark_and_line_ends_are_kept() {
    assert_formats(
        Notation::MatrixLang,
        &[("\u{feff}a=1;// x\r\n/*\r\n*/b=2;", "\u{feff}a = 1;  // x\r\n/*\r\n*/ b = 2;\r\n")],
    );
}

#[test]
fn bagl_indents_values_and_keeps_its_lets_level() {
    assert_formats(
        Notation::Bagl,
        &[
            (
                "let f=fn v :tensor< float > ['n]->dot (v,v)in f[1.0]:[1]",
                "let f = fn v: tensor<float>['n] -> dot(v, v) in f [1.0] : [1]\n",
            ),
            (
                "letrec f=fn n->\nif n<1 then\n0\nelse if n>9 then -1\nelse f(n-1)in\n  let m=[[1.0,2.0],\n[30.0,4.0]] in\n   f\n3",
                "letrec f = fn n ->\n    if n < 1 then\n        0\n    else if n > 9 then -1\n    else f (n - 1) in\nlet m = [[ 1.0, 2.0],\n         [30.0, 4.0]] in\nf\n    3\n",
            ),
        ],
    );
}

#[test]
fn text_that_does_not_parse_is_refused() {
    for text in ["let x = ;", "let x = 1; /* open", "# note\nlet x = 1;"] {
        assert!(format(text, Notation::MatrixLang).unwrap_err()[0].span.is_some(), "{text}");
    }
}

fn programs(folder: &Path, found: &mut Vec<(PathBuf, Notation)>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("mx" | "ml") => found.push((path, Notation::MatrixLang)),
            Some("bagl") => found.push((path, Notation::Bagl)),
            _ if path.is_dir() => programs(&path, found),
            _ => {}
        }
    }
}

/// The text's tokens and comments, and the tree of its statements.
fn content(text: &str, notation: Notation) -> Option<(Vec<String>, Vec<String>)> {
    let (mut sources, mut ast) = (Sources::default(), Ast::default());
    let file = sources.add("", text);
    let (statements, faults) = syntax::parse(&mut ast, &sources, file, notation);
    let words = syntax::tokens_and_comments(&sources, FileId(0), notation).into_iter().map(|token| {
        let text = sources.snippet(token.span);
        if token.kind == "COMMENT" {
            text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
        } else {
            text.into()
        }
    });
    let tree = syntax::dump_tree(&ast, &statements, &|_| None).lines().map(str::to_owned).collect();
    faults.is_empty().then(|| (words.collect(), tree))
}

#[test]
fn any_spacing_keeps_its_meaning_and_comments_and_settles_at_once() {
    const GAPS: [&str; 7] =
        ["\n", "\n\n\n", "\t", " // note\n", "\n// line\n", " /* in */ ", " /* a\n b */ "];
    let (root, mut found) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), Vec::new());
    ["examples", "tests"].iter().for_each(|folder| programs(&root.join(folder), &mut found));
    found.sort_by(|a, b| a.0.cmp(&b.0));
    let (mut state, mut tried) = (1_u64, 0);
    for (path, notation) in found {
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        let Some((words, tree)) = content(&text, notation).filter(|_| text.len() < 10_000) else { continue };
        for rarity in [7, 20, 60, 1000] {
            let mut scrambled = String::new();
            for word in &words {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
                let gap = GAPS.get((state >> 33) as usize % rarity).unwrap_or(&" ");
                scrambled += &format!("{word}{}", if word.starts_with("//") { "\n" } else { gap });
            }
            let formatted = format(&scrambled, notation).unwrap();
            let expected = (content(&scrambled, notation).unwrap().0, tree.clone());
            assert_eq!(content(&formatted, notation), Some(expected), "{}", path.display());
            assert_eq!(format(&formatted, notation).unwrap(), formatted, "{}", path.display());
            tried += 1;
        }
    }
    assert!(tried > 400, "only {tried} texts were tried");
}

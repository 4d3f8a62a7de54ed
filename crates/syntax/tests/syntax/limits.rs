use crate::{accepted, parsed};
use matrixlang_syntax::{Notation::*, *};

fn on_a_large_stack(test: fn()) {
    std::thread::Builder::new().stack_size(512 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn every_kind_of_nesting_is_bounded() {
    on_a_large_stack(|| {
        for (notation, [before, open, middle, close, after]) in [
            (MatrixLang, ["", "(", "1", ")", ";"]),
            (MatrixLang, ["", "-", "1", "", ";"]),
            (MatrixLang, ["", "", "1", "+1", ";"]),
            (MatrixLang, ["", "for i in 0..1 {", "", "}", ""]),
            (MatrixLang, ["", "if a {} else ", "{}", "", ""]),
            (MatrixLang, ["let ", "(a,", "a", ")", "= 1;"]),
            (MatrixLang, ["fn f() ->", "(int,", "int", ")", "= 1;"]),
            (Bagl, ["", "(", "1", ")", ""]),
            (Bagl, ["", "-", "1", "", ""]),
            (Bagl, ["", "", "f", " x", ""]),
            (Bagl, ["", "let x = 1 in ", "x", "", ""]),
            (Bagl, ["let x:", "int ->", "int", "", "= 1 in x"]),
        ] {
            let text =
                |depth| format!("{before}{}{middle}{}{after}", open.repeat(depth), close.repeat(depth));
            let deep = accepted(&text(MAX_DEPTH - 5), notation);
            assert!(dump_tree(&deep.ast, &deep.statements, &|_| None).len() < 1000 * MAX_DEPTH);
            for depth in [MAX_DEPTH + 1, 20 * MAX_DEPTH] {
                let messages = parsed(&text(depth), notation).messages();
                assert!(
                    messages.len() == 1 && messages[0].contains("nested more than"),
                    "{open}: {messages:?}"
                );
            }
        }
    });
}

#[test]
fn long_lists_are_not_deep() {
    let count = 2 * MAX_DEPTH;
    assert_eq!(accepted(&"x = 1;".repeat(count), MatrixLang).statements.len(), count);
    accepted(&format!("x = {{{}1}};", "1,".repeat(count)), MatrixLang);
    accepted(&format!("[{}1.0]", "1.0,".repeat(count)), Bagl);
}

#[test]
fn a_file_of_errors_is_abandoned() {
    for notation in [MatrixLang, Bagl] {
        let errors = parsed(&"$ ; ) ;".repeat(100_000), notation).errors;
        assert_eq!(errors.len(), 1000);
        assert!(errors[999].message.contains("too many errors"));
    }
}

#[test]
fn an_oversized_file_is_refused() {
    let messages = parsed(&" ".repeat(MAX_FILE_BYTES + 1), MatrixLang).errors;
    assert!(messages.len() == 1 && messages[0].message.contains("larger than 256 MB"));
}

#[test]
fn random_text_parses_and_renders() {
    let others = r#"x y 1 2.5 0.. . 'a "s" " \ ( ) ( ) [ ] { } { } , ; ; ; : = += + - * ^ < > ' -> => /* */ // # é 漢"#;
    let mut seed = 1_u64;
    let mut random = |bound: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % bound
    };
    for notation in [MatrixLang, Bagl] {
        let mut pieces: Vec<&str> =
            others.split(' ').chain(["\n", "\r\n", "\r", "\t", "\0", "\u{200b}"]).collect();
        pieces.extend(pieces.clone());
        pieces.extend(keywords(notation));
        for _ in 0..5000 {
            let text: String =
                (0..random(60)).flat_map(|_| [pieces[random(pieces.len())], ["", " "][random(2)]]).collect();
            let parsed = parsed(&text, notation);
            assert!(
                parsed.errors.iter().all(|error| text.get(error.span.unwrap().range()).is_some()),
                "{text:?}"
            );
            render(&parsed.errors, &parsed.sources, notation, false);
            parsed.outline();
            is_incomplete(&text, notation);
        }
    }
}

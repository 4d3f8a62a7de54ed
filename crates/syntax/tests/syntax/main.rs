//! Tests that feed text to the crate's public functions.

mod bagl;
mod errors;
mod labels;
mod limits;
mod matrixlang;
mod rendering;
mod scanning;
mod stepping;

use matrixlang_syntax::*;

struct Parsed {
    sources: Sources,
    ast: Ast,
    statements: Vec<Stmt>,
    errors: Vec<Diagnostic>,
}

fn file(text: &str) -> (Sources, FileId) {
    let mut sources = Sources::default();
    let file = sources.add("a.mx", text);
    (sources, file)
}

fn parsed(text: &str, notation: Notation) -> Parsed {
    let (sources, file) = file(text);
    let mut ast = Ast::default();
    let (statements, errors) = parse(&mut ast, &sources, file, notation);
    Parsed { sources, ast, statements, errors }
}

#[track_caller]
fn accepted(text: &str, notation: Notation) -> Parsed {
    let parsed = parsed(text, notation);
    assert!(parsed.errors.is_empty(), "{}", render(&parsed.errors, &parsed.sources, notation, false));
    parsed
}

impl Parsed {
    /// The dump on one line, with children in brackets and the leaves' titles dropped.
    fn outline(&self) -> String {
        let mut outline = String::new();
        let mut depth = 1;
        for line in dump_tree(&self.ast, &self.statements, &|_| None).lines().skip(1) {
            let title = line.trim_start();
            let next = (line.len() - title.len()) / 2;
            if next > depth {
                outline += "[";
            } else if !outline.is_empty() {
                outline += &("]".repeat(depth - next) + ", ");
            }
            let prefixes = ["Name ", "Number ", "Binary ", "Unary "];
            outline += prefixes.iter().find_map(|prefix| title.strip_prefix(prefix)).unwrap_or(title);
            depth = next;
        }
        outline + &"]".repeat(depth - 1)
    }

    /// Each error as `LINE:COL MESSAGE`.
    fn messages(&self) -> Vec<String> {
        let with_position = |error: &Diagnostic| {
            let (line, column) = self.sources.position(error.span.unwrap());
            format!("{line}:{column} {}", error.message.trim_start_matches("syntax error, "))
        };
        self.errors.iter().map(with_position).collect()
    }
}

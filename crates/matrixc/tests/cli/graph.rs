//! `--graph`.

use crate::{Folder, contains_all};

const CHAIN: &str = "input matrix A[100, 2] in [0, 1]; input matrix B[2, 100]; input matrix C[100, 2];
    output P = A * B * C;";

fn graph(program: &str, file: &str) -> String {
    let folder = Folder::with_program(program);
    assert_eq!(folder.matrixc(&format!("p.mx --graph {file}")).printed(), "");
    String::from_utf8(folder.read(file)).unwrap()
}

#[test]
fn both_formats_show_shapes_ranges_and_costs_before_and_after() {
    let titles = ["As written: 69,800 operations", "Optimized: 1,396 operations"];
    let (svg, dot) = (graph(CHAIN, "g.svg"), graph(CHAIN, "g.dot"));
    contains_all(&svg, &[titles[0], titles[1], "Matrix&lt;100x2&gt; in [0, 1]", ">796 operations<"]);
    contains_all(&dot, &[titles[0], titles[1], r"= B * C\nMatrix<2x2>\n796 operations"]);
    let node = |text: &str| {
        let line = dot.lines().rfind(|line| line.contains(text)).unwrap();
        line.split_whitespace().next().unwrap()
    };
    contains_all(&dot, &[&format!("{} -> {};", node("input C"), node("= B * C"))]);
}

#[test]
fn loops_branches_and_functions_are_drawn() {
    let program = "input int n; fn f(int k) = if k < 2 then 1 else k * f(k - 1);
        scalar s = 0; for i in 0..n { s += f(i); } output s;";
    for file in ["g.svg", "g.dot"] {
        contains_all(&graph(program, file), &["for i in 0..n", "continue s", "function f.", "else"]);
    }
}

#[test]
fn the_authors_text_stays_text() {
    let program = "input scalar x; print(\"</text><script>&\\\"\\\\\", x); // \u{1}";
    let svg = graph(program, "g.svg");
    assert!(
        svg.contains("&lt;/text&gt;&lt;script&gt;&amp;")
            && !svg.contains("<script")
            && !svg.contains('\u{1}')
    );
    contains_all(&graph(program, "g.dot"), &[r#"print \"</text><script>&amp;\\\"\\\\"#]);
}

#[test]
fn what_cannot_be_drawn_is_refused_and_leaves_no_file() {
    let folder = Folder::with_program(&format!("input scalar x; {} output x;", "x = sin(x);".repeat(1600)));
    folder.matrixc("p.mx --graph g.svg").fails(1, &["at most 1500", "DOT"]);
    folder.matrixc("p.mx --graph g.png").fails(2, &[".svg or .dot"]);
    folder.matrixc("p.mx --graph none/g.dot").fails(1, &["cannot write 'none/g.dot'"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

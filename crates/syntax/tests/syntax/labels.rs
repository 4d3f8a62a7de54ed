use crate::accepted;
use matrixlang_syntax::{Notation::MatrixLang, print_label};

fn label(expression: &str) -> String {
    let parsed = accepted(&format!("print({expression});"), MatrixLang);
    print_label(&parsed.ast, parsed.statements[0].children()[0])
}

#[test]
fn labels_are_rebuilt_from_the_tree() {
    for (expression, expected) in [
        ("transpose(P*Q)+R", "transpose((P * Q)) + R"),
        ("((a))-b-1000000", "(a - b) - 1e+06"),
        ("-(A*B)", "-(A * B)"),
        ("-A*B", "-A * B"),
        ("ones(2, 2) * {{1, 2}}", "ones(...) * {...}"),
        ("a+b+c+d+e", "(((... + ...) + c) + d) + e"),
        ("---transpose(A)", "---transpose(...)"),
        ("(-A)' .* (-x)^2", "(-A)' .* ((-x) ^ 2)"),
        ("grad(f)(A[i, :], x[0..2])", "grad(f)(A[i, :], x[0..2])"),
        ("if c then (1, true) else fn(x) => x", "if c then (1, true) else (fn(x) => x)"),
    ] {
        assert_eq!(label(expression), expected);
    }
}

#[test]
fn a_label_is_cut_at_127_bytes_between_characters() {
    assert_eq!(label(&"a".repeat(200)), "a".repeat(127));
    assert_eq!(label(&format!("\"a{}\"", "é".repeat(100))).len(), 126);
}

use crate::{Parsed, accepted, file, parsed};
use matrixlang_syntax::{Notation::Bagl, *};

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(accepted(text, Bagl).outline(), expected);
}

#[test]
fn application_binds_tightest_and_operators_group_left() {
    check(
        "a || b && c == d < e + f * -g x y",
        "||[a, &&[b, ==[c, <[d, +[e, *[f, -[Call[Call[g, x], y]]]]]]]]",
    );
    check("a - b - c == d != e", "!=[==[-[-[a, b], c], d], e]");
    check("f -1; 1 --2", "-[f, 1], -[1, -[2]]");
}

#[test]
fn builtins_are_calls_but_not_arguments() {
    check("f exp(1.0)", "f, Call[exp, 1.0]");
    check("dot(a, reshape(b, [2, 'n]))", "Call[dot, a, Call[reshape, b, 2, 'n]]");
}

#[test]
fn tensors_have_one_or_two_axes() {
    check("[]; [[a], [2e0]] : [2, 1]", "Array, Annotated[Array[Array[a], Array[2.0]], Type tensor[2, 1]]");
    assert_eq!(parsed("[[[1.0]]]", Bagl).messages(), ["1:3 Cannot unify float with a tensor"]);
}

#[test]
fn bindings_take_annotations() {
    check(
        "letrec f: (int -> 'a) -> tensor<float>['n] = (fn x: bool -> x) in if a then b else c",
        "Let f[Type function[Type function[Type scalar<int>, Type 'a], Type tensor['n]], \
         Function f[Parameter x[Type bool], x], Conditional[a, b, c]]",
    );
}

#[test]
fn each_broken_expression_is_reported() {
    let broken = parsed("1 + fn x -> x;\nletrec x = 1 in x;\n4611686018427387904;\n2.;\nlet x = 1", Bagl);
    assert_eq!(
        broken.messages(),
        [
            "1:5 unexpected 'fn', expecting an expression",
            "2:12 the value of a letrec must be a function",
            "3:1 integer literal out of range: the largest int is 4611686018427387903",
            "4:2 illegal character '.'",
            "5:10 unexpected end of file, expecting 'in'",
        ]
    );
    check("4611686018427387903", "4611686018427387903");
}

#[test]
fn a_repl_line_may_leave_a_binding_open() {
    let (sources, file) = file("let x: int = 1; let y = 2 in y; letrec f = fn n -> f n");
    let mut ast = Ast::default();
    ast.add(ExprKind::Bool(true), Span::default());
    let (statements, errors) = parse_bagl_line(&mut ast, &sources, file);
    let kinds: Vec<&StmtKind> = statements.iter().map(|statement| &statement.kind).collect();
    assert!(matches!(kinds[..], [StmtKind::Let { .. }, StmtKind::Expr(_), StmtKind::Let { .. }]));
    assert_eq!(errors, []);
    assert_eq!(
        Parsed { sources, ast, statements, errors }.outline(),
        "Let x[Type scalar<int>, 1], Let y[2, y], Let f[Function f[Parameter n, Call[f, n]]]"
    );
}

#[test]
fn input_is_incomplete_only_when_more_could_finish_it() {
    for text in ["let x = 1 in", "fn x ->", "(1 + 2", "if a then b", "[1.0,", "/*"] {
        assert!(is_incomplete(text, Bagl), "{text}");
    }
    for text in ["", "// a", "1;", "1; // a", "let x = 1", "1 + 2", "1 + )"] {
        assert!(!is_incomplete(text, Bagl), "{text}");
    }
}

use crate::{accepted, file};
use matrixlang_syntax::{Notation::MatrixLang, *};

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(accepted(text, MatrixLang).outline(), expected);
}

#[test]
fn operators_bind_from_postfix_to_conditional() {
    check("a || b && c < d + e * -f ^ g';", "||[a, &&[b, <[c, +[d, *[e, -[^[f, '[g]]]]]]]]");
    check("a - b .- c;", ".-[-[a, b], c]");
    check(r"a * b \ c ./ d;", r"./[\[*[a, b], c], d]");
    check("a ^ b .^ -c * d;", "*[^[a, .^[b, -[c]]], d]");
    check("-a * b;", "*[-[a], b]");
    check("!a .== b;", ".==[![a], b]");
    check("1 + if c then a else b + 2;", "+[1, Conditional[c, a, +[b, 2]]]");
    check("fn(x) => fn() => x || y;", "Lambda[Parameter x, Lambda[||[x, y]]]");
}

#[test]
fn postfix_forms_chain() {
    check("grad(f)(x, y)[0]';", "'[Index[Call[Call[grad, f], x, y], 0]]");
    check("A[i..i + 3, :];", "Index[A, Range[i, +[i, 3]], All]");
    check("u8(zeros(2, 3));", "Call[u8, Call[zeros, 2, 3]]");
    check("({{1, a}, {3, 4}}, true);", "Tuple[Array[Array[1, a], Array[3, 4]], Bool true]");
}

#[test]
fn literals_keep_their_values() {
    check("f(7, 7., .5, 2e3, 1e999);", "Call[f, 7, 7.0, 0.5, 2000.0, inf]");
    check("18446744073709551615; 18446744073709551616;", "18446744073709551615, 1.8446744073709552e19");
    check(r#""é\t\"\\ // no comment";"#, r#"String "é\t\"\\ // no comment""#);
}

#[test]
fn declarations_carry_types_and_facts() {
    check("scalar s;; u8 b = 1;", "Declare s[Type scalar], Declare b[Type scalar<u8>, 1]");
    check(
        "input matrix<f32> K[n, n + 1] in [0, 1] is spd, whole = e;",
        "Input K[Type matrix<f32>[n, +[n, 1]], In[0, 1], Is spd, Is whole, e]",
    );
    check("vector<int> v is whole in [0, 9] = e;", "Declare v[Type vector<int>, In[0, 9], Is whole, e]");
    check("input const h; const k = 3;", "Input h[Type const], Declare k[Type const, 3]");
    check("let ((q, r), (s)) = e;", "Let ((q, r), s)[e]");
    check(r#"output x; output y = 1; import "k.mx";"#, r#"Output x[x], Output y[1], Import "k.mx""#);
}

#[test]
fn statements_nest_in_blocks() {
    check("(a, b) = (b, a); A[0] /= 2;", "Assign[Tuple[a, b], Tuple[b, a]], Update[/[Index[A, 0], 2]]");
    check(
        "if a {} else if b { break; } else { continue; }",
        "If[a, Then, Else[If[b, Then[Break], Else[Continue]]]]",
    );
    check("for i in 0..n { while c { print(i, 1); } }", "For i[0, n, Do[While[c, Do[Print[i, 1]]]]]");
}

#[test]
fn functions_take_typed_and_plain_parameters() {
    check("fn mean(A, const axis) = A;", "Function mean[Parameter A, Parameter axis[Type const], A]");
    check(
        "fn g(matrix S[n, n] is spd, x) -> (vector[n], bool) { return; return x; }",
        "Function g[Parameter S[Type matrix[n, n], Is spd], Parameter x, \
         Returns tuple[Type vector[n], Type bool], Do[Return, Return[x]]]",
    );
}

#[test]
fn spans_cover_what_was_written() {
    let parsed = accepted("if c { }  \n x += (a + b) ;  vector v  = x;", MatrixLang);
    let text = |span| parsed.sources.snippet(span);
    let statements: Vec<&str> = parsed.statements.iter().map(|statement| text(statement.span)).collect();
    assert_eq!(statements, ["if c { }", "x += (a + b) ;", "vector v  = x;"]);
    let StmtKind::Assign { target, value, .. } = parsed.statements[1].kind else { panic!() };
    let ExprKind::Binary { op_span, left, right, .. } = parsed.ast[value].kind else { panic!() };
    assert_eq!((left, text(op_span), text(parsed.ast[right].span)), (target, "+=", "(a + b)"));
}

#[test]
fn children_reach_every_expression_once() {
    let text =
        "input vector v[n] in [0, 1]; fn f(matrix A[2, n]) -> vector[2] { v[0..1] += 1; return A * v; }";
    let parsed = accepted(text, MatrixLang);
    let mut pending: Vec<ExprId> = parsed.statements.iter().flat_map(Stmt::children).collect();
    let mut reached = Vec::new();
    while let Some(id) = pending.pop() {
        reached.push(id.0);
        pending.extend(parsed.ast[id].kind.children());
    }
    reached.sort_unstable();
    assert_eq!(reached, (0..parsed.ast.expression_count() as u32).collect::<Vec<_>>());
}

#[test]
fn the_dump_shows_annotations() {
    let parsed = accepted("print(-x);", MatrixLang);
    let annotate = |id| matches!(parsed.ast[id].kind, ExprKind::Name(_)).then(|| "Scalar".to_owned());
    let dump = dump_tree(&parsed.ast, &parsed.statements, &annotate);
    assert_eq!(dump, "Program\n  Print\n    Unary -\n      Name x : Scalar\n");
}

#[test]
fn replaying_the_steps_leaves_one_symbol() {
    let (sources, file) = file("x = 1 + 2 * 3; y = * 4;");
    let (steps, errors) = parse_steps(&sources, file);
    let mut height = 0;
    let mut operators = Vec::new();
    for step in &steps {
        match *step {
            ParseStep::Shift { .. } => height += 1,
            ParseStep::Pop => height -= 1,
            ParseStep::Reduce { production, length, .. } => {
                height = height - length + 1;
                operators.extend(production.strip_prefix("Expr -> Expr "));
            }
            ParseStep::Reject(_) | ParseStep::Discard(_) | ParseStep::Accept => {}
        }
    }
    assert_eq!((height, errors.len(), steps.last()), (1, 1, Some(&ParseStep::Accept)));
    assert_eq!(operators, ["* Expr", "+ Expr"]);
}

#[test]
fn input_is_incomplete_only_when_more_could_finish_it() {
    for text in ["if c {", "fn f(x) {\n return x", "x = 1 + // more", "{{1, 2},", "/* a", "fn f(x) ="] {
        assert!(is_incomplete(text, MatrixLang), "{text}");
    }
    for text in
        ["", "// a", "x + 1", "let x = 1;", "if c { }", "x = ) (", "print(\"a", "x = 1 + ;", "matrix A"]
    {
        assert!(!is_incomplete(text, MatrixLang), "{text}");
    }
}

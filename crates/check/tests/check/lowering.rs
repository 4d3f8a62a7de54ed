//! The form of the IR, as far as the optimizer and the engines rely on it.

use crate::Compiled;
use ir::ops::{Arrange, Fact, Primitive};
use ir::{Instr, Op, Program};

/// Every instruction that `wanted` accepts, with the types of its operands.
fn find(program: &Program, wanted: impl Fn(&Op) -> bool) -> Vec<(&Instr, Vec<String>)> {
    let mut found = Vec::new();
    for function in program.functions.values() {
        function.region.walk(&mut |instr| {
            if wanted(&instr.op) {
                found.push((instr, instr.args.iter().map(|&arg| function.values[arg].to_string()).collect()));
            }
        });
    }
    found
}

fn operands_of(text: &str, op: Op) -> Vec<Vec<String>> {
    find(&Compiled::new(text).program(), |found| *found == op).into_iter().map(|(_, types)| types).collect()
}

fn calls(program: &Program) -> usize {
    find(program, |op| matches!(op, Op::Call(_))).len()
}

#[test]
fn scaling_puts_the_scalar_first_and_spans_its_expression() {
    let compiled = Compiled::new("vector v[2]; output w = -(v * 3);");
    let program = compiled.program();
    let (scale, operands) = &find(&program, |op| *op == Op::Map(Primitive::Scale))[0];
    assert_eq!(*operands, ["Scalar", "Vector<2>"]);
    assert_eq!(compiled.sources.excerpt(scale.span), "v * 3");
}

#[test]
fn a_function_is_written_once_for_each_type() {
    let program =
        Compiled::new("fn f(x) = x + x; fn unused(x) = x; print(f(1), f(2), f({1}), f({2}));").program();
    assert_eq!(program.functions.len(), 3);
}

#[test]
fn loops_and_branches_carry_only_what_they_assign() {
    let text = "scalar a; vector b[2]; for i in 0..3 { let c = b[0]; if c > 0 { a += c; } }";
    assert_eq!(operands_of(text, Op::For), [["int", "int", "Scalar"]]);
}

#[test]
fn tail_calls_become_loops_over_what_they_change() {
    let text =
        "fn f(int k, v, total) = if k == 0 then total else f(k - 1, v, total + v[k]); f(1, {1, 2}, 0);";
    assert_eq!(operands_of(text, Op::Loop), [["int", "Scalar"]]);
    assert_eq!(calls(&Compiled::new(text).program()), 1);
    let curried =
        Compiled::bagl("letrec f = fn a -> fn b -> if a == 0 then b else f (a - 1) (b + a) in f 3 0");
    assert_eq!(find(&curried.program(), |op| *op == Op::Loop).len(), 1);
}

#[test]
fn only_closures_chosen_by_the_run_are_boxed() {
    let known = "fn adder(k) = fn(x) => x + k; fn twice(f, x) = f(f(x)); twice(adder(1), 2);";
    assert!(operands_of(known, Op::CallClosure).is_empty());
    assert_eq!(operands_of("input bool b; (if b then sin else cos)(1);", Op::CallClosure).len(), 1);
}

#[test]
fn where_guards_only_what_can_fail() {
    let selects =
        |side: &str| operands_of(&format!("vector v[2]; where(v .> 0, {side}, 0);"), Op::Select).len();
    assert_eq!([selects("exp(v)"), selects("2 * relu(log(v))"), selects("sum(log(v))")], [1, 2, 1]);
}

#[test]
fn an_indexed_assignment_checks_only_its_part_against_a_range() {
    let checked = operands_of("vector v[9] in [0, 1]; v[2] = 1;", Op::Require(Fact::Range, "v[2]".into()));
    assert_eq!(checked, [["Scalar"; 3]]);
}

#[test]
fn a_default_also_sizes_its_input() {
    let program = Compiled::new("input vector v[n + 1] = {1, 2, 3}; input const width = 2 * n;").program();
    let defaults: Vec<_> =
        program.sizes.iter().map(|size| size.default.as_ref().unwrap().to_string()).collect();
    assert_eq!(defaults, ["2", "2*n"]);
}

#[test]
fn a_size_that_the_data_decides_never_stretches() {
    let text = "input matrix A[m, n]; ones(n) + diag(A);";
    assert!(operands_of(text, Arrange::Broadcast.into()).is_empty());
}

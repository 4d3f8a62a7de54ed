//! What the optimizer does, as its listings, costs and explanations show it.

use matrixlang::{Engine, Inputs, Notation, Options, Passes, Plan, Program};
use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::Path;

/// Every formula below is over these. An input that nothing reads leaves no trace.
const INPUTS: &str = "
    input matrix A[60, 60]; input matrix B[60, 60]; input matrix C[60, 60]; input matrix X[60, 4];
    input matrix S[60, 60] is spd; input matrix L[60, 60] is lower; input matrix Q[60, 60] is orthogonal;
    input vector x[60]; input vector y[60]; input vector z[60]; input scalar s; input int n;";
const MATRIX_VECTOR: f64 = 60.0 * 119.0;
const MATRIX_MATRIX: f64 = 60.0 * MATRIX_VECTOR;

fn program(text: &str) -> Program {
    Program::from_text("test.mx", text, Notation::MatrixLang).unwrap()
}

fn plan_with(text: &str, options: Options) -> Plan {
    program(&format!("{INPUTS}\n{text}")).sketch(&Inputs::new()).unwrap().optimize(&options)
}

fn plan(text: &str) -> Plan {
    plan_with(text, Options::default())
}

fn formula(text: &str) -> Plan {
    plan(&format!("output result = {text};"))
}

fn read(path: &str) -> String {
    read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

fn transposes_a_matrix(listing: &str) -> bool {
    listing.lines().any(|line| line.contains("transpose(") && line.contains("Matrix"))
}

#[track_caller]
fn assert_count(plan: &Plan, fragment: &str, count: usize) {
    assert_eq!(plan.to_string().matches(fragment).count(), count, "`{fragment}` in\n{plan}");
}

#[track_caller]
fn assert_explains(plan: &Plan, fragment: &str) {
    assert!(plan.explain().contains(fragment), "no `{fragment}` in\n{}", plan.explain());
}

#[track_caller]
fn assert_costs_at_most(plan: &Plan, limit: f64) {
    assert!(plan.cost() <= limit, "{} is above {limit} for\n{plan}", plan.cost());
}

#[test]
fn a_chain_takes_its_cheapest_order() {
    let text =
        "input matrix A[100, 2]; input matrix B[2, 100]; input matrix C[100, 2]; output R = A * B * C;";
    let bound = program(text).sketch(&Inputs::new()).unwrap();
    assert_eq!(bound.cost(), 69_800.0);
    let plan = bound.optimize(&Options::default());
    assert_eq!(plan.cost(), 1_396.0);
    assert_explains(&plan, "`A * B * C` is computed as `A * (B * C)`");
    assert_explains(&plan, "saves : 68,404 operations");
}

/// The cost of every way to bracket the matrices that have these sides.
fn bracketings(sides: &[usize]) -> Vec<usize> {
    let last = sides.len() - 1;
    let split_at = |split: usize| {
        let (own, rights) = (sides[0] * sides[last] * (2 * sides[split] - 1), bracketings(&sides[split..]));
        let lefts = bracketings(&sides[..=split]).into_iter();
        lefts.flat_map(|left| rights.iter().map(move |right| left + right + own)).collect::<Vec<_>>()
    };
    if last == 1 { vec![0] } else { (1..last).flat_map(split_at).collect() }
}

#[test]
fn the_planner_equals_exhaustive_search_on_chains_of_up_to_eight() {
    let mut random = reference::SplitMix(8);
    for length in (2..=8).cycle().take(700) {
        let greatest = random.pick(&[4, 30, 1000]);
        let sides: Vec<usize> = (0..=length).map(|_| 1 + random.below(greatest)).collect();
        let (mut inputs, mut factors) = (String::new(), Vec::new());
        for (at, pair) in sides.windows(2).enumerate() {
            let (rows, columns, mark) = random.pick(&[(pair[0], pair[1], ""), (pair[1], pair[0], "'")]);
            inputs += &format!("input matrix M{at}[{rows}, {columns}];");
            factors.push(format!("M{at}{mark}"));
        }
        while factors.len() > 1 {
            let at = random.below(factors.len() - 1);
            factors[at] = format!("({} * {})", factors[at].clone(), factors.remove(at + 1));
        }
        let text = format!("{inputs} output R = {};", factors[0]);
        let plan = program(&text).sketch(&Inputs::new()).unwrap().optimize(&Options::default());
        assert_eq!(Some(plan.cost() as usize), bracketings(&sides).into_iter().min(), "{text}");
    }
}

#[test]
fn ties_keep_the_written_order() {
    for (text, first) in [("A * B * C", "= A * B "), ("A * (B * C)", "= B * C ")] {
        assert_count(&formula(text), first, 1);
        assert_eq!(formula(text).explain(), "no rewrite applies\n");
    }
}

#[test]
fn strict_keeps_the_written_order_and_the_inverse() {
    let plan = plan_with("output r = inv(A) * B * x;", Options { strict: true, ..Options::default() });
    assert_count(&plan, "invert(", 1);
    assert!(plan.cost() > MATRIX_MATRIX);
}

#[test]
fn the_benchmarked_formulas_are_planned_as_an_expert_would() {
    let choleskys = [("gls", 2), ("kalman_update", 1), ("leverage", 1), ("restore", 1), ("ridge", 1)];
    for (name, count) in choleskys {
        let mut sizes = Inputs::new();
        // These two take fewer equations than unknowns.
        let (m, n) = if matches!(name, "restore" | "kalman_update") { (100, 400) } else { (400, 100) };
        sizes.set_size("m", m);
        sizes.set_size("n", n);
        let bound = program(&read(&format!("bench/formulas/{name}.mx"))).sketch(&sizes).unwrap();
        let plan = bound.optimize(&Options::default());
        assert_count(&plan, "= cholesky", count);
        for absent in ["invert(", "identity(", "= lu("] {
            assert_count(&plan, absent, 0);
        }
        assert!(!transposes_a_matrix(&plan.to_string()), "{plan}");
    }
}

#[test]
fn structure_picks_the_factorization() {
    for (text, lu, cholesky, reason) in [
        ("inv(A) * x", 1, 0, "`A` has no known structure"),
        ("inv(S) * x", 0, 1, "`S` is declared spd"),
        ("inv(S + A' * A) * x", 0, 1, "`S + A' * A` is symmetric positive definite"),
        ("inv(L') * x", 0, 0, "`L` is triangular"),
        ("inv(diag(y)) * x", 0, 0, "`diag(y)` is diagonal"),
        ("inv(Q) * Q * x", 0, 0, "an orthogonal matrix cancels its transpose"),
    ] {
        let plan = formula(text);
        assert_count(&plan, "= lu(", lu);
        assert_count(&plan, "= cholesky", cholesky);
        assert_count(&plan, "invert(", 0);
        assert_explains(&plan, reason);
    }
}

#[test]
fn solves_and_logdet_share_one_factorization() {
    let plan = plan("output a = A \\ x; output b = y' * inv(A'); output c = logdet(A);");
    assert_count(&plan, "= lu(", 1);
    assert_count(&formula("inv(A) * x + B * inv(A) * y"), "invert(", 0);
    let plan = formula("x' * inv(S) * x + logdet(S) + sum(S \\ y) + sum(cholesky(S))");
    assert_count(&plan, "= cholesky(", 1);
}

#[test]
fn only_a_written_inverse_is_said_to_be_avoided() {
    assert_explains(&formula("inv(A) * x"), "than multiplying by an inverse");
    assert!(!formula("A \\ x").explain().contains("inverse"));
    let plan = plan("output a = inv(S) * x;\noutput b = x' * inv(S) * x;");
    assert_explains(&plan, "`x' * inv(S) * x` is computed as");
}

#[test]
fn a_part_of_a_product_costs_no_whole_product() {
    for text in
        ["diag(A * B)", "trace(A * B)", "sum(A * B)", "sum(A * B, 0)", "sum(A * B, 1)", "diag(C - A * B')"]
    {
        assert_costs_at_most(&formula(text), 2.1 * MATRIX_VECTOR);
    }
    assert_costs_at_most(&formula("trace(X * X' * A)"), 5.0 * MATRIX_VECTOR);
}

#[test]
fn diagonals_identities_and_powers_are_not_formed() {
    for (text, products) in [
        ("diag(x) * A * diag(y)", 1.1),
        ("(A + s * identity(60)) * x", 1.1),
        ("A ^ 10 * x", 10.0),
        ("A ^ 3 * x", 3.0),
    ] {
        let plan = formula(text);
        assert_costs_at_most(&plan, products * MATRIX_VECTOR);
        assert_count(&plan, "identity(", 0);
        assert_count(&plan, "diagonal_matrix(", 0);
    }
}

#[test]
fn a_common_factor_is_applied_once() {
    for text in ["A * B + A * C", "B * A - C * A", "A * B - A * C + A * S"] {
        assert_costs_at_most(&formula(text), 1.1 * MATRIX_MATRIX);
    }
    assert_explains(&formula("A * x - A * y + A * z"), "is computed as `A * ((x - y) + z)`");
    // Adding two matrices takes longer than a second product with a vector.
    assert_count(&formula("A * x + B * x"), "A + B", 0);
}

#[test]
fn an_identity_minus_a_product_is_multiplied_out() {
    assert_explains(&formula("(identity(60) - A * B) * x"), "is computed as `x - A * (B * x)`");
}

#[test]
fn differences_of_data_are_never_expanded() {
    assert_count(&formula("(A - B) * x"), "= A - B ", 1);
    assert_count(&formula("(x - y)' * (x - y)"), "= x - y ", 1);
    assert_count(&formula("sum((x - y) .^ 2)"), "= x - y ", 1);
    assert_count(&formula("(identity(60) - A) * x"), "A * x", 0);
}

#[test]
fn josephs_form_is_never_expanded() {
    for right in ["F'", "(identity(60) - A' * X * X')"] {
        let plan = plan(&format!("let F = identity(60) - X * X' * A; output P = F * S * {right};"));
        assert!(plan.to_string().contains("add_diagonal("), "{plan}");
        assert!(!plan.explain().contains("multiplying it out"), "{}", plan.explain());
    }
}

#[test]
fn a_symmetric_result_is_never_transposed() {
    let listing = formula("diag(x) * S * diag(x)").to_string();
    assert!(!transposes_a_matrix(&listing), "{listing}");
}

#[test]
fn a_step_of_a_built_in_is_not_called_its_result() {
    assert_explains(&formula("mean(A * B, 1)"), "`mean(A * B, 1)` starts from `A * (B * ones(60))`");
    assert_explains(&formula("sum(A * B, 1)"), "`sum(A * B, 1)` is computed as `A * (B * ones(60))`");
}

#[test]
fn an_invariant_factorization_leaves_its_loop() {
    for head in ["for i in 0..9", "for i in 0..n", "while norm(x) > s"] {
        for body in ["x = A \\ x;", "print(x[0]); x = inv(A) * x;"] {
            let listing = plan(&format!("{head} {{ {body} }} output x;")).to_string();
            let start = listing.find("for ").or(listing.find("loop")).unwrap();
            assert!(listing[..start].contains("= lu(") && !listing[start..].contains("= lu("), "{listing}");
        }
    }
}

#[test]
fn a_loop_decides_whether_an_invariant_product_is_formed() {
    let repeated = |trips: f64| plan(&format!("for i in 0..{trips} {{ x = A * B * x; }} output x;")).cost();
    assert_eq!(repeated(2.0), 4.0 * MATRIX_VECTOR);
    assert_eq!(repeated(1000.0), MATRIX_MATRIX + 1000.0 * MATRIX_VECTOR);
}

#[test]
fn each_pass_alone_does_its_own_work_only() {
    let text = "let unused = sin(x); let copy = y; output a = abs(abs(z)); output b = A * B * x;
        output c = exp(x) + exp(x); output d = cos(copy);";
    let work = |passes| {
        let listing = plan_with(text, Options { passes, ..Options::default() }).to_string();
        let count = |fragment| listing.matches(fragment).count();
        [
            count("abs(z)") == 2 || count("abs(") == 1,
            count("exp(") == 1,
            count("cos(y)") == 1,
            count("sin(") == 0,
            count("B * x") == 1,
        ]
    };
    let none = Passes::NONE;
    let alone = [
        Passes { algebraic: true, ..none },
        Passes { cse: true, ..none },
        Passes { copyprop: true, ..none },
        Passes { dce: true, ..none },
        Passes { chain: true, ..none },
    ];
    for (at, passes) in alone.into_iter().enumerate() {
        assert_eq!(work(passes), std::array::from_fn(|other| other == at), "{passes:?}");
    }
    assert_eq!([work(none), work(Passes::ALL)], [[false; 5], [true; 5]]);
}

/// Each rule's name, and an expression that it rewrites.
const RULE_EXAMPLES: &[(&str, &str)] = &[
    ("transpose_twice", "M''"),
    ("transpose_of_identity", "identity(3)'"),
    ("transpose_of_diagonal", "diag(v)'"),
    ("transpose_of_zeros", "zeros(2, 3)'"),
    ("diagonal_of_diagonal", "diag(diag(v))"),
    ("diagonal_of_transpose", "diag(M')"),
    ("diagonal_of_identity", "diag(identity(3))"),
    ("negate_twice", "-(-M)"),
    ("abs_twice", "abs(abs(M))"),
    ("times_one", "M .* 1"),
    ("one_times", "1 .* M"),
    ("scale_by_one", "1 * M"),
    ("divide_by_one", "M / 1"),
    ("first_power", "M .^ 1"),
    ("subtract_zero", "M .- 0"),
    ("add_integer_zero", "k + 0"),
    ("integer_zero_plus", "0 + k"),
    ("subtract_zero", "wrapping(k - 0)"),
    ("same_choices", "where(M .> 0, M, M)"),
    ("times_identity", "M * identity(3)"),
    ("identity_times", "{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}} * v"),
    ("times_zeros", "M * zeros(3, 2)"),
    ("zeros_times", "zeros(2, 3) * v"),
    ("scale_by_zero", "0 * M"),
    ("scale_by_negative_zero", "-0.0 * M"),
    ("scale_zeros", "v[0] * zeros(2, 3)"),
    ("add_zeros", "M + zeros(3, 3)"),
    ("zeros_plus", "zeros(3) + v"),
    ("subtract_zeros", "v - {0, 0, 0}"),
    ("zeros_minus", "zeros(3, 3) - M"),
    ("inverse_of_identity", "inv(identity(3))"),
    ("solve_with_identity", "identity(3) \\ v"),
    ("sum_of_transpose", "sum(M')"),
    ("det_of_transpose", "det(M')"),
];

#[test]
fn each_rule_fires_and_keeps_the_value() {
    let rules = read("crates/optimize/src/rules/rules.pl");
    let rules: Vec<Vec<&str>> = rules
        .lines()
        .filter_map(|line| Some(line.strip_prefix("rule(")?.split(',').map(str::trim).collect()))
        .collect();
    let tested: BTreeSet<&str> = RULE_EXAMPLES.iter().map(|(name, _)| *name).collect();
    assert_eq!(rules.iter().map(|rule| rule[0]).collect::<BTreeSet<_>>(), tested);
    for (name, example) in RULE_EXAMPLES {
        let program = program(&format!(
            "input matrix M[3, 3] = {{{{2, -0.0, 0.3}}, {{-1, 5, 0}}, {{7, -4, 0.1}}}};
            input vector v[3] = {{-0.0, 1.5, -2}}; input int k = -7; output result = {example};"
        ));
        let strict = rules.iter().any(|rule| rule[..2] == [name, "exact"]);
        let [written, rewritten] = [Passes::NONE, Passes::ALL].map(|passes| {
            let options = Options { engine: Engine::Vm, passes, strict, ..Options::default() };
            program.bind(&Inputs::new()).unwrap().optimize(&options)
        });
        assert_explains(&rewritten, &format!("the rule '{}'", name.replace('_', " ")));
        let [expected, actual] = [written, rewritten].map(|plan| {
            plan.compile().unwrap().run(&Inputs::new(), &mut std::io::sink()).unwrap()["result"].clone()
        });
        assert_eq!(expected.dims(), actual.dims(), "{name}");
        for (a, b) in expected.numbers().zip(actual.numbers()) {
            assert!(
                if strict { a.to_bits() == b.to_bits() } else { (a - b).abs() < 1e-12 },
                "{name}: {a}, {b}"
            );
        }
    }
}

#[test]
fn long_programs_are_planned_at_no_loss() {
    for (step, count) in [
        ("A = A * B;", 200),
        ("A = A * A;", 500),
        ("A = A * B; x = x + A * y;", 500),
        ("A = A + B * C'; x = A \\ x;", 200),
    ] {
        let text = format!("{} output A; output x;", step.repeat(count));
        let written = plan_with(&text, Options { passes: Passes::NONE, ..Options::default() });
        assert_costs_at_most(&plan(&text), written.cost());
    }
}

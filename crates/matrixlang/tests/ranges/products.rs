//! Narrow products give every bit of the product as written.

use crate::{Dice, every_mode, explain, run};
use matrixlang::{Checks, Data, Inputs, Options, Order};

/// Returns the explanation.
fn agrees(text: &str, inputs: &Inputs) -> String {
    let mut results = every_mode().map(|options| run(text, inputs, &options).unwrap()["r"].clone());
    let written = results.next().unwrap();
    assert!(results.all(|result| result == written), "{text}");
    explain(text, inputs, &Options::default())
}

fn bytes(count: usize, below: usize) -> Vec<u8> {
    let mut dice = Dice::new(count as u64);
    (0..count).map(|_| dice.below(below) as u8).collect()
}

#[test]
fn the_data_type_supplies_the_range() {
    let (pixels, text) = (bytes(70 * 50, 256), "input matrix X[m, n]; output r = X' * X;");
    for order in [Order::RowMajor, Order::ColumnMajor] {
        let inputs = Inputs::new().with("X", Data::borrowed(&[70, 50], &pixels).unwrap().in_order(order));
        let proof = "whole numbers in [0, 255] times [0, 255], over 70 terms, stay within 4551750 < 2^53";
        assert!(agrees(text, &inputs).contains(proof));
        for form in [
            "X * X'",
            "(X .- 300)' * (-X)",
            "X' * X - ones(n, n)",
            "(X .> 99)' * X",
            "f32(X)' * f32(X)",
            "(0 .* -X)' * X",
        ] {
            assert!(agrees(&text.replace("X' * X", form), &inputs).contains("is multiplied"), "{form}");
        }
        for form in ["(X / 3)' * X", "(X * 1e6)' * (X * 1e6)", "f32(X * 4)' * f32(X)"] {
            assert!(
                !explain(
                    &text.replace("X' * X", form),
                    &inputs,
                    &Options { strict: true, ..Options::default() }
                )
                .contains("is multiplied"),
                "{form}"
            );
        }
    }
}

#[test]
fn an_adjacency_matrix_is_multiplied_as_bits_and_still_checked() {
    let text = "input matrix A[n, n] in [0, 1] is whole, symmetric; output r = trace(A * A * A);";
    let noise = bytes(60 * 60, 2);
    let mut edges: Vec<u8> = (0..60 * 60).map(|at| noise[at] & noise[at % 60 * 60 + at / 60]).collect();
    assert!(
        agrees(text, &Inputs::new().with("A", Data::borrowed(&[60, 60], &edges).unwrap()))
            .contains("on bits")
    );
    for (entry, complaint) in [(1 - edges[7], "is not symmetric: A[0, 7]"), (2, "in [0, 1], but A[0, 7] = 2")]
    {
        edges[7] = entry;
        let inputs = Inputs::new().with("A", Data::borrowed(&[60, 60], &edges).unwrap());
        every_mode().for_each(|options| {
            assert!(run(text, &inputs, &options).unwrap_err().to_string().contains(complaint))
        });
    }
}

#[test]
fn wide_integer_data_is_whole_and_must_be_exact() {
    let text = "input matrix X[m, n] in [-1e9, 1e18]; output r = X' * X;";
    let mut entries: Vec<i64> = bytes(40 * 40, 200).into_iter().map(i64::from).collect();
    let inputs = Inputs::new().with("X", Data::borrowed(&[40, 40], &entries).unwrap());
    assert!(agrees(&text.replace("-1e9, 1e18", "0, 255"), &inputs).contains("is multiplied"));
    entries[3] = (1 << 53) + 1;
    let inputs = Inputs::new().with("X", Data::borrowed(&[40, 40], &entries).unwrap());
    assert!(run(text, &inputs, &Options::default()).unwrap_err().to_string().contains("has no exact f64"));
}

#[test]
fn integer_matrices_use_the_kernels_unless_a_sum_could_round() {
    let pixels = bytes(40 * 40, 256);
    let inputs = Inputs::new().with("X", Data::borrowed(&[40, 40], &pixels).unwrap());
    let text = |product: &str| format!("input matrix<u8> X[n, n]; output r = {product};");
    assert!(agrees(&text("i32(X)' * i32(X)"), &inputs).contains("is multiplied"));
    let first = |product: &str| run(&text(product), &inputs, &Options::default()).map(|it| it["r"].word(0));
    let squares =
        |offset: i64| pixels.iter().step_by(40).map(|&it| (i64::from(it) + offset).pow(2)).sum::<i64>();
    assert_eq!(first("i32(X)' * i32(X)").unwrap(), squares(0));
    assert_eq!(first("(int(X) .+ 100000001)' * (int(X) .+ 100000001)").unwrap(), squares(100_000_001));
    assert_eq!(first("wrapping(X' * X)").unwrap(), squares(0) % 256);
    assert!(first("X' * X").unwrap_err().to_string().contains("overflow"));
}

#[test]
fn strict_regroups_only_what_cannot_round() {
    let strict = Options { strict: true, ..Options::default() };
    let text = "input matrix A[n, n]; input vector x[n] in [-9, 9] is whole; output r = A * A * A * x;";
    let entries = bytes(20 * 20, 256);
    let inputs = Inputs::new()
        .with("A", Data::borrowed(&[20, 20], &entries).unwrap())
        .with("x", Data::borrowed(&[20], &[-7i8; 20]).unwrap());
    agrees(text, &inputs);
    assert!(explain(text, &inputs, &strict).contains("becomes `A * (A * (A * x))`"));
    assert!(!explain(&text.replace(" is whole", ""), &inputs, &strict).contains("* x)"));
    assert!(!explain(&text.replace("9]", "1e9]"), &inputs, &strict).contains("* x)"));
}

#[test]
fn trust_drops_an_assertion_but_no_index_check() {
    let trusting = Options { checks: Checks::TrustBounds, ..Options::default() };
    let text = "input int k = 7; input vector v[3] = {1, 2, 3}; let at = assertbounds(0, 2, k);";
    assert!(run(&format!("{text} output r = at;"), &Inputs::new(), &Options::default()).is_err());
    assert!(run(&format!("{text} output r = at;"), &Inputs::new(), &trusting).is_ok());
    let error = run(&format!("{text} output r = v[at];"), &Inputs::new(), &trusting).unwrap_err();
    assert!(error.to_string().contains("index 7 is out of range"));
}

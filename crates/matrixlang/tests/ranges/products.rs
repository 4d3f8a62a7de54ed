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

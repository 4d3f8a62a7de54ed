//! Reads rows of `semantics op width a b`, separated by tabs, and prints each result.
//!
//! The semantics is `wrapping`, `trapping` or `bitwise`, and `b` is `-` for a unary operation.

use const_arith::{Arithmetic, Checked, Error, Int, Operation, Semantics, Trapping, Width, Wrapping};
use std::io::{self, BufWriter, Write};

fn evaluate(row: &str) -> Result<String, Box<dyn std::error::Error>> {
    let [semantics, name, width, a, b] = row.split('\t').collect::<Vec<_>>()[..] else {
        return Err("expected five columns".into());
    };
    let apply = match semantics {
        "wrapping" | "bitwise" => Checked::<Semantics<Wrapping>>::apply,
        "trapping" => Checked::<Semantics<Trapping>>::apply,
        _ => return Err("unknown semantics".into()),
    };
    let operation = Operation::named(name).ok_or("unknown operation")?;
    let width = Width::new(width.parse()?).ok_or("a width is at least 1")?;
    let b = if operation.domains().len() == 1 { Int::ZERO } else { b.parse()? };
    Ok(match apply(operation, width, &a.parse()?, &b) {
        Ok(truth) if operation.is_comparison() => (!truth.is_zero()).to_string(),
        Ok(value) => value.to_string(),
        Err(Error::Overflow) => "Overflow".into(),
        Err(Error::DivisionByZero) => "Div".into(),
        Err(error) => return Err(error.into()),
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut out = BufWriter::new(io::stdout());
    for (number, row) in (1..).zip(io::stdin().lines()) {
        let row = row?;
        if !row.is_empty() && !row.starts_with("semantics\t") {
            writeln!(out, "{}", evaluate(&row).map_err(|error| format!("line {number}: {error}"))?)?;
        }
    }
    Ok(out.flush()?)
}

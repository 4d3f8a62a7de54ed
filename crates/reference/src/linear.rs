//! The IR's linear algebra, with the errors that a backward stable method may have.

use crate::arrays::Operand;
use crate::matrix::Matrix;
use crate::noise::Noise;
use crate::{Stop, Wide};
use ir::ops::Linear;

fn matrix(operand: &Operand) -> Matrix {
    let (rows, columns) = operand.layout.sides;
    Matrix { rows, columns, entries: operand.numbers.to_vec() }
}

fn product(left: &Matrix, right: &Matrix, noise: &mut Noise) -> Matrix {
    let mut product = left.times(right);
    if noise.is_on() {
        // Products of integers are computed in reals, which hold every partial sum up to a limit.
        let is_whole = [left, right].iter().flat_map(|it| &it.entries).all(|&entry| entry.floor() == entry);
        let exact_below = if is_whole { ir::Range::exact_limit(noise.element) } else { 0.0 };
        for (at, entry) in product.entries.iter_mut().enumerate() {
            let (i, j) = (at / right.columns, at % right.columns);
            let size: f64 = (0..left.columns).map(|k| (left[(i, k)].high * right[(k, j)].high).abs()).sum();
            if size >= exact_below {
                *entry = noise.accumulated(*entry, size, left.columns);
            }
        }
    }
    product
}

pub fn evaluate(op: Linear, args: &[Operand], noise: &mut Noise) -> Result<Vec<Vec<Wide>>, Stop> {
    let mut a = matrix(&args[0]);
    if let Linear::Product(form) = op {
        assert!(form.addend().is_none() && !form.weighted, "only the planner makes {form:?}");
        let [left, right] = [(a, 0), (matrix(&args[1]), 1)]
            .map(|(factor, side)| if form.transposed[side] { factor.transposed() } else { factor });
        return Ok(vec![product(&left, &right, noise).entries]);
    }
    let steps = a.rows.max(a.columns);
    noise.normwise(&mut a.entries, steps);
    let pivots = || a.solve(&Matrix::from_fn(a.rows, 0, |_, _| Wide::ZERO)).map(|(_, pivots)| pivots);
    let determinant = || pivots().map_or(Wide::ZERO, |all| all.into_iter().fold(Wide::ONE, |x, y| x * y));
    let mut results = match op {
        Linear::Inverse => vec![a.inverse()?.entries],
        Linear::Solve => vec![a.solve(&matrix(&args[1]))?.0.entries],
        Linear::Lstsq => vec![a.least_squares(&matrix(&args[1]))?.entries],
        Linear::Det => vec![vec![determinant()]],
        Linear::Logdet => vec![vec![pivots()?.into_iter().map(|pivot| pivot.abs().log()).sum()]],
        Linear::Cofactors => {
            let determinant = determinant();
            vec![a.inverse()?.transposed().map(|entry| entry * determinant).entries, vec![determinant]]
        }
        Linear::Power => {
            let exponent = args[1].numbers[0].integer();
            let base = if exponent < 0 { a.inverse()? } else { a };
            let power = (0..exponent.abs()).fold(Matrix::identity(steps), |it, _| product(&it, &base, noise));
            vec![power.entries]
        }
        // A text factors only for `cholesky`, so the matrix itself can stand for its factors.
        Linear::Factor(method) => {
            a.entries.resize(method.factor_rows(steps) * steps, Wide::ZERO);
            vec![a.entries]
        }
        Linear::LowerFactor => {
            a.rows = a.columns;
            vec![a.cholesky().entries]
        }
        Linear::Qr => {
            let (q, r) = a.qr();
            vec![q.entries, r.entries]
        }
        Linear::Eigh => {
            let (values, vectors) = a.eigh();
            vec![values, vectors.entries]
        }
        Linear::Svd => {
            let (u, values, v) = a.svd();
            vec![u.entries, values, v.entries]
        }
        Linear::Expm => vec![a.exponential().entries],
        _ => unreachable!("only the optimizer makes {op:?}"),
    };
    results.iter_mut().for_each(|entries| noise.normwise(entries, steps));
    Ok(results)
}

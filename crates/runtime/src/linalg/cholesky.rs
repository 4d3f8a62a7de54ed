//! The Cholesky factorization `A = U' U`.
//!
//! U is kept rather than L because, in row-major storage, its solves and updates then run along rows.

use super::layout::copy_upper;
use super::product::subtract_gram_from_upper;
use super::triangular::Triangular;
use super::{Breakdown, Mat, MatMut, halfway};
use crate::Real;

/// The largest size that has unrolled code of its own.
const LEAF: usize = 8;

/// Reads the lower triangle of `a`, and leaves arbitrary values below the diagonal of the row-major `u`.
pub(super) fn factor<T: Real>(a: Mat<T>, mut u: MatMut<T>) -> Result<(), Breakdown> {
    let outcome = if a.rows() <= LEAF {
        factor_leaf(Some(a.transposed()), u)
    } else {
        copy_upper(a.transposed(), u.reborrow());
        factor_in_place(u)
    };
    outcome.map_err(|pivot| Breakdown::NotPositiveDefinite { pivot })
}

/// Fails with the first pivot that is not positive.
fn factor_in_place<T: Real>(u: MatMut<T>) -> Result<(), usize> {
    let n = u.rows();
    if n <= LEAF {
        return factor_leaf(None, u);
    }
    let half = halfway(n);
    let [mut first, mut coupling, _, mut second] = u.quarters(half);
    factor_in_place(first.reborrow())?;
    Triangular::upper(first.view()).transposed().solve(None, coupling.reborrow());
    subtract_gram_from_upper(second.reborrow(), coupling.view());
    factor_in_place(second).map_err(|pivot| half + pivot)
}

/// Factors the upper triangle of `source`, or else of `u`.
fn factor_leaf<T: Real>(source: Option<Mat<T>>, u: MatMut<T>) -> Result<(), usize> {
    match u.rows() {
        0 => Ok(()),
        1 => factor_unrolled::<T, 1>(source, u),
        2 => factor_unrolled::<T, 2>(source, u),
        3 => factor_unrolled::<T, 3>(source, u),
        4 => factor_unrolled::<T, 4>(source, u),
        5 => factor_unrolled::<T, 5>(source, u),
        6 => factor_unrolled::<T, 6>(source, u),
        7 => factor_unrolled::<T, 7>(source, u),
        _ => factor_unrolled::<T, LEAF>(source, u),
    }
}

fn factor_unrolled<T: Real, const N: usize>(source: Option<Mat<T>>, mut u: MatMut<T>) -> Result<(), usize> {
    let source = source.unwrap_or(u.view()).block(0..N, 0..N);
    let mut rows = [[T::ZERO; N]; N];
    for row in 0..N {
        for col in 0..N {
            if col >= row {
                rows[row][col] = source[(row, col)];
            }
        }
    }
    let mut u = u.block(0..N, 0..N);
    for_each_constant!(pivot in [0, 1, 2, 3, 4, 5, 6, 7] below N => {
        let square = rows[pivot][pivot];
        if square <= T::ZERO || square.is_nan() {
            return Err(pivot);
        }
        let root = square.sqrt();
        u[(pivot, pivot)] = root;
        for col in pivot + 1..N {
            rows[pivot][col] /= root;
            u[(pivot, col)] = rows[pivot][col];
        }
        let known = rows[pivot];
        for row in pivot + 1..N {
            for col in 0..N {
                if col >= row {
                    rows[row][col] -= known[row] * known[col];
                }
            }
        }
    });
    Ok(())
}

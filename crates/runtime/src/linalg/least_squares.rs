//! Least squares: by QR when the rank is full, and by the SVD when it is in doubt.
//!
//! Rank is judged with every column scaled to length 1, so a column's units never cause it to be dropped.

use super::layout::{Temporary, copy};
use super::product::multiply;
use super::qr::{Direction, Qr, norm};
use super::spectral::svd;
use super::triangular::Triangular;
use super::{Accumulate, Breakdown, Mat, MatMut};
use crate::Real;

/// How far the cheap estimate of the least singular value must clear the noise to be trusted.
const MARGIN: f64 = 8.0;

pub(super) fn lstsq<T: Real>(a: Mat<T>, b: Mat<T>, mut out: MatMut<T>) -> Result<(), Breakdown> {
    let (m, n) = (a.rows(), a.cols());
    assert!(b.rows() == m && out.rows() == n && out.cols() == b.cols(), "the sizes must fit");
    if m == 0 || n == 0 {
        out.fill(T::ZERO);
        return Ok(());
    }
    if m < n {
        let rows = Qr::new(a.transposed());
        if !is_clearly_regular(rows.r()) {
            return solve_by_svd(a, b, out);
        }
        solve_underdetermined(&rows, b, out);
        return Ok(());
    }
    let (columns, mut reflected) = (Qr::new(a), Temporary::copy_of(b));
    columns.reflect(Direction::TimesQTransposed, reflected.view_mut());
    let reachable = reflected.view().some_rows(0..n);
    if !is_clearly_regular(columns.r()) {
        return solve_by_svd(columns.r(), reachable, out);
    }
    Triangular::upper(columns.r()).solve(Some(reachable), out);
    Ok(())
}

/// The least solution of a system of full row rank, given the QR of its transpose.
fn solve_underdetermined<T: Real>(rows: &Qr<T>, b: Mat<T>, out: MatMut<T>) {
    let mut coordinates = Temporary::copy_of(b);
    Triangular::upper(rows.r()).transposed().solve(None, coordinates.view_mut());
    rows.expand(coordinates.view(), out);
}

/// Below this, relative to the greatest, a singular value of `count` may be rounding error.
fn noise<T: Real>(count: usize) -> T {
    T::from_f64(count as f64 + 16.0) * T::EPSILON
}

/// A copy with columns of length 1 or 0, and the lengths that they had.
fn with_unit_columns<T: Real>(a: Mat<T>) -> (Temporary<T>, Vec<T>) {
    let mut scaled = Temporary::col_major(a.rows(), a.cols());
    copy(a, scaled.view_mut());
    let mut columns = scaled.view_mut().transposed();
    let lengths = (0..a.cols()).map(|col| normalize(columns.row(col))).collect();
    (scaled, lengths)
}

fn normalize<T: Real>(entries: &mut [T]) -> T {
    let length = norm(entries);
    if length != T::ZERO {
        entries.iter_mut().for_each(|entry| *entry /= length);
    }
    length
}

/// Estimates the least singular value by inverse iteration, since a diagonal without pivoting can hide it.
fn is_clearly_regular<T: Real>(r: Mat<T>) -> bool {
    let (n, (scaled, _)) = (r.rows(), with_unit_columns(r));
    let mut probe = vec![T::ZERO; n];
    crate::random::normal(0, &mut probe);
    normalize(&mut probe);
    // The greatest singular value is at most sqrt(n).
    let threshold = T::from_f64(MARGIN * (n as f64).sqrt()) * noise(n);
    [true, false, true, false].into_iter().all(|transposed| {
        Triangular::upper(scaled.view()).transposed_if(transposed).solve(None, MatMut::new(&mut probe, n, 1));
        normalize(&mut probe) * threshold < T::ONE
    })
}

/// `a` is wide, or square and upper triangular.
///
/// With `a = U S V' D`, where D holds the columns' lengths, the minimizers are the solutions of
/// `V' D x = inv(S) U' b` over the singular values that are kept.
fn solve_by_svd<T: Real>(a: Mat<T>, b: Mat<T>, mut out: MatMut<T>) -> Result<(), Breakdown> {
    let (m, n) = (a.rows(), a.cols());
    let (scaled, lengths) = with_unit_columns(a);
    let (mut u, mut s, mut v) = (Temporary::row_major(m, m), vec![T::ZERO; m], Temporary::row_major(n, m));
    svd(scaled.view(), u.view_mut(), &mut s, v.view_mut())?;
    let rank = s.iter().take_while(|&&value| value > noise::<T>(m) * s[0]).count();
    if rank == n {
        Triangular::upper(a).solve(Some(b), out);
        return Ok(());
    }
    let mut targets = Temporary::row_major(rank, b.cols());
    multiply(targets.view_mut(), Accumulate::Replace, u.view().some_cols(0..rank).transposed(), b);
    for (row, &value) in s[..rank].iter().enumerate() {
        targets.view_mut().change_row(row, |entry| *entry /= value);
    }
    // Householder QR is accurate on rows of very different sizes if the largest come first.
    let mut order: Vec<usize> = (0..n).collect();
    order.sort_by(|&first, &second| lengths[second].to_f64().total_cmp(&lengths[first].to_f64()));
    let mut constraints = Temporary::row_major(n, rank);
    for (row, &unknown) in order.iter().enumerate() {
        copy(v.view().block(unknown..unknown + 1, 0..rank), constraints.view_mut().some_rows(row..row + 1));
        constraints.view_mut().change_row(row, |entry| *entry *= lengths[unknown]);
    }
    let mut sorted = Temporary::row_major(n, b.cols());
    solve_underdetermined(&Qr::new(constraints.view()), targets.view(), sorted.view_mut());
    for (row, &unknown) in order.iter().enumerate() {
        copy(sorted.view().some_rows(row..row + 1), out.some_rows(unknown..unknown + 1));
    }
    Ok(())
}

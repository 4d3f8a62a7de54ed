//! Eigenvalues and singular values, by faer.
//!
//! Both types are computed in f64, which halves the code that faer generates. The input is first scaled
//! by a power of two, so that the iterations meet neither overflow nor underflow.

use super::layout::{Temporary, convert, copy, mirror_lower, set_identity};
use super::qr::Qr;
use super::{Breakdown, Mat, MatMut};
use crate::{Real, parallel};
use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::{evd, svd};
use faer::{MatRef, Par};

/// Below this size faer's threads cost more than they save.
const LEAST_THREADED: usize = 384;

pub(super) fn eigh<T: Real>(a: Mat<T>, values: &mut [T], vectors: MatMut<T>) -> Result<(), Breakdown> {
    let n = a.rows();
    let mut whole = Temporary::copy_of(a);
    mirror_lower(whole.view_mut());
    let (scaled, scale) = normalized(whole.view())?;
    let (mut wide_values, mut wide_vectors) = (vec![0.0; n], Temporary::col_major(n, n));
    eigh_normalized(scaled.view(), &mut wide_values, wide_vectors.view_mut())?;
    convert(Mat::new(&wide_values, 1, n), scale, MatMut::new(values, 1, n));
    convert(wide_vectors.view(), 1.0, vectors);
    Ok(())
}

pub(super) fn svd<T: Real>(a: Mat<T>, u: MatMut<T>, s: &mut [T], v: MatMut<T>) -> Result<(), Breakdown> {
    if a.rows() < a.cols() {
        return svd(a.transposed(), v, s, u);
    }
    let (m, n) = (a.rows(), a.cols());
    let (scaled, scale) = normalized(a)?;
    let (mut wide_u, mut wide_s, mut wide_v) =
        (Temporary::col_major(m, n), vec![0.0; n], Temporary::col_major(n, n));
    if 2 * m > 3 * n {
        // faer would reduce a tall matrix too, but its QR drops columns that are nearly dependent.
        let (reduced, mut inner_u) = (Qr::new(scaled.view()), Temporary::col_major(n, n));
        let mut r = Temporary::col_major(n, n);
        copy(reduced.r(), r.view_mut());
        svd_normalized(r.view(), inner_u.view_mut(), &mut wide_s, wide_v.view_mut())?;
        reduced.expand(inner_u.view(), wide_u.view_mut());
    } else {
        svd_normalized(scaled.view(), wide_u.view_mut(), &mut wide_s, wide_v.view_mut())?;
    }
    convert(wide_u.view(), 1.0, u);
    convert(Mat::new(&wide_s, 1, n), scale, MatMut::new(s, 1, n));
    convert(wide_v.view(), 1.0, v);
    Ok(())
}

/// A column-major copy whose largest entry is near 1, and the factor that restores it.
fn normalized<T: Real>(a: Mat<T>) -> Result<(Temporary<f64>, f64), Breakdown> {
    if !a.elements().all(T::is_finite) {
        return Err(Breakdown::NoConvergence);
    }
    let largest = a.elements().fold(T::ZERO, |largest, entry| largest.max(entry.abs()));
    let exponent = libm::frexp(largest.to_f64()).1.clamp(f64::MIN_EXP, -f64::MIN_EXP);
    let mut scaled = Temporary::col_major(a.rows(), a.cols());
    convert(a, libm::scalbn(1.0, -exponent), scaled.view_mut());
    Ok((scaled, libm::scalbn(1.0, exponent)))
}

fn eigh_normalized(a: Mat<f64>, values: &mut [f64], mut vectors: MatMut<f64>) -> Result<(), Breakdown> {
    if a.elements().all(|entry| entry == 0.0) {
        set_identity(&mut vectors);
        return Ok(());
    }
    let (n, par) = (a.rows(), parallelism(a.rows()));
    let needs =
        evd::self_adjoint_evd_scratch::<f64>(n, evd::ComputeEigenvectors::Yes, par, Default::default());
    let (mut memory, mut found) = (MemBuffer::new(needs), faer::Mat::zeros(n, n));
    let (values, stack) = (DiagMut::from_slice_mut(values), MemStack::new(&mut memory));
    evd::self_adjoint_evd(to_faer(a).as_ref(), values, Some(found.as_mut()), par, stack, Default::default())
        .map_err(|_| Breakdown::NoConvergence)?;
    from_faer(found.as_ref(), vectors)
}

fn svd_normalized(
    a: Mat<f64>,
    mut u: MatMut<f64>,
    s: &mut [f64],
    mut v: MatMut<f64>,
) -> Result<(), Breakdown> {
    if a.elements().all(|entry| entry == 0.0) {
        set_identity(&mut u);
        set_identity(&mut v);
        return Ok(());
    }
    let (m, n, par, thin) = (a.rows(), a.cols(), parallelism(a.cols()), svd::ComputeSvdVectors::Thin);
    let mut memory = MemBuffer::new(svd::svd_scratch::<f64>(m, n, thin, thin, par, Default::default()));
    let (mut left, mut right) = (faer::Mat::zeros(m, n), faer::Mat::zeros(n, n));
    let (s, stack) = (DiagMut::from_slice_mut(s), MemStack::new(&mut memory));
    svd::svd(
        to_faer(a).as_ref(),
        s,
        Some(left.as_mut()),
        Some(right.as_mut()),
        par,
        stack,
        Default::default(),
    )
    .map_err(|_| Breakdown::NoConvergence)?;
    from_faer(left.as_ref(), u)?;
    from_faer(right.as_ref(), v)
}

fn parallelism(size: usize) -> Par {
    match if size < LEAST_THREADED { 1 } else { parallel::threads() } {
        #[cfg(not(target_family = "wasm"))]
        threads @ 2.. => Par::rayon(threads),
        _ => Par::Seq,
    }
}

/// faer aligns the columns of its own matrices, so its results cannot depend on where ours lie.
fn to_faer(a: Mat<f64>) -> faer::Mat<f64> {
    faer::Mat::from_fn(a.rows(), a.cols(), |row, col| a[(row, col)])
}

fn from_faer(from: MatRef<f64>, mut to: MatMut<f64>) -> Result<(), Breakdown> {
    for col in 0..to.cols() {
        for row in 0..to.rows() {
            to[(row, col)] = from[(row, col)];
        }
    }
    if from.is_all_finite() { Ok(()) } else { Err(Breakdown::NoConvergence) }
}

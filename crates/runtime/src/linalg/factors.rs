//! The array that holds a factorization, and what can be computed from it.
//!
//! Its first n rows are a row-major matrix: L and U for `Lu`, and the upper factor for the symmetric methods.
//! Further rows hold pivots and signs, as floats, so that the compiler can treat it as any other array.

use super::indefinite::{self, Indefinite};
use super::layout::{Temporary, copy, mirror_lower, set_identity, zero_above_diagonal};
use super::product::product;
use super::triangular::Triangular;
use super::{Breakdown, Mat, MatMut, ProductForm, Triangle, cholesky, lu, pivots};
use crate::Real;
use crate::memory::Scratch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Lu,
    Cholesky,
    /// `A = M S M'`, where S is a diagonal of signs: Cholesky if that is safe, and else a pivoted method.
    Symmetric,
    /// A row-major triangular matrix is its own factors.
    Lower,
    Upper,
}

impl Method {
    /// The factors of an `n` by `n` matrix have this many rows of `n` elements.
    pub fn factor_rows(self, n: usize) -> usize {
        match self {
            Method::Lu => n + 1,
            Method::Cholesky | Method::Symmetric => n + indefinite::EXTRA_ROWS,
            Method::Lower | Method::Upper => n,
        }
    }
}

/// What a solve multiplies the right-hand side by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// `inv(A)`
    Whole,
    /// `inv(A')`
    WholeTransposed,
    /// `inv(M)`, for `Cholesky` and `Symmetric` only.
    Forward,
    /// `inv(M') S`, likewise.
    Backward,
}

pub(super) fn factor<T: Real>(method: Method, a: Mat<T>, factors: &mut [T]) -> Result<(), Breakdown> {
    let n = a.rows();
    assert!(n == a.cols() && factors.len() >= method.factor_rows(n) * n, "the sizes must fit");
    match method {
        Method::Lu => factor_lu(a, factors),
        Method::Cholesky => factor_cholesky(a, factors),
        Method::Symmetric => {
            let is_safe =
                factor_cholesky(a, factors).is_ok() && pivots::are_clear(Mat::new(factors, n, n), a);
            if is_safe { Ok(()) } else { factor_doubtful(a, factors) }
        }
        Method::Lower | Method::Upper => {
            copy(a, MatMut::new(factors, n, n));
            Ok(())
        }
    }
}

fn factor_lu<T: Real>(a: Mat<T>, factors: &mut [T]) -> Result<(), Breakdown> {
    let n = a.rows();
    let (matrix, swaps) = factors.split_at_mut(n * n);
    copy(a, MatMut::new(matrix, n, n));
    lu::factor_in_place(MatMut::new(matrix, n, n), swaps);
    match pivots::first_singular(Mat::new(matrix, n, n)) {
        Some(_) if a.elements().any(T::is_nan) => matrix.fill(T::NAN),
        Some(pivot) => return Err(Breakdown::Singular { pivot }),
        None => {}
    }
    Ok(())
}

fn factor_cholesky<T: Real>(a: Mat<T>, factors: &mut [T]) -> Result<(), Breakdown> {
    let n = a.rows();
    Indefinite::mark_absent(factors, n);
    cholesky::factor(a, MatMut::new(factors, n, n))
}

#[cold]
fn factor_doubtful<T: Real>(a: Mat<T>, factors: &mut [T]) -> Result<(), Breakdown> {
    let mut whole = Temporary::copy_of(a);
    mirror_lower(whole.view_mut());
    let a = whole.view();
    if a.elements().any(T::is_nan) {
        factors[..a.rows() * a.rows()].fill(T::NAN);
        return Ok(());
    }
    factor_lu(a, factors)?;
    indefinite::factor(a, factors)
}

fn diagonal<T: Real>(factors: &[T], n: usize) -> impl Iterator<Item = T> {
    (0..n).map(move |step| factors[step * (n + 1)])
}

pub(super) fn signs<T: Real>(factors: &[T], n: usize, out: &mut [T]) {
    match Indefinite::stored_in(factors, n) {
        Some(pivoted) => out[..n].copy_from_slice(pivoted.signs),
        None => out[..n].fill(T::ONE),
    }
}

pub(super) fn lower_factor<T: Real>(factors: &[T], n: usize, out: &mut [T]) {
    copy(Mat::new(factors, n, n).transposed(), MatMut::new(out, n, n));
    zero_above_diagonal(MatMut::new(out, n, n));
}

/// The matrix of `Lower` or `Upper`, if it can be solved with.
fn regular_triangle<T: Real>(
    method: Method,
    factors: &[T],
    n: usize,
) -> Result<Triangular<'_, T>, Breakdown> {
    let matrix = Mat::new(factors, n, n);
    match diagonal(factors, n).position(|entry| entry == T::ZERO) {
        Some(pivot) => Err(Breakdown::Singular { pivot }),
        None if method == Method::Lower => Ok(Triangular::lower(matrix)),
        None => Ok(Triangular::upper(matrix)),
    }
}

/// L, U and the swaps.
fn lu_parts<T: Real>(factors: &[T], n: usize) -> (Triangular<'_, T>, Triangular<'_, T>, &[T]) {
    let matrix = Mat::new(factors, n, n);
    (Triangular::lower(matrix).with_unit_diagonal(), Triangular::upper(matrix), &factors[n * n..][..n])
}

pub(super) fn solve<T: Real>(
    method: Method,
    step: Step,
    factors: &[T],
    rhs: Mat<T>,
    mut out: MatMut<T>,
) -> Result<(), Breakdown> {
    let n = rhs.rows();
    match (method, step) {
        (Method::Cholesky | Method::Symmetric, _) => solve_symmetric(step, factors, rhs, out),
        (_, Step::Forward | Step::Backward) => panic!("{method:?} has no {step:?} step"),
        (Method::Lower | Method::Upper, _) => {
            regular_triangle(method, factors, n)?
                .transposed_if(step == Step::WholeTransposed)
                .solve(Some(rhs), out);
        }
        (Method::Lu, Step::Whole) => {
            let (lower, upper, swaps) = lu_parts(factors, n);
            copy(rhs, out.reborrow());
            lu::permute(swaps, false, out.reborrow());
            lower.solve(None, out.reborrow());
            upper.solve(None, out);
        }
        (Method::Lu, Step::WholeTransposed) => {
            let (lower, upper, swaps) = lu_parts(factors, n);
            upper.transposed().solve(Some(rhs), out.reborrow());
            lower.transposed().solve(None, out.reborrow());
            lu::permute(swaps, true, out);
        }
    }
    Ok(())
}

fn solve_symmetric<T: Real>(step: Step, factors: &[T], rhs: Mat<T>, mut out: MatMut<T>) {
    let n = rhs.rows();
    let (forward, backward) = (step != Step::Backward, step != Step::Forward);
    if let Some(pivoted) = Indefinite::stored_in(factors, n) {
        copy(rhs, out.reborrow());
        if forward {
            pivoted.forward(out.reborrow());
        }
        if backward {
            pivoted.backward(out);
        }
        return;
    }
    let upper = Triangular::upper(Mat::new(factors, n, n));
    if forward {
        upper.transposed().solve(Some(rhs), out.reborrow());
    }
    if backward {
        upper.solve((!forward).then_some(rhs), out);
    }
}

pub(super) fn invert<T: Real>(method: Method, factors: &[T], mut out: MatMut<T>) -> Result<(), Breakdown> {
    let n = out.rows();
    assert_eq!(n, out.cols(), "an inverse is square");
    match method {
        Method::Lower | Method::Upper => regular_triangle(method, factors, n)?.invert(out),
        Method::Lu => {
            let (lower, upper, swaps) = lu_parts(factors, n);
            lower.invert(out.reborrow());
            upper.solve(None, out.reborrow());
            lu::permute(swaps, true, out.transposed());
        }
        Method::Cholesky | Method::Symmetric => invert_symmetric(factors, out),
    }
    Ok(())
}

/// As `inv(M)' S inv(M)`.
fn invert_symmetric<T: Real>(factors: &[T], out: MatMut<T>) {
    let n = out.rows();
    let mut half = Temporary::row_major(n, n);
    let pivoted = Indefinite::stored_in(factors, n);
    let mut form = ProductForm { symmetric: true, ..ProductForm::default() };
    if let Some(pivoted) = pivoted {
        set_identity(&mut half.view_mut());
        pivoted.forward(half.view_mut());
    } else {
        Triangular::upper(Mat::new(factors, n, n)).transposed().invert(half.view_mut());
        (form.left, form.right) = (Triangle::Upper, Triangle::Lower);
    }
    product(out, half.view().transposed(), pivoted.map(|pivoted| pivoted.signs), half.view(), form);
}

pub(super) fn log_determinant<T: Real>(method: Method, factors: &[T], n: usize) -> (T, T) {
    let determinant = scaled_determinant(method, factors, n);
    let sign = if determinant.fraction == 0.0 { 0.0 } else { determinant.fraction.signum() };
    (T::from_f64(sign), T::from_f64(determinant.log_magnitude()))
}

pub(super) fn determinant<T: Real>(a: Mat<T>) -> T {
    let n = a.rows();
    let mut factors = Scratch::new(Method::Lu.factor_rows(n) * n);
    if factor(Method::Lu, a, &mut factors).is_err() {
        return T::ZERO;
    }
    determinant_of_lu(&factors, n)
}

pub(super) fn determinant_of_lu<T: Real>(factors: &[T], n: usize) -> T {
    let determinant = scaled_determinant(Method::Lu, factors, n);
    T::from_f64(libm::scalbn(determinant.fraction, determinant.exponent))
}

fn scaled_determinant<T: Real>(method: Method, factors: &[T], n: usize) -> Scaled {
    let pivots = diagonal(factors, n).map(T::to_f64);
    match method {
        Method::Lower | Method::Upper => Scaled::product(pivots),
        Method::Lu => Scaled::product(pivots.chain(lu::swapped_pairs(lu_parts(factors, n).2).map(|_| -1.0))),
        Method::Cholesky | Method::Symmetric => {
            let signs = Indefinite::stored_in(factors, n).map_or(&[][..], |pivoted| pivoted.signs);
            Scaled::product(
                pivots.flat_map(|root| [root, root]).chain(signs.iter().map(|sign| sign.to_f64())),
            )
        }
    }
}

/// `fraction * 2^exponent`, so that a long product neither overflows nor underflows on the way.
struct Scaled {
    fraction: f64,
    exponent: i32,
}

impl Scaled {
    fn product(terms: impl Iterator<Item = f64>) -> Scaled {
        terms.fold(Scaled { fraction: 1.0, exponent: 0 }, |Scaled { fraction, exponent }, term| {
            if (fraction * term).is_normal() {
                return Scaled { fraction: fraction * term, exponent };
            }
            let ((fraction, shift), (term, term_shift)) = (libm::frexp(fraction), libm::frexp(term));
            Scaled { fraction: fraction * term, exponent: exponent + shift + term_shift }
        })
    }

    fn log_magnitude(&self) -> f64 {
        let magnitude = libm::scalbn(self.fraction.abs(), self.exponent);
        if magnitude.is_normal() {
            return libm::log(magnitude);
        }
        libm::log(self.fraction.abs()) + f64::from(self.exponent) * std::f64::consts::LN_2
    }
}

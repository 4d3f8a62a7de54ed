//! Dense linear algebra: products, factorizations, solves and decompositions.
//!
//! Operands are views, row- or column-major, and any size may be 0. Sizes that do not fit panic.
//! Every factorization and solve recurses until nearly all its work is in `product`.
//! Only `spectral` calls faer. Its other kernels are at best about as fast, take no weights, and promise
//! no equal bits across threads and addresses.
//! Small sizes touch neither threads nor the allocator, apart from each thread's first use of its scratch space.

/// Writes out `body` for each of the numbers that is below `limit`, so that the loops inside it have constant bounds.
macro_rules! for_each_constant {
    ($index:ident in [$($number:literal),*] below $limit:expr => $body:block) => {
        $(if $number < $limit {
            let $index: usize = std::convert::identity($number);
            $body
        })*
    };
}

mod cholesky;
mod expm;
mod factors;
mod indefinite;
mod layout;
mod least_squares;
mod lu;
mod pivots;
mod product;
mod qr;
mod spectral;
mod symmetry;
mod tile;
mod triangular;
mod view;

use crate::real::entry_points;
pub use factors::{Method, Step};
pub use pivots::{PIVOT_NOISE, SUSPECT_PIVOT};
pub use product::{Accumulate, ProductForm, SmallPlan, SmallProduct, Triangle};
pub use view::{Mat, MatMut};

/// Why a matrix could not be factored or solved with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Breakdown {
    /// This pivot is zero, or nothing but the rounding errors of a cancellation.
    /// Errors that earlier steps have amplified can hide a singularity, as they do from LAPACK.
    Singular {
        pivot: usize,
    },
    NotPositiveDefinite {
        pivot: usize,
    },
    /// An iteration did not settle, or was given an infinity or a NaN.
    NoConvergence,
}

entry_points! {
    /// Replaces `out` by `left * diag(weights) * right`, or adds or subtracts that.
    pub fn product(out: MatMut<T>, left: Mat<T>, weights: Option<&[T]>, right: Mat<T>, form: ProductForm) =
        product::product;
    /// A kernel for generated code to call, or `None` for sizes at which `product` is as good.
    /// It gives the same bits as `product`.
    pub fn small_product(rows: usize, inner: usize, cols: usize) -> Option<SmallProduct> = product::small_product::<T>;

    /// Fills `factors`, an opaque array of `method.factor_rows(n)` by `n` elements.
    ///
    /// `Cholesky` and `Symmetric` read the lower triangle. A NaN gives NaN factors, except under `Cholesky`.
    pub fn factor(method: Method, a: Mat<T>, factors: &mut [T]) -> Result<(), Breakdown> = factors::factor;
    /// The diagonal of S in `A = M S M'`, from the factors of `Cholesky` or `Symmetric`.
    pub fn signs(factors: &[T], n: usize, out: &mut [T]) = factors::signs;
    /// The row-major L of `A = L L'`, from the factors of `Cholesky`.
    pub fn lower_factor(factors: &[T], n: usize, out: &mut [T]) = factors::lower_factor;
    pub fn solve(method: Method, step: Step, factors: &[T], rhs: Mat<T>, out: MatMut<T>) -> Result<(), Breakdown> =
        factors::solve;
    /// The inverse, which is exactly symmetric for `Cholesky` and `Symmetric`.
    pub fn invert(method: Method, factors: &[T], out: MatMut<T>) -> Result<(), Breakdown> = factors::invert;
    /// The determinant's sign, and the logarithm of its magnitude.
    pub fn log_determinant(method: Method, factors: &[T], n: usize) -> (T, T) = factors::log_determinant;
    /// Zero for a matrix that `Lu` finds singular.
    pub fn determinant(a: Mat<T>) -> T = factors::determinant;
    pub fn determinant_of_lu(factors: &[T], n: usize) -> T = factors::determinant_of_lu;

    /// The first position, row by row, that differs from its mirror image by more than rounding explains.
    pub fn asymmetry(a: Mat<T>) -> Option<(usize, usize)> = symmetry::asymmetry;
    pub fn copy(from: Mat<T>, to: MatMut<T>) = layout::copy;
    /// Copies the lower triangle onto the upper.
    pub fn mirror_lower(a: MatMut<T>) = layout::mirror_lower;

    /// The thin QR decomposition: with `k = min(m, n)`, `q` is m by k and `r` is k by n.
    pub fn qr(a: Mat<T>, q: MatMut<T>, r: MatMut<T>) -> Result<(), Breakdown> = qr::qr;
    /// The ascending eigenvalues of a symmetric matrix, given by its lower triangle, and its eigenvectors as columns.
    pub fn eigh(a: Mat<T>, values: &mut [T], vectors: MatMut<T>) -> Result<(), Breakdown> = spectral::eigh;
    /// The thin decomposition `A = U diag(s) V'`, with `s` descending.
    pub fn svd(a: Mat<T>, u: MatMut<T>, s: &mut [T], v: MatMut<T>) -> Result<(), Breakdown> = spectral::svd;
    /// The `out` of least norm among those that minimize the norm of `a * out - b`.
    pub fn lstsq(a: Mat<T>, b: Mat<T>, out: MatMut<T>) -> Result<(), Breakdown> = least_squares::lstsq;
    /// The matrix exponential.
    pub fn expm(a: Mat<T>, out: MatMut<T>) -> Result<(), Breakdown> = expm::expm;
}

/// Where a recursion cuts `len`: near the middle, and where it can at a multiple of every tile's size.
fn halfway(len: usize) -> usize {
    let unit = match len {
        0..=4 => 1,
        5..96 => 4,
        _ => 24,
    };
    (len / 2).next_multiple_of(unit)
}

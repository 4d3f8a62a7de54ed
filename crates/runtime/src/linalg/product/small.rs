//! Small products as plain function pointers, for generated code to call in its loops.

use super::direct::Direct;
use super::dots::Dots;
use super::{Accumulate, dots};
use crate::Real;
use crate::linalg::layout::mirror_block;
use crate::linalg::{Mat, MatMut};
use crate::simd::{Kernel, Vector, dispatch_within};

/// The sizes must be those that the kernel was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct SmallPlan {
    pub rows: usize,
    pub inner: usize,
    pub cols: usize,
    /// `left` is stored as a row-major `inner` by `rows` matrix.
    pub left_transposed: bool,
    pub symmetric: bool,
    pub accumulate: Accumulate,
}

/// Computes `out` from `left * right`. All three are dense and row-major, and `out` overlaps neither.
pub type SmallProduct =
    unsafe extern "C" fn(plan: *const SmallPlan, out: *mut u8, left: *const u8, right: *const u8);

const LARGEST_SIDE: usize = 64;

#[inline]
pub(super) fn is_small(rows: usize, inner: usize, cols: usize) -> bool {
    rows.max(inner).max(cols) <= LARGEST_SIDE
}

pub(in crate::linalg) fn small_product<T: Real>(
    rows: usize,
    inner: usize,
    cols: usize,
) -> Option<SmallProduct> {
    let exists = is_small(rows, inner, cols) && rows.min(inner).min(cols) > 0;
    exists.then(|| dispatch_within::<T, _>(if cols == 1 { inner } else { cols }, Choice { cols }))
}

struct Choice {
    cols: usize,
}

impl<T: Real> Kernel<T> for Choice {
    type Output = SmallProduct;

    fn run<V: Vector<Scalar = T>>(self) -> SmallProduct {
        match self.cols.div_ceil(V::LANES) {
            _ if self.cols == 1 => times_vector::<V>,
            1 => one_strip::<V, 1>,
            2 => one_strip::<V, 2>,
            3 => one_strip::<V, 3>,
            _ => many_strips::<V>,
        }
    }
}

/// The arguments of a `SmallProduct`, as views.
struct Operands<'a, T> {
    out: MatMut<'a, T>,
    left: Mat<'a, T>,
    right: Mat<'a, T>,
    plan: SmallPlan,
}

impl<T: Real> Operands<'_, T> {
    /// # Safety
    /// The pointers must be as `SmallProduct` describes.
    #[inline(always)]
    unsafe fn new(plan: *const SmallPlan, out: *mut u8, left: *const u8, right: *const u8) -> Self {
        // SAFETY: the caller vouches for the pointers.
        unsafe {
            let plan @ SmallPlan { rows, inner, cols, .. } = *plan;
            let left = match plan.left_transposed {
                true => Mat::from_raw(left.cast(), inner, rows).transposed(),
                false => Mat::from_raw(left.cast(), rows, inner),
            };
            let right = Mat::from_raw(right.cast(), inner, cols);
            Operands { out: MatMut::from_raw(out.cast(), rows, cols), left, right, plan }
        }
    }

    #[inline(always)]
    fn direct(&mut self, lead: Option<isize>) -> Direct<'_, T> {
        Direct::new(self.out.reborrow(), self.left, self.right, lead, self.plan.accumulate)
    }

    #[inline(always)]
    fn finish(self) {
        if self.plan.symmetric {
            mirror_block(self.out.transposed());
        }
    }
}

unsafe extern "C" fn one_strip<V: Vector, const C: usize>(
    plan: *const SmallPlan,
    out: *mut u8,
    left: *const u8,
    right: *const u8,
) {
    V::enabled(
        #[inline(always)]
        move || {
            // SAFETY: this is a `SmallProduct`.
            let mut operands = unsafe { Operands::new(plan, out, left, right) };
            let cols = operands.plan.cols;
            assert!(cols <= C * V::LANES);
            if operands.plan.symmetric && C > 1 {
                operands.direct(None).upper_strip::<V, C>();
            } else {
                operands.direct(None).strips::<V, C>(0..cols);
            }
            operands.finish();
        },
    )
}

unsafe extern "C" fn many_strips<V: Vector>(
    plan: *const SmallPlan,
    out: *mut u8,
    left: *const u8,
    right: *const u8,
) {
    // SAFETY: this is a `SmallProduct`.
    let mut operands = unsafe { Operands::<V::Scalar>::new(plan, out, left, right) };
    let lead = operands.plan.symmetric.then_some(0);
    Kernel::run::<V>(&mut operands.direct(lead));
    operands.finish();
}

unsafe extern "C" fn times_vector<V: Vector>(
    plan: *const SmallPlan,
    out: *mut u8,
    left: *const u8,
    right: *const u8,
) {
    V::enabled(
        #[inline(always)]
        move || {
            // SAFETY: this is a `SmallProduct`.
            let Operands { out, left, right, plan } = unsafe { Operands::new(plan, out, left, right) };
            let how = plan.accumulate;
            if left.is_row_major() && dots::suits(plan.rows, plan.inner, 1) {
                return Dots { out, left, right: right.some_cols(0..1), how }.compute::<V>();
            }
            let mut direct = match left.is_col_major() {
                true => Direct::new(out.transposed(), right.transposed(), left.transposed(), None, how),
                false => Direct::new(out, left, right, None, how),
            };
            dispatch_within(if left.is_col_major() { plan.rows } else { 1 }, &mut direct);
        },
    )
}

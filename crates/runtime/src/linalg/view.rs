//! Borrowed matrices with any steps between their rows and columns.
//!
//! Invariant: every position inside a view's rows and columns is an element that the view has borrowed,
//! and in a `MatMut` no two positions are the same element.

use crate::parallel;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

#[derive(Debug)]
pub struct Mat<'a, T> {
    start: *const T,
    rows: usize,
    cols: usize,
    row_step: isize,
    col_step: isize,
    borrow: PhantomData<&'a [T]>,
}

#[derive(Debug)]
pub struct MatMut<'a, T> {
    view: Mat<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T> Clone for Mat<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Mat<'_, T> {}

// SAFETY: a view is a borrow of its elements, like a slice.
unsafe impl<T: Sync> Send for Mat<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Mat<'_, T> {}

impl<'a, T> Mat<'a, T> {
    /// A dense row-major matrix at the start of `elements`.
    ///
    /// # Panics
    /// If there are too few elements.
    #[inline]
    pub fn new(elements: &'a [T], rows: usize, cols: usize) -> Self {
        assert!(rows.checked_mul(cols).is_some_and(|len| len <= elements.len()), "too few elements");
        // SAFETY: the slice is long enough.
        unsafe { Mat::from_raw(elements.as_ptr(), rows, cols) }
    }

    /// # Safety
    /// `rows * cols` elements at `start` must be readable, and stay unchanged, for `'a`.
    #[inline]
    pub(crate) unsafe fn from_raw(start: *const T, rows: usize, cols: usize) -> Self {
        Mat { start, rows, cols, row_step: cols as isize, col_step: 1, borrow: PhantomData }
    }

    /// A matrix that holds `element` everywhere.
    pub(crate) fn repeating(element: &'a T, rows: usize, cols: usize) -> Self {
        Mat { start: element, rows, cols, row_step: 0, col_step: 0, borrow: PhantomData }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn cols(&self) -> usize {
        self.cols
    }

    #[inline]
    pub fn transposed(self) -> Self {
        Mat { rows: self.cols, cols: self.rows, row_step: self.col_step, col_step: self.row_step, ..self }
    }

    #[inline]
    pub fn transposed_if(self, transpose: bool) -> Self {
        if transpose { self.transposed() } else { self }
    }

    /// The same rows, last first.
    #[inline]
    pub(crate) fn upside_down(self) -> Self {
        Mat { start: self.address(self.rows.saturating_sub(1), 0), row_step: -self.row_step, ..self }
    }

    #[inline]
    pub(crate) fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(
            rows.start <= rows.end
                && rows.end <= self.rows
                && cols.start <= cols.end
                && cols.end <= self.cols
        );
        let start = self.address(rows.start, cols.start);
        Mat { start, rows: rows.end - rows.start, cols: cols.end - cols.start, ..self }
    }

    #[inline]
    pub(crate) fn some_rows(self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.cols)
    }

    #[inline]
    pub(crate) fn some_cols(self, cols: Range<usize>) -> Self {
        self.block(0..self.rows, cols)
    }

    /// Whether each row is contiguous.
    #[inline]
    pub(crate) fn is_row_major(&self) -> bool {
        self.col_step == 1 || self.cols <= 1
    }

    #[inline]
    pub(crate) fn is_col_major(&self) -> bool {
        self.transposed().is_row_major()
    }

    #[inline]
    pub(crate) fn row(self, row: usize) -> &'a [T] {
        assert!(row < self.rows && self.is_row_major());
        // SAFETY: the row exists and is contiguous.
        unsafe { std::slice::from_raw_parts(self.address(row, 0), self.cols) }
    }

    /// Where an element is, or would be.
    #[inline(always)]
    pub(crate) fn address(&self, row: usize, col: usize) -> *const T {
        let offset = (row as isize).wrapping_mul(self.row_step);
        self.start.wrapping_offset(offset.wrapping_add((col as isize).wrapping_mul(self.col_step)))
    }

    /// The elements, row by row.
    pub(crate) fn elements(self) -> impl Iterator<Item = T> + Clone + 'a
    where
        T: Copy,
    {
        (0..self.rows).flat_map(move |row| (0..self.cols).map(move |col| self[(row, col)]))
    }
}

impl<T> Index<(usize, usize)> for Mat<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (row, col): (usize, usize)) -> &T {
        assert!(row < self.rows && col < self.cols);
        // SAFETY: the position is inside the view.
        unsafe { &*self.address(row, col) }
    }
}

impl<'a, T> MatMut<'a, T> {
    /// A dense row-major matrix at the start of `elements`.
    ///
    /// # Panics
    /// If there are too few elements.
    #[inline]
    pub fn new(elements: &'a mut [T], rows: usize, cols: usize) -> Self {
        assert!(rows.checked_mul(cols).is_some_and(|len| len <= elements.len()), "too few elements");
        // SAFETY: the slice is long enough.
        unsafe { MatMut::from_raw(elements.as_mut_ptr(), rows, cols) }
    }

    /// # Safety
    /// `rows * cols` elements at `start` must be writable, and used through nothing else, for `'a`.
    #[inline]
    pub(crate) unsafe fn from_raw(start: *mut T, rows: usize, cols: usize) -> Self {
        // SAFETY: the caller promises more than a `Mat` needs.
        MatMut::wrapping(unsafe { Mat::from_raw(start, rows, cols) })
    }

    /// `view` must come from a `MatMut` that is given up for as long.
    #[inline]
    fn wrapping(view: Mat<'a, T>) -> Self {
        MatMut { view, borrow: PhantomData }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.view.rows
    }

    #[inline]
    pub fn cols(&self) -> usize {
        self.view.cols
    }

    #[inline]
    pub fn transposed(self) -> Self {
        MatMut::wrapping(self.view.transposed())
    }

    #[inline]
    pub fn transposed_if(self, transpose: bool) -> Self {
        MatMut::wrapping(self.view.transposed_if(transpose))
    }

    #[inline]
    pub fn view(&self) -> Mat<'_, T> {
        self.view
    }

    #[inline]
    pub fn reborrow(&mut self) -> MatMut<'_, T> {
        MatMut::wrapping(self.view)
    }

    #[inline]
    pub(crate) fn upside_down(self) -> Self {
        MatMut::wrapping(self.view.upside_down())
    }

    #[inline]
    pub(crate) fn block(&mut self, rows: Range<usize>, cols: Range<usize>) -> MatMut<'_, T> {
        MatMut::wrapping(self.view.block(rows, cols))
    }

    #[inline]
    pub(crate) fn some_rows(&mut self, rows: Range<usize>) -> MatMut<'_, T> {
        MatMut::wrapping(self.view.some_rows(rows))
    }

    #[inline]
    pub(crate) fn some_cols(&mut self, cols: Range<usize>) -> MatMut<'_, T> {
        MatMut::wrapping(self.view.some_cols(cols))
    }

    #[inline]
    pub(crate) fn split_at_row(self, row: usize) -> (Self, Self) {
        let view = self.view;
        (MatMut::wrapping(view.some_rows(0..row)), MatMut::wrapping(view.some_rows(row..view.rows)))
    }

    #[inline]
    pub(crate) fn split_at_col(self, col: usize) -> (Self, Self) {
        let (left, right) = self.transposed().split_at_row(col);
        (left.transposed(), right.transposed())
    }

    /// The four blocks that meet at the diagonal position `at`, row by row.
    #[inline]
    pub(crate) fn quarters(self, at: usize) -> [Self; 4] {
        let (top, bottom) = self.split_at_row(at);
        let ((top_left, top_right), (bottom_left, bottom_right)) =
            (top.split_at_col(at), bottom.split_at_col(at));
        [top_left, top_right, bottom_left, bottom_right]
    }

    #[inline]
    pub(crate) fn row(&mut self, row: usize) -> &mut [T] {
        let len = self.view.row(row).len();
        // SAFETY: `Mat::row` has checked that the row exists and is contiguous.
        unsafe { std::slice::from_raw_parts_mut(self.address(row, 0), len) }
    }

    #[inline(always)]
    pub(crate) fn address(&mut self, row: usize, col: usize) -> *mut T {
        self.view.address(row, col).cast_mut()
    }
}

impl<T: Copy + Send + Sync> MatMut<'_, T> {
    /// Calls `change` on each element of a row.
    #[inline]
    pub(crate) fn change_row(&mut self, row: usize, mut change: impl FnMut(&mut T)) {
        if self.view.is_row_major() {
            self.row(row).iter_mut().for_each(change);
        } else {
            (0..self.cols()).for_each(|col| change(&mut self[(row, col)]));
        }
    }

    pub(crate) fn fill(&mut self, value: T) {
        let by_columns = !self.view.is_row_major();
        let mut lines = self.reborrow().transposed_if(by_columns);
        (0..lines.rows()).for_each(|line| lines.change_row(line, |element| *element = value));
    }

    #[inline]
    pub(crate) fn swap_rows(&mut self, first: usize, second: usize) {
        if first != second {
            let (mut above, mut below) = self.reborrow().split_at_row(first.max(second));
            let (upper, by_slices) = (first.min(second), above.view.is_row_major());
            if by_slices {
                above.row(upper).swap_with_slice(below.row(0));
            } else {
                (0..above.cols())
                    .for_each(|col| std::mem::swap(&mut above[(upper, col)], &mut below[(0, col)]));
            }
        }
    }

    /// Calls `task` with each of `count` blocks and its place, on several threads if `cycles` repay them.
    ///
    /// # Safety
    /// `place` must give blocks that do not overlap.
    pub(crate) unsafe fn for_each_block(
        self,
        cycles: usize,
        count: usize,
        place: impl Fn(usize) -> (Range<usize>, Range<usize>) + Sync,
        task: impl Fn(MatMut<T>, Range<usize>, Range<usize>) + Sync,
    ) {
        parallel::for_each_costing(cycles, count, &|index| {
            let (rows, cols) = place(index);
            if !rows.is_empty() && !cols.is_empty() {
                task(MatMut::wrapping(self.view.block(rows.clone(), cols.clone())), rows, cols);
            }
        });
    }

    /// Calls `task` with bands of rows, cut at multiples of `unit`, on several threads if `cycles` repay them.
    #[inline]
    pub(crate) fn for_each_band(
        self,
        cycles: usize,
        unit: usize,
        task: impl Fn(MatMut<T>, Range<usize>) + Sync,
    ) {
        /// More bands than threads, so that a thread that is late or slow takes fewer.
        const BANDS_PER_THREAD: usize = 4;
        match (self.rows(), parallel::threads_for(cycles)) {
            (rows, 1) => task(self, 0..rows),
            (_, threads) => self.for_each_share(threads * BANDS_PER_THREAD, unit, task),
        }
    }

    /// Calls `task` with `count` bands of rows, cut at multiples of `unit`, on several threads.
    pub(crate) fn for_each_share(
        self,
        count: usize,
        unit: usize,
        task: impl Fn(MatMut<T>, Range<usize>) + Sync,
    ) {
        let (rows, cols) = (self.rows(), self.cols());
        let place = |index| (parallel::share(rows, unit, index, count), 0..cols);
        // SAFETY: shares do not overlap.
        unsafe { self.for_each_block(usize::MAX, count, place, |band, rows, _| task(band, rows)) }
    }
}

impl<T> Index<(usize, usize)> for MatMut<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, position: (usize, usize)) -> &T {
        &self.view[position]
    }
}

impl<T> IndexMut<(usize, usize)> for MatMut<'_, T> {
    #[inline(always)]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut T {
        assert!(row < self.rows() && col < self.cols());
        // SAFETY: the position is inside the view, which was made from a mutable borrow.
        unsafe { &mut *self.address(row, col) }
    }
}

/// Cuts `range` into consecutive pieces of `len`, and a shorter last one.
#[inline]
pub(crate) fn pieces(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let piece = start..range.end.min(start.saturating_add(len));
        start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

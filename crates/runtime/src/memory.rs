//! Allocation that reports failure instead of aborting.

/// Zeroed memory, whose pages the system supplies when they are first touched.
pub(crate) fn zeroed_words(count: usize) -> Option<Box<[u64]>> {
    bytemuck::allocation::try_zeroed_slice_box(count).ok()
}

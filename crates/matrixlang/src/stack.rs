//! Room for the recursive walks of the compiler, whatever thread calls it.

use std::ops::{Deref, DerefMut};

/// Enough for the deepest tree that the parsers accept. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 512 << 20;

/// Every stage does this itself; a caller that runs several saves each from mapping its own stack.
pub fn with_deep_stack<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_family = "wasm")]
    return work();
    #[cfg(not(target_family = "wasm"))]
    stacker::maybe_grow(STACK_BYTES / 8 * 7, STACK_BYTES, work)
}

/// A tree that is also dropped on the deep stack.
pub(crate) struct Deep<T>(Option<T>);

impl<T> Deep<T> {
    pub fn new(tree: T) -> Deep<T> {
        Deep(Some(tree))
    }

    pub fn into_inner(mut self) -> T {
        self.0.take().expect("only dropping empties it")
    }
}

impl<T: Clone> Clone for Deep<T> {
    fn clone(&self) -> Deep<T> {
        with_deep_stack(|| Deep(self.0.clone()))
    }
}

impl<T> Deref for Deep<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only dropping empties it")
    }
}

impl<T> DerefMut for Deep<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("only dropping empties it")
    }
}

impl<T> Drop for Deep<T> {
    fn drop(&mut self) {
        if let Some(tree) = self.0.take() {
            with_deep_stack(|| drop(tree));
        }
    }
}

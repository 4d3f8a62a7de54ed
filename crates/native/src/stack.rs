//! The stack of a program that has calls. Only the pages that a run touches take memory.

pub(crate) const STACK_BYTES: usize = 1 << 30;

/// Mapping a stack takes far longer than a small run, so each thread keeps its last. `run` must not unwind.
#[cfg(unix)]
pub(crate) fn on_large_stack<R>(run: impl FnOnce() -> R) -> R {
    use memmap2::MmapMut;
    use std::cell::Cell;
    use std::time::{Duration, Instant};

    /// A run that ends so soon has touched few pages, which may as well stay.
    const BRIEF: Duration = Duration::from_millis(1);
    thread_local! {
        static SPARE: Cell<Option<MmapMut>> = const { Cell::new(None) };
    }

    let Some(mut stack) = SPARE.take().or_else(|| MmapMut::map_anon(STACK_BYTES).ok()) else {
        return stacker::grow(STACK_BYTES, run);
    };
    let start = Instant::now();
    // SAFETY: the stack is whole pages that nothing else uses. Generated code stops well short of its end,
    // and neither that nor the functions that it calls can unwind.
    let result = unsafe { psm::on_stack(stack.as_mut_ptr(), STACK_BYTES, run) };
    if start.elapsed() < BRIEF {
        SPARE.set(Some(stack));
    }
    result
}

#[cfg(not(unix))]
pub(crate) fn on_large_stack<R>(run: impl FnOnce() -> R) -> R {
    stacker::grow(STACK_BYTES, run)
}

//! The stack of a program that has calls. Only the pages that a run touches take memory.

const STACK_BYTES: usize = 1 << 30;
/// Twice what the stack machine allows. Filling all the stack with small frames would take seconds.
const DEEPEST_CALL: usize = 4_000_000;
/// For kernels, and the program's own routine.
const RESERVE_BYTES: usize = 64 << 20;

/// How much of the stack a program may use, if one of its calls takes up to so many bytes.
pub(crate) fn allowance(call_bytes: usize) -> usize {
    (RESERVE_BYTES + DEEPEST_CALL * call_bytes).min(STACK_BYTES)
}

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

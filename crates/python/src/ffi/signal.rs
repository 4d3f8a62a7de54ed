//! Ctrl-C during a run.
//!
//! Python's handler only notes a signal for its interpreter, which is not running. So a handler of ours calls
//! Python's, and then sets the flag that compiled loops poll. Each run on the main thread sees that it is in
//! place, because notebooks and asyncio put Python's back all the time.

use libc::{SA_SIGINFO, SIG_DFL, SIG_IGN, SIGINT, c_int, sigaction};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

static INTERRUPT: AtomicBool = AtomicBool::new(false);
/// The address of the handler that ours replaces.
static NEXT: AtomicUsize = AtomicUsize::new(SIG_DFL);
static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);

/// Names the thread on which Python handles signals.
pub fn set_main_thread(ident: usize) {
    MAIN_THREAD.store(ident, SeqCst);
}

type Handler = extern "C" fn(c_int);

extern "C" fn note(signal: c_int) {
    // Python's goes first, so that it knows of the signal by the time the run stops.
    // SAFETY: `NEXT` was set to a handler of this type before this one was installed.
    unsafe { std::mem::transmute::<usize, Handler>(NEXT.load(SeqCst))(signal) };
    INTERRUPT.store(true, SeqCst);
}

/// Returns the action that was in place.
fn exchange(action: Option<&sigaction>) -> sigaction {
    // SAFETY: zeros are a valid action, and both pointers are valid or null.
    unsafe {
        let mut old = std::mem::zeroed();
        libc::sigaction(SIGINT, action.map_or(std::ptr::null(), std::ptr::from_ref), &mut old);
        old
    }
}

/// Gives `run` a flag that Ctrl-C sets, if Python would handle it on this thread.
pub fn watching_ctrl_c<R>(run: impl FnOnce(&AtomicBool) -> R) -> R {
    // SAFETY: this has no preconditions.
    if unsafe { libc::pthread_self() } as usize != MAIN_THREAD.load(SeqCst) {
        return run(&AtomicBool::new(false));
    }
    let (found, ours) = (exchange(None), note as Handler as usize);
    let handler = found.sa_sigaction;
    if ![ours, SIG_DFL, SIG_IGN].contains(&handler) && found.sa_flags & SA_SIGINFO == 0 {
        // Only the first handler is ever replaced: a later one may call ours, and they would call each other.
        _ = NEXT.compare_exchange(SIG_DFL, handler, SeqCst, SeqCst);
        if NEXT.load(SeqCst) == handler {
            exchange(Some(&sigaction { sa_sigaction: ours, ..found }));
        }
    }
    if INTERRUPT.load(SeqCst) {
        INTERRUPT.store(false, SeqCst);
    }
    run(&INTERRUPT)
}

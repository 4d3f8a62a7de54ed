//! Spreads a kernel's tasks over the cores.
//!
//! The caller works through the tasks itself, and helpers join in as they arrive, so it never waits for a
//! thread to wake. Helpers borrow the threads of rayon's pool, which faer uses too and which starts on first
//! use. After a job they spin for a moment, since the next usually follows within microseconds.
//! A forked process has that pool without its threads, so there helpers start their own and faer runs serially.

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

/// How long a helper waits for another job before it lets its thread sleep.
const LINGER: Duration = Duration::from_millis(1);
/// The least work, in cycles, that repays handing it, and its data, to a core that shares no cache.
const LEAST_SHARE: usize = 50_000;

static CORES: LazyLock<usize> = LazyLock::new(|| {
    // SAFETY: the handler only stores to atomics. It is in place before any thread is, since those need `CORES`.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::pthread_atfork(None, None, Some(forget_threads));
    }
    std::thread::available_parallelism().map_or(1, usize::from)
});
static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// Runs in the child of a fork, which has only the thread that forked.
#[cfg(target_os = "linux")]
extern "C" fn forget_threads() {
    IS_FORKED.store(true, SeqCst);
    BOARD.job.store(std::ptr::null_mut(), SeqCst);
    BOARD.helpers.store(0, SeqCst);
    BOARD.visitors.store(0, SeqCst);
    BOARD.taken.store(false, SeqCst);
}

thread_local! {
    static LIMIT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Limits the threads of the kernels that `run` calls on this thread. `None` allows all cores.
pub fn with_threads<R>(limit: Option<usize>, run: impl FnOnce() -> R) -> R {
    struct Restore(Option<usize>);
    impl Drop for Restore {
        fn drop(&mut self) {
            LIMIT.set(self.0);
        }
    }
    let _restore = Restore(LIMIT.replace(limit));
    run()
}

/// How many threads of rayon's pool a kernel called here may use.
pub fn threads() -> usize {
    if IS_FORKED.load(Relaxed) { 1 } else { allowed() }
}

/// At most one thread a core, and 1 inside a task.
fn allowed() -> usize {
    match LIMIT.get() {
        Some(0 | 1) => 1,
        Some(limit) => limit.min(*CORES),
        None => *CORES,
    }
}

/// Calls `task` once with each number below `count`, starting them in order.
///
/// The tasks run serially inside another task, or while another thread has the helpers.
pub fn for_each(count: usize, task: &(dyn Fn(usize) + Sync)) {
    spread(count, false, task);
}

/// As `for_each`, but each thread starts on its own share of the numbers, the same from call to call,
/// so that it finds that share's data in its own cache. Every other call goes backwards, and so starts
/// on what the last one touched last.
pub fn for_each_in_shares(count: usize, task: &(dyn Fn(usize) + Sync)) {
    spread(count, true, task);
}

fn spread(count: usize, has_shares: bool, task: &(dyn Fn(usize) + Sync)) {
    let helpers = if count > 1 { allowed().min(count) - 1 } else { 0 };
    if helpers == 0 || BOARD.taken.swap(true, SeqCst) {
        return (0..count).for_each(task);
    }
    let parts = if has_shares { helpers + 1 } else { 1 };
    let queues = (0..parts).map(|part| share(count, 1, part, parts));
    let queues = queues.map(|numbers| Queue { taken: 0.into(), numbers }).collect();
    let is_backwards = has_shares && BOARD.postings.load(Relaxed) % 2 == 1;
    let job = Job { task, queues, is_backwards, seats: helpers.into(), panic: Mutex::new(None) };
    let posting = BOARD.post(&job);
    while BOARD.enlist(helpers) {
        if !IS_FORKED.load(Relaxed) {
            rayon::spawn(|| BOARD.help());
        } else if std::thread::Builder::new().spawn(|| BOARD.help()).is_err() {
            BOARD.helpers.fetch_sub(1, SeqCst);
            break;
        }
    }
    job.work(0);
    drop(posting);
    if let Ok(Some(payload)) = job.panic.into_inner() {
        resume_unwind(payload);
    }
}

/// How many threads to use on work that takes one about `cycles`.
#[inline]
pub(crate) fn threads_for(cycles: usize) -> usize {
    if cycles < 2 * LEAST_SHARE { 1 } else { allowed().min(cycles / LEAST_SHARE) }
}

/// As `for_each`, but serial unless the tasks, which take about `cycles` in all, repay threads.
pub(crate) fn for_each_costing(cycles: usize, count: usize, task: &(dyn Fn(usize) + Sync)) {
    if threads_for(cycles) == 1 { (0..count).for_each(task) } else { for_each(count, task) }
}

/// Calls `task` with the number and the elements of each chunk of `len` items.
pub(crate) fn for_each_chunk<T: Send>(
    cycles: usize,
    items: &mut [T],
    len: usize,
    task: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    let count = items.len().div_ceil(len);
    let chunks = Mutex::new(items.chunks_mut(len).enumerate());
    for_each_costing(cycles, count, &|_| {
        let next = chunks.lock().ok().and_then(|mut chunks| chunks.next());
        let (number, chunk) = next.expect("there is a chunk for each task");
        task(number, chunk);
    });
}

/// Share number `index` of `count` nearly equal shares of `0..len`, which are cut at multiples of `unit`.
pub(crate) fn share(len: usize, unit: usize, index: usize, count: usize) -> Range<usize> {
    let units = len.div_ceil(unit) as u64;
    let cut = |index: usize| ((units * index as u64 / count as u64) as usize * unit).min(len);
    cut(index)..cut(index + 1)
}

/// Numbers to take, on a cache line of their own.
#[repr(align(64))]
struct Queue {
    numbers: Range<usize>,
    taken: AtomicUsize,
}

struct Job<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    queues: smallvec::SmallVec<[Queue; 4]>,
    is_backwards: bool,
    /// How many more helpers may join.
    seats: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Job<'_> {
    fn work(&self, first_queue: usize) {
        let queues = self.queues.iter().cycle().skip(first_queue % self.queues.len()).take(self.queues.len());
        let numbers = queues.flat_map(|queue| {
            std::iter::from_fn(|| {
                let (mut numbers, taken) = (queue.numbers.clone(), queue.taken.fetch_add(1, Relaxed));
                if self.is_backwards { numbers.nth_back(taken) } else { numbers.nth(taken) }
            })
        });
        let tasks = || numbers.for_each(self.task);
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| with_threads(Some(1), tasks)))
            && let Ok(mut panic) = self.panic.lock()
        {
            *panic = Some(payload);
        }
    }
}

/// Where one caller at a time offers its job to the helpers.
struct Board {
    taken: AtomicBool,
    job: AtomicPtr<Job<'static>>,
    /// Counts the jobs ever posted.
    postings: AtomicUsize,
    helpers: AtomicUsize,
    /// The helpers that may be holding a pointer to the job.
    visitors: AtomicUsize,
}

static BOARD: Board = Board {
    taken: AtomicBool::new(false),
    job: AtomicPtr::new(std::ptr::null_mut()),
    postings: AtomicUsize::new(0),
    helpers: AtomicUsize::new(0),
    visitors: AtomicUsize::new(0),
};

/// Keeps a job borrowed until no helper can reach it, and then frees the board.
struct Posting<'a> {
    _job: &'a Job<'a>,
}

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        BOARD.job.store(std::ptr::null_mut(), SeqCst);
        while !spin_until(|| BOARD.visitors.load(SeqCst) == 0) {}
        BOARD.taken.store(false, SeqCst);
    }
}

impl Board {
    fn post<'a>(&self, job: &'a Job<'a>) -> Posting<'a> {
        self.job.store(std::ptr::from_ref(job).cast_mut().cast(), SeqCst);
        self.postings.fetch_add(1, SeqCst);
        Posting { _job: job }
    }

    /// Counts one more helper, if there are fewer than `wanted`.
    fn enlist(&self, wanted: usize) -> bool {
        self.helpers.fetch_update(SeqCst, SeqCst, |count| (count < wanted).then_some(count + 1)).is_ok()
    }

    fn help(&self) {
        let mut last_worked = Instant::now();
        loop {
            let seen = self.postings.load(SeqCst);
            if self.visit() {
                last_worked = Instant::now();
            }
            let has_news = || self.postings.load(SeqCst) != seen;
            while last_worked.elapsed() < LINGER && !spin_until(has_news) {}
            if !has_news() {
                self.helpers.fetch_sub(1, SeqCst);
                // A caller may have counted on this helper just as it left.
                if !(has_news() && self.enlist(*CORES - 1)) {
                    return;
                }
            }
        }
    }

    /// Works on the posted job, if there is one with a free seat.
    fn visit(&self) -> bool {
        self.visitors.fetch_add(1, SeqCst);
        // SAFETY: a `Posting` clears the pointer and waits for all visitors before its job can go away.
        let job = unsafe { self.job.load(SeqCst).as_ref() };
        let seated =
            job.filter(|job| job.seats.fetch_update(SeqCst, SeqCst, |seats| seats.checked_sub(1)).is_ok());
        let own_queue =
            |job: &Job| 1 + rayon::current_thread_index().unwrap_or(0) % (job.queues.len() - 1).max(1);
        let worked = seated.map(|job| job.work(own_queue(job))).is_some();
        self.visitors.fetch_sub(1, SeqCst);
        worked
    }
}

/// Spins for some microseconds. If that was in vain it yields, in case the awaited thread needs this core.
fn spin_until(done: impl Fn() -> bool) -> bool {
    for _ in 0..500 {
        if done() {
            return true;
        }
        std::hint::spin_loop();
    }
    std::thread::yield_now();
    false
}

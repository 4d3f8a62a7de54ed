use matrixlang_runtime::parallel::{for_each, threads, with_threads};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

fn assert_each_task_runs_once(count: usize) {
    let runs: Vec<AtomicUsize> = (0..count).map(|_| 0.into()).collect();
    for_each(count, &|number| _ = runs[number].fetch_add(1, Relaxed));
    assert!(runs.into_iter().all(|runs| runs.into_inner() == 1));
}

#[test]
fn tasks_run_once_from_rival_callers() {
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| (0..500).for_each(assert_each_task_runs_once));
        }
    });
}

#[test]
fn tasks_may_have_tasks() {
    for_each(8, &|_| assert_each_task_runs_once(8));
}

#[test]
fn a_limit_lasts_for_its_call() {
    let (all, caller) = (threads(), std::thread::current().id());
    with_threads(Some(1), || for_each(100, &|_| assert_eq!(std::thread::current().id(), caller)));
    assert_eq!(with_threads(Some(usize::MAX), threads), all);
    assert_eq!(threads(), all);
}

#[test]
fn a_panic_reaches_the_caller_and_leaves_the_pool_usable() {
    assert!(std::panic::catch_unwind(|| for_each(100, &|number| assert_ne!(number, 50))).is_err());
    assert_each_task_runs_once(100);
}

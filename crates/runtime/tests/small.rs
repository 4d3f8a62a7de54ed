//! Small problems start no thread and, once warm, allocate nothing. A process of its own keeps other tests out.

use matrixlang_runtime::linalg::{self, Mat, MatMut, Method, ProductForm, Step};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn small_problems_need_no_allocation_and_no_threads() {
    for n in [3, 8, 17, 32] {
        let entries: Vec<f64> = (0..n * n).map(|at| if at % (n + 1) == 0 { 2.0 } else { 1.0 }).collect();
        let (a, mut factors, mut out) = (Mat::new(&entries, n, n), vec![0.0; (n + 3) * n], vec![0.0; n * n]);
        let mut work = || {
            let (weights, form) = (Some(&entries[..n]), ProductForm::default());
            linalg::product(MatMut::new(&mut out, n, n), a, weights, a.transposed(), form);
            assert_eq!(linalg::asymmetry(a), None);
            for method in [Method::Lu, Method::Symmetric] {
                linalg::factor(method, a, &mut factors).unwrap();
                linalg::solve(method, Step::Whole, &factors, a, MatMut::new(&mut out, n, n).transposed())
                    .unwrap();
                linalg::invert(method, &factors, MatMut::new(&mut out, n, n)).unwrap();
            }
        };
        work();
        let before = ALLOCATIONS.get();
        work();
        assert_eq!(ALLOCATIONS.get(), before, "at size {n}");
    }
    assert!(rayon::ThreadPoolBuilder::new().build_global().is_ok(), "the pool had already started");
}

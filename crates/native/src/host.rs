//! What generated code calls: kernels, printing, memory, threads and errors.
//!
//! Every function here trusts its pointers to be as the site's task describes them. One that can fail
//! leaves the error with its thread and returns 1, or a null pointer.

use crate::memory::{Arena, Memory};
use ir::{Fault, Layout, Number, Trap};
use loops::{Site, Task};
use runtime::{Array, parallel};
use smallvec::SmallVec;
use std::cell::Cell;
use std::io::Write;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use syntax::Diagnostic;

/// What is left on the stack for kernels, and for one routine's own frame.
const STACK_MARGIN: usize = 16 << 20;

thread_local! {
    static ERROR: Cell<Option<Box<Diagnostic>>> = const { Cell::new(None) };
}

pub(crate) fn take_error() -> Box<Diagnostic> {
    ERROR.take().expect("code that fails leaves its error")
}

fn status(site: &Site, outcome: Result<(), Fault>) -> u8 {
    outcome.map_err(|fault| ERROR.set(Some(Box::new(fault.at(site.span))))).is_err().into()
}

/// The state of one run. Generated code reads the fields up to `memory`.
#[repr(C)]
pub(crate) struct Run<'a> {
    pub inputs: *const *const u8,
    pub outputs: *const *mut u8,
    pub frame: *mut u8,
    pub interrupt: &'a AtomicBool,
    pub stack_limit: usize,
    pub mark: *const AtomicU32,
    pub memory: Memory,
    pub out: &'a mut dyn Write,
    pub strings: &'a [String],
}

impl Run<'_> {
    /// Allows calls this many bytes of the stack, from the caller's place on it.
    pub fn limit_stack(&mut self, bytes: usize) {
        let here = std::hint::black_box(&raw const bytes).addr();
        self.stack_limit = here.saturating_sub(bytes.saturating_sub(STACK_MARGIN));
    }
}

fn pointer(site: &Site, outcome: Result<*mut u8, Fault>) -> *mut u8 {
    let start = *outcome.as_ref().unwrap_or(&null_mut());
    status(site, outcome.map(drop));
    start
}

pub(crate) extern "C" fn enter_frame(run: &mut Run, site: &Site, bytes: usize) -> *mut u8 {
    pointer(site, run.memory.calls.enter_call(bytes))
}

pub(crate) extern "C" fn leave_frame(run: &mut Run) -> u8 {
    run.memory.calls.in_use -= 1;
    0
}

pub(crate) extern "C" fn grow(arena: &mut Arena, site: &Site, bytes: usize) -> *mut u8 {
    pointer(site, arena.grow(bytes))
}

pub(crate) extern "C" fn rewind(arena: &mut Arena, next: usize) -> u8 {
    arena.rewind(next);
    0
}

/// A number for a message: 0, 1 or 2 for an `i64`, an `f64` or a `u64`, and its bits.
type Quoted = [u64; 2];

pub(crate) unsafe extern "C" fn fail(site: &Site, numbers: *const Quoted, count: usize) -> u8 {
    let Task::Trap(trap) = &site.task else { unreachable!("the site is a trap") };
    // SAFETY: the code passes that many numbers.
    let numbers = unsafe { std::slice::from_raw_parts(numbers, count) }.iter();
    let numbers = numbers.map(|&[kind, bits]| match kind {
        0 => Number::Int(bits as i64),
        1 => Number::Real(f64::from_bits(bits)),
        _ => Number::Unsigned(bits),
    });
    status(site, Err(trap.fault(&numbers.collect::<Vec<_>>())))
}

/// A call is refused because the run is interrupted, or else because the stack is full.
pub(crate) extern "C" fn refuse_call(run: &Run, site: &Site) -> u8 {
    let trap = if run.interrupt.load(Relaxed) { Trap::Interrupted } else { Trap::Recursion };
    status(site, Err(trap.fault(&[])))
}

pub(crate) extern "C" fn integer(site: &Site, a: i64, b: i64, result: &mut std::mem::MaybeUninit<i64>) -> u8 {
    let Task::Integer(primitive, element) = site.task else { unreachable!("the site is a primitive") };
    status(site, primitive.on_ints(element, a, b).map(|value| _ = result.write(value)))
}

/// An empty array may have any address, but its slice must be aligned.
fn bytes(start: *mut u8, length: usize) -> *mut [u8] {
    std::ptr::slice_from_raw_parts_mut(
        if length == 0 { std::ptr::dangling_mut::<u64>().cast() } else { start },
        length,
    )
}

pub(crate) unsafe extern "C" fn perform(run: *mut Run, site: &Site, addresses: *const *mut u8) -> u8 {
    // SAFETY: there is an address for each layout of the task.
    let memory = |position: usize, length: usize| bytes(unsafe { *addresses.add(position) }, length);
    let outcome = match &site.task {
        Task::Kernel(kernel) => {
            let overwritten = kernel.op.overwrites();
            let length = |at: usize, layout: &Layout| if overwritten == Some(at) { 0 } else { layout.bytes };
            let (operands, results) =
                (kernel.operands.iter().enumerate(), kernel.results.iter().zip(kernel.operands.len()..));
            // SAFETY: each result has a buffer of its own, apart from the overwritten operand, which is left empty.
            let (operands, mut results): (SmallVec<[_; 4]>, SmallVec<[_; 3]>) = unsafe {
                (
                    operands.map(|(at, layout)| &*memory(at, length(at, layout))).collect(),
                    results.map(|(layout, at)| &mut *memory(at, layout.bytes)).collect(),
                )
            };
            kernel.run(&operands, &mut results)
        }
        Task::Print(format, layouts) => {
            let operands = layouts.iter().enumerate().map(|(at, layout)| {
                let mut array = layout.zeros()?;
                // SAFETY: the operand has that many bytes.
                array.bytes_mut().copy_from_slice(unsafe { &*memory(at, layout.bytes) });
                Ok(array)
            });
            let operands: Result<Vec<Array>, Fault> = operands.collect();
            // SAFETY: code that prints is not in a parallel body, so nothing else uses the run.
            let run = unsafe { &mut *run };
            operands.and_then(|operands| Ok(format.write(run.out, &operands, run.strings)?))
        }
        _ => unreachable!("the site has a task to perform"),
    };
    status(site, outcome)
}

type Body = unsafe extern "C" fn(captures: usize, index: usize) -> u8;

/// Of several errors, the first task's is kept, so that it does not depend on the threads.
pub(crate) unsafe extern "C" fn spread(body: Body, captures: usize, count: usize) -> u8 {
    let errors = Mutex::new(Vec::new());
    parallel::for_each_in_shares(count, &|index| {
        // SAFETY: the body's tasks write to separate elements, and only read what it captures.
        if let (1, Ok(mut errors)) = (unsafe { body(captures, index) }, errors.lock()) {
            errors.push((index, take_error()));
        }
    });
    let first = errors.into_inner().unwrap_or_default().into_iter().min_by_key(|(index, _)| *index);
    first.map(|(_, error)| ERROR.set(Some(error))).is_some().into()
}

pub(crate) unsafe extern "C" fn copy(to: *mut u8, from: *const u8, bytes: usize) -> u8 {
    // SAFETY: the statement promises that the two do not overlap.
    unsafe { std::ptr::copy_nonoverlapping(from, to, bytes) };
    0
}

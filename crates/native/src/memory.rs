//! The memory of a run: frames for routines' buffers, and arenas for closures and tapes.
//!
//! It is kept for the next run, which then finds its pages mapped already.

use ir::{Fault, Op, Program, Trap};
use loops::FRAME_ALIGNMENT;
use runtime::{Array, OutOfMemory, Storage};

/// What the frames of a deep recursion may take.
const RECURSION_LIMIT: usize = 2 << 30;
/// Calls this shallow may take any memory that the system gives.
const SHALLOW_CALLS: usize = 64;
/// What one arena may take, so that an endless loop is an error before it is the system's problem.
const ARENA_LIMIT: usize = 8 << 30;
const SMALLEST_CHUNK: usize = 64 << 10;
const LARGEST_CHUNK: usize = 64 << 20;

/// Aligned bytes.
pub(crate) struct Frame {
    words: Array,
    bytes: usize,
}

impl Frame {
    pub fn new(bytes: usize) -> Result<Frame, OutOfMemory> {
        Ok(Frame { words: Array::to_be_filled(Storage::I64, &[bytes / 8 + FRAME_ALIGNMENT / 8 + 1])?, bytes })
    }

    pub fn start(&mut self) -> *mut u8 {
        self.aligned().as_mut_ptr()
    }

    fn aligned(&mut self) -> &mut [u8] {
        let bytes = self.words.bytes_mut();
        let skipped = bytes.as_ptr().align_offset(FRAME_ALIGNMENT);
        &mut bytes[skipped..]
    }
}

/// The small outputs that are computed in aligned memory and then copied, each with its position and its bytes there.
///
/// A loop may keep its state in an output, and is up to a third slower if each vector of that straddles two cache lines.
pub(crate) struct Staging(Vec<(usize, std::ops::Range<usize>)>);

impl Staging {
    /// The runtime aligns larger outputs, and copying them would cost more.
    const MOST_BYTES: usize = 32 << 10;

    pub fn of(program: &Program) -> Staging {
        let (main, mut repeats, mut end) = (program.main(), false, 0usize);
        main.region.walk(&mut |instr| repeats |= matches!(instr.op, Op::For | Op::Loop));
        let sizes = main.results.iter().map(ir::Type::bytes).enumerate();
        let staged =
            sizes.filter(|(_, bytes)| repeats && (FRAME_ALIGNMENT..Staging::MOST_BYTES).contains(bytes));
        let places = staged.map(|(position, bytes)| {
            let start = end.next_multiple_of(FRAME_ALIGNMENT);
            end = start + bytes;
            (position, start..end)
        });
        Staging(places.collect())
    }

    pub fn frame(&self) -> Result<Option<Frame>, OutOfMemory> {
        self.0.last().map(|(_, place)| Frame::new(place.end)).transpose()
    }

    pub fn redirect(&self, memory: &mut Memory, targets: &mut [*mut u8]) {
        if let Some(start) = memory.staged.as_mut().map(Frame::start) {
            self.0.iter().for_each(|(position, place)| targets[*position] = start.wrapping_add(place.start));
        }
    }

    pub fn deliver(&self, memory: &mut Memory, outputs: &mut [&mut [u8]]) {
        if let Some(staged) = memory.staged.as_mut().map(Frame::aligned) {
            self.0
                .iter()
                .for_each(|(position, place)| outputs[*position].copy_from_slice(&staged[place.clone()]));
        }
    }
}

/// Frames that are taken and given back in the order of a stack.
#[derive(Default)]
pub(crate) struct Frames {
    /// Those in use, then spare ones.
    all: Vec<Frame>,
    pub in_use: usize,
    bytes: usize,
}

impl Frames {
    /// Returns nothing if that would take the frames past `limit` bytes.
    fn push(&mut self, bytes: usize, limit: usize) -> Result<Option<&mut Frame>, OutOfMemory> {
        if self.all.get(self.in_use).is_none_or(|spare| spare.bytes < bytes) {
            self.bytes -= self.all.drain(self.in_use..).map(|frame| frame.bytes).sum::<usize>();
            if self.bytes.saturating_add(bytes) > limit {
                return Ok(None);
            }
            self.all.push(Frame::new(bytes)?);
            self.bytes += bytes;
        }
        self.in_use += 1;
        Ok(self.all.get_mut(self.in_use - 1))
    }

    pub fn enter_call(&mut self, bytes: usize) -> Result<*mut u8, Fault> {
        let limit = if self.in_use > SHALLOW_CALLS { RECURSION_LIMIT } else { usize::MAX };
        self.push(bytes, limit)?.map(Frame::start).ok_or_else(|| Trap::Recursion.fault(&[]))
    }
}

/// Generated code takes bytes from `next` itself, and asks for more only when it reaches `end`.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Arena {
    pub next: usize,
    pub end: usize,
    chunks: Frames,
}

impl Arena {
    /// Moves on to a chunk that has room, and takes the bytes from it.
    pub fn grow(&mut self, bytes: usize) -> Result<*mut u8, Fault> {
        let size = (SMALLEST_CHUNK << (2 * self.chunks.in_use.min(8))).min(LARGEST_CHUNK).max(bytes);
        let chunk = self.chunks.push(size, ARENA_LIMIT)?.ok_or_else(|| {
            let limit = ARENA_LIMIT >> 30;
            Fault(format!(
                "what this keeps for a derivative or a closure takes more than {limit} GB; does it ever end?"
            ))
        })?;
        let start = chunk.start();
        (self.next, self.end) = (start.expose_provenance() + bytes, start.addr() + chunk.bytes);
        Ok(start)
    }

    /// Frees what was taken since `next` had this value.
    pub fn rewind(&mut self, next: usize) {
        (self.next, self.end) = (next, 0);
        while let Some(chunk) = self.chunks.all[..self.chunks.in_use].last_mut() {
            let start = chunk.start().addr();
            if (start..=start + chunk.bytes).contains(&next) {
                self.end = start + chunk.bytes;
                return;
            }
            self.chunks.in_use -= 1;
        }
    }
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct Memory {
    /// In the order of `loops::Arena`.
    pub arenas: [Arena; 2],
    pub calls: Frames,
    pub main: Option<Frame>,
    pub staged: Option<Frame>,
}

impl Memory {
    pub fn clear(&mut self) {
        self.arenas.iter_mut().for_each(|arena| arena.rewind(0));
        self.calls.in_use = 0;
    }
}

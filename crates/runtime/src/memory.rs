//! Memory for arrays, which reports failure instead of aborting, and working space for kernels.

use crate::Element;
use memmap2::MmapMut;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

/// Smaller blocks are the allocator's to reuse. Those that wait here take at most the second size together.
const LEAST_RECYCLED_WORDS: usize = 4 << 10;
const MOST_RECYCLED_WORDS: usize = 16 << 20;
const MOST_RECYCLED_BLOCKS: usize = 16;

/// Nobody waits for this lock, since a fork may have left it taken.
static RECYCLED: Mutex<Vec<Words>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub(crate) enum Words {
    Allocated(Box<[u64]>),
    /// For blocks that are used again. The allocator's pages are small ones if it has used them before, and its blocks
    /// start anywhere: stores then split cache lines, or seem to the processor to overlap the next loads from an input.
    Mapped(MmapMut),
}

impl Words {
    /// The system supplies their pages when they are first touched.
    fn zeroed(count: usize, may_map: bool) -> Option<Words> {
        let bytes = count.checked_mul(size_of::<u64>())?;
        let mut words = match may_map.then(|| MmapMut::map_anon(bytes)) {
            Some(Ok(pages)) => Words::Mapped(pages),
            _ => Words::Allocated(bytemuck::allocation::try_zeroed_slice_box(count).ok()?),
        };
        prefer_huge_pages(&mut words);
        Some(words)
    }
}

impl Deref for Words {
    type Target = [u64];

    #[inline]
    fn deref(&self) -> &[u64] {
        match self {
            Words::Allocated(words) => words,
            Words::Mapped(pages) => bytemuck::cast_slice(pages),
        }
    }
}

impl DerefMut for Words {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u64] {
        match self {
            Words::Allocated(words) => words,
            Words::Mapped(pages) => bytemuck::cast_slice_mut(pages),
        }
    }
}

/// An array's memory.
#[derive(Debug)]
pub(crate) struct Block {
    pub words: Words,
    is_recycled: bool,
}

impl Block {
    pub fn zeroed(count: usize) -> Option<Block> {
        Some(Block { words: Words::zeroed(count, false)?, is_recycled: false })
    }

    /// Holds anything, but for a last word of 0, and if one of this size was dropped, has its pages already.
    pub fn recycled(count: usize) -> Option<Block> {
        let is_recycled = (LEAST_RECYCLED_WORDS..=MOST_RECYCLED_WORDS).contains(&count);
        let spare = is_recycled.then(|| RECYCLED.try_lock().ok()).flatten().and_then(|mut spare| {
            spare.iter().rposition(|words| words.len() == count).map(|at| spare.remove(at))
        });
        let mut words = spare.or_else(|| Words::zeroed(count, count >= LEAST_RECYCLED_WORDS))?;
        words[count - 1] = 0;
        Some(Block { words, is_recycled })
    }
}

impl Clone for Block {
    fn clone(&self) -> Block {
        Block { words: Words::Allocated(self.words[..].into()), is_recycled: false }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(Ok(mut spare)) = self.is_recycled.then(|| RECYCLED.try_lock()) {
            spare.push(std::mem::replace(&mut self.words, Words::Allocated(Box::default())));
            while spare.len() > MOST_RECYCLED_BLOCKS
                || spare.iter().map(|words| words.len()).sum::<usize>() > MOST_RECYCLED_WORDS
            {
                spare.remove(0);
            }
        }
    }
}

impl PartialEq for Block {
    fn eq(&self, other: &Block) -> bool {
        *self.words == *other.words
    }
}

impl Eq for Block {}

impl std::hash::Hash for Block {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.words.hash(state);
    }
}

/// Huge pages save a large array most of its page faults and TLB misses.
fn prefer_huge_pages(_words: &mut [u64]) {
    #[cfg(target_os = "linux")]
    {
        const LEAST_BYTES: usize = 4 << 20;
        // SAFETY: sysconf has no preconditions.
        let page = || unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        if size_of_val(_words) >= LEAST_BYTES {
            let skipped = _words.as_ptr().align_offset(page());
            let pages = &mut _words[skipped..];
            // SAFETY: the range is ours, and this advice never changes its contents. A refusal costs only speed.
            unsafe { libc::madvise(pages.as_mut_ptr().cast(), size_of_val(pages), libc::MADV_HUGEPAGE) };
        }
    }
}

const CACHE_LINE_WORDS: usize = 8;
/// Larger buffers go back to the system after use.
const MOST_WORDS_KEPT: usize = 4 << 20;

thread_local! {
    static SPARE: RefCell<Vec<Box<[u64]>>> = const { RefCell::new(Vec::new()) };
}

/// Working space that starts on a cache line and holds arbitrary values.
///
/// Each thread keeps its buffers, so a kernel that is called again neither allocates nor faults.
pub(crate) struct Scratch<T> {
    words: Box<[u64]>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Scratch<T> {
    pub(crate) fn new(len: usize) -> Self {
        let count = (len * size_of::<T>()).div_ceil(size_of::<u64>()) + CACHE_LINE_WORDS;
        let mut words = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        if words.len() < count {
            words = vec![0; count].into_boxed_slice();
            prefer_huge_pages(&mut words);
        }
        Scratch { words, len, element: PhantomData }
    }

    fn first_word(&self) -> usize {
        (self.words.as_ptr().addr() / size_of::<u64>()).wrapping_neg() % CACHE_LINE_WORDS
    }
}

impl<T: Element> Deref for Scratch<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &bytemuck::cast_slice(&self.words[self.first_word()..])[..self.len]
    }
}

impl<T: Element> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        let first = self.first_word();
        &mut bytemuck::cast_slice_mut(&mut self.words[first..])[..self.len]
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        if self.words.len() <= MOST_WORDS_KEPT {
            SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.words)));
        }
    }
}

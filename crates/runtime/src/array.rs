//! Dense row-major arrays, shared until one holder writes.

use crate::memory::Block;
use crate::{Element, Storage};
use smallvec::SmallVec;
use std::sync::Arc;

pub type Dims = SmallVec<[usize; 4]>;

/// The system refused this many bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory(pub u128);

/// An array of any rank; a scalar has rank 0. Equality and hashing compare bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    storage: Storage,
    dims: Dims,
    words: Words,
}

/// Scalars stay off the heap, because the VM makes one at almost every step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Words {
    One([u64; 1]),
    Many(Arc<Block>),
}

impl Array {
    pub fn zeros(storage: Storage, dims: &[usize]) -> Result<Array, OutOfMemory> {
        Array::in_block(storage, dims, Block::zeroed)
    }

    /// An array whose every element the caller will set. Dropping it keeps its memory for the next such array.
    pub fn to_be_filled(storage: Storage, dims: &[usize]) -> Result<Array, OutOfMemory> {
        Array::in_block(storage, dims, Block::recycled)
    }

    fn in_block(
        storage: Storage,
        dims: &[usize],
        block: fn(usize) -> Option<Block>,
    ) -> Result<Array, OutOfMemory> {
        let bytes = dims.iter().fold(storage.size() as u128, |bytes, &dim| bytes.saturating_mul(dim as u128));
        let words = match usize::try_from(bytes.div_ceil(8)) {
            Ok(0 | 1) => Words::One([0]),
            Ok(count) => Words::Many(Arc::new(block(count).ok_or(OutOfMemory(bytes))?)),
            Err(_) => return Err(OutOfMemory(bytes)),
        };
        Ok(Array { storage, dims: dims.into(), words })
    }

    pub fn scalar<T: Element>(value: T) -> Array {
        let mut word = [0u64];
        bytemuck::cast_slice_mut(&mut word)[0] = value;
        Array { storage: T::STORAGE, dims: Dims::new(), words: Words::One(word) }
    }

    /// # Panics
    /// If `elements` does not have as many entries as `dims` asks for.
    pub fn from_slice<T: Element>(dims: &[usize], elements: &[T]) -> Result<Array, OutOfMemory> {
        let mut array = Array::zeros(T::STORAGE, dims)?;
        array.elements_mut().copy_from_slice(elements);
        Ok(array)
    }

    /// An array of integers, each from the lowest bits of a word.
    pub fn from_words(storage: Storage, dims: &[usize], words: &[i64]) -> Result<Array, OutOfMemory> {
        let mut array = Array::zeros(storage, dims)?;
        let bytes = array.bytes_mut();
        words.iter().enumerate().for_each(|(position, &word)| storage.write_word(bytes, position, word));
        Ok(array)
    }

    pub fn storage(&self) -> Storage {
        self.storage
    }

    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    pub fn len(&self) -> usize {
        if self.dims.contains(&0) { 0 } else { self.dims.iter().product() }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The same elements under other dimensions.
    pub fn reshaped(mut self, dims: &[usize]) -> Array {
        let count = self.len();
        self.dims = dims.into();
        assert_eq!(self.len(), count, "a reshape keeps the number of elements");
        self
    }

    pub fn bytes(&self) -> &[u8] {
        let words: &[u64] = match &self.words {
            Words::One(word) => word,
            Words::Many(block) => &block.words,
        };
        &bytemuck::cast_slice(words)[..self.len() * self.storage.size()]
    }

    /// Copies the elements first if another array shares them.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let size = self.len() * self.storage.size();
        let words: &mut [u64] = match &mut self.words {
            Words::One(word) => word,
            Words::Many(block) => &mut Arc::make_mut(block).words,
        };
        &mut bytemuck::cast_slice_mut(words)[..size]
    }

    /// # Panics
    /// If the array holds another type.
    pub fn elements<T: Element>(&self) -> &[T] {
        assert_eq!(self.storage, T::STORAGE);
        bytemuck::cast_slice(self.bytes())
    }

    /// # Panics
    /// If the array holds another type.
    pub fn elements_mut<T: Element>(&mut self) -> &mut [T] {
        assert_eq!(self.storage, T::STORAGE);
        bytemuck::cast_slice_mut(self.bytes_mut())
    }

    /// The element at a row-major position, as the nearest f64.
    pub fn number(&self, position: usize) -> f64 {
        crate::with_element!(self.storage, T => self.elements::<T>()[position].as_f64())
    }

    /// The integer at a row-major position, as [`Element::as_word`] gives it.
    pub fn word(&self, position: usize) -> i64 {
        self.storage.read_word(self.bytes(), position)
    }

    pub fn numbers(&self) -> impl Iterator<Item = f64> + '_ {
        (0..self.len()).map(|position| self.number(position))
    }
}

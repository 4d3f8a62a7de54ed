//! Scans that check declared facts on integer data as it is stored.

use crate::{Element, Storage, parallel, with_element};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The least and the greatest element, as words, unless there are none.
pub fn extremes(storage: Storage, bytes: &[u8]) -> Option<[i64; 2]> {
    fn scan<T: Element>(elements: &[T]) -> Option<[i64; 2]> {
        let (mut least, mut greatest) = (*elements.first()?, elements[0]);
        for &element in elements {
            least = if element < least { element } else { least };
            greatest = if element > greatest { element } else { greatest };
        }
        Some([least.as_word(), greatest.as_word()])
    }
    with_element!(storage, T => scan::<T>(bytemuck::cast_slice(bytes)))
}

/// Whether a square matrix equals its transpose exactly.
pub fn is_symmetric(storage: Storage, bytes: &[u8], size: usize) -> bool {
    /// So many rows stay in the first cache while a column is read down them.
    const BAND: usize = 64;
    fn band_is_mirrored<T: Element>(elements: &[T], size: usize, first: usize) -> bool {
        let band = &elements[first * size..size.min(first + BAND) * size];
        (first..size).all(|column| {
            let image = &elements[column * size + first..];
            band.chunks_exact(size).zip(image).fold(true, |same, (row, image)| same & (row[column] == *image))
        })
    }
    let symmetric = AtomicBool::new(true);
    parallel::for_each_costing(size * size / 2, size.div_ceil(BAND), &|band| {
        let same = with_element!(storage, T => band_is_mirrored::<T>(bytemuck::cast_slice(bytes), size, band * BAND));
        symmetric.fetch_and(same, Relaxed);
    });
    symmetric.into_inner()
}

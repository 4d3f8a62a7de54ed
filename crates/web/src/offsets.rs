//! From the compiler's bytes to the page's UTF-16 units.

use serde_json::{Value, json};
use std::ops::Range;

pub struct Offsets(Vec<u32>);

impl Offsets {
    /// The compiler counts from after a byte-order mark, and the page from before it.
    pub fn of(text: &str) -> Offsets {
        let counted = without_mark(text);
        let (mut table, mut units) = (Vec::new(), u32::from(counted.len() < text.len()));
        for letter in counted.chars() {
            table.extend(std::iter::repeat_n(units, letter.len_utf8()));
            units += letter.len_utf16() as u32;
        }
        table.push(units);
        Offsets(table)
    }

    pub fn range(&self, bytes: Range<usize>) -> Value {
        json!([bytes.start, bytes.end].map(|at| self.0[at.min(self.0.len() - 1)]))
    }
}

pub fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

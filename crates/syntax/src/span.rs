//! Places in source text.

use std::ops::Range;

/// One file of a [`Sources`](crate::Sources).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// The bytes `start..end` of a file. Spans are ordered by file, then by position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The smallest span that covers both, or `self` when they are in different files.
    pub fn to(self, other: Span) -> Span {
        if self.file != other.file {
            return self;
        }
        Span { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(file: u32, start: u32, end: u32) -> Span {
        Span { file: FileId(file), start, end }
    }

    #[test]
    fn spans_join_and_nest_only_within_a_file() {
        assert_eq!(span(0, 5, 7).to(span(0, 1, 2)), span(0, 1, 7));
        assert_eq!(span(0, 5, 7).to(span(1, 1, 2)), span(0, 5, 7));
        assert!(span(0, 1, 7).contains(span(0, 1, 7)));
        assert!(!span(0, 1, 7).contains(span(0, 2, 8)));
        assert!(!span(0, 1, 7).contains(span(1, 2, 3)));
    }
}

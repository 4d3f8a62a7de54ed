//! Byte offsets, and the protocol's positions: lines, and columns in UTF-16 code units.

use ls_types::Position;

pub struct Lines {
    text: String,
    starts: Vec<usize>,
}

impl Lines {
    pub fn new(text: &str) -> Lines {
        let ends = text.match_indices(['\r', '\n']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
        Lines { starts: std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect(), text: text.into() }
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        Position::new(line as u32, self.text[self.starts[line]..offset].encode_utf16().count() as u32)
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.starts.get(position.line as usize) else { return self.text.len() };
        let mut units = 0;
        let found = self.text[start..].find(|letter: char| {
            units += letter.len_utf16();
            units > position.character as usize || matches!(letter, '\r' | '\n')
        });
        found.map_or(self.text.len(), |length| start + length)
    }
}

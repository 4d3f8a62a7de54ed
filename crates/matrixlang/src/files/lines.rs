//! A text file as numbered lines, which may end in LF, CRLF or CR.
//!
//! Lines stay bytes: digits and delimiters are ASCII, and other text is only ever compared or shown.

use super::invalid;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};

#[derive(Clone, Default)]
pub(super) struct Line {
    /// From 1.
    pub number: usize,
    pub text: Vec<u8>,
}

impl Line {
    pub fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    /// What follows the mark of a comment. The mark needs its space, because `#N/A` and `#1` are cells.
    pub fn comment(&self) -> Option<&[u8]> {
        match self.text.trim_ascii_start() {
            [b'#' | b'%'] => Some(&[]),
            [b'#' | b'%', b' ', rest @ ..] => Some(rest),
            _ => None,
        }
    }

    pub fn fault(&self, cause: impl Display) -> io::Error {
        invalid(format!("line {}: {cause}", self.number))
    }

    /// `column` counts from 0, and the message from 1.
    pub fn fault_at(&self, column: usize, cause: impl Display) -> io::Error {
        invalid(format!("line {}, column {}: {cause}", self.number, column + 1))
    }
}

pub(super) struct Lines<'a> {
    reader: BufReader<DecodeReaderBytes<&'a mut dyn Read, Vec<u8>>>,
    count: usize,
    after_return: bool,
}

impl<'a> Lines<'a> {
    pub fn new(file: &'a mut dyn Read) -> Lines<'a> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        Lines { reader: BufReader::with_capacity(1 << 16, text), count: 0, after_return: false }
    }

    /// Replaces `line` with the next one, and returns whether there was one.
    pub fn next(&mut self, line: &mut Line) -> io::Result<bool> {
        line.number = self.count + 1;
        line.text.clear();
        self.append(line)
    }

    /// As [`Lines::next`], but a quoted cell may run over several lines.
    pub fn next_record(&mut self, line: &mut Line) -> io::Result<bool> {
        let is_line = self.next(line)?;
        let (mut start, mut is_open) = (0, false);
        while line.comment().is_none() && ends_in_quotes(&line.text[start..], is_open) {
            line.text.push(b' ');
            (start, is_open) = (line.text.len(), true);
            if !self.append(line)? {
                return Err(line.fault("a quotation mark is never closed"));
            }
        }
        Ok(is_line)
    }

    fn append(&mut self, line: &mut Line) -> io::Result<bool> {
        if std::mem::take(&mut self.after_return) && self.reader.fill_buf()?.starts_with(b"\n") {
            self.reader.consume(1);
        }
        self.count += 1;
        let start = line.text.len();
        loop {
            let buffer = self.reader.fill_buf()?;
            let length = memchr::memchr3(b'\n', b'\r', 0, buffer).unwrap_or(buffer.len());
            line.text.try_reserve(length)?;
            line.text.extend_from_slice(&buffer[..length]);
            match buffer.get(length) {
                Some(0) => return Err(line.fault("it is not text; save the data as CSV or .npy")),
                Some(&end) => {
                    self.after_return = end == b'\r';
                    self.reader.consume(length + 1);
                    return Ok(true);
                }
                None if length == 0 => return Ok(line.text.len() > start),
                None => self.reader.consume(length),
            }
        }
    }
}

/// A mark inside a word, as in `5" pipe`, opens nothing.
fn ends_in_quotes(text: &[u8], mut is_open: bool) -> bool {
    let mut closed_at = None;
    for at in memchr::memchr_iter(b'"', text) {
        if is_open {
            (is_open, closed_at) = (false, Some(at));
        } else {
            is_open = at == 0 || closed_at == Some(at - 1) || b",;|\t ".contains(&text[at - 1]);
        }
    }
    is_open
}

/// A cell in quotes for a message, cut short and without control characters.
pub(super) fn shown(text: &[u8]) -> String {
    const LONGEST: usize = 40;
    let start = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    format!("'{}{}'", start.replace(char::is_control, " "), if text.len() > LONGEST { "..." } else { "" })
}

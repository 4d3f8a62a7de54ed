//! Cuts a line into cells, and says what each looks like.
//!
//! The `csv` crate does not serve here: it has no runs of spaces, no space before a quoted cell,
//! and it accepts a stray quotation mark, which can swallow rows.

use super::number::is_number;

/// As a delimiter, it stands for any run of spaces and tabs.
pub(super) const SPACES: u8 = b' ';

const MISSING: [&str; 12] =
    ["na", "n/a", "n.a.", "<na>", "null", "none", "nil", "missing", "-", "--", "?", "."];

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    /// Without its quotation marks and the spaces around it.
    pub text: &'a [u8],
    pub is_quoted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Empty,
    Number,
    /// `NA`, `#DIV/0!` and the like.
    Missing,
    /// Nearly a number, as `1O`, `$5` and `12%` are.
    Damaged,
    /// A date or a time.
    Date,
    Word,
}

impl Cell<'_> {
    pub fn kind(&self) -> Kind {
        let text = self.text;

        let is_spreadsheet_error = text.len() > 1
            && text[0] == b'#'
            && text.iter().all(|byte| byte.is_ascii_uppercase() || b"#/0!?".contains(byte));
        let first_sign = String::from_utf8_lossy(text).chars().find(|sign| sign.is_alphanumeric());
        let retyped: Vec<u8> =
            text.iter().map(|byte| if b"OolI".contains(byte) { b'0' } else { *byte }).collect();
        if text.is_empty() {
            Kind::Empty
        } else if is_number(text) {
            Kind::Number
        } else if is_spreadsheet_error
            || MISSING.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
        {
            Kind::Missing
        } else if is_date(text) {
            Kind::Date
        } else if first_sign.is_some_and(|sign| sign.is_ascii_digit())
            || (text.iter().any(u8::is_ascii_digit) && is_number(&retyped))
        {
            Kind::Damaged
        } else {
            Kind::Word
        }
    }

    pub fn name(&self) -> String {
        String::from_utf8_lossy(self.text).replace("\"\"", "\"")
    }
}

/// `2024-01-31`, `31.1.2024`, `2024-01`, `2024Q1` or `12:30`, but not the fraction `1/3`.
fn is_date(text: &[u8]) -> bool {
    let count = |sign: u8| text.iter().filter(|&&byte| byte == sign).count();
    let has_year = text.len() > 5 && text[..4].iter().all(u8::is_ascii_digit) && b"-/Q".contains(&text[4]);
    let has_three_parts = b"-/."
        .iter()
        .any(|sign| count(*sign) == 2 && text.split(|byte| byte == sign).all(|part| !part.is_empty()));
    text[0].is_ascii_digit() && (has_year || (has_three_parts && text.len() > 5) || count(b':') > 0)
}

/// The error is the column of a cell whose quotation marks do not enclose it.
pub(super) fn split(line: &[u8], delimiter: u8) -> Result<Vec<Cell<'_>>, usize> {
    let is_space = |byte: &u8| b" \t".contains(byte);
    let ends_cell = |byte: &u8| if delimiter == SPACES { is_space(byte) } else { *byte == delimiter };
    let padding = |text: &[u8]| text.iter().take_while(|byte| is_space(byte) && !ends_cell(byte)).count();
    let (mut cells, mut rest) = (Vec::new(), line);
    loop {
        rest = if delimiter == SPACES { rest.trim_ascii() } else { &rest[padding(rest)..] };
        if let Some(inside) = rest.strip_prefix(b"\"") {
            let length = closing_quote(inside).ok_or(cells.len())?;
            rest = &inside[length + 1..];
            rest = &rest[padding(rest)..];
            if !rest.first().is_none_or(ends_cell) {
                return Err(cells.len());
            }
            cells.push(Cell { text: inside[..length].trim_ascii(), is_quoted: true });
        } else {
            let (text, after) = rest.split_at(rest.iter().position(ends_cell).unwrap_or(rest.len()));
            cells.push(Cell { text: text.trim_ascii(), is_quoted: false });
            rest = after;
        }
        match rest {
            [] => return Ok(cells),
            [_, after @ ..] => rest = after,
        }
    }
}

fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut quotes = memchr::memchr_iter(b'"', text);
    loop {
        let at = quotes.next()?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        quotes.next();
    }
}

/// How many cells there are, without the empty ones that trailing delimiters make.
pub(super) fn filled(cells: &[Cell]) -> usize {
    cells.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1)
}

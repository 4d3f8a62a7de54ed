//! Numbers as text: with either decimal mark and with thousands separators, and with digits that round-trip.

use super::lines::shown;
use crate::{Element, Output};
use std::io::{self, Write};

/// From here on, f64 does not hold every integer.
pub(super) const EXACT_BELOW: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    Point,
    Comma,
}

impl Mark {
    pub const BOTH: [Mark; 2] = [Mark::Point, Mark::Comma];

    /// The one mark with which this is a number.
    pub fn shown_by(text: &[u8]) -> Option<Mark> {
        match Mark::BOTH.map(|mark| parse(text, mark)) {
            [Some(_), None] => Some(Mark::Point),
            [None, Some(_)] => Some(Mark::Comma),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Value {
    Real(f64),
    /// Written as an integer, and too large for f64 to be sure to hold.
    Large(i128),
    /// Finite as written, and infinite as f64.
    Overflow,
}

pub(super) fn parse(text: &[u8], mark: Mark) -> Option<Value> {
    if mark == Mark::Point
        && let Some(value) = parse_plain(text)
    {
        return Some(value);
    } else if let Some(truth) =
        [&b"false"[..], b"true"].iter().position(|word| text.eq_ignore_ascii_case(word))
    {
        return Some(Value::Real(truth as f64));
    }
    let (decimal, other) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    // The minus sign of typesetting, and Fortran's exponent.
    let text = str::from_utf8(text).ok()?.trim().replace('\u{2212}', "-").replace(['d', 'D'], "e");
    let (whole, rest) = text.split_at(text.find([decimal, 'e', 'E']).unwrap_or(text.len()));
    let groups: Vec<&str> = whole.split([other, ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}']).collect();
    let first = groups[0].trim_start_matches(['+', '-']);
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
        && !rest.starts_with(['e', 'E']);
    if groups.len() > 1 && !is_grouped {
        return None;
    }
    parse_plain((groups.concat() + &rest.replace(decimal, ".")).as_bytes())
}

pub(super) fn is_number(text: &[u8]) -> bool {
    Mark::BOTH.iter().any(|&mark| parse(text, mark).is_some())
}

fn parse_plain(text: &[u8]) -> Option<Value> {
    let real: f64 = fast_float2::parse(text).ok()?;
    if real.abs() < EXACT_BELOW {
        return Some(Value::Real(real));
    } else if real.is_infinite() && text.iter().any(u8::is_ascii_digit) {
        return Some(Value::Overflow);
    }
    Some(str::from_utf8(text).ok()?.parse().map_or(Value::Real(real), Value::Large))
}

/// As [`parse`], with the cause of a failure.
pub(super) fn read(text: &[u8], mark: Mark) -> Result<Value, String> {
    match parse(text, mark) {
        Some(Value::Overflow) => Err(format!("{} is too large for f64", shown(text))),
        Some(value) => Ok(value),
        None => Err(match Mark::shown_by(text) {
            Some(Mark::Comma) => {
                format!("{} has a decimal comma, but the file has decimal points", shown(text))
            }
            Some(Mark::Point) => {
                format!("{} has a decimal point, but the file has decimal commas", shown(text))
            }
            None => format!("{} is not a number", shown(text)),
        }),
    }
}

/// Writes the element at a row-major position with the fewest digits that give it back.
pub(super) fn write(file: &mut dyn Write, output: &Output, position: usize) -> io::Result<()> {
    let array = output.array;
    match output.ty.element {
        Element::F64 => write!(file, "{:?}", array.number(position)),
        Element::F32 => {
            let wide = array.number(position);
            let short = format!("{:?}", wide as f32);
            // Readers go through f64, and rounding twice can miss.
            let survives = short.parse().is_ok_and(|read: f64| read as f32 == wide as f32);
            if survives { write!(file, "{short}") } else { write!(file, "{wide:?}") }
        }
        Element::U64 => write!(file, "{}", array.elements::<u64>()[position]),
        _ => write!(file, "{}", array.word(position)),
    }
}

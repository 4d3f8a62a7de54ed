//! How `print` writes values.

use crate::{Element, Number, Shape, Type};
use runtime::Array;
use std::io::{self, Write};
use syntax::format_g;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// An array is its type, then a line for each row.
    Table,
    /// An array is a literal, on one line.
    Inline,
    Bagl,
    /// RRVM's: a real has six decimals.
    Fixed,
    /// The lowest byte of an integer. No newline follows it.
    Byte,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    /// The next operand.
    Value(Type, Style),
}

/// One printed item, which a newline ends.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Format(pub Vec<Piece>);

impl Format {
    pub fn write(&self, out: &mut dyn Write, operands: &[Array], strings: &[String]) -> io::Result<()> {
        let mut operands = operands.iter();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => out.write_all(text.as_bytes())?,
                Piece::Value(ty, style) => {
                    let value = operands.next().expect("an operand for each piece");
                    write_value(out, ty, *style, value, strings)?;
                }
            }
        }
        if matches!(self.0.last(), Some(Piece::Value(_, Style::Byte))) { Ok(()) } else { writeln!(out) }
    }
}

/// Takes the element and the orientation from `ty`, and the sizes from `value`.
pub fn write_value(
    out: &mut dyn Write,
    ty: &Type,
    style: Style,
    value: &Array,
    strings: &[String],
) -> io::Result<()> {
    let entry = |position: usize| match ty.element {
        Element::Bool => (value.elements::<i64>()[position] != 0).to_string(),
        Element::String => strings.get(value.word(position) as usize).cloned().unwrap_or_default(),
        element if !element.is_real() => Number::of_word(element, value.word(position)).to_string(),
        _ if style == Style::Fixed => format!("{:.6}", value.number(position)).to_lowercase(),
        _ if style == Style::Bagl && ty.is_scalar() => bagl_float(value.number(position)),
        _ if style == Style::Bagl || ty.is_scalar() => format_g(value.number(position), 6),
        // Adding +0 drops the sign of a zero, which structural rewrites do not keep.
        _ => format_g(value.number(position) + 0.0, 6),
    };
    let dims = value.dims();
    match style {
        Style::Bagl if ty.element == Element::String => write_quoted(out, &entry(0)),
        Style::Byte => out.write_all(&[value.word(0) as u8]),
        _ if dims.is_empty() => out.write_all(entry(0).as_bytes()),
        Style::Inline | Style::Fixed => write_nested(out, dims, 0, ["{", "}"], &entry),
        Style::Bagl if matches!((dims.len(), value.len()), (1, ..=16) | (2, ..=64)) => {
            write_nested(out, dims, 0, ["[", "]"], &entry)
        }
        Style::Bagl => {
            write!(out, "tensor[{}]", dims.iter().map(usize::to_string).collect::<Vec<_>>().join(","))
        }
        Style::Table => {
            write!(out, "{}", ty.with_shape(Shape { is_row: ty.shape.is_row, ..Shape::of_sizes(dims) }))?;
            write_table(out, value, &entry)
        }
    }
}

fn write_table(out: &mut dyn Write, value: &Array, entry: &dyn Fn(usize) -> String) -> io::Result<()> {
    let width = (0..value.len()).map(|position| entry(position).len()).max().unwrap_or(0);
    let mut inner = value.dims().iter().rev();
    let columns = *inner.next().unwrap_or(&1);
    let slice = columns * inner.next().unwrap_or(&1);
    for start in (0..value.len()).step_by(columns.max(1)) {
        write!(out, "{}\n  [", if start > 0 && start % slice == 0 { "\n" } else { "" })?;
        for position in start..start + columns {
            write!(out, " {:>width$}", entry(position))?;
        }
        write!(out, " ]")?;
    }
    Ok(())
}

fn write_nested(
    out: &mut dyn Write,
    dims: &[usize],
    prefix: usize,
    brackets: [&str; 2],
    entry: &dyn Fn(usize) -> String,
) -> io::Result<()> {
    let Some((&count, inner)) = dims.split_first() else { return out.write_all(entry(prefix).as_bytes()) };
    write!(out, "{}", brackets[0])?;
    for index in 0..count {
        write!(out, "{}", if index > 0 { ", " } else { "" })?;
        write_nested(out, inner, prefix * count + index, brackets, entry)?;
    }
    write!(out, "{}", brackets[1])
}

/// The fewest digits, from 6 on, that give the value back: a narrow miss must not look like a hit.
pub(crate) fn exact_digits(value: f64) -> String {
    let mut spellings = (6..=17).map(|digits| format_g(value, digits));
    spellings.find(|text| text.parse() == Ok(value)).unwrap_or_else(|| format_g(value, 6))
}

fn bagl_float(value: f64) -> String {
    let text = format_g(value, 12);
    if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') { text + "." } else { text }
}

fn write_quoted(out: &mut dyn Write, text: &str) -> io::Result<()> {
    write!(out, "\"")?;
    for byte in text.bytes() {
        match byte {
            b'"' | b'\\' | b'\n' | b'\t' | b'\r' => write!(out, "{}", byte.escape_ascii())?,
            8 => write!(out, "\\b")?,
            32..=126 => out.write_all(&[byte])?,
            _ => write!(out, "\\{byte:03}")?,
        }
    }
    write!(out, "\"")
}

//! Outputs as JSON: nested lists, with digits that give each number back.

use matrixlang::{Element, Output, Outputs};
use std::io::{self, Write};

/// Streams the text, because a tree of a large array would be many times its size.
pub fn write(out: &mut dyn Write, outputs: &Outputs) -> io::Result<()> {
    write!(out, "{{")?;
    for (position, output) in outputs.iter().enumerate() {
        write!(out, "{}{}: ", if position > 0 { ", " } else { "" }, serde_json::Value::from(output.name))?;
        write_part(out, &output, output.array.dims(), 0)?;
    }
    writeln!(out, "}}")
}

/// Writes part number `part` of those that have the trailing dimensions `dims`.
fn write_part(out: &mut dyn Write, output: &Output, dims: &[usize], part: usize) -> io::Result<()> {
    let Some((&count, inner)) = dims.split_first() else { return write!(out, "{}", entry(output, part)) };
    write!(out, "[")?;
    for index in 0..count {
        write!(out, "{}", if index > 0 { ", " } else { "" })?;
        write_part(out, output, inner, part * count + index)?;
    }
    write!(out, "]")
}

fn entry(output: &Output, position: usize) -> serde_json::Value {
    match output.ty.element {
        Element::U64 => output.array.elements::<u64>()[position].into(),
        Element::Bool => (output.array.elements::<i64>()[position] != 0).into(),
        Element::String | Element::Closure | Element::Tape => output.text().into(),
        Element::F64 | Element::F32 => match output.array.number(position) {
            number if number.is_finite() => number.into(),
            number => number.to_string().to_lowercase().into(),
        },
        _ => output.array.word(position).into(),
    }
}

//! Numbers, names and users' text as C spells them.

use ir::Element;
use runtime::{Array, Storage};

/// How an element lies in memory. A boolean takes a whole word.
pub(crate) fn stored_type(element: Element) -> &'static str {
    storage_type(element.storage())
}

pub(crate) fn storage_type(storage: Storage) -> &'static str {
    match storage {
        Storage::F64 => "f64",
        Storage::F32 => "f32",
        Storage::I64 => "i64",
        Storage::I32 => "i32",
        Storage::I16 => "i16",
        Storage::I8 => "i8",
        Storage::U64 => "u64",
        Storage::U32 => "u32",
        Storage::U16 => "u16",
        Storage::U8 => "u8",
    }
}

/// The name that C itself has for the type.
pub(crate) fn standard_type(element: Element) -> String {
    match stored_type(element).split_at(1) {
        ("f", bits) => if bits == "64" { "double" } else { "float" }.into(),
        ("u", bits) => format!("uint{bits}_t"),
        (_, bits) => format!("int{bits}_t"),
    }
}

/// With the digits that give the bits back.
pub(crate) fn literal(storage: Storage, bits: u64) -> String {
    let (value, digits) = match storage {
        Storage::F64 => (f64::from_bits(bits), format!("{:?}", f64::from_bits(bits))),
        Storage::F32 => (f32::from_bits(bits as u32).into(), format!("{:?}f", f32::from_bits(bits as u32))),
        Storage::U64 | Storage::U32 => return format!("{bits}u"),
        _ if bits as i64 == i64::MIN => return "INT64_MIN".into(),
        _ => (bits as i64 as f64, (bits as i64).to_string()),
    };
    match value {
        _ if value.is_nan() => "NAN".into(),
        f64::INFINITY => "INFINITY".into(),
        f64::NEG_INFINITY => "(-INFINITY)".into(),
        _ if value.is_sign_negative() => format!("({digits})"),
        _ => digits,
    }
}

/// The definition of a constant array. It has a spare element, since C has no empty arrays.
pub(crate) fn table(name: &str, array: &Array) -> String {
    let bits = (0..array.len()).map(|at| match array.storage() {
        Storage::F64 => array.elements::<f64>()[at].to_bits(),
        Storage::F32 => array.elements::<f32>()[at].to_bits().into(),
        _ => array.word(at) as u64,
    });
    let mut bits: Vec<u64> = bits.collect();
    bits.truncate(bits.iter().rposition(|&bits| bits != 0).map_or(0, |last| last + 1));
    let entries: Vec<String> =
        bits.into_iter().chain([0]).map(|bits| literal(array.storage(), bits)).collect();
    let lines: Vec<String> = entries.chunks(6).map(|line| line.join(", ")).collect();
    format!(
        "static const {} {name}[{}] = {{\n    {}}};\n\n",
        storage_type(array.storage()),
        array.len() + 1,
        lines.join(",\n    ")
    )
}

/// Text for a string or a comment, with everything that could end either, or form a trigraph, as an octal escape.
pub(crate) fn escaped(text: &str) -> String {
    let (bytes, mut escaped) = (text.as_bytes(), String::new());
    for (at, &byte) in bytes.iter().enumerate() {
        let neighbours = [at.checked_sub(1).map(|before| bytes[before]), bytes.get(at + 1).copied()];
        let is_safe = match byte {
            b'"' | b'\\' | b'?' => false,
            b'/' => !neighbours.contains(&Some(b'*')),
            _ => byte == b' ' || byte.is_ascii_graphic(),
        };
        if is_safe { escaped.push(byte.into()) } else { escaped.push_str(&format!("\\{byte:03o}")) }
    }
    escaped
}

pub(crate) fn identifier(text: &str) -> String {
    let name: String =
        text.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
    if name.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
        name
    } else {
        format!("program_{name}")
    }
}

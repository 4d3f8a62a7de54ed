//! The `.npy` format: a header that is a Python dictionary, then the raw elements.

use super::invalid;
use crate::{Data, Dtype, Element, Order, Output};
use npyz::{DType, Endianness, NpyHeader};
use std::io::{self, Read, Write};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own default limit.
const MAX_HEADER_BYTES: usize = 10_000;
/// The elements start at a multiple of this.
const ALIGNMENT: usize = 64;

const CODES: [(&str, Dtype); 12] = [
    ("b1", Dtype::Bool),
    ("i1", Dtype::I8),
    ("i2", Dtype::I16),
    ("i4", Dtype::I32),
    ("i8", Dtype::I64),
    ("u1", Dtype::U8),
    ("u2", Dtype::U16),
    ("u4", Dtype::U32),
    ("u8", Dtype::U64),
    ("f2", Dtype::F16),
    ("f4", Dtype::F32),
    ("f8", Dtype::F64),
];

/// `length` is that of the whole file, where it is known before reading.
pub(super) fn read(reader: &mut dyn Read, length: Option<u64>) -> io::Result<Data<'static>> {
    let head = read_head(reader)?;
    let header = NpyHeader::from_reader(&head[..]).map_err(|_| damaged())?;
    let (dtype, is_swapped) = element_type(&header.dtype())?;
    let shape = header.shape();
    let size = shape
        .iter()
        .try_fold(dtype.size() as i64, |size, &dim| size.checked_mul(dim.max(1).try_into().ok()?));
    let dims: Option<Vec<usize>> = shape.iter().map(|&dim| dim.try_into().ok()).collect();
    let (size, dims) = size.zip(dims).ok_or_else(|| invalid(format!("its shape {shape:?} is too large")))?;
    let needed = if shape.contains(&0) { 0 } else { size as u64 };
    let cut_short = || invalid(format!("it is cut short: the shape {shape:?} needs {needed} bytes of data"));
    if length.is_some_and(|length| length.saturating_sub(head.len() as u64) < needed) {
        return Err(cut_short());
    }
    let (data, bytes_read) = Data::filled(dtype, &dims, |bytes| {
        reader.read_exact(bytes)?;
        if is_swapped {
            bytes.chunks_exact_mut(dtype.size()).for_each(<[u8]>::reverse);
        }
        Ok(())
    })
    .map_err(|fault| invalid(fault.0))?;
    bytes_read.map_err(
        |error: io::Error| if error.kind() == io::ErrorKind::UnexpectedEof { cut_short() } else { error },
    )?;
    Ok(data.in_order(if header.order() == npyz::Order::C { Order::RowMajor } else { Order::ColumnMajor }))
}

/// Everything before the elements, if it is short and flat enough to hand to a recursive parser.
fn read_head(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut extend =
        |head: &mut Vec<u8>, count: usize| match (&mut *reader).take(count as u64).read_to_end(head)? {
            _ if !head.starts_with(MAGIC) => Err(invalid("it is not an .npy file")),
            read if read < count => Err(invalid("it is cut short inside its header")),
            _ => Ok(()),
        };
    extend(&mut head, MAGIC.len() + 2)?;
    let width = match head[MAGIC.len()] {
        1 => 2,
        2 | 3 => 4,
        version => return Err(invalid(format!("version {version} of the .npy format is not supported"))),
    };
    extend(&mut head, width)?;
    let start = head.len();
    let length = head[start - width..].iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    if length > MAX_HEADER_BYTES {
        return Err(invalid(format!(
            "its header claims {length} bytes, more than any array of numbers needs"
        )));
    }
    extend(&mut head, length)?;
    match head[start..].iter().filter(|byte| b"([{".contains(byte)).count() {
        0..=2 => check_lengths(&head[start..]).map(|()| head),
        _ => Err(invalid("it holds records, not plain numbers; save each field as an array")),
    }
}

/// npyz multiplies the lengths with no check for overflow, and takes any Python literal or sum for one.
fn check_lengths(header: &[u8]) -> io::Result<()> {
    let text = String::from_utf8_lossy(header);
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_+-".contains(letter));
    let mut product = 1u64;
    for word in
        words.filter(|word| word.starts_with(|first: char| first.is_ascii_digit() || "+-".contains(first)))
    {
        let length = word.parse::<u64>().map_err(|_| damaged())?;
        product = product.checked_mul(length.max(1)).ok_or_else(|| invalid("its shape is too large"))?;
    }
    Ok(())
}

fn damaged() -> io::Error {
    invalid("its header is damaged")
}

/// The type, and whether its bytes are in the other order.
fn element_type(described: &DType) -> io::Result<(Dtype, bool)> {
    let DType::Plain(plain) = described else { return Err(invalid("it holds records, not plain numbers")) };
    let code = &plain.to_string()[1..];
    let is_swapped = ![Endianness::Irrelevant, Endianness::of_machine()].contains(&plain.endianness());
    let found = CODES.iter().find(|(known, _)| *known == code).map(|&(_, dtype)| (dtype, is_swapped));
    found.ok_or_else(|| {
        let kind = match &code[..1] {
            "c" => "complex numbers",
            "f" => "extended-precision reals",
            "O" => "Python objects",
            "m" | "M" => "dates or durations",
            _ => "text or raw bytes",
        };
        invalid(format!("it holds {kind} (dtype '{plain}'), which are not supported"))
    })
}

pub(super) fn write(file: &mut dyn Write, output: &Output) -> io::Result<()> {
    let is_bool = output.ty.element == Element::Bool;
    let dtype = if is_bool { Dtype::Bool } else { Dtype::of(output.array.storage()) };
    let (code, _) = CODES.iter().find(|(_, known)| *known == dtype).expect("every type has a code");
    let order = if is_bool { Endianness::Irrelevant } else { Endianness::of_machine() }.to_str();
    let shape: String = output.array.dims().iter().map(|dim| format!("{dim}, ")).collect();
    let mut header = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    let unpadded = MAGIC.len() + 4 + header.len() + 1;
    header += &(" ".repeat(unpadded.next_multiple_of(ALIGNMENT) - unpadded) + "\n");
    let length = u16::try_from(header.len()).map_err(|_| invalid("the array has too many dimensions"))?;
    file.write_all(&[MAGIC, &[1, 0], &length.to_le_bytes(), header.as_bytes()].concat())?;
    if is_bool {
        file.write_all(&output.array.elements::<i64>().iter().map(|&value| value as u8).collect::<Vec<_>>())
    } else {
        file.write_all(output.array.bytes())
    }
}

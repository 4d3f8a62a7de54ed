//! The Matrix Market format: a banner, the sizes, then every element or a list of entries.
//!
//! Invariant: the array is allocated only after the entries are read, and in proportion to them.

use super::invalid;
use super::lines::{Line, Lines, shown};
use super::number::{self, Mark};
use super::store::{Store, whole, with_words};
use crate::{Data, Dtype, Order, Output};
use std::io::{self, Read, Write};

/// A sparse matrix may have this many elements, or this many for each entry that the file lists.
const FREE_ELEMENTS: usize = 1 << 25;
const ELEMENTS_PER_ENTRY: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
}

struct Header {
    is_sparse: bool,
    is_pattern: bool,
    symmetry: Symmetry,
    rows: usize,
    columns: usize,
    entries: usize,
}

pub(super) fn read(file: &mut dyn Read) -> io::Result<Data<'static>> {
    let (mut lines, mut line) = (Lines::new(file), Line::default());
    let header = Header::read(&mut lines, &mut line)?;
    let Header { rows, columns, entries, symmetry, .. } = header;
    let (mut store, mut places) = (Store::default(), Vec::new());
    let mut is_lower = None;
    while next_content(&mut lines, &mut line)? {
        if store.reals.len() == entries {
            return Err(
                line.fault(format!("there are more than the {entries} entries that the sizes announce"))
            );
        }
        let words = words(&line, 2 * usize::from(header.is_sparse) + usize::from(!header.is_pattern))?;
        let last = words.len() - 1;
        let value = number::read(if header.is_pattern { b"1" } else { words[last] }, Mark::Point);
        store.push(value.map_err(|cause| line.fault_at(last, cause))?)?;
        if header.is_sparse {
            let (row, column) = (index(&line, &words, 0, rows)?, index(&line, &words, 1, columns)?);
            if symmetry == Symmetry::Skew && row == column && store.reals.last() != Some(&0.0) {
                return Err(line.fault_at(last, "a skew-symmetric matrix has zeros on its diagonal"));
            } else if symmetry != Symmetry::General
                && row != column
                && *is_lower.get_or_insert(row > column) != (row > column)
            {
                return Err(
                    line.fault("a matrix with a symmetry lists one triangle, and this entry is in the other")
                );
            }
            places.try_reserve(1)?;
            places.push((row, column));
        }
    }
    if store.reals.len() < entries {
        return Err(invalid(format!(
            "it is cut short: it has {} of its {entries} entries",
            store.reals.len()
        )));
    } else if header.is_sparse {
        return scatter(&header, &store, places);
    } else if symmetry == Symmetry::General {
        return Ok(store.into_data(&[rows, columns])?.in_order(Order::ColumnMajor));
    }
    let below = usize::from(symmetry == Symmetry::Skew);
    scatter(
        &header,
        &store,
        (0..columns).flat_map(|column| (column + below..rows).map(move |row| (row, column))),
    )
}

impl Header {
    fn read(lines: &mut Lines, line: &mut Line) -> io::Result<Header> {
        lines.next(line)?;
        let banner = String::from_utf8_lossy(&line.text).to_lowercase();
        let banner: Vec<&str> = banner.split_whitespace().collect();
        let ["%%matrixmarket", "matrix", format, field, symmetry] = banner[..] else {
            return Err(line.fault("it should be like '%%MatrixMarket matrix coordinate real general'"));
        };
        let unknown = |column: usize, known: &str| {
            line.fault_at(column, format!("{} is not {known}", shown(banner[column].as_bytes())))
        };
        let is_sparse = match format {
            "coordinate" => true,
            "array" => false,
            _ => return Err(unknown(2, "coordinate or array")),
        };
        let is_pattern = match field {
            "real" | "double" | "integer" | "unsigned-integer" => false,
            "pattern" if is_sparse => true,
            "complex" => return Err(invalid("it holds complex numbers, which are not supported")),
            _ => return Err(unknown(3, "real, integer or, with coordinates, pattern")),
        };
        let symmetry = match symmetry {
            "general" => Symmetry::General,
            "symmetric" | "hermitian" => Symmetry::Symmetric,
            "skew-symmetric" => Symmetry::Skew,
            _ => return Err(unknown(4, "general, symmetric, skew-symmetric or hermitian")),
        };
        if !next_content(lines, line)? {
            return Err(invalid("it is cut short before its sizes"));
        }
        let words = words(line, 2 + usize::from(is_sparse))?;
        let (rows, columns) = (natural(line, &words, 0)?, natural(line, &words, 1)?);
        if symmetry != Symmetry::General && rows != columns {
            return Err(line.fault(format!("a matrix with a symmetry is square, not {rows} by {columns}")));
        }
        let elements = rows.saturating_mul(columns);
        let entries = match symmetry {
            _ if is_sparse => natural(line, &words, 2)?,
            Symmetry::General => elements,
            Symmetry::Symmetric => elements.saturating_add(rows) / 2,
            Symmetry::Skew => (elements - rows) / 2,
        };
        if rows.max(1).saturating_mul(columns.max(1))
            > entries.saturating_mul(ELEMENTS_PER_ENTRY).max(FREE_ELEMENTS)
        {
            return Err(line.fault(format!("{rows} by {columns} with {entries} entries is too large and too sparse to hold as a dense array")));
        }
        Ok(Header { is_sparse, is_pattern, symmetry, rows, columns, entries })
    }
}

fn next_content(lines: &mut Lines, line: &mut Line) -> io::Result<bool> {
    while lines.next(line)? {
        if !matches!(line.text.trim_ascii_start(), [] | [b'%', ..]) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn words(line: &Line, count: usize) -> io::Result<Vec<&[u8]>> {
    let words: Vec<_> = line.text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    match words.len() {
        found if found == count => Ok(words),
        found => {
            Err(line.fault_at(found.min(count), format!("the line should have {count} numbers, not {found}")))
        }
    }
}

fn natural(line: &Line, words: &[&[u8]], column: usize) -> io::Result<usize> {
    let natural = str::from_utf8(words[column]).ok().and_then(|word| word.parse().ok());
    natural
        .ok_or_else(|| line.fault_at(column, format!("{} is not a size or an index", shown(words[column]))))
}

fn index(line: &Line, words: &[&[u8]], column: usize, size: usize) -> io::Result<usize> {
    match natural(line, words, column)? {
        index if (1..=size).contains(&index) => Ok(index - 1),
        index => Err(line.fault_at(column, format!("the index {index} is outside 1 to {size}"))),
    }
}

/// Entries at one place add up, as in SciPy and MATLAB.
fn scatter(
    header: &Header,
    store: &Store,
    places: impl IntoIterator<Item = (usize, usize)>,
) -> io::Result<Data<'static>> {
    let dtype = store.integer_type().unwrap_or(Dtype::F64);
    let add = |word: u64, entry: usize, sign: i8| match dtype {
        Dtype::F64 => Some((f64::from_bits(word) + f64::from(sign) * store.reals[entry]).to_bits()),
        _ => {
            let change = i128::from(sign) * whole(store.get(entry))?;
            match dtype {
                Dtype::I64 => i64::try_from(i128::from(word as i64) + change).ok().map(|sum| sum as u64),
                _ => u64::try_from(i128::from(word) + change).ok(),
            }
        }
    };
    with_words(dtype, &[header.rows, header.columns], |words| {
        for (entry, (row, column)) in places.into_iter().enumerate() {
            let sign = if header.symmetry == Symmetry::Skew { -1 } else { 1 };
            let mirror =
                (header.symmetry != Symmetry::General && row != column).then_some((column, row, sign));
            for (row, column, sign) in [(row, column, 1)].into_iter().chain(mirror) {
                let word = &mut words[row * header.columns + column];
                let overflow =
                    || invalid(format!("the element at {} {} needs more than 64 bits", row + 1, column + 1));
                *word = add(*word, entry, sign).ok_or_else(overflow)?;
            }
        }
        Ok(())
    })
}

pub(super) fn write(file: &mut dyn Write, output: &Output) -> io::Result<()> {
    let (rows, columns) = output.sides();
    let field = if output.ty.element.is_real() { "real" } else { "integer" };
    writeln!(file, "%%MatrixMarket matrix array {field} general\n{rows} {columns}")?;
    for position in 0..output.array.len() {
        number::write(file, output, position % rows * columns + position / rows)?;
        writeln!(file)?;
    }
    Ok(())
}

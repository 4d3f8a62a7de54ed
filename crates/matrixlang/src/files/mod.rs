//! Data files: NumPy's `.npy` and `.npz`, delimited text, and Matrix Market.
//!
//! Invariant: a file is read in little more memory than its array takes, and written whole or not at all.

mod cells;
mod delimited;
mod layout;
mod lines;
mod market;
mod npy;
mod npz;
mod number;
mod pending;
mod source;
mod store;
mod text;

pub use text::{read_text, replace_text};

use crate::error::reason;
use crate::{Data, Element, Error, Output, Program, Type};
use pending::Pending;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One array.
    Npy,
    /// Arrays by name.
    Npz,
    /// A table, which is written with this delimiter and read with any.
    Delimited(char),
    MatrixMarket,
}

impl Format {
    /// By the extension.
    pub fn of(path: &Path) -> Option<Format> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Some(Format::Npy),
            "npz" => Some(Format::Npz),
            "csv" => Some(Format::Delimited(',')),
            "tsv" | "tab" => Some(Format::Delimited('\t')),
            "txt" | "dat" => Some(Format::Delimited(' ')),
            "mtx" => Some(Format::MatrixMarket),
            _ => None,
        }
    }
}

/// Which array of an archive to read, or which columns of a table.
#[derive(Clone, Copy, Debug)]
pub enum Key<'a> {
    /// An array's name; or columns, by name or by number from 1, with commas between them.
    Exactly(&'a str),
    /// This one, or else the only one. A file of one array needs no key, and ignores it.
    Preferably(&'a str),
}

/// A file of no known extension, such as a pipe, is `.npy` if it starts as one, and otherwise a table.
pub fn read(path: &Path, key: Key) -> Result<Data<'static>, Error> {
    read_with_progress(path, key, &mut |_| {})
}

/// As [`read`], and tells `progress` from time to time how many bytes have been read.
pub fn read_with_progress(
    path: &Path,
    key: Key,
    progress: &mut dyn FnMut(u64),
) -> Result<Data<'static>, Error> {
    reading(path, |file| {
        let metadata = file.metadata()?;
        let mut file = BufReader::new(Watched { file, count: 0, progress });
        let format = match Format::of(path) {
            Some(format) => format,
            None if file.fill_buf()?.first() == npy::MAGIC.first() => Format::Npy,
            None => Format::Delimited(','),
        };
        match (format, key) {
            (Format::Npz, _) => npz::Archive::open(file)?.read(key),
            (Format::Delimited(_), Key::Exactly(columns)) => delimited::read(&mut file, Some(columns)),
            (_, Key::Exactly(key)) => {
                Err(invalid(format!("only an .npz file or a table has named parts such as '{key}'")))
            }
            (Format::Delimited(_), _) => delimited::read(&mut file, None),
            (Format::MatrixMarket, _) => market::read(&mut file),
            (Format::Npy, _) => npy::read(&mut file, metadata.is_file().then_some(metadata.len())),
        }
    })
}

struct Watched<'a> {
    file: File,
    count: u64,
    progress: &'a mut dyn FnMut(u64),
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const MOST_BETWEEN_REPORTS: u64 = 8 << 20;
        let length = (&self.file).take(MOST_BETWEEN_REPORTS).read(buffer)?;
        self.count += length as u64;
        (self.progress)(self.count);
        Ok(length)
    }
}

impl Seek for Watched<'_> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

/// The names of the arrays in an `.npz` file.
pub fn keys(path: &Path) -> Result<Vec<String>, Error> {
    reading(path, |file| Ok(npz::Archive::open(BufReader::new(file))?.keys))
}

fn reading<T>(path: &Path, read: impl FnOnce(File) -> io::Result<T>) -> Result<T, Error> {
    let outcome = File::open(path).and_then(read);
    outcome.map_err(|error| Error::data(format!("cannot read '{}': {}", path.display(), reason(&error))))
}

/// Finds, before a long run, most reasons why [`write`] would fail after it.
pub fn check_writable(path: &Path, program: &Program, names: &[&str]) -> Result<(), Error> {
    let all = program.outputs().map(|(name, _)| name).zip(&program.ir.main().results);
    let names: HashSet<&str> = names.iter().copied().collect();
    let outputs: Vec<_> = all.filter(|(name, _)| names.contains(name)).collect();
    writing(path, || format_for(path, &outputs))?;
    Pending::new(path, |_| Ok(())).map(drop)
}

/// An existing file is replaced only once the new one is complete.
pub fn write(path: &Path, outputs: &[Output]) -> Result<(), Error> {
    Pending::replace_all([holding(path, outputs)?])
}

/// As [`write`] for each, but no file is replaced until all are complete.
pub fn write_all(files: &[(&Path, Vec<Output>)]) -> Result<(), Error> {
    let pending = files.iter().map(|(path, outputs)| holding(path, outputs));
    Pending::replace_all(pending.collect::<Result<Vec<_>, _>>()?)
}

fn holding<'a>(path: &'a Path, outputs: &[Output]) -> Result<Pending<'a>, Error> {
    let types: Vec<_> = outputs.iter().map(|output| (output.name, output.ty)).collect();
    let format = writing(path, || format_for(path, &types))?;
    Pending::new(path, |file| match format {
        Format::Npy => npy::write(file, &outputs[0]),
        Format::Npz => npz::write(file, outputs),
        Format::Delimited(delimiter) => delimited::write(file, &outputs[0], delimiter),
        Format::MatrixMarket => market::write(file, &outputs[0]),
    })
}

fn writing<T>(path: &Path, write: impl FnOnce() -> io::Result<T>) -> Result<T, Error> {
    write().map_err(|error| Error::data(format!("cannot write '{}': {}", path.display(), reason(&error))))
}

fn format_for(path: &Path, outputs: &[(&str, &Type)]) -> io::Result<Format> {
    let format = Format::of(path)
        .ok_or_else(|| invalid("its name must end in .npy, .npz, .csv, .tsv, .tab, .txt, .dat or .mtx"))?;
    for (name, Type { element, shape, .. }) in outputs {
        if matches!(element, Element::String | Element::Closure) {
            return Err(invalid(format!("output '{name}' is a {element}, not an array of numbers")));
        } else if shape.rank() > 2 && !matches!(format, Format::Npy | Format::Npz) {
            return Err(invalid(format!(
                "output '{name}' has {} axes, and text has two; use .npy",
                shape.rank()
            )));
        }
    }
    if format != Format::Npz && outputs.len() != 1 {
        return Err(invalid(format!("such a file holds one array, not {}; use .npz", outputs.len())));
    }
    Ok(format)
}

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

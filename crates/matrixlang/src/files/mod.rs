//! Data files: NumPy's `.npy` and `.npz`.
//!
//! Invariant: a file is read straight into the array that holds it, and written whole or not at all.

mod npy;
mod npz;
mod source;

use crate::error::reason;
use crate::{Data, Element, Error, Output};
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One array.
    Npy,
    /// Arrays by name.
    Npz,
}

impl Format {
    /// By the extension.
    pub fn of(path: &Path) -> Option<Format> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Some(Format::Npy),
            "npz" => Some(Format::Npz),
            _ => None,
        }
    }
}

/// Which array of an archive to read.
#[derive(Clone, Copy, Debug)]
pub enum Key<'a> {
    Exactly(&'a str),
    /// This one, or else the only one. A file of one array needs no key, and ignores it.
    Preferably(&'a str),
}

/// A file of no known extension is taken to be `.npy`.
pub fn read(path: &Path, key: Key) -> Result<Data<'static>, Error> {
    reading(path, |file| match (Format::of(path), key) {
        (Some(Format::Npz), _) => npz::Archive::open(file)?.read(key),
        (_, Key::Exactly(key)) => Err(invalid(format!("only an .npz file has named arrays such as '{key}'"))),
        _ => {
            let metadata = file.metadata()?;
            npy::read(&mut BufReader::new(file), metadata.is_file().then_some(metadata.len()))
        }
    })
}

/// The names of the arrays in an `.npz` file.
pub fn keys(path: &Path) -> Result<Vec<String>, Error> {
    reading(path, |file| Ok(npz::Archive::open(file)?.keys))
}

fn reading<T>(path: &Path, read: impl FnOnce(File) -> io::Result<T>) -> Result<T, Error> {
    let outcome = File::open(path).and_then(read);
    outcome.map_err(|error| Error::data(format!("cannot read '{}': {}", path.display(), reason(&error))))
}

/// Finds, before a long run, most reasons why [`write`] would fail after it.
pub fn check_writable(path: &Path, outputs: &[(&str, Element)]) -> Result<(), Error> {
    writing(path, || {
        format_for(path, outputs)?;
        temporary_beside(&destination(path)?).map(drop)
    })
}

/// An existing file is replaced only once the new one is complete.
pub fn write(path: &Path, outputs: &[Output]) -> Result<(), Error> {
    writing(path, || {
        let elements: Vec<_> = outputs.iter().map(|output| (output.name, output.ty.element)).collect();
        let (format, path) = (format_for(path, &elements)?, destination(path)?);
        let mut temporary = temporary_beside(&path)?;
        let mut file = BufWriter::new(temporary.as_file_mut());
        match format {
            Format::Npy => npy::write(&mut file, &outputs[0])?,
            Format::Npz => npz::write(&mut file, outputs)?,
        }
        file.flush()?;
        drop(file);
        temporary.persist(&path).map(drop).map_err(|failure| failure.error)
    })
}

fn writing(path: &Path, write: impl FnOnce() -> io::Result<()>) -> Result<(), Error> {
    write().map_err(|error| Error::data(format!("cannot write '{}': {}", path.display(), reason(&error))))
}

fn format_for(path: &Path, outputs: &[(&str, Element)]) -> io::Result<Format> {
    let not_numeric =
        outputs.iter().find(|(_, element)| matches!(element, Element::String | Element::Closure));
    match (Format::of(path), not_numeric) {
        (None, _) => Err(invalid("its name must end in .npy or .npz")),
        (_, Some((name, element))) => {
            Err(invalid(format!("output '{name}' is a {element}, not an array of numbers")))
        }
        (Some(Format::Npy), _) if outputs.len() != 1 => {
            Err(invalid(format!("an .npy file holds one array, not {}; use .npz", outputs.len())))
        }
        (Some(format), None) => Ok(format),
    }
}

/// Writing goes through a symbolic link, and never replaces a folder or a device.
fn destination(path: &Path) -> io::Result<std::path::PathBuf> {
    match path.canonicalize() {
        Ok(existing) if existing.is_file() => Ok(existing),
        Ok(_) => Err(invalid("it is not a regular file")),
        Err(_) => std::path::absolute(path),
    }
}

/// It has the permissions of the file that it will replace, or else those of any new file.
fn temporary_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let create = |name: &Path| File::options().write(true).create_new(true).open(name);
    let temporary =
        tempfile::Builder::new().prefix(".matrixc").make_in(path.parent().unwrap_or(path), create)?;
    if let Ok(existing) = path.metadata() {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    Ok(temporary)
}

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

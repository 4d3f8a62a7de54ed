//! The readers of data files.

use matrixlang::files::{self, Key};
use std::hint::black_box;

/// The first bytes choose the format, as the extension would.
pub fn read(bytes: &[u8]) {
    let suffix = match bytes {
        [b'P', b'K', ..] => ".npz",
        [0x93, ..] => ".npy",
        [b'%', b'%', ..] => ".mtx",
        _ => ".csv",
    };
    let file = tempfile::Builder::new().suffix(suffix).tempfile().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let names = if suffix == ".npz" { files::keys(file.path()).unwrap_or_default() } else { Vec::new() };
    let key = match names.last() {
        Some(name) => Key::Exactly(name),
        None if suffix == ".csv" && bytes.len().is_multiple_of(4) => Key::Exactly("2,x"),
        None => Key::Preferably("x"),
    };
    match files::read(file.path(), key) {
        Ok(data) => _ = black_box(data),
        Err(error) => assert!(error.to_string().contains("cannot read")),
    }
}

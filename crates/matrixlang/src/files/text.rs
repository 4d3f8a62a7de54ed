//! Source files that a tool rewrites.

use super::{destination, invalid, temporary_beside, writing};
use crate::Error;
use crate::parsed::read_bytes;
use std::io::Write;
use std::path::Path;

/// Unlike the compiler, this refuses bytes that are not UTF-8 even in a comment, since writing back would lose them.
pub fn read_text(path: &Path) -> Result<String, Error> {
    String::from_utf8(read_bytes(path).map_err(Error::data)?).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
        Error::data(format!("cannot read '{}': line {line} is not UTF-8 text", path.display()))
    })
}

/// The old text stays until the new one is whole.
pub fn replace_text(path: &Path, text: &str) -> Result<(), Error> {
    writing(path, || {
        let path = destination(path)?;
        // Renaming would get past the file's own protection.
        if path.metadata()?.permissions().readonly() {
            return Err(invalid("it is read-only"));
        }
        let mut temporary = temporary_beside(&path)?;
        temporary.write_all(text.as_bytes())?;
        temporary.as_file().sync_all()?;
        temporary.persist(path).map(drop).map_err(|failure| failure.error)
    })
}

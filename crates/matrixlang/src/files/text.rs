//! Source files that a tool rewrites.

use super::{Pending, invalid, writing};
use crate::Error;
use crate::parsed::read_bytes;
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
    // Renaming would get past the file's own protection.
    writing(path, || match path.metadata()?.permissions().readonly() {
        true => Err(invalid("it is read-only")),
        false => Ok(()),
    })?;
    Pending::replace_all([Pending::holding(path, text)?])
}

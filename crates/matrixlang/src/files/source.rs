//! Writing exported C.

use super::{destination, temporary_beside, writing};
use crate::{CSource, Error};
use std::io::Write;
use std::path::Path;

impl CSource {
    /// Writes `path` and the header beside it. Neither replaces an old file until both are whole.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        writing(path, || {
            let mut finished = Vec::new();
            for (path, text) in [(path, &self.source), (&path.with_extension("h"), &self.header)] {
                let path = destination(path)?;
                let mut temporary = temporary_beside(&path)?;
                temporary.write_all(text.as_bytes())?;
                finished.push((temporary, path));
            }
            finished
                .into_iter()
                .try_for_each(|(file, path)| file.persist(path).map(drop).map_err(|failure| failure.error))
        })
    }
}

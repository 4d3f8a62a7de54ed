//! `matrixc fmt`: formats files in place, or tells which would change.

use crate::console::{Console, Failure};
use matrixlang::{CodeFormat, Error, files, notation_of};
use std::path::{Path, PathBuf};
use syntax::Sources;

pub fn format(paths: &[PathBuf], only_checks: bool, console: &mut Console) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for path in paths {
        if let Err(error) = format_file(path, only_checks) {
            console.report(&error);
            outcome = Err(Failure::Reported);
        }
    }
    outcome
}

fn format_file(path: &Path, only_checks: bool) -> Result<(), Error> {
    CodeFormat::refuse(path, "the formatter")?;
    let (old, notation) = (files::read_text(path)?, notation_of(path));
    let refusal = |faults| {
        let mut sources = Sources::default();
        sources.add(path.to_string_lossy(), &old);
        Error::new(faults, sources, notation)
    };
    match formatter::format(&old, notation).map_err(refusal)? {
        new if new == old => Ok(()),
        new if only_checks => Err(refusal(vec![formatter::first_difference(&old, &new)])),
        new => files::replace_text(path, &new),
    }
}

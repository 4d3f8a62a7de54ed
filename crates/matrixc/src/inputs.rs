//! Gets the data that `--in` and `--size` name.

use crate::arguments::Setup;
use matrixlang::files::{self, Key};
use matrixlang::{Data, Element, Error, Inputs, Program};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

/// A file that loads faster than this shows no progress.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// A named input wins over an archive, and otherwise the later argument wins.
/// A REPL has no program yet, so it takes every name.
pub fn gather(program: Option<&Program>, setup: &Setup) -> Result<Inputs<'static>, Error> {
    let element_of = |name: &str| program.map_or(Ok(Element::Int), |program| program.input_element(name));
    let blame =
        |name: &str, error: Error| program.map(|program| program.blame_input(name, &error)).unwrap_or(error);
    let mut inputs = Inputs::new();
    setup.sizes.iter().for_each(|(name, size)| inputs.set_size(name, *size));
    for argument in &setup.inputs {
        if let Some(name) = &argument.name {
            let data = value(name, &argument.value, element_of(name)?);
            inputs.set(name, data.map_err(|error| blame(name, error))?);
        }
    }
    for archive in setup.inputs.iter().rev().filter(|argument| argument.name.is_none()) {
        let path = Path::new(&archive.value);
        let keys = files::keys(path)?;
        let wanted: Vec<&String> = keys.iter().filter(|key| element_of(key).is_ok()).collect();
        if wanted.is_empty() {
            let (file, keys) = (path.display(), keys.join(", "));
            return Err(Error::data(format!(
                "no array in '{file}' has the name of an input; it holds: {keys}"
            )));
        }
        for name in wanted {
            if inputs.get(name).is_none() {
                inputs.set(name, read(path, Key::Exactly(name)).map_err(|error| blame(name, error))?);
            }
        }
    }
    Ok(inputs)
}

fn value(name: &str, text: &str, element: Element) -> Result<Data<'static>, Error> {
    if let Some(number) = Data::parse(text, element) {
        return Ok(number);
    }
    let path = Path::new(text);
    if path.exists() {
        return read(path, Key::Preferably(name));
    }
    // A file's name and a column's name may each have a colon.
    let mut splits = text.rmatch_indices(':').map(|(at, _)| (Path::new(&text[..at]), &text[at + 1..]));
    match splits.find(|(file, _)| file.exists()) {
        Some((file, key)) => read(file, Key::Exactly(key)),
        None => Err(Error::data(format!("'{text}' is not a number, and there is no such file"))),
    }
}

/// Shows progress on a terminal, and wipes it afterwards.
fn read(path: &Path, key: Key) -> Result<Data<'static>, Error> {
    if !io::stderr().is_terminal() {
        return files::read(path, key);
    }
    let name = path.file_name().unwrap_or_default().display();
    let total = match path.metadata().map_or(0, |metadata| metadata.len()) / 1_000_000 {
        0 => String::new(),
        megabytes => format!(" of {megabytes}"),
    };
    let (mut shown_at, mut shown) = (Instant::now(), String::new());
    let data = files::read_with_progress(path, key, &mut |bytes| {
        if shown_at.elapsed() >= PROGRESS_INTERVAL {
            (shown_at, shown) = (Instant::now(), format!("reading {name}: {}{total} MB", bytes / 1_000_000));
            _ = write!(io::stderr(), "\r{shown}");
        }
    });
    if !shown.is_empty() {
        _ = write!(io::stderr(), "\r{}\r", " ".repeat(shown.len()));
    }
    data
}

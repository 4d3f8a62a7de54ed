//! Gets the data that `--in` and `--size` name.

use crate::arguments::Setup;
use matrixlang::files::{self, Key};
use matrixlang::{Data, Element, Error, Inputs, Program};
use std::path::Path;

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
                inputs.set(name, files::read(path, Key::Exactly(name)).map_err(|error| blame(name, error))?);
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
    match text.rsplit_once(':') {
        _ if path.exists() => files::read(path, Key::Preferably(name)),
        Some((file, key)) if Path::new(file).is_file() => files::read(Path::new(file), Key::Exactly(key)),
        _ => Err(Error::data(format!("'{text}' is not a number, and there is no such file"))),
    }
}

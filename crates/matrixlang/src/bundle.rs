//! A program's text with that of its imports, so that it can be parsed again where the files are not.

use crate::parsed::read_source;
use crate::{Notation, Parsed};
use std::path::{Path, PathBuf};
use syntax::FileId;

#[derive(Clone, Debug)]
pub struct Bundle {
    pub name: String,
    pub text: String,
    pub notation: Notation,
    /// Any other import is read from its file.
    pub imports: Vec<Import>,
}

#[derive(Clone, Debug)]
pub struct Import {
    /// As the importer's folder and the written path join up.
    pub path: String,
    /// Equal for all paths to one file.
    pub identity: String,
    pub text: String,
}

impl Bundle {
    pub fn parse(&self) -> Parsed {
        Parsed::with_imports(self.name.as_ref(), &self.text, self.notation, self.imports.clone())
    }
}

impl Parsed {
    pub fn bundle(&self) -> Bundle {
        let (sources, notation) = (&self.origin.sources, self.origin.notation);
        let (name, text) = (sources.name(FileId(0)).into(), sources.text(FileId(0)).into());
        Bundle { name, text, notation, imports: self.imports.clone() }
    }

    /// The identity and the text of an imported file, which is read only the first time.
    pub(crate) fn fetch(&mut self, path: &Path) -> (PathBuf, Result<String, String>) {
        let name = path.to_string_lossy();
        if let Some(import) = self.imports.iter().find(|import| import.path == name) {
            return (import.identity.clone().into(), Ok(import.text.clone()));
        }
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let given = self.imports.iter().find(|import| Path::new(&import.identity) == identity);
        let text = given.map_or_else(|| read_source(path), |import| Ok(import.text.clone()));
        if let Ok(text) = &text {
            let identity = identity.to_string_lossy().into();
            self.imports.push(Import { path: name.into(), identity, text: text.clone() });
        }
        (identity, text)
    }
}

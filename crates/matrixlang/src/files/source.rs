//! Writing exported C, and graphs.

use super::{destination, temporary_beside, writing};
use crate::{CSource, Error, Graph};
use std::io::Write;
use std::path::Path;

impl CSource {
    /// Writes `path` and the header beside it.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        write_texts(&[(path, &self.source), (&path.with_extension("h"), &self.header)])
    }
}

impl Graph {
    /// Writes DOT if the name ends in `.dot`, and otherwise SVG.
    pub fn write(graphs: &[Graph], path: &Path) -> Result<(), Error> {
        let is_dot = path.extension().is_some_and(|extension| extension == "dot");
        write_texts(&[(path, &if is_dot { Graph::dot(graphs) } else { Graph::svg(graphs)? })])
    }
}

/// None replaces an old file until all are whole.
fn write_texts(texts: &[(&Path, &String)]) -> Result<(), Error> {
    writing(texts[0].0, || {
        let mut finished = Vec::new();
        for (path, text) in texts {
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

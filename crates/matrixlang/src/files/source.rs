//! Writing exported C, graphs and bytecode.

use super::{destination, temporary_beside, writing};
use crate::{CSource, Error, Graph, Program};
use std::io::Write;
use std::path::Path;

impl CSource {
    /// Writes `path` and the header beside it.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        write_whole(&[(path, &self.source), (&path.with_extension("h"), &self.header)])
    }
}

impl Graph {
    /// Writes DOT if the name ends in `.dot`, and otherwise SVG.
    pub fn write(graphs: &[Graph], path: &Path) -> Result<(), Error> {
        let is_dot = path.extension().is_some_and(|extension| extension == "dot");
        write_whole(&[(path, &if is_dot { Graph::dot(graphs) } else { Graph::svg(graphs)? })])
    }
}

impl Program {
    /// Writes an `.mxb` file.
    pub fn write_bytecode(&self, path: &Path) -> Result<(), Error> {
        write_whole(&[(path, &self.bytecode()?)])
    }
}

/// None replaces an old file until all are whole.
fn write_whole(texts: &[(&Path, &impl AsRef<[u8]>)]) -> Result<(), Error> {
    writing(texts[0].0, || {
        let mut finished = Vec::new();
        for (path, text) in texts {
            let path = destination(path)?;
            let mut temporary = temporary_beside(&path)?;
            temporary.write_all(text.as_ref())?;
            finished.push((temporary, path));
        }
        finished
            .into_iter()
            .try_for_each(|(file, path)| file.persist(path).map(drop).map_err(|failure| failure.error))
    })
}

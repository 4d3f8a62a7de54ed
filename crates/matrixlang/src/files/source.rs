//! Writing exported C, graphs and bytecode.

use super::Pending;
use crate::{CSource, Error, Graph, Program};
use std::path::Path;

impl CSource {
    /// Writes `path` and the header beside it.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let header = path.with_extension("h");
        Pending::replace_all([
            Pending::holding(path, &self.source)?,
            Pending::holding(&header, &self.header)?,
        ])
    }
}

impl Graph {
    /// Writes DOT if the name ends in `.dot`, and otherwise SVG.
    pub fn write(graphs: &[Graph], path: &Path) -> Result<(), Error> {
        let is_dot = path.extension().is_some_and(|extension| extension == "dot");
        let text = if is_dot { Graph::dot(graphs) } else { Graph::svg(graphs)? };
        Pending::replace_all([Pending::holding(path, text)?])
    }
}

impl Program {
    /// Writes an `.mxb` file.
    pub fn write_bytecode(&self, path: &Path) -> Result<(), Error> {
        Pending::replace_all([Pending::holding(path, self.bytecode()?)?])
    }
}

//! Graphs in the language of Graphviz, with a cluster for each function and region.

use super::{Graph, Role, Scope, escaped, heat};
use std::fmt::Write;

const FILLS: [&str; 4] = ["#ffffff", "#fff3d9", "#ffdfa8", "#ffbf85"];

pub(super) fn write(graphs: &[Graph]) -> String {
    let mut writer = Writer { graphs, stage: 0, clusters: 0, nodes: String::new(), edges: String::new() };
    for (stage, graph) in graphs.iter().enumerate() {
        writer.stage = stage;
        writer.open_cluster(&graph.title);
        graph.scopes.iter().for_each(|scope| writer.scope(scope));
        writer.nodes += "}\n";
    }
    let style =
        "fontname=monospace; node [shape=box, style=\"filled,rounded\", fontname=monospace, fontsize=11];";
    format!("digraph dataflow {{\n{style}\n{}{}}}\n", writer.nodes, writer.edges)
}

struct Writer<'a> {
    graphs: &'a [Graph],
    stage: usize,
    clusters: usize,
    nodes: String,
    /// Apart from the nodes, since an edge inside a cluster would pull both its ends in.
    edges: String,
}

impl Writer<'_> {
    fn open_cluster(&mut self, title: &str) {
        self.clusters += 1;
        _ = writeln!(self.nodes, "subgraph cluster{} {{ label=\"{}\";", self.clusters, text(title));
    }

    fn scope(&mut self, scope: &Scope) {
        let stage = self.stage;
        self.open_cluster(&scope.title);
        for node in &scope.nodes {
            let label = node.lines.iter().map(|line| text(line)).collect::<Vec<_>>().join("\\n");
            let fill = match node.role {
                Role::Input => "#e7edff",
                Role::Output => "#e0f4e8",
                Role::Operation => FILLS[heat(node, self.graphs)],
            };
            let id = node.id;
            _ = writeln!(self.nodes, "  n{stage}_{id} [label=\"{label}\", fillcolor=\"{fill}\"];");
            node.sources
                .iter()
                .for_each(|source| _ = writeln!(self.edges, "n{stage}_{source} -> n{stage}_{id};"));
            for region in &node.regions {
                self.scope(region);
                if let Some(last) = region.nodes.last() {
                    _ = writeln!(self.edges, "n{stage}_{} -> n{stage}_{id} [style=dashed];", last.id);
                }
            }
        }
        self.nodes += "}\n";
    }
}

fn text(text: &str) -> String {
    escaped(text, |letter| match letter {
        '"' => Some("\\\""),
        '\\' => Some("\\\\"),
        _ => None,
    })
}

//! The dataflow graph of a program, with shapes, ranges and costs, as SVG or DOT.
//!
//! Invariant: a node reads as its line of three-address code does, and the author's text stays text.

mod dot;
mod layout;
mod nodes;
mod svg;

use crate::stack::{Deep, with_deep_stack};
use crate::{Bound, Error, Plan, with_commas};

/// A larger picture is too large to read, and its layout takes quadratic time.
const MOST_DRAWN_NODES: usize = 1500;

/// One stage of a program.
pub struct Graph {
    title: String,
    /// The program, then each of the author's functions that it calls.
    scopes: Deep<Vec<Scope>>,
    cost: f64,
    node_count: usize,
}

/// A function, or a region of a branch or a loop. A node comes after those that it reads.
struct Scope {
    title: String,
    nodes: Vec<Node>,
}

struct Node {
    /// Unique in its graph.
    id: usize,
    role: Role,
    /// The instruction, then what is known of its results.
    lines: Vec<String>,
    cost: f64,
    /// The source line that it comes from.
    place: String,
    sources: Vec<usize>,
    regions: Vec<Scope>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    Operation,
    Output,
}

impl Bound {
    pub fn graph(&self) -> Graph {
        with_deep_stack(|| nodes::graph("As written", &self.ir, &self.origin, false))
    }
}

impl Plan {
    pub fn graph(&self) -> Graph {
        with_deep_stack(|| nodes::graph("Optimized", &self.ir, &self.origin, true))
    }
}

impl Graph {
    /// The graphs side by side, in the language of Graphviz.
    pub fn dot(graphs: &[Graph]) -> String {
        with_deep_stack(|| dot::write(graphs))
    }

    /// The graphs side by side, laid out.
    pub fn svg(graphs: &[Graph]) -> Result<String, Error> {
        match graphs.iter().map(|graph| graph.node_count).max().unwrap_or(0) {
            ..=MOST_DRAWN_NODES => Ok(with_deep_stack(|| svg::write(graphs))),
            count => Err(Error::data(format!(
                "the graph has {count} nodes, and SVG is laid out for at most {MOST_DRAWN_NODES}; DOT has no limit"
            ))),
        }
    }
}

/// How strongly to colour a node, from 0 to 3, by its share of the dearest graph's cost.
fn heat(node: &Node, graphs: &[Graph]) -> usize {
    let total = graphs.iter().map(|graph| graph.cost).fold(0.0, f64::max);
    [0.01, 0.1, 0.3].into_iter().filter(|share| node.cost > share * total).count()
}

fn operations(count: f64) -> String {
    format!("{} operation{}", with_commas(count), if count.round() == 1.0 { "" } else { "s" })
}

/// Replaces what neither XML nor DOT can hold, and then each character that `escape` knows.
fn escaped(text: &str, escape: fn(char) -> Option<&'static str>) -> String {
    let mut result = String::new();
    for letter in text.chars() {
        match (escape(letter), letter) {
            (Some(spelling), _) => result.push_str(spelling),
            (_, '&') => result.push_str("&amp;"),
            (_, '\t') => result.push(' '),
            _ if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') => result.push('\u{fffd}'),
            _ => result.push(letter),
        }
    }
    result
}

//! Graphs as SVG. Each region is laid out alone, and is then one box in the scope around it.

use super::layout::{Block, Wire, arrange};
use super::{Graph, Node, Role, Scope, escaped, heat};
use std::fmt::Write;

/// Of a letter in the usual 12-pixel monospaced fonts.
const LETTER_WIDTH: f64 = 7.3;
const LINE_HEIGHT: f64 = 16.0;
const PADDING: f64 = 10.0;
const MARGIN: f64 = 24.0;
/// A longer instruction is cut short, and is whole in its tooltip.
const MOST_LETTERS: usize = 56;

/// Markup with its origin at the top left.
#[derive(Default)]
struct Picture {
    width: f64,
    height: f64,
    markup: String,
    /// Where each value from outside crosses the top edge.
    entries: Vec<(usize, f64)>,
}

impl Picture {
    fn place(&mut self, part: &Picture, x: f64, y: f64) {
        _ = write!(self.markup, "<g transform=\"translate({x:.1} {y:.1})\">\n{}</g>\n", part.markup);
        (self.width, self.height) = (self.width.max(x + part.width), self.height.max(y + part.height));
    }

    fn write(&mut self, class: &str, line: &str, x: f64, y: f64) {
        _ = writeln!(self.markup, "<text class=\"{class}\" x=\"{x:.1}\" y=\"{y:.1}\">{}</text>", text(line));
    }

    fn frame(&mut self, class: &str, width: f64, height: f64) {
        _ = writeln!(
            self.markup,
            "<rect class=\"{class}\" width=\"{width:.1}\" height=\"{height:.1}\" rx=\"7\"/>"
        );
    }

    fn wire(&mut self, &Wire { from: (x0, y0), bend, to: (x1, y1), has_arrow }: &Wire) {
        let (arrow, end) = if has_arrow { (" marker-end=\"url(#arrow)\"", y1 - 6.0) } else { ("", y1) };
        let middle = (bend + end) / 2.0;
        let curve = format!("C{x0:.1} {middle:.1} {x1:.1} {middle:.1} {x1:.1} {end:.1}");
        _ = writeln!(self.markup, "<path d=\"M{x0:.1} {y0:.1}V{bend:.1}{curve}\"{arrow}/>");
    }
}

pub(super) fn write(graphs: &[Graph]) -> String {
    let mut page = Picture::default();
    for graph in graphs {
        let mut column = Picture { width: 1.4 * width_of(&graph.title), height: 16.0, ..Picture::default() };
        column.write("stage", &graph.title, 0.0, 14.0);
        for part in graph.scopes.iter() {
            let top = column.height + if part.title.is_empty() { MARGIN } else { 2.5 * MARGIN };
            column.write("title code", &part.title, 0.0, top - PADDING);
            column.width = column.width.max(width_of(&part.title));
            column.place(&scope(part, graphs), 0.0, top);
        }
        page.place(&column, if page.width == 0.0 { MARGIN } else { page.width + 2.0 * MARGIN }, MARGIN);
    }
    let [width, height] = [page.width, page.height].map(|side| (side + MARGIN).ceil());
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<style>
{}</style>
<marker id="arrow" markerUnits="userSpaceOnUse" markerWidth="7" markerHeight="7" refX="3.5" refY="1"><path d="M0 0H7L3.5 7Z"/></marker>
<rect class="page" width="100%" height="100%"/>
{}</svg>
"#,
        include_str!("style.css"),
        page.markup
    )
}

fn scope(scope: &Scope, graphs: &[Graph]) -> Picture {
    let parts: Vec<Picture> = scope.nodes.iter().map(|part| node(part, graphs)).collect();
    let block = |(node, part): (&Node, &Picture)| Block {
        id: node.id,
        width: part.width,
        height: part.height,
        sources: node.sources.clone(),
        entries: part.entries.clone(),
    };
    let layout = arrange(&scope.nodes.iter().zip(&parts).map(block).collect::<Vec<_>>());
    let mut picture = Picture {
        width: layout.width,
        height: layout.height,
        markup: String::new(),
        entries: layout.entries,
    };
    layout.wires.iter().for_each(|wire| picture.wire(wire));
    parts.iter().zip(layout.corners).for_each(|(part, (x, y))| picture.place(part, x, y));
    picture
}

fn node(node: &Node, graphs: &[Graph]) -> Picture {
    let mut lines = node.lines.clone();
    if let Some((cut, _)) = lines[0].char_indices().nth(MOST_LETTERS) {
        lines[0].replace_range(cut.., "…");
    }
    let head = lines.len() as f64 * LINE_HEIGHT + PADDING;
    let width = lines.iter().map(|line| width_of(line)).fold(0.0, f64::max) + 2.0 * PADDING;
    let (mut body, mut right) = (Picture { width, height: head, ..Picture::default() }, PADDING);
    for region in &node.regions {
        let (part, top) = (scope(region, graphs), head + PADDING);
        body.write("title", &region.title, right, top + PADDING);
        let left = right + width_of(&region.title) + PADDING;
        for &(id, x) in &part.entries {
            body.entries.push((id, left + x));
            body.wire(&Wire { from: (left + x, 0.0), bend: top, to: (left + x, top), has_arrow: false });
        }
        body.place(&part, left, top);
        right = left + part.width + 2.0 * PADDING;
    }
    let height = body.height + if node.regions.is_empty() { 0.0 } else { PADDING };
    let mut picture =
        Picture { width: width.max(right), height, markup: String::new(), entries: body.entries };
    if !node.regions.is_empty() {
        picture.frame("region", picture.width, height);
    }
    let tooltip = format!("{}\n{}", text(&node.lines[0]), text(&node.place));
    _ = writeln!(picture.markup, "{}<g><title>{}</title>", body.markup, tooltip.trim_end());
    let class = match node.role {
        Role::Input => "input".into(),
        Role::Output => "output".into(),
        Role::Operation => format!("heat{}", heat(node, graphs)),
    };
    picture.frame(&class, picture.width, head);
    for (position, line) in lines.iter().enumerate() {
        let y = (position + 1) as f64 * LINE_HEIGHT + 1.0;
        picture.write(if position == 0 { "code" } else { "fact" }, line, picture.width / 2.0, y);
    }
    picture.markup += "</g>\n";
    picture
}

/// Letters from U+2E80 on are mostly twice as wide.
fn width_of(line: &str) -> f64 {
    line.chars().map(|letter| if letter < '\u{2e80}' { LETTER_WIDTH } else { 2.0 * LETTER_WIDTH }).sum()
}

fn text(text: &str) -> String {
    escaped(text, |letter| match letter {
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        _ => None,
    })
}

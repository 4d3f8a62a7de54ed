//! Histograms of percentages, side by side, as SVG.

use std::fmt::Write;

const BINS: usize = 10;
const BIN_WIDTH: usize = 30;
const PANEL_WIDTH: usize = BINS * BIN_WIDTH + 60;
const BASELINE: usize = 190;
const TALLEST: usize = 130;
const STYLE: &str = "text { font: 12px sans-serif; fill: #24292f; text-anchor: middle } .title { font-weight: bold } \
    rect { fill: #2f6fbf } @media (prefers-color-scheme: dark) { text { fill: #d0d7de } rect { fill: #6ea8f0 } }";

/// A value below 0 counts in the first bin.
pub fn histograms(panels: &[(&str, &[f64])]) -> String {
    let counted = |values: &[f64]| {
        let mut counts = [0; BINS];
        values.iter().for_each(|value| counts[((value / 100.0 * BINS as f64) as usize).min(BINS - 1)] += 1);
        counts
    };
    let most: usize = panels.iter().flat_map(|(_, values)| counted(values)).max().unwrap_or(1);
    let (width, height) = (panels.len() * PANEL_WIDTH, BASELINE + 30);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n\
         <title>Programs by the share that the optimizer removes</title>\n<style>{STYLE}</style>\n"
    );
    for (panel, (title, values)) in panels.iter().enumerate() {
        let edge = |bin: usize| panel * PANEL_WIDTH + 30 + bin * BIN_WIDTH;
        let middle = edge(BINS / 2);
        _ = writeln!(
            svg,
            "<text class=\"title\" x=\"{middle}\" y=\"24\">Programs by the share of {title} removed</text>"
        );
        for (bin, count) in counted(values).into_iter().enumerate() {
            let (x, width, height) = (edge(bin) + 1, BIN_WIDTH - 2, count * TALLEST / most);
            let y = BASELINE - height;
            _ = writeln!(svg, "<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\"/>");
            _ = writeln!(svg, "<text x=\"{}\" y=\"{}\">{count}</text>", x + width / 2, y - 4);
        }
        for bin in (0..=BINS).step_by(2) {
            _ = writeln!(
                svg,
                "<text x=\"{}\" y=\"{}\">{}%</text>",
                edge(bin),
                BASELINE + 18,
                bin * 100 / BINS
            );
        }
    }
    svg + "</svg>\n"
}

//! Plain-text tables and counts, as the stages show them.

use std::fmt::Write;

/// A long cell pushes its own row aside instead of widening the column.
const WIDEST_COLUMN: usize = 48;

/// Columns two spaces apart. One whose heading starts with `>` is aligned to the right.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let titles = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows: Vec<[String; N]> = std::iter::once(titles).chain(rows).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(|column| widest(column).min(WIDEST_COLUMN));
    let mut text = String::new();
    for row in &rows {
        for ((cell, width), heading) in row.iter().zip(widths).zip(headings) {
            _ = if heading.starts_with('>') {
                write!(text, "{cell:>width$}  ")
            } else {
                write!(text, "{cell:width$}  ")
            };
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

/// `69,800`
pub fn with_commas(count: f64) -> String {
    let mut text = format!("{:.0}", count + 0.0);
    let sign = usize::from(text.starts_with('-'));
    for position in (sign + 1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(position, ',');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_group_thousands() {
        let counts = [-0.0, 999.0, 1396.0, -100.0, -69800.0, 1e6];
        assert_eq!(counts.map(with_commas), ["0", "999", "1,396", "-100", "-69,800", "1,000,000"]);
    }

    #[test]
    fn columns_line_up() {
        let rows = [["a", "10", ""], ["long", "7", "x"]].map(|row| row.map(String::from));
        assert_eq!(table(["n", ">v", "z"], rows), "n      v  z\na     10\nlong   7  x\n");
    }
}

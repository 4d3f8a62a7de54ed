//! Matrix literals. One that spans lines gets a row on each, and its columns line up on the right.

use crate::layout::{Gap, Indent, Layout};
use crate::pieces::Pieces;

/// The opening bracket of each row, if this literal is several rows.
fn rows(pieces: &Pieces, opener: usize) -> Option<Vec<usize>> {
    let entries = pieces.entries(opener);
    let is_row = |&(first, last): &(usize, usize)| {
        pieces[first].kind == pieces[opener].kind && pieces[first].partner == last
    };
    (entries.len() > 1 && entries.iter().all(is_row)).then(|| entries.iter().map(|entry| entry.0).collect())
}

/// Breaks each literal that has its rows side by side on an overlong line. Returns whether there was one.
pub fn open_overlong(pieces: &mut Pieces, gaps: &[Gap], is_on_overlong_line: &[bool]) -> bool {
    let is_flat =
        |opener: usize| gaps[opener + 1..=pieces[opener].partner].iter().all(|it| it.line_ends == 0);
    let candidates = pieces.arrays.iter().filter(|&&opener| is_on_overlong_line[opener]);
    let first_rows: Vec<usize> =
        candidates.filter_map(|&opener| Some(rows(pieces, opener).filter(|_| is_flat(opener))?[0])).collect();
    first_rows.iter().for_each(|&row| pieces.list[row].line_ends = 1);
    !first_rows.is_empty()
}

pub fn arrange(layout: &mut Layout, opener: usize) {
    let pieces = layout.pieces;
    let Some(rows) = rows(pieces, opener).filter(|_| layout.spans_lines(opener)) else { return };
    let closer = pieces[opener].partner;
    rows[1..].iter().for_each(|&row| layout.separate(row));
    if rows[0] == opener + 1 && layout.gaps[rows[0]].line_ends == 0 {
        // The first row shares the opening line, so the others hang under it.
        layout.join(closer);
        let mut at = pieces[rows[0]].partner + 1;
        while at < closer {
            layout.gaps[at].indent = Indent::Under(rows[0]);
            at = pieces[at].partner + 1;
        }
    } else {
        layout.separate(rows[0]);
        layout.separate(closer);
    }
    if !rows.iter().any(|&row| layout.spans_lines(row)) {
        align(layout, &rows);
    }
}

fn align(layout: &mut Layout, rows: &[usize]) {
    let pieces = layout.pieces;
    let measure = |(first, last): (usize, usize)| {
        let rest: usize = (first + 1..=last).map(|at| layout.gaps[at].spaces + pieces[at].width()).sum();
        (first, pieces[first].width() + rest)
    };
    let cells: Vec<Vec<_>> =
        rows.iter().map(|&row| pieces.entries(row).into_iter().map(measure).collect()).collect();
    let mut widths = vec![0; cells.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &cells {
        widths.iter_mut().zip(row).for_each(|(widest, &(_, width))| *widest = width.max(*widest));
    }
    for row in &cells {
        widths
            .iter()
            .zip(row)
            .for_each(|(widest, &(first, width))| layout.gaps[first].spaces += widest - width);
    }
}

//! Pieces and their gaps as text, with the comments at the ends of neighbouring lines in one column.

use crate::layout::{Gap, Indent};
use crate::pieces::Pieces;
use std::iter::repeat_n;

const STEP: usize = 4;
const LONGEST_LINE: usize = 120;
/// Indenting without end would make the text grow with the square of its depth.
const DEEPEST_INDENT: usize = 400;
const COMMENT_GAP: usize = 2;

pub struct Rendered {
    pub text: String,
    /// For each piece.
    pub is_on_overlong_line: Vec<bool>,
}

#[derive(Default)]
struct Line<'a> {
    indent: usize,
    code: String,
    width: usize,
    comment: Option<&'a str>,
}

impl Line<'_> {
    fn write(&mut self, spaces: usize, text: &str) {
        self.code.extend(repeat_n(' ', spaces));
        self.code.push_str(text);
        self.width = match text.rsplit_once('\n') {
            Some((_, last_line)) => last_line.chars().count(),
            None => self.width + spaces + text.chars().count(),
        };
    }
}

pub fn render(pieces: &Pieces, gaps: &[Gap]) -> Rendered {
    let (mut lines, mut places) = (Vec::<Line>::new(), Vec::<(usize, usize)>::new());
    for (piece, gap) in pieces.iter().zip(gaps) {
        let starts_line = gap.line_ends > 0 || lines.is_empty();
        if starts_line {
            let indent = match gap.indent {
                Indent::Margin => 0,
                Indent::Level(anchor) => lines[places[anchor].0].indent,
                Indent::Inside(anchor) => lines[places[anchor].0].indent + STEP,
                Indent::Under(anchor) => places[anchor].1,
            };
            lines.extend((gap.line_ends > 1 && !lines.is_empty()).then(Line::default));
            lines.push(Line { indent: indent.min(DEEPEST_INDENT), ..Line::default() });
        }
        let number = lines.len() - 1;
        let line = &mut lines[number];
        let spaces = if starts_line { line.indent } else { gap.spaces };
        places.push((number, line.width + spaces));
        if piece.is_line_comment() && !starts_line {
            line.comment = Some(&piece.text);
        } else {
            line.write(spaces, &piece.text);
        }
    }
    let mut text = String::new();
    for group in lines.chunk_by(|a, b| a.comment.is_some() && b.comment.is_some()) {
        let column = group.iter().map(|line| line.width).filter(|&width| width <= LONGEST_LINE).max();
        for line in group {
            text.push_str(&line.code);
            if let Some(comment) = line.comment {
                text.extend(repeat_n(' ', column.unwrap_or(0).saturating_sub(line.width) + COMMENT_GAP));
                text.push_str(comment);
            }
            text.push('\n');
        }
    }
    let is_on_overlong_line = places.iter().map(|&(line, _)| lines[line].width > LONGEST_LINE).collect();
    Rendered { text, is_on_overlong_line }
}

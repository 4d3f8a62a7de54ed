//! Works out from a table's first lines where its numbers are, and how they are written.
//!
//! Invariant: a line is passed over only if it cannot be a row, even a damaged one. In doubt it counts
//! as a row, so that reading it reports the cell, or else the doubt itself is the error.

use super::cells::{self, Cell, Kind, SPACES, filled};
use super::invalid;
use super::lines::Line;
use super::number;
use std::io;

/// In order of preference: a table with semicolons has commas inside its numbers.
const DELIMITERS: [u8; 5] = [b'\t', b';', b'|', b',', SPACES];

pub(super) struct Layout {
    pub delimiter: u8,
    /// The number of the line of the first row, or of the empty rows that lead up to it.
    pub first_line: usize,
    /// The columns of a row, those of `margin` included.
    pub width: usize,
    /// The columns of labels, or of nothing, before the numbers.
    pub margin: usize,
    /// The line whose cells gave `width`.
    pub width_line: usize,
    /// One for each column, or none.
    pub names: Vec<String>,
}

/// A line that has something in it.
struct Row<'a> {
    line: &'a Line,
    cells: Vec<Cell<'a>>,
    kinds: Vec<Kind>,
}

impl<'a> Row<'a> {
    /// A line with stray quotation marks is one cell here. Reading it as a row reports them.
    fn new(line: &'a Line, delimiter: u8) -> Row<'a> {
        let cells = cells::split(&line.text, delimiter);
        let kinds =
            cells.as_ref().map_or(vec![Kind::Damaged], |cells| cells.iter().map(Cell::kind).collect());
        Row { line, cells: cells.unwrap_or(vec![Cell { text: &line.text, is_quoted: false }]), kinds }
    }

    fn width(&self) -> usize {
        filled(&self.cells)
    }

    fn kind(&self, column: usize) -> Kind {
        self.kinds.get(column).copied().unwrap_or(Kind::Empty)
    }

    fn count(&self, kind: Kind) -> usize {
        self.kinds.iter().filter(|&&it| it == kind).count()
    }

    /// The cells that are not empty.
    fn used(&self) -> usize {
        self.kinds.len() - self.count(Kind::Empty)
    }

    /// Words and no number. A label followed by `NA` is a row.
    fn is_heading(&self) -> bool {
        let has_names = self.kinds[1..].iter().any(|kind| matches!(kind, Kind::Word | Kind::Date));
        let is_typo = |(cell, kind): (&Cell, &Kind)| {
            *kind == Kind::Damaged && cell.text.iter().filter(|byte| byte.is_ascii_alphabetic()).count() < 2
        };
        let is_mistyped = self.count(Kind::Word) < 2
            && self.kind(0) != Kind::Empty
            && self.cells.iter().zip(&self.kinds).any(is_typo);
        self.count(Kind::Number) == 0
            && !is_mistyped
            && (has_names || (self.kind(0) == Kind::Word && self.width() == 1))
    }

    fn integers(&self, from: usize) -> Option<Vec<u32>> {
        self.cells
            .get(from..self.width())?
            .iter()
            .map(|cell| str::from_utf8(cell.text).ok()?.parse().ok())
            .collect()
    }

    /// Whether these are the names that pandas gives to columns by default.
    fn counts_from_zero(&self, from: usize) -> bool {
        self.integers(from).is_some_and(|all| all.into_iter().eq(0..(self.width() - from) as u32))
    }

    fn has_years(&self) -> bool {
        self.integers(1).is_some_and(|all| {
            all.len() > 1
                && all.iter().all(|year| (1800..2200).contains(year))
                && all.is_sorted_by(|a, b| a < b)
        })
    }
}

impl Layout {
    pub fn of(head: &[Line]) -> io::Result<Layout> {
        let stated = head.first().and_then(|line| stated_delimiter(&line.text));
        let head = &head[usize::from(stated.is_some())..];
        let lines: Vec<&Line> = head.iter().filter(|line| line.comment().is_none()).collect();
        let delimiter = stated.unwrap_or_else(|| likeliest_delimiter(&lines));
        let is_void = |line: &Line| is_void(line, delimiter);
        let all: Vec<Row> =
            lines.iter().filter(|line| !is_void(line)).map(|line| Row::new(line, delimiter)).collect();
        let start = first_row(&all).ok_or_else(|| invalid("it has no rows of numbers"))?;
        let (header, start) = header_above(&all, start, delimiter)?;
        let rows = &all[start..];
        let mut names: Vec<String> =
            header.iter().flat_map(|row| &row.cells[..row.width()]).map(Cell::name).collect();
        if header.is_some_and(|header| names_all_but_labels(header, rows)) {
            names.insert(0, String::new());
        }
        let model = header.unwrap_or(&rows[0]);
        // A row that ends in an empty cell is told from a trailing delimiter by the other rows.
        let widths = rows.iter().map(Row::width).filter(|&width| width <= model.cells.len());
        let width = widths.fold(model.width().max(names.len()).max(1), usize::max);
        if header.is_none() {
            check_not_default_names(rows)?;
            names = commented_names(head, rows[0].line, delimiter, width);
        }
        let margin = margin(rows, &names).min(width - 1);
        if !names.is_empty() {
            names.resize(width, String::new());
        }
        let first_line = header.map_or(rows[0].line.number, |_| all[start - 1].line.number + 1);
        let mut comments_above =
            head.iter().filter(|line| line.comment().is_some() && line.number < first_line);
        let layout = Layout { delimiter, first_line, width, margin, width_line: model.line.number, names };
        if stated.is_none() && header.is_none() {
            check_commas(all[..start].last(), rows, delimiter)?;
        }
        if header.is_none() {
            comments_above.try_for_each(|line| layout.check_comment(line))?;
        }
        Ok(layout)
    }

    /// A label such as `% change` must not make its row a comment.
    pub fn check_comment(&self, line: &Line) -> io::Result<()> {
        let row = Row::new(line, self.delimiter);
        if self.margin > 0 && row.width() == self.width && row.count(Kind::Number) == self.width - self.margin
        {
            return Err(
                line.fault_at(0, "this could be a comment or a row; delete it, or put its label in quotes")
            );
        }
        Ok(())
    }
}

/// Whether a line has only delimiters and spaces.
pub(super) fn is_void(line: &Line, delimiter: u8) -> bool {
    line.text.iter().all(|&byte| byte == delimiter || byte.is_ascii_whitespace())
}

/// Excel's `sep=;` line.
fn stated_delimiter(text: &[u8]) -> Option<u8> {
    text.strip_prefix(b"sep=")?.first().copied().filter(|delimiter| DELIMITERS.contains(delimiter))
}

/// The delimiter that leaves the most digits inside numbers.
fn likeliest_delimiter(lines: &[&Line]) -> u8 {
    let digits = |line: &Line, delimiter: u8| {
        if delimiter != b',' && !line.text.contains(&delimiter) {
            return 0;
        }
        let row = Row::new(line, delimiter);
        let quoted = row.cells.iter().filter(|cell| cell.is_quoted).flat_map(|cell| cell.text);
        let is_other = |byte: &&u8| b",;|\t".contains(byte);
        let has_others = line.text.iter().filter(is_other).count() > quoted.filter(is_other).count();
        // The space in `Room 101,5` divides nothing, and neither do those in `1 2 3` make one number.
        let is_doubtful = match delimiter {
            SPACES => has_others && row.count(Kind::Number) < row.cells.len(),
            _ => row.cells.len() == 1 && !row.cells[0].is_quoted && row.cells[0].text.contains(&b' '),
        };
        let numbers =
            row.cells.iter().zip(&row.kinds).filter(|(_, kind)| **kind == Kind::Number && !is_doubtful);
        numbers.flat_map(|(cell, _)| cell.text).filter(|byte| !b",. ".contains(byte)).count()
    };
    // Later lines weigh more, because they are less likely to be titles.
    let score = |&delimiter: &u8| {
        lines.iter().zip(1..).map(|(line, weight)| weight * digits(line, delimiter)).sum::<usize>()
    };
    let scores = DELIMITERS.into_iter().map(|delimiter| (delimiter, score(&delimiter))).rev();
    scores.filter(|&(_, score)| score > 0).max_by_key(|&(_, score)| score).map_or(b',', |(best, _)| best)
}

/// The first line that is no heading, unless it is part of a title above a header, as `Year,2024` may be.
fn first_row(all: &[Row]) -> Option<usize> {
    let first = all.iter().position(|row| !row.is_heading())?;
    let is_header = |&at: &usize| {
        let (header, next) = (&all[at], &all[at + 1]);
        let is_title = |row: &Row| {
            row.is_heading()
                || (row.kind(0) != Kind::Number && row.used() != next.used())
                || (row.kind(0) == Kind::Word && next.kind(0) == Kind::Number)
        };
        header.is_heading()
            && !next.is_heading()
            && header.width() == next.width()
            && all[..at].iter().all(is_title)
    };
    // Rows below an earlier header stay rows.
    let is_under_header =
        first > 0 && all[first - 1].width() > 1 && all[first - 1].width() >= all[first].width();
    Some((first + 1..all.len() - 1).find(is_header).filter(|_| !is_under_header).map_or(first, |at| at + 1))
}

/// The header, if there is one, and where the rows start after all.
fn header_above<'a, 'b>(
    all: &'b [Row<'a>],
    start: usize,
    delimiter: u8,
) -> io::Result<(Option<&'b Row<'a>>, usize)> {
    let (above, rows) = all.split_at(start);
    let (first, width) = (&rows[0], rows[0].width());
    if above.iter().all(|row| row.used() < 2) && is_numeric_header(rows) {
        return Ok((Some(first), start + 1));
    }
    let Some(last) = above.last() else { return Ok((None, start)) };
    let is_full = |row: &Row| row.width() == width && row.used() + 1 >= first.used();
    if let [.., upper, lower] = above
        && is_full(upper)
        && (width > 1 || upper.line.number + 1 == lower.line.number)
    {
        // A second line of words holds units. With anything else in it, it is a damaged row.
        let has_only = |row: &Row, kind| row.count(kind) == row.used() && row.used() > 1;
        if !(has_only(lower, Kind::Word) && has_only(first, Kind::Number)) {
            return Ok((Some(upper), start - 1));
        }
        return Ok((Some(if delimiter == SPACES { lower } else { upper }), start));
    }
    if last.width() == width || names_all_but_labels(last, rows) {
        return Ok((Some(last), start));
    } else if delimiter == SPACES {
        let is_counting = |from| {
            rows.iter().zip(from..).all(|(row, count): (_, usize)| row.cells[0].name() == count.to_string())
        };
        if last.width() + 1 == width && rows.len() > 1 && (is_counting(0) || is_counting(1)) {
            return Err(first.line.fault_at(0, format!(
                "this column could hold data or row numbers; give it a name on line {}, or start that line with '# '",
                last.line.number
            )));
        }
    } else if last.width() > 1 {
        return Ok((Some(last), start));
    } else if last.cells.len() == width && has_text_labels(rows, 0, false) {
        // Among labelled rows, `bob,,` is not a title.
        return Ok((None, start - 1));
    }
    Ok((None, start))
}

/// R's `write.table` gives the column of labels no cell in the header.
fn names_all_but_labels(header: &Row, rows: &[Row]) -> bool {
    let has_quoted_labels = header.cells[0].is_quoted
        && rows.iter().all(|row| row.cells[0].is_quoted && row.cells.iter().any(|cell| !cell.is_quoted));
    header.width() + 1 == rows[0].width() && (has_quoted_labels || has_text_labels(rows, 0, true))
}

/// Whether the first line names its columns with numbers.
fn is_numeric_header(rows: &[Row]) -> bool {
    let [first, rest @ ..] = rows else { return false };
    let Some(second) = rest.first().filter(|second| second.width() == first.width()) else { return false };
    let is_quoted = |row: &Row| row.cells[..row.width()].iter().all(|cell| cell.is_quoted);
    let has_labels = has_text_labels(rest, 0, true);
    let has_index =
        rest.iter().all(|row| row.cells[0].text.iter().all(u8::is_ascii_digit) && row.kind(0) != Kind::Empty);
    match first.kind(0) {
        _ if first.width() < 2 => false,
        Kind::Empty if has_labels || (has_index && (first.counts_from_zero(1) || first.has_years())) => true,
        Kind::Word if has_labels && first.has_years() && !rest.iter().any(Row::has_years) => true,
        _ => {
            is_quoted(first)
                && !second.cells[1..].iter().any(|cell| cell.is_quoted)
                && first.count(Kind::Word) > 0
        }
    }
}

/// Without a header, one row that starts with a word is a damaged row.
fn has_text_labels(rows: &[Row], column: usize, has_header: bool) -> bool {
    let count = |kind| rows.iter().filter(|row| row.kind(column) == kind).count();
    count(Kind::Number) == 0
        && 2 * (count(Kind::Word) + count(Kind::Date)) > rows.iter().filter(|row| row.cells.len() > 1).count()
        && (has_header || rows.len() > 1)
}

fn margin(rows: &[Row], names: &[String]) -> usize {
    let is_unnamed = |column: usize| names.get(column).map(|name| name.is_empty() || name == "Unnamed: 0");
    let is_unused = |&column: &usize| {
        is_unnamed(column).unwrap_or(rows.len() > 1) && rows.iter().all(|row| row.kind(column) == Kind::Empty)
    };
    let unused = (0..rows[0].width()).take_while(is_unused).count();
    unused + usize::from(is_unnamed(unused) == Some(true) || has_text_labels(rows, unused, !names.is_empty()))
}

/// `numpy.savetxt` writes its header as a comment.
fn commented_names(head: &[Line], first: &Line, delimiter: u8, width: usize) -> Vec<String> {
    let comment = head.iter().take_while(|line| line.number < first.number).last().and_then(Line::comment);
    let cells =
        comment.and_then(|text| cells::split(text, delimiter).ok()).filter(|cells| cells.len() == width);
    cells.iter().flatten().map(Cell::name).collect()
}

/// `0,1,2` above rows in which every cell has a decimal point is what pandas writes for unnamed columns.
fn check_not_default_names(rows: &[Row]) -> io::Result<()> {
    let (first, rest) = (&rows[0], &rows[1..]);
    let is_telling = first.width() > 2 || (first.width() == 2 && rest.len() > 2);
    let all_have_points = rest.iter().flat_map(|row| &row.cells).all(|cell| cell.text.contains(&b'.'));
    if is_telling && !rest.is_empty() && all_have_points && first.counts_from_zero(0) {
        return Err(first.line.fault_at(
            0,
            "0, 1, ... could be a row or the columns' names; write 0.0 for a row, or delete the line",
        ));
    }
    Ok(())
}

/// Without a header to count the columns, a comma between digits may be part of a number after all.
fn check_commas(title: Option<&Row>, rows: &[Row], delimiter: u8) -> io::Result<()> {
    let is_one_column = rows.iter().all(|row| number::is_number(row.line.text.trim_ascii()));
    let has_one_name = title.is_some_and(|title| title.cells.len() == 1);
    let is_group = |cell: &Cell| {
        matches!(cell.text, [b'0', b'0'..=b'9', b'0'..=b'9'] | [b'0', b'0'..=b'9', b'0'..=b'9', b'.', ..])
    };
    let doubtful_column = |row: &Row| match delimiter {
        // `1,5` under one name, or `1 234,5`.
        b',' if is_one_column
            && row.cells.len() > 1
            && (has_one_name || row.cells[0].text.contains(&b' ')) =>
        {
            Some(0)
        }
        // `1,000`.
        b',' => (1..row.cells.len()).position(|at| {
            row.kind(at - 1) == Kind::Number && !row.cells[at].is_quoted && is_group(&row.cells[at])
        }),
        // `1,5;` is how MATLAB ends a row of two.
        b';' if row.width() == 1 && rows[0].width() == 1 && row.cells[0].text.contains(&b',') => Some(0),
        _ => None,
    };
    let cause = "the comma could be part of a number or a delimiter; \
        add a first line 'sep=;' if it is part of a number, or 'sep=,' if not";
    rows.iter().try_for_each(|row| {
        doubtful_column(row).map_or(Ok(()), |column| Err(row.line.fault_at(column, cause)))
    })
}

//! Tables of numbers, with commas, semicolons, tabs, bars or spaces between the cells.
//!
//! The first lines give the [`Layout`], and the rest are read as a stream.
//! Invariant: every line from the first row on is a row, a comment, blank, or an error.

use super::cells::{self, Cell, Kind, SPACES};
use super::invalid;
use super::layout::{Layout, is_void};
use super::lines::{Line, Lines, shown};
use super::number::{self, EXACT_BELOW, Mark, Value};
use super::store::Store;
use crate::error::quoted;
use crate::{Data, Output};
use std::io::{self, Read, Write};

/// The layout comes from this many lines, or from fewer if they are long.
const HEAD_LINES: usize = 500;
const HEAD_BYTES: usize = 1 << 16;
const LEAST_HEAD_LINES: usize = 8;
const MOST_NAMES_SHOWN: usize = 20;

pub(super) fn read(file: &mut dyn Read, columns: Option<&str>) -> io::Result<Data<'static>> {
    let (mut lines, mut line) = (Lines::new(file), Line::default());
    let (mut head, mut count, mut bytes) = (Vec::new(), 0, 0);
    while count < HEAD_LINES
        && (count < LEAST_HEAD_LINES || bytes < HEAD_BYTES)
        && lines.next_record(&mut line)?
    {
        if line.comment().is_none() && !line.is_blank() {
            (count, bytes) = (count + 1, bytes + line.text.len());
        } else if line.is_blank() && head.last().is_some_and(Line::is_blank) {
            continue;
        }
        head.try_reserve(1)?;
        head.push(line.clone());
    }
    let layout = Layout::of(&head)?;
    head.retain(|line| line.number >= layout.first_line);
    let mut table = Table::new(layout, columns)?;
    table.learn_marks(&head);
    head.iter().try_for_each(|line| table.add(line))?;
    while lines.next_record(&mut line)? {
        table.add(&line)?;
    }
    let width = table.columns.len();
    let rows = table.store.reals.len() / width;
    table.store.into_data(&[rows, width])
}

struct Table {
    layout: Layout,
    /// Those that are read, in the order of the result.
    columns: Vec<usize>,
    /// Whether they are all that follow the margin.
    takes_all: bool,
    /// Unknown until a cell shows it.
    mark: Option<Mark>,
    /// Whether a cell such as `1.234,5` has shown that points group thousands.
    groups_with_points: bool,
    /// An empty row, which is an error once a row follows it.
    gap: Option<io::Error>,
    store: Store,
    /// The line with points for its decimal commas.
    respelled: Vec<u8>,
}

impl Table {
    fn new(layout: Layout, picks: Option<&str>) -> io::Result<Table> {
        let all = layout.margin..layout.width;
        let columns: Vec<usize> = match picks {
            None => all.clone().collect(),
            Some(name) if layout.names.iter().any(|known| known == name) => vec![column(&layout, name)?],
            Some(names) => {
                names.split(',').map(|name| column(&layout, name.trim())).collect::<Result<_, _>>()?
            }
        };
        let takes_all = all.eq(columns.iter().copied());
        let (store, respelled) = Default::default();
        Ok(Table {
            layout,
            columns,
            takes_all,
            mark: None,
            groups_with_points: false,
            gap: None,
            store,
            respelled,
        })
    }

    /// `1,234` and `1.234` mean what the other cells show them to mean.
    fn learn_marks(&mut self, head: &[Line]) {
        let rows = head.iter().filter(|line| line.comment().is_none());
        let rows = rows.filter_map(|line| cells::split(&line.text, self.layout.delimiter).ok());
        let cells = rows.flat_map(|row| row.into_iter().skip(self.layout.margin));
        let numbers: Vec<&[u8]> =
            cells.filter(|cell| cell.kind() == Kind::Number).map(|cell| cell.text).collect();
        let count = |sign: u8| numbers.iter().filter(|text| text.contains(&sign)).count();
        let implied = match (self.layout.delimiter, count(b'.'), count(b',')) {
            (b';', 0, 1..) => Some(Mark::Comma),
            // Where cells have semicolons between them, `1.200` is often a whole number.
            (b';', ..) => None,
            (_, 1.., 0) => Some(Mark::Point),
            _ => None,
        };
        self.mark = numbers.iter().find_map(|text| Mark::shown_by(text)).or(implied);
        self.groups_with_points =
            numbers.iter().any(|text| text.contains(&b'.') && Mark::shown_by(text) == Some(Mark::Comma));
    }

    fn add(&mut self, line: &Line) -> io::Result<()> {
        let before = self.store.reals.len();
        if line.comment().is_some() {
            return self.layout.check_comment(line);
        } else if is_void(line, self.layout.delimiter) {
            // In a single column, an empty cell is saved as a blank line.
            if self.gap.is_none() && (!line.is_blank() || (self.layout.width == 1 && before > 0)) {
                self.gap = Some(self.fault(line, self.columns[0], "the cell is empty".into()));
            }
            return Ok(());
        } else if let Some(error) = self.gap.take() {
            return Err(error);
        }
        self.store.reals.try_reserve(self.columns.len())?;
        if !self.takes_all || self.add_plain(&line.text).is_none() {
            self.store.reals.truncate(before);
            self.add_cells(line)?;
        }
        Ok(())
    }

    /// The quick way through a row of plain numbers. It gives up on anything else.
    fn add_plain(&mut self, text: &[u8]) -> Option<()> {
        let mut rest = text;
        let delimiter = self.layout.delimiter;
        for _ in 0..self.layout.margin {
            let (label, after) = rest.split_at_checked(memchr::memchr(delimiter, rest)? + 1)?;
            rest = Some(after).filter(|_| {
                delimiter != SPACES && memchr::memchr_iter(b'"', label).count().is_multiple_of(2)
            })?;
        }
        if self.mark != Some(Mark::Point) && rest.contains(&b'.') {
            return None;
        } else if self.mark == Some(Mark::Comma) && delimiter != b',' {
            self.respelled.clear();
            self.respelled.extend(rest.iter().map(|&byte| if byte == b',' { b'.' } else { byte }));
            rest = &self.respelled;
        }
        for remaining in (0..self.columns.len()).rev() {
            while let [b' ', after @ ..] = rest {
                rest = after;
            }
            let (value, length) = fast_float2::parse_partial::<f64, _>(rest).ok()?;
            self.store.reals.push(Some(value).filter(|value| value.abs() < EXACT_BELOW)?);
            rest = match &rest[length..] {
                [] if remaining == 0 => &[],
                after => after.strip_prefix(&[delimiter])?,
            };
        }
        rest.trim_ascii().is_empty().then_some(())
    }

    fn add_cells(&mut self, line: &Line) -> io::Result<()> {
        let Layout { delimiter, width, width_line, .. } = self.layout;
        let cells = cells::split(&line.text, delimiter).map_err(|column| {
            self.fault(line, column, "quotation marks must enclose the whole cell".into())
        })?;
        let found = cells::filled(&cells).max(cells.len().min(width));
        if found != width {
            let cause = format!(
                "the row has {found} cell{}, but line {width_line} has {width}",
                if found == 1 { "" } else { "s" }
            );
            return Err(self.fault(line, found.min(width), cause));
        }
        for index in 0..self.columns.len() {
            let column = self.columns[index];
            let value = self.value(cells[column]).map_err(|cause| self.fault(line, column, cause))?;
            self.store.push(value)?;
        }
        Ok(())
    }

    fn value(&mut self, cell: Cell) -> Result<Value, String> {
        let text = cell.text;
        self.mark = self.mark.or_else(|| Mark::shown_by(text));
        let is_doubtful = match self.mark {
            Some(Mark::Point) => self.layout.delimiter == b';' && text.contains(&b','),
            Some(Mark::Comma) => !self.groups_with_points && text.contains(&b'.'),
            None => text.contains(&b'.') || text.contains(&b','),
        };
        if is_doubtful && Mark::BOTH.iter().all(|&mark| number::parse(text, mark).is_some()) {
            let advice = "save the numbers without thousands separators, or with more decimals";
            return Err(format!(
                "{} could have a decimal mark or a thousands separator; {advice}",
                shown(text)
            ));
        }
        number::read(text, self.mark.unwrap_or(Mark::Point)).map_err(|cause| match cell.kind() {
            Kind::Empty => "the cell is empty".into(),
            Kind::Missing => format!("{} marks a missing value; write a number, or nan", shown(text)),
            Kind::Word | Kind::Date
                if self.takes_all && self.columns.len() > 1 && !self.layout.names.is_empty() =>
            {
                format!("{cause}; to leave a column out, name the others as FILE:a,b")
            }
            _ => cause,
        })
    }

    fn fault(&self, line: &Line, column: usize, cause: String) -> io::Error {
        match self.layout.names.get(column).filter(|name| !name.is_empty()) {
            Some(name) => line.fault_at(column, format!("under {}, {cause}", shown(name.as_bytes()))),
            None => line.fault_at(column, cause),
        }
    }
}

/// By its name, or else by its number from 1.
fn column(layout: &Layout, name: &str) -> io::Result<usize> {
    let Layout { names, width, .. } = layout;
    let matches: Vec<usize> = (0..names.len()).filter(|&at| names[at] == name && !name.is_empty()).collect();
    match (&matches[..], name.parse::<usize>()) {
        (&[only], _) => Ok(only),
        ([first, second, ..], _) => Err(invalid(format!(
            "columns {} and {} are both named '{name}'; give a number",
            first + 1,
            second + 1
        ))),
        (_, Ok(number)) if (1..=*width).contains(&number) => Ok(number - 1),
        _ if names.is_empty() => {
            Err(invalid(format!("it has no column '{name}'; it has no header, and columns 1 to {width}")))
        }
        _ => {
            let known = quoted(names.iter().filter(|name| !name.is_empty()).take(MOST_NAMES_SHOWN));
            let more = if names.len() > MOST_NAMES_SHOWN { " and more" } else { "" };
            Err(invalid(format!("it has no column '{name}'; it has {known}{more}")))
        }
    }
}

/// Only numbers, so that any reader takes the file as it is.
pub(super) fn write(file: &mut dyn Write, output: &Output, delimiter: char) -> io::Result<()> {
    let (_, columns) = output.sides();
    for position in 0..output.array.len() {
        number::write(file, output, position)?;
        write!(file, "{}", if (position + 1) % columns == 0 { '\n' } else { delimiter })?;
    }
    Ok(())
}

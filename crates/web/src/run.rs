//! Runs a program on the stack machine. What it prints reaches the page a line at a time.

use crate::host::{Channel, send};
use crate::request::Request;
use matrixlang::{Diagnostics, Error, Options, Output};
use serde_json::{Value, json};
use std::io::{self, Write};

const MOST_LINES: usize = 20_000;
const MOST_BYTES: usize = 4 << 20;
const MOST_PLOTTED_ELEMENTS: usize = 1 << 18;

pub fn run(request: &Request) -> Value {
    let (mut reports, mut plots, mut page) = (Vec::new(), Vec::new(), Page::default());
    if let Err(error) = attempt(request, &mut reports, &mut plots, &mut page) {
        reports.push(error);
    }
    _ = page.flush();
    json!({ "report": request.report(&reports), "plots": plots })
}

fn attempt(
    request: &Request,
    reports: &mut Vec<Diagnostics>,
    plots: &mut Vec<Value>,
    page: &mut Page,
) -> Result<(), Error> {
    let (_, program) = request.load()?;
    reports.push(program.warnings().clone());
    let inputs = request.inputs(&program)?;
    let outputs = program.compile(&inputs, &Options::default())?.run(&inputs, page)?;
    plots.extend(outputs.iter().filter_map(plot));
    let printed = outputs.iter().try_for_each(|output| output.print(page));
    printed.map_err(|error| Error::data(format!("cannot print: {error}")))
}

/// What is not finite becomes `null`.
fn plot(Output { name, ty, array, .. }: Output) -> Option<Value> {
    let fits = matches!(array.dims().len(), 1 | 2) && (2..=MOST_PLOTTED_ELEMENTS).contains(&array.len());
    let value = |at| if ty.element.is_real() { array.number(at) } else { whole(array.word(at), ty.element) };
    (fits && ty.element.is_number()).then(|| {
        let values: Value = (0..array.len()).map(value).collect();
        json!({ "name": name, "type": ty.to_string(), "dims": array.dims(), "values": values })
    })
}

fn whole(word: i64, element: matrixlang::Element) -> f64 {
    if element == matrixlang::Element::U64 { word as u64 as f64 } else { word as f64 }
}

#[derive(Default)]
struct Page {
    line: Vec<u8>,
    lines: usize,
    bytes: usize,
}

impl Write for Page {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.lines >= MOST_LINES || self.bytes + bytes.len() > MOST_BYTES {
            return Err(io::Error::other("the page shows at most 20,000 lines, or 4 MiB"));
        }
        let ends = bytes.iter().filter(|&&byte| byte == b'\n').count();
        (self.lines, self.bytes) = (self.lines + ends, self.bytes + bytes.len());
        self.line.extend(bytes);
        if ends > 0 {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        send(Channel::Printed, &std::mem::take(&mut self.line));
        Ok(())
    }
}

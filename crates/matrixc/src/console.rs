//! Standard output and standard error, which may be terminals, files or closed pipes.

use matrixlang::{Diagnostics, Error};
use std::io::{self, BufWriter, IsTerminal, Write};

/// Why the exit status is 1.
pub enum Failure {
    Program(Error),
    Io(io::Error),
    /// The diagnostics are on the screen already.
    Reported,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Program(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::Io(error)
    }
}

/// Writing goes to standard output, a line at a time on a terminal and in blocks elsewhere.
pub struct Console {
    out: Box<dyn Write>,
    has_color: bool,
    /// Whether the work matters even when nobody reads its output.
    outlives_reader: bool,
    reader_left: bool,
}

impl Console {
    pub fn new() -> Console {
        let out: Box<dyn Write> = if io::stdout().is_terminal() {
            Box::new(io::stdout())
        } else {
            Box::new(BufWriter::new(io::stdout()))
        };
        let setting = |name| std::env::var_os(name).unwrap_or_default();
        let has_color =
            io::stderr().is_terminal() && setting("NO_COLOR").is_empty() && setting("TERM") != "dumb";
        Console { out, has_color, outlives_reader: false, reader_left: false }
    }

    /// From now on a closed pipe discards the output instead of ending the work.
    pub fn outlive_reader(&mut self) {
        self.outlives_reader = true;
    }

    /// Whether a closed pipe ended the work.
    pub fn was_cut_off(&self) -> bool {
        self.reader_left && !self.outlives_reader
    }

    pub fn report(&mut self, diagnostics: &Diagnostics) {
        self.remark(&diagnostics.render(self.has_color));
    }

    pub fn report_failure(&mut self, failure: &Failure) {
        match failure {
            Failure::Program(error) => self.report(error),
            Failure::Io(error) => self.remark(&format!("error: cannot print: {error}\n")),
            Failure::Reported => {}
        }
    }

    /// Writes to standard error, after what standard output holds. There is nowhere to report a failure.
    pub fn remark(&mut self, text: &str) {
        _ = self.out.flush();
        _ = io::stderr().write_all(text.as_bytes());
    }

    fn watch<T>(&mut self, outcome: io::Result<T>, discarded: T) -> io::Result<T> {
        let is_closed = outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        self.reader_left |= is_closed;
        if is_closed && self.outlives_reader { Ok(discarded) } else { outcome }
    }
}

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let outcome = self.out.write(bytes);
        self.watch(outcome, bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let outcome = self.out.flush();
        self.watch(outcome, ())
    }
}

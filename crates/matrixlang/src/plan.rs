//! The fifth stage: the optimized program, and the account of what the optimizer did.

use crate::bind::Interface;
use crate::error::Origin;
use crate::stack::{Deep, with_deep_stack};
use crate::{Bound, Checks, Passes, table, with_commas};
use optimize::{NamedRange, Report, Rewrite};
use std::fmt::{self, Write};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Machine code. WebAssembly has none, and takes the stack machine instead.
    #[default]
    Native,
    /// The stack machine.
    Vm,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub engine: Engine,
    /// With [`Passes::NONE`], the text is evaluated in its written order.
    pub passes: Passes,
    /// Allows only the rewrites that keep every bit.
    pub strict: bool,
    pub checks: Checks,
    /// `None` allows a thread for each core.
    pub threads: Option<usize>,
    /// Keeps generated code to vectors of at most this many bits. `None` allows the machine's widest.
    pub vector_bits: Option<usize>,
    /// Makes code that keeps time for [`Executable::profile`](crate::Executable::profile), and is slower for it.
    pub profile: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            engine: Engine::default(),
            passes: Passes::ALL,
            strict: false,
            checks: Checks::default(),
            threads: None,
            vector_bits: None,
            profile: false,
        }
    }
}

/// An optimized program at fixed sizes. It displays as three-address code.
pub struct Plan {
    pub(crate) origin: Origin,
    pub(crate) ir: Deep<ir::Program>,
    pub(crate) interface: Interface,
    pub(crate) options: Options,
    report: Report,
}

impl Bound {
    /// Scalar operations in the program as it is written.
    pub fn cost(&self) -> f64 {
        with_deep_stack(|| optimize::cost(&self.ir))
    }

    /// A table of each name's range, resolution and structure, after any of its assignments.
    pub fn ranges(&self) -> String {
        table(["name", "type", "range", ">resolution", "structure"], self.range_rows())
    }

    /// The cells of [`Bound::ranges`].
    pub fn range_rows(&self) -> Vec<[String; 5]> {
        let names = with_deep_stack(|| optimize::named_ranges(&self.ir, &self.interface.stored_elements()));
        let rows = names.into_iter().map(|NamedRange { name, ty, range, structure }| {
            let resolution = match range.reported_resolution() {
                step if step == 0.0 || (1.0 / 64.0..=1e6).contains(&step) => step.to_string(),
                step => format!("2^{}", step.log2()),
            };
            [name.to_string(), ty.to_string(), range.to_string(), resolution, structure.join(", ")]
        });
        rows.collect()
    }

    pub fn optimize(self, options: &Options) -> Plan {
        let Bound { origin, mut ir, interface, rules, .. } = self;
        let asked =
            optimize::Options { passes: options.passes, strict: options.strict, checks: options.checks };
        let stored = interface.stored_elements();
        let report = with_deep_stack(|| optimize::optimize(&mut ir, &stored, &origin.sources, asked, &rules));
        Plan { origin, ir, interface, options: *options, report }
    }
}

impl Plan {
    /// Scalar operations that are left.
    pub fn cost(&self) -> f64 {
        with_deep_stack(|| optimize::cost(&self.ir))
    }

    pub fn instruction_count(&self) -> usize {
        with_deep_stack(|| self.ir.instruction_count())
    }

    /// The size of the largest value that the program names, whether or not an engine stores it.
    pub fn largest_value_bytes(&self) -> usize {
        let mut largest = 0;
        for function in self.ir.functions.values() {
            with_deep_stack(|| {
                function.region.walk(&mut |instr| {
                    let sizes = instr.results.iter().map(|&result| function.values[result].bytes());
                    largest = sizes.fold(largest, usize::max);
                })
            });
        }
        largest
    }

    pub fn rewrite_count(&self) -> usize {
        self.report.rewrites.len()
    }

    /// The code for the stack machine, which displays as its listing.
    pub fn stack_code(&self) -> vm::Code {
        with_deep_stack(|| vm::emit(&self.ir))
    }

    /// A table of the rewrites and instructions of each pass.
    pub fn passes(&self) -> String {
        let rows = self.report.passes.iter().map(|pass| {
            let counts = [pass.rewrites, pass.instructions_before, pass.instructions_after];
            let [rewrites, before, after] = counts.map(|count| with_commas(count as f64));
            [pass.name.to_owned(), rewrites, before, after]
        });
        table(["pass", ">rewrites", ">instructions before", ">instructions after"], rows)
    }

    /// The place and the text of each line that was rewritten, with its rewrites.
    pub fn rewrites_by_line(&self) -> Vec<(String, String, Vec<&Rewrite>)> {
        let line_of = |rewrite: &Rewrite| (rewrite.span.file, self.origin.sources.position(rewrite.span).0);
        let mut rewrites: Vec<&Rewrite> = self.report.rewrites.iter().collect();
        rewrites.sort_by_key(|rewrite| line_of(rewrite));
        let groups = rewrites.chunk_by(|a, b| line_of(a) == line_of(b)).map(|group| {
            let (place, line) = self.origin.line(group[0].span);
            (place, line, group.to_vec())
        });
        groups.collect()
    }

    /// Each rewrite under its source line: what changed, why it was allowed and what it saved.
    pub fn explain(&self) -> String {
        let mut text = String::new();
        for (place, line, group) in self.rewrites_by_line() {
            _ = writeln!(text, "{}{place}: {line}", if text.is_empty() { "" } else { "\n" });
            for Rewrite { pass, change, reason, saved, .. } in group {
                _ = writeln!(text, "  [{pass}] {change}\n      why   : {reason}");
                if *saved >= 1.0 {
                    let plural = if saved.round() == 1.0 { "" } else { "s" };
                    _ = writeln!(text, "      saves : {} operation{plural}", with_commas(*saved));
                }
            }
        }
        if text.is_empty() { "no rewrite applies\n".into() } else { text }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        with_deep_stack(|| self.ir.fmt(f))
    }
}

//! `matrixc FILE [stage flags]`: shows the compiler's work, and does no more of it than is shown.
//!
//! One stage is printed alone, fit to pipe. Several are printed under headings.

use crate::arguments::{Results, Setup, StageFlags};
use crate::bench::{duration, timed};
use crate::console::{Console, Failure};
use crate::inputs;
use crate::run::Delivery;
use matrixlang::{
    ASSUMED_SIZE, Bound, CodeFormat, Diagnostics, Engine, Graph, Inputs, Options, Parsed, Passes, Plan,
    Program, table, with_commas,
};
use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Tokens,
    Syntax,
    Tree,
    Symbols,
    Check,
    Tac,
    Ranges,
    Optimized,
    Prolog,
    Explain,
    Report,
    Cost,
    /// Goes to a file.
    Graph,
    Target,
    Run,
    Trace,
    Stats,
}

impl Stage {
    fn heading(self) -> &'static str {
        match self {
            Stage::Tokens => "Tokens",
            Stage::Syntax => "Syntax",
            Stage::Tree => "Syntax tree",
            Stage::Symbols => "Symbols",
            Stage::Check => "Check",
            Stage::Tac => "Three-address code",
            Stage::Ranges => "Ranges",
            Stage::Optimized => "Optimized code",
            Stage::Prolog => "Prolog",
            Stage::Explain => "Rewrites",
            Stage::Report => "Passes",
            Stage::Cost => "Cost",
            Stage::Graph => "Graph",
            Stage::Target => "Stack code",
            Stage::Run => "Run",
            Stage::Trace => "Trace",
            Stage::Stats => "Statistics",
        }
    }
}

fn chosen_stages(flags: &StageFlags, setup: &Setup) -> BTreeSet<Stage> {
    let choose = |everything: bool| -> BTreeSet<Stage> {
        let back = flags.phase3 || everything;
        let front = flags.phase2 || back;
        let stages = [
            (Stage::Tokens, flags.tokens || flags.phase1 || front),
            (Stage::Syntax, flags.phase1 || front),
            (Stage::Tree, flags.ast || front),
            (Stage::Symbols, flags.symbols || front),
            (Stage::Check, flags.check || front),
            (Stage::Tac, flags.tac || front),
            (Stage::Ranges, flags.ranges || back),
            (Stage::Optimized, flags.optimize || back),
            (Stage::Prolog, flags.prolog),
            (Stage::Explain, flags.explain || back),
            (Stage::Report, flags.report || back),
            (Stage::Cost, flags.cost || back),
            (Stage::Graph, flags.graph.is_some()),
            (Stage::Target, flags.target || back),
            (Stage::Run, (flags.run || back) && !flags.trace),
            (Stage::Trace, flags.trace),
            (Stage::Stats, flags.stats || everything),
        ];
        stages.into_iter().filter_map(|(stage, is_chosen)| is_chosen.then_some(stage)).collect()
    };
    match choose(false) {
        stages if !stages.is_empty() => stages,
        _ if setup.chosen_passes().is_some() => BTreeSet::from([Stage::Optimized]),
        _ => choose(true),
    }
}

pub fn show(
    file: &Path,
    flags: &StageFlags,
    setup: &Setup,
    results: &Results,
    console: &mut Console,
) -> Result<(), Failure> {
    if flags.graph.is_some() || !results.files.is_empty() {
        console.outlive_reader();
    }
    let mut tour = Tour { stages: chosen_stages(flags, setup), console, statistics: Vec::new() };
    let front = if CodeFormat::of(file).is_some() { tour.load(file) } else { tour.front(file) };
    let Some(program) = front? else { return Ok(()) };
    let program = setup.extend(program)?;
    let has_data = !setup.inputs.is_empty() || !setup.sizes.is_empty();
    let is_as_written = setup.options().passes == Passes::NONE && !setup.has_extensions();
    if tour.stages.iter().eq([&Stage::Prolog]) && program.has_open_sizes() && is_as_written && !has_data {
        return Ok(tour.section(Stage::Prolog, || program.prolog())?);
    }
    // Derivatives are made at bound sizes, so their three-address code waits for those.
    let waits = tour.shows(Stage::Tac) && program.has_derivatives();
    if !waits {
        tour.section(Stage::Tac, || &program)?;
        if !tour.reaches(Stage::Ranges) {
            return Ok(());
        }
    }
    let delivery = Delivery::prepare(&program, results)?;
    let inputs = inputs::gather(Some(&program), setup)?;
    let options =
        if flags.trace { Options { engine: Engine::Vm, ..setup.options() } } else { setup.options() };
    let bound = tour.bind(&program, &inputs)?;
    if waits {
        tour.section(Stage::Tac, || &bound)?;
        if !tour.reaches(Stage::Ranges) {
            return Ok(());
        }
    }
    let graph = flags.graph.as_ref().map(|path| (path, bound.graph()));
    let plan = tour.plan(bound, &options)?;
    if let Some((path, before)) = graph {
        Graph::write(&[before, plan.graph()], path)?;
    }
    if tour.reaches(Stage::Run) {
        // A tour of every stage is still worth having without the data.
        match program.bind(&inputs) {
            Ok(_) => tour.run(&plan, &inputs, &delivery)?,
            Err(error) if flags.run || flags.trace => return Err(error.into()),
            Err(error) => tour.section(Stage::Run, || format!("not run: {}\n", error.list()[0].message))?,
        }
    }
    let statistics = std::mem::take(&mut tour.statistics);
    Ok(tour.section(Stage::Stats, || table(["phase", ">time", "counts"], statistics))?)
}

struct Tour<'a> {
    stages: BTreeSet<Stage>,
    console: &'a mut Console,
    statistics: Vec<[String; 3]>,
}

impl Tour<'_> {
    fn shows(&self, stage: Stage) -> bool {
        self.stages.contains(&stage)
    }

    fn reaches(&self, stage: Stage) -> bool {
        self.stages.last() >= Some(&stage)
    }

    fn section<T: Display>(&mut self, stage: Stage, content: impl FnOnce() -> T) -> io::Result<()> {
        if !self.shows(stage) {
            return Ok(());
        }
        if self.stages.len() > 1 + usize::from(self.shows(Stage::Graph)) {
            let gap = if self.stages.first() == Some(&stage) { "" } else { "\n" };
            writeln!(self.console, "{gap}== {} ==", stage.heading())?;
        }
        write!(self.console, "{}", content())
    }

    fn record(&mut self, phase: &str, seconds: f64, counts: impl FnOnce() -> Vec<(f64, &'static str)>) {
        if self.shows(Stage::Stats) {
            let counts: Vec<_> =
                counts().iter().map(|(count, what)| format!("{what}: {}", with_commas(*count))).collect();
            self.statistics.push([phase.to_owned(), duration(seconds), counts.join("; ")]);
        }
    }

    /// Assembly, bytecode and clauses are IR already, and have no stages before the check.
    fn load(&mut self, file: &Path) -> Result<Option<Program>, Failure> {
        self.stages.retain(|&stage| stage >= Stage::Check);
        if self.stages.is_empty() {
            return Err(matrixlang::Error::data(
                "only MatrixLang and BAGL have tokens, a syntax tree and symbols",
            )
            .into());
        }
        let (program, seconds) = timed(|| Program::load(file));
        self.section(Stage::Check, || {
            verdict(program.as_ref().map_or_else(|error| error, Program::warnings))
        })?;
        let program = program?;
        self.record("load", seconds, || vec![(program.instruction_count() as f64, "instructions")]);
        Ok(Some(program))
    }

    /// The stages that need no sizes. Gives no program if the tour ends before the check.
    fn front(&mut self, file: &Path) -> Result<Option<Program>, Failure> {
        let (parsed, seconds) = timed(|| Parsed::load(file));
        let parsed = parsed?;
        self.record("parse", seconds, || {
            let counts = [parsed.line_count(), parsed.token_count(), parsed.expression_count()];
            counts.map(|count| count as f64).into_iter().zip(["lines", "tokens", "expressions"]).collect()
        });
        self.section(Stage::Tokens, || parsed.tokens().0)?;
        let diagnostics = if self.reaches(Stage::Syntax) { parsed.diagnostics() } else { parsed.tokens().1 };
        self.section(Stage::Syntax, || verdict(&diagnostics))?;
        if diagnostics.has_errors() && !self.stages.iter().eq([&Stage::Check]) {
            return Err(diagnostics.into());
        } else if !self.reaches(Stage::Tree) {
            return Ok(None);
        }
        let ((analysis, tree), seconds) = timed(|| {
            if self.shows(Stage::Tree) { parsed.check_with_tree() } else { (parsed.check(), String::new()) }
        });
        self.record("check", seconds, || vec![(analysis.symbol_count() as f64, "symbols")]);
        self.section(Stage::Tree, || tree)?;
        self.section(Stage::Symbols, || analysis.symbols())?;
        let (program, seconds) = timed(|| analysis.lower());
        // Later stages bind the sizes themselves, and may have data for them.
        let ends_at_check = self.stages.last() == Some(&Stage::Check);
        let program = program.and_then(|it| if ends_at_check { it.rehearse().map(|_| it) } else { Ok(it) });
        self.section(Stage::Check, || {
            verdict(program.as_ref().map_or_else(|error| error, Program::warnings))
        })?;
        let program = program?;
        self.console.report(program.warnings());
        self.record("lower", seconds, || vec![(program.instruction_count() as f64, "instructions")]);
        Ok(Some(program))
    }

    fn bind(&mut self, program: &Program, inputs: &Inputs) -> Result<Bound, Failure> {
        let only_runs = self.stages.iter().all(|stage| matches!(stage, Stage::Run | Stage::Trace));
        let (bound, seconds) =
            timed(|| if only_runs { program.bind(inputs) } else { program.sketch(inputs) });
        let bound = bound?;
        if !bound.assumed().is_empty() {
            let sizes: Vec<_> =
                bound.assumed().iter().map(|name| format!("{name} = {ASSUMED_SIZE}")).collect();
            self.console
                .remark(&format!("note: assuming {}; --in or --size gives other sizes\n", sizes.join(", ")));
        }
        self.record("bind", seconds, || vec![(bound.cost(), "operations")]);
        Ok(bound)
    }

    fn plan(&mut self, bound: Bound, options: &Options) -> Result<Plan, Failure> {
        self.section(Stage::Ranges, || bound.ranges())?;
        let before = bound.cost();
        let (plan, seconds) = timed(|| bound.optimize(options));
        self.record("optimize", seconds, || {
            let counts = [plan.rewrite_count() as f64, plan.instruction_count() as f64, plan.cost()];
            counts.into_iter().zip(["rewrites", "instructions", "operations"]).collect()
        });
        self.section(Stage::Optimized, || &plan)?;
        self.section(Stage::Prolog, || plan.prolog())?;
        self.section(Stage::Explain, || plan.explain())?;
        self.section(Stage::Report, || plan.passes())?;
        self.section(Stage::Cost, || cost(before, plan.cost()))?;
        if self.shows(Stage::Target) || self.shows(Stage::Stats) {
            let (code, seconds) = timed(|| plan.stack_code());
            self.record("stack code", seconds, || vec![(code.instruction_count() as f64, "instructions")]);
            self.section(Stage::Target, || plan.assembly())?;
        }
        Ok(plan)
    }

    fn run(&mut self, plan: &Plan, inputs: &Inputs, delivery: &Delivery) -> Result<(), Failure> {
        let (executable, seconds) = timed(|| plan.compile());
        let executable = executable?;
        self.record("generate", seconds, Vec::new);
        let stage = if self.shows(Stage::Trace) { Stage::Trace } else { Stage::Run };
        self.section(stage, String::new)?;
        let (outcome, seconds) = timed(|| match stage {
            Stage::Trace => delivery.deliver(self.console, |out| executable.trace(inputs, out)),
            _ if self.shows(stage) => delivery.deliver(self.console, |out| executable.run(inputs, out)),
            _ => Ok(executable.run(inputs, &mut io::sink()).map(drop)?),
        });
        self.record("run", seconds, Vec::new);
        outcome
    }
}

fn verdict(diagnostics: &Diagnostics) -> &'static str {
    if diagnostics.has_errors() { "rejected\n" } else { "accepted\n" }
}

fn cost(before: f64, after: f64) -> String {
    let share =
        if before > 0.0 { format!(" ({:.1}%)", 100.0 * (before - after) / before) } else { String::new() };
    let [before, after, saved] = [before, after, before - after].map(with_commas);
    let width = before.len().max(after.len()).max(saved.len());
    format!(
        "before  {before:>width$} scalar operations\nafter   {after:>width$} scalar operations\nsaved   {saved:>width$}{share}\n"
    )
}

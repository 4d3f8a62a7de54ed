//! `matrixc bench`: the time to compile, to run, and to run each line.
//!
//! Reading the data is not timed. Converting it, checking it and allocating the outputs are.

use crate::arguments::Setup;
use crate::console::{Console, Failure};
use crate::inputs;
use matrixlang::{Error, Executable, Inputs, LineTime, Options, Program, table, with_commas};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

const MEASURED_SECONDS: f64 = 1.0;
const PROFILED: Duration = Duration::from_millis(500);
const LEAST_SAMPLES: usize = 3;
/// Shorter runs are timed in batches, so that the clock's own cost does not show.
const LEAST_SAMPLE_SECONDS: f64 = 1e-4;

pub fn bench(file: &Path, setup: &Setup, json: bool, console: &mut Console) -> Result<(), Failure> {
    let (program, checking) = timed(|| setup.extend(Program::load(file)?));
    let program = program?;
    console.report(program.warnings());
    let inputs = inputs::gather(Some(&program), setup)?;
    let (executable, generating) = timed(|| program.compile(&inputs, &setup.options()));
    let (mut samples, runs) = sample(&executable?, &inputs)?;
    if json {
        let report = serde_json::json!({"compile_seconds": checking + generating, "run_seconds": samples});
        return Ok(writeln!(console, "{report}")?);
    }
    samples.sort_by(f64::total_cmp);
    let median = samples[samples.len() / 2];
    writeln!(console, "compile  {}", duration(checking + generating))?;
    let (best, typical, runs) = (duration(samples[0]), duration(median), with_commas(runs as f64));
    writeln!(console, "run      {best} at best, {typical} median, over {runs} runs\n")?;
    let profiled = program.compile(&inputs, &Options { profile: true, ..setup.options() })?;
    let lines = profiled.profile(&inputs, PROFILED)?;
    Ok(write!(console, "{}", line_table(lines, median))?)
}

/// Seconds per run in each sample, and the number of runs in all.
fn sample(executable: &Executable, inputs: &Inputs) -> Result<(Vec<f64>, usize), Error> {
    let (mut samples, mut batch, mut runs, mut total) = (Vec::new(), 1, 0, 0.0);
    while samples.len() < LEAST_SAMPLES || total < MEASURED_SECONDS {
        let (outcome, seconds) =
            timed(|| (0..batch).try_for_each(|_| executable.run(inputs, &mut io::sink()).map(drop)));
        outcome?;
        samples.push(seconds / batch as f64);
        runs += batch;
        total += seconds;
        batch *= if seconds < LEAST_SAMPLE_SECONDS { 2 } else { 1 };
    }
    Ok((samples, runs))
}

/// Keeping time can slow a run, so the lines' shares are applied to the time of a plain one.
fn line_table(lines: Vec<LineTime>, run_seconds: f64) -> String {
    let total = lines.iter().map(|line| line.seconds).sum::<f64>().max(f64::MIN_POSITIVE);
    let rows = lines.into_iter().map(|LineTime { place, text, seconds }| {
        [place, duration(seconds / total * run_seconds), format!("{:.1}%", 100.0 * seconds / total), text]
    });
    table(["line", ">time", ">share", "source"], rows)
}

pub fn timed<R>(work: impl FnOnce() -> R) -> (R, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

/// Three digits and a unit.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us")];
    let (scale, unit) = units.into_iter().find(|(scale, _)| seconds >= *scale).unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}

//! What the optimizer removes from random straight-line programs, and whether their outputs change.
//!
//! Prints the table of `docs/testing.md`, and writes its chart to the path that is given.

mod chart;
mod generator;

use matrixlang::{Data, Engine, Error, Inputs, Notation, Options, Output, Outputs, Passes, Program};
use reference::SplitMix;

const PROGRAMS: u64 = 500;

struct Measures {
    /// Percentages that are removed.
    arithmetic: f64,
    instructions: f64,
    is_regrouped: bool,
    /// For each output, whether it prints as the text's does, has its bits, and has them under `--strict`.
    outputs: Vec<[bool; 3]>,
}

fn printed(output: Output) -> Vec<u8> {
    let mut text = Vec::new();
    output.print(&mut text).expect("memory takes any write");
    text
}

fn measure(seed: u64) -> Result<Measures, Error> {
    let random = &mut SplitMix(seed);
    let sample = generator::sample(random);
    let entries = |&(rows, columns): &(usize, usize)| (0..rows * columns).map(|_| random.signed()).collect();
    let data: Vec<Vec<f64>> = sample.inputs.iter().map(entries).collect();
    let mut inputs = Inputs::new();
    for (number, (&(rows, columns), entries)) in sample.inputs.iter().zip(&data).enumerate() {
        inputs.set(&format!("M{number}"), Data::borrowed(&[rows, columns], entries)?);
    }
    let program = Program::from_text("sample.mx", &sample.text, Notation::MatrixLang)?;
    let evaluated = |passes, strict| {
        let plan = program.bind(&inputs)?.optimize(&Options {
            engine: Engine::Vm,
            passes,
            strict,
            ..Options::default()
        });
        let outputs: Outputs = plan.compile()?.run(&inputs, &mut std::io::sink())?;
        Ok::<_, Error>((plan, outputs))
    };
    let ((written, expected), (optimized, found)) =
        (evaluated(Passes::NONE, false)?, evaluated(Passes::ALL, false)?);
    let strict = evaluated(Passes::ALL, true)?.1;
    let removed = |before: f64, after: f64| if before == 0.0 { 0.0 } else { 100.0 * (1.0 - after / before) };
    let mut rewrites = optimized.rewrites_by_line().into_iter().flat_map(|(.., rewrites)| rewrites);
    let compared =
        |(a, b): (Output, Output)| [printed(a) == printed(b), a.array == b.array, *a.array == strict[a.name]];
    Ok(Measures {
        arithmetic: removed(written.cost(), optimized.cost()),
        instructions: removed(written.instruction_count() as f64, optimized.instruction_count() as f64),
        is_regrouped: rewrites.any(|it| it.saved > 0.0 && it.reason.contains("products are associative")),
        outputs: expected.iter().zip(found.iter()).map(compared).collect(),
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give the path of the chart")?;
    let all = (0..PROGRAMS).map(measure).collect::<Result<Vec<_>, _>>()?;
    let sorted = |part: fn(&Measures) -> f64| {
        let mut values: Vec<f64> = all.iter().map(part).collect();
        values.sort_by(f64::total_cmp);
        values
    };
    let panels =
        [("arithmetic", &sorted(|it| it.arithmetic)[..]), ("instructions", &sorted(|it| it.instructions))];
    println!("| Over {PROGRAMS} programs | |\n|---|---|");
    for (name, values) in panels {
        let [lower, median, upper] = [1, 2, 3].map(|quarters| values[values.len() * quarters / 4]);
        println!("| Share of {name} removed | Median {median:.1}%, quartiles {lower:.1}% and {upper:.1}% |");
    }
    let regrouped = 100.0 * all.iter().filter(|it| it.is_regrouped).count() as f64 / PROGRAMS as f64;
    println!("| Programs with a chain worth regrouping | {regrouped:.1}% |");
    let outputs: Vec<_> = all.iter().flat_map(|it| &it.outputs).collect();
    for (test, name) in ["as printed", "in every bit", "in every bit, under `--strict`"].iter().enumerate() {
        let identical = outputs.iter().filter(|verdicts| verdicts[test]).count();
        println!("| Outputs identical {name} | {identical} of {} |", outputs.len());
    }
    Ok(std::fs::write(path, chart::histograms(&panels))?)
}

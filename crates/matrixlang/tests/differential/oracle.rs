//! Runs a program in every mode, and compares each with the stack machine on the text as written.

use matrixlang::{Array, Data, Element, Engine, Error, Inputs, Notation, Options, Outputs, Passes, Program};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Written,
    Strict,
    Optimized,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Rejected,
    Panicked,
    /// One run fails and the other does not, or they print or fail differently.
    Outcome,
    Value,
    /// The plan takes many more operations than the text.
    Dearer,
}

#[derive(Debug)]
pub struct Fault {
    /// What must stay the same while a program shrinks.
    pub place: (Engine, Mode, Kind),
    pub detail: String,
}

struct Run {
    printed: String,
    outputs: Result<Outputs, Failure>,
    cost: f64,
}

#[derive(Debug, PartialEq)]
struct Failure {
    message: String,
    /// Elsewhere, the optimizer may find that nothing needs the result.
    is_in_effect: bool,
}

impl Failure {
    fn new(error: &Error, text: &str) -> Failure {
        let line = error.to_string().split(':').nth(1).and_then(|line| line.parse::<usize>().ok());
        let line = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
        let is_in_effect = line.starts_with("print") || line.starts_with("assert");
        Failure { message: error.list()[0].message.clone(), is_in_effect }
    }
}

const MODES: [(Engine, Mode); 5] = [
    (Engine::Vm, Mode::Strict),
    (Engine::Vm, Mode::Optimized),
    (Engine::Native, Mode::Written),
    (Engine::Native, Mode::Strict),
    (Engine::Native, Mode::Optimized),
];

fn run(text: &str, inputs: &Inputs, engine: Engine, mode: Mode) -> Result<Run, Fault> {
    let passes = if mode == Mode::Written { Passes::NONE } else { Passes::ALL };
    // The programs take turns at each width of vector.
    let vector_bits = Some([128, 256, 256, 512, 512][text.len() % 5]);
    let options = Options { engine, passes, strict: mode == Mode::Strict, vector_bits, ..Options::default() };
    let attempt = catch_unwind(AssertUnwindSafe(|| {
        let plan =
            Program::from_text("random.mx", text, Notation::MatrixLang)?.bind(inputs)?.optimize(&options);
        let mut printed = Vec::new();
        let outputs = plan.compile()?.run(inputs, &mut printed).map_err(|error| Failure::new(&error, text));
        Ok::<_, Error>(Run { printed: String::from_utf8_lossy(&printed).into(), outputs, cost: plan.cost() })
    }));
    let fault = |kind, detail| Fault { place: (engine, mode, kind), detail };
    let attempt =
        attempt.map_err(|panic| fault(Kind::Panicked, panic.downcast_ref().cloned().unwrap_or_default()))?;
    attempt.map_err(|error| fault(Kind::Rejected, error.to_string()))
}

/// The values of the inputs' defaults.
fn defaults(text: &str) -> Option<Outputs> {
    let program = Program::from_text("random.mx", text, Notation::MatrixLang).ok()?;
    let head = text.lines().filter(|line| line.starts_with("input") || line.starts_with("fn noise"));
    let outputs = program.inputs().map(|(name, _)| format!("output {name};"));
    let text = head.map(str::to_owned).chain(outputs).collect::<String>();
    run(&text, &Inputs::new(), Engine::Vm, Mode::Written).ok()?.outputs.ok()
}

fn borrowed<'a>(element: Element, array: &'a Array) -> Data<'a> {
    let data = match element {
        Element::F64 => Data::borrowed(array.dims(), array.elements::<f64>()),
        Element::F32 => Data::borrowed(array.dims(), array.elements::<f32>()),
        _ => Data::borrowed(array.dims(), array.elements::<i64>()),
    };
    data.expect("the sizes are the array's own")
}

/// Loops and `build`s multiply the work of what they hold.
pub fn is_too_slow(text: &str) -> bool {
    let program = Program::from_text("random.mx", text, Notation::MatrixLang);
    program.and_then(|program| program.bind(&Inputs::new())).is_ok_and(|bound| bound.cost() > 5e8)
}

/// Gives the number of outputs on which all modes agree.
pub fn compare(text: &str) -> Result<usize, Fault> {
    // The caller's memory must not be written, and the defaults' code need not be compiled five times.
    let data = defaults(text);
    let mut inputs = Inputs::new();
    for input in data.iter().flat_map(Outputs::iter) {
        inputs.set(input.name, borrowed(input.ty.element, input.array));
    }
    let expected = match run(text, &inputs, Engine::Vm, Mode::Written) {
        // Some programs are meant to fail, and ranges can see that before the run.
        Err(fault) if ["always fails", "Division by zero"].iter().any(|it| fault.detail.contains(it)) => {
            return Ok(0);
        }
        outcome => outcome?,
    };
    for (engine, mode) in MODES {
        let actual = run(text, &inputs, engine, mode)?;
        if let Some((kind, detail)) = difference(text, &expected, &actual, mode) {
            return Err(Fault { place: (engine, mode, kind), detail });
        }
    }
    Ok(expected.outputs.map_or(0, |outputs| outputs.iter().count()))
}

fn difference(text: &str, expected: &Run, actual: &Run, mode: Mode) -> Option<(Kind, String)> {
    // A loop of unknown length counts as one pass here, but as many when it is planned.
    let is_straight = !text.contains("for ") && !text.contains("while ");
    if is_straight && actual.cost > 1.5 * expected.cost + 200.0 {
        return Some((Kind::Dearer, format!("{} operations became {}", expected.cost, actual.cost)));
    }
    let (wanted, got) = match (&expected.outputs, &actual.outputs) {
        (Ok(wanted), Ok(got)) if expected.printed == actual.printed => (wanted, got),
        // Hoisting can raise a later error first, and rounding can change the numbers in a message.
        (Err(wanted), Err(got))
            if mode != Mode::Written || (wanted, &expected.printed) == (got, &actual.printed) =>
        {
            return None;
        }
        (Err(wanted), Ok(_)) if mode != Mode::Written && !wanted.is_in_effect => return None,
        _ => {
            let [wanted, got] = [expected, actual].map(|run| (&run.printed, run.outputs.as_ref().err()));
            return Some((Kind::Outcome, format!("expected {wanted:?}, got {got:?}")));
        }
    };
    wanted.iter().find_map(|output| {
        let (name, is_exact) = (output.name, mode != Mode::Optimized || !output.ty.element.is_real());
        let pairs = || output.array.numbers().zip(got[name].numbers());
        let tolerance = if text.contains("f32") { 1e-3 } else { 1e-9 };
        let allowed = tolerance * output.array.numbers().fold(1.0, |most, x| x.abs().max(most));
        let differs = |(a, b): (f64, f64)| {
            let is_same = a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
            !(is_same || (!is_exact && (a - b).abs() <= allowed))
        };
        let at = pairs().position(differs)?;
        if !is_exact && is_sensitive(text, name, output.array, allowed) {
            return None;
        }
        let (a, b) = pairs().nth(at)?;
        Some((Kind::Value, format!("{name}[{at}]: expected {a:e}, got {b:e}")))
    })
}

/// Whether an output moves by a good part of its tolerance when the inputs move by a few roundings.
/// Loops and nested forms can compound well-conditioned steps into one that is not.
fn is_sensitive(text: &str, name: &str, expected: &Array, allowed: f64) -> bool {
    let nudge = |line: &str| match line.starts_with("input") {
        true => line.replace("= f64(", "= 1.000000000000002 * f64(").replace("= f32(", "= 1.000001 * f32("),
        false => line.into(),
    };
    let nudged: Vec<String> = text.lines().map(nudge).collect();
    let outputs = run(&nudged.join("\n"), &Inputs::new(), Engine::Vm, Mode::Written)
        .ok()
        .and_then(|run| run.outputs.ok());
    let is_near = |(a, b): (f64, f64)| (a - b).abs() <= allowed / 10.0;
    outputs.is_some_and(|outputs| !expected.numbers().zip(outputs[name].numbers()).all(is_near))
}

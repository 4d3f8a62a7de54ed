//! Runs a program in every mode, and compares each with the text as written and with its value in 32 digits.

use crate::bound::{FEW_ROUNDINGS, Judge};
use crate::case::{self, Case};
use crate::exported;
use crate::generator::Scale;
use matrixlang::{Array, Checks, Engine, Error, Inputs, Options, Order, Outputs, Passes, Program, Storage};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How often each thing was done.
pub type Tally = BTreeMap<&'static str, usize>;
pub const ENDED: &str = "programs that ran to their end";
pub const JUDGED: &str = "programs judged in 32 digits";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Written,
    Strict,
    Optimized,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    On(Engine, Mode),
    Exported(Mode),
    /// Optimized native code, with another number of threads.
    Threads,
    Reference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Rejected,
    Crashed,
    /// One run fails and the other does not, or they print or fail differently.
    Outcome,
    Bits,
    Inaccurate,
    /// The plan takes many more operations than the text.
    Dearer,
}

pub struct Fault {
    place: Place,
    pub kind: Kind,
    detail: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}, {:?}: {}", self.place, self.kind, self.detail)
    }
}

impl Fault {
    /// What must hold while a program shrinks.
    pub fn is_like(&self, other: &Fault) -> bool {
        (self.place, self.kind) == (other.place, other.kind)
    }
}

type Verdict<T = ()> = Result<T, (Kind, String)>;

fn rejected(error: Error) -> (Kind, String) {
    let text = error.to_string();
    (Kind::Rejected, text[text.find("error [").unwrap_or(0)..].into())
}

struct Run {
    printed: String,
    outputs: Result<Vec<Array>, Failure>,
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
const EXPORTED: [Mode; 2] = [Mode::Written, Mode::Optimized];

struct Trial<'a> {
    case: &'a Case,
    program: &'a Program,
    data: &'a Outputs,
    /// What is being tried, for a fault to name.
    place: &'a Cell<Place>,
    tally: &'a mut Tally,
    judge: Option<Judge<'a>>,
}

pub fn compare(case: &Case, tally: &mut Tally) -> Result<(), Fault> {
    let place = &Cell::new(Place::On(Engine::Vm, Mode::Written));
    let attempt = catch_unwind(AssertUnwindSafe(|| {
        let (program, data) = (&case::check(&case.text).map_err(rejected)?, &case.data().map_err(rejected)?);
        let bound = program.bind(&case::inputs(program, data, Order::RowMajor)).map_err(rejected)?;
        let arrays: Vec<&Array> = program.inputs().map(|(name, _)| &data[name]).collect();
        let mut trial = Trial { case, program, data, place, tally, judge: None };
        trial.count("programs", 1);
        let expected = trial.run(Engine::Vm, Mode::Written, case.settings.threads)?;
        if expected.outputs.is_ok() {
            trial.count(ENDED, 1);
            trial.consult(|| Judge::new(&bound, &arrays).ok())?;
        }
        trial.on_engines(&expected)?;
        if case.settings.is_exported { trial.exported(&expected, bound.ir()) } else { Ok(()) }
    }));
    let crashed = |panic: Box<dyn std::any::Any + Send>| {
        (Kind::Crashed, panic.downcast_ref().cloned().unwrap_or_default())
    };
    attempt.unwrap_or_else(|panic| Err(crashed(panic))).map_err(|(kind, detail)| Fault {
        place: place.get(),
        kind,
        detail,
    })
}

impl<'a> Trial<'a> {
    fn count(&mut self, what: &'static str, times: usize) {
        *self.tally.entry(what).or_default() += times;
    }

    fn options(&self, engine: Engine, mode: Mode) -> Options {
        let settings = self.case.settings;
        Options {
            engine,
            passes: if mode == Mode::Written { Passes::NONE } else { Passes::ALL },
            strict: mode == Mode::Strict,
            checks: if engine == Engine::Vm && mode == Mode::Strict {
                settings.checks
            } else {
                Checks::Declared
            },
            vector_bits: Some(settings.vector_bits),
            ..Options::default()
        }
    }

    fn run(&self, engine: Engine, mode: Mode, threads: usize) -> Verdict<Run> {
        let inputs = case::inputs(self.program, self.data, self.case.settings.order);
        let options = Options { threads: Some(threads), ..self.options(engine, mode) };
        let (plan, mut printed) =
            (self.program.bind(&inputs).map_err(rejected)?.optimize(&options), Vec::new());
        let outputs = match plan.compile().map_err(rejected)?.run(&inputs, &mut printed) {
            Ok(outputs) => Ok(outputs.iter().map(|output| output.array.clone()).collect()),
            Err(error) => Err(Failure::new(&error, &self.case.text)),
        };
        Ok(Run { printed: String::from_utf8_lossy(&printed).into(), outputs, cost: plan.cost() })
    }

    fn consult(&mut self, judge: impl FnOnce() -> Option<Judge<'a>>) -> Verdict {
        self.place.set(Place::Reference);
        self.judge = judge();
        let Some(judge) = &self.judge else { return Ok(()) };
        let slopes = judge.check_slopes().map_err(|detail| (Kind::Inaccurate, detail))?;
        self.count(JUDGED, 1);
        self.count("derivatives compared with a difference quotient", slopes);
        Ok(())
    }

    fn on_engines(&mut self, expected: &Run) -> Verdict {
        let Case { text, settings } = self.case;
        self.place.set(Place::On(Engine::Vm, Mode::Written));
        expected.outputs.iter().try_for_each(|outputs| self.near(outputs, outputs))?;
        for (engine, mode) in MODES {
            self.place.set(Place::On(engine, mode));
            let actual = self.run(engine, mode, settings.threads)?;
            // A loop of unknown length counts as one pass here, but as many when it is planned.
            // A negative power is applied by solves, for accuracy, even where forming it is cheaper.
            // One whose exponent is not yet folded counts as one product.
            let is_straight = !["for ", "while ", "int v", "^ -", "^ ("].iter().any(|it| text.contains(it));
            if is_straight && mode == Mode::Optimized && actual.cost > 1.5 * expected.cost + 200.0 {
                return Err((Kind::Dearer, format!("{} operations became {}", expected.cost, actual.cost)));
            }
            match both_outputs(expected, &actual, mode)? {
                Some((wanted, got)) if mode == Mode::Optimized => self.near(wanted, got)?,
                Some((wanted, got)) => same_bits(wanted.iter().zip(got))?,
                None => {}
            }
            if (engine, mode) == (Engine::Native, Mode::Optimized)
                && matches!(settings.scale, Scale::Large | Scale::Tall | Scale::Grid)
            {
                self.place.set(Place::Threads);
                let other = self.run(engine, mode, if settings.threads == 1 { 4 } else { 1 })?;
                both_outputs(&actual, &other, Mode::Written)?
                    .map_or(Ok(()), |(a, b)| same_bits(a.iter().zip(b)))?;
                self.count("programs run on one thread and on several", 1);
            }
        }
        Ok(())
    }

    fn exported(&mut self, expected: &Run, program: &ir::Program) -> Verdict {
        let inputs: Inputs = case::inputs(self.program, self.data, Order::RowMajor);
        let mut variants = Vec::new();
        for (position, mode) in EXPORTED.into_iter().enumerate() {
            self.place.set(Place::Exported(mode));
            match self.program.export_c(
                &exported::stem(position),
                &inputs,
                &self.options(Engine::Native, mode),
            ) {
                Err(error)
                    if ["recursion", "chosen"].iter().any(|it| error.list()[0].message.contains(it)) =>
                {
                    return Ok(());
                }
                outcome => variants.push(outcome.map_err(rejected)?),
            }
        }
        let endings =
            exported::run(&variants, program, self.data).map_err(|detail| (Kind::Crashed, detail))?;
        for (mode, ending) in EXPORTED.into_iter().zip(endings) {
            self.place.set(Place::Exported(mode));
            match (&expected.outputs, ending) {
                (Ok(wanted), Ok(got)) => self.near(wanted, &got)?,
                (Err(_), Err(_)) => {}
                (Ok(wanted), Err(message)) if may_be_singular(wanted, &message) => {}
                // Whether a matrix is singular to working precision depends on the roundings.
                (Err(wanted), Ok(_))
                    if (mode == Mode::Optimized || wanted.message.contains("singular"))
                        && !wanted.is_in_effect => {}
                (wanted, got) => {
                    return Err((
                        Kind::Outcome,
                        format!("expected {:?}, got {:?}", wanted.as_ref().err(), got.err()),
                    ));
                }
            }
        }
        self.count("programs run as C", 1);
        Ok(())
    }

    /// Integers must be those of the text as written, and every output within its bound.
    fn near(&mut self, wanted: &[Array], got: &[Array]) -> Verdict {
        same_bits(
            wanted.iter().zip(got).filter(|(it, _)| !matches!(it.storage(), Storage::F64 | Storage::F32)),
        )?;
        for (position, array) in got.iter().enumerate() {
            let Some(judge) = &mut self.judge else { break };
            let roundings = judge.error(position, array).map_err(|detail| (Kind::Inaccurate, detail))?;
            self.count("outputs judged", 1);
            self.count("outputs within 1,000 roundings", usize::from(roundings <= FEW_ROUNDINGS));
        }
        Ok(())
    }
}

/// The outputs of two runs, unless one fails as it may.
fn both_outputs<'a>(
    expected: &'a Run,
    actual: &'a Run,
    mode: Mode,
) -> Verdict<Option<(&'a [Array], &'a [Array])>> {
    match (&expected.outputs, &actual.outputs) {
        (Ok(wanted), Ok(got)) if expected.printed == actual.printed => Ok(Some((wanted, got))),
        // Hoisting can raise a later error first, and rounding can change the numbers in a message.
        (Err(wanted), Err(got))
            if mode != Mode::Written || (wanted, &expected.printed) == (got, &actual.printed) =>
        {
            Ok(None)
        }
        (Err(wanted), Ok(_)) if mode != Mode::Written && !wanted.is_in_effect => Ok(None),
        (Ok(wanted), Err(got)) if mode == Mode::Optimized && may_be_singular(wanted, &got.message) => {
            Ok(None)
        }
        _ => {
            let [wanted, got] = [expected, actual].map(|run| (run.outputs.as_ref().err(), &run.printed));
            Err((Kind::Outcome, format!("expected {wanted:.300?}, got {got:.300?}")))
        }
    }
}

/// Once the text as written has overflowed, the order of the steps decides whether a pivot is 0 or NaN.
fn may_be_singular(written: &[Array], message: &str) -> bool {
    message.contains("singular") && written.iter().flat_map(Array::numbers).any(f64::is_nan)
}

/// One NaN is as good as another.
fn same_bits<'a>(pairs: impl Iterator<Item = (&'a Array, &'a Array)>) -> Verdict {
    for (position, (wanted, got)) in pairs.enumerate().filter(|(_, (a, b))| a.bytes() != b.bytes()) {
        let size = wanted.storage().size();
        let elements = wanted.bytes().chunks(size).zip(got.bytes().chunks(size)).enumerate();
        for (at, _) in elements.filter(|(_, (a, b))| a != b) {
            let (a, b) = (wanted.number(at), got.number(at));
            if !a.is_nan() || !b.is_nan() {
                return Err((
                    Kind::Bits,
                    format!("output {position}, element {at}: expected {a:e}, got {b:e}"),
                ));
            }
        }
    }
    Ok(())
}

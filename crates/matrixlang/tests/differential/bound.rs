//! How far an output may be from its value in 32 digits.
//!
//! The bound is `FACTOR` times the sum of one rounding of the output's largest element and the farthest that the
//! output moves in `DISTURBED_RUNS` runs with random errors. It only grows from run to run, so those are made lazily.

use matrixlang::{Array, Bound, Element};
use reference::Wide;

const FACTOR: f64 = 8.0;
const FACTOR_WITHOUT_DIGITS: f64 = 1000.0;
const DISTURBED_RUNS: u64 = 32;
/// One over the distance between the two sides of a difference quotient.
const PER_STEP: f64 = (1u64 << 39) as f64;
/// What is left of 32 digits after many operations.
const WIDE_PRECISION: f64 = 1e-29;
/// An error of up to so many roundings counts as small in the tally.
pub const FEW_ROUNDINGS: f64 = 1000.0;

pub struct Judge<'a> {
    program: &'a ir::Program,
    inputs: &'a [&'a Array],
    exact: Vec<Vec<Wide>>,
    /// For each output, the farthest that it has moved so far.
    moves: Vec<f64>,
    runs: u64,
}

/// Infinite where only one of two elements is finite, or they are different special values.
fn distance(a: &[Wide], b: &[Wide]) -> f64 {
    let apart = |(&a, &b): (&Wide, &Wide)| match (a - b).high.abs() {
        _ if a == b || (a.high.is_nan() && b.high.is_nan()) => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap,
    };
    a.iter().zip(b).map(apart).fold(0.0, f64::max)
}

fn largest(numbers: &[Wide]) -> f64 {
    numbers.iter().map(|number| number.high.abs()).filter(|size| size.is_finite()).fold(0.0, f64::max)
}

impl<'a> Judge<'a> {
    pub fn new(bound: &'a Bound, inputs: &'a [&'a Array]) -> Result<Judge<'a>, reference::Stop> {
        let exact = reference::evaluate(bound.ir(), inputs, None)?;
        Ok(Judge { program: bound.ir(), inputs, moves: vec![0.0; exact.len()], exact, runs: 0 })
    }

    /// The error of the output at this position, in roundings of its largest element, if it is within the bound.
    pub fn error(&mut self, position: usize, found: &Array) -> Result<f64, String> {
        let size = largest(&self.exact[position]);
        let rounding = match self.program.main().results[position].element {
            Element::F64 => size.max(2.0 * f64::MIN_POSITIVE) * (f64::EPSILON / 2.0),
            Element::F32 => size.max(2.0 * f64::from(f32::MIN_POSITIVE)) * f64::from(f32::EPSILON / 2.0),
            _ => 0.0,
        };
        // Once a run overflows, the order of a product decides where the infinities and NaNs lie.
        let is_single = self.program.main().results[position].element == Element::F32;
        let overflows =
            |number: &Wide| !number.high.is_finite() || is_single && (number.high as f32).is_infinite();
        if self.exact[position].iter().any(overflows) {
            return Ok(f64::INFINITY);
        }
        let error = distance(&self.exact[position], &Wide::elements(found));
        while error > FACTOR * (rounding + self.moves[position]) {
            if self.runs == DISTURBED_RUNS {
                let (name, moved) = (&self.program.outputs[position].name, self.moves[position]);
                // Where rounding can take every digit, errors are no longer in proportion to their causes.
                if moved > size / 2.0 && error <= FACTOR_WITHOUT_DIGITS * moved {
                    break;
                }
                return Err(format!(
                    "{name} errs by {error:e}, but a rounding is {rounding:e} and it moves by {moved:e}"
                ));
            }
            self.runs += 1;
            let disturbed =
                reference::evaluate(self.program, self.inputs, Some(self.runs)).unwrap_or_default();
            for ((moved, exact), disturbed) in self.moves.iter_mut().zip(&self.exact).zip(disturbed) {
                *moved = moved.max(distance(exact, &disturbed));
            }
        }
        Ok(if error == 0.0 { 0.0 } else { error / rounding })
    }

    /// Compares each derivative with a difference quotient of the samples that follow it, and counts them.
    /// A function may be too large or bend too sharply for a quotient to have the digits, and is then left out.
    pub fn check_slopes(&self) -> Result<usize, String> {
        let slopes =
            self.program.outputs.iter().enumerate().filter(|(_, output)| output.name.ends_with("slope"));
        let checked = slopes.map(|(position, output)| {
            let Some([slope, above, below, level]) = self.exact[position..].first_chunk() else {
                return Ok(0);
            };
            let quotient =
                |a: &[Wide], b: &[Wide]| Vec::from_iter(a.iter().zip(b).map(|(&a, &b)| (a - b) * PER_STEP));
            let central = quotient(above, below);
            let bend = distance(&quotient(above, level), &quotient(level, below));
            // The constants of derivative rules have the program's precision.
            let is_single = self.program.main().results[position].element == Element::F32;
            let allowed = if is_single { 1e-5 } else { 1e-10 } * (1.0 + largest(&central));
            match distance(slope, &central) {
                gap if gap <= allowed => Ok(1),
                _ if bend + largest(level) * WIDE_PRECISION * PER_STEP > allowed => Ok(0),
                gap => Err(format!("{} is {gap:e} from its difference quotient", output.name)),
            }
        });
        checked.sum()
    }
}

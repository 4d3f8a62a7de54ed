//! Solves for the named dimensions, from the shapes that inputs are declared with and turn out to have.
//!
//! Given values come first, then data, then the defaults of consts, then the defaults of arrays.

use super::misshapen;
use ir::{Dim, Input, Shape, Size, Symbol};
use std::collections::HashMap;
use syntax::{Diagnostic, Phase, Span};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    Data,
    Default,
}

struct Requirement<'a> {
    input: &'a Input,
    found: Shape,
    cause: Cause,
}

struct Solution {
    value: i64,
    /// Where the value came from, and the end of a sentence that says how.
    span: Span,
    reason: String,
}

pub(super) struct Sizes<'a> {
    declared: &'a [Size],
    requirements: Vec<Requirement<'a>>,
    solutions: HashMap<Symbol, Solution>,
}

impl<'a> Sizes<'a> {
    pub fn new(declared: &'a [Size]) -> Sizes<'a> {
        Sizes { declared, requirements: Vec::new(), solutions: HashMap::new() }
    }

    pub fn give(&mut self, size: &Size, value: i64) {
        self.settle(&size.symbol, value, size.span, "as given".into());
    }

    pub fn require(&mut self, input: &'a Input, found: Shape, cause: Cause) {
        self.requirements.push(Requirement { input, found, cause });
    }

    pub fn dim(&self, dim: &Dim) -> Dim {
        dim.substitute(&mut |symbol| self.value(symbol).map(Dim::from))
    }

    pub fn shape(&self, shape: &Shape) -> Shape {
        shape.map(|dim| self.dim(dim))
    }

    pub fn constants(&self) -> Vec<(Size, i64)> {
        let constants = self.declared.iter().filter(|size| size.is_input);
        constants.filter_map(|size| Some((size.clone(), self.value(&size.symbol)?))).collect()
    }

    /// Adds every size's value to an error.
    pub fn annotate(&self, error: Diagnostic) -> Diagnostic {
        let values =
            self.declared.iter().filter_map(|Size { symbol, .. }| Some((&symbol.name, self.value(symbol)?)));
        let values: Vec<String> = values.map(|(name, value)| format!("{name} = {value}")).collect();
        if values.is_empty() { error } else { error.detail("sizes", values.join(", ")) }
    }

    /// Returns the names that took the `assumed` value. With one, a default need not fit.
    pub fn solve(&mut self, assumed: Option<usize>) -> Result<Vec<String>, Vec<Diagnostic>> {
        let mut guesses = Vec::new();
        loop {
            self.propagate();
            let (Some(size), Some(value)) = (self.unknown().next(), assumed) else { break };
            self.settle(&size.symbol, value as i64, size.span, "by assumption".into());
            guesses.push(size.symbol.name.to_string());
        }
        let binding =
            self.requirements.iter().filter(|required| assumed.is_none() || required.cause == Cause::Data);
        let mut errors: Vec<Diagnostic> = binding.filter_map(|required| self.conflict(required)).collect();
        if errors.is_empty() {
            errors.extend(self.unknown().map(undetermined));
        }
        if errors.is_empty() { Ok(guesses) } else { Err(errors) }
    }

    /// Settles every size that needs no guess.
    pub fn propagate(&mut self) {
        while self.solve_one(Cause::Data) || self.default_one() || self.solve_one(Cause::Default) {}
    }

    pub fn value(&self, symbol: &Symbol) -> Option<i64> {
        self.solutions.get(symbol).map(|solution| solution.value)
    }

    fn unknown(&self) -> impl Iterator<Item = &'a Size> {
        self.declared.iter().filter(|size| self.value(&size.symbol).is_none())
    }

    fn settle(&mut self, symbol: &Symbol, value: i64, span: Span, reason: String) {
        self.solutions.insert(symbol.clone(), Solution { value, span, reason });
    }

    fn default_one(&mut self) -> bool {
        let found = self.unknown().find_map(|size| Some((size, self.dim(size.default.as_ref()?).known()?)));
        found.map(|(size, value)| self.settle(&size.symbol, value, size.span, "by default".into())).is_some()
    }

    /// Solves the first equation that has one unknown left.
    fn solve_one(&mut self, cause: Cause) -> bool {
        let found =
            self.requirements.iter().filter(|required| required.cause == cause).find_map(|required| {
                let (symbol, value) = self.differences(required).find_map(|difference| root(&difference))?;
                let (name, found) = (&required.input.name, self.shape(&required.found).describe(None));
                let subject = if cause == Cause::Data { "" } else { "the default of " };
                Some((symbol, value, required.input.span, format!("because {subject}'{name}' is {found}")))
            });
        found.map(|(symbol, value, span, reason)| self.settle(&symbol, value, span, reason)).is_some()
    }

    /// For each axis, what must be zero.
    fn differences(&self, required: &Requirement) -> impl Iterator<Item = Dim> {
        let pairs = required.input.ty.shape.dims.iter().zip(&required.found.dims);
        pairs.map(|(declared, found)| self.dim(&(declared - found)))
    }

    fn conflict(&self, required: &Requirement) -> Option<Diagnostic> {
        let is_violated = |difference: &Dim| *difference != Dim::from(0) && difference.symbols().len() < 2;
        let (axis, difference) =
            self.differences(required).enumerate().find(|(_, difference)| is_violated(difference))?;
        let (input, found) = (required.input, self.shape(&required.found));
        let declared = &input.ty.shape.dims[axis];
        let error = misshapen(input, if required.cause == Cause::Data { "data" } else { "default" }, &found);
        let mut error = match (difference.symbols().first(), &found.dims[axis]) {
            (Some(symbol), found) => {
                error.detail("found", format!("no size {} makes {declared} equal {found}", symbol.name))
            }
            (None, found) => error.detail("found", format!("{found} != {}", self.dim(declared))),
        };
        for symbol in declared.symbols() {
            if let Some(Solution { value, span, reason }) = self.solutions.get(&symbol) {
                error = error.label(*span, format!("{} = {value} {reason}", symbol.name));
            }
        }
        let transposed = self.shape(&input.ty.shape).transposed();
        Some(if found.rank() == 2 && found == transposed {
            error.help("its transpose would fit")
        } else {
            error
        })
    }
}

fn undetermined(size: &Size) -> Diagnostic {
    let name = &size.symbol.name;
    let (message, flag) = match size.is_input {
        true => (format!("input '{name}' is missing, and has no default"), "--in"),
        false => (format!("the data does not determine the dimension '{name}'"), "--size"),
    };
    Diagnostic::error(Phase::Data, size.span, message)
        .help(format!("on the command line, give it with `{flag} {name}=NUMBER`"))
}

/// The size at which a polynomial of one unknown is zero.
fn root(polynomial: &Dim) -> Option<(Symbol, i64)> {
    let [symbol] = &polynomial.symbols()[..] else { return None };
    let at = |value: i64| polynomial.substitute(&mut |_| Some(value.into())).known().unwrap_or(0);
    let value = polynomial.solve_for(symbol).and_then(|root| root.known()).unwrap_or_else(|| {
        // A size such as `n * n` grows with `n`, so bisection finds it.
        let (mut low, mut high) = (0, 1 << 32);
        while low < high {
            let middle = (low + high) / 2;
            if at(middle) < 0 { low = middle + 1 } else { high = middle }
        }
        low
    });
    (value >= 0 && at(value) == 0).then(|| (symbol.clone(), value))
}

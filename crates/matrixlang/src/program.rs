//! The third stage: a valid program as IR, with its sizes still open.

use crate::error::{Origin, quoted};
use crate::stack::{Deep, with_deep_stack};
use crate::{CodeFormat, Diagnostics, Element, Error, Executable, Inputs, Notation, Options, Parsed};
use std::fmt;
use std::path::Path;
use syntax::{Diagnostic, Phase, Span};

/// A checked program. It displays as three-address code.
pub struct Program {
    pub(crate) origin: Origin,
    pub(crate) ir: Deep<ir::Program>,
    pub(crate) warnings: Diagnostics,
    pub(crate) extensions: crate::middle::Extensions,
}

impl Program {
    /// The extension `.bagl` means BAGL, three others a [`CodeFormat`], and the rest MatrixLang.
    pub fn load(path: impl AsRef<Path>) -> Result<Program, Error> {
        if let Some(format) = CodeFormat::of(path.as_ref()) {
            return Program::load_code(path.as_ref(), format);
        }
        with_deep_stack(|| Parsed::load(path)?.check().lower())
    }

    /// Messages call the text `name`, and its imports are relative to that path.
    pub fn from_text(name: &str, text: &str, notation: Notation) -> Result<Program, Error> {
        with_deep_stack(|| Parsed::from_text(name, text, notation).check().lower())
    }

    /// Code for data with the shapes, types and layouts of `inputs`. It depends on no value but an `input const`.
    pub fn compile(&self, inputs: &Inputs, options: &Options) -> Result<Executable, Error> {
        with_deep_stack(|| self.bind(inputs)?.optimize(options).compile())
    }

    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// Each input's name and element, those declared `input const` included.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, Element)> {
        self.declarations().map(|(name, element, _)| (name, element))
    }

    /// Each output's name and element.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, Element)> {
        self.ir.outputs.iter().zip(&self.ir.main().results).map(|(output, ty)| (&*output.name, ty.element))
    }

    /// Whether some dimension waits for data.
    pub fn has_open_sizes(&self) -> bool {
        !self.ir.sizes.is_empty()
    }

    /// Whether it asks for derivatives, whose code exists only once sizes are bound.
    pub fn has_derivatives(&self) -> bool {
        with_deep_stack(|| optimize::has_derivatives(&self.ir))
    }

    pub fn instruction_count(&self) -> usize {
        with_deep_stack(|| self.ir.instruction_count())
    }

    /// The element of the named input, or an error that lists the inputs.
    pub fn input_element(&self, name: &str) -> Result<Element, Error> {
        let found = self.inputs().find(|(declared, _)| *declared == name);
        let missing = || no_such("input", name, self.inputs().map(|(name, _)| name));
        found.map(|(_, element)| element).ok_or_else(|| self.origin.error(missing()))
    }

    /// The element of the named output, or an error that lists the outputs.
    pub fn output_element(&self, name: &str) -> Result<Element, Error> {
        let found = self.outputs().find(|(declared, _)| *declared == name);
        let missing = || no_such("output", name, self.outputs().map(|(name, _)| name));
        found.map(|(_, element)| element).ok_or_else(|| self.origin.error(missing()))
    }

    /// Places a failure to get an input's data at the input's declaration.
    pub fn blame_input(&self, name: &str, error: &Error) -> Error {
        let span = self.declarations().find(|(declared, ..)| *declared == name).map(|(.., span)| span);
        let placed = error.list().iter().map(|diagnostic| Diagnostic {
            span,
            message: format!("input '{name}': {}", diagnostic.message),
            ..diagnostic.clone()
        });
        self.origin.report(placed.collect())
    }

    fn declarations(&self) -> impl Iterator<Item = (&str, Element, Span)> {
        let constants = self.ir.sizes.iter().filter(|size| size.is_input);
        let constants = constants.map(|size| (&*size.symbol.name, Element::Int, size.span));
        self.ir.inputs.iter().map(|input| (&*input.name, input.ty.element, input.span)).chain(constants)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        with_deep_stack(|| self.ir.fmt(f))
    }
}

pub(crate) fn no_such<'a>(kind: &str, name: &str, declared: impl Iterator<Item = &'a str>) -> Diagnostic {
    let error = Diagnostic::unplaced(Phase::Data, format!("the program has no {kind} named '{name}'"));
    match quoted(declared) {
        names if names.is_empty() => error.help(format!("it has no {kind}s")),
        names => error.help(format!("its {kind}s are {names}")),
    }
}

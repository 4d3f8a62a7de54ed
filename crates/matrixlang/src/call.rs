//! A call of one top-level function, as a program of its own.
//!
//! The call is written after the program's text, with an input for each argument and an output for each
//! part of the result. Statements that it does not depend on are dropped, and their inputs with them.
//! It is checked at the sizes of its data, since an argument of 4 elements fits a dimension `n` only once that is 4.

use crate::stack::with_deep_stack;
use crate::{Analysis, Bundle, Callable, Data, Dtype, Element, Error, Inputs, Notation, Parts, Program};
use check::Slot;
use std::fmt::Write;
use syntax::{Pattern, StmtKind};

pub struct Call {
    /// Its other inputs are those of the original that the function uses.
    pub program: Program,
    /// The input that takes each argument. A `const` argument is part of the program and has none.
    pub arguments: Vec<String>,
    /// How the outputs, in order, make up the result.
    pub result: Parts,
}

/// Which whole-number arguments stay integers where the parameter has no type.
#[derive(Clone, Copy)]
enum Integers {
    None,
    Scalars,
    All,
}

impl Analysis {
    /// Empty unless the program is valid.
    pub fn callables(&self) -> Vec<Callable> {
        let valid = self.valid().filter(|_| self.origin.notation == Notation::MatrixLang);
        valid.map_or(Vec::new(), |checked| checked.callables(&self.ast))
    }

    fn valid(&self) -> Option<&check::Checked> {
        self.checked.as_deref().filter(|_| !self.diagnostics().has_errors())
    }
}

/// What every guess at the arguments' types starts from.
struct Site<'a, 'data> {
    bundle: &'a Bundle,
    function: &'a Callable,
    arguments: &'a [&'a Data<'data>],
    inputs: &'a Inputs<'data>,
    sizes: Vec<(String, i64)>,
}

impl Program {
    /// A program for arguments and inputs of these types and shapes, and these values of consts.
    /// `bundle` is this program's text.
    ///
    /// As with literals, whole numbers are reals unless the function needs integers. The precision is f32
    /// if an argument has it and no array is f64.
    pub fn call<'a>(
        &self,
        bundle: &Bundle,
        function: &Callable,
        arguments: &[&Data<'a>],
        inputs: &Inputs<'a>,
    ) -> Result<Call, Error> {
        let (name, wanted, given) = (&function.name, function.parameters.len(), arguments.len());
        if wanted != given {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(Error::data(format!("'{name}' takes {wanted} argument{plural}, but got {given}")));
        }
        let sizes = with_deep_stack(|| self.known_sizes(inputs))?;
        let site = Site { bundle, function, arguments, inputs, sizes };
        let is_narrow = arguments.iter().any(|data| data.dtype() == Dtype::F32)
            && !arguments.iter().any(|data| data.dtype() == Dtype::F64 && !data.dims().is_empty());
        let reals = if is_narrow { &[Element::F32, Element::F64][..] } else { &[Element::F64] };
        let mut guesses = reals
            .iter()
            .flat_map(|&real| [Integers::None, Integers::Scalars, Integers::All].map(|whole| (real, whole)))
            .map(|(real, integers)| with_deep_stack(|| site.call(real, integers)));
        let first = guesses.next().expect("there are at least three guesses");
        first.or_else(|error| guesses.find_map(Result::ok).ok_or(error))
    }
}

impl Site<'_, '_> {
    fn call(&self, real: Element, integers: Integers) -> Result<Call, Error> {
        let Site { bundle, function, arguments, .. } = *self;
        let (mut text, mut inputs, mut operands) = (format!("{}\n", bundle.text), Vec::new(), Vec::new());
        let (stem, empty) = (self.unused_name("argument"), self.unused_name("empty"));
        for (position, (slot, data)) in function.parameters.iter().zip(arguments).enumerate() {
            let name = format!("{stem}{}", position + 1);
            if slot.is_const {
                let value = data.whole_value().ok_or_else(|| {
                    Error::data(format!(
                        "{name} of '{}' is a const, so it takes one whole number",
                        function.name
                    ))
                })?;
                operands.push(value.to_string());
            } else {
                let element = element_of(slot, data, real, integers);
                _ = writeln!(text, "input {};", declaration(&name, element, data.dims(), &empty));
                operands.push(if slot.is_row { format!("{name}'") } else { name.clone() });
            }
            inputs.push(name);
        }
        let (call, value) =
            (format!("{}({})", function.name, operands.join(", ")), self.unused_name("result"));
        let whole = self.check(format!("{text}let {value} = {call};"), &[]);
        let (Some(checked), Some(result)) =
            (whole.valid(), whole.valid().and_then(|valid| valid.last_value()))
        else {
            return Err(whole.diagnostics().errors());
        };
        let needed = checked.needed_by_last(&whole.ast);

        let mut outputs = Vec::new();
        _ = match result {
            Parts::Tuple(ref parts) if parts.is_empty() => writeln!(text, "{call};"),
            _ => writeln!(text, "let {} = {call};", pattern(&result, &value, &mut outputs)),
        };
        outputs.iter().for_each(|name| _ = writeln!(text, "output {name};"));
        let program = self.check(text, &needed).lower().map_err(Error::errors)?;
        Ok(Call { program, arguments: inputs, result })
    }

    /// `needed` says which of the first statements stay. None of those outputs anything.
    fn check(&self, text: String, needed: &[bool]) -> Analysis {
        let mut parsed = Bundle { text, ..self.bundle.clone() }.parse();
        let statements = &mut parsed.modules.last_mut().expect("the program is the last module").statements;
        for (position, statement) in statements.iter_mut().enumerate() {
            match &mut statement.kind {
                StmtKind::Output { name, value, declares: true } if position < needed.len() => {
                    let pattern = Pattern::Name(name.clone());
                    statement.kind = StmtKind::Let { pattern, annotation: None, value: *value };
                }
                // The default need not have the sizes of the data.
                StmtKind::Declare(input) if input.is_input && self.inputs.get(&input.name.text).is_some() => {
                    input.value = None;
                }
                _ => {}
            }
        }
        let mut needed = needed.iter();
        statements.retain(|_| needed.next() != Some(&false));
        parsed.check_pinned(self.sizes.clone())
    }

    /// A name that starts no name of the program.
    fn unused_name(&self, wish: &str) -> String {
        let texts = || self.bundle.imports.iter().map(|import| &import.text).chain([&self.bundle.text]);
        let mut name = format!("{wish}_");
        while texts().any(|text| text.contains(&name)) {
            name.push('_');
        }
        name
    }
}

fn element_of(slot: &Slot, data: &Data, real: Element, integers: Integers) -> Element {
    let is_scalar = data.dims().is_empty();
    slot.element.unwrap_or(match (data.dtype(), integers) {
        (Dtype::Bool, _) if is_scalar => Element::Bool,
        (Dtype::F16 | Dtype::F32 | Dtype::F64, _) | (_, Integers::None) => real,
        (_, Integers::Scalars) if !is_scalar => real,
        _ => Element::Int,
    })
}

/// A written size cannot be 0, so the dimension `empty` stands for that.
fn declaration(name: &str, element: Element, dims: &[usize], empty: &str) -> String {
    let kind = match dims.len() {
        0 if !element.is_real() => return format!("{element} {name}"),
        0 => return format!("scalar<{element}> {name}"),
        1 => "vector",
        2 => "matrix",
        _ => "tensor",
    };
    let dims: Vec<_> =
        dims.iter().map(|&dim| if dim == 0 { empty.into() } else { dim.to_string() }).collect();
    format!("{kind}<{element}> {name}[{}]", dims.join(", "))
}

fn pattern(parts: &Parts, stem: &str, names: &mut Vec<String>) -> String {
    match parts {
        Parts::One => names.push_mut(format!("{stem}{}", names.len() + 1)).clone(),
        Parts::Tuple(parts) if parts.is_empty() => "_".into(),
        Parts::Tuple(parts) => {
            format!(
                "({})",
                parts.iter().map(|part| pattern(part, stem, names)).collect::<Vec<_>>().join(", ")
            )
        }
    }
}

//! Names that the program does not declare: the built-ins, native or from the prelude.

use super::{Reference, Resolver};
use crate::builtins::{self, Builtin};
use crate::{Outcome, counted, error, is_private, prelude};
use syntax::{Diagnostic, Span};

/// What NumPy, Julia and MATLAB call some of the built-ins.
const FOREIGN_NAMES: &[(&[&str], &str)] = &[
    (&["eye", "I"], "identity(n)"),
    (&["len", "length", "shape"], "size(x, axis)"),
    (&["var"], "variance(x)"),
    (&["std"], "sqrt(variance(x))"),
    (&["rand", "random"], "uniform(seed, n)"),
    (&["randn"], "normal(seed, n)"),
    (&["chol"], "cholesky(A)"),
    (&["eig", "eigen"], "eigh(A)"),
    (&["tr"], "trace(A)"),
    (&["clip"], "clamp(x, low, high)"),
    (&["pow", "power"], "x .^ y"),
    (&["arange", "range"], "build(n, fn(i) => i)"),
    (&["hstack"], "hcat(A, B)"),
    (&["vstack", "concatenate"], "vcat(A, B)"),
    (&["outer"], "a * b'"),
    (&["float"], "f64(x)"),
];

impl Resolver<'_> {
    /// `arity` is the number of arguments, where the name is called.
    pub(super) fn built_in(&self, name: &str, arity: Option<usize>, span: Span) -> Outcome<Reference> {
        if is_private(name) && !self.files.in_prelude(span) {
            return Err(self.undeclared(name, span).into());
        }
        let Some(entry) = builtins::find(name, self.files.notation) else {
            return self
                .defined(name, arity, span)
                .unwrap_or_else(|| Err(self.undeclared(name, span).into()));
        };
        match (entry.builtin, arity) {
            (Builtin::Constant(_), _) => Ok(Reference::Builtin(entry)),
            (_, Some(given)) if entry.arity.contains(&given) => Ok(Reference::Builtin(entry)),
            (_, Some(given)) => {
                Err(wrong_count(name, *entry.arity.start(), *entry.arity.end(), given, span).into())
            }
            (_, None) => self.defined(&prelude::wrapper_name(name), None, span).unwrap_or_else(|| {
                Err(error(span, format!("{name}() is not a value; call it from a lambda")).into())
            }),
        }
    }

    /// The prelude's definition of this arity, or its first if the name is not called.
    fn defined(&self, name: &str, arity: Option<usize>, span: Span) -> Option<Outcome<Reference>> {
        let overloads = || self.prelude.iter().filter(|(defined, ..)| *defined == name);
        if let Some(&(.., id)) = overloads().find(|(_, count, _)| arity.is_none_or(|given| given == *count)) {
            return Some(Ok(Reference::Binding(id)));
        }
        Some(Err(wrong_count(name, overloads().next()?.1, overloads().next_back()?.1, arity?, span).into()))
    }

    fn undeclared(&self, name: &str, span: Span) -> Diagnostic {
        if self.files.is_bagl() {
            return error(span, format!("Unbound variable: {name}"));
        }
        let fault = error(span, format!("use of undeclared variable '{name}'"));
        match FOREIGN_NAMES.iter().find(|(foreign, _)| foreign.contains(&name)) {
            Some((_, spelling)) => fault.help(format!("MatrixLang has `{spelling}`")),
            None => fault,
        }
    }
}

fn wrong_count(name: &str, fewest: usize, most: usize, given: usize, span: Span) -> Diagnostic {
    let takes = match most {
        builtins::MANY => format!("at least {}", counted(fewest, "argument", "arguments")),
        _ if most == fewest => counted(fewest, "argument", "arguments"),
        _ => format!("{fewest} or {most} arguments"),
    };
    let fault = error(span, format!("{name}() takes {takes}, got {given}"));
    match (name, given) {
        ("min" | "max", 1) => fault.help(format!("`{name}imum(x)` reduces an array")),
        _ => fault,
    }
}

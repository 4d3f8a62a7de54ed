//! `matrixlang._native`: the functions under the Python package, whose types are in `_native.pyi`.
//!
//! Built on PyO3's bindings of the C interface alone. The `pyo3` and `numpy` crates turn on features in faer's
//! dependencies, so with them the workspace would compile faer and the kernels twice.

mod compiled;
mod entry;
mod ffi;
mod values;

use entry::{Entry, Source};
use ffi::{Object, Outcome, Raised};
use matrixlang::{
    Bundle, Checks, CodeFormat, Diagnostics, Engine, Import, Notation, Options, Parsed, Passes,
};
use std::sync::Arc;

/// The Python half's function of this name.
fn helper(name: &std::ffi::CStr) -> Outcome<Object> {
    Object::import(c"matrixlang._bridge")?.attribute(name)
}

/// `(text, diagnostics)`
fn report(diagnostics: &Diagnostics) -> Outcome<Object> {
    let list = diagnostics.list().iter().map(|diagnostic| {
        let place = diagnostics.place(diagnostic);
        let number =
            |number: Option<usize>| number.map_or_else(Object::none, |number| Object::int(number as i64));
        let text = |text: Option<&str>| text.map_or_else(Object::none, Object::text);
        Object::tuple([
            Object::text(&format!("{:?}", diagnostic.severity).to_lowercase()),
            Object::text(&format!("{:?}", diagnostic.phase).to_lowercase()),
            Object::text(&diagnostic.message),
            text(place.map(|(file, ..)| file)),
            number(place.map(|(_, line, _)| line)),
            number(place.map(|(.., column)| column)),
            text(diagnostic.help.as_deref()),
        ])
    });
    Object::tuple([Object::text(&diagnostics.to_string()), Object::tuple(list)])
}

impl From<Diagnostics> for Raised {
    fn from(error: Diagnostics) -> Raised {
        helper(c"exception")
            .and_then(|make| make.call([report(&error)]))
            .map_or(Raised, |error| error.raise())
    }
}

fn unpack<const N: usize>(tuple: &Object) -> Outcome<[Object; N]> {
    let parts: Vec<Object> = tuple.parts()?.collect::<Outcome<_>>()?;
    parts.try_into().map_err(|_| Raised::type_error(&format!("expected a tuple of {N}")))
}

fn bundle_from(tuple: &Object) -> Outcome<Bundle> {
    let owned = |text: Object| text.as_text().map(String::from);
    let [name, text, is_bagl, imports] = unpack(tuple)?;
    let imports = imports.parts()?.map(|import| {
        let [path, identity, text] = unpack(&import?)?;
        Ok(Import { path: owned(path)?, identity: owned(identity)?, text: owned(text)? })
    });
    Ok(Bundle {
        name: owned(name)?,
        text: owned(text)?,
        notation: if is_bagl.is_true()? { Notation::Bagl } else { Notation::MatrixLang },
        imports: imports.collect::<Outcome<_>>()?,
    })
}

fn bundle_to_tuple(bundle: &Bundle) -> Outcome<Object> {
    let imports = bundle.imports.iter().map(|import| texts([&*import.path, &import.identity, &import.text]));
    let is_bagl = Object::bool(bundle.notation == Notation::Bagl);
    Object::tuple([Object::text(&bundle.name), Object::text(&bundle.text), is_bagl, Object::tuple(imports)])
}

fn texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Outcome<Object> {
    Object::tuple(texts.into_iter().map(Object::text))
}

fn read([path]: &[Object; 1]) -> Outcome<Object> {
    CodeFormat::refuse(path.as_text()?.as_ref(), "the Python module")?;
    bundle_to_tuple(&Parsed::load(path.as_text()?)?.bundle())
}

fn check([bundle, options]: &[Object; 2]) -> Outcome<Object> {
    let [uses_vm, optimize, strict, checks, threads] = unpack(options)?;
    let options = Options {
        engine: if uses_vm.is_true()? { Engine::Vm } else { Engine::Native },
        passes: if optimize.is_true()? { Passes::ALL } else { Passes::NONE },
        strict: strict.is_true()?,
        checks: match checks.as_text()? {
            "debug" => Checks::Debug,
            "trust" => Checks::TrustBounds,
            _ => Checks::Declared,
        },
        threads: threads.as_int().and_then(|threads| threads.try_into().ok()),
        ..Options::default()
    };
    let source = Arc::new(Source::new(&bundle_from(bundle)?, options)?);
    Object::tuple([
        Object::holding(Entry::new(source.clone(), None)),
        bundle_to_tuple(&source.bundle),
        texts(source.program.inputs().map(|(name, _)| name)),
        texts(source.program.outputs().map(|(name, _)| name)),
        texts(source.functions.iter().map(|function| &*function.name)),
        report(source.program.warnings()),
    ])
}

fn function([entry, name]: &[Object; 2]) -> Outcome<Object> {
    let (source, name) = (&entry.held::<Entry>()?.source, name.as_text()?);
    let function = source.functions.iter().find(|function| function.name == name);
    let function = function.ok_or_else(|| Raised::type_error("the program has no such function"))?;
    let entry = Object::holding(Entry::new(source.clone(), Some(function.clone())));
    Object::tuple([entry, Object::int(function.parameters.len() as i64)])
}

/// The call of a `Callable`.
fn run(
    entry: &Object,
    outputs: Option<&Object>,
    arguments: &Object,
    inputs: Option<&Object>,
) -> Outcome<Object> {
    entry.held::<Entry>()?.run(arguments, inputs, outputs)
}

fn explain([entry, arguments, inputs]: &[Object; 3]) -> Outcome<Object> {
    Object::text(&entry.held::<Entry>()?.explain(arguments, inputs)?)
}

fn cached([entry]: &[Object; 1]) -> Outcome<Object> {
    Object::int(entry.held::<Entry>()?.cached() as i64)
}

fn set_main_thread([ident]: &[Object; 1]) -> Outcome<Object> {
    ffi::set_main_thread(ident.as_int().unwrap_or_default() as usize);
    Object::none()
}

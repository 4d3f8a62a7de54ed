//! How types, constants, declarations and operations are spelled, once for assembly, bytecode and Prolog.
//!
//! Invariant: saved bytecode holds these words, so none may change its meaning or go away.

mod operation;
mod parse;
mod term;

pub use operation::{Operation, named, spell};
pub use parse::{Clause, read_clauses, read_term};
pub use term::{MAX_TERM_DEPTH, Term};

use crate::{Dim, Element, FunctionId, Input, Output, Program, Shape, Size, Symbol, Type};
use runtime::Array;
use rustc_hash::FxHashMap;
use syntax::{Diagnostic, Phase, Span};

pub type Outcome<T> = Result<T, Box<Diagnostic>>;

pub fn refusal(span: Span, message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(Phase::Semantic, span, message))
}

/// The terms that a shape's number of elements may have, once it is multiplied out.
const MAX_COMPLEXITY: usize = 4096;

const ELEMENTS: [(&str, Element); 14] = {
    use Element::*;
    [
        ("f64", F64),
        ("f32", F32),
        ("i64", Int),
        ("i8", I8),
        ("i16", I16),
        ("i32", I32),
        ("u8", U8),
        ("u16", U16),
        ("u32", U32),
        ("u64", U64),
        ("bool", Bool),
        ("string", String),
        ("closure", Closure),
        ("tape", Tape),
    ]
};

fn word_for<T: PartialEq>(table: &[(&'static str, T)], wanted: &T) -> Option<&'static str> {
    table.iter().find(|(_, it)| it == wanted).map(|&(word, _)| word)
}

fn meaning<T: Clone>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == word).map(|(_, it)| it.clone())
}

pub fn element_word(element: Element) -> &'static str {
    word_for(&ELEMENTS, &element).expect("every element has a word")
}

pub fn element_named(word: &str) -> Option<Element> {
    meaning(&ELEMENTS, word)
}

/// `f64`, `vector(f64, n)`, `row(f64, n)`, `matrix(f64, m, n)` or `tensor(f64, b, m, n)`.
pub fn type_term(ty: &Type) -> Term {
    let element = Term::atom(element_word(ty.element));
    let kind = match ty.shape.rank() {
        0 => return element,
        1 if ty.shape.is_row => "row",
        1 => "vector",
        2 => "matrix",
        _ => "tensor",
    };
    Term::compound(kind, [element].into_iter().chain(ty.shape.dims.iter().map(Dim::term)).collect::<Vec<_>>())
}

pub fn dim_term(dim: &Dim) -> Term {
    dim.term()
}

/// Refuses what would take too long to compute with.
pub fn require_modest<'a>(dims: impl IntoIterator<Item = &'a Dim>) -> Result<(), String> {
    let terms = dims.into_iter().fold(1usize, |terms, dim| terms.saturating_mul(dim.complexity() + 1));
    if terms <= MAX_COMPLEXITY { Ok(()) } else { Err("these sizes are too intricate".into()) }
}

/// A scalar's value, or the list of an array's in row-major order.
pub fn constant_term(ty: &Type, array: &Array, strings: &[String]) -> Term {
    let entry = |at: usize| match (ty.element, ty.element.integer()) {
        (Element::F64 | Element::F32, _) => Term::real(array.number(at)),
        (Element::String, _) => Term::Text(strings.get(array.word(at) as usize).cloned().unwrap_or_default()),
        (_, Some(integer)) => Term::Integer(integer.value(array.word(at))),
        _ => Term::Integer(array.word(at).into()),
    };
    if ty.is_scalar() { entry(0) } else { Term::List((0..array.len()).map(entry).collect()) }
}

/// A program's sizes, inputs and outputs, each as a name with operands.
pub fn declarations(program: &Program) -> Vec<(&'static str, Vec<Term>, Span)> {
    let sizes = program.sizes.iter().map(|size| {
        let kind = Term::atom(if size.is_input { "input" } else { "dimension" });
        let terms =
            [Term::atom(&*size.symbol.name), kind, Term::List(size.default.iter().map(Dim::term).collect())];
        ("declare_size", terms.into(), size.span)
    });
    let typed = |kind, name: &str, ty, span| (kind, vec![Term::atom(name), type_term(ty)], span);
    let inputs =
        program.inputs.iter().map(|input| typed("declare_input", &input.name, &input.ty, input.span));
    let outputs = program.outputs.iter().zip(&program.main().results);
    sizes
        .chain(inputs)
        .chain(outputs.map(|(it, ty)| typed("declare_output", &it.name, ty, it.span)))
        .collect()
}

/// A program that is being read, with the names that its operands can use.
pub struct Reader {
    pub program: Program,
    pub functions: FxHashMap<String, FunctionId>,
    /// By kind and name, the position of each size, input, output and string.
    positions: FxHashMap<(&'static str, String), usize>,
}

impl Default for Reader {
    fn default() -> Reader {
        let mut program = Program::default();
        program.functions.push(crate::Function { name: "main".into(), ..Default::default() });
        Reader { program, functions: FxHashMap::default(), positions: FxHashMap::default() }
    }
}

impl Reader {
    fn position(&self, kind: &'static str, name: &str) -> Result<usize, String> {
        self.positions.get(&(kind, name.into())).copied().ok_or_else(|| format!("undeclared {kind} '{name}'"))
    }

    fn claim(&mut self, kind: &'static str, name: &Term, position: usize) -> Result<String, String> {
        let name = name.name()?;
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return Err(format!("{name:?} is not a name of letters, digits and underscores"));
        }
        match self.positions.insert((kind, name.into()), position) {
            None => Ok(name.into()),
            Some(_) => Err(format!("the {kind} '{name}' is declared twice")),
        }
    }

    /// Takes one of the [`declarations`].
    pub fn declare(&mut self, kind: &str, operands: &[Term], span: Span) -> Result<(), String> {
        match (kind, operands) {
            ("declare_size", [name, source, default]) => {
                let default = default.items().first().map(|default| self.dim(default)).transpose()?;
                let id = self.program.sizes.len();
                let symbol = Symbol { id: id as u32, name: self.claim("size", name, id)?.into() };
                self.program.sizes.push(Size { symbol, span, is_input: source.name()? == "input", default });
            }
            ("declare_input", [name, ty]) => {
                let (name, ty) = (self.claim("input", name, self.program.inputs.len())?, self.ty(ty)?);
                self.program.inputs.push(Input { name, ty, span });
            }
            ("declare_output", [name, ty]) => {
                let (name, ty) = (self.claim("output", name, 0)?, self.ty(ty)?);
                self.program.outputs.push(Output { name, span });
                self.program.functions[Program::MAIN].results.push(ty);
            }
            _ => return Err(format!("there is no declaration '{kind}' of {} operands", operands.len())),
        }
        Ok(())
    }

    /// Makes the function known to calls. Its region comes later.
    pub fn declare_function(&mut self, label: &str, function: crate::Function) -> Result<FunctionId, String> {
        let id = self.program.functions.push(function);
        let earlier = self.functions.insert(label.into(), id);
        earlier.map_or(Ok(id), |_| Err(format!("the function '{label}' is defined twice")))
    }

    pub fn dim(&self, term: &Term) -> Result<Dim, String> {
        match (term, term.parts()) {
            (&Term::Integer(size), _) => {
                i64::try_from(size).map(Dim::from).map_err(|_| term.is_not("a size"))
            }
            (_, Some((operator @ ("+" | "-" | "*" | "min"), [left, right]))) => {
                let (left, right) = (self.dim(left)?, self.dim(right)?);
                let dim = match operator {
                    "+" => &left + &right,
                    "-" => &left - &right,
                    "*" => require_modest([&left, &right]).map(|()| &left * &right)?,
                    _ => Dim::smaller(&left, &right),
                };
                require_modest([&dim]).map(|()| dim.clone())
            }
            _ => Ok(self.program.sizes[self.position("size", term.name()?)?].symbol.clone().into()),
        }
    }

    pub fn ty(&self, term: &Term) -> Result<Type, String> {
        let (element, dims, is_row) = match term.parts() {
            Some((element, [])) => (element, &[][..], false),
            Some((kind @ ("vector" | "row" | "matrix" | "tensor"), [element, dims @ ..]))
                if matches!(
                    (kind, dims.len()),
                    ("vector" | "row", 1) | ("matrix", 2) | ("tensor", 3..=64)
                ) =>
            {
                (element.name()?, dims, kind == "row")
            }
            _ => return Err(term.is_not("a type")),
        };
        let shape = Shape { dims: dims.iter().map(|dim| self.dim(dim)).collect::<Result<_, _>>()?, is_row };
        require_modest(&shape.dims)?;
        Ok(Type { element: element_named(element).ok_or_else(|| term.is_not("a type"))?, shape })
    }

    pub fn types(&self, terms: &[Term]) -> Result<Vec<Type>, String> {
        terms.iter().map(|term| self.ty(term)).collect()
    }

    /// The reverse of [`constant_term`].
    pub fn constant(&mut self, ty: &Type, term: &Term) -> Result<Array, String> {
        let dims =
            ty.shape.dims.iter().map(|dim| usize::try_from(dim.known()?).ok()).collect::<Option<Vec<_>>>();
        let entries = term.items();
        let dims = dims.filter(|_| ty.shape.count().known() == Some(entries.len() as i64));
        let dims = dims.ok_or_else(|| format!("a constant {ty} cannot have {} entries", entries.len()))?;
        let reals = || entries.iter().map(Term::as_real);
        let array = match ty.element {
            Element::F64 => Array::from_slice(&dims, &reals().collect::<Result<Vec<_>, _>>()?),
            Element::F32 => Array::from_slice(
                &dims,
                &reals().map(|it| it.map(|it| it as f32)).collect::<Result<Vec<_>, _>>()?,
            ),
            element => {
                let words: Result<Vec<_>, _> =
                    entries.iter().map(|entry| self.word(element, entry)).collect();
                Array::from_words(element.storage(), &dims, &words?)
            }
        };
        array.map_err(|refused| crate::Fault::from(refused).0)
    }

    fn word(&mut self, element: Element, term: &Term) -> Result<i64, String> {
        let greatest = i128::from(element == Element::Bool);
        let allowed = element.integer().map_or(0..=greatest, |integer| integer.least()..=integer.greatest());
        match (term, element == Element::String) {
            (Term::Text(text), true) => {
                let strings = &mut self.program.strings;
                let position = self.positions.entry(("string", text.clone())).or_insert_with(|| {
                    strings.push(text.clone());
                    strings.len() - 1
                });
                Ok(*position as i64)
            }
            (Term::Integer(value), false) if allowed.contains(value) => Ok(*value as i64),
            _ => Err(term.is_not(&format!("a constant of type {}", element_word(element)))),
        }
    }
}

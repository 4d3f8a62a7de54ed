//! An operation as a name and attributes.

use super::{Reader, Term, meaning, word_for};
use crate::ops::*;
use crate::{Comparison, Format, FunctionId, Piece, Program, Style, Trap, Type};
use runtime::linalg::{Accumulate, Method, Step, Triangle};
use std::sync::{Arc, LazyLock};

/// Each operation with its attributes at their defaults. Primitives have their names in their own table.
static NAMES: LazyLock<Vec<(&str, Op)>> = LazyLock::new(|| {
    use {Arrange::*, Comparison::*, Indexing::*, Linear::*, Ordering::*, Reduction::*};
    let reduce = |reduction| Op::Reduce(Reduce { reduction, axis: None });
    let substitution = Substitution { method: Method::Lu, step: Step::Whole, transposed: false };
    let main = Program::MAIN;
    #[rustfmt::skip]
    let names = [
        ("size", Op::Size(0.into())), ("input", Op::Input(0)), ("default", Op::Default), ("copy", Op::Copy),
        ("assume", Op::Assume(Fact::Whole)), ("require", Op::Require(Fact::Whole, "".into())),
        ("lowest", Op::Bound(Bound::Lowest)), ("highest", Op::Bound(Bound::Highest)),
        ("resolution", Op::Bound(Bound::Resolution)),
        ("less", Op::Compare(Less)), ("less_or_equal", Op::Compare(LessOrEqual)),
        ("greater", Op::Compare(Greater)), ("greater_or_equal", Op::Compare(GreaterOrEqual)),
        ("equal", Op::Compare(Equal)), ("not_equal", Op::Compare(NotEqual)),
        ("convert", Op::Convert), ("wrap", Op::Wrap), ("select", Op::Select),
        ("zeros", Zeros.into()), ("ones", Ones.into()), ("identity", Identity.into()), ("pack", Pack.into()),
        ("broadcast", Broadcast.into()), ("reshape", Reshape.into()), ("transpose", Transpose.into()),
        ("diagonal", Diagonal.into()), ("diagonal_matrix", DiagonalMatrix.into()),
        ("add_diagonal", AddDiagonal.into()), ("mirror", Mirror.into()), ("tril", Tril.into()),
        ("triu", Triu.into()), ("concat", Concat(0).into()),
        ("read", Read(Default::default()).into()), ("update", Update(Default::default()).into()),
        ("gather", Gather(0).into()), ("scatter", Scatter(0).into()), ("scatter_add", ScatterAdd(0).into()),
        ("sum", reduce(Sum)), ("prod", reduce(Prod)), ("wrapping_sum", reduce(WrappingSum)),
        ("wrapping_prod", reduce(WrappingProd)), ("minimum", reduce(Minimum)), ("maximum", reduce(Maximum)),
        ("argmin", reduce(Argmin)), ("argmax", reduce(Argmax)),
        ("cumsum", Op::Order(Cumsum, 0)), ("wrapping_cumsum", Op::Order(WrappingCumsum, 0)),
        ("sort", Op::Order(Sort, 0)), ("argsort", Op::Order(Argsort, 0)),
        ("matmul", Product(Default::default()).into()), ("inv", Inverse.into()), ("solve", Solve.into()),
        ("logdet", Logdet.into()), ("power", Power.into()), ("factor", Factor(Method::Lu).into()),
        ("substitute", Substitute(substitution).into()), ("invert", Invert(Method::Lu).into()),
        ("logdet_of_factors", LogdetOfFactors(Method::Lu).into()), ("signs", Signs.into()),
        ("lower_factor", LowerFactor.into()), ("det", Det.into()), ("cofactors", Cofactors.into()),
        ("qr", Qr.into()), ("eigh", Eigh.into()), ("svd", Svd.into()), ("lstsq", Lstsq.into()),
        ("expm", Expm.into()),
        ("uniform", Random::Uniform.into()), ("normal", Random::Normal.into()),
        ("permutation", Random::Permutation.into()),
        ("tape_empty", Tape::Empty.into()), ("tape_push", Tape::Push.into()), ("tape_pop", Tape::Pop.into()),
        ("memory_load", Memory::Load.into()), ("memory_store", Memory::Store.into()),
        ("jvp", Calculus::Jvp.into()), ("vjp", Calculus::Vjp.into()), ("jacobian", Calculus::Jacobian.into()),
        ("stop_gradient", Calculus::StopGradient.into()),
        ("print_text", Op::Print(Arc::new(Format(Vec::new())))), ("check", Op::Check(Trap::DivisionByZero)),
        ("if", Op::If), ("for", Op::For), ("loop", Op::Loop), ("build", Op::Build), ("recording", Op::Recording),
        ("call_function", Op::Call(main)), ("closure", Op::Closure(main)), ("call_closure", Op::CallClosure),
    ];
    names.into_iter().chain(Primitive::ALL.iter().map(|&it| (it.definition().name, it.into()))).collect()
});

#[rustfmt::skip]
const FACTS: [(&str, Fact); 11] = [
    ("range", Fact::Range), ("bounds", Fact::Bounds), ("resolution", Fact::Resolution),
    ("inferred", Fact::Inferred), ("whole", Fact::Whole), ("symmetric", Fact::Symmetric), ("spd", Fact::Spd),
    ("lower", Fact::Lower), ("upper", Fact::Upper), ("diagonal", Fact::Diagonal), ("orthogonal", Fact::Orthogonal),
];
#[rustfmt::skip]
const METHODS: [(&str, Method); 5] = [
    ("lu", Method::Lu), ("cholesky", Method::Cholesky), ("cholesky_or_pivot", Method::Symmetric),
    ("lower", Method::Lower), ("upper", Method::Upper),
];
#[rustfmt::skip]
const STEPS: [(&str, Step); 4] = [
    ("whole", Step::Whole), ("whole_transposed", Step::WholeTransposed), ("forward", Step::Forward),
    ("backward", Step::Backward),
];
#[rustfmt::skip]
const STYLES: [(&str, Style); 5] = [
    ("grid", Style::Table), ("inline", Style::Inline), ("bagl", Style::Bagl), ("fixed", Style::Fixed),
    ("byte", Style::Byte),
];
#[rustfmt::skip]
const TRAPS: [(&str, Trap); 8] = [
    ("not_positive", Trap::NotPositive), ("division_by_zero", Trap::DivisionByZero),
    ("negative_count", Trap::NegativeCount), ("index", Trap::Index), ("singular", Trap::Singular),
    ("not_positive_definite", Trap::NotPositiveDefinite), ("recursion", Trap::Recursion),
    ("interrupted", Trap::Interrupted),
];
const SUBSCRIPTS: [(&str, Subscript); 3] =
    [("all", Subscript::All), ("at", Subscript::At), ("slice", Subscript::Slice)];
type Setting = fn(&mut Product);
const PRODUCT_OPTIONS: [(&str, Setting); 10] = [
    ("transpose_left", |it| it.transposed[0] = true),
    ("transpose_right", |it| it.transposed[1] = true),
    ("weighted", |it| it.weighted = true),
    ("add", |it| it.form.accumulate = Accumulate::Add),
    ("subtract", |it| it.form.accumulate = Accumulate::Subtract),
    ("symmetric", |it| it.form.symmetric = true),
    ("lower_left", |it| it.form.left = Triangle::Lower),
    ("upper_left", |it| it.form.left = Triangle::Upper),
    ("lower_right", |it| it.form.right = Triangle::Lower),
    ("upper_right", |it| it.form.right = Triangle::Upper),
];
/// The proof that allowed narrow arithmetic is not saved, so these are read as plain products and proved anew.
const NARROW_PRODUCTS: [&str; 4] = ["matmul_bits", "matmul_8_bit", "matmul_16_bit", "matmul_f32"];

/// An operation that has been read.
#[derive(Clone)]
pub struct Operation {
    /// The pieces of a `print` are still to be given their operands' types.
    pub op: Op,
    /// Whether the operands are first converted to the element of the result.
    pub converts: bool,
}

impl From<Op> for Operation {
    fn from(op: Op) -> Operation {
        Operation { op, converts: false }
    }
}

/// With its attributes at their defaults.
pub fn named(name: &str) -> Option<Op> {
    meaning(&NAMES, name)
}

fn word<T: PartialEq>(table: &[(&'static str, T)], wanted: &T) -> Term {
    Term::atom(word_for(table, wanted).unwrap_or("unknown"))
}

fn chosen<T: Clone>(table: &[(&str, T)], term: &Term) -> Result<T, String> {
    let words = || table.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
    meaning(table, term.name()?).ok_or_else(|| term.is_not(&format!("one of {}", words())))
}

fn axis_of(op: &mut Op) -> Option<&mut usize> {
    match op {
        Op::Arrange(Arrange::Concat(axis))
        | Op::Index(Indexing::Gather(axis) | Indexing::Scatter(axis) | Indexing::ScatterAdd(axis))
        | Op::Order(_, axis) => Some(axis),
        _ => None,
    }
}

fn method_of(op: &mut Op) -> Option<&mut Method> {
    let Op::Linear(Linear::Factor(it) | Linear::Invert(it) | Linear::LogdetOfFactors(it)) = op else {
        return None;
    };
    Some(it)
}

fn product_options(product: Product) -> Vec<Term> {
    let is_set = |(_, set): &&(&str, Setting)| {
        let mut changed = product;
        set(&mut changed);
        changed == product
    };
    PRODUCT_OPTIONS.iter().filter(is_set).map(|(word, _)| Term::atom(*word)).collect()
}

/// The name and the attributes of anything but a constant.
pub fn spell(op: &Op, program: &Program, label: &dyn Fn(FunctionId) -> String) -> (&'static str, Vec<Term>) {
    let subscripts = |list: &[Subscript]| list.iter().map(|it| word(&SUBSCRIPTS, it)).collect();
    let mut plain = op.clone();
    let attributes = match op {
        Op::Map(primitive) => return (primitive.definition().name, Vec::new()),
        Op::Size(dim) => return ("size", vec![dim.term()]),
        Op::Input(position) => return ("input", vec![Term::atom(&program.inputs[*position].name)]),
        Op::Assume(fact) => return ("assume", vec![word(&FACTS, fact)]),
        Op::Require(fact, name) => {
            return ("require", vec![word(&FACTS, fact), Term::Text(name.to_string())]);
        }
        Op::Index(Indexing::Read(list)) => return ("read", subscripts(list)),
        Op::Index(Indexing::Update(list)) => return ("update", subscripts(list)),
        Op::Linear(Linear::Product(product)) => return ("matmul", product_options(*product)),
        Op::Linear(Linear::Exact(product)) => return (product.name(), product_options(product.plain())),
        Op::Linear(Linear::Substitute(solve)) => {
            let words = [word(&METHODS, &solve.method), word(&STEPS, &solve.step), Term::atom("transposed")];
            return ("substitute", words[..2 + usize::from(solve.transposed)].into());
        }
        Op::Print(format) => {
            let pieces = format.0.iter().map(|piece| match piece {
                Piece::Text(text) => Term::Text(text.clone()),
                Piece::Value(_, style) => word(&STYLES, style),
            });
            return ("print_text", pieces.collect());
        }
        Op::Check(Trap::Message(text)) => return ("check", vec![Term::Text(text.to_string())]),
        Op::Check(Trap::Negative(of)) => {
            return ("check", vec![Term::atom("negative"), Term::Text((*of).into())]);
        }
        Op::Check(trap) => return ("check", vec![word(&TRAPS, trap)]),
        Op::Call(id) => return ("call_function", vec![Term::atom(label(*id))]),
        Op::Closure(id) => return ("closure", vec![Term::atom(label(*id))]),
        Op::Reduce(reduce) => {
            plain = Reduce { axis: None, ..*reduce }.into();
            reduce.axis.map(Term::count)
        }
        _ if let Some(axis) = axis_of(&mut plain) => Some(Term::count(std::mem::take(axis))),
        _ => method_of(&mut plain).map(|method| word(&METHODS, &std::mem::replace(method, Method::Lu))),
    };
    (word_for(&NAMES, &plain).unwrap_or("unknown"), attributes.into_iter().collect())
}

impl Reader {
    /// The reverse of [`spell`]. Gives nothing if no operation has the name.
    pub fn operation(&self, name: &str, attributes: &[Term]) -> Result<Option<Operation>, String> {
        let converts = NARROW_PRODUCTS.contains(&name);
        let Some(mut op) = named(if converts { "matmul" } else { name }) else { return Ok(None) };
        let wrong = || format!("'{name}' cannot have {} operands such as these", attributes.len());
        let only = || if let [only] = attributes { Ok(only) } else { Err(wrong()) };
        if let Some(axis) = axis_of(&mut op) {
            *axis = only()?.as_count()?;
            return Ok(Some(op.into()));
        } else if let Some(method) = method_of(&mut op) {
            *method = chosen(&METHODS, only()?)?;
            return Ok(Some(op.into()));
        }
        match (&mut op, attributes) {
            (Op::Size(dim), _) => *dim = self.dim(only()?)?,
            (Op::Input(position), _) => *position = self.position("input", only()?.name()?)?,
            (Op::Assume(fact), _) => *fact = chosen(&FACTS, only()?)?,
            (Op::Require(fact, subject), [word, Term::Text(text)]) => {
                (*fact, *subject) = (chosen(&FACTS, word)?, text.as_str().into())
            }
            (Op::Index(Indexing::Read(list) | Indexing::Update(list)), _) => {
                *list = attributes.iter().map(|it| chosen(&SUBSCRIPTS, it)).collect::<Result<_, _>>()?
            }
            (Op::Reduce(reduce), [axis]) => reduce.axis = Some(axis.as_count()?),
            (Op::Linear(Linear::Product(product)), _) => {
                attributes.iter().try_for_each(|it| chosen(&PRODUCT_OPTIONS, it).map(|set| set(product)))?
            }
            (Op::Linear(Linear::Substitute(solve)), [method, step, rest @ ..]) if rest.len() < 2 => {
                let transposed = rest.first().map_or(Ok(false), |it| chosen(&[("transposed", true)], it))?;
                *solve = Substitution {
                    method: chosen(&METHODS, method)?,
                    step: chosen(&STEPS, step)?,
                    transposed,
                };
            }
            (Op::Print(format), _) => {
                let pieces = attributes.iter().map(|piece| match piece {
                    Term::Text(text) => Ok(Piece::Text(text.clone())),
                    _ => chosen(&STYLES, piece).map(|it| Piece::Value(Type::scalar(crate::Element::F64), it)),
                });
                *format = Arc::new(Format(pieces.collect::<Result<_, _>>()?));
            }
            (Op::Check(trap), [Term::Text(text)]) => *trap = Trap::Message(text.as_str().into()),
            (Op::Check(trap), [_, Term::Text(text)]) => {
                let mut traps = Primitive::ALL.iter().map(|primitive| primitive.domain_trap());
                *trap =
                    traps.find(|trap| matches!(trap, Trap::Negative(of) if of == text)).ok_or_else(wrong)?;
            }
            (Op::Check(trap), _) => *trap = chosen(&TRAPS, only()?)?,
            (Op::Call(id) | Op::Closure(id), _) => {
                let label = only()?.name()?;
                *id = *self.functions.get(label).ok_or_else(|| format!("undefined function '{label}'"))?;
            }
            (Op::Require(..) | Op::Linear(Linear::Substitute(_)), _) | (_, [_, ..]) => return Err(wrong()),
            _ => {}
        }
        Ok(Some(Operation { op, converts }))
    }
}

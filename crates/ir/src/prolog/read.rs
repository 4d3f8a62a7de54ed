//! Clauses to verified IR.

use super::write::LEAST_BITS;
use super::{Clauses, goal_operation};
use crate::ops::Memory;
use crate::spelling::{Clause, Operation, Outcome, Reader, Term, read_clauses, refusal};
use crate::{
    Builder, Comparison, Element, Exit, ExitKind, Function, Op, Program, Region, Type, Value, foreign,
};
use runtime::Array;
use rustc_hash::FxHashMap;
use syntax::{FileId, Span};

/// If the text was made from `earlier` clauses, its goals get the places and names that those had.
pub fn read(text: &str, file: FileId, earlier: Option<&Clauses>) -> Outcome<Program> {
    let (reader, builder, blocks, temporaries) = Default::default();
    let mut loader = Loader { reader, builder, blocks, temporaries, earlier };
    let (start, mut labels) =
        (Span { file, start: 0, end: 0 }, vec![("l0".to_owned(), Span { file, start: 0, end: 0 })]);
    for clause in read_clauses(text, file)? {
        let span = clause.span;
        loader.admit(clause, &mut labels).map_err(|message| refusal(span, message))?;
    }
    for (position, (label, span)) in labels.iter().enumerate() {
        loader.temporaries.clear();
        loader.builder.span = if earlier.is_some() { Span::default() } else { start };
        let region = loader.region(label, *span, ExitKind::Return, 0)?;
        let function = &mut loader.reader.program.functions[crate::FunctionId::from_u32(position as u32)];
        (function.region, function.values) = (region, std::mem::take(&mut loader.builder.values));
    }
    if let Some(stray) = loader.blocks.values().min_by_key(|clause| clause.span).filter(|_| earlier.is_none())
    {
        return Err(refusal(stray.span, format!("nothing leads to the clause {}", stray.head)));
    }
    foreign::verify(&loader.reader.program).map(|()| loader.reader.program)
}

pub(super) fn has_no_destination(op: &Op) -> bool {
    matches!(op, Op::Print(_) | Op::Check(_) | Op::Require(..) | Op::Memory(Memory::Store))
}

struct Loader<'a> {
    reader: Reader,
    builder: Builder,
    /// The clauses that no goal has named yet.
    blocks: FxHashMap<String, Clause>,
    temporaries: FxHashMap<String, Value>,
    earlier: Option<&'a Clauses>,
}

/// A goal whose regions are still to be read.
struct Goal<'a> {
    operation: Operation,
    destinations: &'a [Term],
    types: Vec<Type>,
    args: Vec<Value>,
    labels: &'a [Term],
}

impl Loader<'_> {
    fn admit(&mut self, clause: Clause, labels: &mut Vec<(String, Span)>) -> Result<(), String> {
        match clause.head.parts().ok_or_else(|| clause.head.is_not("a label or a declaration"))? {
            (label, []) => {
                let label = label.to_owned();
                self.blocks
                    .insert(label.clone(), clause)
                    .map_or(Ok(()), |_| Err(format!("{label} has two clauses")))
            }
            _ if !clause.body.is_empty() => Err(clause.head.is_not("a label")),
            ("function", [label, name, kind, results]) => {
                let (name, results) = (name.name()?.into(), self.reader.types(results.items())?);
                let function =
                    Function { name, is_builtin: kind.name()? == "builtin", results, ..Function::default() };
                labels.push((label.name()?.into(), clause.span));
                self.reader.declare_function(label.name()?, function).map(drop)
            }
            ("rule", _) => Err("this is a file of rules, not a program; give it with --rules".into()),
            (kind, operands) => {
                let span = self.earlier.map_or(clause.span, |it| it.place(&clause.head).unwrap_or_default());
                self.reader.declare(kind, operands, span)
            }
        }
    }

    fn values(&self, terms: &[Term]) -> Result<Vec<Value>, String> {
        if let [only] = terms
            && let Some(("operands", [list])) = only.parts()
        {
            return self.values(list.items());
        }
        let value = |term: &Term| {
            self.temporaries.get(term.name()?).copied().ok_or_else(|| format!("{term} is not defined"))
        };
        terms.iter().map(value).collect()
    }

    fn define(&mut self, names: &[Term], values: &[Value]) -> Result<(), String> {
        if names.len() != values.len() {
            return Err(format!("this goal has {} destinations for {} results", names.len(), values.len()));
        }
        for (name, &value) in names.iter().zip(values) {
            let name = name.name()?;
            self.builder.values.suggest_name(value, self.earlier.and_then(|it| it.names.get(name).cloned()));
            if self.temporaries.insert(name.into(), value).is_some() {
                return Err(format!("{name} is defined twice"));
            }
        }
        Ok(())
    }

    fn region(&mut self, label: &str, from: Span, ending: ExitKind, depth: usize) -> Outcome<Region> {
        let missing = || refusal(from, format!("there is no clause {label}, or two goals name it"));
        let clause = self.blocks.remove(label).ok_or_else(missing)?;
        if depth > syntax::MAX_DEPTH {
            return Err(refusal(from, format!("clauses nest more than {} deep", syntax::MAX_DEPTH)));
        }
        let (mut params, mut exit) = (Vec::new(), None);
        self.builder.open();
        for (position, (term, place)) in clause.body.iter().enumerate() {
            let refuse = |message: String| refusal(*place, message);
            let span =
                self.earlier.map_or(*place, |earlier| earlier.place(term).unwrap_or(self.builder.span));
            self.builder.span = span;
            match term.parts().ok_or_else(|| term.is_not("a goal")).map_err(refuse)? {
                _ if exit.is_some() => return Err(refuse("this goal follows the exit of its clause".into())),
                ("true", []) => {}
                ("params", [names, types]) if position == 0 => {
                    params = self.builder.fresh(&self.reader.types(types.items()).map_err(refuse)?);
                    self.define(names.items(), &params).map_err(refuse)?;
                }
                (name @ ("yield" | "ret" | "break" | "continue"), terms) => {
                    exit = Some(self.exit(name, terms).map_err(refuse)?)
                }
                (name, terms) => {
                    let Goal { operation, destinations, types, args, labels } =
                        self.goal(name, terms).map_err(refuse)?;
                    let mut regions = Vec::new();
                    for label in labels {
                        regions.push(self.region(
                            label.name().map_err(refuse)?,
                            *place,
                            ExitKind::Yield,
                            depth + 1,
                        )?);
                    }
                    self.builder.span = span;
                    let results = self.builder.foreign(operation, &args, &types, regions).map_err(refuse)?;
                    self.define(destinations, &results).map_err(refuse)?;
                }
            }
        }
        Ok(Region {
            params,
            body: self.builder.take(),
            exit: exit.unwrap_or(Exit { kind: ending, values: Vec::new() }),
        })
    }

    fn exit(&self, name: &str, terms: &[Term]) -> Result<Exit, String> {
        let (kind, values) = match (name, terms) {
            ("yield", _) => (ExitKind::Yield, terms),
            ("ret", _) => (ExitKind::Return, terms),
            ("break", [loops, rest @ ..]) => (ExitKind::Break(loops.as_count()?), rest),
            (_, [loops, rest @ ..]) => (ExitKind::Continue(loops.as_count()?), rest),
            _ => return Err(format!("{name} needs the number of loops to pass")),
        };
        Ok(Exit { kind, values: self.values(values)? })
    }

    fn constant(&mut self, ty: &Type, term: &Term) -> Result<Array, String> {
        let bits = match *term {
            Term::Integer(bits) if ty.element.is_real() && ty.is_scalar() => bits,
            _ => return self.reader.constant(ty, term),
        };
        let array = match ty.element {
            _ if (1..LEAST_BITS).contains(&bits) => None,
            Element::F64 => u64::try_from(bits).ok().map(|bits| Array::scalar(f64::from_bits(bits))),
            _ => u32::try_from(bits).ok().map(|bits| Array::scalar(f32::from_bits(bits))),
        };
        array.ok_or_else(|| format!("an integer here is the bits of a real; write {bits}.0 for the number"))
    }

    fn goal<'t>(&mut self, name: &str, terms: &'t [Term]) -> Result<Goal<'t>, String> {
        let unknown = || format!("there is no goal {name}/{} of this form", terms.len());
        let operation =
            |name: &str, attributes: &[Term]| self.reader.operation(name, attributes)?.ok_or_else(unknown);
        let (operation, destinations, types, operands) = match (name, terms) {
            ("const", [destination, ty, value]) => {
                let ty = self.reader.ty(ty)?;
                (Op::Constant(self.constant(&ty, value)?).into(), destination.items(), vec![ty], &[][..])
            }
            ("call", [label, destinations, operands @ ..]) => {
                let call = operation("call_function", std::slice::from_ref(label))?;
                let types = foreign::inferred(&call.op, &[], &self.reader.program).unwrap_or_default();
                (call, destinations.items(), types, operands)
            }
            ("print" | "printchar", [_]) => {
                let style = Term::atom(if name == "print" { "fixed" } else { "byte" });
                (operation("print_text", &[style])?, &[][..], Vec::new(), terms)
            }
            ("not" | "gez", [destination, ty, _]) => {
                let comparison = if name == "not" { Comparison::Equal } else { Comparison::GreaterOrEqual };
                (Op::Compare(comparison).into(), destination.items(), vec![self.reader.ty(ty)?], &terms[2..])
            }
            _ => {
                let is_effect = goal_operation(name, Element::Int).is_some_and(|op| has_no_destination(&op));
                let (destinations, types, rest) = match terms {
                    _ if is_effect => (&[][..], Vec::new(), terms),
                    [destinations, types, rest @ ..] => {
                        (destinations.items(), self.reader.types(types.items())?, rest)
                    }
                    _ => return Err(unknown()),
                };
                let (operands, attributes) = match rest {
                    [operands @ .., Term::List(attributes)] => (operands, &attributes[..]),
                    _ => (rest, &[][..]),
                };
                let operation =
                    match goal_operation(name, types.first().map_or(Element::Int, |ty| ty.element)) {
                        Some(op @ (Op::Map(_) | Op::Loop)) if attributes.is_empty() => op.into(),
                        _ => operation(name, attributes)?,
                    };
                (operation, destinations, types, operands)
            }
        };
        let regions = match operation.op {
            Op::If => 2,
            Op::For | Op::Loop | Op::Build | Op::Recording => 1,
            Op::Calculus(op) => op.is_derivative().into(),
            Op::Input(_) => operands.len(),
            _ => 0,
        };
        let (operands, labels) = operands.split_at(operands.len().checked_sub(regions).ok_or_else(unknown)?);
        let mut args = self.values(operands)?;
        if let ("not" | "gez", &[subject]) = (name, &args[..]) {
            args.push(self.builder.number(self.builder.ty(subject).element, 0.0));
        }
        Ok(Goal { operation, destinations, types, args, labels })
    }
}

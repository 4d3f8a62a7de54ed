//! IR to clauses.

use super::arithmetic_name;
use crate::spelling::{Term, constant_term, declarations, spell, type_term};
use crate::{Element, ExitKind, Function, Instr, Op, Piece, Program, Region, Style, Value};
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::Arc;
use syntax::Span;

/// More operands go in a list, since Prolog limits the arguments of a goal.
const MOST_ARGUMENTS: usize = 64;
/// A smaller integer in a real constant is more likely a mistake than the bits of a number.
pub(super) const LEAST_BITS: i128 = 1 << 20;

/// A program as Prolog. It displays as text that SWI-Prolog loads.
#[derive(Default)]
pub struct Clauses {
    facts: Vec<Term>,
    blocks: Vec<Vec<Term>>,
    /// Where each goal came from, by its destination or else by its whole text.
    places: FxHashMap<String, Span>,
    /// The source names of temporaries.
    pub(super) names: FxHashMap<String, Arc<str>>,
}

struct Writer<'a> {
    program: &'a Program,
    function: &'a Function,
    clauses: &'a mut Clauses,
    temporaries: FxHashMap<Value, usize>,
    /// The temporaries of earlier functions.
    earlier: usize,
}

impl Clauses {
    pub fn of(program: &Program) -> Clauses {
        let mut clauses = Clauses { blocks: vec![Vec::new(); program.functions.len()], ..Clauses::default() };
        for (name, operands, span) in declarations(program) {
            let fact = Term::compound(name, operands);
            clauses.places.insert(fact.to_string(), span);
            clauses.facts.push(fact);
        }
        let mut earlier = 0;
        for (id, function) in &program.functions {
            let position = id.as_u32() as usize;
            if id != Program::MAIN {
                let results = Term::List(function.results.iter().map(type_term).collect());
                let kind = Term::atom(if function.is_builtin { "builtin" } else { "user" });
                clauses.facts.push(Term::compound(
                    "function",
                    [label(position), Term::atom(&function.name), kind, results],
                ));
            }
            let mut writer = Writer {
                program,
                function,
                clauses: &mut clauses,
                temporaries: FxHashMap::default(),
                earlier,
            };
            writer.region(&function.region, position);
            earlier += writer.temporaries.len();
        }
        clauses
    }

    /// Where the source has what this goal, or an earlier one with its destination, computes.
    pub(super) fn place(&self, goal: &Term) -> Option<Span> {
        let by_destination = || self.places.get(&goal.parts()?.1.first()?.to_string());
        self.places.get(&goal.to_string()).or_else(by_destination).copied()
    }
}

fn label(position: usize) -> Term {
    Term::atom(format!("l{position}"))
}

fn one_or_list(mut terms: Vec<Term>) -> Term {
    if terms.len() == 1 { terms.remove(0) } else { Term::List(terms) }
}

impl Writer<'_> {
    fn temporaries(&mut self, values: &[Value]) -> Vec<Term> {
        let name = |&value: &Value| {
            let next = self.earlier + self.temporaries.len();
            let name = format!("t{}", self.temporaries.entry(value).or_insert(next));
            self.clauses
                .names
                .extend(self.function.values.name(value).map(|own| (name.clone(), own.clone())));
            Term::atom(name)
        };
        values.iter().map(name).collect()
    }

    fn operands(&mut self, values: &[Value]) -> Vec<Term> {
        let names = self.temporaries(values);
        if names.len() > MOST_ARGUMENTS {
            vec![Term::compound("operands", [Term::List(names)])]
        } else {
            names
        }
    }

    fn typed(&mut self, values: &[Value]) -> Vec<Term> {
        let types = values.iter().map(|&value| type_term(&self.function.values[value])).collect();
        vec![one_or_list(self.temporaries(values)), one_or_list(types)]
    }

    fn region(&mut self, region: &Region, position: usize) {
        let mut goals = Vec::new();
        if !region.params.is_empty() {
            goals.push(Term::compound("params", self.typed(&region.params)));
        }
        for instr in &region.body {
            let goal = self.goal(instr);
            let key = if instr.results.is_empty() {
                goal.clone()
            } else {
                one_or_list(self.temporaries(&instr.results))
            };
            self.clauses.places.insert(key.to_string(), instr.span);
            goals.push(goal);
        }
        let (name, loops) = match region.exit.kind {
            ExitKind::Yield => ("yield", None),
            ExitKind::Return => ("ret", None),
            ExitKind::Break(loops) => ("break", Some(Term::count(loops))),
            ExitKind::Continue(loops) => ("continue", Some(Term::count(loops))),
        };
        let operands: Vec<Term> = loops.into_iter().chain(self.operands(&region.exit.values)).collect();
        if !operands.is_empty() || (name == "ret" && position > 0) {
            goals.push(Term::compound(name, operands));
        }
        self.clauses.blocks[position] = goals;
    }

    fn goal(&mut self, instr: &Instr) -> Term {
        let (values, operands) = (&self.function.values, self.operands(&instr.args));
        let mut terms = self.typed(&instr.results);
        let (name, attributes) = match &instr.op {
            Op::Constant(array) => {
                let ty = &values[instr.result()];
                let bits = match ty.element {
                    Element::F64 if ty.is_scalar() => Some(array.elements::<f64>()[0].to_bits().into()),
                    Element::F32 if ty.is_scalar() => Some(array.elements::<f32>()[0].to_bits().into()),
                    _ => None,
                };
                let bits = bits.filter(|bits| !(1..LEAST_BITS).contains(bits)).map(Term::Integer);
                terms.push(bits.unwrap_or_else(|| constant_term(ty, array, &self.program.strings)));
                return Term::compound("const", terms);
            }
            Op::Call(id) => {
                return Term::compound(
                    "call",
                    [vec![label(id.as_u32() as usize), terms.remove(0)], operands].concat(),
                );
            }
            Op::Print(format)
                if let [Piece::Value(_, style @ (Style::Fixed | Style::Byte))] = format.0[..] =>
            {
                return Term::compound(if style == Style::Fixed { "print" } else { "printchar" }, operands);
            }
            Op::Loop => ("while", Vec::new()),
            op @ Op::Map(_) if let Some(name) = arithmetic_name(op, values[instr.result()].element) => {
                (name, Vec::new())
            }
            op => spell(op, self.program, &|id| label(id.as_u32() as usize).to_string()),
        };
        if super::read::has_no_destination(&instr.op) {
            terms.clear();
        }
        terms.extend(operands);
        for region in &instr.regions {
            let position = self.clauses.blocks.len();
            self.clauses.blocks.push(Vec::new());
            terms.push(label(position));
            self.region(region, position);
        }
        terms.extend((!attributes.is_empty()).then_some(Term::List(attributes)));
        Term::compound(name, terms)
    }
}

fn write_goal(f: &mut fmt::Formatter, goal: &Term) -> fmt::Result {
    let Some(("const", [destination, ty, Term::Integer(bits)])) = goal.parts() else {
        return write!(f, "{goal}");
    };
    let (digits, value) = match ty.name() {
        Ok("f64") => (16, f64::from_bits(*bits as u64)),
        Ok("f32") => (8, f32::from_bits(*bits as u32).into()),
        _ => return write!(f, "{goal}"),
    };
    write!(f, "const({destination}, {ty}, 0x{bits:0digits$x} /* {} */)", format!("{value:.6}").to_lowercase())
}

impl fmt::Display for Clauses {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.facts.iter().try_for_each(|fact| writeln!(f, "{fact}."))?;
        for (position, goals) in self.blocks.iter().enumerate() {
            let gap = if position > 0 || !self.facts.is_empty() { "\n" } else { "" };
            write!(f, "{gap}l{position} :-{}", if goals.is_empty() { "\n  true" } else { "" })?;
            for (position, goal) in goals.iter().enumerate() {
                f.write_str(if position > 0 { ",\n  " } else { "\n  " })?;
                write_goal(f, goal)?;
            }
            f.write_str(".\n")?;
        }
        Ok(())
    }
}

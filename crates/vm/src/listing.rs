//! The lines that spell stack code. The operands' types choose among the classic mnemonics, such as
//! `MATMUL`, `MATSCALE` and `SCALMUL`.

use crate::code::Code;
use crate::line::{GIVES, Line};
use ir::ops::{Arrange, Primitive};
use ir::spelling::{self, Term, constant_term, dim_term, element_word, type_term};
use ir::{Element, Function, Instr, Op, Piece, Program, Style, Type, foreign};
use runtime::Array;
use std::fmt;

/// Deeper blocks are not indented further, so that a listing grows no faster than its code.
const MOST_INDENTS: usize = 16;

pub(crate) type Spelling = (String, Vec<Term>);

impl Code {
    pub(crate) fn lines(&self) -> impl Iterator<Item = &Line> {
        self.heading.iter().chain(self.routines.iter().flat_map(|routine| routine.lines.iter().flatten()))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut depth = 0;
        for line in self.lines() {
            let name = line.name.as_str();
            depth -= usize::from(matches!(name, "end" | "else"));
            let gap = if name.ends_with("function") && !name.contains("call") { "\n" } else { "" };
            writeln!(f, "{gap}{}{line}", "    ".repeat(depth.min(MOST_INDENTS)))?;
            depth += usize::from(name == "else" || crate::parse::opens_block(name));
        }
        Ok(())
    }
}

pub(crate) fn gives<'a>(types: impl IntoIterator<Item = &'a Type>) -> impl Iterator<Item = Term> {
    [Term::atom(GIVES)].into_iter().chain(types.into_iter().map(type_term))
}

pub(crate) fn scalar(ty: &Type, array: &Array, program: &Program) -> Spelling {
    let kind = match ty.element {
        Element::F64 => "scalar",
        Element::Int => "int",
        element => element_word(element),
    };
    (format!("push_{kind}"), vec![constant_term(ty, array, &program.strings)])
}

/// `params` name those of the instruction's region.
pub(crate) fn operation(
    instr: &Instr,
    params: Vec<Term>,
    function: &Function,
    program: &Program,
) -> Spelling {
    let types =
        |values: &[ir::Value]| values.iter().map(|&value| &function.values[value]).collect::<Vec<_>>();
    let (args, results) = (types(&instr.args), types(&instr.results));
    let (name, mut operands) = spelling::spell(&instr.op, program, &|id| program.function_label(id));
    let name = match (&instr.op, &results[..]) {
        (Op::Map(Primitive::Multiply), [result]) if !result.is_scalar() => "elemmul".into(),
        (Op::Map(_), [result]) if !result.is_scalar() => format!("mat{name}"),
        (Op::Map(_), [result]) => format!("{}{name}", if result.element.is_real() { "scal" } else { "int" }),
        (Op::Arrange(op @ (Arrange::Zeros | Arrange::Ones | Arrange::Identity)), [result])
            if result.element == Element::F64 && !result.shape.is_row && !result.is_scalar() =>
        {
            let dims = result.shape.dims.iter().skip((*op == Arrange::Identity).into());
            return (name.into(), dims.map(dim_term).collect());
        }
        (Op::Print(format), _)
            if let [Piece::Text(text), Piece::Value(_, Style::Table)] = &format.0[..]
                && let Some(label) = text.strip_suffix(" = ") =>
        {
            return ("print_value".into(), vec![Term::Text(label.into())]);
        }
        (Op::Input(_), _) if !instr.regions.is_empty() => "input_or".into(),
        _ => name.into(),
    };
    operands.extend(params);
    if foreign::operand_count(&instr.op).is_none() {
        operands.push(Term::compound("takes", [Term::count(args.len())]));
    }
    if !foreign::inferred(&instr.op, &args, program).is_some_and(|it| it.iter().eq(results.iter().copied())) {
        operands.extend(gives(results));
    }
    (name, operands)
}

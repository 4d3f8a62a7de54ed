//! The instruction that runs one operation at bound sizes.

use crate::code::{Callee, Instruction};
use ir::ops::{RealRule, Tape};
use ir::{Element, Function, Instr, Kernel, Layout, Op, Program, Type, Value, Values};
use runtime::Storage;
use rustc_hash::FxHashMap;

/// A number for the types that a closure takes and gives, which its calls check.
pub(crate) type Signatures = FxHashMap<[Vec<Type>; 2], usize>;

pub(crate) fn select(
    instr: &Instr,
    is_tail: bool,
    function: &Function,
    program: &Program,
    signatures: &mut Signatures,
) -> Instruction {
    let (values, next) = (&function.values, signatures.len());
    let layouts = |of: &[Value]| of.iter().map(|&value| Layout::of(&values[value])).collect();
    let mut number = |types| *signatures.entry(types).or_insert(next);
    match &instr.op {
        Op::Recording => Instruction::Drop(0),
        Op::Tape(Tape::Push) => Instruction::Record(instr.args.len() - 1),
        Op::Tape(Tape::Pop) => Instruction::Replay(layouts(&instr.results[1..])),
        // The other operands are the bounds of a fact, which no run needs.
        op if op.is_alias() => Instruction::Drop(instr.args.len() - 1),
        op if let Some(push) = scalar_constant(op) => push,
        Op::Input(position) => Instruction::Input(*position),
        Op::Memory(op) => {
            Instruction::Memory(*op, instr.results.first().map_or(Element::Int, |&it| values[it].element))
        }
        Op::Print(format) => Instruction::Print(format.clone(), layouts(&instr.args)),
        Op::Check(trap) => Instruction::Check(trap.clone(), instr.args.len() - 1),
        Op::Closure(id) => {
            let captured = instr.args.len();
            let signature = number(program.functions[*id].signature(captured));
            Instruction::Close { routine: id.as_u32() as usize, captured, signature }
        }
        Op::Call(id) => Instruction::Call { callee: Callee::Routine(id.as_u32() as usize), is_tail },
        Op::CallClosure => {
            let signature = number(instr.closure_signature(values));
            Instruction::Call {
                callee: Callee::Closure { arguments: instr.args.len() - 1, signature },
                is_tail,
            }
        }
        _ => scalar_shortcut(instr, values)
            .unwrap_or_else(|| Instruction::Compute(Kernel::new(instr, values).into())),
    }
}

fn scalar_shortcut(instr: &Instr, values: &Values) -> Option<Instruction> {
    let result = Some(&values[*instr.results.first()?]).filter(|ty| ty.is_scalar())?;
    match (&instr.op, result.element.storage()) {
        (Op::Map(primitive), Storage::I64) => Some(Instruction::Int(*primitive)),
        (Op::Map(primitive), Storage::F64) => {
            let definition = primitive.definition();
            match (definition.real, definition.lowest_argument) {
                (Some(RealRule::Formula(formula, _)), None) => Some(Instruction::Real(*primitive, formula)),
                _ => None,
            }
        }
        // The words of a `u64` are not in the order of its values.
        (Op::Compare(_), _) if values[instr.args[0]].element == Element::U64 => None,
        (Op::Compare(comparison), _) => Some(Instruction::Compare(*comparison)),
        (Op::Select, _) => Some(Instruction::Select),
        _ => None,
    }
}

pub(crate) fn scalar_constant(op: &Op) -> Option<Instruction> {
    match op {
        Op::Tape(Tape::Empty) => Some(Instruction::PushInt(0)),
        Op::Size(dim) => dim.known().map(Instruction::PushInt),
        Op::Constant(array) if array.dims().is_empty() => Some(match array.storage() {
            Storage::F64 => Instruction::PushReal(array.elements()[0]),
            Storage::F32 => Instruction::PushSingle(array.elements()[0]),
            _ => Instruction::PushInt(array.word(0)),
        }),
        _ => None,
    }
}

//! Stack code as text, with the classic mnemonics: the operands' types choose between
//! `MATMUL`, `MATSCALE` and `SCALMUL`.

use crate::code::{Callee, Code, Instruction, Routine, Slot};
use ir::ops::{Arrange, Indexing, Linear, Primitive, Product, Subscript};
use ir::{Format, Kernel, Op, Piece, Style, write_value};
use runtime::linalg::Accumulate;
use rustc_hash::FxHashSet;
use std::fmt;

/// A larger constant is listed by its type alone.
const MOST_ENTRIES_LISTED: usize = 256;

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, (ty, array)) in self.constants.iter().enumerate() {
            let mut entries = Vec::new();
            if array.len() <= MOST_ENTRIES_LISTED {
                entries.extend(b" = ");
                write_value(&mut entries, ty, Style::Inline, array, &self.strings).map_err(|_| fmt::Error)?;
            }
            writeln!(f, "# constant {position}: {ty}{}", String::from_utf8_lossy(&entries))?;
        }
        for (position, routine) in self.routines.iter().enumerate() {
            if position > 0 {
                let parameters: Vec<&str> =
                    routine.variables[..routine.parameters].iter().map(|v| &*v.name).collect();
                writeln!(f, "\nFUNCTION {}({})", routine.label, parameters.join(", "))?;
            }
            let targets = routine.instructions.iter().filter_map(|instruction| match *instruction {
                Instruction::Jump(target) | Instruction::JumpUnless(target) => Some(target),
                _ => None,
            });
            let targets: FxHashSet<usize> = targets.collect();
            for address in 0..routine.instructions.len() {
                if targets.contains(&address) {
                    writeln!(f, "L{address}:")?;
                }
                writeln!(f, "    {}", self.spell(routine, address))?;
            }
        }
        Ok(())
    }
}

impl Code {
    pub(crate) fn spell(&self, routine: &Routine, address: usize) -> String {
        let access = |verb: &str, slot: Slot| {
            let variable = &routine.variables[slot];
            format!("{verb}_{} {}", if variable.is_scalar { "SCALAR" } else { "MATRIX" }, variable.name)
        };
        match &routine.instructions[address] {
            Instruction::PushReal(value) => format!("PUSH_SCALAR {}", shortest(value)),
            Instruction::PushSingle(value) => format!("PUSH_F32 {}", shortest(value)),
            Instruction::PushInt(value) => format!("PUSH_INT {value}"),
            Instruction::PushArray(position) => format!("PUSH_MATRIX {position}"),
            &Instruction::Input(position) => format!("INPUT {}", self.inputs[position].0),
            &Instruction::Load(slot) => access("LOAD", slot),
            &Instruction::Take(slot) => access("LOAD", slot) + " last",
            &Instruction::Store(slot) => access("STORE", slot),
            &Instruction::Free(slot) => format!("FREE {}", routine.variables[slot].name),
            Instruction::Pop => "POP".into(),
            &Instruction::Real(primitive, _) => arithmetic("SCAL", primitive),
            &Instruction::Int(primitive) => arithmetic("INT", primitive),
            &Instruction::Compare(comparison) => Op::Compare(comparison).name().to_uppercase(),
            Instruction::Select => "SELECT".into(),
            Instruction::Compute(kernel) => computation(kernel),
            Instruction::Record(count) => format!("TAPE_PUSH {count}"),
            Instruction::Replay(layouts) => format!("TAPE_POP {}", layouts.len()),
            Instruction::Print(format, _) => format!("PRINT_VALUE {:?}", label(format)),
            Instruction::Check(trap, _) => format!("CHECK {trap:?}"),
            Instruction::Jump(target) => format!("JUMP L{target}"),
            Instruction::JumpUnless(target) => format!("JUMP_UNLESS L{target}"),
            &Instruction::Close { routine, captured } => {
                format!("CLOSURE {} {captured}", self.routines[routine].label)
            }
            &Instruction::Call { callee, is_tail } => {
                let verb = if is_tail { "TAIL_CALL" } else { "CALL" };
                match callee {
                    Callee::Routine(routine) => format!("{verb}_FUNCTION {}", self.routines[routine].label),
                    Callee::Closure { arguments } => format!("{verb}_CLOSURE {arguments}"),
                }
            }
            Instruction::Return(count) => format!("RETURN {count}"),
            Instruction::Halt => "HALT".into(),
        }
    }
}

/// The fewest digits that give the number back.
fn shortest(value: &dyn fmt::Debug) -> String {
    format!("{value:?}").trim_end_matches(".0").to_lowercase()
}

fn label(format: &Format) -> &str {
    match format.0.first() {
        Some(Piece::Text(text)) => text.trim_end_matches(" = "),
        _ => "",
    }
}

fn arithmetic(kind: &str, primitive: Primitive) -> String {
    let name = primitive.definition().name.to_uppercase();
    match (kind, primitive) {
        ("MAT", Primitive::Multiply) => "ELEMMUL".into(),
        ("SCAL" | "INT", Primitive::Scale) => format!("{kind}MUL"),
        _ => format!("{kind}{name}"),
    }
}

fn computation(kernel: &Kernel) -> String {
    let name = kernel.op.name().to_uppercase();
    let dims = || kernel.results[0].dims.iter().map(|dim| format!(" {dim}")).collect::<String>();
    match &kernel.op {
        &Op::Map(primitive) => match &kernel.results[0] {
            result if !result.dims.is_empty() => arithmetic("MAT", primitive),
            result => arithmetic(if result.element.is_integer() { "INT" } else { "SCAL" }, primitive),
        },
        Op::Convert | Op::Wrap => format!("{name} {}", kernel.results[0].element),
        Op::Arrange(Arrange::Identity) => format!("{name} {}", kernel.results[0].sides.0),
        Op::Arrange(
            Arrange::Zeros | Arrange::Ones | Arrange::Pack | Arrange::Broadcast | Arrange::Reshape,
        )
        | Op::Random(_) => name + &dims(),
        Op::Arrange(Arrange::Concat(axis))
        | Op::Index(Indexing::Gather(axis) | Indexing::Scatter(axis) | Indexing::ScatterAdd(axis))
        | Op::Order(_, axis) => format!("{name} {axis}"),
        Op::Reduce(reduce) if let Some(axis) = reduce.axis => format!("{name} {axis}"),
        Op::Index(Indexing::Read(subscripts) | Indexing::Update(subscripts)) => {
            subscripts.iter().fold(name, |text, subscript| match subscript {
                Subscript::All => text + " all",
                Subscript::At => text + " at",
                Subscript::Slice => text + " slice",
            })
        }
        Op::Linear(Linear::Product(product)) => name + &product_options(product),
        Op::Linear(Linear::Substitute(solve)) if solve.transposed => name + " transposed",
        Op::Linear(Linear::Exact(product)) => name + &product_options(&product.plain()),
        Op::Require(_, subject) => format!("{name} {subject:?}"),
        _ => name,
    }
}

fn product_options(product: &Product) -> String {
    let adds = product.form.accumulate == Accumulate::Add;
    let options = [
        (product.transposed[0], " transpose_left"),
        (product.transposed[1], " transpose_right"),
        (product.weighted, " weighted"),
        (product.addend().is_some(), if adds { " add" } else { " subtract" }),
    ];
    options.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
}

//! A routine that keeps thousands of values alive for long, as the gradient of a very long text does.
//!
//! Cranelift's register allocators take time by their number, times that of the values or of the branches that
//! they outlive. They must live in memory anyway, so they are put there first. If thousands are still alive
//! at once, as when a loop carries them, the single-pass allocator is many times as quick as the usual one.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    Function, Inst, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value, ValueDef, types,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_entity::SecondaryMap;
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module, ModuleError, ModuleReloc};

/// The mean number of live values, and their sum over all instructions, that take the usual allocator about a second.
const MOST_ALIVE: usize = 500;
const MOST_ALIVE_IN_ALL: usize = 20_000_000;
/// In instructions. A value that is needed further from its definition waits in memory.
const LONGEST_WAIT: usize = 200;

pub(crate) fn is_crowded(function: &Function) -> bool {
    let (dfg, layout) = (&function.dfg, &function.layout);
    if dfg.num_values().saturating_mul(dfg.num_insts()) <= MOST_ALIVE_IN_ALL {
        return false;
    }
    let (mut last_seen, mut alive) = (SecondaryMap::<Value, Option<usize>>::new(), 0);
    for (time, inst) in layout.blocks().flat_map(|block| layout.block_insts(block)).enumerate() {
        for value in dfg.inst_values(inst).chain(dfg.inst_results(inst).iter().copied()) {
            alive += time - last_seen[dfg.resolve_aliases(value)].replace(time).unwrap_or(time);
        }
    }
    alive > MOST_ALIVE_IN_ALL.max(MOST_ALIVE * dfg.num_insts())
}

/// Stores each value that has a distant use where it is defined, and loads it at that use.
pub(crate) fn park_waiting_values(function: &mut Function) {
    function.dfg.resolve_all_aliases();
    let layout = &function.layout;
    let in_order: Vec<Inst> = layout.blocks().flat_map(|block| layout.block_insts(block)).collect();
    let mut times = SecondaryMap::<Inst, usize>::new();
    in_order.iter().enumerate().for_each(|(time, &inst)| times[inst] = time);
    let mut followers = SecondaryMap::<Value, Option<Inst>>::new();
    for value in in_order.iter().flat_map(|&inst| function.dfg.inst_values(inst)) {
        followers[value] = match function.dfg.value_def(value) {
            ValueDef::Result(inst, _) => layout.next_inst(inst),
            ValueDef::Param(block, _) => layout.first_inst(block),
            ValueDef::Union(..) => None,
        };
    }
    let (mut slots, mut cursor) = (SecondaryMap::<Value, Option<_>>::new(), FuncCursor::new(function));
    for inst in in_order {
        let mut operands: Vec<Value> = cursor.func.dfg.inst_values(inst).collect();
        for operand in &mut operands {
            let is_distant = |&follower: &Inst| times[follower].abs_diff(times[inst]) > LONGEST_WAIT;
            let Some(follower) = followers[*operand].filter(is_distant) else { continue };
            let ty = cursor.func.dfg.value_type(*operand);
            let slot = *slots[*operand].get_or_insert_with(|| {
                let data =
                    StackSlotData::new(StackSlotKind::ExplicitSlot, ty.bytes(), ty.bytes().ilog2() as u8);
                let slot = cursor.func.create_sized_stack_slot(data);
                cursor.goto_inst(follower);
                let address = cursor.ins().stack_addr(types::I64, slot, 0);
                cursor.ins().store(MemFlagsData::trusted(), *operand, address, 0);
                slot
            });
            cursor.goto_inst(inst);
            let address = cursor.ins().stack_addr(types::I64, slot, 0);
            *operand = cursor.ins().load(ty, MemFlagsData::trusted(), address, 0);
        }
        cursor.func.dfg.overwrite_inst_values(inst, operands.into_iter());
    }
}

/// `target` has the single-pass allocator. The function's frame may take megabytes.
pub(crate) fn define(
    module: &mut JITModule,
    id: FuncId,
    context: &mut Context,
    target: &dyn TargetIsa,
) -> Result<(), Box<ModuleError>> {
    context.compile(target, &mut ControlPlane::default()).map_err(ModuleError::from)?;
    let code = context.compiled_code().expect("it was compiled");
    let relocations =
        code.buffer.relocs().iter().map(|it| ModuleReloc::from_mach_reloc(it, &context.func, id));
    let relocations: Vec<_> = relocations.collect();
    Ok(module.define_function_bytes(id, code.buffer.alignment.into(), code.code_buffer(), &relocations)?)
}

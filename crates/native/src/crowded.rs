//! A routine that keeps thousands of values alive for long, as the gradient of a very long text does.
//!
//! Cranelift's usual register allocator takes time by the square of their number. They must live in
//! memory anyway, so its single-pass allocator, which is many times as quick, loses little.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{Function, Value};
use cranelift_codegen::isa::TargetIsa;
use cranelift_entity::SecondaryMap;
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module, ModuleError, ModuleReloc};

/// The mean number of live values, and their sum over all instructions, that take the usual allocator about a second.
const MOST_ALIVE: usize = 500;
const MOST_ALIVE_IN_ALL: usize = 20_000_000;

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

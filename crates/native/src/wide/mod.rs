//! A small x86-64 emitter for wide blocks, because Cranelift's vectors stop at 128 bits.
//!
//! A block becomes one function, which takes its captures and returns a status. `select` picks
//! instructions over unlimited values, `allocate` gives those registers, and `encode` spells them.

mod allocate;
mod encode;
mod integer;
mod lifetimes;
mod machine;
mod real;
mod select;

use loops::{BlockId, BufferId, Code, Routine, Var};

pub(crate) use encode::CODE_ALIGNMENT;

/// The widest vectors that the emitter can use on this machine, or 0.
pub(crate) fn vector_bytes() -> usize {
    #[cfg(all(target_arch = "x86_64", unix))]
    {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") {
            let has_512 = has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw");
            return if has_512 { 64 } else { 32 };
        }
    }
    0
}

/// What a block is given, each in a place of `CAPTURE_BYTES`: the variables, and then the buffers' starts.
pub(crate) struct Captures {
    pub vars: Vec<Var>,
    pub buffers: Vec<BufferId>,
}

pub(crate) fn emit(code: &Code, routine: &Routine, body: BlockId, captures: &Captures) -> Vec<u8> {
    allocate::assemble(select::select(code, routine, body, captures))
}

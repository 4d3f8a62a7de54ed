//! Loops to machine code, through Cranelift, and through `wide` for the blocks that need wider vectors.
//!
//! Cranelift runs without its optimizer: `loops` has already shared, hoisted and ordered everything,
//! and that order keeps registers from spilling. Generated code returns a status, and leaves its
//! error with `host`.

mod crowded;
mod expression;
mod host;
mod integer;
mod memory;
mod profile;
mod stack;
mod statement;
mod translate;
mod variables;
mod wide;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use host::Run;
use ir::{Fault, Program};
use loops::Code;
use memory::{Frame, Memory, Staging};
use profile::Profiler;
use smallvec::SmallVec;
use stack::{allowance, on_large_stack};
use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::{LazyLock, Mutex};
use syntax::{Diagnostic, Phase, Span};

/// Cranelift has no wider vectors.
const VECTOR_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Gives the bits that the stack machine gives.
    pub exact: bool,
    /// Samples where runs spend their time.
    pub profile: bool,
    /// Keeps generated code to vectors of at most this many bits.
    pub vector_bits: Option<usize>,
}

type Entry = unsafe extern "C" fn(*mut Run) -> u8;

/// Owns the executable memory.
struct Mapping(Option<JITModule>);

// SAFETY: once finalized, the module is touched only to be freed, which takes `&mut`.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: every run borrows the executable that owns this, so none is in progress.
        self.0.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

pub struct Executable {
    entry: Entry,
    /// What it may use of a stack of its own, if that of the thread that runs it may be too small.
    stack_bytes: Option<usize>,
    _mapping: Mapping,
    /// The machine code points into this.
    code: Code,
    input_bytes: Vec<usize>,
    output_bytes: Vec<usize>,
    staging: Staging,
    spare_memory: Mutex<Vec<Memory>>,
    profiler: Option<Profiler>,
}

static TARGET: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| target_with("backtracking"));

fn target_with(register_allocator: &str) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    for (name, value) in [
        ("opt_level", "none"),
        ("regalloc_algorithm", register_allocator),
        ("enable_verifier", verifies),
        ("unwind_info", "false"),
        ("enable_multi_ret_implicit_sret", "true"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        // Tail calls need them.
        ("preserve_frame_pointers", "true"),
    ] {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
}

pub fn compile(program: &Program, options: Options) -> Result<Executable, Box<Diagnostic>> {
    let refusal = |cause: &dyn std::fmt::Debug| {
        let message = format!("cannot generate native code: {cause:?}");
        Box::new(
            Diagnostic::unplaced(Phase::Runtime, message)
                .help("the stack machine runs anywhere: try --engine vm"),
        )
    };
    let target = TARGET.as_ref().map_err(|cause| refusal(cause))?;
    let Options { exact, profile, vector_bits } = options;
    let allowed =
        |bytes: &usize| *bytes <= wide::vector_bytes() && vector_bits.is_none_or(|bits| 8 * bytes <= bits);
    let wide_bytes = [64, 32].into_iter().find(allowed).unwrap_or(0);
    let has_multiply_add = target.has_native_fma();
    let code = loops::lower(
        program,
        loops::Options { vector_bytes: VECTOR_BYTES, wide_bytes, has_multiply_add, exact, profile },
    );
    let profiler = profile.then(Profiler::start);
    let builder = JITBuilder::with_isa(target.clone(), cranelift_module::default_libcall_names());
    let mut mapping = Mapping(None);
    let module = mapping.0.insert(JITModule::new(builder));
    let translate::Defined { entry, is_crowded, call_bytes } =
        translate::define(module, &code).map_err(|cause| refusal(&cause))?;
    let mut input_bytes = vec![0; program.inputs.len()];
    for buffer in code.routines[Code::MAIN].buffers.values() {
        if let loops::Home::Input(position) = buffer.home {
            input_bytes[position] = buffer.bytes;
        }
    }
    Ok(Executable {
        // SAFETY: the program's routine was defined with this signature.
        entry: unsafe { std::mem::transmute::<*const u8, Entry>(entry) },
        stack_bytes: (is_crowded || code.routines.len() > 1).then(|| allowance(call_bytes)),
        _mapping: mapping,
        code,
        input_bytes,
        output_bytes: program.main().results.iter().map(ir::Type::bytes).collect(),
        staging: Staging::of(program),
        spare_memory: Mutex::default(),
        profiler,
    })
}

impl Executable {
    /// Inputs and outputs are dense, row-major and aligned for their elements.
    ///
    /// # Panics
    /// If their sizes are not those that the program was compiled for.
    pub fn run(
        &self,
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
        out: &mut dyn Write,
        interrupt: &AtomicBool,
    ) -> Result<(), Box<Diagnostic>> {
        let suffices = |(input, &bytes): (&&[u8], &usize)| input.len() >= bytes;
        assert!(inputs.len() == self.input_bytes.len() && inputs.iter().zip(&self.input_bytes).all(suffices));
        assert!(outputs.iter().map(|output| output.len()).eq(self.output_bytes.iter().copied()));
        let mut memory = self.memory()?;
        let (mut sources, mut targets) = (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 8]>::new());
        inputs.iter().for_each(|input| sources.push(input.as_ptr()));
        outputs.iter_mut().for_each(|output| targets.push(output.as_mut_ptr()));
        let mut words = vec![0u64; if self.code.has_memory { ir::ops::Memory::WORDS } else { 0 }];
        self.staging.redirect(&mut memory, &mut targets);
        targets.push(words.as_mut_ptr().cast());
        let mut run = Run {
            inputs: sources.as_ptr(),
            outputs: targets.as_ptr(),
            frame: memory.main.as_mut().map_or(std::ptr::null_mut(), Frame::start),
            interrupt,
            stack_limit: 0,
            mark: self.profiler.as_ref().map_or(std::ptr::null(), |profiler| profiler.mark()),
            memory,
            out,
            strings: &self.code.strings,
        };
        let mut enter = |stack_bytes: usize| {
            run.limit_stack(stack_bytes);
            // SAFETY: the sizes were checked above, and everything that the code points to outlives the call.
            unsafe { (self.entry)(&raw mut run) }
        };
        let status = match self.stack_bytes {
            Some(bytes) => on_large_stack(|| enter(bytes)),
            None => enter(0),
        };
        self.profiler.iter().for_each(Profiler::pause);
        if status != 0 {
            return Err(host::take_error());
        }
        self.staging.deliver(&mut run.memory, outputs);
        run.memory.clear();
        if let Ok(mut spare) = self.spare_memory.lock() {
            spare.push(run.memory);
        }
        Ok(())
    }

    fn memory(&self) -> Result<Memory, Box<Diagnostic>> {
        if let Some(spare) = self.spare_memory.lock().ok().and_then(|mut spare| spare.pop()) {
            return Ok(spare);
        }
        let main = &self.code.routines[Code::MAIN];
        let frame = main.frame_site.filter(|_| !translate::has_frame_on_stack(main)).map(|site| {
            Frame::new(main.frame_bytes)
                .map_err(|refused| Box::new(Fault::from(refused).at(self.code.sites[site].span)))
        });
        let staged = self.staging.frame().map_err(|refused| Fault::from(refused).at(Span::default()))?;
        Ok(Memory { main: frame.transpose()?, staged, ..Memory::default() })
    }

    /// The seconds that runs have spent in each expression since the last call.
    pub fn take_profile(&self) -> Vec<(Span, f64)> {
        let samples = self.profiler.iter().flat_map(Profiler::take);
        samples.map(|(site, seconds)| (self.code.sites[site].span, seconds)).collect()
    }
}

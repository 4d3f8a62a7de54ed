//! One Cranelift function for each routine, and for each parallel body: signatures, frames and variables.

use crate::crowded;
use crate::host::{self, Run};
use crate::variables::Variables;
use cranelift_codegen::ir::types::{F32, F64, I8, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, InstBuilder, MemFlagsData, SigRef, Signature, StackSlot, StackSlotData, StackSlotKind,
    Type, Value,
};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module, ModuleError};
use ir::Element;
use loops::{
    Address, BlockId, BufferId, Code, FRAME_ALIGNMENT, Home, Operand, Routine, RoutineId, SiteId, Stmt, Var,
    VarData, VarKind,
};
use std::collections::BTreeSet;
use std::mem::offset_of;

/// Larger frames are on the heap, so that the stack holds 100,000 calls of any routine.
const STACK_FRAME_BYTES: usize = 4096;
/// The room for each value that a parallel body captures.
pub(crate) const CAPTURE_BYTES: usize = 16;

pub(crate) fn has_frame_on_stack(routine: &Routine) -> bool {
    routine.frame_bytes <= STACK_FRAME_BYTES
}

/// Memory is always in range, but vectors need not be aligned.
pub(crate) fn memory() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

pub(crate) fn scalar_type(element: Element) -> Type {
    match element {
        Element::F64 => F64,
        Element::F32 => F32,
        Element::Bool => I8,
        _ => I64,
    }
}

pub(crate) fn type_of(VarData { element, lanes, .. }: VarData) -> Type {
    let lane = match element {
        Element::Bool if lanes > 1 => Type::int_with_byte_size((crate::VECTOR_BYTES / lanes) as u16),
        _ => Some(scalar_type(element)),
    };
    lane.and_then(|lane| if lanes > 1 { lane.by(lanes as u32) } else { Some(lane) }).expect("a vector type")
}

fn signature(
    convention: CallConv,
    params: impl Iterator<Item = Type>,
    results: impl Iterator<Item = Type>,
) -> Signature {
    Signature {
        params: params.map(AbiParam::new).collect(),
        returns: results.map(AbiParam::new).collect(),
        call_conv: convention,
    }
}

/// A routine takes the run first, and returns a status first.
pub(crate) fn routine_signature(
    params: impl Iterator<Item = Type>,
    results: impl Iterator<Item = Type>,
) -> Signature {
    signature(CallConv::Tail, [I64].into_iter().chain(params), [I8].into_iter().chain(results))
}

/// A parallel body, to be defined after the function that it is written in.
pub(crate) struct Outlined {
    pub id: FuncId,
    pub index: Var,
    pub body: BlockId,
    /// They follow the run and the frame, and precede the starts of the exchanged buffers.
    pub captures: Vec<Var>,
}

pub(crate) struct Defined {
    pub entry: *const u8,
    /// Whether the program's own routine is.
    pub is_crowded: bool,
    /// The most stack that one call of any other routine takes.
    pub call_bytes: usize,
}

pub(crate) fn define(module: &mut JITModule, code: &Code) -> Result<Defined, Box<ModuleError>> {
    let host = module.isa().default_call_conv();
    let mut functions = PrimaryMap::new();
    for (id, routine) in &code.routines {
        let params = routine.params.iter().map(|&param| type_of(routine.vars[param]));
        let signature = routine_signature(params, routine.results.iter().copied().map(scalar_type));
        let signature = if id == Code::MAIN { Signature { call_conv: host, ..signature } } else { signature };
        functions.push(module.declare_anonymous_function(&signature)?);
    }
    let (mut context, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
    let (mut is_crowded, mut call_bytes) = (false, 0);
    for (id, routine) in &code.routines {
        let mut waiting: Vec<Option<Outlined>> = vec![None];
        while let Some(part) = waiting.pop() {
            let function = part.as_ref().map_or(functions[id], |part| part.id);
            context.func.signature = module.declarations().get_function_decl(function).signature.clone();
            let builder = FunctionBuilder::new(&mut context.func, &mut scratch);
            let mut translator = Translator::new(builder, module, code, routine, &functions);
            match &part {
                Some(part) => translator.parallel_body(part),
                None => translator.routine(id == Code::MAIN),
            }
            let emitted = std::mem::take(&mut translator.emitted);
            waiting.extend(translator.finish().into_iter().map(Some));
            for (id, bytes) in emitted {
                module.define_function_bytes(id, crate::wide::CODE_ALIGNMENT as u64, &bytes, &[])?;
            }
            // Only the program's own routine is sure to have room on the stack.
            let was_crowded = function == functions[Code::MAIN] && crowded::is_crowded(&context.func);
            if was_crowded {
                crowded::park_waiting_values(&mut context.func);
                is_crowded = true;
            }
            if was_crowded
                && crowded::is_crowded(&context.func)
                && let Ok(target) = crate::target_with("single_pass")
            {
                crowded::define(module, function, &mut context, &*target)?;
            } else {
                module.define_function(function, &mut context)?;
            }
            let layout = context.compiled_code().and_then(|code| code.buffer.frame_layout());
            if let Some(layout) = layout.filter(|_| id != Code::MAIN) {
                let return_address_and_frame_pointer = 2 * size_of::<usize>();
                call_bytes =
                    call_bytes.max(layout.frame_to_fp_offset as usize + return_address_and_frame_pointer);
            }
            module.clear_context(&mut context);
        }
    }
    module.finalize_definitions()?;
    Ok(Defined { entry: module.get_finalized_function(functions[Code::MAIN]), is_crowded, call_bytes })
}

pub(crate) struct Translator<'a> {
    pub builder: FunctionBuilder<'a>,
    pub module: &'a mut JITModule,
    pub code: &'a Code,
    pub routine: &'a Routine,
    pub functions: &'a PrimaryMap<RoutineId, FuncId>,
    pub run: Value,
    /// Where control goes when something has failed and left its error.
    pub failure: Block,
    /// For each enclosing loop, its body, its first block and the block after it, once something breaks.
    pub loops: Vec<(BlockId, Block, Option<Block>)>,
    pub outlined: Vec<Outlined>,
    /// The machine code of its wide blocks.
    pub emitted: Vec<(FuncId, Vec<u8>)>,
    pub has_heap_frame: bool,
    frame: Option<Frame>,
    fixed: SecondaryMap<Var, Option<Value>>,
    pub mutable: Variables,
    bases: SecondaryMap<BufferId, Option<Frame>>,
    host_signatures: Vec<(Signature, SigRef)>,
    /// For what one call to the host takes by reference.
    scratch: Option<StackSlot>,
}

#[derive(Clone, Copy)]
enum Frame {
    Stack(StackSlot),
    Pointer(Value),
    Changing(Variable),
}

impl<'a> Translator<'a> {
    fn new(
        mut builder: FunctionBuilder<'a>,
        module: &'a mut JITModule,
        code: &'a Code,
        routine: &'a Routine,
        functions: &'a PrimaryMap<RoutineId, FuncId>,
    ) -> Self {
        let (entry, failure) = (builder.create_block(), builder.create_block());
        builder.set_cold_block(failure);
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        let run = builder.block_params(entry)[0];
        let (loops, outlined, emitted, fixed, mutable, bases, host_signatures) = Default::default();
        let (frame, scratch, has_heap_frame) = (None, None, false);
        Translator {
            builder,
            module,
            code,
            routine,
            functions,
            run,
            failure,
            loops,
            outlined,
            emitted,
            has_heap_frame,
            frame,
            fixed,
            mutable,
            bases,
            host_signatures,
            scratch,
        }
    }

    fn params(&self) -> Vec<Value> {
        self.builder.block_params(self.builder.current_block().expect("the entry is open")).to_vec()
    }

    fn routine(&mut self, is_main: bool) {
        let routine = self.routine;
        self.mutable = Variables::of(routine, Routine::BODY);
        self.params()
            .into_iter()
            .skip(1)
            .zip(&routine.params)
            .for_each(|(value, &param)| self.set(param, value));
        self.frame = routine.frame_site.map(|site| match (has_frame_on_stack(routine), is_main) {
            (true, _) => Frame::Stack(self.stack_slot(routine.frame_bytes + FRAME_ALIGNMENT)),
            (false, true) => Frame::Pointer(self.run_field(offset_of!(Run, frame))),
            (false, false) => {
                let args = [self.run, self.site(site), self.int(routine.frame_bytes)];
                self.has_heap_frame = true;
                Frame::Pointer(self.memory_from_host(host::enter_frame as *const u8, &args))
            }
        });
        if let Some(Frame::Stack(slot)) = self.frame.filter(|_| routine.frame_bytes > 4 * FRAME_ALIGNMENT) {
            self.frame = Some(Frame::Pointer(self.aligned_start(slot)));
        }
        for buffer in self.exchanged(Routine::BODY) {
            let (variable, start) = (self.builder.declare_var(I64), self.address_of(Address::start(buffer)));
            self.builder.def_var(variable, start);
            self.bases[buffer] = Some(Frame::Changing(variable));
        }
        self.find_bases(Routine::BODY);
        if self.block(Routine::BODY) {
            self.builder.ins().jump(self.failure, &[]);
        }
    }

    /// The stack is aligned only for Cranelift's own vectors, so the slot must have room to spare.
    fn aligned_start(&mut self, slot: StackSlot) -> Value {
        let start = self.builder.ins().stack_addr(I64, slot, FRAME_ALIGNMENT as i32 - 1);
        let mask = self.builder.ins().iconst(I64, -(FRAME_ALIGNMENT as i64));
        self.builder.ins().band(start, mask)
    }

    fn parallel_body(&mut self, part: &Outlined) {
        let [captures, index] = self.params()[..] else {
            unreachable!("a body takes its captures and an index")
        };
        self.mutable = Variables::of(self.routine, part.body);
        let exchanged = self.exchanged(part.body);
        let mut load = |ty: Type, at: usize| {
            self.builder.ins().load(ty, memory(), captures, (at * CAPTURE_BYTES) as i32)
        };
        let (run, frame) = (load(I64, 0), load(I64, 1));
        let values: Vec<Value> = part
            .captures
            .iter()
            .zip(2..)
            .map(|(&var, at)| load(type_of(self.routine.vars[var]), at))
            .collect();
        for (buffer, at) in exchanged.into_iter().zip(2 + values.len()..) {
            self.bases[buffer] = Some(Frame::Pointer(load(I64, at)));
        }
        (self.run, self.frame) = (run, Some(Frame::Pointer(frame)));
        part.captures.iter().zip(values).for_each(|(&var, value)| self.set(var, value));
        self.set(part.index, index);
        self.find_bases(part.body);
        if self.block(part.body) {
            let success = self.builder.ins().iconst(I8, 0);
            self.builder.ins().return_(&[success]);
        }
    }

    fn finish(mut self) -> Vec<Outlined> {
        self.builder.switch_to_block(self.failure);
        self.builder.seal_block(self.failure);
        let types: Vec<Type> =
            self.builder.func.signature.returns.iter().map(|result| result.value_type).collect();
        let results: Vec<Value> = types.into_iter().map(|ty| self.constant(ty, 1)).collect();
        self.builder.ins().return_(&results);
        self.builder.finalize(self.module.target_config());
        self.outlined
    }

    /// The buffers that a block uses.
    pub fn buffers(&self, block: BlockId) -> Vec<BufferId> {
        let mut used = BTreeSet::new();
        self.routine.walk(block, &mut |stmt| {
            stmt.operands(&mut |operand| {
                _ = matches!(operand, Operand::Address(at) if used.insert(at.buffer))
            });
        });
        used.into_iter().collect()
    }

    pub fn exchanged(&self, block: BlockId) -> Vec<BufferId> {
        self.buffers(block).into_iter().filter(|&buffer| self.routine.is_exchanged(buffer)).collect()
    }

    pub fn exchange(&mut self, buffers: [BufferId; 2]) {
        let starts = buffers.map(|buffer| self.address_of(Address::start(buffer)));
        for (buffer, start) in buffers.into_iter().zip(starts.into_iter().rev()) {
            let Some(Frame::Changing(variable)) = self.bases[buffer] else {
                unreachable!("no task exchanges buffers")
            };
            self.builder.def_var(variable, start);
        }
    }

    /// Finds the start of each buffer under a block here, where it is visible to all the code.
    fn find_bases(&mut self, block: BlockId) {
        let routine = self.routine;
        for buffer in self.buffers(block) {
            let (list, position) = match routine.buffers[buffer].home {
                Home::Input(position) => (offset_of!(Run, inputs), position),
                Home::Output(position) => (offset_of!(Run, outputs), position),
                _ => continue,
            };
            let list = self.run_field(list);
            self.bases[buffer] =
                Some(Frame::Pointer(self.builder.ins().load(I64, memory(), list, 8 * position as i32)));
        }
    }

    /// The variables that a block reads but does not set.
    pub fn captures(&self, index: Option<Var>, body: BlockId) -> Vec<Var> {
        let (mut read, mut own) = (BTreeSet::new(), BTreeSet::from_iter(index));
        self.routine.walk(body, &mut |stmt| {
            if let Stmt::Set(var, _) | Stmt::Checked { result: var, .. } | Stmt::Count { index: var, .. } =
                *stmt
            {
                own.insert(var);
            }
            stmt.operands(&mut |operand| match operand {
                Operand::Var(var) => _ = read.insert(var),
                Operand::Address(at) => {
                    let start = if let Home::At(start) = self.routine.buffers[at.buffer].home {
                        Some(start)
                    } else {
                        None
                    };
                    read.extend([start, at.pointer, at.index].into_iter().flatten());
                }
            });
        });
        read.into_iter()
            .filter(|&var| !own.contains(&var) && self.routine.vars[var].kind == VarKind::Fixed)
            .collect()
    }

    pub fn stack_slot(&mut self, bytes: usize) -> StackSlot {
        self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 4))
    }

    /// Stores values at even steps for a call to the host, and returns where.
    pub fn by_reference(&mut self, values: &[Value], step: usize) -> Value {
        let slot = self.scratch.unwrap_or_else(|| self.stack_slot(0));
        let size = &mut self.builder.func.sized_stack_slots[slot].size;
        (*size, self.scratch) = ((*size).max((values.len().max(1) * step) as u32), Some(slot));
        let start = self.builder.ins().stack_addr(I64, slot, 0);
        for (position, &value) in values.iter().enumerate() {
            self.builder.ins().store(memory(), value, start, (position * step) as i32);
        }
        start
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match ty {
            F64 => self.builder.ins().f64const(f64::from_bits(bits)),
            F32 => self.builder.ins().f32const(f32::from_bits(bits as u32)),
            _ => self.builder.ins().iconst(ty, bits as i64),
        }
    }

    pub fn int(&mut self, number: usize) -> Value {
        self.constant(I64, number as u64)
    }

    pub fn pointer_to<T>(&mut self, target: *const T) -> Value {
        self.int(target.expose_provenance())
    }

    pub fn site(&mut self, site: SiteId) -> Value {
        self.pointer_to(&raw const self.code.sites[site])
    }

    pub fn run_field(&mut self, offset: usize) -> Value {
        self.builder.ins().load(I64, memory(), self.run, offset as i32)
    }

    fn variable(&mut self, var: Var) -> Variable {
        self.mutable.get(var, type_of(self.routine.vars[var]), &mut self.builder)
    }

    /// A constant is made again at each use, so that it holds no register between them.
    pub fn get(&mut self, var: Var) -> Value {
        match self.routine.vars[var].kind {
            VarKind::Constant(bits) => self.constant(type_of(self.routine.vars[var]), bits),
            VarKind::Fixed => self.fixed[var].expect("it is set before its uses"),
            VarKind::Mutable => {
                let variable = self.variable(var);
                self.builder.use_var(variable)
            }
        }
    }

    pub fn set(&mut self, var: Var, value: Value) {
        if self.routine.vars[var].kind == VarKind::Mutable {
            let variable = self.variable(var);
            self.builder.def_var(variable, value);
        } else {
            self.fixed[var] = Some(value);
        }
    }

    fn start(&mut self, frame: Frame) -> Value {
        match frame {
            Frame::Stack(slot) => self.builder.ins().stack_addr(I64, slot, 0),
            Frame::Pointer(pointer) => pointer,
            Frame::Changing(variable) => self.builder.use_var(variable),
        }
    }

    pub fn frame_start(&mut self) -> Value {
        match self.frame {
            Some(frame) => self.start(frame),
            None => self.int(0),
        }
    }

    /// A pointer, and an offset that fits an instruction.
    pub fn address(&mut self, at: Address) -> (Value, i32) {
        let buffer = &self.routine.buffers[at.buffer];
        let (mut pointer, within) = match (at.pointer, &buffer.home) {
            (Some(pointer), _) | (None, &Home::At(pointer)) => (self.get(pointer), 0),
            (None, Home::Frame(_)) if let Some(base) = self.bases[at.buffer] => (self.start(base), 0),
            (None, &Home::Frame(offset)) => (self.frame_start(), offset as i64),
            (None, Home::Constant(array)) => (self.pointer_to(array.bytes().as_ptr()), 0),
            (None, _) => {
                let base = self.bases[at.buffer]
                    .unwrap_or_else(|| Frame::Stack(self.stack_slot(buffer.bytes + FRAME_ALIGNMENT)));
                match *self.bases[at.buffer].insert(base) {
                    Frame::Stack(slot) => (self.aligned_start(slot), 0),
                    known => (self.start(known), 0),
                }
            }
        };
        if let Some(index) = at.index {
            let index = self.get(index);
            pointer = self.builder.ins().iadd(pointer, index);
        }
        let offset = at.offset.wrapping_add(within);
        i32::try_from(offset).map_or_else(|_| (self.plus(pointer, offset), 0), |offset| (pointer, offset))
    }

    pub fn plus(&mut self, value: Value, amount: i64) -> Value {
        let amount = (amount != 0).then(|| self.builder.ins().iconst(I64, amount));
        amount.map_or(value, |amount| self.builder.ins().iadd(value, amount))
    }

    pub fn address_of(&mut self, at: Address) -> Value {
        let (pointer, offset) = self.address(at);
        self.plus(pointer, offset.into())
    }

    pub fn host_signature(&self, params: impl Iterator<Item = Type>, result: Option<Type>) -> Signature {
        signature(self.module.isa().default_call_conv(), params, result.into_iter())
    }

    /// Calls an `extern "C"` function.
    pub fn call_host(&mut self, function: *const u8, args: &[Value], result: Option<Type>) -> Option<Value> {
        let signature =
            self.host_signature(args.iter().map(|&arg| self.builder.func.dfg.value_type(arg)), result);
        let known =
            self.host_signatures.iter().find(|(known, _)| *known == signature).map(|&(_, known)| known);
        let imported = known.unwrap_or_else(|| {
            let imported = self.builder.import_signature(signature.clone());
            self.host_signatures.push((signature, imported));
            imported
        });
        let function = self.pointer_to(function);
        let call = self.builder.ins().call_indirect(imported, function, args);
        self.builder.inst_results(call).first().copied()
    }

    /// Calls a function of the host that returns a status.
    pub fn try_host(&mut self, function: *const u8, args: &[Value]) {
        let status = self.call_host(function, args, Some(I8)).expect("a status");
        self.leave_if(status, true, self.failure);
    }

    pub fn memory_from_host(&mut self, function: *const u8, args: &[Value]) -> Value {
        let pointer = self.call_host(function, args, Some(I64)).expect("a pointer");
        self.leave_if(pointer, false, self.failure);
        pointer
    }

    /// Goes to `target` if the condition's truth is `truth`, and else on to a new block.
    pub fn leave_if(&mut self, condition: Value, truth: bool, target: Block) {
        let next = self.builder.create_block();
        let (then, otherwise) = if truth { (target, next) } else { (next, target) };
        self.builder.ins().brif(condition, then, &[], otherwise, &[]);
        self.enter(next);
    }

    /// Starts a block whose every way in is known.
    pub fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    /// If the condition holds, runs `report`, which leaves an error, and fails.
    pub fn fail_if(&mut self, condition: Value, report: impl FnOnce(&mut Self)) {
        let [cold, next] = [(); 2].map(|()| self.builder.create_block());
        self.builder.set_cold_block(cold);
        self.builder.ins().brif(condition, cold, &[], next, &[]);
        self.enter(cold);
        report(self);
        self.builder.ins().jump(self.failure, &[]);
        self.enter(next);
    }
}

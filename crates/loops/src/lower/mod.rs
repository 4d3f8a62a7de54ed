//! One walk over a function's IR, which writes its routine.

mod arrays;
mod build;
mod calls;
mod cells;
mod control;
mod factor;
mod held;
mod nest;
mod product;
mod records;
mod reduce;
mod row;
mod scalar;
mod solve;
mod tasks;
mod wide;

pub(crate) use scalar::is_one_instruction;

use crate::code::{Address, BufferId, Code, Home, Routine, Site, SiteId, Stmt, Task};
use crate::survey::Survey;
use crate::writer::Writer;
use crate::{Options, bands, eager, frame, halo, siblings, sides, split};
use cranelift_entity::SecondaryMap;
use held::{Held, Slot};
use ir::ops::Linear;
use ir::{Function, FunctionId, Instr, InstrId, Kernel, Layout, Liveness, Op, Program, Type, Value};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use syntax::Span;

pub fn lower(program: &Program, options: Options) -> Code {
    let mut code =
        Code { strings: program.strings.clone(), wide_bytes: options.wide_bytes, ..Code::default() };
    // A function's routine has its number; the routines that enter closures come after them all.
    program.functions.keys().for_each(|_| _ = code.routines.push(Routine::default()));
    for (id, function) in &program.functions {
        let (mut function, mut bands) = (Cow::Borrowed(function), FxHashMap::default());
        if !options.exact {
            if options.wide_bytes > 0 {
                split::split_loops(&mut function);
            }
            // Exported code has no threads, and its flash is dearer than its cache.
            if options.vector_bytes > 0 {
                sides::widen_all(&mut function);
            }
            if options.vector_bytes > 0 && bands::has_tall_arrays(&function) {
                let stencils = halo::form(function.to_mut());
                bands = bands::form(function.to_mut(), stencils);
            }
            eager::advance_all(&mut function);
            siblings::gather_all(&mut function);
        }
        let function = &*function;
        let survey = Survey::of(function, options);
        let is_deferred =
            |instr: &Instr| instr.op.is_alias() || instr.results.iter().any(|&it| survey.is_deferred(it));
        let liveness =
            Liveness::analyze(&function.region, &|value, visit| survey.roots(value, visit), &is_deferred);
        let mut lowering = Lowering {
            program,
            function,
            options,
            bands: &bands,
            survey: &survey,
            liveness: &liveness,
            code: &mut code,
            out: Writer::new(options.vector_bytes),
            held: SecondaryMap::new(),
            loops: Vec::new(),
            carried_forms: FxHashMap::default(),
            shared: SecondaryMap::new(),
            destinations: Vec::new(),
            memory: None,
            band: None,
            repeated_lane_index: None,
            repeats: usize::from(id != Program::MAIN),
            is_main: id == Program::MAIN,
            span: Span::default(),
        };
        lowering.routine();
        let mut routine = lowering.out.routine;
        let largest = frame::lay_out(&mut routine, &lowering.shared);
        routine.frame_site = largest.map(|span| code.sites.push(Site { span, task: Task::Place }));
        code.routines[routine_of(id)] = routine;
    }
    code
}

fn routine_of(function: FunctionId) -> crate::RoutineId {
    crate::RoutineId::from_u32(function.as_u32())
}

struct Lowering<'a> {
    program: &'a Program,
    function: &'a Function,
    options: Options,
    bands: &'a bands::Formed,
    survey: &'a Survey,
    liveness: &'a Liveness,
    code: &'a mut Code,
    out: Writer,
    held: SecondaryMap<Value, Slot>,
    loops: Vec<control::OpenLoop<'a>>,
    /// How each loop carries its values, as far as earlier tries have shown.
    carried_forms: FxHashMap<InstrId, Vec<control::Form>>,
    /// The buffer whose memory a buffer uses, to save copying one to the other.
    shared: SecondaryMap<BufferId, Option<BufferId>>,
    /// Where the function's array results go.
    destinations: Vec<Option<Address>>,
    /// The stack machine's memory, once the routine uses it.
    memory: Option<BufferId>,
    /// The band of rows being written, as its height and that of the whole arrays.
    band: Option<[usize; 2]>,
    /// The index that runs along the lanes of a build, if outer axes make it run again and again.
    repeated_lane_index: Option<Value>,
    /// The loops and calls around the code being written.
    repeats: usize,
    is_main: bool,
    span: Span,
}

impl<'a> Lowering<'a> {
    fn ty(&self, value: Value) -> &'a Type {
        &self.function.values[value]
    }

    fn site(&mut self, task: Task) -> SiteId {
        self.code.sites.push(Site { span: self.span, task })
    }

    fn body(&mut self, body: &'a [Instr]) {
        let mut runs = siblings::runs(body, &self.function.values, self.options.exact).peekable();
        while let Some(run) = runs.next() {
            let [instr] = run else {
                self.totals(run);
                continue;
            };
            match runs.next_if(|next| self.is_built_in_place(instr, &next[0])) {
                Some(update) => self.build_in_place(instr, &update[0]),
                None => self.instr(instr),
            }
        }
    }

    fn instr(&mut self, instr: &'a Instr) {
        if instr.op.is_alias() {
            return;
        }
        self.start(instr);
        let held = match &instr.op {
            Op::If | Op::Recording => return self.branch(instr),
            Op::Tape(op) => return self.tape(*op, instr),
            Op::Memory(_) => return self.memory(instr),
            Op::For | Op::Loop if self.repeat_widely(instr) => return,
            Op::For | Op::Loop => return self.repeat(instr),
            Op::Call(_) | Op::CallClosure => return self.call(instr, false),
            Op::Check(trap) => return self.check(trap, instr),
            Op::Require(fact, _) => return self.require(*fact, instr),
            Op::Print(format) => {
                let layouts = instr.args.iter().map(|&arg| Layout::of(self.ty(arg))).collect();
                let addresses = instr.args.iter().map(|&arg| self.dense(arg)).collect();
                let site = self.site(Task::Print(format.clone(), layouts));
                return self.out.push(Stmt::Run(site, addresses));
            }
            Op::Build if let Some(bands) = self.bands.get(&instr.id) => return self.in_bands(instr, bands),
            Op::Build => Some(self.build(instr)),
            Op::Closure(function) => Some(self.closure(*function, instr)),
            Op::Constant(array) => Some(self.constant(array, self.ty(instr.result()))),
            Op::Size(dim) => Some(Held::scalar(self.out.int(dim.known().expect("sizes are bound")))),
            Op::Input(position) => {
                let ty = self.ty(instr.result());
                let buffer = self.out.buffer(Home::Input(*position), ty.bytes(), instr.span);
                Some(self.in_memory(buffer, ty))
            }
            Op::Reduce(reduce) => self.reduce(*reduce, instr),
            Op::Linear(_) if self.options.exact => None,
            Op::Linear(Linear::Product(product)) => self.product(*product, instr),
            Op::Linear(op) => self.small_factorization(*op, instr),
            _ => self.on_cells(instr).or_else(|| self.on_arrays(instr)),
        };
        match held {
            Some(held) => self.define(instr.result(), held),
            None => self.kernel(instr),
        }
    }

    fn start(&mut self, instr: &Instr) {
        self.span = instr.span;
        self.out.forget_loads();
        let is_free = matches!(instr.op, Op::Constant(_) | Op::Input(_));
        if self.options.profile
            && !self.out.is_wide()
            && !is_free
            && !instr.results.iter().any(|&result| self.survey.is_deferred(result))
        {
            let site = self.site(Task::Place);
            self.out.push(Stmt::Mark(site));
        }
    }

    /// Runs the operation as the stack machine does, on operands in memory.
    fn kernel(&mut self, instr: &Instr) {
        let overwritten = instr.op.overwrites();
        let target = overwritten.map(|position| self.writable(instr, position));
        let buffers: Vec<_> =
            instr.results.iter().map(|&it| target.unwrap_or_else(|| self.allocate(self.ty(it)))).collect();
        let operands = instr.args.iter().enumerate().map(|(position, &arg)| {
            if overwritten == Some(position) { Address::start(buffers[0]) } else { self.dense(arg) }
        });
        let addresses = operands.chain(buffers.iter().map(|&buffer| Address::start(buffer))).collect();
        let site = self.site(Task::Kernel(Box::new(Kernel::new(instr, &self.function.values))));
        self.out.push(Stmt::Run(site, addresses));
        for (&result, buffer) in instr.results.iter().zip(buffers) {
            let held = self.in_memory(buffer, self.ty(result));
            self.define(result, held);
        }
    }
}

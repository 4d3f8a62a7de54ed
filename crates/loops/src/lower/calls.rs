//! Routines, calls and closures.
//!
//! A scalar is passed and returned by value. An array is lent by a pointer, and returned through one
//! that follows the arguments. A closure points to the routine that enters it, then to its signature and its captures.

use super::records::WORD;
use super::{Held, Lowering, routine_of};
use crate::code::{Address, Arena, BufferId, Callee, Expr, Home, Operand, Stmt, Task, Var, VarKind};
use crate::pull::View;
use crate::writer::Writer;
use ir::{Comparison, Element, FunctionId, Instr, Op, Trap, Type, Value};

fn parameter(out: &mut Writer, ty: &Type) -> Var {
    let var = out.var(if ty.is_scalar() { ty.element } else { Element::Int }, 1, VarKind::Fixed);
    out.routine.params.push(var);
    var
}

fn scalar_results(results: &[Type]) -> Vec<Element> {
    results.iter().filter(|ty| ty.is_scalar()).map(|ty| ty.element).collect()
}

impl<'a> Lowering<'a> {
    pub(super) fn routine(&mut self) {
        let function = self.function;
        for &param in &function.region.params {
            let ty = self.ty(param);
            let var = parameter(&mut self.out, ty);
            let held =
                if ty.is_scalar() { Held::scalar(var) } else { Held::Stored(self.lent(var, ty.bytes())) };
            self.define(param, held);
        }
        for (position, ty) in function.results.iter().enumerate() {
            let home = match self.is_main {
                true => Some(Home::Output(position)),
                false => (!ty.is_scalar()).then(|| Home::At(parameter(&mut self.out, ty))),
            };
            let buffer = home.map(|home| self.out.buffer(home, ty.bytes(), self.span));
            self.destinations.push(buffer.map(Address::start));
        }
        self.out.routine.results = if self.is_main { Vec::new() } else { scalar_results(&function.results) };
        self.returning(&function.region);
    }

    pub(super) fn lent(&mut self, pointer: Var, bytes: usize) -> BufferId {
        self.out.buffer(Home::At(pointer), bytes, self.span)
    }

    pub(super) fn give_back(&mut self, values: &[Value]) {
        self.out.forget_loads();
        let mut scalars = Vec::new();
        for (position, &value) in values.iter().enumerate() {
            let ty = self.ty(value);
            match (self.destinations[position], self.own_buffer(value)) {
                // The program computes an output in the caller's memory from the start.
                (_, Some(buffer))
                    if self.is_main && self.out.depth() == 0 && !self.out.routine.is_exchanged(buffer) =>
                {
                    self.out.routine.buffers[buffer].home = Home::Output(position);
                }
                (Some(at), _) => self.write(value, View::dense(at, &ty.shape.sizes(), ty.element)),
                (None, _) => scalars.push(self.scalar(value)),
            }
        }
        self.out.push(Stmt::Return(scalars));
    }

    /// `is_last` says that the function returns just what the call does.
    pub(super) fn call(&mut self, instr: &Instr, is_last: bool) {
        let operand = |lowering: &mut Self, arg: Value| match lowering.ty(arg).is_scalar() {
            true => Operand::Var(lowering.scalar(arg)),
            false => Operand::Address(lowering.dense(arg)),
        };
        let mut args: Vec<Operand> = instr.args.iter().map(|&arg| operand(self, arg)).collect();
        let callee = match instr.op {
            Op::Call(function) => Callee::Direct(routine_of(function)),
            _ => {
                let record = self.scalar(instr.args[0]);
                let is_made = self.compare_with(Comparison::NotEqual, record, 0.0);
                self.fail_unless(is_made, Trap::wrong_closure(), &[]);
                let record = Address::start(self.lent(record, 2 * WORD));
                let types = instr.closure_signature(&self.function.values);
                let (wanted, found) =
                    (self.signature(types), self.out.fresh(Element::Int, 1, Expr::Load(record.plus(WORD))));
                let fits = self.out.compare(Comparison::Equal, found, wanted);
                self.fail_unless(fits, Trap::wrong_closure(), &[]);
                Callee::Indirect(self.out.fresh(Element::Int, 1, Expr::Load(record)))
            }
        };
        let site = self.site(Task::Trap(Trap::Recursion));
        let is_in_frame = |arg: &Operand| matches!(arg, Operand::Address(at) if matches!(self.out.routine.buffers[at.buffer].home, Home::Frame(_)));
        if is_last && !args.iter().any(is_in_frame) {
            args.extend(self.destinations.iter().flatten().copied().map(Operand::Address));
            return self.out.push(Stmt::Call { callee, args, results: None, site });
        }
        let mut results = Vec::new();
        for &result in &instr.results {
            let ty = self.ty(result);
            let held = if ty.is_scalar() {
                results.push(self.out.var(ty.element, 1, VarKind::Fixed));
                Held::scalar(results[results.len() - 1])
            } else {
                let buffer = self.allocate(ty);
                args.push(Operand::Address(Address::start(buffer)));
                Held::Stored(buffer)
            };
            self.define(result, held);
        }
        self.out.push(Stmt::Call { callee, args, results: Some(results), site });
        if is_last {
            self.give_back(&instr.results);
        }
    }

    pub(super) fn closure(&mut self, function: FunctionId, instr: &Instr) -> Held {
        let site = self.site(Task::Trap(Trap::Recursion));
        let entry = self.entry(function, &self.record_layout(2, &instr.args).0, site);
        let entry = self.code.routines.push(entry);
        let entry = self.out.fresh(Element::Int, 1, Expr::Routine(entry));
        let signature = self.signature(self.program.functions[function].signature(instr.args.len()));
        self.record(Arena::Closures, &[entry, signature], &instr.args, Element::Closure)
    }

    /// The IR does not type closures, so a call checks this number.
    fn signature(&mut self, types: [Vec<Type>; 2]) -> Var {
        let known = &mut self.code.signatures;
        let position = known.iter().position(|other| *other == types).unwrap_or(known.len());
        known.extend((position == known.len()).then_some(types));
        self.out.int(position as i64)
    }

    /// A routine that takes a closure and the remaining arguments, and passes the captures on with them.
    fn entry(&self, function: FunctionId, offsets: &[usize], site: crate::SiteId) -> crate::Routine {
        let (callee, mut out) = (&self.program.functions[function], Writer::new(self.options.vector_bytes));
        let record = parameter(&mut out, &Type::scalar(Element::Closure));
        let record = Address::start(out.buffer(Home::At(record), 0, self.span));
        let params = callee.region.params.iter().map(|&param| &callee.values[param]);
        let types = params.chain(callee.results.iter().filter(|ty| !ty.is_scalar()));
        let args = types.enumerate().map(|(position, ty)| match offsets.get(position) {
            Some(&offset) if ty.is_scalar() => {
                Operand::Var(out.fresh(ty.element, 1, Expr::Load(record.plus(offset))))
            }
            Some(&offset) => Operand::Address(record.plus(offset)),
            None => Operand::Var(parameter(&mut out, ty)),
        });
        let call = Stmt::Call {
            callee: Callee::Direct(routine_of(function)),
            args: args.collect(),
            results: None,
            site,
        };
        out.push(call);
        out.routine.results = scalar_results(&callee.results);
        out.routine
    }
}

//! Statements: control flow, calls and stores.

use crate::host::{self, Run};
use crate::memory::Arena;
use crate::translate::{
    CAPTURE_BYTES, Outlined, Translator, memory, routine_signature, scalar_type, type_of,
};
use crate::wide;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_module::Module;
use loops::{Address, BlockId, Callee, Operand, SiteId, Stmt, Task, Var};
use std::mem::offset_of;

fn arena_offset(arena: loops::Arena) -> usize {
    offset_of!(Run, memory.arenas) + arena as usize * size_of::<Arena>()
}

impl Translator<'_> {
    /// Returns whether control reaches the block's end.
    pub fn block(&mut self, block: BlockId) -> bool {
        self.routine.blocks[block].iter().enumerate().all(|(position, stmt)| {
            let goes_on = self.statement(stmt);
            self.mutable.release_after((block, position), self.routine);
            goes_on
        })
    }

    fn statement(&mut self, stmt: &Stmt) -> bool {
        match *stmt {
            Stmt::Set(var, expr) => {
                let value = self.expression(expr, self.routine.vars[var]);
                self.set(var, value);
            }
            Stmt::Store(at, var) => {
                let (value, (pointer, offset)) = (self.get(var), self.address(at));
                let value = self.as_stored(value);
                let value = self.narrowed(value, self.routine.vars[var].element);
                self.builder.ins().store(memory(), value, pointer, offset);
            }
            Stmt::CopyBytes { to, from, bytes } => {
                let args = [self.address_of(to), self.address_of(from), self.int(bytes)];
                self.call_host(host::copy as *const u8, &args, Some(I8));
            }
            Stmt::Checked { result, primitive, args, site } => {
                let value = self.checked(primitive, args, site);
                self.set(result, value);
            }
            Stmt::Exchange(buffers) => self.exchange(buffers),
            Stmt::Prefetch(_) => {}
            Stmt::Wide(body) => self.wide(body),
            Stmt::Run(site, ref addresses) => {
                let addresses: Vec<Value> = addresses.iter().map(|&at| self.address_of(at)).collect();
                self.perform(site, &addresses);
            }
            Stmt::Fail(site, ref numbers) => {
                self.report(site, numbers);
                self.builder.ins().jump(self.failure, &[]);
                return false;
            }
            Stmt::If { condition, sides, is_rare } => return self.branch(condition, sides, is_rare),
            Stmt::Loop(body) => return self.repeat(body),
            Stmt::Break(body) | Stmt::Continue(body) => {
                let (_, start, after) =
                    self.loops.iter_mut().rfind(|it| it.0 == body).expect("an enclosing loop");
                let is_break = matches!(stmt, Stmt::Break(_));
                let target =
                    if is_break { *after.get_or_insert_with(|| self.builder.create_block()) } else { *start };
                self.builder.ins().jump(target, &[]);
                return false;
            }
            Stmt::Count { index, start, end, step, body } => {
                return self.count(index, [start, end], step, body);
            }
            Stmt::Parallel { index, count, body } => self.parallel(index, count, body),
            Stmt::Poll(site) => {
                let is_interrupted = self.is_interrupted();
                self.fail_if(is_interrupted, |translator| translator.report(site, &[]));
            }
            Stmt::Allocate { result, arena, bytes, site } => {
                let pointer = self.allocate(arena, bytes, site);
                self.set(result, pointer);
            }
            Stmt::Recording(body) => {
                let next = self.run_field(arena_offset(loops::Arena::Tapes) + offset_of!(Arena, next));
                if !self.block(body) {
                    return false;
                }
                let args = [self.plus(self.run, arena_offset(loops::Arena::Tapes) as i64), next];
                self.call_host(host::rewind as *const u8, &args, Some(I8));
            }
            Stmt::Call { callee, ref args, ref results, site } => {
                return self.call(callee, args, results.as_deref(), site);
            }
            Stmt::Return(ref vars) => {
                self.leave_frame();
                let success = self.builder.ins().iconst(I8, 0);
                let results: Vec<Value> =
                    [success].into_iter().chain(vars.iter().map(|&var| self.get(var))).collect();
                self.builder.ins().return_(&results);
                return false;
            }
            Stmt::Mark(site) => {
                let (mark, site) =
                    (self.run_field(offset_of!(Run, mark)), self.constant(I32, site.as_u32().into()));
                self.builder.ins().store(memory(), site, mark, 0);
            }
        }
        true
    }

    /// A boolean takes a whole word in memory.
    fn as_stored(&mut self, value: Value) -> Value {
        if self.builder.func.dfg.value_type(value) == I8 {
            self.builder.ins().uextend(I64, value)
        } else {
            value
        }
    }

    fn perform(&mut self, site: SiteId, addresses: &[Value]) {
        if let Task::SmallProduct(_, function, plan) = &self.code.sites[site].task {
            let args = [&[self.pointer_to(&raw const **plan)], addresses].concat();
            self.call_host(*function as *const u8, &args, None);
        } else {
            let args = [self.run, self.site(site), self.by_reference(addresses, 8)];
            self.try_host(host::perform as *const u8, &args);
        }
    }

    fn report(&mut self, site: SiteId, numbers: &[Var]) {
        let mut words = Vec::new();
        for &number in numbers {
            let (value, ty) = (self.get(number), type_of(self.routine.vars[number]));
            let is_unsigned = self.routine.vars[number].element == ir::Element::U64;
            words.push(self.int(if is_unsigned { 2 } else { ty.is_float().into() }));
            words.push(if ty == F32 {
                self.builder.ins().fpromote(F64, value)
            } else {
                self.as_stored(value)
            });
        }
        let args = [self.site(site), self.by_reference(&words, 8), self.int(numbers.len())];
        self.call_host(host::fail as *const u8, &args, Some(I8));
    }

    fn is_interrupted(&mut self) -> Value {
        let flag = self.run_field(offset_of!(Run, interrupt));
        self.builder.ins().load(I8, memory(), flag, 0)
    }

    fn branch(&mut self, condition: Var, sides: [BlockId; 2], is_rare: bool) -> bool {
        let (condition, after) = (self.get(condition), self.builder.create_block());
        let blocks =
            sides.map(
                |side| if self.routine.blocks[side].is_empty() { after } else { self.builder.create_block() },
            );
        self.builder.ins().brif(condition, blocks[0], &[], blocks[1], &[]);
        let mut goes_on = false;
        for position in self.mutable.order(sides) {
            let (side, block) = (sides[position], blocks[position]);
            if block == after {
                goes_on = true;
                continue;
            }
            if (is_rare && position == 0) || matches!(self.routine.blocks[side][..], [Stmt::Fail(..)]) {
                self.builder.set_cold_block(block);
            }
            self.enter(block);
            if self.block(side) {
                self.builder.ins().jump(after, &[]);
                goes_on = true;
            }
        }
        if goes_on {
            self.enter(after);
        }
        goes_on
    }

    fn repeat(&mut self, body: BlockId) -> bool {
        let start = self.builder.create_block();
        self.builder.ins().jump(start, &[]);
        self.builder.switch_to_block(start);
        self.loops.push((body, start, None));
        if self.block(body) {
            self.builder.ins().jump(start, &[]);
        }
        self.builder.seal_block(start);
        let after = self.loops.pop().and_then(|(_, _, after)| after);
        after.map(|after| self.enter(after)).is_some()
    }

    fn count(&mut self, index: Var, [start, end]: [Var; 2], step: usize, body: BlockId) -> bool {
        let (start, first) = (self.get(start), self.builder.create_block());
        let current = self.builder.append_block_param(first, I64);
        self.builder.ins().jump(first, &[start.into()]);
        self.builder.switch_to_block(first);
        self.set(index, current);
        let goes_on = self.block(body);
        if goes_on {
            let (next, end, after) =
                (self.plus(current, step as i64), self.get(end), self.builder.create_block());
            let has_more = self.builder.ins().icmp(IntCC::SignedLessThan, next, end);
            self.builder.ins().brif(has_more, first, &[next.into()], after, &[]);
            self.enter(after);
        }
        self.builder.seal_block(first);
        goes_on
    }

    fn parallel(&mut self, index: Var, count: usize, body: BlockId) {
        let signature = self.host_signature([I64, I64].into_iter(), Some(I8));
        let id = self
            .module
            .declare_anonymous_function(&signature)
            .expect("an anonymous function clashes with none");
        let captures = self.captures(Some(index), body);
        let mut values = vec![self.run, self.frame_start()];
        values.extend(captures.iter().map(|&var| self.get(var)));
        values.extend(self.exchanged(body).into_iter().map(|buffer| self.address_of(Address::start(buffer))));
        let function = self.module.declare_func_in_func(id, self.builder.func);
        let args = [
            self.builder.ins().func_addr(I64, function),
            self.by_reference(&values, CAPTURE_BYTES),
            self.int(count),
        ];
        self.try_host(host::spread as *const u8, &args);
        self.outlined.push(Outlined { id, index, body, captures });
    }

    fn wide(&mut self, body: BlockId) {
        let captures = wide::Captures { vars: self.captures(None, body), buffers: self.buffers(body) };
        let mut values = vec![self.run];
        for &var in &captures.vars {
            let value = self.get(var);
            values.push(self.as_stored(value));
        }
        values.extend(captures.buffers.iter().map(|&buffer| self.address_of(Address::start(buffer))));
        let signature = self.host_signature([I64].into_iter(), Some(I8));
        let id = self
            .module
            .declare_anonymous_function(&signature)
            .expect("an anonymous function clashes with none");
        self.emitted.push((id, wide::emit(self.code, self.routine, body, &captures)));
        let (function, list) = (
            self.module.declare_func_in_func(id, self.builder.func),
            self.by_reference(&values, CAPTURE_BYTES),
        );
        let call = self.builder.ins().call(function, &[list]);
        self.leave_if(self.builder.inst_results(call)[0], true, self.failure);
    }

    fn allocate(&mut self, arena: loops::Arena, bytes: usize, site: SiteId) -> Value {
        let [next_field, end_field] =
            [offset_of!(Arena, next), offset_of!(Arena, end)].map(|at| arena_offset(arena) + at);
        let (start, end) = (self.run_field(next_field), self.run_field(end_field));
        let (next, [full, after]) =
            (self.plus(start, bytes as i64), [(); 2].map(|()| self.builder.create_block()));
        self.builder.ins().store(memory(), next, self.run, next_field as i32);
        let (fits, result) = (
            self.builder.ins().icmp(IntCC::UnsignedLessThanOrEqual, next, end),
            self.builder.append_block_param(after, I64),
        );
        self.builder.ins().brif(fits, after, &[start.into()], full, &[]);
        self.builder.set_cold_block(full);
        self.enter(full);
        let args = [self.plus(self.run, arena_offset(arena) as i64), self.site(site), self.int(bytes)];
        let start = self.memory_from_host(host::grow as *const u8, &args);
        self.builder.ins().jump(after, &[start.into()]);
        self.enter(after);
        result
    }

    fn leave_frame(&mut self) {
        if self.has_heap_frame {
            self.call_host(host::leave_frame as *const u8, &[self.run], Some(I8));
        }
    }

    fn call(&mut self, callee: Callee, args: &[Operand], results: Option<&[Var]>, site: SiteId) -> bool {
        let (top, limit) =
            (self.builder.ins().get_stack_pointer(I64), self.run_field(offset_of!(Run, stack_limit)));
        let (is_full, is_interrupted) =
            (self.builder.ins().icmp(IntCC::UnsignedLessThan, top, limit), self.is_interrupted());
        let is_refused = self.builder.ins().bor(is_full, is_interrupted);
        self.fail_if(is_refused, |translator| {
            let args = [translator.run, translator.site(site)];
            translator.call_host(host::refuse_call as *const u8, &args, Some(I8));
        });
        if results.is_none() {
            self.leave_frame();
        }
        let mut values = vec![self.run];
        values.extend(args.iter().map(|&arg| match arg {
            Operand::Var(var) => self.get(var),
            Operand::Address(at) => self.address_of(at),
        }));
        let call = match callee {
            Callee::Direct(routine) => {
                let function = self.module.declare_func_in_func(self.functions[routine], self.builder.func);
                if results.is_some() {
                    self.builder.ins().call(function, &values)
                } else {
                    self.builder.ins().return_call(function, &values)
                }
            }
            Callee::Indirect(pointer) => {
                let params = values[1..].iter().map(|&value| self.builder.func.dfg.value_type(value));
                let elements =
                    results.map(|vars| vars.iter().map(|&var| self.routine.vars[var].element).collect());
                let elements: Vec<_> = elements.unwrap_or_else(|| self.routine.results.clone());
                let signature = routine_signature(params, elements.into_iter().map(scalar_type));
                let (signature, pointer) = (self.builder.import_signature(signature), self.get(pointer));
                match results {
                    Some(_) => self.builder.ins().call_indirect(signature, pointer, &values),
                    None => self.builder.ins().return_call_indirect(signature, pointer, &values),
                }
            }
        };
        let Some(results) = results else { return false };
        let returned = self.builder.inst_results(call).to_vec();
        self.leave_if(returned[0], true, self.failure);
        results.iter().zip(&returned[1..]).for_each(|(&var, &value)| self.set(var, value));
        true
    }
}

//! `build`: written out if it is tiny, shared among threads if it is large, and else plain loops.

use super::nest::{MOST_TASKS, TASK_WORK};
use super::{Held, Lowering};
use crate::code::{Address, Home, Operand, Stmt, Task, Var};
use crate::pull::View;
use crate::survey::is_small;
use cranelift_entity::EntitySet;
use ir::Instr;

/// With fewer elements, threads are not considered.
const FEWEST_SHARED: usize = 256;
/// The statements that an inner loop or a kernel is taken to run.
const LOOP_WORK: usize = 100;
/// The temporary arrays that each thread may have on its stack.
const PRIVATE_BYTES: usize = 128 << 10;

impl<'a> Lowering<'a> {
    pub(super) fn build(&mut self, instr: &'a Instr) -> Held {
        let ty = self.ty(instr.result());
        if let Some(held) = self.unrolled_build(instr) {
            return held;
        }
        let buffer = self.allocate(ty);
        if ty.shape.elements() > 0 {
            self.repeats += 1;
            self.build_in_tasks(instr, Address::start(buffer));
            self.repeats -= 1;
        }
        self.in_memory(buffer, ty)
    }

    /// In a loop, a few elements with a short formula are written out, and so have constant indices.
    fn unrolled_build(&mut self, instr: &'a Instr) -> Option<Held> {
        const LONGEST_UNROLLED: usize = 256;
        let (region, ty) = (&instr.regions[0], self.ty(instr.result()));
        let dims = &ty.shape.sizes()[..region.params.len()];
        let count: usize = dims.iter().product();
        if self.repeats == 0
            || !is_small(ty)
            || count.saturating_mul(region.instruction_count().max(1)) > LONGEST_UNROLLED
        {
            return None;
        }
        let mut cells = Vec::new();
        for position in 0..count {
            for (axis, (&param, stride)) in
                region.params.iter().zip(ir::ops::row_major_strides(dims)).enumerate()
            {
                let index = self.out.int((position / stride % dims[axis]) as i64);
                self.define(param, Held::scalar(index));
            }
            self.region(region);
            cells.extend(self.cells(region.exit.values[0]));
        }
        Some(Held::Cells(cells.into()))
    }

    /// Shares the first axis among threads, if the formula turns out to allow and repay that.
    fn build_in_tasks(&mut self, instr: &'a Instr, at: Address) {
        let dims = self.ty(instr.result()).shape.sizes();
        let calls: usize = dims[..instr.regions[0].params.len()].iter().product();
        if calls < FEWEST_SHARED {
            return self.build_axes(instr, 0, at, None);
        }
        let first_buffer = self.out.routine.buffers.next_key();
        let (index, count, body) = self
            .tasks(dims[0], MOST_TASKS, |lowering, bounds| lowering.build_axes(instr, 0, at, Some(bounds)));
        let (routine, mut own, mut is_private, mut statements) =
            (&self.out.routine, EntitySet::new(), true, 0usize);
        routine.walk(body, &mut |stmt| {
            statements += if matches!(stmt, Stmt::Loop(_) | Stmt::Count { .. } | Stmt::Run(..)) { LOOP_WORK } else { 1 };
            is_private &= match stmt {
                Stmt::Run(site, _) => !matches!(self.code.sites[*site].task, Task::Print(..)),
                _ => !matches!(stmt, Stmt::Call { .. } | Stmt::Allocate { .. } | Stmt::Recording(_) | Stmt::Parallel { .. }),
            };
            stmt.operands(&mut |operand| _ = matches!(operand, Operand::Address(at) if at.buffer >= first_buffer && own.insert(at.buffer)));
        });
        // What the formula spilled of outer values lies before the loop, and is only read.
        for stmt in self.out.enclosing_statements() {
            let mut exclude = |stmt: &Stmt| {
                stmt.operands(&mut |operand| {
                    _ = matches!(operand, Operand::Address(at) if own.remove(at.buffer))
                })
            };
            exclude(stmt);
            stmt.blocks().iter().for_each(|&block| routine.walk(block, &mut exclude));
        }
        let own: Vec<_> =
            own.iter().filter(|&buffer| matches!(routine.buffers[buffer].home, Home::Frame(_))).collect();
        let bytes =
            own.iter().fold(0usize, |bytes, &buffer| bytes.saturating_add(routine.buffers[buffer].bytes));
        if is_private
            && bytes <= PRIVATE_BYTES
            && statements.saturating_mul(calls) >= 4 * TASK_WORK
            && own.iter().all(|&it| self.shared[it].is_none())
        {
            own.into_iter().for_each(|buffer| self.out.routine.buffers[buffer].home = Home::Local);
            self.out.push(Stmt::Parallel { index, count, body });
        } else {
            let [start, end] = self.up_to(count);
            self.out.push(Stmt::Count { index, start, end, step: 1, body });
        }
    }

    fn build_axes(&mut self, instr: &'a Instr, axis: usize, at: Address, bounds: Option<[Var; 2]>) {
        let (region, ty) = (&instr.regions[0], self.ty(instr.result()));
        let dims = ty.shape.sizes();
        let Some(&param) = region.params.get(axis) else {
            self.region(region);
            return self.write(region.exit.values[0], View::dense(at, &dims[axis..], ty.element));
        };
        let (bounds, step) =
            (bounds.unwrap_or_else(|| self.up_to(dims[axis])), View::dense(at, &dims, ty.element).step(axis));
        self.count(bounds, 1, true, |lowering, index| {
            lowering.define(param, Held::scalar(index));
            let at = lowering.out.stepped(at, index, step);
            lowering.build_axes(instr, axis + 1, at, None);
        });
    }
}

//! Work that threads share: tasks with arrays of their own, and bands of rows.

use super::nest::TASK_WORK;
use super::{Held, Lowering};
use crate::bands::Bands;
use crate::code::{Address, BlockId, BufferId, Home, Operand, Stmt, Task, Var};
use crate::pull::{Node, Pull, View};
use cranelift_entity::EntitySet;
use ir::{Instr, Op, Region};

/// The statements that an inner loop or a kernel is taken to run.
const LOOP_WORK: usize = 100;
/// The temporary arrays that each thread may have on its stack.
const PRIVATE_BYTES: usize = 768 << 10;

impl<'a> Lowering<'a> {
    /// Gives tasks to threads, if they allow and repay that when their statements run `calls` times in all.
    /// Buffers from `first_buffer` on were made while they were written.
    pub(super) fn share_out(
        &mut self,
        (index, count, body): (Var, usize, BlockId),
        first_buffer: BufferId,
        calls: usize,
    ) {
        let (routine, mut own, mut is_private, mut statements) =
            (&self.out.routine, EntitySet::new(), true, 0usize);
        routine.walk(body, &mut |stmt| {
            statements += if matches!(stmt, Stmt::Loop(_) | Stmt::Count { .. } | Stmt::Run(..)) { LOOP_WORK } else { 1 };
            is_private &= match stmt {
                // The stack machine's memory, which all tasks would share.
                Stmt::Store(at, _) => !matches!(routine.buffers[at.buffer].home, Home::Output(_)),
                Stmt::Run(site, _) => !matches!(self.code.sites[*site].task, Task::Print(..)),
                _ => !matches!(stmt, Stmt::Call { .. } | Stmt::Allocate { .. } | Stmt::Recording(_) | Stmt::Parallel { .. }),
            };
            stmt.operands(&mut |operand| _ = matches!(operand, Operand::Address(at) if at.buffer >= first_buffer && own.insert(at.buffer)));
        });
        // What the formula spilled of outer values lies before the loop, and is only read.
        for stmt in self.out.enclosing_statements_since(body) {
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

    pub(super) fn in_bands(&mut self, instr: &'a Instr, bands: &Bands) {
        let buffers: Vec<BufferId> =
            instr.results.iter().map(|&result| self.allocate(self.ty(result))).collect();
        for ((&result, &buffer), total) in instr.results.iter().zip(&buffers).zip(&bands.totals) {
            let ty = self.ty(result);
            if let Some((_, identity)) = total.and_then(|total| total.combiner()) {
                let identity = Node::Scalar(self.out.number(ty.element, identity));
                self.store(Pull::leaf(&ty.shape.sizes(), identity), self.whole(buffer, ty));
            }
        }
        self.repeats += 1;
        self.band = Some([bands.height, bands.rows]);
        let (first_buffer, rows) = (self.out.routine.buffers.next_key(), bands.count * bands.height);
        let tasks = self.tasks(rows, bands.in_task * bands.height, true, |lowering, task, bounds| {
            lowering.count(bounds, bands.height, true, |lowering, row| {
                lowering.band(instr, &instr.regions[0], &buffers, [row, task]);
            });
        });
        self.share_out(tasks, first_buffer, usize::MAX);
        self.band = None;
        self.repeats -= 1;
        if let Some(rest) = instr.regions.get(1) {
            let place = [rows, tasks.1].map(|number| self.out.int(number as i64));
            self.band(instr, rest, &buffers, place);
        }
        self.out.forget_loads();
        instr
            .results
            .iter()
            .zip(buffers)
            .for_each(|(&result, buffer)| self.define(result, Held::Stored(buffer)));
    }

    fn band(&mut self, instr: &Instr, region: &'a Region, buffers: &[BufferId], [row, task]: [Var; 2]) {
        self.define(region.params[0], Held::scalar(row));
        self.region(region);
        for (position, &part) in region.exit.values.iter().enumerate() {
            let (ty, total) =
                (self.ty(part), self.bands[&instr.id].totals[position].and_then(|it| it.combiner()));
            let step = self.whole(buffers[position], self.ty(instr.results[position])).step(0);
            let at = self.out.stepped(
                Address::start(buffers[position]),
                if total.is_some() { task } else { row },
                step,
            );
            let Some((primitive, _)) = total else {
                self.write(part, View::dense(at, &ty.shape.sizes(), ty.element));
                continue;
            };
            let dims = [ty.shape.elements()];
            let [target, part] = [at, self.dense(part)].map(|at| View::dense(at, &dims, ty.element));
            let operands = [target.clone(), part].map(|view| Pull::leaf(&dims, Node::View(view)));
            self.store(
                Pull::apply(&Op::Map(primitive), operands.into(), &dims, ty.element, self.span),
                target,
            );
        }
    }
}

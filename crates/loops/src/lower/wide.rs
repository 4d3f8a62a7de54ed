//! Wide blocks, which are tried first and written again the plain way if they turn out not to fit.

use super::{Held, Lowering};
use crate::code::Stmt;
use crate::survey::is_small;
use crate::wide;
use crate::writer::Mode;
use ir::{Instr, Op};

/// Work on longer arrays dwarfs the way into a wide block, and may repay threads.
const LONGEST_IN_WIDE_LOOP: usize = 1024;

impl<'a> Lowering<'a> {
    /// Writes a wide block, unless `write` declines or writes what such a block cannot hold. Tells whether it did.
    pub(super) fn widely(&mut self, write: impl FnOnce(&mut Self) -> bool) -> bool {
        if self.options.wide_bytes == 0 || self.out.is_wide() {
            return false;
        }
        let body = self.out.open_in(Mode {
            vector_bytes: self.options.wide_bytes,
            is_wide: true,
            is_serial: true,
            is_task: true,
        });
        let is_written = write(self) && wide::admits(&self.out.routine, body);
        self.out.close();
        if is_written {
            self.out.push(Stmt::Wide(body));
        }
        is_written
    }

    /// Makes one wide block of a whole loop over short arrays, so that its passes call nothing. Tells whether it did.
    pub(super) fn repeat_widely(&mut self, looping: &'a Instr) -> bool {
        let (mut has_rows, mut is_short) = (false, true);
        looping.regions[0].walk(&mut |instr| {
            let worked_on = if let Op::Index(_) = instr.op {
                &instr.args[1..]
            } else if instr.regions.is_empty() {
                &instr.args[..]
            } else {
                &[]
            };
            let made = instr
                .results
                .iter()
                .filter(|_| instr.op.overwrites().is_none() && !instr.op.is_loop() && instr.op != Op::If);
            for ty in
                worked_on.iter().chain(made).map(|&value| self.ty(value)).filter(|_| !instr.op.is_alias())
            {
                has_rows |= !is_small(ty);
                is_short &= ty.shape.elements() <= LONGEST_IN_WIDE_LOOP && instr.op != Op::Build;
            }
        });
        // A profile is of lines, and a wide block has no marks.
        if !has_rows || !is_short || looping.escapes(0) || self.options.profile {
            return false;
        }
        let mut buffers = Vec::new();
        let is_written = self.widely(|lowering| {
            lowering.repeat(looping);
            buffers.extend(looping.results.iter().map(|&result| match lowering.held(result) {
                Held::Stored(buffer) => buffer,
                _ => lowering.copied(result),
            }));
            true
        });
        self.out.forget_loads();
        for (&result, buffer) in looping.results.iter().zip(buffers).filter(|_| is_written) {
            let held = self.in_memory(buffer, self.ty(result));
            self.define(result, held);
        }
        is_written
    }
}

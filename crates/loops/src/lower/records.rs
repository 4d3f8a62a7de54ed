//! Records in an arena: a word that links to something, then values. Closures and tapes are made of them.

use super::{Held, Lowering};
use crate::code::{Address, Arena, Expr, Home, Stmt, Task, Var, VarKind};
use crate::pull::View;
use ir::ops::{Memory, Primitive, Tape};
use ir::{Comparison, Element, Instr, Value};
use runtime::{Array, Storage};

pub(super) const WORD: usize = 8;

impl Lowering<'_> {
    /// Where each value lies in a record, and the record's size.
    pub(super) fn record_layout(&self, header: usize, values: &[Value]) -> (Vec<usize>, usize) {
        let mut bytes = header * WORD;
        let offsets = values.iter().map(|&value| {
            let offset = bytes;
            bytes += self.ty(value).bytes().next_multiple_of(WORD);
            offset
        });
        (offsets.collect(), bytes)
    }

    pub(super) fn record(
        &mut self,
        arena: Arena,
        header: &[Var],
        values: &[Value],
        element: Element,
    ) -> Held {
        let (offsets, bytes) = self.record_layout(header.len(), values);
        let (result, site) = (self.out.var(element, 1, VarKind::Fixed), self.site(Task::Place));
        self.out.push(Stmt::Allocate { result, arena, bytes, site });
        let record = Address::start(self.lent(result, bytes));
        header
            .iter()
            .zip(0..)
            .for_each(|(&word, at)| self.out.push(Stmt::Store(record.plus(at * WORD), word)));
        for (&value, offset) in values.iter().zip(offsets) {
            let ty = self.ty(value);
            self.write(value, View::dense(record.plus(offset), &ty.shape.sizes(), ty.element));
        }
        Held::scalar(result)
    }

    pub(super) fn memory(&mut self, instr: &Instr) {
        self.code.has_memory = true;
        let home = Home::Output(self.program.main().results.len());
        let buffer =
            self.memory.get_or_insert_with(|| self.out.buffer(home, Memory::WORDS * WORD, self.span));
        let start = Address::start(*buffer);
        let (address, mask) = (self.scalar(instr.args[0]), self.out.int(Memory::WORDS as i64 - 1));
        let address = self.arithmetic(Primitive::BitAnd, address, mask);
        let at = self.out.stepped(start, address, WORD);
        if let Some(&word) = instr.args.get(1) {
            let word = self.scalar(word);
            return self.out.push(Stmt::Store(at, word));
        }
        let word = self.out.fresh(self.ty(instr.result()).element, 1, Expr::Load(at));
        self.define(instr.result(), Held::scalar(word));
    }

    /// A tape points to its newest record, which links to the rest. The empty one is null.
    pub(super) fn tape(&mut self, op: Tape, instr: &Instr) {
        let empty = self.out.constant(Element::Tape, 0);
        let Some(tape) = instr.args.first().map(|&tape| self.scalar(tape)) else {
            return self.define(instr.result(), Held::scalar(empty));
        };
        if op == Tape::Push {
            let pushed = self.record(Arena::Tapes, &[tape], &instr.args[1..], Element::Tape);
            return self.define(instr.result(), pushed);
        }
        let (offsets, bytes) = self.record_layout(1, &instr.results[1..]);
        let zeros = Array::zeros(Storage::I64, &[bytes / WORD]).expect("untouched zeros take no memory");
        let zeros = Address::start(self.out.buffer(Home::Constant(zeros), bytes, self.span));
        let zeros = self.out.pure(Element::Tape, 1, Expr::AddressOf(zeros));
        let is_empty = self.out.compare(Comparison::Equal, tape, empty);
        let record = self.out.select(is_empty, zeros, tape);
        for (&result, offset) in instr.results.iter().zip([0].into_iter().chain(offsets)) {
            let (ty, offset) = (self.ty(result), self.out.int(offset as i64));
            let start = self.out.advanced(Some(record), offset, 1);
            let buffer = self.lent(start, ty.bytes());
            let held = self.in_memory(buffer, ty);
            self.define(result, held);
        }
    }
}

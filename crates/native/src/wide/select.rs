//! Statements as steps: control flow, memory and calls.

use super::Captures;
use super::machine::Field::{Any, Fixed, Register, Result, Unused};
use super::machine::{
    Class, Condition, Field, Function, Instruction, LEA, Label, MOV, Memory, Need, Opcode, RDI, Step, Value,
    ValueData,
};
use crate::host::{self, Run};
use crate::translate::CAPTURE_BYTES;
use ir::Element;
use ir::ops::Primitive;
use loops::{Address, BlockId, BufferId, Code, Expr, Routine, SiteId, Stmt, Var, VarData, VarKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const PREFETCHT1: (Opcode, Field) = (Opcode::general(1, 0x18), Fixed(2));

pub(super) struct Selector<'a> {
    code: &'a Code,
    pub routine: &'a Routine,
    pub function: Function,
    run: Value,
    vars: FxHashMap<Var, Value>,
    bases: FxHashMap<BufferId, Value>,
    constants: FxHashMap<(bool, SmallVec<[u8; 64]>), Value>,
    /// The expressions that read no mutable variable, and so can be evaluated again, with the `epoch` of each.
    origins: FxHashMap<Var, (Expr, usize)>,
    /// Counts the stores and the changes of block.
    epoch: usize,
    /// For each enclosing loop, its body, its start and its end, once something breaks.
    loops: Vec<(BlockId, Label, Option<Label>)>,
    is_cold: bool,
}

pub(super) fn select(code: &Code, routine: &Routine, body: BlockId, captures: &Captures) -> Function {
    let mut function = Function { has_avx512: code.wide_bytes == 64, ..Function::default() };
    let [list, run] =
        [(); 2].map(|()| function.values.push(ValueData { class: Class::General, bytes: 8, constant: None }));
    let (vars, bases, constants, origins, epoch, loops, is_cold) = Default::default();
    let mut selector =
        Selector { code, routine, function, run, vars, bases, constants, origins, epoch, loops, is_cold };
    selector.emit(MOV, 8, Some(list), [Result, Unused, Fixed(RDI)]);
    let mut values = vec![run];
    values.extend(captures.vars.iter().map(|&var| selector.get(var)));
    for &buffer in &captures.buffers {
        values.push(selector.general());
        selector.bases.insert(buffer, values[values.len() - 1]);
    }
    for (value, offset) in values.into_iter().zip((0..).step_by(CAPTURE_BYTES)) {
        let ValueData { class, bytes, .. } = selector.function.values[value];
        let from = Field::Memory(Memory { base: Some(list), index: None, offset });
        selector.emit(class.moves()[0], bytes, Some(value), [Result, Unused, from]);
    }
    if selector.block(body) {
        selector.push(Step::Leave(0));
    }
    selector.function
}

impl Selector<'_> {
    pub fn push(&mut self, step: Step) {
        self.function.steps.push(step);
    }

    /// The fields are the first of an [`Instruction`]'s.
    pub fn emit<const N: usize>(
        &mut self,
        opcode: Opcode,
        bytes: usize,
        result: Option<Value>,
        fields: [Field; N],
    ) -> &mut Instruction {
        let fields = std::array::from_fn(|at| fields.get(at).copied().unwrap_or(Unused));
        let need = if result.is_some() { Need::IfResultIsUsed } else { Need::Always };
        self.push(Step::Instruction(Instruction { opcode, bytes, result, tied: None, fields, need }));
        let Some(Step::Instruction(instruction)) = self.function.steps.last_mut() else { unreachable!() };
        instruction
    }

    pub fn value(&mut self, class: Class, bytes: usize) -> Value {
        let bytes = if class == Class::Vector { bytes.max(16) } else { 8 };
        self.function.values.push(ValueData { class, bytes, constant: None })
    }

    pub fn general(&mut self) -> Value {
        self.value(Class::General, 8)
    }

    pub fn constant(&mut self, class: Class, bytes: SmallVec<[u8; 64]>) -> Value {
        let Function { values, constants, .. } = &mut self.function;
        *self.constants.entry((class == Class::General, bytes)).or_insert_with_key(|(_, bytes)| {
            let offset = constants.len().next_multiple_of(bytes.len());
            constants.resize(offset, 0);
            constants.extend(bytes);
            values.push(ValueData { class, bytes: bytes.len(), constant: Some(offset) })
        })
    }

    pub fn int(&mut self, number: i64) -> Value {
        self.constant(Class::General, number.to_le_bytes()[..].into())
    }

    pub fn pointer_to<T>(&mut self, target: *const T) -> Value {
        self.int(target.expose_provenance() as i64)
    }

    pub fn data(&self, var: Var) -> VarData {
        self.routine.vars[var]
    }

    pub fn known(&self, var: Var) -> Option<i64> {
        if let VarKind::Constant(bits) = self.data(var).kind { Some(bits as i64) } else { None }
    }

    pub fn origin(&self, var: Var) -> Option<Expr> {
        self.origins
            .get(&var)
            .filter(|(expr, epoch)| !matches!(expr, Expr::Load(_)) || *epoch == self.epoch)
            .map(|it| it.0)
    }

    pub fn get(&mut self, var: Var) -> Value {
        if let Some(&known) = self.vars.get(&var) {
            return known;
        }
        let VarData { element, lanes, .. } = self.data(var);
        let value = match self.known(var) {
            Some(bits) if element.is_real() => self.repeated(bits as u64, element, 1),
            Some(number) => self.int(number),
            None if element.is_real() => self.value(Class::Vector, lanes * element.storage().size()),
            None if lanes > 1 => self.mask(lanes),
            None => self.general(),
        };
        self.vars.insert(var, value);
        value
    }

    pub fn memory(&mut self, at: Address) -> Field {
        let mut base = at.pointer.map(|pointer| self.get(pointer)).unwrap_or_else(|| self.bases[&at.buffer]);
        let index = at.index.map(|index| match self.origin(index) {
            Some(Expr::Map(Primitive::WrappingMultiply, [count, size]))
                if let Some(size @ (2 | 4 | 8)) = self.known(size) =>
            {
                (self.get(count), size.ilog2() as u8)
            }
            _ => (self.get(index), 0),
        });
        let offset = i32::try_from(at.offset).unwrap_or_else(|_| {
            let offset = self.int(at.offset);
            base = self.combined(Primitive::WrappingAdd, base, offset);
            0
        });
        Field::Memory(Memory { base: Some(base), index, offset })
    }

    fn label(&mut self) -> Label {
        self.function.labels.push(())
    }

    /// Returns whether control reaches the block's end.
    fn block(&mut self, block: BlockId) -> bool {
        self.epoch += 1;
        let goes_on = self.routine.blocks[block].iter().all(|stmt| self.statement(stmt));
        self.epoch += 1;
        goes_on
    }

    fn statement(&mut self, stmt: &Stmt) -> bool {
        match *stmt {
            Stmt::Set(var, expr) => self.set(var, expr),
            Stmt::Store(at, var) => {
                let (to, value) = (self.memory(at), self.get(var));
                self.store(to, value, self.data(var));
                self.epoch += 1;
            }
            Stmt::Prefetch(at) => {
                let line = self.memory(at);
                self.emit(PREFETCHT1.0, 8, None, [PREFETCHT1.1, Unused, line]);
            }
            Stmt::Checked { result, primitive, args, site } => self.checked(result, primitive, args, site),
            Stmt::Fail(site, ref numbers) => {
                self.fail(site, numbers);
                return false;
            }
            Stmt::If { condition, sides, is_rare } => return self.branch(condition, sides, is_rare),
            Stmt::Loop(body) => return self.repeat(body),
            Stmt::Break(body) | Stmt::Continue(body) => {
                let (_, start, end) =
                    self.loops.iter_mut().rfind(|it| it.0 == body).expect("an enclosing loop");
                let is_break = matches!(stmt, Stmt::Break(_));
                let target =
                    if is_break { *end.get_or_insert_with(|| self.function.labels.push(())) } else { *start };
                self.push(Step::Jump(target));
                return false;
            }
            Stmt::Count { index, start, end, step, body } => {
                return self.count(index, [start, end], step, body);
            }
            Stmt::Poll(site) => {
                let [flag, byte] = [(); 2].map(|()| self.general());
                let at = |base, offset: usize| {
                    Field::Memory(Memory { base: Some(base), index: None, offset: offset as i32 })
                };
                self.emit(
                    MOV,
                    8,
                    Some(flag),
                    [Result, Unused, at(self.run, std::mem::offset_of!(Run, interrupt))],
                );
                self.load_integer(byte, at(flag, 0), Element::U8);
                let is_set = self.test(byte);
                self.rarely(is_set, |selector| {
                    selector.fail(site, &[]);
                    false
                });
            }
            _ => unreachable!("a wide block holds no {stmt:?}"),
        }
        true
    }

    fn set(&mut self, var: Var, expr: Expr) {
        let data = self.data(var);
        if data.kind == VarKind::Fixed && expr.operands().all(|it| self.data(it).kind != VarKind::Mutable) {
            self.origins.insert(var, (expr, self.epoch));
            if let (Expr::Splat(lane), true) = (expr, data.element.is_real())
                && let Some(bits) = self.known(lane)
            {
                let constant = self.repeated(bits as u64, data.element, data.lanes);
                self.vars.insert(var, constant);
                return;
            }
        }
        let to = self.get(var);
        match expr {
            Expr::Copy(from) => {
                let from = self.get(from);
                self.push(Step::Copy { to, from });
            }
            _ if data.element.is_real() => self.real(to, expr, data),
            _ if data.lanes > 1 => self.masks(to, expr, data.lanes),
            _ => self.integer(to, expr, data.element),
        }
    }

    fn store(&mut self, to: Field, value: Value, data: VarData) {
        let ValueData { class, bytes, .. } = self.function.values[value];
        let opcode =
            if class == Class::Vector { super::real::arithmetic(0x11, data) } else { class.moves()[1] };
        self.emit(opcode, bytes, None, [Register(value), Unused, to]);
    }

    /// A word of the room for what calls take by reference.
    pub fn scratch(&mut self, word: usize) -> Field {
        self.function.scratch_bytes = self.function.scratch_bytes.max(8 * (word + 1));
        Field::Memory(Memory { base: None, index: None, offset: 8 * word as i32 })
    }

    /// Calls a function of the host that takes the site, these words and the scratch room, in the given order.
    pub fn call_with_scratch(
        &mut self,
        function: *const u8,
        site: SiteId,
        args: impl FnOnce(Value, Value) -> SmallVec<[Value; 4]>,
    ) -> Value {
        let ([room, result], start) = ([(); 2].map(|()| self.general()), self.scratch(0));
        self.emit(LEA, 8, Some(room), [Result, Unused, start]);
        let (function, site) = (self.pointer_to(function), self.pointer_to(&raw const self.code.sites[site]));
        self.push(Step::Call { function, args: args(site, room), result });
        result
    }

    fn fail(&mut self, site: SiteId, numbers: &[Var]) {
        for (position, &number) in numbers.iter().enumerate() {
            let (mut data, mut value) = (self.data(number), self.get(number));
            if data.element == Element::F32 {
                (data.element, value) = (Element::F64, self.value(Class::Vector, 8));
                self.real(value, Expr::Convert(number), data);
            }
            let (kind, words) = (
                self.int(data.element.is_real().into()),
                [0, 1].map(|word| self.scratch(2 * position + word)),
            );
            self.store(words[0], kind, data);
            self.store(words[1], value, data);
        }
        let count = self.int(numbers.len() as i64);
        self.call_with_scratch(host::fail as *const u8, site, |site, room| [site, room, count][..].into());
        self.push(Step::Leave(1));
    }

    /// Writes `body`, which says whether it goes on, off the usual path.
    pub fn rarely(&mut self, condition: Condition, body: impl FnOnce(&mut Self) -> bool) {
        let ([side, after], was_cold) =
            ([(); 2].map(|()| self.label()), std::mem::replace(&mut self.is_cold, true));
        self.function.steps.extend([
            Step::Branch(condition, side),
            Step::Jump(after),
            Step::Cold(true),
            Step::Label(side),
        ]);
        if body(self) {
            self.push(Step::Jump(after));
        }
        self.function.steps.extend([Step::Cold(was_cold), Step::Label(after)]);
        self.is_cold = was_cold;
    }

    fn branch(&mut self, condition: Var, sides: [BlockId; 2], is_rare: bool) -> bool {
        let (holds, blocks) = (self.condition(condition), &self.routine.blocks);
        let leaves =
            |side: usize| matches!(blocks[sides[side]].last(), Some(Stmt::Fail(..) | Stmt::Break(_)));
        let rare = if is_rare || leaves(0) { Some(0) } else { leaves(1).then_some(1) };
        if let Some(rare) = rare.filter(|&rare| leaves(rare) || blocks[sides[1 - rare]].is_empty()) {
            self.rarely(if rare == 0 { holds } else { holds.negated() }, |selector| {
                selector.block(sides[rare])
            });
            return self.block(sides[1 - rare]);
        }
        let ([otherwise, after], mut goes_on) = ([(); 2].map(|()| self.label()), false);
        for (side, start) in
            sides.into_iter().zip([Step::Branch(holds.negated(), otherwise), Step::Label(otherwise)])
        {
            self.push(start);
            if self.block(side) {
                self.push(Step::Jump(after));
                goes_on = true;
            }
        }
        self.push(Step::Label(after));
        goes_on
    }

    fn repeat(&mut self, body: BlockId) -> bool {
        let (start, first_step) = (self.label(), self.function.steps.len());
        self.push(Step::LoopStart(start));
        self.loops.push((body, start, None));
        if self.block(body) {
            self.push(Step::Jump(start));
        }
        // One that never comes back is only something to break from.
        if self.function.steps[first_step..].iter().any(|step| matches!(*step, Step::Jump(to) if to == start))
        {
            self.push(Step::LoopEnd);
        } else {
            self.function.steps.remove(first_step);
        }
        let end = self.loops.pop().and_then(|(_, _, end)| end);
        end.map(|end| self.push(Step::Label(end))).is_some()
    }

    fn count(&mut self, index: Var, bounds: [Var; 2], step: usize, body: BlockId) -> bool {
        let (index, [from, end], start) =
            (self.get(index), bounds.map(|bound| self.get(bound)), self.label());
        self.function.steps.extend([Step::Copy { to: index, from }, Step::LoopStart(start)]);
        let goes_on = self.block(body);
        if goes_on {
            let next = Field::Memory(Memory { base: Some(index), index: None, offset: step as i32 });
            self.emit(LEA, 8, Some(index), [Result, Unused, next]);
            self.emit(super::integer::CMP, 8, None, [Register(index), Unused, Any(end)]);
            self.push(Step::Branch(Condition::LESS, start));
        }
        self.push(Step::LoopEnd);
        goes_on
    }
}

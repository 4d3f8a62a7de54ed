//! Branches and loops, and how values get to where control flow merges.
//!
//! A loop first assumes that the zeros of its starting values stay zeros. If a pass shows otherwise,
//! the loop is written again with fewer.

use super::{Held, Lowering};
use crate::code::{Address, BlockId, BufferId, Home, Stmt, Task, Var, VarKind};
use crate::pull::{Node, Pull, View};
use crate::survey::is_small;
use ir::ops::{Indexing, Memory, Primitive, Subscript};
use ir::{Comparison, ExitKind, Instr, Op, Region, Type, Value};

/// A small array with more entries than this, which goes to memory anyway, is carried there.
const CARRIED_CELLS: usize = 16;
/// From this size, the next value of a carried array trades places with it, and is not copied.
const EXCHANGED_BYTES: usize = 2048;

/// How a loop carries a value.
#[derive(Clone, PartialEq)]
pub(super) enum Form {
    Cells(Vec<Entry>),
    Stored,
}

/// How a loop carries an element, from the most hopeful to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Entry {
    Zero,
    Scalar,
    /// With its neighbours, in a vector.
    Lane,
}

/// One way into a merge: the block that it ends, and what it brings, with whether its buffer is free to keep.
type Arrival = (BlockId, Vec<(Held, bool)>);

pub(super) struct OpenLoop<'a> {
    instr: &'a Instr,
    body: BlockId,
    depth: usize,
    /// Buffers from this one on are the body's own.
    first_buffer: BufferId,
    /// For each carried value, a buffer, or mutable scalars and vectors that cover its elements in order.
    places: Vec<Held>,
    breaks: Vec<Arrival>,
}

/// Stack code loads its cells again only where a store through a pointer has hit one, which is rare.
fn only_reloads(branch: &Instr) -> bool {
    let is_load = |instr: &Instr| instr.op == Op::Memory(Memory::Load);
    let [then, otherwise] = [0, 1].map(|side| &branch.regions[side].body);
    otherwise.is_empty()
        && then.iter().any(is_load)
        && then.iter().all(|instr| is_load(instr) || matches!(instr.op, Op::Constant(_)))
}

impl<'a> Lowering<'a> {
    /// Writes a region's body, and its exit unless that is a `yield`.
    pub(super) fn region(&mut self, region: &'a Region) {
        if region.exit.kind == ExitKind::Return {
            return self.returning(region);
        }
        self.body(&region.body);
        self.out.forget_loads();
        let (ExitKind::Continue(loops) | ExitKind::Break(loops)) = region.exit.kind else { return };
        let (target, is_break) = (self.loops.len() - 1 - loops, region.exit.kind == ExitKind::Break(loops));
        let OpenLoop { instr, body, depth, .. } = self.loops[target];
        if is_break && instr.op == Op::Loop {
            let arrival = self.arrival(&region.exit.values, instr, depth);
            self.loops[target].breaks.push(arrival);
        } else {
            self.carry(target, &region.exit.values);
        }
        self.out.push(if is_break { Stmt::Break(body) } else { Stmt::Continue(body) });
    }

    /// Writes a region whose exit, be it a `yield`, ends the function.
    pub(super) fn returning(&mut self, region: &'a Region) {
        let sources = || region.exit.values.iter().map(|&value| self.survey.source(value));
        let last = region.body.iter().rposition(|instr| !instr.op.is_alias()).filter(|&last| {
            let instr = &region.body[last];
            matches!(instr.op, Op::If | Op::Call(_) | Op::CallClosure)
                && !self.is_main
                && sources().eq(instr.results.iter().copied())
        });
        self.body(&region.body[..last.unwrap_or(region.body.len())]);
        let Some(instr) = last.map(|last| &region.body[last]) else {
            return self.give_back(&region.exit.values);
        };
        self.start(instr);
        if instr.op != Op::If {
            return self.call(instr, true);
        }
        let condition = self.scalar(instr.args[0]);
        let sides = [0, 1].map(|side| {
            let side = &instr.regions[side];
            self.out.open(true);
            if side.exit.kind == ExitKind::Yield {
                self.returning(side)
            } else {
                self.region(side)
            }
            self.out.close()
        });
        self.out.push(Stmt::If { condition, sides, is_rare: false });
    }

    /// An `if`, or a recording, which has one side.
    pub(super) fn branch(&mut self, instr: &'a Instr) {
        let (depth, mut arrivals, mut sides) = (self.out.depth(), Vec::new(), Vec::new());
        for side in &instr.regions {
            self.out.open(true);
            self.region(side);
            if side.exit.kind == ExitKind::Yield {
                arrivals.push(self.arrival(&side.exit.values, instr, depth));
            }
            sides.push(self.out.close());
        }
        let places = self.merge(instr, arrivals);
        let stmt = match sides[..] {
            [then, otherwise] => {
                let is_rare = only_reloads(instr);
                Stmt::If { condition: self.scalar(instr.args[0]), sides: [then, otherwise], is_rare }
            }
            _ => Stmt::Recording(sides[0]),
        };
        self.out.push(stmt);
        self.define_from(&instr.results, &places);
    }

    fn arrival(&mut self, values: &[Value], owner: &Instr, depth: usize) -> Arrival {
        let brought = values.iter().map(|&value| match self.held(value) {
            Held::Pulled(pull) => (Held::Stored(self.stored(&pull, self.ty(value))), true),
            held => {
                let is_free = self.slot(value).depth > depth
                    || self.liveness.is_released(owner, self.survey.source(value));
                (held, is_free && self.own_buffer(value).is_some())
            }
        });
        let brought = brought.collect();
        (self.out.block(), brought)
    }

    /// Chooses a place for each result, and ends each way in by moving its values there.
    fn merge(&mut self, instr: &Instr, arrivals: Vec<Arrival>) -> Vec<Held> {
        let (mut places, mut chosen) = (Vec::new(), Vec::new());
        for (position, &result) in instr.results.iter().enumerate() {
            let (ty, brought) = (self.ty(result), arrivals.iter().map(|(_, values)| &values[position]));
            let cells = brought
                .clone()
                .map(|(held, _)| if let Held::Cells(cells) = held { Some(cells) } else { None });
            places.push(if let Some(cells) = cells.collect::<Option<Vec<_>>>().filter(|_| is_small(ty)) {
                let merged = (0..ty.shape.elements()).map(|at| {
                    let same = cells
                        .first()
                        .map(|first| first[at])
                        .filter(|&var| cells.iter().all(|other| other[at] == var));
                    same.filter(|&var| self.out.is_visible(var))
                        .unwrap_or_else(|| self.out.var(ty.element, 1, VarKind::Mutable))
                });
                Held::Cells(merged.collect())
            } else {
                // The oldest buffer is the one that a side with nothing to do passes on.
                let free = brought.filter_map(|brought| {
                    if let (Held::Stored(buffer), true) = *brought { Some(buffer) } else { None }
                });
                let buffer =
                    free.filter(|buffer| !chosen.contains(buffer)).min().unwrap_or_else(|| self.allocate(ty));
                chosen.push(buffer);
                Held::Stored(buffer)
            });
        }
        for (block, values) in arrivals {
            let exit = self.out.routine.blocks[block].pop_if(|stmt| matches!(stmt, Stmt::Break(_)));
            self.out.reopen(block);
            self.transfer(&instr.results, &places, values.into_iter().map(|(held, _)| held).collect(), None);
            exit.into_iter().for_each(|exit| self.out.push(exit));
            self.out.close();
        }
        places
    }

    fn define_from(&mut self, values: &[Value], places: &[Held]) {
        for (&value, place) in values.iter().zip(places) {
            let held = match place {
                Held::Cells(slots) => {
                    let vars: Vec<Var> = slots.iter().map(|&slot| self.out.read(slot)).collect();
                    Held::Cells(vars.into_iter().flat_map(|var| self.out.split(var)).collect())
                }
                stored => stored.clone(),
            };
            self.define(value, held);
        }
    }

    /// Moves all the values to their places as if at once. `like` gives their types.
    /// The buffers from `first_spent` on are not needed afterwards.
    fn transfer(
        &mut self,
        like: &[Value],
        places: &[Held],
        values: Vec<Held>,
        first_spent: Option<BufferId>,
    ) {
        let mut moves: Vec<(Pull, View, &Type)> = Vec::new();
        let mut spills = Vec::new();
        for ((&like, place), value) in like.iter().zip(places).zip(values) {
            let ty = self.ty(like);
            match (place, value) {
                (Held::Cells(slots), value) => {
                    let mut positions = 0..;
                    for &slot in slots.iter() {
                        let data = self.out.data(slot);
                        let cells = positions
                            .by_ref()
                            .take(data.lanes)
                            .map(|at| self.cell_of(&value, ty.element, at));
                        let cells: Vec<Var> = cells.collect();
                        if data.kind == VarKind::Mutable {
                            let joined = self.out.join(&cells);
                            self.out.set(slot, joined);
                        }
                    }
                }
                (&Held::Stored(to), Held::Cells(cells)) => {
                    spills.push((cells, self.whole(to, ty), ty.shape.sizes()))
                }
                (&Held::Stored(to), Held::Stored(from)) if from != to => {
                    moves.push((
                        Pull::leaf(&ty.shape.sizes(), Node::View(self.whole(from, ty))),
                        self.whole(to, ty),
                        ty,
                    ));
                }
                (&Held::Stored(to), Held::Pulled(pull)) => {
                    moves.push(((*pull).clone(), self.whole(to, ty), ty))
                }
                _ => {}
            }
        }
        while !moves.is_empty() {
            let is_read_by_other = |at: usize, buffer| {
                moves.iter().enumerate().any(|(other, it)| other != at && it.0.reads(buffer))
            };
            let is_ready = |&at: &usize| {
                moves[at].0.can_overwrite(&moves[at].1) && !is_read_by_other(at, moves[at].1.at.buffer)
            };
            if let Some(ready) = (0..moves.len()).find(is_ready) {
                let (pull, target, _) = moves.remove(ready);
                let is_spent = |&from: &BufferId| {
                    let is_replaced = moves.iter().any(|(_, target, _)| target.at.buffer == from);
                    first_spent.is_some_and(|first| from >= first || is_replaced)
                        && !moves.iter().any(|it| it.0.reads(from))
                };
                let whole = pull.as_dense().filter(|at| *at == Address::start(at.buffer)).map(|at| at.buffer);
                match whole
                    .filter(is_spent)
                    .map(|from| [from, target.at.buffer])
                    .filter(|&pair| self.can_exchange(pair))
                {
                    Some(pair) => {
                        self.out.routine.exchanged.push(pair);
                        self.out.push(Stmt::Exchange(pair));
                    }
                    None => self.store(pull, target),
                }
            } else {
                let blocks =
                    |&at: &usize| moves.iter().any(|(_, target, _)| moves[at].0.reads(target.at.buffer));
                let blocker = (0..moves.len()).find(blocks).expect("something reads a target");
                moves[blocker].0 = self.staged(&moves[blocker].0, moves[blocker].2);
            }
        }
        spills.into_iter().for_each(|(cells, target, dims)| self.store_cells(&cells, &target, &dims));
    }

    fn can_exchange(&self, pair: [BufferId; 2]) -> bool {
        let [first, second] = pair.map(|buffer| &self.out.routine.buffers[buffer]);
        let is_shared = |(buffer, owner): (BufferId, &Option<BufferId>)| {
            owner.is_some_and(|owner| pair.contains(&owner) || pair.contains(&buffer))
        };
        self.may_exchange(first.bytes)
            && (pair[0] != pair[1] && first.bytes == second.bytes)
            && matches!((&first.home, &second.home), (Home::Frame(_), Home::Frame(_)))
            && !self.shared.iter().any(is_shared)
    }

    /// Exported code has its buffers at constant places.
    pub(super) fn may_exchange(&self, bytes: usize) -> bool {
        bytes >= EXCHANGED_BYTES && self.options.vector_bytes > 0 && !self.out.mode().is_task
    }

    fn form(&self, value: Value) -> Form {
        let ty = self.ty(value);
        // A longer vector can be in cells too, but its next value may be deferred.
        let (Held::Cells(cells), true) = (self.held(value), is_small(ty)) else { return Form::Stored };
        let is_structural = !self.options.exact && !ty.is_scalar() && ty.element.is_real();
        let entry = |&cell: &Var| match cell {
            _ if is_structural && self.out.is_zero(cell) => Entry::Zero,
            _ if is_structural && self.out.is_lane(cell) => Entry::Lane,
            _ => Entry::Scalar,
        };
        let entries: Vec<Entry> = cells.iter().map(entry).collect();
        let is_many = entries.iter().filter(|&&entry| entry != Entry::Zero).count() > CARRIED_CELLS;
        if is_many && self.slot(value).spilled.is_some() { Form::Stored } else { Form::Cells(entries) }
    }

    /// Makes the loop's forms ones that can also hold these values.
    fn admit(&mut self, looping: &Instr, forms: Vec<Form>) {
        let known = self.carried_forms.entry(looping.id).or_insert_with(|| forms.clone());
        for (known, form) in known.iter_mut().zip(forms) {
            match (known, form) {
                (Form::Cells(entries), Form::Cells(also)) => {
                    entries.iter_mut().zip(also).for_each(|(entry, also)| *entry = also.max(*entry));
                }
                (known, _) => *known = Form::Stored,
            }
        }
    }

    fn carry(&mut self, target: usize, values: &[Value]) {
        let (looping, places) = (self.loops[target].instr, self.loops[target].places.clone());
        self.admit(looping, values.iter().map(|&value| self.form(value)).collect());
        let brought =
            values.iter().zip(&places).map(|(&value, place)| match (place, self.slot(value).spilled) {
                (Held::Stored(_), Some(buffer)) => Held::Stored(buffer),
                _ => self.held(value),
            });
        let mut brought: Vec<Held> = brought.collect();
        for (position, &value) in values.iter().enumerate() {
            if let (&Held::Stored(to), &Held::Stored(from)) = (&places[position], &brought[position])
                && self.slot(value).depth > self.loops[target].depth
                && !brought.iter().any(|held| held.reads(to))
                && self.can_compute_in(target, to, from)
            {
                self.shared[from] = Some(to);
                brought[position] = Held::Stored(to);
            }
        }
        self.transfer(values, &places, brought, Some(self.loops[target].first_buffer));
    }

    /// Whether a pass is done with a carried buffer before it starts on the one that has the next value.
    fn can_compute_in(&self, target: usize, carried: BufferId, next: BufferId) -> bool {
        let (OpenLoop { body, first_buffer, .. }, routine) = (&self.loops[target], &self.out.routine);
        let is_own = next >= *first_buffer
            && matches!(routine.buffers[next].home, Home::Frame(_))
            && self.shared[next].is_none()
            && !(routine.is_exchanged(next) || routine.is_exchanged(carried));
        if self.out.block() != *body || !is_own {
            return false;
        }
        let holds = |stmt: &Stmt, test: &dyn Fn(&Stmt) -> bool| {
            let mut found = test(stmt);
            stmt.blocks().iter().for_each(|&block| routine.walk(block, &mut |inner| found |= test(inner)));
            found
        };
        let mut later =
            routine.blocks[*body].iter().skip_while(|stmt| !holds(stmt, &|stmt| stmt.touches(next)));
        // An exit can pass the carried value on without touching it.
        !later.any(|stmt| {
            holds(stmt, &|stmt| stmt.touches(carried) || matches!(stmt, Stmt::Break(_) | Stmt::Continue(_)))
        })
    }

    pub(super) fn repeat(&mut self, instr: &'a Instr) {
        let skipped = 2 * usize::from(instr.op == Op::For);
        let starts = &instr.args[skipped..];
        let forms = starts.iter().map(|&start| match self.form(start) {
            Form::Stored if is_small(self.ty(start)) => {
                Form::Cells(vec![Entry::Scalar; self.ty(start).shape.elements()])
            }
            form => form,
        });
        self.admit(instr, forms.collect());
        let (open, counter) = loop {
            let forms = self.carried_forms[&instr.id].clone();
            let places = starts.iter().zip(&forms).enumerate().map(|(position, (&start, form))| match form {
                Form::Stored => {
                    let taken = self.consumable(instr, skipped + position, &[]);
                    Held::Stored(taken.unwrap_or_else(|| self.allocate(self.ty(start))))
                }
                Form::Cells(entries) => self.carried_cells(entries, self.ty(start)),
            });
            let places = places.collect();
            let attempt = self.loop_body(instr, places);
            if self.carried_forms[&instr.id] == forms {
                break attempt;
            }
        };
        self.out.forget_loads();
        let brought = starts.iter().zip(&open.places).enumerate().map(|(position, (&start, place))| {
            let is_unread = matches!(place, Held::Stored(_)) && self.replaces_every_row(instr, position);
            if is_unread { place.clone() } else { self.held(start) }
        });
        let brought = brought.collect();
        self.transfer(starts, &open.places, brought, None);
        let places = match counter {
            Some(counter) => {
                let start = self.scalar(instr.args[0]);
                self.out.set(counter, start);
                open.places
            }
            None => self.merge(instr, open.breaks),
        };
        self.out.push(Stmt::Loop(open.body));
        self.define_from(&instr.results, &places);
    }

    /// Whether a `for` does nothing with a carried array but replace the row of each pass, from the first to the last.
    fn replaces_every_row(&mut self, looping: &Instr, position: usize) -> bool {
        let region = &looping.regions[0];
        if looping.op != Op::For
            || region.exit.kind != ExitKind::Continue(0)
            || region.body.iter().any(|it| it.escapes(0))
        {
            return false;
        }
        let (array, next) = (region.params[position + 1], region.exit.values[position]);
        let bounds = [0, 1].map(|at| self.scalar(looping.args[at])).map(|bound| self.out.bits(bound));
        let mut uses = 0;
        region.uses(&mut |value| uses += usize::from(value == array || value == next));
        let replaces_row = |instr: &Instr| {
            matches!(&instr.op, Op::Index(Indexing::Update(subscripts))
                if subscripts[0] == Subscript::At && subscripts[1..].iter().all(|&it| it == Subscript::All))
                && (instr.args[0], instr.args[1], instr.result()) == (array, region.params[0], next)
        };
        uses == 2
            && region.body.iter().any(replaces_row)
            && bounds == [Some(0), Some(self.ty(array).shape.sizes()[0] as u64)]
    }

    fn carried_cells(&mut self, entries: &[Entry], ty: &Type) -> Held {
        let (zero, mut slots) = (self.out.number(ty.element, 0.0), Vec::new());
        self.repeats += 1;
        for group in self.groups(ty).into_iter().map(|group| &entries[group]) {
            if group.iter().all(|&entry| entry == Entry::Lane) {
                slots.push(self.out.var(ty.element, group.len(), VarKind::Mutable));
            } else {
                slots.extend(group.iter().map(|&it| {
                    if it == Entry::Zero { zero } else { self.out.var(ty.element, 1, VarKind::Mutable) }
                }));
            }
        }
        self.repeats -= 1;
        Held::Cells(slots.into())
    }

    /// Returns the loop, and the counter of a `for`.
    fn loop_body(&mut self, instr: &'a Instr, places: Vec<Held>) -> (OpenLoop<'a>, Option<Var>) {
        let (region, depth) = (&instr.regions[0], self.out.depth());
        let counter = (instr.op == Op::For).then(|| self.out.var(ir::Element::Int, 1, VarKind::Mutable));
        let body = self.out.open(true);
        self.out.forget_addresses();
        if let Some(counter) = counter {
            let (index, end, one) = (self.out.read(counter), self.scalar(instr.args[1]), self.out.int(1));
            let is_done = self.out.compare(Comparison::GreaterOrEqual, index, end);
            self.out.when(is_done, false, |out| out.push(Stmt::Break(body)));
            let next = self.out.map(Primitive::WrappingAdd, index, one);
            self.out.set(counter, next);
            self.define(region.params[0], Held::scalar(index));
        }
        self.span = instr.span;
        let site = self.site(Task::Trap(ir::Trap::Interrupted));
        self.out.push(Stmt::Poll(site));
        let params = &region.params[usize::from(counter.is_some())..];
        self.define_from(params, &places);
        self.loops.push(OpenLoop {
            instr,
            body,
            depth,
            first_buffer: self.out.routine.buffers.next_key(),
            places,
            breaks: Vec::new(),
        });
        self.repeats += 1;
        self.region(region);
        self.repeats -= 1;
        self.out.close();
        // An array that a pass stores, to index it or to hand it to a kernel, may as well stay in memory.
        let forms = params.iter().map(|&param| self.form(param)).collect();
        self.admit(instr, forms);
        (self.loops.pop().expect("it was pushed"), counter)
    }
}

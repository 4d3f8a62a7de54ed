//! Long loops: the way forward keeps only the state at the start of each block of passes. The way back runs
//! one block again, keeping its records, and unwinds them. Memory then grows as the root of the length.
//!
//! Where only the run knows the length, the first block is long and keeps its records at once, so that a
//! short loop repeats nothing. Each later block is a little longer than the one before.

use super::activity::{carried, picked};
use super::copies::rename;
use super::records::{Shelf, Unwinding, fits_array};
use super::residuals::{ASSUMED_TRIPS, STORING, prune};
use super::writer::Writer;
use super::{Deriver, Outcome};
use ir::ops::Primitive;
use ir::{Comparison, Element, Exit, ExitKind, Instr, Op, Region, Value};
use rustc_hash::FxHashMap;

/// Bytes of records that stay in a core's own cache, and that stay in any cache.
const BLOCK_BYTES: usize = 256 << 10;
const CACHED_BYTES: usize = 8 << 20;
/// Beyond this, memory is saved whatever the time.
const MOST_BYTES: usize = 128 << 20;

pub(super) struct Spacing {
    /// One pass as a `for` has it, with no more than the records need. It gives the next state, then a record.
    redo: Region,
    /// Which carried values the state has.
    mask: Vec<bool>,
    /// The passes in a block.
    length: usize,
    extent: Extent,
}

#[derive(Clone, Copy)]
enum Extent {
    Known { blocks: usize },
    Unknown { first_length: usize, growth: usize },
}

impl Writer {
    /// How the loop takes checkpoints, if they pay. It runs `frequency` times in its derivative.
    pub fn spacing(
        &mut self,
        looping: &Instr,
        stored: &[Value],
        adjoints: &[Value],
        frequency: f64,
    ) -> Option<Spacing> {
        let bytes = |out: &Self, values: &[Value]| {
            values.iter().fold(0usize, |bytes, &value| bytes.saturating_add(out.ty(value).bytes()))
        };
        let (trips, record) = (self.trips(looping), bytes(self, stored));
        let is_long =
            trips.map_or(frequency < ASSUMED_TRIPS, |trips| trips.saturating_mul(record) > CACHED_BYTES);
        // A tape cannot be read twice, and its records outlast the pass that made them.
        let has_tape = !self.types(&[stored, carried(looping), adjoints].concat()).iter().all(fits_array);
        if !is_long || record == 0 || has_tape {
            return None;
        }
        let (mut redo, mask) = needed_for(looping, stored);
        if looping.op == Op::Loop {
            redo.params.insert(0, self.values.add(ir::Type::scalar(Element::Int)));
        }
        let mut reads_tape = false;
        redo.uses(&mut |value| reads_tape |= !fits_array(self.ty(value)));
        let ratio = bytes(self, &redo.params[1..]) as f64 / record as f64;
        let cached = (BLOCK_BYTES / record).max(1);
        let (length, extent) = match trips {
            _ if reads_tape => return None,
            None => {
                let growth = (ratio.ceil() as usize).max(1);
                (
                    cached.max(growth),
                    Extent::Unknown { first_length: (MOST_BYTES / record).max(growth), growth },
                )
            }
            Some(trips) => {
                let least = cached.max((trips as f64 * ratio).sqrt() as usize);
                // Blocks of one length need no first value for their arrays.
                let length = (least..least + least / 4).find(|it| trips % it == 0).unwrap_or(least);
                let blocks = trips.div_ceil(length);
                let work = redo.body.iter().map(|instr| self.work(instr)).sum::<Option<f64>>()?;
                let elements: usize = stored.iter().map(|&value| self.shape(value).elements()).sum();
                let pays = work <= STORING * elements as f64 || trips.saturating_mul(record) > MOST_BYTES;
                let saves_half = 2.0 * (length as f64 + blocks as f64 * ratio) <= trips as f64;
                (pays && saves_half).then_some((length, Extent::Known { blocks }))?
            }
        };
        Some(Spacing { redo, mask, length, extent })
    }

    /// `changed()` if the condition holds, and otherwise `same`.
    fn changed_if(
        &mut self,
        condition: Value,
        same: &[Value],
        changed: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        self.open();
        let values = changed(self);
        let changing = self.close(Vec::new(), ExitKind::Yield, values);
        let keeping =
            Region { exit: Exit { kind: ExitKind::Yield, values: same.to_vec() }, ..Region::default() };
        let types = self.types(same);
        self.emit(Op::If, &[condition], &types, vec![changing, keeping]).to_vec()
    }

    /// Makes the loop save the number of the pass and the state as each block starts. Returns the number of
    /// blocks, and where those are.
    fn save_states(&mut self, looping: &mut Instr, spacing: &Spacing, shelf: Shelf) -> (Value, Vec<Value>) {
        let (pass, zero, one) = (shelf.like[0], self.index(0), self.index(1));
        let (first_length, growth) = match spacing.extent {
            Extent::Known { .. } => (spacing.length, 0),
            Extent::Unknown { first_length, growth } => (first_length, growth),
        };
        let [first_length, length, growth] = [first_length, spacing.length, growth].map(|it| self.index(it));
        let first = [vec![zero, zero], shelf.empty(self)].concat();
        let written = looping.regions[0].body.len();
        let mut results = self.carry(looping, &first, |out, params| {
            let (blocks, due) = (params[0], params[1]);
            let is_due = out.apply(Op::Compare(Comparison::Equal), &[pass, due]);
            out.changed_if(is_due, params, |out| {
                let extra = out.binary(Primitive::WrappingMultiply, blocks, growth);
                let (is_first, length) = (
                    out.compare_with(Comparison::Equal, blocks, 0.0),
                    out.binary(Primitive::WrappingAdd, length, extra),
                );
                let length = out.apply(Op::Select, &[is_first, first_length, length]);
                let counts =
                    [(blocks, one), (due, length)].map(|(a, b)| out.binary(Primitive::WrappingAdd, a, b));
                [counts.to_vec(), shelf.put(out, &params[2..], blocks, shelf.like)].concat()
            })
        });
        // Before the pass updates its state in place, but after its test or the count of a `for`.
        let body = &mut looping.regions[0].body;
        let (start, added) =
            (body.iter().position(|it| it.escapes(0)).unwrap_or(0) + 1, body.len() - written);
        body[start..].rotate_right(added);
        (results[0], results.split_off(2))
    }
}

/// The part of a pass that the `stored` values need, now or in later passes, and which carried values it takes.
fn needed_for(looping: &Instr, stored: &[Value]) -> (Region, Vec<bool>) {
    let (region, params) = (&looping.regions[0], carried(looping));
    let mut mask = vec![false; params.len()];
    loop {
        let mut redo = region.clone();
        redo.exit.values = [&picked(&region.exit.values, &mask), stored].concat();
        let needed = prune(&mut redo);
        let wider: Vec<bool> = params.iter().map(|param| needed.contains(param)).collect();
        if wider == mask {
            redo.params.truncate(region.params.len() - params.len());
            redo.params.extend(picked(params, &mask));
            return (redo, mask);
        }
        mask = wider;
    }
}

impl Deriver<'_> {
    /// Like `through_records`.
    pub(super) fn through_checkpoints(
        &mut self,
        mut instr: Instr,
        spacing: Spacing,
        unwinding: Unwinding,
        first: &[Value],
    ) -> Outcome<(Vec<Instr>, Vec<Value>)> {
        let (out, stored) = (&mut self.out, unwinding.plan.stored.clone());
        let state = picked(carried(&instr), &spacing.mask);
        out.open();
        let (pass, count) = out.count_passes(&mut instr);
        let (saved, rows) = match spacing.extent {
            Extent::Known { blocks } => (Some(blocks), Some(spacing.length)),
            Extent::Unknown { .. } => (None, None),
        };
        let (states, records) =
            (Shelf { rows: saved, like: &[vec![pass], state].concat() }, Shelf { rows, like: &stored });
        let (blocks, checkpoints) = out.save_states(&mut instr, &spacing, states);
        let mut early = Vec::new();
        if let Extent::Unknown { first_length, .. } = spacing.extent {
            let empty = records.empty(out);
            early = out.carry(&mut instr, &empty, |out, tape| {
                let is_early = out.compare_with(Comparison::Less, pass, first_length as f64);
                out.changed_if(is_early, tape, |out| records.put(out, tape, pass, &stored))
            });
        }
        let is_even = out.trips(&instr).is_some_and(|trips| trips % spacing.length == 0);
        out.push(instr);
        let forward = out.take();

        let range = [out.index(0), saved.map_or(blocks, |blocks| out.index(blocks))];
        let starts = [first, &[count], &early, states.travelling(&checkpoints)].concat();
        let (step, running) = out.begin_for(&starts);
        let (adjoints, rest) = running.split_at(first.len());
        let block = out.mirrored(step, range[0], range[1]);
        let [state, later_checkpoints] = states.get(out, &checkpoints, rest, block);
        let (zero, from) = (out.index(0), state[0]);
        let length = match is_even {
            true => out.index(spacing.length),
            false => out.binary(Primitive::WrappingSubtract, rest[0], from),
        };
        let (mut stores, mut repeated) = (records.empty(out), length);
        if let [tape] = &mut early[..] {
            let is_first = out.compare_with(Comparison::Equal, from, 0.0);
            let chosen =
                out.changed_if(is_first, &[length, stores[0], rest[1]], |_| vec![zero, rest[1], stores[0]]);
            (repeated, stores[0], *tape) = (chosen[0], chosen[1], chosen[2]);
        }
        // In a recording of its own, a block's records take the place of those of the block before.
        let adjoints = self.recorded(|this| {
            let origin = unwinding.origin.map(|it| this.out.binary(Primitive::WrappingAdd, it, from));
            let range = [zero, repeated];
            let stores = this.redone(spacing.redo, range, origin, &state[1..], records, &stores)?;
            this.unwind(unwinding, Some(from), length, records, &stores, adjoints)
        })?;
        let next = [adjoints, vec![from], early, later_checkpoints].concat();
        Ok((forward, self.out.end_for(range, &starts, (step, running), next)[..first.len()].to_vec()))
    }

    /// Emits a loop that runs a block again, and returns its records. `origin` is its first index in the text.
    fn redone(
        &mut self,
        mut redo: Region,
        range: [Value; 2],
        origin: Option<Value>,
        state: &[Value],
        records: Shelf,
        stores: &[Value],
    ) -> Outcome<Vec<Value>> {
        self.silence(&mut redo)?;
        let (out, starts) = (&mut self.out, [state, stores].concat());
        let mut redo = out.copied(&redo);
        let (row, running) = out.begin_for(&starts);
        let index = origin.map_or(row, |origin| out.binary(Primitive::WrappingAdd, origin, row));
        let given = std::iter::once(index).chain(running.iter().copied());
        let renamed: FxHashMap<Value, Value> = redo.params.iter().copied().zip(given).collect();
        rename(&mut redo, &renamed);
        out.extend(redo.body);
        let (next, record) = redo.exit.values.split_at(state.len());
        let next = [next, &records.put(out, &running[state.len()..], row, record)].concat();
        Ok(out.end_for(range, &starts, (row, running), next).split_off(state.len()))
    }
}

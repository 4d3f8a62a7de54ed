//! The value stack, the tape and the stack of saved pointers.
//!
//! A track starts as values alone. Once some step finds its pointer unknown, or an entry missing, every
//! write to it also goes to memory. The entries that are known are then a cache, which may be dropped.

use super::merge::{Held, Place, Position};
use super::{Flow, Role, Walk};
use crate::statement::Tag;
use ir::ops::{Memory, Primitive};
use ir::spelling::Outcome;
use ir::{Comparison, Element, Op, Trap, Type, Value};

const LENGTH: i64 = 1024;
/// Up to this many cells stay values across a write to an unknown address, which is compared with theirs.
const MOST_WATCHED: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Track {
    Tape,
    Stack,
    Saved,
}

impl Track {
    pub const ALL: [Track; 3] = [Track::Tape, Track::Stack, Track::Saved];

    /// Where the words of a track lie in memory; then come its tags, and its reals.
    fn plane(self, part: usize) -> i64 {
        (3 * self as i64 + part as i64) * LENGTH
    }
}

const WORD: usize = 0;
const TAG: usize = 1;
const REAL: usize = 2;

impl Walk<'_> {
    pub(super) fn keep_in_memory(&mut self, track: Track) {
        if !std::mem::replace(&mut self.found.in_memory[track as usize], true) {
            self.found.is_new = true;
        }
    }

    /// A `FUNCTION` and a block have a stack of their own, which no memory backs.
    pub(super) fn is_private(&self) -> bool {
        self.body.role == Role::Framed || self.body.floor.is_some()
    }

    pub(super) fn position(&self, place: Place) -> Position {
        if let Some(Held::Position(position)) = self.body.places.get(place) {
            position
        } else {
            Position::at(0)
        }
    }

    pub(super) fn pointer(&self, track: Track) -> Position {
        self.position(Place::Pointer(track))
    }

    pub(super) fn point(&mut self, track: Track, position: Position) {
        if track != Track::Tape && position.base != self.pointer(track).base {
            self.keep_in_memory(track);
            self.body.places.forget(track);
        }
        self.body.places.set(Place::Pointer(track), Some(Held::Position(position)));
    }

    pub(super) fn require(&mut self, holds: Value, message: &str) {
        self.body.out.effect(Op::Check(Trap::Message(message.into())), &[holds]);
    }

    pub(super) fn fail(&mut self, message: &str) {
        let never = self.body.out.number(Element::Bool, 0.0);
        self.require(never, message);
    }

    /// One comparison serves for both ends, since a negative number is a large one without its sign.
    pub(super) fn is_below(&mut self, value: Value, limit: i64) -> Value {
        let unsigned = self.body.out.typed(Op::Wrap, &[value], Type::scalar(Element::U64));
        self.body.out.compare_with(Comparison::Less, unsigned, limit as f64)
    }

    /// Returns whether the position can be on a track.
    fn require_on_track(&mut self, position: Position, message: &str) -> bool {
        if position.base.is_some() {
            let value = self.value_of(position);
            let is_inside = self.is_below(value, LENGTH);
            self.require(is_inside, message);
        } else if !(0..LENGTH).contains(&position.offset) {
            self.fail(message);
            return false;
        }
        true
    }

    fn load_word(&mut self, track: Track, position: Position, part: usize) -> Value {
        let address = self.value_of(position.plus(track.plane(part)));
        self.body.out.typed(
            Memory::Load,
            &[address],
            Type::scalar(if part == REAL { Element::F64 } else { Element::Int }),
        )
    }

    fn store_word(&mut self, track: Track, position: Position, part: usize, word: Value) {
        let address = self.value_of(position.plus(track.plane(part)));
        self.body.out.effect(Memory::Store.into(), &[address, word]);
    }

    /// Tags are stored only on a track that holds several types.
    pub(super) fn fetch(&mut self, track: Track, position: Position) -> Held {
        self.keep_in_memory(track);
        if track == Track::Saved {
            return Held::Position(Position::of(self.load_word(track, position, WORD)));
        }
        let tags = self.found.tags[track as usize].max(1);
        let only = Some(Tag(tags.ilog2() as u8)).filter(|&tag| tag.bit() == tags && tag != Tag::OTHER);
        match only {
            Some(tag) => {
                let word = self.load_word(track, position, if tag.element().is_real() { REAL } else { WORD });
                Held::Typed(only, self.recast(word, tag.element()))
            }
            None => Held::Tagged(tags, [TAG, WORD, REAL].map(|part| self.load_word(track, position, part))),
        }
    }

    fn write_through(&mut self, track: Track, position: Position, held: Held) {
        if self.is_private() {
            return;
        }
        let (in_memory, own) = (self.found.in_memory[track as usize], self.tags_of(held));
        let tags = &mut self.found.tags[track as usize];
        self.found.is_new |= in_memory && *tags | own != *tags;
        *tags |= own;
        let has_tags = tags.count_ones() > 1 || own == Tag::OTHER.bit();
        match held {
            _ if !in_memory => {}
            Held::Position(saved) => {
                let word = self.value_of(saved);
                self.store_word(track, position, WORD, word);
            }
            _ => {
                let (reals, [tag, word, real]) = (super::scalar::real_tags(), self.parts(held));
                for (part, value, is_needed) in
                    [(TAG, tag, has_tags), (WORD, word, own & !reals != 0), (REAL, real, own & reals != 0)]
                {
                    if is_needed {
                        self.store_word(track, position, part, value);
                    }
                }
            }
        }
    }

    fn push_on(&mut self, track: Track, held: Held) {
        let top = self.pointer(track);
        self.write_through(track, top, held);
        self.body.places.set(Place::Entry(track, top.offset), Some(held));
        self.point(track, top.plus(1));
    }

    /// Our own instructions have no limit, unless the stack is in memory.
    pub(super) fn push(&mut self, held: Held) {
        if self.found.in_memory[Track::Stack as usize] {
            self.push_limited(held)
        } else {
            self.push_on(Track::Stack, held)
        }
    }

    pub(super) fn push_limited(&mut self, held: Held) {
        if !self.is_private() {
            self.require_on_track(self.pointer(Track::Stack), "stack overflow");
        }
        self.push_on(Track::Stack, held);
    }

    fn pop_from(&mut self, track: Track, underflow: &str) -> Option<Held> {
        let top = self.pointer(track).plus(-1);
        let place = Place::Entry(track, top.offset);
        let held = match self.body.places.get(place) {
            Some(held) => held,
            None => self.require_on_track(top, underflow).then(|| self.fetch(track, top))?,
        };
        // A return brings back the slots that its function has popped.
        let comes_back = track == Track::Stack
            && self
                .body
                .frames
                .iter()
                .any(|frame| frame.height.base == top.base && frame.height.offset > top.offset);
        self.body.places.set(place, comes_back.then_some(held));
        self.point(track, top);
        Some(held)
    }

    /// For our own instructions, a fault that is certain is a compile error.
    pub(super) fn pop_surely(&mut self) -> Outcome<Held> {
        let height = self.pointer(Track::Stack);
        if Some(height.offset) == self.body.floor || height == Position::at(0) {
            return self.refuse("stack underflow");
        } else if self.is_private()
            && self.body.places.get(Place::Entry(Track::Stack, height.offset - 1)).is_none()
        {
            return self.refuse("the type of an operand here depends on the path that leads to it");
        }
        Ok(self.pop_from(Track::Stack, "stack underflow").unwrap_or(self.typed(self.body.zero)))
    }

    pub(super) fn pop(&mut self) -> Outcome<Held> {
        if self.is_private() {
            return self.pop_surely();
        }
        Ok(self.pop_from(Track::Stack, "stack underflow").unwrap_or(self.typed(self.body.zero)))
    }

    pub(super) fn require_tape(&self) -> Outcome<Position> {
        if self.is_private() {
            return self.refuse(
                "the tape, `call` and `halt` cannot be used inside a FUNCTION or the block of an operation",
            );
        }
        Ok(self.pointer(Track::Tape))
    }

    pub(super) fn aim(&mut self, position: Position) {
        if self.require_on_track(position, "the tape pointer is out of range") {
            self.point(Track::Tape, position);
        }
    }

    /// The position that is a word further on.
    pub(super) fn displaced(&mut self, from: Position, word: Value) -> Position {
        match self.body.constants.get(&word) {
            Some(step) => from.plus((*step).clamp(-LENGTH, LENGTH)),
            None if from == Position::at(0) => Position::of(word),
            None => {
                let from = self.value_of(from);
                Position::of(self.body.out.binary(Primitive::WrappingAdd, from, word))
            }
        }
    }

    pub(super) fn save_pointer(&mut self) {
        if self.require_on_track(self.pointer(Track::Saved), "pointer stack overflow") {
            self.push_on(Track::Saved, Held::Position(self.pointer(Track::Tape)));
        }
    }

    pub(super) fn restore_pointer(&mut self) {
        if let Some(Held::Position(position)) = self.pop_from(Track::Saved, "pointer stack underflow") {
            self.point(Track::Tape, position);
        }
    }

    pub(super) fn read_cell(&mut self) -> Outcome<Held> {
        let position = self.require_tape()?;
        if position.base.is_some() {
            return Ok(self.fetch(Track::Tape, position));
        } else if self.body.role != Role::Main {
            self.keep_in_memory(Track::Tape);
        }
        let place = Place::Entry(Track::Tape, position.offset);
        let held = self
            .or_unwritten(place, self.body.places.get(place))
            .unwrap_or_else(|| self.fetch(Track::Tape, position));
        self.body.places.set(place, Some(held));
        Ok(held)
    }

    pub(super) fn write_cell(&mut self, held: Held) -> Outcome<()> {
        let position = self.require_tape()?;
        if position.base.is_some() || self.body.role != Role::Main {
            self.keep_in_memory(Track::Tape);
        }
        self.write_through(Track::Tape, position, held);
        if position.base.is_none() {
            self.body.places.set(Place::Entry(Track::Tape, position.offset), Some(held));
            return Ok(());
        }
        let known = self.body.places.entries(Track::Tape);
        let is_watched =
            known.len() <= MOST_WATCHED && self.found.tags[Track::Tape as usize] == Tag::I64.bit();
        let (Some(&(first, _)), Some(&(last, _)), true) = (known.first(), known.last(), is_watched) else {
            self.body.places.forget(Track::Tape);
            return Ok(());
        };
        let distance = self.value_of(position.plus(-first));
        let is_among = self.is_below(distance, last - first + 1);
        let mut reload = |walk: &mut Self, side: usize| {
            for &(address, _) in known.iter().filter(|_| side == 0) {
                let held = walk.fetch(Track::Tape, Position::at(address));
                walk.body.places.set(Place::Entry(Track::Tape, address), Some(held));
            }
            Ok(Flow::Next)
        };
        self.branch(self.key(3), is_among, &mut reload).map(drop)
    }
}

//! What each place holds, and what is known of it where paths meet.

use super::Walk;
use super::track::Track;
use crate::statement::Tag;
use ir::ops::Primitive;
use ir::spelling::Outcome;
use ir::{Element, Type, Value};
use std::collections::BTreeMap;

/// A meeting of paths: the chain of inlined calls, the statement, and which of the statement's meetings.
pub(super) type Key = (usize, usize, u8);

/// Pointers come last, since moving one can invalidate its track's entries.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// In this chain of inlined calls.
    Variable(usize, usize),
    /// A cell by its address, or an entry of a stack by its offset from the base of that stack's pointer.
    Entry(Track, i64),
    /// What a step that branches inside itself has computed.
    Result,
    /// How often the function on this chain has called itself.
    Calls(usize),
    Pointer(Track),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Position {
    pub base: Option<Value>,
    pub offset: i64,
}

impl Position {
    pub fn at(offset: i64) -> Position {
        Position { base: None, offset }
    }

    pub fn of(value: Value) -> Position {
        Position { base: Some(value), offset: 0 }
    }

    pub fn plus(self, step: i64) -> Position {
        Position { offset: self.offset + step, ..self }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Held {
    /// It has a tag if it is one of RRVM's numbers.
    Typed(Option<Tag>, Value),
    /// A number of one of a set of types: its tag, its word if it is an integer, and else its f64.
    Tagged(u16, [Value; 3]),
    Position(Position),
}

/// What all the paths to a meeting agree on.
#[derive(Clone, PartialEq)]
pub(super) enum Form {
    Lost,
    Typed(Option<Tag>, Type),
    Tagged(u16),
    /// This far from where it was before the paths parted.
    Moved(i64),
    At(i64),
    Anywhere,
}

/// The places that some path changes.
pub(super) type Shape = BTreeMap<Place, Form>;

impl Form {
    fn tags(&self) -> Option<u16> {
        match *self {
            Form::Typed(tag, _) => tag.map(Tag::bit),
            Form::Tagged(tags) => Some(tags),
            _ => None,
        }
    }

    /// Returns whether it changed.
    pub fn widen(&mut self, other: Form) -> bool {
        let joined = match (&*self, &other) {
            _ if *self == other => return false,
            (Form::Typed(None, a), Form::Typed(None, b)) if a.may_equal(b) => return false,
            (
                Form::Moved(_) | Form::At(_) | Form::Anywhere,
                Form::Moved(_) | Form::At(_) | Form::Anywhere,
            ) => Form::Anywhere,
            _ => self.tags().zip(other.tags()).map_or(Form::Lost, |(a, b)| Form::Tagged(a | b)),
        };
        std::mem::replace(self, joined.clone()) != joined
    }

    /// The types of the values that carry it.
    pub fn types(&self) -> Vec<Type> {
        match self {
            Form::Typed(_, ty) => vec![ty.clone()],
            Form::Tagged(_) => [Element::Int, Element::Int, Element::F64].map(Type::scalar).into(),
            Form::Anywhere => vec![Type::scalar(Element::Int)],
            _ => Vec::new(),
        }
    }

    pub fn held(&self, before: Option<Held>, values: &mut impl Iterator<Item = Value>) -> Option<Held> {
        Some(match (self, before) {
            (Form::Typed(tag, _), _) => Held::Typed(*tag, values.next()?),
            (Form::Tagged(tags), _) => Held::Tagged(*tags, [values.next()?, values.next()?, values.next()?]),
            (Form::Moved(step), Some(Held::Position(position))) => Held::Position(position.plus(*step)),
            (Form::At(offset), _) => Held::Position(Position::at(*offset)),
            (Form::Anywhere, _) => Held::Position(Position::of(values.next()?)),
            _ => return None,
        })
    }
}

/// Every change is noted, so that a branch costs only what it changes.
#[derive(Default)]
pub(super) struct Places {
    held: BTreeMap<Place, Held>,
    trail: Vec<(Place, Option<Held>)>,
}

impl Places {
    pub fn get(&self, place: Place) -> Option<Held> {
        self.held.get(&place).copied()
    }

    fn replace(&mut self, place: Place, held: Option<Held>) -> Option<Held> {
        match held {
            Some(held) => self.held.insert(place, held),
            None => self.held.remove(&place),
        }
    }

    pub fn set(&mut self, place: Place, held: Option<Held>) {
        let before = self.replace(place, held);
        self.trail.extend((before != held).then_some((place, before)));
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo(&mut self, mark: usize) {
        self.trail.split_off(mark).into_iter().rev().for_each(|(place, held)| _ = self.replace(place, held));
    }

    pub fn entries(&self, track: Track) -> Vec<(i64, Held)> {
        let range = self.held.range(Place::Entry(track, i64::MIN)..=Place::Entry(track, i64::MAX));
        range
            .filter_map(
                |(place, &held)| if let Place::Entry(_, at) = *place { Some((at, held)) } else { None },
            )
            .collect()
    }

    pub fn forget(&mut self, track: Track) {
        self.entries(track).into_iter().for_each(|(at, _)| self.set(Place::Entry(track, at), None));
    }
}

#[derive(Clone, Copy)]
pub(super) struct Meeting {
    key: Key,
    /// Where the paths parted.
    pub mark: usize,
    /// In this walk.
    pub is_reached: bool,
}

impl Walk<'_> {
    pub(super) fn meeting(&self, key: Key) -> Meeting {
        Meeting { key, mark: self.body.places.mark(), is_reached: false }
    }

    pub(super) fn form(&self, held: Option<Held>, before: Option<Held>) -> Form {
        match (held, before) {
            (None, _) => Form::Lost,
            (Some(Held::Typed(tag, value)), _) => Form::Typed(tag, self.body.out.ty(value).clone()),
            (Some(Held::Tagged(tags, _)), _) => Form::Tagged(tags),
            (Some(Held::Position(now)), Some(Held::Position(then))) if now.base == then.base => {
                Form::Moved(now.offset - then.offset)
            }
            (Some(Held::Position(now)), _) => now.base.map_or(Form::At(now.offset), |_| Form::Anywhere),
        }
    }

    /// While the tape is not in memory, a cell that holds nothing has never been written.
    pub(super) fn or_unwritten(&self, place: Place, held: Option<Held>) -> Option<Held> {
        let is_zero =
            matches!(place, Place::Entry(Track::Tape, _)) && !self.found.in_memory[Track::Tape as usize];
        held.or(is_zero.then_some(Held::Typed(Some(Tag::I64), self.body.zero)))
    }

    /// Returns the values that this path brings.
    pub(super) fn arrive(&mut self, meeting: &mut Meeting) -> Outcome<Vec<Value>> {
        let changes: BTreeMap<Place, Option<Held>> =
            self.body.places.trail[meeting.mark..].iter().rev().copied().collect();
        let mut shape = self.found.shapes.remove(&meeting.key).unwrap_or_default();
        self.spend((self.body.places.mark() - meeting.mark + shape.len()) / 4)?;
        for (&place, &before) in &changes {
            let [now, before] =
                [self.body.places.get(place), before].map(|held| self.or_unwritten(place, held));
            if now != before && !shape.contains_key(&place) {
                shape.insert(place, self.form(if meeting.is_reached { before } else { now }, before));
                self.found.is_new = true;
            }
        }
        let mut values = Vec::new();
        for (&place, form) in &mut shape {
            let now = self.body.places.get(place);
            let [now, before] =
                [now, changes.get(&place).copied().unwrap_or(now)].map(|held| self.or_unwritten(place, held));
            self.found.is_new |= form.widen(self.form(now, before));
            values.extend(self.carriers(form, now));
        }
        meeting.is_reached = true;
        self.found.shapes.insert(meeting.key, shape);
        Ok(values)
    }

    pub(super) fn carriers(&mut self, form: &Form, held: Option<Held>) -> Vec<Value> {
        match (form, held) {
            (Form::Typed(..), Some(Held::Typed(_, value))) => vec![value],
            (Form::Tagged(_), Some(held)) => self.parts(held).into(),
            (Form::Anywhere, Some(Held::Position(position))) => vec![self.value_of(position)],
            _ => Vec::new(),
        }
    }

    pub(super) fn value_of(&mut self, Position { base, offset }: Position) -> Value {
        match base {
            Some(base) if offset == 0 => base,
            _ => {
                let offset = self.body.out.int(offset);
                base.map_or(offset, |base| self.body.out.binary(Primitive::WrappingAdd, base, offset))
            }
        }
    }

    pub(super) fn carried_types(&self, meeting: &Meeting) -> Vec<Type> {
        self.found
            .shapes
            .get(&meeting.key)
            .into_iter()
            .flat_map(Shape::values)
            .flat_map(Form::types)
            .collect()
    }

    /// Goes on from a meeting, with the values that stand for what was brought there.
    pub(super) fn resume(&mut self, meeting: &Meeting, values: &[Value]) -> Outcome<()> {
        self.body.places.undo(meeting.mark);
        let mut values = values.iter().copied();
        for (place, form) in self.found.shapes.get(&meeting.key).cloned().unwrap_or_default() {
            match (place, form.held(self.body.places.get(place), &mut values)) {
                (Place::Pointer(Track::Stack), _) if form == Form::Anywhere && self.is_private() => {
                    return self.refuse("the paths that meet here leave different heights on the stack");
                }
                (Place::Pointer(track), Some(Held::Position(position))) => self.point(track, position),
                (Place::Entry(Track::Tape, _), None) => {
                    self.keep_in_memory(Track::Tape);
                    self.body.places.set(place, None);
                }
                (Place::Variable(path, variable), Some(held)) if path == self.body.path => {
                    self.assign(variable, held)
                }
                (_, held) => self.body.places.set(place, held),
            }
        }
        Ok(())
    }
}

//! RRVM's instructions on numbers. Each is written once, for one type; where only the run knows the
//! type, a branch for each that it can be leads there.

use super::merge::{Held, Place, Position};
use super::{Flow, Walk};
use crate::statement::{Action, Binary, Tag};
use ir::ops::Primitive;
use ir::spelling::Outcome;
use ir::{Comparison, Element, Format, Op, Piece, Style, Type, Value};
use runtime::Array;
use std::sync::Arc;

/// The meetings of one statement that are not its choices between types.
const OTHER_MEETINGS: u8 = 8;

pub(super) fn real_tags() -> u16 {
    (0..Tag::OTHER.0).map(Tag).filter(|tag| tag.element().is_real()).map(Tag::bit).sum()
}

type Work<'w, 'a> = &'w mut dyn FnMut(&mut Walk<'a>, Tag, &[Value]) -> Held;

impl<'a> Walk<'a> {
    pub(super) fn rrvm(&mut self, action: &Action) -> Outcome<()> {
        match action {
            Action::Push(tag, array) => {
                let held = self.constant(*tag, array.clone());
                self.push_limited(held);
            }
            Action::Set(tag, array) => {
                let held = self.constant(*tag, array.clone());
                self.write_cell(held)?;
            }
            Action::Load => self.read_cell().map(|held| self.push_limited(held))?,
            Action::Store => self.pop().and_then(|held| self.write_cell(held))?,
            &Action::Binary(binary) => {
                let (right, left) = (self.pop()?, self.pop()?);
                let result = self.by_type(&[left, right], &mut |walk, tag, values| {
                    Held::Typed(Some(tag), walk.binary(binary, values[0], values[1]))
                })?;
                self.push(result);
            }
            &Action::Test(comparison) => {
                let operand = self.pop()?;
                let result = self.by_type(&[operand], &mut |walk, tag, values| {
                    let holds = walk.body.out.compare_with(comparison, values[0], 0.0);
                    Held::Typed(Some(tag), walk.indicator(holds, tag.element()))
                })?;
                self.push(result);
            }
            &Action::Print(style) => {
                let operand = self.pop()?;
                self.by_type(&[operand], &mut |walk, tag, values| {
                    let value =
                        if style == Style::Byte { walk.integer(values[0], "printchar") } else { values[0] };
                    let format = Format(vec![Piece::Value(walk.body.out.ty(value).clone(), style)]);
                    walk.body.out.effect(Op::Print(Arc::new(format)), &[value]);
                    Held::Typed(Some(tag), values[0])
                })?;
            }
            &Action::Move(step) => self.require_tape().map(|position| self.aim(position.plus(step)))?,
            Action::Index | Action::Deref => {
                let (cell, mut from) = (self.read_cell()?, self.require_tape()?);
                let word = self.value_by_type(cell, |walk, value| walk.integer(value, "a tape address"))?;
                if matches!(action, Action::Deref) {
                    self.save_pointer();
                    from = Position::at(0);
                }
                let position = self.displaced(from, word);
                self.aim(position);
            }
            Action::Refer => self.require_tape().map(|_| self.restore_pointer())?,
            _ => {
                let held = match self.require_tape()? {
                    Position { base: None, offset } => self.constant(Tag::POINTER, Array::scalar(offset)),
                    position => Held::Typed(Some(Tag::POINTER), self.value_of(position)),
                };
                self.push_limited(held);
            }
        }
        Ok(())
    }

    fn constant(&mut self, tag: Tag, array: Array) -> Held {
        let word = tag.element().is_integer().then(|| array.word(0));
        let value = self.body.out.typed(Op::Constant(array), &[], Type::scalar(tag.element()));
        self.body.constants.extend(word.map(|word| (value, word)));
        Held::Typed(Some(tag), value)
    }

    /// Pops what `if` and `while` test.
    pub(super) fn condition(&mut self) -> Outcome<Value> {
        match self.pop()? {
            Held::Typed(None, value) if self.is_bool(value) => Ok(value),
            Held::Typed(_, value) if let Some(&truth) = self.body.truths.get(&value) => Ok(truth),
            held => self.value_by_type(held, |walk, value| {
                walk.body.out.compare_with(Comparison::NotEqual, value, 0.0)
            }),
        }
    }

    fn indicator(&mut self, truth: Value, element: Element) -> Value {
        let number = self.body.out.convert(truth, element);
        self.body.truths.insert(number, truth);
        number
    }

    fn is_bool(&self, value: Value) -> bool {
        *self.body.out.ty(value) == Type::scalar(Element::Bool)
    }

    /// Between integers it keeps the lowest bits.
    pub(super) fn recast(&mut self, value: Value, element: Element) -> Value {
        let from = self.body.out.ty(value).element;
        if from == element || !from.is_integer() {
            return self.body.out.convert(value, element);
        }
        let result = self.body.out.typed(Op::Wrap, &[value], Type::scalar(element));
        let known = self.body.constants.get(&value).copied().filter(|_| element == Element::Int);
        self.body.constants.extend(known.map(|word| (result, word)));
        result
    }

    fn integer(&mut self, value: Value, purpose: &str) -> Value {
        match self.body.out.ty(value).element {
            element if element.is_real() => {
                self.fail(&format!("type mismatch: {purpose} needs an integer, not an {element}"));
                self.body.zero
            }
            _ => self.recast(value, Element::Int),
        }
    }

    pub(super) fn tags_of(&self, held: Held) -> u16 {
        match held {
            Held::Typed(None, value) if self.is_bool(value) => Tag::BOOL.bit(),
            Held::Typed(tag, _) => tag.unwrap_or(Tag::OTHER).bit(),
            Held::Tagged(tags, _) => tags,
            Held::Position(_) => Tag::I64.bit(),
        }
    }

    /// The tag, the word and the real that stand for a number.
    pub(super) fn parts(&mut self, held: Held) -> [Value; 3] {
        if let Held::Tagged(_, parts) = held {
            return parts;
        }
        let tag = Tag(self.tags_of(held).ilog2() as u8);
        let mut parts =
            [self.body.out.int(tag.0.into()), self.body.zero, self.body.out.number(Element::F64, 0.0)];
        match held {
            Held::Typed(_, value) if tag.element().is_real() => parts[2] = self.recast(value, Element::F64),
            Held::Typed(_, value) if tag != Tag::OTHER => parts[1] = self.recast(value, Element::Int),
            _ => {}
        }
        parts
    }

    /// For work whose result has one type, whatever the operand's.
    fn value_by_type(&mut self, held: Held, work: fn(&mut Self, Value) -> Value) -> Outcome<Value> {
        let result = self.by_type(&[held], &mut |walk, _, values| {
            let value = work(walk, values[0]);
            walk.typed(value)
        })?;
        Ok(if let Held::Typed(_, value) = result { value } else { self.body.zero })
    }

    /// Does the work on operands that must have one type.
    fn by_type(&mut self, operands: &[Held], work: Work<'_, 'a>) -> Outcome<Held> {
        if let Some(&Held::Typed(_, value)) = operands
            .iter()
            .find(|&&held| matches!(held, Held::Typed(..)) && self.tags_of(held) == Tag::OTHER.bit())
        {
            return self.refuse(format!(
                "type mismatch: this instruction takes numbers, not a {}",
                self.body.out.ty(value)
            ));
        }
        let sets: Vec<u16> = operands.iter().map(|&held| self.tags_of(held)).collect();
        let common = sets.iter().fold(!Tag::OTHER.bit(), |common, set| common & set);
        if common == 0 {
            let [first, last] = [sets[0], sets[sets.len() - 1]].map(|set| Tag(set.ilog2() as u8));
            self.fail(&format!("type mismatch: {} and {}", first.name(), last.name()));
            let tag = if first == Tag::OTHER { Tag::I64 } else { first };
            let zeros = self.zeros(&vec![Type::scalar(tag.element()); operands.len()]);
            return Ok(work(self, tag, &zeros));
        } else if sets.iter().all(|&set| set == common) && common.is_power_of_two() {
            return self.among(common, self.body.zero, operands, work);
        }
        let tags: Vec<Value> = operands.iter().map(|&held| self.parts(held)[0]).collect();
        if let [left, right] = tags[..] {
            let is_same = self.body.out.apply(Op::Compare(Comparison::Equal), &[left, right]);
            self.require(is_same, "type mismatch: the two operands have different types");
        }
        if sets[0] & Tag::OTHER.bit() != 0 {
            let is_number = self.body.out.compare_with(Comparison::NotEqual, tags[0], Tag::OTHER.0.into());
            self.require(is_number, "type mismatch: only a number can be kept where its place is not known");
        }
        self.among(common, tags[0], operands, work)
    }

    fn among(&mut self, set: u16, actual: Value, operands: &[Held], work: Work<'_, 'a>) -> Outcome<Held> {
        let tag = Tag(set.ilog2() as u8);
        if set == tag.bit() {
            let element = tag.element();
            let value = |held: &Held| match *held {
                Held::Typed(_, value) => self.recast(value, element),
                Held::Tagged(_, [_, word, real]) => {
                    self.recast(if element.is_real() { real } else { word }, element)
                }
                Held::Position(position) => self.value_of(position),
            };
            let values: Vec<Value> = operands.iter().map(value).collect();
            return Ok(work(self, tag, &values));
        }
        let is_it = self.body.out.compare_with(Comparison::Equal, actual, tag.0.into());
        self.either(OTHER_MEETINGS + tag.0, is_it, &mut |walk, side| {
            walk.among(if side == 0 { tag.bit() } else { set - tag.bit() }, actual, operands, work)
        })
    }

    pub(super) fn either(
        &mut self,
        part: u8,
        condition: Value,
        side: &mut dyn FnMut(&mut Self, usize) -> Outcome<Held>,
    ) -> Outcome<Held> {
        self.branch(self.key(part), condition, &mut |walk, position| {
            let held = side(walk, position)?;
            walk.body.places.set(Place::Result, Some(held));
            Ok(Flow::Next)
        })?;
        let result = self.body.places.get(Place::Result);
        self.body.places.set(Place::Result, None);
        result.map_or_else(
            || self.refuse("the type of the result here depends on the path that leads to it"),
            Ok,
        )
    }

    fn binary(&mut self, binary: Binary, left: Value, right: Value) -> Value {
        let element = self.body.out.ty(left).element;
        match (binary, element.integer()) {
            (Binary::Logical(primitive), _) => {
                let out = &mut self.body.out;
                let [left, right] =
                    [left, right].map(|value| out.compare_with(Comparison::NotEqual, value, 0.0));
                let truth = out.binary(primitive, left, right);
                self.indicator(truth, element)
            }
            (Binary::Arithmetic(_, Some(primitive)), None) => self.body.out.binary(primitive, left, right),
            (_, None) => {
                self.integer(left, "this instruction");
                left
            }
            (Binary::Arithmetic(primitive, _), _) => {
                // A division must fail even if nothing needs its result.
                if matches!(primitive, Primitive::WrappingQuot | Primitive::Rem)
                    && self.body.constants.get(&right).is_none_or(|&divisor| divisor == 0)
                {
                    let is_sound = self.body.out.compare_with(Comparison::NotEqual, right, 0.0);
                    self.require(is_sound, "division by zero");
                }
                self.body.out.binary(primitive, left, right)
            }
            (_, Some(integer)) => self.shift(binary, integer, left, right),
        }
    }

    fn shift(&mut self, binary: Binary, integer: ir::Integer, value: Value, count: Value) -> Value {
        let element = self.body.out.ty(value).element;
        let fills_with_sign =
            binary == Binary::ShiftRight { fills_with_sign: true } || binary == Binary::ShiftLeft;
        let unsigned = Element::INTEGERS
            .into_iter()
            .find(|it| it.integer() == Some(ir::Integer { is_signed: false, ..integer }));
        // The IR's shifts also shift everything out from the width on, but they refuse a negative count.
        let mut count = count;
        if integer.is_signed && self.body.constants.get(&count).is_none_or(|&count| count < 0) {
            let out = &mut self.body.out;
            let (is_negative, width) =
                (out.compare_with(Comparison::Less, count, 0.0), out.number(element, integer.bits.into()));
            count = out.apply(Op::Select, &[is_negative, width, count]);
        }
        let [value, count] = [value, count]
            .map(|it| self.recast(it, unsigned.filter(|_| !fills_with_sign).unwrap_or(element)));
        let primitive =
            if binary == Binary::ShiftLeft { Primitive::WrappingShiftLeft } else { Primitive::ShiftRight };
        let shifted = self.body.out.binary(primitive, value, count);
        self.recast(shifted, element)
    }
}

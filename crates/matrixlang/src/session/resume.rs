//! Cuts a whole session's IR down to its newest entry.
//!
//! What that entry reads of the earlier ones arrives as inputs, from their memories, and what it
//! leaves for later ones becomes outputs. A closure that only a run can choose has no such form, so
//! the entry that made it runs again, silently; that is sound because programs are deterministic.

use crate::{Inputs, Outputs};
use check::Transcript;
use ir::{Builder, Element, Format, Input, Instr, Op, Output, Piece, Program, Type, Value, Values};
use runtime::Array;
use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::sync::Arc;
use syntax::{FileId, Span};

/// Printed, with a newline, between the entries that run again and the new one.
const END_OF_REPLAY: u8 = 0;

/// An instruction of an entry, and one of its results. Lowering the entry again gives the same places.
type Place = (usize, usize);

#[derive(Clone)]
pub(super) enum Stored {
    Array(Array),
    /// A string's number changes with the program's table.
    Text(String),
}

/// The values that an entry made and that can still be read.
pub(super) type Memory = HashMap<Place, (Type, Stored)>;

pub(super) struct Resumed {
    pub inputs: Inputs<'static>,
    /// The first outputs are those that the entry declares, and the rest are for its memory.
    pub declared_outputs: usize,
    replays: bool,
    /// For each entry, the new one last, the places that must be remembered from now on.
    reachable: Vec<Vec<Place>>,
}

/// What an earlier entry contributes.
enum Part {
    Recalled(Vec<Place>),
    Replayed,
}

pub(super) fn resume(
    program: &mut Program,
    transcript: &Transcript,
    file: FileId,
    memories: &[Memory],
    data: &Inputs<'static>,
) -> Resumed {
    let main = &mut program.functions[Program::MAIN];
    let (body, values) = (std::mem::take(&mut main.region.body), std::mem::take(&mut main.values));
    let entries: Vec<&[Instr]> = transcript.entries.iter().map(|range| &body[range.clone()]).collect();
    let (newest, earlier) = entries.split_last().expect("there is a new entry");

    let declared = program.outputs.drain(..).zip(main.region.exit.values.drain(..));
    let (mut outputs, mut results): (Vec<_>, Vec<_>) =
        declared.filter(|(output, _)| output.span.file == file).unzip();
    let declared_outputs = outputs.len();
    let reachable = reachable_places(&entries, &values, memories, &transcript.reachable);
    for &(instr, result) in reachable.last().into_iter().flatten() {
        let (value, span) = (newest[instr].results[result], newest[instr].span);
        outputs.push(Output { name: format!("#{}", outputs.len()), span });
        results.push(value);
    }

    let mut needed: HashSet<Value> = results.iter().copied().collect();
    need_operands(newest, &mut needed);
    let parts = trace_back(earlier, &values, memories, &mut needed);
    let replays = parts.iter().any(|part| matches!(part, Part::Replayed));
    let mut splice = Splice { builder: Builder::new(values), program, inputs: Inputs::new() };
    splice.copy(&body[..transcript.entries[0].start]);
    for ((entry, part), memory) in earlier.iter().zip(parts).zip(memories) {
        match part {
            Part::Replayed => splice.copy(entry),
            Part::Recalled(places) => splice.recall(entry, &places, memory, &needed),
        }
    }
    if replays {
        let marker = Piece::Text(char::from(END_OF_REPLAY).into());
        splice.builder.effect(Op::Print(Arc::new(Format(vec![marker]))), &[]);
    }
    splice.copy(newest);
    Resumed { inputs: splice.finish(outputs, results, data), declared_outputs, replays, reachable }
}

/// Whether each entry makes a value that a later one may ask for.
pub(super) fn live_entries(program: &Program, transcript: &Transcript, memories: &[Memory]) -> Vec<bool> {
    let main = program.main();
    let entries: Vec<&[Instr]> =
        transcript.entries.iter().map(|range| &main.region.body[range.clone()]).collect();
    let mut needed: HashSet<Value> = transcript.reachable.iter().copied().collect();
    trace_back(&entries, &main.values, memories, &mut needed);
    let is_live =
        |entry: &&[Instr]| entry.iter().flat_map(|instr| &instr.results).any(|it| needed.contains(it));
    entries.iter().map(is_live).collect()
}

fn need_operands(entry: &[Instr], needed: &mut HashSet<Value>) {
    for instr in entry {
        needed.extend(&instr.args);
        instr.regions.iter().for_each(|region| region.uses(&mut |value| _ = needed.insert(value)));
    }
}

/// Declared facts are stated again each time, so that the optimizer still knows them.
fn is_restated(instr: &Instr, needed: &HashSet<Value>) -> bool {
    matches!(instr.op, Op::Assume(_)) && needed.contains(&instr.result())
}

/// The places of the needed values that the entry makes, in order.
fn needed_places(entry: &[Instr], needed: &mut HashSet<Value>) -> Vec<Place> {
    let mut places = Vec::new();
    for (position, instr) in entry.iter().enumerate().rev() {
        if is_restated(instr, needed) {
            needed.extend(&instr.args);
        } else {
            let results = instr.results.iter().enumerate().filter(|(_, result)| needed.contains(result));
            places.extend(results.map(|(result, _)| (position, result)));
        }
    }
    places.sort_unstable();
    places
}

/// Decides, from the last entry to the first, how each supplies what those after it need.
fn trace_back(
    entries: &[&[Instr]],
    values: &Values,
    memories: &[Memory],
    needed: &mut HashSet<Value>,
) -> Vec<Part> {
    let part = |(entry, memory): (&&[Instr], &Memory)| {
        let places = needed_places(entry, needed);
        let is_remembered = |place: &Place| {
            memory
                .get(place)
                .is_some_and(|(stored, _)| fits(stored, &values[entry[place.0].results[place.1]]))
        };
        if places.iter().all(is_remembered) {
            return Part::Recalled(places);
        }
        need_operands(entry, needed);
        Part::Replayed
    };
    let mut parts: Vec<Part> = entries.iter().zip(memories).rev().map(part).collect();
    parts.reverse();
    parts
}

/// `declared` may have sizes that are still open.
fn fits(stored: &Type, declared: &Type) -> bool {
    let mut dims = stored.shape.dims.iter().zip(&declared.shape.dims);
    (stored.element, stored.shape.rank()) == (declared.element, declared.shape.rank())
        && dims.all(|(stored, declared)| declared.known().is_none() || stored == declared)
}

/// For each entry, the values that a later one may ask for, directly or by a replay.
fn reachable_places(
    entries: &[&[Instr]],
    values: &Values,
    memories: &[Memory],
    roots: &[Value],
) -> Vec<Vec<Place>> {
    let (newest, earlier) = entries.split_last().expect("there is a new entry");
    let mut needed: HashSet<Value> = roots.iter().copied().collect();
    let mut new_places = needed_places(newest, &mut needed);
    let is_closure = |place: &mut Place| values[newest[place.0].results[place.1]].element == Element::Closure;
    if new_places.extract_if(.., is_closure).count() > 0 {
        need_operands(newest, &mut needed);
    }
    trace_back(earlier, values, memories, &mut needed);
    earlier.iter().map(|entry| needed_places(entry, &mut needed)).chain([new_places]).collect()
}

/// The new body of the program, as it is put together.
struct Splice<'a> {
    builder: Builder,
    program: &'a mut Program,
    inputs: Inputs<'static>,
}

impl Splice<'_> {
    fn copy(&mut self, instructions: &[Instr]) {
        instructions.iter().for_each(|instr| self.builder.push(instr.clone()));
    }

    fn recall(&mut self, entry: &[Instr], places: &[Place], memory: &Memory, needed: &HashSet<Value>) {
        for place in places {
            let (value, span) = (entry[place.0].results[place.1], entry[place.0].span);
            let op = self.source(&memory[place].1, value, span);
            let (id, results) = (self.builder.values.next_instr(), [value][..].into());
            self.builder.push(Instr { id, op, args: Default::default(), results, regions: Vec::new(), span });
        }
        entry
            .iter()
            .filter(|instr| is_restated(instr, needed))
            .for_each(|instr| self.builder.push(instr.clone()));
    }

    /// The operation that gives a stored value.
    fn source(&mut self, stored: &Stored, value: Value, span: Span) -> Op {
        let Program { inputs, strings, .. } = &mut *self.program;
        match stored {
            Stored::Array(array) => {
                let name = format!("#{}", inputs.len());
                self.inputs.set(&name, array.clone().into());
                inputs.push(Input { name, ty: self.builder.ty(value).clone(), span });
                Op::Input(inputs.len() - 1)
            }
            Stored::Text(text) => {
                let position = strings.iter().position(|known| known == text).unwrap_or(strings.len());
                strings.extend((position == strings.len()).then(|| text.clone()));
                Op::Constant(Array::scalar(position as i64))
            }
        }
    }

    /// Drops the inputs that nothing reads any more, except those whose data binds sizes.
    fn finish(self, outputs: Vec<Output>, results: Vec<Value>, data: &Inputs<'static>) -> Inputs<'static> {
        let Splice { mut builder, program, mut inputs } = self;
        let (mut body, declared) = (builder.take(), std::mem::take(&mut program.inputs));
        for instr in &mut body {
            if let Op::Input(position) = &mut instr.op {
                program.inputs.push(declared[*position].clone());
                *position = program.inputs.len() - 1;
            }
        }
        let is_unread = |input: &Input| {
            program.inputs.iter().all(|read| read.span != input.span || read.name != input.name)
        };
        let binding: Vec<_> = declared
            .into_iter()
            .filter(|input| data.get(&input.name).is_some() && is_unread(input))
            .collect();
        program.inputs.extend(binding);
        let constants = program.sizes.iter().filter(|size| size.is_input).map(|size| &*size.symbol.name);
        for name in program.inputs.iter().map(|input| &*input.name).chain(constants) {
            data.get(name).into_iter().for_each(|given| inputs.set(name, given.clone()));
        }
        let is_declared = |name: &str| program.sizes.iter().any(|size| *size.symbol.name == *name);
        inputs.sizes.extend(data.sizes.iter().filter(|(name, _)| is_declared(name)).cloned());
        program.outputs = outputs;
        let main = &mut program.functions[Program::MAIN];
        main.results = builder.types(&results);
        (main.region.body, main.region.exit.values, main.values) = (body, results, builder.values);
        inputs
    }
}

impl Resumed {
    /// Passes on only what the new entry prints.
    pub fn silencer<'a>(&self, out: &'a mut dyn Write) -> impl Write + use<'a> {
        Silencer { out, awaited: if self.replays { &[END_OF_REPLAY, b'\n'] } else { &[] } }
    }

    /// Adds the new entry's memory, and frees the values that nothing can reach any more.
    pub fn remember(mut self, outputs: &Outputs, memories: &mut Vec<Memory>) {
        let new_places = self.reachable.pop().unwrap_or_default();
        for (memory, reachable) in memories.iter_mut().zip(&self.reachable) {
            memory.retain(|place, _| reachable.binary_search(place).is_ok());
        }
        let stored = outputs.iter().skip(self.declared_outputs).map(|output| {
            let value = output
                .text()
                .map_or_else(|| Stored::Array(output.array.clone()), |text| Stored::Text(text.into()));
            (output.ty.clone(), value)
        });
        memories.push(new_places.into_iter().zip(stored).collect());
    }
}

struct Silencer<'a> {
    out: &'a mut dyn Write,
    /// Everything is discarded until these bytes have gone by.
    awaited: &'static [u8],
}

impl Write for Silencer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some((awaited, rest)) = self.awaited.split_first() else { return self.out.write(bytes) };
        let Some(position) = bytes.iter().position(|byte| byte == awaited) else { return Ok(bytes.len()) };
        self.awaited = rest;
        Ok(position + 1)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

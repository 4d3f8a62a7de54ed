//! Gives each buffer a place in its routine's frame. Buffers that are never in use together share memory.

use crate::code::{BlockId, BufferId, Home, Operand, Routine, Stmt};
use cranelift_entity::SecondaryMap;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use syntax::Span;

/// A cache line, so that the widest vector loads are not split.
pub const FRAME_ALIGNMENT: usize = 64;

type Shared = SecondaryMap<BufferId, Option<BufferId>>;

fn owner(shared: &Shared, buffer: BufferId) -> BufferId {
    shared[buffer].map_or(buffer, |other| owner(shared, other))
}

/// Returns the expression that has the largest buffer.
pub(crate) fn lay_out(routine: &mut Routine, shared: &Shared) -> Option<Span> {
    let mut survey = Lifetimes {
        routine,
        shared,
        spans: SecondaryMap::new(),
        births: SecondaryMap::new(),
        order: Vec::new(),
        loops: Vec::new(),
        time: 0,
    };
    survey.block(Routine::BODY);
    let Lifetimes { mut spans, mut order, .. } = survey;
    // Buffers that trade places keep all those places for as long as any of them is in use.
    while let Some((pair, union)) = routine.exchanged.iter().find_map(|&[a, b]| {
        let (first, second) = (spans[a].as_ref()?, spans[b].as_ref()?);
        (first != second).then(|| ([a, b], first.start.min(second.start)..first.end.max(second.end)))
    }) {
        pair.into_iter().for_each(|buffer| spans[buffer] = Some(union.clone()));
    }
    order.sort_by_key(|&id| spans[id].as_ref().map(|span| span.start));
    // When each place in use falls free, and its bounds.
    let (mut gaps, mut endings) = (Gaps::default(), BTreeSet::<(usize, usize, usize)>::new());
    for &id in &order {
        let (lifetime, buffer) = (spans[id].clone().expect("it was touched"), &mut routine.buffers[id]);
        while let Some(&(_, start, end)) = endings.first().filter(|(time, ..)| *time < lifetime.start) {
            endings.pop_first();
            gaps.give_back(start, end);
        }
        let bytes = buffer.bytes.max(1).checked_next_multiple_of(FRAME_ALIGNMENT).unwrap_or(usize::MAX);
        let (offset, end) = gaps.take(bytes);
        endings.insert((lifetime.end, offset, end));
        buffer.home = Home::Frame(offset);
        routine.frame_bytes = routine.frame_bytes.max(end);
    }
    for (buffer, _) in shared.iter().filter(|(_, other)| other.is_some()) {
        routine.buffers[buffer].home = routine.buffers[owner(shared, buffer)].home.clone();
    }
    order.iter().map(|&id| &routine.buffers[id]).max_by_key(|buffer| buffer.bytes).map(|buffer| buffer.span)
}

/// The free parts of a frame.
#[derive(Default)]
struct Gaps {
    /// The start and the end of each that lies below `top`. No two touch.
    below: BTreeMap<usize, usize>,
    top: usize,
}

impl Gaps {
    /// The bounds of the lowest place that has room.
    fn take(&mut self, bytes: usize) -> (usize, usize) {
        let Some((&start, &end)) = self.below.iter().find(|&(start, end)| end - start >= bytes) else {
            let start = self.top;
            self.top = start.saturating_add(bytes);
            return (start, self.top);
        };
        self.below.remove(&start);
        self.below.extend((start + bytes < end).then_some((start + bytes, end)));
        (start, start + bytes)
    }

    fn give_back(&mut self, start: usize, end: usize) {
        let end = self.below.remove(&end).unwrap_or(end);
        let touching = self.below.range(..start).next_back().filter(|&(_, &reach)| reach == start);
        let start = touching.map_or(start, |(&earlier, _)| earlier);
        if end == self.top {
            self.below.remove(&start);
            self.top = start;
        } else {
            self.below.insert(start, end);
        }
    }
}

struct Lifetimes<'a> {
    routine: &'a Routine,
    shared: &'a Shared,
    /// The first and the last statement that needs each buffer.
    spans: SecondaryMap<BufferId, Option<Range<usize>>>,
    /// The start of the outermost finished loop that first touched each buffer.
    births: SecondaryMap<BufferId, Option<usize>>,
    /// By first use.
    order: Vec<BufferId>,
    /// When each enclosing loop starts, and the older buffers that it touches.
    loops: Vec<(usize, Vec<BufferId>)>,
    time: usize,
}

impl Lifetimes<'_> {
    fn block(&mut self, block: BlockId) {
        for stmt in &self.routine.blocks[block] {
            self.time += 1;
            stmt.operands(&mut |operand| {
                if let Operand::Address(address) = operand {
                    self.touch(owner(self.shared, address.buffer));
                }
            });
            match stmt {
                Stmt::Loop(body) | Stmt::Count { body, .. } | Stmt::Parallel { body, .. } => {
                    self.loops.push((self.time, Vec::new()));
                    let known = self.order.len();
                    self.block(*body);
                    let (start, older) = self.loops.pop().expect("it was pushed");
                    self.order[known..].iter().for_each(|&buffer| self.births[buffer] = Some(start));
                    older.into_iter().for_each(|buffer| self.touch(buffer));
                }
                _ => stmt.blocks().iter().for_each(|&side| self.block(side)),
            }
        }
    }

    fn touch(&mut self, buffer: BufferId) {
        if !matches!(self.routine.buffers[buffer].home, Home::Frame(_)) {
            return;
        }
        let span = self.spans[buffer].get_or_insert_with(|| {
            self.order.push(buffer);
            self.time..self.time
        });
        // What outlives the loop that fills it holds the work of all the passes.
        span.start = self.births[buffer].unwrap_or(span.start);
        // The outermost loop that it is older than may come back to it, and so may all those inside.
        if let Some((_, older)) = self.loops.iter_mut().find(|(start, _)| span.end < *start) {
            older.push(buffer);
        }
        span.end = self.time;
    }
}

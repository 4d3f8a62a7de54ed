//! Reverse mode through `build`. Elements are independent, so each is computed again just before its
//! backward code, and nothing is kept.
//!
//! Where the formula reads only a few numbers, a second `build` gives what each element owes to each of them,
//! and sums and slices carry that to the arrays. So it runs in vectors and on threads, as the value does.

use super::copies::rename;
use super::ports::{Index, Origin, Place, Port, ports};
use super::residuals::{Frequencies, LIBRARY_FUNCTION, prune};
use super::reverse::Reverse;
use super::writer::{Change, Writer};
use super::{Outcome, contains};
use ir::ops::{Indexing, Primitive, Subscript};
use ir::{Exit, ExitKind, Instr, Op, Region, Shape, Value};
use rustc_hash::FxHashMap;
use std::mem::replace;

/// Fewer elements fill no vector.
const FEWEST_ELEMENTS: usize = 16;
/// More numbers than this do not stay in registers.
const MOST_SHARES: usize = 24;

/// Where a port's adjoint lies among an element's shares, and whether it is their opposite.
type Slot = Option<(usize, bool)>;

impl Reverse<'_, '_> {
    pub fn build(&mut self, instr: &mut Instr, weight: Value) -> Outcome<()> {
        let (captured, copy) = (self.captured(instr), self.deriver.out.copied(&instr.regions[0]));
        let mut formula = replace(&mut instr.regions[0], copy);
        self.deriver.silence(&mut formula)?;
        self.deriver.out.span = instr.span;
        let sizes = self.deriver.out.shape(weight).sizes()[..formula.params.len()].to_vec();
        match self.worthwhile_ports(&formula, &captured, &sizes) {
            Some(ports) => self.by_shares(formula, weight, &ports, &sizes),
            None => self.by_turns(formula, weight, &captured, &sizes),
        }
    }

    fn worthwhile_ports(&self, formula: &Region, captured: &[Value], sizes: &[usize]) -> Option<Vec<Port>> {
        let out = &self.deriver.out;
        let needs_tape = |instr: &Instr| {
            matches!(instr.op, Op::Tape(_) | Op::Recording)
                || instr.op.is_loop() && out.trips(instr).is_none()
        };
        let work = formula.body.iter().map(|instr| out.work(instr)).sum::<Option<f64>>()?;
        let element = out.ty(*captured.first()?).element;
        let is_apt = sizes.iter().product::<usize>() >= FEWEST_ELEMENTS
            && !contains(formula, &needs_tape)
            && captured.iter().all(|&value| element.is_real() && out.ty(value).element == element);
        let ports = ports(out, &self.activity, formula, captured, MOST_SHARES).filter(|_| is_apt)?;
        // A computed place takes a scalar loop in any case.
        let is_regular = ports.iter().all(|port| matches!(port.place, Place::Regular(_)));
        (is_regular || work >= LIBRARY_FUNCTION / 2.0).then_some(ports)
    }

    /// Emits one element and its backward code. Returns the adjoints of `wanted`.
    fn element(&mut self, mut formula: Region, weight: Value, wanted: &[Value]) -> Outcome<Vec<Change>> {
        let out = &mut self.deriver.out;
        let (span, shape) = (out.span, out.shape(formula.exit.values[0]).clone());
        let part = out.part_at(weight, 0, &formula.params, shape);
        out.open();
        let outer = replace(&mut self.frequencies, Frequencies::new(&[]));
        self.sweep(&mut formula, &[Some(part)])?;
        self.frequencies = outer;
        let out = &mut self.deriver.out;
        let backward = out.take();
        out.extend(formula.body);
        out.extend(backward);
        out.span = span;
        Ok(wanted.iter().map(|&value| self.adjoints.take(value)).collect())
    }

    /// Each element in turn adds to the adjoints.
    fn by_turns(
        &mut self,
        formula: Region,
        weight: Value,
        captured: &[Value],
        sizes: &[usize],
    ) -> Outcome<()> {
        let first = self.spelled(captured);
        let last = self.for_each_index(sizes, first, |this, indices, running| {
            this.resume(captured, running);
            this.deriver.out.define(&formula.params, indices);
            let next = this.element(formula, weight, captured)?.into_iter().zip(captured);
            Ok(next.map(|(change, &like)| this.deriver.out.spelled(change, like)).collect())
        })?;
        self.resume(captured, &last);
        Ok(())
    }

    fn for_each_index(
        &mut self,
        sizes: &[usize],
        mut running: Vec<Value>,
        pass: impl FnOnce(&mut Self, &[Value], &[Value]) -> Outcome<Vec<Value>>,
    ) -> Outcome<Vec<Value>> {
        let mut loops = Vec::new();
        for _ in sizes {
            let params = self.deriver.out.begin_for(&running);
            loops.push((replace(&mut running, params.1.clone()), params));
        }
        running = pass(self, &Vec::from_iter(loops.iter().map(|(_, params)| params.0)), &running)?;
        for ((first, params), &count) in loops.into_iter().zip(sizes).rev() {
            running = self.deriver.out.end_count(count, &first, params, running);
        }
        Ok(running)
    }

    fn by_shares(&mut self, formula: Region, weight: Value, ports: &[Port], sizes: &[usize]) -> Outcome<()> {
        let (params, locating) = (formula.params.clone(), formula.clone());
        self.deriver.out.open();
        let adjoints = self.at_ports(formula, weight, ports)?;
        let out = &mut self.deriver.out;
        let (cells, slots) = out.distinct_shares(&adjoints);
        let Some(&first) = cells.iter().flatten().next() else {
            out.take();
            return Ok(());
        };
        let width = [cells.len()];
        let width = &width[..usize::from(cells.len() > 1)];
        let packed = out.pack(&cells, out.ty(first).with_shape(Shape::of_sizes(width)));
        let region = out.close(params, ExitKind::Yield, vec![packed]);
        let ty = out.ty(first).with_shape(Shape::of_sizes(&[sizes, width].concat()));
        let shares = out.emit(Op::Build, &[], &[ty], vec![region])[0];

        // All sums come before the first update, so that they can run on bands of rows together.
        let mut totals = Vec::new();
        for (port, slot) in ports.iter().zip(&slots) {
            let (Place::Regular(elements), &Some((start, is_opposite))) = (&port.place, slot) else {
                continue;
            };
            if let Some((indices, rows)) = out.whole_rows(shares, start, elements, sizes) {
                totals.push((port.array, indices, rows, is_opposite));
                continue;
            }
            for (position, indices) in (start..).zip(elements).filter(|it| cells[it.0].is_some()) {
                let plane = out.plane(shares, position, sizes);
                totals.push((port.array, indices.clone(), out.total_along(plane, indices), is_opposite));
            }
        }
        for (array, indices, total, is_opposite) in totals {
            let running = self.adjoints.take(array);
            let updated = self.deriver.out.with_total(running, array, &indices, total, is_opposite);
            self.adjoints.add(&mut self.deriver.out, array, updated)?;
        }
        for (port, slot) in ports.iter().zip(slots) {
            if let (Place::Computed(position), Some(slot)) = (&port.place, slot) {
                self.scatter(&locating, *position, shares, slot, sizes)?;
            }
        }
        Ok(())
    }

    /// Emits one element and its backward code. Returns the adjoint of each port.
    fn at_ports(&mut self, formula: Region, weight: Value, ports: &[Port]) -> Outcome<Vec<Change>> {
        let (mut keepers, mut renamed) = (Vec::new(), FxHashMap::default());
        for port in ports {
            let is_whole = port.parts[0] == port.array;
            let keeper = if is_whole { port.array } else { self.deriver.out.fresh_like(&port.parts[..1])[0] };
            renamed.extend(port.parts.iter().filter(|_| !is_whole).map(|&part| (part, keeper)));
            keepers.push(keeper);
        }
        self.activity.redirect(&formula, &renamed);
        let set_aside: Vec<Change> = ports.iter().map(|port| self.adjoints.take(port.array)).collect();
        ports.iter().for_each(|port| self.activity.set_active(port.array, port.parts[0] == port.array));
        let adjoints = self.element(formula, weight, &keepers)?;
        for (port, adjoint) in ports.iter().zip(set_aside) {
            self.activity.set_active(port.array, true);
            self.adjoints.add(&mut self.deriver.out, port.array, adjoint)?;
        }
        Ok(adjoints)
    }

    /// Adds the shares of the read at this position, finding its indices again.
    fn scatter(
        &mut self,
        formula: &Region,
        position: usize,
        shares: Value,
        (start, is_opposite): (usize, bool),
        sizes: &[usize],
    ) -> Outcome<()> {
        let read = &formula.body[position];
        let (Op::Index(op), array) = (&read.op, self.activity.source(read.args[0])) else {
            unreachable!("a port is a read")
        };
        let exit = Exit { kind: ExitKind::Yield, values: read.args[1..].to_vec() };
        let mut locating =
            Region { params: formula.params.clone(), body: formula.body[..position].to_vec(), exit };
        prune(&mut locating);
        let first = self.spelled(&[array]);
        let last = self.for_each_index(sizes, first, |this, indices, running| {
            let out = &mut this.deriver.out;
            let mut locating = out.copied(&locating);
            let renamed = locating.params.iter().copied().zip(indices.iter().copied()).collect();
            rename(&mut locating, &renamed);
            out.extend(locating.body);
            let (ty, row) = (out.ty(read.result()).clone(), &out.shape(shares).sizes()[sizes.len()..]);
            let own = out.part_at(shares, 0, indices, Shape::of_sizes(row));
            let cells = Vec::from_iter((start..start + ty.shape.elements()).map(|at| out.element(own, at)));
            let part = out.pack(&cells, ty);
            let part = if is_opposite { out.each(Primitive::Negate, &[part]) } else { part };
            let args = [&running[..1], &locating.exit.values].concat();
            Ok(vec![out.added_at(op, &args, Some(running[0]), part)])
        })?;
        self.resume(&[array], &last);
        Ok(())
    }
}

impl Writer {
    /// The elements of the adjoints. A difference owes its two sides the same but for the sign, so that is given once.
    fn distinct_shares(&mut self, adjoints: &[Change]) -> (Vec<Change>, Vec<Slot>) {
        let body = self.take();
        let negations = body.iter().filter(|instr| instr.op == Primitive::Negate.into());
        let opposites: FxHashMap<Value, Value> =
            negations.map(|instr| (instr.result(), instr.args[0])).collect();
        self.open();
        self.extend(body);
        let (mut cells, mut starts) = (Vec::new(), FxHashMap::default());
        let mut slot = |adjoint: Value| {
            let share = opposites.get(&adjoint).copied().unwrap_or(adjoint);
            let start = *starts.entry(share).or_insert(cells.len());
            if start == cells.len() {
                cells.extend((0..self.shape(share).elements()).map(|position| self.element(share, position)));
            }
            (start, share != adjoint)
        };
        let slots = adjoints.iter().map(|adjoint| adjoint.map(&mut slot)).collect();
        (cells, slots)
    }

    /// Where each element reads a row that is its own, its shares need no sum. Returns them as one block, and its place.
    fn whole_rows(
        &mut self,
        shares: Value,
        start: usize,
        elements: &[Vec<Index>],
        sizes: &[usize],
    ) -> Option<(Vec<Index>, Value)> {
        let (&(origin, column), leading) = elements.first().filter(|_| elements.len() > 1)?.split_last()?;
        let is_own = leading.iter().map(|index| index.0).eq((0..sizes.len()).map(Origin::Axis));
        let is_row = origin == Origin::Zero && elements.iter().all(|indices| indices.starts_with(leading));
        (is_own && is_row).then(|| {
            let rows =
                self.block(shares, sizes.len(), start, Shape::of_sizes(&[sizes, &[elements.len()]].concat()));
            ([leading, &[(Origin::Axis(sizes.len()), column)]].concat(), rows)
        })
    }

    /// One share of every element.
    fn plane(&mut self, shares: Value, position: usize, sizes: &[usize]) -> Value {
        if self.shape(shares).rank() == sizes.len() {
            return shares;
        }
        let position = self.index(position);
        self.part_at(shares, sizes.len(), &[position], Shape::of_sizes(sizes))
    }

    /// The sum over the axes that the indices do not follow. The others come in the order of the indices.
    fn total_along(&mut self, mut plane: Value, indices: &[Index]) -> Value {
        let followed =
            indices.iter().filter_map(|it| if let Origin::Axis(axis) = it.0 { Some(axis) } else { None });
        let followed: Vec<usize> = followed.collect();
        if followed.is_empty() {
            return self.sum(plane, None);
        }
        for axis in (0..self.shape(plane).rank()).rev().filter(|axis| !followed.contains(axis)) {
            plane = self.sum(plane, Some(axis));
        }
        self.transpose_if(!followed.is_sorted(), plane)
    }

    /// The running adjoint with the total added at the indices. Those outside the array were never read.
    fn with_total(
        &mut self,
        running: Change,
        array: Value,
        indices: &[Index],
        total: Value,
        is_opposite: bool,
    ) -> Change {
        let (lengths, mut counts) = (self.shape(array).sizes(), self.shape(total).sizes().into_iter());
        let (mut subscripts, mut args, mut skipped, mut kept) =
            (Vec::new(), vec![array], Vec::new(), Vec::new());
        for (&(origin, distance), length) in indices.iter().zip(lengths) {
            let count = if let Origin::Axis(_) = origin { counts.next() } else { None };
            let (start, end) = (distance.max(0), (distance + count.unwrap_or(1) as i64).min(length as i64));
            args.push(match origin {
                Origin::Outer(index) => {
                    let distance = self.int(distance);
                    self.binary(Primitive::WrappingAdd, index, distance)
                }
                _ if start >= end => return running,
                _ => self.index(start as usize),
            });
            subscripts.push(if count.is_some() { Subscript::Slice } else { Subscript::At });
            if count.is_some() {
                skipped.push(self.index((start - distance) as usize));
                kept.push((end - start) as usize);
            }
        }
        let mut part = total;
        if self.shape(total).sizes()[..] != kept[..] {
            let ty = self.ty(total).with_shape(Shape::of_sizes(&kept));
            part = self.read(total, &vec![Subscript::Slice; kept.len()], &skipped, ty)?;
        }
        let is_row = self.shape(array).is_row && !kept.is_empty();
        part = self.transpose_if(is_row, part);
        if is_opposite {
            part = self.each(Primitive::Negate, &[part]);
        }
        match self.shape(part) == self.shape(array) {
            true => self.add(running, Some(part)),
            false => Some(self.added_at(&Indexing::Read(subscripts.into()), &args, running, part)),
        }
    }
}

//! Takes out of a `for` the work that does not depend on earlier passes, and does it ahead as a `build`,
//! which runs in vectors and on threads. A loop that only fills an array disappears.
//!
//! Invariant: no arithmetic changes its order, so a running sum stays in the loop, and is only handed its terms.

mod plan;

use crate::copies::{Names, proved, renewed};
use crate::formula::is_slow_operation;
use ir::ops::{Arrange, Indexing, Primitive, Subscript};
use ir::{Builder, Element, ExitKind, Function, Instr, Op, Region, Shape, Type, Value};
use plan::{Fill, Plan, Planner};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::mem::take;

/// Fewer passes do not repay the way into a wide block.
const FEWEST_PASSES: usize = 32;
/// A longer loop is handed its numbers in blocks of this many passes, so that they stay in cache.
const BLOCK: usize = 1 << 14;
/// In instructions.
const LONGEST_PASS: usize = 400;

pub(crate) fn split_loops(function: &mut Cow<Function>) {
    let (mut constants, mut has_candidate) = (FxHashMap::default(), false);
    function.region.walk(&mut |instr| match &instr.op {
        Op::Constant(array) if array.dims().is_empty() && array.number(0).fract() == 0.0 => {
            let is_exact = array.number(0).abs() < ir::Range::exact_limit(Element::F64);
            constants.extend(is_exact.then(|| (instr.result(), array.number(0) as i64)));
        }
        _ => has_candidate |= passes(instr, &constants).is_some(),
    });
    if has_candidate {
        let function = function.to_mut();
        let mut splitter = Splitter { out: Builder::new(take(&mut function.values)), constants };
        splitter.region(&mut function.region);
        function.values = splitter.out.values;
    }
}

fn passes(instr: &Instr, constants: &FxHashMap<Value, i64>) -> Option<usize> {
    let bounds = instr.args.get(..2).filter(|_| instr.op == Op::For)?;
    let count = usize::try_from(constants.get(&bounds[1])? - constants.get(&bounds[0])?).ok()?;
    (count >= FEWEST_PASSES && instr.regions[0].instruction_count() <= LONGEST_PASS).then_some(count)
}

struct Splitter {
    out: Builder,
    /// The scalars that are whole numbers.
    constants: FxHashMap<Value, i64>,
}

impl Splitter {
    /// An outer loop is tried first, since its lanes can run the inner ones in step.
    fn region(&mut self, region: &mut Region) {
        self.out.open();
        for mut instr in take(&mut region.body) {
            let mut plan = self.plan(&instr);
            if plan.is_none() && instr.op != Op::Build {
                instr.regions.iter_mut().for_each(|inner| self.region(inner));
                plan = self.plan(&instr);
            }
            self.out.span = instr.span;
            match plan {
                Some((plan, count)) => self.in_blocks(&instr, &plan, count),
                None => self.out.push(instr),
            }
        }
        region.body = self.out.take();
    }

    fn plan(&self, instr: &Instr) -> Option<(Plan, usize)> {
        let count = passes(instr, &self.constants)?;
        let planner =
            Planner { values: &self.out.values, constants: &self.constants, pass: &instr.regions[0] };
        Some((planner.plan()?, count))
    }

    fn int(&mut self, number: i64) -> Value {
        let value = self.out.int(number);
        self.constants.insert(value, number);
        value
    }

    fn proved(&mut self, op: impl Into<Op>, args: &[Value], ty: Type) -> Value {
        let instr = proved(&mut self.out, op, args, ty);
        let result = instr.result();
        self.out.push(instr);
        result
    }

    fn plus(&mut self, index: Value, offset: i64) -> Value {
        if let Some(&known) = self.constants.get(&index) {
            return self.int(known.wrapping_add(offset));
        }
        let offset = self.int(offset);
        self.out.binary(Primitive::WrappingAdd, index, offset)
    }

    fn in_blocks(&mut self, looping: &Instr, plan: &Plan, count: usize) {
        let (start, mut carried) = (looping.args[0], looping.args[2..].to_vec());
        let is_whole = plan.handed.is_empty() && plan.fills.len() == 1;
        // The rest joins the last block, so that it fills vectors.
        let blocks = if is_whole { 0 } else { (count / BLOCK).saturating_sub(1) };
        if blocks > 0 {
            let (types, bounds) = (self.out.types(&carried), [self.int(0), self.int(blocks as i64)]);
            let params = self.out.fresh(&[&[Type::scalar(Element::Int)], &types[..]].concat());
            self.out.open();
            let length = self.int(BLOCK as i64);
            let done = self.out.binary(Primitive::WrappingMultiply, params[0], length);
            let first = self.out.binary(Primitive::WrappingAdd, start, done);
            let next = self.block(looping, plan, first, BLOCK, &params[1..]);
            let region = self.out.close(params, ExitKind::Continue(0), next);
            carried =
                self.out.emit(Op::For, &[&bounds, &carried[..]].concat(), &types, vec![region]).to_vec();
        }
        let first = self.plus(start, (blocks * BLOCK) as i64);
        let last = self.block(looping, plan, first, count - blocks * BLOCK, &carried);
        for (&result, value) in looping.results.iter().zip(last) {
            self.define(result, value);
        }
    }

    /// Gives a value that exists already its definition. An update stays the last instruction, for the loop around.
    fn define(&mut self, result: Value, value: Value) {
        let mut body = self.out.take();
        match body.last_mut().filter(|last| last.results[..] == [value]) {
            Some(last) => last.results[0] = result,
            None => {
                let ty = self.out.ty(value).clone();
                body.push(Instr {
                    results: [result].into(),
                    ..proved(&mut self.out, Op::Copy, &[value], ty)
                });
            }
        }
        self.out.open();
        body.into_iter().for_each(|instr| self.out.push(instr));
    }

    /// Emits `count` passes from the index `first`, and returns the carried values after them.
    fn block(
        &mut self,
        looping: &Instr,
        plan: &Plan,
        first: Value,
        count: usize,
        carried: &[Value],
    ) -> Vec<Value> {
        let pass = &looping.regions[0];
        let filled: Names =
            plan.fills.iter().map(|it| (pass.params[1 + it.position], carried[it.position])).collect();
        let given: Vec<Value> =
            plan.fills.iter().map(|fill| fill.part).chain(plan.handed.iter().copied()).collect();
        let places =
            Vec::from_iter(plan.fills.iter().map(|fill| self.place(&pass.body[fill.update], fill, first)));
        let table = self.ahead(pass, plan, first, count, &given, filled.clone());

        let mut next = carried.to_vec();
        let kept = Vec::from_iter(
            (0..carried.len()).filter(|&at| plan.fills.iter().all(|fill| fill.position != at)),
        );
        if plan.stays.contains(&true) || !kept.is_empty() {
            let bounds = [self.int(0), self.int(count as i64)];
            let starts = Vec::from_iter(kept.iter().map(|&at| carried[at]));
            let types = self.out.types(&starts);
            let (row, mut names) = self.open_pass(pass, first, filled);
            let params = self.out.fresh(&types);
            names.extend(kept.iter().map(|&at| pass.params[1 + at]).zip(params.iter().copied()));
            let mut column = plan.fills.len();
            for &value in &plan.handed {
                names.insert(value, self.handed(table, row, (given.len() > 1).then_some(column), value));
                column += self.out.shape(value).elements();
            }
            self.copy(pass, &plan.stays, &mut names);
            let exit = kept.iter().map(|&at| pass.exit.values[at]).map(|it| *names.get(&it).unwrap_or(&it));
            let region = self.out.close([vec![row], params].concat(), ExitKind::Continue(0), exit.collect());
            let results = self.out.emit(Op::For, &[&bounds, &starts[..]].concat(), &types, vec![region]);
            kept.iter().zip(results).for_each(|(&at, result)| next[at] = result);
        }
        for (column, (fill, (op, indices))) in plan.fills.iter().zip(places).enumerate() {
            let parts = if given.len() > 1 { self.plane(table, column, count) } else { table };
            let (array, ty) = (carried[fill.position], self.out.ty(carried[fill.position]).clone());
            next[fill.position] = match *self.out.ty(parts) == ty {
                true => parts,
                false => self.proved(op, &[&[array], &indices[..], &[parts]].concat(), ty),
            };
        }
        next
    }

    /// Opens a region that counts from 0. Returns that count, and names in which the loop's index follows it.
    fn open_pass(&mut self, pass: &Region, first: Value, mut names: Names) -> (Value, Names) {
        let row = self.out.values.add(Type::scalar(Element::Int));
        self.out.open();
        let is_same = self.constants.get(&first) == Some(&0);
        names.insert(
            pass.params[0],
            if is_same { row } else { self.out.binary(Primitive::WrappingAdd, row, first) },
        );
        (row, names)
    }

    fn copy(&mut self, pass: &Region, chosen: &[bool], names: &mut Names) {
        for (instr, _) in pass.body.iter().zip(chosen).filter(|it| *it.1) {
            let copy = renewed(&mut self.out.values, instr, names);
            self.out.push(copy);
        }
    }

    /// Builds the given values of every pass: the only one as it is, or else a row of all their elements.
    fn ahead(
        &mut self,
        pass: &Region,
        plan: &Plan,
        first: Value,
        count: usize,
        given: &[Value],
        names: Names,
    ) -> Value {
        let (row, mut names) = self.open_pass(pass, first, names);
        self.copy(pass, &plan.goes, &mut names);
        let given = Vec::from_iter(given.iter().map(|value| *names.get(value).unwrap_or(value)));
        let mut formula = given[0];
        if given.len() > 1 {
            let cells: Vec<Value> = given.iter().flat_map(|&value| self.elements(value)).collect();
            let ty = self.out.ty(formula).with_shape(Shape::of_sizes(&[cells.len()]));
            formula = self.out.typed(Arrange::Pack, &cells, ty);
        }
        let sizes = [&[count], &self.out.shape(formula).sizes()[..]].concat();
        let ty = self.out.ty(formula).with_shape(Shape::of_sizes(&sizes));
        let mut region = self.out.close(vec![row], ExitKind::Yield, vec![formula]);
        // A row that is built after scalar work alone is more axes of one `build`.
        let is_light = |instr: &Instr| instr.regions.is_empty() && !is_slow_operation(&instr.op);
        if let [before @ .., last] = &region.body[..]
            && (last.op == Op::Build && last.result() == formula && before.iter().all(is_light))
        {
            let inner = region.body.pop().expect("it is the last").regions.remove(0);
            region.params.extend(inner.params);
            region.body.extend(inner.body);
            region.exit = inner.exit;
        }
        self.out.emit(Op::Build, &[], &[ty], vec![region])[0]
    }

    fn elements(&mut self, value: Value) -> Vec<Value> {
        let ty = self.out.ty(value).clone();
        if ty.is_scalar() {
            return vec![value];
        }
        let element = |position: usize| {
            let args = [value, self.int(position as i64)];
            self.proved(Indexing::Read([Subscript::At][..].into()), &args, Type::scalar(ty.element))
        };
        (0..ty.shape.elements()).map(element).collect()
    }

    /// A value like this one from a row of the table, where it starts at a column if it is not alone.
    fn handed(&mut self, table: Value, row: Value, column: Option<usize>, like: Value) -> Value {
        let ty = self.out.ty(like).clone();
        let (mut subscripts, mut args) = (vec![Subscript::At], vec![table, row]);
        args.extend(column.map(|column| self.int(column as i64)));
        subscripts.extend(match (column, ty.is_scalar()) {
            (Some(_), true) => Some(Subscript::At),
            (Some(_), false) => Some(Subscript::Slice),
            (None, is_scalar) => (!is_scalar).then_some(Subscript::All),
        });
        let plain = ty.with_shape(Shape::of_sizes(&ty.shape.sizes()));
        let part = self.proved(Indexing::Read(subscripts.into()), &args, plain);
        self.out.transpose_if(ty.shape.is_row, part)
    }

    fn plane(&mut self, table: Value, column: usize, count: usize) -> Value {
        let (args, ty) =
            ([table, self.int(column as i64)], self.out.ty(table).with_shape(Shape::of_sizes(&[count])));
        self.proved(Indexing::Read([Subscript::All, Subscript::At][..].into()), &args, ty)
    }

    /// The update that puts the parts of all the passes in place, and its indices.
    fn place(&mut self, update: &Instr, fill: &Fill, first: Value) -> (Indexing, Vec<Value>) {
        let Op::Index(Indexing::Update(subscripts)) = &update.op else { unreachable!("a fill is an update") };
        let mut subscripts = subscripts.to_vec();
        subscripts[fill.axis] = Subscript::Slice;
        let indices =
            update.args[1..update.args.len() - 1].iter().enumerate().map(|(axis, &index)| {
                match self.constants.get(&index) {
                    _ if axis == fill.axis => self.plus(first, fill.offset),
                    Some(&constant) => self.int(constant),
                    None => index,
                }
            });
        (Indexing::Update(subscripts.into()), indices.collect())
    }
}

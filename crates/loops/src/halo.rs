//! Runs stencils that feed one another a band of rows at a time, so that what they pass on stays in cache.
//!
//! A band of the last array needs a few more rows of each one before it, which neighbouring bands compute again.
//! Only work that cannot fail is moved, since rows that nothing needs are never computed.

use crate::bands::{Bands, Formed, is_self_contained};
use crate::copies::{Names, may_stop, proved, renewed};
use cranelift_entity::SecondaryMap;
use ir::ops::{Indexing, Primitive, Subscript};
use ir::{Builder, Dim, Element, ExitKind, Function, Instr, Op, Region, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::mem::take;

/// What the arrays between the stencils must take to leave the cache, and what their bands together may.
const LEAST_PASSED_BYTES: usize = 1 << 20;
const MOST_BAND_BYTES: usize = 512 << 10;
/// So many rows of a band for each that is computed twice are enough, and fewer than `FEWEST_OWN_ROWS` too few.
const ENOUGH_OWN_ROWS: usize = 16;
const FEWEST_OWN_ROWS: usize = 2;
/// A smaller band does not repay its loops.
const LEAST_BAND_BYTES: usize = 16 << 10;
const ENOUGH_TASKS: usize = 32;
const LONGEST_SEARCH: usize = 256;

/// The rows that a band needs of an array: from its own first plus the one number, to its own end plus the other.
type Window = [i64; 2];

#[derive(Default)]
struct Pipeline {
    /// Positions in the body, from the last.
    stages: Vec<usize>,
    windows: FxHashMap<Value, Window>,
    /// The arrays that are read at several places, and so stored.
    stored: Vec<Value>,
}

pub(crate) fn form(function: &mut Function) -> Formed {
    let (mut readers, mut constants) = (SecondaryMap::new(), FxHashMap::default());
    function.region.uses(&mut |value| readers[value] += 1);
    function.region.walk(&mut |instr| match &instr.op {
        Op::Constant(array) if function.values[instr.result()] == Type::scalar(Element::Int) => {
            constants.extend(i32::try_from(array.word(0)).ok().map(|number| (instr.result(), number.into())));
        }
        _ => {}
    });
    let out = Builder::new(take(&mut function.values));
    let mut former = Former { out, readers, constants, formed: Formed::default() };
    former.region(&mut function.region);
    function.values = former.out.values;
    former.formed
}

struct Former {
    out: Builder,
    readers: SecondaryMap<Value, usize>,
    constants: FxHashMap<Value, i64>,
    formed: Formed,
}

impl Former {
    fn region(&mut self, region: &mut Region) {
        let (mut earlier, mut done) = (take(&mut region.body), Vec::new());
        while !earlier.is_empty() {
            let pipeline = self.pipeline(&earlier);
            if let Some((height, pipeline)) = pipeline.and_then(|it| Some((self.height(&earlier, &it)?, it)))
            {
                let stages: Vec<Instr> =
                    pipeline.stages.iter().map(|&position| earlier.remove(position)).collect();
                done.push(self.banded(&stages, &pipeline.windows, height));
            } else if let Some(mut instr) = earlier.pop() {
                instr
                    .regions
                    .iter_mut()
                    .filter(|_| instr.op != Op::Build)
                    .for_each(|inner| self.region(inner));
                done.push(instr);
            }
        }
        region.body.extend(done.into_iter().rev());
    }

    fn rows(&self, array: Value) -> usize {
        self.out.shape(array).dims.first().map_or(0, Dim::bound)
    }

    fn can_fail(&self, instr: &Instr) -> bool {
        may_stop(instr, &self.out.values, true)
    }

    /// How far the first index of a read in the formula lies from the formula's own.
    fn offset(&self, formula: &Region, read: &Instr) -> Option<i64> {
        let Op::Index(Indexing::Read(subscripts)) = &read.op else { return None };
        let (own, index) =
            (formula.params[0], *read.args.get(1).filter(|_| subscripts[0] != Subscript::All)?);
        let mut offset = (index == own).then_some(0);
        formula.walk(&mut |sum| match (&sum.op, &sum.args[..]) {
            _ if sum.results[..] != [index] => {}
            (Op::Map(Primitive::Add | Primitive::WrappingAdd), &[a, b] | &[b, a]) if a == own => {
                offset = self.constants.get(&b).copied()
            }
            (Op::Map(Primitive::Subtract), &[a, b]) if a == own => {
                offset = self.constants.get(&b).map(|it| -it)
            }
            _ => {}
        });
        offset
    }

    /// The arrays of which some rows give some rows of the result, and where those lie. One may come several times.
    fn needs(&self, instr: &Instr) -> Option<Vec<(Value, Window)>> {
        let &[result] = &instr.results[..] else { return None };
        Some(match &instr.op {
            _ if self.out.ty(result).is_scalar() => return None,
            op if op.is_elementwise() => instr
                .args
                .iter()
                .filter(|&&arg| !self.out.ty(arg).is_scalar())
                .map(|&arg| (arg, [0; 2]))
                .collect(),
            Op::Index(Indexing::Read(subscripts)) if !self.can_fail(instr) => match subscripts[0] {
                Subscript::All => vec![(instr.args[0], [0; 2])],
                Subscript::Slice => vec![(instr.args[0], [*self.constants.get(&instr.args[1])?; 2])],
                Subscript::At => return None,
            },
            Op::Build if is_self_contained(&instr.regions[0]) => {
                let (formula, mut needs) = (&instr.regions[0], Vec::new());
                formula.walk(&mut |read| {
                    let Some(offset) = self.offset(formula, read).filter(|_| !self.can_fail(read)) else {
                        return;
                    };
                    let is_slice =
                        matches!(&read.op, Op::Index(Indexing::Read(at)) if at[0] == Subscript::Slice);
                    let length = if is_slice { self.rows(read.result()) } else { 1 };
                    needs.push((read.args[0], [offset, offset + length as i64 - 1]));
                });
                needs
            }
            _ => return None,
        })
    }

    /// The last instruction, with the work before it that nothing else needs.
    fn pipeline(&self, body: &[Instr]) -> Option<Pipeline> {
        let last =
            *body.last()?.results.first().filter(|&&it| self.out.ty(it).bytes() >= LEAST_PASSED_BYTES / 8)?;
        let (mut pipeline, rows) = (Pipeline::default(), self.rows(last) as i64);
        let (mut claims, mut shifted) = (FxHashMap::<Value, usize>::default(), FxHashSet::default());
        pipeline.windows.insert(last, [0; 2]);
        for (position, instr) in body.iter().enumerate().rev().take(LONGEST_SEARCH) {
            let result = instr.results.first().copied().unwrap_or(last);
            let is_own = |&[low, high]: &Window| {
                let is_inside = low >= 0 && rows + high <= self.rows(result) as i64;
                is_inside && claims.get(&result) == Some(&self.readers[result]) && !self.can_fail(instr)
            };
            let window =
                pipeline.windows.get(&result).copied().filter(|it| position + 1 == body.len() || is_own(it));
            let Some((window, needs)) = window.and_then(|window| Some((window, self.needs(instr)?))) else {
                // Waiting past an update would turn it into a copy.
                let may_update =
                    instr.op.overwrites().is_some() || !instr.regions.is_empty() && instr.op != Op::Build;
                if may_update || position + 1 == body.len() {
                    break;
                }
                continue;
            };
            let is_read = matches!(instr.op, Op::Index(_));
            if result != last && !is_read && (instr.op == Op::Build || shifted.contains(&result)) {
                pipeline.stored.push(result);
            }
            pipeline.stages.push(position);
            for (array, offsets) in needs {
                let [low, high] = [0, 1].map(|end| window[end] + offsets[end]);
                let known = pipeline.windows.entry(array).or_insert([low, high]);
                *known = [known[0].min(low), known[1].max(high)];
                *claims.entry(array).or_default() += 1;
                shifted
                    .extend((instr.op == Op::Build || is_read && self.readers[array] > 1).then_some(array));
            }
        }
        Some(pipeline)
    }

    /// The rows of a band, unless bands do not pay.
    fn height(&self, body: &[Instr], pipeline: &Pipeline) -> Option<usize> {
        let extra = |array: &Value| pipeline.windows[array][1].abs_diff(pipeline.windows[array][0]) as usize;
        let halo = pipeline.stored.iter().map(extra).max().filter(|&halo| halo > 0)?;
        let passed: usize = pipeline.stored.iter().map(|&array| self.out.ty(array).bytes()).sum();
        let rows = self.rows(body.last()?.result());
        let row_bytes = passed.div_ceil(rows);
        let wanted =
            (ENOUGH_OWN_ROWS * halo).max((LEAST_BAND_BYTES * pipeline.stored.len()).div_ceil(row_bytes));
        let height = wanted.min((MOST_BAND_BYTES / row_bytes).saturating_sub(halo)).min(rows / 4);
        (passed >= LEAST_PASSED_BYTES && height >= FEWEST_OWN_ROWS * halo).then_some(height)
    }

    /// The `build` that gives the last stage's result. `stages` runs from the last to the first.
    fn banded(&mut self, stages: &[Instr], windows: &FxHashMap<Value, Window>, height: usize) -> Instr {
        let (last, id) = (&stages[0], self.out.values.next_instr());
        let rows = self.rows(last.result());
        // The rest joins the last full band, so that it is never thin.
        let count = rows / height - usize::from(!rows.is_multiple_of(height));
        let heights = [height, rows - count * height].into_iter().filter(|&height| height > 0);
        let regions = heights.map(|height| self.band(stages, windows, height)).collect();
        let in_task = count.div_ceil(ENOUGH_TASKS);
        self.formed.insert(id, Bands { rows, height, count, in_task, totals: vec![None] });
        Instr {
            id,
            op: Op::Build,
            args: [][..].into(),
            results: last.results.clone(),
            regions,
            span: last.span,
        }
    }

    fn band(&mut self, stages: &[Instr], windows: &FxHashMap<Value, Window>, height: usize) -> Region {
        // For each stage's result, its band and the row at which that starts.
        let mut bands = FxHashMap::<Value, (Value, i64)>::default();
        let first_row = self.out.values.add(Type::scalar(Element::Int));
        self.out.open();
        for stage in stages.iter().rev() {
            self.out.span = stage.span;
            let [low, high] = windows[&stage.result()];
            let rows = height + high.abs_diff(low) as usize;
            let mut copy = renewed(&mut self.out.values, stage, &mut Names::default());
            let ty = self.with_rows(stage.result(), rows);
            copy.results[0] = self.out.values.add(ty);
            if stage.op == Op::Build {
                self.move_formula(&stage.regions[0], &mut copy.regions[0], (first_row, low), &bands);
            } else {
                let mut needs = self.needs(stage).expect("it is a stage").into_iter();
                for position in (0..copy.args.len())
                    .filter(|&at| !self.out.ty(stage.args[at]).is_scalar())
                    .collect::<Vec<_>>()
                {
                    let (array, [offset, _]) = needs.next().expect("each array is needed");
                    copy.args[position] = match bands.get(&array) {
                        Some(&(band, start)) => self.slice(band, None, low + offset - start, rows),
                        None => self.slice(array, Some(first_row), low + offset, rows),
                    };
                }
                if matches!(&copy.op, Op::Index(Indexing::Read(subscripts)) if subscripts[0] == Subscript::Slice)
                {
                    copy.args[1] = self.out.int(0);
                }
            }
            bands.insert(stage.result(), (copy.result(), low));
            self.out.push(copy);
        }
        self.out.close(vec![first_row], ExitKind::Yield, vec![bands[&stages[0].result()].0])
    }

    fn with_rows(&self, array: Value, rows: usize) -> Type {
        let mut ty = self.out.ty(array).clone();
        ty.shape.dims[0] = Dim::from(rows as i64);
        ty
    }

    fn plus(&mut self, index: Option<Value>, offset: i64) -> Value {
        let offset = self.out.int(offset);
        index.map_or(offset, |index| self.out.binary(Primitive::WrappingAdd, index, offset))
    }

    fn slice(&mut self, array: Value, base: Option<Value>, offset: i64, rows: usize) -> Value {
        if rows == self.rows(array) {
            return array;
        }
        let (ty, start) = (self.with_rows(array, rows), self.plus(base, offset));
        let subscripts =
            (0..ty.shape.rank()).map(|axis| if axis == 0 { Subscript::Slice } else { Subscript::All });
        let read = proved(&mut self.out, Indexing::Read(subscripts.collect()), &[array, start], ty);
        self.out.push(read.clone());
        read.result()
    }

    /// Makes the copy of a formula count from the row `first_row + low`, and read the bands of the stages before it.
    fn move_formula(
        &mut self,
        original: &Region,
        copy: &mut Region,
        (first_row, low): (Value, i64),
        bands: &FxHashMap<Value, (Value, i64)>,
    ) {
        let (origin, within) =
            (self.plus(Some(first_row), low), self.out.values.add(Type::scalar(Element::Int)));
        let mut own =
            proved(&mut self.out, Primitive::WrappingAdd, &[within, origin], Type::scalar(Element::Int));
        own.results[0] = std::mem::replace(&mut copy.params[0], within);
        let mut offsets = Vec::new();
        original.walk(&mut |instr| offsets.push(self.offset(original, instr)));
        let mut offsets = offsets.into_iter();
        self.out.open();
        self.out.push(own);
        copy.walk_mut(&mut |read| {
            if let Some(offset) = offsets.next().flatten()
                && let Some(&(band, start)) = bands.get(&read.args[0])
            {
                (read.args[0], read.args[1]) = (band, self.plus(Some(within), low + offset - start));
            }
        });
        copy.body.splice(..0, self.out.take());
    }
}

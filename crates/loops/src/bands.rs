//! Runs neighbouring work on tall arrays a band of rows at a time, so that what it shares stays in cache.
//!
//! Operations that treat rows apart, and the sums and products that total them, move into one `build`
//! with several results. Its regions take a band's first row: one serves the full bands, and one the rest.

use crate::copies::{proved, reads, renewed};
use crate::formula::is_slow_operation;
use cranelift_entity::SecondaryMap;
use ir::ops::{Arrange, Indexing, Linear, Primitive, Reduce, Reduction, Subscript};
use ir::{Builder, Dim, Element, ExitKind, Function, Instr, InstrId, Op, Region, Shape, Type, Value, Values};
use runtime::linalg::{Accumulate, Triangle};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::VecDeque;

/// A smaller array stays in cache as it is.
const LEAST_ARRAY_BYTES: usize = 256 << 10;
/// What a band of the widest array should take, and what all the stored ones together may.
const BAND_BYTES: usize = 16 << 10;
const MOST_STORED_BYTES: usize = 448 << 10;
/// A band has at least this many rows, or else at most `FEW_ROWS`, since a column between the two is held in variables.
const MANY_ROWS: usize = 128;
const FEW_ROWS: usize = 4;
/// The largest factor that every band reads whole, and the largest total that every band adds to.
const MOST_SHARED_ELEMENTS: usize = 8192;
/// Bands that are added in sequence, and the tasks that are enough for threads.
const MOST_BANDS_IN_TASK: usize = 32;
const ENOUGH_TASKS: usize = 32;
/// How far ahead members are looked for.
const LONGEST_SEARCH: usize = 256;

pub(crate) struct Bands {
    pub rows: usize,
    pub height: usize,
    /// Of the full ones.
    pub count: usize,
    pub in_task: usize,
    /// For each result, how the bands' parts combine, unless they are rows of it. A total has a row for each task.
    pub totals: Vec<Option<Reduction>>,
}

pub(crate) type Formed = FxHashMap<InstrId, Bands>;

struct Member {
    instr: Instr,
    /// Which operands it takes a band of.
    cut: SmallVec<[bool; 4]>,
    total: Option<Reduction>,
}

fn height(ty: &Type) -> Option<usize> {
    ty.shape.dims.first().map(Dim::bound)
}

fn is_view(op: &Op) -> bool {
    op.is_alias() || matches!(op, Op::Arrange(_) | Op::Index(_))
}

/// How an instruction splits along this many rows, if it does.
fn member(instr: &Instr, rows: usize, values: &Values) -> Option<Member> {
    let &[result] = &instr.results[..] else { return None };
    let arg = |at: usize| &values[instr.args[at]];
    let is_tall = |ty: &Type| height(ty) == Some(rows);
    let (is_rowed, result) = (is_tall(&values[result]), &values[result]);
    let first_only = |is_cut: bool| (0..instr.args.len()).map(|at| at == 0 && is_cut).collect();
    let (cut, total) = match &instr.op {
        op if op.is_elementwise() && is_rowed => {
            ((0..instr.args.len()).map(|at| !arg(at).is_scalar()).collect(), None)
        }
        op if op.is_alias() && is_rowed => (first_only(true), None),
        Op::Arrange(Arrange::Zeros | Arrange::Ones) if is_rowed => (first_only(false), None),
        Op::Arrange(Arrange::Transpose) if is_rowed && result.shape.rank() == 1 => (first_only(true), None),
        Op::Arrange(Arrange::Reshape) if is_rowed && is_tall(arg(0)) => (first_only(true), None),
        Op::Arrange(Arrange::Broadcast) if is_rowed && (!result.shape.is_row || arg(0).is_scalar()) => {
            (first_only(is_tall(arg(0)) && !arg(0).shape.is_row), None)
        }
        Op::Index(Indexing::Read(subscripts)) if is_rowed && subscripts[0] == Subscript::All => {
            (first_only(true), None)
        }
        Op::Reduce(Reduce { axis: Some(1..), .. }) if is_rowed => (first_only(true), None),
        Op::Reduce(Reduce { reduction, axis: None | Some(0) })
            if is_tall(arg(0)) && result.element.is_real() =>
        {
            (first_only(true), Some(*reduction))
        }
        Op::Linear(Linear::Product(product))
            if [product.form.left, product.form.right] == [Triangle::Full; 2] =>
        {
            let [left, right] = [0, 1].map(|at| arg(at).shape.transposed_if(product.transposed[at]));
            let is_plain = |at: usize, transposed: bool| {
                arg(at).shape.rank() == 1 || product.transposed[at] == transposed
            };
            let cut = |test: &dyn Fn(usize) -> bool| (0..instr.args.len()).map(test).collect();
            if left.matrix_sizes().1 == rows && is_plain(0, true) && is_plain(1, false) {
                (cut(&|at| product.addend() != Some(at)), Some(Reduction::Sum))
            } else if left.matrix_sizes().0 == rows && is_plain(0, false) && !product.form.symmetric {
                (right.elements() <= MOST_SHARED_ELEMENTS).then_some(())?;
                (cut(&|at| at == 0 || product.addend() == Some(at)), None)
            } else {
                return None;
            }
        }
        Op::Build if is_rowed && is_self_contained(&instr.regions[0]) => (first_only(false), None),
        _ => return None,
    };
    (total.is_none() || result.shape.elements() <= MOST_SHARED_ELEMENTS).then(|| Member {
        instr: instr.clone(),
        cut,
        total,
    })
}

pub(crate) fn runs_on_any_thread(op: &Op) -> bool {
    !matches!(
        op,
        Op::Print(_)
            | Op::Memory(_)
            | Op::Call(_)
            | Op::CallClosure
            | Op::Closure(_)
            | Op::Tape(_)
            | Op::Recording
    )
}

/// Whether a formula is short, and any thread can run it.
pub(crate) fn is_self_contained(region: &Region) -> bool {
    let mut is_plain = !region.params.is_empty() && region.instruction_count() <= LONGEST_SEARCH;
    region.walk(&mut |instr| is_plain &= runs_on_any_thread(&instr.op));
    is_plain
}

/// Whether the instruction takes or gives an array that is too large for the cache, and how many rows that has.
fn tall_rows(instr: &Instr, values: &Values) -> Option<usize> {
    let types = instr.args.iter().chain(&instr.results).map(|&value| &values[value]);
    types
        .filter(|ty| ty.bytes() >= LEAST_ARRAY_BYTES)
        .filter_map(height)
        .max()
        .filter(|&rows| rows >= 4 * FEW_ROWS)
}

pub(crate) fn has_tall_arrays(function: &Function) -> bool {
    let mut found = false;
    function.region.walk(&mut |instr| found |= tall_rows(instr, &function.values).is_some());
    found
}

/// Adds to the bands that are `formed` already.
pub(crate) fn form(function: &mut Function, formed: Formed) -> Formed {
    let mut readers = SecondaryMap::new();
    function.region.uses(&mut |value| readers[value] += 1);
    let out = Builder::new(std::mem::take(&mut function.values));
    let mut former = Former { out, readers, formed };
    former.region(&mut function.region);
    function.values = former.out.values;
    former.formed
}

struct Former {
    out: Builder,
    readers: SecondaryMap<Value, usize>,
    formed: Formed,
}

/// The next instructions, sorted by whether they must come before the members, or after.
#[derive(Default)]
struct Group {
    before: Vec<Instr>,
    members: Vec<Member>,
    after: Vec<Instr>,
}

impl Former {
    fn region(&mut self, region: &mut Region) {
        let mut waiting = VecDeque::from(std::mem::take(&mut region.body));
        self.out.open();
        while let Some(first) = waiting.front() {
            let rows = tall_rows(first, &self.out.values).filter(|&rows| self.member(first, rows).is_some());
            let found = rows.and_then(|rows| {
                let group = self.group(&waiting, rows);
                Some((rows, self.band_height(&group.members, rows)?, group))
            });
            let Some((rows, height, Group { before, members, after })) = found else {
                let mut instr = waiting.pop_front().expect("it is the first");
                instr
                    .regions
                    .iter_mut()
                    .filter(|_| instr.op != Op::Build)
                    .for_each(|inner| self.region(inner));
                self.out.push(instr);
                continue;
            };
            waiting.drain(..before.len() + members.len() + after.len());
            before.into_iter().for_each(|instr| self.out.push(instr));
            let views = self.band(members, rows, height);
            views.into_iter().for_each(|instr| self.out.push(instr));
            after.into_iter().rev().for_each(|instr| waiting.push_front(instr));
        }
        region.body = self.out.take();
    }

    fn member(&self, instr: &Instr, rows: usize) -> Option<Member> {
        member(instr, rows, &self.out.values).filter(|_| !self.formed.contains_key(&instr.id))
    }

    fn group(&self, waiting: &VecDeque<Instr>, rows: usize) -> Group {
        // What each band has its own rows of, and what exists only once all are done.
        let (mut group, mut banded, mut late) =
            (Group::default(), FxHashSet::default(), FxHashSet::default());
        for instr in waiting.iter().take(LONGEST_SEARCH) {
            let candidate = self.member(instr, rows);
            let is_update = instr.op.overwrites().is_some() && !matches!(instr.op, Op::Linear(_));
            if candidate.is_none()
                && (instr.op.is_effect()
                    || is_update
                    || !instr.regions.is_empty()
                    || matches!(instr.op, Op::Call(_) | Op::Tape(_)))
            {
                break;
            }
            let (mut banded_reads, mut is_late) = (0, false);
            reads(instr, |value| {
                banded_reads += usize::from(banded.contains(&value));
                is_late |= late.contains(&value);
            });
            let takes_own_rows = |member: &Member| {
                instr
                    .args
                    .iter()
                    .zip(&member.cut)
                    .filter(|(arg, is_cut)| **is_cut && banded.contains(*arg))
                    .count()
                    == banded_reads
            };
            match candidate.filter(|member| !is_late && takes_own_rows(member)) {
                Some(member) => {
                    if member.total.is_some() { &mut late } else { &mut banded }.insert(instr.result());
                    group.members.push(member);
                }
                None if is_late || banded_reads > 0 => {
                    late.extend(&instr.results);
                    group.after.push(instr.clone());
                }
                None => group.before.push(instr.clone()),
            }
        }
        group
    }

    /// The rows of a band, unless fusion alone makes one pass of the members or their bands are too large.
    fn band_height(&self, members: &[Member], rows: usize) -> Option<usize> {
        let values = &self.out.values;
        let is_pass = |instr: &Instr| match instr.op.is_elementwise() {
            true => is_slow_operation(&instr.op) && self.readers[instr.result()] > 1,
            false => !is_view(&instr.op),
        };
        let passes = members.iter().filter(|member| is_pass(&member.instr));
        let row_bytes = |value: &Value| values[*value].bytes() / rows;
        let own_row =
            |member: &Member| if member.total.is_none() { row_bytes(&member.instr.result()) } else { 0 };
        let cut =
            members.iter().flat_map(|member| member.instr.args.iter().zip(&member.cut)).filter(|it| *it.1);
        let widest_own = members.iter().map(own_row).max()?;
        let widest = cut.map(|it| row_bytes(it.0)).max().unwrap_or(0).max(widest_own).max(1);
        let stored = passes.clone().map(own_row).sum::<usize>() + 2 * widest_own;
        // A product needs rows for its tiles, and a `build` for its lanes, unless a later axis fills those.
        let needs_rows = members.iter().any(|Member { instr, .. }| match instr.op {
            Op::Build => {
                let later = &values[instr.result()].shape.dims[1..instr.regions[0].params.len()];
                later.iter().all(|length| length.bound() < MANY_ROWS)
            }
            _ => matches!(instr.op, Op::Linear(_)),
        });
        let has_build = members.iter().any(|member| member.instr.op == Op::Build);
        let fits = |height: usize| stored.max(widest).saturating_mul(height) <= MOST_STORED_BYTES;
        let height = match BAND_BYTES / widest {
            fitting if needs_rows || fitting > 2 * FEW_ROWS && !has_build => {
                1 << fitting.max(MANY_ROWS).ilog2()
            }
            _ if has_build && !fits(FEW_ROWS) => 1,
            _ => FEW_ROWS,
        };
        (fits(height) && rows >= 4 * height && passes.count() >= 2).then_some(height)
    }

    /// Writes the `build` and what totals its parts. Returns the views that are still needed after it.
    fn band(&mut self, members: Vec<Member>, rows: usize, height: usize) -> Vec<Instr> {
        let mut outside = FxHashMap::<Value, usize>::default();
        outside.extend(
            members.iter().map(|member| (member.instr.result(), self.readers[member.instr.result()])),
        );
        let (mut views, mut given) = (Vec::new(), Vec::new());
        for member in members.iter().rev() {
            let is_needed = outside[&member.instr.result()] > 0;
            if is_needed && is_view(&member.instr.op) {
                views.insert(0, member.instr.clone());
                continue;
            }
            given.extend(is_needed.then_some(member));
            reads(&member.instr, |value| _ = outside.entry(value).and_modify(|readers| *readers -= 1));
        }
        // A short rest joins the last full band, so that its columns are not held in variables.
        let count = rows / height
            - usize::from(height >= MANY_ROWS && (1..=ir::SMALL_ELEMENTS).contains(&(rows % height)));
        let in_task = count.div_ceil(ENOUGH_TASKS).min(MOST_BANDS_IN_TASK);
        let heights = [height, rows - count * height].into_iter().filter(|&height| height > 0);
        let regions: Vec<Region> = heights.map(|height| self.formula(&members, &given, height)).collect();
        let parts = Dim::from((count.div_ceil(in_task) + regions.len() - 1) as i64);
        let results = given.iter().map(|member| match (member.total, member.instr.result()) {
            (None, result) => result,
            (Some(_), result) => {
                let ty = self.out.ty(result);
                let shape = Shape::new([parts.clone()].into_iter().chain(ty.shape.dims.iter().cloned()));
                self.out.values.add(ty.with_shape(shape))
            }
        });
        let (results, id): (SmallVec<[Value; 1]>, _) = (results.collect(), self.out.values.next_instr());
        self.out.push(Instr {
            id,
            op: Op::Build,
            args: SmallVec::new(),
            results: results.clone(),
            regions,
            span: members[0].instr.span,
        });
        self.formed.insert(
            id,
            Bands { rows, height, count, in_task, totals: given.iter().map(|member| member.total).collect() },
        );
        given.iter().zip(results).for_each(|(member, parts)| self.total(member, parts));
        views
    }

    fn total(&mut self, Member { instr, total, .. }: &Member, parts: Value) {
        let Some(reduction) = *total else { return };
        self.out.span = instr.span;
        let total = self.out.apply(Reduce { reduction, axis: Some(0) }, &[parts]);
        let total = self.out.reshape(total, self.out.shape(instr.result()).clone());
        let (op, args) = match instr.op {
            Op::Linear(Linear::Product(product)) if let Some(addend) = product.addend() => {
                let is_added = product.form.accumulate == Accumulate::Add;
                (
                    if is_added { Primitive::Add } else { Primitive::Subtract }.into(),
                    [instr.args[addend], total][..].into(),
                )
            }
            _ => (Op::Copy, [total][..].into()),
        };
        self.out.push(Instr { op, args, ..instr.clone() });
    }

    /// The members, on a band of this height.
    fn formula(&mut self, members: &[Member], given: &[&Member], height: usize) -> Region {
        let shortened = |ty: &Type| {
            let mut ty = ty.clone();
            ty.shape.dims[0] = Dim::from(height as i64);
            ty
        };
        let (first_row, mut bands) = (self.out.values.add(Type::scalar(Element::Int)), FxHashMap::default());
        self.out.open();
        for Member { instr, cut, total } in members {
            let mut copy = renewed(&mut self.out.values, instr, &mut FxHashMap::default());
            self.out.span = instr.span;
            for (arg, _) in copy.args.iter_mut().zip(cut).filter(|(_, is_cut)| **is_cut) {
                *arg = *bands.entry(*arg).or_insert_with(|| {
                    let ty = shortened(self.out.ty(*arg));
                    let subscripts = (0..ty.shape.rank())
                        .map(|axis| if axis == 0 { Subscript::Slice } else { Subscript::All });
                    let read =
                        proved(&mut self.out, Indexing::Read(subscripts.collect()), &[*arg, first_row], ty);
                    self.out.push(read.clone());
                    read.result()
                });
            }
            if total.is_none() {
                copy.results[0] = self.out.values.add(shortened(self.out.ty(instr.result())));
            } else if let Op::Linear(Linear::Product(product)) = &mut copy.op {
                copy.args.truncate(product.addend().unwrap_or(usize::MAX));
                product.form.accumulate = Accumulate::Replace;
            }
            if let Some(region) = copy.regions.first_mut() {
                let within = self.out.values.add(Type::scalar(Element::Int));
                let mut sum =
                    proved(&mut self.out, Primitive::Add, &[first_row, within], Type::scalar(Element::Int));
                sum.results[0] = std::mem::replace(&mut region.params[0], within);
                region.body.insert(0, sum);
            }
            bands.insert(instr.result(), copy.result());
            self.out.push(copy);
        }
        self.out.close(
            vec![first_row],
            ExitKind::Yield,
            given.iter().map(|member| bands[&member.instr.result()]).collect(),
        )
    }
}

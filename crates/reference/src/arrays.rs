//! Operations that move, reduce or order elements, each by its definition.

use crate::noise::Noise;
use crate::{Stop, Wide, elementwise};
use ir::Layout;
use ir::ops::{Arrange, Indexing, Ordering, Primitive, Reduce, Reduction, Subscript};

/// Row-major elements, with their sizes.
pub struct Operand<'a> {
    pub layout: Layout,
    pub numbers: &'a [Wide],
}

/// The row-major positions of every combination of these indices, one list for each axis.
fn positions(dims: &[usize], chosen: impl Iterator<Item = Vec<usize>>) -> Vec<usize> {
    dims.iter().zip(chosen).fold(vec![0], |outer, (length, indices)| {
        outer.iter().flat_map(|start| indices.iter().map(move |index| start * length + index)).collect()
    })
}

/// The sizes as broadcasting lines them up.
fn aligned(layout: &Layout) -> Vec<usize> {
    layout.is_row.then_some(1).into_iter().chain(layout.dims.iter().copied()).collect()
}

pub fn arrange(op: Arrange, args: &[Operand], out: &Layout, noise: &mut Noise) -> Vec<Wide> {
    let columns = out.sides.1;
    let by_entry = |entry: &dyn Fn(usize, usize) -> Option<Wide>| {
        (0..out.elements()).map(|at| entry(at / columns, at % columns).unwrap_or(Wide::ZERO)).collect()
    };
    let first = |row: usize, column: usize| args[0].numbers[row * args[0].layout.sides.1 + column];
    match op {
        Arrange::Zeros => vec![Wide::ZERO; out.elements()],
        Arrange::Ones => vec![Wide::ONE; out.elements()],
        Arrange::Identity => by_entry(&|i, j| (i == j).then_some(Wide::ONE)),
        Arrange::Pack | Arrange::Reshape => args.iter().flat_map(|arg| arg.numbers).copied().collect(),
        Arrange::Transpose => by_entry(&|i, j| Some(first(j, i))),
        Arrange::Diagonal => (0..out.elements()).map(|i| first(i, i)).collect(),
        Arrange::DiagonalMatrix => by_entry(&|i, j| (i == j).then(|| args[0].numbers[i])),
        Arrange::Mirror => by_entry(&|i, j| Some(first(i.max(j), i.min(j)))),
        Arrange::Tril => by_entry(&|i, j| (i >= j).then(|| first(i, j))),
        Arrange::Triu => by_entry(&|i, j| (i <= j).then(|| first(i, j))),
        Arrange::AddDiagonal => {
            let mut sum = args[0].numbers.to_vec();
            for (entry, &added) in sum.iter_mut().step_by(columns + 1).zip(args[1].numbers.iter().cycle()) {
                *entry = noise.rounded(*entry + added);
            }
            sum
        }
        Arrange::Broadcast => {
            let (mut from, to) = (aligned(&args[0].layout), aligned(out));
            from.resize(to.len(), 1);
            let chosen = from.iter().zip(&to).map(|(from, &to)| (0..to).map(|index| index % from).collect());
            positions(&from, chosen).into_iter().map(|at| args[0].numbers[at]).collect()
        }
        Arrange::Concat(axis) => {
            let slab = |outer: usize| {
                args.iter().flat_map(move |arg| {
                    let (_, length, after) = arg.layout.around(axis);
                    &arg.numbers[outer * length * after..][..length * after]
                })
            };
            (0..out.around(axis).0).flat_map(slab).copied().collect()
        }
    }
}

pub fn index(op: &Indexing, args: &[Operand], out: &Layout, noise: &mut Noise) -> Result<Vec<Wide>, Stop> {
    let (base, last) = (&args[0], &args[args.len() - 1]);
    let reads = matches!(op, Indexing::Read(_) | Indexing::Gather(_));
    let as_index = |number: &Wide| usize::try_from(number.integer()).map_err(|_| "a negative index");
    let (mut starts, mut kept) = (args[1..].iter(), if reads { out } else { &last.layout }.dims.iter());
    let along = |(axis, &length): (usize, &usize)| match op {
        Indexing::Read(subscripts) | Indexing::Update(subscripts) => {
            let count = if subscripts[axis] == Subscript::At { 1 } else { *kept.next().expect("an axis") };
            let start = match subscripts[axis] {
                Subscript::All => 0,
                _ => as_index(&starts.next().expect("an index").numbers[0])?,
            };
            Ok((start..start + count).collect())
        }
        Indexing::Gather(it) | Indexing::Scatter(it) | Indexing::ScatterAdd(it) if *it == axis => {
            args[1].numbers.iter().map(as_index).collect()
        }
        _ => Ok((0..length).collect()),
    };
    let chosen: Vec<Vec<usize>> =
        base.layout.dims.iter().enumerate().map(along).collect::<Result<_, Stop>>()?;
    if chosen.iter().zip(&base.layout.dims).any(|(indices, length)| indices.iter().any(|it| it >= length)) {
        return Err("an index is out of range");
    }
    let places = positions(&base.layout.dims, chosen.into_iter()).into_iter();
    if reads {
        return Ok(places.map(|at| base.numbers[at]).collect());
    }
    let mut whole = base.numbers.to_vec();
    for (at, &value) in places.zip(last.numbers) {
        whole[at] = if let Indexing::ScatterAdd(_) = op { noise.rounded(whole[at] + value) } else { value };
    }
    Ok(whole)
}

/// The positions along an axis, for each position on the others.
fn lanes(layout: &Layout, axis: Option<usize>) -> impl Iterator<Item = Vec<usize>> {
    let (before, length, after) = axis.map_or((1, layout.elements(), 1), |axis| layout.around(axis));
    (0..before * after).map(move |lane| {
        (0..length).map(|step| (lane / after * length + step) * after + lane % after).collect()
    })
}

/// The start, then the total after each term.
fn running(
    (primitive, start): (Primitive, f64),
    terms: impl Iterator<Item = Wide>,
    noise: &mut Noise,
) -> Result<Vec<Wide>, Stop> {
    let exact = &mut Noise { errors: None, element: noise.element };
    let mut terms = terms.peekable();
    let (mut totals, mut magnitudes) = (vec![start.into()], 0.0);
    let mut total = terms.peek().copied().filter(|_| start.is_infinite()).unwrap_or(start.into());
    for term in terms {
        total = elementwise::apply(primitive, total, term, exact)?;
        magnitudes += term.high.abs();
        totals.push(match primitive {
            Primitive::Add => noise.accumulated(total, magnitudes, totals.len()),
            Primitive::Multiply => {
                noise.accumulated(total, total.high.abs() * (totals.len() as f64).sqrt(), 1)
            }
            _ => total,
        });
    }
    Ok(totals)
}

pub fn reduce(op: Reduce, arg: &Operand, noise: &mut Noise) -> Result<Vec<Wide>, Stop> {
    let reduced = lanes(&arg.layout, op.axis).map(|lane| {
        let terms = lane.iter().map(|&at| arg.numbers[at]);
        if let Some(combiner) = op.reduction.combiner() {
            return Ok(running(combiner, terms, noise)?[lane.len()]);
        }
        let ranked = terms.map(|term| if op.reduction == Reduction::Argmin { term } else { -term });
        let best = ranked.enumerate().reduce(|best, next| if next.1 < best.1 { next } else { best });
        Ok(Wide::from(best.ok_or("an empty array")?.0 as f64))
    });
    reduced.collect()
}

pub fn order(op: Ordering, axis: usize, arg: &Operand, noise: &mut Noise) -> Result<Vec<Wide>, Stop> {
    let mut out = arg.numbers.to_vec();
    for lane in lanes(&arg.layout, Some(axis)) {
        let terms = lane.iter().map(|&at| arg.numbers[at]);
        let results = match op {
            Ordering::Cumsum => running((Primitive::Add, 0.0), terms, noise)?.split_off(1),
            Ordering::WrappingCumsum => running((Primitive::WrappingAdd, 0.0), terms, noise)?.split_off(1),
            Ordering::Sort | Ordering::Argsort => {
                let mut sorted: Vec<_> = terms.enumerate().collect();
                sorted.sort_by(|(_, a), (_, b)| {
                    a.partial_cmp(b).unwrap_or(a.high.is_nan().cmp(&b.high.is_nan()))
                });
                let shown = |(at, value)| if op == Ordering::Sort { value } else { Wide::from(at as f64) };
                sorted.into_iter().map(shown).collect()
            }
        };
        lane.iter().zip(results).for_each(|(&at, value)| out[at] = value);
    }
    Ok(out)
}

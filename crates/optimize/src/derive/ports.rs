//! The places at which a `build`'s formula reads the arrays around it.

use super::activity::Activity;
use super::writer::Writer;
use ir::ops::{Indexing, Primitive, Subscript, row_major_strides};
use ir::{Instr, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// An index, as an origin and a distance from it.
pub(super) type Index = (Origin, i64);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Zero,
    /// The same for every element.
    Outer(Value),
    /// The index along this axis of the `build`.
    Axis(usize),
}

#[derive(Clone, PartialEq)]
pub(super) enum Place {
    /// The indices of each element of the part.
    Regular(Vec<Vec<Index>>),
    /// Wherever the read at this position in the formula leads.
    Computed(usize),
}

pub(super) struct Port {
    pub array: Value,
    pub place: Place,
    /// The results of the reads, or else the array itself.
    pub parts: Vec<Value>,
}

/// The ports through which the formula reads these arrays, if they have at most `budget` elements in all.
pub(super) fn ports(
    out: &Writer,
    activity: &Activity,
    formula: &Region,
    arrays: &[Value],
    budget: usize,
) -> Option<Vec<Port>> {
    let mut finder = Finder {
        out,
        activity,
        arrays,
        budget,
        defined: formula.defined(),
        indices: formula.params.iter().enumerate().map(|(axis, &it)| (it, (Origin::Axis(axis), 0))).collect(),
        ports: Vec::new(),
        whole: FxHashSet::default(),
    };
    finder.region(formula, true);
    let Finder { mut ports, whole, .. } = finder;
    ports.retain(|port| !whole.contains(&port.array));
    for &array in arrays.iter().filter(|array| whole.contains(array)) {
        let sizes = Some(out.shape(array)).filter(|shape| shape.elements() <= budget)?.sizes();
        let place = Place::Regular(elements(&vec![(Origin::Zero, 0); sizes.len()], &sizes));
        ports.push(Port { array, place, parts: vec![array] });
    }
    let width: usize = ports.iter().map(|port| out.shape(port.parts[0]).elements()).sum();
    (width <= budget).then_some(ports)
}

/// The indices of each element of a block, in row-major order.
fn elements(corner: &[Index], sizes: &[usize]) -> Vec<Vec<Index>> {
    let strides = row_major_strides(sizes);
    let indices = |position: usize| {
        let steps = sizes.iter().zip(&strides).map(|(size, stride)| (position / stride % size) as i64);
        corner.iter().zip(steps).map(|(&(origin, distance), step)| (origin, distance + step)).collect()
    };
    (0..sizes.iter().product()).map(indices).collect()
}

struct Finder<'a> {
    out: &'a Writer,
    activity: &'a Activity,
    arrays: &'a [Value],
    budget: usize,
    defined: FxHashSet<Value>,
    indices: FxHashMap<Value, Index>,
    ports: Vec<Port>,
    /// The arrays that have a use which is no port.
    whole: FxHashSet<Value>,
}

impl Finder<'_> {
    fn region(&mut self, region: &Region, is_top: bool) {
        for (position, instr) in region.body.iter().enumerate() {
            self.indices.extend(self.sum(instr).map(|index| (instr.result(), index)));
            if !instr.op.is_alias() && self.port(instr, is_top.then_some(position)).is_none() {
                self.whole.extend(instr.args.iter().map(|&arg| self.activity.source(arg)));
            }
            instr.regions.iter().for_each(|inner| self.region(inner, false));
        }
        self.whole.extend(region.exit.values.iter().map(|&value| self.activity.source(value)));
    }

    fn index(&self, value: Value) -> Option<Index> {
        match self.out.ty(value).element.is_integer().then(|| self.out.whole_constant(value))? {
            Some(constant) => Some((Origin::Zero, i32::try_from(constant).ok()?.into())),
            None if !self.defined.contains(&value) => Some((Origin::Outer(value), 0)),
            None => self.indices.get(&value).copied(),
        }
    }

    fn sum(&self, instr: &Instr) -> Option<Index> {
        let index = |position: usize| self.index(instr.args[position]);
        match instr.op {
            Op::Copy => index(0),
            Op::Map(primitive @ (Primitive::Add | Primitive::Subtract)) => {
                match (index(0)?, primitive, index(1)?) {
                    ((origin, a), Primitive::Subtract, (Origin::Zero, b)) => Some((origin, a - b)),
                    ((origin, a), _, (Origin::Zero, b))
                    | ((Origin::Zero, b), Primitive::Add, (origin, a)) => Some((origin, a + b)),
                    _ => None,
                }
            }
            _ => None,
        }
        .filter(|&(_, distance)| i32::try_from(distance).is_ok())
    }

    /// A read has a `position` if every element does it.
    fn port(&mut self, instr: &Instr, position: Option<usize>) -> Option<()> {
        let Op::Index(Indexing::Read(subscripts)) = &instr.op else { return None };
        let array = Some(self.activity.source(instr.args[0])).filter(|it| self.arrays.contains(it))?;
        let part = instr.result();
        if !self.activity.is_active(part) {
            return Some(());
        }
        (self.out.shape(part).elements() <= self.budget && self.ports.len() <= self.budget).then_some(())?;
        let place = self.regular(instr, subscripts, position.is_some()).or(position.map(Place::Computed))?;
        let is_same = |port: &&mut Port| {
            (port.array, &port.place) == (array, &place) && self.out.ty(port.parts[0]) == self.out.ty(part)
        };
        match self.ports.iter_mut().find(is_same) {
            Some(port) => port.parts.push(part),
            None => self.ports.push(Port { array, place, parts: vec![part] }),
        }
        Some(())
    }

    fn regular(&self, read: &Instr, subscripts: &[Subscript], is_certain: bool) -> Option<Place> {
        let (mut operands, mut sizes) =
            (read.args[1..].iter(), self.out.shape(read.result()).sizes().into_iter());
        let (mut corner, mut block, mut axes) = (Vec::new(), Vec::new(), Vec::new());
        for &subscript in subscripts {
            let index =
                if subscript == Subscript::All { (Origin::Zero, 0) } else { self.index(*operands.next()?)? };
            match index.0 {
                // Only the read itself shows that such an index is in range.
                Origin::Outer(_) if !is_certain => return None,
                Origin::Axis(axis) => axes.push(axis),
                _ => {}
            }
            corner.push(index);
            block.push(if subscript == Subscript::At { 1 } else { sizes.next()? });
        }
        let is_aligned = axes.is_sorted_by(|a, b| a < b) || matches!(axes[..], [a, b] if a > b);
        is_aligned.then(|| Place::Regular(elements(&corner, &block)))
    }
}

//! The range of one operation's result, from the ranges of its operands.

use crate::definitions::Definitions;
use ir::ops::{Arrange, Calculus, Indexing, Linear, Ordering, Primitive, Product, Random, Reduction};
use ir::{Dim, Element, Instr, Op, Range, Values};
use runtime::linalg::Accumulate;

/// No generator of normal numbers gets this far from 64 random bits.
const FARTHEST_NORMAL: f64 = 40.0;

fn length(dim: &Dim) -> Range {
    dim.known().map_or(Range::whole(0.0, f64::INFINITY), |length| Range::point(length as f64))
}

/// The indices along a dimension.
pub(super) fn positions(dim: &Dim) -> Range {
    Range::whole(0.0, length(dim).high - 1.0).fitted(Element::Int)
}

pub(super) fn result_range(
    instr: &Instr,
    position: usize,
    operands: &[Range],
    values: &Values,
    definitions: &Definitions,
) -> Range {
    let (ty, zero, one) = (&values[instr.results[position]], Range::point(0.0), Range::point(1.0));
    let (element, any) = (ty.element, Range::of_element(ty.element));
    let first = operands.first().copied().unwrap_or(any);
    let along = |axis: Option<usize>| {
        let shape = &values[instr.args[0]].shape;
        axis.map_or_else(|| shape.count(), |axis| shape.dims[axis].clone())
    };
    match &instr.op {
        Op::Constant(array) if element.is_number() => Range::of_array(array, element),
        Op::Size(dim) => {
            dim.known().map_or(any, |size| Range::of_array(&runtime::Array::scalar(size), element))
        }
        Op::Copy | Op::Assume(_) | Op::Calculus(Calculus::StopGradient) => first,
        Op::Map(primitive) if primitive.wraps() => {
            unfitted(instr, operands, values, definitions).wrapped(element)
        }
        Op::Wrap => first.wrapped(element),
        Op::Map(_) | Op::Convert => unfitted(instr, operands, values, definitions).fitted(element),
        Op::Compare(comparison) => {
            let can = |holds| {
                !first.compared(*comparison, holds, operands[1], values[instr.args[0]].element).is_empty()
            };
            Range::whole(f64::from(!can(false)), can(true).into())
        }
        Op::Select => operands[1].join(operands[2]),
        Op::Arrange(op) => match op {
            Arrange::Zeros => zero,
            Arrange::Ones => one,
            Arrange::Identity => zero.join(one),
            Arrange::DiagonalMatrix | Arrange::Tril | Arrange::Triu => first.join(zero),
            Arrange::AddDiagonal => {
                first.join(Primitive::Add.range(first, operands[1], element).fitted(element))
            }
            Arrange::Pack | Arrange::Concat(_) => operands.iter().copied().fold(Range::EMPTY, Range::join),
            Arrange::Broadcast
            | Arrange::Reshape
            | Arrange::Transpose
            | Arrange::Diagonal
            | Arrange::Mirror => first,
        },
        Op::Index(Indexing::Read(_) | Indexing::Gather(_)) | Op::Order(Ordering::Sort, _) => first,
        Op::Index(Indexing::Update(_) | Indexing::Scatter(_)) => first.join(operands[operands.len() - 1]),
        Op::Reduce(reduce) => {
            let count = length(&along(reduce.axis));
            match (reduce.reduction, reduce.reduction.combiner()) {
                (Reduction::Sum, _) => first.summed(count, zero, element).fitted(element),
                (Reduction::Prod, _) => repeated_product(first).fitted(element),
                (Reduction::Minimum | Reduction::Maximum, _) if !count.contains(0.0) => first,
                (Reduction::Minimum | Reduction::Maximum, Some((_, identity))) if element.is_real() => {
                    first.join(Range::point(identity))
                }
                (_, None) => positions(&along(reduce.axis)).join(zero),
                _ => any,
            }
        }
        Op::Order(Ordering::Cumsum, axis) => {
            let counts = Range::whole(1.0, length(&along(Some(*axis))).high.max(1.0));
            first.summed(counts, zero, element).fitted(element)
        }
        Op::Order(Ordering::Argsort, axis) => positions(&along(Some(*axis))),
        Op::Random(Random::Uniform) => Range::between(0.0, 1.0),
        Op::Random(Random::Normal) => Range::between(-FARTHEST_NORMAL, FARTHEST_NORMAL),
        Op::Random(Random::Permutation) => positions(&ty.shape.count()),
        Op::Linear(Linear::Product(_)) => unfitted(instr, operands, values, definitions).fitted(element),
        Op::Linear(Linear::Svd) if position == 1 => Range::NOT_NEGATIVE.or_nan(true),
        _ => any,
    }
}

/// The results of a primitive, a conversion or a product, before they are fitted to their element.
pub(super) fn unfitted(
    instr: &Instr,
    operands: &[Range],
    values: &Values,
    definitions: &Definitions,
) -> Range {
    let (first, element) = (operands[0], values[instr.result()].element);
    let is_same = || definitions.original(instr.args[0]) == definitions.original(instr.args[1]);
    match instr.op {
        Op::Map(Primitive::Multiply) if is_same() => {
            Primitive::Power.range(first, Range::point(2.0), element)
        }
        Op::Map(primitive) => primitive.range(first, operands[operands.len() - 1], element),
        Op::Linear(Linear::Product(product)) => product_range(product, instr, operands, values, definitions),
        _ if !element.is_real() => first.truncated(),
        // An integer that is bounded only by its type would make every use of it look like an overflow.
        _ if !values[instr.args[0]].element.is_real() => {
            let open = |bound: f64| if bound >= i64::MAX as f64 { f64::INFINITY } else { bound };
            if first.has_numbers() {
                Range { low: -open(-first.low), high: open(first.high), ..first }
            } else {
                first
            }
        }
        _ => first,
    }
}

fn product_range(
    product: Product,
    instr: &Instr,
    operands: &[Range],
    values: &Values,
    definitions: &Definitions,
) -> Range {
    let (ty, left, right) = (&values[instr.result()], operands[0], operands[1]);
    let times = |a: Range, b: Range| Primitive::Multiply.range(a, b, ty.element);
    let rounded = |a: Range, b: Range| times(a, b).fitted(ty.element);
    let untransposed = |at: usize| match definitions.get(definitions.original(instr.args[at])) {
        Some(node) if node.op == Arrange::Transpose.into() => definitions.original(node.args[0]),
        _ => definitions.original(instr.args[at]),
    };
    let terms = if product.weighted {
        times(rounded(left, operands[2]), right).join(times(left, rounded(operands[2], right)))
    } else if ty.is_scalar() && untransposed(0) == untransposed(1) {
        Primitive::Power.range(left, Range::point(2.0), ty.element)
    } else {
        times(left, right)
    };
    let terms = match product.form.accumulate {
        Accumulate::Subtract => Primitive::Negate.range(terms, terms, ty.element),
        _ => terms,
    };
    let shape = values[instr.args[0]].shape.transposed_if(product.transposed[0]);
    let start = product.addend().map_or(Range::point(0.0), |at| operands[at]);
    terms.summed(length(shape.sides().1.unwrap_or(&Dim::ONE)), start, ty.element)
}

/// A product of any number of factors in this range.
fn repeated_product(factors: Range) -> Range {
    let reach = if factors.magnitude() <= 1.0 { 1.0 } else { f64::INFINITY };
    let range = Range::between(if factors.low >= 0.0 { 0.0 } else { -reach }, reach);
    // One partial product can overflow while another underflows.
    range.with_resolution(f64::from(factors.resolution >= 1.0)).or_nan(factors.may_be_nan || reach > 1.0)
}

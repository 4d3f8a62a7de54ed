//! Products of whole numbers: runs them in narrow arithmetic, on the data as it is stored.
//!
//! Invariant: a product is touched only if no term or partial sum can be rounded, so every bit is kept.

use super::Ranges;
use crate::definitions::Definitions;
use crate::report::Log;
use ir::ops::{Arrange, ExactProduct, Fact, Linear, Primitive, Product};
use ir::{Builder, Element, Function, Instr, Op, Range, Value, Values};
use runtime::exact::{Arithmetic, Instructions, Method};
use runtime::linalg::Accumulate;
use std::mem::take;

pub(super) fn narrow_products(function: &mut Function, ranges: &Ranges, log: &mut Log) {
    let definitions = Definitions::of(&function.region);
    let mut builder = Builder::new(take(&mut function.values));
    builder.rewrite(&mut function.region, &mut |builder, mut instr| {
        match (&instr.op, ranges.operands(&instr)) {
            (&Op::Linear(Linear::Product(product)), Some(operands)) => {
                narrow(builder, &mut instr, product, operands, &definitions, log);
            }
            (&Op::Require(fact, _), _) => check_as_stored(&mut instr, fact, &builder.values, &definitions),
            _ => {}
        }
        builder.push(instr);
    });
    function.values = builder.values;
}

/// The integers that a value was converted from, or else the value itself. Only a real's rounding can differ.
fn as_stored(value: Value, values: &Values, definitions: &Definitions) -> Value {
    let node = definitions.get(definitions.original(value)).filter(|node| node.op == Op::Convert);
    let Some(source) = node.map(|node| node.args[0]) else { return value };
    let (from, to) = (values[source].element, values[value].element);
    if from.is_integer() && (to.is_real() || to.holds_all(from)) {
        as_stored(source, values, definitions)
    } else {
        value
    }
}

/// Checking the integers spares converting them.
fn check_as_stored(instr: &mut Instr, fact: Fact, values: &Values, definitions: &Definitions) {
    let stored = as_stored(instr.args[0], values, definitions);
    let (element, own) = (values[instr.args[0]].element, values[stored].element);
    let is_single = |&bound: &Value| {
        definitions.constant(bound).is_some_and(|it| f64::from(it.number(0) as f32) == it.number(0))
    };
    let has_same_verdict = match fact {
        // An integer is compared as an f64, and an f32 with rounded bounds.
        Fact::Range | Fact::Bounds => {
            element != Element::F32 || (element.holds_all(own) && instr.args[1..].iter().all(is_single))
        }
        Fact::Whole => true,
        // Integers this small that differ at all differ by more than rounding.
        Fact::Symmetric => 4 * own.storage().size() <= element.storage().size(),
        _ => false,
    };
    if has_same_verdict {
        instr.args[0] = stored;
    }
}

/// Leaves in `instr` the last step of the narrow product, if there is one.
fn narrow(
    builder: &mut Builder,
    instr: &mut Instr,
    product: Product,
    operands: &[Range],
    definitions: &Definitions,
    log: &mut Log,
) -> Option<()> {
    let sides =
        |at: usize| builder.shape(instr.args[at]).transposed_if(product.transposed[at]).matrix_sizes();
    let ((rows, inner), (_, columns), ty) = (sides(0), sides(1), builder.ty(instr.result()).clone());
    let largest = operands[0].magnitude() * operands[1].magnitude() * inner as f64;
    let whole = |range: Range| {
        (range.is_whole() && range.has_numbers() && range.fits(Element::I32))
            .then_some(range.low as i32..=range.high as i32)
    };
    let method = Method::choose(
        Instructions::best(),
        [whole(operands[0])?, whole(operands[1])?],
        [rows, inner, columns],
    )
    .filter(|_| !product.weighted && largest < Range::exact_limit(ty.element))?;

    let factor = |at: usize| {
        let value = definitions.original(instr.args[at]);
        match definitions.get(value).filter(|node| node.op == Arrange::Transpose.into()) {
            Some(node) => (as_stored(node.args[0], &builder.values, definitions), !product.transposed[at]),
            None => (as_stored(value, &builder.values, definitions), product.transposed[at]),
        }
    };
    let (factors, symmetric) = ([factor(0), factor(1)], product.form.symmetric);
    let exact = ExactProduct { transposed: factors.map(|it| it.1), symmetric, method, element: ty.element };
    let (op, factors) = (Op::Linear(Linear::Exact(exact)), factors.map(|it| it.0));
    let [left, right] = [0, 1].map(|at| Range::between(operands[at].low, operands[at].high));
    let blocks =
        if method.block < inner { format!(", in blocks of {} terms", method.block) } else { String::new() };
    let arithmetic = match method.arithmetic {
        Arithmetic::Bits => "on bits",
        Arithmetic::Bytes => "in 8-bit integers",
        Arithmetic::Shorts => "in 16-bit integers",
        Arithmetic::Singles => "in f32",
    };
    let proof = format!(
        "whole numbers in {left} times {right}, over {inner} terms, stay within {largest} < 2^{}, so nothing is rounded",
        Range::exact_limit(ty.element).log2()
    );
    log.record("ranges", instr.span, &format!("is multiplied {arithmetic}{blocks}"), proof, 0.0);

    let Some(addend) = product.addend().map(|at| instr.args[at]) else {
        (instr.op, instr.args) = (op, factors[..].into());
        return Some(());
    };
    let combine =
        if product.form.accumulate == Accumulate::Add { Primitive::Add } else { Primitive::Subtract };
    (instr.op, instr.args) = (combine.into(), [addend, builder.apply(op, &factors)][..].into());
    if symmetric {
        (instr.op, instr.args) = (Arrange::Mirror.into(), [builder.apply(combine, &instr.args)][..].into());
    }
    Some(())
}

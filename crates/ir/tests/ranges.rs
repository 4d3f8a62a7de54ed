//! Each primitive's range holds its value, on every pair of intervals between some awkward numbers.

use matrixlang_ir::ops::{Primitive, RealRule};
use matrixlang_ir::{Element, Range};
use runtime::{Array, math};

const INF: f64 = f64::INFINITY;
const REALS: [f64; 14] = [-INF, -3e38, -3.0, -1.0, -0.3, -0.0, 0.0, 1e-40, 0.5, 1.0, 2.0, 4.0, 1e30, INF];

/// Every run of neighbours, with the range that holds it.
fn stretches<T>(sorted: &[T], range: impl Fn(&[T]) -> Range) -> Vec<(&[T], Range)> {
    (1..=sorted.len()).flat_map(|length| sorted.windows(length)).map(|run| (run, range(run))).collect()
}

fn real_value(rule: RealRule, element: Element, a: f64, b: f64) -> f64 {
    match (rule, element) {
        (RealRule::Formula(wide, _), Element::F64) => wide(a, b),
        (RealRule::Formula(_, narrow), _) => narrow(a as f32, b as f32).into(),
        (RealRule::Library(function), Element::F64) => math::apply(function, a),
        (RealRule::Library(function), _) => math::apply(function, a as f32).into(),
    }
}

#[test]
fn on_reals() {
    for element in [Element::F64, Element::F32] {
        let numbers: Vec<f64> =
            REALS.iter().map(|&it| element.scalar(it).number(0)).chain([f64::NAN]).collect();
        let runs =
            stretches(&numbers, |run| run.iter().copied().map(Range::point).fold(Range::EMPTY, Range::join));
        for &primitive in Primitive::ALL.iter().filter(|&&it| it != Primitive::Polygamma) {
            let definition = primitive.definition();
            let Some(rule) = definition.real else { continue };
            for first @ (lefts, left) in &runs {
                for (rights, right) in
                    if definition.arity == 2 { &runs[..] } else { std::slice::from_ref(first) }
                {
                    let range = primitive.range(*left, *right, element).fitted(element);
                    for &a in lefts.iter().filter(|&&a| !definition.lowest_argument.is_some_and(|it| a < it))
                    {
                        for value in rights.iter().map(|&b| real_value(rule, element, a, b)) {
                            assert!(
                                range.admits(value),
                                "{primitive:?} of {left:?} and {right:?}: {value} for {a}"
                            );
                        }
                    }
                }
            }
        }
    }
}

#[test]
fn on_integers() {
    for element in [Element::I8, Element::U8, Element::Int, Element::U64] {
        let integer = element.integer().unwrap();
        let (least, greatest) = (integer.least(), integer.greatest());
        let edges = [least, -3, -1, 0, 2, 7, greatest / 3, greatest].into_iter().filter(|&it| it >= least);
        let words: Vec<i64> = edges.map(|it| it as i64).collect();
        let runs = stretches(&words, |run| {
            Range::of_array(&Array::from_words(element.storage(), &[run.len()], run).unwrap(), element)
        });
        let is_defined = |it: &&Primitive| {
            it.definition().int.is_some() && (**it != Primitive::Wrap63 || element == Element::Int)
        };
        for &primitive in Primitive::ALL.iter().filter(is_defined) {
            let arity = primitive.definition().arity;
            for first @ (lefts, left) in &runs {
                for (rights, right) in if arity == 2 { &runs[..] } else { std::slice::from_ref(first) } {
                    let exact = primitive.range(*left, *right, element);
                    let range =
                        if primitive.wraps() { exact.wrapped(element) } else { exact.fitted(element) };
                    for (&a, &b) in lefts.iter().flat_map(|a| rights.iter().map(move |b| (a, b))) {
                        let holds = match primitive.on_ints(element, a, b).map(|word| integer.value(word)) {
                            Ok(value) => {
                                (range.low as i128..=range.high as i128).contains(&value)
                                    && value % range.resolution as i128 == 0
                            }
                            Err(fault) => !fault.0.contains("overflow") || !exact.fits(element),
                        };
                        assert!(holds, "{primitive:?} of {a} in {left:?} and {b} in {right:?}: {range:?}");
                    }
                }
            }
        }
    }
}

use crate::support::{Plain, Stored, choices, narrowed};
use matrixlang_runtime::Real;
use matrixlang_runtime::linalg::{self, Accumulate, Mat, MatMut, ProductForm, SmallPlan, Triangle};
use matrixlang_runtime::parallel::with_threads;

for_both_types!(
    small_shapes_are_exact,
    large_shapes_are_exact,
    triangular_operands_are_exact,
    symmetric_results_are_exact,
    small_kernels_give_the_bits_of_the_general_one,
    bits_depend_on_neither_threads_nor_addresses,
    long_inner_sums_stay_accurate,
    a_nan_reaches_only_its_row_and_column,
    an_infinity_in_a_dot_product_stays_infinite,
);

const ACCUMULATIONS: [Accumulate; 3] = [Accumulate::Replace, Accumulate::Add, Accumulate::Subtract];

/// Between them these reach every kernel, every way of sharing work, and the pairwise recursion.
const LARGE_SHAPES: [(usize, usize, usize); 21] = [
    (37, 9001, 3),
    (65, 65, 65),
    (131, 259, 97),
    (203, 70, 611),
    (1, 70_001, 1),
    (1, 301, 703),
    (703, 301, 1),
    (130, 4201, 1),
    (5, 9001, 4),
    (3, 517, 401),
    (401, 517, 2),
    (301, 1, 403),
    (301, 7, 403),
    (1003, 131, 11),
    (11, 131, 1003),
    (19, 9001, 23),
    (67, 8301, 14),
    (3, 9, 7001),
    (7001, 9, 3),
    (50, 300, 60),
    (14, 20, 1300),
];

/// Tries every layout, with the accumulations in turn.
fn check<T: Real>(left: &Plain, weights: Option<&[f64]>, right: &Plain, form: ProductForm) {
    let (rows, inner, cols) = (left.rows, left.cols, right.cols);
    let terms = left.map(|_, col, entry| entry * weights.map_or(1.0, |weights| weights[col])).times(right);
    let before = Plain::whole(3, rows, cols);
    let before = if form.symmetric { before.mirrored() } else { before };
    let weights = weights.map(narrowed::<T>);
    let [lefts, rights] =
        [left, right].map(|operand| [false, true].map(|layout| operand.stored::<T>(layout)));
    for (turn, layouts) in choices::<3>().enumerate() {
        let form = ProductForm { accumulate: ACCUMULATIONS[(turn + rows + inner) % 3], ..form };
        let (mut out, kept, sign) = match form.accumulate {
            Accumulate::Replace => (Stored::blank(rows, cols, layouts[0]), 0.0, 1.0),
            Accumulate::Add => (before.stored(layouts[0]), 1.0, 1.0),
            Accumulate::Subtract => (before.stored(layouts[0]), 1.0, -1.0),
        };
        let (left, right) = (&lefts[usize::from(layouts[1])], &rights[usize::from(layouts[2])]);
        linalg::product(out.view_mut(), left.view(), weights.as_deref(), right.view(), form);
        let expected = terms.map(|row, col, term| kept * before[(row, col)] + sign * term);
        assert!(out.plain() == expected, "{rows}x{inner}x{cols} {layouts:?} {form:?} {}", weights.is_some());
    }
}

fn check_with_and_without_weights<T: Real>(left: &Plain, right: &Plain, form: ProductForm) {
    check::<T>(left, None, right, form);
    check::<T>(left, Some(&Plain::whole(4, 1, left.cols).entries), right, form);
}

fn check_shape<T: Real>((rows, inner, cols): (usize, usize, usize)) {
    let (left, right) = (Plain::whole(1, rows, inner), Plain::whole(2, inner, cols));
    check_with_and_without_weights::<T>(&left, &right, ProductForm::default());
}

fn small_shapes() -> impl Iterator<Item = (usize, usize, usize)> {
    let heights = [0, 1, 2, 3, 4, 5, 6, 7, 9, 12, 17, 64];
    heights
        .into_iter()
        .flat_map(|rows| (0..=70).map(move |cols| (rows, [0, 1, 3, 8, 13, 33, 64][(rows + cols) % 7], cols)))
}

fn small_shapes_are_exact<T: Real>() {
    small_shapes().for_each(check_shape::<T>);
}

fn large_shapes_are_exact<T: Real>() {
    LARGE_SHAPES.into_iter().for_each(check_shape::<T>);
}

fn triangular_operands_are_exact<T: Real>() {
    let cut = |matrix: Plain, triangle| match triangle {
        Triangle::Full => matrix,
        Triangle::Lower => matrix.lower(),
        Triangle::Upper => matrix.upper(),
    };
    let triangles = [Triangle::Full, Triangle::Lower, Triangle::Upper];
    for (rows, inner, cols) in [(7, 7, 7), (70, 70, 1), (270, 270, 270), (90, 530, 70), (200, 70, 150)] {
        for (left, right) in triangles.into_iter().flat_map(|left| triangles.map(|right| (left, right))) {
            let operands =
                (cut(Plain::whole(1, rows, inner), left), cut(Plain::whole(2, inner, cols), right));
            check::<T>(&operands.0, None, &operands.1, ProductForm { left, right, ..ProductForm::default() });
        }
    }
}

fn symmetric_results_are_exact<T: Real>() {
    let form = ProductForm { symmetric: true, ..ProductForm::default() };
    let large = [(65, 3), (100, 100), (331, 270), (3, 9001), (13, 9001), (70, 8301), (600, 5)];
    for (n, inner) in (0..=66).map(|n| (n, n % 11)).chain(large) {
        let half = Plain::whole(1, n, inner);
        check_with_and_without_weights::<T>(&half, &half.transposed(), form);
    }
    let lower = Plain::whole(1, 301, 301).lower();
    let form = ProductForm { left: Triangle::Upper, right: Triangle::Lower, ..form };
    check::<T>(&lower.transposed(), None, &lower, form);
}

fn small_kernels_give_the_bits_of_the_general_one<T: Real>() {
    let squares = (1..=64).flat_map(|n| [(n, 5, n), (n, n, 1), (1, n, n)]);
    for (rows, inner, cols) in small_shapes().chain(squares) {
        let Some(kernel) = linalg::small_product::<T>(rows, inner, cols) else {
            assert!(rows * inner * cols == 0 || cols > 64, "no kernel for {rows}x{inner}x{cols}");
            continue;
        };
        let right = Plain::random(2, inner, cols).stored::<T>(false);
        for (turn, [left_transposed, symmetric]) in choices().enumerate() {
            let (symmetric, accumulate) = (symmetric && rows == cols, ACCUMULATIONS[(turn + cols) % 3]);
            let left = Plain::random(1, rows, inner).stored::<T>(left_transposed);
            let [mut found, mut expected] = [(); 2].map(|()| Plain::random(3, rows, cols).stored::<T>(false));
            let form = ProductForm { symmetric, accumulate, ..ProductForm::default() };
            linalg::product(expected.view_mut(), left.view(), None, right.view(), form);
            let plan = SmallPlan { rows, inner, cols, left_transposed, symmetric, accumulate };
            let (left, right) = (left.elements.as_ptr().cast(), right.elements.as_ptr().cast());
            // SAFETY: the three arrays are distinct, and have the plan's sizes.
            unsafe { kernel(&plan, found.elements.as_mut_ptr().cast(), left, right) };
            assert!(found.elements == expected.elements, "{plan:?}");
        }
    }
}

fn bits_depend_on_neither_threads_nor_addresses<T: Real>() {
    for (rows, inner, cols) in LARGE_SHAPES {
        let data = Plain::random(1, 1, inner * (rows + cols + 1)).stored::<T>(false).elements;
        for [left_by_columns, right_by_columns, weighted] in choices() {
            let run = |threads, offset| {
                let data = [&vec![T::ZERO; offset], &data[..]].concat();
                let (weights, data) = data[offset..].split_at(inner);
                let operand = |elements, rows, cols, by_columns| match by_columns {
                    true => Mat::new(elements, cols, rows).transposed(),
                    false => Mat::new(elements, rows, cols),
                };
                let left = operand(data, rows, inner, left_by_columns);
                let right = operand(&data[rows * inner..], inner, cols, right_by_columns);
                let mut out = vec![T::NAN; offset + rows * cols];
                let target = MatMut::new(&mut out[offset..], rows, cols);
                let weights = weighted.then_some(weights);
                with_threads(threads, || {
                    linalg::product(target, left, weights, right, ProductForm::default())
                });
                out.split_off(offset)
            };
            assert!(run(Some(1), 0) == run(None, 3), "{rows}x{inner}x{cols}");
        }
    }
}

fn long_inner_sums_stay_accurate<T: Real>() {
    // Added in sequence, equal terms err in one direction, by thousands of epsilons.
    let tenth = T::from_f64(0.1).to_f64();
    for (rows, inner, cols) in [(1, 1 << 20, 1), (3, 1 << 17, 2), (16, 1 << 16, 16), (70, 1 << 15, 14)] {
        for [left_by_columns, right_by_columns] in choices() {
            let left = Plain::build(rows, inner, |_, _| tenth).stored::<T>(left_by_columns);
            let right = Plain::build(inner, cols, |_, _| 1.0).stored(right_by_columns);
            let mut out = Stored::blank(rows, cols, false);
            linalg::product(out.view_mut(), left.view(), None, right.view(), ProductForm::default());
            let error = out.plain().map(|_, _, sum| sum / (tenth * inner as f64) - 1.0).norm() / cols as f64;
            assert!(error < 40.0 * T::EPSILON.to_f64(), "{rows}x{inner}x{cols} is off by {error:e}");
        }
    }
}

fn a_nan_reaches_only_its_row_and_column<T: Real>() {
    for (rows, inner, cols) in [(5, 3, 7), (13, 9, 21), (101, 70, 83), (70, 300, 3), (9, 77, 2)] {
        let left = Plain::whole(1, rows, inner).with((rows - 1, inner - 1), f64::NAN).stored::<T>(false);
        let right = Plain::whole(2, inner, cols).with((0, 1), f64::NAN).stored(false);
        let mut out = Stored::blank(rows, cols, false);
        linalg::product(out.view_mut(), left.view(), None, right.view(), ProductForm::default());
        for (at, element) in out.elements.iter().enumerate() {
            assert_eq!(element.is_nan(), at / cols == rows - 1 || at % cols == 1);
        }
    }
}

fn an_infinity_in_a_dot_product_stays_infinite<T: Real>() {
    for len in 1..40 {
        let rows = Plain::identity(len).map(|_, _, entry| if entry == 1.0 { f64::INFINITY } else { 1.0 });
        let (ones, mut out) = (vec![T::ONE; len], Stored::blank(len, 1, false));
        let ones = Mat::new(&ones, len, 1);
        linalg::product(out.view_mut(), rows.stored(false).view(), None, ones, ProductForm::default());
        assert!(out.elements == vec![T::INFINITY; len], "{len}");
    }
}

#[test]
#[should_panic(expected = "the sizes must fit")]
fn sizes_that_do_not_fit_panic() {
    let (operand, mut out) = (Mat::new(&[0.0; 6], 2, 3), [0.0; 6]);
    linalg::product(MatMut::new(&mut out, 2, 3), operand, None, operand, ProductForm::default());
}

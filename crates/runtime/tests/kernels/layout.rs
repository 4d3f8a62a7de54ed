use crate::support::{Plain, Stored, choices};
use matrixlang_runtime::{Real, linalg};

for_both_types!(
    copies_keep_every_element,
    mirroring_keeps_the_lower_triangle,
    asymmetry_is_found_beyond_rounding
);

const SIZES: [usize; 13] = [0, 1, 2, 3, 4, 7, 8, 9, 17, 33, 64, 131, 403];

fn copies_keep_every_element<T: Real>() {
    for (rows, cols) in SIZES.into_iter().flat_map(|rows| SIZES.map(|cols| (rows, cols))) {
        let a = Plain::random(1, rows, cols);
        for [from, to] in choices() {
            let mut out = Stored::<T>::blank(rows, cols, to);
            linalg::copy(a.stored(from).view(), out.view_mut());
            assert!(out.plain() == a, "{rows}x{cols} {from} {to}");
        }
    }
}

fn mirroring_keeps_the_lower_triangle<T: Real>() {
    for (n, by_columns) in (0..40).chain(SIZES).flat_map(|n| [(n, false), (n, true)]) {
        let a = Plain::random(1, n, n);
        let mut out = a.stored::<T>(by_columns);
        linalg::mirror_lower(out.view_mut());
        assert!(out.plain() == a.mirrored(), "{n} {by_columns}");
    }
}

fn asymmetry_is_found_beyond_rounding<T: Real>() {
    for (n, by_columns) in SIZES.into_iter().flat_map(|n| [(n, false), (n, true)]) {
        let asymmetry = |a: &Plain| linalg::asymmetry(a.stored::<T>(by_columns).view());
        let a = Plain::random(1, n, n).mirrored();
        let rounded =
            a.map(|row, col, entry| entry * (1.0 + f64::from(row < col) * 8.0 * T::EPSILON.to_f64()));
        assert_eq!(asymmetry(&rounded), None);
        if n < 2 {
            continue;
        }
        for (row, col) in [(0, 1), (0, n - 1), (n / 3, n - 1), (n - 2, n - 1)] {
            for value in [100.0, f64::NAN, f64::INFINITY] {
                let lopsided = a.with((col, row), value);
                assert_eq!(asymmetry(&lopsided), Some((row, col)));
                assert_eq!(asymmetry(&lopsided.mirrored()), None);
            }
        }
        assert_eq!(asymmetry(&Plain::random(1, n, n).map(|_, _, entry| entry * 1e-20)), Some((0, 1)));
    }
}

use crate::support::{Plain, narrowed, widened};
use matrixlang_runtime::Real;
use matrixlang_runtime::parallel::with_threads;
use matrixlang_runtime::sum::{sum, sum_rows};

for_both_types!(
    whole_numbers_add_exactly,
    long_sums_stay_accurate,
    bits_depend_on_neither_threads_nor_addresses
);

fn column_sums<T: Real>(terms: &[T], width: usize) -> Vec<f64> {
    let mut out = vec![T::NAN; width];
    sum_rows(terms, &mut out);
    widened(&out)
}

fn whole_numbers_add_exactly<T: Real>() {
    for len in (0..300).chain([4097, 131_072, 300_001]) {
        let terms = Plain::whole(1, 1, len).entries;
        assert_eq!(sum(&narrowed::<T>(&terms)).to_f64(), terms.iter().sum(), "{len}");
    }
    for width in [0, 1, 2, 3, 7, 16, 47, 48, 130] {
        for count in [0, 1, 5, 33, 1000, 5003] {
            let rows = Plain::whole(1, count, width);
            let expected = Plain::build(1, count, |_, _| 1.0).times(&rows).entries;
            assert_eq!(column_sums(&narrowed::<T>(&rows.entries), width), expected, "{count}x{width}");
        }
    }
}

fn long_sums_stay_accurate<T: Real>() {
    let terms = vec![T::from_f64(0.1); 1 << 22];
    for width in [1, 2, 64, 512] {
        let exact = terms[0].to_f64() * (terms.len() / width) as f64;
        for total in column_sums(&terms, width) {
            assert!((total / exact - 1.0).abs() < 16.0 * T::EPSILON.to_f64(), "{width}: {total} for {exact}");
        }
    }
}

fn bits_depend_on_neither_threads_nor_addresses<T: Real>() {
    let terms = narrowed::<T>(&Plain::random(1, 1, 600_000).entries);
    let shifted = [&[T::ZERO], &terms[..]].concat();
    for width in [1, 3, 100, 6000] {
        assert!(with_threads(Some(1), || column_sums(&terms, width)) == column_sums(&shifted[1..], width));
    }
}

#[test]
fn sums_start_at_positive_zero_and_keep_special_values() {
    assert_eq!(sum(&[-0f64; 100]).to_bits(), 0);
    assert_eq!(sum(&[1.0, f64::INFINITY, 2.0]), f64::INFINITY);
    assert!(sum(&[f64::NEG_INFINITY, f64::INFINITY]).is_nan());
}

//! Exact products against sums in `i64`, on every instruction set that the processor has.

use matrixlang_runtime::exact::{self, Arithmetic, Factor, Instructions, Method, Product};
use matrixlang_runtime::{Storage, integers, random};
use std::ops::RangeInclusive;

/// Line 0 is all lowest and line 1 all highest, which takes the sums to their ends.
fn lines(seed: i64, range: &RangeInclusive<i32>, count: usize, inner: usize) -> Vec<i32> {
    let mut shares = vec![0f64; count * inner];
    random::uniform(seed, &mut shares);
    shares[..inner].fill(0.0);
    shares[inner..2 * inner].fill(1.0);
    shares
        .iter()
        .map(|share| range.start() + (share * f64::from(range.end() - range.start())).round() as i32)
        .collect()
}

fn check(ranges: [RangeInclusive<i32>; 2], sizes @ [rows, inner, columns]: [usize; 3], symmetric: bool) {
    let left = lines(1, &ranges[0], rows, inner);
    let right = if symmetric { left.clone() } else { lines(2, &ranges[1], columns, inner) };
    let dot = |a: &[i32], b: &[i32]| {
        a.iter().zip(b).map(|(&a, &b)| i64::from(a) * i64::from(b)).sum::<i64>() as f64
    };
    let expected: Vec<f64> =
        left.chunks(inner).flat_map(|a| right.chunks(inner).map(move |b| dot(a, b))).collect();
    let turned: Vec<f64> =
        (0..right.len()).map(|at| right[at % columns * inner + at / columns].into()).collect();
    let factors = [
        Factor {
            storage: Storage::I32,
            bytes: bytemuck::cast_slice(&left),
            lines: rows,
            is_along_lines: true,
        },
        Factor {
            storage: Storage::F64,
            bytes: bytemuck::cast_slice(&turned),
            lines: columns,
            is_along_lines: false,
        },
    ];
    let methods: Vec<_> =
        Instructions::available().filter_map(|set| Method::choose(set, ranges.clone(), sizes)).collect();
    for (instructions, &method) in
        Instructions::available().flat_map(|set| methods.iter().map(move |it| (set, it)))
    {
        let mut out = vec![f64::NAN; rows * columns];
        exact::multiply(Product { factors, inner, symmetric, method, instructions }, &mut out);
        assert!(out == expected, "{method:?} on {instructions:?} for {ranges:?}");
    }
}

#[test]
fn every_arithmetic_is_exact() {
    let ranges = [0..=1, -1..=0, 0..=255, -128..=127, 1000..=1255, -700..=700, 40_000..=41_000, 0..=100_000];
    for (left, right) in ranges.iter().flat_map(|left| ranges.iter().map(move |right| (left, right))) {
        check([left.clone(), right.clone()], [33, 67, 50], false);
    }
}

#[test]
fn long_sums_go_in_blocks() {
    check([0..=255, 0..=255], [32, 70_001, 32], false);
    check([-4000..=4000, -4000..=4000], [32, 1001, 32], false);
}

#[test]
fn half_of_a_symmetric_result_is_mirrored() {
    check([0..=255, 0..=255], [101, 301, 101], true);
}

#[test]
fn the_narrowest_exact_arithmetic_is_chosen() {
    let choose = |high: i32, inner: usize| {
        Method::choose(Instructions::best(), [0..=high, 0..=high], [64, inner, 64]).map(|it| it.arithmetic)
    };
    assert_eq!(choose(1, 64), Some(Arithmetic::Bits));
    assert_eq!([choose(1, 4), choose(1 << 20, 64), choose(255, 1 << 40)], [None; 3]);
}

#[test]
fn scans_find_one_stray_entry() {
    let mut entries = vec![7u8; 150 * 150];
    assert!(integers::is_symmetric(Storage::U8, &entries, 150));
    entries[149 * 150 + 70] = 200;
    assert!(!integers::is_symmetric(Storage::U8, &entries, 150));
    assert_eq!(integers::extremes(Storage::U8, &entries), Some([7, 200]));
    assert_eq!(integers::extremes(Storage::I8, &entries), Some([-56, 7]));
}

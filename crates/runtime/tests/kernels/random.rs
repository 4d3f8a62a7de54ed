use crate::support::widened;
use matrixlang_runtime::parallel::with_threads;
use matrixlang_runtime::{Real, random};

for_both_types!(numbers_depend_on_seed_and_position_alone, numbers_follow_their_distributions);

fn draw<T: Real>(fill: fn(i64, &mut [T]), seed: i64, len: usize) -> Vec<f64> {
    let mut out = vec![T::NAN; len];
    fill(seed, &mut out);
    widened(&out)
}

fn numbers_depend_on_seed_and_position_alone<T: Real>() {
    for fill in [random::uniform::<T>, random::normal] {
        let long = draw(fill, 7, 100_001);
        assert!(long == with_threads(Some(1), || draw(fill, 7, long.len())));
        for len in [0, 1, 4097] {
            assert!(long[..len] == draw(fill, 7, len));
        }
        assert!(long[..4] != draw(fill, 8, 4));
    }
}

/// Each count must be within five standard deviations of its expectation.
#[track_caller]
fn assert_equally_likely(cells: usize, outcomes: impl Iterator<Item = usize>) {
    let mut counts = vec![0.0; cells];
    outcomes.for_each(|cell| counts[cell] += 1.0);
    let expected = counts.iter().sum::<f64>() / cells as f64;
    assert!(counts.iter().all(|count| (count - expected).abs() < 5.0 * expected.sqrt()), "{counts:?}");
}

fn numbers_follow_their_distributions<T: Real>() {
    let normal = draw(random::normal::<T>, 1, 1 << 20);
    let in_tails = normal.iter().filter(|x| x.abs() > 4.0).count();
    assert!((35..105).contains(&in_tails), "{in_tails} where 66 are expected");
    let ranks = normal.iter().map(|x| 0.5 * libm::erfc(-x / std::f64::consts::SQRT_2)).collect();
    for fractions in [draw(random::uniform::<T>, 1, 1 << 20), ranks] {
        assert_equally_likely(500, fractions.iter().map(|fraction| (fraction * 500.0) as usize));
        let tenth = |fraction: f64| (fraction * 10.0) as usize;
        assert_equally_likely(100, fractions.chunks(2).map(|pair| 10 * tenth(pair[0]) + tenth(pair[1])));
    }
}

#[test]
fn each_position_is_uniform_over_the_seeds() {
    for position in 0..8 {
        let fractions = (-5000..5000).map(|seed| draw(random::uniform::<f64>, seed, 8)[position]);
        assert_equally_likely(10, fractions.map(|fraction| (fraction * 10.0) as usize));
    }
}

#[test]
fn permutations_are_complete_and_unbiased() {
    let shuffled = |seed, len| {
        let mut out = vec![-1; len];
        random::permutation(seed, &mut out);
        out
    };
    for len in [0, 1, 2, 1000] {
        let mut sorted = shuffled(3, len);
        sorted.sort();
        assert!(sorted.into_iter().eq(0..len as i64));
    }
    let orders = (0..30_000).map(|seed| shuffled(seed, 3));
    assert_equally_likely(6, orders.map(|order| 2 * order[0] as usize + usize::from(order[1] < order[2])));
}

use crate::support::{Plain, Stored, assert_near, choices, widened};
use matrixlang_runtime::Real;
use matrixlang_runtime::linalg::{self, Breakdown, Method, Step};
use matrixlang_runtime::parallel::with_threads;

for_both_types!(
    solutions_have_small_residuals,
    inverses_have_small_residuals,
    the_half_steps_make_the_whole,
    the_lower_factor_rebuilds_the_matrix,
    symmetric_methods_read_only_the_lower_triangle,
    determinants_match_a_known_factorization,
    singular_matrices_are_refused_at_any_scale,
    badly_scaled_matrices_are_not_singular,
    tiny_leading_entries_are_pivoted_away,
    cholesky_names_the_pivot_that_fails,
    a_nan_spreads_without_a_panic,
    threads_change_no_bit,
);

fn sizes() -> impl Iterator<Item = usize> {
    (0..=19).chain([24, 31, 32, 33, 48, 65, 100, 131, 301])
}

/// Well conditioned, because the diagonal outweighs the random part's spectrum.
fn definite(n: usize) -> Plain {
    let shift = (3.0 * (n as f64).sqrt()).ceil() + 3.0;
    Plain::random(1, n, n).mirrored().map(|row, col, entry| if row == col { shift } else { entry })
}

/// With a zero diagonal, it needs 2 by 2 pivots.
fn indefinite(n: usize) -> Plain {
    Plain::random(2, n, n).mirrored().map(|row, col, entry| if row == col && n > 1 { 0.0 } else { entry })
}

fn systems(n: usize) -> [(Method, Plain); 6] {
    [
        (Method::Lu, Plain::random(3, n, n)),
        (Method::Cholesky, definite(n)),
        (Method::Symmetric, definite(n)),
        (Method::Symmetric, indefinite(n)),
        (Method::Lower, definite(n).lower()),
        (Method::Upper, definite(n).upper()),
    ]
}

struct Factored<T> {
    method: Method,
    n: usize,
    factors: Vec<T>,
}

impl<T: Real> Factored<T> {
    fn new(method: Method, a: &Plain, by_columns: bool) -> Result<Self, Breakdown> {
        let mut factors = vec![T::NAN; method.factor_rows(a.rows) * a.rows];
        linalg::factor(method, a.stored(by_columns).view(), &mut factors)?;
        Ok(Factored { method, n: a.rows, factors })
    }

    fn solve_in(&self, step: Step, rhs: &Plain, layouts: [bool; 2]) -> Result<Plain, Breakdown> {
        let mut out = Stored::blank(rhs.rows, rhs.cols, layouts[0]);
        linalg::solve(self.method, step, &self.factors, rhs.stored(layouts[1]).view(), out.view_mut())?;
        Ok(out.plain())
    }

    fn solve(&self, step: Step, rhs: &Plain) -> Plain {
        self.solve_in(step, rhs, [false; 2]).unwrap()
    }

    fn inverse(&self, by_columns: bool) -> Plain {
        let mut out = Stored::blank(self.n, self.n, by_columns);
        linalg::invert(self.method, &self.factors, out.view_mut()).unwrap();
        out.plain()
    }
}

#[track_caller]
fn assert_solves<T: Real>(a: &Plain, x: &Plain, rhs: &Plain, case: &str) {
    assert_near::<T>(&a.times(x), rhs, 8.0 * a.norm() * x.norm(), case);
}

fn solutions_have_small_residuals<T: Real>() {
    let widths = |n| if n < 300 { vec![0, 1, 2, 3, 7, 12, 21, 50] } else { vec![1, 3, 131] };
    for n in sizes() {
        for (method, a) in systems(n) {
            let factored = Factored::<T>::new(method, &a, n % 2 == 1).unwrap();
            for (step, a) in [(Step::WholeTransposed, a.transposed()), (Step::Whole, a)] {
                for (cols, layouts) in
                    widths(n).into_iter().flat_map(|cols| choices().map(move |both| (cols, both)))
                {
                    let rhs = Plain::random(4, n, cols);
                    let x = factored.solve_in(step, &rhs, layouts).unwrap();
                    assert_solves::<T>(&a, &x, &rhs, &format!("{method:?} {step:?} {n}x{cols} {layouts:?}"));
                }
            }
        }
    }
}

fn inverses_have_small_residuals<T: Real>() {
    for n in sizes() {
        for (method, a) in systems(n) {
            for by_columns in [false, true] {
                let inverse = Factored::<T>::new(method, &a, by_columns).unwrap().inverse(by_columns);
                assert_solves::<T>(&a, &inverse, &Plain::identity(n), &format!("{method:?} {n}"));
                match method {
                    Method::Lu => {}
                    Method::Cholesky | Method::Symmetric => assert!(inverse == inverse.transposed()),
                    Method::Lower => assert!(inverse == inverse.lower()),
                    Method::Upper => assert!(inverse == inverse.upper()),
                }
            }
        }
    }
}

fn the_half_steps_make_the_whole<T: Real>() {
    for n in sizes() {
        for a in [definite(n), indefinite(n)] {
            let (factored, rhs) =
                (Factored::<T>::new(Method::Symmetric, &a, false).unwrap(), Plain::random(4, n, 5));
            let (half, mut signs) = (factored.solve(Step::Forward, &rhs), vec![T::NAN; n]);
            let whole = factored.solve(Step::Backward, &half);
            assert_solves::<T>(&a, &whole, &rhs, &format!("{n}"));
            linalg::signs(&factored.factors, n, &mut signs);
            let form = half.transposed().times(&Plain::diagonal(&widened(&signs))).times(&half);
            let allowance = 8.0 * rhs.transposed().norm() * whole.norm();
            assert_near::<T>(&form, &rhs.transposed().times(&whole), allowance, &format!("{n}"));
        }
    }
}

fn the_lower_factor_rebuilds_the_matrix<T: Real>() {
    for n in sizes().chain([700]) {
        let (a, mut lower) = (definite(n), Stored::<T>::blank(n, n, false));
        linalg::lower_factor(
            &Factored::new(Method::Cholesky, &a, false).unwrap().factors,
            n,
            &mut lower.elements,
        );
        let lower = lower.plain();
        assert!(lower == lower.lower() && (0..n).all(|step| lower[(step, step)] > 0.0));
        assert_near::<T>(&lower.times(&lower.transposed()), &a, 4.0 * a.norm(), &format!("{n}"));
    }
}

fn symmetric_methods_read_only_the_lower_triangle<T: Real>() {
    for n in [2, 7, 20, 100] {
        for a in [definite(n), indefinite(n)] {
            for junk in [0.0, f64::NAN] {
                let spoiled = a.map(|row, col, entry| if col > row { junk } else { entry });
                let inverse = |a| Factored::<T>::new(Method::Symmetric, a, false).unwrap().inverse(false);
                assert!(inverse(&spoiled) == inverse(&a), "{n} {junk}");
            }
        }
    }
}

fn determinants_match_a_known_factorization<T: Real>() {
    for n in sizes() {
        let lower = definite(n).lower();
        let logarithm: f64 = (0..n).map(|step| lower[(step, step)].ln()).sum();
        let negated = lower.map(|_, col, entry| if col == n / 2 { -entry } else { entry });
        let (sign, reversal) = (if n > 0 { -1.0 } else { 1.0 }, if n / 2 % 2 == 1 { -1.0 } else { 1.0 });
        let square = lower.times(&lower.transposed());
        for (method, a, sign, power) in [
            (Method::Lower, negated.clone(), sign, 1.0),
            (Method::Upper, negated.transposed(), sign, 1.0),
            (Method::Cholesky, square.clone(), 1.0, 2.0),
            (Method::Symmetric, negated.times(&lower.transposed()), sign, 2.0),
            (Method::Lu, square.map(|row, col, _| square[(n - 1 - row, col)]), reversal, 2.0),
        ] {
            let found =
                linalg::log_determinant(method, &Factored::<T>::new(method, &a, false).unwrap().factors, n);
            assert_eq!(found.0.to_f64(), sign, "{method:?} {n}");
            let error = (found.1.to_f64() - power * logarithm).abs();
            assert!(error <= 64.0 * T::EPSILON.to_f64() * logarithm, "{method:?} {n}");
        }
    }
    let determinant = |a: Plain| linalg::determinant(a.stored::<T>(false).view()).to_f64();
    assert_eq!(determinant(Plain::identity(0)), 1.0);
    assert_eq!(determinant(Plain::of(&[[1.0, 3.0], [2.0, 4.0]])), -2.0);
    assert_eq!(determinant(counting()), 0.0);
    let (huge, tiny) = ([2f64.powi(100); 12], [2f64.powi(-100); 12]);
    assert_eq!(determinant(Plain::diagonal(&[huge, tiny].concat())), 1.0);
}

/// Singular, though its last pivot is not zero but rounding error.
fn counting() -> Plain {
    Plain::build(3, 3, |row, col| (3 * row + col + 1) as f64)
}

fn singular_matrices_are_refused_at_any_scale<T: Real>() {
    let mut cases =
        vec![(Method::Lu, counting()), (Method::Symmetric, counting().times(&counting().transposed()))];
    for n in [2, 3, 5, 9, 20, 70, 200] {
        let a = definite(n);
        let repeated = a.map(|row, col, _| a[(row % (n - 1), col % (n - 1))]);
        let hollow = a.map(|row, col, entry| if row == n / 2 || col == n / 2 { 0.0 } else { entry });
        for a in [repeated, hollow, a.map(|_, _, _| 0.0), a.map(|_, _, _| 1.0)] {
            cases.extend([(Method::Lu, a.clone()), (Method::Symmetric, a)]);
        }
    }
    for (index, (method, a)) in cases.into_iter().enumerate() {
        for scale in [1.0, 0.1, 1e-12, 3e12] {
            let outcome = Factored::<T>::new(method, &a.map(|_, _, entry| entry * scale), false).err();
            assert!(matches!(outcome, Some(Breakdown::Singular { .. })), "case {index} times {scale}");
        }
    }
    let triangle = Factored::<T>::new(Method::Lower, &definite(4).lower().with((2, 2), 0.0), false).unwrap();
    let outcome = triangle.solve_in(Step::Whole, &Plain::identity(4), [false; 2]);
    assert_eq!(outcome, Err(Breakdown::Singular { pivot: 2 }));
}

/// In these, the noise in the last pivot is often many times that of its own cancellation.
#[test]
fn nearly_all_products_of_thinner_matrices_are_found_singular() {
    let mut missed = 0;
    for (seed, n) in (0..100).flat_map(|seed| [4, 10, 30].map(|n| (seed, n))) {
        let (thin, wide) = (Plain::whole(seed, n, n - 1), Plain::whole(seed + 999, n - 1, n));
        for (method, right) in [(Method::Lu, wide), (Method::Symmetric, thin.transposed())] {
            missed += usize::from(Factored::<f64>::new(method, &thin.times(&right), false).is_ok());
        }
    }
    println!("{missed} of 600 pass");
    assert!(missed <= 6);
}

fn badly_scaled_matrices_are_not_singular<T: Real>() {
    let unit = |index: usize| 2f64.powi(index as i32 % 5 * 12 - 24);
    for n in [2, 6, 40] {
        let a = definite(n).map(|row, col, entry| entry * unit(row) * unit(col));
        for method in [Method::Lu, Method::Cholesky, Method::Symmetric] {
            let inverse = Factored::<T>::new(method, &a, false).unwrap().inverse(false);
            let unscaled = inverse.map(|row, col, entry| entry * unit(row) * unit(col));
            assert_near::<T>(
                &definite(n).times(&unscaled),
                &Plain::identity(n),
                1e4,
                &format!("{method:?} {n}"),
            );
        }
    }
}

fn tiny_leading_entries_are_pivoted_away<T: Real>() {
    let (a, rhs) = (Plain::of(&[[1e-20, 1.0], [1.0, 1.0]]), Plain::of(&[[1.0], [2.0]]));
    for method in [Method::Lu, Method::Symmetric] {
        let x = Factored::<T>::new(method, &a, false).unwrap().solve(Step::Whole, &rhs);
        assert_near::<T>(&x, &Plain::of(&[[1.0], [1.0]]), 4.0, &format!("{method:?}"));
    }
}

fn cholesky_names_the_pivot_that_fails<T: Real>() {
    for n in sizes().skip(1) {
        for (pivot, value) in [(0, 0.0), (n / 2, f64::NAN), (n - 1, -1.0)] {
            let outcome =
                Factored::<T>::new(Method::Cholesky, &definite(n).with((pivot, pivot), value), false);
            assert_eq!(outcome.err(), Some(Breakdown::NotPositiveDefinite { pivot }));
        }
    }
}

fn a_nan_spreads_without_a_panic<T: Real>() {
    for n in [1, 2, 5, 20, 70] {
        for (method, a) in systems(n).into_iter().filter(|(method, _)| *method != Method::Cholesky) {
            let factored = Factored::<T>::new(method, &a.with((n / 2, n / 2), f64::NAN), false).unwrap();
            assert!(factored.solve(Step::Whole, &Plain::random(4, n, 1)).norm().is_nan(), "{method:?} {n}");
            let infinite = a.map(|row, col, entry| if row + col == n - 1 { f64::INFINITY } else { entry });
            if let Ok(factored) = Factored::<T>::new(method, &infinite, false) {
                factored.solve(Step::Whole, &Plain::identity(n));
            }
        }
    }
}

fn threads_change_no_bit<T: Real>() {
    for (method, a) in [(Method::Lu, Plain::random(3, 601, 601)), (Method::Cholesky, definite(601))] {
        let run = || {
            let factored = Factored::<T>::new(method, &a, false).unwrap();
            let solutions =
                [1, 3, 97, 200].map(|cols| factored.solve(Step::Whole, &Plain::random(4, a.rows, cols)));
            (factored.inverse(false), solutions)
        };
        let (inverse, solutions) = run();
        assert_solves::<T>(&a, &inverse, &Plain::identity(a.rows), &format!("{method:?}"));
        assert!(with_threads(Some(1), run) == (inverse, solutions), "{method:?}");
    }
}

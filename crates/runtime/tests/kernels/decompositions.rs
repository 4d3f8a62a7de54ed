use crate::support::{Plain, Stored, assert_near, widened};
use matrixlang_runtime::Real;
use matrixlang_runtime::linalg::{self, Breakdown};

for_both_types!(
    qr_rebuilds_the_matrix,
    eigenvectors_rebuild_the_matrix,
    singular_vectors_rebuild_the_matrix,
    least_squares_finds_the_least_minimizer,
    exponentials_match_closed_forms,
    iterations_refuse_what_is_not_finite,
);

const SHAPES: [(usize, usize); 12] =
    [(0, 0), (0, 3), (3, 0), (1, 1), (1, 5), (5, 1), (2, 2), (7, 7), (20, 9), (9, 20), (150, 140), (400, 60)];

/// Random, of low rank, zero, and so small or large that squares leave the type's range.
fn samples<T: Real>(rows: usize, cols: usize) -> [Plain; 5] {
    let (random, tiny) = (Plain::random(1, rows, cols), T::MIN_POSITIVE.to_f64().powf(0.7));
    let [zero, small, large] = [0.0, tiny, 1.0 / tiny].map(|scale| random.map(|_, _, entry| entry * scale));
    [random, Plain::whole(2, rows, 2).times(&Plain::whole(3, 2, cols)), zero, small, large]
}

fn allowance(a: &Plain) -> f64 {
    16.0 + 4.0 * a.rows.max(a.cols) as f64
}

#[track_caller]
fn assert_rebuilds<T: Real>(found: &Plain, a: &Plain, orthonormal: &[&Plain]) {
    let case = format!("{}x{} of norm {:e}", a.rows, a.cols, a.norm());
    assert_near::<T>(found, a, allowance(a) * a.norm(), &case);
    for q in orthonormal {
        assert_near::<T>(&q.transposed().times(q), &Plain::identity(q.cols), allowance(a), &case);
    }
}

fn qr_rebuilds_the_matrix<T: Real>() {
    for (m, n) in SHAPES {
        for (index, a) in samples::<T>(m, n).into_iter().enumerate() {
            let (k, layout) = (m.min(n), index % 2 == 1);
            let (mut q, mut r) = (Stored::<T>::blank(m, k, layout), Stored::blank(k, n, layout));
            linalg::qr(a.stored(layout).view(), q.view_mut(), r.view_mut()).unwrap();
            let (q, r) = (q.plain(), r.plain());
            assert!(r == r.upper());
            assert_rebuilds::<T>(&q.times(&r), &a, &[&q]);
        }
    }
}

fn eigenvectors_rebuild_the_matrix<T: Real>() {
    for n in [0, 1, 2, 3, 8, 33, 150] {
        for a in samples::<T>(n, n).into_iter().chain([Plain::identity(n), Plain::build(n, n, |_, _| 1.0)]) {
            let (mut values, mut vectors) = (vec![T::NAN; n], Stored::blank(n, n, false));
            linalg::eigh(a.stored(n % 2 == 1).view(), &mut values, vectors.view_mut()).unwrap();
            assert!(values.is_sorted());
            let v = vectors.plain();
            let rebuilt = v.times(&Plain::diagonal(&widened(&values))).times(&v.transposed());
            assert_rebuilds::<T>(&rebuilt, &a.mirrored(), &[&v]);
        }
    }
}

fn singular_vectors_rebuild_the_matrix<T: Real>() {
    for (m, n) in SHAPES {
        for a in samples::<T>(m, n) {
            let k = m.min(n);
            let (mut u, mut s, mut v) =
                (Stored::blank(m, k, false), vec![T::NAN; k], Stored::blank(n, k, false));
            linalg::svd(a.stored(m % 2 == 1).view(), u.view_mut(), &mut s, v.view_mut()).unwrap();
            assert!(s.iter().rev().is_sorted() && s.iter().all(|&value| value >= T::ZERO));
            let (u, v) = (u.plain(), v.plain());
            assert_rebuilds::<T>(
                &u.times(&Plain::diagonal(&widened(&s))).times(&v.transposed()),
                &a,
                &[&u, &v],
            );
        }
    }
}

fn lstsq<T: Real>(a: &Plain, b: &Plain) -> Plain {
    let mut x = Stored::<T>::blank(a.cols, b.cols, false);
    linalg::lstsq(a.stored(false).view(), b.stored(false).view(), x.view_mut()).unwrap();
    x.plain()
}

fn least_squares_finds_the_least_minimizer<T: Real>() {
    for (m, n) in SHAPES {
        for a in &samples::<T>(m, n)[..3] {
            let (case, b) = (format!("{m}x{n}"), Plain::random(4, m, 3));
            let (x, transpose) = (lstsq::<T>(a, &b), a.transposed());
            let size = transpose.norm() * (a.norm() * x.norm() + b.norm());
            assert_near::<T>(&transpose.times(&a.times(&x)), &transpose.times(&b), 16.0 * size, &case);
            // Of all the solutions, the least is the one in the span of the rows.
            let least = transpose.times(&Plain::whole(5, m, 1));
            assert_near::<T>(
                &lstsq::<T>(a, &a.times(&least)),
                &least,
                64.0 * allowance(a) * least.norm(),
                &case,
            );
        }
    }
}

fn expm<T: Real>(a: &Plain) -> Result<Plain, Breakdown> {
    let mut out = Stored::<T>::blank(a.rows, a.cols, false);
    linalg::expm(a.stored(false).view(), out.view_mut()).map(|()| out.plain())
}

fn exponentials_match_closed_forms<T: Real>() {
    let (e, (sin, cos)) = (std::f64::consts::E, 20f64.sin_cos());
    let random = Plain::random(1, 30, 30).map(|_, _, entry| entry / 8.0);
    let series = (1..40).rev().fold(Plain::identity(30), |sum, power| {
        random.times(&sum).map(|row, col, entry| entry / f64::from(power) + f64::from(row == col))
    });
    for (a, expected) in [
        (Plain::identity(0), Plain::identity(0)),
        (Plain::diagonal(&[0.0; 3]), Plain::identity(3)),
        (Plain::diagonal(&[1.0, -3.0]), Plain::diagonal(&[e, e.powi(-3)])),
        (Plain::of(&[[0.0, -20.0], [20.0, 0.0]]), Plain::of(&[[cos, -sin], [sin, cos]])),
        (Plain::of(&[[1.0, 1e8], [0.0, -1.0]]), Plain::of(&[[e, 1e8 * 1f64.sinh()], [0.0, 1.0 / e]])),
        (random, series),
    ] {
        assert_near::<T>(&expm::<T>(&a).unwrap(), &expected, 32.0 * expected.norm(), &format!("{a:?}"));
    }
}

fn iterations_refuse_what_is_not_finite<T: Real>() {
    for value in [f64::NAN, f64::INFINITY] {
        let a = Plain::random(1, 4, 4).with((2, 1), value);
        let (mut u, mut s, mut v) =
            (Stored::<T>::blank(4, 4, false), [T::NAN; 4], Stored::blank(4, 4, false));
        assert_eq!(expm::<T>(&a), Err(Breakdown::NoConvergence));
        let a = a.stored(false);
        assert_eq!(linalg::eigh(a.view(), &mut s, v.view_mut()), Err(Breakdown::NoConvergence));
        assert_eq!(linalg::svd(a.view(), u.view_mut(), &mut s, v.view_mut()), Err(Breakdown::NoConvergence));
        assert_eq!(linalg::lstsq(a.view(), a.view(), u.view_mut()), Err(Breakdown::NoConvergence));
    }
}

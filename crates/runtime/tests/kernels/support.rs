//! Reference matrices in f64, and their copies in the types and layouts that kernels take.

use matrixlang_runtime::linalg::{Mat, MatMut};
use matrixlang_runtime::{Real, random};
use std::ops::Index;

#[derive(Clone, Debug, PartialEq)]
pub struct Plain {
    pub rows: usize,
    pub cols: usize,
    pub entries: Vec<f64>,
}

impl Index<(usize, usize)> for Plain {
    type Output = f64;

    fn index(&self, (row, col): (usize, usize)) -> &f64 {
        &self.entries[row * self.cols + col]
    }
}

impl Plain {
    pub fn build(rows: usize, cols: usize, entry: impl Fn(usize, usize) -> f64) -> Plain {
        Plain { rows, cols, entries: (0..rows * cols).map(|at| entry(at / cols, at % cols)).collect() }
    }

    pub fn of<const N: usize>(rows: &[[f64; N]]) -> Plain {
        Plain { rows: rows.len(), cols: N, entries: rows.concat() }
    }

    pub fn diagonal(entries: &[f64]) -> Plain {
        Plain::build(entries.len(), entries.len(), |row, col| if row == col { entries[row] } else { 0.0 })
    }

    pub fn identity(n: usize) -> Plain {
        Plain::diagonal(&vec![1.0; n])
    }

    /// Normal entries that both types hold exactly.
    pub fn random(seed: i64, rows: usize, cols: usize) -> Plain {
        let mut entries = vec![0f32; rows * cols];
        random::normal(seed, &mut entries);
        Plain { rows, cols, entries: widened(&entries) }
    }

    /// Integers so small that their products are exact, in any order.
    pub fn whole(seed: i64, rows: usize, cols: usize) -> Plain {
        Plain::random(seed, rows, cols).map(|_, _, entry| (1.5 * entry).round())
    }

    pub fn map(&self, change: impl Fn(usize, usize, f64) -> f64) -> Plain {
        Plain::build(self.rows, self.cols, |row, col| change(row, col, self[(row, col)]))
    }

    pub fn with(&self, position: (usize, usize), value: f64) -> Plain {
        self.map(|row, col, entry| if (row, col) == position { value } else { entry })
    }

    pub fn transposed(&self) -> Plain {
        Plain::build(self.cols, self.rows, |row, col| self[(col, row)])
    }

    pub fn lower(&self) -> Plain {
        self.map(|row, col, entry| if col <= row { entry } else { 0.0 })
    }

    pub fn upper(&self) -> Plain {
        self.transposed().lower().transposed()
    }

    pub fn mirrored(&self) -> Plain {
        self.map(|row, col, _| self[(row.max(col), row.min(col))])
    }

    pub fn times(&self, other: &Plain) -> Plain {
        assert_eq!(self.cols, other.rows);
        let mut entries = vec![0.0; self.rows * other.cols];
        for (row, sums) in entries.chunks_mut(other.cols.max(1)).enumerate() {
            for (inner, terms) in other.entries.chunks(other.cols).enumerate() {
                let factor = self[(row, inner)];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
            }
        }
        Plain { rows: self.rows, cols: other.cols, entries }
    }

    /// The greatest sum of magnitudes in a row.
    pub fn norm(&self) -> f64 {
        let sums = self.entries.chunks(self.cols.max(1)).map(|row| row.iter().map(|entry| entry.abs()).sum());
        sums.max_by(f64::total_cmp).unwrap_or(0.0)
    }

    pub fn stored<T: Real>(&self, by_columns: bool) -> Stored<T> {
        let entries = if by_columns { &self.transposed().entries } else { &self.entries };
        Stored { rows: self.rows, cols: self.cols, by_columns, elements: narrowed(entries) }
    }
}

pub fn narrowed<T: Real>(entries: &[f64]) -> Vec<T> {
    entries.iter().map(|&entry| T::from_f64(entry)).collect()
}

pub fn widened<T: Real>(elements: &[T]) -> Vec<f64> {
    elements.iter().map(|element| element.to_f64()).collect()
}

pub struct Stored<T> {
    rows: usize,
    cols: usize,
    by_columns: bool,
    pub elements: Vec<T>,
}

impl<T: Real> Stored<T> {
    /// An output full of NaNs, which show any element that is read or left unwritten.
    pub fn blank(rows: usize, cols: usize, by_columns: bool) -> Self {
        Stored { rows, cols, by_columns, elements: vec![T::NAN; rows * cols] }
    }

    fn lines(&self) -> (usize, usize) {
        if self.by_columns { (self.cols, self.rows) } else { (self.rows, self.cols) }
    }

    pub fn view(&self) -> Mat<'_, T> {
        let (count, len) = self.lines();
        Mat::new(&self.elements, count, len).transposed_if(self.by_columns)
    }

    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        let (count, len) = self.lines();
        MatMut::new(&mut self.elements, count, len).transposed_if(self.by_columns)
    }

    pub fn plain(&self) -> Plain {
        let view = self.view();
        Plain::build(self.rows, self.cols, |row, col| view[(row, col)].to_f64())
    }
}

/// Every choice of `N` booleans.
pub fn choices<const N: usize>() -> impl Iterator<Item = [bool; N]> {
    (0..1 << N).map(|bits: usize| std::array::from_fn(|index| bits >> index & 1 == 1))
}

/// The difference's norm must be within `allowance` epsilons of `T`.
#[track_caller]
pub fn assert_near<T: Real>(found: &Plain, expected: &Plain, allowance: f64, case: &str) {
    assert_eq!((found.rows, found.cols), (expected.rows, expected.cols), "{case}");
    let error = found.map(|row, col, entry| entry - expected[(row, col)]).norm() / T::EPSILON.to_f64();
    assert!(error <= allowance, "{case}: off by {error} epsilons, with {allowance} allowed");
}

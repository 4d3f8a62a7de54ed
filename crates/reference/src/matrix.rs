//! Linear algebra as the textbooks give it.

use crate::{Stop, Wide};
use std::ops::{Index, IndexMut};

#[derive(Clone)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub entries: Vec<Wide>,
}

impl Index<(usize, usize)> for Matrix {
    type Output = Wide;

    fn index(&self, (row, column): (usize, usize)) -> &Wide {
        &self.entries[row * self.columns + column]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Wide {
        &mut self.entries[row * self.columns + column]
    }
}

/// Jacobi's method leaves an entry that is this small beside the largest.
const CONVERGED: f64 = 1e-30;
const MOST_SWEEPS: usize = 40;

impl Matrix {
    pub fn from_fn(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> Wide) -> Matrix {
        let entries = (0..rows * columns).map(|at| entry(at / columns, at % columns)).collect();
        Matrix { rows, columns, entries }
    }

    pub fn identity(size: usize) -> Matrix {
        Matrix::from_fn(size, size, |i, j| f64::from(i == j).into())
    }

    pub fn transposed(&self) -> Matrix {
        Matrix::from_fn(self.columns, self.rows, |i, j| self[(j, i)])
    }

    pub fn map(&self, change: impl Fn(Wide) -> Wide) -> Matrix {
        Matrix::from_fn(self.rows, self.columns, |i, j| change(self[(i, j)]))
    }

    pub fn largest(&self) -> f64 {
        self.entries.iter().fold(0.0, |most, entry| entry.high.abs().max(most))
    }

    /// Adds a multiple of a row's entries from column `first` on.
    fn add_row(&mut self, to: usize, factor: Wide, from: usize, first: usize) {
        let ranges = [to, from].map(|row| row * self.columns + first..(row + 1) * self.columns);
        let [to, from] = self.entries.get_disjoint_mut(ranges).expect("the rows differ");
        Wide::add_multiple(to, factor, from);
    }

    pub fn times(&self, right: &Matrix) -> Matrix {
        let mut product = Matrix::from_fn(self.rows, right.columns, |_, _| Wide::ZERO);
        for (i, row) in product.entries.chunks_mut(right.columns.max(1)).enumerate() {
            for (k, added) in right.entries.chunks(right.columns).enumerate() {
                Wide::add_multiple(row, self[(i, k)], added);
            }
        }
        product
    }

    /// By elimination with partial pivoting. Also gives the pivots, whose product is the determinant.
    pub fn solve(&self, rhs: &Matrix) -> Result<(Matrix, Vec<Wide>), Stop> {
        let (mut a, mut x, mut pivots) = (self.clone(), rhs.clone(), Vec::new());
        for k in 0..a.rows {
            let size = |row: &usize| a[(*row, k)].high.abs();
            let best = (k..a.rows).max_by(|i, j| size(i).total_cmp(&size(j))).filter(|row| size(row) > 0.0);
            let best = best.ok_or("the matrix is singular")?;
            for matrix in [&mut a, &mut x] {
                (0..matrix.columns)
                    .for_each(|j| matrix.entries.swap(k * matrix.columns + j, best * matrix.columns + j));
            }
            pivots.push(if best == k { a[(k, k)] } else { -a[(k, k)] });
            for row in k + 1..a.rows {
                let factor = -a[(row, k)] / a[(k, k)];
                a.add_row(row, factor, k, k);
                x.add_row(row, factor, k, 0);
            }
        }
        for k in (0..a.rows).rev() {
            (k + 1..a.rows).for_each(|later| x.add_row(k, -a[(k, later)], later, 0));
            (0..x.columns).for_each(|j| x[(k, j)] = x[(k, j)] / a[(k, k)]);
        }
        Ok((x, pivots))
    }

    pub fn inverse(&self) -> Result<Matrix, Stop> {
        Ok(self.solve(&Matrix::identity(self.rows))?.0)
    }

    /// Reads the lower triangle.
    pub fn cholesky(&self) -> Matrix {
        let mut l = self.map(|_| Wide::ZERO);
        for (i, j) in (0..self.rows).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let rest = self[(i, j)] - (0..j).map(|k| l[(i, k)] * l[(j, k)]).sum::<Wide>();
            l[(i, j)] = if i == j { rest.sqrt() } else { rest / l[(j, j)] };
        }
        l
    }

    /// Thin, by Householder's reflections, with LAPACK's signs.
    pub fn qr(&self) -> (Matrix, Matrix) {
        let (mut r, thin, mut mirrors) = (self.clone(), self.rows.min(self.columns), Vec::new());
        let reflect = |v: &[Wide], matrix: &mut Matrix| {
            let (skipped, half) = (matrix.rows - v.len(), v.iter().map(|&x| x * x).sum::<Wide>() * 0.5);
            for j in 0..matrix.columns {
                let along = (skipped..).zip(v).map(|(i, &x)| x * matrix[(i, j)]).sum::<Wide>() / half;
                (skipped..).zip(v).for_each(|(i, &x)| matrix[(i, j)] = matrix[(i, j)] - along * x);
            }
        };
        for k in 0..thin {
            let mut v: Vec<Wide> = (k..r.rows).map(|i| r[(i, k)]).collect();
            if v[1..].iter().any(|x| x.high != 0.0) {
                let length = v.iter().map(|&x| x * x).sum::<Wide>().sqrt();
                v[0] = if v[0].high < 0.0 { v[0] - length } else { v[0] + length };
                reflect(&v, &mut r);
                mirrors.push(v);
            }
        }
        let mut q = Matrix::from_fn(self.rows, thin, |i, j| f64::from(i == j).into());
        mirrors.iter().rev().for_each(|v| reflect(v, &mut q));
        (q, Matrix::from_fn(thin, r.columns, |i, j| if i <= j { r[(i, j)] } else { Wide::ZERO }))
    }

    /// For a matrix of full rank.
    pub fn least_squares(&self, rhs: &Matrix) -> Result<Matrix, Stop> {
        if self.rows < self.columns {
            let (q, r) = self.transposed().qr();
            return Ok(q.times(&r.transposed().solve(rhs)?.0));
        }
        let (q, r) = self.qr();
        Ok(r.solve(&q.transposed().times(rhs))?.0)
    }

    /// Ascending values and their vectors, by Jacobi's method. Reads the lower triangle.
    pub fn eigh(&self) -> (Vec<Wide>, Matrix) {
        let (size, negligible) = (self.rows, CONVERGED * self.largest());
        let mut a = Matrix::from_fn(size, size, |i, j| self[(i.max(j), i.min(j))]);
        let mut vectors = Matrix::identity(size);
        for (p, q) in (0..MOST_SWEEPS * size).flat_map(|step| (0..step % size).map(move |p| (p, step % size)))
        {
            if a[(p, q)].high.abs() <= negligible {
                continue;
            }
            let ratio = (a[(q, q)] - a[(p, p)]) / (a[(p, q)] * 2.0);
            let tangent = Wide::from(ratio.high.signum()) / (ratio.abs() + ratio.hypot(Wide::ONE));
            let cosine = Wide::ONE / tangent.hypot(Wide::ONE);
            let rotate = |matrix: &mut Matrix, first: (usize, usize), second: (usize, usize)| {
                let (x, y) = (matrix[first], matrix[second]);
                (matrix[first], matrix[second]) = ((x - y * tangent) * cosine, (y + x * tangent) * cosine);
            };
            (0..size).for_each(|k| rotate(&mut a, (k, p), (k, q)));
            (0..size).for_each(|k| rotate(&mut a, (p, k), (q, k)));
            (0..size).for_each(|k| rotate(&mut vectors, (k, p), (k, q)));
        }
        let mut order: Vec<usize> = (0..size).collect();
        order.sort_by(|&i, &j| (a[(i, i)] - a[(j, j)]).high.total_cmp(&0.0));
        let values = order.iter().map(|&k| a[(k, k)]).collect();
        (values, Matrix::from_fn(size, size, |i, j| vectors[(i, order[j])]))
    }

    /// Thin. V comes from the eigenvectors of `A' * A`, so the vectors of tiny values have fewer digits.
    pub fn svd(&self) -> (Matrix, Vec<Wide>, Matrix) {
        if self.rows < self.columns {
            let (v, values, u) = self.transposed().svd();
            return (u, values, v);
        }
        let (_, v) = self.transposed().times(self).map(|entry| -entry).eigh();
        let (q, r) = self.times(&v).qr();
        let u = Matrix::from_fn(q.rows, q.columns, |i, j| q[(i, j)] * r[(j, j)].high.signum());
        (u, (0..r.rows).map(|k| r[(k, k)].abs()).collect(), v)
    }

    /// Taylor's series of a small fraction of the matrix, squared back.
    pub fn exponential(&self) -> Matrix {
        let squarings = (16.0 * self.largest() * self.rows as f64).log2().clamp(0.0, 60.0).ceil() as i32;
        let (part, mut sum) = (self.map(|entry| entry.scaled(-squarings)), Matrix::identity(self.rows));
        for term in (1..16).rev() {
            sum = part.times(&sum).map(|entry| entry / f64::from(term));
            (0..sum.rows).for_each(|k| sum[(k, k)] = sum[(k, k)] + 1.0);
        }
        (0..squarings).fold(sum, |power, _| power.times(&power))
    }
}

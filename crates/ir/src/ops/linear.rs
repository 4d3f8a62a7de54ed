//! Products, factorizations and solves.

use super::{ExactProduct, snake_case};
use crate::kernel::{Operands, Target};
use crate::{Dim, Element, Fault, Number, Shape, Trap, Type};
use runtime::Real;
use runtime::linalg::{self, Accumulate, Breakdown, Mat, MatMut, Method, ProductForm, Step, Triangle};

/// `addend ± left * diag(weights) * right`, with operands in the order left, right, weights, addend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Product {
    /// Whether each of the two factors is read transposed.
    pub transposed: [bool; 2],
    pub weighted: bool,
    pub form: ProductForm,
}

impl Product {
    /// The addend's position among the operands.
    pub fn addend(&self) -> Option<usize> {
        (self.form.accumulate != Accumulate::Replace).then_some(2 + usize::from(self.weighted))
    }

    /// Scalar operations for a `rows x inner` by `inner x columns` product.
    pub fn cost(&self, rows: f64, inner: f64, columns: f64) -> f64 {
        let entries = if self.form.symmetric { rows * (rows + 1.0) / 2.0 } else { rows * columns };
        let terms = match (self.form.left, self.form.right) {
            (Triangle::Full, Triangle::Full) => inner,
            (Triangle::Full, _) | (_, Triangle::Full) => (inner + 1.0) / 2.0,
            _ => (inner + 2.0) / 3.0,
        };
        (entries * (2.0 * terms - f64::from(u8::from(self.addend().is_none())))).max(0.0)
    }
}

/// A solve with finished factors; operands are the factors and the right-hand side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Substitution {
    pub method: Method,
    pub step: Step,
    /// Whether both the right-hand side and the result are stored transposed.
    pub transposed: bool,
}

impl Substitution {
    pub fn cost(&self, size: f64, columns: f64) -> f64 {
        let one_triangle = matches!(self.method, Method::Lower | Method::Upper)
            || matches!(self.step, Step::Forward | Step::Backward);
        size * size * columns * if one_triangle { 1.0 } else { 2.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Linear {
    Product(Product),
    Exact(ExactProduct),
    /// Like the next two, it is abstract: the optimizer replaces it by steps on a factorization.
    Inverse,
    Solve,
    Logdet,
    /// A matrix and an `int`.
    Power,
    /// One opaque array, which the next five read.
    Factor(Method),
    Substitute(Substitution),
    Invert(Method),
    LogdetOfFactors(Method),
    /// The S in `A = M * S * M'`, as a vector; all ones unless a pivoted method took over.
    Signs,
    LowerFactor,
    Det,
    /// The gradient of `Det`, which a singular matrix has too, and then its value.
    Cofactors,
    Qr,
    Eigh,
    Svd,
    Lstsq,
    Expm,
}

impl Linear {
    pub fn is_abstract(self) -> bool {
        matches!(self, Linear::Inverse | Linear::Solve | Linear::Logdet)
    }

    /// The method whose factors the first operand holds.
    pub fn factors_read(self) -> Option<Method> {
        match self {
            Linear::Substitute(Substitution { method, .. })
            | Linear::Invert(method)
            | Linear::LogdetOfFactors(method) => Some(method),
            Linear::Signs | Linear::LowerFactor => Some(Method::Symmetric),
            _ => None,
        }
    }

    pub(super) fn name(self) -> String {
        match self {
            Linear::Product(product) if product.form.symmetric => "matmul_symmetric".into(),
            Linear::Product(_) => "matmul".into(),
            Linear::Exact(product) => product.name().into(),
            Linear::Inverse => "inv".into(),
            Linear::Factor(Method::Symmetric) => "cholesky_or_pivot".into(),
            Linear::Factor(method) => snake_case(&method),
            Linear::Substitute(Substitution { method, step, .. }) => match step {
                Step::Whole => format!("solve_{}", snake_case(&method)),
                Step::WholeTransposed => format!("solve_{}_transposed", snake_case(&method)),
                _ => format!("solve_{}", snake_case(&step)),
            },
            _ => snake_case(&self),
        }
    }

    pub fn result_types(self, args: &[&Type]) -> Option<Vec<Type>> {
        if let Linear::Exact(product) = self {
            return product.result_types(args);
        }
        let first = args.first().filter(|first| first.element.is_real() && first.shape.rank() <= 2)?;
        let expected = |position: usize| {
            if self == Linear::Power && position == 1 { Element::Int } else { first.element }
        };
        if args.iter().enumerate().any(|(position, arg)| arg.element != expected(position)) {
            return None;
        }
        let shapes = match self {
            Linear::Product(product) => vec![product_shape(product, args)?],
            _ => self.result_shapes(&first.shape, args.get(1).map(|arg| &arg.shape))?,
        };
        Some(shapes.into_iter().map(|shape| first.with_shape(shape)).collect())
    }

    fn result_shapes(self, first: &Shape, second: Option<&Shape>) -> Option<Vec<Shape>> {
        let [rows, columns] = &first.dims[..] else { return None };
        let matrix = |rows: &Dim, columns: &Dim| Shape::new([rows.clone(), columns.clone()]);
        let (vector, thin) = (|size: &Dim| Shape::new([size.clone()]), &Dim::smaller(rows, columns));
        let has_rows = |shape: &Shape, size: &Dim| shape.sides().0.is_some_and(|rows| rows.may_equal(size));
        Some(match (self, second) {
            (Linear::Substitute(solve), Some(rhs))
                if has_rows(&rhs.transposed_if(solve.transposed), columns) =>
            {
                vec![rhs.clone()]
            }
            (Linear::Lstsq, Some(rhs)) if has_rows(rhs, rows) => {
                vec![Shape::from_sides(Some(columns), rhs.sides().1)]
            }
            (Linear::Invert(_) | Linear::LowerFactor, None) => vec![matrix(columns, columns)],
            (Linear::LogdetOfFactors(_), None) => vec![Shape::scalar()],
            (Linear::Signs, None) => vec![vector(columns)],
            (Linear::Qr, None) => vec![matrix(rows, thin), matrix(thin, columns)],
            (Linear::Svd, None) => vec![matrix(rows, thin), vector(thin), matrix(columns, thin)],
            _ if !first.is_square() => return None,
            (Linear::Solve, Some(rhs)) if has_rows(rhs, rows) => vec![rhs.clone()],
            (Linear::Cofactors, None) => vec![first.clone(), Shape::scalar()],
            (Linear::Inverse | Linear::Expm, None) | (Linear::Power, Some(_)) => {
                vec![first.clone()]
            }
            (Linear::Logdet | Linear::Det, None) => vec![Shape::scalar()],
            (Linear::Eigh, None) => vec![vector(rows), first.clone()],
            // The extra rows do not depend on the size, so a symbolic one can have them too.
            (Linear::Factor(method), None) => {
                vec![matrix(&(rows + &Dim::from(method.factor_rows(0) as i64)), rows)]
            }
            _ => return None,
        })
    }

    /// Leading terms of the textbook counts, except for products, which are exact.
    pub(super) fn cost(self, args: &[&Type]) -> f64 {
        let sides = |position: usize, transposed: bool| {
            let (rows, columns) = args[position].shape.transposed_if(transposed).matrix_sizes();
            (rows as f64, columns as f64)
        };
        let (rows, size) = sides(0, false);
        let (cube, thin, long) = (size.powi(3), rows.min(size), rows.max(size));
        let count = match self {
            Linear::Product(product) => {
                let (rows, inner) = sides(0, product.transposed[0]);
                product.cost(rows, inner, sides(1, product.transposed[1]).1)
            }
            Linear::Exact(product) => Linear::Product(product.plain()).cost(args),
            Linear::Substitute(solve) => solve.cost(size, sides(1, solve.transposed).1),
            Linear::Inverse | Linear::Cofactors | Linear::Power => 2.0 * cube,
            Linear::Solve => 2.0 * cube / 3.0 + 2.0 * size * size * sides(1, false).1,
            Linear::Logdet | Linear::Det | Linear::Factor(Method::Lu) => 2.0 * cube / 3.0,
            Linear::Invert(Method::Cholesky | Method::Symmetric) => 2.0 * cube / 3.0,
            Linear::Invert(Method::Lu) => 4.0 * cube / 3.0,
            Linear::Factor(_) | Linear::Invert(_) => cube / 3.0,
            Linear::LogdetOfFactors(_) => 2.0 * size,
            Linear::Signs | Linear::LowerFactor => 0.0,
            Linear::Qr => 4.0 * long * thin * thin - 4.0 * thin.powi(3) / 3.0,
            Linear::Lstsq => 2.0 * long * thin * (thin + 2.0 * sides(1, false).1),
            Linear::Eigh => 9.0 * cube,
            Linear::Svd => 6.0 * long * thin * thin + 20.0 * thin.powi(3),
            Linear::Expm => 15.0 * cube,
        };
        count.round()
    }

    pub(super) fn evaluate(self, args: Operands, results: &mut [Target]) -> Result<(), Fault> {
        match (self, results[0].layout.element) {
            (Linear::Exact(product), Element::F32) => product.evaluate::<f32>(args, &mut results[0]),
            (Linear::Exact(product), _) => product.evaluate::<f64>(args, &mut results[0]),
            (_, Element::F32) => self.evaluate_as::<f32>(args, results)?,
            _ => self.evaluate_as::<f64>(args, results)?,
        }
        Ok(())
    }

    fn evaluate_as<T: Real>(self, args: Operands, results: &mut [Target]) -> Result<(), Fault> {
        let (first, factors) = (args.matrix::<T>(0), args.get::<T>(0));
        let size = first.cols();
        if let Some(method) = self.factors_read()
            && !are_factors(method, factors, size)
        {
            return Err(Fault("this operand is not the result of a factorization".into()));
        }
        let mut outcome = Ok(());
        match (self, results) {
            (Linear::Product(product), [out]) => {
                let (left, right) = (first.transposed_if(product.transposed[0]), args.matrix(1));
                let (right, weights) =
                    (right.transposed_if(product.transposed[1]), product.weighted.then(|| args.get(2)));
                linalg::product(out.matrix(), left, weights, right, product.form);
            }
            (Linear::Substitute(Substitution { method, step, transposed }), [out]) => {
                let (rhs, out) =
                    (args.matrix(1).transposed_if(transposed), out.matrix().transposed_if(transposed));
                outcome = linalg::solve(method, step, factors, rhs, out);
            }
            (Linear::LogdetOfFactors(method), [out]) => {
                let (sign, logarithm) = linalg::log_determinant(method, factors, size);
                if sign.to_f64() < 0.0 {
                    let determinant = Number::Real(-logarithm.to_f64().exp());
                    return Err(Trap::Negative("logdet: log").fault(&[determinant]));
                }
                let zero_at = |at: &usize| factors[at * (size + 1)].to_f64() == 0.0;
                if matches!(method, Method::Lower | Method::Upper) {
                    outcome =
                        (0..size).find(zero_at).map_or(Ok(()), |pivot| Err(Breakdown::Singular { pivot }));
                }
                out.get()[0] = logarithm;
            }
            (Linear::Factor(method), [out]) => outcome = linalg::factor(method, first, out.get()),
            (Linear::Invert(method), [out]) => outcome = linalg::invert(method, factors, out.matrix()),
            (Linear::Signs, [out]) => linalg::signs(factors, size, out.get()),
            (Linear::LowerFactor, [out]) => linalg::lower_factor(factors, size, out.get()),
            (Linear::Det, [out]) => out.get()[0] = linalg::determinant(first),
            (Linear::Cofactors, [out, value]) => {
                outcome = cofactors(first, out.get()).map(|it| value.get()[0] = it)
            }
            (Linear::Power, [out]) => outcome = power(first, args.get::<i64>(1)[0], out.get()),
            (Linear::Qr, [q, r]) => outcome = linalg::qr(first, q.matrix(), r.matrix()),
            (Linear::Eigh, [values, vectors]) => {
                outcome = linalg::eigh(first, values.get(), vectors.matrix())
            }
            (Linear::Svd, [u, s, v]) => outcome = linalg::svd(first, u.matrix(), s.get(), v.matrix()),
            (Linear::Lstsq, [out]) => outcome = linalg::lstsq(first, args.matrix(1), out.matrix()),
            (Linear::Expm, [out]) => outcome = linalg::expm(first, out.matrix()),
            _ => unreachable!("{self:?} does not reach an engine"),
        }
        let at = |pivot: usize| [Number::Int(pivot as i64), Number::Int(size as i64)];
        outcome.map_err(|breakdown| match breakdown {
            Breakdown::Singular { pivot } => Trap::Singular.fault(&at(pivot)),
            Breakdown::NotPositiveDefinite { pivot } => Trap::NotPositiveDefinite.fault(&at(pivot)),
            Breakdown::NoConvergence => {
                Fault(format!("{} did not converge; is every entry finite?", self.name()))
            }
        })
    }
}

/// Stack code can pass any array as factors, so the rows that they name are checked.
fn are_factors<T: Real>(method: Method, factors: &[T], size: usize) -> bool {
    let extra = &factors[size * size..];
    let swaps_fit = || extra[..size].iter().all(|row| (row.to_f64() as usize) < size);
    match method {
        Method::Lu => swaps_fit(),
        Method::Cholesky | Method::Symmetric if extra.first().is_some_and(|mark| mark.to_f64() >= 0.0) => {
            swaps_fit() && extra[extra.len() - 1].to_f64() == 0.0
        }
        _ => true,
    }
}

fn product_shape(product: Product, args: &[&Type]) -> Option<Shape> {
    let [left, right] =
        [0, 1].map(|side| args.get(side).map(|arg| arg.shape.transposed_if(product.transposed[side])));
    let (left, right) = (left?, right.filter(|right| right.rank() <= 2)?);
    let ((rows, inner), (right_inner, columns)) = (left.sides(), right.sides());
    let shape = Shape::from_sides(rows, columns);
    let fits = inner.zip(right_inner).map_or(inner == right_inner, |(a, b)| a.may_equal(b))
        && args.len() == 2 + usize::from(product.weighted) + usize::from(product.addend().is_some())
        && product.addend().is_none_or(|addend| args[addend].shape == shape)
        && (!product.form.symmetric || shape.is_square());
    fits.then_some(shape)
}

/// From the inverse where there is one, and else from the singular values. Returns the determinant.
fn cofactors<T: Real>(matrix: Mat<T>, out: &mut [T]) -> Result<T, Breakdown> {
    let size = matrix.rows();
    let zeros = |rows: usize| vec![T::from_f64(0.0); rows * size];
    let mut factors = zeros(Method::Lu.factor_rows(size));
    if linalg::factor(Method::Lu, matrix, &mut factors).is_ok() {
        let determinant = linalg::determinant_of_lu(&factors, size);
        let (sign, logarithm) = linalg::log_determinant(Method::Lu, &factors, size);
        linalg::invert(Method::Lu, &factors, MatMut::new(out, size, size))?;
        // The factors' memory serves to transpose the inverse.
        let turned = &mut factors[..size * size];
        linalg::copy(Mat::new(out, size, size).transposed(), MatMut::new(turned, size, size));
        let least = if size_of::<T>() == 4 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let entries = out.iter_mut().zip(turned);
        if (least..f64::INFINITY).contains(&determinant.to_f64().abs()) {
            entries.for_each(|(entry, inverse)| *entry = *inverse * determinant);
        } else {
            for (entry, inverse) in entries {
                let magnitude = (logarithm.to_f64() + inverse.to_f64().abs().ln()).exp();
                *entry = T::from_f64(magnitude.copysign(sign.to_f64() * inverse.to_f64()));
            }
        }
        return Ok(determinant);
    }
    let (mut u, mut singular, mut v) = (zeros(size), zeros(1), zeros(size));
    linalg::svd(matrix, MatMut::new(&mut u, size, size), &mut singular, MatMut::new(&mut v, size, size))?;
    let (u, v) = (Mat::new(&u, size, size), Mat::new(&v, size, size));
    let sign = (linalg::determinant(u) * linalg::determinant(v)).to_f64().signum();
    let without = |skipped: usize| {
        let others = singular.iter().enumerate().filter(|(at, _)| *at != skipped);
        T::from_f64(others.fold(sign, |product, (_, value)| product * value.to_f64()))
    };
    let weights: Vec<T> = (0..size).map(without).collect();
    linalg::product(MatMut::new(out, size, size), u, Some(&weights), v.transposed(), ProductForm::default());
    Ok(T::from_f64(0.0))
}

/// By repeated squaring, for an exponent that only the run knows.
fn power<T: Real>(base: Mat<T>, exponent: i64, out: &mut [T]) -> Result<(), Breakdown> {
    let size = base.rows();
    let mut square = vec![T::from_f64(0.0); size * size];
    let mut spare = square.clone();
    if exponent < 0 {
        let mut factors = vec![T::from_f64(0.0); Method::Lu.factor_rows(size) * size];
        linalg::factor(Method::Lu, base, &mut factors)?;
        linalg::invert(Method::Lu, &factors, MatMut::new(&mut square, size, size))?;
    } else {
        linalg::copy(base, MatMut::new(&mut square, size, size));
    }
    let multiply = |into: &mut [T], left: &[T], right: &[T]| {
        let (left, right) = (Mat::new(left, size, size), Mat::new(right, size, size));
        linalg::product(MatMut::new(into, size, size), left, None, right, ProductForm::default());
    };
    out.iter_mut().enumerate().for_each(|(at, slot)| *slot = T::from_f64(f64::from(at % (size + 1) == 0)));
    let (mut remaining, mut is_identity) = (exponent.unsigned_abs(), true);
    while remaining > 0 {
        if remaining % 2 == 1 && std::mem::take(&mut is_identity) {
            out.copy_from_slice(&square);
        } else if remaining % 2 == 1 {
            multiply(&mut spare, out, &square);
            out.copy_from_slice(&spare);
        }
        remaining /= 2;
        if remaining > 0 {
            multiply(&mut spare, &square, &square);
            std::mem::swap(&mut spare, &mut square);
        }
    }
    Ok(())
}

//! Facts that a program can declare, and their run-time checks.

use crate::format::exact_digits as exact;
use crate::integer::Calculator;
use crate::kernel::{Layout, Operands, by_storage};
use crate::{Element, Fault, Range, Type};
use runtime::linalg::{self, Mat, MatMut};
use runtime::{Real, integers, random};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// Takes the bounds as two more operands, of type f64.
    Range,
    /// The same, from `assertbounds`. Like the next, it can be taken on trust.
    Bounds,
    /// Takes an f64 that every element is a multiple of.
    Resolution,
    /// For debugging the compiler. Takes the four parts of a [`Range`], as f64.
    Inferred,
    Whole,
    Symmetric,
    /// Symmetry is checked at once, and definiteness when the matrix is factored.
    Spd,
    Lower,
    Upper,
    Diagonal,
    /// The columns are orthonormal.
    Orthogonal,
}

/// What a program can ask about a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    Lowest,
    Highest,
    Resolution,
}

impl Bound {
    pub fn of(self, range: Range) -> f64 {
        match self {
            Bound::Lowest => range.low,
            Bound::Highest => range.high,
            Bound::Resolution => range.reported_resolution(),
        }
    }
}

impl Fact {
    /// The facts that `is` can list.
    pub const NAMED: [(&str, Fact); 7] = [
        ("whole", Fact::Whole),
        ("symmetric", Fact::Symmetric),
        ("spd", Fact::Spd),
        ("lower", Fact::Lower),
        ("upper", Fact::Upper),
        ("diagonal", Fact::Diagonal),
        ("orthogonal", Fact::Orthogonal),
    ];

    /// Whether the fact speaks of each element alone, rather than of a matrix.
    pub fn is_elementwise(self) -> bool {
        matches!(self, Fact::Range | Fact::Bounds | Fact::Resolution | Fact::Inferred | Fact::Whole)
    }

    pub fn needs_square(self) -> bool {
        matches!(self, Fact::Symmetric | Fact::Spd | Fact::Diagonal)
    }

    pub(crate) fn accepts(self, args: &[&Type]) -> bool {
        match (self, args) {
            (Fact::Range | Fact::Bounds, [_, _, _])
            | (Fact::Resolution, [_, _])
            | (Fact::Inferred, [_, _, _, _, _])
            | (Fact::Whole, [_]) => args[1..].iter().all(|bound| **bound == Type::scalar(Element::F64)),
            (_, [arg]) if !self.is_elementwise() => {
                (arg.element.is_real() || self == Fact::Symmetric)
                    && arg.shape.rank() == 2
                    && (arg.shape.is_square() || !self.needs_square())
            }
            _ => false,
        }
    }

    pub(super) fn check(self, name: &str, args: Operands) -> Result<(), Fault> {
        let bound = |position: usize| args.get::<f64>(position)[0];
        let element = args.layouts[0].element;
        let violation = match element {
            Element::F64 => self.violation::<f64>(name, args),
            Element::F32 => self.violation::<f32>(name, args),
            _ => by_storage!(element, integer_violation(self, name, args)),
        };
        let Some(violation) = violation else { return Ok(()) };
        let claim = match self {
            Fact::Range => format!("declared in [{}, {}]", exact(bound(1)), exact(bound(2))),
            Fact::Bounds => format!("asserted to be in [{}, {}]", exact(bound(1)), exact(bound(2))),
            Fact::Resolution => format!("asserted to be a multiple of {}", exact(bound(1))),
            Fact::Inferred => {
                format!("inferred to be in {}, in steps of {}", inferred(args), exact(bound(3)))
            }
            Fact::Spd => "declared spd (symmetric positive definite)".into(),
            _ => format!("declared {}", super::snake_case(&self)),
        };
        Err(Fault(format!("'{name}' is {claim}, but {violation}")))
    }

    fn violation<T: Real>(self, name: &str, args: Operands) -> Option<String> {
        let (layout, elements) = (&args.layouts[0], args.get::<T>(0));
        let (columns, show) = (layout.sides.1, |value: T| exact(value.to_f64()));
        match self {
            Fact::Range | Fact::Bounds => {
                let bounds = T::from_f64(args.get::<f64>(1)[0])..=T::from_f64(args.get::<f64>(2)[0]);
                first_where(name, args, |value| !bounds.contains(&value), show)
            }
            Fact::Whole => first_where(name, args, |value: T| !is_whole(value.to_f64()), show),
            Fact::Resolution => {
                let step = args.get::<f64>(1)[0];
                first_where(name, args, |value: T| !is_multiple(value.to_f64(), step), show)
            }
            Fact::Inferred => {
                let range = inferred(args);
                first_where(name, args, |value: T| !range.admits(value.to_f64()), show)
            }
            Fact::Symmetric | Fact::Spd => linalg::asymmetry(args.matrix::<T>(0))
                .map(|position| describe_asymmetry(name, layout, position, |at| show(elements[at]))),
            Fact::Orthogonal => (!has_orthonormal_columns(args.matrix::<T>(0)))
                .then(|| format!("{name}' * {name} is not the identity")),
            Fact::Lower | Fact::Upper | Fact::Diagonal => {
                let stray = elements.chunks(columns.max(1)).enumerate().find_map(|(index, row)| {
                    let below = if self == Fact::Lower { 0..0 } else { 0..index.min(columns) };
                    let above = if self == Fact::Upper { 0..0 } else { index + 1..columns };
                    below
                        .chain(above)
                        .find(|&column| row[column].to_f64() != 0.0)
                        .map(|column| index * columns + column)
                })?;
                Some(format!("{} = {}", place(name, layout, stray), show(elements[stray])))
            }
        }
    }
}

fn integer_violation<T: runtime::Element>(fact: Fact, name: &str, args: Operands) -> Option<String> {
    let (layout, elements, bound) = (&args.layouts[0], args.get::<T>(0), |at: usize| args.get::<f64>(at)[0]);
    let (integer, size) = (Calculator::of(layout.element, false).integer, layout.sides.1);
    let whole = |value: T| integer.value(value.as_word());
    let show = |value: T| whole(value).to_string();
    let is_on = |value: T, step: f64| match step as i128 {
        stride if stride != 0 && stride as f64 == step => whole(value) % stride == 0,
        _ => is_multiple(value.as_f64(), step),
    };
    match fact {
        Fact::Range | Fact::Bounds => {
            let is_outside = |value: T| !(bound(1)..=bound(2)).contains(&value.as_f64());
            let extremes = integers::extremes(T::STORAGE, args.bytes[0])?.map(T::of_word);
            extremes.into_iter().any(is_outside).then(|| first_where(name, args, is_outside, show))?
        }
        Fact::Resolution => first_where(name, args, |value| !is_on(value, bound(1)), show),
        Fact::Inferred => {
            let bounds = bound(1) as i128..=bound(2) as i128;
            first_where(name, args, |value| !bounds.contains(&whole(value)) || !is_on(value, bound(3)), show)
        }
        Fact::Symmetric if !integers::is_symmetric(T::STORAGE, args.bytes[0], size) => {
            let mut positions = (0..elements.len()).map(|at| (at / size, at % size));
            let position = positions.find(|(i, j)| elements[i * size + j] != elements[j * size + i])?;
            Some(describe_asymmetry(name, layout, position, |at| show(elements[at])))
        }
        _ => None,
    }
}

fn inferred(args: Operands) -> Range {
    let [low, high, resolution, may_be_nan] = [1, 2, 3, 4].map(|position| args.get::<f64>(position)[0]);
    Range { low, high, resolution, may_be_nan: may_be_nan != 0.0 }
}

fn describe_asymmetry(
    name: &str,
    layout: &Layout,
    (row, column): (usize, usize),
    show: impl Fn(usize) -> String,
) -> String {
    let (size, entry) = (layout.sides.1, |at: usize| format!("{} = {}", place(name, layout, at), show(at)));
    format!("it is not symmetric: {} and {}", entry(row * size + column), entry(column * size + row))
}

/// A step of 0 asks only for a finite number.
fn is_multiple(value: f64, step: f64) -> bool {
    if step == 0.0 { value.is_finite() } else { value % step == 0.0 }
}

/// Adding and removing 2^52 rounds without a library call, so the scan vectorizes.
fn is_whole(value: f64) -> bool {
    const INTEGRAL: f64 = (1u64 << 52) as f64;
    let size = value.abs();
    ((size + INTEGRAL) - INTEGRAL == size) & (size < f64::INFINITY)
        | (INTEGRAL..f64::INFINITY).contains(&size)
}

fn first_where<T: runtime::Element>(
    name: &str,
    args: Operands,
    is_wrong: impl Fn(T) -> bool,
    show: impl Fn(T) -> String,
) -> Option<String> {
    const BLOCK: usize = 1024;
    let elements = args.get::<T>(0);
    // Without an early exit inside a block, the scan vectorizes.
    let has_wrong = |block: &[T]| block.iter().fold(false, |found, &value| found | is_wrong(value));
    let start = elements.chunks(BLOCK).position(has_wrong)? * BLOCK;
    let at = (start..elements.len()).find(|&at| is_wrong(elements[at]))?;
    Some(format!("{} = {}", place(name, &args.layouts[0], at), show(elements[at])))
}

fn place(name: &str, layout: &Layout, at: usize) -> String {
    let strides = super::row_major_strides(&layout.dims);
    let indices: Vec<_> =
        strides.iter().zip(&layout.dims).map(|(stride, dim)| (at / stride % dim).to_string()).collect();
    if indices.is_empty() { name.into() } else { format!("{name}[{}]", indices.join(", ")) }
}

/// Tries `Q' * Q * v = v` on a few fixed random vectors, at a fraction of the cost of `Q' * Q`.
fn has_orthonormal_columns<T: Real>(matrix: Mat<T>) -> bool {
    const PROBES: usize = 4;
    let (rows, columns) = (matrix.rows(), matrix.cols());
    let zeros = |count: usize| vec![T::from_f64(0.0); count * PROBES];
    let (mut probes, mut image, mut returned) = (zeros(columns), zeros(rows), zeros(columns));
    random::normal(0, &mut probes);
    let form = linalg::ProductForm::default();
    linalg::product(
        MatMut::new(&mut image, rows, PROBES),
        matrix,
        None,
        Mat::new(&probes, columns, PROBES),
        form,
    );
    let image = Mat::new(&image, rows, PROBES);
    linalg::product(MatMut::new(&mut returned, columns, PROBES), matrix.transposed(), None, image, form);
    let epsilon = if size_of::<T>() == 4 { f64::from(f32::EPSILON) } else { 16.0 * f64::EPSILON };
    let tolerance = 64.0 * epsilon * (rows as f64).sqrt();
    probes.iter().zip(&returned).all(|(a, b)| (a.to_f64() - b.to_f64()).abs() <= tolerance)
}

//! Facts that a program can declare, and their run-time checks.

use crate::kernel::{Layout, Operands};
use crate::{Element, Fault, Type};
use runtime::linalg::{self, Mat, MatMut};
use runtime::{Real, random};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// Takes the bounds as two more operands, of type f64.
    Range,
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
        matches!(self, Fact::Range | Fact::Whole)
    }

    pub fn needs_square(self) -> bool {
        matches!(self, Fact::Symmetric | Fact::Spd | Fact::Diagonal)
    }

    pub(super) fn accepts(self, args: &[&Type]) -> bool {
        match (self, args) {
            (Fact::Range, [_, low, high]) => {
                [low, high].iter().all(|bound| ***bound == Type::scalar(Element::F64))
            }
            (Fact::Whole, [_]) => true,
            (_, [arg]) => {
                arg.element.is_real()
                    && arg.shape.rank() == 2
                    && (arg.shape.is_square() || !self.needs_square())
            }
            _ => false,
        }
    }

    pub(super) fn check(self, name: &str, args: Operands) -> Result<(), Fault> {
        let violation = match args.layouts[0].element {
            Element::F64 => self.violation::<f64>(name, args),
            Element::F32 => self.violation::<f32>(name, args),
            _ if self == Fact::Range => {
                let bounds = args.get::<f64>(1)[0]..=args.get::<f64>(2)[0];
                first_where(
                    name,
                    args,
                    |value: i64| !bounds.contains(&(value as f64)),
                    |value| value.to_string(),
                )
            }
            _ => None,
        };
        let Some(violation) = violation else { return Ok(()) };
        let claim = match self {
            Fact::Range => format!("in [{}, {}]", exact(args.get::<f64>(1)[0]), exact(args.get::<f64>(2)[0])),
            Fact::Spd => "spd (symmetric positive definite)".into(),
            _ => super::snake_case(&self),
        };
        Err(Fault(format!("'{name}' is declared {claim}, but {violation}")))
    }

    fn violation<T: Real>(self, name: &str, args: Operands) -> Option<String> {
        let (layout, elements) = (&args.layouts[0], args.get::<T>(0));
        let (columns, show) = (layout.sides.1, |value: T| exact(value.to_f64()));
        match self {
            Fact::Range => {
                let bounds = T::from_f64(args.get::<f64>(1)[0])..=T::from_f64(args.get::<f64>(2)[0]);
                first_where(name, args, |value| !bounds.contains(&value), show)
            }
            Fact::Whole => first_where(name, args, |value: T| !is_whole(value.to_f64()), show),
            Fact::Symmetric | Fact::Spd => linalg::asymmetry(args.matrix::<T>(0)).map(|(row, column)| {
                let entry = |at: usize| format!("{} = {}", place(name, layout, at), show(elements[at]));
                format!(
                    "it is not symmetric: {} and {}",
                    entry(row * columns + column),
                    entry(column * columns + row)
                )
            }),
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

/// The fewest digits, from 6 on, that give the value back: a narrow miss must not look like a hit.
fn exact(value: f64) -> String {
    let mut spellings = (6..=17).map(|digits| syntax::format_g(value, digits));
    spellings.find(|text| text.parse() == Ok(value)).unwrap_or_else(|| syntax::format_g(value, 6))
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

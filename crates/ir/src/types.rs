//! Types: an element and a shape.

use crate::Dim;
use runtime::{Array, Dims, Storage};
use smallvec::{SmallVec, smallvec};
use std::fmt;

/// In repeated code, an array of up to this many elements lives in registers.
pub const SMALL_ELEMENTS: usize = 72;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    F64,
    F32,
    /// An `i64`, and the type of indices.
    Int,
    I8,
    I16,
    I32,
    U8,
    U16,
    U32,
    U64,
    Bool,
    /// A position in the program's table of strings.
    String,
    /// A function with its captured values, chosen at run time.
    Closure,
    /// A stack of records; see [`crate::ops::Tape`]. Always a scalar.
    Tape,
}

impl Element {
    pub fn is_real(self) -> bool {
        matches!(self, Element::F64 | Element::F32)
    }

    pub fn storage(self) -> Storage {
        match self {
            Element::F64 => Storage::F64,
            Element::F32 => Storage::F32,
            Element::I8 => Storage::I8,
            Element::I16 => Storage::I16,
            Element::I32 => Storage::I32,
            Element::U8 => Storage::U8,
            Element::U16 => Storage::U16,
            Element::U32 => Storage::U32,
            Element::U64 => Storage::U64,
            _ => Storage::I64,
        }
    }

    pub fn is_number(self) -> bool {
        self.is_real() || self.is_integer() || self == Element::Bool
    }

    /// The scalar nearest to a number.
    pub fn scalar(self, value: f64) -> Array {
        runtime::with_element!(self.storage(), T => Array::scalar(<T as runtime::Element>::of_f64(value)))
    }

    /// `an int`, `a u8`
    pub fn with_article(self) -> String {
        format!(
            "{} {self}",
            if self.integer().is_some_and(|integer| !integer.is_signed) { "a" } else { "an" }
        )
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Element::F64 => "f64",
            Element::F32 => "f32",
            Element::Int => "int",
            Element::I8 => "i8",
            Element::I16 => "i16",
            Element::I32 => "i32",
            Element::U8 => "u8",
            Element::U16 => "u16",
            Element::U32 => "u32",
            Element::U64 => "u64",
            Element::Bool => "bool",
            Element::String => "string",
            Element::Closure => "function",
            Element::Tape => "tape",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub dims: SmallVec<[Dim; 2]>,
    /// Whether a shape of rank 1 is a row rather than a column.
    pub is_row: bool,
}

impl Shape {
    pub fn scalar() -> Shape {
        Shape::default()
    }

    pub fn new(dims: impl IntoIterator<Item = Dim>) -> Shape {
        Shape { dims: dims.into_iter().collect(), is_row: false }
    }

    pub fn of_sizes(sizes: &[usize]) -> Shape {
        Shape::new(sizes.iter().map(|&size| Dim::from(i64::try_from(size).unwrap_or(i64::MAX))))
    }

    /// The shape with these [`Shape::sides`].
    pub fn from_sides(rows: Option<&Dim>, columns: Option<&Dim>) -> Shape {
        let is_row = rows.is_none() && columns.is_some();
        Shape { dims: rows.into_iter().chain(columns).cloned().collect(), is_row }
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    pub fn is_scalar(&self) -> bool {
        self.dims.is_empty()
    }

    pub fn is_square(&self) -> bool {
        self.rank() == 2 && self.dims[0].may_equal(&self.dims[1])
    }

    /// Rows and columns as a product sees them: a vector has no columns and a scalar has neither.
    pub fn sides(&self) -> (Option<&Dim>, Option<&Dim>) {
        if self.is_row { (None, self.dims.first()) } else { (self.dims.first(), self.dims.get(1)) }
    }

    pub fn transposed(&self) -> Shape {
        let (rows, columns) = self.sides();
        Shape::from_sides(columns, rows)
    }

    pub fn transposed_if(&self, transposed: bool) -> Shape {
        if transposed { self.transposed() } else { self.clone() }
    }

    /// The dimensions as broadcasting lines them up from the first axis: a row runs along the second.
    pub fn aligned(&self) -> SmallVec<[Dim; 2]> {
        if self.is_row { smallvec![Dim::ONE, self.dims[0].clone()] } else { self.dims.clone() }
    }

    pub fn without_axis(&self, axis: usize) -> Shape {
        Shape::new(self.dims.iter().enumerate().filter(|(k, _)| *k != axis).map(|(_, dim)| dim.clone()))
    }

    /// The axes of this shape, then those of the other.
    pub fn followed_by(&self, other: &Shape) -> Shape {
        match (self.is_scalar(), other.is_scalar()) {
            (true, _) => other.clone(),
            (_, true) => self.clone(),
            _ => Shape::new(self.dims.iter().chain(&other.dims).cloned()),
        }
    }

    pub fn count(&self) -> Dim {
        self.dims.iter().fold(Dim::ONE, |count, dim| &count * dim)
    }

    pub fn map(&self, change: impl FnMut(&Dim) -> Dim) -> Shape {
        Shape { dims: self.dims.iter().map(change).collect(), is_row: self.is_row }
    }

    pub fn may_equal(&self, other: &Shape) -> bool {
        (self.is_row, self.rank()) == (other.is_row, other.rank())
            && self.dims.iter().zip(&other.dims).all(|(a, b)| a.may_equal(b))
    }

    /// # Panics
    /// Before sizes are bound, as do `elements` and `matrix_sizes`.
    pub fn sizes(&self) -> Dims {
        self.dims.iter().map(Dim::bound).collect()
    }

    pub fn elements(&self) -> usize {
        self.count().bound()
    }

    pub fn matrix_sizes(&self) -> (usize, usize) {
        let (rows, columns) = self.sides();
        (rows.map_or(1, Dim::bound), columns.map_or(1, Dim::bound))
    }

    /// `Matrix<2x3>`, or with an element such as `Matrix<f32, m x n>`.
    pub fn describe(&self, element: Option<&str>) -> String {
        let kind = match self.rank() {
            0 => return element.map_or("Scalar".into(), |element| format!("Scalar<{element}>")),
            1 if self.is_row => "Row",
            1 => "Vector",
            2 => "Matrix",
            _ => "Tensor",
        };
        let separator = if self.dims.iter().all(|dim| dim.known().is_some()) { "x" } else { " x " };
        let dims = self.dims.iter().map(Dim::to_string).map(|text| {
            if self.rank() > 1 && text.contains(['+', '-']) { format!("({text})") } else { text }
        });
        let element = element.map_or(String::new(), |element| format!("{element}, "));
        format!("{kind}<{element}{}>", dims.collect::<Vec<_>>().join(separator))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub element: Element,
    pub shape: Shape,
}

impl Type {
    pub fn scalar(element: Element) -> Type {
        Type { element, shape: Shape::scalar() }
    }

    pub fn is_scalar(&self) -> bool {
        self.shape.is_scalar()
    }

    pub fn with_shape(&self, shape: Shape) -> Type {
        Type { element: self.element, shape }
    }

    pub fn with_element(&self, element: Element) -> Type {
        Type { element, shape: self.shape.clone() }
    }

    pub fn may_equal(&self, other: &Type) -> bool {
        self.element == other.element && self.shape.may_equal(&other.shape)
    }

    /// # Panics
    /// Before sizes are bound.
    pub fn bytes(&self) -> usize {
        self.shape.elements().saturating_mul(self.element.storage().size())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.element {
            Element::F64 => f.write_str(&self.shape.describe(None)),
            element if self.is_scalar() && element != Element::F32 => write!(f, "{element}"),
            element => f.write_str(&self.shape.describe(Some(&element.to_string()))),
        }
    }
}

//! One operation at bound sizes, ready to run. Folding and both engines evaluate through this.

use crate::{Element, Fault, Instr, Op, Type, Values};
use runtime::linalg::{Mat, MatMut};
use runtime::{Array, Dims, Real};
use smallvec::SmallVec;

/// A type whose sizes are plain numbers.
#[derive(Clone, Debug)]
pub struct Layout {
    pub element: Element,
    pub dims: Dims,
    pub is_row: bool,
    /// Rows and columns, for a rank up to 2.
    pub sides: (usize, usize),
    pub bytes: usize,
}

impl Layout {
    pub fn of(ty: &Type) -> Layout {
        let shape = &ty.shape;
        let (element, is_row) = (ty.element, shape.is_row);
        Layout { element, dims: shape.sizes(), is_row, sides: shape.matrix_sizes(), bytes: ty.bytes() }
    }

    /// The number of elements before, along and after an axis.
    pub fn around(&self, axis: usize) -> (usize, usize, usize) {
        (self.dims[..axis].iter().product(), self.dims[axis], self.dims[axis + 1..].iter().product())
    }

    pub fn elements(&self) -> usize {
        self.bytes / self.element.storage().size()
    }

    pub fn zeros(&self) -> Result<Array, Fault> {
        Ok(Array::zeros(self.element.storage(), &self.dims)?)
    }
}

/// The dense row-major operands of one run of a kernel.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub layouts: &'a [Layout],
    pub bytes: &'a [&'a [u8]],
}

impl<'a> Operands<'a> {
    pub fn get<T: runtime::Element>(self, position: usize) -> &'a [T] {
        bytemuck::cast_slice(self.bytes[position])
    }

    /// An integer operand's element at a row-major position.
    pub fn word(self, position: usize, at: usize) -> i64 {
        self.layouts[position].element.storage().read_word(self.bytes[position], at)
    }

    pub fn matrix<T: Real>(self, position: usize) -> Mat<'a, T> {
        let (rows, columns) = self.layouts[position].sides;
        Mat::new(self.get(position), rows, columns)
    }
}

/// A dense row-major result, which holds garbage unless the operation overwrites an operand.
pub(crate) struct Target<'a> {
    pub layout: &'a Layout,
    pub bytes: &'a mut [u8],
}

impl Target<'_> {
    pub fn get<T: runtime::Element>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(self.bytes)
    }

    pub fn set_word(&mut self, at: usize, word: i64) {
        self.layout.element.storage().write_word(self.bytes, at, word);
    }

    pub fn matrix<T: Real>(&mut self) -> MatMut<'_, T> {
        let (rows, columns) = self.layout.sides;
        MatMut::new(self.get(), rows, columns)
    }
}

/// Calls a function that is generic over the Rust type that stores `$element`.
macro_rules! by_storage {
    ($element:expr, $($function:ident).+($($argument:expr),*)) => {
        runtime::with_element!($element.storage(), Stored => $($function).+::<Stored>($($argument),*))
    };
}
pub(crate) use by_storage;

#[derive(Clone, Debug)]
pub struct Kernel {
    pub op: Op,
    pub operands: Vec<Layout>,
    pub results: Vec<Layout>,
}

impl Kernel {
    pub fn new(instr: &Instr, values: &Values) -> Kernel {
        let layouts = |of: &[crate::Value]| of.iter().map(|&value| Layout::of(&values[value])).collect();
        Kernel { op: instr.op.clone(), operands: layouts(&instr.args), results: layouts(&instr.results) }
    }

    /// Where the operation [overwrites](Op::overwrites) an operand, the first result must hold
    /// that operand on entry, and the operand itself is not read.
    pub fn run(&self, operands: &[&[u8]], results: &mut [&mut [u8]]) -> Result<(), Fault> {
        let mut targets: SmallVec<[Target; 3]> =
            self.results.iter().zip(results).map(|(layout, bytes)| Target { layout, bytes }).collect();
        self.op.evaluate(Operands { layouts: &self.operands, bytes: operands }, &mut targets)
    }

    /// Runs on arrays. An overwritten operand is taken, so that its only holder updates it in place.
    pub fn call(&self, operands: &mut [Array]) -> Result<SmallVec<[Array; 1]>, Fault> {
        let mut results = SmallVec::<[Array; 1]>::new();
        match self.op.overwrites() {
            Some(position) => results.push(std::mem::replace(&mut operands[position], Array::scalar(0i64))),
            None => {
                self.results.iter().try_for_each(|layout| layout.zeros().map(|array| results.push(array)))?
            }
        }
        let operands: SmallVec<[&[u8]; 4]> = operands.iter().map(Array::bytes).collect();
        self.run(&operands, &mut results.iter_mut().map(Array::bytes_mut).collect::<SmallVec<[_; 3]>>())?;
        Ok(results)
    }
}

//! Inputs from, and outputs as, the arrays of faer and of ndarray (with the feature `ndarray`).
//!
//! Invariant: a view whose elements are contiguous, by rows or by columns, is borrowed. Any other is copied once.
//!
//! ```
//! use faer::{col, mat};
//! use matrixlang::{Data, Inputs, Notation, Options, Program};
//!
//! let text = "input matrix A[m, n]; input vector x[n]; output y = A * x;";
//! let program = Program::from_text("product.mx", text, Notation::MatrixLang)?;
//! let (a, x) = (mat![[1.0, 2.0], [3.0, 4.0]], col![10.0, 1.0]);
//! let inputs = Inputs::new().with("A", a.as_ref().try_into()?).with("x", x.as_ref().try_into()?);
//! let outputs = program.compile(&inputs, &Options::default())?.run(&inputs, &mut std::io::sink())?;
//! let y = outputs.get("y").and_then(|y| y.as_faer::<f64>()).unwrap();
//! assert_eq!(y, mat![[12.0], [34.0]].as_ref());
//! # Ok::<(), matrixlang::Error>(())
//! ```

use crate::{Data, Dtype, Error, Number, Order, Output};
use faer::{ColRef, MatRef, RowRef};

/// `elements` are as many as `dims` asks for.
fn copied<'a, T: Number>(dims: &[usize], elements: impl Iterator<Item = T>) -> Result<Data<'a>, Error> {
    let filled = Data::filled(T::DTYPE, dims, |bytes| {
        for (slot, element) in bytes.chunks_exact_mut(size_of::<T>()).zip(elements) {
            slot.copy_from_slice(bytemuck::bytes_of(&element));
        }
    });
    filled.map(|(data, ())| data).map_err(|fault| Error::data(fault.0))
}

/// The elements, if each column follows the last with no gap.
fn by_columns<T>(view: MatRef<'_, T>) -> Option<&[T]> {
    let (rows, columns) = view.shape();
    let is_contiguous =
        (rows == 1 || view.row_stride() == 1) && (columns == 1 || view.col_stride() == rows as isize);
    // SAFETY: with these strides the view's elements, of which there is at least one, are exactly the slice's.
    (is_contiguous && rows > 0 && columns > 0)
        .then(|| unsafe { std::slice::from_raw_parts(view.as_ptr(), rows * columns) })
}

/// `dims` are those of the view, or its length if it stands for a vector.
fn from_faer<'a, T: Number>(view: MatRef<'a, T>, dims: &[usize]) -> Result<Data<'a>, Error> {
    match (by_columns(view), by_columns(view.transpose())) {
        (_, Some(elements)) => Data::borrowed(dims, elements),
        (Some(elements), _) => Ok(Data::borrowed(dims, elements)?.in_order(Order::ColumnMajor)),
        _ => Ok(copied(dims, view.col_iter().flat_map(|column| column.iter().copied()))?
            .in_order(Order::ColumnMajor)),
    }
}

/// An owned `Mat` pads its columns unless their length suits its alignment, and is then copied.
impl<'a, T: Number> TryFrom<MatRef<'a, T>> for Data<'a> {
    type Error = Error;

    fn try_from(view: MatRef<'a, T>) -> Result<Data<'a>, Error> {
        from_faer(view, &[view.nrows(), view.ncols()])
    }
}

impl<'a, T: Number> TryFrom<ColRef<'a, T>> for Data<'a> {
    type Error = Error;

    fn try_from(view: ColRef<'a, T>) -> Result<Data<'a>, Error> {
        from_faer(view.as_mat(), &[view.nrows()])
    }
}

impl<'a, T: Number> TryFrom<RowRef<'a, T>> for Data<'a> {
    type Error = Error;

    fn try_from(view: RowRef<'a, T>) -> Result<Data<'a>, Error> {
        view.transpose().try_into()
    }
}

/// ```
/// use matrixlang::{Inputs, Notation, Options, Program};
/// use ndarray::array;
///
/// let text = "input matrix A[m, n]; output G = A' * A;";
/// let program = Program::from_text("gram.mx", text, Notation::MatrixLang)?;
/// let a = array![[1.0, 2.0, 3.0], [0.0, 1.0, 0.0]];
/// let inputs = Inputs::new().with("A", a.t().try_into()?);
/// let outputs = program.compile(&inputs, &Options::default())?.run(&inputs, &mut std::io::sink())?;
/// let gram = outputs.get("G").and_then(|gram| gram.as_ndarray::<f64>()).unwrap();
/// assert_eq!(gram, array![[14.0, 2.0], [2.0, 1.0]].into_dyn());
/// # Ok::<(), matrixlang::Error>(())
/// ```
#[cfg(feature = "ndarray")]
impl<'a, T: Number, D: ndarray::Dimension> TryFrom<ndarray::ArrayView<'a, T, D>> for Data<'a> {
    type Error = Error;

    fn try_from(view: ndarray::ArrayView<'a, T, D>) -> Result<Data<'a>, Error> {
        match (view.to_slice(), view.clone().reversed_axes().to_slice()) {
            (Some(elements), _) => Data::borrowed(view.shape(), elements),
            (_, Some(elements)) => Ok(Data::borrowed(view.shape(), elements)?.in_order(Order::ColumnMajor)),
            _ => copied(view.shape(), view.iter().copied()),
        }
    }
}

impl<'a> Output<'a> {
    /// The elements in row-major order, if they are stored as `T`.
    pub fn as_slice<T: Number + bytemuck::Pod>(&self) -> Option<&'a [T]> {
        (Dtype::of(self.array.storage()) == T::DTYPE).then(|| bytemuck::cast_slice(self.array.bytes()))
    }

    /// `None` for another element type, or for more than two axes. A vector is a column, unless it is a row.
    pub fn as_faer<T: Number + bytemuck::Pod>(&self) -> Option<MatRef<'a, T>> {
        let (rows, columns) = self.sides();
        let elements = self.as_slice().filter(|_| self.array.dims().len() <= 2)?;
        Some(MatRef::from_row_major_slice(elements, rows, columns))
    }

    /// `None` for another element type.
    #[cfg(feature = "ndarray")]
    pub fn as_ndarray<T: Number + bytemuck::Pod>(&self) -> Option<ndarray::ArrayViewD<'a, T>> {
        ndarray::ArrayView::from_shape(self.array.dims(), self.as_slice()?).ok()
    }

    /// The rows and columns of an output with at most two axes.
    pub(crate) fn sides(&self) -> (usize, usize) {
        match *self.array.dims() {
            [rows, columns] => (rows, columns),
            _ if self.ty.shape.is_row => (1, self.array.len()),
            _ => (self.array.len(), 1),
        }
    }
}

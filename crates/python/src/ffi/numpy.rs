//! NumPy's arrays, read in place and made around memory of ours.
//!
//! Uses only the fields and the entries of the C interface that NumPy 1 and 2 share.

use super::object::{Object, Outcome, Raised, succeeded};
use matrixlang::{Array, Data, Error, Number, Order, Storage};
use pyo3_ffi::{PyCapsule_GetPointer, PyObject, PyTypeObject};
use smallvec::SmallVec;
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

const C_CONTIGUOUS: c_int = 0x1;
const F_CONTIGUOUS: c_int = 0x2;
const ALIGNED: c_int = 0x100;
const WRITEABLE: c_int = 0x400;

/// NumPy's numbers for its types.
mod code {
    pub const BOOL: i32 = 0;
    pub const BYTE: i32 = 1;
    pub const UBYTE: i32 = 2;
    pub const SHORT: i32 = 3;
    pub const USHORT: i32 = 4;
    pub const INT: i32 = 5;
    pub const UINT: i32 = 6;
    pub const LONG: i32 = 7;
    pub const ULONG: i32 = 8;
    pub const LONGLONG: i32 = 9;
    pub const ULONGLONG: i32 = 10;
    pub const FLOAT: i32 = 11;
    pub const DOUBLE: i32 = 12;
}

#[repr(C)]
struct RawArray {
    head: PyObject,
    data: *mut u8,
    rank: c_int,
    dims: *const usize,
    strides: *const isize,
    base: *mut PyObject,
    dtype: *const RawDtype,
    flags: c_int,
}

#[repr(C)]
struct RawDtype {
    head: PyObject,
    class: *mut PyTypeObject,
    kind: u8,
    letter: u8,
    byte_order: u8,
    flags: u8,
    code: c_int,
}

type NewArray = unsafe extern "C" fn(
    class: *mut PyTypeObject,
    rank: c_int,
    dims: *const usize,
    code: c_int,
    strides: *const isize,
    data: *mut u8,
    item_size: c_int,
    flags: c_int,
    prototype: *mut PyObject,
) -> *mut PyObject;

/// The start of NumPy's table of functions.
#[repr(C)]
struct Api {
    abi_version: unsafe extern "C" fn() -> u32,
    _slot_1: *const c_void,
    ndarray: *mut PyTypeObject,
    _slots_3_to_92: [*const c_void; 90],
    new_array: NewArray,
    _slots_94_to_281: [*const c_void; 188],
    set_base: unsafe extern "C" fn(*mut PyObject, *mut PyObject) -> c_int,
}

// SAFETY: the table never changes.
unsafe impl Sync for Api {}

fn api() -> Outcome<&'static Api> {
    static API: OnceLock<&Api> = OnceLock::new();
    if let Some(api) = API.get() {
        return Ok(api);
    }
    let capsule = Object::import(c"numpy._core._multiarray_umath")?.attribute(c"_ARRAY_API")?;
    // SAFETY: NumPy is never unloaded, and every version of its table starts with the version.
    let (api, version) = unsafe {
        let api = PyCapsule_GetPointer(capsule.raw(), null()).cast::<Api>().as_ref().ok_or(Raised)?;
        (api, (api.abi_version)())
    };
    if version >> 24 > 2 {
        return Err(Raised::system_error("this build of matrixlang needs a NumPy older than 3"));
    }
    Ok(API.get_or_init(|| api))
}

/// An `ndarray` that is dense, aligned, real and in this machine's byte order.
pub struct View {
    /// NumPy refuses to resize an array that has other references.
    _owner: Object,
    start: *const u8,
    code: c_int,
    dims: SmallVec<[usize; 4]>,
    order: Order,
}

impl View {
    /// `None` for any other object, subclasses included: a masked array is more than its elements.
    pub fn of(object: &Object) -> Outcome<Option<View>> {
        if object.class() != api()?.ndarray {
            return Ok(None);
        }
        // SAFETY: this is an ndarray, which has a dtype and a length for each axis, and the GIL keeps it as it is.
        let (array, dtype, dims) = unsafe {
            let array = &*object.raw().cast::<RawArray>();
            (array, &*array.dtype, (0..array.rank as usize).map(|axis| *array.dims.add(axis)).collect())
        };
        let foreign_order = if cfg!(target_endian = "little") { b'>' } else { b'<' };
        let is_readable = (code::BOOL..=code::DOUBLE).contains(&dtype.code)
            && dtype.byte_order != foreign_order
            && array.flags & ALIGNED != 0
            && array.flags & (C_CONTIGUOUS | F_CONTIGUOUS) != 0;
        let order = if array.flags & C_CONTIGUOUS != 0 { Order::RowMajor } else { Order::ColumnMajor };
        Ok(is_readable.then(|| View {
            _owner: object.clone(),
            start: array.data,
            code: dtype.code,
            dims,
            order,
        }))
    }

    pub fn data(&self) -> Result<Data<'_>, Error> {
        match self.code {
            code::BOOL if self.dims.is_empty() => Ok(Data::scalar(self.elements::<u8>()[0] != 0)),
            code::BOOL | code::UBYTE => self.typed::<u8>(),
            code::BYTE => self.typed::<i8>(),
            code::SHORT => self.typed::<i16>(),
            code::USHORT => self.typed::<u16>(),
            code::INT => self.typed::<i32>(),
            code::UINT => self.typed::<u32>(),
            code::LONG => self.typed::<std::ffi::c_long>(),
            code::ULONG => self.typed::<std::ffi::c_ulong>(),
            code::LONGLONG => self.typed::<i64>(),
            code::ULONGLONG => self.typed::<u64>(),
            code::FLOAT => self.typed::<f32>(),
            _ => self.typed::<f64>(),
        }
    }

    fn typed<T: Number + bytemuck::Pod>(&self) -> Result<Data<'_>, Error> {
        Ok(Data::borrowed(&self.dims, self.elements::<T>())?.in_order(self.order))
    }

    /// `T` must be the type that `code` names.
    fn elements<T: bytemuck::Pod>(&self) -> &[T] {
        if self.dims.contains(&0) {
            return &[];
        }
        // SAFETY: the elements are dense and aligned, and live as long as their owner. As in NumPy's own
        // functions, the caller must not write them from another thread meanwhile.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.dims.iter().product()) }
    }
}

/// An `ndarray` that takes over the memory of an array of numbers.
pub fn new_array(array: Array) -> Outcome<Object> {
    let api = api()?;
    let has_wide_long = size_of::<std::ffi::c_long>() == 8;
    let code = match array.storage() {
        Storage::F64 => code::DOUBLE,
        Storage::F32 => code::FLOAT,
        Storage::I8 => code::BYTE,
        Storage::I16 => code::SHORT,
        Storage::I32 => code::INT,
        Storage::I64 if has_wide_long => code::LONG,
        Storage::I64 => code::LONGLONG,
        Storage::U8 => code::UBYTE,
        Storage::U16 => code::USHORT,
        Storage::U32 => code::UINT,
        Storage::U64 if has_wide_long => code::ULONG,
        Storage::U64 => code::ULONGLONG,
    };
    let dims = SmallVec::<[usize; 4]>::from(array.dims());
    // A single element lies inside the `Array`, so that must not move once its address is taken.
    let mut array = Box::new(array);
    let (start, rank) = (array.bytes_mut().as_mut_ptr(), dims.len() as c_int);
    let owner = Object::holding(array)?;
    // SAFETY: `start` has the elements that `dims` and `code` describe. Only the ndarray reaches them, and it
    // takes the reference to their owner.
    unsafe {
        let made =
            (api.new_array)(api.ndarray, rank, dims.as_ptr(), code, null(), start, 0, WRITEABLE, null_mut());
        let made = Object::from_new(made)?;
        succeeded((api.set_base)(made.raw(), owner.into_raw()))?;
        Ok(made)
    }
}

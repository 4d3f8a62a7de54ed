//! NumPy's arrays, read in place and made around memory of ours.
//!
//! Uses only the fields and the entries of the C interface that NumPy 1 and 2 share.

use super::object::{Object, Outcome, Raised, succeeded};
use matrixlang::{Array, Data, Error, Number, Order, Storage};
use pyo3_ffi::{PyCapsule_GetPointer, PyObject, PyTypeObject};
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::slice::{from_raw_parts, from_raw_parts_mut};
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
    /// Borrows from the owner.
    data: Data<'static>,
}

impl View {
    /// `None` for any other object, subclasses included: a masked array is more than its elements.
    #[inline(always)]
    pub fn of(object: &Object) -> Outcome<Option<View>> {
        if object.class() != api()?.ndarray {
            return Ok(None);
        }
        // SAFETY: this is an ndarray, which has a dtype and a length for each axis, and the GIL keeps it as it is.
        let (array, dtype, dims) = unsafe {
            let array = &*object.raw().cast::<RawArray>();
            let dims = if array.rank == 0 { &[] } else { from_raw_parts(array.dims, array.rank as usize) };
            (array, &*array.dtype, dims)
        };
        let foreign_order = if cfg!(target_endian = "little") { b'>' } else { b'<' };
        let is_readable = (code::BOOL..=code::DOUBLE).contains(&dtype.code)
            && dtype.byte_order != foreign_order
            && array.flags & ALIGNED != 0
            && array.flags & (C_CONTIGUOUS | F_CONTIGUOUS) != 0;
        if !is_readable {
            return Ok(None);
        }
        // SAFETY: the elements are dense, aligned and of the type that the code names. They live as long as their
        // owner. As in NumPy's own functions, the caller must not write them from another thread meanwhile.
        let data = unsafe {
            match dtype.code {
                code::BOOL if dims.is_empty() => Ok(Data::scalar(*array.data != 0)),
                code::BOOL | code::UBYTE => borrowed::<u8>(dims, array.data),
                code::BYTE => borrowed::<i8>(dims, array.data),
                code::SHORT => borrowed::<i16>(dims, array.data),
                code::USHORT => borrowed::<u16>(dims, array.data),
                code::INT => borrowed::<i32>(dims, array.data),
                code::UINT => borrowed::<u32>(dims, array.data),
                code::LONG => borrowed::<std::ffi::c_long>(dims, array.data),
                code::ULONG => borrowed::<std::ffi::c_ulong>(dims, array.data),
                code::LONGLONG => borrowed::<i64>(dims, array.data),
                code::ULONGLONG => borrowed::<u64>(dims, array.data),
                code::FLOAT => borrowed::<f32>(dims, array.data),
                _ => borrowed::<f64>(dims, array.data),
            }
        };
        let order = if array.flags & C_CONTIGUOUS != 0 { Order::RowMajor } else { Order::ColumnMajor };
        Ok(Some(View { _owner: object.clone(), data: data?.in_order(order) }))
    }

    /// Clones of the data cannot outlive the view either.
    pub fn data(&self) -> &Data<'_> {
        &self.data
    }
}

/// # Safety
/// Unless a dimension is 0, `start` has that many elements for as long as the data is used.
#[inline(always)]
unsafe fn borrowed<T: Number + 'static>(dims: &[usize], start: *const u8) -> Result<Data<'static>, Error> {
    let count = dims.iter().product();
    // SAFETY: the caller promises it.
    Data::borrowed::<T>(dims, if count == 0 { &[] } else { unsafe { from_raw_parts(start.cast(), count) } })
}

/// A new `ndarray` in NumPy's own memory, which nothing else refers to yet.
pub struct Blank {
    array: Object,
    length: usize,
}

impl Blank {
    pub fn new(storage: Storage, dims: &[usize]) -> Outcome<Blank> {
        // SAFETY: given no memory, NumPy allocates it.
        let array = unsafe { wrap(storage, dims, null_mut())? };
        Ok(Blank { array, length: storage.size() * dims.iter().product::<usize>() })
    }

    /// For writing only: they start with no value.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the array has that many bytes, at an address that is not null even if there are none.
        unsafe { from_raw_parts_mut((*self.array.raw().cast::<RawArray>()).data, self.length) }
    }

    pub fn into_array(self) -> Object {
        self.array
    }
}

/// An `ndarray` that takes over the memory of an array of numbers.
pub fn new_array(array: Array) -> Outcome<Object> {
    let (storage, dims) = (array.storage(), array.dims().to_vec());
    // A single element lies inside the `Array`, so that must not move once its address is taken.
    let mut array = Box::new(array);
    let start = array.bytes_mut().as_mut_ptr();
    let owner = Object::holding(array)?;
    // SAFETY: `start` has these elements. Only the ndarray reaches them, and it takes the reference to their owner.
    unsafe {
        let made = wrap(storage, &dims, start)?;
        succeeded((api()?.set_base)(made.raw(), owner.into_raw()))?;
        Ok(made)
    }
}

/// A row-major `ndarray`.
///
/// # Safety
/// `start` is null, or has these elements for as long as the result lives.
unsafe fn wrap(storage: Storage, dims: &[usize], start: *mut u8) -> Outcome<Object> {
    let has_wide_long = size_of::<std::ffi::c_long>() == 8;
    let code = match storage {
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
    // Without memory, any flag would ask for Fortran's order.
    let (api, rank, flags) = (api()?, dims.len() as c_int, if start.is_null() { 0 } else { WRITEABLE });
    // SAFETY: the caller promises the memory, and the function returns a new reference.
    unsafe {
        Object::from_new((api.new_array)(
            api.ndarray,
            rank,
            dims.as_ptr(),
            code,
            null(),
            start,
            0,
            flags,
            null_mut(),
        ))
    }
}

//! The entry point of the extension module, and the way from Python's calls to the crate's functions.

use super::object::{Object, Outcome, Raised, succeeded};
use pyo3_ffi::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

/// The result for Python, in which a panic is an exception.
pub(super) fn guarded(work: impl FnOnce() -> Outcome<Object>) -> *mut PyObject {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Raised::system_error("internal error in the MatrixLang compiler")))
        .map_or(null_mut(), Object::into_raw)
}

/// # Safety
/// The arguments are those that Python gives a `METH_FASTCALL` function.
unsafe fn enter<const N: usize>(
    function: fn(&[Object; N]) -> Outcome<Object>,
    arguments: *mut *mut PyObject,
    count: Py_ssize_t,
) -> *mut PyObject {
    guarded(|| match count as usize == N {
        // SAFETY: there are N of them, none is null, and they are only borrowed.
        true => function(unsafe { &*arguments.cast::<[Object; N]>() }),
        false => Err(Raised::type_error(&format!("expected {N} arguments, got {count}"))),
    })
}

macro_rules! methods {
    ($($name:ident),*) => {
        vec![$({
            unsafe extern "C" fn shim(_: *mut PyObject, arguments: *mut *mut PyObject, count: isize) -> *mut PyObject {
                // SAFETY: Python calls this as the flags below say.
                unsafe { enter(crate::$name, arguments, count) }
            }
            PyMethodDef {
                ml_name: concat!(stringify!($name), "\0").as_ptr().cast(),
                ml_meth: PyMethodDefPointer { PyCFunctionFast: shim },
                ml_flags: METH_FASTCALL,
                ml_doc: std::ptr::null(),
            }
        },)* PyMethodDef::zeroed()]
    };
}

#[unsafe(no_mangle)]
extern "C" fn PyInit__native() -> *mut PyObject {
    let definition = Box::new(PyModuleDef {
        m_base: PyModuleDef_HEAD_INIT,
        m_name: c"matrixlang._native".as_ptr(),
        m_doc: std::ptr::null(),
        m_size: -1,
        m_methods: methods![read, check, function, explain, cached, set_main_thread].leak().as_mut_ptr(),
        m_slots: null_mut(),
        m_traverse: None,
        m_clear: None,
        m_free: None,
    });
    guarded(|| {
        let class = super::callable::class()?;
        // SAFETY: Python calls this with the GIL, and the definition is never freed.
        unsafe {
            let module = Object::from_new(PyModule_Create(Box::leak(definition)))?;
            succeeded(PyModule_AddType(module.raw(), class.raw().cast()))?;
            Ok(module)
        }
    })
}

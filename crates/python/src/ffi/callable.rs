//! The base class of programs and functions. Its call goes straight to Rust, with no Python frame between.

use super::module::guarded;
use super::object::{Object, Outcome, Raised};
use pyo3_ffi::*;
use std::ffi::{CStr, c_void};
use std::mem::offset_of;
use std::ptr::{null, null_mut};

/// Python sets the fields as attributes. Until then they are null.
#[repr(C)]
struct Instance {
    head: PyObject,
    entry: Option<Object>,
    outputs: Option<Object>,
}

unsafe extern "C" fn call(
    this: *mut PyObject,
    arguments: *mut PyObject,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: Python passes an instance, a tuple, and a dict or null, and lends all three for the call.
    let (Instance { entry, outputs, .. }, arguments, keywords) = unsafe {
        (
            &*this.cast::<Instance>(),
            &*(&raw const arguments).cast::<Object>(),
            &*(&raw const keywords).cast::<Option<Object>>(),
        )
    };
    // Other threads may set the attributes while the run has released the GIL.
    let (entry, outputs) = (entry.clone(), outputs.clone());
    guarded(|| {
        let entry = entry.ok_or_else(|| Raised::type_error("programs come from compile() or load()"))?;
        crate::run(&entry, outputs.as_ref(), arguments, keywords.as_ref())
    })
}

unsafe extern "C" fn destroy(this: *mut PyObject) {
    // SAFETY: this is an instance that nothing refers to. It holds a reference to its class, which can free it.
    unsafe {
        let (class, instance) = (Py_TYPE(this), this.cast::<Instance>());
        drop(((*instance).entry.take(), (*instance).outputs.take()));
        std::mem::transmute::<*mut c_void, freefunc>(PyType_GetSlot(class, Py_tp_free))(this.cast());
        Py_DECREF(class.cast());
    }
}

pub(super) fn class() -> Outcome<Object> {
    let member = |name: &'static CStr, offset: usize| PyMemberDef {
        name: name.as_ptr(),
        type_code: Py_T_OBJECT_EX,
        offset: offset as isize,
        flags: 0,
        doc: null(),
    };
    let mut members = [
        member(c"_entry", offset_of!(Instance, entry)),
        member(c"_outputs", offset_of!(Instance, outputs)),
        PyMemberDef::default(),
    ];
    let mut slots = [
        PyType_Slot { slot: Py_tp_call, pfunc: call as ternaryfunc as *mut c_void },
        PyType_Slot { slot: Py_tp_dealloc, pfunc: destroy as destructor as *mut c_void },
        PyType_Slot { slot: Py_tp_members, pfunc: members.as_mut_ptr().cast() },
        PyType_Slot { slot: 0, pfunc: null_mut() },
    ];
    let mut spec = PyType_Spec {
        name: c"matrixlang._native.Callable".as_ptr(),
        basicsize: size_of::<Instance>() as _,
        itemsize: 0,
        flags: (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE) as _,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: both lists end in zeros, and Python copies them. The names are static.
    unsafe { Object::from_new(PyType_FromSpec(&mut spec)) }
}

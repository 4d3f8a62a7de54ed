//! Python objects, exceptions and the GIL.

use pyo3_ffi::*;
use std::any::Any;
use std::ffi::CStr;
use std::io;
use std::ptr::{NonNull, null_mut};

/// Python's error indicator is set.
pub struct Raised;

pub type Outcome<T> = Result<T, Raised>;

/// A strong reference.
#[repr(transparent)]
pub struct Object(NonNull<PyObject>);

type Payload = Box<dyn Any + Send + Sync>;

/// Marks the capsules that hold a `Payload`.
const CAPSULE: &CStr = c"matrixlang";

/// Calls a function of Python's C interface.
macro_rules! python {
    ($call:expr) => {{
        // SAFETY: this thread holds the GIL; every operand is a live object, or text with its end or length.
        unsafe { $call }
    }};
}

/// As `python!`, for a function that returns a new reference, or null after raising.
macro_rules! new {
    ($call:expr) => {
        NonNull::new(python!($call)).map(Object).ok_or(Raised)
    };
}

impl Object {
    /// # Safety
    /// The pointer is a new reference, or null with an exception raised.
    pub(super) unsafe fn from_new(pointer: *mut PyObject) -> Outcome<Object> {
        NonNull::new(pointer).map(Object).ok_or(Raised)
    }

    pub(super) fn raw(&self) -> *mut PyObject {
        self.0.as_ptr()
    }

    pub(super) fn into_raw(self) -> *mut PyObject {
        std::mem::ManuallyDrop::new(self).raw()
    }

    pub(super) fn class(&self) -> *mut PyTypeObject {
        python!(Py_TYPE(self.raw()))
    }

    pub fn none() -> Outcome<Object> {
        new!(Py_NewRef(Py_None()))
    }

    pub fn bool(value: bool) -> Outcome<Object> {
        new!(PyBool_FromLong(value.into()))
    }

    pub fn int(value: i64) -> Outcome<Object> {
        new!(PyLong_FromLongLong(value))
    }

    pub fn float(value: f64) -> Outcome<Object> {
        new!(PyFloat_FromDouble(value))
    }

    pub fn text(text: &str) -> Outcome<Object> {
        new!(PyUnicode_FromStringAndSize(text.as_ptr().cast(), text.len() as isize))
    }

    pub fn tuple(parts: impl IntoIterator<Item = Outcome<Object>>) -> Outcome<Object> {
        let list = new!(PyList_New(0))?;
        for part in parts {
            let part = part?;
            succeeded(python!(PyList_Append(list.raw(), part.raw())))?;
        }
        new!(PyList_AsTuple(list.raw()))
    }

    pub fn dict() -> Outcome<Object> {
        new!(PyDict_New())
    }

    /// Python drops the value with the object.
    pub fn holding<T: Any + Send + Sync>(value: T) -> Outcome<Object> {
        unsafe extern "C" fn destroy(capsule: *mut PyObject) {
            // SAFETY: the pointer came from `Box::into_raw` below, and Python destroys a capsule once.
            drop(unsafe { Box::from_raw(PyCapsule_GetPointer(capsule, CAPSULE.as_ptr()).cast::<Payload>()) });
        }
        let payload = Box::into_raw(Box::<Payload>::new(Box::new(value)));
        new!(PyCapsule_New(payload.cast(), CAPSULE.as_ptr(), Some(destroy)))
    }

    /// What [`Object::holding`] was given.
    pub fn held<T: Any>(&self) -> Outcome<&T> {
        let payload = python!(PyCapsule_GetPointer(self.raw(), CAPSULE.as_ptr())).cast::<Payload>();
        // SAFETY: a capsule of this name owns a payload, which lives as long as it does.
        let payload = unsafe { payload.as_ref() }.ok_or(Raised)?;
        payload.downcast_ref().ok_or_else(|| Raised::type_error("the capsule holds something else"))
    }

    pub fn import(module: &CStr) -> Outcome<Object> {
        new!(PyImport_ImportModule(module.as_ptr()))
    }

    pub fn attribute(&self, name: &CStr) -> Outcome<Object> {
        new!(PyObject_GetAttrString(self.raw(), name.as_ptr()))
    }

    pub fn call(&self, arguments: impl IntoIterator<Item = Outcome<Object>>) -> Outcome<Object> {
        let arguments = Object::tuple(arguments)?;
        new!(PyObject_CallObject(self.raw(), arguments.raw()))
    }

    pub fn set_item(&self, key: &Object, value: &Object) -> Outcome<()> {
        succeeded(python!(PyDict_SetItem(self.raw(), key.raw(), value.raw())))
    }

    /// The keys and values of a dict.
    pub fn items(&self) -> impl Iterator<Item = Outcome<(Object, Object)>> {
        let mut position = 0;
        std::iter::from_fn(move || {
            let (mut key, mut value) = (null_mut(), null_mut());
            let found = python!(PyDict_Next(self.raw(), &mut position, &mut key, &mut value)) != 0;
            found.then(|| Ok((new!(Py_NewRef(key))?, new!(Py_NewRef(value))?)))
        })
    }

    /// The parts of a tuple.
    pub fn parts(&self) -> Outcome<impl Iterator<Item = Outcome<Object>>> {
        let count = usize::try_from(python!(PyTuple_Size(self.raw()))).map_err(|_| Raised)?;
        Ok((0..count as isize).map(|position| new!(Py_NewRef(PyTuple_GetItem(self.raw(), position)))))
    }

    pub fn is_true(&self) -> Outcome<bool> {
        let truth = python!(PyObject_IsTrue(self.raw()));
        succeeded(truth).map(|()| truth > 0)
    }

    pub fn as_bool(&self) -> Option<bool> {
        (python!(PyBool_Check(self.raw())) != 0).then(|| self.raw() == python!(Py_True()))
    }

    /// `None` also for an integer too large.
    pub fn as_int(&self) -> Option<i64> {
        let mut overflow = 0;
        let is_int = python!(PyLong_CheckExact(self.raw())) != 0;
        is_int
            .then(|| python!(PyLong_AsLongLongAndOverflow(self.raw(), &mut overflow)))
            .filter(|_| overflow == 0)
    }

    pub fn as_float(&self) -> Option<f64> {
        (python!(PyFloat_Check(self.raw())) != 0).then(|| python!(PyFloat_AsDouble(self.raw())))
    }

    pub fn as_text(&self) -> Outcome<&str> {
        let mut length = 0;
        let start = NonNull::new(python!(PyUnicode_AsUTF8AndSize(self.raw(), &mut length)).cast_mut());
        let start = start.ok_or(Raised)?.as_ptr().cast();
        // SAFETY: a string keeps its UTF-8 for as long as it lives.
        Ok(unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(start, length as usize)) })
    }

    /// Raises this exception.
    pub fn raise(&self) -> Raised {
        python!(PyErr_SetObject(self.class().cast(), self.raw()));
        Raised
    }
}

impl Clone for Object {
    fn clone(&self) -> Object {
        python!(Py_INCREF(self.raw()));
        Object(self.0)
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        python!(Py_DECREF(self.raw()));
    }
}

impl Raised {
    pub fn type_error(message: &str) -> Raised {
        Raised::new(python!(PyExc_TypeError), message)
    }

    pub(super) fn system_error(message: &str) -> Raised {
        Raised::new(python!(PyExc_SystemError), message)
    }

    fn new(class: *mut PyObject, message: &str) -> Raised {
        if let Ok(message) = Object::text(message) {
            python!(PyErr_SetObject(class, message.raw()));
        }
        Raised
    }
}

pub(super) fn succeeded(status: i32) -> Outcome<()> {
    if status < 0 { Err(Raised) } else { Ok(()) }
}

/// Runs Python's handlers of the signals that have arrived.
pub fn check_signals() -> Outcome<()> {
    succeeded(python!(PyErr_CheckSignals()))
}

/// Lets other Python threads run meanwhile.
pub fn without_gil<R>(work: impl FnOnce() -> R + Send) -> R {
    struct Restore(*mut PyThreadState);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: this is the state that this thread saved, and it has not taken the GIL since.
            unsafe { PyEval_RestoreThread(self.0) };
        }
    }
    let _restore = Restore(python!(PyEval_SaveThread()));
    work()
}

/// Writes whole lines to `sys.stdout`, which a notebook or a test may have replaced. Needs no GIL.
#[derive(Default)]
pub struct Stdout {
    line: Vec<u8>,
    /// Counts the bytes of this run, and of the run that got furthest.
    position: usize,
    written: usize,
    has_raised: bool,
}

impl Stdout {
    /// Ends a run. Another that prints the same will not print it twice.
    pub fn finish(&mut self) -> Outcome<()> {
        if !self.line.is_empty() {
            _ = io::Write::flush(self);
        }
        self.position = 0;
        if self.has_raised { Err(Raised) } else { Ok(()) }
    }

    fn send(text: &str) -> Outcome<()> {
        let stdout = Object::import(c"sys")?.attribute(c"stdout")?;
        if stdout.raw() != Object::none()?.raw() {
            stdout.attribute(c"write")?.call([Object::text(text)])?;
        }
        Ok(())
    }
}

impl io::Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let repeated = (self.written - self.position).min(bytes.len());
        self.line.extend(&bytes[repeated..]);
        self.position += bytes.len();
        self.written = self.written.max(self.position);
        if bytes.ends_with(b"\n") {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.line.is_empty() && !self.has_raised {
            // SAFETY: this may be called with the GIL or without, and is paired with the release below.
            let state = unsafe { PyGILState_Ensure() };
            self.has_raised = Stdout::send(&String::from_utf8_lossy(&self.line)).is_err();
            python!(PyGILState_Release(state));
            self.line.clear();
        }
        if self.has_raised { Err(io::Error::other("sys.stdout raised an exception")) } else { Ok(()) }
    }
}

//! Python's values as data for a run, and its results as Python's values.

use crate::ffi::{Blank, Object, Outcome, Raised, View, new_array};
use matrixlang::{Array, Data, Element, Executable, Parts};

/// NumPy allocates a smaller output sooner. A larger one finds its pages mapped in the memory of an earlier one.
const LEAST_OWN_BYTES: usize = 32 << 10;

/// A value that a run can read where it lies.
pub enum Value {
    Scalar(Data<'static>),
    Array(View),
}

impl Value {
    /// Messages call the value `name`.
    #[inline(always)]
    pub fn of(object: &Object, name: impl FnOnce() -> String) -> Outcome<Value> {
        if let Some(view) = View::of(object)? {
            return Ok(Value::Array(view));
        }
        let scalar = (object.as_float().map(Data::scalar))
            .or_else(|| object.as_int().map(Data::scalar))
            .or_else(|| object.as_bool().map(Data::scalar));
        scalar.map_or_else(|| Value::converted(object, &name()), |scalar| Ok(Value::Scalar(scalar)))
    }

    fn converted(object: &Object, name: &str) -> Outcome<Value> {
        let dense = crate::helper(c"dense")?.call([Ok(object.clone()), Object::text(name)])?;
        View::of(&dense)?
            .map(Value::Array)
            .ok_or_else(|| Raised::type_error("expected an array of real numbers"))
    }

    pub fn data(&self) -> &Data<'_> {
        match self {
            Value::Scalar(data) => data,
            Value::Array(view) => view.data(),
        }
    }
}

/// Where a run writes an output.
pub enum Room {
    Own(Array),
    NumPy(Blank),
}

impl Room {
    pub fn new(executable: &Executable, position: usize) -> Outcome<Room> {
        let layout = &executable.results()[position];
        Ok(if layout.element.is_number() && !layout.dims.is_empty() && layout.bytes < LEAST_OWN_BYTES {
            Room::NumPy(Blank::new(layout.element.storage(), &layout.dims)?)
        } else {
            Room::Own(executable.new_output(position)?)
        })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        match self {
            Room::Own(array) => array.bytes_mut(),
            Room::NumPy(blank) => blank.bytes(),
        }
    }

    /// A scalar becomes a Python number or string, and anything else an `ndarray`.
    pub fn into_python(self, element: Element, executable: &Executable) -> Outcome<Object> {
        let array = match self {
            Room::Own(array) => array,
            Room::NumPy(blank) => return Ok(blank.into_array()),
        };
        match element {
            Element::String => Object::text(executable.string(array.word(0))),
            Element::Bool if array.dims().is_empty() => Object::bool(array.word(0) != 0),
            Element::Bool => new_array(array)?.attribute(c"astype")?.call([Object::text("bool")]),
            _ if !array.dims().is_empty() => new_array(array),
            Element::F64 | Element::F32 => Object::float(array.number(0)),
            Element::U64 => new_array(array)?.attribute(c"item")?.call([]),
            _ => Object::int(array.word(0)),
        }
    }
}

/// Puts the values into tuples. The empty tuple, of a function that returns nothing, becomes `None`.
pub fn nested(parts: &Parts, values: &mut dyn Iterator<Item = Outcome<Object>>) -> Outcome<Object> {
    match parts {
        Parts::One => values.next().expect("a call has an output for each part"),
        Parts::Tuple(parts) if parts.is_empty() => Object::none(),
        Parts::Tuple(parts) => Object::tuple(parts.iter().map(|part| nested(part, values))),
    }
}

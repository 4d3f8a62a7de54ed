//! Python's values as data for a run, and its results as Python's values.

use crate::ffi::{Object, Outcome, Raised, View, new_array};
use matrixlang::{Array, Data, Element, Parts};

/// A value that a run can read where it lies.
pub enum Value {
    Scalar(Data<'static>),
    Array(View),
}

impl Value {
    /// Messages call the value `name`.
    pub fn of(object: &Object, name: impl FnOnce() -> String) -> Outcome<Value> {
        if let Some(view) = View::of(object)? {
            return Ok(Value::Array(view));
        }
        let scalar = (object.as_float().map(Data::scalar))
            .or_else(|| object.as_int().map(Data::scalar))
            .or_else(|| object.as_bool().map(Data::scalar));
        if let Some(scalar) = scalar {
            return Ok(Value::Scalar(scalar));
        }
        let dense = crate::helper(c"dense")?.call([Ok(object.clone()), Object::text(&name())])?;
        View::of(&dense)?
            .map(Value::Array)
            .ok_or_else(|| Raised::type_error("expected an array of real numbers"))
    }

    pub fn data(&self) -> Outcome<Data<'_>> {
        match self {
            Value::Scalar(data) => Ok(data.clone()),
            Value::Array(view) => Ok(view.data()?),
        }
    }
}

/// A scalar becomes a Python number, and anything else an `ndarray`.
pub fn to_python(array: Array, element: Element) -> Outcome<Object> {
    match element {
        Element::Bool if array.dims().is_empty() => Object::bool(array.elements::<i64>()[0] != 0),
        Element::Bool => new_array(array)?.attribute(c"astype")?.call([Object::text("bool")]),
        _ if !array.dims().is_empty() => new_array(array),
        Element::F64 | Element::F32 => Object::float(array.number(0)),
        Element::U64 => new_array(array)?.attribute(c"item")?.call([]),
        _ => Object::int(array.storage().read_word(array.bytes(), 0)),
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

//! Arrays as they arrive: in any numeric type and either order, owned or borrowed.
//!
//! Invariant: the bytes are aligned for their type and in this machine's byte order.
//! A conversion changes no value, except that it rounds a real to f32.

use crate::Error;
use ir::{Element, Fault};
use runtime::{Array, Dims, Storage};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

impl Dtype {
    pub fn size(self) -> usize {
        match self {
            Dtype::Bool | Dtype::I8 | Dtype::U8 => 1,
            Dtype::I16 | Dtype::U16 | Dtype::F16 => 2,
            Dtype::I32 | Dtype::U32 | Dtype::F32 => 4,
            Dtype::I64 | Dtype::U64 | Dtype::F64 => 8,
        }
    }

    pub(crate) fn of(storage: Storage) -> Dtype {
        runtime::with_element!(storage, T => T::DTYPE)
    }

    /// The element in which code reads data of this type for an input that is declared with another.
    /// It is the declared one unless the data is integers, for a real input or a wider integer one.
    pub(crate) fn read_as(self, declared: Element) -> Element {
        let own = if self == Dtype::Bool { Dtype::U8 } else { self };
        let stored = Element::INTEGERS.into_iter().find(|element| Dtype::of(element.storage()) == own);
        stored.filter(|&stored| declared.is_real() || declared.holds_all(stored)).unwrap_or(declared)
    }
}

/// A Rust type that [`Data`] can hold.
pub trait Number: bytemuck::NoUninit {
    const DTYPE: Dtype;
}

macro_rules! numbers {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl Number for $rust {
            const DTYPE: Dtype = Dtype::$dtype;
        }
    )*};
}
numbers!(bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64, f32 => F32, f64 => F64);
numbers!(u8 => U8, u16 => U16, u32 => U32, u64 => U64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    RowMajor,
    /// Fortran's order: the first index changes fastest.
    ColumnMajor,
}

#[derive(Clone, Debug)]
enum Bytes<'a> {
    Borrowed(&'a [u8]),
    /// The first bytes of the array's memory, whatever its own type.
    Owned(Array, usize),
}

/// An array for an input. Clones share the elements.
#[derive(Clone, Debug)]
pub struct Data<'a> {
    dtype: Dtype,
    dims: Dims,
    order: Order,
    bytes: Bytes<'a>,
}

impl<'a> Data<'a> {
    /// Row-major elements, which are not copied.
    #[inline]
    pub fn borrowed<T: Number>(dims: &[usize], elements: &'a [T]) -> Result<Data<'a>, Error> {
        if dims.iter().try_fold(1usize, |count, &dim| count.checked_mul(dim)) != Some(elements.len()) {
            return Err(Error::data(format!("{} elements do not fill the shape {dims:?}", elements.len())));
        }
        let bytes = Bytes::Borrowed(bytemuck::cast_slice(elements));
        Ok(Data { dtype: T::DTYPE, dims: Dims::from_slice(dims), order: Order::RowMajor, bytes })
    }

    pub fn scalar<T: Number>(value: T) -> Data<'a> {
        let mut word = Array::scalar(0i64);
        word.bytes_mut()[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Data {
            dtype: T::DTYPE,
            dims: Dims::new(),
            order: Order::RowMajor,
            bytes: Bytes::Owned(word, size_of::<T>()),
        }
    }

    /// A number, `true` or `false`, read as a literal of that element would be.
    pub fn parse(text: &str, element: Element) -> Option<Data<'a>> {
        let whole = text.parse::<i64>().map(Data::scalar).or_else(|_| text.parse::<u64>().map(Data::scalar));
        whole
            .ok()
            .filter(|_| !element.is_real())
            .or_else(|| text.parse::<f64>().ok().map(Data::scalar))
            .or_else(|| text.parse::<bool>().ok().map(Data::scalar))
    }

    /// Lets `fill` write the bytes where they will stay, and passes on what it returns.
    pub(crate) fn filled<R>(
        dtype: Dtype,
        dims: &[usize],
        fill: impl FnOnce(&mut [u8]) -> R,
    ) -> Result<(Data<'a>, R), Fault> {
        let length = dims.iter().fold(dtype.size(), |length, &dim| length.saturating_mul(dim));
        let mut words = Array::zeros(Storage::I64, &[length.div_ceil(8)])?;
        let outcome = fill(&mut words.bytes_mut()[..length]);
        Ok((
            Data { dtype, dims: dims.into(), order: Order::RowMajor, bytes: Bytes::Owned(words, length) },
            outcome,
        ))
    }

    /// The same elements, taken to lie in this order.
    #[must_use]
    pub fn in_order(self, order: Order) -> Data<'a> {
        Data { order, ..self }
    }

    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    #[inline]
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// Row-major wherever the two orders agree.
    #[inline]
    pub fn order(&self) -> Order {
        if self.lies_in(Order::RowMajor) { Order::RowMajor } else { Order::ColumnMajor }
    }

    #[inline]
    fn lies_in(&self, order: Order) -> bool {
        self.order == order || self.dims.contains(&0) || self.dims.iter().filter(|&&dim| dim > 1).count() < 2
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Owned(words, length) => &words.bytes()[..*length],
        }
    }

    /// The dimensions at a declared rank: a single row or column serves as a vector, and a single
    /// element as a scalar.
    pub(crate) fn dims_at_rank(&self, rank: usize) -> Option<&[usize]> {
        match (rank, &self.dims[..]) {
            (_, dims) if dims.len() == rank => Some(dims),
            (0, [1] | [1, 1]) => Some(&[]),
            (1, [length, 1] | [1, length]) => Some(std::slice::from_ref(length)),
            _ => None,
        }
    }

    /// Whether an engine can read the bytes as they are.
    pub(crate) fn is_ready(&self, element: Element, order: Order) -> bool {
        self.dtype == Dtype::of(element.storage()) && element != Element::Bool && self.lies_in(order)
    }

    /// Fails if the data is integers, and one of them is not exactly a number of that real element.
    pub(crate) fn check_exact(&self, real: Element) -> Result<(), Fault> {
        let own = self.dtype.read_as(real);
        let Some(integer) = own.integer().filter(|_| !real.holds_all(own)) else { return Ok(()) };
        let is_large = |word: i64| integer.value(word).abs() > ir::Range::exact_limit(real) as i128;
        match runtime::integers::extremes(own.storage(), self.bytes()) {
            Some(extremes) if extremes.into_iter().any(is_large) => {
                self.converted(real, self.order).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// A copy with that element, laid out in that order. The error describes the first value that does not fit.
    pub(crate) fn converted(&self, element: Element, order: Order) -> Result<Array, Fault> {
        let mut target = Array::zeros(element.storage(), &[self.bytes().len() / self.dtype.size()])?;
        let whole = |value: i64| Entry::Whole(value.into());
        match self.dtype {
            Dtype::Bool => self.convert(element, order, &mut target, |value: u8| whole((value != 0).into())),
            Dtype::I8 => self.convert(element, order, &mut target, |value: i8| whole(value.into())),
            Dtype::I16 => self.convert(element, order, &mut target, |value: i16| whole(value.into())),
            Dtype::I32 => self.convert(element, order, &mut target, |value: i32| whole(value.into())),
            Dtype::I64 => self.convert(element, order, &mut target, whole),
            Dtype::U8 => self.convert(element, order, &mut target, |value: u8| whole(value.into())),
            Dtype::U16 => self.convert(element, order, &mut target, |value: u16| whole(value.into())),
            Dtype::U32 => self.convert(element, order, &mut target, |value: u32| whole(value.into())),
            Dtype::U64 => self.convert(element, order, &mut target, |value: u64| Entry::Whole(value.into())),
            Dtype::F16 => {
                self.convert(element, order, &mut target, |bits: u16| Entry::Real(widen_half(bits)))
            }
            Dtype::F32 => self.convert(element, order, &mut target, |value: f32| Entry::Real(value.into())),
            Dtype::F64 => self.convert(element, order, &mut target, Entry::Real),
        }?;
        Ok(target)
    }

    fn convert<S: bytemuck::Pod>(
        &self,
        element: Element,
        order: Order,
        target: &mut Array,
        read: impl Fn(S) -> Entry,
    ) -> Result<(), Fault> {
        let source: &[S] = bytemuck::cast_slice(self.bytes());
        let misfit = match element {
            Element::F64 => self.copy(order, target.elements_mut(), |at| read(source[at]).to_f64()),
            Element::F32 => self.copy(order, target.elements_mut(), |at| read(source[at]).to_f32()),
            _ => {
                let room = element.integer().map_or(0..=1, |integer| integer.least()..=integer.greatest());
                let word = |at: usize| {
                    read(source[at]).to_whole().filter(|it| room.contains(it)).map(|it| it as i64)
                };
                runtime::with_element!(element.storage(), T => {
                    self.copy::<T>(order, target.elements_mut(), |at| word(at).map(runtime::Element::of_word))
                })
            }
        };
        let Some(position) = misfit else { return Ok(()) };
        let indices = self.strides().into_iter().zip(&self.dims).map(|(stride, dim)| position / stride % dim);
        let place = if self.dims.is_empty() {
            String::new()
        } else {
            format!(" at {:?}", indices.collect::<Vec<_>>())
        };
        Err(Fault(format!("the value {}{place} has no exact {element}", read(source[position]))))
    }

    fn strides(&self) -> Dims {
        let faster = |axis: usize| {
            if self.order == Order::RowMajor { &self.dims[axis + 1..] } else { &self.dims[..axis] }
        };
        (0..self.dims.len()).map(|axis| faster(axis).iter().product()).collect()
    }

    /// Returns the position in the source of the first element that `get` refuses.
    fn copy<T>(&self, order: Order, target: &mut [T], get: impl Fn(usize) -> Option<T>) -> Option<usize> {
        let mut put =
            |(slot, position): (&mut T, usize)| get(position).map(|value| *slot = value).ok_or(position);
        if self.lies_in(order) {
            return target.iter_mut().zip(0..).try_for_each(put).err();
        }
        // From the axis that changes fastest in the target to the slowest.
        let mut axes: Vec<(usize, usize)> = self.dims.iter().copied().zip(self.strides()).collect();
        if order == Order::RowMajor {
            axes.reverse();
        }
        let (length, step) = axes[0];
        target.chunks_mut(length).enumerate().find_map(|(line, slots)| {
            let (_, start) = axes[1..]
                .iter()
                .fold((line, 0), |(rest, start), (dim, stride)| (rest / dim, start + rest % dim * stride));
            slots.iter_mut().zip((start..).step_by(step)).try_for_each(&mut put).err()
        })
    }
}

impl From<Array> for Data<'_> {
    fn from(array: Array) -> Self {
        let (dtype, dims, length) = (Dtype::of(array.storage()), array.dims().into(), array.bytes().len());
        Data { dtype, dims, order: Order::RowMajor, bytes: Bytes::Owned(array, length) }
    }
}

/// One element of any type, without loss.
#[derive(Clone, Copy)]
enum Entry {
    Whole(i128),
    Real(f64),
}

impl Entry {
    fn to_f64(self) -> Option<f64> {
        match self {
            Entry::Whole(value) if value.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => {
                Some(value as i64 as f64)
            }
            Entry::Whole(value) => Some(value as f64).filter(|&real| real as i128 == value),
            Entry::Real(value) => Some(value),
        }
    }

    fn to_f32(self) -> Option<f32> {
        let wide = self.to_f64()?;
        Some(wide as f32).filter(|&narrow| match self {
            Entry::Whole(_) => f64::from(narrow) == wide,
            Entry::Real(_) => narrow.is_finite() == wide.is_finite(),
        })
    }

    fn to_whole(self) -> Option<i128> {
        match self {
            Entry::Whole(value) => Some(value),
            Entry::Real(value) => Some(value as i128).filter(|&whole| whole as f64 == value),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Entry::Whole(value) => write!(f, "{value}"),
            Entry::Real(value) => write!(f, "{value:?}"),
        }
    }
}

fn widen_half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let magnitude = match exponent {
        0 => fraction / f64::from(1 << 24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * f64::from(1 << exponent) / f64::from(1 << 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

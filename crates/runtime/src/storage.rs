//! The types that arrays can hold.
//!
//! Outside an array, an integer of any type is a *word*: an `i64` with its value, or for `u64` its bits.

/// A Rust type that arrays can hold. The conversions are those of `as`.
pub trait Element: bytemuck::Pod + PartialOrd + Send + Sync + 'static {
    const STORAGE: Storage;

    fn as_f64(self) -> f64;
    fn as_f32(self) -> f32;
    fn as_i32(self) -> i32;
    fn as_word(self) -> i64;
    fn of_word(word: i64) -> Self;
    fn of_f64(value: f64) -> Self;
}

macro_rules! storages {
    ($($variant:ident = $rust:ty),*) => {
        /// How elements are stored. Booleans, and the numbers of strings, are stored as `I64`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Storage { $($variant),* }

        $(impl Element for $rust {
            const STORAGE: Storage = Storage::$variant;

            storages!(@casts as_f64 f64, as_f32 f32, as_i32 i32, as_word i64);

            #[inline(always)]
            fn of_word(word: i64) -> Self {
                word as Self
            }

            #[inline(always)]
            fn of_f64(value: f64) -> Self {
                value as Self
            }
        })*
    };
    (@casts $($method:ident $target:ty),*) => {$(
        #[inline(always)]
        fn $method(self) -> $target {
            self as $target
        }
    )*};
}
storages!(
    F64 = f64,
    F32 = f32,
    I8 = i8,
    I16 = i16,
    I32 = i32,
    I64 = i64,
    U8 = u8,
    U16 = u16,
    U32 = u32,
    U64 = u64
);

/// Evaluates `$body` with `$name` standing for the Rust type of a [`Storage`].
#[macro_export]
macro_rules! with_element {
    ($storage:expr, $name:ident => $body:expr) => {
        $crate::with_element!(@among $storage, $name, $body,
            F64 f64, F32 f32, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
    };
    (@among $storage:expr, $name:ident, $body:expr, $($variant:ident $rust:ty),*) => {
        match $storage {
            $($crate::Storage::$variant => {
                type $name = $rust;
                $body
            })*
        }
    };
}

impl Storage {
    pub fn size(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }

    /// The integer at a position in aligned bytes.
    pub fn read_word(self, bytes: &[u8], position: usize) -> i64 {
        with_element!(self, T => bytemuck::cast_slice::<u8, T>(bytes)[position].as_word())
    }

    pub fn write_word(self, bytes: &mut [u8], position: usize, word: i64) {
        with_element!(self, T => bytemuck::cast_slice_mut(bytes)[position] = T::of_word(word));
    }
}

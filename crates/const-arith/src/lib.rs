//! Integer arithmetic at any width, for folding constants exactly as the target would compute them.
//!
//! A value is a mathematical integer, [`Int`]. It has no type of its own: each [`Operation`] says
//! whether it is signed, and each call gives the [`Width`]. What happens to a result that does not
//! fit is a type: [`Wrapping`] or [`Trapping`], chosen apart for signed and unsigned operations.
//!
//! ```
//! use const_arith::{Arithmetic, CStyle, Checked, Error, Int, Operation, SmlStyle, Width};
//!
//! let (byte, a, b) = (Width::new(8).unwrap(), Int::from(100), Int::from(200));
//! assert_eq!(CStyle::apply(Operation::SAdd, byte, &a, &a), Ok(Int::from(-56)));
//! assert_eq!(SmlStyle::apply(Operation::SAdd, byte, &a, &a), Err(Error::Overflow));
//! assert_eq!(SmlStyle::apply(Operation::UAdd, byte, &a, &b), Ok(Int::from(44)));
//! // 200 is no signed byte, so the compiler that asks this has a bug.
//! assert_eq!(Checked::<CStyle>::apply(Operation::SAdd, byte, &a, &b), Err(Error::Argument(1)));
//! ```
//!
//! Invariant: at widths up to 64, no operation allocates. Knows nothing of MatrixLang.

mod arithmetic;
mod int;
mod operation;
mod width;

pub use arithmetic::{Arithmetic, CStyle, Checked, Error, Overflow, Semantics, SmlStyle, Trapping, Wrapping};
pub use int::Int;
pub use operation::{Domain, Operation};
pub use width::Width;

//! Safe wrappers over the C interfaces of Python, NumPy and signals. All of the crate's `unsafe` is below here.
//!
//! Invariant: an [`Object`] exists only on a thread that holds the GIL. It is not `Send`, so none can enter
//! [`without_gil`].

mod callable;
mod module;
mod numpy;
mod object;
mod signal;

pub use numpy::{Blank, View, new_array};
pub use object::{Object, Outcome, Raised, Stdout, check_signals, without_gil};
pub use signal::{set_main_thread, watching_ctrl_c};

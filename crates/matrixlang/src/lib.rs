//! Compile and run MatrixLang programs.
//!
//! A [`Program`] is checked once, for all sizes. Compiling it for some [`Inputs`] fixes the sizes,
//! and the [`Executable`] then runs any number of times on data of those shapes, without copying it.
//!
//! ```
//! use matrixlang::{Data, Inputs, Notation, Options, Program};
//!
//! let text = "input matrix A[m, n]; input vector x[n]; output y = A * x;";
//! let program = Program::from_text("product.mx", text, Notation::MatrixLang)?;
//! let (a, x) = ([1.0, 2.0, 3.0, 4.0], [10.0, 1.0]);
//! let inputs = Inputs::new().with("A", Data::borrowed(&[2, 2], &a)?).with("x", Data::borrowed(&[2], &x)?);
//! let executable = program.compile(&inputs, &Options::default())?;
//! let outputs = executable.run(&inputs, &mut std::io::stdout())?;
//! assert_eq!(outputs["y"].elements::<f64>(), [12.0, 34.0]);
//! # Ok::<(), matrixlang::Error>(())
//! ```
//!
//! Tools that show the work take the stages one at a time:
//! [`Parsed`], [`Analysis`], [`Program`], [`Bound`], [`Plan`], [`Executable`].

// Some private parts serve only the modules that WebAssembly lacks.
#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports))]

mod analysis;
mod bind;
mod bundle;
mod call;
mod data;
mod error;
mod executable;
#[cfg(not(target_family = "wasm"))]
mod export;
#[cfg(not(target_family = "wasm"))]
pub mod files;
mod graph;
mod host;
mod insight;
mod line_costs;
mod middle;
mod parsed;
#[cfg(not(target_family = "wasm"))]
mod pass;
mod plan;
mod program;
mod session;
mod stack;
mod table;
mod values;
pub mod views;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

pub use analysis::Analysis;
pub use bind::{ASSUMED_SIZE, Bound};
pub use bundle::{Bundle, Import};
pub use call::Call;
pub use check::{Callable, Outline, Parts, Symbol, SymbolKind};
pub use data::{Data, Dtype, Number, Order};
pub use error::{Diagnostics, Error};
pub use executable::{Executable, LineTime};
#[cfg(not(target_family = "wasm"))]
pub use export::CSource;
pub use graph::Graph;
pub use ir::{Element, Layout, Type};
pub use line_costs::LineCost;
pub use middle::CodeFormat;
pub use optimize::{Checks, NamedRange, Passes};
pub use parsed::{Parsed, notation_of};
pub use plan::{Engine, Options, Plan};
pub use program::Program;
pub use runtime::{Array, Storage};
pub use session::Session;
pub use stack::with_deep_stack;
pub use syntax::{Diagnostic, Notation, Phase, Severity};
pub use table::{table, with_commas};
pub use values::{Inputs, Output, Outputs};

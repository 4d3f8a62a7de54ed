//! The language server.
//!
//! Requests are answered on one thread, from the checked text. A second thread shares that, lowers it and binds
//! its sizes, for the diagnostics, ranges and costs. Invariant: no text and no message makes either stop.

mod builtins;
mod diagnostics;
mod hover;
mod lines;
mod names;
mod repair;
mod server;
mod snapshot;
mod suggest;
mod transport;
mod workspace;

pub use server::serve;

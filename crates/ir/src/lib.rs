//! The typed, structured SSA form and its primitives

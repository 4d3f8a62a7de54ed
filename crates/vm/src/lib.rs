//! The stack machine

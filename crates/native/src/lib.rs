//! Loops to machine code

//! Type and dimension inference, and lowering to IR

//! Compile and run MatrixLang programs

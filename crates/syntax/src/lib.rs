//! Source text to syntax trees, and diagnostics as data

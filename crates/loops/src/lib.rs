//! Fusion, vector lanes and buffer planning

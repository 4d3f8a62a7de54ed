//! Facts, rewrite rules and the planner of matrix products

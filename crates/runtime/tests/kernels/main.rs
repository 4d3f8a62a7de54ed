//! Every kernel, through the public interface, against plain loops.

/// Runs each generic function as a test, once for each real type.
macro_rules! for_both_types {
    ($($test:ident),* $(,)?) => {
        mod single {
            $(#[test]
            fn $test() {
                super::$test::<f32>();
            })*
        }

        mod double {
            $(#[test]
            fn $test() {
                super::$test::<f64>();
            })*
        }
    };
}

mod decompositions;
mod exact;
mod layout;
mod math;
mod parallel;
mod products;
mod random;
mod solves;
mod sums;
mod support;

//! What a binding to another language needs besides the stages.

use crate::stack::with_deep_stack;
use crate::{Array, Data, Element, Order, Outputs, Plan, Program};
use ir::Op;

/// Scalar operations, and bytes of values, that take well under a millisecond.
const BRIEF: usize = 200_000;

impl Plan {
    /// Whether every run ends so soon that no one could want to interrupt it, or to work meanwhile.
    pub fn is_brief(&self) -> bool {
        let (main, mut bytes, mut repeats) = (self.ir.main(), 0usize, false);
        with_deep_stack(|| {
            main.region.walk(&mut |instr| {
                repeats |= matches!(instr.op, Op::Loop | Op::For | Op::Call(_) | Op::CallClosure);
                instr
                    .results
                    .iter()
                    .for_each(|&result| bytes = bytes.saturating_add(main.values[result].bytes()));
            });
        });
        !repeats && bytes < BRIEF && self.cost() < BRIEF as f64
    }
}

impl Program {
    /// Whether this input is an `input const`, whose value is compiled in.
    pub fn is_constant(&self, name: &str) -> bool {
        self.ir.sizes.iter().any(|size| size.is_input && *size.symbol.name == *name)
    }

    /// The names that [`Inputs::set_size`](crate::Inputs::set_size) takes.
    pub fn dimensions(&self) -> impl Iterator<Item = &str> {
        self.ir.sizes.iter().map(|size| &*size.symbol.name)
    }
}

impl Data<'_> {
    /// The value, if this is one whole number.
    pub fn whole_value(&self) -> Option<i64> {
        self.dims_at_rank(0)?;
        Some(self.converted(Element::Int, Order::RowMajor).ok()?.elements()[0])
    }
}

impl Outputs {
    /// The arrays in order, which share their elements with nothing.
    pub fn into_arrays(self) -> Vec<Array> {
        self.arrays
    }
}

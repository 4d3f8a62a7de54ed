//! What a binding to another language needs besides the stages.

use crate::stack::with_deep_stack;
use crate::{Data, Element, Order, Plan, Program};

/// Instructions, scalar operations and bytes of values that take well under a millisecond.
const BRIEF: f64 = 300_000.0;

impl Plan {
    /// Whether every run ends so soon that no one could want to interrupt it, or to work meanwhile.
    pub fn is_brief(&self) -> bool {
        with_deep_stack(|| optimize::most_work(&self.ir)).is_some_and(|work| work < BRIEF)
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
        if self.is_ready(Element::Int, Order::RowMajor) {
            return Some(bytemuck::pod_read_unaligned(self.bytes()));
        }
        Some(self.converted(Element::Int, Order::RowMajor).ok()?.elements()[0])
    }
}

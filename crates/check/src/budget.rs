//! A limit on work, since types and specializations can grow exponentially with a program.

use std::cell::Cell;
use syntax::{Ast, Diagnostic, Span};

const BASE_STEPS: usize = 4_000_000;
const STEPS_PER_EXPRESSION: usize = 200;

pub struct Budget(Cell<usize>);

impl Budget {
    pub fn for_program(ast: &Ast) -> Budget {
        Budget(Cell::new(BASE_STEPS + STEPS_PER_EXPRESSION * ast.expression_count()))
    }

    /// Returns whether the work may go on.
    pub fn spend(&self, steps: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(steps));
        !self.is_spent()
    }

    pub fn exhaust(&self) {
        self.0.set(0);
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }

    pub fn error(span: Span) -> Diagnostic {
        crate::error(span, "the types or sizes here grow too complex to check")
    }
}

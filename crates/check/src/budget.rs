//! A limit on work, since types and specializations can grow exponentially with a program.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use syntax::{Ast, Diagnostic, Span};

const BASE_STEPS: usize = 4_000_000;
const STEPS_PER_EXPRESSION: usize = 200;

/// Atomic only so that threads can share a checked program. They may lose one another's steps.
pub struct Budget(AtomicUsize);

impl Budget {
    pub fn for_program(ast: &Ast) -> Budget {
        Budget(AtomicUsize::new(BASE_STEPS + STEPS_PER_EXPRESSION * ast.expression_count()))
    }

    /// Returns whether the work may go on.
    pub fn spend(&self, steps: usize) -> bool {
        self.0.store(self.0.load(Relaxed).saturating_sub(steps), Relaxed);
        !self.is_spent()
    }

    pub fn exhaust(&self) {
        self.0.store(0, Relaxed);
    }

    pub fn is_spent(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    pub fn error(span: Span) -> Diagnostic {
        crate::error(span, "the types or sizes here grow too complex to check")
    }
}

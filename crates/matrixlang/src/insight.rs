//! What can be told of a program before it has data: late errors, and ranges and costs by their place in the text.

use crate::stack::with_deep_stack;
use crate::{Bound, Error, Inputs, Phase, Program};
use optimize::NamedRange;
use syntax::Span;

impl Program {
    /// The program at the sizes of its defaults, with assumed ones for the rest, or `None` if those do not suit it.
    ///
    /// # Errors
    /// Those that show only at bound sizes, unless an assumed size may be the cause.
    pub fn rehearse(&self) -> Result<Option<Bound>, Error> {
        match self.sketch(&Inputs::new()) {
            Ok(bound) => Ok(Some(bound)),
            Err(error) if error.list().iter().all(|it| it.phase == Phase::Semantic) => Err(error),
            Err(_) if self.needs_assumed_sizes() => {
                with_deep_stack(|| self.check_known_sizes()).map(|()| None)
            }
            Err(error) => Err(error),
        }
    }
}

impl Bound {
    /// The range and structure of each value that a variable takes, and where it takes it.
    pub fn named_values(&self) -> Vec<(Span, NamedRange)> {
        with_deep_stack(|| optimize::named_values(&self.ir, &self.interface.stored_elements()))
    }

    /// The scalar operations of one evaluation of this text, as it is written, at its dearest use.
    /// A derivative inside a function has none of its own. Takes a program from [`Program::sketch`].
    pub fn cost_within(&self, span: Span) -> Option<f64> {
        with_deep_stack(|| optimize::cost_within(self.underived.as_ref().unwrap_or(&self.ir), span))
    }
}

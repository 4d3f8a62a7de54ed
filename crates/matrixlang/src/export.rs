//! A program as C source, for a machine that has no compiler of ours.

use crate::bind::Purpose;
use crate::stack::with_deep_stack;
use crate::{Diagnostic, Error, Inputs, Options, Passes, Phase, Program};

/// One C99 file and its header.
pub struct CSource {
    pub source: String,
    pub header: String,
}

impl Program {
    /// Exports the program as `STEM.c` and `STEM.h`. Every input becomes a parameter: data and defaults only give sizes.
    pub fn export_c(&self, stem: &str, inputs: &Inputs, options: &Options) -> Result<CSource, Error> {
        if stem.is_empty() || stem.contains(|letter: char| letter.is_control() || "\"'\\/?".contains(letter))
        {
            let message = format!("C cannot include a header named {:?}", format!("{stem}.h"));
            return Err(self.origin.error(Diagnostic::unplaced(Phase::Data, message)));
        }
        with_deep_stack(|| {
            let plan = self.bind_with(inputs, Purpose::Export)?.optimize(options);
            let exact = options.strict || options.passes == Passes::NONE;
            let files = emit_c::emit(&plan.ir, &self.origin.sources, stem, exact);
            let emit_c::Files { source, header } = files.map_err(|refusal| self.origin.error(*refusal))?;
            Ok(CSource { source, header })
        })
    }
}

//! The optimizer: facts, rewrite rules, and the planner of matrix products.
//!
//! Takes verified IR at bound sizes, and returns verified IR that any engine can run: no function of
//! the prelude and no abstract `inv`, `solve` or `logdet` is left, whichever passes are on.
//! Invariant: under `strict`, the results keep every bit of those with no pass at all.

mod chain;
mod cost;
mod dead_code;
mod definitions;
mod derive;
mod facts;
mod hoist;
mod inline;
mod plan;
mod report;
mod rules;
mod scoped;
mod simplify;

pub use cost::cost;
pub use derive::{derive, has_derivatives};
pub use report::{PassSummary, Report, Rewrite};

use definitions::Effects;
use ir::{Function, Program};
use report::Log;
use syntax::Sources;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passes {
    /// Constant folding and the rewrite rules.
    pub algebraic: bool,
    /// Computing once what is written twice, or what a loop does not change.
    pub cse: bool,
    pub copyprop: bool,
    pub dce: bool,
    /// The planner of products and solves.
    pub chain: bool,
}

impl Passes {
    pub const ALL: Passes = Passes { algebraic: true, cse: true, copyprop: true, dce: true, chain: true };
    pub const NONE: Passes =
        Passes { algebraic: false, cse: false, copyprop: false, dce: false, chain: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub passes: Passes,
    /// Allows only the rewrites that keep every bit.
    pub strict: bool,
}

pub fn optimize(program: &mut Program, sources: &Sources, options: Options) -> Report {
    let passes = options.passes;
    let before = program.instruction_count();
    inline::inline_calls(program);
    let effects = &Effects::of(program);
    let mut pipeline = Pipeline { program, log: Log::new(sources), summaries: Vec::new() };
    pipeline.finish("inline", before, 0);

    let simplify = |pipeline: &mut Pipeline| {
        if passes.algebraic || passes.cse || passes.copyprop {
            pipeline.run("simplify", |function, log| simplify::simplify(function, options, effects, log));
        }
    };
    let sweep = |pipeline: &mut Pipeline| {
        if passes.dce {
            pipeline.run("dead code", |function, log| dead_code::sweep_and_report(function, effects, log));
        }
    };
    if passes.chain && !options.strict {
        simplify(&mut pipeline);
        sweep(&mut pipeline);
        pipeline.run("chain", |function, log| plan::plan(function, effects, log));
    } else {
        // This comes first so that no other pass can change which method factors a matrix.
        pipeline.run("expand", |function, _| plan::expand_as_written(function));
    }
    simplify(&mut pipeline);
    if passes.cse {
        pipeline.run("hoist", |function, log| hoist::hoist(function, effects, options.strict, Some(log)));
    }
    sweep(&mut pipeline);
    inline::drop_uncalled(pipeline.program);
    Report { rewrites: pipeline.log.rewrites, passes: pipeline.summaries }
}

struct Pipeline<'a> {
    program: &'a mut Program,
    log: Log<'a>,
    summaries: Vec<PassSummary>,
}

impl Pipeline<'_> {
    fn run(&mut self, name: &'static str, mut pass: impl FnMut(&mut Function, &mut Log)) {
        let (before, logged) = (self.program.instruction_count(), self.log.rewrites.len());
        for function in self.program.functions.values_mut() {
            pass(function, &mut self.log);
        }
        self.finish(name, before, self.log.rewrites.len() - logged);
    }

    fn finish(&mut self, name: &'static str, instructions_before: usize, rewrites: usize) {
        if cfg!(debug_assertions)
            && let Err(fault) = ir::verify(self.program)
        {
            panic!("the {name} pass broke the IR: {}\n{}", fault.message, self.program);
        }
        let instructions_after = self.program.instruction_count();
        self.summaries.push(PassSummary { name, rewrites, instructions_before, instructions_after });
    }
}

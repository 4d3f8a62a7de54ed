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
mod ranges;
mod report;
mod rules;
mod scoped;
mod simplify;
mod stencil;

pub use cost::{Costs, cost, cost_within, most_work};
pub use derive::{derive, has_derivatives};
pub use ranges::{NamedRange, ValueRanges, diagnose, named_ranges, named_values, resolve_bounds};
pub use report::{PassSummary, Report, Rewrite};
pub use rules::Rules;

use definitions::Effects;
use ir::{Element, Function, Program};
use report::Log;
use syntax::Sources;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passes {
    /// Constant folding, the rewrite rules, and what ranges allow.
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
    pub checks: Checks,
}

/// Which ranges the run checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checks {
    /// Those that the program declares or asserts, unless they are proved.
    #[default]
    Declared,
    /// Not those of `assertbounds` and `assertresolution`.
    TrustBounds,
    /// All of them, and every inferred one too.
    Debug,
}

/// `stored` is the element that each input's data has in memory.
pub fn optimize(
    program: &mut Program,
    stored: &[Element],
    sources: &Sources,
    options: Options,
    rules: &Rules,
) -> Report {
    let passes = options.passes;
    let before = program.instruction_count();
    inline::inline_calls(program);
    ranges::read_as_stored(program, stored);
    let effects = &Effects::of(program);
    let mut pipeline = Pipeline { program, log: Log::new(sources), summaries: Vec::new() };
    pipeline.finish("inline", before, 0);

    let simplify = |pipeline: &mut Pipeline| {
        if passes.algebraic || passes.cse || passes.copyprop {
            pipeline.run("simplify", |function, log| {
                _ = simplify::simplify(function, options, rules, effects, log)
            });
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
    if passes.chain && options.strict {
        pipeline.run("exact chain", ranges::regroup_exact_chains);
    }
    if passes.cse {
        pipeline.run("hoist", |function, log| hoist::hoist(function, effects, options.strict, Some(log)));
    }
    sweep(&mut pipeline);
    if passes == Passes::ALL && !options.strict && stencil::has_slice_updates(pipeline.program) {
        pipeline.run("stencil", stencil::join_updates);
        simplify(&mut pipeline);
        sweep(&mut pipeline);
    }
    if passes.algebraic || options.checks != Checks::Declared {
        pipeline.run_on_all("ranges", |program, log| {
            ranges::exploit(program, options.checks, passes.algebraic, log);
            for function in program.functions.values_mut().filter(|_| passes.dce) {
                ranges::sweep_orphans(function, effects);
            }
        });
    }
    inline::drop_uncalled(pipeline.program);
    Report { rewrites: pipeline.log.rewrites, passes: pipeline.summaries }
}

/// Reconstruction merges whatever two paths leave different. This removes what nothing reads, and no instruction.
pub fn drop_unused_results(program: &mut Program) {
    let effects = Effects::of(program);
    program.functions.values_mut().for_each(|function| _ = dead_code::sweep(function, &effects, &|_| false));
}

/// Inlines calls and removes copies, which would hide one operation from the next in a user's pass.
pub fn expose(program: &mut Program, sources: &Sources) {
    inline::inline_calls(program);
    let options =
        Options { passes: Passes { copyprop: true, ..Passes::NONE }, strict: true, checks: Checks::Declared };
    let (effects, rules) = (Effects::of(program), Rules::default());
    for function in program.functions.values_mut() {
        simplify::simplify(function, options, &rules, &effects, &mut Log::new(sources));
    }
}

struct Pipeline<'a> {
    program: &'a mut Program,
    log: Log<'a>,
    summaries: Vec<PassSummary>,
}

impl Pipeline<'_> {
    fn run(&mut self, name: &'static str, mut pass: impl FnMut(&mut Function, &mut Log)) {
        self.run_on_all(name, |program, log| {
            program.functions.values_mut().for_each(|function| pass(function, log))
        });
    }

    fn run_on_all(&mut self, name: &'static str, pass: impl FnOnce(&mut Program, &mut Log)) {
        let (before, logged) = (self.program.instruction_count(), self.log.rewrites.len());
        pass(self.program, &mut self.log);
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

//! What ranges show to be wrong before there is any data: sure errors, and values too large for f32.

use super::checks::{Demand, demands};
use super::flow::Ranges;
use super::transfer::unfitted;
use crate::definitions::Definitions;
use ir::ops::Linear;
use ir::{Element, Function, Instr, Kernel, Layout, Op, Program, Range, Type, Value};
use runtime::Array;
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{Diagnostic, Phase, Sources};

/// Takes IR whose sizes may be open. An operation that must fail is an error if every run reaches it,
/// or if it is integer arithmetic on constants.
pub fn diagnose(program: &Program, sources: &Sources) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (id, function) in program.functions.iter().filter(|(_, function)| !function.is_builtin) {
        let (ranges, definitions) = (Ranges::of_function(function), Definitions::of(&function.region));
        let mut judge = Judge { function, definitions, sources, constants: FxHashMap::default() };
        let outermost: FxHashSet<_> =
            function.region.body.iter().filter(|_| id == Program::MAIN).map(|instr| instr.id).collect();
        function.region.walk(&mut |instr| {
            let Some(operands) = ranges.operands(instr).filter(|found| !found.iter().any(|it| it.is_empty()))
            else {
                return;
            };
            let proved = || outermost.contains(&instr.id).then(|| judge.sure_error(instr, operands))?;
            let verdict = proved().or_else(|| judge.too_large(instr, operands));
            found.extend(judge.fold(instr).or(verdict));
        });
    }
    // A function is written once for each way in which it is called.
    let mut seen = FxHashSet::default();
    found.retain(|diagnostic| seen.insert(diagnostic.span));
    found
}

struct Judge<'a> {
    function: &'a Function,
    definitions: Definitions,
    sources: &'a Sources,
    /// Scalars, exactly: a range cannot tell large integers apart.
    constants: FxHashMap<Value, Array>,
}

impl Judge<'_> {
    /// Returns the error in a constant expression that gives an integer.
    fn fold(&mut self, instr: &Instr) -> Option<Diagnostic> {
        let values = &self.function.values;
        let result = instr.results.first().copied().filter(|&result| values[result].is_scalar())?;
        let mut operands =
            instr.args.iter().map(|arg| self.constants.get(arg).cloned()).collect::<Option<Vec<_>>>()?;
        let constant = match &instr.op {
            Op::Constant(array) => array.clone(),
            Op::Copy => operands.pop()?,
            Op::Map(_) | Op::Convert | Op::Wrap if values[result].element.integer().is_some() => {
                match Kernel::new(instr, values).call(&mut operands) {
                    Ok(mut results) => results.pop()?,
                    Err(fault) => return Some(Diagnostic::error(Phase::Semantic, instr.span, fault.0)),
                }
            }
            _ => return None,
        };
        self.constants.insert(result, constant);
        None
    }

    fn sure_error(&self, instr: &Instr, operands: &[Range]) -> Option<Diagnostic> {
        let values = &self.function.values;
        // An array that may have no elements may have no wrong ones, and `assert(false)` is meant to fail in the run.
        let has_elements = |&arg: &Value| values[arg].shape.count().known() > Some(0);
        if matches!(instr.op, Op::Check(_))
            || !(matches!(instr.op, Op::Index(_)) || instr.args.iter().all(has_elements))
        {
            return None;
        }
        let Demand { kind, operand, found, .. } =
            demands(instr, operands, values, &self.definitions).into_iter().find(|demand| demand.fails)?;
        let name = operand.and_then(|at| values.name(instr.args[at]));
        let subject = name
            .map_or(if operand.is_some() { "the operand" } else { "the result" }.into(), |name| {
                format!("'{name}'")
            });
        let example = operands
            .iter()
            .all(|range| range.constant().is_some())
            .then(|| self.fault_on_constants(instr, operands))
            .flatten();
        let message = match found.constant() {
            _ if let Some(message) = example => message,
            // One wrong number is better described by the run, which knows its place in the array.
            Some(_) => return None,
            _ => format!(
                "`{}` always fails its {kind} check: {subject} is in {found}",
                self.sources.excerpt(instr.span)
            ),
        };
        Some(Diagnostic::error(Phase::Semantic, instr.span, message))
    }

    /// The message that the run would give, for scalars whose values the ranges tell.
    fn fault_on_constants(&self, instr: &Instr, operands: &[Range]) -> Option<String> {
        let values = &self.function.values;
        instr.args.iter().all(|&arg| values[arg].is_scalar()).then_some(())?;
        let layout = |&value: &Value| Layout::of(&Type::scalar(values[value].element));
        let kernel = Kernel {
            op: instr.op.clone(),
            operands: instr.args.iter().map(layout).collect(),
            results: instr.results.iter().map(layout).collect(),
        };
        let constant = |(&arg, range): (&Value, &Range)| values[arg].element.scalar(range.low);
        Some(kernel.call(&mut instr.args.iter().zip(operands).map(constant).collect::<Vec<_>>()).err()?.0)
    }

    fn too_large(&self, instr: &Instr, operands: &[Range]) -> Option<Diagnostic> {
        let values = &self.function.values;
        // An operand that is bounded only by its type says nothing of the data.
        let is_bounded = |(&arg, range): (&Value, &Range)| {
            range.magnitude()
                < if values[arg].element == Element::F32 { f32::MAX.into() } else { f64::MAX } / 2.0
        };
        let computes = matches!(instr.op, Op::Map(_) | Op::Convert | Op::Linear(Linear::Product(_)));
        if !computes
            || values[instr.result()].element != Element::F32
            || !instr.args.iter().zip(operands).all(is_bounded)
        {
            return None;
        }
        let range = Range { may_be_nan: false, ..unfitted(instr, operands, values, &self.definitions) };
        (range.is_finite() && !range.fitted(Element::F32).is_finite()).then(|| {
            let message = format!("`{}` can overflow f32", self.sources.excerpt(instr.span));
            Diagnostic::warning(Phase::Semantic, instr.span, message)
                .detail("range", range.to_string())
                .detail("rule", "f32 ends at 3.4e38, and anything larger becomes inf")
                .help("compute it in f64, or declare a narrower range")
        })
    }
}

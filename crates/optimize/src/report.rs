//! What the passes did and why, in the user's own expressions.

use crate::definitions::Definitions;
use cranelift_entity::SecondaryMap;
use ir::{Op, Region, Value, Values};
use rustc_hash::FxHashSet;
use syntax::{Sources, Span};

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub rewrites: Vec<Rewrite>,
    pub passes: Vec<PassSummary>,
}

#[derive(Clone, Debug)]
pub struct Rewrite {
    pub pass: &'static str,
    pub span: Span,
    pub change: String,
    pub reason: String,
    /// Scalar operations saved each time that the expression runs.
    pub saved: f64,
}

#[derive(Clone, Debug)]
pub struct PassSummary {
    pub name: &'static str,
    pub rewrites: usize,
    pub instructions_before: usize,
    pub instructions_after: usize,
}

pub(crate) struct Log<'a> {
    pub sources: &'a Sources,
    pub rewrites: Vec<Rewrite>,
}

impl<'a> Log<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Log { sources, rewrites: Vec::new() }
    }

    /// Records that the expression at `span` underwent `change`, a phrase such as "is removed".
    pub fn record(
        &mut self,
        pass: &'static str,
        span: Span,
        change: &str,
        reason: impl Into<String>,
        saved: f64,
    ) {
        let change = format!("`{}` {change}", self.sources.excerpt(span));
        // One expression can be many instructions, and a call many expressions.
        match self.rewrites.last_mut() {
            Some(last) if (last.pass, last.span, &last.change) == (pass, span, &change) => {
                last.saved += saved
            }
            _ => self.rewrites.push(Rewrite { pass, span, change, reason: reason.into(), saved }),
        }
    }

    /// A value as the user would write it as an operand.
    pub fn quote(&self, value: Value, values: &Values, definitions: &Definitions) -> String {
        match (values.name(value), definitions.get(value)) {
            // One `identity(n)` serves all its uses, so the name that it has may be another's.
            (_, Some(node)) if node.args.is_empty() && matches!(node.op, ir::Op::Arrange(_)) => {
                self.sources.excerpt(node.span)
            }
            (Some(name), _) => name.to_string(),
            (None, Some(node)) => enclosed(self.sources.excerpt(node.span)),
            (None, None) => "_".into(),
        }
    }
}

/// The values that are only on the way to their expression's own, such as those inside a built-in.
pub(crate) fn steps(region: &Region) -> FxHashSet<Value> {
    type Origins = SecondaryMap<Value, Option<(Value, Span)>>;
    fn visit(region: &Region, origins: &mut Origins, steps: &mut FxHashSet<Value>) {
        for instr in &region.body {
            if instr.op == Op::Copy {
                origins[instr.result()] = origins[instr.args[0]];
                continue;
            }
            instr.regions.iter().for_each(|inner| visit(inner, origins, steps));
            let used = instr.args.iter().chain(instr.regions.iter().flat_map(|inner| &inner.exit.values));
            // A check or a fact only watches a value.
            if !instr.results.is_empty() && !matches!(instr.op, Op::Assume(_)) {
                let own = used.filter_map(|&value| origins[value]).filter(|&(_, span)| span == instr.span);
                steps.extend(own.map(|(value, _)| value));
            }
            instr.results.iter().for_each(|&result| origins[result] = Some((result, instr.span)));
        }
    }
    let mut steps = FxHashSet::default();
    visit(region, &mut Origins::new(), &mut steps);
    steps
}

/// Adds parentheses if the text has a space outside all brackets.
pub(crate) fn enclosed(text: String) -> String {
    let mut depth = 0;
    let is_loose = text.chars().any(|letter| {
        depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
        depth == 0 && letter == ' '
    });
    if is_loose { format!("({text})") } else { text }
}

/// Drops parentheses that hold the whole text.
pub(crate) fn unenclosed(text: &str) -> &str {
    let mut depth = 0;
    let stays_inside = |letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth >= 0
    };
    let inner = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    inner.filter(|inner| inner.chars().all(stays_inside)).unwrap_or(text)
}

//! IR to nodes. Literals and copies are folded into their neighbours, and a built-in's branches stay closed.

use super::{Graph, Node, Role, Scope, operations};
use crate::error::Origin;
use crate::stack::Deep;
use ir::{Element, Function, FunctionId, Instr, Op, Program, Range, Region, Value};
use optimize::{Costs, ValueRanges};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn graph(stage: &str, program: &Program, origin: &Origin, is_optimized: bool) -> Graph {
    let (costs, ranges) = (&Costs::of(program), &ValueRanges::of(program, is_optimized));
    let (mut scopes, mut node_count) = (Vec::new(), 0);
    for (id, function) in program.functions.iter().filter(|(_, function)| !function.is_builtin) {
        let (names, nodes) = (function.display_names(), FxHashMap::default());
        let mut walk = Walk { program, origin, costs, ranges, id, function, names, nodes, node_count };
        walk.fold_names();
        scopes.push(match id {
            Program::MAIN => walk.main(),
            _ => walk.region(format!("function {}", program.function_label(id)), &function.region, &[]),
        });
        node_count = walk.node_count;
    }
    let cost = costs.total();
    Graph { title: format!("{stage}: {}", operations(cost)), scopes: Deep::new(scopes), cost, node_count }
}

struct Walk<'a> {
    program: &'a Program,
    origin: &'a Origin,
    costs: &'a Costs,
    ranges: &'a ValueRanges,
    id: FunctionId,
    function: &'a Function,
    names: FxHashMap<Value, String>,
    /// The node that gives each value.
    nodes: FxHashMap<Value, usize>,
    node_count: usize,
}

impl Walk<'_> {
    fn is_literal(&self, instr: &Instr) -> bool {
        let values = &self.function.values;
        matches!(instr.op, Op::Constant(_) | Op::Size(_))
            && values[instr.result()].is_scalar()
            && values.name(instr.result()).is_none()
    }

    fn fold_names(&mut self) {
        let (function, mut temporaries) = (self.function, FxHashSet::default());
        function.region.walk(&mut |instr| {
            if self.is_literal(instr) {
                let written = self.program.expression(function, &self.names, instr);
                let literal = match (&instr.op, function.values[instr.result()].element) {
                    (Op::Size(dim), _) => dim.to_string(),
                    (_, Element::String) => format!("\"{written}\""),
                    _ => written,
                };
                self.names.insert(instr.result(), literal);
            } else if instr.op == Op::Copy && temporaries.remove(&instr.args[0]) {
                self.names.insert(instr.args[0], self.names[&instr.result()].clone());
            } else {
                let unnamed = instr.results.iter().filter(|&&result| function.values.name(result).is_none());
                temporaries.extend(unnamed.copied());
            }
        });
    }

    fn node(
        &mut self,
        role: Role,
        text: String,
        args: &[Value],
        results: &[Value],
        instr: Option<&Instr>,
    ) -> Node {
        let mut sources: Vec<usize> = args.iter().filter_map(|arg| self.nodes.get(arg).copied()).collect();
        sources.sort_unstable();
        sources.dedup();
        let id = self.node_count;
        self.node_count += 1;
        self.nodes.extend(results.iter().map(|&result| (result, id)));
        let facts = results.iter().map(|&result| {
            let ty = &self.function.values[result];
            let is_news = |range: &Range| {
                ty.element.is_number()
                    && ty.element != Element::Bool
                    && *range != Range::of_element(ty.element)
            };
            let range = self.ranges.get(self.id, result).filter(is_news);
            let shown = instr.map_or_else(|| ty.to_string(), |instr| self.function.shown_type(instr, result));
            range.map_or(shown.clone(), |range| format!("{shown} in {range}"))
        });
        let lines = std::iter::once(text).chain(facts).collect();
        Node { id, role, lines, cost: 0.0, place: String::new(), sources, regions: Vec::new() }
    }

    fn main(&mut self) -> Scope {
        let (program, region) = (self.program, &self.function.region);
        let mut nodes: Vec<Node> = region.body.iter().filter_map(|instr| self.instr(instr)).collect();
        for (output, &value) in program.outputs.iter().zip(&region.exit.values) {
            let text = match &self.names[&value] {
                name if *name == output.name => format!("output {name}"),
                name => format!("output {} = {name}", output.name),
            };
            nodes.push(self.node(Role::Output, text, &[value], &[], None));
        }
        Scope { title: String::new(), nodes }
    }

    /// `starts` are the first values of the last parameters.
    fn region(&mut self, title: String, region: &Region, starts: &[Value]) -> Scope {
        let mut nodes = Vec::new();
        for (position, &param) in region.params.iter().enumerate() {
            let start = (position + starts.len()).checked_sub(region.params.len()).map(|at| starts[at]);
            nodes.push(self.node(Role::Input, self.names[&param].clone(), start.as_slice(), &[param], None));
        }
        nodes.extend(region.body.iter().filter_map(|instr| self.instr(instr)));
        if let Some(exit) = region.exit.keyword() {
            let text = format!("{exit} {}", self.list(&region.exit.values));
            nodes.push(self.node(Role::Output, text.trim_end().into(), &region.exit.values, &[], None));
        }
        Scope { title, nodes }
    }

    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|value| self.names[value].as_str()).collect::<Vec<_>>().join(", ")
    }

    fn instr(&mut self, instr: &Instr) -> Option<Node> {
        if self.is_literal(instr) {
            return None;
        } else if instr.op == Op::Copy && self.names[&instr.args[0]] == self.names[&instr.result()] {
            self.nodes.extend(self.nodes.get(&instr.args[0]).map(|&node| (instr.result(), node)));
            return None;
        }
        let mut text = self.program.expression(self.function, &self.names, instr);
        if !instr.results.is_empty() {
            text = format!("{} = {text}", self.list(&instr.results));
        }
        let (mut args, mut regions) = (instr.args.to_vec(), Vec::new());
        if is_built_in_branch(instr) {
            instr.regions.iter().for_each(|region| region.uses(&mut |value| args.push(value)));
            text += &format!(" … in {}", self.origin.sources.excerpt(instr.span));
        } else {
            let first_carried = match instr.op {
                Op::For => 2,
                Op::Loop => 0,
                _ => args.len(),
            };
            let starts = args.split_off(first_carried);
            for (position, region) in instr.regions.iter().enumerate() {
                let title = if instr.op == Op::If { ["then", "else"][position] } else { "" };
                regions.push(self.region(title.into(), region, &starts));
            }
            regions.retain(|region| !region.nodes.is_empty());
        }
        let role = if matches!(instr.op, Op::Input(_) | Op::Default) { Role::Input } else { Role::Operation };
        let mut node = self.node(role, text, &args, &instr.results, Some(instr));
        let (cost, (place, line)) = (self.costs.get(self.id, instr), self.origin.line(instr.span));
        node.lines.extend((cost > 0.0).then(|| operations(cost)));
        Some(Node { cost, place: format!("{place}: {line}"), regions, ..node })
    }
}

/// An inlined built-in gives all its instructions the span of its call.
fn is_built_in_branch(instr: &Instr) -> bool {
    let (mut count, mut all_share) = (0, true);
    for region in instr.regions.iter().filter(|_| instr.op == Op::If) {
        region.walk(&mut |inner| (count, all_share) = (count + 1, all_share && inner.span == instr.span));
    }
    count > 0 && all_share && !instr.escapes(0)
}

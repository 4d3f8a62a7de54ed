//! One routine's statements as the body of a C function.
//!
//! Invariant: the text draws no warning under `-Wall -Wextra`, so it has no variable or label that nothing reads.

use crate::expression::variable_type;
use crate::kernel::{self, Call};
use crate::text::{escaped, table};
use crate::{Refusal, Unit, refusal};
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::ops::{Primitive, Product};
use ir::{Element, Number, Trap};
use loops::{
    Address, Arena, BlockId, BufferId, Callee, Expr, Home, Operand, Routine, SiteId, Stmt, Task, Var, VarKind,
};
use runtime::linalg::ProductForm;
use std::collections::HashSet;

/// An expression that is read once is written where it is read, up to this length.
const LONGEST_INLINED: usize = 48;
/// Without an end to it, the text of nested blocks would grow by the square of their depth.
const MOST_INDENTS: usize = 16;

pub(crate) struct Printer<'a> {
    pub routine: &'a Routine,
    /// Of each buffer in the workspace.
    pub offsets: SecondaryMap<BufferId, usize>,
    /// Of each buffer outside it.
    pub names: SecondaryMap<BufferId, String>,
    pub inlined: SecondaryMap<Var, Option<String>>,
    reads: SecondaryMap<Var, usize>,
    /// The variables that are read in the block that sets them.
    is_near: SecondaryMap<Var, Option<BlockId>>,
    /// The enclosing loops.
    loops: Vec<BlockId>,
    labels: HashSet<String>,
    lines: Vec<String>,
    depth: usize,
    line: Option<String>,
}

fn indentation(depth: usize) -> String {
    "    ".repeat(depth.min(MOST_INDENTS))
}

fn vars_of(routine: &Routine, stmt: &Stmt, visit: &mut dyn FnMut(Var)) {
    stmt.operands(&mut |operand| match operand {
        Operand::Var(var) => visit(var),
        Operand::Address(at) => {
            let start =
                if let Home::At(start) = routine.buffers[at.buffer].home { Some(start) } else { None };
            [at.pointer.or(start), at.index].into_iter().flatten().for_each(&mut *visit);
        }
    });
}

impl<'a> Printer<'a> {
    /// Gives the routine its part of the workspace, and its constants their definitions.
    pub fn new(routine: &'a Routine, unit: &mut Unit) -> Self {
        let (offsets, names, inlined, reads, is_near, loops, labels, lines) = Default::default();
        let mut printer = Printer {
            routine,
            offsets,
            names,
            inlined,
            reads,
            is_near,
            loops,
            labels,
            lines,
            depth: 1,
            line: None,
        };
        let (frame, mut locals) = (unit.workspace, 0);
        for id in printer.count_reads(unit).iter() {
            let buffer = &routine.buffers[id];
            match &buffer.home {
                Home::Frame(offset) => printer.offsets[id] = frame + offset,
                Home::Local => {
                    printer.offsets[id] = frame + routine.frame_bytes + locals;
                    locals += buffer.bytes.next_multiple_of(8);
                }
                Home::Input(position) => printer.names[id] = unit.inputs[*position].clone(),
                Home::Output(position) => printer.names[id] = unit.outputs[*position].clone(),
                Home::Constant(array) => {
                    printer.names[id] = format!("table{}", unit.tables.len());
                    unit.tables.push(table(&printer.names[id], array));
                }
                Home::At(_) => {}
            }
        }
        unit.workspace = frame.saturating_add(routine.frame_bytes).saturating_add(locals);
        printer
    }

    /// Counts the reads of each variable by statements that matter, and returns the buffers that they use.
    fn count_reads(&mut self, unit: &Unit) -> EntitySet<BufferId> {
        let (routine, mut buffers) = (self.routine, EntitySet::new());
        let (mut setters, mut waiting) = (SecondaryMap::<Var, Vec<(BlockId, &Stmt)>>::new(), Vec::new());
        let mut blocks = vec![Routine::BODY];
        while let Some(block) = blocks.pop() {
            for stmt in &routine.blocks[block] {
                blocks.extend(stmt.blocks());
                match stmt {
                    Stmt::Set(var, _) => setters[*var].push((block, stmt)),
                    Stmt::Fail(..) => {}
                    Stmt::Run(site, _) if matches!(unit.code.sites[*site].task, Task::Print(..)) => {}
                    _ => waiting.push((block, stmt)),
                }
            }
        }
        while let Some((block, stmt)) = waiting.pop() {
            stmt.operands(&mut |operand| _ = matches!(operand, Operand::Address(at) if at.pointer.is_none() && buffers.insert(at.buffer)));
            let is_unary =
                matches!(stmt, Stmt::Set(_, Expr::Map(primitive, _)) if primitive.definition().arity == 1);
            let mut skips = is_unary;
            vars_of(routine, stmt, &mut |var| {
                if !std::mem::take(&mut skips) {
                    self.reads[var] += 1;
                    self.is_near[var] =
                        matches!(stmt, Stmt::Set(..) | Stmt::Store(..) | Stmt::If { .. }).then_some(block);
                    waiting.append(&mut setters[var]);
                }
            });
        }
        buffers
    }

    pub fn is_read(&self, var: Var) -> bool {
        self.reads[var] > 0
    }

    pub fn body(mut self, unit: &mut Unit) -> Result<String, Refusal> {
        for (var, data) in self.routine.vars.iter().filter(|(_, data)| data.kind == VarKind::Mutable) {
            if self.is_read(var) {
                self.write(format!("{} {var} = 0;", variable_type(data.element)));
            }
        }
        self.block(Routine::BODY, unit)?;
        // A program whose last loop never ends has no `return`.
        self.write("return 0;");
        let length = self.lines.len();
        self.lines
            .truncate(length - usize::from(length > 1 && self.lines[length - 2].starts_with("    return ")));
        Ok(self.lines.join("\n"))
    }

    fn write(&mut self, line: impl AsRef<str>) {
        self.lines.push(format!("{}{}", indentation(self.depth), line.as_ref()));
    }

    fn nested(&mut self, opening: String, block: BlockId, unit: &mut Unit) -> Result<(), Refusal> {
        self.write(opening);
        self.depth += 1;
        let outcome = self.block(block, unit);
        self.depth -= 1;
        outcome
    }

    fn block(&mut self, block: BlockId, unit: &mut Unit) -> Result<(), Refusal> {
        self.routine.blocks[block].iter().try_for_each(|stmt| self.statement(stmt, block, unit))
    }

    fn fail_if(&mut self, condition: &str, site: SiteId, cause: &str, unit: &mut Unit) {
        self.write(format!("if ({condition}) return {};", unit.status(site, cause)));
    }

    fn statement(&mut self, stmt: &Stmt, block: BlockId, unit: &mut Unit) -> Result<(), Refusal> {
        match *stmt {
            Stmt::Set(var, expr) if self.is_read(var) => self.set(var, expr, block, unit)?,
            Stmt::Set(..) | Stmt::Poll(_) => {}
            Stmt::Store(at, var) => {
                self.write(format!("{} = {};", self.place(self.element(var), at), self.var(var)))
            }
            Stmt::CopyBytes { to, from, bytes } => {
                self.write(format!("memcpy({}, {}, {bytes});", self.address(to), self.address(from)));
            }
            Stmt::Checked { result, primitive, args, site } => {
                let (rule, cause) =
                    (primitive.definition(), "integer overflow, division by zero or a negative count");
                let name = if primitive == Primitive::Scale { "mul" } else { rule.name };
                let (name, test) = name.strip_prefix("wrapping_").map_or((name, ""), |name| (name, " > 1"));
                let args: Vec<String> = args[..rule.arity].iter().map(|&arg| self.var(arg)).collect();
                let ty = variable_type(self.element(result));
                self.write(format!("{ty} {result} = 0;"));
                self.fail_if(
                    &format!("{name}_{ty}({}, &{result}){test}", args.join(", ")),
                    site,
                    cause,
                    unit,
                );
            }
            Stmt::Wide(_) | Stmt::Prefetch(_) | Stmt::Exchange(_) => {
                unreachable!("code without vectors has no {stmt:?}")
            }
            Stmt::Run(site, ref addresses) => self.run(site, addresses, unit)?,
            Stmt::Fail(site, _) => {
                let status = unit.status(site, &cause(&unit.code.sites[site].task));
                self.write(format!("return {status};"));
            }
            Stmt::If { condition, sides, .. } => self.branch(condition, sides, unit)?,
            Stmt::Loop(body) => {
                self.loops.push(body);
                self.nested("for (;;) {".into(), body, unit)?;
                self.loops.pop();
                self.lines.pop_if(|last| last.trim_start() == "continue;");
                for (label, closing) in [(format!("next_{body}"), "}"), (format!("after_{body}"), "")] {
                    let label = self.labels.contains(&label).then(|| format!("{label}:;"));
                    label
                        .into_iter()
                        .chain((!closing.is_empty()).then(|| closing.into()))
                        .for_each(|line| self.write(line));
                }
            }
            Stmt::Break(body) | Stmt::Continue(body) => {
                let (word, label) =
                    if matches!(stmt, Stmt::Break(_)) { ("break", "after") } else { ("continue", "next") };
                if self.loops.last() == Some(&body) {
                    self.write(format!("{word};"));
                } else {
                    self.labels.insert(format!("{label}_{body}"));
                    self.write(format!("goto {label}_{body};"));
                }
            }
            Stmt::Count { index, start, end, step, body } => {
                self.count(index, [self.var(start), self.var(end)], step, body, unit)?
            }
            Stmt::Parallel { index, count, body } => {
                self.count(index, ["0".into(), count.to_string()], 1, body, unit)?
            }
            Stmt::Allocate { result, arena: Arena::Tapes, bytes, site } => {
                unit.has_tape = true;
                self.fail_if(&format!("TAPE_USED + {bytes} > TAPE_BYTES"), site, "the tape is full", unit);
                self.write(format!("const i64 {result} = NUMBER(TAPE + TAPE_USED);"));
                self.write(format!("TAPE_USED += {bytes};"));
            }
            Stmt::Recording(body) => {
                unit.has_tape = true;
                self.write(format!("const i64 tape_before_{body} = TAPE_USED;"));
                self.block(body, unit)?;
                self.write(format!("TAPE_USED = tape_before_{body};"));
            }
            Stmt::Call { callee: Callee::Direct(callee), ref args, ref results, .. } => {
                self.call(&callee.to_string(), args, results.as_deref());
            }
            Stmt::Call { site, .. } | Stmt::Allocate { site, .. } => {
                return Err(refusal(unit.code.sites[site].span, CLOSURE));
            }
            Stmt::Return(ref vars) => {
                vars.iter().enumerate().for_each(|(position, &var)| {
                    self.write(format!("*result{position} = {};", self.var(var)))
                });
                self.write("return 0;");
            }
            Stmt::Mark(site) => {
                unit.span = unit.code.sites[site].span;
                let line = Some(unit.source_line(unit.span)).filter(|line| self.line.as_ref() != Some(line));
                if let Some(line) = line {
                    // The line before it has left no code.
                    self.lines.pop_if(|last| last.trim_start().starts_with("/*"));
                    self.write(format!("/* {} */", escaped(&line)));
                    self.line = Some(line);
                }
            }
        }
        Ok(())
    }

    fn set(&mut self, var: Var, expr: Expr, block: BlockId, unit: &Unit) -> Result<(), Refusal> {
        let data = self.routine.vars[var];
        let text = self.expression(expr, data.element).ok_or_else(|| refusal(unit.span, CLOSURE))?;
        let is_settled = !matches!(expr, Expr::Load(_))
            && expr.operands().all(|it| self.routine.vars[it].kind != VarKind::Mutable);
        // Compilers warn of some ways to combine conditions, and a constant may be narrower than its variable.
        let is_arithmetic = data.element.is_real()
            || matches!(expr, Expr::Map(Primitive::WrappingAdd | Primitive::WrappingMultiply, _));
        if data.kind == VarKind::Mutable {
            self.write(format!("{var} = {text};"));
        } else if is_settled
            && is_arithmetic
            && self.reads[var] == 1
            && self.is_near[var] == Some(block)
            && text.len() <= LONGEST_INLINED
        {
            self.inlined[var] = Some(text);
        } else {
            self.write(format!("const {} {var} = {text};", variable_type(data.element)));
        }
        Ok(())
    }

    fn branch(&mut self, condition: Var, sides: [BlockId; 2], unit: &mut Unit) -> Result<(), Refusal> {
        let is_empty = sides.map(|side| self.routine.blocks[side].is_empty());
        let (negation, first) = if is_empty[0] { ("!", sides[1]) } else { ("", sides[0]) };
        let start = self.lines.len();
        self.nested(format!("if ({negation}{}) {{", self.var(condition)), first, unit)?;
        if is_empty == [false; 2] {
            self.nested("} else {".into(), sides[1], unit)?;
        } else if let [opening, only] = &self.lines[start..]
            && ["return ", "break;", "continue;"].iter().any(|word| only.trim_start().starts_with(word))
        {
            self.lines[start] = format!("{}{}", opening.trim_end_matches('{'), only.trim_start());
            self.lines.pop();
            return Ok(());
        }
        self.write("}");
        Ok(())
    }

    fn count(
        &mut self,
        index: Var,
        [start, end]: [String; 2],
        step: usize,
        body: BlockId,
        unit: &mut Unit,
    ) -> Result<(), Refusal> {
        let step = if step == 1 { "++".into() } else { format!(" += {step}") };
        self.nested(format!("for (i64 {index} = {start}; {index} < {end}; {index}{step}) {{"), body, unit)?;
        self.write("}");
        Ok(())
    }

    fn call(&mut self, callee: &str, args: &[Operand], results: Option<&[Var]>) {
        let mut list = vec!["work".to_owned()];
        list.extend(args.iter().map(|&arg| match arg {
            Operand::Var(var) => self.var(var),
            Operand::Address(at) => format!("NUMBER({})", self.address(at)),
        }));
        let Some(results) = results else {
            list.extend((0..self.routine.results.len()).map(|position| format!("result{position}")));
            return self.write(format!("return {callee}({});", list.join(", ")));
        };
        for &result in results {
            self.write(format!("{} {result} = 0;", variable_type(self.element(result))));
            list.push(format!("&{result}"));
        }
        self.write(format!(
            "{{ const int status = {callee}({}); if (status) return status; }}",
            list.join(", ")
        ));
    }

    fn run(&mut self, site: SiteId, addresses: &[Address], unit: &mut Unit) -> Result<(), Refusal> {
        let call: Call = match &unit.code.sites[site].task {
            Task::Kernel(kernel) => {
                let layouts = kernel.operands.iter().chain(&kernel.results);
                let pointers: Vec<String> =
                    layouts.zip(addresses).map(|(layout, &at)| self.pointer(layout.element, at)).collect();
                let unknown = || {
                    refusal(unit.code.sites[site].span, &format!("C has no kernel for {}", kernel.op.name()))
                };
                kernel::call(kernel, &pointers).ok_or_else(unknown)?
            }
            Task::SmallProduct(element, _, plan) => {
                let pointers: Vec<String> = addresses.iter().map(|&at| self.pointer(*element, at)).collect();
                let form = ProductForm {
                    symmetric: plan.symmetric,
                    accumulate: plan.accumulate,
                    ..ProductForm::default()
                };
                let product = Product { transposed: [plan.left_transposed, false], weighted: false, form };
                kernel::product(
                    *element,
                    product,
                    (plan.rows, plan.inner, plan.cols),
                    &pointers[1..],
                    &pointers[0],
                )
            }
            _ => return Ok(()),
        };
        unit.spare = unit.spare.max(call.spare * Element::F64.storage().size());
        call.statements.iter().for_each(|statement| self.write(format!("{statement};")));
        call.failure.iter().for_each(|(condition, cause)| self.fail_if(condition, site, cause, unit));
        Ok(())
    }
}

const CLOSURE: &str = "this function is chosen when the program runs";

/// A status has no numbers to quote.
fn cause(task: &Task) -> String {
    match task {
        Task::Trap(Trap::Index) => "an index is out of range".into(),
        Task::Trap(Trap::Slice) => "a slice is out of range".into(),
        Task::Trap(Trap::Singular) => "the matrix is singular".into(),
        Task::Trap(Trap::NotPositiveDefinite) => "the matrix is not positive definite".into(),
        Task::Trap(trap @ (Trap::Message(_) | Trap::DivisionByZero)) => trap.fault(&[]).0,
        Task::Trap(trap @ (Trap::Negative(_) | Trap::NotPositive)) => {
            trap.fault(&[Number::Int(0)]).0.replace(": 0", "")
        }
        _ => "a number is out of range".into(),
    }
}

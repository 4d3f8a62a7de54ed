//! Names: what each one means, what each function captures, and what each branch or loop assigns.
//!
//! Needs no types. It also refuses statements that are out of place, and warns of names never read.

mod builtin;

use crate::budget::Budget;
use crate::builtins::Entry;
use crate::{Files, Module, error};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{
    Ast, Body, Declaration, Diagnostic, ExprId, ExprKind, Facts, FileId, Function, Name, Pattern, Phase,
    Span, Stmt, StmtKind, Subscript, TypeExpr, TypeKind,
};

/// Compiling a nest of loops takes time by the square of its depth.
const MAX_NESTED_LOOPS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BindingId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingKind {
    Variable,
    /// Also a loop's index, and a name that `output` declares: nothing need read these.
    Parameter,
    /// A `const`, or the name of a dimension.
    Size,
    Function,
    /// A function's name inside its own body.
    Recursion,
}

pub struct Binding {
    pub name: Name,
    pub kind: BindingKind,
    pub is_assigned: bool,
    pub is_read: bool,
    /// How many functions enclose the declaration.
    depth: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Reference {
    Binding(BindingId),
    Builtin(&'static Entry),
}

#[derive(Default)]
pub struct Names {
    pub bindings: Vec<Binding>,
    references: Vec<Option<Reference>>,
    declarations: FxHashMap<Span, BindingId>,
    /// The name by which each function calls itself.
    pub recursion: FxHashMap<ExprId, BindingId>,
    /// The outer names that each function uses, and each value of a BAGL `let`.
    pub captures: FxHashMap<ExprId, Vec<BindingId>>,
    /// The outer variables that a branch or loop assigns, by its condition or the start of its range.
    pub assigned: FxHashMap<ExprId, Vec<BindingId>>,
    /// What is visible after the last entry of a REPL session.
    pub in_session: Vec<BindingId>,
    /// Where each binding can be used, in the order in which they come into view.
    pub scopes: Vec<(Span, BindingId)>,
}

impl std::ops::Index<BindingId> for Names {
    type Output = Binding;

    fn index(&self, id: BindingId) -> &Binding {
        &self.bindings[id.0]
    }
}

impl Names {
    pub fn reference(&self, expr: ExprId) -> Option<Reference> {
        self.references[expr.0 as usize]
    }

    pub fn binding(&self, expr: ExprId) -> Option<BindingId> {
        if let Reference::Binding(id) = self.reference(expr)? { Some(id) } else { None }
    }

    pub fn builtin(&self, expr: ExprId) -> Option<&'static Entry> {
        if let Reference::Builtin(entry) = self.reference(expr)? { Some(entry) } else { None }
    }

    pub fn declared(&self, name: &Name) -> BindingId {
        self.declarations[&name.span]
    }
}

pub fn resolve(ast: &Ast, files: &Files, diagnostics: &mut Vec<Diagnostic>) -> Names {
    let mut resolver = Resolver {
        ast,
        files,
        diagnostics,
        budget: Budget::for_program(ast),
        names: Names { references: vec![None; ast.expression_count()], ..Names::default() },
        visible: FxHashMap::default(),
        scopes: Vec::new(),
        functions: Vec::new(),
        assignments: Vec::new(),
        loops: 0,
        rest_of_scope: Span::default(),
        prelude: Vec::new(),
        exports: FxHashMap::default(),
        outputs: FxHashSet::default(),
    };
    let (modules, entries) = files.modules.split_at(files.modules.len() - files.entries.unwrap_or(0));
    modules.iter().for_each(|module| resolver.module(module));
    resolver.session(entries);
    let names = resolver.names;
    for Binding { name, kind, is_read, .. } in &names.bindings {
        let matters = *kind == BindingKind::Variable && files.in_program(name.span) && !files.is_bagl();
        if matters && files.entries.is_none() && !is_read && !name.text.starts_with('_') {
            let message = format!("'{}' is declared but never read", name.text);
            diagnostics.push(Diagnostic::warning(Phase::Semantic, name.span, message));
        }
    }
    names
}

struct Resolver<'a> {
    ast: &'a Ast,
    files: &'a Files,
    diagnostics: &'a mut Vec<Diagnostic>,
    budget: Budget,
    names: Names,
    /// For each name, its bindings from the outermost, each with the depth of its scope.
    visible: FxHashMap<&'a str, Vec<(BindingId, usize)>>,
    scopes: Vec<Vec<&'a str>>,
    /// What each enclosing function captures.
    functions: Vec<FxHashSet<BindingId>>,
    /// The variables assigned so far in the enclosing branches and loops.
    assignments: Vec<BindingId>,
    loops: usize,
    /// From the end of what has been visited to the end of the innermost scope.
    rest_of_scope: Span,
    /// Each definition's name and arity.
    prelude: Vec<(&'a str, usize, BindingId)>,
    exports: FxHashMap<FileId, Vec<(&'a str, BindingId)>>,
    outputs: FxHashSet<&'a str>,
}

impl<'a> Resolver<'a> {
    fn refuse(&mut self, span: Span, message: impl Into<String>) {
        self.diagnostics.push(error(span, message));
    }

    fn module(&mut self, module: &'a Module) {
        self.rest_of_scope = Span { file: module.file, start: 0, end: u32::MAX };
        self.scoped(|this| {
            module.statements.iter().for_each(|statement| this.statement(statement, Some(module)));
            let own = this.scopes[0].iter().filter_map(|&name| Some((name, this.lookup(name)?)));
            let exports = own.filter(|&(_, id)| {
                let Binding { kind, name, .. } = &this.names[id];
                matches!(kind, BindingKind::Function | BindingKind::Size) && name.span.file == module.file
            });
            let exports = exports.collect();
            this.exports.insert(module.file, exports);
        });
    }

    /// Each entry is a scope inside that of the entry before.
    fn session(&mut self, entries: &'a [Module]) {
        for entry in entries {
            self.scopes.push(Vec::new());
            self.outputs.clear();
            entry.statements.iter().for_each(|statement| self.statement(statement, Some(entry)));
        }
        self.names.in_session = self.visible.keys().filter_map(|name| self.lookup(name)).collect();
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        self.scopes.push(Vec::new());
        inside(self);
        for name in self.scopes.pop().unwrap_or_default() {
            self.visible.get_mut(name).and_then(Vec::pop);
        }
    }

    /// The scopes that `inside` opens end at this offset.
    fn ending_at(&mut self, end: u32, inside: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.rest_of_scope.end, end);
        inside(self);
        self.rest_of_scope.end = outer;
    }

    fn lookup(&self, name: &str) -> Option<BindingId> {
        self.visible.get(name)?.last().map(|&(id, _)| id)
    }

    fn add_binding(&mut self, name: Name, kind: BindingKind) -> BindingId {
        let (id, depth) = (BindingId(self.names.bindings.len()), self.functions.len());
        if kind != BindingKind::Recursion {
            self.names.declarations.insert(name.span, id);
        }
        self.names.bindings.push(Binding { name, kind, is_assigned: false, is_read: false, depth });
        id
    }

    fn declare(&mut self, name: &'a Name, kind: BindingKind) -> BindingId {
        let id = self.add_binding(name.clone(), kind);
        self.make_visible(&name.text, id, name.span);
        id
    }

    fn make_visible(&mut self, name: &'a str, id: BindingId, span: Span) {
        let depth = self.scopes.len();
        let stack = self.visible.entry(name).or_default();
        match stack.last() {
            Some(&(first, _)) if first == id => {}
            Some(&(first, scope)) if scope == depth && name != "_" && !self.files.is_bagl() => {
                let fault = error(span, format!("duplicate declaration of '{name}'"));
                self.diagnostics.push(fault.label(self.names[first].name.span, "first declared here"));
                self.names.bindings[id.0].is_read = true;
            }
            _ => {
                stack.push((id, depth));
                let start = self.rest_of_scope.start.max(span.end);
                self.names.scopes.push((Span { start, ..self.rest_of_scope }, id));
                self.scopes[depth - 1].push(name);
            }
        }
    }

    fn block(&mut self, block: &'a [Stmt]) {
        self.scoped(|this| block.iter().for_each(|statement| this.statement(statement, None)));
    }

    /// `top_of` is the statement's module, unless the statement is in a block.
    fn statement(&mut self, statement: &'a Stmt, top_of: Option<&'a Module>) {
        let span = statement.span;
        match &statement.kind {
            StmtKind::Declare(declaration) => {
                if declaration.is_input && top_of.is_none() {
                    self.refuse(span, "an input can be declared only at the top level");
                } else if declaration.is_input && !self.files.in_program(span) {
                    self.refuse(span, "an imported file cannot declare an input");
                }
                self.declaration(declaration);
            }
            StmtKind::Let { pattern, annotation, value } => {
                self.bound_value(annotation.as_ref(), *value);
                self.pattern(pattern);
            }
            StmtKind::Output { name, value, declares } => {
                self.expression(*value);
                if top_of.is_none() {
                    self.refuse(span, "an output can be declared only at the top level");
                } else if self.files.in_program(span) && !self.outputs.insert(&name.text) && !declares {
                    self.refuse(name.span, format!("'{}' is already an output", name.text));
                }
                if *declares {
                    self.declare(name, BindingKind::Parameter);
                }
            }
            StmtKind::Assign { target, value, compound } => {
                self.expression(*value);
                self.target(*target, *compound);
            }
            StmtKind::If { condition, then, otherwise } => {
                self.expression(*condition);
                self.record_assignments(*condition, |this| {
                    let then_end = otherwise.first().map_or(span.end, |first| first.span.start);
                    this.ending_at(then_end, |this| this.block(then));
                    this.ending_at(span.end, |this| this.block(otherwise));
                });
            }
            StmtKind::For { index, start, end, body } => {
                self.expression(*start);
                self.expression(*end);
                self.ending_at(span.end, |this| this.loop_body(*start, Some(index), body));
            }
            StmtKind::While { condition, body } => {
                self.expression(*condition);
                self.ending_at(span.end, |this| this.loop_body(*condition, None, body));
            }
            StmtKind::Break if self.loops == 0 => self.refuse(span, "'break' is outside a loop"),
            StmtKind::Continue if self.loops == 0 => self.refuse(span, "'continue' is outside a loop"),
            StmtKind::Break | StmtKind::Continue => {}
            StmtKind::Return(value) => {
                if self.functions.is_empty() {
                    self.refuse(span, "'return' is outside a function");
                }
                value.iter().for_each(|&value| self.expression(value));
            }
            StmtKind::Function(lambda) => {
                self.expression(*lambda);
                let Some((name, function)) = declared_function(self.ast, *lambda) else { return };
                if self.files.in_prelude(span) {
                    let id = self.add_binding(name.clone(), BindingKind::Function);
                    self.prelude.push((&name.text, function.parameters.len(), id));
                } else {
                    self.declare(name, BindingKind::Function);
                }
            }
            StmtKind::Print(arguments) => arguments.iter().for_each(|&argument| self.expression(argument)),
            StmtKind::Expr(value) => self.expression(*value),
            StmtKind::Import(path) => self.import(path, span, top_of),
        }
    }

    fn import(&mut self, path: &str, span: Span, top_of: Option<&Module>) {
        let Some(module) = top_of else {
            return self.refuse(span, "a file can be imported only at the top level");
        };
        let file = module.imports.iter().find(|(written, _)| written == path).map(|(_, file)| file);
        let Some(exports) = file.and_then(|file| self.exports.get(file)).cloned() else {
            return self.refuse(span, format!("cannot import \"{path}\""));
        };
        exports.into_iter().for_each(|(name, id)| self.make_visible(name, id, span));
    }

    fn declaration(&mut self, declaration: &'a Declaration) {
        self.annotation(&declaration.annotation, declaration.is_input);
        self.facts(&declaration.facts);
        declaration.value.iter().for_each(|&value| self.expression(value));
        self.declare(&declaration.name, kind_of(Some(&declaration.annotation), BindingKind::Variable));
    }

    /// BAGL generalizes every value, so each may be computed again where it is used, like a function.
    fn bound_value(&mut self, annotation: Option<&'a TypeExpr>, value: ExprId) {
        annotation.iter().for_each(|annotation| self.annotation(annotation, false));
        if self.files.is_bagl() && !matches!(self.ast[value].kind, ExprKind::Lambda(_)) {
            self.record_captures(value, |this| this.expression(value));
        } else {
            self.expression(value);
        }
    }

    fn pattern(&mut self, pattern: &'a Pattern) {
        match pattern {
            Pattern::Name(name) => _ = self.declare(name, BindingKind::Variable),
            Pattern::Tuple(parts, _) => parts.iter().for_each(|part| self.pattern(part)),
        }
    }

    /// With `introduces`, a name that is not yet a dimension becomes one.
    fn annotation(&mut self, annotation: &'a TypeExpr, introduces: bool) {
        match &annotation.kind {
            TypeKind::Array { dims: Some(dims), .. } if !self.files.is_bagl() => {
                for &dim in dims {
                    if introduces {
                        self.introduce_sizes(dim);
                    }
                    self.expression(dim);
                }
            }
            TypeKind::Tuple(parts) => parts.iter().for_each(|part| self.annotation(part, introduces)),
            _ => {}
        }
    }

    fn introduce_sizes(&mut self, dim: ExprId) {
        let span = self.ast[dim].span;
        match &self.ast[dim].kind {
            ExprKind::Name(text)
                if self.lookup(text).is_none_or(|id| self.names[id].kind != BindingKind::Size) =>
            {
                let id = self.add_binding(Name { text: text.clone(), span }, BindingKind::Size);
                self.make_visible(text, id, span);
            }
            kind @ (ExprKind::Binary { .. } | ExprKind::Unary(..)) => {
                kind.children().into_iter().for_each(|child| self.introduce_sizes(child));
            }
            _ => {}
        }
    }

    fn facts(&mut self, facts: &Facts) {
        facts.range.into_iter().flat_map(<[ExprId; 2]>::from).for_each(|bound| self.expression(bound));
    }

    fn loop_body(&mut self, key: ExprId, index: Option<&'a Name>, body: &'a [Stmt]) {
        self.loops += 1;
        if self.loops == MAX_NESTED_LOOPS + 1 {
            self.refuse(self.ast[key].span, format!("loops are nested more than {MAX_NESTED_LOOPS} deep"));
        }
        self.record_assignments(key, |this| {
            this.scoped(|this| {
                index.map(|index| this.declare(index, BindingKind::Parameter));
                this.block(body);
            });
        });
        self.loops -= 1;
    }

    fn record_assignments(&mut self, key: ExprId, inside: impl FnOnce(&mut Self)) {
        let (start, first_local) = (self.assignments.len(), BindingId(self.names.bindings.len()));
        inside(self);
        let mut assigned = self.assignments.split_off(start);
        assigned.retain(|&id| id < first_local && self.budget.spend(1));
        assigned.sort_unstable();
        assigned.dedup();
        self.assignments.extend(&assigned);
        self.names.assigned.insert(key, assigned);
        self.refuse_if_spent(key);
    }

    fn record_captures(&mut self, key: ExprId, inside: impl FnOnce(&mut Self)) {
        self.functions.push(FxHashSet::default());
        let loops = std::mem::take(&mut self.loops);
        inside(self);
        self.loops = loops;
        let mut captures: Vec<_> = self.functions.pop().into_iter().flatten().collect();
        captures.sort_unstable();
        self.names.captures.insert(key, captures);
        self.refuse_if_spent(key);
    }

    fn refuse_if_spent(&mut self, at: ExprId) {
        if self.budget.is_spent() && !self.diagnostics.iter().any(Diagnostic::is_error) {
            self.diagnostics.push(Budget::error(self.ast[at].span));
        }
    }

    /// With `is_resolved`, the target is also an operand of the value, and has been visited as that.
    fn target(&mut self, target: ExprId, is_resolved: bool) {
        let span = self.ast[target].span;
        match &self.ast[target].kind {
            ExprKind::Name(name) => {
                let Some(id) = self.lookup(name) else {
                    let fault = error(span, format!("assignment to undeclared variable '{name}'"));
                    let is_reported = is_resolved && self.names.reference(target).is_none();
                    return self.diagnostics.extend((!is_reported).then_some(fault));
                };
                let reason = match &self.names[id] {
                    Binding { kind: BindingKind::Size, .. } => "it is a constant",
                    Binding { kind: BindingKind::Function | BindingKind::Recursion, .. } => {
                        "it is a function"
                    }
                    binding if binding.depth < self.functions.len() => "a function only captures its value",
                    _ => {
                        self.names.references[target.0 as usize] = Some(Reference::Binding(id));
                        self.names.bindings[id.0].is_assigned = true;
                        return self.assignments.push(id);
                    }
                };
                let fault = error(span, format!("cannot assign to '{name}': {reason}"));
                self.diagnostics.push(fault.label(self.names[id].name.span, "declared here"));
            }
            ExprKind::Index { base, subscripts } => {
                self.target(*base, is_resolved);
                if !is_resolved {
                    subscripts
                        .iter()
                        .flat_map(subscript_expressions)
                        .for_each(|index| self.expression(index));
                }
            }
            ExprKind::Tuple(parts) => parts.iter().for_each(|&part| self.target(part, is_resolved)),
            _ => self.refuse(span, "only a variable, a part of one or a tuple of those can be assigned"),
        }
    }

    fn expression(&mut self, id: ExprId) {
        let end = self.ast[id].span.end;
        self.ending_at(end, |this| this.names_in(id));
        self.rest_of_scope.start = end;
    }

    fn names_in(&mut self, id: ExprId) {
        match &self.ast[id].kind {
            // A dimension variable of BAGL is never declared.
            ExprKind::Name(name) if name.starts_with('\'') => {}
            ExprKind::Name(name) => self.name(id, name, None),
            ExprKind::Call { callee, arguments } => {
                match &self.ast[*callee].kind {
                    ExprKind::Name(name) => self.name(*callee, name, Some(arguments.len())),
                    _ => self.expression(*callee),
                }
                arguments.iter().for_each(|&argument| self.expression(argument));
            }
            ExprKind::Lambda(function) => self.record_captures(id, |this| this.function(id, function)),
            ExprKind::Let { name, annotation, value, body } => {
                self.bound_value(annotation.as_ref(), *value);
                self.scoped(|this| {
                    this.declare(name, BindingKind::Variable);
                    this.expression(*body);
                });
            }
            ExprKind::Annotated(value, _) => self.expression(*value),
            kind => kind.children().into_iter().for_each(|child| self.expression(child)),
        }
    }

    fn function(&mut self, id: ExprId, function: &'a Function) {
        self.scoped(|this| {
            if let Some(name) = &function.name {
                let own_name = this.declare(name, BindingKind::Recursion);
                this.names.recursion.insert(id, own_name);
            }
            this.scoped(|this| {
                let kind = |annotation| kind_of(annotation, BindingKind::Parameter);
                let (sizes, values): (Vec<_>, Vec<_>) = (function.parameters.iter())
                    .partition(|parameter| kind(parameter.annotation.as_ref()) == BindingKind::Size);
                for parameter in sizes.into_iter().chain(values) {
                    parameter.annotation.iter().for_each(|annotation| this.annotation(annotation, true));
                    this.facts(&parameter.facts);
                    this.declare(&parameter.name, kind(parameter.annotation.as_ref()));
                }
                function.result.iter().for_each(|result| this.annotation(result, false));
                match &function.body {
                    Body::Expr(body) => this.expression(*body),
                    Body::Block(block) => this.block(block),
                }
            });
        });
    }

    /// `arity` is the number of arguments, where the name is called.
    fn name(&mut self, id: ExprId, name: &str, arity: Option<usize>) {
        let span = self.ast[id].span;
        let found = self
            .lookup(name)
            .map_or_else(|| self.built_in(name, arity, span), |id| Ok(Reference::Binding(id)));
        match found {
            Ok(reference) => self.names.references[id.0 as usize] = Some(reference),
            Err(fault) => self.diagnostics.push(*fault),
        }
        let Some(used) = self.names.binding(id) else { return };
        let binding = &mut self.names.bindings[used.0];
        binding.is_read = true;
        if binding.kind != BindingKind::Size {
            for captures in self.functions[binding.depth..].iter_mut().rev() {
                if !self.budget.spend(1) || !captures.insert(used) {
                    break;
                }
            }
        }
    }
}

fn kind_of(annotation: Option<&TypeExpr>, otherwise: BindingKind) -> BindingKind {
    if is_const(annotation) { BindingKind::Size } else { otherwise }
}

pub fn is_const(annotation: Option<&TypeExpr>) -> bool {
    annotation.is_some_and(|annotation| matches!(annotation.kind, TypeKind::Const))
}

/// The parts of the lambda that a `fn` statement holds.
pub fn declared_function(ast: &Ast, lambda: ExprId) -> Option<(&Name, &Function)> {
    let ExprKind::Lambda(function) = &ast[lambda].kind else { return None };
    Some((function.name.as_ref()?, function))
}

pub fn subscript_expressions(subscript: &Subscript) -> impl Iterator<Item = ExprId> + use<> {
    let ends = match *subscript {
        Subscript::All => [None, None],
        Subscript::At(index) => [Some(index), None],
        Subscript::Range(start, end) => [Some(start), Some(end)],
    };
    ends.into_iter().flatten()
}

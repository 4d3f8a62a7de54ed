//! Statements: variables with their facts, inputs, outputs and printing.

use super::Lowerer;
use super::control::yielding;
use super::elementwise::Mask;
use super::ground::Ground;
use super::tree::Tree;
use crate::Outcome;
use crate::infer::named_fact;
use crate::resolve::{BindingId, declared_function, is_const};
use ir::ops::{Arrange, Fact};
use ir::{Element, Exit, ExitKind, Format, Input, Op, Output, Piece, Style, Value};
use std::sync::Arc;
use syntax::{Declaration, ExprId, ExprKind, Facts, Name, Pattern, Stmt, StmtKind};

impl Lowerer<'_> {
    /// Returns the way out, if the block does not reach its end.
    pub fn block(&mut self, block: &[Stmt]) -> Outcome<Option<Exit>> {
        for statement in block {
            if let Some(exit) = self.at(statement.span, |this| this.statement(statement))? {
                return Ok(Some(exit));
            }
        }
        Ok(None)
    }

    fn statement(&mut self, statement: &Stmt) -> Outcome<Option<Exit>> {
        let is_imported = self.frame.key.is_none() && !self.files.in_program(statement.span);
        match &statement.kind {
            StmtKind::Declare(declaration) if is_const(Some(&declaration.annotation)) => {}
            StmtKind::Declare(declaration) => self.declaration(declaration)?,
            StmtKind::Let { pattern: Pattern::Name(name), value, .. } => self.define(name, *value)?,
            StmtKind::Let { pattern, value, .. } => {
                let value = self.expression(*value)?;
                self.destructure(pattern, value);
            }
            StmtKind::Output { name, value, declares } => {
                let value = if *declares {
                    self.define(name, *value)?;
                    self.variable(self.names.declared(name))
                } else {
                    self.expression(*value)?
                };
                if let (Tree::Leaf(value), false) = (value, is_imported) {
                    self.program.outputs.push(Output { name: name.text.clone(), span: name.span });
                    self.outputs.push(value);
                }
            }
            &StmtKind::Assign { target, value, .. } => {
                self.evaluate_subscripts(target)?;
                let value = self.converted(value, &self.ground_of(target), Mask::None)?;
                self.assign(target, value, None)?;
                self.frame.evaluated = Default::default();
            }
            StmtKind::If { condition, then, otherwise } => {
                return self.if_statement(*condition, then, otherwise);
            }
            StmtKind::For { index, start, end, body } => self.for_statement(index, *start, *end, body)?,
            StmtKind::While { condition, body } => self.while_statement(*condition, body)?,
            StmtKind::Break => return self.leave_pass(ExitKind::Break(0)).map(Some),
            StmtKind::Continue => return self.leave_pass(ExitKind::Continue(0)).map(Some),
            StmtKind::Return(value) => return self.give_back(*value).map(Some),
            StmtKind::Function(lambda) => {
                if let Some((name, _)) = declared_function(self.ast, *lambda) {
                    self.define(name, *lambda)?;
                }
            }
            // An import brings a file's definitions, and none of its effects.
            StmtKind::Print(_) | StmtKind::Expr(_) if is_imported => {}
            StmtKind::Print(arguments) => self.print(arguments)?,
            StmtKind::Expr(value) => _ = self.expression(*value)?,
            StmtKind::Import(_) => {}
        }
        Ok(None)
    }

    pub fn define(&mut self, name: &Name, value: ExprId) -> Outcome<()> {
        let binding = self.names.declared(name);
        let is_generic = self.typing.bindings[binding.0].is_generic();
        let value = if is_generic { self.closure(value)? } else { self.expression(value)? };
        self.store(binding, value, None);
        Ok(())
    }

    fn destructure(&mut self, pattern: &Pattern, value: Tree<Value>) {
        match pattern {
            Pattern::Name(name) => self.store(self.names.declared(name), value, None),
            Pattern::Tuple(patterns, _) => {
                let mut parts = value.into_parts().into_iter();
                patterns
                    .iter()
                    .for_each(|pattern| self.destructure(pattern, parts.next().unwrap_or(Tree::UNIT)));
            }
        }
    }

    fn declaration(&mut self, Declaration { is_input, name, facts, value, .. }: &Declaration) -> Outcome<()> {
        let binding = self.names.declared(name);
        let ground = self.ground(self.typing.bindings[binding.0].ty);
        self.declare_facts(binding, facts)?;
        let value = match (&ground, *value) {
            (Ground::Value(ty), default) if *is_input => {
                let yields = |this: &mut Self, default| {
                    Ok(yielding(this.converted(default, &ground, Mask::None)?.leaves()))
                };
                let region = default
                    .map(|default| self.region(Vec::new(), |this| yields(this, default)))
                    .transpose()?;
                let op = Op::Input(self.program.inputs.len());
                self.program.inputs.push(Input { name: name.text.clone(), ty: ty.clone(), span: name.span });
                let input = self.ir.emit(op, &[], std::slice::from_ref(ty), region.into_iter().collect())[0];
                self.bind(binding, Tree::Leaf(input), None);
                return Ok(());
            }
            (_, Some(value)) => self.converted(value, &ground, Mask::None)?,
            (_, None) => self.zeros(&ground),
        };
        self.store(binding, value, None);
        Ok(())
    }

    /// What a variable holds before it is assigned.
    pub fn zeros(&mut self, ground: &Ground) -> Tree<Value> {
        self.skeleton(ground).map(&mut |ty| match ty.element {
            Element::String => self.string(""),
            element if ty.is_scalar() => self.ir.number(element, 0.0),
            _ => self.ir.typed(Arrange::Zeros, &[], ty.clone()),
        })
    }

    pub fn declare_facts(&mut self, binding: BindingId, Facts { range, properties }: &Facts) -> Outcome<()> {
        let mut facts = Vec::new();
        if let Some((low, high)) = *range {
            let bounds = vec![
                self.operand(low, Element::F64, Mask::None)?,
                self.operand(high, Element::F64, Mask::None)?,
            ];
            facts.push((Fact::Range, bounds));
        }
        facts.extend(
            properties.iter().filter_map(|name| named_fact(&name.text)).map(|fact| (fact, Vec::new())),
        );
        if !facts.is_empty() {
            self.frame.facts.insert(binding, facts);
        }
        Ok(())
    }

    /// `changed` is the only part of the value that is new, and the target that names it.
    pub fn store(&mut self, binding: BindingId, value: Tree<Value>, changed: Option<(Value, ExprId)>) {
        let value =
            if let Tree::Leaf(leaf) = value { Tree::Leaf(self.apply(Op::Copy, &[leaf])) } else { value };
        self.bind(binding, value, changed);
    }

    /// Gives a variable a value, and checks the facts that it declares.
    pub fn bind(&mut self, binding: BindingId, value: Tree<Value>, changed: Option<(Value, ExprId)>) {
        self.set_variable(binding, value.clone());
        let (Tree::Leaf(mut value), Some(facts)) = (value, self.frame.facts.get(&binding).cloned()) else {
            return;
        };
        for (fact, bounds) in facts {
            let (checked, name) = match changed.filter(|_| fact.is_elementwise()) {
                Some((part, target)) => (part, self.sources.excerpt(self.ast[target].span)),
                None => (value, self.names[binding].name.text.clone()),
            };
            self.ir.effect(Op::Require(fact, name.into()), &[&[checked], &bounds[..]].concat());
            value = self.apply(Op::Assume(fact), &[&[value], &bounds[..]].concat());
            self.set_variable(binding, Tree::Leaf(value));
        }
    }

    pub fn set_variable(&mut self, binding: BindingId, value: Tree<Value>) {
        if let Tree::Leaf(leaf) = value {
            self.ir.values.suggest_name(leaf, Some(self.names[binding].name.text.as_str().into()));
        }
        self.frame.variables.insert(binding, value);
    }

    pub fn assign(
        &mut self,
        target: ExprId,
        value: Tree<Value>,
        changed: Option<(Value, ExprId)>,
    ) -> Outcome<()> {
        match (&self.ast[target].kind, self.names.binding(target)) {
            (ExprKind::Tuple(targets), _) => targets
                .iter()
                .zip(value.into_parts())
                .try_for_each(|(&target, part)| self.assign(target, part, None)),
            (ExprKind::Index { base, subscripts }, _) => {
                let changed =
                    changed.or(if let Tree::Leaf(part) = value { Some((part, target)) } else { None });
                let whole =
                    self.at(self.ast[target].span, |this| this.updated(target, *base, subscripts, value))?;
                self.assign(*base, whole, changed)
            }
            (_, binding) => {
                binding.into_iter().for_each(|binding| self.store(binding, value.clone(), changed));
                Ok(())
            }
        }
    }

    /// One value is shown with its label. Text, and several values, are written as they are, on one line.
    pub fn print(&mut self, arguments: &[ExprId]) -> Outcome<()> {
        let values =
            arguments.iter().map(|&argument| self.expression(argument)).collect::<Outcome<Vec<_>>>()?;
        let mut pieces = Vec::new();
        for (position, value) in values.iter().enumerate() {
            let is_text = matches!(value, Tree::Leaf(leaf) if self.ir.ty(*leaf).element == Element::String);
            let is_labelled = values.len() == 1 && !is_text;
            if is_labelled {
                pieces.push(Piece::Text(syntax::print_label(self.ast, arguments[0]) + " = "));
            } else if position > 0 {
                pieces.push(Piece::Text(" ".into()));
            }
            self.describe(value, if is_labelled { Style::Table } else { Style::Inline }, &mut pieces);
        }
        self.ir.effect(Op::Print(Arc::new(Format(pieces))), &Tree::Tuple(values).leaves());
        Ok(())
    }

    fn describe(&self, value: &Tree<Value>, style: Style, pieces: &mut Vec<Piece>) {
        match value {
            Tree::Leaf(leaf) => pieces.push(Piece::Value(self.ir.ty(*leaf).clone(), style)),
            Tree::Tuple(parts) => {
                for (position, part) in parts.iter().enumerate() {
                    pieces.push(Piece::Text(if position == 0 { "(" } else { ", " }.into()));
                    self.describe(part, Style::Inline, pieces);
                }
                pieces.push(Piece::Text(")".into()));
            }
            Tree::Closure(..) => {}
        }
    }
}

//! The expressions directly inside each kind of node, in source order.
//!
//! Following `children` from the top-level statements reaches every expression exactly once,
//! those in types, facts and nested blocks included.

use crate::ast::{Body, ExprId, ExprKind, Facts, Function, Stmt, StmtKind, Subscript, TypeExpr, TypeKind};

impl ExprKind {
    /// For a lambda, these are the outermost expressions of its signature and its body.
    pub fn children(&self) -> Vec<ExprId> {
        let mut found = Vec::new();
        match self {
            ExprKind::Whole(_)
            | ExprKind::Real(_)
            | ExprKind::Bool(_)
            | ExprKind::String(_)
            | ExprKind::Name(_) => {}
            ExprKind::Unary(_, operand) => found.push(*operand),
            ExprKind::Binary { left, right, .. } => found.extend([left, right]),
            ExprKind::Call { callee, arguments } => {
                found.push(*callee);
                found.extend(arguments);
            }
            ExprKind::Index { base, subscripts } => {
                found.push(*base);
                for subscript in subscripts {
                    match subscript {
                        Subscript::All => {}
                        Subscript::At(index) => found.push(*index),
                        Subscript::Range(start, end) => found.extend([start, end]),
                    }
                }
            }
            ExprKind::Tuple(entries) | ExprKind::Array(entries) => found.extend(entries),
            ExprKind::If { condition, then, otherwise } => found.extend([condition, then, otherwise]),
            ExprKind::Lambda(function) => in_function(function, &mut found),
            ExprKind::Let { annotation, value, body, .. } => {
                in_types(annotation, &mut found);
                found.extend([value, body]);
            }
            ExprKind::Annotated(value, annotation) => {
                found.push(*value);
                in_types([annotation], &mut found);
            }
        }
        found
    }
}

impl Stmt {
    /// The outermost expressions of the statement and of the blocks inside it.
    /// The target of `x += e` is left out, because it is a child of the value.
    pub fn children(&self) -> Vec<ExprId> {
        let mut found = Vec::new();
        in_block(std::slice::from_ref(self), &mut found);
        found
    }
}

fn in_block(block: &[Stmt], found: &mut Vec<ExprId>) {
    for statement in block {
        match &statement.kind {
            StmtKind::Declare(declaration) => {
                in_types([&declaration.annotation], found);
                in_facts(&declaration.facts, found);
                found.extend(declaration.value);
            }
            StmtKind::Let { annotation, value, .. } => {
                in_types(annotation, found);
                found.push(*value);
            }
            StmtKind::Assign { target, value, compound: false } => found.extend([target, value]),
            StmtKind::Assign { value, compound: true, .. }
            | StmtKind::Output { value, .. }
            | StmtKind::Function(value)
            | StmtKind::Expr(value) => found.push(*value),
            StmtKind::If { condition, then, otherwise } => {
                found.push(*condition);
                in_block(then, found);
                in_block(otherwise, found);
            }
            StmtKind::For { start, end, body, .. } => {
                found.extend([start, end]);
                in_block(body, found);
            }
            StmtKind::While { condition, body } => {
                found.push(*condition);
                in_block(body, found);
            }
            StmtKind::Return(value) => found.extend(value),
            StmtKind::Print(arguments) => found.extend(arguments),
            StmtKind::Break | StmtKind::Continue | StmtKind::Import(_) => {}
        }
    }
}

fn in_function(function: &Function, found: &mut Vec<ExprId>) {
    for parameter in &function.parameters {
        in_types(&parameter.annotation, found);
        in_facts(&parameter.facts, found);
    }
    in_types(&function.result, found);
    match &function.body {
        Body::Expr(body) => found.push(*body),
        Body::Block(block) => in_block(block, found),
    }
}

fn in_types<'a>(types: impl IntoIterator<Item = &'a TypeExpr>, found: &mut Vec<ExprId>) {
    for annotation in types {
        match &annotation.kind {
            TypeKind::Array { dims, .. } => found.extend(dims.iter().flatten()),
            TypeKind::Tuple(parts) => in_types(parts, found),
            TypeKind::Function(parameter, result) => in_types([&**parameter, &**result], found),
            TypeKind::Bool | TypeKind::String | TypeKind::Const | TypeKind::Variable(_) => {}
        }
    }
}

fn in_facts(facts: &Facts, found: &mut Vec<ExprId>) {
    if let Some((low, high)) = facts.range {
        found.extend([low, high]);
    }
}

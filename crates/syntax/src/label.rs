//! The label that `print` writes before a value, rebuilt from the tree.

use crate::ast::{Arithmetic, Ast, BinaryOp, Body, ExprId, ExprKind, Subscript, UnaryOp};
use crate::format_g;

/// A node this far below the root is written `...`.
const ELIDED_DEPTH: usize = 4;
const MAX_BYTES: usize = 127;

/// The source's parentheses leave no trace: `print(transpose(P*Q)+R)` gives `transpose((P * Q)) + R`.
pub fn print_label(ast: &Ast, expression: ExprId) -> String {
    let mut text = label(ast, expression, 0);
    text.truncate(text.floor_char_boundary(MAX_BYTES));
    text
}

fn label(ast: &Ast, expression: ExprId, depth: usize) -> String {
    if depth == ELIDED_DEPTH {
        return "...".to_owned();
    }
    let child = |id: ExprId| label(ast, id, depth + 1);
    let list = |ids: &[ExprId]| ids.iter().map(|&id| child(id)).collect::<Vec<_>>().join(", ");
    let grouped = |text: String| if depth == 0 { text } else { format!("({text})") };
    // Under an operator that binds more tightly than a sign, `-x` needs its parentheses back.
    let tight = |id: ExprId| match ast[id].kind {
        ExprKind::Unary(UnaryOp::Negate | UnaryOp::Not, _) if depth + 1 < ELIDED_DEPTH => {
            format!("({})", child(id))
        }
        _ => child(id),
    };
    // The name of a function or an indexed array is part of its node, so it is never elided.
    let head = |id: ExprId| match &ast[id].kind {
        ExprKind::Name(name) => name.clone(),
        _ => tight(id),
    };
    match &ast[expression].kind {
        ExprKind::Whole(value) => format_g(*value as f64, 6),
        ExprKind::Real(value) => format_g(*value, 6),
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::String(text) => format!("{text:?}"),
        ExprKind::Name(name) => name.clone(),
        ExprKind::Unary(UnaryOp::Transpose, operand) => format!("{}'", tight(*operand)),
        ExprKind::Unary(op, operand) => format!("{op}{}", child(*operand)),
        ExprKind::Binary { op, left, right, .. } => {
            let is_power =
                matches!(op, BinaryOp::Arithmetic(Arithmetic::Power) | BinaryOp::Dotted(Arithmetic::Power));
            let left = if is_power { tight(*left) } else { child(*left) };
            grouped(format!("{left} {op} {}", child(*right)))
        }
        ExprKind::Call { callee, arguments } => match head(*callee).as_str() {
            builder @ ("identity" | "zeros" | "ones") => format!("{builder}(...)"),
            function => format!("{function}({})", list(arguments)),
        },
        ExprKind::Index { base, subscripts } => {
            let subscripts = subscripts.iter().map(|subscript| match *subscript {
                Subscript::All => ":".to_owned(),
                Subscript::At(index) => child(index),
                Subscript::Range(start, end) => format!("{}..{}", child(start), child(end)),
            });
            format!("{}[{}]", head(*base), subscripts.collect::<Vec<_>>().join(", "))
        }
        ExprKind::Tuple(parts) => format!("({})", list(parts)),
        ExprKind::Array(_) => "{...}".to_owned(),
        ExprKind::If { condition, then, otherwise } => {
            grouped(format!("if {} then {} else {}", child(*condition), child(*then), child(*otherwise)))
        }
        ExprKind::Lambda(function) => {
            let names: Vec<&str> =
                function.parameters.iter().map(|parameter| parameter.name.text.as_str()).collect();
            let body = match function.body {
                Body::Expr(body) => child(body),
                Body::Block(_) => "...".to_owned(),
            };
            grouped(format!("fn({}) => {body}", names.join(", ")))
        }
        ExprKind::Let { name, value, body, .. } => {
            grouped(format!("let {} = {} in {}", name.text, child(*value), child(*body)))
        }
        ExprKind::Annotated(value, _) => label(ast, *value, depth),
    }
}

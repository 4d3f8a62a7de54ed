//! The tree as indented text, one node to a line.

use crate::ast::*;
use std::fmt::Write;

/// Deeper lines show their depth as a number, or the text would grow with the square of the depth.
const MAX_INDENT: usize = 60;

/// What `annotate` returns for an expression, usually its type, follows that node after a colon.
pub fn dump_tree(ast: &Ast, statements: &[Stmt], annotate: &dyn Fn(ExprId) -> Option<String>) -> String {
    let mut dump = Dump { ast, annotate, text: String::new() };
    dump.block("Program", statements, 0);
    dump.text
}

struct Dump<'a> {
    ast: &'a Ast,
    annotate: &'a dyn Fn(ExprId) -> Option<String>,
    text: String,
}

impl Dump<'_> {
    fn line(&mut self, title: &str, depth: usize) {
        let indent = 2 * depth.min(MAX_INDENT);
        let marker = if depth > MAX_INDENT { format!("[{depth}] ") } else { String::new() };
        writeln!(self.text, "{:indent$}{marker}{title}", "").expect("a string takes any text");
    }

    fn node(&mut self, title: &str, children: &[ExprId], depth: usize) {
        self.line(title, depth);
        for &child in children {
            self.expression(child, depth + 1);
        }
    }

    fn block(&mut self, title: &str, statements: &[Stmt], depth: usize) {
        self.line(title, depth);
        for statement in statements {
            self.statement(&statement.kind, depth + 1);
        }
    }

    fn statement(&mut self, statement: &StmtKind, depth: usize) {
        let inner = depth + 1;
        match statement {
            StmtKind::Declare(declaration) => {
                let keyword = if declaration.is_input { "Input" } else { "Declare" };
                self.line(&format!("{keyword} {}", declaration.name.text), depth);
                self.annotation("Type", Some(&declaration.annotation), inner);
                self.facts(&declaration.facts, inner);
                if let Some(value) = declaration.value {
                    self.expression(value, inner);
                }
            }
            StmtKind::Let { pattern, annotation, value } => {
                let mut title = "Let ".to_owned();
                write_pattern(pattern, &mut title);
                self.line(&title, depth);
                self.annotation("Type", annotation.as_ref(), inner);
                self.expression(*value, inner);
            }
            StmtKind::Output { name, value, .. } => {
                self.node(&format!("Output {}", name.text), &[*value], depth)
            }
            StmtKind::Assign { target, value, compound: false } => {
                self.node("Assign", &[*target, *value], depth)
            }
            StmtKind::Assign { value, compound: true, .. } => self.node("Update", &[*value], depth),
            StmtKind::If { condition, then, otherwise } => {
                self.node("If", &[*condition], depth);
                self.block("Then", then, inner);
                if !otherwise.is_empty() {
                    self.block("Else", otherwise, inner);
                }
            }
            StmtKind::For { index, start, end, body } => {
                self.node(&format!("For {}", index.text), &[*start, *end], depth);
                self.block("Do", body, inner);
            }
            StmtKind::While { condition, body } => {
                self.node("While", &[*condition], depth);
                self.block("Do", body, inner);
            }
            StmtKind::Break => self.line("Break", depth),
            StmtKind::Continue => self.line("Continue", depth),
            StmtKind::Return(value) => self.node("Return", value.as_slice(), depth),
            StmtKind::Function(expression) | StmtKind::Expr(expression) => {
                self.expression(*expression, depth)
            }
            StmtKind::Print(arguments) => self.node("Print", arguments, depth),
            StmtKind::Import(path) => self.line(&format!("Import {path:?}"), depth),
        }
    }

    fn expression(&mut self, id: ExprId, depth: usize) {
        let kind = &self.ast[id].kind;
        let title = match (self.annotate)(id) {
            Some(note) => format!("{} : {note}", title(kind)),
            None => title(kind),
        };
        let inner = depth + 1;
        match kind {
            ExprKind::Index { base, subscripts } => {
                self.node(&title, &[*base], depth);
                for subscript in subscripts {
                    match *subscript {
                        Subscript::All => self.line("All", inner),
                        Subscript::At(index) => self.expression(index, inner),
                        Subscript::Range(start, end) => self.node("Range", &[start, end], inner),
                    }
                }
            }
            ExprKind::Lambda(function) => {
                self.line(&title, depth);
                self.function(function, inner);
            }
            ExprKind::Let { annotation, value, body, .. } => {
                self.line(&title, depth);
                self.annotation("Type", annotation.as_ref(), inner);
                self.expression(*value, inner);
                self.expression(*body, inner);
            }
            ExprKind::Annotated(value, annotation) => {
                self.node(&title, &[*value], depth);
                self.annotation("Type", Some(annotation), inner);
            }
            _ => self.node(&title, &kind.children(), depth),
        }
    }

    fn function(&mut self, function: &Function, depth: usize) {
        for parameter in &function.parameters {
            self.line(&format!("Parameter {}", parameter.name.text), depth);
            self.annotation("Type", parameter.annotation.as_ref(), depth + 1);
            self.facts(&parameter.facts, depth + 1);
        }
        self.annotation("Returns", function.result.as_ref(), depth);
        match &function.body {
            Body::Expr(body) => self.expression(*body, depth),
            Body::Block(statements) => self.block("Do", statements, depth),
        }
    }

    fn annotation(&mut self, role: &str, annotation: Option<&TypeExpr>, depth: usize) {
        let Some(annotation) = annotation else { return };
        let (name, parts) = match &annotation.kind {
            TypeKind::Array { rank, element, dims } => {
                let element = element.as_ref().map_or(String::new(), |name| format!("<{}>", name.text));
                let title = format!("{role} {}{element}", format!("{rank:?}").to_lowercase());
                return self.node(&title, dims.as_deref().unwrap_or_default(), depth);
            }
            TypeKind::Bool => ("bool", Vec::new()),
            TypeKind::String => ("string", Vec::new()),
            TypeKind::Const => ("const", Vec::new()),
            TypeKind::Variable(name) => (name.text.as_str(), Vec::new()),
            TypeKind::Tuple(parts) => ("tuple", parts.iter().collect()),
            TypeKind::Function(parameter, result) => ("function", vec![&**parameter, &**result]),
        };
        self.line(&format!("{role} {name}"), depth);
        for part in parts {
            self.annotation("Type", Some(part), depth + 1);
        }
    }

    fn facts(&mut self, facts: &Facts, depth: usize) {
        if let Some((low, high)) = facts.range {
            self.node("In", &[low, high], depth);
        }
        for property in &facts.properties {
            self.line(&format!("Is {}", property.text), depth);
        }
    }
}

fn title(kind: &ExprKind) -> String {
    match kind {
        ExprKind::Whole(value) => format!("Number {value}"),
        ExprKind::Real(value) => format!("Number {value:?}"),
        ExprKind::Bool(value) => format!("Bool {value}"),
        ExprKind::String(text) => format!("String {text:?}"),
        ExprKind::Name(name) => format!("Name {name}"),
        ExprKind::Unary(op, _) => format!("Unary {op}"),
        ExprKind::Binary { op, .. } => format!("Binary {op}"),
        ExprKind::Call { .. } => "Call".to_owned(),
        ExprKind::Index { .. } => "Index".to_owned(),
        ExprKind::Tuple(_) => "Tuple".to_owned(),
        ExprKind::Array(_) => "Array".to_owned(),
        ExprKind::If { .. } => "Conditional".to_owned(),
        ExprKind::Lambda(function) => {
            function.name.as_ref().map_or("Lambda".to_owned(), |name| format!("Function {}", name.text))
        }
        ExprKind::Let { name, .. } => format!("Let {}", name.text),
        ExprKind::Annotated(..) => "Annotated".to_owned(),
    }
}

fn write_pattern(pattern: &Pattern, text: &mut String) {
    match pattern {
        Pattern::Name(name) => text.push_str(&name.text),
        Pattern::Tuple(parts, _) => {
            for (index, part) in parts.iter().enumerate() {
                text.push_str(if index == 0 { "(" } else { ", " });
                write_pattern(part, text);
            }
            text.push(')');
        }
    }
}

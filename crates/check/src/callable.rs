//! What a host needs to call one of a program's functions: its parameters, and the statements that it uses.

use crate::Checked;
use crate::resolve::BindingId;
use crate::types::{Node, TypeId};
use ir::Element;
use rustc_hash::FxHashSet;
use syntax::{Ast, ExprId, ExprKind, Name, Pattern, Span, Stmt, StmtKind};

/// A function that the end of the program can call.
#[derive(Clone, Debug)]
pub struct Callable {
    pub name: String,
    pub parameters: Vec<Slot>,
}

/// What inference knows of a parameter.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub element: Option<Element>,
    pub is_const: bool,
    pub is_row: bool,
}

impl Checked {
    fn statements(&self) -> &[Stmt] {
        self.files.modules.last().map_or(&[], |module| &module.statements)
    }

    fn type_of_name(&self, name: &Name) -> TypeId {
        self.typing.bindings[self.names.declared(name).0].ty
    }

    /// Those that the top level declares, names with `let`, or imports. The program must be valid.
    pub fn callables(&self, ast: &Ast) -> Vec<Callable> {
        let imports = self.files.modules.last().map_or(&[][..], |module| &module.imports);
        let imported =
            self.files.modules.iter().filter(|module| imports.iter().any(|(_, file)| *file == module.file));
        let exported = imported
            .flat_map(|module| &module.statements)
            .filter(|statement| matches!(statement.kind, StmtKind::Function(_)));
        let callable = |statement: &Stmt| {
            let name = match &statement.kind {
                StmtKind::Let { pattern: Pattern::Name(name), .. } => name,
                &StmtKind::Function(lambda) => match &ast[lambda].kind {
                    ExprKind::Lambda(function) => function.name.as_ref()?,
                    _ => return None,
                },
                _ => return None,
            };
            let Node::Function(parameters, _) = self.typing.types.node(self.type_of_name(name)) else {
                return None;
            };
            let parameters = parameters.iter().map(|&parameter| self.slot(parameter)).collect();
            Some(Callable { name: name.text.clone(), parameters })
        };
        exported.chain(self.statements()).filter_map(callable).collect()
    }

    fn slot(&self, ty: TypeId) -> Slot {
        let types = &self.typing.types;
        match types.node(ty) {
            Node::Size(_) => Slot { is_const: true, ..Slot::default() },
            Node::Bool => Slot { element: Some(Element::Bool), ..Slot::default() },
            Node::Array(element, shape) => {
                let element =
                    if let Node::Element(known) = types.node(*element) { Some(*known) } else { None };
                Slot { element, is_const: false, is_row: shape.is_row }
            }
            _ => Slot::default(),
        }
    }

    /// The parts of the value that the program's last statement, a `let`, names.
    pub fn last_value(&self) -> Option<Parts> {
        let StmtKind::Let { pattern: Pattern::Name(name), .. } = &self.statements().last()?.kind else {
            return None;
        };
        Some(self.parts(self.type_of_name(name)))
    }

    fn parts(&self, ty: TypeId) -> Parts {
        match self.typing.types.node(ty) {
            Node::Tuple(parts) => Parts::Tuple(parts.iter().map(|&part| self.parts(part)).collect()),
            _ => Parts::One,
        }
    }

    /// For each top-level statement, whether the last one depends on it. The program must be valid.
    pub fn needed_by_last(&self, ast: &Ast) -> Vec<bool> {
        let statements = self.statements();
        let holder = |span: Span| {
            let position = statements.partition_point(|statement| statement.span.end <= span.start);
            (self.files.in_program(span) && position < statements.len()).then_some(position)
        };
        let mut uses = vec![Vec::new(); statements.len()];
        for expr in (0..ast.expression_count() as u32).map(ExprId) {
            if let (Some(binding), Some(position)) = (self.names.binding(expr), holder(ast[expr].span)) {
                uses[position].push((binding, ast[expr].span));
            }
        }
        let mut needed: Vec<bool> =
            statements.iter().map(|statement| matches!(statement.kind, StmtKind::Import(_))).collect();
        // Going backwards, an assignment counts only once a later statement is known to read the variable.
        let mut live = FxHashSet::<BindingId>::default();
        for (position, statement) in statements.iter().enumerate().rev() {
            let assigns = match statement.kind {
                StmtKind::Assign { target, .. } => uses[position]
                    .iter()
                    .any(|(binding, span)| span.end <= ast[target].span.end && live.contains(binding)),
                StmtKind::If { condition: key, .. }
                | StmtKind::While { condition: key, .. }
                | StmtKind::For { start: key, .. } => {
                    self.names.assigned.get(&key).into_iter().flatten().any(|binding| live.contains(binding))
                }
                _ => false,
            };
            needed[position] |= assigns || position + 1 == statements.len();
            if needed[position] {
                for &(binding, _) in &uses[position] {
                    live.insert(binding);
                    holder(self.names[binding].name.span)
                        .into_iter()
                        .for_each(|source| needed[source] = true);
                }
            }
        }
        needed
    }
}

/// How a value is nested in tuples.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parts {
    One,
    Tuple(Vec<Parts>),
}

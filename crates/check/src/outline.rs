//! What an editor asks of a checked program: its names, where each is used, and where each can be.

use crate::Checked;
use crate::resolve::{BindingId, BindingKind};
use crate::types::Node;
use syntax::{Ast, ExprKind, Pattern, Span, Stmt, StmtKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Variable,
    /// Also a loop's index.
    Parameter,
    Size,
    Function,
}

pub struct Symbol {
    pub name: String,
    /// Of the name in its declaration. It identifies the symbol.
    pub span: Span,
    pub kind: SymbolKind,
    /// `?` if it is faulty.
    pub ty: String,
    /// Each parameter with its type where that is known, if the declaration shows the function.
    pub parameters: Option<Vec<String>>,
    /// Whether the text leaves its type, or its dimensions, to inference.
    pub is_inferred: bool,
}

/// Everything but the prelude. Positions in `symbols` stand for them.
#[derive(Default)]
pub struct Outline {
    /// In order of their spans.
    pub symbols: Vec<Symbol>,
    /// Declarations and uses, in order. A span may include parentheses around the name.
    pub mentions: Vec<(Span, usize)>,
    /// Where each can be used. Of two with one name, the later hides the earlier.
    pub scopes: Vec<(Span, usize)>,
    /// The program's top-level statements.
    pub statements: Vec<Span>,
}

impl Checked {
    pub fn outline(&self, ast: &Ast) -> Outline {
        let (types, notation) = (&self.typing.types, self.files.notation);
        let own = (self.names.bindings.iter().zip(&self.typing.bindings))
            .filter(|(it, _)| !self.files.in_prelude(it.name.span) && it.kind != BindingKind::Recursion);
        let symbols = own.map(|(binding, meaning)| Symbol {
            name: binding.name.text.clone(),
            span: binding.name.span,
            kind: match (binding.kind, types.node(meaning.ty)) {
                (BindingKind::Size, _) => SymbolKind::Size,
                (_, Node::Function(..)) => SymbolKind::Function,
                (BindingKind::Parameter, _) => SymbolKind::Parameter,
                _ => SymbolKind::Variable,
            },
            ty: match meaning.size() {
                Some(size) if binding.kind == BindingKind::Size => format!("const {}", types.size(size)),
                _ => types.show(meaning.ty, notation),
            },
            parameters: None,
            is_inferred: false,
        });
        let mut outline = Outline { symbols: symbols.collect(), ..Outline::default() };
        outline.symbols.sort_by_key(|symbol| symbol.span);
        let symbol_of = |outline: &Outline, id: BindingId| outline.position(self.names[id].name.span);
        outline.mentions = outline.symbols.iter().map(|symbol| symbol.span).zip(0..).collect();
        for (id, expr) in ast.expressions() {
            let used = self.names.binding(id).and_then(|binding| symbol_of(&outline, binding));
            outline.mentions.extend(used.map(|symbol| (expr.span, symbol)));
            match &expr.kind {
                ExprKind::Let { name, annotation: None, .. } => outline.mark_inferred(name.span),
                ExprKind::Lambda(function) => {
                    function.name.iter().for_each(|name| outline.name_parameters(name.span, &expr.kind));
                    if let syntax::Body::Block(block) = &function.body {
                        outline.visit(ast, block);
                    }
                }
                _ => {}
            }
        }
        outline.mentions.sort_unstable();
        outline.mentions.dedup();
        let scopes =
            self.names.scopes.iter().filter_map(|&(span, id)| Some((span, symbol_of(&outline, id)?)));
        outline.scopes = scopes.collect();
        self.files.modules.iter().for_each(|module| outline.visit(ast, &module.statements));
        let statements = self.files.program().iter().flat_map(|module| &module.statements);
        outline.statements = statements.map(|statement| statement.span).collect();
        outline
    }
}

impl Outline {
    fn position(&self, declaration: Span) -> Option<usize> {
        self.symbols.binary_search_by_key(&declaration, |symbol| symbol.span).ok()
    }

    fn mark_inferred(&mut self, declaration: Span) {
        self.position(declaration).into_iter().for_each(|at| self.symbols[at].is_inferred = true);
    }

    fn name_parameters(&mut self, declaration: Span, value: &ExprKind) {
        let (Some(at), ExprKind::Lambda(function)) = (self.position(declaration), value) else { return };
        let parameters = function.parameters.iter().filter_map(|parameter| {
            let Symbol { name, ty, kind, .. } = &self.symbols[self.position(parameter.name.span)?];
            Some(match kind {
                SymbolKind::Size => format!("const {name}"),
                _ if ty.starts_with(['\'', '?']) => name.clone(),
                _ => format!("{name}: {ty}"),
            })
        });
        self.symbols[at].parameters = Some(parameters.collect());
    }

    fn pattern(&mut self, pattern: &Pattern) {
        match pattern {
            Pattern::Name(name) => self.mark_inferred(name.span),
            Pattern::Tuple(parts, _) => parts.iter().for_each(|part| self.pattern(part)),
        }
    }

    fn visit(&mut self, ast: &Ast, block: &[Stmt]) {
        for statement in block {
            match &statement.kind {
                StmtKind::Let { pattern, value, .. } => {
                    self.pattern(pattern);
                    if let Pattern::Name(name) = pattern {
                        self.name_parameters(name.span, &ast[*value].kind);
                    }
                }
                StmtKind::Output { name, declares: true, .. } => {
                    self.mark_inferred(name.span);
                    let declared = self.position(name.span).map(|at| &mut self.symbols[at]);
                    declared.into_iter().for_each(|symbol| symbol.kind = SymbolKind::Variable);
                }
                StmtKind::Declare(declaration)
                    if let syntax::TypeKind::Array { rank, dims: None, .. } = declaration.annotation.kind
                        && rank != syntax::Rank::Scalar =>
                {
                    self.mark_inferred(declaration.name.span)
                }
                StmtKind::If { then, otherwise, .. } => {
                    [then, otherwise].into_iter().for_each(|block| self.visit(ast, block))
                }
                StmtKind::For { body, .. } | StmtKind::While { body, .. } => self.visit(ast, body),
                _ => {}
            }
        }
    }
}

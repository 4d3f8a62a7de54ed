//! Type and dimension inference, and lowering to IR.

use syntax::{Ast, Diagnostic, ExprId, FileId, Notation, Phase, Sources, Span, Stmt};

/// One parsed file of a program.
pub struct Module {
    pub file: FileId,
    pub statements: Vec<Stmt>,
    /// Each imported path as written, and its file.
    pub imports: Vec<(String, FileId)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SymbolEntry {
    pub name: String,
    pub span: Span,
    pub ty: String,
    pub rows: Option<String>,
    pub columns: Option<String>,
}

pub struct Checked {
    diagnostics: Vec<Diagnostic>,
}

/// Takes the imports first and the program last.
pub fn check(_: &mut Ast, _: &mut Sources, _: Vec<Module>, _: Notation) -> Checked {
    Checked { diagnostics: Vec::new() }
}

impl Checked {
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub fn type_of(&self, _: ExprId) -> Option<String> {
        None
    }

    pub fn symbols(&self) -> Vec<SymbolEntry> {
        Vec::new()
    }

    pub fn lower(&self, _: &Ast, _: &Sources) -> Result<ir::Program, Vec<Diagnostic>> {
        Err(vec![Diagnostic::unplaced(Phase::Semantic, "the checker is not written yet")])
    }
}

pub fn builtin_names() -> Vec<&'static str> {
    Vec::new()
}

//! Type and dimension inference, and lowering to IR.
//!
//! Three steps, each of which leaves side tables for the next: `resolve` finds what each name
//! means, `infer` checks each function once for all types and sizes, and `lower` writes a copy of
//! it for each set of types that it is used with.

mod budget;
mod builtins;
mod callable;
mod infer;
mod lower;
mod outline;
mod prelude;
mod resolve;
mod types;

pub use callable::{Callable, Parts, Slot};
pub use lower::Transcript;
pub use outline::{Outline, Symbol, SymbolKind};

use infer::Typing;
use resolve::{BindingKind, Names};
use syntax::{Ast, Diagnostic, ExprId, FileId, Notation, Phase, Sources, Span, Stmt};

/// One parsed file of a program.
#[derive(Clone)]
pub struct Module {
    pub file: FileId,
    pub statements: Vec<Stmt>,
    /// Each imported path as written, and its file.
    pub imports: Vec<(String, FileId)>,
}

/// A name that the program declares.
#[derive(Clone, Debug, PartialEq)]
pub struct SymbolEntry {
    pub name: String,
    pub span: Span,
    pub ty: String,
    pub rows: Option<String>,
    pub columns: Option<String>,
}

/// A program's files, in the order in which they are checked.
struct Files {
    modules: Vec<Module>,
    /// In a REPL session, how many of the last modules are its entries.
    entries: Option<usize>,
    prelude: Option<FileId>,
    /// The dimensions of inputs that are numbers already, by name.
    pinned: Vec<(String, i64)>,
    notation: Notation,
}

impl Files {
    fn in_prelude(&self, span: Span) -> bool {
        self.prelude == Some(span.file)
    }

    /// The modules that nothing imports, in the order of their files.
    fn program(&self) -> &[Module] {
        &self.modules[self.modules.len().saturating_sub(self.entries.unwrap_or(1))..]
    }

    fn in_program(&self, span: Span) -> bool {
        self.program().binary_search_by_key(&span.file, |module| module.file).is_ok()
    }

    fn pinned_size(&self, name: &str) -> Option<ir::Dim> {
        self.pinned.iter().find(|(pinned, _)| pinned == name).map(|&(_, size)| size.into())
    }

    fn is_bagl(&self) -> bool {
        self.notation == Notation::Bagl
    }
}

/// A program with its names resolved and its types inferred, as far as its errors allow.
pub struct Checked {
    files: Files,
    names: Names,
    typing: Typing,
    diagnostics: Vec<Diagnostic>,
}

/// Takes the imported files first, each after those that it imports, and the program last.
pub fn check(ast: &mut Ast, sources: &mut Sources, modules: Vec<Module>, notation: Notation) -> Checked {
    check_pinned(ast, sources, modules, notation, Vec::new())
}

/// As [`check`], but for these values of the inputs' dimensions and consts, not for all.
pub fn check_pinned(
    ast: &mut Ast,
    sources: &mut Sources,
    modules: Vec<Module>,
    notation: Notation,
    pinned: Vec<(String, i64)>,
) -> Checked {
    check_files(ast, sources, modules, None, notation, pinned)
}

/// Checks the entries of a REPL, oldest first. Each sees the names of those before, and may declare them anew.
pub fn check_session(
    ast: &mut Ast,
    sources: &mut Sources,
    imported: Vec<Module>,
    entries: Vec<Module>,
    notation: Notation,
) -> Checked {
    let count = entries.len();
    check_files(
        ast,
        sources,
        imported.into_iter().chain(entries).collect(),
        Some(count),
        notation,
        Vec::new(),
    )
}

fn check_files(
    ast: &mut Ast,
    sources: &mut Sources,
    modules: Vec<Module>,
    entries: Option<usize>,
    notation: Notation,
    pinned: Vec<(String, i64)>,
) -> Checked {
    let prelude = if notation == Notation::Bagl { None } else { prelude::parse_needed(ast, sources) };
    let files = Files {
        prelude: prelude.as_ref().map(|module| module.file),
        modules: prelude.into_iter().chain(modules).collect(),
        entries,
        pinned,
        notation,
    };
    let mut diagnostics = Vec::new();
    let names = resolve::resolve(ast, &files, &mut diagnostics);
    let typing = infer::infer(ast, sources, &files, &names, &mut diagnostics);
    diagnostics.sort_by_key(|diagnostic| (diagnostic.span, !diagnostic.is_error()));
    // A fault in a function shows at each of its calls, and is worth telling once.
    diagnostics.dedup_by_key(|diagnostic| diagnostic.span);
    Checked { files, names, typing, diagnostics }
}

impl Checked {
    /// Errors and warnings, sorted by position.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The expression's type as its notation writes it, unless the expression is faulty.
    pub fn type_of(&self, expr: ExprId) -> Option<String> {
        let (types, ty) = (&self.typing.types, *self.typing.expressions.get(expr.0 as usize)?);
        (!types.is_error(ty)).then(|| types.show(ty, self.files.notation))
    }

    /// The names that the program's own file declares, in source order.
    pub fn symbols(&self) -> Vec<SymbolEntry> {
        let types = &self.typing.types;
        let mut entries: Vec<_> = (self.names.bindings.iter().zip(&self.typing.bindings))
            .filter(|(binding, _)| {
                self.files.in_program(binding.name.span) && binding.kind != BindingKind::Recursion
            })
            .map(|(binding, meaning)| {
                let shape = types.array(meaning.ty).map(|(_, shape)| shape).filter(|shape| shape.rank() <= 2);
                let (rows, columns) = shape.as_ref().map_or((None, None), ir::Shape::sides);
                SymbolEntry {
                    name: binding.name.text.clone(),
                    span: binding.name.span,
                    ty: types.show(meaning.ty, self.files.notation),
                    rows: rows.map(ToString::to_string),
                    columns: columns.map(ToString::to_string),
                }
            })
            .collect();
        entries.sort_by_key(|entry| entry.span);
        entries
    }

    /// Verified IR, whose sizes are still symbolic.
    ///
    /// # Errors
    /// Those of the check, or one that shows only when a function meets the sizes of a call.
    pub fn lower(&self, ast: &Ast, sources: &Sources) -> Result<ir::Program, Vec<Diagnostic>> {
        self.lower_session(ast, sources).map(|(program, _)| program)
    }

    /// The names that a session's next entry can use.
    pub fn session_names(&self) -> impl Iterator<Item = &str> {
        self.names.in_session.iter().map(|&binding| self.names[binding].name.text.as_str())
    }

    /// Also marks the entries of a REPL that the marked ones, or any later entry, could not be checked without.
    pub fn mark_needed_entries(&self, ast: &Ast, is_needed: &mut [bool]) {
        let entries = self.files.program();
        // The files that an entry imports are numbered after it.
        let entry_at = |span: Span| {
            let following = entries.partition_point(|entry| entry.file <= span.file);
            following.checked_sub(1).filter(|_| !self.files.in_prelude(span))
        };
        let declaring = |binding| entry_at(self.names[binding].name.span);
        self.names
            .in_session
            .iter()
            .filter_map(|&id| declaring(id))
            .for_each(|entry| is_needed[entry] = true);
        let mut mentioned = vec![Vec::new(); entries.len()];
        for (id, expr) in ast.expressions() {
            if let (Some(entry), Some(binding)) = (entry_at(expr.span), self.names.binding(id))
                && let Some(earlier) = declaring(binding).filter(|&earlier| earlier < entry)
            {
                mentioned[entry].push(earlier);
                // Assigning one of these can leave no instruction that would show it.
                let node = self.typing.types.node(self.typing.bindings[binding.0].ty);
                is_needed[entry] |= self.names[binding].is_assigned
                    && matches!(node, types::Node::Tuple(_) | types::Node::Function(..));
            }
        }
        for (entry, earlier) in mentioned.iter().enumerate().rev() {
            if is_needed[entry] {
                earlier.iter().for_each(|&earlier| is_needed[earlier] = true);
            }
        }
    }

    /// As [`Checked::lower`]. The last entry of a session also prints the expression that it ends with.
    pub fn lower_session(
        &self,
        ast: &Ast,
        sources: &Sources,
    ) -> Result<(ir::Program, Transcript), Vec<Diagnostic>> {
        if self.diagnostics.iter().any(Diagnostic::is_error) {
            return Err(self.diagnostics.clone());
        }
        let (program, transcript) = lower::lower(self, ast, sources).map_err(|fault| vec![*fault])?;
        ir::verify(&program).map_err(|fault| vec![Diagnostic { phase: Phase::Semantic, ..*fault }])?;
        Ok((program, transcript))
    }
}

/// The built-in names of MatrixLang, sorted.
pub fn builtin_names() -> Vec<&'static str> {
    let mut names: Vec<_> =
        builtins::names().chain(prelude::names()).filter(|name| !is_private(name)).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Whether a built-in is for the prelude alone.
fn is_private(name: &str) -> bool {
    name.starts_with('_')
}

type Outcome<T> = Result<T, Box<Diagnostic>>;

fn error(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Phase::Semantic, span, message)
}

/// `1 axis`, `2 axes`.
fn counted(count: impl std::fmt::Display, one: &str, many: &str) -> String {
    let count = count.to_string();
    format!("{count} {}", if count == "1" { one } else { many })
}

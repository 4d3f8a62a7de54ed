//! The second stage: names, types and dimensions, checked for all sizes.

use crate::error::Origin;
use crate::stack::{Deep, with_deep_stack};
use crate::{Diagnostics, Error, Notation, Parsed, Program, table};
use check::Checked;
use syntax::{Ast, Diagnostic};

/// What the checker found, in a valid program or a faulty one.
pub struct Analysis {
    pub(crate) origin: Origin,
    pub(crate) ast: Deep<Ast>,
    /// Text that does not parse is not checked.
    pub(crate) checked: Option<Deep<Checked>>,
    diagnostics: Vec<Diagnostic>,
}

impl Parsed {
    pub fn check(self) -> Analysis {
        self.check_pinned(Vec::new())
    }

    pub(crate) fn check_pinned(self, pinned: Vec<(String, i64)>) -> Analysis {
        let is_whole = !self.diagnostics.iter().any(Diagnostic::is_error);
        self.check_if(is_whole, pinned)
    }

    /// For an editor: checks the statements that are whole, whatever is wrong with the others.
    pub fn check_partial(self) -> Analysis {
        self.check_if(true, Vec::new())
    }

    fn check_if(self, checks: bool, pinned: Vec<(String, i64)>) -> Analysis {
        let Parsed { mut origin, mut ast, modules, mut diagnostics, .. } = self;
        let checked = checks.then(|| {
            let Origin { sources, notation } = &mut origin;
            Deep::new(with_deep_stack(|| {
                check::check_pinned(&mut ast, sources, modules.into_inner(), *notation, pinned)
            }))
        });
        diagnostics.extend(checked.iter().flat_map(|checked| checked.diagnostics()).cloned());
        Analysis { origin, ast, checked, diagnostics }
    }

    /// As [`Parsed::check`], and also draws the program's tree with the inferred types.
    pub fn check_with_tree(self) -> (Analysis, String) {
        with_deep_stack(|| {
            let statements = self.modules.last().map_or(Vec::new(), |module| module.statements.clone());
            let analysis = self.check();
            let tree =
                syntax::dump_tree(&analysis.ast, &statements, &|id| analysis.checked.as_ref()?.type_of(id));
            (analysis, tree)
        })
    }
}

impl Analysis {
    pub fn diagnostics(&self) -> Diagnostics {
        self.origin.report(self.diagnostics.clone())
    }

    pub fn sources(&self) -> &syntax::Sources {
        &self.origin.sources
    }

    pub fn outline(&self) -> check::Outline {
        with_deep_stack(|| {
            self.checked.as_ref().map(|checked| checked.outline(&self.ast)).unwrap_or_default()
        })
    }

    /// The smallest expression that holds `span`, and its type unless it is faulty.
    pub fn expression_around(&self, span: syntax::Span) -> Option<(syntax::Span, Option<String>)> {
        let around = self.ast.expressions().filter(|(_, expr)| expr.span.contains(span));
        let (id, expr) = around.min_by_key(|(_, expr)| expr.span.range().len())?;
        Some((expr.span, with_deep_stack(|| self.checked.as_ref()?.type_of(id))))
    }

    pub(crate) fn entries(&self) -> Vec<check::SymbolEntry> {
        self.checked.as_ref().map_or(Vec::new(), |checked| with_deep_stack(|| checked.symbols()))
    }

    pub fn symbol_count(&self) -> usize {
        self.entries().len()
    }

    /// A table of each name with its type, rows and columns.
    pub fn symbols(&self) -> String {
        table(["name", "type", ">rows", ">columns", "declared"], self.symbol_rows())
    }

    /// The cells of [`Analysis::symbols`].
    pub fn symbol_rows(&self) -> Vec<[String; 5]> {
        let rows = self.entries().into_iter().map(|symbol| {
            let (line, column) = self.origin.sources.position(symbol.span);
            let [rows, columns] = [symbol.rows, symbol.columns].map(|side| side.unwrap_or("-".into()));
            [symbol.name, symbol.ty, rows, columns, format!("{line}:{column}")]
        });
        rows.collect()
    }

    /// The error lists the warnings too.
    pub fn lower(&self) -> Result<Program, Error> {
        let warnings = self.diagnostics();
        let Some(checked) = self.checked.as_ref().filter(|_| !warnings.has_errors()) else {
            return Err(warnings);
        };
        let with = |more: Vec<Diagnostic>| self.origin.report([self.diagnostics.clone(), more].concat());
        let Origin { sources, notation } = &self.origin;
        let ir = Deep::new(with_deep_stack(|| checked.lower(&self.ast, sources)).map_err(with)?);
        // BAGL defines all its arithmetic errors as the run's.
        let judges_ranges = *notation != Notation::Bagl;
        match with(if judges_ranges {
            with_deep_stack(|| optimize::diagnose(&ir, sources))
        } else {
            Vec::new()
        }) {
            errors if errors.has_errors() => Err(errors),
            warnings => {
                Ok(Program { origin: self.origin.clone(), ir, warnings, extensions: Default::default() })
            }
        }
    }
}

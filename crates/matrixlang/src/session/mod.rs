//! The logic of a REPL, for both notations.
//!
//! Each entry is checked together with the kept ones, so that functions stay polymorphic, but only
//! it runs: see [`resume`]. Invariant: an entry that fails or is interrupted changes nothing.

mod forget;
mod resume;

use crate::error::Origin;
use crate::parsed::{notation_of, read_source};
use crate::stack::{Deep, with_deep_stack};
use crate::{Error, Import, Inputs, Notation, Options, Parsed, Plan, Program, with_commas};
use check::{Checked, Module};
use resume::{Memory, Resumed};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use syntax::{Ast, Diagnostic, ExprId, ExprKind, Pattern, Phase, Stmt, StmtKind};

/// The bindings of the entries so far.
pub struct Session {
    /// With the imported modules, but not the entries.
    parsed: Parsed,
    entries: Deep<Vec<Entry>>,
    /// How many entries the last review left.
    reviewed: usize,
    /// One for each entry.
    memories: Vec<Memory>,
    names: Vec<String>,
    data: Inputs<'static>,
    options: Options,
}

struct Entry {
    module: Module,
    /// The files that it read, as they were then.
    imports: Vec<Import>,
}

impl Entry {
    /// Takes the module that `parsed` read last.
    fn new(mut module: Module, parsed: &Parsed) -> Entry {
        if parsed.origin.notation == Notation::Bagl {
            module.statements.retain(|statement| !matches!(statement.kind, StmtKind::Expr(_)));
        }
        Entry { module, imports: parsed.imports.clone() }
    }
}

/// A new entry, checked after the kept ones.
struct Draft {
    parsed: Parsed,
    entry: Module,
    /// These two also hold the prelude.
    origin: Origin,
    ast: Ast,
    checked: Checked,
    /// The expression that the entry ends with, or in BAGL the name that it ends by binding.
    answer: Option<ExprId>,
}

impl Session {
    /// An entry that declares an `input` takes its data from `data`.
    pub fn new(notation: Notation, data: Inputs<'static>, options: Options) -> Session {
        let (parsed, entries) = (Parsed::empty(notation), Deep::new(Vec::new()));
        Session { parsed, entries, reviewed: 0, memories: Vec::new(), names: Vec::new(), data, options }
    }

    pub fn notation(&self) -> Notation {
        self.parsed.origin.notation
    }

    /// Whether the text is right so far, but needs another line.
    pub fn is_incomplete(&self, text: &str) -> bool {
        with_deep_stack(|| syntax::is_incomplete(text, self.notation()))
    }

    /// The bound names, keywords and built-ins, sorted.
    pub fn vocabulary(&self) -> Vec<String> {
        let builtins = if self.notation() == Notation::Bagl { Vec::new() } else { check::builtin_names() };
        let fixed = syntax::keywords(self.notation()).iter().copied().chain(builtins).map(String::from);
        let mut words: Vec<String> = fixed.chain(self.names.iter().cloned()).collect();
        words.sort();
        words.dedup();
        words
    }

    /// Runs an entry, whose last `;` may be left out, and writes its answer.
    pub fn evaluate(&mut self, text: &str, out: &mut dyn Write, interrupt: &AtomicBool) -> Result<(), Error> {
        with_deep_stack(|| self.run(self.draft_typed(text)?, out, interrupt))
    }

    /// Runs a file as one entry.
    pub fn load(&mut self, path: &Path, out: &mut dyn Write, interrupt: &AtomicBool) -> Result<(), Error> {
        crate::CodeFormat::refuse(path, "the REPL")?;
        if notation_of(path) != self.notation() {
            return Err(Error::data(format!("'{}' is not in the notation of this REPL", path.display())));
        }
        let text = read_source(path).map_err(Error::data)?;
        with_deep_stack(|| self.run(self.draft(path, &text)?, out, interrupt))
    }

    /// The type of an expression, which is not evaluated.
    pub fn type_of(&self, text: &str) -> Result<String, Error> {
        with_deep_stack(|| {
            let draft = self.draft_typed(text)?;
            let no_expression = || Diagnostic::unplaced(Phase::Syntax, "only an expression has a type");
            draft.answer_type().ok_or_else(|| draft.origin.error(no_expression()))
        })
    }

    /// The rewrites and the cost of an entry, which is not run.
    pub fn explain(&self, text: &str) -> Result<String, Error> {
        with_deep_stack(|| {
            let (plan, before, _) = self.plan(&self.draft_typed(text)?)?;
            let [before, after] = [before, plan.cost()].map(with_commas);
            Ok(format!("{}scalar operations: {before} before, {after} after\n", plan.explain()))
        })
    }

    fn draft_typed(&self, text: &str) -> Result<Draft, Error> {
        let ending = if self.notation() == Notation::Bagl { "" } else { "\n;" };
        self.draft(Path::new("<repl>"), &(text.to_owned() + ending))
    }

    fn draft(&self, path: &Path, text: &str) -> Result<Draft, Error> {
        let mut parsed = self.parsed.clone();
        let entry = parsed.parse_entry(path, text, Vec::new());
        if parsed.diagnostics().has_errors() {
            return Err(parsed.diagnostics());
        }
        let (mut origin, mut ast, mut shown) =
            (parsed.origin.clone(), Ast::clone(&parsed.ast), entry.clone());
        if let (Notation::Bagl, Some(name)) = (origin.notation, bound_name(&entry)) {
            let value = ast.add(ExprKind::Name(name.text.clone()), name.span);
            shown.statements.push(Stmt { kind: StmtKind::Expr(value), span: name.span });
        }
        let answer = shown.statements.last().and_then(|last| match last.kind {
            StmtKind::Expr(value) => Some(value),
            _ => None,
        });
        let entries = self.entries.iter().map(|entry| entry.module.clone()).chain([shown]).collect();
        let checked = check::check_session(
            &mut ast,
            &mut origin.sources,
            parsed.modules.to_vec(),
            entries,
            origin.notation,
        );
        let diagnostics = origin.report(checked.diagnostics().to_vec());
        if diagnostics.has_errors() {
            Err(diagnostics)
        } else {
            Ok(Draft { parsed, entry, origin, ast, checked, answer })
        }
    }

    /// Also gives the cost as written.
    fn plan(&self, draft: &Draft) -> Result<(Plan, f64, Resumed), Error> {
        let origin = &draft.origin;
        let (mut ir, transcript) = draft
            .checked
            .lower_session(&draft.ast, &origin.sources)
            .map_err(|errors| origin.report(errors))?;
        let resumed = resume::resume(&mut ir, &transcript, draft.entry.file, &self.memories, &self.data);
        let program = Program {
            origin: origin.clone(),
            ir: Deep::new(ir),
            warnings: origin.report(Vec::new()),
            extensions: Default::default(),
        };
        let bound = program.bind(&resumed.inputs)?;
        let before = bound.cost();
        Ok((bound.optimize(&self.options), before, resumed))
    }

    fn run(&mut self, draft: Draft, out: &mut dyn Write, interrupt: &AtomicBool) -> Result<(), Error> {
        let (plan, _, resumed) = self.plan(&draft)?;
        let (is_bagl, mut value) = (self.notation() == Notation::Bagl, Vec::new());
        let sink: &mut dyn Write = if is_bagl { &mut value } else { &mut *out };
        let outputs = plan.compile()?.run_until(&resumed.inputs, &mut resumed.silencer(sink), interrupt)?;
        let answered = match draft.answer_type().filter(|_| is_bagl) {
            Some(ty) => write_bagl_answer(out, &draft.entry, &value, &ty),
            None => outputs.iter().take(resumed.declared_outputs).try_for_each(|output| output.print(out)),
        };
        answered.map_err(|error| Error::data(format!("cannot print: {error}")))?;
        let Draft { parsed, entry, checked, .. } = draft;
        if entry
            .statements
            .iter()
            .any(|statement| !matches!(statement.kind, StmtKind::Expr(_) | StmtKind::Print(_)))
        {
            resumed.remember(&outputs, &mut self.memories);
            self.names = checked.session_names().map(String::from).collect();
            self.entries.push(Entry::new(entry, &parsed));
            self.parsed = parsed;
            self.forget_replaced();
        }
        Ok(())
    }
}

impl Draft {
    fn answer_type(&self) -> Option<String> {
        self.checked.type_of(self.answer?)
    }
}

/// The name that the entry's last statement binds with `let`.
fn bound_name(entry: &Module) -> Option<&syntax::Name> {
    match &entry.statements.last()?.kind {
        StmtKind::Let { pattern: Pattern::Name(name), .. } => Some(name),
        _ => None,
    }
}

fn write_bagl_answer(out: &mut dyn Write, entry: &Module, value: &[u8], ty: &str) -> io::Result<()> {
    let name = bound_name(entry).map_or(String::new(), |name| format!("{} ", name.text));
    writeln!(out, "{name}= {} : {ty}", String::from_utf8_lossy(value).trim_end())
}

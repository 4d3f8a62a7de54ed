//! The first stage: a program's files, read and parsed, with those that they import.

use crate::error::{Origin, reason};
use crate::stack::{Deep, with_deep_stack};
use crate::{Diagnostics, Error, Import, table};
use check::Module;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use syntax::{Ast, Diagnostic, FileId, Notation, Phase, Sources, Span, Stmt, StmtKind};

/// Also ends the reading of an endless file.
const MAX_SOURCE_BYTES: u64 = 256 << 20;

type Parser = fn(&mut Ast, &Sources, FileId, Notation) -> (Vec<Stmt>, Vec<Diagnostic>);

/// Syntax trees. Text with syntax errors has them too, as far as they go.
#[derive(Clone)]
pub struct Parsed {
    pub(crate) origin: Origin,
    pub(crate) ast: Deep<Ast>,
    /// Each comes after those that it imports, so the program is last.
    pub(crate) modules: Deep<Vec<Module>>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// By canonical path; `None` while the file's own imports are being read.
    imported: HashMap<PathBuf, Option<FileId>>,
    pub(crate) imports: Vec<Import>,
}

impl Parsed {
    /// The extension `.bagl` means BAGL, and any other MatrixLang.
    pub fn load(path: impl AsRef<Path>) -> Result<Parsed, Error> {
        let path = path.as_ref();
        let text = read_source(path).map_err(Error::data)?;
        Ok(Parsed::from_text(path, &text, notation_of(path)))
    }

    /// Messages call the text `name`, and its imports are relative to that path.
    pub fn from_text(name: impl AsRef<Path>, text: &str, notation: Notation) -> Parsed {
        Parsed::with_imports(name.as_ref(), text, notation, Vec::new())
    }

    pub(crate) fn with_imports(name: &Path, text: &str, notation: Notation, imports: Vec<Import>) -> Parsed {
        let mut parsed = Parsed { imports, ..Parsed::empty(notation) };
        if let Ok(canonical) = name.canonicalize() {
            parsed.imported.insert(canonical, None);
        }
        with_deep_stack(|| parsed.add_module(name, text));
        parsed
    }

    pub(crate) fn empty(notation: Notation) -> Parsed {
        Parsed {
            origin: Origin { sources: Sources::default(), notation },
            ast: Deep::new(Ast::default()),
            modules: Deep::new(Vec::new()),
            diagnostics: Vec::new(),
            imported: HashMap::new(),
            imports: Vec::new(),
        }
    }

    pub fn diagnostics(&self) -> Diagnostics {
        self.origin.report(self.diagnostics.clone())
    }

    pub fn line_count(&self) -> usize {
        self.origin.sources.text(FileId(0)).lines().count()
    }

    pub fn expression_count(&self) -> usize {
        self.ast.expression_count()
    }

    pub fn token_count(&self) -> usize {
        syntax::tokens(&self.origin.sources, FileId(0), self.origin.notation).0.len()
    }

    /// A table of the program's own tokens, and the errors of scanning alone.
    pub fn tokens(&self) -> (String, Diagnostics) {
        let sources = &self.origin.sources;
        let (tokens, diagnostics) = syntax::tokens(sources, FileId(0), self.origin.notation);
        let rows = tokens.iter().map(|token| {
            let (line, column) = sources.position(token.span);
            [format!("{line}:{column}"), token.kind.to_owned(), sources.snippet(token.span).to_owned()]
        });
        (table(["position", "kind", "text"], rows), self.origin.report(diagnostics))
    }

    fn add_module(&mut self, path: &Path, text: &str) -> FileId {
        let module = self.parse(path, text, syntax::parse);
        self.modules.push_mut(module).file
    }

    /// Parses an entry of a REPL. It reads any import but the `known` anew, since they may have been edited.
    pub(crate) fn parse_entry(&mut self, path: &Path, text: &str, known: Vec<Import>) -> Module {
        self.imported.clear();
        self.imports = known;
        match self.origin.notation {
            Notation::MatrixLang => self.parse(path, text, syntax::parse),
            Notation::Bagl => {
                self.parse(path, text, |ast, sources, file, _| syntax::parse_bagl_line(ast, sources, file))
            }
        }
    }

    fn parse(&mut self, path: &Path, text: &str, parser: Parser) -> Module {
        let file = self.origin.sources.add(path.to_string_lossy(), text);
        let (statements, diagnostics) =
            parser(&mut self.ast, &self.origin.sources, file, self.origin.notation);
        self.diagnostics.extend(diagnostics);
        let imports = self.add_imports(path, &statements);
        Module { file, statements, imports }
    }

    /// Reads the files that these statements of the file `importer` import.
    fn add_imports(&mut self, importer: &Path, statements: &[Stmt]) -> Vec<(String, FileId)> {
        let folder = importer.parent().unwrap_or(Path::new(""));
        let imports = statements.iter().filter_map(|statement| match &statement.kind {
            StmtKind::Import(written) => {
                Some((written.clone(), self.import(&folder.join(written), statement.span)?))
            }
            _ => None,
        });
        imports.collect()
    }

    fn import(&mut self, path: &Path, span: Span) -> Option<FileId> {
        let (canonical, text) = self.fetch(path);
        let text = match self.imported.get(&canonical) {
            Some(&Some(file)) => return Some(file),
            Some(None) => {
                Err(format!("this import makes a cycle: '{}' is being imported already", path.display()))
            }
            None => text,
        };
        let text = text
            .map_err(|message| self.diagnostics.push(Diagnostic::error(Phase::Semantic, span, message)))
            .ok()?;
        self.imported.insert(canonical.clone(), None);
        let file = self.add_module(path, &text);
        self.imported.insert(canonical, Some(file));
        Some(file)
    }
}

/// The notation that a file's extension names.
pub fn notation_of(path: &Path) -> Notation {
    let is_bagl = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bagl"));
    if is_bagl { Notation::Bagl } else { Notation::MatrixLang }
}

/// Bytes that are not UTF-8 become U+FFFD, which the scanner reports unless it is in a comment.
pub(crate) fn read_source(path: &Path) -> Result<String, String> {
    read_bytes(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| match file.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes)? {
            length if length as u64 > MAX_SOURCE_BYTES => Err(io::Error::other("it is larger than 256 MiB")),
            _ if bytes.contains(&0) && str::from_utf8(&bytes).is_err() => {
                Err(io::Error::other("it is not UTF-8 text"))
            }
            _ => Ok(bytes),
        });
    read.map_err(|error| format!("cannot read '{}': {}", path.display(), reason(&error)))
}

//! The documents that the editor has open, which stand in for their files, and the folders around them.

use crate::snapshot::Snapshot;
use ls_types::Uri;
use matrixlang::{Bundle, Import, Notation, files, notation_of};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use walkdir::WalkDir;

/// A search for uses looks at no more files and folders than this.
const MOST_ENTRIES: usize = 50_000;

#[derive(Clone)]
pub struct Document {
    pub path: PathBuf,
    pub text: Arc<str>,
    pub notation: Notation,
    pub version: i32,
}

/// Whichever thread needs it first makes it.
pub type SharedSnapshot = Arc<OnceLock<Arc<Snapshot>>>;

#[derive(Clone, Default)]
pub struct Workspace {
    pub open: BTreeMap<Uri, Document>,
    pub folders: Vec<PathBuf>,
    /// Of the open documents. Clones share each until they call `forget`.
    snapshots: BTreeMap<Uri, SharedSnapshot>,
}

/// Equal for all paths to one file.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Workspace {
    /// The open documents that may import this one, and last itself.
    pub fn affected_by<'a>(&'a self, changed: &'a Uri) -> impl Iterator<Item = &'a Uri> {
        let importers = self.open.iter().filter(|(_, document)| document.text.contains("import"));
        importers.map(|(uri, _)| uri).chain([changed])
    }

    /// Notes that a document has changed. Returns what was known, which takes a while to drop.
    pub fn forget(&mut self, changed: &Uri) -> Vec<SharedSnapshot> {
        let affected: Vec<Uri> = self.affected_by(changed).cloned().collect();
        let known = affected.iter().filter_map(|uri| self.snapshots.remove(uri)).collect();
        let open = affected.into_iter().filter(|uri| self.open.contains_key(uri));
        self.snapshots.extend(open.map(|uri| (uri, SharedSnapshot::default())));
        known
    }

    pub fn snapshot(&self, uri: &Uri, document: &Document) -> Arc<Snapshot> {
        let make = || Arc::new(Snapshot::new(self, uri.clone(), document.clone()));
        self.snapshots.get(uri).map_or_else(make, |shared| shared.get_or_init(make).clone())
    }

    pub fn bundle(&self, document: &Document, text: &str) -> Bundle {
        let imports = self.open.values().map(|open| Import {
            path: open.path.to_string_lossy().into(),
            identity: identity(&open.path).to_string_lossy().into(),
            text: open.text.to_string(),
        });
        let name = document.path.to_string_lossy().into();
        Bundle { name, text: text.into(), notation: document.notation, imports: imports.collect() }
    }

    /// A file as the editor has it, or else as the disk does.
    pub fn document(&self, path: &Path) -> Option<(Uri, Document)> {
        let path = identity(path);
        if let Some((uri, open)) = self.open.iter().find(|(_, open)| identity(&open.path) == path) {
            return Some((uri.clone(), open.clone()));
        }
        // An editor that opens the file will not show its byte-order mark.
        let text = files::read_text(&path).ok()?.trim_start_matches('\u{feff}').into();
        Some((Uri::from_file_path(&path)?, Document { notation: notation_of(&path), path, text, version: 0 }))
    }

    /// The file that declares a name, and each one that may import it from there.
    pub fn snapshots_with(&self, name: &str, home: &Path) -> Vec<Arc<Snapshot>> {
        let is_skipped = |name: &str| name.starts_with('.') || matches!(name, "target" | "node_modules");
        let entries = self.folders.iter().flat_map(|folder| {
            let walk = WalkDir::new(folder).into_iter();
            walk.filter_entry(|entry| entry.depth() == 0 || !is_skipped(&entry.file_name().to_string_lossy()))
        });
        let programs = entries.take(MOST_ENTRIES).flatten().map(walkdir::DirEntry::into_path);
        let programs = programs
            .filter(|path| path.is_file() && path.extension().is_some_and(|it| it == "mx" || it == "ml"));
        let paths = programs.chain(self.open.values().map(|open| open.path.clone())).chain([home.to_owned()]);
        let documents: BTreeMap<Uri, Document> = paths.filter_map(|path| self.document(&path)).collect();
        let is_wanted = |it: &Document| {
            it.text.contains(name) && (it.text.contains("import") || identity(&it.path) == home)
        };
        let wanted = documents.into_iter().filter(|(_, document)| is_wanted(document));
        wanted.map(|(uri, document)| self.snapshot(&uri, &document)).collect()
    }
}

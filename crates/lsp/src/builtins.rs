//! The signatures and descriptions of the built-ins, read from the manual's own tables.

use matrixlang::Notation;
use std::sync::LazyLock;

pub struct Builtin {
    pub name: &'static str,
    pub signatures: Vec<&'static str>,
    pub description: &'static str,
}

static BUILTINS: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let mut all = Vec::<Builtin>::new();
    let rows = include_str!("../../../docs/builtins.md").lines();
    for (forms, description) in rows.filter_map(|row| row.strip_prefix("| `")?.split_once("` | ")) {
        for signature in forms.split("`, `") {
            let (name, description) =
                (signature.split('(').next().unwrap_or(signature), description.trim_end_matches([' ', '|']));
            match all.last_mut().filter(|last| last.name == name) {
                Some(last) => last.signatures.push(signature),
                None => all.push(Builtin { name, signatures: vec![signature], description }),
            }
        }
    }
    all
});

/// BAGL's are reserved words, with rules of their own.
pub fn all(notation: Notation) -> &'static [Builtin] {
    if notation == Notation::MatrixLang { &BUILTINS } else { &[] }
}

pub fn find(name: &str, notation: Notation) -> Option<&'static Builtin> {
    all(notation).iter().find(|builtin| builtin.name == name)
}

#[test]
fn the_manual_describes_each_built_in_once() {
    let mut described: Vec<_> = BUILTINS.iter().map(|builtin| builtin.name).collect();
    described.sort_unstable();
    assert_eq!(described, check::builtin_names());
}

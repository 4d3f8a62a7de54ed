//! The C functions that exported code may call. Only those that it does call are copied into it.
//!
//! A blank line ends each. A name that ends in `_$` is a template, and one that ends in `_#` is its version
//! for integers. Both signs become the type, `$MIN` and `$MAX` its limits, and `@` the suffix of libm's
//! function for it. Matrices are row-major; `rs` and `cs` are the steps between rows and between columns.
//! A function that returns an `int` returns 0 unless it fails.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

const FILES: [&str; 5] = [
    include_str!("scalars.c"),
    include_str!("arrays.c"),
    include_str!("random.c"),
    include_str!("facts.c"),
    include_str!("factorizations.c"),
];

/// The name of the function that a part of the library defines.
fn name_of(part: &str) -> Option<&str> {
    let (head, _) = part[part.find("static ")?..].split_once('(')?;
    head.rsplit([' ', '*']).next()
}

fn called(code: &str) -> impl Iterator<Item = &str> {
    let is_outside_name = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    code.match_indices('(').filter_map(move |(at, _)| code[..at].rsplit(is_outside_name).next())
}

fn definition(name: &str) -> Option<String> {
    static PARTS: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
        let parts = FILES.iter().flat_map(|file| file.split("\n\n"));
        parts.filter_map(|part| Some((name_of(part)?, part))).collect()
    });
    let find = |name: &str| PARTS.get(name).copied();
    find(name).map(str::to_owned).or_else(|| {
        let (stem, ty) = name.rsplit_once('_')?;
        let (kind, bits) =
            ty.split_at_checked(1).filter(|(_, bits)| ["8", "16", "32", "64"].contains(bits))?;
        let [least, greatest] = match kind {
            "u" => ["0".into(), format!("UINT{bits}_MAX")],
            _ => [format!("INT{bits}_MIN"), format!("INT{bits}_MAX")],
        };
        let template =
            find(&format!("{stem}_#")).filter(|_| kind != "f").or_else(|| find(&format!("{stem}_$")))?;
        let typed = template.replace("$MIN", &least).replace("$MAX", &greatest).replace(['$', '#'], ty);
        Some(typed.replace('@', if ty == "f32" { "f" } else { "" }))
    })
}

/// Each function comes after those that it calls.
pub(crate) fn needed_by(code: &str) -> String {
    fn gather(code: &str, seen: &mut BTreeSet<String>, text: &mut String) {
        for name in called(code) {
            if let Some(function) = seen.insert(name.to_owned()).then(|| definition(name)).flatten() {
                gather(&function, seen, text);
                text.extend([function.trim_end(), "\n\n"]);
            }
        }
    }
    let mut text = String::new();
    gather(code, &mut BTreeSet::new(), &mut text);
    text
}

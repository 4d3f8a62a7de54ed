//! The prelude: built-ins written in MatrixLang.
//!
//! Only the definitions that a program may reach are parsed and checked. A native built-in that the
//! program uses as a value, as in `twice(exp, 1)`, gets a definition here that calls it.

use crate::{Module, builtins};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use syntax::{Ast, ExprId, ExprKind, Notation, Sources};

const TEXT: &str = include_str!("prelude.mx");

/// Whether each element of the function's result depends only on the same element of its arguments.
pub fn is_elementwise(name: &str) -> bool {
    matches!(name, "relu" | "step" | "sign" | "clamp" | "softplus")
}

pub fn names() -> impl Iterator<Item = &'static str> {
    definitions().map(|(name, _)| name)
}

/// Each definition's name, and its text after the `fn`.
fn definitions() -> impl Iterator<Item = (&'static str, &'static str)> {
    TEXT.split("\nfn ").skip(1).filter_map(|text| Some((text.split_once('(')?.0, text)))
}

pub fn parse_needed(ast: &mut Ast, sources: &mut Sources) -> Option<Module> {
    let text = needed_text(ast);
    if text.is_empty() {
        return None;
    }
    let file = sources.add("<prelude>", text);
    let (statements, faults) = syntax::parse(ast, sources, file, Notation::MatrixLang);
    debug_assert!(faults.is_empty(), "the prelude does not parse: {faults:?}");
    Some(Module { file, statements, imports: Vec::new() })
}

fn needed_text(ast: &Ast) -> String {
    let expressions = || ast.expressions().map(|(id, expr)| (id, &expr.kind));
    let callees: FxHashSet<ExprId> = expressions()
        .filter_map(|(_, kind)| if let ExprKind::Call { callee, .. } = kind { Some(*callee) } else { None })
        .collect();
    let (mut wanted, mut values) = (FxHashSet::default(), BTreeSet::new());
    for (id, kind) in expressions() {
        if let ExprKind::Name(name) = kind {
            wanted.insert(name.as_str());
            if !callees.contains(&id) {
                values.insert(name.as_str());
            }
        }
    }

    let mut needed = Vec::new();
    for (name, text) in definitions().collect::<Vec<_>>().into_iter().rev() {
        if wanted.contains(name) {
            wanted.extend(text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_'));
            needed.push(format!("fn {text}\n"));
        }
    }
    needed.reverse();
    let natives = values.into_iter().filter_map(|name| builtins::find(name, Notation::MatrixLang));
    for entry in natives.filter(|entry| entry.is_first_class()) {
        let (name, parameters) = (entry.name, ["a", "b", "c"][..*entry.arity.start()].join(", "));
        needed.push(format!("fn {}({parameters}) = {name}({parameters});\n", wrapper_name(name)));
    }
    needed.concat()
}

/// The name of a native built-in's definition, since its own may be a keyword.
pub fn wrapper_name(name: &str) -> String {
    format!("_{name}_as_value")
}

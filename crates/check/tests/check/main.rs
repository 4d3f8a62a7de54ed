//! Text in; types, rendered diagnostics or verified IR out.
//! The values that programs compute are tested through the command line, in `tests/cases`.

mod bagl;
mod errors;
mod inference;
mod limits;
mod lowering;

use matrixlang_check::{Checked, Module, check};
use syntax::{Ast, Notation, Sources, StmtKind};

struct Compiled {
    ast: Ast,
    sources: Sources,
    checked: Checked,
    notation: Notation,
    /// The type of the last statement, if that is an expression.
    last_type: Option<String>,
}

impl Compiled {
    /// The program is the last file, and each file can import those before it.
    fn files(files: &[(&str, &str)], notation: Notation) -> Compiled {
        let (mut ast, mut sources, mut modules) = (Ast::default(), Sources::default(), Vec::<Module>::new());
        for &(name, text) in files {
            let file = sources.add(name, text);
            let (statements, faults) = syntax::parse(&mut ast, &sources, file, notation);
            assert!(faults.is_empty(), "{}", syntax::render(&faults, &sources, notation, false));
            let imports =
                modules.iter().map(|earlier| (sources.name(earlier.file).into(), earlier.file)).collect();
            modules.push(Module { file, statements, imports });
        }
        let last = modules.last().and_then(|program| program.statements.last());
        let last =
            last.and_then(|last| if let StmtKind::Expr(value) = last.kind { Some(value) } else { None });
        let checked = check(&mut ast, &mut sources, modules, notation);
        Compiled { last_type: last.and_then(|last| checked.type_of(last)), ast, sources, checked, notation }
    }

    fn new(text: &str) -> Compiled {
        Compiled::files(&[("a.mx", text)], Notation::MatrixLang)
    }

    fn bagl(text: &str) -> Compiled {
        Compiled::files(&[("a.bagl", text)], Notation::Bagl)
    }

    fn lower(&self) -> Result<ir::Program, String> {
        let lowered = self.checked.lower(&self.ast, &self.sources);
        lowered.map_err(|faults| syntax::render(&faults, &self.sources, self.notation, false))
    }

    fn program(&self) -> ir::Program {
        self.lower().unwrap_or_else(|faults| panic!("{faults}"))
    }

    fn errors(&self) -> String {
        self.lower().err().unwrap_or_else(|| "the program was accepted".into())
    }
}

/// Each case is a program that ends with an expression, and the type of that.
#[track_caller]
fn assert_types(compile: impl Fn(&str) -> Compiled, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let compiled = compile(text);
        compiled.program();
        assert_eq!(compiled.last_type.as_deref(), Some(*expected), "{text}");
    }
}

/// Each case is a program, and a part of what its errors say.
#[track_caller]
fn assert_errors(compile: impl Fn(&str) -> Compiled, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let errors = compile(text).errors();
        assert!(errors.contains(expected), "{text}\nshould say: {expected}\n{errors}");
    }
}

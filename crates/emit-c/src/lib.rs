//! Loops to one C99 file and its header.
//!
//! Takes optimized IR at bound sizes. The code uses no heap, no state and no library but libm: all its
//! arrays lie in a workspace that the caller owns, and an error is a status. `print` does nothing.

mod expression;
mod kernel;
mod library;
mod routine;
mod text;

use cranelift_entity::SecondaryMap;
use expression::variable_type;
use ir::{Element, Program, Type};
use loops::{Callee, Code, Routine, RoutineId, SiteId, Stmt};
use routine::Printer;
use runtime::Array;
use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use syntax::{Diagnostic, Phase, Sources, Span};
use text::{escaped, identifier};

/// The tape's capacity, unless the C compiler is told another.
const DEFAULT_TAPE_BYTES: usize = 65536;
/// The workspace starts with how much of the tape is used.
const RESERVED_BYTES: usize = 8;

pub struct Files {
    pub source: String,
    pub header: String,
}

type Refusal = Box<Diagnostic>;

fn refusal(span: Span, cause: &str) -> Refusal {
    Box::new(Diagnostic::error(Phase::Semantic, span, format!("cannot export to C: {cause}")))
}

/// What the routines of one file share.
struct Unit<'a> {
    code: &'a Code,
    sources: &'a Sources,
    /// A pointer to each input and output.
    inputs: Vec<String>,
    outputs: Vec<String>,
    tables: Vec<String>,
    /// The message of each status from 1 on.
    messages: Vec<String>,
    statuses: HashMap<String, usize>,
    /// Bytes given to frames so far, and the most scratch memory that a kernel needs.
    workspace: usize,
    spare: usize,
    has_tape: bool,
    /// The expression being written.
    span: Span,
}

impl Unit<'_> {
    fn status(&mut self, site: SiteId, cause: &str) -> usize {
        let message = format!("line {}: {cause}", self.sources.position(self.code.sites[site].span).0);
        *self.statuses.entry(message).or_insert_with_key(|message| {
            self.messages.push(message.clone());
            self.messages.len()
        })
    }

    fn source_line(&self, span: Span) -> String {
        format!("{}: {}", self.sources.position(span).0, self.sources.line(span))
    }
}

/// `stem` names the files, without `.c` or `.h`, and what they define. `exact` is as for `loops`.
pub fn emit(program: &Program, sources: &Sources, stem: &str, exact: bool) -> Result<Files, Refusal> {
    let code = loops::lower(
        program,
        loops::Options { vector_bytes: 0, wide_bytes: 0, has_multiply_add: false, exact, profile: true },
    );
    if code.has_memory {
        return Err(refusal(Span::default(), "this stack code keeps its tape or its stack in memory"));
    }
    let (name, interface) = (identifier(stem), Interface::of(program)?);
    let (inputs, outputs) = (interface.inputs.clone(), interface.outputs.clone());
    let (tables, messages, statuses, span) = Default::default();
    let mut unit = Unit {
        code: &code,
        sources,
        inputs,
        outputs,
        tables,
        messages,
        statuses,
        workspace: RESERVED_BYTES,
        spare: 0,
        has_tape: false,
        span,
    };
    let mut functions = String::new();
    for id in callees_first(&code)? {
        let (routine, printer) = (&code.routines[id], Printer::new(&code.routines[id], &mut unit));
        let unread = routine
            .params
            .iter()
            .filter(|&&param| !printer.is_read(param))
            .map(ToString::to_string)
            .collect();
        let (signature, unread, start) = match id {
            Code::MAIN => (
                interface.signature(&name),
                interface.names.clone(),
                "    unsigned char *const work = workspace;\n",
            ),
            _ => (signature(id, routine), unread, ""),
        };
        let body = printer.body(&mut unit)?;
        let code = body.lines().filter(|line| !is_comment(line));
        let words: HashSet<&str> = code
            .flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
            .collect();
        let is_unused = |name: &String| id != Code::MAIN || !words.contains(&**name);
        let results = (0..routine.results.len())
            .map(|position| format!("result{position}"))
            .filter(|name| !words.contains(&**name));
        let unused = unread.into_iter().filter(is_unused).chain(results).chain(["work".into()]);
        let unused: Vec<String> = unused.map(|name| format!("(void){name};")).collect();
        let reset = if id == Code::MAIN && unit.has_tape { "    TAPE_USED = 0;\n" } else { "" };
        _ = writeln!(functions, "{signature} {{\n{start}    {}\n{reset}{body}\n}}\n", unused.join(" "));
    }
    Ok(Files { source: source(&unit, stem, &name, &functions), header: header(&unit, &name, &interface) })
}

/// Every routine has one frame, so none may be running twice.
fn callees_first(code: &Code) -> Result<Vec<RoutineId>, Refusal> {
    fn visit(
        code: &Code,
        id: RoutineId,
        is_done: &mut SecondaryMap<RoutineId, Option<bool>>,
        order: &mut Vec<RoutineId>,
    ) -> Result<(), Refusal> {
        let mut calls = Vec::new();
        code.routines[id].walk(Routine::BODY, &mut |stmt| {
            if let Stmt::Call { callee: Callee::Direct(callee), site, .. } = *stmt {
                calls.push((callee, site));
            }
        });
        is_done[id] = Some(false);
        for (callee, site) in calls {
            match is_done[callee] {
                None => visit(code, callee, is_done, order)?,
                Some(true) => {}
                Some(false) => {
                    let refused =
                        refusal(code.sites[site].span, "nothing bounds the stack that this recursion takes");
                    return Err(Box::new(
                        refused.help("a loop can be exported, and so can a function that calls itself last"),
                    ));
                }
            }
        }
        is_done[id] = Some(true);
        order.push(id);
        Ok(())
    }
    let mut order = Vec::new();
    visit(code, Code::MAIN, &mut SecondaryMap::new(), &mut order).map(|()| order)
}

fn signature(id: RoutineId, routine: &Routine) -> String {
    let params = routine
        .params
        .iter()
        .map(|&param| format!(", {} {param}", variable_type(routine.vars[param].element)));
    let results = routine
        .results
        .iter()
        .enumerate()
        .map(|(at, &element)| format!(", {} *result{at}", variable_type(element)));
    format!("static int {id}(unsigned char *work{})", params.chain(results).collect::<String>())
}

/// The parameters of the exported function. Prefixes keep users' names clear of C's own.
#[derive(Default)]
struct Interface {
    names: Vec<String>,
    /// Each parameter's declaration, and its type in the program.
    parameters: Vec<(String, String)>,
    inputs: Vec<String>,
    outputs: Vec<String>,
}

impl Interface {
    fn of(program: &Program) -> Result<Interface, Refusal> {
        let mut interface = Interface::default();
        let c_type = |ty: &Type, span: Span| match ty.element {
            Element::String | Element::Closure => {
                Err(refusal(span, &format!("C cannot take or give a {ty}")))
            }
            element => Ok(text::standard_type(element)),
        };
        for input in &program.inputs {
            let (name, c_type) = (format!("in_{}", input.name), c_type(&input.ty, input.span)?);
            let is_scalar = input.ty.is_scalar();
            interface.inputs.push(if is_scalar { format!("&{name}") } else { name.clone() });
            let declaration =
                if is_scalar { format!("{c_type} {name}") } else { format!("const {c_type} *{name}") };
            interface.parameters.push((declaration, input.ty.to_string()));
            interface.names.push(name);
        }
        for (output, ty) in program.outputs.iter().zip(&program.main().results) {
            let name = format!("out_{}", output.name);
            interface.parameters.push((format!("{} *{name}", c_type(ty, output.span)?), ty.to_string()));
            interface.outputs.push(name.clone());
            interface.names.push(name);
        }
        Ok(interface)
    }

    fn signature(&self, name: &str) -> String {
        let lines =
            self.parameters.iter().map(|(declaration, ty)| format!("    {declaration}, /* {ty} */\n"));
        format!("int {name}_run(\n{}    void *workspace)", lines.collect::<String>())
    }
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with("/*")
}

fn header(unit: &Unit, name: &str, interface: &Interface) -> String {
    let (upper, fixed) = (name.to_uppercase(), unit.workspace.saturating_add(unit.spare));
    let (tape, size) = match unit.has_tape {
        true => {
            let comment = "/* What derivatives may keep of loops whose length only the run knows. It must be the same in every file. */";
            let tape = format!(
                "{comment}\n#ifndef {upper}_TAPE_BYTES\n#define {upper}_TAPE_BYTES {DEFAULT_TAPE_BYTES}\n#endif\n\n"
            );
            (tape, format!("({fixed} + {upper}_TAPE_BYTES)"))
        }
        false => (String::new(), fixed.to_string()),
    };
    let signature = interface.signature(name);
    format!(
        include_str!("header.h.in"),
        name = name,
        upper = upper,
        tape = tape,
        size = size,
        signature = signature
    )
}

fn source(unit: &Unit, stem: &str, name: &str, functions: &str) -> String {
    let mut definitions = String::new();
    if unit.spare > 0 || functions.contains(kernel::SPARE) {
        _ = writeln!(definitions, "#define {} (work + {})", kernel::SPARE, unit.workspace);
    }
    if unit.has_tape {
        let (start, upper) = (unit.workspace.saturating_add(unit.spare), name.to_uppercase());
        _ = writeln!(
            definitions,
            "#define TAPE (work + {start})\n#define TAPE_USED I64(work)\n#define TAPE_BYTES {upper}_TAPE_BYTES"
        );
    }
    definitions.extend(std::iter::once("\n").chain(unit.tables.iter().map(String::as_str)));
    // Comments quote the program, whose names are not the library's.
    let code: Vec<&str> = functions.lines().filter(|line| !is_comment(line)).collect();
    let code = code.join("\n");
    if code.contains(&format!(", {})", kernel::WIDTHS)) {
        let widths = runtime::random::layer_widths();
        definitions +=
            &text::table(kernel::WIDTHS, &Array::from_slice(&[widths.len()], widths).expect("a small table"));
    }
    definitions += &library::needed_by(&code);
    let code = code.to_lowercase();
    for element in
        [Element::I8, Element::I16, Element::I32, Element::U8, Element::U16, Element::U32, Element::U64]
    {
        let (short, standard) = (text::stored_type(element), text::standard_type(element));
        if code.contains(short) {
            let upper = short.to_uppercase();
            definitions.insert_str(
                0,
                &format!("typedef {standard} MAY_ALIAS {short};\n#define {upper}(at) (*({short} *)(at))\n"),
            );
        }
    }
    let messages = unit
        .messages
        .iter()
        .zip(1..)
        .map(|(message, status)| format!("    case {status}: return \"{}\";\n", escaped(message)));
    let messages: String = messages.collect();
    format!(
        include_str!("source.c.in"),
        stem = stem,
        name = name,
        definitions = definitions,
        functions = functions,
        messages = messages
    )
}

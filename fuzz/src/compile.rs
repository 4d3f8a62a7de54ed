//! The checker and the loaders. What they accept must also get through the rest of the compiler.

use matrixlang::{CodeFormat, Engine, Error, Inputs, Notation, Options, Parsed, Passes, Plan, Program};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

/// Magic, version, length and checksum.
pub const BYTECODE_HEADER_BYTES: usize = 20;
/// A program may rightly be huge or endless, and running one then tells nothing.
const LARGEST_VALUE_BYTES: usize = 4096;
const LONGEST_RUN: Duration = Duration::from_millis(10);
const OPEN_SIZE: usize = 3;

/// The text is in whichever notation parses it.
pub fn source(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    // An import would read whichever of this machine's files the fuzzer spells.
    if text.contains("import") {
        return;
    }
    let mut parsed = [Notation::MatrixLang, Notation::Bagl]
        .into_iter()
        .map(|notation| Parsed::from_text("fuzz", &text, notation));
    if let Some(parsed) = parsed.find(|parsed| !parsed.diagnostics().has_errors()) {
        let analysis = parsed.check();
        black_box(analysis.symbols());
        finish(analysis.lower(), bytes);
    }
}

pub fn code(bytes: &[u8], format: CodeFormat) {
    finish(Program::from_code("fuzz", bytes, format), bytes);
}

/// The bytes are the body of a file, so that changes get past its checksum.
pub fn bytecode(body: &[u8]) {
    _ = Program::from_code("fuzz", body, CodeFormat::Bytecode);
    code(&sealed(body), CodeFormat::Bytecode);
}

pub fn sealed(body: &[u8]) -> Vec<u8> {
    let (length, sum) = (body.len() as u64, crc32fast::hash(body));
    [b"\x89MXB\x01\0\0\0", &length.to_le_bytes()[..], &sum.to_le_bytes(), body].concat()
}

/// Clauses are either a program or rewrite rules.
pub fn prolog(bytes: &[u8]) {
    if !bytes.windows(5).any(|word| word == b"rule(") {
        return code(bytes, CodeFormat::Prolog);
    }
    let text = "input matrix A[3, 3]; input scalar s; output y = exp(log(s)) * A' * A + abs(A) .^ 2 / s;";
    let program = Program::from_text("fuzz", text, Notation::MatrixLang).unwrap();
    let extend =
        |mut program: Program| program.add_rules("rules", &String::from_utf8_lossy(bytes)).map(|()| program);
    finish(extend(program), bytes);
}

fn finish(program: Result<Program, Error>, bytes: &[u8]) {
    if let Err(error) = program.and_then(|program| compile(&program, bytes)) {
        assert!(error.to_string().contains("error"));
    }
}

/// The bytes choose one way through the compiler, since trying all would be slow.
fn compile(program: &Program, bytes: &[u8]) -> Result<(), Error> {
    let mut sizes = Inputs::new();
    program.dimensions().for_each(|name| sizes.set_size(name, OPEN_SIZE));
    let usual = Options { engine: Engine::Vm, threads: Some(1), ..Options::default() };
    let plan = |options| Ok::<_, Error>(program.sketch(&sizes)?.optimize(&options));
    match BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes) % 3 {
        0 => _ = black_box(program.export_c("fuzz", &sizes, &usual)?),
        1 => {
            let plan = plan(usual)?;
            black_box((plan.explain(), run(&plan)));
        }
        _ => {
            if let Some(written) = run(&plan(Options { passes: Passes::NONE, ..usual })?)
                && let Some(strict) = run(&plan(Options { strict: true, ..usual })?)
            {
                assert_eq!(strict, written, "--strict changed the results");
            }
        }
    }
    Ok(())
}

/// All that a short run prints and gives, unless it fails.
fn run(plan: &Plan) -> Option<String> {
    if plan.largest_value_bytes() > LARGEST_VALUE_BYTES {
        return None;
    }
    let (executable, mut printed, interrupt) = (plan.compile().ok()?, Vec::new(), &AtomicBool::new(false));
    let outputs = std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            _ = ended.recv_timeout(LONGEST_RUN);
            interrupt.store(true, Ordering::Relaxed);
        });
        executable.run_until(&Inputs::new(), &mut printed, interrupt)
    });
    outputs.ok()?.iter().try_for_each(|output| output.print(&mut printed)).ok()?;
    Some(String::from_utf8_lossy(&printed).into_owned())
}

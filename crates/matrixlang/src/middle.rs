//! The ways into and out of the middle of the compiler: assembly, bytecode, Prolog clauses and rules.

use crate::error::{Origin, reason};
use crate::parsed::read_source;
use crate::stack::{Deep, with_deep_stack};
use crate::{Error, Notation, Order, Plan, Program};
use ir::ops::Arrange;
use ir::prolog::Clauses;
use ir::spelling::Outcome;
use ir::{Builder, Comparison, Element, Op, Trap};
use std::io::Read;
use std::path::{Path, PathBuf};
use syntax::{FileId, Sources};

/// A notation for the IR itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeFormat {
    /// RRVM assembly.
    Assembly,
    Bytecode,
    Prolog,
}

impl CodeFormat {
    /// By the extension: `.rr`, `.mxb` or `.pl`.
    pub fn of(path: &Path) -> Option<CodeFormat> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "rr" => Some(CodeFormat::Assembly),
            "mxb" => Some(CodeFormat::Bytecode),
            "pl" => Some(CodeFormat::Prolog),
            _ => None,
        }
    }

    /// Fails if the file's name says that it is in one of these notations, which the `tool` does not take.
    pub fn refuse(path: &Path, tool: &str) -> Result<(), Error> {
        let kind = match CodeFormat::of(path) {
            None => return Ok(()),
            Some(CodeFormat::Assembly) => "RRVM assembly",
            Some(CodeFormat::Bytecode) => "bytecode",
            Some(CodeFormat::Prolog) => "Prolog",
        };
        Err(Error::data(format!("'{}' is {kind}, and {tool} takes only MatrixLang and BAGL", path.display())))
    }
}

/// What a program has from outside the compiler.
#[derive(Clone, Default)]
pub(crate) struct Extensions {
    /// Whether its IR was read, rather than lowered from a checked text.
    pub is_foreign: bool,
    pub rules: optimize::Rules,
    pub passes: Vec<PathBuf>,
}

/// Twice the largest source file, which bytecode holds.
const MAX_BYTECODE_BYTES: u64 = 512 << 20;

fn origin_of(name: &str, text: &str) -> Origin {
    let mut sources = Sources::default();
    sources.add(name, text);
    Origin { sources, notation: Notation::MatrixLang }
}

impl Program {
    pub(crate) fn load_code(path: &Path, format: CodeFormat) -> Result<Program, Error> {
        let (name, mut bytes) = (path.to_string_lossy(), Vec::new());
        if format != CodeFormat::Bytecode {
            return Program::from_code(&name, read_source(path).map_err(Error::data)?.as_bytes(), format);
        }
        let read =
            std::fs::File::open(path).and_then(|file| file.take(MAX_BYTECODE_BYTES).read_to_end(&mut bytes));
        read.map_err(|error| Error::data(format!("cannot read '{name}': {}", reason(&error))))?;
        Program::from_code(&name, &bytes, format)
    }

    /// Verifies the contents of a file, which messages call `name`.
    pub fn from_code(name: &str, contents: &[u8], format: CodeFormat) -> Result<Program, Error> {
        with_deep_stack(|| {
            if format == CodeFormat::Bytecode {
                let vm::Saved { sources, notation, program } = vm::load(contents)
                    .map_err(|cause| Error::data(format!("cannot load '{name}': {cause}")))?;
                return Program::foreign(Origin { sources, notation }, program);
            } else if contents.len() > syntax::MAX_FILE_BYTES {
                return Err(Error::data(format!("cannot load '{name}': it is larger than 256 MiB")));
            }
            let origin = origin_of(name, &String::from_utf8_lossy(contents));
            let program = match (format, origin.sources.text(FileId(0))) {
                (CodeFormat::Assembly, text) => vm::assemble(text, FileId(0)),
                (_, text) => ir::prolog::read(text, FileId(0), None),
            };
            Program::foreign(origin, program)
        })
    }

    fn foreign(origin: Origin, program: Outcome<ir::Program>) -> Result<Program, Error> {
        let mut ir = Deep::new(program.map_err(|error| origin.error(*error))?);
        optimize::drop_unused_results(&mut ir);
        let extensions = Extensions { is_foreign: true, ..Extensions::default() };
        Ok(Program { warnings: origin.report(Vec::new()), origin, ir, extensions })
    }

    /// The contents of an `.mxb` file: the program before any size is bound. They are sure to load.
    pub fn bytecode(&self) -> Result<Vec<u8>, Error> {
        let bytes = with_deep_stack(|| vm::save(&self.ir, &self.origin.sources, self.origin.notation));
        Program::from_code("the bytecode", &bytes, CodeFormat::Bytecode).map(|_| bytes)
    }

    /// Clauses with the sizes still open.
    pub fn prolog(&self) -> String {
        with_deep_stack(|| Clauses::of(&self.ir).to_string())
    }

    /// Adds rewrite rules, after trying each on random values. Messages call the text `name`.
    pub fn add_rules(&mut self, name: &str, text: &str) -> Result<(), Error> {
        let origin = origin_of(name, text);
        with_deep_stack(|| self.extensions.rules.add(origin.sources.text(FileId(0)), FileId(0)))
            .map_err(|error| origin.error(*error))
    }

    pub fn load_rules(&mut self, path: &Path) -> Result<(), Error> {
        self.add_rules(&path.to_string_lossy(), &read_source(path).map_err(Error::data)?)
    }

    /// Has SWI-Prolog run this file's `pass//1` whenever sizes are bound, after the passes added before.
    #[cfg(not(target_family = "wasm"))]
    pub fn add_pass(&mut self, path: impl Into<PathBuf>) {
        self.extensions.passes.push(path.into());
    }
}

impl Plan {
    /// RRVM assembly that runs as an `.rr` file.
    pub fn assembly(&self) -> String {
        with_deep_stack(|| vm::listing(&self.standalone()))
    }

    /// Clauses that run as a `.pl` file.
    pub fn prolog(&self) -> String {
        with_deep_stack(|| Clauses::of(&self.standalone()).to_string())
    }

    /// The IR with what the interface knows written into it, so that it takes the data that the program took.
    fn standalone(&self) -> ir::Program {
        let (mut program, parameters) = (ir::Program::clone(&self.ir), &self.interface.parameters);
        let is_turned = |position: usize| parameters[position].order == Some(Order::ColumnMajor);
        let (mut inputs, mut positions) = (Vec::new(), Vec::new());
        for (position, mut input) in std::mem::take(&mut program.inputs).into_iter().enumerate() {
            input.ty.shape = input.ty.shape.transposed_if(is_turned(position));
            positions.push(inputs.len());
            inputs.extend(parameters[position].order.map(|_| input));
        }
        let main = &mut program.functions[ir::Program::MAIN];
        let mut builder = Builder::new(std::mem::take(&mut main.values));
        builder.rewrite(&mut main.region, &mut |builder, mut instr| {
            if let Op::Input(position) = instr.op {
                instr.op = Op::Input(positions[position]);
                if is_turned(position) {
                    let declared = builder.typed(instr.op, &[], inputs[positions[position]].ty.clone());
                    (instr.op, instr.args) = (Arrange::Transpose.into(), [declared][..].into());
                }
            }
            builder.push(instr);
        });
        for (size, value) in &self.interface.constants {
            builder.span = size.span;
            let values = [
                builder.typed(Op::Size(size.symbol.clone().into()), &[], ir::Type::scalar(Element::Int)),
                builder.int(*value),
            ];
            let is_same = builder.apply(Op::Compare(Comparison::Equal), &values);
            builder.effect(
                Op::Check(Trap::Message(
                    format!("this code was compiled for {} = {value}", size.symbol.name).into(),
                )),
                &[is_same],
            );
            program.sizes.push(ir::Size { default: Some((*value).into()), ..size.clone() });
        }
        main.region.body.splice(..0, builder.take());
        (main.values, program.inputs) = (builder.values, inputs);
        program
    }
}

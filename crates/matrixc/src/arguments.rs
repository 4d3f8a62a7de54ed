//! The grammar of the command line. The comments here are its `--help`.

use clap::error::{ContextKind, ErrorKind};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use matrixlang::files::Format;
use matrixlang::{Checks, Engine, Error, Options, Passes, Program};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const ABOUT: &str = "\
The MatrixLang compiler: checks shapes, plans matrix formulas and runs them as native code.

With a FILE and no command it shows the compiler's stages: the one that a flag names,
or all of them under headings. With no arguments it starts the REPL.";

const EXAMPLES: &str = "\
Examples:
  matrixc run ridge.mx --in X=X.npy --in y=y.npy --in lambda=0.1 --out w=w.npy
  matrixc ridge.mx --explain --size m=2500 --size n=500
  matrixc bench ridge.mx --in all.npz

Exit status: 0, 1 for an error in the program, its data or its run, 2 for wrong usage.";

#[derive(Parser)]
#[command(version, about = ABOUT, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// A program: BAGL (.bagl), assembly (.rr), bytecode (.mxb), Prolog clauses (.pl), or else MatrixLang
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub stages: StageFlags,
    #[command(flatten)]
    pub setup: Setup,
    #[command(flatten)]
    pub results: Results,
}

impl Arguments {
    /// A mistyped command is taken for a FILE, and clap then calls the real file a subcommand.
    pub fn from_command_line() -> Arguments {
        Arguments::try_parse().unwrap_or_else(|error| match error.get(ContextKind::InvalidSubcommand) {
            Some(word) if error.kind() == ErrorKind::ArgumentConflict => {
                let mut command = Arguments::command();
                let names: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
                let message = format!(
                    "unexpected argument '{word}': give one FILE, or start with one of {}",
                    names.join(", ")
                );
                command.error(ErrorKind::UnknownArgument, message).exit()
            }
            _ => error.exit(),
        })
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a program and run it
    Run {
        /// A program: BAGL (.bagl), assembly (.rr), bytecode (.mxb), Prolog clauses (.pl), or else MatrixLang
        file: PathBuf,
        #[command(flatten)]
        setup: Setup,
        #[command(flatten)]
        results: Results,
    },
    /// Report errors and warnings without running
    Check {
        /// The programs
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Time compiling, about a second of runs, and each source line
    Bench {
        /// The program
        file: PathBuf,
        /// Print {"compile_seconds": s, "run_seconds": [s, ...]} instead of the tables
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        setup: Setup,
    },
    /// Save a program as bytecode, or export it at bound sizes as one C99 file and its header
    Build {
        /// The program
        file: PathBuf,
        /// The .mxb file to write, or the .c file, whose header goes beside it
        #[arg(short, long = "output", value_name = "FILE", value_parser = built_file)]
        output: PathBuf,
        #[command(flatten)]
        setup: Setup,
    },
    /// Evaluate entries one at a time, keeping their bindings
    Repl {
        /// Read BAGL instead of MatrixLang
        #[arg(long)]
        bagl: bool,
        #[command(flatten)]
        setup: Setup,
    },
    /// Lay out programs in the standard style, in place
    Fmt {
        /// The programs
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Change nothing, and fail if a file would change
        #[arg(long)]
        check: bool,
    },
    /// Serve an editor by the Language Server Protocol, on standard input and output
    Lsp {
        /// Changes nothing; some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a script that completes matrixc's arguments in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Stages")]
#[group(requires = "file")]
pub struct StageFlags {
    /// Each token with its kind and position
    #[arg(long)]
    pub tokens: bool,
    /// The syntax tree with inferred shapes
    #[arg(long)]
    pub ast: bool,
    /// Each name with its type, rows and columns
    #[arg(long)]
    pub symbols: bool,
    /// Diagnostics, and whether the program is accepted
    #[arg(long)]
    pub check: bool,
    /// The IR as three-address code
    #[arg(long)]
    pub tac: bool,
    /// Each name's range, resolution and structure
    #[arg(long)]
    pub ranges: bool,
    /// The three-address code after optimization
    #[arg(long)]
    pub optimize: bool,
    /// The same as Prolog clauses, which run as a .pl file
    #[arg(long)]
    pub prolog: bool,
    /// Each rewrite at its line: what changed, why, and what it saved
    #[arg(long)]
    pub explain: bool,
    /// Counts of rewrites and instructions for each pass
    #[arg(long)]
    pub report: bool,
    /// Scalar operations before and after optimization
    #[arg(long)]
    pub cost: bool,
    /// Write the dataflow graph, before and after optimization, as .svg or .dot
    #[arg(long, value_name = "OUT", value_parser = graph_file)]
    pub graph: Option<PathBuf>,
    /// The stack code, which runs as an .rr file
    #[arg(long)]
    pub target: bool,
    /// The run
    #[arg(long)]
    pub run: bool,
    /// The run on the stack machine, with the stack after each instruction
    #[arg(long)]
    pub trace: bool,
    /// Counts and times across all phases
    #[arg(long)]
    pub stats: bool,
    /// Tokens and the syntax verdict
    #[arg(long)]
    pub phase1: bool,
    /// Everything through three-address code
    #[arg(long)]
    pub phase2: bool,
    /// Everything through the run
    #[arg(long)]
    pub phase3: bool,
}

/// What a program is compiled for, and how.
#[derive(Args)]
pub struct Setup {
    /// An input: a number, a data file, FILE.csv:COLUMN,... or FILE.npz:key. Alone, FILE.npz binds its arrays by name
    #[arg(long = "in", value_name = "NAME=VALUE", value_parser = named_or_archive, help_heading = "Data")]
    pub inputs: Vec<Named>,
    /// Bind a dimension without data
    #[arg(long = "size", value_name = "NAME=N", value_parser = named_size, help_heading = "Data")]
    pub sizes: Vec<(String, usize)>,
    /// Where the program runs
    #[arg(long, value_enum, default_value = "native", help_heading = "Compiling")]
    engine: EngineName,
    /// Use at most N threads [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Compiling")]
    threads: Option<NonZeroUsize>,
    /// Generate code with vectors of at most N bits, though never under 128 [default: the machine's widest]
    #[arg(long, value_name = "N", help_heading = "Compiling")]
    vector_bits: Option<usize>,
    /// Evaluate the text in its written order
    #[arg(long, conflicts_with = "PassFlags", help_heading = "Compiling")]
    no_optimize: bool,
    /// Make only the rewrites that keep every bit of the result
    #[arg(long, help_heading = "Compiling")]
    strict: bool,
    /// Check every inferred range against the values as the program runs
    #[arg(long, help_heading = "Compiling")]
    debug: bool,
    /// Take assertbounds and assertresolution on trust, without their checks
    #[arg(long, conflicts_with = "debug", help_heading = "Compiling")]
    trust_bounds: bool,
    /// Also apply the rewrite rules of a Prolog file
    #[arg(long, value_name = "FILE.pl", help_heading = "Compiling")]
    rules: Vec<PathBuf>,
    /// Run a Prolog pass over the program before it is optimized. Needs SWI-Prolog
    #[arg(long = "pass", value_name = "FILE.pl", help_heading = "Compiling")]
    prolog_passes: Vec<PathBuf>,
    #[command(flatten)]
    passes: PassFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum EngineName {
    Native,
    Vm,
}

#[derive(Args)]
#[command(next_help_heading = "Optimizing with only the named passes")]
struct PassFlags {
    /// Constant folding and algebra
    #[arg(long)]
    opt_algebraic: bool,
    /// Common subexpressions
    #[arg(long)]
    opt_cse: bool,
    /// Copy propagation
    #[arg(long)]
    opt_copyprop: bool,
    /// Dead code
    #[arg(long)]
    opt_dce: bool,
    /// The planning of matrix chains
    #[arg(long)]
    opt_chain: bool,
}

/// Where the outputs go.
#[derive(Args)]
#[command(next_help_heading = "Data")]
#[group(requires = "file")]
pub struct Results {
    /// Write an output to a .npy, .csv, .tsv, .txt or .mtx file. Alone, FILE.npz takes them all
    #[arg(long = "out", value_name = "NAME=FILE", value_parser = named_or_archive)]
    pub files: Vec<Named>,
    /// Print the outputs as one JSON object; `print` then writes to standard error
    #[arg(long)]
    pub json: bool,
}

impl Setup {
    pub fn has_extensions(&self) -> bool {
        !self.rules.is_empty() || !self.prolog_passes.is_empty()
    }

    /// Gives a program the user's rules and passes.
    pub fn extend(&self, mut program: Program) -> Result<Program, Error> {
        self.rules.iter().try_for_each(|path| program.load_rules(path))?;
        self.prolog_passes.iter().for_each(|path| program.add_pass(path));
        Ok(program)
    }

    /// The passes that `--opt-` flags name, if there are any.
    pub fn chosen_passes(&self) -> Option<Passes> {
        let PassFlags {
            opt_algebraic: algebraic,
            opt_cse: cse,
            opt_copyprop: copyprop,
            opt_dce: dce,
            opt_chain: chain,
        } = self.passes;
        Some(Passes { algebraic, cse, copyprop, dce, chain }).filter(|passes| *passes != Passes::NONE)
    }

    pub fn options(&self) -> Options {
        Options {
            engine: match self.engine {
                EngineName::Native => Engine::Native,
                EngineName::Vm => Engine::Vm,
            },
            passes: self.chosen_passes().unwrap_or(if self.no_optimize { Passes::NONE } else { Passes::ALL }),
            strict: self.strict,
            checks: match (self.debug, self.trust_bounds) {
                (true, _) => Checks::Debug,
                (_, true) => Checks::TrustBounds,
                _ => Checks::Declared,
            },
            threads: self.threads.map(usize::from),
            vector_bits: self.vector_bits,
            profile: false,
        }
    }
}

/// `NAME=VALUE`, or an archive that names its own arrays.
#[derive(Clone)]
pub struct Named {
    pub name: Option<String>,
    pub value: String,
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    text.split_once('=').filter(|(name, value)| is_name(name) && !value.is_empty())
}

fn named_or_archive(text: &str) -> Result<Named, &'static str> {
    match split_name(text) {
        Some((name, value)) => Ok(Named { name: Some(name.into()), value: value.into() }),
        None if Format::of(Path::new(text)) == Some(Format::Npz) => {
            Ok(Named { name: None, value: text.into() })
        }
        None => Err("only an .npz file can stand without a name; write a name, '=' and the value"),
    }
}

fn graph_file(text: &str) -> Result<PathBuf, &'static str> {
    let is_known =
        Path::new(text).extension().is_some_and(|extension| extension == "svg" || extension == "dot");
    if is_known { Ok(text.into()) } else { Err("the name must end in .svg or .dot") }
}

fn named_size(text: &str) -> Result<(String, usize), &'static str> {
    let size = split_name(text).and_then(|(name, value)| Some((name.to_owned(), value.parse().ok()?)));
    size.ok_or("write a dimension's name, '=' and a whole number, such as n=100")
}

fn built_file(text: &str) -> Result<PathBuf, &'static str> {
    let is_known =
        Path::new(text).extension().is_some_and(|extension| extension == "c" || extension == "mxb");
    if is_known { Ok(text.into()) } else { Err("the name must end in .c or .mxb") }
}

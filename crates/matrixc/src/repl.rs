//! The REPL's terminal: prompts, line editing, history, completion and Ctrl-C.

use crate::arguments::Setup;
use crate::console::{Console, Failure};
use crate::inputs;
use matrixlang::{Error, Notation, Phase, Session};
use rustyline::completion::{Completer, FilenameCompleter};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Context, Editor};
use std::io::{self, BufRead, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

const HELP: &str = "\
:type EXPR      (:t) show an expression's type without evaluating it
:explain ENTRY  (:e) show how an entry would be optimized, without running it
:load FILE      (:l) run a file and keep its bindings
:help           (:h) show this list
:quit           (:q) leave, as Ctrl-D does
An unfinished entry continues on the next line. Ctrl-C drops it, or stops one that is running.";

const COMMANDS: [&str; 5] = [":type", ":explain", ":load", ":help", ":quit"];

static INTERRUPT: AtomicBool = AtomicBool::new(false);

pub fn converse(notation: Notation, setup: &Setup, console: &mut Console) -> Result<(), Failure> {
    if setup.has_extensions() {
        return Err(matrixlang::Error::data("--rules and --pass need a program in a file").into());
    }
    let mut session = Session::new(notation, inputs::gather(None, setup)?, setup.options());
    let mut reader = Reader::new(notation);
    // The editor installs a handler of its own, which this one must replace.
    ctrlc::set_handler(|| INTERRUPT.store(true, Ordering::Relaxed)).map_err(io::Error::other)?;
    match notation {
        Notation::Bagl => {
            writeln!(console, "Bagl REPL v0.1\nType :quit to exit, :type <expr> to show type\n")?
        }
        Notation::MatrixLang => {
            writeln!(
                console,
                "MatrixLang {}\nType :help for the commands, :quit to exit\n",
                env!("CARGO_PKG_VERSION")
            )?;
        }
    }
    while let Some(entry) = reader.entry(&session, console)? {
        INTERRUPT.store(false, Ordering::Relaxed);
        let (command, argument) = split_command(&entry);
        match respond(&mut session, command, argument, console) {
            _ if command == ":quit" => break,
            Err(Failure::Program(error))
                if notation == Notation::Bagl && error.list()[0].phase == Phase::Runtime =>
            {
                writeln!(console, "Runtime error: {}", error.list()[0].message)?;
            }
            Err(Failure::Program(error)) => console.report(&error),
            outcome => outcome?,
        }
    }
    Ok(())
}

/// A command's full name and its argument. Plain code has the empty command.
fn split_command(entry: &str) -> (&str, &str) {
    let text = entry.trim();
    if !text.starts_with(':') {
        return ("", entry);
    }
    let (word, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let command = COMMANDS.into_iter().find(|command| word.len() > 1 && command.starts_with(word));
    (command.unwrap_or(word), argument.trim())
}

fn respond(
    session: &mut Session,
    command: &str,
    argument: &str,
    console: &mut Console,
) -> Result<(), Failure> {
    match command {
        "" => session.evaluate(argument, console, &INTERRUPT)?,
        ":quit" => {}
        ":help" => writeln!(console, "{HELP}")?,
        ":type" | ":explain" | ":load" if argument.is_empty() => {
            console.remark(&format!("error: {command} needs an argument; see :help\n"));
        }
        ":type" => writeln!(console, ": {}", session.type_of(argument)?)?,
        ":explain" => write!(console, "{}", session.explain(argument)?)?,
        ":load" => session.load(Path::new(argument.trim_matches('"')), console, &INTERRUPT)?,
        _ => console.remark(&format!("error: there is no command {command}; see :help\n")),
    }
    Ok(())
}

enum Line {
    Text(String),
    Dropped,
    End,
}

struct Reader {
    /// Only a terminal has line editing and a history.
    editor: Option<Editor<Words, FileHistory>>,
    history: Option<PathBuf>,
}

impl Reader {
    fn new(notation: Notation) -> Reader {
        let name = if notation == Notation::Bagl { ".matrixc_bagl_history" } else { ".matrixc_history" };
        let history = std::env::home_dir().map(|home| home.join(name));
        let config = Config::builder().completion_type(CompletionType::List).max_history_size(1000);
        let config = config.ok().filter(|_| io::stdin().is_terminal());
        let mut editor = config.and_then(|config| Editor::with_config(config.build()).ok());
        if let (Some(editor), Some(history)) = (&mut editor, &history) {
            // The first session has none to load.
            _ = editor.load_history(history);
        }
        Reader { editor, history }
    }

    /// Reads lines until they make a whole entry. At the end of the input, an unfinished one is given as it is.
    fn entry(&mut self, session: &Session, console: &mut Console) -> Result<Option<String>, Failure> {
        if let Some(editor) = &mut self.editor {
            editor.set_helper(Some(Words(session.vocabulary())));
        }
        let mut entry = String::new();
        loop {
            match self.line(if entry.is_empty() { "> " } else { ". " }, console)? {
                Line::End => return Ok(Some(entry).filter(|entry| !entry.is_empty())),
                Line::Dropped => entry.clear(),
                Line::Text(line) if entry.is_empty() && line.trim().is_empty() => {}
                // No code has such a line, so it also leaves an unfinished entry.
                Line::Text(line) if COMMANDS.contains(&split_command(&line).0) => {
                    return Ok(Some(self.recorded(line)));
                }
                Line::Text(line) => {
                    entry += &line;
                    if entry.trim_start().starts_with(':') || !session.is_incomplete(&entry) {
                        return Ok(Some(self.recorded(entry)));
                    }
                    entry.push('\n');
                }
            }
        }
    }

    fn recorded(&mut self, entry: String) -> String {
        if let Some(editor) = &mut self.editor {
            // A history that cannot be saved is no reason to stop.
            _ = editor.add_history_entry(&entry);
            _ = self.history.as_ref().map(|history| editor.append_history(history));
        }
        entry
    }

    fn line(&mut self, prompt: &str, console: &mut Console) -> Result<Line, Failure> {
        let unreadable =
            |error: &dyn std::fmt::Display| Error::data(format!("cannot read the entry: {error}")).into();
        let Some(editor) = &mut self.editor else {
            write!(console, "{prompt}").and_then(|()| console.flush())?;
            let mut bytes = Vec::new();
            return match io::stdin().lock().read_until(b'\n', &mut bytes) {
                Ok(0) => Ok(Line::End),
                Ok(_) => {
                    Ok(Line::Text(String::from_utf8_lossy(&bytes).trim_end_matches(['\n', '\r']).into()))
                }
                Err(error) => Err(unreadable(&error)),
            };
        };
        console.flush()?;
        match editor.readline(prompt) {
            Ok(line) => Ok(Line::Text(line)),
            Err(ReadlineError::Eof) => Ok(Line::End),
            Err(ReadlineError::Interrupted) => Ok(Line::Dropped),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => Ok(Line::Dropped),
            Err(error) => Err(unreadable(&error)),
        }
    }
}

/// Completes commands, these words, and the paths of `:load`.
struct Words(Vec<String>);

impl Completer for Words {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let typed = &line[..cursor];
        let stem = typed.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
        if stem == ":" {
            return Ok((
                0,
                COMMANDS.into_iter().filter(|command| command.starts_with(typed)).map(String::from).collect(),
            ));
        } else if split_command(typed).0 == ":load" {
            let (start, paths) = FilenameCompleter::new().complete_path(line, cursor)?;
            return Ok((start, paths.into_iter().map(|path| path.replacement).collect()));
        }
        Ok((
            stem.len(),
            self.0.iter().filter(|word| word.starts_with(&typed[stem.len()..])).cloned().collect(),
        ))
    }
}

impl rustyline::Helper for Words {}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::hint::Hinter for Words {
    type Hint = String;
}

//! The ways in: a file's text to its tokens, its statements, or the parser's steps.
//!
//! Broken input still yields the statements that were whole. Trees and BAGL's parser go as deep
//! as [`MAX_DEPTH`](crate::MAX_DEPTH), so call these on a large stack.

use crate::scanner::{Scanner, UNTERMINATED_COMMENT};
use crate::token::Kind;
use crate::{Ast, Diagnostic, FileId, Notation, ParseStep, Sources, Span, Stmt, Token, bagl, matrixlang};

/// The file's statements, whose expressions are added to `ast`, and its errors.
pub fn parse(
    ast: &mut Ast,
    sources: &Sources,
    file: FileId,
    notation: Notation,
) -> (Vec<Stmt>, Vec<Diagnostic>) {
    let scanner = Scanner::new(sources.text(file), file, notation);
    match notation {
        Notation::MatrixLang => matrixlang::parse(ast, scanner, |_| {}),
        Notation::Bagl => bagl::parse(ast, scanner, false),
    }
}

/// BAGL as its REPL takes it: a `let` or `letrec` without `in` is a [`StmtKind::Let`](crate::StmtKind::Let).
pub fn parse_bagl_line(ast: &mut Ast, sources: &Sources, file: FileId) -> (Vec<Stmt>, Vec<Diagnostic>) {
    bagl::parse(ast, Scanner::new(sources.text(file), file, Notation::Bagl), true)
}

/// Every move that the parser makes on a MatrixLang file, and the errors that it finds.
pub fn parse_steps(sources: &Sources, file: FileId) -> (Vec<ParseStep>, Vec<Diagnostic>) {
    let mut steps = Vec::new();
    let scanner = Scanner::new(sources.text(file), file, Notation::MatrixLang);
    let (_, diagnostics) = matrixlang::parse(&mut Ast::default(), scanner, |step| steps.push(step));
    (steps, diagnostics)
}

/// Whether a REPL should read another line: the text is right so far, but stops too early.
/// A statement that lacks only its `;` is complete, and so is a BAGL `let` without `in`.
pub fn is_incomplete(text: &str, notation: Notation) -> bool {
    let ending = match notation {
        Notation::MatrixLang => "\n;",
        Notation::Bagl => "",
    };
    let mut sources = Sources::default();
    let file = sources.add("", text.to_owned() + ending);
    let (_, errors) = match notation {
        Notation::MatrixLang => parse(&mut Ast::default(), &sources, file, notation),
        Notation::Bagl => parse_bagl_line(&mut Ast::default(), &sources, file),
    };
    let written = sources.text(file).len() - ending.len();
    // The end of the file is the only token with no text.
    let is_past_the_text = |span: Span| span.start == span.end || span.start as usize >= written;
    errors.first().is_some_and(|error| {
        error.span.is_some_and(is_past_the_text) || error.message == UNTERMINATED_COMMENT
    })
}

/// The file's tokens and its lexical errors. Comments, white space and faulty text are left out.
pub fn tokens(sources: &Sources, file: FileId, notation: Notation) -> (Vec<Token>, Vec<Diagnostic>) {
    let mut scanner = Scanner::new(sources.text(file), file, notation);
    let tokens = std::iter::repeat_with(|| scanner.next_token())
        .take_while(|token| token.kind != Kind::End)
        .filter(|token| !token.kind.is_fault())
        .map(Token::from)
        .collect();
    (tokens, scanner.finish())
}

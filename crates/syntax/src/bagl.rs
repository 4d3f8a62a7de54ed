//! The parser of BAGL: recursive descent onto the tree that MatrixLang uses.
//!
//! Built-ins become calls to a name, `reshape(e, [2, 3])` becomes `reshape(e, 2, 3)`, a dimension
//! `'n` is the name `'n`, and each application passes one argument. After an error, parsing
//! resumes after the next `;`.

use crate::ast::*;
use crate::limits::{MAX_DEPTH, too_deep};
use crate::scanner::Scanner;
use crate::token::{Kind, Lexeme};
use crate::{Diagnostic, Phase, Span};

/// BAGL's `int` has 63 bits.
const MAX_INT: u64 = (1 << 62) - 1;

/// The error has been reported.
struct Failed;
type Parsed<T> = Result<T, Failed>;

struct Parser<'a> {
    ast: &'a mut Ast,
    scanner: Scanner<'a>,
    next: Lexeme,
    previous: Span,
    /// How many calls of `nested` are in progress.
    depth: usize,
    /// The height of each expression made so far. Loops build trees deeper than the recursion goes.
    heights: Vec<usize>,
    first_expression: usize,
}

/// A `let` or `letrec` up to its `in`.
struct Binding {
    name: Name,
    annotation: Option<TypeExpr>,
    value: ExprId,
}

/// With `open_bindings`, an outermost `let` may lack its `in`, as in the REPL.
pub(crate) fn parse<'a>(
    ast: &'a mut Ast,
    mut scanner: Scanner<'a>,
    open_bindings: bool,
) -> (Vec<Stmt>, Vec<Diagnostic>) {
    let next = scanner.next_token();
    let first_expression = ast.expression_count();
    let mut parser =
        Parser { ast, scanner, next, previous: next.span, depth: 0, heights: Vec::new(), first_expression };
    let mut statements = Vec::new();
    while !parser.at(Kind::End) {
        let start = parser.next.span;
        match parser.statement(open_bindings) {
            Ok(kind) => statements.push(Stmt { kind, span: parser.since(start) }),
            Err(Failed) => {
                while !parser.at(Kind::Semicolon) && !parser.at(Kind::End) {
                    parser.advance();
                }
            }
        }
        parser.eat(Kind::Semicolon);
    }
    (statements, parser.scanner.finish())
}

/// How tightly a binary operator binds. All of them group to the left.
fn precedence(kind: Kind) -> Option<u8> {
    Some(match kind {
        Kind::Or => 1,
        Kind::And => 2,
        Kind::Equal | Kind::NotEqual => 3,
        Kind::Less | Kind::LessEqual | Kind::Greater | Kind::GreaterEqual => 4,
        Kind::Plus | Kind::Minus => 5,
        Kind::Star | Kind::Slash => 6,
        _ => return None,
    })
}

fn starts_argument(kind: Kind) -> bool {
    use Kind::{False, Identifier, LeftBracket, LeftParen, Number, StringLiteral, True};
    matches!(kind, Number | StringLiteral | True | False | Identifier | LeftParen | LeftBracket)
}

impl Parser<'_> {
    fn statement(&mut self, open_bindings: bool) -> Parsed<StmtKind> {
        if !(open_bindings && matches!(self.next.kind, Kind::Let | Kind::Letrec)) {
            return self.expression().map(StmtKind::Expr);
        }
        let start = self.next.span;
        let binding = self.binding()?;
        if self.at(Kind::End) || self.at(Kind::Semicolon) {
            let Binding { name, annotation, value } = binding;
            return Ok(StmtKind::Let { pattern: Pattern::Name(name), annotation, value });
        }
        self.let_body(binding, start).map(StmtKind::Expr)
    }

    fn expression(&mut self) -> Parsed<ExprId> {
        self.nested(|parser| match parser.next.kind {
            Kind::Let | Kind::Letrec => {
                let start = parser.next.span;
                let binding = parser.binding()?;
                parser.let_body(binding, start)
            }
            Kind::Fn => parser.lambda(),
            Kind::If => parser.conditional(),
            _ => parser.binary(0),
        })
    }

    fn binding(&mut self) -> Parsed<Binding> {
        let is_recursive = self.advance().kind == Kind::Letrec;
        let name = self.name()?;
        let annotation = if self.eat(Kind::Colon) { Some(self.full_type()?) } else { None };
        self.expect(Kind::Assign)?;
        let value = self.expression()?;
        if is_recursive {
            match self.ast.get_mut(value) {
                Expr { kind: ExprKind::Lambda(function), .. } => function.name = Some(name.clone()),
                Expr { span, .. } => self.scanner.report(
                    Diagnostic::error(Phase::Syntax, *span, "the value of a letrec must be a function")
                        .help("write `letrec f = fn x -> ...`, or use `let`"),
                ),
            }
        }
        Ok(Binding { name, annotation, value })
    }

    fn let_body(&mut self, Binding { name, annotation, value }: Binding, start: Span) -> Parsed<ExprId> {
        self.expect(Kind::In)?;
        let body = self.expression()?;
        self.add(ExprKind::Let { name, annotation, value, body }, start)
    }

    fn lambda(&mut self) -> Parsed<ExprId> {
        let start = self.advance().span;
        let name = self.name()?;
        let annotation = if self.eat(Kind::Colon) { Some(self.simple_type()?) } else { None };
        self.expect(Kind::Arrow)?;
        let body = Body::Expr(self.expression()?);
        let parameters = vec![Parameter { name, annotation, facts: Facts::default() }];
        let function = Function { name: None, parameters, result: None, body, span: self.since(start) };
        self.add(ExprKind::Lambda(Box::new(function)), start)
    }

    fn conditional(&mut self) -> Parsed<ExprId> {
        let start = self.advance().span;
        let condition = self.expression()?;
        self.expect(Kind::Then)?;
        let then = self.expression()?;
        self.expect(Kind::Else)?;
        let otherwise = self.expression()?;
        self.add(ExprKind::If { condition, then, otherwise }, start)
    }

    /// An operand, and every operator after it that binds more tightly than `outer`.
    fn binary(&mut self, outer: u8) -> Parsed<ExprId> {
        let start = self.next.span;
        let mut left = self.unary()?;
        while let Some((level, op)) = precedence(self.next.kind).zip(self.next.kind.binary_op())
            && level > outer
        {
            let op_span = self.advance().span;
            let right = self.nested(|parser| parser.binary(level))?;
            left = self.add(ExprKind::Binary { op, op_span, left, right }, start)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<ExprId> {
        let start = self.next.span;
        if matches!(self.next.kind, Kind::Minus | Kind::Not) {
            let op = if self.advance().kind == Kind::Minus { UnaryOp::Negate } else { UnaryOp::Not };
            let operand = self.nested(Self::unary)?;
            return self.add(ExprKind::Unary(op, operand), start);
        }
        let mut callee = if self.at(Kind::Builtin) { self.builtin_call()? } else { self.argument()? };
        while starts_argument(self.next.kind) {
            let arguments = vec![self.argument()?];
            callee = self.add(ExprKind::Call { callee, arguments }, start)?;
        }
        Ok(callee)
    }

    fn builtin_call(&mut self) -> Parsed<ExprId> {
        let start = self.advance().span;
        let builtin = self.scanner.text(start);
        let callee = self.add(ExprKind::Name(builtin.to_owned()), start)?;
        self.expect(Kind::LeftParen)?;
        let mut arguments = vec![self.expression()?];
        if builtin == "dot" {
            self.expect(Kind::Comma)?;
            arguments.push(self.expression()?);
        } else if builtin == "reshape" {
            self.expect(Kind::Comma)?;
            arguments.extend(self.shape()?);
        }
        self.expect(Kind::RightParen)?;
        self.add(ExprKind::Call { callee, arguments }, start)
    }

    fn argument(&mut self) -> Parsed<ExprId> {
        let start = self.next.span;
        let kind = match self.next.kind {
            Kind::Number => self.number(),
            Kind::StringLiteral => ExprKind::String(self.scanner.string(start)),
            Kind::True | Kind::False => ExprKind::Bool(self.at(Kind::True)),
            Kind::Identifier => ExprKind::Name(self.scanner.text(start).to_owned()),
            Kind::LeftBracket => return self.tensor(),
            Kind::LeftParen => {
                self.advance();
                let inner = self.expression()?;
                self.expect(Kind::RightParen)?;
                self.ast.get_mut(inner).span = self.since(start);
                return Ok(inner);
            }
            _ => return self.unexpected("an expression"),
        };
        self.advance();
        self.add(kind, start)
    }

    /// The value of the next token, which is a number.
    fn number(&mut self) -> ExprKind {
        let span = self.next.span;
        let number = self.scanner.number(span);
        let is_int = self.scanner.text(span).bytes().all(|byte| byte.is_ascii_digit());
        if is_int && !matches!(number, ExprKind::Whole(..=MAX_INT)) {
            let message = format!("integer literal out of range: the largest int is {MAX_INT}");
            self.scanner.report(Diagnostic::error(Phase::Lexical, span, message));
        }
        number
    }

    fn tensor(&mut self) -> Parsed<ExprId> {
        let start = self.next.span;
        let literal = if self.scanner.peek() == Kind::LeftBracket {
            let rows = self.bracketed(Self::row)?;
            self.add(ExprKind::Array(rows), start)?
        } else {
            self.row()?
        };
        if !self.eat(Kind::Colon) {
            return Ok(literal);
        }
        let shape_start = self.next.span;
        let kind = TypeKind::Array { rank: Rank::Tensor, element: None, dims: Some(self.shape()?) };
        self.add(ExprKind::Annotated(literal, TypeExpr { kind, span: self.since(shape_start) }), start)
    }

    fn row(&mut self) -> Parsed<ExprId> {
        let start = self.next.span;
        let entries = self.bracketed(Self::expression)?;
        // In the tree such an entry would look like a row, so the checker could not refuse it.
        if let Some(&inner) =
            entries.iter().find(|&&entry| matches!(self.ast[entry].kind, ExprKind::Array(_)))
        {
            self.scanner.report(
                Diagnostic::error(Phase::Semantic, self.ast[inner].span, "Cannot unify float with a tensor")
                    .help("a literal has one or two axes; `reshape` gives more"),
            );
        }
        self.add(ExprKind::Array(entries), start)
    }

    fn shape(&mut self) -> Parsed<Vec<ExprId>> {
        self.bracketed(|parser| {
            let span = parser.next.span;
            let text = parser.scanner.text(span);
            let dimension = match parser.next.kind {
                Kind::Number if text.bytes().all(|byte| byte.is_ascii_digit()) => parser.number(),
                Kind::TypeVariable => ExprKind::Name(text.to_owned()),
                _ => return parser.unexpected("a dimension, such as 3 or 'n"),
            };
            parser.advance();
            parser.add(dimension, span)
        })
    }

    /// `[item, item]`, with any number of items.
    fn bracketed(&mut self, item: fn(&mut Self) -> Parsed<ExprId>) -> Parsed<Vec<ExprId>> {
        self.expect(Kind::LeftBracket)?;
        let mut items = Vec::new();
        while !self.eat(Kind::RightBracket) {
            if !items.is_empty() && !self.eat(Kind::Comma) {
                return self.unexpected("',' or ']'");
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn full_type(&mut self) -> Parsed<TypeExpr> {
        self.nested(|parser| {
            let start = parser.next.span;
            let parameter = parser.simple_type()?;
            if !parser.eat(Kind::Arrow) {
                return Ok(parameter);
            }
            let kind = TypeKind::Function(Box::new(parameter), Box::new(parser.full_type()?));
            Ok(TypeExpr { kind, span: parser.since(start) })
        })
    }

    fn simple_type(&mut self) -> Parsed<TypeExpr> {
        let start = self.next.span;
        let scalar = |element| TypeKind::Array { rank: Rank::Scalar, element, dims: None };
        let kind = if self.eat(Kind::IntegerType) {
            scalar(Some(self.scanner.name(start)))
        } else if self.eat(Kind::Float) {
            scalar(None)
        } else if self.eat(Kind::Bool) {
            TypeKind::Bool
        } else if self.eat(Kind::String) {
            TypeKind::String
        } else if self.eat(Kind::TypeVariable) {
            TypeKind::Variable(self.scanner.name(start))
        } else if self.eat(Kind::LeftParen) {
            let inner = self.full_type()?;
            self.expect(Kind::RightParen)?;
            inner.kind
        } else if self.eat(Kind::Tensor) {
            self.tensor_type()?
        } else {
            return self.unexpected("a type");
        };
        Ok(TypeExpr { kind, span: self.since(start) })
    }

    /// What follows `tensor`. Every tensor holds floats, so a variable there can only mean `float`.
    fn tensor_type(&mut self) -> Parsed<TypeKind> {
        self.expect(Kind::Less)?;
        let written = self.full_type()?;
        self.expect(Kind::Greater)?;
        let element = match written.kind {
            TypeKind::Array { rank: Rank::Scalar, element, .. } => element,
            TypeKind::Variable(_) => None,
            _ => Some(self.scanner.name(written.span)),
        };
        Ok(TypeKind::Array { rank: Rank::Tensor, element, dims: Some(self.shape()?) })
    }

    fn name(&mut self) -> Parsed<Name> {
        let span = self.expect(Kind::Identifier)?;
        Ok(self.scanner.name(span))
    }

    /// Adds an expression that runs from `start` to the token just read.
    fn add(&mut self, kind: ExprKind, start: Span) -> Parsed<ExprId> {
        let span = self.since(start);
        let height_of = |child: ExprId| self.heights[child.0 as usize - self.first_expression];
        let height = 1 + kind.children().into_iter().map(height_of).max().unwrap_or(0);
        if height > MAX_DEPTH {
            self.scanner.give_up(too_deep(span));
            return Err(Failed);
        }
        self.heights.push(height);
        Ok(self.ast.add(kind, span))
    }

    /// Every cycle of calls passes through here, which bounds the stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            self.scanner.give_up(too_deep(self.next.span));
            return Err(Failed);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn since(&self, start: Span) -> Span {
        start.to(self.previous)
    }

    fn at(&self, kind: Kind) -> bool {
        self.next.kind == kind
    }

    fn advance(&mut self) -> Lexeme {
        self.previous = self.next.span;
        std::mem::replace(&mut self.next, self.scanner.next_token())
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, kind: Kind) -> Parsed<Span> {
        if self.at(kind) { Ok(self.advance().span) } else { self.unexpected(&kind.describe()) }
    }

    fn unexpected<T>(&mut self, expecting: &str) -> Parsed<T> {
        if !self.next.kind.is_fault() {
            let word = self.scanner.text(self.next.span);
            let help = match (self.next.kind, expecting) {
                (Kind::Let | Kind::Letrec | Kind::Fn | Kind::If, "an expression") => {
                    Some(format!("as an operand, `{word}` needs parentheses"))
                }
                (kind, "a name") if kind.is_keyword() => {
                    Some(format!("`{word}` is a reserved word, so it cannot be used as a name"))
                }
                (Kind::Identifier, "'->'" | "'='") => {
                    Some("a function has one parameter; more are written `fn x -> fn y -> ...`".to_owned())
                }
                (Kind::Builtin, _) => Some(format!("as an argument, `{word}(...)` needs parentheses")),
                _ => None,
            };
            self.scanner.report(Diagnostic { help, ..self.scanner.unexpected(self.next, expecting) });
        }
        Err(Failed)
    }
}

//! The syntax tree that both notations share.
//!
//! Expressions of every file in a program live in one arena, so an [`ExprId`] can key a side
//! table. Parentheses leave no node, but they widen the span of the expression they enclose.

use crate::Span;
use std::ops::Index;

/// Which language a file is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    MatrixLang,
    Bagl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(pub u32);

/// The expressions of all the files of a program.
#[derive(Clone, Debug, Default)]
pub struct Ast {
    exprs: Vec<Expr>,
}

impl Ast {
    pub fn add(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.exprs.push(Expr { kind, span });
        ExprId(self.exprs.len() as u32 - 1)
    }

    pub fn expression_count(&self) -> usize {
        self.exprs.len()
    }

    pub fn expressions(&self) -> impl Iterator<Item = (ExprId, &Expr)> {
        (0..).map(ExprId).zip(&self.exprs)
    }

    pub(crate) fn get_mut(&mut self, id: ExprId) -> &mut Expr {
        &mut self.exprs[id.0 as usize]
    }
}

impl Index<ExprId> for Ast {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0 as usize]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A literal of digits alone, below 2^64. Longer ones are `Real`.
    Whole(u64),
    Real(f64),
    Bool(bool),
    String(String),
    /// Also the keywords that are called like functions: `zeros`, `transpose`, `int`, `u8`, `dot`.
    Name(String),
    Unary(UnaryOp, ExprId),
    Binary {
        op: BinaryOp,
        op_span: Span,
        left: ExprId,
        right: ExprId,
    },
    Call {
        callee: ExprId,
        arguments: Vec<ExprId>,
    },
    Index {
        base: ExprId,
        subscripts: Vec<Subscript>,
    },
    Tuple(Vec<ExprId>),
    /// `{a, b}`, or BAGL's `[a, b]`. A matrix is a literal whose entries are literals.
    Array(Vec<ExprId>),
    If {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    Lambda(Box<Function>),
    /// BAGL's `let` and `letrec`. The value of a `letrec` is a lambda that carries the name.
    Let {
        name: Name,
        annotation: Option<TypeExpr>,
        value: ExprId,
        body: ExprId,
    },
    /// BAGL's `[1.0, 2.0] : [2]`.
    Annotated(ExprId, TypeExpr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
    /// The postfix `'`.
    Transpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Arithmetic(Arithmetic),
    /// `.+ .- .* ./ .^`
    Dotted(Arithmetic),
    Compare(Comparison),
    DottedCompare(Comparison),
    /// `A \ B`
    Solve,
    And,
    Or,
}

#[derive(Clone, Copy, Debug)]
pub enum Subscript {
    /// `:`
    All,
    /// One index, or a vector of them.
    At(ExprId),
    /// `start..end`
    Range(ExprId, ExprId),
}

/// A `fn` declaration or a lambda.
#[derive(Clone, Debug)]
pub struct Function {
    /// The name by which the body can call the function.
    pub name: Option<Name>,
    pub parameters: Vec<Parameter>,
    pub result: Option<TypeExpr>,
    pub body: Body,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Body {
    Expr(ExprId),
    Block(Vec<Stmt>),
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    pub annotation: Option<TypeExpr>,
    pub facts: Facts,
}

#[derive(Clone, Debug)]
pub struct TypeExpr {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    /// `scalar`, `vector<int> v[k]`, `matrix[n, n]`. `dims` is `None` where no brackets are written.
    /// `int` and `u8` are scalars with that element; BAGL's `float` is a scalar with none.
    /// BAGL's tensors have the rank `Tensor` at any length, and its `'n` is the name `'n`.
    Array {
        rank: Rank,
        element: Option<Name>,
        dims: Option<Vec<ExprId>>,
    },
    Bool,
    String,
    /// A whole number known at compile time.
    Const,
    Tuple(Vec<TypeExpr>),
    /// BAGL's `'a`.
    Variable(Name),
    /// BAGL's `a -> b`.
    Function(Box<TypeExpr>, Box<TypeExpr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rank {
    Scalar,
    Vector,
    Matrix,
    Tensor,
}

/// `in [lo, hi] is whole, symmetric`. The checker judges the names.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub range: Option<(ExprId, ExprId)>,
    pub properties: Vec<Name>,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Name(Name),
    Tuple(Vec<Pattern>, Span),
}

/// `matrix K[n, n] is spd = e;`, `const k = 3;`, and either after `input`.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub is_input: bool,
    pub name: Name,
    pub annotation: TypeExpr,
    pub facts: Facts,
    pub value: Option<ExprId>,
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Declare(Box<Declaration>),
    Let {
        pattern: Pattern,
        annotation: Option<TypeExpr>,
        value: ExprId,
    },
    /// `output name = e;`. In `output x;` the value is the expression `x`, and `declares` is false.
    Output {
        name: Name,
        value: ExprId,
        declares: bool,
    },
    /// The target is any expression; the checker refuses those that name no place.
    /// For `x += e` the value is the whole `x + e`, whose left operand is the target's own node.
    Assign {
        target: ExprId,
        value: ExprId,
        compound: bool,
    },
    /// An `else if` is an `If` alone in `otherwise`.
    If {
        condition: ExprId,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    For {
        index: Name,
        start: ExprId,
        end: ExprId,
        body: Vec<Stmt>,
    },
    While {
        condition: ExprId,
        body: Vec<Stmt>,
    },
    Break,
    Continue,
    Return(Option<ExprId>),
    /// The expression is a named `Lambda`.
    Function(ExprId),
    Print(Vec<ExprId>),
    /// A call made for its effect, such as `assert(c);`, or a top-level expression of BAGL.
    Expr(ExprId),
    Import(String),
}

// The grammar of MatrixLang. The build fails if it has a conflict that precedence does not settle.
//
// A quoted token is a spelling from `tokens.l`, and a capitalized one is a kind from there.
// In an action, `$1` is the first symbol's value and `@1` its span, `$span` covers them all, and `tree`
// is the `Builder` of `src/matrixlang/builder.rs`.

%start Program
%token IDENTIFIER NUMBER STRING_LITERAL BUILTIN INTEGER_TYPE error

%right 'else' '=>'
%left '||'
%left '&&'
%nonassoc '<' '<=' '>' '>=' '==' '!=' '.<' '.<=' '.>' '.>=' '.==' '.!='
%left '+' '-' '.+' '.-'
%left '*' '/' '\' '.*' './'
%right '!'
%right '^' '.^'
%left "'" '(' '['

%%

Program -> Vec<Stmt>
    : Statements { $1 }
    ;

Statements -> Vec<Stmt>
    : %empty { Vec::new() }
    | Statements Statement { push($1, Stmt { kind: $2, span: @2 }) }
    | Statements ';' { $1 }
    | Statements error ';' { $1 }
    | Statements error Block Else { $1 }
    ;

Block -> Vec<Stmt>
    : '{' Statements '}' { $2 }
    | '{' Statements error '}' { $2 }
    ;

Statement -> StmtKind
    : Declared Facts Initializer ';' { tree.declaration(false, $1, $2, $3) }
    | 'input' Declared Facts Initializer ';' { tree.declaration(true, $2, $3, $4) }
    | 'let' Pattern '=' Expr ';' { StmtKind::Let { pattern: $2, annotation: None, value: $4 } }
    | 'output' Name ';' { StmtKind::Output { value: tree.variable($2.span), name: $2, declares: false } }
    | 'output' Name '=' Expr ';' { StmtKind::Output { name: $2, value: $4, declares: true } }
    | Expr '=' Expr ';' { StmtKind::Assign { target: $1, value: $3, compound: false } }
    | Expr Update Expr ';' { StmtKind::Assign { target: $1, value: tree.binary($1, $2, $3), compound: true } }
    | Expr ';' { StmtKind::Expr($1) }
    | 'if' Expr Block Else { StmtKind::If { condition: $2, then: $3, otherwise: $4 } }
    | 'for' Name 'in' Expr '..' Expr Block { StmtKind::For { index: $2, start: $4, end: $6, body: $7 } }
    | 'while' Expr Block { StmtKind::While { condition: $2, body: $3 } }
    | 'break' ';' { StmtKind::Break }
    | 'continue' ';' { StmtKind::Continue }
    | 'return' ';' { StmtKind::Return(None) }
    | 'return' Expr ';' { StmtKind::Return(Some($2)) }
    | 'fn' Name Parameters Result Body { StmtKind::Function(tree.function(Some($2), $3, $4, $5, $span)) }
    | 'print' '(' Exprs ')' ';' { StmtKind::Print($3) }
    | 'import' STRING_LITERAL ';' { StmtKind::Import(tree.string($2)) }
    ;

Update -> Lexeme
    : '+=' { $1 }
    | '-=' { $1 }
    | '*=' { $1 }
    | '/=' { $1 }
    ;

Else -> Vec<Stmt>
    : %empty { Vec::new() }
    | 'else' Block { $2 }
    | 'else' ElseIf { vec![Stmt { kind: $2, span: @2 }] }
    ;

ElseIf -> StmtKind
    : 'if' Expr Block Else { StmtKind::If { condition: $2, then: $3, otherwise: $4 } }
    ;

Pattern -> Pattern
    : Name { Pattern::Name($1) }
    | '(' Pattern ')' { $2 }
    | '(' Patterns ')' { Pattern::Tuple($2, $span) }
    ;

Patterns -> Vec<Pattern>
    : Pattern ',' Pattern { vec![$1, $3] }
    | Patterns ',' Pattern { push($1, $3) }
    ;

Name -> Name
    : IDENTIFIER { tree.name($span) }
    ;

Names -> Vec<Name>
    : Name { vec![$1] }
    | Names ',' Name { push($1, $3) }
    ;

// Declarations and types

Declared -> (Name, TypeExpr)
    : PlainType Name { ($2, TypeExpr { kind: $1, span: @1 }) }
    | 'const' Name { ($2, TypeExpr { kind: TypeKind::Const, span: @1 }) }
    | Rank Element Name Dims { ($3, TypeExpr { kind: array($1, $2, $4), span: $span }) }
    ;

Initializer -> Option<ExprId>
    : %empty { None }
    | '=' Expr { Some($2) }
    ;

Type -> TypeExpr
    : PlainType { TypeExpr { kind: $1, span: $span } }
    | Rank Element Dims { TypeExpr { kind: array($1, $2, $3), span: $span } }
    | '(' Types ')' { TypeExpr { kind: TypeKind::Tuple($2), span: $span } }
    ;

Types -> Vec<TypeExpr>
    : Type ',' Type { vec![$1, $3] }
    | Types ',' Type { push($1, $3) }
    ;

PlainType -> TypeKind
    : 'scalar' Element { array(Rank::Scalar, $2, None) }
    | INTEGER_TYPE { array(Rank::Scalar, Some(tree.name($span)), None) }
    | 'bool' { TypeKind::Bool }
    | 'string' { TypeKind::String }
    ;

Rank -> Rank
    : 'vector' { Rank::Vector }
    | 'matrix' { Rank::Matrix }
    | 'tensor' { Rank::Tensor }
    ;

Element -> Option<Name>
    : %empty { None }
    | '<' Name '>' { Some($2) }
    | '<' INTEGER_TYPE '>' { Some(tree.name(@2)) }
    ;

Dims -> Option<Vec<ExprId>>
    : %empty { None }
    | '[' Exprs ']' { Some($2) }
    ;

Facts -> Facts
    : %empty { Facts::default() }
    | Range { Facts { range: Some($1), properties: Vec::new() } }
    | 'is' Names { Facts { range: None, properties: $2 } }
    | Range 'is' Names { Facts { range: Some($1), properties: $3 } }
    | 'is' Names Range { Facts { range: Some($3), properties: $2 } }
    ;

Range -> (ExprId, ExprId)
    : 'in' '[' Expr ',' Expr ']' { ($3, $5) }
    ;

// Functions

Parameters -> Vec<Parameter>
    : '(' ')' { Vec::new() }
    | '(' ParameterList ')' { $2 }
    ;

ParameterList -> Vec<Parameter>
    : Parameter { vec![$1] }
    | ParameterList ',' Parameter { push($1, $3) }
    ;

Parameter -> Parameter
    : Name ParameterFacts { Parameter { name: $1, annotation: None, facts: $2 } }
    | Declared ParameterFacts { Parameter { name: $1.0, annotation: Some($1.1), facts: $2 } }
    ;

// One property at most, because a comma starts the next parameter.
ParameterFacts -> Facts
    : %empty { Facts::default() }
    | Range { Facts { range: Some($1), properties: Vec::new() } }
    | 'is' Name { Facts { range: None, properties: vec![$2] } }
    | Range 'is' Name { Facts { range: Some($1), properties: vec![$3] } }
    | 'is' Name Range { Facts { range: Some($3), properties: vec![$2] } }
    ;

Result -> Option<TypeExpr>
    : %empty { None }
    | '->' Type { Some($2) }
    ;

Body -> Body
    : '=' Expr ';' { Body::Expr($2) }
    | Block { Body::Block($1) }
    ;

// Expressions

Expr -> ExprId
    : NUMBER { tree.number($1) }
    | STRING_LITERAL { let text = tree.string($1); tree.add(ExprKind::String(text), $span) }
    | 'true' { tree.add(ExprKind::Bool(true), $span) }
    | 'false' { tree.add(ExprKind::Bool(false), $span) }
    | IDENTIFIER { tree.variable($span) }
    | '(' Expr ')' { tree.parenthesized($2, $span) }
    | '(' Tuple ')' { tree.add(ExprKind::Tuple($2), $span) }
    | '{' Exprs '}' { tree.add(ExprKind::Array($2), $span) }
    | Keyword Arguments { tree.add(ExprKind::Call { callee: $1, arguments: $2 }, $span) }
    | Expr Arguments { tree.add(ExprKind::Call { callee: $1, arguments: $2 }, $span) }
    | Expr '[' Subscripts ']' { tree.add(ExprKind::Index { base: $1, subscripts: $3 }, $span) }
    | Expr "'" { tree.add(ExprKind::Unary(UnaryOp::Transpose, $1), $span) }
    | '-' Expr %prec '!' { tree.add(ExprKind::Unary(UnaryOp::Negate, $2), $span) }
    | '!' Expr { tree.add(ExprKind::Unary(UnaryOp::Not, $2), $span) }
    | Expr '^' Expr { tree.binary($1, $2, $3) }
    | Expr '.^' Expr { tree.binary($1, $2, $3) }
    | Expr '*' Expr { tree.binary($1, $2, $3) }
    | Expr '/' Expr { tree.binary($1, $2, $3) }
    | Expr '\' Expr { tree.binary($1, $2, $3) }
    | Expr '.*' Expr { tree.binary($1, $2, $3) }
    | Expr './' Expr { tree.binary($1, $2, $3) }
    | Expr '+' Expr { tree.binary($1, $2, $3) }
    | Expr '-' Expr { tree.binary($1, $2, $3) }
    | Expr '.+' Expr { tree.binary($1, $2, $3) }
    | Expr '.-' Expr { tree.binary($1, $2, $3) }
    | Expr '<' Expr { tree.binary($1, $2, $3) }
    | Expr '<=' Expr { tree.binary($1, $2, $3) }
    | Expr '>' Expr { tree.binary($1, $2, $3) }
    | Expr '>=' Expr { tree.binary($1, $2, $3) }
    | Expr '==' Expr { tree.binary($1, $2, $3) }
    | Expr '!=' Expr { tree.binary($1, $2, $3) }
    | Expr '.<' Expr { tree.binary($1, $2, $3) }
    | Expr '.<=' Expr { tree.binary($1, $2, $3) }
    | Expr '.>' Expr { tree.binary($1, $2, $3) }
    | Expr '.>=' Expr { tree.binary($1, $2, $3) }
    | Expr '.==' Expr { tree.binary($1, $2, $3) }
    | Expr '.!=' Expr { tree.binary($1, $2, $3) }
    | Expr '&&' Expr { tree.binary($1, $2, $3) }
    | Expr '||' Expr { tree.binary($1, $2, $3) }
    | 'if' Expr 'then' Expr 'else' Expr { tree.add(ExprKind::If { condition: $2, then: $4, otherwise: $6 }, $span) }
    | 'fn' Parameters Result '=>' Expr { tree.function(None, $2, $3, Body::Expr($5), $span) }
    ;

// A reserved word that is called like a function.
Keyword -> ExprId
    : BUILTIN { tree.variable($span) }
    | INTEGER_TYPE { tree.variable($span) }
    ;

Arguments -> Vec<ExprId>
    : '(' ')' { Vec::new() }
    | '(' Exprs ')' { $2 }
    ;

Exprs -> Vec<ExprId>
    : Expr { vec![$1] }
    | Exprs ',' Expr { push($1, $3) }
    ;

Tuple -> Vec<ExprId>
    : Expr ',' Expr { vec![$1, $3] }
    | Tuple ',' Expr { push($1, $3) }
    ;

Subscripts -> Vec<Subscript>
    : Subscript { vec![$1] }
    | Subscripts ',' Subscript { push($1, $3) }
    ;

Subscript -> Subscript
    : ':' { Subscript::All }
    | Expr { Subscript::At($1) }
    | Expr '..' Expr { Subscript::Range($1, $3) }
    ;

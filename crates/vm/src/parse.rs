//! Lines to a tree of statements, with every name resolved.

use crate::line::{GIVES, Line};
use crate::statement::{Action, Application, Statement, immediate, integer_immediate, plain_action};
use ir::spelling::{Operation, Outcome, Reader, Term, element_named, named, refusal};
use ir::{Element, Function, FunctionId, Op, Shape, Type, foreign};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::Span;

/// A `FUNCTION`, which has a frame of its own.
pub(crate) struct Framed {
    pub id: FunctionId,
    pub params: Vec<(usize, Type)>,
    pub body: Vec<Statement>,
    pub span: Span,
}

#[derive(Default)]
pub(crate) struct Assembly {
    pub reader: Reader,
    pub main: Vec<Statement>,
    /// RRVM's functions, which have no frames. Each ends with a `ret`.
    pub funcs: Vec<(String, Vec<Statement>)>,
    pub framed: Vec<Framed>,
    pub variables: Vec<String>,
}

pub(crate) fn opens_block(name: &str) -> bool {
    let has_region = matches!(name, "build" | "recording" | "jvp" | "vjp" | "jacobian" | "input_or");
    has_region || matches!(name, "if" | "while" | "loop" | "for" | "func" | "function" | "builtin_function")
}

#[derive(Default)]
struct Parser<'a> {
    assembly: Assembly,
    lines: std::slice::Iter<'a, Line>,
    funcs: FxHashMap<&'a str, usize>,
    labels: FxHashSet<&'a str>,
    variables: FxHashMap<&'a str, usize>,
    constants: FxHashMap<usize, Application>,
    is_in_function: bool,
    statements: usize,
}

pub(crate) fn parse(lines: &[Line]) -> Outcome<Assembly> {
    let mut parser = Parser { lines: lines.iter(), ..Parser::default() };
    lines.iter().try_for_each(|line| parser.declare(line).map_err(|message| refusal(line.span, message)))?;
    parser.assembly.main = parser.block(None, 0)?.0;
    Ok(parser.assembly)
}

fn operands<const N: usize>(line: &Line) -> Result<&[Term; N], String> {
    let (name, given) = (&line.name, line.operands.len());
    line.operands[..].try_into().map_err(|_| format!("wrong operand count: '{name}' takes {N}, not {given}"))
}

fn only_name(line: &Line) -> Result<&str, String> {
    operands::<1>(line)?[0].name()
}

/// The operands before the arrow, and those after it.
fn split_at_arrow(terms: &[Term]) -> (&[Term], Option<&[Term]>) {
    let arrow = terms.iter().position(|term| term.parts() == Some((GIVES, &[])));
    arrow.map_or((terms, None), |at| (&terms[..at], Some(&terms[at + 1..])))
}

fn constant(ty: Type, array: runtime::Array) -> Application {
    Application { operation: Op::Constant(array).into(), takes: 0, gives: Some(vec![ty]) }
}

impl<'a> Parser<'a> {
    /// What is declared can be used above its line.
    fn declare(&mut self, line: &'a Line) -> Result<(), String> {
        let reader = &mut self.assembly.reader;
        match line.name.as_str() {
            "func" => {
                let name = only_name(line)?;
                if self.funcs.insert(name, self.assembly.funcs.len()).is_some() {
                    return Err(format!("the function '{name}' is defined twice"));
                }
                self.assembly.funcs.push((name.into(), Vec::new()));
            }
            kind @ ("function" | "builtin_function") => {
                let (heading, results) = split_at_arrow(&line.operands);
                let label = heading.first().ok_or("a function needs a name")?.name()?;
                let name = label.rsplit_once('.').map_or(label, |(name, _)| name).into();
                let results = reader.types(results.unwrap_or_default())?;
                reader.declare_function(
                    label,
                    Function { name, is_builtin: kind != "function", results, ..Function::default() },
                )?;
            }
            "declare_constant" => {
                let [number, ty, entries] = operands(line)?;
                let ty = reader.ty(ty)?;
                let array = reader.constant(&ty, entries)?;
                if self.constants.insert(number.as_count()?, constant(ty, array)).is_some() {
                    return Err(format!("the constant {number} is declared twice"));
                }
            }
            kind if kind.starts_with("declare_") => reader.declare(kind, &line.operands, line.span)?,
            _ => {}
        }
        Ok(())
    }

    fn variable(&mut self, term: &'a Term) -> Result<usize, String> {
        let (name, names) = (term.name()?, &mut self.assembly.variables);
        Ok(*self.variables.entry(name).or_insert_with(|| {
            names.push(name.into());
            names.len() - 1
        }))
    }

    fn statement(&mut self, line: &Line, action: Action) -> Statement {
        self.statements += 1;
        Statement { id: self.statements, span: line.span, action }
    }

    /// Reads up to the `end` of what `opener` opens, or an `else`, and returns that line too.
    fn block(
        &mut self,
        opener: Option<(&Line, bool)>,
        depth: usize,
    ) -> Outcome<(Vec<Statement>, Option<&'a Line>)> {
        let (mut body, mut labels) = (Vec::new(), Vec::<(&str, usize)>::new());
        while let Some(line) = self.lines.next() {
            let refuse = |message: String| refusal(line.span, message);
            let action = match (line.name.as_str(), opener) {
                _ if depth > syntax::MAX_DEPTH => {
                    return Err(refuse(format!("blocks nest more than {} deep", syntax::MAX_DEPTH)));
                }
                ("end", Some(_)) | ("else", Some((_, true))) => {
                    return operands::<0>(line).map(|_| (body, Some(line))).map_err(refuse);
                }
                (name @ ("end" | "else"), _) => {
                    return Err(refuse(format!("unbalanced blocks: this '{name}' belongs to nothing")));
                }
                ("label", _) => {
                    let name = only_name(line).map_err(refuse)?;
                    if !self.labels.insert(name) {
                        return Err(refuse(format!("the label '{name}' is defined twice")));
                    }
                    labels.push((name, body.len()));
                    continue;
                }
                ("while", _) => {
                    let name = only_name(line).map_err(refuse)?;
                    let missing = || {
                        refuse(format!(
                            "undefined label '{name}': it must precede its 'while' in the same block"
                        ))
                    };
                    let start = labels.iter().rfind(|(label, _)| *label == name).ok_or_else(missing)?.1;
                    labels.truncate(labels.partition_point(|&(_, position)| position <= start));
                    let mut pass = body.split_off(start);
                    pass.push(self.statement(line, Action::While));
                    pass.extend(self.block(Some((line, false)), depth + 1)?.0);
                    Action::Loop(pass)
                }
                ("func" | "function" | "builtin_function", _) => {
                    self.function(line, depth)?;
                    continue;
                }
                ("if", _) => {
                    operands::<0>(line).map_err(refuse)?;
                    let (then, end) = self.block(Some((line, true)), depth + 1)?;
                    let has_else = end.is_some_and(|end| end.name == "else");
                    Action::If([
                        then,
                        if has_else { self.block(Some((line, false)), depth + 1)?.0 } else { Vec::new() },
                    ])
                }
                (name, _) if opens_block(name) => {
                    let inner = self.block(Some((line, false)), depth + 1)?.0;
                    self.with_body(line, inner).map_err(refuse)?
                }
                (name, _) if name == "free" || name.starts_with("declare_") => continue,
                (name, _) => {
                    let called = name.strip_prefix("tail_").filter(|rest| rest.starts_with("call_"));
                    let mut action = self.action(called.unwrap_or(name), line).map_err(refuse)?;
                    if called.is_some() {
                        body.push(self.statement(line, std::mem::replace(&mut action, Action::Return)));
                    }
                    if matches!(action, Action::Return) && !self.is_in_function {
                        return Err(refuse("'ret' outside a function".into()));
                    }
                    action
                }
            };
            body.push(self.statement(line, action));
        }
        match opener {
            Some((line, _)) => {
                Err(refusal(line.span, format!("unbalanced blocks: this '{}' has no 'end'", line.name)))
            }
            None => Ok((body, None)),
        }
    }

    fn function(&mut self, line: &'a Line, depth: usize) -> Outcome<()> {
        let was_in_function = std::mem::replace(&mut self.is_in_function, true);
        let (mut body, end) = self.block(Some((line, false)), depth + 1)?;
        self.is_in_function = was_in_function;
        if !matches!(body.last(), Some(Statement { action: Action::Return, .. })) {
            body.push(self.statement(end.unwrap_or(line), Action::Return));
        }
        let define = || {
            let heading = split_at_arrow(&line.operands).0;
            if line.name == "func" {
                self.assembly.funcs[self.funcs[heading[0].name()?]].1 = body;
                return Ok(());
            }
            let params = heading[1..].chunks(2).map(|pair| match pair {
                [name, ty] => Ok((self.variable(name)?, self.assembly.reader.ty(ty)?)),
                _ => Err("each parameter has a name and a type".to_owned()),
            });
            let params = params.collect::<Result<_, String>>()?;
            let id = self.assembly.reader.functions[heading[0].name()?];
            self.assembly.framed.push(Framed { id, params, body, span: line.span });
            Ok(())
        };
        define().map_err(|message: String| refusal(line.span, message))
    }

    fn with_body(&mut self, line: &'a Line, body: Vec<Statement>) -> Result<Action, String> {
        Ok(match line.name.as_str() {
            "loop" => operands::<0>(line).map(|_| Action::Loop(body))?,
            "for" => Action::For(self.variable(&operands::<1>(line)?[0])?, body),
            "input_or" => Action::Block(self.application("input", &line.operands)?.into(), Vec::new(), body),
            name => {
                let count =
                    line.operands.iter().take_while(|it| it.name().is_ok_and(|name| name != GIVES)).count();
                let (names, rest) = line.operands.split_at(count);
                let params = names.iter().map(|name| self.variable(name)).collect::<Result<_, _>>()?;
                Action::Block(self.application(name, rest)?.into(), params, body)
            }
        })
    }

    fn action(&mut self, name: &str, line: &'a Line) -> Result<Action, String> {
        if let Some(action) = plain_action(name) {
            return operands::<0>(line).map(|_| action);
        }
        let reader = &mut self.assembly.reader;
        let application = match (name, &line.operands[..]) {
            ("push" | "set", _) => {
                let (tag, value) = operands(line).and_then(|[ty, value]| immediate(ty, value))?;
                return Ok(if name == "push" { Action::Push(tag, value) } else { Action::Set(tag, value) });
            }
            ("move" | "offset", _) => {
                return Ok(
                    Action::Move(integer_immediate(only_name(line)?)?.clamp(-1 << 20, 1 << 20) as i64),
                );
            }
            ("call", _) => {
                let callee = only_name(line)?;
                return self
                    .funcs
                    .get(callee)
                    .map(|&at| Action::Call(at))
                    .ok_or_else(|| format!("undefined function '{callee}'"));
            }
            ("break" | "continue", [] | [_]) => {
                return Ok(Action::Leave {
                    is_break: name == "break",
                    loops: line.operands.first().map_or(Ok(0), Term::as_count)?,
                });
            }
            ("load_scalar" | "load_matrix", [variable, last]) if last.name() == Ok("last") => {
                return self.variable(variable).map(Action::Get);
            }
            ("load_scalar" | "load_matrix", _) => {
                return self.variable(&operands::<1>(line)?[0]).map(Action::Get);
            }
            ("store_scalar" | "store_matrix", _) => {
                return self.variable(&operands::<1>(line)?[0]).map(Action::Put);
            }
            ("push_matrix", _) => {
                let number = operands::<1>(line)?[0].as_count()?;
                self.constants.get(&number).cloned().ok_or_else(|| format!("undeclared constant {number}"))?
            }
            _ if let Some(element) = pushed_element(name) => {
                let ty = Type::scalar(element);
                reader.constant(&ty, &operands::<1>(line)?[0]).map(|array| constant(ty, array))?
            }
            ("print_value", [Term::Text(label)]) => {
                self.application("print_text", &[Term::Text(format!("{label} = ")), Term::atom("grid")])?
            }
            ("print_value", _) => return Err("'print_value' takes a label in double quotes".into()),
            ("zeros" | "ones" | "identity", sizes @ [_, ..]) if split_at_arrow(sizes).1.is_none() => {
                let dims = sizes.iter().map(|size| reader.dim(size)).collect::<Result<Vec<_>, _>>()?;
                let shape = Shape::new(if name == "identity" { [&dims[..], &dims].concat() } else { dims });
                Application {
                    gives: Some(vec![Type { element: Element::F64, shape }]),
                    ..self.application(name, &[])?
                }
            }
            (_, terms) => {
                let mut stems =
                    ["scal", "mat", "int", "elem"].iter().filter_map(|prefix| name.strip_prefix(prefix));
                let stem = stems.find(|stem| name != "matmul" && matches!(named(stem), Some(Op::Map(_))));
                self.application(stem.unwrap_or(name), terms)?
            }
        };
        Ok(Action::Apply(application.into()))
    }

    fn application(&self, name: &str, terms: &[Term]) -> Result<Application, String> {
        let (reader, (mut attributes, gives), mut takes) =
            (&self.assembly.reader, split_at_arrow(terms), None);
        if let [rest @ .., last] = attributes
            && let Some(("takes", [count])) = last.parts()
        {
            (attributes, takes) = (rest, Some(count.as_count()?));
        }
        let operation: Operation =
            reader.operation(name, attributes)?.ok_or_else(|| format!("unknown mnemonic '{name}'"))?;
        let takes = foreign::operand_count(&operation.op).or(takes);
        let takes =
            takes.ok_or_else(|| format!("'{name}' needs the number of its operands, such as takes(2)"))?;
        Ok(Application { operation, takes, gives: gives.map(|types| reader.types(types)).transpose()? })
    }
}

fn pushed_element(name: &str) -> Option<Element> {
    match name.strip_prefix("push_")? {
        "scalar" => Some(Element::F64),
        "int" => Some(Element::Int),
        word => element_named(word),
    }
}

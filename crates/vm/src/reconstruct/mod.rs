//! Stack code to SSA.
//!
//! One walk runs the code on symbols: it knows what each variable, slot and cell holds, and writes
//! the IR that computes it. Where paths meet, the walk goes by what earlier walks found there, and it
//! is repeated until it finds nothing new. The last walk's IR is the program.
//!
//! Invariant: RRVM's own faults are the run's, since the code that has them may never be reached.

mod calls;
mod control;
mod merge;
mod scalar;
mod track;

use crate::parse::{Assembly, Framed};
use crate::statement::{Action, Application, Statement, Tag};
use calls::{Frame, Func};
use control::Scope;
use ir::spelling::{Outcome, refusal};
use ir::{Builder, Element, ExitKind, FunctionId, Op, Program, Region, Type, Value, foreign};
use merge::{Held, Key, Place, Places, Position, Shape};
use rustc_hash::FxHashMap;
use syntax::Span;
use track::Track;

/// The steps that all walks together may take: this many, and more for each line.
const STEPS: usize = 4_000_000;
const STEPS_PER_LINE: usize = 256;

/// What the walks have found so far. It only ever widens, so they come to an end.
#[derive(Default)]
struct Findings {
    shapes: FxHashMap<Key, Shape>,
    /// Each chain of inlined calls, numbered from 1.
    paths: FxHashMap<(usize, usize), usize>,
    funcs: Vec<Func>,
    /// For each track, whether it is also kept in memory, and the types that are written to it.
    in_memory: [bool; 3],
    tags: [u16; 3],
    /// Whether a call may halt the program.
    halts: bool,
    is_new: bool,
    steps_left: usize,
}

/// The function that is being written.
struct Body {
    out: Builder,
    places: Places,
    scopes: Vec<Scope>,
    frames: Vec<Frame>,
    role: Role,
    results: Vec<Type>,
    /// An `int`.
    zero: Value,
    /// The words of integer constants.
    constants: FxHashMap<Value, i64>,
    /// For the 1 or 0 that a test gives, the boolean that it came from.
    truths: FxHashMap<Value, Value>,
    path: usize,
    statement: usize,
    /// Inside a block, the height of the stack below which it may not pop.
    floor: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Main,
    Framed,
    /// A `func` that is not inlined, with its depth among the calls.
    Func(Value),
}

struct Walk<'a> {
    assembly: &'a Assembly,
    found: &'a mut Findings,
    program: Program,
    /// The functions that this walk has made of `func`s.
    made: FxHashMap<usize, FunctionId>,
    body: Body,
    depth: usize,
}

/// How control leaves a list of statements.
enum Flow {
    Next,
    Exit(ExitKind, Vec<Value>),
    /// No path gets this far.
    Never,
}

pub(crate) fn reconstruct(assembly: &Assembly, lines: usize) -> Outcome<Program> {
    let mut found = Findings {
        funcs: calls::survey(assembly)?,
        halts: calls::some_func_halts(assembly),
        steps_left: STEPS + STEPS_PER_LINE.saturating_mul(lines),
        ..Findings::default()
    };
    found.tags[Track::Tape as usize] = Tag::I64.bit();
    loop {
        let program = assembly.reader.program.clone();
        let body = Body::new(Role::Main, program.main().results.clone());
        let mut walk =
            Walk { assembly, found: &mut found, program, made: FxHashMap::default(), body, depth: 0 };
        walk.main()?;
        assembly.framed.iter().try_for_each(|function| walk.framed(function))?;
        let program = walk.program;
        if !std::mem::take(&mut found.is_new) {
            return foreign::verify(&program).map(|()| program);
        }
    }
}

impl Body {
    fn new(role: Role, results: Vec<Type>) -> Body {
        Body::with(Builder::default(), role, results)
    }

    fn with(mut out: Builder, role: Role, results: Vec<Type>) -> Body {
        let (zero, (mut places, scopes, frames)) = (out.int(0), <(Places, _, _)>::default());
        Track::ALL
            .into_iter()
            .for_each(|track| places.set(Place::Pointer(track), Some(Held::Position(Position::at(0)))));
        let constants = [(zero, 0)].into_iter().collect();
        Body {
            out,
            places,
            scopes,
            frames,
            role,
            results,
            zero,
            constants,
            truths: FxHashMap::default(),
            path: 0,
            statement: 0,
            floor: None,
        }
    }
}

impl Walk<'_> {
    fn refuse<T>(&self, message: impl Into<String>) -> Outcome<T> {
        Err(refusal(self.body.out.span, message))
    }

    fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.found.steps_left = self.found.steps_left.saturating_sub(steps);
        if self.found.steps_left == 0 || self.depth > syntax::MAX_DEPTH + 1 {
            return self.refuse(
                "this stack code is too intricate to reconstruct: its blocks and calls nest too deep",
            );
        }
        Ok(())
    }

    fn main(&mut self) -> Outcome<()> {
        let flow = match self.block(&self.assembly.main)? {
            Flow::Next => self.halt()?,
            flow => flow,
        };
        self.finish(Program::MAIN, Vec::new(), flow);
        Ok(())
    }

    fn framed(&mut self, function: &Framed) -> Outcome<()> {
        self.body = Body::new(Role::Framed, self.program.functions[function.id].results.clone());
        (self.body.out.span, self.body.path) = (function.span, 0);
        let params =
            function.params.iter().map(|(variable, ty)| self.parameter(*variable, ty.clone())).collect();
        let flow = self.block(&function.body)?;
        self.finish(function.id, params, flow);
        Ok(())
    }

    fn finish(&mut self, id: FunctionId, params: Vec<Value>, flow: Flow) {
        let results = self.body.results.clone();
        let region = self.close(params, flow, ExitKind::Return, &results);
        let function = &mut self.program.functions[id];
        (function.region, function.values, function.results) =
            (region, std::mem::take(&mut self.body.out.values), results);
    }

    /// Ends the open region. If no path gets to its end, it has this exit, with zeros.
    fn close(&mut self, params: Vec<Value>, flow: Flow, kind: ExitKind, types: &[Type]) -> Region {
        let (kind, values) =
            if let Flow::Exit(kind, values) = flow { (kind, values) } else { (kind, self.zeros(types)) };
        self.body.out.close(params, kind, values)
    }

    fn zeros(&mut self, types: &[Type]) -> Vec<Value> {
        let zero = |ty: &Type| match ty.element {
            Element::Tape => self.body.out.apply(ir::ops::Tape::Empty, &[]),
            element if ty.is_scalar() => self.body.out.number(element, 0.0),
            _ => self.body.out.typed(ir::ops::Arrange::Zeros, &[], ty.clone()),
        };
        types.iter().map(zero).collect()
    }

    fn typed(&self, value: Value) -> Held {
        Held::Typed(Tag::of(self.body.out.ty(value)), value)
    }

    fn parameter(&mut self, variable: usize, ty: Type) -> Value {
        let value = self.body.out.values.add(ty);
        self.assign(variable, self.typed(value));
        value
    }

    fn assign(&mut self, variable: usize, held: Held) {
        let name = self.assembly.variables[variable].split('.').next().unwrap_or_default();
        let is_temporary = name.strip_prefix('t').is_some_and(|digits| digits.parse::<u32>().is_ok());
        if let (Held::Typed(_, value), false) = (held, is_temporary) {
            self.body.out.values.suggest_name(value, Some(name.into()));
        }
        self.body.places.set(Place::Variable(self.body.path, variable), Some(held));
    }

    fn block(&mut self, statements: &[Statement]) -> Outcome<Flow> {
        self.depth += 1;
        let mut flow = Flow::Next;
        for statement in statements {
            (self.body.out.span, self.body.statement) = (statement.span, statement.id);
            self.spend(1)?;
            flow = self.statement(&statement.action)?;
            if !matches!(flow, Flow::Next) {
                break;
            }
        }
        self.depth -= 1;
        Ok(flow)
    }

    fn statement(&mut self, action: &Action) -> Outcome<Flow> {
        match action {
            Action::If(sides) => {
                let condition = self.condition()?;
                return self.branch(self.key(0), condition, &mut |walk, side| walk.block(&sides[side]));
            }
            Action::While => {
                let condition = self.condition()?;
                return self.branch(self.key(0), condition, &mut |walk, side| {
                    if side == 0 { Ok(Flow::Next) } else { walk.leave_loop(true, 0) }
                });
            }
            Action::Loop(body) => return self.repeat(None, true, &mut |walk, _| walk.block(body)),
            Action::For(index, body) => {
                let bounds = self.operands(2)?;
                return self.repeat(Some(bounds), true, &mut |walk, counter| {
                    walk.assign(*index, walk.typed(counter[0]));
                    walk.block(body)
                });
            }
            &Action::Leave { is_break, loops } => return self.leave_loop(is_break, loops),
            &Action::Call(func) => return self.call(func),
            Action::Return => return self.ret(),
            Action::Halt => return self.halt(),
            &Action::Get(variable) => match self.body.places.get(Place::Variable(self.body.path, variable)) {
                Some(held) => self.push(held),
                None => {
                    return self.refuse(format!(
                        "'{}' is not set to one type on every path to here",
                        self.assembly.variables[variable]
                    ));
                }
            },
            &Action::Put(variable) => self.pop_surely().map(|held| self.assign(variable, held))?,
            Action::Pop => self.pop_surely().map(drop)?,
            Action::Apply(application) => {
                let args = self.operands(application.takes)?;
                self.apply(application, &args, Vec::new())?
            }
            Action::Block(application, params, body) => self.enclosed(application, params, body)?,
            _ => self.rrvm(action)?,
        }
        Ok(Flow::Next)
    }

    /// Pops values whose types are known, and returns them with the top one last.
    fn operands(&mut self, count: usize) -> Outcome<Vec<Value>> {
        let pop = |_| match self.spend(1).and_then(|()| self.pop_surely())? {
            Held::Typed(_, value) => Ok(value),
            _ => self.refuse("the type of an operand here depends on the path that leads to it"),
        };
        let values: Vec<Value> = (0..count).map(pop).collect::<Outcome<_>>()?;
        Ok(values.into_iter().rev().collect())
    }

    fn apply(&mut self, application: &Application, args: &[Value], regions: Vec<Region>) -> Outcome<()> {
        let (out, op) = (&mut self.body.out, &application.operation.op);
        let types: Vec<&Type> = args.iter().map(|&arg| out.ty(arg)).collect();
        let Some(gives) = application.gives.clone().or_else(|| foreign::inferred(op, &types, &self.program))
        else {
            let types = types.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            let message = format!("type mismatch: {} cannot take ({types})", op.name());
            return Err(refusal(out.span, message)
                .help("where the operands do not decide the result's type, give it after `->`")
                .into());
        };
        let results = out
            .foreign(application.operation.clone(), args, &gives, regions)
            .or_else(|message| self.refuse(message))?;
        if let Op::Constant(array) = op
            && gives[0] == Type::scalar(Element::Int)
        {
            self.body.constants.insert(results[0], array.word(0));
        }
        results.into_iter().for_each(|result| self.push(self.typed(result)));
        Ok(())
    }

    fn key(&self, part: u8) -> Key {
        (self.body.path, self.body.statement, part)
    }

    /// Does the work, and then goes on with the current statement.
    fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (span, statement): (Span, _) = (self.body.out.span, self.body.statement);
        let result = work(self);
        (self.body.out.span, self.body.statement) = (span, statement);
        result
    }
}

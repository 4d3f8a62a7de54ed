//! Lowering: a checked program to IR.
//!
//! Each function is written once for each set of types, sizes and known closures that it is called
//! with. Tuples are flattened, and captured values become leading parameters.
//! Nothing is optimized here: the IR computes the text in its written order.

mod bagl;
mod builtin;
mod closure;
mod control;
mod derivative;
mod elementwise;
mod expression;
mod function;
mod ground;
mod index;
mod integer;
mod session;
mod statement;
mod tree;

pub use session::Transcript;

use crate::budget::Budget;
use crate::infer::Typing;
use crate::resolve::{BindingId, Names};
use crate::{Checked, Files, Outcome, error};
use closure::Code;
use function::{Key, Specialization};
use ground::{Substitution, SubstitutionId};
use ir::ops::Fact;
use ir::{Builder, Element, ExitKind, Function, FunctionId, Op, Program, Region, Type, Value};
use rustc_hash::FxHashMap;
use syntax::{Ast, ExprId, Sources, Span};
use tree::{Interner, Tree};

/// An operand counts twice, and a function that returns a closure is written inside its caller.
const MAX_DEPTH: usize = 3 * syntax::MAX_DEPTH;

/// The state of the function being written.
#[derive(Default)]
struct Frame {
    /// Which function it is, unless it is the program itself.
    key: Option<Key>,
    substitution: SubstitutionId,
    variables: FxHashMap<BindingId, Tree<Value>>,
    /// The facts that each variable declares, with the bounds of a range.
    facts: FxHashMap<BindingId, Vec<(Fact, Vec<Value>)>>,
    /// The variables that each enclosing loop carries.
    loops: Vec<Vec<BindingId>>,
    calls_itself_last: bool,
    /// The booleans behind each result of a dotted comparison.
    truths: FxHashMap<Value, Value>,
    /// The subscripts of the target being assigned.
    evaluated: FxHashMap<ExprId, Tree<Value>>,
}

struct Lowerer<'a> {
    ast: &'a Ast,
    sources: &'a Sources,
    files: &'a Files,
    names: &'a Names,
    typing: &'a Typing,
    budget: Budget,
    /// How many expressions enclose this one, counting those of the functions that wait for it.
    depth: usize,
    program: Program,
    outputs: Vec<Value>,
    strings: Interner<String>,
    substitutions: Interner<Substitution>,
    codes: Interner<Code>,
    leaf_types: Interner<Type>,
    specializations: FxHashMap<Key, Specialization>,
    /// The functions that have been called but not written.
    queue: Vec<Key>,
    /// Where BAGL prints a function, every closure carries the number of its `fn`.
    closure_numbers: Option<FxHashMap<ExprId, i64>>,
    frame: Frame,
    ir: Builder,
}

pub fn lower(
    Checked { files, names, typing, .. }: &Checked,
    ast: &Ast,
    sources: &Sources,
) -> Outcome<(Program, Transcript)> {
    let mut lowerer = Lowerer {
        ast,
        sources,
        files,
        names,
        typing,
        budget: Budget::for_program(ast),
        depth: 0,
        program: Program { sizes: typing.input_sizes.clone(), ..Program::default() },
        outputs: Vec::new(),
        strings: Interner::default(),
        substitutions: Interner::default(),
        codes: Interner::default(),
        leaf_types: Interner::default(),
        specializations: FxHashMap::default(),
        queue: Vec::new(),
        closure_numbers: None,
        frame: Frame::default(),
        ir: Builder::default(),
    };
    let transcript = lowerer.main()?;
    while let Some(key) = lowerer.queue.pop() {
        lowerer.write_function(key)?;
    }
    if typing.types.budget.is_spent() {
        return Err(Budget::error(lowerer.ir.span).into());
    }
    Ok((Program { strings: lowerer.strings.into_items(), ..lowerer.program }, transcript))
}

impl Lowerer<'_> {
    fn main(&mut self) -> Outcome<Transcript> {
        let id = self.program.functions.push(Function::default());
        for size in &mut self.program.sizes {
            size.default = size.default.as_ref().map(|default| self.typing.types.size(default));
        }
        let mut transcript = Transcript::default();
        if self.files.entries.is_some() {
            transcript = self.session()?;
        } else if self.files.is_bagl() {
            self.bagl_program()?;
        } else {
            self.files.modules.iter().try_for_each(|module| self.block(&module.statements).map(drop))?;
        }
        let outputs = std::mem::take(&mut self.outputs);
        let results = self.ir.types(&outputs);
        let region = self.ir.close(Vec::new(), ExitKind::Return, outputs);
        self.finish_function(id, "main", region, results, None).map(|()| transcript)
    }

    /// `builtin_call` is the program's call, where the function is the prelude's.
    fn finish_function(
        &mut self,
        id: FunctionId,
        name: &str,
        region: Region,
        results: Vec<Type>,
        builtin_call: Option<Span>,
    ) -> Outcome<()> {
        let values = std::mem::take(&mut self.ir.values);
        let mut fault = None;
        region.walk(&mut |instr| {
            let counted = if let Op::Size(size) = &instr.op { Some(size) } else { None };
            let dims = instr.results.iter().flat_map(|&result| &values[result].shape.dims).chain(counted);
            if let Some(problem) = dims.filter_map(|dim| self.problem_with(dim)).next() {
                fault.get_or_insert_with(|| error(builtin_call.unwrap_or(instr.span), problem));
            }
        });
        self.program.functions[id] =
            Function { name: name.into(), is_builtin: builtin_call.is_some(), values, region, results };
        fault.map_or(Ok(()), |fault| Err(fault.into()))
    }

    /// What can be wrong with a dimension once a call has supplied its sizes.
    fn problem_with(&self, dim: &ir::Dim) -> Option<String> {
        match dim.known() {
            Some(size) => {
                (size < 0).then(|| format!("with the sizes of this call, a dimension here is {size}"))
            }
            None => {
                let is_supplied = |symbol: &ir::Symbol| {
                    self.program.sizes.binary_search_by_key(&symbol.id, |size| size.symbol.id).is_ok()
                };
                let unknown = dim.symbols().into_iter().find(|symbol| !is_supplied(symbol))?;
                Some(format!("cannot work out the dimension '{}' from the arguments", unknown.name))
            }
        }
    }

    /// Gives the instructions that `write` emits the span of the expression that they compute.
    fn at<T>(&mut self, span: Span, write: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if !self.budget.spend(1) || self.depth > MAX_DEPTH {
            return Err(Budget::error(span).into());
        }
        let outer = std::mem::replace(&mut self.ir.span, span);
        self.depth += 1;
        let result = write(self);
        self.depth -= 1;
        self.ir.span = outer;
        result
    }

    /// Emits an operation whose operands give its type. Should sizes that the checker had to leave
    /// open turn out to differ, the verifier reports it.
    fn apply(&mut self, op: impl Into<Op>, args: &[Value]) -> Value {
        let types: Vec<&Type> = args.iter().map(|&arg| self.ir.ty(arg)).collect();
        let op = if types[0].element.is_integer() && self.wraps() { op.into().wrapping() } else { op.into() };
        let ty = op.result_type(&types).unwrap_or_else(|| types[0].clone());
        self.ir.typed(op, args, ty)
    }

    fn string(&mut self, text: &str) -> Value {
        let position = self.strings.intern(text.to_owned());
        self.ir.number(Element::String, position as f64)
    }
}

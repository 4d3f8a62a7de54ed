//! Programs, functions, regions and instructions.

use crate::ops::{Linear, Tape};
use crate::{Dim, Op, Symbol, Type};
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::sync::Arc;
use syntax::Span;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "t");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "f");

/// Unique within a function, so that analyses can key side tables by it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstrId(u32);
entity_impl!(InstrId, "i");

#[derive(Clone, Debug)]
pub struct Instr {
    pub id: InstrId,
    pub op: Op,
    pub args: SmallVec<[Value; 3]>,
    pub results: SmallVec<[Value; 1]>,
    pub regions: Vec<Region>,
    /// The expression that this computes, for errors and explanations.
    pub span: Span,
}

impl Instr {
    pub fn result(&self) -> Value {
        self.results[0]
    }

    /// What a call of a closure expects it to take and give.
    pub fn closure_signature(&self, values: &Values) -> [Vec<Type>; 2] {
        [&self.args[1..], &self.results].map(|list| list.iter().map(|&it| values[it].clone()).collect())
    }

    /// Whether some operands make this fail or never end, want of memory apart.
    pub fn may_fail(&self, values: &Values) -> bool {
        self.may_itself_fail(values)
            || self.regions.iter().flat_map(|region| &region.body).any(|instr| instr.may_fail(values))
    }

    fn may_itself_fail(&self, values: &Values) -> bool {
        let is_real = |value: &Value| values[*value].element.is_real();
        match &self.op {
            Op::Map(primitive) if is_real(&self.args[0]) => primitive.definition().lowest_argument.is_some(),
            Op::Map(_) | Op::Reduce(_) | Op::Order(..) => values[self.args[0]].element.is_integer(),
            Op::Convert => {
                let (from, to) = (values[self.args[0]].element, values[self.result()].element);
                to.is_integer() && !to.holds_all(from)
            }
            Op::Linear(op) => {
                !matches!(op, Linear::Product(_) | Linear::Exact(_) | Linear::Signs | Linear::LowerFactor)
            }
            Op::Index(_)
            | Op::Tape(Tape::Pop)
            | Op::Check(_)
            | Op::Require(..)
            | Op::Loop
            | Op::For
            | Op::Call(_)
            | Op::CallClosure => true,
            _ => false,
        }
    }

    /// Whether this prints or checks something, and so must run even when nothing uses its results.
    pub fn acts(&self, function_has_effect: &dyn Fn(FunctionId) -> bool) -> bool {
        match self.op {
            Op::Call(function) => function_has_effect(function),
            _ => {
                self.op.is_effect()
                    || self.regions.iter().flat_map(|r| &r.body).any(|instr| instr.acts(function_has_effect))
            }
        }
    }

    /// Whether control can leave this by an exit that passes more than `depth` loops around it.
    pub fn escapes(&self, depth: usize) -> bool {
        self.escapes_or_holds(depth, &|_| false)
    }

    /// As [`Instr::escapes`], or whether this or an instruction inside it passes the test. It stops at the first of either.
    pub fn escapes_or_holds(&self, depth: usize, test: &impl Fn(&Instr) -> bool) -> bool {
        let depth = depth + usize::from(self.op.is_loop());
        test(self)
            || self.regions.iter().any(|region| {
                let leaves = match region.exit.kind {
                    ExitKind::Yield => false,
                    ExitKind::Break(loops) | ExitKind::Continue(loops) => loops >= depth,
                    ExitKind::Return => true,
                };
                leaves || region.body.iter().any(|instr| instr.escapes_or_holds(depth, test))
            })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExitKind {
    /// Gives the results of an `if` or a recording, or one element of a `build`.
    #[default]
    Yield,
    /// Gives the results of a loop. The number counts the loops to pass on the way out.
    Break(usize),
    /// Starts a loop's next pass with these carried values.
    Continue(usize),
    Return,
}

#[derive(Clone, Debug, Default)]
pub struct Exit {
    pub kind: ExitKind,
    pub values: Vec<Value>,
}

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub params: Vec<Value>,
    pub body: Vec<Instr>,
    pub exit: Exit,
}

impl Region {
    /// Visits every instruction, outer ones before those in their regions.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Instr)) {
        for instr in &self.body {
            visit(instr);
            instr.regions.iter().for_each(|region| region.walk(visit));
        }
    }

    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Instr)) {
        for instr in &mut self.body {
            visit(instr);
            instr.regions.iter_mut().for_each(|region| region.walk_mut(visit));
        }
    }

    /// Visits this region and those inside it, with the number of loops between them.
    pub fn walk_regions_mut(&mut self, depth: usize, visit: &mut dyn FnMut(&mut Region, usize)) {
        visit(self, depth);
        for instr in &mut self.body {
            let depth = depth + usize::from(instr.op.is_loop());
            instr.regions.iter_mut().for_each(|region| region.walk_regions_mut(depth, visit));
        }
    }

    /// Visits every use of a value, by an instruction or an exit, at any depth.
    pub fn uses(&self, visit: &mut dyn FnMut(Value)) {
        for instr in &self.body {
            instr.args.iter().for_each(|&arg| visit(arg));
            instr.regions.iter().for_each(|region| region.uses(visit));
        }
        self.exit.values.iter().for_each(|&value| visit(value));
    }

    /// The parameters and results of this region and of those inside it.
    pub fn defined(&self) -> FxHashSet<Value> {
        let mut defined: FxHashSet<Value> = self.params.iter().copied().collect();
        self.walk(&mut |instr| {
            defined
                .extend(instr.results.iter().chain(instr.regions.iter().flat_map(|region| &region.params)));
        });
        defined
    }

    /// Adds each instruction for which [`Instr::may_fail`] holds, in one walk. Returns whether there is one.
    pub fn find_fallible(&self, values: &Values, found: &mut FxHashSet<InstrId>) -> bool {
        let before = found.len();
        for instr in &self.body {
            let holders = instr.regions.iter().filter(|region| region.find_fallible(values, found)).count();
            if holders > 0 || instr.may_itself_fail(values) {
                found.insert(instr.id);
            }
        }
        found.len() > before
    }

    pub fn instruction_count(&self) -> usize {
        let mut count = 0;
        self.walk(&mut |_| count += 1);
        count
    }
}

#[derive(Clone, Debug)]
struct ValueData {
    ty: Type,
    name: Option<Arc<str>>,
}

/// The types and source names of a function's values.
#[derive(Clone, Debug, Default)]
pub struct Values {
    table: PrimaryMap<Value, ValueData>,
    /// For each instruction, whether its checks are proved to pass.
    instr_ids: PrimaryMap<InstrId, bool>,
}

impl Values {
    pub fn add(&mut self, ty: Type) -> Value {
        self.table.push(ValueData { ty, name: None })
    }

    pub fn next_instr(&mut self) -> InstrId {
        self.instr_ids.push(false)
    }

    /// Lets an engine leave out the instruction's own checks: of an index, a domain or an overflow.
    pub fn mark_infallible(&mut self, instr: InstrId) {
        self.instr_ids[instr] = true;
    }

    pub fn is_infallible(&self, instr: InstrId) -> bool {
        self.instr_ids[instr]
    }

    pub fn name(&self, value: Value) -> Option<&Arc<str>> {
        self.table[value].name.as_ref()
    }

    /// The first name given stays.
    pub fn suggest_name(&mut self, value: Value, name: Option<Arc<str>>) {
        let slot = &mut self.table[value].name;
        *slot = slot.take().or(name);
    }

    pub fn types_mut(&mut self) -> impl Iterator<Item = &mut Type> {
        self.table.values_mut().map(|data| &mut data.ty)
    }
}

impl std::ops::Index<Value> for Values {
    type Output = Type;

    fn index(&self, value: Value) -> &Type {
        &self.table[value].ty
    }
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// From the prelude: always inlined, and its errors point at the call.
    pub is_builtin: bool,
    pub values: Values,
    pub region: Region,
    pub results: Vec<Type>,
}

impl Function {
    /// What a closure of this function takes and gives, once it has captured so many values.
    pub fn signature(&self, captured: usize) -> [Vec<Type>; 2] {
        let params = self.region.params.iter().skip(captured);
        [params.map(|&param| self.values[param].clone()).collect(), self.results.clone()]
    }
}

/// A dimension that the program names and the data binds.
#[derive(Clone, Debug)]
pub struct Size {
    pub symbol: Symbol,
    pub span: Span,
    /// Declared by `input const`, rather than in an input's shape.
    pub is_input: bool,
    pub default: Option<Dim>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub span: Span,
}

/// The first function is the program itself, and returns the outputs.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub sizes: Vec<Size>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub strings: Vec<String>,
    pub functions: PrimaryMap<FunctionId, Function>,
}

impl Program {
    pub const MAIN: FunctionId = FunctionId(0);

    pub fn main(&self) -> &Function {
        &self.functions[Program::MAIN]
    }

    pub fn contains(&self, wanted: impl Fn(&Instr) -> bool) -> bool {
        let mut found = false;
        self.functions
            .values()
            .for_each(|function| function.region.walk(&mut |instr| found |= wanted(instr)));
        found
    }

    pub fn instruction_count(&self) -> usize {
        self.functions.values().map(|function| function.region.instruction_count()).sum()
    }
}

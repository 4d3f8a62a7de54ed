//! Cranelift's variables, each of which stands for one mutable [`Var`] after another.
//!
//! Cranelift keeps a table of every block for each variable, so with one for each `Var` a long
//! routine would take memory by the square of its length.

use crate::translate::type_of;
use cranelift_codegen::ir::Type;
use cranelift_entity::SecondaryMap;
use cranelift_frontend::{FunctionBuilder, Variable};
use loops::{BlockId, Home, Operand, Routine, Stmt, Var, VarKind};
use rustc_hash::FxHashMap;

/// Statements in an `else` from which it is written first. A branch's variables are then not taken
/// until those of the rest of a long `else if` are free again.
const LONG_ELSE: usize = 1000;

/// A statement's block, and its position there.
type Place = (BlockId, usize);

#[derive(Default)]
pub(crate) struct Variables {
    held: SecondaryMap<Var, Holder>,
    spare: FxHashMap<Type, Vec<Variable>>,
    /// What nothing mentions after a statement, not even a later pass of a loop.
    ending: FxHashMap<Place, Vec<Var>>,
    /// The statements under each block.
    lengths: FxHashMap<BlockId, usize>,
}

#[derive(Clone, Copy, Default)]
enum Holder {
    #[default]
    NotYet,
    Now(Variable),
    NoLonger,
}

impl Variables {
    pub fn of(routine: &Routine, body: BlockId) -> Variables {
        let mut variables = Variables::default();
        variables.measure(routine, body);
        let (open, spans) = Default::default();
        let mut mentions = Mentions { routine, variables: &variables, clock: 0, open, spans };
        mentions.block(body);
        for (var, (_, place)) in mentions.spans {
            variables.ending.entry(place).or_default().push(var);
        }
        variables
    }

    fn measure(&mut self, routine: &Routine, block: BlockId) -> usize {
        let inner = routine.blocks[block].iter().flat_map(Stmt::blocks).map(|&it| self.measure(routine, it));
        let length = inner.sum::<usize>() + routine.blocks[block].len();
        self.lengths.insert(block, length);
        length
    }

    /// The order in which a branch's sides must be translated.
    pub fn order(&self, sides: [BlockId; 2]) -> [usize; 2] {
        let [then, otherwise] = sides.map(|side| self.lengths[&side]);
        if otherwise > then.max(LONG_ELSE) { [1, 0] } else { [0, 1] }
    }

    pub fn get(&mut self, var: Var, ty: Type, builder: &mut FunctionBuilder) -> Variable {
        let variable = match self.held[var] {
            Holder::Now(variable) => variable,
            Holder::NotYet => {
                self.spare.get_mut(&ty).and_then(Vec::pop).unwrap_or_else(|| builder.declare_var(ty))
            }
            Holder::NoLonger => unreachable!("{var} is used after its last mention"),
        };
        self.held[var] = Holder::Now(variable);
        variable
    }

    pub fn release_after(&mut self, place: Place, routine: &Routine) {
        for var in self.ending.remove(&place).unwrap_or_default() {
            if let Holder::Now(variable) = std::mem::replace(&mut self.held[var], Holder::NoLonger) {
                self.spare.entry(type_of(routine.vars[var])).or_default().push(variable);
            }
        }
    }
}

struct Mentions<'a> {
    routine: &'a Routine,
    variables: &'a Variables,
    /// Counts statements.
    clock: usize,
    /// The statement being looked at and those around it, outermost first, with the times that they began.
    open: Vec<(usize, Place)>,
    /// The time of each variable's first mention, and the outermost statement since that holds its last.
    spans: FxHashMap<Var, (usize, Place)>,
}

impl Mentions<'_> {
    fn block(&mut self, block: BlockId) {
        let routine = self.routine;
        for (position, stmt) in routine.blocks[block].iter().enumerate() {
            self.clock += 1;
            self.open.push((self.clock, (block, position)));
            match stmt {
                Stmt::Set(var, _)
                | Stmt::Checked { result: var, .. }
                | Stmt::Allocate { result: var, .. }
                | Stmt::Count { index: var, .. }
                | Stmt::Parallel { index: var, .. } => self.mention(*var),
                Stmt::Call { results: Some(results), .. } => {
                    results.iter().for_each(|&var| self.mention(var))
                }
                _ => {}
            }
            stmt.operands(&mut |operand| match operand {
                Operand::Var(var) => self.mention(var),
                Operand::Address(at) => {
                    at.pointer.into_iter().chain(at.index).for_each(|var| self.mention(var));
                    if let Home::At(start) = routine.buffers[at.buffer].home {
                        self.mention(start);
                    }
                }
            });
            match *stmt {
                Stmt::If { sides, .. } => {
                    self.variables.order(sides).into_iter().for_each(|at| self.block(sides[at]))
                }
                _ => stmt.blocks().iter().for_each(|&inner| self.block(inner)),
            }
            self.open.pop();
        }
    }

    fn mention(&mut self, var: Var) {
        if self.routine.vars[var].kind == VarKind::Mutable {
            let first = self.spans.get(&var).map_or(self.clock, |&(first, _)| first);
            let (_, place) = self.open[self.open.partition_point(|&(began, _)| began < first)];
            self.spans.insert(var, (first, place));
        }
    }
}

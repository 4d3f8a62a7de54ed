//! Appends statements to nested blocks.
//!
//! The native code generator does not optimize, so this does: a pure expression is written once, and
//! in the outermost block that has its operands, as far out as the nearest barrier.

use crate::code::{Address, BlockId, Buffer, BufferId, Expr, Home, Routine, Stmt, Var, VarData, VarKind};
use cranelift_entity::SecondaryMap;
use ir::ops::Primitive;
use ir::{Comparison, Element};
use rustc_hash::FxHashMap;
use syntax::Span;

/// A value is looked for in this many of the outermost blocks, and of the innermost, since branches can nest very deep.
const SEARCHED_LEVELS: usize = 32;

/// An expression, the type of its result, and for a load the state of memory.
type Key = (Expr, Element, usize, usize);

pub(crate) struct Level {
    block: BlockId,
    known: FxHashMap<Key, Var>,
    is_barrier: bool,
    mode: Mode,
}

/// What the code in a block may use.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mode {
    pub vector_bytes: usize,
    pub is_wide: bool,
    /// It is one thread's share of some work already.
    pub is_serial: bool,
    /// Several threads may run it at once.
    pub is_task: bool,
}

pub(crate) struct Writer {
    pub routine: Routine,
    levels: Vec<Level>,
    depths: SecondaryMap<Var, usize>,
    /// The expression of each variable that `pure` made, and the state of memory then.
    origins: SecondaryMap<Var, Option<(Expr, usize)>>,
    constants: FxHashMap<(Element, u64), Var>,
    lengths_around: FxHashMap<BlockId, Vec<usize>>,
    memory_state: usize,
    /// Changes wherever buffers may have been exchanged.
    layout_state: usize,
}

impl Writer {
    pub fn new(vector_bytes: usize) -> Writer {
        let (routine, levels, depths, origins, constants, lengths_around) = Default::default();
        let mut writer = Writer {
            routine,
            levels,
            depths,
            origins,
            constants,
            lengths_around,
            memory_state: 1,
            layout_state: 0,
        };
        writer.open_in(Mode { vector_bytes, ..Mode::default() });
        writer
    }

    pub fn mode(&self) -> Mode {
        self.levels.last().map_or_else(Mode::default, |level| level.mode)
    }

    pub fn is_wide(&self) -> bool {
        self.mode().is_wide
    }

    pub fn vector_bytes(&self) -> usize {
        self.mode().vector_bytes
    }

    pub fn open_in(&mut self, mode: Mode) -> BlockId {
        let block = self.open(true);
        self.levels.last_mut().expect("it was opened").mode = mode;
        block
    }

    pub fn depth(&self) -> usize {
        self.levels.len() - 1
    }

    pub fn block(&self) -> BlockId {
        self.levels[self.depth()].block
    }

    /// Only a block that is sure to run may go without a barrier.
    pub fn open(&mut self, is_barrier: bool) -> BlockId {
        let block = self.routine.blocks.push(Vec::new());
        self.levels.push(Level { block, known: FxHashMap::default(), is_barrier, mode: self.mode() });
        block
    }

    pub fn reopen(&mut self, block: BlockId) {
        self.forget_loads();
        self.levels.push(Level { block, known: FxHashMap::default(), is_barrier: true, mode: self.mode() });
    }

    /// Empties the open block.
    pub fn restart_block(&mut self) {
        let level = self.levels.last_mut().expect("a block is open");
        level.known.clear();
        self.routine.blocks[level.block].clear();
    }

    pub fn close(&mut self) -> BlockId {
        self.levels.pop().expect("a block is open").block
    }

    /// Goes back to the end of an enclosing block, until [`Writer::resume`].
    pub fn suspend(&mut self, depth: usize) -> Vec<Level> {
        self.forget_loads();
        self.levels.split_off((depth + 1).min(self.levels.len()))
    }

    pub fn resume(&mut self, levels: Vec<Level>) {
        self.levels.extend(levels);
    }

    /// Opens the body of tasks, and notes how long the blocks around it are.
    pub fn open_tasks(&mut self, is_serial: bool) -> BlockId {
        let lengths = self.levels.iter().map(|level| self.routine.blocks[level.block].len()).collect();
        let mode = self.mode();
        let body = self.open_in(Mode { is_serial: is_serial || mode.is_serial, is_task: true, ..mode });
        self.lengths_around.insert(body, lengths);
        body
    }

    /// What the open blocks have gained since this body of tasks was opened.
    pub fn enclosing_statements_since(&self, body: BlockId) -> impl Iterator<Item = &Stmt> {
        let levels = self.levels.iter().zip(&self.lengths_around[&body]);
        levels.flat_map(|(level, &length)| &self.routine.blocks[level.block][length..])
    }

    pub fn push(&mut self, stmt: Stmt) {
        let block = self.block();
        self.routine.blocks[block].push(stmt);
    }

    pub fn buffer(&mut self, home: Home, bytes: usize, span: Span) -> BufferId {
        self.routine.buffers.push(Buffer { home, bytes, span })
    }

    pub fn var(&mut self, element: Element, lanes: usize, kind: VarKind) -> Var {
        let var = self.routine.vars.push(VarData { element, lanes, kind });
        self.depths[var] = if matches!(kind, VarKind::Constant(_)) { 0 } else { self.depth() };
        var
    }

    pub fn data(&self, var: Var) -> VarData {
        self.routine.vars[var]
    }

    pub fn is_visible(&self, var: Var) -> bool {
        self.depths[var] <= self.depth()
    }

    pub fn constant(&mut self, element: Element, bits: u64) -> Var {
        let known = self.constants.get(&(element, bits)).copied();
        let var = known.unwrap_or_else(|| self.var(element, 1, VarKind::Constant(bits)));
        self.constants.insert((element, bits), var);
        var
    }

    pub fn int(&mut self, value: i64) -> Var {
        self.constant(Element::Int, value as u64)
    }

    pub fn number(&mut self, element: Element, value: f64) -> Var {
        let bits = match element {
            Element::F64 => value.to_bits(),
            Element::F32 => (value as f32).to_bits().into(),
            _ => value as i64 as u64,
        };
        self.constant(element, bits)
    }

    pub fn bits(&self, var: Var) -> Option<u64> {
        if let VarKind::Constant(bits) = self.data(var).kind { Some(bits) } else { None }
    }

    pub fn value(&self, var: Var) -> Option<f64> {
        self.bits(var).map(|bits| match self.data(var).element {
            Element::F64 => f64::from_bits(bits),
            Element::F32 => f32::from_bits(bits as u32).into(),
            _ => bits as i64 as f64,
        })
    }

    pub fn is_zero(&self, var: Var) -> bool {
        self.value(var) == Some(0.0)
    }

    /// Evaluates an expression right here. It may read mutable variables.
    pub fn fresh(&mut self, element: Element, lanes: usize, expr: Expr) -> Var {
        let var = self.var(element, lanes, VarKind::Fixed);
        self.push(Stmt::Set(var, expr));
        var
    }

    pub fn pure(&mut self, element: Element, lanes: usize, expr: Expr) -> Var {
        let state = match expr {
            Expr::Load(_) => self.memory_state,
            Expr::AddressOf(_) => self.layout_state,
            _ => 0,
        };
        let key = (expr, element, lanes, state);
        let earliest = expr.operands().map(|var| self.depths[var]).max().unwrap_or(0).min(self.depth());
        let (outer, inner) =
            self.levels[earliest..].split_at(SEARCHED_LEVELS.min(self.levels.len() - earliest));
        let mut searched = outer.iter().chain(&inner[inner.len().saturating_sub(SEARCHED_LEVELS)..]);
        if let Some(&known) = searched.find_map(|level| level.known.get(&key)) {
            return known;
        }
        let depth = earliest.max(self.levels.iter().rposition(|level| level.is_barrier).unwrap_or(0));
        let var = self.var(element, lanes, VarKind::Fixed);
        self.depths[var] = depth;
        self.origins[var] = Some((expr, self.memory_state));
        self.levels[depth].known.insert(key, var);
        self.routine.blocks[self.levels[depth].block].push(Stmt::Set(var, expr));
        var
    }

    /// A variable's expression, and whether memory is as it was then.
    pub fn origin(&self, var: Var) -> Option<(Expr, bool)> {
        self.origins[var].map(|(expr, state)| (expr, state == self.memory_state))
    }

    /// From here on, a load is not the same as any earlier one.
    pub fn forget_loads(&mut self) {
        self.memory_state += 1;
    }

    /// From here on, a buffer's address is not the same as any earlier one.
    pub fn forget_addresses(&mut self) {
        self.layout_state += 1;
    }

    pub fn mutable(&mut self, first: Var) -> Var {
        let VarData { element, lanes, .. } = self.data(first);
        let var = self.var(element, lanes, VarKind::Mutable);
        self.set(var, first);
        var
    }

    pub fn set(&mut self, mutable: Var, value: Var) {
        self.push(Stmt::Set(mutable, Expr::Copy(value)));
    }

    /// What a variable holds now.
    pub fn read(&mut self, var: Var) -> Var {
        let VarData { element, lanes, kind } = self.data(var);
        if kind == VarKind::Mutable { self.fresh(element, lanes, Expr::Copy(var)) } else { var }
    }

    pub fn widen<const N: usize>(&mut self, vars: [Var; N]) -> ([Var; N], usize) {
        let lanes = vars.iter().map(|&var| self.data(var).lanes).max().unwrap_or(1);
        (vars.map(|var| self.splat(var, lanes)), lanes)
    }

    pub fn map(&mut self, primitive: Primitive, a: Var, b: Var) -> Var {
        let (args, lanes) = self.widen([a, b]);
        self.pure(self.data(a).element, lanes, Expr::Map(primitive, args))
    }

    pub fn multiply_add(&mut self, a: Var, b: Var, addend: Var) -> Var {
        let (args, lanes) = self.widen([a, b, addend]);
        self.pure(self.data(a).element, lanes, Expr::MultiplyAdd(args))
    }

    pub fn compare(&mut self, comparison: Comparison, a: Var, b: Var) -> Var {
        let (args, lanes) = self.widen([a, b]);
        self.pure(Element::Bool, lanes, Expr::Compare(comparison, args))
    }

    pub fn select(&mut self, mask: Var, then: Var, otherwise: Var) -> Var {
        let (args, lanes) = self.widen([mask, then, otherwise]);
        self.pure(self.data(then).element, lanes, Expr::Select(args))
    }

    /// A mask becomes ones and zeros.
    pub fn convert(&mut self, var: Var, element: Element) -> Var {
        let from = self.data(var);
        if from.element == element {
            return var;
        }
        if from.lanes > 1 && from.element == Element::Bool {
            let [one, zero] = [1.0, 0.0].map(|number| self.number(element, number));
            return self.select(var, one, zero);
        }
        self.pure(element, from.lanes, Expr::Convert(var))
    }

    pub fn not(&mut self, truth: Var) -> Var {
        let yes = self.constant(Element::Bool, 1);
        self.map(Primitive::BitXor, truth, yes)
    }

    /// Whether a mask has a true lane.
    pub fn any(&mut self, mask: Var) -> Var {
        if self.data(mask).lanes == 1 { mask } else { self.pure(Element::Bool, 1, Expr::Any(mask)) }
    }

    /// `start + index * step`, in arithmetic that cannot overflow.
    pub fn advanced(&mut self, start: Option<Var>, index: Var, step: usize) -> Var {
        let scale = self.int(step as i64);
        let scaled = if step == 1 { index } else { self.map(Primitive::WrappingMultiply, index, scale) };
        start.map_or(scaled, |start| self.map(Primitive::WrappingAdd, start, scaled))
    }

    /// The address that is `index * step` bytes further on.
    pub fn stepped(&mut self, at: Address, index: Var, step: usize) -> Address {
        if let Some(steps) = self.bits(index) {
            return Address {
                offset: at.offset.wrapping_add((steps as i64).wrapping_mul(step as i64)),
                ..at
            };
        }
        if step == 0 {
            return at;
        }
        // The earlier index joins the pointer, so that an outer loop can compute their sum.
        let folded =
            at.index.map(|_| self.pure(Element::Int, 1, Expr::AddressOf(Address { offset: 0, ..at })));
        Address { pointer: folded.or(at.pointer), index: Some(self.advanced(None, index, step)), ..at }
    }

    /// Runs what `body` writes only if the condition holds.
    pub fn when(&mut self, condition: Var, is_rare: bool, body: impl FnOnce(&mut Writer)) {
        if self.bits(condition) != Some(0) {
            self.open(true);
            body(self);
            self.close_when(condition, is_rare);
        }
    }

    /// Makes the open block run only if the condition holds.
    pub fn close_when(&mut self, condition: Var, is_rare: bool) {
        let sides = [self.close(), self.routine.blocks.push(Vec::new())];
        self.push(Stmt::If { condition, sides, is_rare });
    }
}

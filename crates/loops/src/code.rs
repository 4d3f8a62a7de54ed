//! Imperative code over scalars, vectors and buffers.

use cranelift_entity::{PrimaryMap, entity_impl};
use ir::ops::Primitive;
use ir::{Comparison, Element, Format, Kernel, Layout, Trap};
use runtime::Array;
use runtime::linalg::{SmallPlan, SmallProduct};
use runtime::math;
use std::sync::Arc;
use syntax::Span;

macro_rules! ids {
    ($($name:ident = $prefix:literal),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}
ids!(Var = "v", BlockId = "block", BufferId = "buffer", SiteId = "site", RoutineId = "routine");

/// The first routine is the program. It takes and returns nothing, and fills the outputs.
#[derive(Default)]
pub struct Code {
    pub routines: PrimaryMap<RoutineId, Routine>,
    pub sites: PrimaryMap<SiteId, Site>,
    pub strings: Vec<String>,
    /// The size of the widest vectors in a wide block.
    pub wide_bytes: usize,
    /// Whether one more output follows the program's: the zeroed words of [`ir::ops::Memory`].
    pub has_memory: bool,
    /// What closures take and give. Each closure holds its position here.
    pub signatures: Vec<[Vec<ir::Type>; 2]>,
}

impl Code {
    pub const MAIN: RoutineId = RoutineId(0);
}

/// A place in the source where code may stop with an error.
pub struct Site {
    pub span: Span,
    pub task: Task,
}

pub enum Task {
    Trap(Trap),
    /// An integer primitive, which says itself why it fails.
    Integer(Primitive, Element),
    /// Takes its operands and then its results.
    Kernel(Box<Kernel>),
    /// Takes the result, the left factor and the right.
    SmallProduct(Element, SmallProduct, Box<SmallPlan>),
    Print(Arc<Format>, Vec<Layout>),
    /// Only a place.
    Place,
}

#[derive(Default)]
pub struct Routine {
    pub params: Vec<Var>,
    pub results: Vec<Element>,
    pub vars: PrimaryMap<Var, VarData>,
    /// The first is the body.
    pub blocks: PrimaryMap<BlockId, Vec<Stmt>>,
    pub buffers: PrimaryMap<BufferId, Buffer>,
    /// Those that some statement exchanges.
    pub exchanged: Vec<[BufferId; 2]>,
    pub frame_bytes: usize,
    /// The expression with the largest buffer, to blame if the frame does not fit.
    pub frame_site: Option<SiteId>,
}

/// A pointer is an `Int`. A vector of `Bool` is a mask, and the other vectors are of reals.
#[derive(Clone, Copy, Debug)]
pub struct VarData {
    pub element: Element,
    pub lanes: usize,
    pub kind: VarKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VarKind {
    /// The bits of a scalar. No statement sets it.
    Constant(u64),
    /// Set once, before all its uses.
    Fixed,
    Mutable,
}

pub struct Buffer {
    pub home: Home,
    pub bytes: usize,
    pub span: Span,
}

#[derive(Clone)]
pub enum Home {
    /// At this offset in the routine's frame.
    Frame(usize),
    /// Small, and private to the thread that runs it.
    Local,
    Input(usize),
    Output(usize),
    Constant(Array),
    /// Someone else's memory, at this pointer.
    At(Var),
}

/// `pointer + index + offset`, in bytes. The pointer leads into the buffer, and is its start if absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub buffer: BufferId,
    pub pointer: Option<Var>,
    pub index: Option<Var>,
    pub offset: i64,
}

impl Address {
    pub fn start(buffer: BufferId) -> Address {
        Address { buffer, pointer: None, index: None, offset: 0 }
    }

    pub fn plus(self, bytes: usize) -> Address {
        Address { offset: self.offset + bytes as i64, ..self }
    }
}

/// None of these can fail. Operands have the lanes of the result, except where they move lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Copy(Var),
    /// A unary primitive has its operand twice.
    Map(Primitive, [Var; 2]),
    MultiplyAdd([Var; 3]),
    Bits(math::Bitwise, [Var; 2]),
    /// The first times 2 to the second. It needs a block with vectors of 512 bits.
    Scaled([Var; 2]),
    Compare(Comparison, [Var; 2]),
    /// Less than, without sign.
    Below([Var; 2]),
    Convert(Var),
    Select([Var; 3]),
    Splat(Var),
    /// Like `Insert`, it is for vectors of 128 bits. Wider ones have halves.
    Lane(Var, u8),
    Half(Var, u8),
    Joined([Var; 2]),
    /// A vector, and a scalar to replace one of its lanes.
    Insert([Var; 2], u8),
    /// Each lane's place among the lanes of two vectors.
    Shuffle([Var; 2], [u8; Expr::MOST_SHUFFLED]),
    Any(Var),
    Load(Address),
    /// Loads integers of at most 32 bits as a vector of reals.
    Widen(Address, Element),
    AddressOf(Address),
    Routine(RoutineId),
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Var(Var),
    Address(Address),
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Direct(RoutineId),
    Indirect(Var),
}

#[derive(Clone, Copy, Debug)]
pub enum Arena {
    /// They last until the run ends.
    Closures,
    Tapes,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Set(Var, Expr),
    Store(Address, Var),
    /// Asks for the cache line, which need not lie in the buffer. Only a wide block does.
    Prefetch(Address),
    /// The two do not overlap.
    CopyBytes {
        to: Address,
        from: Address,
        bytes: usize,
    },
    /// Two buffers of one size trade their places in the frame, and so their contents.
    Exchange([BufferId; 2]),
    /// An integer primitive that can fail.
    Checked {
        result: Var,
        primitive: Primitive,
        args: [Var; 2],
        site: SiteId,
    },
    /// Runs the site's task.
    Run(SiteId, Vec<Address>),
    /// Stops with the site's trap, which quotes these numbers.
    Fail(SiteId, Vec<Var>),
    If {
        condition: Var,
        sides: [BlockId; 2],
        is_rare: bool,
    },
    /// Repeats the block, which `Break` and `Continue` name.
    Loop(BlockId),
    Break(BlockId),
    Continue(BlockId),
    /// Counts from `start` up to `end`, which is greater.
    Count {
        index: Var,
        start: Var,
        end: Var,
        step: usize,
        body: BlockId,
    },
    /// Runs the body for each index below `count`, on any threads. It sets no variable from outside.
    Parallel {
        index: Var,
        count: usize,
        body: BlockId,
    },
    /// Runs the block with the machine's widest vectors. It sets no variable from outside.
    Wide(BlockId),
    /// Stops if the run is interrupted.
    Poll(SiteId),
    Allocate {
        result: Var,
        arena: Arena,
        bytes: usize,
        site: SiteId,
    },
    /// Runs the block, and then frees the records of tapes that it made.
    Recording(BlockId),
    /// Without `results`, it is a tail call: the callee returns in this routine's place.
    Call {
        callee: Callee,
        args: Vec<Operand>,
        results: Option<Vec<Var>>,
        site: SiteId,
    },
    Return(Vec<Var>),
    /// The code from here on belongs to the site.
    Mark(SiteId),
}

impl Expr {
    pub const MOST_SHUFFLED: usize = 16;

    /// The same on other operands.
    pub(crate) fn renamed(mut self, mut rename: impl FnMut(Var) -> Var) -> Expr {
        let vars = match &mut self {
            Expr::Copy(var)
            | Expr::Convert(var)
            | Expr::Splat(var)
            | Expr::Lane(var, _)
            | Expr::Half(var, _)
            | Expr::Any(var) => std::slice::from_mut(var),
            Expr::Map(_, vars)
            | Expr::Bits(_, vars)
            | Expr::Scaled(vars)
            | Expr::Joined(vars)
            | Expr::Insert(vars, _)
            | Expr::Shuffle(vars, _)
            | Expr::Compare(_, vars)
            | Expr::Below(vars) => vars,
            Expr::MultiplyAdd(vars) | Expr::Select(vars) => vars,
            Expr::Load(at) | Expr::Widen(at, _) | Expr::AddressOf(at) => {
                (at.pointer, at.index) = (at.pointer.map(&mut rename), at.index.map(&mut rename));
                &mut []
            }
            Expr::Routine(_) => &mut [],
        };
        vars.iter_mut().for_each(|var| *var = rename(*var));
        self
    }

    pub fn operands(&self) -> impl Iterator<Item = Var> {
        let (vars, address) = match self {
            Expr::Copy(var)
            | Expr::Convert(var)
            | Expr::Splat(var)
            | Expr::Lane(var, _)
            | Expr::Half(var, _)
            | Expr::Any(var) => (std::slice::from_ref(var), None),
            Expr::Map(_, vars)
            | Expr::Bits(_, vars)
            | Expr::Scaled(vars)
            | Expr::Joined(vars)
            | Expr::Insert(vars, _)
            | Expr::Shuffle(vars, _)
            | Expr::Compare(_, vars)
            | Expr::Below(vars) => (&vars[..], None),
            Expr::MultiplyAdd(vars) | Expr::Select(vars) => (&vars[..], None),
            Expr::Load(address) | Expr::Widen(address, _) | Expr::AddressOf(address) => {
                (&[][..], Some(address))
            }
            Expr::Routine(_) => (&[][..], None),
        };
        vars.iter().copied().chain(address.into_iter().flat_map(|at| [at.pointer, at.index]).flatten())
    }
}

impl Stmt {
    pub fn blocks(&self) -> &[BlockId] {
        match self {
            Stmt::If { sides, .. } => sides,
            Stmt::Loop(body)
            | Stmt::Wide(body)
            | Stmt::Recording(body)
            | Stmt::Count { body, .. }
            | Stmt::Parallel { body, .. } => std::slice::from_ref(body),
            _ => &[],
        }
    }

    pub fn touches(&self, buffer: BufferId) -> bool {
        let mut found = false;
        self.operands(&mut |operand| found |= matches!(operand, Operand::Address(at) if at.buffer == buffer));
        found
    }

    /// Visits the variables and addresses that this reads, blocks apart.
    pub fn operands(&self, visit: &mut dyn FnMut(Operand)) {
        let (mut vars, mut addresses) = (smallvec::SmallVec::<[Var; 4]>::new(), &[][..]);
        match self {
            Stmt::Set(_, Expr::Load(at) | Expr::Widen(at, _) | Expr::AddressOf(at)) | Stmt::Prefetch(at) => {
                visit(Operand::Address(*at))
            }
            Stmt::Set(_, expr) => vars.extend(expr.operands()),
            Stmt::Store(at, var) => {
                [Operand::Address(*at), Operand::Var(*var)].into_iter().for_each(&mut *visit)
            }
            Stmt::CopyBytes { to, from, .. } => {
                [*to, *from].map(Operand::Address).into_iter().for_each(&mut *visit)
            }
            Stmt::Exchange(buffers) => {
                buffers.map(Address::start).map(Operand::Address).into_iter().for_each(&mut *visit)
            }
            Stmt::Checked { args, .. } => vars.extend(*args),
            Stmt::Run(_, list) => addresses = list,
            Stmt::Fail(_, list) | Stmt::Return(list) => vars.extend_from_slice(list),
            Stmt::If { condition, .. } => vars.push(*condition),
            Stmt::Count { start, end, .. } => vars.extend([*start, *end]),
            Stmt::Call { callee, args, .. } => {
                vars.extend(if let Callee::Indirect(pointer) = callee { Some(*pointer) } else { None });
                args.iter().copied().for_each(&mut *visit);
            }
            _ => {}
        }
        vars.into_iter()
            .map(Operand::Var)
            .chain(addresses.iter().copied().map(Operand::Address))
            .for_each(visit);
    }
}

impl Routine {
    pub const BODY: BlockId = BlockId(0);

    pub fn is_exchanged(&self, buffer: BufferId) -> bool {
        self.exchanged.as_flattened().contains(&buffer)
    }

    /// Visits every statement under a block, outer ones first.
    pub fn walk(&self, block: BlockId, visit: &mut dyn FnMut(&Stmt)) {
        for stmt in &self.blocks[block] {
            visit(stmt);
            stmt.blocks().iter().for_each(|&inner| self.walk(inner, visit));
        }
    }
}

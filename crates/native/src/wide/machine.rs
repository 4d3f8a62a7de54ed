//! x86-64 instructions over unlimited values, in a list with labels.

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Value(u32);
entity_impl!(Value);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(u32);
entity_impl!(Label);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    General,
    Vector,
    Mask,
}

#[derive(Clone, Copy)]
pub(super) struct ValueData {
    pub class: Class,
    /// In memory.
    pub bytes: usize,
    /// Its place among the constants, if it is one.
    pub constant: Option<usize>,
}

pub(super) const RAX: u8 = 0;
pub(super) const RDX: u8 = 2;
pub(super) const RSP: u8 = 4;
pub(super) const RDI: u8 = 7;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Legacy,
    /// VEX where the registers and the length allow, and else EVEX.
    Shortest,
    Evex,
}

/// The prefixes that are part of an opcode, as VEX numbers them.
pub(super) const NO_PREFIX: u8 = 0;
pub(super) const P66: u8 = 1;
pub(super) const PF3: u8 = 2;
pub(super) const PF2: u8 = 3;

#[derive(Clone, Copy)]
pub(super) struct Opcode {
    pub encoding: Encoding,
    pub prefix: u8,
    /// 0 for one byte, and 1, 2 or 3 for the escapes 0F, 0F38 and 0F3A.
    pub map: u8,
    pub byte: u8,
    /// The W bit of REX or VEX, and that of EVEX.
    pub w: [bool; 2],
}

impl Opcode {
    /// On 64 bits.
    pub const fn general(map: u8, byte: u8) -> Opcode {
        Opcode { encoding: Encoding::Legacy, prefix: NO_PREFIX, map, byte, w: [true; 2] }
    }

    pub const fn vector(prefix: u8, map: u8, byte: u8) -> Opcode {
        Opcode { encoding: Encoding::Shortest, prefix, map, byte, w: [false; 2] }
    }

    /// EVEX tells the size of a lane, where VEX mostly does not.
    pub const fn on_doubles(self, is_double: bool) -> Opcode {
        Opcode { w: [self.w[0], is_double], ..self }
    }

    pub const fn with_w(self, w: bool) -> Opcode {
        Opcode { w: [w; 2], ..self }
    }

    pub const fn evex(self) -> Opcode {
        Opcode { encoding: Encoding::Evex, ..self }
    }
}

pub(super) const MOV: Opcode = Opcode::general(0, 0x8b);
pub(super) const LEA: Opcode = Opcode::general(0, 0x8d);

impl Class {
    /// Moves from the `rm` field to a register, and back.
    pub fn moves(self) -> [Opcode; 2] {
        match self {
            Class::General => [MOV, Opcode::general(0, 0x89)],
            Class::Vector => [0x10, 0x11].map(|byte| Opcode::vector(NO_PREFIX, 1, byte)),
            Class::Mask => [0x90, 0x91].map(|byte| Opcode::vector(NO_PREFIX, 1, byte)),
        }
    }
}

/// A test of the flags, by its number in `jcc`, `setcc` and `cmovcc`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Condition(pub u8);

impl Condition {
    pub const OVERFLOW: Condition = Condition(0);
    pub const BELOW: Condition = Condition(2);
    pub const EQUAL: Condition = Condition(4);
    pub const ABOVE: Condition = Condition(7);
    pub const UNORDERED: Condition = Condition(10);
    pub const LESS: Condition = Condition(12);
    pub const GREATER: Condition = Condition(15);

    pub fn negated(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Memory {
    /// Without one, it is the room on the stack for what calls take by reference.
    pub base: Option<Value>,
    /// With the logarithm of its scale.
    pub index: Option<(Value, u8)>,
    pub offset: i32,
}

#[derive(Clone, Copy)]
pub(super) enum Field {
    Unused,
    Result,
    Register(Value),
    /// In a register or in memory.
    Any(Value),
    Memory(Memory),
    /// A register that is never allocated, a part of the opcode, or an immediate.
    Fixed(u8),
}

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub opcode: Opcode,
    /// The vector length.
    pub bytes: usize,
    pub result: Option<Value>,
    /// What the result's register must hold beforehand.
    pub tied: Option<Value>,
    /// Those that the manuals call `reg`, `vvvv`, `rm`, `aaa` and `imm8`.
    pub fields: [Field; 5],
    pub need: Need,
}

/// When an instruction may be dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    IfResultIsUsed,
    /// It sets the flags for the next step.
    WithNext,
    Always,
}

#[derive(Clone)]
pub(super) enum Step {
    Instruction(Instruction),
    Copy {
        to: Value,
        from: Value,
    },
    /// Calls a C function, with at most four integers and two reals.
    Call {
        function: Value,
        args: SmallVec<[Value; 4]>,
        result: Value,
    },
    Label(Label),
    Jump(Label),
    /// Leads to a label that nothing else does, or back to the start of a loop that it ends.
    Branch(Condition, Label),
    LoopStart(Label),
    LoopEnd,
    /// What follows is placed after the usual path, or on it again.
    Cold(bool),
    /// Returns this status.
    Leave(u8),
}

impl Step {
    /// Visits each value that this reads, and tells whether it must be in a register.
    pub fn reads(&self, mut visit: impl FnMut(Value, bool)) {
        match self {
            Step::Instruction(instruction) => {
                instruction.tied.into_iter().for_each(|value| visit(value, false));
                for field in instruction.fields {
                    match field {
                        Field::Register(value) => visit(value, true),
                        Field::Any(value) => visit(value, false),
                        Field::Memory(Memory { base, index, .. }) => {
                            base.into_iter().chain(index.map(|it| it.0)).for_each(|value| visit(value, true))
                        }
                        _ => {}
                    }
                }
            }
            Step::Copy { from, .. } => visit(*from, false),
            Step::Call { function, args, .. } => {
                args.iter().chain([function]).for_each(|&arg| visit(arg, false))
            }
            _ => {}
        }
    }

    pub fn result(&self) -> Option<Value> {
        match *self {
            Step::Instruction(Instruction { result, .. }) => result,
            Step::Copy { to: result, .. } | Step::Call { result, .. } => Some(result),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Function {
    pub steps: Vec<Step>,
    pub values: PrimaryMap<Value, ValueData>,
    pub labels: PrimaryMap<Label, ()>,
    pub constants: Vec<u8>,
    /// The room for what calls take by reference.
    pub scratch_bytes: usize,
    pub has_avx512: bool,
}

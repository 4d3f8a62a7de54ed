//! Instructions as bytes, and the function's layout: entry, usual path, cold path, exit and constants.

use super::machine::{Condition, Encoding, Label, Opcode, RSP};
use cranelift_entity::SecondaryMap;

/// That of the widest constant.
pub(crate) const CODE_ALIGNMENT: usize = 64;
const PAGE_BYTES: usize = 4096;

const PUSH_SAVED: &[u8] = &[0x53, 0x41, 0x54, 0x41, 0x55, 0x41, 0x56, 0x41, 0x57, 0x55];
const POP_SAVED: &[u8] = &[0x5d, 0x41, 0x5f, 0x41, 0x5e, 0x41, 0x5d, 0x41, 0x5c, 0x5b];
/// `mov rbp, rsp` and `and rsp, -64`
const ALIGN_STACK: &[u8] = &[0x48, 0x89, 0xe5, 0x48, 0x83, 0xe4, 0xc0];
/// `mov rsp, rbp`
const RESTORE_STACK: &[u8] = &[0x48, 0x89, 0xec];
/// `sub rsp, imm32`
const GROW_STACK: &[u8] = &[0x48, 0x81, 0xec];
/// `mov [rsp], eax`
const TOUCH_STACK: &[u8] = &[0x89, 0x04, 0x24];
const VZEROUPPER: &[u8] = &[0xc5, 0xf8, 0x77];
const CALL_RAX: &[u8] = &[0xff, 0xd0];
const MOV_AL: u8 = 0xb0;
const RET: u8 = 0xc3;

/// What the `rm` field names.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// The instruction has no ModRM byte.
    Nowhere,
    Register(u8),
    Memory {
        base: u8,
        index: Option<(u8, u8)>,
        offset: i32,
    },
    Constant(usize),
}

impl Place {
    pub fn on_stack(offset: usize) -> Place {
        Place::Memory { base: RSP, index: None, offset: offset as i32 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub reg: u8,
    pub vvvv: u8,
    pub rm: Place,
    pub mask: u8,
    pub immediate: Option<u8>,
}

#[derive(Clone, Copy)]
enum Target {
    Label(Label),
    Constant(usize),
    Exit,
}

/// A section, and an offset in it.
type Position = (usize, usize);

#[derive(Default)]
pub(super) struct Assembler {
    sections: [Vec<u8>; 2],
    section: usize,
    labels: SecondaryMap<Label, Position>,
    /// Each relative offset, and how many bytes follow it in its instruction.
    fixups: Vec<(Position, Target, usize)>,
    /// The jump that ends each section, which is dropped if its label comes next.
    last_jumps: [Option<Label>; 2],
}

impl Assembler {
    pub fn set_cold(&mut self, is_cold: bool) {
        self.section = usize::from(is_cold);
    }

    fn here(&self) -> Position {
        (self.section, self.sections[self.section].len())
    }

    fn put(&mut self, bytes: &[u8]) {
        if let Some(label) = self.last_jumps[self.section].take() {
            self.jump_to(Target::Label(label));
        }
        self.sections[self.section].extend_from_slice(bytes);
    }

    fn relative(&mut self, target: Target, following: usize) {
        self.fixups.push((self.here(), target, following));
        self.put(&[0; 4]);
    }

    fn jump_to(&mut self, target: Target) {
        self.put(&[0xe9]);
        self.relative(target, 0);
    }

    pub fn bind(&mut self, label: Label) {
        self.last_jumps[self.section].take_if(|last| *last == label);
        self.put(&[]);
        self.labels[label] = self.here();
    }

    pub fn jump(&mut self, label: Label) {
        self.put(&[]);
        self.last_jumps[self.section] = Some(label);
    }

    pub fn branch(&mut self, condition: Condition, label: Label) {
        self.put(&[0x0f, 0x80 + condition.0]);
        self.relative(Target::Label(label), 0);
    }

    pub fn leave(&mut self, status: u8) {
        self.put(&[MOV_AL, status]);
        self.jump_to(Target::Exit);
    }

    pub fn call_rax(&mut self) {
        self.put(VZEROUPPER);
        self.put(CALL_RAX);
    }

    pub fn transfer(&mut self, opcode: Opcode, bytes: usize, reg: u8, rm: Place) {
        self.instruction(opcode, bytes, Operands { reg, vvvv: 0, rm, mask: 0, immediate: None });
    }

    pub fn instruction(&mut self, opcode: Opcode, bytes: usize, operands: Operands) {
        let (Operands { reg, vvvv, rm, mask, immediate }, Opcode { prefix, map, w, .. }) = (operands, opcode);
        let (x, b) = match rm {
            Place::Register(register) => (register >> 4, register >> 3 & 1),
            Place::Memory { base, index, .. } => (index.map_or(0, |(index, _)| index >> 3), base >> 3),
            _ => (0, 0),
        };
        let rxb = (reg >> 3 & 1) << 2 | x << 1 | b;
        let length = (bytes / 32) as u8;
        let has_high_register = reg.max(vvvv) >= 16 || matches!(rm, Place::Register(16..));
        let is_evex = opcode.encoding == Encoding::Evex || length == 2 || has_high_register;
        let w_vvvv_pp = u8::from(w[usize::from(is_evex)]) << 7 | (!vvvv & 15) << 3 | prefix;
        if opcode.encoding == Encoding::Legacy {
            self.put(&[0x40 | u8::from(w[0]) << 3 | rxb, 0x0f][..1 + usize::from(map)]);
        } else if is_evex {
            let (first, last) = (!rxb << 5 | (!reg & 16) | map, length << 5 | (!vvvv & 16) >> 1 | mask);
            self.put(&[0x62, first, w_vvvv_pp | 4, last]);
        } else {
            self.put(&[0xc4, !rxb << 5 | map, w_vvvv_pp | length << 2]);
        }
        self.put(&[opcode.byte]);
        let reg = (reg & 7) << 3;
        match rm {
            Place::Nowhere => {}
            Place::Register(register) => self.put(&[0xc0 | reg | register & 7]),
            Place::Constant(offset) => {
                self.put(&[reg | 5]);
                self.relative(Target::Constant(offset), usize::from(immediate.is_some()));
            }
            Place::Memory { base, index, offset } => {
                // EVEX scales a short offset by a size that depends on the instruction.
                let is_short = offset == 0 || (!is_evex && i8::try_from(offset).is_ok());
                let (index, scale) = index.unwrap_or((RSP, 0));
                self.put(&[
                    if is_short { 0x44 } else { 0x84 } | reg,
                    scale << 6 | (index & 7) << 3 | base & 7,
                ]);
                self.put(&offset.to_le_bytes()[..if is_short { 1 } else { 4 }]);
            }
        }
        self.put(immediate.as_slice());
    }

    pub fn finish(mut self, frame_bytes: usize, constants: &[u8]) -> Vec<u8> {
        let mut code = [PUSH_SAVED, ALIGN_STACK].concat();
        let frame_bytes = frame_bytes.next_multiple_of(CODE_ALIGNMENT);
        // A page at a time, so that the stack's guard page is never skipped.
        for start in (0..frame_bytes).step_by(PAGE_BYTES) {
            let bytes = (frame_bytes - start).min(PAGE_BYTES) as u32;
            code.extend([GROW_STACK, &bytes.to_le_bytes(), TOUCH_STACK].concat());
        }
        let starts = [0, 1].map(|section| {
            self.section = section;
            self.put(&[]);
            code.extend(&self.sections[section]);
            code.len() - self.sections[section].len()
        });
        let exit = code.len();
        code.extend([VZEROUPPER, RESTORE_STACK, POP_SAVED, &[RET]].concat());
        let pool = code.len().next_multiple_of(CODE_ALIGNMENT);
        code.resize(pool, 0);
        code.extend(constants);
        let flat = |(section, offset): Position| starts[section] + offset;
        for (position, target, following) in self.fixups {
            let target = match target {
                Target::Label(label) => flat(self.labels[label]),
                Target::Constant(offset) => pool + offset,
                Target::Exit => exit,
            };
            let distance = target as i32 - (flat(position) + 4 + following) as i32;
            code[flat(position)..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        code
    }
}

//! Stack code that has been read: a tree of statements, RRVM's and our own.

use ir::ops::Primitive;
use ir::spelling::{Operation, Term};
use ir::{Element, Style, Type};
use runtime::Array;
use syntax::Span;

/// One of RRVM's types. The first is that of an unwritten cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tag(pub u8);

#[rustfmt::skip]
const TAGS: [(&str, Element); 13] = [
    ("i64", Element::Int), ("ptr", Element::Int), ("bool", Element::Int), ("void", Element::Int),
    ("i8", Element::I8), ("i16", Element::I16), ("i32", Element::I32), ("u8", Element::U8), ("u16", Element::U16),
    ("u32", Element::U32), ("u64", Element::U64), ("f32", Element::F32), ("f64", Element::F64),
];

impl Tag {
    pub const I64: Tag = Tag(0);
    pub const POINTER: Tag = Tag(1);
    pub const BOOL: Tag = Tag(2);
    /// Stands in memory for what memory cannot hold, such as an array.
    pub const OTHER: Tag = Tag(TAGS.len() as u8);

    pub fn of(ty: &Type) -> Option<Tag> {
        TAGS.iter().position(|(_, element)| *element == ty.element && ty.is_scalar()).map(|at| Tag(at as u8))
    }

    pub fn name(self) -> &'static str {
        TAGS.get(usize::from(self.0)).map_or("a value that is no number", |it| it.0)
    }

    pub fn element(self) -> Element {
        TAGS.get(usize::from(self.0)).map_or(Element::Int, |it| it.1)
    }

    /// As a set of one.
    pub fn bit(self) -> u16 {
        1 << self.0
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Binary {
    /// On integers, and on reals if it is defined there.
    Arithmetic(Primitive, Option<Primitive>),
    /// On whether each operand is not zero.
    Logical(Primitive),
    ShiftLeft,
    ShiftRight {
        fills_with_sign: bool,
    },
}

#[derive(Clone)]
pub(crate) struct Statement {
    /// Unique in the program.
    pub id: usize,
    pub span: Span,
    pub action: Action,
}

/// An operation of the IR on the top of the stack.
#[derive(Clone)]
pub(crate) struct Application {
    pub operation: Operation,
    pub takes: usize,
    pub gives: Option<Vec<Type>>,
}

#[derive(Clone)]
pub(crate) enum Action {
    Push(Tag, Array),
    Set(Tag, Array),
    Load,
    Store,
    Binary(Binary),
    /// Compares with zero.
    Test(ir::Comparison),
    Move(i64),
    Index,
    Deref,
    Refer,
    Where,
    Print(Style),
    /// The position of a `func`.
    Call(usize),
    Return,
    Halt,
    If([Vec<Statement>; 2]),
    /// Leaves the innermost loop on zero.
    While,

    Get(usize),
    Put(usize),
    Pop,
    Apply(Box<Application>),
    /// An operation with a region, and the variables that name the region's parameters.
    Block(Box<Application>, Vec<usize>, Vec<Statement>),
    Loop(Vec<Statement>),
    For(usize, Vec<Statement>),
    Leave {
        is_break: bool,
        loops: usize,
    },
}

impl Statement {
    /// Visits this and the statements inside it.
    pub fn walk(&self, visit: &mut dyn FnMut(&Action)) {
        visit(&self.action);
        let blocks = match &self.action {
            Action::If(sides) => &sides[..],
            Action::Block(.., body) | Action::Loop(body) | Action::For(_, body) => std::slice::from_ref(body),
            _ => &[],
        };
        blocks.iter().flatten().for_each(|statement| statement.walk(visit));
    }
}

/// Whether the operands are plain words, as RRVM has them.
pub(crate) fn is_rrvm(name: &str) -> bool {
    matches!(name, "push" | "set" | "move" | "offset" | "label" | "while" | "func" | "call")
}

/// RRVM's instructions that have no operands.
pub(crate) fn plain_action(name: &str) -> Option<Action> {
    use Primitive::*;
    let arithmetic = |integer, real| Action::Binary(Binary::Arithmetic(integer, real));
    Some(match name {
        "load" => Action::Load,
        "store" => Action::Store,
        "add" => arithmetic(WrappingAdd, Some(Add)),
        "sub" => arithmetic(WrappingSubtract, Some(Subtract)),
        "mul" => arithmetic(WrappingMultiply, Some(Multiply)),
        "div" => arithmetic(WrappingQuot, Some(Divide)),
        "rem" => arithmetic(Rem, None),
        "bitand" => arithmetic(BitAnd, None),
        "bitor" => arithmetic(BitOr, None),
        "bitxor" => arithmetic(BitXor, None),
        "lsh" => Action::Binary(Binary::ShiftLeft),
        "lrsh" | "arsh" => Action::Binary(Binary::ShiftRight { fills_with_sign: name == "arsh" }),
        "and" | "andassign" => Action::Binary(Binary::Logical(BitAnd)),
        "or" | "orassign" => Action::Binary(Binary::Logical(BitOr)),
        "not" => Action::Test(ir::Comparison::Equal),
        "gez" => Action::Test(ir::Comparison::GreaterOrEqual),
        "index" => Action::Index,
        "deref" => Action::Deref,
        "refer" => Action::Refer,
        "where" => Action::Where,
        "print" => Action::Print(Style::Fixed),
        "printchar" | "print_char" => Action::Print(Style::Byte),
        "ret" | "return" => Action::Return,
        "halt" => Action::Halt,
        "pop" => Action::Pop,
        _ => return None,
    })
}

/// Decimal, `0x` hexadecimal or `0` octal, with a sign. A magnitude past 64 bits is no immediate.
pub(crate) fn integer_immediate(word: &str) -> Result<i128, String> {
    let digits = word.strip_prefix(['+', '-']).unwrap_or(word);
    let (digits, radix) = match hexadecimal(digits) {
        Some(digits) => (digits, 16),
        None => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    let magnitude = i128::from(
        magnitude.ok_or_else(|| format!("bad immediate '{word}': expected an integer of up to 64 bits"))?,
    );
    Ok(if word.starts_with('-') { -magnitude } else { magnitude })
}

fn hexadecimal(word: &str) -> Option<&str> {
    word.strip_prefix("0x").or(word.strip_prefix("0X"))
}

pub(crate) fn immediate(ty: &Term, value: &Term) -> Result<(Tag, Array), String> {
    let (name, word) = (ty.name()?, value.name()?);
    let position = TAGS.iter().position(|(known, _)| known.eq_ignore_ascii_case(name));
    let tag = Tag(position.ok_or_else(|| format!("unknown type '{name}'"))? as u8);
    let bits = hexadecimal(word).map(|_| integer_immediate(word)).transpose()?;
    let array = match (tag.element(), bits) {
        (Element::F64, Some(bits)) => Some(Array::scalar(f64::from_bits(bits as u64))),
        (Element::F32, Some(bits)) => {
            u32::try_from(bits).ok().map(|bits| Array::scalar(f32::from_bits(bits)))
        }
        (Element::F64, None) => word.parse::<f64>().ok().map(Array::scalar),
        (Element::F32, None) => word.parse::<f32>().ok().map(Array::scalar),
        (element, _) => Array::from_words(element.storage(), &[], &[integer_immediate(word)? as i64]).ok(),
    };
    Ok((tag, array.ok_or_else(|| format!("bad immediate '{word}': expected an {name}"))?))
}

//! How operators are written.

use crate::ast::{Arithmetic, BinaryOp, Comparison, UnaryOp};
use crate::token::Kind;
use std::fmt;

impl Kind {
    /// The operator that the token spells. `+=` and its kin give the operator that they apply.
    pub(crate) fn binary_op(self) -> Option<BinaryOp> {
        Some(match self {
            Kind::Plus | Kind::PlusAssign => BinaryOp::Arithmetic(Arithmetic::Add),
            Kind::Minus | Kind::MinusAssign => BinaryOp::Arithmetic(Arithmetic::Subtract),
            Kind::Star | Kind::StarAssign => BinaryOp::Arithmetic(Arithmetic::Multiply),
            Kind::Slash | Kind::SlashAssign => BinaryOp::Arithmetic(Arithmetic::Divide),
            Kind::Caret => BinaryOp::Arithmetic(Arithmetic::Power),
            Kind::DotPlus => BinaryOp::Dotted(Arithmetic::Add),
            Kind::DotMinus => BinaryOp::Dotted(Arithmetic::Subtract),
            Kind::DotStar => BinaryOp::Dotted(Arithmetic::Multiply),
            Kind::DotSlash => BinaryOp::Dotted(Arithmetic::Divide),
            Kind::DotCaret => BinaryOp::Dotted(Arithmetic::Power),
            Kind::Less => BinaryOp::Compare(Comparison::Less),
            Kind::LessEqual => BinaryOp::Compare(Comparison::LessOrEqual),
            Kind::Greater => BinaryOp::Compare(Comparison::Greater),
            Kind::GreaterEqual => BinaryOp::Compare(Comparison::GreaterOrEqual),
            Kind::Equal => BinaryOp::Compare(Comparison::Equal),
            Kind::NotEqual => BinaryOp::Compare(Comparison::NotEqual),
            Kind::DotLess => BinaryOp::DottedCompare(Comparison::Less),
            Kind::DotLessEqual => BinaryOp::DottedCompare(Comparison::LessOrEqual),
            Kind::DotGreater => BinaryOp::DottedCompare(Comparison::Greater),
            Kind::DotGreaterEqual => BinaryOp::DottedCompare(Comparison::GreaterOrEqual),
            Kind::DotEqual => BinaryOp::DottedCompare(Comparison::Equal),
            Kind::DotNotEqual => BinaryOp::DottedCompare(Comparison::NotEqual),
            Kind::Backslash => BinaryOp::Solve,
            Kind::And => BinaryOp::And,
            Kind::Or => BinaryOp::Or,
            _ => return None,
        })
    }
}

impl fmt::Display for UnaryOp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            UnaryOp::Negate => "-",
            UnaryOp::Not => "!",
            UnaryOp::Transpose => "'",
        })
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Arithmetic::Add => "+",
            Arithmetic::Subtract => "-",
            Arithmetic::Multiply => "*",
            Arithmetic::Divide => "/",
            Arithmetic::Power => "^",
        })
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
            Comparison::Equal => "==",
            Comparison::NotEqual => "!=",
        })
    }
}

impl fmt::Display for BinaryOp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            BinaryOp::Arithmetic(op) => write!(formatter, "{op}"),
            BinaryOp::Dotted(op) => write!(formatter, ".{op}"),
            BinaryOp::Compare(op) => write!(formatter, "{op}"),
            BinaryOp::DottedCompare(op) => write!(formatter, ".{op}"),
            BinaryOp::Solve => formatter.write_str("\\"),
            BinaryOp::And => formatter.write_str("&&"),
            BinaryOp::Or => formatter.write_str("||"),
        }
    }
}

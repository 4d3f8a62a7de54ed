//! What a wide block may hold. Its code generator is small, and knows only what numerical loops need.

use crate::code::{BlockId, Expr, Operand, Routine, Stmt};
use ir::Element;
use ir::ops::Primitive::*;

pub(crate) fn admits(routine: &Routine, block: BlockId) -> bool {
    let mut is_admitted = true;
    routine.walk(block, &mut |stmt| {
        let element = |var| routine.vars[var].element;
        let is_word = |var| matches!(element(var), Element::Int | Element::Bool);
        stmt.operands(&mut |operand| {
            is_admitted &= !matches!(operand, Operand::Var(var) if element(var) == Element::U64)
        });
        is_admitted &= match *stmt {
            Stmt::Set(var, _) if element(var).is_real() => true,
            Stmt::Set(var, Expr::Map(primitive, _)) => {
                is_word(var)
                    && matches!(
                        primitive,
                        WrappingAdd
                            | WrappingSubtract
                            | WrappingMultiply
                            | Min
                            | Max
                            | BitAnd
                            | BitOr
                            | BitXor
                    )
            }
            Stmt::Set(var, Expr::Convert(_)) => element(var) == Element::Int,
            Stmt::Set(_, expr) => !matches!(expr, Expr::Routine(_)),
            Stmt::Store(_, var) => element(var).is_real() || is_word(var),
            Stmt::Checked { result, primitive, .. } => {
                element(result) == Element::Int
                    && matches!(primitive, Add | Subtract | Multiply | Scale | Div | WrappingDiv | Mod)
            }
            Stmt::Fail(..) | Stmt::If { .. } | Stmt::Poll(_) | Stmt::Prefetch(_) => true,
            Stmt::Loop(_) | Stmt::Break(_) | Stmt::Continue(_) | Stmt::Count { .. } => true,
            _ => false,
        };
    });
    is_admitted
}

//! Where a broken statement ends.
//!
//! It ends at the next `;`, at the `}` of the block around it, or at a block of its own. Braces
//! also write arrays, so taking the first one that the grammar allows would turn one slip in a
//! literal into a string of errors.

use crate::scanner::Scanner;
use crate::token::Kind;

/// The array brackets that are open in the broken statement.
#[derive(Default)]
pub(super) struct Skipped {
    braces: i32,
    brackets: i32,
}

impl Skipped {
    /// Takes note of a token of the statement. Those popped from the stack come in reverse order.
    pub fn count(&mut self, kind: Kind) {
        match kind {
            Kind::LeftBrace => self.braces += 1,
            Kind::RightBrace => self.braces -= 1,
            Kind::LeftBracket => self.brackets += 1,
            Kind::RightBracket => self.brackets -= 1,
            _ => {}
        }
    }

    /// Whether the statement ends at `next`. If not, the token counts as skipped.
    pub fn ends_at(&mut self, previous: Option<Kind>, next: Kind, scanner: &Scanner<'_>) -> bool {
        // No useful statement starts with these, but many an array entry does.
        let entry_follows = || matches!(scanner.peek(), Kind::Number | Kind::Minus | Kind::LeftBrace);
        let ends = match next {
            // MATLAB separates rows by `;`, as in `[1 2; 3 4]`.
            Kind::Semicolon => (self.braces <= 0 && self.brackets <= 0) || !entry_follows(),
            Kind::LeftBrace => self.braces <= 0 && !previous.is_some_and(wants_operand) && !entry_follows(),
            Kind::RightBrace => self.braces <= 0,
            _ => false,
        };
        if !ends {
            self.count(next);
        }
        ends
    }
}

fn wants_operand(kind: Kind) -> bool {
    kind.binary_op().is_some()
        || matches!(
            kind,
            Kind::Assign | Kind::LeftParen | Kind::LeftBracket | Kind::Comma | Kind::Return | Kind::Then
        )
}

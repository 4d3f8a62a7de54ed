//! A REPL session: all its entries as one program, with the places where each ends.

use super::Lowerer;
use super::ground::Ground;
use crate::{Module, Outcome};
use ir::{Format, Op, Piece, Value};
use std::ops::Range;
use std::sync::Arc;
use syntax::{ExprId, Stmt, StmtKind};

/// What a REPL needs in order to run only the last entry. It is empty for any other program.
#[derive(Debug, Default)]
pub struct Transcript {
    /// The instructions of each entry, among those at the top of the program.
    pub entries: Vec<Range<usize>>,
    /// The values that a later entry could read.
    pub reachable: Vec<Value>,
}

impl Lowerer<'_> {
    pub fn session(&mut self) -> Outcome<Transcript> {
        // Numbering changes a closure's form, which must not differ from one entry to the next.
        if self.files.is_bagl() {
            self.number_closures();
        }
        let (mut entries, mut start) = (Vec::new(), 0);
        for (position, module) in self.files.modules.iter().enumerate() {
            self.ir.open();
            self.entry(module, position + 1 == self.files.modules.len())?;
            let instructions = self.ir.take();
            entries.push(start..start + instructions.len());
            start += instructions.len();
            instructions.into_iter().for_each(|instr| self.ir.push(instr));
        }
        entries.drain(..entries.len() - self.files.program().len());
        let mut reachable = Vec::new();
        for binding in &self.names.in_session {
            reachable.extend(self.frame.variables.get(binding).into_iter().flat_map(|value| value.leaves()));
            reachable
                .extend(self.frame.facts.get(binding).into_iter().flatten().flat_map(|(_, bounds)| bounds));
        }
        Ok(Transcript { entries, reachable })
    }

    /// The newest entry also prints the expression that it ends with.
    fn entry(&mut self, module: &Module, is_newest: bool) -> Outcome<()> {
        match module.statements.split_last() {
            Some((Stmt { kind: StmtKind::Expr(last), span }, before)) if is_newest => {
                self.block(before)?;
                self.at(*span, |this| this.answer(*last))
            }
            _ => self.block(&module.statements).map(drop),
        }
    }

    fn answer(&mut self, value: ExprId) -> Outcome<()> {
        match self.ground_of(value) {
            _ if self.files.is_bagl() => self.show_bagl(value),
            Ground::Tuple(parts) if parts.is_empty() => self.expression(value).map(drop),
            ground if ground.has_function() => {
                self.expression(value)?;
                let ty =
                    self.typing.types.show(self.typing.expressions[value.0 as usize], self.files.notation);
                let text = format!("{} : {ty}", syntax::print_label(self.ast, value));
                self.ir.effect(Op::Print(Arc::new(Format(vec![Piece::Text(text)]))), &[]);
                Ok(())
            }
            _ => self.print(&[value]),
        }
    }
}

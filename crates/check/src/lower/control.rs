//! Branches and loops. The variables that one assigns become its results.

use super::Lowerer;
use super::elementwise::Mask;
use super::tree::Tree;
use crate::Outcome;
use crate::resolve::BindingId;
use ir::{Element, Exit, ExitKind, Op, Region, Value};
use syntax::{ExprId, ExprKind, Name, Stmt};

/// How an expression ends.
pub enum Flow {
    Value(Tree<Value>),
    /// By a tail call of the function that it is in.
    Exit(Exit),
}

impl Flow {
    /// The value of an expression that is not the last thing its function does.
    pub fn into_value(self) -> Tree<Value> {
        match self {
            Flow::Value(value) => value,
            Flow::Exit(_) => unreachable!("only a tail call leaves an expression"),
        }
    }
}

pub fn yielding(values: Vec<Value>) -> Exit {
    Exit { kind: ExitKind::Yield, values }
}

impl Lowerer<'_> {
    pub fn region(
        &mut self,
        params: Vec<Value>,
        body: impl FnOnce(&mut Self) -> Outcome<Exit>,
    ) -> Outcome<Region> {
        self.ir.open();
        let exit = body(self)?;
        Ok(self.ir.close(params, exit.kind, exit.values))
    }

    /// Emits an `If`; `arm` is told whether it writes the first side. Yields the results, unless both sides leave.
    pub fn branch(
        &mut self,
        condition: Value,
        mut arm: impl FnMut(&mut Self, bool) -> Outcome<Exit>,
    ) -> Outcome<Exit> {
        let then = self.region(Vec::new(), |this| arm(this, true))?;
        let otherwise = self.region(Vec::new(), |this| arm(this, false))?;
        let staying = [&then, &otherwise].into_iter().find(|region| region.exit.kind == ExitKind::Yield);
        if let Some(results) = staying.map(|region| self.ir.types(&region.exit.values)) {
            return Ok(yielding(
                self.ir.emit(Op::If, &[condition], &results, vec![then, otherwise]).into_vec(),
            ));
        }
        // The second side follows the branch, so that no code is unreachable.
        self.ir.emit(Op::If, &[condition], &[], vec![then, Region::default()]);
        otherwise.body.into_iter().for_each(|instr| self.ir.push(instr));
        Ok(otherwise.exit)
    }

    /// An expression whose value its function returns.
    pub fn tail(&mut self, id: ExprId) -> Outcome<Flow> {
        self.at(self.ast[id].span, |this| match &this.ast[id].kind {
            &ExprKind::If { condition, then, otherwise } => {
                this.conditional(id, condition, [then, otherwise], true)
            }
            ExprKind::Call { callee, arguments } if this.names.builtin(*callee).is_none() => {
                this.call(*callee, arguments, Mask::None, true)
            }
            ExprKind::Let { name, value, body, .. } => {
                this.define(name, *value)?;
                this.tail(*body)
            }
            _ => this.expression(id).map(Flow::Value),
        })
    }

    pub fn conditional(
        &mut self,
        id: ExprId,
        condition: ExprId,
        sides: [ExprId; 2],
        is_last: bool,
    ) -> Outcome<Flow> {
        let (condition, ground) = (self.truth(condition, Mask::None)?, self.ground_of(id));
        let exit = self.branch(condition, |this, is_first| {
            let side = sides[usize::from(!is_first)];
            let value = match is_last {
                true if !this.is_number(side) => match this.tail(side)? {
                    Flow::Value(value) => this.coerce(value, &ground),
                    Flow::Exit(exit) => return Ok(exit),
                },
                _ => this.converted(side, &ground, Mask::None)?,
            };
            Ok(yielding(this.boxed(value)?.leaves()))
        })?;
        Ok(match exit.kind {
            ExitKind::Yield => Flow::Value(self.skeleton(&ground).filled(&mut exit.values.into_iter())),
            _ => Flow::Exit(exit),
        })
    }

    /// `&&` and `||`, which evaluate their right side only if the left leaves the answer open.
    pub fn short_circuit(&mut self, left: ExprId, right: ExprId, decides_when: bool) -> Outcome<Value> {
        let left = self.truth(left, Mask::None)?;
        let exit = self.branch(left, |this, holds| {
            let value = if holds == decides_when {
                this.ir.number(Element::Bool, holds.into())
            } else {
                this.truth(right, Mask::None)?
            };
            Ok(yielding(vec![value]))
        })?;
        Ok(exit.values[0])
    }

    /// The variables' current values, flattened.
    fn carried(&mut self, variables: &[BindingId]) -> Outcome<Vec<Value>> {
        self.budget.spend(variables.len());
        let values = Tree::Tuple(variables.iter().map(|&binding| self.variable(binding)).collect());
        Ok(self.boxed(values)?.leaves())
    }

    fn resume(&mut self, variables: &[BindingId], values: &[Value]) {
        let mut values = values.iter().copied();
        for &binding in variables {
            let value = self.skeleton(&self.ground(self.typing.bindings[binding.0].ty)).filled(&mut values);
            self.set_variable(binding, value);
        }
    }

    /// Returns the way out, if neither side reaches its end.
    pub fn if_statement(
        &mut self,
        condition: ExprId,
        then: &[Stmt],
        otherwise: &[Stmt],
    ) -> Outcome<Option<Exit>> {
        let (assigned, condition) = (&self.names.assigned[&condition], self.truth(condition, Mask::None)?);
        let before: Vec<_> = assigned.iter().map(|&binding| (binding, self.variable(binding))).collect();
        let exit = self.branch(condition, |this, is_first| {
            this.frame.variables.extend(before.iter().cloned());
            let exit = this.block(if is_first { then } else { otherwise })?;
            exit.map_or_else(|| this.carried(assigned).map(yielding), Ok)
        })?;
        if exit.kind != ExitKind::Yield {
            return Ok(Some(exit));
        }
        self.resume(assigned, &exit.values);
        Ok(None)
    }

    /// `break` or `continue`.
    pub fn leave_pass(&mut self, kind: ExitKind) -> Outcome<Exit> {
        let variables = self.frame.loops.last().cloned().unwrap_or_default();
        Ok(Exit { kind, values: self.carried(&variables)? })
    }

    pub fn for_statement(&mut self, index: &Name, start: ExprId, end: ExprId, body: &[Stmt]) -> Outcome<()> {
        let range =
            [self.operand(start, Element::Int, Mask::None)?, self.operand(end, Element::Int, Mask::None)?];
        let position = self.ir.values.add(ir::Type::scalar(Element::Int));
        self.set_variable(self.names.declared(index), Tree::Leaf(position));
        self.repeat(Op::For, &range, Some(position), &self.names.assigned[&start], |this| this.block(body))
    }

    pub fn while_statement(&mut self, condition: ExprId, body: &[Stmt]) -> Outcome<()> {
        self.repeat(Op::Loop, &[], None, &self.names.assigned[&condition], |this| {
            if !matches!(this.ast[condition].kind, ExprKind::Bool(true)) {
                let condition = this.truth(condition, Mask::None)?;
                this.branch(condition, |this, holds| {
                    if holds { Ok(Exit::default()) } else { this.leave_pass(ExitKind::Break(0)) }
                })?;
            }
            this.block(body)
        })
    }

    fn repeat(
        &mut self,
        op: Op,
        range: &[Value],
        index: Option<Value>,
        assigned: &[BindingId],
        pass: impl FnOnce(&mut Self) -> Outcome<Option<Exit>>,
    ) -> Outcome<()> {
        let initial = self.carried(assigned)?;
        let types = self.ir.types(&initial);
        let carried = self.ir.fresh(&types);
        self.resume(assigned, &carried);
        self.frame.loops.push(assigned.to_vec());
        let params = index.into_iter().chain(carried).collect();
        let region = self
            .region(params, |this| pass(this)?.map_or_else(|| this.leave_pass(ExitKind::Continue(0)), Ok))?;
        self.frame.loops.pop();
        let results = self.ir.emit(op, &[range, &initial].concat(), &types, vec![region]);
        self.resume(assigned, &results);
        Ok(())
    }
}

//! Derivatives, as operations whose region calls the function. The optimizer makes them once sizes are bound.

use super::Lowerer;
use super::control::yielding;
use super::elementwise::Mask;
use super::function::Key;
use super::ground::Ground;
use super::tree::Tree;
use crate::Outcome;
use crate::builtins::{Builtin, Derivative};
use ir::ops::Calculus;
use ir::{Element, ExitKind, FunctionId, Value};
use std::rc::Rc;
use syntax::{ExprId, ExprKind};

/// A function that is differentiated.
struct Subject {
    function: Tree<Value>,
    /// A tuple.
    parameters: Ground,
    result: Rc<Ground>,
}

impl Lowerer<'_> {
    pub fn derivative(&mut self, id: ExprId, kind: Derivative, arguments: &[ExprId]) -> Outcome<Tree<Value>> {
        let function = self.expression(arguments[0])?;
        if !kind.is_applied() {
            let is_written_inside = matches!(self.ast[arguments[0]].kind, ExprKind::Call { callee, .. }
                if self.names.builtin(callee).is_some_and(|entry| matches!(entry.builtin, Builtin::Derivative(_))));
            return self.enclose(id, Some(kind), vec![(function, is_written_inside)]);
        }
        let subject = self.subject(function, arguments[0])?;
        let given = self.expression(arguments[1])?;
        let point = self.coerced_leaves(given, &subject.parameters);
        let ground = self.ground_of(id);
        let results = self.skeleton(&ground);
        let (op, seeded) = match (kind, &ground) {
            (Derivative::Vjp, Ground::Tuple(parts)) => (Calculus::Vjp, &parts[0]),
            _ => (Calculus::Jvp, &subject.parameters),
        };
        let seeds = self.expression(arguments[2])?;
        let seeds = self.coerced_leaves(seeds, seeded);
        let element = |position: usize| results.leaves()[position].element;
        let values =
            self.differentiate(op, &point, &seeds, |this, point| this.values_at(&subject, point, &element))?;
        Ok(results.filled(&mut values.into_iter()))
    }

    /// The function that `grad(f)` and its kin stand for.
    pub fn derivative_body(&mut self, id: FunctionId, key: &Key, kind: Derivative) -> Outcome<()> {
        let code = self.codes[key.code].clone();
        let ExprKind::Call { callee, arguments } = &self.ast[code.definition].kind else {
            return Err(self.undecided(code.definition));
        };
        let leaves = self.leaf_parameters(&code);
        let subject = self.subject(code.captures[0].map(&mut |&position| leaves[position]), arguments[0])?;
        let given = key.arguments.map(&mut |ty| self.ir.values.add(ty.clone()));
        let params = [leaves, given.leaves()].concat();
        self.budget.spend(params.len() + 20);
        let point = self.coerced_leaves(given, &subject.parameters);
        let results = self.skeleton(&self.signature_of(code.definition)?.1).leaves();
        let values = match kind {
            Derivative::Grad | Derivative::ValueAndGrad => {
                let values = self.value_and_gradient(&subject, &point, results[0].element)?;
                values[values.len() - results.len()..].to_vec()
            }
            Derivative::Hessian => self.differentiate(Calculus::Jacobian, &point, &[], |this, point| {
                Ok(this.value_and_gradient(&subject, point, results[0].element)?.split_off(1))
            })?,
            _ => self.differentiate(Calculus::Jacobian, &point, &[], |this, point| {
                this.values_at(&subject, point, &|position| results[position * point.len()].element)
            })?,
        };
        let region = self.ir.close(params, ExitKind::Return, values);
        let name = self.names.builtin(*callee).map_or("derivative", |entry| entry.name);
        self.finish_function(id, name, region, results, None)
    }

    pub fn stop_gradient(&mut self, argument: ExprId, mask: Mask) -> Outcome<Tree<Value>> {
        Ok(self.masked(argument, mask)?.map(&mut |&leaf| self.apply(Calculus::StopGradient, &[leaf])))
    }

    fn subject(&mut self, function: Tree<Value>, expression: ExprId) -> Outcome<Subject> {
        let (parameters, result) = self.signature_of(expression)?;
        let is_real = |ty: &ir::Type| ty.element.is_real();
        let is_decided = |it: &Ground| self.skeleton(it).leaves().first().is_some_and(is_real);
        if !parameters.iter().all(is_decided) || self.skeleton(&result).leaves().is_empty() {
            return Err(self.undecided(expression));
        }
        Ok(Subject { function, parameters: Ground::Tuple(parameters), result })
    }

    fn coerced_leaves(&mut self, value: Tree<Value>, target: &Ground) -> Vec<Value> {
        let pairs = value.leaves().into_iter().zip(self.skeleton(target).leaves());
        pairs.map(|(leaf, ty)| self.ir.convert(leaf, ty.element)).collect()
    }

    /// Calls the function. A result that is an integer becomes a real of the element for its position.
    fn values_at(
        &mut self,
        subject: &Subject,
        point: &[Value],
        element: &dyn Fn(usize) -> Element,
    ) -> Outcome<Vec<Value>> {
        let arguments = self.skeleton(&subject.parameters).filled(&mut point.iter().copied());
        let values =
            self.call_value(subject.function.clone(), arguments, &subject.result, false)?.into_value();
        let real = |(position, value)| match self.ir.ty(value).element {
            own if own.is_real() => value,
            _ => self.ir.convert(value, element(position)),
        };
        Ok(values.leaves().into_iter().enumerate().map(real).collect())
    }

    fn value_and_gradient(
        &mut self,
        subject: &Subject,
        point: &[Value],
        if_integer: Element,
    ) -> Outcome<Vec<Value>> {
        let own = self.skeleton(&subject.result).leaves()[0].element;
        let one = self.ir.number(if own.is_real() { own } else { if_integer }, 1.0);
        self.differentiate(Calculus::Vjp, point, &[one], |this, point| {
            this.values_at(subject, point, &|_| if_integer)
        })
    }

    fn differentiate(
        &mut self,
        op: Calculus,
        point: &[Value],
        seeds: &[Value],
        values: impl FnOnce(&mut Self, &[Value]) -> Outcome<Vec<Value>>,
    ) -> Outcome<Vec<Value>> {
        let types = self.ir.types(point);
        let params = self.ir.fresh(&types);
        let region = self.region(params.clone(), |this| values(this, &params).map(yielding))?;
        let (_, results) = op.signature(&types, &self.ir.types(&region.exit.values));
        Ok(self.ir.emit(op.into(), &[point, seeds].concat(), &results, vec![region]).into_vec())
    }
}

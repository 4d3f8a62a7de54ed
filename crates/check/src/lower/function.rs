//! Calls, and the specializations of functions that they need.

use super::closure::Code;
use super::control::Flow;
use super::elementwise::Mask;
use super::ground::Ground;
use super::tree::Tree;
use super::{Frame, Lowerer};
use crate::resolve::is_const;
use crate::{Outcome, prelude};
use ir::{Builder, Exit, ExitKind, FunctionId, Op, Region, Type, Value};
use std::rc::Rc;
use syntax::{Body, ExprId, ExprKind, Function, Span, Stmt, StmtKind};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub code: usize,
    /// A tuple of their skeletons.
    pub arguments: Tree<Type>,
    /// Whether the caller, which does not know the function, needs the closures in its result boxed.
    pub boxes_result: bool,
}

pub struct Specialization {
    id: FunctionId,
    /// Unknown while a function that may return a known closure is being written.
    result: Option<Tree<Type>>,
    /// The first call in the program's own code that needed it.
    call: Span,
}

impl<'a> Lowerer<'a> {
    pub fn signature_of_code(&mut self, code: usize) -> Outcome<(Rc<[Ground]>, Rc<Ground>)> {
        let code = self.codes[code].clone();
        self.with_substitution(code.substitution, |this| this.signature_of(code.definition))
    }

    fn definition(&self, code: usize) -> Outcome<&'a Function> {
        let definition = self.codes[code].definition;
        if let ExprKind::Lambda(function) = &self.ast[definition].kind {
            Ok(function)
        } else {
            Err(self.undecided(definition))
        }
    }

    /// The function for this key, and the skeleton of its result.
    pub fn specialize(&mut self, key: Key) -> Outcome<(FunctionId, Tree<Type>)> {
        if let Some(Specialization { id, result: Some(result), .. }) = self.specializations.get(&key) {
            return Ok((*id, result.clone()));
        }
        let (_, result) = self.signature_of_code(key.code)?;
        let by_type = self.skeleton(&result);
        if let Some(unfinished) = self.specializations.get_mut(&key) {
            return Ok((unfinished.id, unfinished.result.insert(by_type).clone()));
        }
        // Only writing such a function tells which closure it returns. The rest can wait.
        let writes_now =
            result.has_function() && !key.boxes_result && returns_once(&self.definition(key.code)?.body);
        let id = self.program.functions.push(ir::Function::default());
        let outer_call = self.frame.key.as_ref().filter(|_| self.files.in_prelude(self.ir.span));
        let call = outer_call.map_or(self.ir.span, |key| self.specializations[key].call);
        self.specializations
            .insert(key.clone(), Specialization { id, result: (!writes_now).then_some(by_type), call });
        if writes_now {
            self.write_function(key.clone())?;
        } else {
            self.queue.push(key.clone());
        }
        self.specialize(key)
    }

    pub fn write_function(&mut self, key: Key) -> Outcome<()> {
        let Code { substitution, definition, derivative, .. } = *self.codes[key.code];
        let frame = std::mem::replace(
            &mut self.frame,
            Frame { key: Some(key.clone()), substitution, ..Frame::default() },
        );
        let ir = std::mem::take::<Builder>(&mut self.ir);
        if let Some(kind) = derivative {
            let id = self.specializations[&key].id;
            self.at(self.ast[definition].span, |this| this.derivative_body(id, &key, kind))?;
        } else {
            let function = self.definition(key.code)?;
            self.at(function.span, |this| this.function_body(&key, function))?;
        }
        (self.frame, self.ir) = (frame, ir);
        Ok(())
    }

    fn function_body(&mut self, key: &Key, function: &'a Function) -> Outcome<()> {
        let code = self.codes[key.code].clone();
        let leaves = self.leaf_parameters(&code);
        let arguments = key.arguments.map(&mut |ty| self.ir.values.add(ty.clone()));
        let params = [leaves.clone(), arguments.leaves()].concat();
        self.budget.spend(params.len() + 20);
        self.frame.variables = self.captured(&code, &leaves);
        for (&binding, value) in &self.frame.variables {
            if let Tree::Leaf(value) = value {
                self.ir.values.suggest_name(*value, Some(self.names[binding].name.text.as_str().into()));
            }
        }
        if let Some(&own_name) = self.names.recursion.get(&code.definition) {
            self.frame.variables.insert(own_name, Tree::Closure(key.code, leaves));
        }
        self.bind_parameters(function, arguments.into_parts())?;

        let exit = match &function.body {
            Body::Expr(body) => self.give_back(Some(*body))?,
            Body::Block(block) => self.block(block)?.map_or_else(|| self.give_back(None), Ok)?,
        };
        let Specialization { id, result, call } = &self.specializations[key];
        let (id, results) = (*id, result.iter().flat_map(Tree::leaves).collect::<Vec<_>>());
        let builtin_call = self.files.in_prelude(function.span).then_some(*call);
        let mut region = self.ir.close(params, exit.kind, exit.values);
        if self.frame.calls_itself_last {
            region = self.as_loop(region, &results);
        }
        let name = function.name.as_ref().map_or("lambda", |name| &name.text);
        self.finish_function(id, name, region, results, builtin_call)
    }

    pub fn bind_parameters(&mut self, function: &Function, arguments: Vec<Tree<Value>>) -> Outcome<()> {
        for (parameter, value) in function.parameters.iter().zip(arguments) {
            if !is_const(parameter.annotation.as_ref()) {
                let binding = self.names.declared(&parameter.name);
                self.declare_facts(binding, &parameter.facts)?;
                self.at(parameter.name.span, |this| {
                    this.bind(binding, value, None);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Turns the tail calls of a function, which are already `Continue`s, into passes of a loop.
    /// Only the parameters that some call changes are carried.
    fn as_loop(&mut self, mut body: Region, results: &[Type]) -> Region {
        let mut params = std::mem::take(&mut body.params);
        let mut changes = vec![false; params.len()];
        body.walk_regions_mut(0, &mut |Region { exit, .. }, depth| match exit.kind {
            ExitKind::Return => exit.kind = ExitKind::Break(depth),
            kind if kind == ExitKind::Continue(depth) => {
                changes
                    .iter_mut()
                    .zip(params.iter().zip(&exit.values))
                    .for_each(|(changed, (old, new))| *changed |= old != new);
            }
            _ => {}
        });
        body.walk_regions_mut(0, &mut |Region { exit, .. }, depth| {
            if exit.kind == ExitKind::Continue(depth) {
                exit.values = exit
                    .values
                    .iter()
                    .zip(&changes)
                    .filter(|(_, changed)| **changed)
                    .map(|(value, _)| *value)
                    .collect();
            }
        });
        let mut initial = Vec::new();
        for (param, _) in params.iter_mut().zip(&changes).filter(|(_, changed)| **changed) {
            let outer = self.ir.values.add(self.ir.ty(*param).clone());
            self.ir.values.suggest_name(outer, self.ir.values.name(*param).cloned());
            body.params.push(std::mem::replace(param, outer));
            initial.push(outer);
        }
        let values = self.ir.emit(Op::Loop, &initial, results, vec![body]);
        self.ir.close(params, ExitKind::Return, values.into_vec())
    }

    /// `return`, or the end of a function's body.
    pub fn give_back(&mut self, value: Option<ExprId>) -> Outcome<Exit> {
        let key = self.frame.key.clone().expect("the resolver refuses a `return` outside a function");
        let (_, result) = self.signature_of_code(key.code)?;
        let mut value = match value.map(|value| self.tail(value)).transpose()? {
            Some(Flow::Exit(exit)) => return Ok(exit),
            Some(Flow::Value(value)) => self.coerce(value, &result),
            // Either there is no result, or an endless loop makes this place unreachable.
            None => self.zeros(&result),
        };
        if self.specializations[&key].result.is_some() {
            value = self.boxed(value)?;
        } else {
            let skeleton = self.skeleton_of(&value);
            self.specializations
                .entry(key)
                .and_modify(|specialization| specialization.result = Some(skeleton));
        }
        Ok(Exit { kind: ExitKind::Return, values: value.leaves() })
    }

    fn skeleton_of(&self, value: &Tree<Value>) -> Tree<Type> {
        value.map(&mut |&leaf| self.ir.ty(leaf).clone())
    }

    pub fn call(&mut self, callee: ExprId, arguments: &[ExprId], mask: Mask, is_last: bool) -> Outcome<Flow> {
        let function = self.expression(callee)?;
        let (parameters, result) = self.signature_of(callee)?;
        let name = self.names.binding(callee).map(|binding| &self.names[binding].name);
        let is_elementwise =
            name.is_some_and(|name| self.files.in_prelude(name.span) && prelude::is_elementwise(&name.text));
        let mask = if is_elementwise { mask } else { Mask::None };
        let given = arguments.iter().zip(parameters.iter()).map(|(&argument, parameter)| match parameter {
            Ground::Tuple(parts) if parts.is_empty() && self.typing.sizes.contains_key(&argument) => {
                Ok(Tree::UNIT)
            }
            _ => self.converted(argument, parameter, mask),
        });
        let given = Tree::Tuple(given.collect::<Outcome<_>>()?);
        self.call_value(function, given, &result, is_last)
    }

    /// `arguments` is a tuple of values that have the types of the parameters.
    pub fn call_value(
        &mut self,
        function: Tree<Value>,
        mut arguments: Tree<Value>,
        result: &Ground,
        is_last: bool,
    ) -> Outcome<Flow> {
        let (op, mut operands, result) = match function {
            Tree::Closure(code, leaves) => {
                let own = self.frame.key.clone().filter(|own| own.code == code);
                // A recursion that keeps changing its function arguments settles on boxed ones.
                if own.as_ref().is_some_and(|own| own.arguments != self.skeleton_of(&arguments)) {
                    arguments = self.boxed(arguments)?;
                }
                let key = Key { code, arguments: self.skeleton_of(&arguments), boxes_result: false };
                let (id, result) = self.specialize(key.clone())?;
                if is_last && own == Some(key) {
                    self.frame.calls_itself_last = true;
                    let values = [leaves, arguments.leaves()].concat();
                    return Ok(Flow::Exit(Exit { kind: ExitKind::Continue(self.frame.loops.len()), values }));
                }
                (Op::Call(id), leaves, result)
            }
            boxed => {
                arguments = self.boxed(arguments)?;
                (Op::CallClosure, boxed.leaves().into_iter().take(1).collect(), self.skeleton(result))
            }
        };
        operands.extend(arguments.leaves());
        self.budget.spend(operands.len());
        let values = self.ir.emit(op, &operands, &result.leaves(), Vec::new());
        Ok(Flow::Value(result.filled(&mut values.into_iter())))
    }
}

/// Whether the function has one way out, at its end.
fn returns_once(body: &Body) -> bool {
    fn returns(block: &[Stmt]) -> bool {
        block.iter().any(|statement| match &statement.kind {
            StmtKind::If { then, otherwise, .. } => returns(then) || returns(otherwise),
            StmtKind::For { body, .. } | StmtKind::While { body, .. } => returns(body),
            kind => matches!(kind, StmtKind::Return(_)),
        })
    }
    match body {
        Body::Expr(_) => true,
        Body::Block(block) => block
            .split_last()
            .is_some_and(|(last, rest)| matches!(last.kind, StmtKind::Return(_)) && !returns(rest)),
    }
}

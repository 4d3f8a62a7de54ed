//! Uses of generic definitions. Each gets a copy of the definition's type and constraints.
//!
//! A large definition that is used inside another, on types that are not known yet, is copied only once
//! they are. Otherwise each function of a chain would hold the constraints of all those before it.

use super::Checker;
use super::solve::{Constraint, Origin, Rule};
use crate::types::{Instance, Node, TypeId};
use std::sync::Arc;
use syntax::ExprId;

/// Up to this many constraints are copied at once, so that their errors show at the definition that has them.
const MOST_COPIED_EARLY: usize = 64;

/// What makes a definition generic: its variables deeper than `level`, and the constraints on them.
pub struct Scheme {
    pub level: u32,
    pub constraints: Vec<Constraint>,
}

pub enum Use {
    Made(Instance),
    /// Its number.
    Postponed(usize),
}

impl Checker<'_> {
    /// The type of one use of a generic name. `site` is the call, if the name is called.
    pub fn instantiate(&mut self, ty: TypeId, scheme: &Arc<Scheme>, name: ExprId, site: ExprId) -> TypeId {
        let is_large = scheme.constraints.len() > MOST_COPIED_EARLY;
        let is_own =
            self.names.binding(name).is_some_and(|it| !self.files.in_prelude(self.names[it].name.span));
        // An inner function's constraints may hold variables of the outer one, which must be copied with it.
        if is_large && is_own && scheme.level == 0 && self.types.level > 0 && !self.files.is_bagl() {
            let (copy, number) = (self.types.copier(0).ty(ty), self.postpone((ty, scheme.clone())));
            self.instances.insert(name, Use::Postponed(number));
            let origin = Origin { span: self.span(site), caller: Some(site), ..Origin::default() };
            self.with_origin(origin, |this| this.resume_use(number, copy));
            self.propagate();
            return copy;
        }
        let (ty, instance, constraints) = self.copy(ty, scheme, site);
        if !instance.is_empty() {
            self.instances.insert(name, Use::Made(instance));
        }
        constraints.into_iter().for_each(|constraint| self.run(constraint));
        self.propagate();
        ty
    }

    /// Makes a postponed use, which has been given the type `used`, unless it has to wait on.
    pub fn resume_use(&mut self, number: usize, used: TypeId) {
        let unknown = match self.types.node(used) {
            Node::Function(parameters, _) => parameters.iter().copied().find(|&it| self.types.is_unknown(it)),
            _ => None,
        };
        if let Some(parameter) = unknown.filter(|_| self.types.level > 0) {
            return self.defer(&[parameter], Rule::Use(number), &[used]);
        }
        let (ty, scheme) = self.postponed_schemes[number].clone();
        let site = self.solver.origin.caller.expect("a postponed use has its site");
        let (ty, instance, constraints) = self.copy(ty, &scheme, site);
        self.postponed[number] = Some(instance);
        self.equate(ty, used);
        constraints.into_iter().for_each(|constraint| self.run(constraint));
    }

    fn postpone(&mut self, definition: (TypeId, Arc<Scheme>)) -> usize {
        self.postponed_schemes.push(definition);
        self.postponed.push(None);
        self.postponed.len() - 1
    }

    fn copy(&mut self, ty: TypeId, scheme: &Scheme, site: ExprId) -> (TypeId, Instance, Vec<Constraint>) {
        let (level, enters_prelude) = (self.types.level, !self.files.in_prelude(self.span(site)));
        let mut constraints = scheme.constraints.clone();
        let mut copier = self.types.copier(scheme.level);
        let ty = copier.ty(ty);
        for Constraint { types, sizes, origin, level: own_level, .. } in &mut constraints {
            types.iter_mut().for_each(|ty| *ty = copier.ty(*ty));
            sizes.iter_mut().for_each(|size| *size = copier.size(size));
            *own_level = level;
            if origin.builtin_call.is_some() || !self.files.in_prelude(origin.span) {
                origin.caller = Some(site);
            } else if enters_prelude {
                origin.builtin_call = Some(site);
            }
        }
        let mut instance = copier.instance;
        for constraint in &mut constraints {
            if let Rule::Use(number) = &mut constraint.rule {
                let copy = self.postpone(self.postponed_schemes[*number].clone());
                instance.uses.push((std::mem::replace(number, copy), copy));
            }
        }
        (ty, instance, constraints)
    }
}

//! Copies of generic types, with fresh variables for each use of a definition.

use super::{Node, TypeId, Types, substitute};
use ir::{Dim, Symbol};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// What one use of a definition put in place of its generic variables.
#[derive(Clone, Debug, Default)]
pub struct Instance {
    pub types: Vec<(TypeId, TypeId)>,
    pub sizes: BTreeMap<u32, Dim>,
    /// The numbers of the postponed uses in the definition, and of their copies.
    pub uses: Vec<(usize, usize)>,
}

impl Instance {
    pub fn is_empty(&self) -> bool {
        self.types.is_empty() && self.sizes.is_empty() && self.uses.is_empty()
    }
}

pub struct Copier<'a> {
    types: &'a mut Types,
    /// Variables deeper than this are generic.
    level: u32,
    copies: FxHashMap<TypeId, TypeId>,
    pub instance: Instance,
}

impl Types {
    /// Whether the type has a variable of the definition that has just ended.
    pub fn has_generic_part(&mut self, ty: TypeId) -> bool {
        let mut copier = self.copier(self.level);
        copier.ty(ty);
        !copier.instance.is_empty()
    }

    pub fn copier(&mut self, level: u32) -> Copier<'_> {
        Copier { types: self, level, copies: FxHashMap::default(), instance: Instance::default() }
    }
}

impl Copier<'_> {
    pub fn ty(&mut self, ty: TypeId) -> TypeId {
        let ty = self.types.find(ty);
        if let Some(&copy) = self.copies.get(&ty) {
            return copy;
        }
        if !self.types.budget.spend(1) {
            return TypeId::ERROR;
        }
        let node = match self.types.node(ty).clone() {
            node @ (Node::Variable | Node::ElementVariable(_)) if self.types.slot(ty).level > self.level => {
                node
            }
            Node::Array(element, shape) => Node::Array(self.ty(element), shape.map(|dim| self.size(dim))),
            Node::Size(dim) => Node::Size(self.size(&dim)),
            Node::Tuple(parts) => Node::Tuple(parts.iter().map(|&part| self.ty(part)).collect()),
            Node::Function(parameters, result) => Node::Function(
                parameters.iter().map(|&parameter| self.ty(parameter)).collect(),
                self.ty(result),
            ),
            _ => return ty,
        };
        let is_variable = matches!(node, Node::Variable | Node::ElementVariable(_));
        let copy = self.types.add(node);
        if is_variable {
            self.instance.types.push((ty, copy));
        }
        self.copies.insert(ty, copy);
        copy
    }

    pub fn size(&mut self, dim: &Dim) -> Dim {
        let dim = self.types.size(dim);
        for Symbol { id, name } in dim.symbols() {
            if self.types.sizes[id as usize].level > self.level {
                self.instance.sizes.entry(id).or_insert_with(|| self.types.size_variable(name, false).into());
            }
        }
        substitute(&dim, &self.types.budget, &mut |symbol| self.instance.sizes.get(&symbol.id).cloned())
    }
}

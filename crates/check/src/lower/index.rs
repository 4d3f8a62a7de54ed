//! Reading and replacing parts of arrays and tuples.

use super::Lowerer;
use super::elementwise::Mask;
use super::tree::Tree;
use crate::Outcome;
use crate::infer::whole_literal;
use crate::resolve::subscript_expressions;
use ir::ops::{Arrange, Indexing, Subscript as Axis};
use ir::{Element, Shape, Type, Value};
use smallvec::SmallVec;
use syntax::{ExprId, ExprKind, Subscript};

/// Subscripts as the IR takes them: one strided read, and then a gather for each vector of indices.
struct Selection {
    axes: SmallVec<[Axis; 4]>,
    /// The array, then the indices and the starts of slices.
    operands: Vec<Value>,
    /// Of the strided part.
    strided: Type,
    gathers: Vec<(usize, Value)>,
}

impl Selection {
    fn takes_all(&self) -> bool {
        self.operands.len() == 1
    }
}

impl Lowerer<'_> {
    fn selection(&mut self, array: Value, subscripts: &[Subscript], part: Type) -> Outcome<Selection> {
        let whole = self.ir.shape(array).clone();
        let mut selection =
            Selection { axes: SmallVec::new(), operands: vec![array], strided: part, gathers: Vec::new() };
        let mut kept = 0;
        for (position, dim) in whole.dims.iter().enumerate() {
            let subscript = subscripts.get(position).unwrap_or(&Subscript::All);
            let index = subscript_expressions(subscript).next();
            let axis = match (
                subscript,
                index.map(|index| self.operand(index, Element::Int, Mask::None)).transpose()?,
            ) {
                (_, None) => Axis::All,
                (_, Some(indices)) if !self.ir.ty(indices).is_scalar() => {
                    selection.gathers.push((kept, indices));
                    selection.strided.shape.dims[kept] = dim.clone();
                    Axis::All
                }
                (_, Some(index)) => {
                    selection.operands.push(index);
                    if matches!(subscript, Subscript::Range(..)) { Axis::Slice } else { Axis::At }
                }
            };
            kept += usize::from(axis != Axis::At);
            selection.axes.push(axis);
        }
        Ok(selection)
    }

    fn strided_part(&mut self, selection: &Selection) -> Value {
        if selection.takes_all() {
            return selection.operands[0];
        }
        self.ir.typed(Indexing::Read(selection.axes.clone()), &selection.operands, selection.strided.clone())
    }

    fn tuple_position(&self, id: ExprId, subscripts: &[Subscript], count: usize) -> Outcome<usize> {
        let position =
            if let [Subscript::At(index)] = subscripts { whole_literal(self.ast, *index) } else { None };
        position
            .and_then(|position| usize::try_from(position).ok())
            .filter(|&position| position < count)
            .ok_or_else(|| self.undecided(id))
    }

    pub fn indexed(&mut self, id: ExprId, base: ExprId, subscripts: &[Subscript]) -> Outcome<Tree<Value>> {
        let array = match self.expression(base)? {
            Tree::Leaf(array) => array,
            tuple => {
                let mut parts = tuple.into_parts();
                return Ok(parts.swap_remove(self.tuple_position(id, subscripts, parts.len())?));
            }
        };
        let selection = self.selection(array, subscripts, self.type_of(id)?)?;
        let part = self.strided_part(&selection);
        let gather =
            |part, &(axis, indices): &(usize, Value)| self.apply(Indexing::Gather(axis), &[part, indices]);
        Ok(Tree::Leaf(selection.gathers.iter().fold(part, gather)))
    }

    /// The value of `base` with the part that `target` names replaced.
    pub fn updated(
        &mut self,
        target: ExprId,
        base: ExprId,
        subscripts: &[Subscript],
        value: Tree<Value>,
    ) -> Outcome<Tree<Value>> {
        let (array, value) = match (self.expression(base)?, value) {
            (Tree::Leaf(array), Tree::Leaf(value)) => (array, value),
            (tuple, value) => {
                let mut parts = tuple.into_parts();
                let position = self.tuple_position(target, subscripts, parts.len())?;
                parts[position] = self.fitted(value, target)?;
                return Ok(Tree::Tuple(parts));
            }
        };
        let selection = self.selection(array, subscripts, self.type_of(target)?)?;
        let mut part = self.fill(value, self.type_of(target)?.shape);
        if !selection.gathers.is_empty() {
            let strided = self.strided_part(&selection);
            part = self.scatter(strided, &selection.gathers, part);
        }
        if !selection.takes_all() {
            part = self.apply(Indexing::Update(selection.axes), &[selection.operands, vec![part]].concat());
        }
        Ok(Tree::Leaf(part))
    }

    fn fitted(&mut self, value: Tree<Value>, target: ExprId) -> Outcome<Tree<Value>> {
        let Tree::Leaf(leaf) = value else { return Ok(value) };
        Ok(Tree::Leaf(self.fill(leaf, self.type_of(target)?.shape)))
    }

    /// A scalar repeated over the shape, or a vector turned to its orientation.
    fn fill(&mut self, value: Value, shape: Shape) -> Value {
        let ty = self.ir.ty(value).clone();
        if !ty.is_scalar() || shape.is_scalar() {
            return self.ir.transpose_if(ty.shape.is_row != shape.is_row, value);
        }
        let single = self.ir.typed(Arrange::Pack, &[value], ty.with_shape(Shape::of_sizes(&[1])));
        self.ir.broadcast(single, shape)
    }

    fn scatter(&mut self, array: Value, gathers: &[(usize, Value)], mut part: Value) -> Value {
        let ((axis, indices), inner) = (gathers[0], &gathers[1..]);
        if !inner.is_empty() {
            let gathered = self.apply(Indexing::Gather(axis), &[array, indices]);
            part = self.scatter(gathered, inner, part);
        }
        self.apply(Indexing::Scatter(axis), &[array, indices, part])
    }

    /// Computes a target's subscripts ahead, so that each runs once, and before anything is assigned.
    pub fn evaluate_subscripts(&mut self, target: ExprId) -> Outcome<()> {
        let (base, subscripts) = match &self.ast[target].kind {
            ExprKind::Index { base, subscripts } => (base, subscripts),
            ExprKind::Tuple(targets) => {
                return targets.iter().try_for_each(|&target| self.evaluate_subscripts(target));
            }
            _ => return Ok(()),
        };
        self.evaluate_subscripts(*base)?;
        for index in subscripts.iter().filter_map(|subscript| subscript_expressions(subscript).next()) {
            if !self.is_number(index) {
                let value = self.expression(index)?;
                self.frame.evaluated.insert(index, value);
            }
        }
        Ok(())
    }
}

//! Indexing: elements, slices and gathers, to read or to assign.

use super::Checker;
use super::expression::whole_literal;
use super::solve::{Operation, Origin, Role};
use crate::types::{Node, TypeId};
use crate::{Outcome, counted, error};
use ir::{Dim, Shape};
use syntax::{ExprId, ExprKind, Subscript};

impl Checker<'_> {
    pub fn index(&mut self, id: ExprId, base: TypeId, subscripts: &[Subscript]) -> TypeId {
        let (mut operands, mut lengths, errors) = (vec![base], Vec::new(), self.diagnostics.len());
        for subscript in subscripts {
            match *subscript {
                Subscript::All => {}
                Subscript::At(index) => {
                    self.read_as_literals(index);
                    operands.push(self.expression(index));
                }
                Subscript::Range(start, end) => {
                    self.range(start, end);
                    let is_faulty = self.diagnostics.len() > errors
                        || [start, end].iter().any(|&end| self.types.is_error(self.type_of(end)));
                    let problem = match self.slice_length(start, end) {
                        _ if is_faulty => None,
                        Some(length) if length.known().is_none_or(|length| length >= 0) => {
                            lengths.push(length);
                            continue;
                        }
                        Some(_) => Some("this slice ends before it starts"),
                        None => Some(
                            "the length of a slice must be a constant known at compile time, as in `i..i + 3`",
                        ),
                    };
                    problem.map(|problem| self.refuse(self.span(start).to(self.span(end)), problem));
                    operands[0] = TypeId::ERROR;
                }
            }
        }
        self.at(id, Role::Operation, |this| this.operate(Operation::Index, &operands, &lengths))
    }

    pub fn index_rule(&mut self, base: TypeId, indices: &[TypeId], lengths: &[Dim]) -> Outcome<TypeId> {
        let Some(ExprKind::Index { subscripts, .. }) = self.running_expression() else {
            return Ok(TypeId::ERROR);
        };
        if let Node::Tuple(parts) = self.types.node(base) {
            let position = if let [Subscript::At(index)] = subscripts[..] {
                whole_literal(self.ast, index)
            } else {
                None
            };
            return position
                .and_then(|position| parts.get(usize::try_from(position).ok()?).copied())
                .ok_or_else(|| {
                    let message = format!("the index of this tuple must be a literal below {}", parts.len());
                    self.fault(message, &[base]).into()
                });
        }
        let Some((element, shape)) =
            self.types.array(base).filter(|(_, shape)| shape.rank() >= subscripts.len())
        else {
            let message = format!(
                "cannot index {} with {}",
                self.show(base),
                counted(subscripts.len(), "subscript", "subscripts")
            );
            return Err(self.fault(message, &[base]).into());
        };
        let (mut indices, mut lengths, mut dims) = (indices.iter(), lengths.iter(), Vec::new());
        for (subscript, dim) in subscripts.iter().zip(&shape.dims) {
            match *subscript {
                Subscript::All => dims.push(dim.clone()),
                Subscript::Range(..) => dims.extend(lengths.next().cloned()),
                Subscript::At(index) => {
                    dims.extend(self.index_count(index, *indices.next().unwrap_or(&TypeId::ERROR))?)
                }
            }
            self.refuse_out_of_range(subscript, dim)?;
        }
        dims.extend_from_slice(&shape.dims[subscripts.len()..]);
        let is_row = shape.is_row && !dims.is_empty();
        Ok(self.types.array_of(element, Shape { is_row, ..Shape::new(dims) }))
    }

    /// The length of a vector of indices; a single index has none.
    fn index_count(&mut self, index: ExprId, ty: TypeId) -> Outcome<Option<Dim>> {
        let Some((_, shape)) = self.types.array(ty).filter(|(_, shape)| shape.rank() <= 1) else {
            let message = format!("an index must be an int or a vector of them, got {}", self.show(ty));
            return Err(error(self.span(index), message).into());
        };
        let origin = Origin {
            span: self.span(index),
            expr: Some(index),
            role: Role::Part("an index"),
            ..self.solver.origin
        };
        let expected = self.types.array_of(TypeId::INT, shape.clone());
        self.with_origin(origin, |this| this.fit(ty, expected));
        Ok(shape.dims.first().cloned())
    }

    /// Sizes that come from a call are left to the run, since a branch on them may guard the index.
    fn refuse_out_of_range(&self, subscript: &Subscript, dim: &Dim) -> Outcome<()> {
        let size = dim.known().filter(|_| self.solver.origin.caller.is_none());
        let is_outside = |position: i128, slack: i128| {
            position < 0 || size.is_some_and(|size| position >= i128::from(size) + slack)
        };
        let (span, what) = match *subscript {
            Subscript::At(index) => match whole_literal(self.ast, index) {
                Some(position) if is_outside(position, 0) => (self.span(index), format!("index {position}")),
                _ => return Ok(()),
            },
            Subscript::Range(start, end) => match [start, end]
                .map(|end| self.size_of(end).and_then(|end| end.known()))
            {
                [Some(first), Some(last)] if is_outside(first.into(), 1) || is_outside(last.into(), 1) => {
                    (self.span(start).to(self.span(end)), format!("slice {first}..{last}"))
                }
                _ => return Ok(()),
            },
            Subscript::All => return Ok(()),
        };
        let fault = error(span, format!("{what} is out of range for a dimension of size {dim}"));
        Err(fault.detail("rule", "indices start at 0, and a range excludes its end").into())
    }

    /// A scalar fills the part, and a row fits where a vector does.
    pub fn store_rule(&mut self, part: TypeId, value: TypeId) -> TypeId {
        let expected = match (self.types.array(part), self.types.array(value)) {
            (Some((element, _)), Some((_, given))) if given.is_scalar() => self.types.scalar_of(element),
            (Some((element, shape)), Some((_, given))) if shape.rank() == 1 => {
                self.types.array_of(element, Shape { is_row: given.is_row, ..shape })
            }
            _ => part,
        };
        self.fit(value, expected);
        TypeId::UNIT
    }
}

//! Declared types and facts in MatrixLang.

use super::Checker;
use super::solve::{Operation, Role};
use crate::builtins::{self, Builtin};
use crate::resolve::BindingId;
use crate::types::{Class, TypeId};
use crate::{Outcome, counted, error};
use ir::ops::Fact;
use ir::{Dim, Shape};
use syntax::{ExprId, Facts, Name, Notation, Rank, Span, TypeExpr, TypeKind};

pub fn named_fact(name: &str) -> Option<Fact> {
    Fact::NAMED.iter().find(|(spelling, _)| *spelling == name).map(|&(_, fact)| fact)
}

impl Checker<'_> {
    /// `name` is what is declared, unless the type is a function's result.
    pub fn annotation(&mut self, annotation: &TypeExpr, name: Option<&Name>, is_input: bool) -> TypeId {
        let span = name.map_or(annotation.span, |name| name.span);
        let text = name.map_or("result", |name| &name.text);
        let (rank, element, dims) = match &annotation.kind {
            TypeKind::Array { rank, element, dims } => {
                (*rank, self.declared_element(element.as_ref(), span), dims)
            }
            TypeKind::Bool => return TypeId::BOOL,
            TypeKind::String => return TypeId::STRING,
            TypeKind::Tuple(parts) => {
                let parts = parts.iter().map(|part| self.annotation(part, name, is_input)).collect();
                return self.types.tuple(parts);
            }
            _ => return self.refuse(annotation.span, "this type cannot be written here"),
        };
        let dims = match (dims, rank) {
            (Some(dims), _) => self.declared_sizes(dims, rank, text, span),
            (None, Rank::Scalar) => Some(Vec::new()),
            (None, Rank::Vector) => Some(vec![self.unnamed_size(format!("size({text})"), span, is_input)]),
            (None, Rank::Matrix) => Some(
                (0..2)
                    .map(|axis| self.unnamed_size(format!("size({text}, {axis})"), span, is_input))
                    .collect(),
            ),
            (None, Rank::Tensor) => {
                let (ty, scalar) =
                    (self.types.variable(), self.types.scalar_of(element.unwrap_or(TypeId::F64)));
                self.at_span(span, Role::Operation, |this| {
                    this.operate(Operation::Tensor, &[ty, scalar], &[])
                });
                return ty;
            }
        };
        element
            .zip(dims)
            .map_or(TypeId::ERROR, |(element, dims)| self.types.array_of(element, Shape::new(dims)))
    }

    fn declared_element(&mut self, element: Option<&Name>, span: Span) -> Option<TypeId> {
        let Some(Name { text, span }) = element else {
            return Some(match self.frames.last_mut().filter(|_| self.files.in_prelude(span)) {
                Some(frame) => *frame.precision.get_or_insert_with(|| self.types.element(Class::Real)),
                None => TypeId::F64,
            });
        };
        self.diagnostics.push(match builtins::find(text, Notation::MatrixLang).map(|entry| entry.builtin) {
            Some(Builtin::Convert(element)) => return Some(TypeId::of_element(element)),
            _ => error(*span, format!("unknown element type '{text}'; expected f64, f32, int, or i8 to u64")),
        });
        None
    }

    fn declared_sizes(&mut self, dims: &[ExprId], rank: Rank, name: &str, span: Span) -> Option<Vec<Dim>> {
        let (kind, expected, fits) = match rank {
            Rank::Matrix => ("matrix", "2", dims.len() == 2),
            Rank::Tensor => ("tensor", "3 or more", dims.len() > 2),
            _ => ("vector", "1", dims.len() == 1),
        };
        let errors = self.diagnostics.len();
        let sizes: Vec<Dim> =
            dims.iter().map(|&dim| self.size(dim, &|| format!("a dimension of '{name}'"), None)).collect();
        if !fits {
            let given = counted(dims.len(), "dimension", "dimensions");
            self.refuse(span, format!("{kind} '{name}' is declared with {given}; a {kind} has {expected}"));
        } else if sizes.iter().any(|size| size.known().is_some_and(|size| size < 1)) {
            let written: Vec<_> = sizes.iter().map(Dim::to_string).collect();
            let all = if rank == Rank::Matrix { "both" } else { "each" };
            self.refuse(
                span,
                format!(
                    "{kind} '{name}' declared with dimensions {}; {all} must be at least 1",
                    written.join("x")
                ),
            );
        }
        (self.diagnostics.len() == errors).then_some(sizes)
    }

    fn unnamed_size(&mut self, name: String, span: Span, is_input: bool) -> Dim {
        if let Some(size) = self.files.pinned_size(&name).filter(|_| is_input) {
            return size;
        }
        let symbol = self.types.size_variable(name, is_input);
        if is_input {
            self.input_sizes.push(ir::Size { symbol: symbol.clone(), span, is_input: false, default: None });
        }
        symbol.into()
    }

    /// Makes a name in an input or a parameter a dimension, which stands for every size.
    pub fn introduce_size(&mut self, binding: BindingId) -> Dim {
        let name = &self.names[binding].name;
        let size = match self.frames.last_mut() {
            Some(frame) => {
                let symbol = self.types.size_variable(name.text.as_str(), true);
                frame.sizes.push(symbol.clone());
                symbol.into()
            }
            None => self.unnamed_size(name.text.clone(), name.span, true),
        };
        self.declare_size(binding, size.clone());
        size
    }

    pub fn tensor_rule(&mut self, ty: TypeId, scalar: TypeId) -> Outcome<TypeId> {
        match (self.types.array(ty), self.types.array(scalar)) {
            (Some((found, shape)), Some((declared, _)))
                if shape.rank() > 2 && self.types.unify(found, declared).is_ok() =>
            {
                Ok(ty)
            }
            _ => Err(error(
                self.focus(),
                format!("expected a tensor of {}, got {}", self.show(scalar), self.show(ty)),
            )
            .into()),
        }
    }

    pub fn facts(&mut self, facts: &Facts, name: &Name, ty: TypeId) {
        if let Some((low, high)) = facts.range {
            self.expect(low, TypeId::REAL_SCALAR, Role::Part("a bound"));
            self.expect(high, TypeId::REAL_SCALAR, Role::Part("a bound"));
            self.at_span(name.span, Role::Operation, |this| {
                this.operate(Operation::Fact(Fact::Range), &[ty], &[])
            });
        }
        for property in &facts.properties {
            if let Some(fact) = named_fact(&property.text) {
                self.at_span(property.span, Role::Operation, |this| {
                    this.operate(Operation::Fact(fact), &[ty], &[])
                });
            } else {
                let known = Fact::NAMED.map(|(name, _)| name).join(", ");
                self.refuse(
                    property.span,
                    format!("unknown fact '{}'; expected one of {known}", property.text),
                );
            }
        }
    }

    pub fn fact_rule(&mut self, fact: Fact, ty: TypeId) -> Outcome<TypeId> {
        let needs = match self.types.array(ty) {
            None => "numbers",
            Some(_) if fact.is_elementwise() => return Ok(ty),
            Some((element, shape)) => match &shape.dims[..] {
                [rows, columns] if fact.needs_square() && self.types.unify_sizes(rows, columns).is_err() => {
                    "a square matrix"
                }
                [_, _] => {
                    let real = self.types.element(Class::Real);
                    if self.types.unify(element, real).is_ok() { return Ok(ty) } else { "a matrix of reals" }
                }
                _ => "a matrix",
            },
        };
        Err(error(self.focus(), format!("this fact is about {needs}, not {}", self.show(ty))).into())
    }
}

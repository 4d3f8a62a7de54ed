//! BAGL's typing: plain Hindley-Milner, left to right, with nothing converted.
//!
//! An operator looks at what is known of its operands at that moment, rather than waiting.

use super::Checker;
use super::expression::literal_rows;
use super::solve::{Role, Rule};
use crate::builtins::Builtin;
use crate::error;
use crate::types::{Mismatch, Node, TypeId};
use ir::{Dim, Element, Shape};
use rustc_hash::FxHashMap;
use syntax::{
    BinaryOp, Body, Comparison, Diagnostic, ExprId, ExprKind, Function, Name, TypeExpr, TypeKind, UnaryOp,
};

const FLOAT: TypeId = TypeId::REAL_SCALAR;

/// The `'a` and `'n` of one annotation.
#[derive(Default)]
struct Variables {
    types: FxHashMap<String, TypeId>,
    sizes: FxHashMap<String, Dim>,
}

impl Checker<'_> {
    pub fn bagl_expression(&mut self, id: ExprId) -> TypeId {
        match &self.ast[id].kind {
            ExprKind::Whole(_) => TypeId::INT_SCALAR,
            ExprKind::Real(_) => FLOAT,
            ExprKind::Bool(_) => TypeId::BOOL,
            ExprKind::String(_) => TypeId::STRING,
            ExprKind::Name(_) => self.name(id, id),
            &ExprKind::Unary(UnaryOp::Not, operand) => self.exactly(operand, TypeId::BOOL),
            &ExprKind::Unary(_, operand) => {
                let ty = self.expression(operand);
                self.at(id, Role::Operation, |this| this.require_simple(Rule::Numeric, ty));
                ty
            }
            &ExprKind::Binary { op, left, right, .. } => {
                let operands = (self.expression(left), self.expression(right));
                self.at(id, Role::Operation, |this| this.bagl_binary(op, operands))
            }
            ExprKind::Call { callee, arguments } => self.bagl_call(id, *callee, arguments),
            ExprKind::Array(_) => self.tensor_literal(id),
            &ExprKind::If { condition, then, otherwise } => {
                self.exactly(condition, TypeId::BOOL);
                let ty = self.expression(then);
                self.exactly(otherwise, ty)
            }
            ExprKind::Lambda(function) => self.bagl_function(id, function, None),
            ExprKind::Let { name, annotation, value, body } => {
                self.bagl_let(name, annotation.as_ref(), *value);
                self.expression(*body)
            }
            ExprKind::Annotated(value, annotation) => {
                let ty = self.bagl_annotation(annotation, &mut Variables::default());
                self.exactly(*value, ty)
            }
            ExprKind::Index { .. } | ExprKind::Tuple(_) => {
                self.refuse(self.span(id), "only MatrixLang has this form")
            }
        }
    }

    fn exactly(&mut self, expr: ExprId, expected: TypeId) -> TypeId {
        let found = self.expression(expr);
        self.at(expr, Role::Operation, |this| this.same(expected, found))
    }

    fn same(&mut self, a: TypeId, b: TypeId) -> TypeId {
        match self.types.unify(a, b) {
            Err(mismatch) => self.report_mismatch(a, b, &mismatch),
            Ok(()) if self.types.is_error(b) => b,
            Ok(()) => a,
        }
    }

    pub fn bagl_mismatch(&self, mismatch: &Mismatch) -> Diagnostic {
        let element = |element: &Element| if element.is_real() { "float" } else { "int" };
        let is_reshape = matches!(self.running_expression(), Some(ExprKind::Call { callee, .. })
            if self.names.builtin(*callee).is_some_and(|entry| entry.builtin == Builtin::Reshape));
        let message = match mismatch {
            Mismatch::Kinds(a, b) => format!("Cannot unify {} with {}", self.show(*a), self.show(*b)),
            Mismatch::Elements(a, b) => format!("Cannot unify {} with {}", element(a), element(b)),
            Mismatch::Shapes(a, b) => format!("Shape rank mismatch: {} vs {}", a.rank(), b.rank()),
            Mismatch::Sizes(a, b) if is_reshape => {
                format!("Reshape size mismatch: {a} elements vs {b} elements")
            }
            Mismatch::Sizes(a, b) => format!("Dimension mismatch: {a} vs {b}"),
            Mismatch::Infinite => "Recursive type detected".into(),
        };
        error(self.focus(), message)
    }

    pub fn bagl_let(&mut self, name: &Name, annotation: Option<&TypeExpr>, value: ExprId) {
        let (ty, scheme) = self.generalize(|this| match annotation {
            Some(annotation) => {
                let declared = this.bagl_annotation(annotation, &mut Variables::default());
                this.exactly(value, declared)
            }
            None => this.expression(value),
        });
        let binding = self.names.declared(name);
        self.declare(binding, ty);
        if self.types.has_generic_part(ty) {
            self.bindings[binding.0].scheme = Some(scheme.into());
        } else {
            self.keep_waiting(scheme);
        }
    }

    /// `plain` is the type of a parameter without an annotation, where that is known.
    fn bagl_function(&mut self, id: ExprId, function: &Function, plain: Option<TypeId>) -> TypeId {
        let (Body::Expr(body), [parameter]) = (&function.body, &function.parameters[..]) else {
            return self.refuse(function.span, "only MatrixLang has this form");
        };
        let taken = match &parameter.annotation {
            Some(annotation) => self.bagl_annotation(annotation, &mut Variables::default()),
            None => plain.unwrap_or_else(|| self.types.variable()),
        };
        self.declare(self.names.declared(&parameter.name), taken);
        let result = match self.names.recursion.get(&id) {
            Some(&own_name) => {
                let result = self.types.variable();
                let ty = self.types.add(Node::Function([taken].into(), result));
                self.declare(own_name, ty);
                self.exactly(*body, result)
            }
            None => self.expression(*body),
        };
        self.types.add(Node::Function([taken].into(), result))
    }

    fn bagl_annotation(&mut self, annotation: &TypeExpr, variables: &mut Variables) -> TypeId {
        match &annotation.kind {
            TypeKind::Array { element, dims, .. } => {
                let is_int = element.as_ref().is_some_and(|element| element.text == "int");
                let dims: Vec<_> = dims.iter().flatten().map(|&dim| self.bagl_size(dim, variables)).collect();
                self.types.array_of(if is_int { TypeId::INT } else { TypeId::F64 }, Shape::new(dims))
            }
            TypeKind::Bool => TypeId::BOOL,
            TypeKind::String => TypeId::STRING,
            TypeKind::Variable(name) => {
                *variables.types.entry(name.text.clone()).or_insert_with(|| self.types.variable())
            }
            TypeKind::Function(parameter, result) => {
                let (parameter, result) =
                    (self.bagl_annotation(parameter, variables), self.bagl_annotation(result, variables));
                self.types.add(Node::Function([parameter].into(), result))
            }
            TypeKind::Const | TypeKind::Tuple(_) => {
                self.refuse(annotation.span, "only MatrixLang has this type")
            }
        }
    }

    fn bagl_size(&mut self, dim: ExprId, variables: &mut Variables) -> Dim {
        match &self.ast[dim].kind {
            ExprKind::Name(name) => {
                let fresh = || self.types.size_variable(name.as_str(), false).into();
                variables.sizes.entry(name.clone()).or_insert_with(fresh).clone()
            }
            _ => self.size(dim, &|| "a dimension".into(), None),
        }
    }

    fn tensor_shape(&self, ty: TypeId) -> Option<Shape> {
        self.types.array(ty).map(|(_, shape)| shape).filter(|shape| !shape.is_scalar())
    }

    fn bagl_binary(&mut self, op: BinaryOp, (left, right): (TypeId, TypeId)) -> TypeId {
        let rule = match (op, self.tensor_shape(left), self.tensor_shape(right)) {
            (BinaryOp::And | BinaryOp::Or, ..) => {
                self.same(left, TypeId::BOOL);
                return self.same(right, TypeId::BOOL);
            }
            (BinaryOp::Compare(Comparison::Equal | Comparison::NotEqual), ..) => Rule::Equatable,
            (BinaryOp::Compare(_), ..) | (_, None, None) => Rule::Numeric,
            (_, Some(_), Some(_)) => return self.same(left, right),
            (_, is_left, _) => {
                let (tensor, scalar) = if is_left.is_some() { (left, right) } else { (right, left) };
                self.same(scalar, FLOAT);
                return tensor;
            }
        };
        let ty = self.same(left, right);
        self.require_simple(rule, ty);
        if matches!(op, BinaryOp::Compare(_)) { TypeId::BOOL } else { ty }
    }

    /// What the operators take besides tensors.
    pub fn require_simple(&mut self, rule: Rule, ty: TypeId) {
        let is_equality = matches!(rule, Rule::Equatable);
        match self.types.node(ty) {
            Node::Variable => self.defer(&[ty], rule, &[ty]),
            Node::Array(_, shape) if shape.is_scalar() => {}
            Node::Bool | Node::String if is_equality => {}
            Node::Error => {}
            _ => {
                let wanted = if is_equality { "int, float, bool or string" } else { "int or float" };
                self.report(error(self.focus(), format!("Cannot unify {} with {wanted}", self.show(ty))));
            }
        }
    }

    fn tensor_literal(&mut self, id: ExprId) -> TypeId {
        match literal_rows(self.ast, id) {
            Ok((sizes, entries)) => {
                entries.into_iter().for_each(|entry| _ = self.exactly(entry, FLOAT));
                self.types.array_of(TypeId::F64, Shape::of_sizes(if sizes == [0] { &[0, 0] } else { &sizes }))
            }
            Err(fault) => {
                self.diagnostics.push(*fault);
                TypeId::ERROR
            }
        }
    }

    fn bagl_call(&mut self, id: ExprId, callee: ExprId, arguments: &[ExprId]) -> TypeId {
        let Some(builtin) = self.names.builtin(callee).map(|entry| entry.builtin) else {
            let function = self.expression(callee);
            let given: Vec<_> = arguments.iter().map(|&argument| self.expression(argument)).collect();
            return self.at(id, Role::Operation, |this| this.bagl_apply(function, &given));
        };
        if let Builtin::Derivative(_) = builtin {
            return self.bagl_grad(id, arguments[0]);
        }
        let (values, dims) =
            arguments.split_at(if builtin == Builtin::Reshape { 1 } else { arguments.len() });
        let operands: Vec<_> = values.iter().map(|&value| self.expression(value)).collect();
        if let Some(&variable) = dims.iter().find(|&&dim| matches!(self.ast[dim].kind, ExprKind::Name(_))) {
            return self.refuse(self.span(variable), "the shape that reshape gives must be constant");
        }
        let target = Shape::new(
            dims.iter().map(|&dim| self.size(dim, &|| "a dimension".into(), None)).collect::<Vec<_>>(),
        );
        self.at(id, Role::Operation, |this| match builtin {
            Builtin::Dot | Builtin::Transpose | Builtin::Reshape => {
                let shapes: Option<Vec<_>> =
                    operands.iter().map(|&operand| this.as_tensor(operand)).collect();
                let shape = shapes.and_then(|shapes| this.tensor_operation(builtin, &shapes, target));
                shape.map_or(TypeId::ERROR, |shape| this.types.array_of(TypeId::F64, shape))
            }
            _ if this.tensor_shape(operands[0]).is_some() => operands[0],
            _ => this.same(operands[0], FLOAT),
        })
    }

    fn bagl_grad(&mut self, id: ExprId, function: ExprId) -> TypeId {
        // A literal's plain parameter is a float from the start, as the operators in its body need.
        let ty = match &self.ast[function].kind {
            ExprKind::Lambda(lambda) => {
                let ty = self.bagl_function(function, lambda, Some(FLOAT));
                self.record(function, ty)
            }
            _ => self.expression(function),
        };
        self.at(id, Role::Operation, |this| {
            let (point, result) = (this.types.variable(), this.types.variable());
            let expected = this.types.add(Node::Function([point].into(), result));
            let ty = this.same(expected, ty);
            if this.types.is_error(ty) || this.types.is_error(result) {
                return TypeId::ERROR;
            }
            if this.types.unify(result, FLOAT).is_err() {
                let message = format!("grad expects a scalar-valued function, got {}", this.show(ty));
                return this.report(error(this.focus(), message));
            }
            let point = if this.tensor_shape(point).is_some() { point } else { this.same(point, FLOAT) };
            this.types.add(Node::Function([point].into(), point))
        })
    }

    fn bagl_apply(&mut self, function: TypeId, arguments: &[TypeId]) -> TypeId {
        let (expected, result) = match self.types.node(function).clone() {
            Node::Function(parameters, result) if parameters.len() == 1 => {
                ((parameters[0], arguments[0]), result)
            }
            _ => {
                let result = self.types.variable();
                ((function, self.types.add(Node::Function(arguments.into(), result))), result)
            }
        };
        let unified = self.same(expected.0, expected.1);
        if self.types.is_error(unified) { unified } else { result }
    }

    /// An unknown operand becomes a matrix.
    fn as_tensor(&mut self, ty: TypeId) -> Option<Shape> {
        if self.types.is_unknown(ty) {
            let dims = ["'m", "'n"].map(|name| self.types.size_variable(name, false).into());
            let matrix = self.types.array_of(TypeId::F64, Shape::new(dims));
            self.same(ty, matrix);
        }
        let shape = self.tensor_shape(ty);
        if shape.is_none() && !self.types.is_error(ty) {
            self.report(error(self.focus(), format!("Cannot unify {} with a tensor", self.show(ty))));
        }
        shape
    }

    fn tensor_operation(&mut self, builtin: Builtin, shapes: &[Shape], target: Shape) -> Option<Shape> {
        let ranks = if builtin == Builtin::Dot { 1..=2 } else { 2..=2 };
        let outcome = match (shapes, shapes.iter().find(|shape| !ranks.contains(&shape.rank()))) {
            ([shape], _) if builtin == Builtin::Reshape => {
                self.types.unify_sizes(&shape.count(), &target.count()).map(|()| target)
            }
            (_, Some(shape)) => Err(Mismatch::Shapes(shape.clone(), Shape::of_sizes(&[0, 0]))),
            ([left, right], _) => {
                let (outer, inner) = left.dims.split_at(left.rank() - 1);
                self.types
                    .unify_sizes(&inner[0], &right.dims[0])
                    .map(|()| Shape::new([outer, &right.dims[1..]].concat()))
            }
            _ => Ok(shapes[0].transposed()),
        };
        outcome.map_err(|mismatch| self.report_sizes(&mismatch)).ok()
    }
}

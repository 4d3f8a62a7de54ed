//! The type rules of MatrixLang's native built-ins.

use super::Checker;
use super::report::explain;
use super::size::is_manageable;
use super::solve::{Operation, Role};
use crate::builtins::{Builtin, Entry, axis_position};
use crate::types::{Class, Node, TypeId};
use crate::{Outcome, counted, error};
use ir::ops::{Arrange, Linear, Ordering, Random};
use ir::{Dim, Shape};
use syntax::{ExprId, ExprKind, UnaryOp};

/// Rows and columns, where a vector is one column, a row one row, and a scalar both.
pub fn as_matrix(shape: &Shape) -> Shape {
    let (rows, columns) = shape.sides();
    if shape.rank() > 2 {
        shape.clone()
    } else {
        Shape::new([rows, columns].map(|side| side.cloned().unwrap_or(Dim::ONE)))
    }
}

impl Checker<'_> {
    pub fn builtin_call(&mut self, id: ExprId, entry: &Entry, arguments: &[ExprId]) -> TypeId {
        let (builtin, errors) = (entry.builtin, self.diagnostics.len());
        if builtin == Builtin::Assert {
            return self.assertion(arguments);
        }
        if builtin == Builtin::Wrapping {
            self.wrapped.push(self.span(arguments[0]));
            return self.expression(arguments[0]);
        }
        let (mut operands, mut sizes) = (Vec::new(), Vec::new());
        for (position, &argument) in arguments.iter().enumerate() {
            if builtin.takes_size(position, arguments.len()) {
                let what = || size_name(entry, position, arguments.len());
                sizes.push(self.size(argument, &what, (!builtin.takes_axis()).then_some(1)));
            } else if matches!(builtin, Builtin::Asserted(_)) && position + 1 < arguments.len() {
                self.expect(argument, TypeId::REAL_SCALAR, Role::Part("a bound"));
            } else if let Builtin::Random(_) = builtin {
                self.read_as_literals(argument);
                self.expect(argument, TypeId::INT_SCALAR, Role::Part("a seed"));
            } else {
                operands.push(self.expression(argument));
            }
        }
        if self.diagnostics.len() > errors && operands.is_empty() {
            return TypeId::ERROR;
        }
        match builtin {
            Builtin::Build => {
                let indices = vec![TypeId::INT_SCALAR; sizes.len()];
                operands[0] = self.at(arguments[sizes.len()], Role::Builder, |this| {
                    this.apply(operands[0], &indices, false)
                });
            }
            Builtin::Size | Builtin::Rank => {
                sizes.push(self.types.size_variable(self.text(id), false).into());
                self.sizes.extend(sizes.last().map(|size| (id, size.clone())));
            }
            _ => {}
        }
        let result =
            self.at(id, Role::Operation, |this| this.operate(Operation::Builtin(builtin), &operands, &sizes));
        if matches!(builtin, Builtin::Size | Builtin::Rank) && !self.types.is_error(result) {
            TypeId::INT_SCALAR
        } else {
            result
        }
    }

    fn assertion(&mut self, arguments: &[ExprId]) -> TypeId {
        self.condition(arguments[0]);
        if let Some(&message) = arguments.get(1) {
            self.expression(message);
            if !matches!(self.ast[message].kind, ExprKind::String(_)) {
                self.refuse(self.span(message), "the message of assert() must be a string literal");
            }
        }
        TypeId::UNIT
    }

    pub fn builtin_rule(&mut self, builtin: Builtin, operands: &[TypeId], sizes: &[Dim]) -> Outcome<TypeId> {
        let (element, shape) = match builtin {
            Builtin::Map(primitive) => return self.elementwise(primitive, operands),
            Builtin::Derivative(kind) => return self.derivative_rule(kind, operands),
            Builtin::StopGradient => return Ok(operands[0]),
            Builtin::IsNan => return self.indicator(operands),
            Builtin::Linear(linear) => return self.linear_rule(linear, operands),
            Builtin::Fill(Arrange::Identity) => {
                (self.types.element(Class::Entries), Shape::new([sizes[0].clone(), sizes[0].clone()]))
            }
            Builtin::Fill(_) => (self.types.element(Class::Entries), Shape::new(sizes.to_vec())),
            Builtin::Random(Random::Permutation) => (TypeId::INT, Shape::new(sizes.to_vec())),
            Builtin::Random(_) => (self.types.element(Class::Real), Shape::new(sizes.to_vec())),
            Builtin::Convert(element) if matches!(self.types.node(operands[0]), Node::Bool) => {
                (TypeId::of_element(element), Shape::scalar())
            }
            Builtin::Where => {
                let skipped = usize::from(matches!(self.types.node(operands[0]), Node::Bool));
                (self.common_element(&operands[1..])?, self.broadcast(&operands[skipped..])?)
            }
            Builtin::Concat(axis) => (self.common_element(operands)?, self.concatenation(axis, operands)?),
            Builtin::Dot | Builtin::Kron => {
                (self.common_element(operands)?, self.pairing(builtin, operands)?)
            }
            _ => return self.single_operand_rule(builtin, operands[0], sizes),
        };
        self.sized(element, shape)
    }

    fn sized(&mut self, element: TypeId, shape: Shape) -> Outcome<TypeId> {
        if !shape.dims.iter().all(is_manageable) {
            return Err(error(self.focus(), format!("the result of {} is too large", self.subject())).into());
        }
        Ok(self.types.array_of(element, shape))
    }

    fn single_operand_rule(&mut self, builtin: Builtin, operand: TypeId, sizes: &[Dim]) -> Outcome<TypeId> {
        let Some((element, shape)) = self.types.array(operand) else {
            let wanted = if builtin == Builtin::Build { "a function that gives numbers" } else { "numbers" };
            return Err(error(
                self.focus(),
                format!("{} expects {wanted}, got {}", self.subject(), self.show(operand)),
            )
            .into());
        };
        let expects = |this: &Self, wanted: &str| Err(this.expects(wanted, operand, &[operand]));
        let (element, shape) = match (builtin, &shape.dims[..]) {
            (Builtin::Convert(target), _) => {
                // A large literal must not pass through f64 on its way to an int.
                if target.is_integer() {
                    self.types.narrow(
                        element,
                        if self.types.class(element) == Class::Whole {
                            Class::Integer
                        } else {
                            Class::Unknown
                        },
                    );
                }
                (TypeId::of_element(target), shape)
            }
            (Builtin::ToReal, _) => (self.as_real(element), shape),
            (Builtin::Asserted(_), _) => return Ok(operand),
            (Builtin::Bound(_), _) => return Ok(TypeId::REAL_SCALAR),
            (Builtin::Tiny, _) => (element, Shape::scalar()),
            (Builtin::Build, inner) => {
                (self.at_least(element, Class::Entries), Shape::new([sizes, inner].concat()))
            }
            (Builtin::Transpose, [_] | [_, _]) => return self.unary_rule(UnaryOp::Transpose, operand),
            (Builtin::Triangle(_), [_, _]) => return Ok(operand),
            (Builtin::Transpose | Builtin::Triangle(_), _) => return expects(self, "a matrix"),
            (Builtin::Diag, [size]) => (element, Shape::new([size.clone(), size.clone()])),
            (Builtin::Diag, [rows, columns]) => (element, Shape::new([Dim::smaller(rows, columns)])),
            (Builtin::Diag, _) => return expects(self, "a vector or a matrix"),
            (Builtin::Reshape, _) => (element, self.reshaped(operand, &shape, Shape::new(sizes.to_vec()))?),
            (Builtin::Size | Builtin::Rank, dims) => {
                let size = match sizes {
                    [axis, _] => dims[self.axis(axis, operand, dims.len())?].clone(),
                    _ if builtin == Builtin::Rank => Dim::from(dims.len() as i64),
                    _ => self.count(&shape)?,
                };
                self.equate_sizes(&size, &sizes[sizes.len() - 1]);
                return Ok(TypeId::INT_SCALAR);
            }
            (Builtin::Order(ordering), dims) => {
                match sizes.first() {
                    Some(axis) => _ = self.axis(axis, operand, dims.len())?,
                    None if dims.len() == 1 => {}
                    None => return expects(self, "a vector, or an array and an axis"),
                }
                (if ordering == Ordering::Argsort { TypeId::INT } else { element }, shape)
            }
            (Builtin::Along, dims) => match (dims, self.axis(&sizes[0], operand, dims.len() + 1)?) {
                ([], _) | ([_], 1) => return Ok(operand),
                ([_], _) => (element, shape.transposed()),
                (_, axis) => (element, Shape::new([&dims[..axis], &[Dim::ONE], &dims[axis..]].concat())),
            },
            _ => {
                let gives_position =
                    matches!(builtin, Builtin::Reduce(reduction) if reduction.combiner().is_none());
                let axis = sizes.first().map(|axis| self.axis(axis, operand, shape.rank())).transpose()?;
                (
                    if gives_position { TypeId::INT } else { element },
                    axis.map_or_else(Shape::scalar, |axis| shape.without_axis(axis)),
                )
            }
        };
        self.sized(element, shape)
    }

    /// The number of elements, unless that polynomial is too large to multiply out.
    fn count(&self, shape: &Shape) -> Outcome<Dim> {
        let count =
            shape.dims.iter().try_fold(Dim::ONE, |count, dim| Some(&count * dim).filter(is_manageable));
        count.ok_or_else(|| {
            error(self.focus(), format!("the array in {} is too large", self.subject())).into()
        })
    }

    fn axis(&self, axis: &Dim, operand: TypeId, rank: usize) -> Outcome<usize> {
        axis.known().and_then(|axis| axis_position(axis, rank)).ok_or_else(|| {
            let message = format!("{} cannot use axis {axis} of {}", self.subject(), self.show(operand));
            let rule = format!("axes count from 0, and this has {}", counted(rank, "axis", "axes"));
            self.fault(message, &[operand]).detail("rule", rule).into()
        })
    }

    fn reshaped(&self, operand: TypeId, from: &Shape, to: Shape) -> Outcome<Shape> {
        let (before, after) = (self.count(from)?, self.count(&to)?);
        if (&before - &after).known().is_some_and(|excess| excess != 0) {
            let message = format!("cannot reshape {} to {}", self.show(operand), to.describe(None));
            let fault =
                self.fault(message, &[operand]).detail("rule", "the number of elements must stay the same");
            return Err(fault.detail("found", format!("{before} != {after}")).into());
        }
        Ok(to)
    }

    fn concatenation(&mut self, axis: usize, operands: &[TypeId]) -> Outcome<Shape> {
        let shapes: Vec<Shape> = self.numbers(operands)?.into_iter().map(|(_, shape)| shape).collect();
        let mut joined = as_matrix(&shapes[0]);
        for (shape, &operand) in shapes.iter().zip(operands).skip(1) {
            let next = as_matrix(shape);
            if let Err(mismatch) =
                self.types.unify_shapes(&joined.without_axis(axis), &next.without_axis(axis))
            {
                let message = format!(
                    "{} cannot join {} with {}",
                    self.subject(),
                    self.show(operands[0]),
                    self.show(operand)
                );
                let rule = format!("the parts must have the same number of {}", ["columns", "rows"][axis]);
                return Err(explain(self.fault(message, operands).detail("rule", rule), &mismatch).into());
            }
            joined.dims[axis] = &joined.dims[axis] + &next.dims[axis];
        }
        let is_flat = shapes
            .iter()
            .all(|shape| shape.is_scalar() || (shape.rank() == 1 && shape.is_row == (axis == 1)));
        Ok(if is_flat { Shape { is_row: axis == 1, ..joined.without_axis(1 - axis) } } else { joined })
    }

    /// The shape of `dot` or `kron`.
    fn pairing(&mut self, builtin: Builtin, operands: &[TypeId]) -> Outcome<Shape> {
        let shapes = self.numbers(operands)?;
        let (left, right) = (&shapes[0].1, &shapes[1].1);
        let (ranks, wanted) =
            if builtin == Builtin::Dot { (1..=1, "two vectors") } else { (0..=2, "matrices or vectors") };
        if let Some(position) = [left, right].iter().position(|shape| !ranks.contains(&shape.rank())) {
            return Err(self.expects(wanted, operands[position], operands));
        }
        if builtin == Builtin::Kron {
            let side =
                |a: Option<&Dim>, b: Option<&Dim>| a.into_iter().chain(b).cloned().reduce(|a, b| &a * &b);
            let (rows, columns) =
                (side(left.sides().0, right.sides().0), side(left.sides().1, right.sides().1));
            return Ok(Shape::from_sides(rows.as_ref(), columns.as_ref()));
        }
        self.require_sizes(&left.dims[0], &right.dims[0], "vectors of one length", operands)?;
        Ok(Shape::scalar())
    }

    fn require_sizes(&mut self, a: &Dim, b: &Dim, wanted: &str, operands: &[TypeId]) -> Outcome<()> {
        self.types.unify_sizes(a, b).map_err(|mismatch| {
            let given: Vec<_> = operands.iter().map(|&operand| self.show(operand)).collect();
            let message = format!("{} expects {wanted}, got {}", self.subject(), given.join(" and "));
            explain(self.fault(message, operands), &mismatch).into()
        })
    }

    pub fn linear_rule(&mut self, linear: Linear, operands: &[TypeId]) -> Outcome<TypeId> {
        let shapes = self.numbers(operands)?;
        let common = if linear == Linear::Power { shapes[0].0 } else { self.common_element(operands)? };
        let (element, first) = (self.as_real(common), &shapes[0].1);
        let [rows, columns] = &first.dims[..] else {
            let is_reciprocal = linear == Linear::Inverse && first.is_scalar();
            return if is_reciprocal {
                Ok(self.types.scalar_of(element))
            } else {
                Err(self.expects("a matrix", operands[0], operands))
            };
        };
        if !matches!(linear, Linear::Qr | Linear::Svd | Linear::Lstsq) {
            self.require_sizes(rows, columns, "a square matrix", operands).map_err(|fault| {
                match (linear, &shapes[..]) {
                    (Linear::Solve, [_, (_, side)]) if side.rank() <= 2 && side.sides().0 == Some(rows) => {
                        Box::new(fault.help("`lstsq(A, b)` solves in the sense of least squares"))
                    }
                    _ => fault,
                }
            })?;
        }
        let matrix = |rows: &Dim, columns: &Dim| Shape::new([rows.clone(), columns.clone()]);
        let (vector, thin) = (|size: &Dim| Shape::new([size.clone()]), &Dim::smaller(rows, columns));
        let results = match linear {
            Linear::Solve | Linear::Lstsq => {
                let side = &shapes[1].1;
                let (Some(side_rows), side_columns) = side.sides() else {
                    return Err(self.expects("a vector or a matrix on the right", operands[1], operands));
                };
                if side.rank() > 2 {
                    return Err(self.expects("a vector or a matrix on the right", operands[1], operands));
                }
                self.require_sizes(rows, side_rows, "as many rows on the right as on the left", operands)?;
                vec![Shape::from_sides(Some(columns), side_columns)]
            }
            Linear::Power => {
                self.fit_element(shapes[1].0, TypeId::INT);
                vec![first.clone()]
            }
            Linear::Det | Linear::Logdet => vec![Shape::scalar()],
            Linear::Qr => vec![matrix(rows, thin), matrix(thin, columns)],
            Linear::Svd => vec![matrix(rows, thin), vector(thin), matrix(columns, thin)],
            Linear::Eigh => vec![vector(rows), first.clone()],
            _ => vec![first.clone()],
        };
        let results =
            results.into_iter().map(|shape| self.sized(element, shape)).collect::<Outcome<Vec<_>>>()?;
        Ok(if let [only] = results[..] { only } else { self.types.tuple(results) })
    }
}

fn size_name(entry: &Entry, position: usize, count: usize) -> String {
    let what = match (entry.builtin, count, position) {
        (builtin, ..) if builtin.takes_axis() => "axis",
        (Builtin::Fill(_), 2, 0) => "row count",
        (Builtin::Fill(_), 2, 1) => "column count",
        _ => "size",
    };
    format!("the {what} of {}()", entry.name)
}

//! Derivatives that are asked for, and what is needed while they are made. No engine sees any of these.

use super::{Op, Primitive};
use crate::Type;

/// The first three own a region, which maps the point, given by the first operands, to what it yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Calculus {
    /// Also takes a change of the point. Gives the values, then their changes.
    Jvp,
    /// Also takes a weight for each value. Gives the values, then the gradient of their weighted sum.
    Vjp,
    /// For each value and each part of the point, an array with the axes of the one and then of the other.
    Jacobian,
    /// Its operand, as a constant to every derivative.
    StopGradient,
    /// An element-wise product that is 0 wherever the first factor is, whatever the second holds.
    Weigh,
    /// Its operand, which is a derivative; where that is not finite, the run fails with this message.
    Exists(&'static str),
    /// Its operand, which the run checks as this primitive would. A slope needs it where nothing uses the value.
    InDomain(Primitive),
}

impl Calculus {
    pub fn is_derivative(self) -> bool {
        matches!(self, Calculus::Jvp | Calculus::Vjp | Calculus::Jacobian)
    }

    pub(super) fn result_type(self, args: &[&Type]) -> Option<Type> {
        match (self, args) {
            (Calculus::StopGradient | Calculus::Exists(_) | Calculus::InDomain(_), &[arg]) => {
                Some(arg.clone())
            }
            (Calculus::Weigh, _) => Op::Map(Primitive::Multiply).result_type(args),
            _ => None,
        }
    }

    /// The types of a derivative's operands and results, given those of its region.
    pub fn signature(self, point: &[Type], values: &[Type]) -> (Vec<Type>, Vec<Type>) {
        match self {
            Calculus::Jvp => ([point, point].concat(), [values, values].concat()),
            Calculus::Vjp => ([point, values].concat(), [values, point].concat()),
            _ => {
                let blocks = values.iter().flat_map(|value| {
                    point.iter().map(|part| value.with_shape(value.shape.followed_by(&part.shape)))
                });
                (point.to_vec(), blocks.collect())
            }
        }
    }
}

//! The run-time checks that a derivative exists.
//!
//! Each is tied to the value that it vouches for, so a derivative that nothing uses cannot fail.

use super::writer::{Change, Writer};
use super::{Deriver, reaches};
use ir::ops::{Arrange, Calculus, Linear, Primitive, Reduce, Reduction};
use ir::{Comparison, Element, Instr, Op, Region, Shape, Type, Value};

const DEFICIENT_RANK: &str =
    "qr and lstsq have no derivative where the rank is not full, to working precision";
const VERTICAL_TANGENT: &str =
    "there is no finite derivative at this point; is it like sqrt at 0, or asin at 1?";

/// Whether the slope can be infinite or undefined where the value is finite.
fn can_be_vertical(instr: &Instr) -> bool {
    use Primitive::{Acos, Asin, Atan2, Power, Sqrt};
    matches!(instr.op, Op::Map(Sqrt | Asin | Acos | Atan2 | Power))
}

impl Deriver<'_> {
    /// Notes the vertical tangents of called functions, whose rules another writer writes.
    pub(super) fn note_called_tangents(&mut self, region: &Region) {
        region.walk(&mut |instr| {
            if let Op::Call(id) = instr.op {
                self.out.may_be_vertical |=
                    reaches(self.program, &self.program.functions[id].region, &can_be_vertical);
            }
        });
    }
}

impl Writer {
    pub fn note_tangent(&mut self, instr: &Instr, given: &[Change]) {
        let is_smooth = match instr.op {
            Op::Map(Primitive::Sqrt) => self.range(instr.args[0]).low > 0.0,
            Op::Map(Primitive::Power) => {
                let exponent = self.constant(instr.args[1]).filter(|_| given[1].is_none());
                exponent.is_some_and(|it| it <= 0.0 || it >= 1.0) || self.range(instr.args[0]).low > 0.0
            }
            _ => !can_be_vertical(instr),
        };
        self.may_be_vertical |= !is_smooth;
    }

    /// Makes it an error that a derivative is not finite although all of `given` is.
    ///
    /// Only the finished derivative can be judged: on the way back, the infinite slope in `sqrt(max(x, 0))`
    /// comes before the choice that discards it.
    pub fn require_finite(&mut self, derivatives: &mut [Value], given: &[Value]) {
        if !self.may_be_vertical {
            return;
        }
        for derivative in derivatives {
            let is_finite = self.all_finite(&[*derivative]);
            let is_sound = self.or_else(is_finite, |this| {
                let is_finite = this.all_finite(given);
                this.compare_with(Comparison::Equal, is_finite, 0.0)
            });
            *derivative = self.provided(is_sound, *derivative, VERTICAL_TANGENT);
        }
    }

    pub fn all_finite(&mut self, values: &[Value]) -> Value {
        let mut all = self.number(Element::Bool, 1.0);
        for &value in values {
            if self.ty(value).element.is_real() {
                let gaps = self.binary(Primitive::Subtract, value, value);
                let total = self.sum(gaps, None);
                let is_finite = self.compare_with(Comparison::Equal, total, 0.0);
                all = self.binary(Primitive::BitAnd, all, is_finite);
            }
        }
        all
    }

    fn or_else(&mut self, condition: Value, other: impl FnOnce(&mut Self) -> Value) -> Value {
        self.branch(condition, |this| this.number(Element::Bool, 1.0), other)
    }

    /// The value, whose use fails unless the condition holds. `finish` makes the choice a plain copy.
    fn provided(&mut self, condition: Value, value: Value, message: &'static str) -> Value {
        let checked = self.apply(Calculus::Exists(message), &[condition]);
        self.apply(Op::Select, &[checked, value, value])
    }

    /// The square `r` of a QR factorization, whose use fails if `matrix` does not have full rank.
    /// `is_clear` is from `is_clearly_regular`.
    ///
    /// Rank is judged as `lstsq` judges it, so no derivative is given where that dropped a direction.
    pub fn of_full_rank(&mut self, r: Value, is_clear: Value, matrix: Value) -> Value {
        let size = self.shape(r).matrix_sizes().0;
        if size == 0 {
            return r;
        }
        let is_sound = self.or_else(is_clear, |this| {
            let is_finite = this.all_finite(&[matrix]);
            let is_lost = this.compare_with(Comparison::Equal, is_finite, 0.0);
            this.or_else(is_lost, |this| {
                let scaled = this.with_unit_columns(matrix);
                let spectrum = this.factors(Linear::Svd, scaled)[1];
                let [greatest, least] = [0, size - 1].map(|at| {
                    let at = this.index(at);
                    this.part_at(spectrum, 0, &[at], Shape::scalar())
                });
                let ratio = this.binary(Primitive::Divide, least, greatest);
                let noise = rank_noise(this.ty(r), size);
                this.compare_with(Comparison::Greater, ratio, noise)
            })
        });
        self.provided(is_sound, r, DEFICIENT_RANK)
    }

    /// A cheap test that never fails, and holds only well within full rank. It takes the norm of the inverse,
    /// since a diagonal without pivoting can hide a small singular value.
    pub fn is_clearly_regular(&mut self, r: Value) -> Value {
        let size = self.shape(r).matrix_sizes().0;
        if size == 0 {
            return self.number(Element::Bool, 0.0);
        }
        let scaled = self.with_unit_columns(r);
        // The greatest singular value is at most the root of the size.
        let floor = 8.0 * (size as f64).sqrt() * rank_noise(self.ty(r), size);
        let diagonal = self.apply(Arrange::Diagonal, &[scaled]);
        let pivots = self.apply(Primitive::Abs, &[diagonal]);
        let least = self.apply(Reduce { reduction: Reduction::Minimum, axis: None }, &[pivots]);
        let has_inverse = self.compare_with(Comparison::Greater, least, floor);
        let has_small_inverse = |this: &mut Self| {
            let upper = this.apply(Arrange::Triu, &[scaled]);
            let inverse = this.apply(Linear::Inverse, &[upper]);
            let squares = this.binary(Primitive::Multiply, inverse, inverse);
            let total = this.sum(squares, None);
            this.compare_with(Comparison::Less, total, floor.powi(-2))
        };
        self.branch(has_inverse, has_small_inverse, |this| this.number(Element::Bool, 0.0))
    }

    /// As a constant. A column of zeros stays one.
    fn with_unit_columns(&mut self, matrix: Value) -> Value {
        let matrix = self.apply(Calculus::StopGradient, &[matrix]);
        // Dividing by the largest entry first keeps the squares in range.
        let peaks = self.peaks(matrix, 0);
        let matrix = self.binary(Primitive::Divide, matrix, peaks);
        let squares = self.binary(Primitive::Multiply, matrix, matrix);
        let totals = self.sum(squares, Some(0));
        let lengths = self.apply(Primitive::Sqrt, &[totals]);
        let lengths = self.divisors(lengths, 0, matrix);
        self.binary(Primitive::Divide, matrix, lengths)
    }

    /// For each entry, the largest magnitude along an axis, or 1 for 0.
    pub fn peaks(&mut self, matrix: Value, axis: usize) -> Value {
        let magnitudes = self.apply(Primitive::Abs, &[matrix]);
        let peaks = self.apply(Reduce { reduction: Reduction::Maximum, axis: Some(axis) }, &[magnitudes]);
        self.divisors(peaks, axis, matrix)
    }

    fn divisors(&mut self, sizes: Value, axis: usize, like: Value) -> Value {
        let (is_zero, one) = (self.compare_with(Comparison::Equal, sizes, 0.0), self.number_like(sizes, 1.0));
        let divisors = self.apply(Op::Select, &[is_zero, one, sizes]);
        self.spread(divisors, Some(axis), &self.shape(like).clone())
    }
}

pub(super) fn epsilon(ty: &Type) -> f64 {
    if ty.element == Element::F32 { f64::from(f32::EPSILON) } else { f64::EPSILON }
}

/// Below this, relative to the greatest, `lstsq` takes a singular value for rounding error.
pub(super) fn rank_noise(ty: &Type, size: usize) -> f64 {
    (size as f64 + 16.0) * epsilon(ty)
}

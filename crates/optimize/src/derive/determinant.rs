//! The derivatives of `det`. It is a polynomial, so a singular matrix has them all.

use super::activity::Zeros;
use super::existence::rank_noise;
use super::writer::{Change, Writer};
use ir::ops::{Arrange, Calculus, Linear, Primitive, Reduce, Reduction};
use ir::{Comparison, Element, Instr, Shape, Value};
use std::f64::consts::FRAC_PI_2;

/// Up to this size, a cofactor is at most a difference of two products.
const LARGEST_WRITTEN_OUT: usize = 3;
/// A singular value this far below the next costs the formula with an inverse as many digits.
const WIDEST_GAP: f64 = 1e-3;

impl Writer {
    /// Emits the `det`, and returns its gradient. One factorization gives both.
    pub fn with_cofactors(&mut self, det: Instr) -> Value {
        let a = det.args[0];
        let size = self.shape(a).matrix_sizes().0;
        if size > LARGEST_WRITTEN_OUT {
            let both = self.factors(Linear::Cofactors, a);
            self.define(&det.results, &both[1..]);
            return both[0];
        }
        self.push(det);
        let entries: Vec<Change> = (0..size * size).map(|position| self.element(a, position)).collect();
        let entries: Vec<Value> =
            entries.into_iter().map(|it| it.unwrap_or_else(|| self.number_like(a, 0.0))).collect();
        let cofactor = |position: usize| {
            let beyond = |down: usize, along: usize| {
                entries[(position / size + down) % size * size + (position + along) % size]
            };
            match size {
                1 => Some(self.number_like(a, 1.0)),
                2 if position.is_multiple_of(3) => Some(beyond(1, 1)),
                2 => self.subtract(None, Some(beyond(1, 1))),
                _ => {
                    let [main, cross] = [1, 2].map(|along| {
                        self.binary(Primitive::Multiply, beyond(1, along), beyond(2, 3 - along))
                    });
                    self.subtract(Some(main), Some(cross))
                }
            }
        };
        let cells: Vec<Change> = (0..size * size).map(cofactor).collect();
        self.pack(&cells, self.ty(a).clone())
    }

    /// The change of a scalar that has this gradient.
    pub fn along_gradient(&mut self, change: Value, gradient: Value) -> Value {
        let terms = self.times(change, gradient, Zeros::Masked);
        self.sum(terms, None)
    }

    /// The second derivative of `det` along a direction. It is its own transpose.
    ///
    /// Near a singular matrix, `a + t * lift` is regular but for `t = 0`, and the answer is a polynomial in `t`
    /// whose degree is the rank of `lift`. So it is interpolated, which is exact for every `a` and can be differentiated.
    pub fn cofactors_change(&mut self, a: Value, cofactors: Value, direction: Value) -> Value {
        let (lift, rank) = self.lift(a);
        let is_regular = self.compare_with(Comparison::Equal, rank, 0.0);
        let interpolated = |this: &mut Self| {
            // An even number of Chebyshev's nodes leaves out 0.
            let (two, starts) = (this.number_like(a, 2.0), [this.spelled(None, a)]);
            let half = this.binary(Primitive::Divide, rank, two);
            let half = this.apply(Primitive::Floor, &[half]);
            let even = this.binary(Primitive::Multiply, two, half);
            let count = this.binary(Primitive::Add, even, two);
            let range = [this.index(0), this.convert(count, Element::Int)];
            let (index, carried) = this.begin_for(&starts);
            let [node, weight] = this.chebyshev_node(index, count);
            let shift = this.each(Primitive::Multiply, &[node, lift]);
            let shifted = this.each(Primitive::Add, &[a, shift]);
            let cofactors = this.factors(Linear::Cofactors, shifted)[0];
            let change = this.regular_cofactors_change(shifted, cofactors, direction);
            let term = this.each(Primitive::Multiply, &[weight, change]);
            let next = vec![this.each(Primitive::Add, &[carried[0], term])];
            this.end_for(range, &starts, (index, carried), next)[0]
        };
        self.branch(is_regular, |this| this.regular_cofactors_change(a, cofactors, direction), interpolated)
    }

    fn regular_cofactors_change(&mut self, a: Value, cofactors: Value, direction: Value) -> Value {
        let relative = self.apply(Linear::Solve, &[a, direction]);
        let (diagonal, turned) = (self.apply(Arrange::Diagonal, &[relative]), self.transposed(relative));
        let trace = self.sum(diagonal, None);
        let terms = [self.each(Primitive::Multiply, &[trace, cofactors]), self.product(cofactors, turned)];
        self.each(Primitive::Subtract, &terms)
    }

    /// One of an even `count` of nodes, and its weight in the value at 0.
    fn chebyshev_node(&mut self, index: Value, count: Value) -> [Value; 2] {
        use Primitive::{Add, Cos, Divide, Multiply, Negate, Sin, Tan};
        let (element, right_angle) = (self.ty(count).element, self.number_like(count, FRAC_PI_2));
        let (index, one) = (self.convert(index, element), self.number_like(count, 1.0));
        let twice = self.binary(Add, index, index);
        let odd = self.binary(Add, twice, one);
        let [phase, middle] = [odd, count].map(|quarters| self.binary(Multiply, quarters, right_angle));
        let angle = self.binary(Divide, phase, count);
        let signs = [self.apply(Sin, &[phase]), self.apply(Cos, &[middle])];
        let (sign, slope) = (self.apply(Multiply, &signs), self.apply(Tan, &[angle]));
        let signed = self.binary(Multiply, sign, slope);
        let opposite = self.binary(Divide, signed, count);
        [self.apply(Cos, &[angle]), self.apply(Negate, &[opposite])]
    }

    /// A constant matrix that raises the singular values which are lost or far below the others, and their number.
    /// They are judged with rows and columns scaled alike.
    fn lift(&mut self, a: Value) -> (Value, Value) {
        let (a, shape) = (self.apply(Calculus::StopGradient, &[a]), self.shape(a).clone());
        let rows = self.peaks(a, 1);
        let scaled = self.binary(Primitive::Divide, a, rows);
        let columns = self.peaks(scaled, 0);
        let scaled = self.binary(Primitive::Divide, scaled, columns);
        let [u, spectrum, v] = self.factors(Linear::Svd, scaled)[..] else {
            unreachable!("it has three factors")
        };

        let size = shape.matrix_sizes().0;
        let leading = self.block(spectrum, 0, 0, Shape::of_sizes(&[size - 1]));
        let noise = size as f64 * rank_noise(self.ty(a), size) / WIDEST_GAP;
        let (is_sound, one) =
            (self.compare_with(Comparison::Greater, leading, noise), self.number_like(a, 1.0));
        let sound = self.each(ir::Op::Select, &[is_sound, leading, one]);
        let level = self.apply(Reduce { reduction: Reduction::Minimum, axis: None }, &[sound]);
        let relative = self.each(Primitive::Divide, &[spectrum, level]);
        let is_low = self.compare_with(Comparison::Less, relative, WIDEST_GAP);
        let element = self.ty(a).element;
        let chosen = self.convert(is_low, element);
        let rises = self.each(Primitive::Multiply, &[level, chosen]);
        let (rises, turned) = (self.apply(Arrange::DiagonalMatrix, &[rises]), self.transposed(v));
        let left = self.product(u, rises);
        let lift = self.product(left, turned);
        let lift =
            [columns, rows].into_iter().fold(lift, |lift, it| self.binary(Primitive::Multiply, lift, it));
        (lift, self.sum(chosen, None))
    }
}

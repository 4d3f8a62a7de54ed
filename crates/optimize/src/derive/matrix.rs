//! The forward rules of products, solves and factorizations.
//!
//! They are written with abstract solves and explicit transposes, so that the planner orders them
//! and reuses the factorization that the value made.

use super::existence::epsilon;
use super::writer::{Change, Writer};
use ir::ops::{Arrange, Calculus, Linear, Primitive, Reduce, Reduction};
use ir::{Comparison, Instr, Op, Shape, Value};

const REPEATED_EIGENVALUE: &str = "the eigenvectors of a repeated eigenvalue have no derivative";
const REPEATED_SINGULAR_VALUE: &str =
    "the singular vectors of a repeated or zero singular value have no derivative";

impl Writer {
    pub fn matrix_changes(
        &mut self,
        op: Linear,
        instr: &Instr,
        given: &[Change],
        wanted: &[bool],
    ) -> Vec<Change> {
        let (a, results) = (instr.args[0], &instr.results[..]);
        let change = match (op, given[0]) {
            (Linear::Product(_), _) => self.product_change([a, instr.args[1]], [given[0], given[1]]),
            (Linear::Solve, _) => self.imbalance(results[0], given).map(|imbalance| self.solve(a, imbalance)),
            (Linear::Lstsq, None) => given[1].map(|side| self.apply(op, &[a, side])),
            (_, None) => return vec![None; results.len()],
            (Linear::Lstsq, Some(da)) => self.least_squares_change(instr, da, given),
            (Linear::Inverse, Some(da)) => Some(self.inverse_change(results[0], da)),
            (Linear::Det, Some(da)) => {
                let cofactors = self.factored.pop().expect("`push_varied` wrote the value");
                Some(self.along_gradient(da, cofactors))
            }
            (Linear::Logdet, Some(da)) => {
                // Reading the value keeps its error for a negative determinant, at no cost once `a` is factored.
                let (value, one) = (self.apply(Calculus::StopGradient, results), self.number_like(a, 1.0));
                let is_number = self.apply(Op::Compare(Comparison::Equal), &[value, value]);
                let (factor, inverse) =
                    (self.apply(Op::Select, &[is_number, one, value]), self.apply(Linear::Inverse, &[a]));
                let gradient = self.transposed(inverse);
                let change = self.along_gradient(da, gradient);
                Some(self.binary(Primitive::Multiply, change, factor))
            }
            (Linear::Cofactors, Some(da)) => {
                let second = wanted[0].then(|| self.cofactors_change(a, results[0], da));
                return vec![second, Some(self.along_gradient(da, results[0]))];
            }
            (Linear::Power, Some(da)) if let Some(exponent) = self.whole_constant(instr.args[1]) => {
                self.power_change(a, da, exponent)
            }
            (Linear::Power | Linear::Expm, Some(da)) => Some(self.function_change(instr, a, da)),
            // A factorization is opaque, so the change of the matrix, padded, stands for its change.
            (Linear::Factor(method), Some(da)) => {
                let extra = Shape::of_sizes(&[method.factor_rows(0), self.shape(a).matrix_sizes().1]);
                let padding = self.zero(self.ty(a).with_shape(extra));
                Some(self.apply(Arrange::Concat(0), &[da, padding]))
            }
            (Linear::LowerFactor, Some(padded)) => {
                let da = self.block(padded, 0, 0, self.shape(results[0]).clone());
                Some(self.cholesky_change(results[0], da))
            }
            (Linear::Qr, Some(da)) => return self.qr_changes(results[0], results[1], da),
            (Linear::Eigh, Some(da)) => return self.eigh_changes(results[0], results[1], da, wanted),
            (Linear::Svd, Some(da)) => return self.svd_changes(results, da, wanted),
            _ => unreachable!("only the planner writes {op:?}"),
        };
        vec![change]
    }

    /// Whether the operation is a function of a matrix, whose rule is linear only as a whole.
    pub fn is_matrix_function(&self, instr: &Instr) -> bool {
        instr.op == Linear::Expm.into()
            || instr.op == Linear::Power.into() && self.whole_constant(instr.args[1]).is_none()
    }

    /// The function of `[[A, E], [0, A]]` has the change in its upper right block.
    pub fn function_change(&mut self, instr: &Instr, a: Value, change: Value) -> Value {
        // A large change would cost the exponential squarings, and so digits.
        let (largest, one) = (self.largest_magnitude(change), self.number_like(a, 1.0));
        let scale = self.binary(Primitive::Max, largest, one);
        let (ty, change) = (self.ty(a).clone(), self.binary(Primitive::Divide, change, scale));
        let zeros = self.zero(ty.clone());
        let rows = [[a, change], [zeros, a]].map(|row| self.apply(Arrange::Concat(1), &row));
        let doubled = self.apply(Arrange::Concat(0), &rows);
        let image = self.apply(instr.op.clone(), &[&[doubled], &instr.args[1..]].concat());
        let corner = self.block(image, 1, ty.shape.matrix_sizes().1, ty.shape);
        self.each(Primitive::Multiply, &[scale, corner])
    }

    fn largest_magnitude(&mut self, array: Value) -> Value {
        let constant = self.apply(Calculus::StopGradient, &[array]);
        let magnitudes = self.apply(Primitive::Abs, &[constant]);
        self.apply(Reduce { reduction: Reduction::Maximum, axis: None }, &[magnitudes])
    }

    pub fn solve(&mut self, matrix: Value, side: Value) -> Value {
        self.apply(Linear::Solve, &[matrix, side])
    }

    /// `side * inv(matrix)`.
    pub fn solve_right(&mut self, side: Value, matrix: Value) -> Value {
        let (matrix, side) = (self.transposed(matrix), self.transposed(side));
        let solution = self.solve(matrix, side);
        self.transposed(solution)
    }

    /// `left' * right`.
    pub fn projected(&mut self, left: Value, right: Value) -> Value {
        let turned = self.transposed(left);
        self.product(turned, right)
    }

    pub fn plus(&mut self, a: Value, b: Value) -> Value {
        self.each(Primitive::Add, &[a, b])
    }

    pub fn minus(&mut self, a: Value, b: Value) -> Value {
        self.each(Primitive::Subtract, &[a, b])
    }

    fn product_change(&mut self, [left, right]: [Value; 2], changes: [Change; 2]) -> Change {
        let first = changes[0].map(|change| self.product(change, right));
        let second = changes[1].map(|change| self.product(left, change));
        self.add(first, second)
    }

    /// `dB - dA * X`.
    fn imbalance(&mut self, solution: Value, given: &[Change]) -> Change {
        let moved = given[0].map(|change| self.product(change, solution));
        self.subtract(given[1], moved)
    }

    fn inverse_change(&mut self, inverse: Value, change: Value) -> Value {
        let left = self.product(inverse, change);
        let both = self.product(left, inverse);
        self.each(Primitive::Negate, &[both])
    }

    /// By repeated squaring.
    fn power_change(&mut self, mut base: Value, mut change: Value, exponent: i64) -> Change {
        if exponent < 0 {
            base = self.apply(Linear::Inverse, &[base]);
            change = self.inverse_change(base, change);
        }
        let (mut power, mut total) = (base, Some(change));
        for bit in (0..exponent.unsigned_abs().checked_ilog2()?).rev() {
            (total, power) = (self.product_change([power; 2], [total; 2]), self.product(power, power));
            if exponent.unsigned_abs() >> bit & 1 == 1 {
                total = self.product_change([power, base], [total, Some(change)]);
                power = self.product(power, base);
            }
        }
        total
    }

    pub fn factors(&mut self, op: Linear, matrix: Value) -> Vec<Value> {
        let types = op.result_types(&[self.ty(matrix)]).expect("it is a matrix");
        self.emit(op.into(), &[matrix], &types, Vec::new()).to_vec()
    }

    /// Emits an instruction whose operands have these changes. `det` and `lstsq` keep their factors to themselves,
    /// so they are written in a form that their rules can then read.
    pub fn push_varied(&mut self, instr: Instr, given: &[Change]) {
        match (&instr.op, given) {
            (Op::Linear(Linear::Det), [Some(_)]) => self.factored = vec![self.with_cofactors(instr)],
            (Op::Linear(Linear::Lstsq), [Some(_), _]) => self.least_squares_by_qr(&instr),
            _ => self.push(instr),
        }
    }

    fn least_squares_by_qr(&mut self, instr: &Instr) {
        let (a, side, (rows, columns)) =
            (instr.args[0], instr.args[1], self.shape(instr.args[0]).matrix_sizes());
        let tall = self.transpose_if(rows < columns, a);
        let factors = self.factors(Linear::Qr, tall);
        let (q, r, is_clear) = (factors[0], factors[1], self.is_clearly_regular(factors[1]));
        self.factored = vec![q, r, is_clear];
        let by_factors = |this: &mut Self| {
            if rows < columns {
                let lower = this.transposed(r);
                let coordinates = this.solve(lower, side);
                this.product(q, coordinates)
            } else {
                let coordinates = this.projected(q, side);
                this.solve(r, coordinates)
            }
        };
        let solution = self.branch(is_clear, by_factors, |this| this.apply(Linear::Lstsq, &[a, side]));
        self.define(&instr.results, &[solution]);
    }

    /// Where the rank is not full, the solution jumps.
    fn least_squares_change(&mut self, instr: &Instr, change: Value, given: &[Change]) -> Change {
        let (a, x, (rows, columns)) =
            (instr.args[0], instr.result(), self.shape(instr.args[0]).matrix_sizes());
        let [q, r, is_clear] = self.factored[..] else { unreachable!("`push_varied` wrote the value") };
        let r = self.of_full_rank(r, is_clear, if rows < columns { a } else { r });
        let imbalance = self.imbalance(x, given)?;
        let lower = self.transposed(r);
        Some(if rows < columns {
            let coordinates = self.projected(q, x);
            let multipliers = self.solve(r, coordinates);
            let turn = self.projected(change, multipliers);
            let (direct, inside) = (self.solve(lower, imbalance), self.projected(q, turn));
            let coordinates = self.minus(direct, inside);
            let within = self.product(q, coordinates);
            self.plus(within, turn)
        } else {
            let fitted = self.product(a, x);
            let residual = self.minus(instr.args[1], fitted);
            let turn = self.projected(change, residual);
            let (direct, indirect) = (self.projected(q, imbalance), self.solve(lower, turn));
            let side = self.plus(direct, indirect);
            self.solve(r, side)
        })
    }

    pub fn diagonal_part(&mut self, matrix: Value) -> Value {
        let diagonal = self.apply(Arrange::Diagonal, &[matrix]);
        self.apply(Arrange::DiagonalMatrix, &[diagonal])
    }

    /// What `cholesky` and `eigh` see of a matrix: its lower triangle, mirrored.
    pub fn symmetric(&mut self, matrix: Value) -> Value {
        let (lower, diagonal) = (self.apply(Arrange::Tril, &[matrix]), self.diagonal_part(matrix));
        let below = self.minus(lower, diagonal);
        let above = self.transposed(below);
        self.plus(lower, above)
    }

    fn qr_changes(&mut self, q: Value, r: Value, change: Value) -> Vec<Change> {
        let thin = self.shape(q).matrix_sizes().1;
        let square = self.block(r, 0, 0, Shape::of_sizes(&[thin, thin]));
        let is_clear = self.is_clearly_regular(square);
        let square = self.of_full_rank(square, is_clear, square);
        let leading = self.block(change, 0, 0, self.shape(q).clone());
        let relative = self.solve_right(leading, square);
        let inside = self.projected(q, relative);
        let lower = self.apply(Arrange::Tril, &[inside]);
        let upper = self.transposed(lower);
        let rotation = self.minus(lower, upper);
        let correction = self.minus(rotation, inside);
        let (correction, direct, turned) =
            (self.product(q, correction), self.projected(q, change), self.product(rotation, r));
        let dr = self.minus(direct, turned);
        vec![Some(self.plus(relative, correction)), Some(self.apply(Arrange::Triu, &[dr]))]
    }

    /// The vector along each row of a matrix of this shape, or along each column.
    fn along(&mut self, vector: Value, is_rows: bool, shape: &Shape) -> Value {
        self.spread(vector, Some(usize::from(!is_rows)), shape)
    }

    /// `1 / gaps`, but infinite where a gap is lost in the rounding of the spectrum.
    fn reciprocals(&mut self, gaps: Value, spectrum: Value) -> Value {
        let epsilon = epsilon(self.ty(gaps));
        let noise = self.number_like(gaps, 4.0 * epsilon * self.shape(spectrum).elements() as f64);
        let largest = self.largest_magnitude(spectrum);
        let (noise, sizes) =
            (self.binary(Primitive::Multiply, noise, largest), self.apply(Primitive::Abs, &[gaps]));
        let is_real = self.apply(Op::Compare(Comparison::Greater), &[sizes, noise]);
        let (gaps, one) = (self.only_where(is_real, gaps), self.number_like(gaps, 1.0));
        self.binary(Primitive::Divide, one, gaps)
    }

    /// `1 / (spectrum[j] - spectrum[i])` off the diagonal, and 0 on it.
    fn couplings(&mut self, spectrum: Value, square: &Shape) -> Value {
        let [own, other] = [true, false].map(|is_rows| self.along(spectrum, is_rows, square));
        let gaps = self.minus(own, other);
        let reciprocals = self.reciprocals(gaps, spectrum);
        let identity = self.ty(gaps).clone();
        let identity = self.typed(Arrange::Identity, &[], identity);
        let is_off_diagonal = self.compare_with(Comparison::Equal, identity, 0.0);
        self.only_where(is_off_diagonal, reciprocals)
    }

    /// The change times weights, which is an error where an infinite weight meets anything but 0.
    fn weighed(&mut self, change: Value, weights: Value, message: &'static str) -> Value {
        // One check serves each direction of the transposition.
        let change = self.apply(Calculus::Exists(message), &[change]);
        let product = self.each(Calculus::Weigh, &[change, weights]);
        self.apply(Calculus::Exists(message), &[product])
    }

    fn eigh_changes(&mut self, values: Value, vectors: Value, change: Value, wanted: &[bool]) -> Vec<Change> {
        let change = self.symmetric(change);
        let image = self.product(change, vectors);
        let inside = self.projected(vectors, image);
        let turn = wanted[1].then(|| {
            let couplings = self.couplings(values, &self.shape(vectors).clone());
            let rotation = self.weighed(inside, couplings, REPEATED_EIGENVALUE);
            self.product(vectors, rotation)
        });
        vec![Some(self.apply(Arrange::Diagonal, &[inside])), turn]
    }

    fn svd_changes(&mut self, results: &[Value], change: Value, wanted: &[bool]) -> Vec<Change> {
        let (u, s, v) = (results[0], results[1], results[2]);
        let images = [self.product(change, v), self.projected(change, u)];
        let inside = self.projected(u, images[0]);
        let turned = self.transposed(inside);
        let du = wanted[0].then(|| self.singular_vectors_change(u, s, images[0], inside));
        let dv = wanted[2].then(|| self.singular_vectors_change(v, s, images[1], turned));
        vec![du, Some(self.apply(Arrange::Diagonal, &[inside])), dv]
    }

    /// `image` is the change applied to the other side's vectors, and `inside` its part within these.
    fn singular_vectors_change(&mut self, vectors: Value, s: Value, image: Value, inside: Value) -> Value {
        let (square, shape) = (self.shape(inside).clone(), self.shape(vectors).clone());
        let [own, other] = [true, false].map(|is_rows| self.along(s, is_rows, &square));
        let (scaled, sums, couplings) = (
            self.each(Primitive::Multiply, &[inside, own]),
            self.plus(own, other),
            self.couplings(s, &square),
        );
        let (mirrored, sums) = (self.transposed(scaled), self.reciprocals(sums, s));
        let (both, weights) = (self.plus(scaled, mirrored), self.each(Calculus::Weigh, &[couplings, sums]));
        let rotation = self.weighed(both, weights, REPEATED_SINGULAR_VALUE);
        let turn = self.product(vectors, rotation);
        if shape.is_square() {
            return turn;
        }
        let (within, reciprocals) = (self.product(vectors, inside), self.reciprocals(s, s));
        let (outside, weights) = (self.minus(image, within), self.along(reciprocals, true, &shape));
        let tilt = self.weighed(outside, weights, REPEATED_SINGULAR_VALUE);
        self.plus(turn, tilt)
    }
}

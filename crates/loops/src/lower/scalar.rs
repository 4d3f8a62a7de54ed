//! One element-wise operation on scalars or vectors, with its checks.

use super::Lowering;
use crate::code::{Stmt, Task, Var, VarKind};
use crate::formula::has_instruction;
use crate::lanes::Varying;
use ir::ops::{EXPANDED_POWERS, Fact, Primitive};
use ir::{Comparison, Element, Instr, Kernel, Layout, Op, Trap, Type};

/// Whether the primitive on reals is about as cheap as a load.
pub(crate) fn is_one_instruction(primitive: Primitive) -> bool {
    use Primitive::*;
    matches!(primitive, Add | Subtract | Multiply | Scale | Negate | Abs | Min | Max | Floor | Ceil | Round)
}

impl Lowering<'_> {
    /// Whether vector instructions can do this operation on reals, given its last operand if that is a scalar.
    pub(super) fn has_vector_form(&self, primitive: Primitive, last: Option<Var>) -> bool {
        match primitive {
            Primitive::Power => {
                last.and_then(|it| self.out.value(it)).is_some_and(|it| EXPANDED_POWERS.contains(&it))
            }
            _ => has_instruction(primitive),
        }
    }

    /// `element` is that of the result.
    pub(super) fn compute(&mut self, op: &Op, args: &[Var], element: Element) -> Var {
        self.compute_checking(op, args, element, true)
    }

    pub(super) fn is_infallible(&self, instr: &Instr) -> bool {
        self.function.values.is_infallible(instr.id)
    }

    pub(super) fn compute_checking(&mut self, op: &Op, args: &[Var], element: Element, checks: bool) -> Var {
        let can_fail = |primitive: Primitive| primitive.definition().int.is_some_and(|rule| rule.can_fail());
        if let Some(folded) = self.folded(op, args, element) {
            return folded;
        }
        let (a, b) = (args[0], args[args.len() - 1]);
        match *op {
            Op::Map(primitive) if element.is_real() => {
                if checks {
                    self.check_domain(primitive, a);
                }
                self.real_primitive(primitive, a, b)
            }
            Op::Map(primitive) if !checks && !can_fail(primitive.wrapping()) => {
                self.out.map(primitive.wrapping(), a, b)
            }
            Op::Map(primitive) if can_fail(primitive) => {
                let (result, site) =
                    (self.out.var(element, 1, VarKind::Fixed), self.site(Task::Integer(primitive, element)));
                self.out.push(Stmt::Checked { result, primitive, args: [a, b], site });
                result
            }
            Op::Map(primitive) => self.out.map(primitive, a, b),
            Op::Compare(comparison) => self.out.compare(comparison, a, b),
            Op::Select if let Some(truth) = self.out.bits(a) => args[1 + usize::from(truth == 0)],
            Op::Select => self.out.select(a, args[1], b),
            _ => {
                if checks && *op == Op::Convert {
                    self.check_fit(a, element);
                }
                self.out.convert(a, element)
            }
        }
    }

    /// The operation in every lane: on vectors where it is about reals and masks, and else a lane at a time.
    pub(super) fn on_lanes(&mut self, op: &Op, args: &[&Varying], element: Element, checks: bool) -> Varying {
        let lanes = args.iter().map(|arg| arg.len() * self.out.data(arg[0]).lanes).max().unwrap_or(1);
        let is_real = |arg: &&Varying| self.out.data(arg[0]).element.is_real();
        let has_vectors = args.iter().any(|arg| self.out.data(arg[0]).lanes > 1);
        let takes_vectors = match op {
            Op::Map(Primitive::BitAnd | Primitive::BitOr | Primitive::BitXor) => has_vectors,
            Op::Convert => element.is_real() && (has_vectors || is_real(&args[0])),
            Op::Compare(_) => is_real(&args[0]),
            _ => element.is_real(),
        };
        if takes_vectors || lanes == 1 {
            let args: Vec<Var> = args.iter().map(|arg| self.out.as_vector(arg)).collect();
            return [self.compute_checking(op, &args, element, checks)].into_iter().collect();
        }
        let args: Vec<Vec<Var>> = args.iter().map(|arg| self.out.as_scalars(arg, lanes)).collect();
        let operands = (0..lanes).map(|lane| args.iter().map(|arg| arg[lane]).collect::<Vec<_>>());
        operands.map(|operands| self.compute_checking(op, &operands, element, checks)).collect()
    }

    pub(super) fn arithmetic(&mut self, primitive: Primitive, a: Var, b: Var) -> Var {
        self.compute(&Op::Map(primitive), &[a, b][..primitive.definition().arity], self.out.data(a).element)
    }

    pub(super) fn compare_with(&mut self, comparison: Comparison, var: Var, number: f64) -> Var {
        let number = self.out.number(self.out.data(var).element, number);
        self.compute(&Op::Compare(comparison), &[var, number], Element::Bool)
    }

    fn folded(&mut self, op: &Op, args: &[Var], element: Element) -> Option<Var> {
        args.iter().try_for_each(|&arg| self.out.bits(arg).map(drop))?;
        let elements = args.iter().map(|&arg| self.out.data(arg).element);
        let operands =
            args.iter().zip(elements.clone()).map(|(&arg, element)| self.as_array(&[arg], element, &[]));
        let (mut operands, ty) = (operands.collect::<Option<Vec<_>>>()?, Type::scalar(element));
        let layouts = elements.map(|element| Layout::of(&Type::scalar(element))).collect();
        let results = Kernel { op: op.clone(), operands: layouts, results: vec![Layout::of(&ty)] }
            .call(&mut operands)
            .ok()?;
        let super::Held::Cells(cells) = self.constant(&results[0], &ty) else { return None };
        Some(cells[0])
    }

    fn real_primitive(&mut self, primitive: Primitive, a: Var, b: Var) -> Var {
        let out = &mut self.out;
        match (primitive, out.value(a), out.value(b)) {
            (Primitive::Multiply | Primitive::Scale, Some(1.0), _) => b,
            (Primitive::Multiply | Primitive::Scale | Primitive::Divide | Primitive::Power, _, Some(1.0)) => {
                a
            }
            // The reciprocal of a power of two is exact, and so the quotient is the same.
            (Primitive::Divide, _, Some(divisor))
                if divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs()) =>
            {
                let reciprocal = out.number(out.data(a).element, 1.0 / divisor);
                out.map(Primitive::Multiply, a, reciprocal)
            }
            // Against a constant, NaNs and signed zeros come right with one comparison.
            (Primitive::Min | Primitive::Max, _, Some(bound))
                if out.data(a).lanes > 1 && (bound.abs() > 0.0 || bound.to_bits() == 0) =>
            {
                let comparison =
                    if primitive == Primitive::Max { Comparison::LessOrEqual } else { Comparison::Greater };
                let is_past = out.compare(comparison, a, b);
                out.select(is_past, b, a)
            }
            (Primitive::Power, _, Some(-1.0)) => {
                let one = out.number(out.data(a).element, 1.0);
                out.map(Primitive::Divide, one, a)
            }
            (Primitive::Power, _, Some(exponent)) if EXPANDED_POWERS.contains(&exponent) => {
                let square = out.map(Primitive::Multiply, a, a);
                match exponent {
                    2.0 => square,
                    3.0 => out.map(Primitive::Multiply, square, a),
                    _ => out.map(Primitive::Multiply, square, square),
                }
            }
            _ => out.real(primitive, a, b),
        }
    }

    pub(super) fn check_domain(&mut self, primitive: Primitive, argument: Var) {
        let Some(lowest) = primitive.definition().lowest_argument else { return };
        let (is_outside, data) =
            (self.compare_with(Comparison::Less, argument, lowest), self.out.data(argument));
        if data.lanes == 1 {
            return self.fail_if(is_outside, primitive.domain_trap(), &[argument]);
        }
        let any = self.out.any(is_outside);
        self.out.open(true);
        self.out.split(argument).into_iter().for_each(|lane| self.check_domain(primitive, lane));
        self.out.close_when(any, true);
    }

    fn check_fit(&mut self, var: Var, element: Element) {
        let from = self.out.data(var).element;
        let Some(room) = element.integer().filter(|_| !element.holds_all(from)) else { return };
        let [above, below] = match from.integer() {
            Some(own) => {
                let ends = [room.least().max(own.least()), room.greatest().min(own.greatest())];
                let [least, greatest] = ends.map(|end| self.out.constant(from, end as u64));
                [[least, var], [var, greatest]]
                    .map(|pair| self.compute(&Op::Compare(Comparison::LessOrEqual), &pair, Element::Bool))
            }
            // Every real holds both ends exactly, since each is 0 or a power of two.
            None => {
                let ceiling = self.arithmetic(Primitive::Ceil, var, var);
                let above = self.compare_with(Comparison::GreaterOrEqual, ceiling, room.least() as f64);
                [above, self.compare_with(Comparison::Less, var, (room.greatest() + 1) as f64)]
            }
        };
        let fits = self.arithmetic(Primitive::BitAnd, above, below);
        self.fail_unless(fits, Trap::Misfit(element), &[var]);
    }

    pub(super) fn fail_if(&mut self, condition: Var, trap: Trap, numbers: &[Var]) {
        let site = self.site(Task::Trap(trap));
        self.out.when(condition, true, |out| out.push(Stmt::Fail(site, numbers.to_vec())));
    }

    pub(super) fn fail_unless(&mut self, condition: Var, trap: Trap, numbers: &[Var]) {
        if self.out.bits(condition) != Some(1) {
            let site = self.site(Task::Trap(trap));
            let sides = [Vec::new(), vec![Stmt::Fail(site, numbers.to_vec())]];
            let sides = sides.map(|side| self.out.routine.blocks.push(side));
            self.out.push(Stmt::If { condition, sides, is_rare: false });
        }
    }

    pub(super) fn check(&mut self, trap: &Trap, instr: &Instr) {
        let vars: Vec<Var> = instr.args.iter().map(|&arg| self.scalar(arg)).collect();
        self.fail_unless(vars[0], trap.clone(), &vars[1..]);
    }

    /// In a loop, a small value gets a quick test, and the kernel judges only what fails it.
    pub(super) fn require(&mut self, fact: Fact, instr: &Instr) {
        let (value, ty) = (instr.args[0], self.ty(instr.args[0]));
        if self.repeats == 0
            || !crate::survey::is_small(ty)
            || matches!(fact, Fact::Orthogonal | Fact::Resolution | Fact::Inferred)
        {
            return self.kernel(instr);
        }
        let (cells, columns) = (self.cells(value), ty.shape.matrix_sizes().1);
        let (mut holds, zero) = (self.out.constant(Element::Bool, 1), self.out.number(ty.element, 0.0));
        for (position, &cell) in cells.iter().enumerate() {
            let (row, column) = (position / columns, position % columns);
            let tests = match fact {
                Fact::Range | Fact::Bounds => {
                    let (cell, [low, high]) =
                        (self.out.convert(cell, Element::F64), [1, 2].map(|at| self.scalar(instr.args[at])));
                    vec![(Comparison::LessOrEqual, low, cell), (Comparison::LessOrEqual, cell, high)]
                }
                Fact::Whole if ty.element.is_real() => {
                    let floor = self.arithmetic(Primitive::Floor, cell, cell);
                    vec![(Comparison::Equal, self.arithmetic(Primitive::Subtract, cell, floor), zero)]
                }
                Fact::Symmetric | Fact::Spd if column < row => {
                    vec![(Comparison::Equal, cell, cells[column * columns + row])]
                }
                Fact::Lower | Fact::Diagonal if column > row => vec![(Comparison::Equal, cell, zero)],
                Fact::Upper | Fact::Diagonal if column < row => vec![(Comparison::Equal, cell, zero)],
                _ => Vec::new(),
            };
            for (comparison, a, b) in tests {
                let passes = self.compute(&Op::Compare(comparison), &[a, b], Element::Bool);
                holds = self.arithmetic(Primitive::BitAnd, holds, passes);
            }
        }
        let is_doubtful = self.compare_with(Comparison::Equal, holds, 0.0);
        self.rarely(is_doubtful, instr, |_| {});
    }

    /// Runs the instruction's kernel, and then `finish`, if the condition holds. The usual path stores nothing.
    pub(super) fn rarely(&mut self, condition: Var, instr: &Instr, finish: impl FnOnce(&mut Self)) {
        self.out.open(true);
        let sources: Vec<_> = instr.args.iter().map(|&arg| self.survey.source(arg)).collect();
        let slots: Vec<_> = sources.iter().map(|&source| self.held[source].clone()).collect();
        sources.iter().for_each(|&source| self.held[source].depth = self.out.depth());
        self.kernel(instr);
        finish(self);
        sources.into_iter().zip(slots).for_each(|(source, slot)| self.held[source] = slot);
        self.out.close_when(condition, true);
    }
}

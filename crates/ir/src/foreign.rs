//! IR that the compiler did not write: from assembly, bytecode, clauses or a user's pass.
//!
//! The ordinary verifier takes the shape of an instruction on trust, and this takes nothing.
//! What cannot be checked ahead, the types in a closure or on a tape, is checked in the run.

use crate::ops::*;
use crate::spelling::{Operation, Outcome, refusal, require_modest};
use crate::{Builder, Comparison, Element, ExitKind, Function, Instr, Piece, Program, Region, Shape, Style};
use crate::{Trap, Type, Value};
use runtime::linalg::{Method, Step};
use std::sync::Arc;

/// How many operands the operation takes, if that follows from it.
pub fn operand_count(op: &Op) -> Option<usize> {
    let indices = |list: &[Subscript]| list.iter().filter(|&&it| it != Subscript::All).count();
    Some(match op {
        Op::Map(primitive) => primitive.definition().arity,
        Op::Constant(_) | Op::Size(_) | Op::Input(_) | Op::Tape(Tape::Empty) | Op::Recording | Op::Build => 0,
        Op::Arrange(Arrange::Zeros | Arrange::Ones | Arrange::Identity) => 0,
        Op::Arrange(Arrange::Pack | Arrange::Concat(_)) | Op::Tape(Tape::Push) | Op::Assume(_) => {
            return None;
        }
        Op::Call(_) | Op::Closure(_) | Op::CallClosure | Op::Check(_) | Op::Require(..) => return None,
        Op::For | Op::Loop => return None,
        Op::Calculus(op) if op.is_derivative() => return None,
        Op::Print(format) => format.0.iter().filter(|piece| matches!(piece, Piece::Value(..))).count(),
        Op::Index(Indexing::Read(list)) => 1 + indices(list),
        Op::Index(Indexing::Update(list)) => 2 + indices(list),
        Op::Linear(Linear::Product(it)) => 2 + usize::from(it.weighted) + usize::from(it.addend().is_some()),
        Op::Select | Op::Index(Indexing::Scatter(_) | Indexing::ScatterAdd(_)) => 3,
        Op::Compare(_) | Op::Arrange(Arrange::AddDiagonal) | Op::Index(_) | Op::Memory(Memory::Store) => 2,
        Op::Linear(
            Linear::Exact(_) | Linear::Solve | Linear::Power | Linear::Substitute(_) | Linear::Lstsq,
        ) => 2,
        _ => 1,
    })
}

/// The types of the results, if they follow from the operation and its operands.
pub fn inferred(op: &Op, args: &[&Type], program: &Program) -> Option<Vec<Type>> {
    match op {
        Op::Linear(op) => op.result_types(args),
        Op::Input(position) => Some(vec![program.inputs[*position].ty.clone()]),
        Op::Call(id) => Some(program.functions[*id].results.clone()),
        Op::Closure(_) => Some(vec![Type::scalar(Element::Closure)]),
        Op::Print(_) | Op::Check(_) | Op::Require(..) | Op::Memory(Memory::Store) => Some(Vec::new()),
        Op::Index(Indexing::Read(list)) if !list.contains(&Subscript::Slice) => {
            let base = args.first()?;
            let kept = base.shape.dims.iter().zip(list).filter(|(_, it)| **it == Subscript::All);
            Some(vec![base.with_shape(Shape::new(kept.map(|(dim, _)| dim.clone())))])
        }
        _ => op.result_type(args).map(|ty| vec![ty]),
    }
}

impl Builder {
    /// Emits what a loader has read, for [`verify`] to judge.
    pub fn foreign(
        &mut self,
        operation: Operation,
        args: &[Value],
        results: &[Type],
        regions: Vec<Region>,
    ) -> Result<Vec<Value>, String> {
        let (Operation { mut op, converts }, mut args) = (operation, args.to_vec());
        results.iter().try_for_each(|ty| require_modest(&ty.shape.dims))?;
        if let (true, [result]) = (converts, results) {
            args.iter_mut().for_each(|arg| *arg = self.convert(*arg, result.element));
        }
        if let Op::Print(format) = &mut op {
            let pieces = Arc::make_mut(format).0.iter_mut();
            let types =
                pieces.filter_map(|piece| if let Piece::Value(ty, _) = piece { Some(ty) } else { None });
            types.zip(&args).for_each(|(ty, &arg)| *ty = self.ty(arg).clone());
        }
        Ok(self.emit(op, &args, results, regions).to_vec())
    }
}

/// Must pass both before and after sizes are bound.
pub fn verify(program: &Program) -> Outcome<()> {
    let derives = program.contains(|instr| matches!(instr.op, Op::Calculus(op) if op.is_derivative()));
    if let Some(input) =
        program.inputs.iter().find(|it| !it.ty.element.is_real() && !it.ty.element.is_integer())
    {
        return Err(refusal(input.span, format!("an input cannot be a {}", input.ty)));
    }
    for (output, ty) in program.outputs.iter().zip(&program.main().results) {
        if ty.element == Element::Tape {
            return Err(refusal(output.span, "an output cannot be a tape"));
        }
    }
    for (id, function) in &program.functions {
        let (judge, region) =
            (Judge { program, function, is_main: id == Program::MAIN, derives }, &function.region);
        let span = region.body.first().map(|instr| instr.span).unwrap_or_default();
        if region.exit.kind != ExitKind::Return || (judge.is_main && !region.params.is_empty()) {
            return Err(refusal(
                span,
                "a function ends by returning, and the program itself has no parameters",
            ));
        }
        judge.region(region, false)?;
    }
    crate::verify(program)
}

struct Judge<'a> {
    program: &'a Program,
    function: &'a Function,
    is_main: bool,
    derives: bool,
}

fn is_opaque(ty: &Type) -> bool {
    !ty.element.is_number()
}

impl Judge<'_> {
    fn types(&self, values: &[Value]) -> Vec<&Type> {
        values.iter().map(|&value| &self.function.values[value]).collect()
    }

    /// A formula may run in any order, or on several threads.
    fn region(&self, region: &Region, is_formula: bool) -> Outcome<()> {
        for instr in &region.body {
            let (args, results) = (self.types(&instr.args), self.types(&instr.results));
            let is_sound = operand_count(&instr.op).is_none_or(|count| count == args.len())
                && args.iter().chain(&results).all(|ty| ty.is_scalar() || !is_opaque(ty))
                && !(is_formula && matches!(instr.op, Op::Memory(_)))
                && self.regions_fit(instr, &results)
                && self.operands_fit(&instr.op, &args, &results);
            if !is_sound {
                let list =
                    |types: &[&Type]| types.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
                let (name, args, results) = (instr.op.name(), list(&args), list(&results));
                return Err(refusal(
                    instr.span,
                    format!("type mismatch: {name} cannot take ({args}) and give ({results}) here"),
                ));
            }
            if self.derives && is_planned(&instr.op) {
                let message = format!("a program with derivatives cannot have {}", instr.op.name());
                return Err(refusal(instr.span, message));
            }
            let is_formula = is_formula || matches!(instr.op, Op::Build | Op::Calculus(_));
            instr.regions.iter().try_for_each(|region| self.region(region, is_formula))?;
        }
        Ok(())
    }

    fn regions_fit(&self, instr: &Instr, results: &[&Type]) -> bool {
        let is_closed = |region: &Region| region.exit.kind == ExitKind::Yield && !instr.escapes(0);
        match (&instr.op, &instr.regions[..]) {
            (Op::If, [then, otherwise]) => then.params.is_empty() && otherwise.params.is_empty(),
            (Op::For | Op::Loop, [body]) => body.exit.kind != ExitKind::Yield,
            (Op::Recording, [body]) => is_closed(body) && body.params.is_empty(),
            (Op::Build, [body]) => {
                let (count, ([result], [part])) =
                    (body.params.len(), (results, &self.types(&body.exit.values)[..]))
                else {
                    return false;
                };
                let rest = result.shape.dims.get(count..).map(|dims| Shape::new(dims.iter().cloned()));
                is_closed(body)
                    && count > 0
                    && self.types(&body.params).iter().all(|&index| *index == Type::scalar(Element::Int))
                    && part.element == result.element
                    && rest.is_some_and(|rest| rest.may_equal(&Shape::new(part.shape.dims.iter().cloned())))
            }
            (Op::Calculus(op), [body]) if op.is_derivative() => is_closed(body),
            (Op::Input(_), [default]) => {
                let is_like =
                    |ty: &Type, it: &Type| (ty.element, ty.shape.rank()) == (it.element, it.shape.rank());
                let fits = matches!((results, &self.types(&default.exit.values)[..]), ([ty], [it]) if is_like(ty, it));
                fits && is_closed(default) && default.params.is_empty()
            }
            (Op::Calculus(op), _) if op.is_derivative() => false,
            (Op::If | Op::For | Op::Loop | Op::Recording | Op::Build, _) => false,
            (_, regions) => regions.is_empty(),
        }
    }

    fn operands_fit(&self, op: &Op, args: &[&Type], results: &[&Type]) -> bool {
        let all = |test: fn(&Type) -> bool| args.iter().chain(results).all(|ty| test(ty));
        let arithmetic = |ty: &Type| ty.element.is_real() || ty.element.is_integer();
        match op {
            Op::Input(at) => {
                self.is_main && matches!(results, [ty] if ty.may_equal(&self.program.inputs[*at].ty))
            }
            Op::Call(id) => *id != Program::MAIN,
            // The records of a tape end with their recording, which a closure could outlive.
            Op::Closure(id) => {
                *id != Program::MAIN
                    && results == [&Type::scalar(Element::Closure)]
                    && args.iter().all(|arg| arg.element != Element::Tape)
            }
            Op::Size(_) | Op::Copy | Op::Default => true,
            Op::Assume(fact) => {
                let has_bounds =
                    matches!(fact, Fact::Range | Fact::Bounds | Fact::Resolution) || args.len() == 1;
                all(arithmetic) && has_bounds && fact.accepts(args)
            }
            Op::Map(Primitive::BitAnd | Primitive::BitOr | Primitive::BitXor) => all(|ty| !is_opaque(ty)),
            Op::Map(Primitive::Wrap63) => all(|ty| ty.element == Element::Int),
            Op::Map(Primitive::Scale) => all(arithmetic) && args[0].is_scalar(),
            Op::Compare(comparison) if args[0].element == Element::String => {
                matches!(comparison, Comparison::Equal | Comparison::NotEqual)
            }
            Op::Compare(_) | Op::Bound(_) => all(|ty| !is_opaque(ty)),
            Op::Convert => !is_opaque(args[0]) && results.iter().all(|ty| arithmetic(ty)),
            Op::Reduce(Reduce { reduction: Reduction::WrappingSum | Reduction::WrappingProd, .. })
            | Op::Order(Ordering::WrappingCumsum, _) => all(|ty| ty.element.is_integer()),
            Op::Map(_) | Op::Order(..) | Op::Require(..) => all(arithmetic),
            Op::Reduce(_) => all(arithmetic) && !args[0].is_scalar(),
            Op::Arrange(Arrange::Zeros) => true,
            Op::Arrange(Arrange::AddDiagonal | Arrange::Mirror) => {
                all(|ty| ty.element.is_real()) && args[0].shape.is_square()
            }
            Op::Arrange(Arrange::Concat(_)) => {
                args.iter().all(|arg| arg.shape.rank() == args[0].shape.rank())
            }
            Op::Index(Indexing::ScatterAdd(_)) => args[0].element.is_real() && args[1].shape.rank() == 1,
            Op::Index(Indexing::Gather(_) | Indexing::Scatter(_)) => args[1].shape.rank() == 1,
            Op::Index(Indexing::Read(list) | Indexing::Update(list)) => {
                let count = list.iter().filter(|&&it| it != Subscript::All).count();
                !list.is_empty() && args[1..=count].iter().all(|index| index.is_scalar())
            }
            Op::Arrange(_) => all(|ty| !is_opaque(ty)),
            Op::Random(Random::Permutation) => {
                matches!(results, [ty] if ty.element == Element::Int && ty.shape.rank() == 1)
            }
            Op::Linear(linear) => args.iter().all(|arg| arg.shape.rank() <= 2) && linear_fits(*linear, args),
            Op::Check(trap) => {
                let quoted = match trap {
                    Trap::Index | Trap::Singular | Trap::NotPositiveDefinite => 2,
                    Trap::Negative(_) | Trap::NotPositive | Trap::NegativeCount => 1,
                    _ => 0,
                };
                args.len() > quoted && all(|ty| ty.is_scalar() && !is_opaque(ty))
            }
            Op::Print(format) => format.0.iter().all(|piece| match piece {
                Piece::Value(ty, Style::Byte) => ty.is_scalar() && ty.element.is_integer(),
                Piece::Value(ty, _) => ty.element != Element::Tape,
                Piece::Text(_) => true,
            }),
            _ => true,
        }
    }
}

fn linear_fits(op: Linear, args: &[&Type]) -> bool {
    let holds_factors = |method: Method| {
        matches!(&args[0].shape.dims[..], [rows, columns]
            if rows.may_equal(&(columns + &(method.factor_rows(0) as i64).into())))
    };
    op.factors_read().is_none_or(holds_factors)
        && match op {
            Linear::Product(product) => {
                let left = args[0].shape.transposed_if(product.transposed[0]);
                let inner = left.sides().1.cloned().unwrap_or(crate::Dim::ONE);
                !product.weighted || args[2].shape.count().may_equal(&inner)
            }
            Linear::Substitute(Substitution { method, step: Step::Forward | Step::Backward, .. }) => {
                matches!(method, Method::Cholesky | Method::Symmetric)
            }
            Linear::Power => args[1].is_scalar(),
            _ => true,
        }
}

/// Whether only code that is past its derivatives has the operation.
fn is_planned(op: &Op) -> bool {
    match op {
        Op::Linear(Linear::Product(_)) => !op.is_plain_product(),
        Op::Linear(Linear::Factor(method)) => *method != Method::Cholesky,
        Op::Linear(linear) => *linear != Linear::LowerFactor && linear.factors_read().is_some(),
        Op::Arrange(Arrange::AddDiagonal | Arrange::Mirror) => true,
        _ => matches!(op, Op::Tape(_) | Op::Memory(_) | Op::Recording),
    }
}

/// Puts the number of its types on top of each record of a tape, and checks it at each pop. Needs bound sizes.
pub fn guard_tapes(program: &mut Program) {
    let mut numbers = rustc_hash::FxHashMap::<Vec<Type>, i64>::default();
    for function in program.functions.values_mut() {
        let mut builder = Builder::new(std::mem::take(&mut function.values));
        builder.rewrite(&mut function.region, &mut |builder, mut instr| {
            if let Op::Tape(op @ (Tape::Push | Tape::Pop)) = instr.op {
                let record = if op == Tape::Push { &instr.args[1..] } else { &instr.results[1..] };
                let next = numbers.len() as i64 + 1;
                let number = builder.int(*numbers.entry(builder.types(record)).or_insert(next));
                guard(builder, &mut instr, op, number);
            }
            builder.push(instr);
        });
        function.values = builder.values;
    }
}

fn guard(builder: &mut Builder, instr: &mut Instr, op: Tape, number: Value) {
    if op == Tape::Push {
        return instr.args = [builder.apply(op, &instr.args), number][..].into();
    }
    let popped =
        builder.emit(op.into(), &instr.args, &[Element::Tape, Element::Int].map(Type::scalar), Vec::new());
    let is_same = builder.apply(Op::Compare(Comparison::Equal), &[popped[1], number]);
    let is_empty = builder.compare_with(Comparison::Equal, popped[1], 0.0);
    let fits = builder.binary(Primitive::BitOr, is_same, is_empty);
    builder
        .effect(Op::Check(Trap::Message("the newest record of this tape has other types".into())), &[fits]);
    instr.args[0] = popped[0];
}

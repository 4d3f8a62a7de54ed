//! Walks the IR. Integers and reals alike are held as [`Wide`].

use crate::arrays::{self, Operand};
use crate::noise::{Errors, Noise};
use crate::{Stop, Wide, elementwise, linear};
use cranelift_entity::SecondaryMap;
use ir::ops::{Tape, holds};
use ir::{ExitKind, FunctionId, Instr, Kernel, Layout, Op, Program, Region, Value, Values};
use runtime::Array;
use std::rc::Rc;

/// The outputs of a program at bound sizes, which no pass has optimized. It neither prints nor checks facts.
/// With a seed, every operation errs at random by about as much as rounding could make it.
pub fn evaluate(program: &Program, inputs: &[&Array], seed: Option<u64>) -> Result<Vec<Vec<Wide>>, Stop> {
    let outputs =
        Interpreter { program, inputs, errors: seed.map(Errors::new) }.call(Program::MAIN, Vec::new())?;
    Ok(outputs.iter().map(|output| output.numbers().to_vec()).collect())
}

impl Wide {
    /// An array's elements, exactly.
    pub fn elements(array: &Array) -> Vec<Wide> {
        use runtime::Storage::{F32, F64, U64};
        let element = |at| match array.storage() {
            F64 | F32 => array.number(at).into(),
            U64 => Wide::of_integer((array.word(at) as u64).into()),
            _ => Wide::of_integer(array.word(at).into()),
        };
        (0..array.len()).map(element).collect()
    }
}

#[derive(Clone, Default)]
enum Datum {
    Numbers(Rc<[Wide]>),
    Closure(FunctionId, Rc<[Datum]>),
    /// The rest of a tape, then its newest record.
    Tape(Rc<[Datum]>),
    /// An empty tape, or no value yet.
    #[default]
    Empty,
}

impl Datum {
    fn numbers(&self) -> &[Wide] {
        let Datum::Numbers(numbers) = self else { unreachable!("the IR is verified") };
        numbers
    }

    fn is_true(&self) -> bool {
        self.numbers()[0] != Wide::ZERO
    }
}

impl From<Vec<Wide>> for Datum {
    fn from(numbers: Vec<Wide>) -> Datum {
        Datum::Numbers(numbers.into())
    }
}

fn whole(value: i128) -> Datum {
    vec![Wide::of_integer(value)].into()
}

struct Frame<'a> {
    types: &'a Values,
    data: SecondaryMap<Value, Datum>,
}

impl Frame<'_> {
    fn read(&self, values: &[Value]) -> Vec<Datum> {
        values.iter().map(|&value| self.data[value].clone()).collect()
    }

    fn write(&mut self, values: &[Value], data: Vec<Datum>) {
        values.iter().zip(data).for_each(|(&value, datum)| self.data[value] = datum);
    }
}

/// How a region ends. An instruction that control leaves in the usual way yields its results.
type Ending = Result<(ExitKind, Vec<Datum>), Stop>;

struct Interpreter<'a> {
    program: &'a Program,
    inputs: &'a [&'a Array],
    errors: Option<Errors>,
}

impl Interpreter<'_> {
    fn call(&mut self, function: FunctionId, args: Vec<Datum>) -> Result<Vec<Datum>, Stop> {
        let function = &self.program.functions[function];
        let mut frame = Frame { types: &function.values, data: SecondaryMap::new() };
        Ok(self.region(&function.region, args, &mut frame)?.1)
    }

    fn region(&mut self, region: &Region, args: Vec<Datum>, frame: &mut Frame) -> Ending {
        frame.write(&region.params, args);
        for instr in &region.body {
            match self.instr(instr, frame)? {
                (ExitKind::Yield, results) => frame.write(&instr.results, results),
                escape => return Ok(escape),
            }
        }
        Ok((region.exit.kind, frame.read(&region.exit.values)))
    }

    /// Runs a loop's body once for each of `passes`, which holds what it takes before the carried values.
    fn repeat(
        &mut self,
        body: &Region,
        passes: impl Iterator<Item = Option<Datum>>,
        mut carried: Vec<Datum>,
        frame: &mut Frame,
    ) -> Ending {
        for index in passes {
            carried = match self.region(body, index.into_iter().chain(carried).collect(), frame)? {
                (ExitKind::Continue(0) | ExitKind::Yield, next) => next,
                (ExitKind::Break(0), results) => return Ok((ExitKind::Yield, results)),
                (ExitKind::Break(loops), values) => return Ok((ExitKind::Break(loops - 1), values)),
                (ExitKind::Continue(loops), values) => return Ok((ExitKind::Continue(loops - 1), values)),
                returned => return Ok(returned),
            };
        }
        Ok((ExitKind::Yield, carried))
    }

    fn instr(&mut self, instr: &Instr, frame: &mut Frame) -> Ending {
        let (mut args, regions) = (frame.read(&instr.args), &instr.regions);
        let results = match &instr.op {
            Op::If => return self.region(&regions[usize::from(!args[0].is_true())], Vec::new(), frame),
            Op::Recording => return self.region(&regions[0], Vec::new(), frame),
            Op::Loop => return self.repeat(&regions[0], std::iter::repeat(None), args, frame),
            Op::For => {
                let indices = args[0].numbers()[0].integer()..args[1].numbers()[0].integer();
                return self.repeat(&regions[0], indices.map(|it| Some(whole(it))), args.split_off(2), frame);
            }
            Op::Build => vec![self.build(instr, frame)?],
            Op::Call(function) => self.call(*function, args)?,
            Op::Closure(function) => vec![Datum::Closure(*function, args.into())],
            Op::CallClosure => {
                let Datum::Closure(function, captured) = &args[0] else { unreachable!("the IR is verified") };
                self.call(*function, [captured, &args[1..]].concat())?
            }
            Op::Tape(Tape::Empty) => vec![Datum::Empty],
            Op::Tape(Tape::Push) => vec![Datum::Tape(args.into())],
            Op::Tape(Tape::Pop) => match &args[0] {
                Datum::Tape(record) => record.to_vec(),
                _ => instr.results.iter().map(|&result| zero(&frame.types[result])).collect(),
            },
            Op::Constant(array) => vec![Wide::elements(array).into()],
            Op::Input(position) => vec![Wide::elements(self.inputs[*position]).into()],
            Op::Size(dim) => vec![whole(dim.known().expect("sizes are bound").into())],
            Op::Check(_) if !args[0].is_true() => return Err("a check fails"),
            Op::Check(_) | Op::Print(_) | Op::Require(..) => Vec::new(),
            Op::Random(_) => {
                let seed = Array::scalar(args[0].numbers()[0].integer() as i64);
                let drawn = Kernel::new(instr, frame.types).call(&mut [seed]).map_err(|_| "no memory")?;
                vec![Wide::elements(&drawn[0]).into()]
            }
            Op::Select
                if frame.types[instr.args[0]].is_scalar()
                    && !frame.types[instr.result()].element.is_number() =>
            {
                vec![args[if args[0].is_true() { 1 } else { 2 }].clone()]
            }
            op if op.is_alias() => args,
            _ => self.compute(instr, &args, frame.types)?,
        };
        Ok((ExitKind::Yield, results))
    }

    fn build(&mut self, instr: &Instr, frame: &mut Frame) -> Result<Datum, Stop> {
        let (formula, mut numbers) = (&instr.regions[0], Vec::new());
        let dims = &frame.types[instr.result()].shape.sizes()[..formula.params.len()];
        for position in 0..dims.iter().product() {
            let index = |axis: usize| position / dims[axis + 1..].iter().product::<usize>() % dims[axis];
            let indices = (0..dims.len()).map(|axis| whole(index(axis) as i128)).collect();
            numbers.extend(self.region(formula, indices, frame)?.1[0].numbers());
        }
        Ok(numbers.into())
    }

    fn compute(&mut self, instr: &Instr, args: &[Datum], types: &Values) -> Result<Vec<Datum>, Stop> {
        let operand =
            |(&value, datum)| Operand { layout: Layout::of(&types[value]), numbers: Datum::numbers(datum) };
        let args: Vec<Operand> = instr.args.iter().zip(args).map(operand).collect();
        let out = Layout::of(&types[instr.result()]);
        let noise = &mut Noise { errors: self.errors.as_mut(), element: out.element };
        let numbers = match &instr.op {
            Op::Arrange(op) => arrays::arrange(*op, &args, &out, noise),
            Op::Index(op) => arrays::index(op, &args, &out, noise)?,
            Op::Reduce(op) => arrays::reduce(*op, &args[0], noise)?,
            Op::Order(op, axis) => arrays::order(*op, *axis, &args[0], noise)?,
            Op::Linear(op) => {
                return Ok(linear::evaluate(*op, &args, noise)?.into_iter().map(Datum::from).collect());
            }
            op => (0..out.elements()).map(|at| element(op, &args, at, noise)).collect::<Result<_, _>>()?,
        };
        Ok(vec![numbers.into()])
    }
}

fn zero(ty: &ir::Type) -> Datum {
    if ty.element.is_number() { vec![Wide::ZERO; ty.shape.elements()].into() } else { Datum::Empty }
}

/// One element of an element-wise operation's result.
fn element(op: &Op, args: &[Operand], at: usize, noise: &mut Noise) -> Result<Wide, Stop> {
    let [a, b, c] = [0, 1, 2].map(|position| {
        let arg = &args[position.min(args.len() - 1)];
        arg.numbers[if arg.layout.dims.is_empty() { 0 } else { at }]
    });
    match (op, noise.element.integer()) {
        (Op::Map(primitive), _) => elementwise::apply(*primitive, a, b, noise),
        (Op::Compare(comparison), _) => Ok(f64::from(holds(*comparison, a, b)).into()),
        (Op::Select, _) => Ok(if a != Wide::ZERO { b } else { c }),
        (Op::Convert | Op::Wrap, Some(ty)) => elementwise::fitted(a.integer(), ty, *op == Op::Wrap),
        (Op::Convert, None) => Ok(noise.rounded(a)),
        _ => unreachable!("{} is not in bound IR", op.name()),
    }
}

//! The fourth stage: matches data to the declared inputs, and fixes every size.
//!
//! Takes IR with symbolic dimensions, and returns verified IR in which each is a number, no input
//! has a region and every derivative is made. Looks at the shapes, types and layouts of the data,
//! and at no value but an `input const`.

mod limits;
mod sizes;

pub(crate) use limits::check as check_limits;

use crate::error::Origin;
use crate::program::no_such;
use crate::stack::{Deep, with_deep_stack};
use crate::{Data, Error, Inputs, Order, Program};
use ir::ops::Arrange;
use ir::{Builder, Element, Format, Instr, Op, Piece, Region, Shape, Type};
use runtime::Dims;
use sizes::{Cause, Sizes};
use std::fmt;
use std::sync::Arc;
use syntax::{Diagnostic, Phase};

/// The length that [`Program::sketch`] gives to a dimension that nothing binds.
pub const ASSUMED_SIZE: usize = 100;

/// A program at fixed sizes. It displays as three-address code.
pub struct Bound {
    pub(crate) origin: Origin,
    pub(crate) ir: Deep<ir::Program>,
    /// Of a sketch that has derivatives: the IR before they are made.
    pub(crate) underived: Option<Deep<ir::Program>>,
    pub(crate) interface: Interface,
    pub(crate) rules: optimize::Rules,
    assumed: Vec<String>,
}

/// What the data of every run must look like.
#[derive(Clone)]
pub(crate) struct Interface {
    /// One for each of the IR's inputs.
    pub parameters: Vec<Parameter>,
    /// The value of each `input const`.
    pub constants: Vec<(ir::Size, i64)>,
}

#[derive(Clone)]
pub(crate) struct Parameter {
    /// With the declared type, whatever the order.
    pub input: ir::Input,
    pub dims: Dims,
    /// The element that the code reads, and converts to the declared one as it goes.
    pub stored: Element,
    /// `None` where the default stands in.
    pub order: Option<Order>,
}

impl Interface {
    pub fn stored_elements(&self) -> Vec<Element> {
        self.parameters.iter().map(|parameter| parameter.stored).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Run,
    Sketch,
    /// Data may be missing, but every size must be known.
    Export,
}

impl Bound {
    /// The dimensions that were taken to be [`ASSUMED_SIZE`].
    pub fn assumed(&self) -> &[String] {
        &self.assumed
    }

    /// The IR, with every derivative made and nothing optimized.
    pub fn ir(&self) -> &ir::Program {
        &self.ir
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        with_deep_stack(|| self.ir.fmt(f))
    }
}

impl Program {
    /// Every input needs data or a default.
    pub fn bind(&self, inputs: &Inputs) -> Result<Bound, Error> {
        with_deep_stack(|| self.bind_with(inputs, Purpose::Run))
    }

    /// As [`Program::bind`], for looking at the plan: data may be missing, and sizes are then assumed.
    pub fn sketch(&self, inputs: &Inputs) -> Result<Bound, Error> {
        with_deep_stack(|| self.bind_with(inputs, Purpose::Sketch))
    }

    pub(crate) fn bind_with(&self, inputs: &Inputs, purpose: Purpose) -> Result<Bound, Error> {
        let defaults = self.default_shapes();
        let (sizes, assumed) = self.solve_sizes(inputs, &defaults, purpose)?;
        let order_of = |input: &ir::Input, default: &Option<Shape>| match (inputs.get(&input.name), default) {
            _ if purpose == Purpose::Export => Some(Order::RowMajor),
            (Some(data), _) if input.ty.shape.rank() == 2 => Some(data.order()),
            (None, Some(shape)) if sizes.shape(shape) == sizes.shape(&input.ty.shape) => None,
            _ => Some(Order::RowMajor),
        };
        let orders: Vec<_> =
            self.ir.inputs.iter().zip(&defaults).map(|(input, default)| order_of(input, default)).collect();
        let mut ir = self.ir.clone();
        substitute_sizes(&mut ir, &sizes);
        let declared = ir.inputs.clone();
        connect_inputs(&mut ir, &orders);
        let annotated = |error: Box<Diagnostic>| self.origin.error(sizes.annotate(*error));
        limits::check(&ir).map_err(annotated)?;
        if self.extensions.is_foreign {
            ir::foreign::verify(&ir).map_err(annotated)?;
            ir::foreign::guard_tapes(&mut ir);
        }
        optimize::resolve_bounds(&mut ir);
        let underived = (purpose == Purpose::Sketch && optimize::has_derivatives(&ir)).then(|| ir.clone());
        optimize::derive(&mut ir).map_err(|error| self.origin.error(*error))?;
        #[cfg(not(target_family = "wasm"))]
        if !self.extensions.passes.is_empty() {
            optimize::expose(&mut ir, &self.origin.sources);
            for pass in &self.extensions.passes {
                *ir = crate::pass::run(pass, &ir, &self.origin)?;
            }
            ir::foreign::guard_tapes(&mut ir);
        }
        let parameter = |(input, order): (ir::Input, _)| {
            let (dims, declared) = (input.ty.shape.sizes(), input.ty.element);
            // A few numbers cost nothing to convert, and any type should serve for them in a later run.
            let data = inputs.get(&input.name).filter(|_| input.ty.shape.elements() > ir::SMALL_ELEMENTS);
            Parameter {
                dims,
                stored: data
                    .filter(|_| purpose != Purpose::Export)
                    .map_or(declared, |data| data.dtype().read_as(declared)),
                input,
                order,
            }
        };
        let parameters = declared.into_iter().zip(orders).map(parameter).collect();
        let interface = Interface { parameters, constants: sizes.constants() };
        Ok(Bound {
            origin: self.origin.clone(),
            ir,
            underived,
            interface,
            rules: self.extensions.rules.clone(),
            assumed,
        })
    }

    /// The dimensions and consts that these inputs, or defaults, give a positive value.
    pub(crate) fn known_sizes(&self, inputs: &Inputs) -> Result<Vec<(String, i64)>, Error> {
        let (sizes, assumed) = self.solve_sizes(inputs, &self.default_shapes(), Purpose::Sketch)?;
        let known = self.ir.sizes.iter().filter_map(|ir::Size { symbol, .. }| {
            Some((symbol.name.to_string(), sizes.dim(&symbol.clone().into()).known()?))
        });
        Ok(known.filter(|(name, size)| *size > 0 && !assumed.contains(name)).collect())
    }

    /// Whether neither the text nor a default gives some dimension.
    pub(crate) fn needs_assumed_sizes(&self) -> bool {
        let solved = self.solve_sizes(&Inputs::new(), &self.default_shapes(), Purpose::Sketch);
        solved.is_ok_and(|(_, assumed)| !assumed.is_empty())
    }

    /// Finds the errors that the sizes of the text and its defaults cause, whatever the other sizes are.
    pub(crate) fn check_known_sizes(&self) -> Result<(), Error> {
        let mut sizes = Sizes::new(&self.ir.sizes);
        for (input, default) in self.ir.inputs.iter().zip(self.default_shapes()) {
            default.into_iter().for_each(|shape| sizes.require(input, shape, Cause::Default));
        }
        sizes.propagate();
        let mut ir = self.ir.clone();
        substitute_sizes(&mut ir, &sizes);
        limits::check(&ir).map_err(|error| self.origin.error(sizes.annotate(*error)))
    }

    /// Also returns the names whose sizes were assumed.
    fn solve_sizes(
        &self,
        inputs: &Inputs,
        defaults: &[Option<Shape>],
        purpose: Purpose,
    ) -> Result<(Sizes<'_>, Vec<String>), Error> {
        let mut sizes = Sizes::new(&self.ir.sizes);
        let mut errors = self.give_sizes(inputs, &mut sizes);
        for (input, default) in self.ir.inputs.iter().zip(defaults) {
            match (inputs.get(&input.name), default) {
                (Some(data), _) => match shape_for(input, data) {
                    Ok(shape) => sizes.require(input, shape, Cause::Data),
                    Err(error) => errors.push(*error),
                },
                (None, Some(shape)) => sizes.require(input, shape.clone(), Cause::Default),
                (None, None) if purpose != Purpose::Run => {}
                (None, None) => errors.push(missing(input)),
            }
        }
        if !errors.is_empty() {
            return Err(self.origin.report(errors));
        }
        let assumed = sizes
            .solve((purpose == Purpose::Sketch).then_some(ASSUMED_SIZE))
            .map_err(|errors| self.origin.report(errors))?;
        Ok((sizes, assumed))
    }

    /// For each input, the shape of its default if it has one.
    fn default_shapes(&self) -> Vec<Option<Shape>> {
        let (main, mut shapes) = (self.ir.main(), vec![None; self.ir.inputs.len()]);
        main.region.walk(&mut |instr| {
            if let (Op::Input(position), [default]) = (&instr.op, &instr.regions[..]) {
                shapes[*position] = Some(main.values[default.exit.values[0]].shape.clone());
            }
        });
        shapes
    }

    /// Binds the sizes that are given by name, and reports the names that the program lacks.
    fn give_sizes(&self, inputs: &Inputs, sizes: &mut Sizes) -> Vec<Diagnostic> {
        let named = |name: &str| self.ir.sizes.iter().find(|size| *size.symbol.name == *name);
        let mut errors = Vec::new();
        for (name, value) in &inputs.sizes {
            match named(name) {
                Some(size) => sizes.give(size, i64::try_from(*value).unwrap_or(i64::MAX)),
                None => errors.push(no_such(
                    "dimension",
                    name,
                    self.ir.sizes.iter().map(|size| &*size.symbol.name),
                )),
            }
        }
        for (name, data) in &inputs.data {
            match named(name).filter(|size| size.is_input).map(|size| (size, constant_value(size, data))) {
                Some((size, Ok(value))) => sizes.give(size, value),
                Some((_, Err(error))) => errors.push(*error),
                None => errors.extend(self.input_element(name).err().iter().flat_map(Error::list).cloned()),
            }
        }
        errors
    }
}

pub(crate) fn constant_value(size: &ir::Size, data: &Data) -> Result<i64, Box<Diagnostic>> {
    data.whole_value().ok_or_else(|| {
        let message = format!("input '{}' is a const, so it takes one whole number", size.symbol.name);
        Diagnostic::error(Phase::Data, size.span, message).into()
    })
}

pub(crate) fn missing(input: &ir::Input) -> Diagnostic {
    let example = if input.ty.is_scalar() { "VALUE" } else { "FILE.npy" };
    Diagnostic::error(
        Phase::Data,
        input.span,
        format!("input '{}' is missing, and has no default", input.name),
    )
    .detail("needs", input.ty.to_string())
    .help(format!("on the command line, give it with `--in {}={example}`", input.name))
}

pub(crate) fn misshapen(input: &ir::Input, source: &str, found: &Shape) -> Diagnostic {
    let (name, declared, found) = (&input.name, input.ty.shape.describe(None), found.describe(None));
    Diagnostic::error(
        Phase::Data,
        input.span,
        format!("input '{name}' must be {declared}, but its {source} is {found}"),
    )
}

fn shape_for(input: &ir::Input, data: &Data) -> Result<Shape, Box<Diagnostic>> {
    let dims = data.dims_at_rank(input.ty.shape.rank());
    dims.map(Shape::of_sizes).ok_or_else(|| misshapen(input, "data", &Shape::of_sizes(data.dims())).into())
}

fn substitute_sizes(program: &mut ir::Program, sizes: &Sizes) {
    let fix = |ty: &mut Type| ty.shape = sizes.shape(&ty.shape);
    program.sizes.retain(|size| sizes.value(&size.symbol).is_none());
    program.inputs.iter_mut().for_each(|input| fix(&mut input.ty));
    for function in program.functions.values_mut() {
        function.values.types_mut().chain(&mut function.results).for_each(fix);
        function.region.walk_mut(&mut |instr| match &mut instr.op {
            Op::Size(dim) => *dim = sizes.dim(dim),
            Op::Print(format) => {
                let Format(pieces) = Arc::make_mut(format);
                pieces.iter_mut().for_each(|piece| match piece {
                    Piece::Value(ty, _) => fix(ty),
                    Piece::Text(_) => {}
                });
            }
            _ => {}
        });
    }
}

/// Replaces an absent input by its default, and reads a column-major matrix as its transpose.
fn connect_inputs(program: &mut ir::Program, orders: &[Option<Order>]) {
    let main = &mut program.functions[ir::Program::MAIN];
    let mut builder = Builder::new(std::mem::take(&mut main.values));
    main.region.walk_regions_mut(0, &mut |region, _| {
        builder.open();
        for mut instr in std::mem::take(&mut region.body) {
            if let Op::Input(position) = instr.op {
                builder.span = instr.span;
                connect_input(&mut builder, &mut instr, &mut program.inputs[position].ty, orders[position]);
            }
            builder.push(instr);
        }
        region.body = builder.take();
    });
    main.values = builder.values;
}

fn connect_input(builder: &mut Builder, instr: &mut Instr, stored: &mut Type, order: Option<Order>) {
    match (order, instr.regions.pop()) {
        (None, Some(Region { body, exit, .. })) => {
            body.into_iter().for_each(|instr| builder.push(instr));
            (instr.op, instr.args) = (Op::Default, exit.values.into());
        }
        (Some(Order::ColumnMajor), _) => {
            stored.shape = stored.shape.transposed();
            let transposed = builder.typed(instr.op.clone(), &[], stored.clone());
            (instr.op, instr.args) = (Arrange::Transpose.into(), [transposed][..].into());
        }
        _ => {}
    }
}

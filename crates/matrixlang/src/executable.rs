//! The last stage: code that runs, on either engine.
//!
//! Invariant: an engine sees only data of the shapes that it was compiled for, and never changes it.

use crate::bind::{Interface, Parameter, constant_value, misshapen, missing};
use crate::error::Origin;
use crate::program::no_such;
use crate::stack::with_deep_stack;
use crate::values::Signature;
use crate::{Data, Engine, Error, Inputs, Outputs, Passes, Plan};
use ir::{Fault, Layout, Shape};
use runtime::Array;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};
use syntax::{Diagnostic, Phase, Span};

type Failure = Box<Diagnostic>;

enum Code {
    #[cfg(not(target_family = "wasm"))]
    Native(Box<native::Executable>),
    Vm(vm::Code),
}

/// Runs any number of times, on data with the shapes that it was compiled for.
pub struct Executable {
    origin: Origin,
    code: Code,
    interface: Interface,
    signature: Arc<Signature>,
    results: Vec<Layout>,
    threads: Option<usize>,
}

/// The time that one source line took.
#[derive(Clone, Debug)]
pub struct LineTime {
    /// `file:line`
    pub place: String,
    pub text: String,
    pub seconds: f64,
}

impl Plan {
    pub fn compile(&self) -> Result<Executable, Error> {
        let options = &self.options;
        let code = match options.engine {
            Engine::Vm => Code::Vm(self.stack_code()),
            #[cfg(target_family = "wasm")]
            Engine::Native => Code::Vm(self.stack_code()),
            #[cfg(not(target_family = "wasm"))]
            Engine::Native => {
                let exact = options.strict || options.passes == Passes::NONE;
                let asked =
                    native::Options { exact, profile: options.profile, vector_bits: options.vector_bits };
                let compiled = with_deep_stack(|| native::compile(&self.ir, asked));
                Code::Native(Box::new(compiled.map_err(|error| self.origin.error(*error))?))
            }
        };
        let types = &self.ir.main().results;
        let outputs = self.ir.outputs.iter().cloned().zip(types.iter().cloned()).collect();
        Ok(Executable {
            origin: self.origin.clone(),
            code,
            interface: self.interface.clone(),
            signature: Arc::new(Signature { outputs, strings: self.ir.strings.clone() }),
            results: types.iter().map(Layout::of).collect(),
            threads: options.threads,
        })
    }
}

impl Executable {
    /// `print` writes to `out`. Data in the declared type and the compiled order is read where it lies.
    pub fn run(&self, inputs: &Inputs, out: &mut dyn Write) -> Result<Outputs, Error> {
        self.run_until(inputs, out, &AtomicBool::new(false))
    }

    /// As [`Executable::run`], but ends with an error soon after `interrupt` is set.
    pub fn run_until(
        &self,
        inputs: &Inputs,
        out: &mut dyn Write,
        interrupt: &AtomicBool,
    ) -> Result<Outputs, Error> {
        self.with_outputs(inputs, |data, outputs| self.run_into(data, outputs, out, interrupt))
    }

    /// The names of the inputs, without the consts, in the order that [`Executable::run_into`] takes them.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.interface.parameters.iter().map(|parameter| &*parameter.input.name)
    }

    /// What the outputs look like, in order.
    pub fn results(&self) -> &[Layout] {
        &self.results
    }

    /// Room for the output at this position.
    pub fn new_output(&self, position: usize) -> Result<Array, Error> {
        let (layout, (output, _)) = (&self.results[position], &self.signature.outputs[position]);
        Array::to_be_filled(layout.element.storage(), &layout.dims)
            .map_err(|refused| self.origin.error(Fault::from(refused).at(output.span)))
    }

    /// The text of a `string` output, whose one element is this number.
    pub fn string(&self, number: i64) -> &str {
        &self.signature.strings[number as usize]
    }

    /// As [`Executable::run_until`], without looking up names or allocating outputs. `None` stands for a default.
    ///
    /// # Panics
    /// Unless there is an entry for each parameter, and for each result its number of bytes, aligned for its element.
    pub fn run_into(
        &self,
        data: &[Option<&Data>],
        outputs: &mut [&mut [u8]],
        out: &mut dyn Write,
        interrupt: &AtomicBool,
    ) -> Result<(), Error> {
        let fits = |(bytes, layout): (&&mut [u8], &Layout)| {
            let is_aligned = bytes.as_ptr().addr() & (layout.element.storage().size() - 1) == 0;
            bytes.len() == layout.bytes && is_aligned
        };
        assert!(outputs.len() == self.results.len() && outputs.iter().zip(&self.results).all(fits));
        self.with_bytes(data, |inputs| match &self.code {
            #[cfg(not(target_family = "wasm"))]
            Code::Native(code) => code.run(inputs, outputs, out, interrupt),
            Code::Vm(code) => code.run(inputs, outputs, out, interrupt),
        })
    }

    /// As [`Executable::run`]; on [`Engine::Vm`] it also writes each instruction and the stack after it.
    pub fn trace(&self, inputs: &Inputs, out: &mut dyn Write) -> Result<Outputs, Error> {
        self.observe(inputs, out, &mut |step, out| writeln!(out, "{step}"))
    }

    /// Runs for about `budget` without printing, and gives each line's mean time, in source order.
    /// Native code keeps time only if it was compiled with [`Options::profile`](crate::Options::profile).
    pub fn profile(&self, inputs: &Inputs, budget: Duration) -> Result<Vec<LineTime>, Error> {
        let mut times = BTreeMap::<Span, f64>::new();
        let (began, mut runs) = (Instant::now(), 0u64);
        while runs == 0 || began.elapsed() < budget {
            runs += 1;
            let mut start = Instant::now();
            self.observe(inputs, &mut io::sink(), &mut |step, _| {
                *times.entry(step.span()).or_default() += start.elapsed().as_secs_f64();
                start = Instant::now();
                Ok(())
            })?;
        }
        #[cfg(not(target_family = "wasm"))]
        if let Code::Native(code) = &self.code {
            code.take_profile()
                .into_iter()
                .for_each(|(span, seconds)| *times.entry(span).or_default() += seconds);
        }
        let mut lines: Vec<LineTime> = Vec::new();
        for (span, seconds) in times.into_iter().filter(|(span, _)| *span != Span::default()) {
            let ((place, text), seconds) = (self.origin.line(span), seconds / runs as f64);
            match lines.last_mut() {
                Some(line) if line.place == place => line.seconds += seconds,
                _ => lines.push(LineTime { place, text, seconds }),
            }
        }
        Ok(lines)
    }

    fn observe(
        &self,
        inputs: &Inputs,
        out: &mut dyn Write,
        observe: &mut dyn FnMut(&vm::Step, &mut dyn Write) -> io::Result<()>,
    ) -> Result<Outputs, Error> {
        #[cfg_attr(target_family = "wasm", allow(irrefutable_let_patterns))]
        let Code::Vm(code) = &self.code else { return self.run(inputs, out) };
        self.with_outputs(inputs, |data, outputs| {
            self.with_bytes(data, |inputs| {
                code.run_observed(inputs, outputs, out, &AtomicBool::new(false), observe)
            })
        })
    }

    /// Gives `run` each parameter's data, and room for the outputs.
    fn with_outputs(
        &self,
        inputs: &Inputs,
        run: impl FnOnce(&[Option<&Data>], &mut [&mut [u8]]) -> Result<(), Error>,
    ) -> Result<Outputs, Error> {
        let data: SmallVec<[_; 8]> = self.parameters().map(|name| inputs.get(name)).collect();
        if data.iter().flatten().count() < inputs.data.len() {
            self.check_names(inputs).map_err(|failure| self.origin.error(*failure))?;
        }
        let mut arrays = Vec::with_capacity(self.results.len());
        for position in 0..self.results.len() {
            arrays.push(self.new_output(position)?);
        }
        run(&data, &mut arrays.iter_mut().map(Array::bytes_mut).collect::<SmallVec<[_; 8]>>())?;
        Ok(Outputs { signature: self.signature.clone(), arrays })
    }

    /// Gives `engine` the bytes of the inputs, as it was compiled to read them.
    fn with_bytes(
        &self,
        data: &[Option<&Data>],
        engine: impl FnOnce(&[&[u8]]) -> Result<(), Failure>,
    ) -> Result<(), Error> {
        assert_eq!(data.len(), self.interface.parameters.len());
        let run = || {
            let mut copies = SmallVec::<[(usize, Array); 4]>::new();
            let mut sources = SmallVec::<[&[u8]; 8]>::new();
            for (parameter, &data) in self.interface.parameters.iter().zip(data) {
                sources.push(match data {
                    Some(data) if parameter.takes_as_is(data) => data.bytes(),
                    _ => match parameter.operand(data)? {
                        Operand::Ready(bytes) => bytes,
                        Operand::Converted(array) => {
                            copies.push((sources.len(), array));
                            &[]
                        }
                    },
                });
            }
            copies.iter().for_each(|(position, array)| sources[*position] = array.bytes());
            runtime::parallel::with_threads(self.threads, || engine(&sources))
        };
        run().map_err(|failure: Failure| self.origin.error(*failure))
    }

    fn check_names(&self, inputs: &Inputs) -> Result<(), Failure> {
        let declared = || self.parameters();
        for (name, data) in
            inputs.data.iter().filter(|(name, _)| !declared().any(|declared| declared == name))
        {
            let constant = self.interface.constants.iter().find(|(size, _)| *size.symbol.name == **name);
            let (size, compiled) = constant.ok_or_else(|| no_such("input", name, declared()))?;
            if constant_value(size, data)? != *compiled {
                let message = format!(
                    "this code was compiled for {name} = {compiled}; compile again for another value"
                );
                return Err(Diagnostic::error(Phase::Data, size.span, message).into());
            }
        }
        Ok(())
    }
}

enum Operand<'a> {
    Ready(&'a [u8]),
    Converted(Array),
}

impl Parameter {
    /// The usual case, which [`Parameter::operand`] also covers.
    fn takes_as_is(&self, data: &Data) -> bool {
        self.stored == self.input.ty.element
            && data.dims().iter().eq(&self.dims)
            && self.order.is_some_and(|order| data.is_ready(self.stored, order))
    }

    fn operand<'a>(&self, data: Option<&'a Data>) -> Result<Operand<'a>, Failure> {
        let input = &self.input;
        let error = |message: &str| {
            Diagnostic::error(Phase::Data, input.span, format!("input '{}': {message}", input.name))
        };
        match (data, self.order) {
            (None, None) => Ok(Operand::Ready(bytemuck::cast_slice::<u64, u8>(&[]))),
            (None, Some(_)) => Err(missing(input).into()),
            (Some(_), None) => {
                Err(error("this code was compiled for its default; compile again to supply it").into())
            }
            (Some(data), _) if data.dims_at_rank(self.dims.len()) != Some(&self.dims) => {
                Err(misshapen(input, "data", &Shape::of_sizes(data.dims()))
                    .help("compile again for other sizes")
                    .into())
            }
            (Some(data), _)
                if input.ty.element.is_real()
                    && self.stored != input.ty.element
                    && let Err(Fault(message)) = data.check_exact(input.ty.element) =>
            {
                Err(error(&message).into())
            }
            (Some(data), Some(order)) if data.is_ready(self.stored, order) => {
                Ok(Operand::Ready(data.bytes()))
            }
            (Some(data), Some(order)) => match data.converted(self.stored, order) {
                Ok(array) => Ok(Operand::Converted(array)),
                Err(Fault(message)) if self.stored == input.ty.element => Err(error(&message).into()),
                Err(Fault(message)) => {
                    let help = format!(
                        "this code was compiled for {} data; compile again for another type",
                        self.stored
                    );
                    Err(error(&message).help(help).into())
                }
            },
        }
    }
}

//! Something that Python can call, a program or one of its functions, with its code for recent shapes.
//!
//! Compiling keeps the GIL: it takes milliseconds, and so no fork can catch a lock of the compiler's held.

use crate::ffi::{Object, Outcome, Stdout, check_signals, watching_ctrl_c, without_gil};
use crate::values::{Value, nested, to_python};
use matrixlang::{
    ASSUMED_SIZE, Bundle, Call, Callable, Data, Element, Error, Executable, Inputs, Options, Outputs,
    Program, with_commas, with_deep_stack,
};
use smallvec::SmallVec;
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How many sets of shapes keep their code.
const CACHE_SIZE: usize = 64;

/// A checked program, which its entries share.
pub struct Source {
    pub bundle: Bundle,
    pub program: Program,
    pub functions: Vec<Callable>,
    /// Each input's name, and whether it is a const.
    inputs: Vec<(String, bool)>,
    options: Options,
}

impl Source {
    pub fn new(bundle: &Bundle, options: Options) -> Result<Source, Error> {
        with_deep_stack(|| {
            let parsed = bundle.parse();
            let (bundle, analysis) = (parsed.bundle(), parsed.check());
            let program = analysis.lower()?;
            let inputs = program.inputs().map(|(name, _)| (name.into(), program.is_constant(name))).collect();
            Ok(Source { bundle, program, functions: analysis.callables(), inputs, options })
        })
    }

    /// `lambda_` stands for `lambda`, which Python reserves.
    fn input_position(&self, keyword: &str) -> Option<usize> {
        let find = |name: &str| self.inputs.iter().position(|(declared, _)| declared == name);
        find(keyword).or_else(|| find(keyword.strip_suffix('_')?))
    }
}

/// Where a value of a call goes.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Argument(usize),
    Input(usize),
}

type Values = SmallVec<[(Target, Value); 8]>;
type Operands<'a> = SmallVec<[(Target, Data<'a>); 8]>;

/// All that compiled code depends on.
type Key = SmallVec<[u64; 64]>;

struct Compiled {
    key: Key,
    /// Present for a function.
    call: Option<Call>,
    executable: Executable,
    is_brief: bool,
    /// Each output's name and element.
    outputs: Vec<(String, Element)>,
}

pub struct Entry {
    pub source: Arc<Source>,
    function: Option<Callable>,
    /// The most recently used is first. It is locked only with the GIL, and never while Python code runs.
    cache: Mutex<Vec<Arc<Compiled>>>,
}

impl Entry {
    pub fn new(source: Arc<Source>, function: Option<Callable>) -> Entry {
        Entry { source, function, cache: Mutex::default() }
    }

    pub fn cached(&self) -> usize {
        self.cache().len()
    }

    pub fn run(&self, arguments: &Object, keywords: &Object) -> Outcome<Object> {
        let (mut values, mut operands) = (Values::new(), Operands::new());
        self.gather(arguments, keywords, &mut values, &mut |name, _| Err(self.unknown(name).into()))?;
        for (target, value) in &values {
            operands.push((*target, value.data()?));
        }
        let compiled = self.compiled(&operands)?;
        let outputs = compiled.run(&self.inputs(compiled.call.as_ref(), &operands))?;
        let texts: SmallVec<[_; 4]> = outputs.iter().map(|output| output.text().map(String::from)).collect();
        let results = outputs.into_arrays().into_iter().zip(&compiled.outputs).zip(texts);
        let mut results = results.map(|((array, (_, element)), text)| match text {
            Some(text) => Object::text(&text),
            None => to_python(array, *element),
        });
        if let Some(call) = &compiled.call {
            return nested(&call.result, &mut results);
        }
        let dict = Object::dict()?;
        for ((name, _), result) in compiled.outputs.iter().zip(results) {
            dict.set_item(&Object::text(name)?, &result?)?;
        }
        Ok(dict)
    }

    /// Keywords may also name dimensions, and data may be missing.
    pub fn explain(&self, arguments: &Object, keywords: &Object) -> Outcome<String> {
        let (mut values, mut sizes) = (Values::new(), Vec::new());
        self.gather(arguments, keywords, &mut values, &mut |name, value| {
            if !self.source.program.dimensions().any(|dimension| dimension == name) {
                return Err(self.unknown(name).into());
            }
            let size = Value::of(value, || format!("dimension '{name}'"))?.data()?.whole_value();
            let size = size.and_then(|size| usize::try_from(size).ok());
            let refusal = || Error::data(format!("dimension '{name}' takes a whole number, at least 0"));
            sizes.push((name.to_owned(), size.ok_or_else(refusal)?));
            Ok(())
        })?;
        let operands = values.iter().map(|(target, value)| Ok((*target, value.data()?)));
        let operands = operands.collect::<Outcome<Operands>>()?;
        let call = self.call(&operands)?;
        let mut inputs = self.inputs(call.as_ref(), &operands);
        sizes.iter().for_each(|(name, size)| inputs.set_size(name, *size));
        let bound = self.program(call.as_ref()).sketch(&inputs)?;
        let (assumed, written) = (bound.assumed().join(", "), bound.cost());
        let plan = bound.optimize(&self.source.options);
        let (written, planned) = (with_commas(written), with_commas(plan.cost()));
        let mut text = format!("{}\n{written} operations as written, {planned} as planned", plan.explain());
        if !assumed.is_empty() {
            _ = write!(text, ", taking {assumed} to be {ASSUMED_SIZE}");
        }
        Ok(text)
    }

    /// Keywords that name no input go to `other`.
    fn gather(
        &self,
        arguments: &Object,
        keywords: &Object,
        values: &mut Values,
        other: &mut dyn FnMut(&str, &Object) -> Outcome<()>,
    ) -> Outcome<()> {
        for (position, argument) in arguments.parts()?.enumerate() {
            let value = Value::of(&argument?, || format!("argument {}", position + 1))?;
            values.push((Target::Argument(position), value));
        }
        for item in keywords.items() {
            let (keyword, value) = item?;
            let Some(position) = self.source.input_position(keyword.as_text()?) else {
                other(keyword.as_text()?, &value)?;
                continue;
            };
            let name = || format!("input '{}'", self.source.inputs[position].0);
            if values.iter().any(|(target, _)| *target == Target::Input(position)) {
                return Err(Error::data(format!("{} is given twice", name())).into());
            }
            values.push((Target::Input(position), Value::of(&value, name)?));
        }
        Ok(())
    }

    fn unknown(&self, name: &str) -> Error {
        self.source.program.input_element(name).expect_err("no input has this name")
    }

    fn call<'a>(&self, operands: &Operands<'a>) -> Result<Option<Call>, Error> {
        let arguments = operands.iter().filter(|(target, _)| matches!(target, Target::Argument(_)));
        let arguments: Vec<&Data<'a>> = arguments.map(|(_, data)| data).collect();
        let Source { bundle, program, .. } = &*self.source;
        let call = |function| program.call(bundle, function, &arguments, &self.inputs(None, operands));
        self.function.as_ref().map(call).transpose()
    }

    fn program<'a>(&'a self, call: Option<&'a Call>) -> &'a Program {
        call.map_or(&self.source.program, |call| &call.program)
    }

    /// Leaves out what a function does not use.
    fn inputs<'a>(&self, call: Option<&Call>, operands: &Operands<'a>) -> Inputs<'a> {
        let mut inputs = Inputs::new();
        for (target, data) in operands {
            let name = match *target {
                Target::Argument(position) => call.and_then(|call| call.arguments.get(position)),
                Target::Input(position) => Some(&self.source.inputs[position].0),
            };
            let is_used =
                |name: &&String| call.is_none_or(|call| call.program.inputs().any(|(used, _)| used == *name));
            name.filter(is_used).into_iter().for_each(|name| inputs.set(name, data.clone()));
        }
        inputs
    }

    fn key(&self, operands: &Operands, key: &mut Key) {
        let parameters = self.function.as_ref().map_or(&[][..], |function| &function.parameters);
        for (target, data) in operands {
            let (place, is_const) = match *target {
                Target::Argument(position) => (0, parameters.get(position).is_some_and(|slot| slot.is_const)),
                Target::Input(position) => (position as u64 + 1, self.source.inputs[position].1),
            };
            let (dtype, order) = (data.dtype() as u64, data.order() as u64);
            key.push(place << 24 | dtype << 16 | order << 8 | data.dims().len() as u64);
            data.dims().iter().for_each(|&dim| key.push(dim as u64));
            if is_const {
                let value = data.whole_value();
                key.extend([value.is_some().into(), value.unwrap_or_default() as u64]);
            }
        }
    }

    fn cache(&self) -> MutexGuard<'_, Vec<Arc<Compiled>>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn compiled(&self, operands: &Operands) -> Result<Arc<Compiled>, Error> {
        let (mut key, mut cache) = (Key::new(), self.cache());
        self.key(operands, &mut key);
        match cache.iter().position(|compiled| compiled.key == key) {
            Some(position) => cache[..=position].rotate_right(1),
            None => {
                cache.insert(0, Arc::new(with_deep_stack(|| self.compile(key, operands))?));
                cache.truncate(CACHE_SIZE);
            }
        }
        Ok(cache[0].clone())
    }

    fn compile(&self, key: Key, operands: &Operands) -> Result<Compiled, Error> {
        let call = self.call(operands)?;
        let program = self.program(call.as_ref());
        let plan = program.bind(&self.inputs(call.as_ref(), operands))?.optimize(&self.source.options);
        let outputs = program.outputs().map(|(name, element)| (name.into(), element)).collect();
        Ok(Compiled { key, call, executable: plan.compile()?, is_brief: plan.is_brief(), outputs })
    }
}

impl Compiled {
    fn run(&self, inputs: &Inputs) -> Outcome<Outputs> {
        let mut out = Stdout::default();
        if self.is_brief {
            let outputs = self.executable.run(inputs, &mut out);
            out.finish()?;
            return Ok(outputs?);
        }
        loop {
            let (outputs, is_interrupted) = watching_ctrl_c(|interrupt: &AtomicBool| -> Outcome<_> {
                check_signals()?;
                let outputs = without_gil(|| self.executable.run_until(inputs, &mut out, interrupt));
                Ok((outputs, interrupt.swap(false, Ordering::SeqCst)))
            })?;
            out.finish()?;
            // Python's handler usually raises. If it returns instead, the run has to start again.
            if outputs.is_ok() || !is_interrupted {
                return Ok(outputs?);
            }
            check_signals()?;
        }
    }
}

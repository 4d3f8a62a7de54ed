//! Something that Python can call, a program or one of its functions, with its code for recent shapes.
//!
//! Compiling keeps the GIL: it takes milliseconds, and so no fork can catch a lock of the compiler's held.

use crate::compiled::Compiled;
use crate::ffi::{Object, Outcome, Raised};
use crate::values::Value;
use matrixlang::{
    ASSUMED_SIZE, Bundle, Call, Callable, Data, Error, Inputs, Options, Program, with_commas, with_deep_stack,
};
use smallvec::SmallVec;
use std::fmt::Write;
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

/// The values of a call, in the order in which it gives them.
#[derive(Default)]
struct Operands {
    targets: SmallVec<[Target; 8]>,
    values: SmallVec<[Value; 8]>,
}

impl Operands {
    fn iter(&self) -> impl Iterator<Item = (Target, &Data<'_>)> {
        self.targets.iter().copied().zip(self.values.iter().map(Value::data))
    }
}

/// All that compiled code depends on.
type Key = SmallVec<[u64; 32]>;
type Cache = Vec<(Key, Arc<Compiled>)>;

pub struct Entry {
    pub source: Arc<Source>,
    function: Option<Callable>,
    /// The most recently used is first. It is locked only with the GIL, and never while Python code runs.
    cache: Mutex<Cache>,
}

impl Entry {
    pub fn new(source: Arc<Source>, function: Option<Callable>) -> Entry {
        Entry { source, function, cache: Mutex::default() }
    }

    pub fn cached(&self) -> usize {
        self.cache().len()
    }

    /// `outputs` is the tuple of a program's names for them.
    pub fn run(
        &self,
        arguments: &Object,
        keywords: Option<&Object>,
        outputs: Option<&Object>,
    ) -> Outcome<Object> {
        let mut operands = Operands::default();
        self.gather(arguments, keywords, &mut operands, &mut |name, _| Err(self.unknown(name).into()))?;
        self.compiled(&operands)?.call(&operands.values, outputs)
    }

    /// Keywords may also name dimensions, and data may be missing.
    pub fn explain(&self, arguments: &Object, keywords: &Object) -> Outcome<String> {
        let (mut operands, mut sizes) = (Operands::default(), Vec::new());
        self.gather(arguments, Some(keywords), &mut operands, &mut |name, value| {
            if !self.source.program.dimensions().any(|dimension| dimension == name) {
                return Err(self.unknown(name).into());
            }
            let size = Value::of(value, || format!("dimension '{name}'"))?.data().whole_value();
            let size = size.and_then(|size| usize::try_from(size).ok());
            let refusal = || Error::data(format!("dimension '{name}' takes a whole number, at least 0"));
            sizes.push((name.to_owned(), size.ok_or_else(refusal)?));
            Ok(())
        })?;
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
        keywords: Option<&Object>,
        Operands { targets, values }: &mut Operands,
        other: &mut dyn FnMut(&str, &Object) -> Outcome<()>,
    ) -> Outcome<()> {
        for (position, argument) in arguments.parts()?.enumerate() {
            if self.function.is_none() {
                let example = self.source.inputs.first().map_or("name", |(name, _)| name);
                return Err(Raised::type_error(&format!(
                    "a program takes its inputs by keyword, as in {example}=..."
                )));
            }
            values.push(Value::of(&argument?, || format!("argument {}", position + 1))?);
            targets.push(Target::Argument(position));
        }
        for item in keywords.into_iter().flat_map(Object::items) {
            let (keyword, value) = item?;
            let Some(position) = self.source.input_position(keyword.as_text()?) else {
                other(keyword.as_text()?, &value)?;
                continue;
            };
            let name = || format!("input '{}'", self.source.inputs[position].0);
            if targets.contains(&Target::Input(position)) {
                return Err(Error::data(format!("{} is given twice", name())).into());
            }
            values.push(Value::of(&value, name)?);
            targets.push(Target::Input(position));
        }
        Ok(())
    }

    fn unknown(&self, name: &str) -> Error {
        self.source.program.input_element(name).expect_err("no input has this name")
    }

    fn call(&self, operands: &Operands) -> Result<Option<Call>, Error> {
        let arguments = operands.iter().filter(|(target, _)| matches!(target, Target::Argument(_)));
        let arguments: Vec<&Data> = arguments.map(|(_, data)| data).collect();
        let Source { bundle, program, .. } = &*self.source;
        let call = |function| program.call(bundle, function, &arguments, &self.inputs(None, operands));
        self.function.as_ref().map(call).transpose()
    }

    fn program<'a>(&'a self, call: Option<&'a Call>) -> &'a Program {
        call.map_or(&self.source.program, |call| &call.program)
    }

    /// The input that takes a value, unless a function does not use it.
    fn name<'a>(&'a self, call: Option<&'a Call>, target: Target) -> Option<&'a str> {
        let name = match target {
            Target::Argument(position) => call?.arguments.get(position)?,
            Target::Input(position) => &self.source.inputs[position].0,
        };
        call.is_none_or(|call| call.program.inputs().any(|(used, _)| used == name)).then_some(name)
    }

    fn inputs<'a>(&self, call: Option<&Call>, operands: &'a Operands) -> Inputs<'a> {
        let named = operands.iter().filter_map(|(target, data)| Some((self.name(call, target)?, data)));
        named.fold(Inputs::new(), |inputs, (name, data)| inputs.with(name, data.clone()))
    }

    fn key(&self, operands: &Operands, key: &mut Key) {
        let parameters = self.function.as_ref().map_or(&[][..], |function| &function.parameters);
        for (target, data) in operands.iter() {
            let (place, is_const) = match target {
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

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn compiled(&self, operands: &Operands) -> Result<Arc<Compiled>, Error> {
        let (mut key, mut cache) = (Key::new(), self.cache());
        self.key(operands, &mut key);
        match cache.iter().position(|(known, _)| *known == key) {
            Some(0) => {}
            Some(position) => cache[..=position].rotate_right(1),
            None => {
                cache.insert(0, (key, Arc::new(with_deep_stack(|| self.compile(operands))?)));
                cache.truncate(CACHE_SIZE);
            }
        }
        Ok(cache[0].1.clone())
    }

    fn compile(&self, operands: &Operands) -> Result<Compiled, Error> {
        let call = self.call(operands)?;
        let call = call.as_ref();
        let plan = self.program(call).bind(&self.inputs(call, operands))?.optimize(&self.source.options);
        let names: Vec<_> = operands.targets.iter().map(|&target| self.name(call, target)).collect();
        Compiled::new(&plan, &names, call.map(|call| call.result.clone()))
    }
}

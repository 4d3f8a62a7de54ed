//! Errors against an evaluation in 32 digits. With `--nocapture`, the tests print what they measure.

mod conditioning;
mod digits;
mod functions;

use matrixlang::{Array, Data, Engine, Inputs, Notation, Options, Program, Storage};
use reference::Wide;

/// A program with one output, and an array for each of its inputs.
struct Problem {
    program: Program,
    arrays: Vec<Array>,
}

fn checked(text: &str) -> Program {
    Program::from_text("case.mx", text, Notation::MatrixLang).unwrap_or_else(|error| panic!("{error}"))
}

fn on_vm() -> Options {
    Options { engine: Engine::Vm, ..Options::default() }
}

impl Problem {
    fn inputs(&self) -> Inputs<'_> {
        self.program.inputs().zip(&self.arrays).fold(Inputs::new(), |inputs, ((name, _), array)| {
            let data = match array.storage() {
                Storage::F32 => Data::borrowed(array.dims(), array.elements::<f32>()),
                _ => Data::borrowed(array.dims(), array.elements::<f64>()),
            };
            inputs.with(name, data.unwrap())
        })
    }

    fn run(&self, options: Options) -> Result<Array, matrixlang::Error> {
        let inputs = self.inputs();
        let outputs = self.program.compile(&inputs, &options)?.run(&inputs, &mut std::io::sink())?;
        Ok(outputs.iter().next().unwrap().array.clone())
    }

    fn exact(&self) -> Vec<Wide> {
        let (bound, arrays) = (self.program.bind(&self.inputs()).unwrap(), Vec::from_iter(&self.arrays));
        reference::evaluate(bound.ir(), &arrays, None).unwrap().remove(0)
    }
}

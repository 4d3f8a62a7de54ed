//! What a seed stands for: a program, its data, and the settings that it runs with.

use crate::generator::{self, Scale};
use crate::work::work;
use matrixlang::{
    Array, Checks, Data, Element, Engine, Inputs, Notation, Options, Order, Outputs, Passes, Program,
};
use reference::SplitMix;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Duration;

/// Refusals that a well-typed program may meet. Some programs are meant to fail, and ranges can see that.
const LIMITS: [&str; 4] = ["always fails", "Division by zero", "integer overflow", "too large to compile"];

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub scale: Scale,
    pub vector_bits: usize,
    pub threads: usize,
    /// For the stack machine.
    pub checks: Checks,
    /// Of every other matrix.
    pub order: Order,
    pub is_exported: bool,
}

pub struct Case {
    pub text: String,
    pub settings: Settings,
}

pub fn check(text: &str) -> Result<Program, matrixlang::Error> {
    Program::from_text("random.mx", text, Notation::MatrixLang)
}

/// Shrinking can take away what ends a loop.
pub fn ends_soon(text: &str) -> bool {
    let Ok(code) = check(text).and_then(|it| it.compile(&Inputs::new(), &as_written())) else { return false };
    let (interrupt, (done, is_done)) = (&AtomicBool::new(false), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let is_late =
                is_done.recv_timeout(Duration::from_secs(2)) == Err(mpsc::RecvTimeoutError::Timeout);
            interrupt.store(is_late, Relaxed);
        });
        _ = code.run_until(&Inputs::new(), &mut std::io::sink(), interrupt);
        drop(done);
    });
    !interrupt.load(Relaxed)
}

fn as_written() -> Options {
    Options { engine: Engine::Vm, passes: Passes::NONE, ..Options::default() }
}

impl Case {
    pub fn of(seed: u64, is_exported: bool) -> Case {
        let random = &mut SplitMix(seed);
        let settings = Settings {
            scale: Scale::random(random),
            vector_bits: random.pick(&[128, 256, 256, 512, 512]),
            threads: random.pick(&[1, 4]),
            checks: random.pick(&[Checks::Declared, Checks::Debug]),
            is_exported,
            order: random.pick(&[Order::RowMajor, Order::RowMajor, Order::ColumnMajor]),
        };
        // Any other refusal, or a panic, is for the comparison to report.
        let is_usable = |text: &String| {
            let verdict =
                catch_unwind(|| match check(text).and_then(|program| program.bind(&Inputs::new())) {
                    Ok(bound) => work(bound.ir()) <= settings.scale.most_work(),
                    Err(error) => !LIMITS.iter().any(|limit| error.to_string().contains(limit)),
                });
            verdict.unwrap_or(true)
        };
        let mut texts = std::iter::repeat_with(|| generator::program(random, settings.scale));
        Case {
            text: texts.find(|text| text.contains("output") && is_usable(text)).expect("they never end"),
            settings,
        }
    }

    pub fn with_text(&self, text: &str) -> Case {
        Case { text: text.into(), settings: self.settings }
    }

    /// The inputs' defaults, then each of them transposed. Given as data, they are computed only once.
    pub fn data(&self) -> Result<Outputs, matrixlang::Error> {
        let head = self.text.lines().filter(|line| line.starts_with("input") || line.starts_with("fn noise"));
        let head: String = head.collect();
        let outputs = self.text.lines().filter_map(|line| line.strip_prefix("input ")?.split(' ').nth(1));
        let outputs = outputs.map(|declared| match declared.split_once('[') {
            Some((name, _)) if self.is_turned(name) => {
                format!("output {name}; output {name}_turned = {name}';")
            }
            Some((name, _)) => format!("output {name};"),
            None => format!("output {declared};"),
        });
        let code = check(&(head + &outputs.collect::<String>()))?.compile(&Inputs::new(), &as_written())?;
        code.run(&Inputs::new(), &mut Vec::new())
    }

    fn is_turned(&self, name: &str) -> bool {
        let is_matrix = |line: &str| line.starts_with("input matrix") && line.contains(&format!(" {name}["));
        self.settings.order == Order::ColumnMajor
            && name.ends_with(['0', '2', '4', '6', '8'])
            && self.text.lines().any(is_matrix)
    }
}

/// With [`Order::ColumnMajor`], the matrices that [`Case::data`] has transposed are given in that order.
pub fn inputs<'a>(program: &Program, data: &'a Outputs, order: Order) -> Inputs<'a> {
    program.inputs().fold(Inputs::new(), |inputs, (name, element)| {
        let dims = data[name].dims();
        let given = match data.get(&format!("{name}_turned")).filter(|_| order == Order::ColumnMajor) {
            Some(turned) => borrowed(element, dims, turned.array).in_order(order),
            None => borrowed(element, dims, &data[name]),
        };
        inputs.with(name, given)
    })
}

fn borrowed<'a>(element: Element, dims: &[usize], array: &'a Array) -> Data<'a> {
    let data = match element {
        Element::F64 => Data::borrowed(dims, array.elements::<f64>()),
        Element::F32 => Data::borrowed(dims, array.elements::<f32>()),
        _ => Data::borrowed(dims, array.elements::<i64>()),
    };
    data.expect("the sizes are the array's own")
}

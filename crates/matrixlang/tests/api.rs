//! The library as another Rust program uses it.

use matrixlang::{Data, Engine, Executable, Inputs, Notation, Options, Order, Program};
use std::io::{self, Write, sink};
use std::sync::atomic::{AtomicBool, Ordering};

fn on_each_engine(text: &str, inputs: &Inputs, test: impl Fn(Executable)) {
    let program = Program::from_text("test.mx", text, Notation::MatrixLang).unwrap();
    for engine in [Engine::Vm, Engine::Native] {
        test(program.compile(inputs, &Options { engine, ..Options::default() }).unwrap());
    }
}

fn matrix<'a, T: matrixlang::Number>(dims: &[usize], elements: &'a [T]) -> Inputs<'a> {
    Inputs::new().with("A", Data::borrowed(dims, elements).unwrap())
}

#[test]
fn a_run_fills_the_callers_buffers_and_nothing_around_them() {
    let text = "input vector x[n]; input int steps = 3; let (a, b) = (x, 2 * x[1..n]);
                for t in 0..steps { a += x; b = 2 * b; } output a; output s = sum(a); output b;";
    let program = Program::from_text("p.mx", text, Notation::MatrixLang).unwrap();
    let x: Vec<f64> = (0..101).map(f64::from).collect();
    let data = Data::borrowed(&[101], &x).unwrap();
    let executable = program.compile(&Inputs::new().with("x", data.clone()), &Options::default()).unwrap();
    assert!(executable.parameters().eq(["x", "steps"]));
    for offset in 0..8 {
        let mut memory = [-1.0f64; 220];
        let (a, rest) = memory[offset..].split_at_mut(101);
        let (s, rest) = rest.split_at_mut(1);
        let mut outputs = [a, s, &mut rest[..100]].map(bytemuck::cast_slice_mut);
        executable.run_into(&[Some(&data), None], &mut outputs, &mut std::io::sink(), &false.into()).unwrap();
        let wanted = x.iter().map(|x| 4.0 * x).chain([20200.0]).chain(x[1..].iter().map(|x| 16.0 * x));
        let padded = std::iter::repeat_n(-1.0, offset).chain(wanted).chain(std::iter::repeat(-1.0));
        assert!(memory.into_iter().eq(padded.take(220)), "{memory:?}");
    }
}

#[test]
fn an_executable_runs_again_on_other_values_types_and_orders() {
    let first = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let text = "input matrix A[m, n]; A[0, 0] += 10; output sums = sum(A, 1);";
    on_each_engine(text, &matrix(&[2, 3], &first), |executable| {
        let sums =
            |inputs: &Inputs| executable.run(inputs, &mut sink()).unwrap()["sums"].elements::<f64>().to_vec();
        assert_eq!(sums(&matrix(&[2, 3], &first)), [16.0, 15.0]);
        assert_eq!(sums(&matrix(&[2, 3], &first)), [16.0, 15.0]);
        assert_eq!(sums(&matrix(&[2, 3], &[1u8; 6])), [13.0, 3.0]);
        let by_columns = Data::borrowed(&[2, 3], &first).unwrap().in_order(Order::ColumnMajor);
        assert_eq!(sums(&Inputs::new().with("A", by_columns)), [19.0, 12.0]);
    });
}

#[test]
fn an_executable_refuses_what_it_was_not_compiled_for() {
    let text = "input matrix A[m, n]; input const k = 2; input scalar s = 1; output B = k * s * A;";
    let inputs = matrix(&[1, 2], &[1.0, 2.0]);
    on_each_engine(text, &inputs, |executable| {
        for (inputs, fragment) in [
            (Inputs::new(), "input 'A' is missing"),
            (matrix(&[2, 1], &[1.0, 2.0]), "must be Matrix<1x2>"),
            (inputs.clone().with("k", Data::scalar(3)), "compiled for k = 2"),
            (inputs.clone().with("s", Data::scalar(3)), "compiled for its default"),
            (inputs.clone().with("t", Data::scalar(3)), "no input named 't'"),
        ] {
            let message = executable.run(&inputs, &mut sink()).unwrap_err().to_string();
            assert!(message.contains(fragment), "{message}");
        }
    });
    assert!(Data::borrowed(&[2, 2], &[1.0; 3]).is_err());
}

/// Raises the flag as soon as the program prints.
struct Alarm<'a>(&'a AtomicBool);

impl Write for Alarm<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.store(true, Ordering::Relaxed);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn an_interrupt_ends_an_endless_loop() {
    let inputs = Inputs::new().with("x", Data::scalar(1.0));
    on_each_engine("input scalar x; print(x); while x > 0 { x += 1; } output x;", &inputs, |executable| {
        let interrupt = AtomicBool::new(false);
        let error = executable.run_until(&inputs, &mut Alarm(&interrupt), &interrupt).unwrap_err();
        assert_eq!(error.list()[0].message, "interrupted");
    });
}

#[test]
fn deep_programs_need_no_deep_stack_of_the_caller() {
    let text =
        format!("input scalar x = 1; {} x += 1; {} output x;", "if x > 0 {".repeat(300), "}".repeat(300));
    let test = move || {
        on_each_engine(&text, &Inputs::new(), |executable| {
            assert_eq!(executable.run(&Inputs::new(), &mut sink()).unwrap()["x"].number(0), 2.0);
        });
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(test).unwrap().join().unwrap();
}

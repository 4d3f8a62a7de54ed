//! Derivatives against finite differences, and each mode against the others.

mod builds;
mod control;
mod edges;
mod long;
mod random;
mod rules;

use matrixlang::{Engine, Inputs, Notation, Options, Outputs, Passes, Program};

/// Follows the input `point` and a definition of `f`, a scalar function of `x`. Each pair of outputs must agree.
const PROBES: &str = "
    const n = 12;
    let (u, v) = (normal(1, n), normal(2, n));
    fn along(g, x, d) = jvp(g, x, d)[1];
    fn difference(g, d) = (g(point + 1e-5 * d) - g(point - 1e-5 * d)) / 2e-5;
    fn slope(vector x[n]) = dot(grad(f)(x), u);
    fn curvature(vector x[n]) = dot(grad(slope)(x), v);
    output reverse = grad(f)(point);
    output forward = build(n, fn(i) => along(f, point, onehot({i}, n)[0, :]));
    output differences = build(n, fn(i) => difference(f, onehot({i}, n)[0, :]));
    output reverse_of_reverse = curvature(point);
    output forward_of_reverse = along(slope, point, v);
    output reverse_of_forward = dot(grad(fn(x) => along(f, x, u))(point), v);
    output second_difference = difference(slope, v);
";

const THIRD_ORDER: &str = "
    output third = dot(grad(curvature)(point), u);
    output third_difference = difference(curvature, u);
";

const AGREEMENTS: [(&str, &str, f64); 6] = [
    ("reverse", "forward", 1e-10),
    ("reverse", "differences", 1e-6),
    ("reverse_of_reverse", "forward_of_reverse", 1e-9),
    ("reverse_of_reverse", "reverse_of_forward", 1e-9),
    ("reverse_of_reverse", "second_difference", 1e-5),
    ("third", "third_difference", 1e-4),
];

/// The optimized native code, and the text as it is written on the stack machine.
fn runs(text: &str, inputs: &Inputs) -> [Result<(Outputs, String), String>; 2] {
    [(Engine::Native, Passes::ALL), (Engine::Vm, Passes::NONE)].map(|(engine, passes)| {
        let (options, mut printed) = (Options { engine, passes, ..Options::default() }, Vec::new());
        let outputs = Program::from_text("test.mx", text, Notation::MatrixLang)
            .and_then(|program| program.compile(inputs, &options)?.run(inputs, &mut printed));
        Ok((outputs.map_err(|error| error.to_string())?, String::from_utf8(printed).unwrap()))
    })
}

fn disagreement(definition: &str, point: &[f64], has_third_order: bool) -> Option<String> {
    let text = format!(
        "input vector point[12]; {definition}{PROBES}{}",
        if has_third_order { THIRD_ORDER } else { "" }
    );
    let inputs = Inputs::new().with("point", matrixlang::Data::borrowed(&[point.len()], point).unwrap());
    let fault = runs(&text, &inputs).into_iter().find_map(|outcome| {
        let outputs = match outcome {
            Ok((outputs, _)) => outputs,
            Err(message) => return Some(message),
        };
        let mut agreements = AGREEMENTS[..AGREEMENTS.len() - usize::from(!has_third_order)].iter();
        agreements.find_map(|&(first, second, tolerance)| {
            let (a, b) = (outputs[first].elements::<f64>(), outputs[second].elements::<f64>());
            let slack = tolerance * a.iter().fold(1.0, |largest: f64, it| largest.max(it.abs()));
            let agree = a.iter().zip(b).all(|(a, b)| (a - b).abs() <= slack);
            (!agree).then(|| format!("{first} is {a:?}, but {second} is {b:?}"))
        })
    });
    fault.map(|fault| format!("{definition}\n{fault}\n"))
}

/// Twelve numbers between 0 and 1, no two of them close.
const POINT: [f64; 12] = [0.83, 0.21, 0.47, 0.12, 0.95, 0.33, 0.58, 0.073, 0.74, 0.39, 0.66, 0.28];

#[track_caller]
fn assert_all_agree(definitions: impl IntoIterator<Item = String>, has_third_order: bool) {
    let faults = definitions.into_iter().filter_map(|text| disagreement(&text, &POINT, has_third_order));
    let faults: Vec<String> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

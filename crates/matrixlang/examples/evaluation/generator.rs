//! Straight-line programs of products, sums, transposes and scalings, with the slack of a first draft:
//! repeated subexpressions, copies, identities, zeros and results that nothing reads.

use reference::SplitMix;

const SIDES: [usize; 8] = [1, 2, 3, 5, 8, 20, 50, 100];

type Sides = (usize, usize);

pub struct Sample {
    pub text: String,
    /// Those of the inputs `M0`, `M1` and so on.
    pub inputs: Vec<Sides>,
}

struct Generator<'a> {
    random: &'a mut SplitMix,
    sides: [usize; 3],
    inputs: Vec<Sides>,
    variables: Vec<(String, Sides)>,
    written: Vec<(String, Sides)>,
}

pub fn sample(random: &mut SplitMix) -> Sample {
    let sides = [(); 3].map(|()| random.pick(&SIDES));
    let mut it = Generator { random, sides, inputs: Vec::new(), variables: Vec::new(), written: Vec::new() };
    let (count, mut statements) = (3 + it.random.below(6), String::new());
    for number in 0..count {
        let (shape, depth) = ((it.side(), it.side()), it.random.pick(&[0, 1, 2, 2, 3]));
        let keyword = if number + 1 == count || it.random.chance(50) { "output" } else { "let" };
        statements += &format!("{keyword} R{number} = {};\n", it.expression(shape, depth));
        it.variables.push((format!("R{number}"), shape));
    }
    let declaration =
        |(number, (rows, columns)): (usize, &Sides)| format!("input matrix M{number}[{rows}, {columns}];\n");
    Sample {
        text: it.inputs.iter().enumerate().map(declaration).chain([statements]).collect(),
        inputs: it.inputs,
    }
}

impl Generator<'_> {
    fn side(&mut self) -> usize {
        self.random.pick(&self.sides)
    }

    fn expression(&mut self, shape @ (rows, columns): Sides, depth: usize) -> String {
        let earlier = if depth == 0 { &self.variables } else { &self.written };
        let fitting: Vec<&String> = earlier.iter().filter(|it| it.1 == shape).map(|it| &it.0).collect();
        if !fitting.is_empty() && self.random.chance(if depth == 0 { 60 } else { 10 }) {
            return self.random.pick(&fitting).clone();
        } else if depth == 0 {
            let name = format!("M{}", self.inputs.len());
            self.inputs.push(shape);
            self.variables.push((name.clone(), shape));
            return name;
        }
        let (inner, form) = (self.side(), self.random.below(20));
        let mut operand = |shape| {
            let depth = if self.random.chance(70) { depth - 1 } else { 0 };
            self.expression(shape, depth)
        };
        let text = match form {
            0..9 => format!("({} * {})", operand((rows, inner)), operand((inner, columns))),
            9..12 => format!("({} + {})", operand(shape), operand(shape)),
            12..14 => format!("({} - {})", operand(shape), operand(shape)),
            14..16 => format!("{}'", operand((columns, rows))),
            16..18 => format!("(1.5 * {})", operand(shape)),
            18 => format!("({} * identity({columns}))", operand(shape)),
            _ => format!("({} + zeros({rows}, {columns}))", operand(shape)),
        };
        self.written.push((text.clone(), shape));
        text
    }
}

//! Stack code and clauses that the compiler did not write.

mod damaged;
mod reference;

use matrixlang::{CodeFormat, Engine, Inputs, Options, Passes, Program};

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 33) as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// The environment variable `STACK_CODE_TRIALS` asks for more.
fn trials(usual: u64) -> u64 {
    std::env::var("STACK_CODE_TRIALS").map_or(usual, |count| count.parse().unwrap())
}

/// What a run prints, and its error if it has one.
fn outcome(program: &Program, options: &Options) -> (Vec<u8>, Option<String>) {
    let mut printed = Vec::new();
    let run =
        program.compile(&Inputs::new(), options).and_then(|code| code.run(&Inputs::new(), &mut printed));
    (printed, run.err().map(|error| error.list()[0].message.clone()))
}

fn block(dice: &mut Dice, types: &[&str], depth: usize, func: Option<usize>, labels: &mut usize) -> String {
    let mut text = String::new();
    for _ in 0..1 + dice.below(6) {
        let (ty, number) = (dice.pick(types), dice.pick(&[0, 1, 2, 3, 5, 9, -1, -7, 64, 200]));
        let mut inner = |dice: &mut Dice| block(dice, types, depth + 1, func, labels);
        text += &match dice.below(if depth < 3 { 19 } else { 14 }) {
            0..=2 => format!("push {ty} {number}\n"),
            3 => format!("set {ty} {number}\n"),
            4 | 5 => dice
                .pick(&["load\n", "store\n", "load\nprint\n", "print\n", "not\n", "gez\n", "where\nprint\n"])
                .into(),
            6 | 7 => {
                let names =
                    ["add", "sub", "mul", "add", "div", "rem", "bitxor", "lsh", "lrsh", "arsh", "and", "or"];
                format!("{}push {ty} {number}\n{}\n", dice.pick(&["", "load\n"]), dice.pick(&names))
            }
            8 => format!("move {}\n", dice.pick(&[1, -1, 2, -2])),
            9 => dice
                .pick(&["deref\nload\nrefer\n", "deref\nstore\nrefer\n", "deref\nmove 1\n", "index\n"])
                .into(),
            10..=12 => format!("call f{}\n", dice.below(3)),
            13 => dice
                .pick(&[
                    if func.is_some() { "ret\n" } else { "load\n" },
                    "load\n",
                    "store\n",
                    "load\nif\nelse\nhalt\nend\n",
                ])
                .into(),
            14 | 15 => format!("{}if\n{}else\n{}end\n", dice.pick(&["", "load\n"]), inner(dice), inner(dice)),
            16 => format!(
                "load\nif\nload\npush {ty} 1\nsub\nstore\ncall f{}\n{}end\n",
                func.unwrap_or(0),
                inner(dice)
            ),
            _ => {
                let body = inner(dice);
                *labels += 1;
                format!(
                    "set {ty} 3\nl{labels}:\nload\nwhile l{labels}\nload\npush {ty} 1\nsub\nstore\nmove 3\n{body}move -3\nend\n"
                )
            }
        };
    }
    text
}

fn random_assembly(seed: u64) -> String {
    let (dice, labels) = (&mut Dice(seed), &mut 0);
    let types = dice.pick(&[
        &["i64"][..],
        &["i64"],
        &["i64", "i64", "i64", "i64", "f64"],
        &["u8"],
        &["i16", "i16", "i16", "f32"],
    ]);
    let mut text: String =
        (0..8).map(|at| format!("set {0} {1}\npush {0} {at}\nmove 1\n", types[0], 12 - at)).collect();
    text += &(0..3)
        .map(|at| format!("func f{at}\n{}end\n", block(dice, types, 1, Some(at), labels)))
        .collect::<String>();
    text + "move -2\n"
        + &block(dice, types, 0, None, labels)
        + &block(dice, types, 0, None, labels)
        + "load\nprint\nprint\nprint\nprint\n"
}

#[test]
fn random_assembly_does_what_a_plain_interpreter_does() {
    let mut finished = 0;
    for seed in 0..trials(150) {
        let text = random_assembly(seed);
        let Some((printed, fault)) = reference::run(&text) else { continue };
        finished += usize::from(fault.is_none());
        let program = Program::from_code("p.rr", text.as_bytes(), CodeFormat::Assembly).unwrap();
        let plain = Options { engine: Engine::Vm, passes: Passes::NONE, ..Options::default() };
        for options in [plain, Options::default()] {
            let (got, error) = outcome(&program, &options);
            let agrees = error
                .as_ref()
                .zip(fault)
                .map_or(error.is_none() && fault.is_none(), |(error, fault)| error.contains(fault));
            assert!(
                agrees && got == printed,
                "seed {seed}, {:?}: {error:?} for {fault:?}\n{text}",
                options.engine
            );
        }
    }
    assert!(finished > 10, "only {finished} programs ran to their ends");
}

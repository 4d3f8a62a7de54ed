//! Programs put together at random, from smooth and bounded parts.

use crate::assert_all_agree;

struct Generator(u64);

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        choices[(self.0 >> 33) as usize % choices.len()]
    }

    /// `S`, `V` and `M` are expressions, `I` an index, `C` a condition, `B` a block and `L` a loop's body.
    fn expand(&mut self, template: &str, depth: usize) -> String {
        let part = |letter: char| {
            let (leaves, nodes): (&[&str], &[&str]) = match letter {
                'S' => (
                    &["s", "t", "x[I]", "w[I]", "m[I, 1]", "0.7"],
                    &[
                        "sin(S * S)",
                        "(S - S)",
                        "mean(V)",
                        "tanh(dot(V, V))",
                        "(if C then S else S)",
                        "chain(S, V, I)",
                    ],
                ),
                'V' => (
                    &["w", "x[4..7]", "m[I, :]", "m[:, I]"],
                    &[
                        "cos(V .* V)",
                        "(V .+ S)",
                        "tanh(M * V)",
                        "{S, S, 1}",
                        "build(3, fn(k) => V[k] * sin(S))",
                    ],
                ),
                'M' => (
                    &["m", "m'"],
                    &["sin(M * M)", "cos(V * V')", "(M .- V)", "inv(sin(M) + 4 * identity(3))"],
                ),
                'I' => (&["0", "2", "mod(i, 3)", "mod(i + count, 3)"], &["1", "mod(i, 2)"]),
                'C' => (&["i > 0", "mod(i, 2) == 0", "x[i] > 0.5"], &["count > 2", "i == 1"]),
                'B' => (
                    &[
                        "s = sin(S);",
                        "t = cos(S);",
                        "w = sin(V);",
                        "w[I] = sin(S);",
                        "m[I, :] = cos(V);",
                        "m = sin(M);",
                    ],
                    &[
                        "B B B",
                        "if C { B } else { B } B",
                        "if i == 2 { B return S; } B",
                        "for i in 0..3 { L } B",
                        "for i in 1..count { L } B",
                        "int passes = 0; while passes < 2 { passes += 1; L }",
                    ],
                ),
                'L' => (&["B"], &["B B", "B if C { B break; } B", "if C { if C { continue; } B } B"]),
                other => return other.to_string(),
            };
            let template = self.pick(if depth == 0 { leaves } else { nodes });
            let text = self.expand(template, depth.saturating_sub(1));
            if template.starts_with("int") { format!("if true {{ {text} }}") } else { text }
        };
        template.chars().map(part).collect()
    }
}

#[test]
fn random_programs() {
    let program = |seed: u64| {
        let mut generator = Generator(seed);
        let (start, body) = (generator.expand("s = S; w = V;", 3), generator.expand("B", 3));
        let end = generator.expand("S + sum(V)", 2);
        format!(
            "input int count = 4;
             fn chain(scalar s, vector v[3], int n) = if n == 0 then s else sin(chain(s * v[n], v, n - 1));
             fn f(vector x[12]) {{
                 int i = 1;
                 let (s, t, w, m) = (x[0], x[1], x[2..5], reshape(x[3..12], 3, 3));
                 {start} {body}
                 return {end} + s * t + sum(m * w);
             }}"
        )
    };
    assert_all_agree((0..40).map(program), false);
}

//! Chains of stencils on a grid that outgrows the cache, which native code runs a band of rows at a time.

use reference::SplitMix;

struct Grid {
    name: String,
    rows: usize,
    columns: usize,
}

pub fn program(random: &mut SplitMix, columns: usize, rows: usize) -> String {
    let mut text = format!("input matrix<f64> in0[{rows}, {columns}] = uniform(1, {rows}, {columns});\n");
    let mut grids = vec![Grid { name: "in0".into(), rows, columns }];
    for stage in 1..4 + random.below(3) {
        let last = &grids[stage - 1];
        let (rows, columns) = (last.rows - random.below(4), last.columns - random.below(2));
        let made = Grid { name: format!("v{stage}"), rows, columns };
        let is_built = random.chance(40);
        let sources = [last, last, &grids[random.below(stage)]];
        let [a, b, c] = sources.map(|source| shifted(random, source, &made, is_built));
        let value = format!("{}({a} - {b} .* {c})", random.pick(&["", "", "abs", "tanh"]));
        let value = if is_built { format!("build({rows}, {columns}, fn(i, j) => {value})") } else { value };
        text += &format!("let {} = {value};\n", made.name);
        if random.chance(8) {
            text += &format!("output {}_too = {0};\n", made.name);
        }
        grids.push(made);
    }
    text + &format!("output {};\n", grids[grids.len() - 1].name)
}

/// A part of `source` that is as large as `made`, or its element at `i, j`.
fn shifted(random: &mut SplitMix, source: &Grid, made: &Grid, is_element: bool) -> String {
    let (Grid { name, .. }, &Grid { rows, columns, .. }) = (source, made);
    let (down, right) = (random.below(source.rows - rows + 1), random.below(source.columns - columns + 1));
    let (tall, wide) = (format!("{down}..{}", down + rows), format!("{right}..{}", right + columns));
    match random.below(30) {
        0..5 if !is_element => format!("{name}[{tall}, :][:, {wide}]"),
        _ if !is_element => format!("{name}[{tall}, {wide}]"),
        0 => format!("{name}[{rows} - 1 - i, j]"),
        1 => format!("{name}[3, j]"),
        2 => format!("(if i > 0 then {name}[i - 1, j] else 1)"),
        3 | 4 => format!("{name}[{down} + i, 0]"),
        5 | 6 => format!("mean({name}[i..i + {}, j])", down + 1),
        _ => format!("{name}[i + {down}, j + {right}]"),
    }
}

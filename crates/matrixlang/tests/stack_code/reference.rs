//! RRVM, one instruction at a time, for the types and instructions that the random programs have.

#[derive(Clone, Copy)]
struct Slot<'a>(&'a str, i128, f64);

const ZERO: Slot = Slot("i64", 0, 0.0);
const MOST_STEPS: usize = 20_000;

fn width(ty: &str) -> u32 {
    ty[1..].parse().unwrap_or(64)
}

fn fitted(ty: &str, whole: i128, real: f64) -> Slot<'_> {
    let unused = 128 - width(ty);
    match ty {
        "f32" => Slot(ty, 0, (real as f32).into()),
        "f64" => Slot(ty, 0, real),
        "u8" => Slot(ty, whole & 255, 0.0),
        _ => Slot(ty, whole << unused >> unused, 0.0),
    }
}

fn is_true(slot: Slot) -> bool {
    slot.1 != 0 || slot.2 != 0.0
}

fn truth(ty: &str, holds: bool) -> Slot<'_> {
    fitted(ty, holds.into(), holds.into())
}

fn binary<'a>(name: &str, a: Slot<'a>, b: Slot<'a>) -> Result<Slot<'a>, &'static str> {
    let (Slot(ty, x, p), Slot(_, y, q), is_real) = (a, b, a.0.starts_with('f'));
    let count = if (0..width(ty).into()).contains(&y) { y as u32 } else { width(ty) };
    Ok(match name {
        _ if a.0 != b.0 => return Err("type mismatch"),
        "add" => fitted(ty, x + y, p + q),
        "sub" => fitted(ty, x - y, p - q),
        "mul" => fitted(ty, x * y, p * q),
        "and" => truth(ty, is_true(a) && is_true(b)),
        "or" => truth(ty, is_true(a) || is_true(b)),
        "div" if is_real => fitted(ty, 0, p / q),
        _ if is_real => return Err("type mismatch"),
        "div" => fitted(ty, x.checked_div(y).ok_or("division by zero")?, 0.0),
        "rem" => fitted(ty, x.checked_rem(y).ok_or("division by zero")?, 0.0),
        "bitxor" => fitted(ty, x ^ y, 0.0),
        "lsh" => fitted(ty, x << count, 0.0),
        "arsh" => fitted(ty, x >> count, 0.0),
        _ => fitted(ty, (x & ((1 << width(ty)) - 1)) >> count, 0.0),
    })
}

/// For each line that opens or ends a part of a block, where control goes when it jumps.
fn jumps(lines: &[Vec<&str>]) -> Vec<usize> {
    let (mut targets, mut open) = (Vec::from_iter(1..=lines.len()), Vec::new());
    for (at, words) in lines.iter().enumerate() {
        if matches!(words[0], "else" | "end") {
            let opener: usize = open.pop().unwrap();
            targets[opener] = at + 1;
            match lines[opener][..] {
                ["while", label] => {
                    targets[at] = lines.iter().position(|it| it[0] == format!("{label}:")).unwrap()
                }
                ["func", _] => targets[at] = usize::MAX,
                _ => {}
            }
        }
        open.extend(matches!(words[0], "if" | "else" | "while" | "func").then_some(at));
    }
    targets
}

/// What the program prints and its fault, unless it takes too long.
pub fn run(text: &str) -> Option<(Vec<u8>, Option<&'static str>)> {
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split(' ').collect()).collect();
    let (targets, mut printed) = (jumps(&lines), String::new());
    let (mut stack, mut tape, mut saved, mut calls) = ([ZERO; 1024], [ZERO; 1024], Vec::new(), Vec::new());
    let (mut next, mut height, mut tp) = (0, 0usize, 0i128);
    let mut step = || -> Result<bool, &'static str> {
        let (Some(words), at) = (lines.get(next), next) else { return Ok(false) };
        next += 1;
        let mut pop =
            || height.checked_sub(1).map(|top| (height = top, stack[top]).1).ok_or("stack underflow");
        let (cell, mut pushed) = (&mut tape[tp as usize], None);
        match words[..] {
            ["push", ty, number] => {
                pushed = Some(fitted(ty, number.parse().unwrap(), number.parse().unwrap()))
            }
            ["set", ty, number] => *cell = fitted(ty, number.parse().unwrap(), number.parse().unwrap()),
            ["load"] => pushed = Some(*cell),
            ["store"] => *cell = pop()?,
            ["where"] => pushed = Some(Slot("ptr", tp, 0.0)),
            ["print"] => {
                printed += &pop().map(|it| {
                    if it.0.starts_with('f') {
                        format!("{:.6}\n", it.2).to_lowercase()
                    } else {
                        format!("{}\n", it.1)
                    }
                })?
            }
            ["not"] => pushed = Some(pop().map(|it| truth(it.0, !is_true(it)))?),
            ["gez"] => pushed = Some(pop().map(|it| truth(it.0, it.1 >= 0 && it.2 >= 0.0))?),
            ["move", step] => tp += step.parse::<i128>().unwrap(),
            ["index" | "deref"] if cell.0.starts_with('f') => return Err("type mismatch"),
            ["index"] => tp += cell.1,
            ["deref"] if saved.len() == 1024 => return Err("pointer stack overflow"),
            ["deref"] => saved.push(std::mem::replace(&mut tp, cell.1)),
            ["refer"] => tp = saved.pop().ok_or("pointer stack underflow")?,
            ["if" | "while", ..] => next = if is_true(pop()?) { next } else { targets[at] },
            ["call", name] => {
                calls.push((next, height));
                next = 1 + lines.iter().position(|it| it[..] == ["func", name]).unwrap();
            }
            ["else" | "func" | "end", ..] if targets[at] != usize::MAX => next = targets[at],
            ["ret" | "end"] => {
                let (back, before) = calls.pop().unwrap();
                pushed = Some(if height > before { stack[height - 1] } else { ZERO });
                (next, height) = (back, before);
            }
            ["halt"] => return Ok(false),
            [label] if label.ends_with(':') => {}
            _ => pushed = Some(pop().and_then(|right| binary(words[0], pop()?, right))?),
        }
        if let Some(slot) = pushed {
            *stack.get_mut(height).ok_or("stack overflow")? = slot;
            height += 1;
        }
        if (0..1024).contains(&tp) { Ok(true) } else { Err("tape pointer") }
    };
    let ending = (0..MOST_STEPS).map(|_| step()).find(|outcome| *outcome != Ok(true))?;
    Some((printed.into(), ending.err()))
}

//! Makes a failing program small enough to read.

/// Drops statements, whole blocks, and the braces around blocks, for as long as the program still fails.
pub fn shrink(text: &str, fails: impl Fn(&str) -> bool) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    loop {
        let before = lines.len();
        for at in (0..before).rev() {
            if at >= lines.len() || lines[at].starts_with('}') {
                continue;
            }
            let end = statement_end(&lines, at);
            let dropped = [&lines[..at], &lines[end + 1..]].concat();
            let unwrapped =
                (end > at).then(|| [&lines[..at], &lines[at + 1..end], &lines[end + 1..]].concat());
            if let Some(smaller) = [dropped].into_iter().chain(unwrapped).find(|it| fails(&it.join("\n"))) {
                lines = smaller;
            }
        }
        if lines.len() == before {
            return lines.join("\n");
        }
    }
}

fn statement_end(lines: &[&str], start: usize) -> usize {
    let mut depth = 0;
    let closes = |line: &&str| {
        depth += i32::from(line.ends_with('{')) - i32::from(line.starts_with('}'));
        depth == 0
    };
    start + lines[start..].iter().position(closes).expect("braces match")
}

#[test]
fn only_what_the_failure_needs_is_left() {
    let text = "a;\nif c {\nb;\nfor i {\nbad;\n}\n}\nif d {\ne;\n} else {\nf;\n}\nworse;";
    assert_eq!(shrink(text, |text| text.contains("bad") && text.contains("worse")), "bad;\nworse;");
}

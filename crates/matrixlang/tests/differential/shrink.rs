//! Makes a failing program small enough to read.

/// Takes away statements and operations for as long as the program still fails.
pub fn shrink(text: &str, fails: impl Fn(&str) -> bool) -> String {
    let mut text = without_statements(text, &fails);
    let mut from = 0;
    while let Some(start) = text[from..].find('(').map(|at| from + at) {
        let (before, group) = (&text[..start], parenthesized(&text[start..]));
        let line = before.rsplit('\n').next().unwrap();
        let is_fixed = line.starts_with("input") || line.starts_with("fn noise") || line.contains("slope =");
        let replaced = |part: &str| format!("{before}({part}){}", &text[start + group.len()..]);
        let smaller =
            operands(&group[1..group.len() - 1]).filter(|_| !is_fixed).map(replaced).find(|it| fails(it));
        match smaller {
            Some(smaller) => text = smaller,
            None => from = start + 1,
        }
    }
    without_statements(&text, &fails)
}

/// From the opening parenthesis that `text` starts with to its partner.
fn parenthesized(text: &str) -> &str {
    let mut depth = 0;
    let closes = |byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    };
    &text[..=text.bytes().position(closes).expect("parentheses match")]
}

/// The variables and the contents of parentheses in an expression.
fn operands(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let names = words.filter(|word| word.starts_with(['v', 'i']) && word.contains(char::is_numeric));
    let groups = text.match_indices('(').map(|(at, _)| parenthesized(&text[at..]));
    names.chain(groups.map(|group| &group[1..group.len() - 1])).filter(move |part| part.len() < text.len())
}

/// Drops statements, whole blocks, and the braces around blocks.
fn without_statements(text: &str, fails: impl Fn(&str) -> bool) -> String {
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

#[test]
fn an_expression_gives_way_to_the_operand_that_the_failure_needs() {
    let text = "a = (sin(v1) + (v2 * (in3 - v4)));";
    assert_eq!(shrink(text, |text| text.contains("in3")), "a = (in3);");
}

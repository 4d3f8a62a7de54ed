//! Edits of whole words and lines. Unlike libFuzzer's own edits of bytes, they often leave a text that parses.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;
use syntax::Notation;

const NUMBERS: &str = "0 1 2 3 4 9 17 63 64 73 128 255 256 65536 2147483648 4294967296 4611686018427387903 \
    9223372036854775807 9223372036854775808 18446744073709551615 0.5 0.0 1e308 1e-320";
const OPERATORS: &str = "+ - * / \\ ^ .+ .- .* ./ .^ .< .== < <= > >= == != && || = += *= .. : ' !";

/// Keywords and the names of built-ins.
static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let keywords = [Notation::MatrixLang, Notation::Bagl].map(syntax::keywords).concat();
    [keywords, check::builtin_names()].concat()
});

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Name,
    Number,
    Operator,
    Other,
}

fn class_of(byte: u8) -> Class {
    match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => Class::Name,
        b'0'..=b'9' => Class::Number,
        _ if byte != b' ' && OPERATORS.as_bytes().contains(&byte) => Class::Operator,
        _ => Class::Other,
    }
}

/// `None` leaves this edit to libFuzzer.
pub fn edit(text: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut throws = 0;
    let mut below = |limit: usize| {
        throws += 1;
        (BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, throws)) as usize).checked_rem(limit)
    };
    let kind = below(12)?;
    if kind < 4 {
        return None;
    } else if kind < 7 {
        let mut lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();
        let (here, there) = (below(lines.len())?, below(lines.len())?);
        match kind {
            4 => _ = lines.drain(here..if there % 2 == 0 { here + 1 } else { lines.len() }),
            5 => lines.insert(there, lines[here]),
            _ => lines.swap(here, there),
        }
        return Some(lines.concat());
    }
    let joins = |&a: &u8, &b: &u8| match (class_of(a), class_of(b)) {
        (Class::Name, Class::Number) => true,
        (first, second) => first == second,
    };
    let mut words: Vec<&[u8]> = text.chunk_by(joins).collect();
    let places: Vec<usize> = (0..words.len()).filter(|&at| class_of(words[at][0]) != Class::Other).collect();
    let place = places[below(places.len())?];
    let class = class_of(words[place][0]);
    let choices: Vec<&[u8]> = match class {
        _ if kind < 10 => words.iter().copied().filter(|word| class_of(word[0]) == class).collect(),
        Class::Number => NUMBERS.split(' ').map(str::as_bytes).collect(),
        Class::Operator => OPERATORS.split(' ').map(str::as_bytes).collect(),
        _ => NAMES.iter().map(|name| name.as_bytes()).collect(),
    };
    words[place] = choices[below(choices.len())?];
    Some(words.concat())
}

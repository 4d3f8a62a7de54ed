//! `.mxb` files: the lines of stack code in binary, with the source text that they point into.
//!
//! `docs/assembly.md` gives the format. Instructions are stored by their mnemonics, and the tags of
//! terms are written out below, so nothing depends on the order of any enum.

use crate::line::Line;
use ir::spelling::{MAX_TERM_DEPTH, Term};
use rustc_hash::FxHashMap;
use syntax::{FileId, Notation, Sources, Span};

const MAGIC: &[u8; 4] = b"\x89MXB";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = 20;
const NOTATIONS: [(&str, Notation); 2] = [("matrixlang", Notation::MatrixLang), ("bagl", Notation::Bagl)];

const INTEGER: u128 = 0;
const REAL: u128 = 1;
const TEXT: u128 = 2;
const LIST: u128 = 3;
const COMPOUND: u128 = 4;

pub(crate) fn encode<'a>(lines: Vec<&'a Line>, sources: &'a Sources, notation: Notation) -> Vec<u8> {
    let mut encoder = Encoder::default();
    encoder.text(NOTATIONS.iter().find(|(_, it)| *it == notation).unwrap_or(&NOTATIONS[0]).0);
    let files = lines.iter().map(|line| line.span.file.0 + 1).max().unwrap_or(0);
    encoder.number(files.into());
    for file in (0..files).map(FileId) {
        encoder.text(sources.name(file));
        encoder.text(sources.text(file));
    }
    encoder.number(lines.len() as u128);
    for Line { name, operands, span } in lines {
        encoder.word(name);
        [span.file.0, span.start, span.end].into_iter().for_each(|part| encoder.number(part.into()));
        encoder.terms(operands);
    }
    let (length, sum) = (encoder.bytes.len() as u64, crc32fast::hash(&encoder.bytes));
    [&MAGIC[..], &VERSION.to_le_bytes(), &length.to_le_bytes(), &sum.to_le_bytes(), &encoder.bytes].concat()
}

#[derive(Default)]
struct Encoder<'a> {
    bytes: Vec<u8>,
    words: FxHashMap<&'a str, usize>,
}

impl<'a> Encoder<'a> {
    fn number(&mut self, mut number: u128) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    fn text(&mut self, text: &str) {
        self.number(text.len() as u128);
        self.bytes.extend(text.bytes());
    }

    fn word(&mut self, word: &'a str) {
        let next = self.words.len();
        let position = *self.words.entry(word).or_insert(next);
        self.number(position as u128);
        if position == next {
            self.text(word);
        }
    }

    fn terms(&mut self, terms: &'a [Term]) {
        self.number(terms.len() as u128);
        for term in terms {
            match term {
                Term::Integer(value) => [INTEGER, ((value << 1) ^ (value >> 127)) as u128]
                    .into_iter()
                    .for_each(|it| self.number(it)),
                Term::Real(value) => {
                    self.number(REAL);
                    self.bytes.extend(value.to_le_bytes());
                }
                Term::Text(text) | Term::Variable(text) => {
                    self.number(TEXT);
                    self.text(text);
                }
                Term::List(items) => {
                    self.number(LIST);
                    self.terms(items);
                }
                Term::Compound(name, arguments) => {
                    self.number(COMPOUND);
                    self.word(name);
                    self.terms(arguments);
                }
            }
        }
    }
}

pub(crate) fn decode(bytes: &[u8]) -> Result<(Vec<Line>, Sources, Notation), String> {
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err("it is not MatrixLang bytecode".into());
    }
    let cut = "it is cut short";
    let (header, body) = bytes.split_at_checked(HEADER_BYTES).ok_or(cut)?;
    let field = |at: std::ops::Range<usize>| {
        header[at].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    };
    match (field(4..8), field(8..16)) {
        (version, _) if version > VERSION.into() => Err(format!(
            "it has version {version}, which is newer than version {VERSION} that this release reads"
        )),
        (_, length) if length > body.len() as u64 => Err(cut.into()),
        (1.., length) if length == body.len() as u64 && field(16..20) == crc32fast::hash(body).into() => {
            // Words are copied at each use, so their total length has a limit of its own.
            let mut decoder = Decoder { rest: body, words: Vec::new(), room: 64 * body.len() as u64 };
            decoder
                .file()
                .ok_or_else(|| format!("it is malformed at byte {}", bytes.len() - decoder.rest.len()))
        }
        _ => Err("it is damaged: its checksum or its header does not match its contents".into()),
    }
}

struct Decoder<'a> {
    rest: &'a [u8],
    words: Vec<&'a str>,
    room: u64,
}

impl<'a> Decoder<'a> {
    fn file(&mut self) -> Option<(Vec<Line>, Sources, Notation)> {
        let (name, mut sources) = (self.text()?, Sources::default());
        let notation = NOTATIONS.iter().find(|(known, _)| *known == name)?.1;
        for _ in 0..self.count()? {
            sources.add(self.text()?, self.text()?);
        }
        let lines = (0..self.count()?).map(|_| {
            let (name, span) = (
                self.word()?,
                Span { file: FileId(self.count()?), start: self.count()?, end: self.count()? },
            );
            sources.text(span.file).get(span.range())?;
            Some(Line { name, span, operands: self.terms(0)? })
        });
        let lines = lines.collect::<Option<_>>()?;
        self.rest.is_empty().then_some((lines, sources, notation))
    }

    fn number(&mut self) -> Option<u128> {
        let length = self.rest.iter().take(18).position(|byte| byte & 0x80 == 0)? + 1;
        Some(
            self.rest
                .split_off(..length)?
                .iter()
                .rev()
                .fold(0, |value, byte| value << 7 | u128::from(byte & 0x7f)),
        )
    }

    fn count(&mut self) -> Option<u32> {
        self.number()?.try_into().ok()
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = self.count()? as usize;
        str::from_utf8(self.rest.split_off(..length)?).ok()
    }

    fn word(&mut self) -> Option<String> {
        let position = self.count()? as usize;
        if position == self.words.len() {
            let word = self.text()?;
            self.words.push(word);
        }
        let word = *self.words.get(position)?;
        self.room = self.room.checked_sub(word.len() as u64)?;
        Some(word.into())
    }

    fn terms(&mut self, depth: usize) -> Option<Vec<Term>> {
        (0..self.count().filter(|_| depth <= MAX_TERM_DEPTH)?).map(|_| self.term(depth + 1)).collect()
    }

    fn term(&mut self, depth: usize) -> Option<Term> {
        Some(match self.number()? {
            INTEGER => {
                self.number().map(|code| Term::Integer((code >> 1) as i128 ^ -((code & 1) as i128)))?
            }
            REAL => Term::real(f64::from_le_bytes(self.rest.split_off(..8)?.try_into().ok()?)),
            TEXT => Term::Text(self.text()?.into()),
            LIST => Term::List(self.terms(depth)?),
            COMPOUND => Term::Compound(self.word()?, self.terms(depth)?),
            _ => return None,
        })
    }
}

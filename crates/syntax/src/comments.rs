//! Comments, which the parsers never see but a formatter must keep.

use crate::token::{Kind, Lexicon};
use crate::{FileId, Notation, Sources, Span, Token, tokens};

/// As [`tokens`], with a token of the kind `COMMENT` for each comment.
pub fn tokens_and_comments(sources: &Sources, file: FileId, notation: Notation) -> Vec<Token> {
    let (text, lexicon) = (sources.text(file).as_bytes(), Lexicon::of(notation));
    let (mut all, mut offset) = (Vec::new(), 0);
    for token in tokens(sources, file, notation).0.into_iter().map(Some).chain([None]) {
        let gap_end = token.map_or(text.len(), |token| token.span.start as usize);
        while offset < gap_end {
            let (kind, length) = lexicon.longest_match(&text[offset..gap_end]);
            if kind == Kind::Comment {
                let span = Span { file, start: offset as u32, end: (offset + length) as u32 };
                all.push(Token { kind: "COMMENT", span });
            }
            offset += length;
        }
        offset = token.map_or(offset, |token| token.span.end as usize);
        all.extend(token);
    }
    all
}

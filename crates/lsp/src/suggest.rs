//! Completion and signature help.

use crate::builtins;
use crate::snapshot::Snapshot;
use ls_types::{
    CompletionItem, CompletionItemKind, Documentation, ParameterInformation, ParameterLabel, Position,
    SignatureHelp, SignatureInformation,
};
use matrixlang::SymbolKind;

pub fn completions(snapshot: &Snapshot, position: Position) -> Vec<CompletionItem> {
    let (offset, notation) = (snapshot.cursor(position), snapshot.document.notation);
    let typed = snapshot.tokens.get(snapshot.token_after(offset.saturating_sub(1)));
    if typed
        .is_some_and(|token| token.span.start < offset && matches!(token.kind, "COMMENT" | "STRING_LITERAL"))
    {
        return Vec::new();
    }
    let item = |group: u8, label: &str, kind, detail: Option<String>| CompletionItem {
        label: label.into(),
        kind: Some(kind),
        detail,
        sort_text: Some(format!("{group}{label}")),
        ..Default::default()
    };
    let visible = snapshot.visible(offset);
    let names = visible.iter().map(|(name, &at)| {
        let symbol = &snapshot.outline.symbols[at];
        let kind = match symbol.kind {
            SymbolKind::Function => CompletionItemKind::FUNCTION,
            SymbolKind::Size => CompletionItemKind::CONSTANT,
            _ => CompletionItemKind::VARIABLE,
        };
        item(0, name, kind, Some(symbol.ty.clone()))
    });
    let built_in =
        builtins::all(notation).iter().filter(|it| !visible.contains_key(it.name)).map(|it| CompletionItem {
            documentation: Some(Documentation::String(it.description.into())),
            ..item(1, it.name, CompletionItemKind::FUNCTION, Some(it.signatures.join(", ")))
        });
    let keywords = syntax::keywords(notation).iter().filter(|word| builtins::find(word, notation).is_none());
    names
        .chain(built_in)
        .chain(keywords.map(|word| item(2, word, CompletionItemKind::KEYWORD, None)))
        .collect()
}

pub fn signature_help(snapshot: &Snapshot, position: Position) -> Option<SignatureHelp> {
    let before = &snapshot.tokens[..snapshot.token_after(snapshot.cursor(position))];
    let (mut depth, mut commas) = (0, 0);
    for pair in before.windows(2).rev() {
        match pair[1].kind {
            "SEMICOLON" => break,
            "COMMA" if depth == 0 => commas += 1,
            "RIGHT_PAREN" | "RIGHT_BRACKET" | "RIGHT_BRACE" => depth += 1,
            "LEFT_PAREN" | "LEFT_BRACKET" | "LEFT_BRACE" if depth > 0 => depth -= 1,
            "LEFT_PAREN" if let Some(signatures) = signatures(snapshot, pair[0].span) => {
                return Some(help(signatures, commas));
            }
            "LEFT_PAREN" | "LEFT_BRACKET" | "LEFT_BRACE" => commas = 0,
            _ => {}
        }
    }
    None
}

fn signatures(snapshot: &Snapshot, callee: syntax::Span) -> Option<Vec<SignatureInformation>> {
    let signature = |name: &str, parameters: Vec<&str>, about: &str| {
        let mut start = name.len() as u32 + 1;
        let places = parameters.iter().map(|parameter| {
            let label = ParameterLabel::LabelOffsets([start, start + parameter.len() as u32]);
            start += (parameter.len() + ", ".len()) as u32;
            ParameterInformation { label, documentation: None }
        });
        SignatureInformation {
            parameters: Some(places.collect()),
            label: format!("{name}({})", parameters.join(", ")),
            documentation: Some(Documentation::String(about.into())),
            active_parameter: None,
        }
    };
    if let Some(symbol) = snapshot.symbol(callee).map(|at| &snapshot.outline.symbols[at]) {
        let parameters = symbol.parameters.as_ref()?.iter().map(String::as_str).collect();
        return Some(vec![signature(&symbol.name, parameters, &symbol.ty)]);
    }
    let builtin = builtins::find(snapshot.text(callee), snapshot.document.notation)?;
    let lists = builtin.signatures.iter().filter_map(|text| text.split_once('(')?.1.strip_suffix(')'));
    let all: Vec<_> =
        lists.map(|list| signature(builtin.name, list.split(", ").collect(), builtin.description)).collect();
    (!all.is_empty()).then_some(all)
}

fn help(signatures: Vec<SignatureInformation>, commas: usize) -> SignatureHelp {
    let count = |signature: &SignatureInformation| signature.parameters.as_ref().map_or(0, Vec::len);
    let active = signatures.iter().position(|it| count(it) > commas).unwrap_or(signatures.len() - 1);
    let parameter = commas.min(count(&signatures[active]).saturating_sub(1));
    SignatureHelp {
        signatures,
        active_signature: Some(active as u32),
        active_parameter: Some(parameter as u32),
    }
}

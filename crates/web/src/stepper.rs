//! The steps of the scanner and the parser, and the tables that they walk.

use crate::offsets::without_mark;
use crate::request::Request;
use serde_json::{Value, json};
use syntax::automaton::{Automaton, State};
use syntax::{Action, Category, Notation, ParseStep, Piece, Sources, Token};

const MOST_STEPPED_BYTES: usize = 32 << 10;

fn pieces<'a>(request: &'a Request) -> impl Iterator<Item = Piece> + 'a {
    syntax::pieces(without_mark(&request.bundle.text), request.bundle.notation)
}

pub fn colours(request: &Request) -> Value {
    let text = without_mark(&request.bundle.text);
    let colour = |Piece { category, range, .. }| {
        let class = match category {
            Category::Name if text[range.end..].starts_with('(') => "call",
            Category::Space | Category::Name | Category::Punctuation | Category::Fault => return None,
            Category::Comment => "comment",
            Category::Keyword => "keyword",
            Category::Number => "number",
            Category::String => "string",
        };
        Some(json!([class, request.offsets.range(range)]))
    };
    pieces(request).take_while(|_| !request.is_assembly()).filter_map(colour).collect()
}

fn refusal(request: &Request) -> Option<Value> {
    if request.is_assembly() {
        return Some(
            json!({ "refusal": "Assembly is read a line at a time, with no tables to step through." }),
        );
    }
    let is_long = request.bundle.text.len() > MOST_STEPPED_BYTES;
    is_long.then(|| json!({ "refusal": "The stepper takes at most 32 KiB of text." }))
}

pub fn scanner(request: &Request) -> Value {
    let (text, notation) = (without_mark(&request.bundle.text), request.bundle.notation);
    let step = |Piece { kind, category, range }| {
        let matches = syntax::matching_rules(&text[range.start..], notation).into_iter().map(|(order, length)| {
            let (rule, range) = (&syntax::scan_rules(notation)[order], range.start..range.start + length);
            let range = request.offsets.range(range);
            json!({ "order": order + 1, "kind": rule.kind, "spelling": rule.spelling, "length": length, "range": range })
        });
        let (matches, skipped) =
            (matches.collect::<Value>(), matches!(category, Category::Space | Category::Comment));
        json!({ "kind": kind, "range": request.offsets.range(range), "skipped": skipped, "matches": matches })
    };
    refusal(request).unwrap_or_else(|| json!({ "steps": pieces(request).map(step).collect::<Value>() }))
}

pub fn parser(request: &Request) -> Value {
    if request.bundle.notation != Notation::MatrixLang {
        return json!({ "refusal": "Only MatrixLang is parsed from tables, so this notation has no states to step through." });
    } else if let Some(refusal) = refusal(request) {
        return refusal;
    }
    let mut sources = Sources::default();
    let file = sources.add("", &request.bundle.text);
    let (steps, errors) = syntax::parse_steps(&sources, file);
    let token = |token: Token| json!({ "terminal": token.terminal(), "range": request.offsets.range(token.span.range()) });
    let step = |step| match step {
        ParseStep::Shift { token: next, state } => {
            json!({ "action": "shift", "token": token(next), "state": state })
        }
        ParseStep::Reduce { number, lookahead, state, .. } => {
            json!({ "action": "reduce", "token": token(lookahead), "production": number, "state": state })
        }
        ParseStep::Reject(next) => {
            let error = errors.iter().find(|error| error.span.is_some_and(|span| next.span.contains(span)));
            json!({ "action": "reject", "token": token(next), "message": error.map(|error| &error.message) })
        }
        ParseStep::Pop => json!({ "action": "pop" }),
        ParseStep::Discard(next) => json!({ "action": "discard", "token": token(next) }),
        ParseStep::Accept => json!({ "action": "accept" }),
    };
    json!({ "steps": steps.into_iter().map(step).collect::<Value>() })
}

pub fn automaton() -> Value {
    let Automaton { precedence, productions, states } = syntax::automaton::automaton();
    let state = |State { items, actions, gotos, conflicts }| {
        let actions = actions.into_iter().map(|(terminal, action)| match action {
            Action::Shift(state) => json!([terminal, "shift", state]),
            Action::Reduce(production) => json!([terminal, "reduce", production]),
            Action::Accept => json!([terminal, "accept", 0]),
            Action::Reject => json!([terminal, "reject", 0]),
        });
        let conflicts = conflicts
            .iter()
            .map(|it| json!({ "terminal": it.terminal, "level": it.level, "shift": it.shift, "reduce": it.reduce }));
        json!({ "items": items, "actions": actions.collect::<Value>(), "gotos": gotos, "conflicts": conflicts.collect::<Value>() })
    };
    let productions =
        productions.iter().map(|it| json!({ "head": it.head, "body": it.body, "level": it.level }));
    let rules = syntax::scan_rules(Notation::MatrixLang).iter().map(|rule| json!([rule.kind, rule.spelling]));
    json!({
        "precedence": precedence,
        "productions": productions.collect::<Value>(),
        "states": states.into_iter().map(state).collect::<Value>(),
        "tokens": rules.collect::<Value>(),
    })
}

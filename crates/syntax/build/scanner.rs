//! `grammar/tokens.l` to the `Kind` enum and one automaton per notation, as Rust source.

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};
use std::collections::HashMap;

/// One spelling of one kind of token.
pub struct Rule<'a> {
    pub kind: &'a str,
    notation: &'a str,
    spelling: &'a str,
    /// The text, unless the spelling is a regular expression.
    pub literal: Option<&'a str>,
    pattern: String,
}

pub fn read_rules(file: &str) -> Vec<Rule<'_>> {
    let mut rules = Vec::new();
    for line in file.lines().filter(|line| !line.starts_with("//")) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let [kind, notation, spellings @ ..] = words.as_slice() else { continue };
        assert!(["both", "matrixlang", "bagl"].contains(notation), "unknown notation in `{line}`");
        for spelling in spellings {
            let inside = &spelling[1..spelling.len() - 1];
            let literal = spelling.starts_with('\'').then_some(inside);
            let pattern = match literal {
                Some(text) => text.bytes().map(|byte| format!("\\x{byte:02x}")).collect(),
                None => inside.to_owned(),
            };
            rules.push(Rule { kind, notation, spelling, literal, pattern });
        }
    }
    rules
}

/// Every kind, in the order of the enum. `ERROR` is the grammar's `error`.
pub fn kinds<'a>(rules: &[Rule<'a>]) -> Vec<&'a str> {
    let mut kinds = vec!["END", "ERROR"];
    for rule in rules {
        if !kinds.contains(&rule.kind) {
            kinds.push(rule.kind);
        }
    }
    kinds
}

/// What the scanner needs, and what only tools do.
pub fn generate(rules: &[Rule<'_>]) -> (String, String) {
    let kinds = kinds(rules);
    let variants: Vec<String> = kinds.iter().map(|kind| camel_case(kind)).collect();
    let literals: Vec<Option<&str>> =
        kinds.iter().map(|&kind| rules.iter().find(|rule| rule.kind == kind)?.literal).collect();
    let mut code = format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {{ {} }}
        pub(crate) static KINDS: &[Kind] = &[Kind::{}];
        static NAMES: &[&str] = &{kinds:?};
        static LITERALS: &[Option<&str>] = &{literals:?};\n",
        variants.join(", "),
        variants.join(", Kind::"),
    );
    let mut rule_sets = String::new();
    for notation in ["matrixlang", "bagl"] {
        let own: Vec<&Rule> =
            rules.iter().filter(|rule| ["both", notation].contains(&rule.notation)).collect();
        let (name, (lexicon, sets)) = (notation.to_uppercase(), lexicon(&own));
        code += &format!("static {name}: Lexicon = {lexicon};\n");
        let listed: Vec<String> = own
            .iter()
            .map(|Rule { kind, spelling, .. }| {
                format!("ScanRule {{ kind: {kind:?}, spelling: {spelling:?} }}")
            })
            .collect();
        rule_sets += &format!("static {name}_RULES: RuleSets = (&[{}], &[{sets}]);\n", listed.join(", "));
    }
    (code, rule_sets)
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_owned() + &word[1..].to_lowercase()).collect()
}

/// Copies the automaton into plain tables, with the dead state first and the start state second.
/// Also lists the rules that match in each state.
fn lexicon(rules: &[&Rule<'_>]) -> (String, String) {
    let patterns: Vec<&str> = rules.iter().map(|rule| rule.pattern.as_str()).collect();
    let dfa = dense::Builder::new()
        .configure(dense::Config::new().match_kind(MatchKind::All).start_kind(StartKind::Anchored))
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .thompson(thompson::Config::new().utf8(false))
        .build_many(&patterns)
        .expect("tokens.l holds valid regular expressions");
    let classes: Vec<u8> = (0..=255).map(|byte| dfa.byte_classes().get(byte)).collect();
    let mut representatives: Vec<u8> = (0..=255).collect();
    representatives.dedup_by_key(|byte| classes[usize::from(*byte)]);

    let start = dfa.start_state(&start::Config::new().anchored(Anchored::Yes)).expect("the DFA is anchored");
    let mut states = vec![start];
    let mut numbers = HashMap::from([(start, 1)]);
    let mut transitions = vec![0; representatives.len()];
    let mut accepts = vec!["None".to_owned()];
    let mut sets = "&[], ".to_owned();
    while let Some(&state) = states.get(accepts.len() - 1) {
        for &byte in &representatives {
            let next = dfa.next_state(state, byte);
            transitions.push(if dfa.is_dead_state(next) {
                0
            } else {
                *numbers.entry(next).or_insert_with(|| {
                    states.push(next);
                    states.len()
                })
            });
        }
        // The library reports a match one step late, so ask what would match if the text ended here.
        let end = dfa.next_eoi_state(state);
        let matches = if dfa.is_match_state(end) { dfa.match_len(end) } else { 0 };
        let set: Vec<usize> = (0..matches).map(|index| dfa.match_pattern(end, index).as_usize()).collect();
        sets += &format!("&{set:?}, ");
        accepts.push(match set.into_iter().min() {
            Some(first) => format!("Some(Kind::{})", camel_case(rules[first].kind)),
            None => "None".to_owned(),
        });
    }

    let mut keywords: Vec<&str> = rules.iter().filter_map(|rule| rule.literal).collect();
    keywords.retain(|text| text.starts_with(char::is_alphabetic));
    keywords.sort_unstable();
    let lexicon = format!(
        "Lexicon {{ classes: {classes:?}, class_count: {}, transitions: &{transitions:?}, accepts: &[{}], \
         keywords: &{keywords:?} }}",
        representatives.len(),
        accepts.join(", "),
    );
    (lexicon, sets)
}

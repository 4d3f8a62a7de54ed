//! `grammar/matrixlang.y` to LR tables and one function per production, as Rust source.

use crate::automaton;
use crate::scanner::{self, Rule};
use cfgrammar::yacc::{YaccGrammar, YaccKind};
use cfgrammar::{PIdx, Symbol, TIdx};
use lrtable::{Action, Minimiser, StateGraph, StateTable};

/// Reducing to one of these makes the tree a level deeper.
const NESTING_RULES: [&str; 5] = ["Statement", "ElseIf", "Expr", "Pattern", "Type"];

/// What the driver needs, and what only tools do.
pub fn generate(file: &str, tokens: &[Rule<'_>]) -> (String, String) {
    let grammar = YaccGrammar::new(YaccKind::Grmtools, file).unwrap_or_else(|errors| panic!("{errors:?}"));
    let (graph, table) =
        lrtable::from_yacc(&grammar, Minimiser::Pager).expect("the grammar has a parse table");
    if let Some(conflicts) = table.conflicts() {
        panic!("{}{}", conflicts.pp_sr(&grammar), conflicts.pp_rr(&grammar));
    }
    let columns = columns(&grammar, tokens);
    (
        tables(&grammar, &graph, &table, &columns) + &actions(&grammar),
        automaton::generate(file, &grammar, &graph, &columns),
    )
}

/// The grammar's token for each `Kind`, where it has one.
fn columns(grammar: &YaccGrammar, tokens: &[Rule<'_>]) -> Vec<Option<TIdx<u32>>> {
    let by_spelling = |kind| {
        tokens.iter().filter(|rule| rule.kind == kind).find_map(|rule| grammar.token_idx(rule.literal?))
    };
    let columns: Vec<_> = scanner::kinds(tokens)
        .into_iter()
        .map(|kind| match kind {
            "END" => Some(grammar.eof_token_idx()),
            "ERROR" => grammar.token_idx("error"),
            _ => grammar.token_idx(kind).or_else(|| by_spelling(kind)),
        })
        .collect();
    for token in grammar.iter_tidxs() {
        assert!(columns.contains(&Some(token)), "{:?} is not in tokens.l", grammar.token_name(token));
    }
    columns
}

fn tables(
    grammar: &YaccGrammar,
    graph: &StateGraph<u32>,
    table: &StateTable<u32>,
    columns: &[Option<TIdx<u32>>],
) -> String {
    let mut actions = String::new();
    let mut gotos = Vec::new();
    for state in graph.iter_stidxs() {
        actions += "[";
        for column in columns {
            actions += &match column.map_or(Action::Error, |token| table.action(state, token)) {
                Action::Shift(next) => format!("Shift({}),", next.0),
                Action::Reduce(production) => format!("Reduce({}),", production.0),
                Action::Accept => "Accept,".to_owned(),
                Action::Error => "Reject,".to_owned(),
            };
        }
        actions += "],\n";
        let row = grammar.iter_rules().map(|rule| table.goto(state, rule).map_or(0, |next| next.0));
        gotos.push(row.collect::<Vec<_>>());
    }
    format!(
        "pub(super) const START: State = {};
        static ACTIONS: [[Action; {}]; {states}] = {{ use Action::*; [{actions}] }};
        static GOTOS: [[State; {}]; {states}] = {gotos:?};\n",
        table.start_state().0,
        columns.len(),
        grammar.rules_len().0,
        states = gotos.len(),
    )
}

fn actions(grammar: &YaccGrammar) -> String {
    let mut code = "pub(super) enum Value { Token(Lexeme),\n".to_owned();
    for rule in grammar.iter_rules().filter(|&rule| rule != grammar.start_rule_idx()) {
        let value_type = grammar.actiontype(rule).as_ref().expect("every rule has a type");
        code += &format!("{}({value_type}),\n", grammar.rule_name_str(rule));
    }
    code += "}\n#[allow(unused_variables)]\nstatic PRODUCTIONS: &[Production] = &[\n";
    for production in grammar.iter_pidxs() {
        let rule = grammar.prod_to_rule(production);
        let name = grammar.rule_name_str(rule);
        code += &format!(
            "Production {{ rule: {}, text: {:?}, length: {}, nests: {}, build: |tree, stack, whole| {{ {} }} }},\n",
            rule.0,
            production_text(grammar, production),
            grammar.prod(production).len(),
            NESTING_RULES.contains(&name),
            action_body(grammar, production),
        );
    }
    code + "];\n"
}

fn production_text(grammar: &YaccGrammar, production: PIdx<u32>) -> String {
    let mut text = format!("{} ->", grammar.rule_name_str(grammar.prod_to_rule(production)));
    for symbol in grammar.prod(production) {
        text.push(' ');
        text += match *symbol {
            Symbol::Rule(rule) => grammar.rule_name_str(rule),
            Symbol::Token(token) => grammar.token_name(token).expect("only the end of the file is unnamed"),
        };
    }
    text
}

/// Pops the production's symbols into variables, then runs its action.
fn action_body(grammar: &YaccGrammar, production: PIdx<u32>) -> String {
    if production == grammar.start_prod() {
        return r#"unreachable!("the parser accepts instead")"#.to_owned();
    }
    let mut body = String::new();
    for (index, symbol) in grammar.prod(production).iter().enumerate().rev() {
        let variant = match *symbol {
            Symbol::Rule(rule) => grammar.rule_name_str(rule),
            Symbol::Token(_) => "Token",
        };
        body += &format!(
            "let Some(Entry {{ value: Value::{variant}(value_{position}), span: span_{position}, .. }}) = \
             stack.pop() else {{ unreachable!() }};\n",
            position = index + 1,
        );
    }
    let action = grammar.action(production).as_ref().expect("every production has an action");
    let action = action.replace("$span", "whole").replace('$', "value_").replace('@', "span_");
    let name = grammar.rule_name_str(grammar.prod_to_rule(production));
    format!("{body}let value = {{ {action} }};\nValue::{name}(value)")
}

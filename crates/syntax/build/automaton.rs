//! What lies behind the parse tables, for tools that show it: names, items and settled conflicts.

use cfgrammar::yacc::YaccGrammar;
use cfgrammar::{RIdx, Symbol, TIdx};
use lrtable::StateGraph;

pub fn generate(
    file: &str,
    grammar: &YaccGrammar,
    graph: &StateGraph<u32>,
    columns: &[Option<TIdx<u32>>],
) -> String {
    let terminal = |token| grammar.token_name(token).unwrap_or("END");
    let rule = |rule: RIdx<u32>| {
        if rule == grammar.start_rule_idx() { "Start" } else { grammar.rule_name_str(rule) }
    };
    let symbol = |symbol: &Symbol<u32>| match *symbol {
        Symbol::Rule(index) => rule(index),
        Symbol::Token(token) => terminal(token),
    };
    let terminals: Vec<_> = columns
        .iter()
        .map(|column| {
            column.map(|token| (terminal(token), grammar.token_precedence(token).map(|it| it.level)))
        })
        .collect();
    let rules: Vec<_> = grammar.iter_rules().map(rule).collect();
    let productions = grammar.iter_pidxs().map(|production| {
        let body: Vec<_> = grammar.prod(production).iter().map(symbol).collect();
        let level = grammar.prod_precedence(production).map(|it| it.level);
        format!("({:?}, &{body:?}, {level:?})", rule(grammar.prod_to_rule(production)))
    });
    let is_precedence = |line: &&str| ["%left", "%right", "%nonassoc"].iter().any(|it| line.starts_with(it));
    let precedence: Vec<_> = file.lines().filter(is_precedence).collect();

    let (mut items, mut conflicts) = (Vec::new(), Vec::new());
    for state in graph.iter_stidxs() {
        let closed = &graph.closed_state(state).items;
        let mut own: Vec<_> = closed.keys().map(|(production, dot)| (production.0, dot.0)).collect();
        own.sort_by_key(|&(production, dot)| {
            (dot == 0 && production != grammar.start_prod().0, production, dot)
        });
        items.push(format!("&{own:?}"));

        // The library forgets a conflict once precedence settles it, so look for each anew.
        let mut settled = Vec::new();
        for (&(production, dot), lookaheads) in closed {
            for (column, token) in columns.iter().enumerate().filter(|_| dot == grammar.prod_len(production))
            {
                let shared = token.filter(|&token| lookaheads[usize::from(token)]);
                let shift = shared.and_then(|token| graph.edge(state, Symbol::Token(token)));
                settled.extend(shift.map(|shift| (column, production.0, shift.0)));
            }
        }
        settled.sort_unstable();
        conflicts.push(format!("&{settled:?}"));
    }
    format!(
        "static TERMINALS: &[Option<(&str, Level)>] = &{terminals:?};
        static RULES: &[&str] = &{rules:?};
        static BODIES: &[(&str, &[&str], Level)] = &[{}];
        static PRECEDENCE: &[&str] = &{precedence:?};
        static ITEMS: &[&[(u16, u8)]] = &[{}];
        static CONFLICTS: &[&[(u8, u16, u16)]] = &[{}];\n",
        productions.collect::<Vec<_>>().join(",\n"),
        items.join(",\n"),
        conflicts.join(",\n"),
    )
}

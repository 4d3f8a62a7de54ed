//! What tools are shown of the scanner and the parser agrees with what those do.

use matrixlang_syntax::automaton::{Automaton, automaton};
use matrixlang_syntax::{
    Action, Notation, ParseStep, Sources, matching_rules, parse_steps, pieces, scan_rules,
};

fn matches(text: &str) -> Vec<(&'static str, usize)> {
    let rules = scan_rules(Notation::MatrixLang);
    let found = matching_rules(text, Notation::MatrixLang);
    found.into_iter().map(|(rule, length)| (rules[rule].kind, length)).collect()
}

#[test]
fn the_longest_match_wins_and_then_the_earliest_rule() {
    assert_eq!(matches("input x"), [("INPUT", 5), ("IDENTIFIER", 5), ("IN", 2), ("ILLEGAL", 1)]);
    assert_eq!(matches("inputs"), [("IDENTIFIER", 6), ("INPUT", 5), ("IN", 2), ("ILLEGAL", 1)]);
    assert_eq!(matches("0..n"), [("RANGE_START", 3), ("NUMBER", 2), ("ILLEGAL", 1)]);
}

#[test]
fn pieces_cover_the_text_and_each_is_its_winner() {
    let text = "for i in 0..n { x .*= 1e3é \"a\" /* b */ 2x } // c\n\"open";
    for notation in [Notation::MatrixLang, Notation::Bagl] {
        let mut end = 0;
        for piece in pieces(text, notation) {
            let (rule, length) = matching_rules(&text[end..], notation)[0];
            let winner = match scan_rules(notation)[rule].kind {
                "RANGE_START" => ("NUMBER", end..end + length - 2),
                kind => (kind, end..end + length),
            };
            end = piece.range.end;
            assert_eq!((piece.kind, piece.range), winner);
        }
        assert_eq!(end, text.len());
    }
}

/// Checks each step against the tables, and gives the action of each settled conflict that it meets.
fn replay(text: &str, Automaton { states, productions, .. }: &Automaton) -> Vec<Action> {
    let mut sources = Sources::default();
    let file = sources.add("a.mx", text);
    let (mut stack, mut settled) = (vec![0], Vec::new());
    for step in parse_steps(&sources, file).0 {
        let top = &states[usize::from(stack[stack.len() - 1])];
        let (terminal, action) = match step {
            ParseStep::Shift { token, state } => {
                stack.push(state);
                (token.terminal(), Action::Shift(state))
            }
            ParseStep::Reduce { number, lookahead, state, .. } => {
                let production = &productions[usize::from(number)];
                assert!(top.items.contains(&(number, production.body.len() as u8)));
                stack.truncate(stack.len() - production.body.len());
                assert!(
                    states[usize::from(stack[stack.len() - 1])].gotos.contains(&(production.head, state))
                );
                stack.push(state);
                (lookahead.terminal(), Action::Reduce(number))
            }
            ParseStep::Reject(token) => (token.terminal(), Action::Reject),
            ParseStep::Accept => ("END", Action::Accept),
            ParseStep::Pop => {
                stack.pop();
                continue;
            }
            ParseStep::Discard(_) => continue,
        };
        let listed = top.actions.iter().find(|(known, _)| *known == terminal);
        assert_eq!(listed.map_or(Action::Reject, |&(_, action)| action), action, "on {terminal}");
        settled.extend(top.conflicts.iter().any(|conflict| conflict.terminal == terminal).then_some(action));
    }
    settled
}

#[test]
fn the_steps_follow_the_states_that_are_shown() {
    let automaton = automaton();
    assert_eq!(replay("fn f(vector v[n]) { return v[0]; } y = * 4; print(@);", &automaton), []);
    assert!(matches!(replay("1 + 2 * 3;", &automaton)[..], [Action::Shift(_)]));
    assert!(matches!(replay("1 - 2 - 3;", &automaton)[..], [Action::Reduce(_)]));
    assert_eq!(replay("1 < 2 < 3;", &automaton), [Action::Reject]);
}

#[test]
fn the_declarations_shown_account_for_every_settled_conflict() {
    let Automaton { precedence, productions, states } = automaton();
    let mut count = 0;
    for state in &states {
        for conflict in &state.conflicts {
            let (token, rule) =
                (conflict.level.unwrap(), productions[usize::from(conflict.reduce)].level.unwrap());
            let quoted = |word: &str| word[1..word.len() - 1] == *conflict.terminal;
            assert!(precedence[token].split(' ').skip(1).any(quoted));
            let expected = match precedence[token].split(' ').next() {
                _ if token > rule => Some(Action::Shift(conflict.shift)),
                _ if token < rule => Some(Action::Reduce(conflict.reduce)),
                Some("%left") => Some(Action::Reduce(conflict.reduce)),
                Some("%right") => Some(Action::Shift(conflict.shift)),
                _ => None,
            };
            let listed = state.actions.iter().find(|(terminal, _)| *terminal == conflict.terminal);
            assert_eq!(listed.map(|&(_, action)| action), expected);
            count += 1;
        }
    }
    assert!(count > 500, "only {count} conflicts");
}

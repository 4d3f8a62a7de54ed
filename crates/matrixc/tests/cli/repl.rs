//! The REPL, fed through a pipe.

use crate::{ENGINES, Folder, Outcome, command, contains_all};
use std::io::{BufRead, BufReader, Write};

/// Gives the same answers on each engine, here without the greeting and the prompts.
#[track_caller]
fn converse(folder: &Folder, arguments: &str, typed: &str, expected: &[&str]) -> String {
    let errors = ENGINES.map(|engine| {
        let outcome = Outcome::of(folder.path(), &format!("repl {arguments} {engine}"), typed);
        let lines = outcome.printed().lines().skip(3).map(|line| line.trim_start_matches(['>', '.', ' ']));
        let answers: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
        assert_eq!(answers, expected, "{engine}\n{}", outcome.err);
        outcome.err
    });
    errors.concat()
}

#[track_caller]
fn answers(typed: &str, expected: &[&str]) -> String {
    converse(&Folder::with_program(""), "", typed, expected)
}

#[test]
fn bindings_persist_and_can_be_assigned_or_declared_anew() {
    let typed = r#"let x = 2
        fn scale(y) = x * y
        x += 1; let (s, t) = ("one", {1, 2})
        const n = 2
        t[0] = scale(x); print("two")
        let x = ones(n)
        print(s, scale(t), x)
        output total = sum(t)
        scale(total)"#;
    assert_eq!(answers(typed, &["two", "one {12, 4} {1, 1}", "total = 8", "scale(total) = 16"]), "");
}

#[test]
fn an_error_changes_nothing() {
    let typed = "vector v = {1, 2}\nv[0] = 5; let w = 1; print(sqrt(-v[1]));\nw\nv +* 1\n:what\nprint(v[0])";
    contains_all(&answers(typed, &["v[0] = 1"]), &["sqrt", "undeclared variable 'w'", "syntax", ":what"]);
}

#[test]
fn declared_facts_hold_in_later_entries() {
    let typed = "scalar top = 2; scalar p in [0, top] = 1;\ntop = 10\np = 3\np = 2\np";
    contains_all(&answers(typed, &["p = 2"]), &["'p' is declared in [0, 2]"]);
}

#[test]
fn an_entry_continues_until_it_is_whole() {
    answers(
        "fn f(x) {\n  return x +\n 1;\n}\nf(\n2)\nlet y = (\n:type 1 < 2\n:quit\n3",
        &["f(2) = 3", ": bool"],
    );
}

#[test]
fn a_closure_chosen_at_run_time_is_remade_silently() {
    let typed = r#"fn loud(x) { print("made"); return x; }
        let k = 1 + 1
        let f = if loud(k) > 0 then fn(scalar x) => x + k else fn(scalar x) => x
        k = 100
        let a = f(1)
        print(a, f(k))"#;
    assert_eq!(answers(typed, &["made", "3 102"]), "");
}

#[test]
fn explain_shows_that_earlier_entries_are_not_recomputed() {
    let typed = "let A = normal(1, 100, 2) .+ sum(normal(2, 50, 50) ^ 9); let B = normal(3, 2, 100)\n\
                 :explain A * B * A\n:type A * B";
    let outcome = Outcome::of(Folder::with_program("").path(), "", typed);
    outcome.shows(&["A * (B * A)", "69,800 before, 1,396 after", ": Matrix<100x100>"]);
}

#[test]
fn files_and_data_can_be_loaded() {
    let folder =
        Folder::with_program(r#"import "lib/f.mx"; input vector v[n] = {1, 2}; output y = f(sum(v));"#);
    folder.write("lib/f.mx", "fn f(x) = 10 * x;");
    let typed = ":load p.mx\n:load absent.mx\ninput scalar s\ninput scalar t\nprint(f(s), v, n, y)";
    let errors = converse(&folder, "--in s=4", typed, &["y = 30", "40 {1, 2} 2 30"]);
    contains_all(&errors, &["cannot read 'absent.mx'", "input 't' is missing"]);
}

#[test]
fn bagl_answers_with_values_and_types() {
    let typed = "1 + 2\nlet x: int = 4\nlet id = fn a -> a\nfn b -> b + x\nid \"s\"\n:type id 1.5\n1 / 0\ny\n\
                 letrec f = fn n ->\n if n == 0 then [1.0, 2.0] else f (n - 1)\nf x\n:q\n1";
    let expected = [
        "= 3 : int",
        "x = 4 : int",
        "id = <closure@1> : 'a -> 'a",
        "= <closure@2> : int -> int",
        "= \"s\" : string",
        ": float",
        "Runtime error: Division by zero",
        "f = <closure@2> : int -> tensor<float>[2]",
        "= [1, 2] : tensor<float>[2]",
    ];
    let folder = Folder::with_program("");
    contains_all(&converse(&folder, "--bagl", typed, &expected), &["Unbound variable: y"]);
    let greeting = "Bagl REPL v0.1\nType :quit to exit, :type <expr> to show type\n\n> ";
    assert_eq!(folder.matrixc("repl --bagl").printed(), greeting);
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_entry_and_keeps_the_bindings() {
    let folder = Folder::with_program("");
    for engine in ENGINES {
        let mut child = command(folder.path(), &format!("repl {engine}")).spawn().unwrap();
        // Enough is printed to pass through the buffer, which shows that the entry has started.
        let typed = "scalar x = 1\nfor i in 0..5000 { print(\"running\"); } while x > 0 { x += 1; }\nx\n";
        child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        lines.find(|line| line == "running").unwrap();
        let signal = format!("kill -INT {}", child.id());
        assert!(std::process::Command::new("sh").args(["-c", &signal]).status().unwrap().success());
        assert!(lines.collect::<Vec<_>>().contains(&"> x = 1".to_owned()));
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("interrupted"));
    }
}

#[test]
fn forgetting_replaced_entries_changes_no_answer() {
    let folder = Folder::with_program("");
    folder.write("lib.mx", "fn twice(x) = 2 * x;");
    let setup = r#"import "lib.mx"
        let k = 3
        fn add(x) = x + k
        let chosen = if k > 0 then fn(scalar x) => x + k else fn(scalar x) => x
        let k = 100
        let (pair, other) = ((1, 2), (3, 4))
        pair = other
        matrix S[1, 1] in [0, 99] = {{4}}
        S = {{16}}
        let total = 0
        "#;
    let churn: String = (0..20).map(|at| format!("fn f(x) = x + {at}\nlet t = f(k)\ntotal += t\n")).collect();
    let typed = format!(
        "{setup}{churn}let (_, last) = pair\nprint(total, t, add(0), chosen(1), twice(k), last, sum(S))\nS = -S"
    );
    contains_all(&converse(&folder, "", &typed, &["2190 119 3 4 200 4 16"]), &["-16"]);
}

#[test]
fn a_long_session_does_not_grow() {
    let folder = Folder::with_program("");
    let mut child = command(folder.path(), "repl").spawn().unwrap();
    let (mut keys, mut screen) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut resident_kilobytes_after = |entries: usize| {
        for at in 0..entries {
            writeln!(keys, "fn f(t) = t * {at}; let y = f(2) + sum({{1, 2, 3, 4, 5, 6, 7, 8}}); y").unwrap();
            screen
                .find(|line| line.as_ref().unwrap().ends_with(&format!("y = {}", 2 * at + 36)))
                .unwrap()
                .unwrap();
        }
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let amount = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"));
        amount.unwrap().trim().parse::<usize>().unwrap()
    };
    let (early, late) = (resident_kilobytes_after(50), resident_kilobytes_after(200));
    // Code that was never freed would take a page of 4 kB for each entry.
    assert!(late < early + 400, "it grew from {early} kB to {late} kB");
    drop(keys);
    assert!(child.wait().unwrap().success());
}

//! Text files as people save or type them: each gives the clean file's numbers, or says where it cannot.

use crate::{Folder, Outcome};
use serde_json::{Value, json};

const ECHO: &str = "input matrix X[m, n]; output X;";

/// `argument` is a file's name, perhaps with columns.
fn load(argument: &str, contents: impl AsRef<[u8]>) -> Outcome {
    let folder = Folder::with_program(ECHO);
    folder.write(argument.split(':').next().unwrap(), contents);
    folder.matrixc(&format!("run p.mx --json --in X={argument}"))
}

#[track_caller]
fn all_give(argument: &str, expected: Value, files: &[&str]) {
    let expected = json!({"X": expected});
    let outcomes = files.iter().map(|text| (text, load(argument, text)));
    let wrong: Vec<_> = outcomes
        .filter(|(_, it)| serde_json::from_str::<Value>(&it.out).ok().as_ref() != Some(&expected))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
fn all_fail(argument: &str, files: &[(&str, &str)]) {
    let outcomes = files.iter().map(|(text, message)| (text, message, load(argument, text)));
    let wrong: Vec<_> =
        outcomes.filter(|(_, message, it)| it.status != Some(1) || !it.err.contains(*message)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_way_to_save_a_table_gives_its_numbers() {
    all_give(
        "t.csv",
        json!([[1.5, 2.0, 3.0], [4.0, -5.25, 6.0]]),
        &[
            "1.5,2,3\r4,-5.25,6\r",
            "\n1.5, 2, 3 \n\n+4 ,\u{2212}5.25,\t6.",
            "1.5,2,3,\n4,-5.25,6,\n,,,\n",
            "x,y,z\n1.5,2,3,\n4,-5.25,6\n",
            ",,,\n,x,y,z\n,1.5,2,3\n,4,-5.25,6\n",
            "\"1.5\",\"2\",\"3\"\n\"4\", \"-5.25\", \"6\"\n",
            "x,y,z\n\"1,5\",2,3\n4,\"-5,25\",6\n",
            "\"a, \"\"b\"\"\",\"two\nlines\",5\" pipe\n1.5,2,3\n4,-5.25,6\n",
            "1,5;2;3\n4;-5,25;6\n",
            "sep=;\n1.5;2;3\n4;-5.25;6\n",
            "x\ty (m, s)\tz\n1,5\t2\t3\n4\t-5,25\t6\n",
            "|1.5|2|3|\n|4|-5.25|6|\n",
            "1,5 2 3\n4 -5,25 6\n",
            "   1.5000000e+00   2.0000000e+00\t3.0D+00\n   4.0000000e+00  -5.2500000e+00   6.0000000e+00\t\n",
            "Trial 3 of the day\nx y z\n1.5 2 3\n# a note\n4 -5.25 6\n",
            "2024 results\n2theta,y,z\n1.5,2,3\n4,-5.25,6\n",
            "Run 3 today\nx y z\n1.5 2 3\n4 -5.25 6\n",
            "Trial results\n1.5 2 3\n4 -5.25 6\n",
            "Exported,2024\n\nx,y,z\nm,s,kg\n1.5,2,3\n4,-5.25,6\n",
            "\"\",\"x\",\"y\",\"z\"\n\"1\",1.5,2,3\n\"2\",4,-5.25,6\n",
            "\"x\" \"y\" \"z\"\n\"1\" 1.5 2 3\n\"2\" 4 -5.25 6\n",
            ",0,1,2\n0,1.5,2,3\n1,4,-5.25,6\n",
            "Room 101,1.5,2,3\n\"Lee, A\",4,-5.25,6\n",
            "day,x,y,z\n2024-01-01 12:00,1.5,2,3\n2024-01-02 12:00,4,-5.25,6\n",
            "country,2019,2020,2021\nFrance,1.5,2,3\nPeru,4,-5.25,6\n",
        ],
    );
}

#[test]
fn encodings_do_not_matter() {
    let wide: Vec<u8> = "\u{feff}é\tb\r\n1\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(load("t.txt:é,b", wide).json()["X"], json!([[1.0, 2.0]]));
    assert_eq!(load("t.csv", b"L\xe4nge;b\n1;2\n").json()["X"], json!([[1.0, 2.0]]));
    load("t.xlsx", b"PK\x03\x04\x14\0").fails(1, &["not text"]);
}

#[test]
fn thousands_separators_are_read_where_the_file_shows_them() {
    all_give(
        "t.csv",
        json!([[1234.0, 1234567.5]]),
        &[
            "\"1,234\",\"1,234,567.5\"",
            "1.234;1.234.567,5",
            "1 234;1\u{a0}234\u{a0}567,5",
            "1'234;1'234'567.5",
            "1,234\t1234567.5",
            "sep=,\nTitle\n1234,1234567.5",
        ],
    );
}

#[test]
fn a_fault_names_its_line_column_and_cause() {
    all_fail(
        "t.csv",
        &[
            ("1O,2,3\n4,5,6\n", "line 1, column 1: '1O' is not a number"),
            ("x,2,3\n4,5,6\n", "line 1, column 1: 'x' is not a number"),
            ("1O,2O\n4,5\n", "line 1, column 1"),
            ("l.5\n2\n", "line 1, column 1"),
            (",2,3\n4,5,6\n", "line 1, column 1: the cell is empty"),
            ("1,2,\n4,5,6\n", "line 1, column 3: the cell is empty"),
            ("NA,NA\n1,2\n", "line 1, column 1: 'NA' marks a missing value"),
            ("1,2\n#N/A,4\n", "line 2, column 1: '#N/A' marks a missing value"),
            ("a,b\n1,2\n,\n3,4\n", "line 3, column 1: under 'a', the cell is empty"),
            ("price\n1\n\n3\n", "line 3, column 1"),
            ("price\nabc\n1\n", "line 2, column 1"),
            ("name,x,y\nAl,,\nBo,1,2\n", "line 2, column 2"),
            ("Al,,\nBo,1,2\nCy,3,4\n", "line 1, column 2"),
            ("name,x\nAl,abc\nBo,1\n", "line 2, column 2"),
            ("name,x\nAl,1\n% change,2\n", "line 3, column 1: this could be a comment or a row"),
            ("1,2\nx,y\n3,4\n", "line 2, column 1"),
            ("a,b\n1,2\n1,234,5\n", "line 3, column 3: the row has 3 cells, but line 1 has 2"),
            ("a,b\n$5,1\n$6,2\n", "line 2, column 1"),
            ("a,b\n5,1%\n", "line 2, column 2"),
            (
                "a,b\n\"1,234\",5\n",
                "line 2, column 1: under 'a', '1,234' could have a decimal mark or a thousands",
            ),
            ("950;1.200\n", "line 1, column 2: '1.200' could"),
            ("1,5;2\n2.5;3\n", "line 2, column 1: '2.5' has a decimal point"),
            ("Preis\n1,5\n2,25\n", "line 2, column 1: the comma could be"),
            ("price\n1,234.5\n2,000.0\n", "line 2, column 1: the comma could be"),
            ("1,000,2\n3,500,4\n", "line 1, column 1: the comma could be"),
            ("1 234,5\n", "line 1, column 1: the comma could be"),
            ("1,2;\n3,4;\n", "line 1, column 1: the comma could be"),
            ("1..5,a\n2,3\n", "line 1, column 1"),
            ("0,1,2\n0.5,1.5,2.5\n", "line 1, column 1: 0, 1, ... could be"),
            ("   x  y\n0  5  6\n1  7  8\n", "line 2, column 1: this column could"),
            ("1,2\n\"3,4\n5,6\n", "line 2: a quotation mark is never closed"),
            ("n,x\nAl,0\n\"Bo,1\n\"Cy,2\n", "line 3, column 1"),
            ("1,1e999\n", "too large"),
            ("a,b\n", "no rows"),
            ("", "no rows"),
        ],
    );
}

#[test]
fn rows_far_down_are_held_to_the_same_rules() {
    let rows = "Al;1;2\n".repeat(20_000);
    assert_eq!(load("t.csv", format!("{rows}Bo;1,5;2\n")).json()["X"][20_000], json!([1.5, 2.0]));
    load("t.csv", format!("{rows}Bo;1;2x\n")).fails(1, &["line 20001, column 3"]);
    load("t.csv", format!("{rows}Bo;1;2;3\n")).fails(1, &["line 20001, column 4"]);
}

#[test]
fn columns_are_picked_by_name_or_number() {
    let people = "name,age,town,height,t:s\nAl,30,,1.8,0\nBo,41,\"Ayr, UK\",1.6,0\n";
    let expected = json!([[1.8, 30.0], [1.6, 41.0]]);
    all_give("t.csv:height,age", expected.clone(), &[people, "# age,height\n30,1.8\n41,1.6\n"]);
    all_give("t.csv:4,2", expected, &[people]);
    all_give("t.csv:t:s", json!([[0.0], [0.0]]), &[people]);
    all_fail(
        "t.csv:Age",
        &[(people, "it has 'name', 'age'"), ("1,2\n", "no header"), ("Age,Age\n1,2\n", "both")],
    );
}

#[test]
fn matrix_market_has_every_symmetry() {
    let banner = |rest: &str| format!("%%MatrixMarket matrix {rest}");
    let give = |expected, rest| all_give("m.mtx", expected, &[&banner(rest)]);
    give(json!([[1.0, 3.0, 5.0], [2.0, 4.0, 6.0]]), "array real general\n%note\n2 3\n1\n2\n3\n4\n5\n6\n");
    give(json!([[1.0, 2.0], [2.0, 3.0]]), "array integer symmetric\n2 2\n1\n2\n3\n");
    give(json!([[0.0, -2.0], [2.0, 0.0]]), "array real skew-symmetric\n2 2\n2\n");
    give(json!([[1.0, 1.0], [1.0, 0.0]]), "coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n");
    give(json!([[0.0, 4.0], [4.0, 0.0]]), "coordinate real Hermitian\r\n2 2 1\r\n1 2 4\r\n");
    give(json!([[0.0, 3.0]]), "coordinate real general\n1 2 2\n1 2 1\n\n1 2 2\n");
    for (rest, message) in [
        ("coordinate complex general\n1 1 0\n", "complex"),
        ("coordinate real general\n100000 100000 1\n1 1 1\n", "too sparse"),
        ("coordinate real general\n2 2 99999999999999\n1 1 1\n", "cut short"),
        ("array real symmetric\n9999999999 9999999999\n1\n", "cut short"),
        ("array real general\n0 99999999999999\n", "too large"),
        ("coordinate real general\n2 2 1\n0 1 1\n", "line 3, column 1"),
        ("coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", "line 4"),
        ("coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "one triangle"),
        ("coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "diagonal"),
        ("array real symmetric\n1 2\n", "square"),
    ] {
        load("m.mtx", banner(rest)).fails(1, &[message]);
    }
}

#[test]
fn text_outputs_come_back_bit_for_bit() {
    let folder = Folder::with_program(
        "output X = {{1 / 3, inf, 1.234}, {-0.0, 1e300, 5e-324}}; output v = f32({0.1, 2}); \
         vector<int> k = {-7, 9007199254740993}; output k; output b = true;",
    );
    let inputs = "input matrix X[m, n]; input vector<f32> v[2]; input vector<int> k[2]; input bool b;";
    folder.write("q.mx", format!("{inputs} output X; output v; output k; output b;"));
    let expected = folder.matrixc("run p.mx --json");
    for kind in ["csv", "tsv", "txt", "mtx"] {
        let files = |flag| ["X", "v", "k", "b"].map(|name| format!("{flag} {name}={name}.{kind}")).join(" ");
        folder.matrixc(&format!("run p.mx {}", files("--out"))).printed();
        assert_eq!(
            folder.matrixc(&format!("run q.mx --json {}", files("--in"))).printed(),
            expected.printed()
        );
    }
    assert_eq!(folder.read("v.csv"), b"0.1\n2.0\n");
}

#[test]
fn what_text_cannot_hold_is_refused_before_the_run() {
    let folder = Folder::with_program("input tensor T[a, b, c]; output T; output s = \"=1+1\";");
    folder.matrixc("run p.mx --out T=T.csv").fails(1, &["3 axes"]);
    folder.matrixc("run p.mx --out s=s.csv").fails(1, &["not an array of numbers"]);
}

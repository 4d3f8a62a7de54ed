//! `.npy` and `.npz` files, sound and damaged, in and out.

use crate::{Folder, Outcome, repository};
use serde_json::json;

const ECHO: &str = "input matrix X[m, n];\noutput X;";

fn npy_with_header(header: &str, payload: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), payload].concat()
}

fn npy(dtype: &str, is_fortran: bool, shape: &str, payload: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    npy_with_header(&format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}}}\n"), payload)
}

/// The numbers 0, 1, 2 and so on.
fn counting(is_fortran: bool, shape: &str, count: u8) -> Vec<u8> {
    npy(
        "<f8",
        is_fortran,
        shape,
        &(0..count).flat_map(|number| f64::from(number).to_le_bytes()).collect::<Vec<_>>(),
    )
}

fn run_on(program: &str, file: &[u8]) -> Outcome {
    let folder = Folder::with_program(program);
    folder.write("X.npy", file);
    folder.matrixc("run p.mx --in X=X.npy --json")
}

#[test]
fn every_numeric_dtype_is_read_in_both_byte_orders() {
    let samples: [(&str, &[u8], f64); 13] = [
        ("b1", &[1], 1.0),
        ("i1", &(-5i8).to_le_bytes(), -5.0),
        ("i2", &(-300i16).to_le_bytes(), -300.0),
        ("i4", &(-70_000i32).to_le_bytes(), -70_000.0),
        ("i8", &(-1i64 << 60).to_le_bytes(), -(2f64.powi(60))),
        ("u1", &[200], 200.0),
        ("u2", &60_000u16.to_le_bytes(), 60_000.0),
        ("u4", &4_000_000_000u32.to_le_bytes(), 4e9),
        ("u8", &(1u64 << 63).to_le_bytes(), 2f64.powi(63)),
        ("f2", &0xc100u16.to_le_bytes(), -2.5),
        ("f2", &0x0200u16.to_le_bytes(), 2f64.powi(-15)),
        ("f4", &1.25f32.to_le_bytes(), 1.25),
        ("f8", &0.1f64.to_le_bytes(), 0.1),
    ];
    for (code, little, value) in samples {
        for (order, bytes) in [('<', little.to_vec()), ('>', little.iter().rev().copied().collect())] {
            let file = npy(&format!("{order}{code}"), false, "(1, 2)", &bytes.repeat(2));
            assert_eq!(run_on(ECHO, &file).json(), json!({"X": [[value, value]]}), "{order}{code}");
        }
    }
}

#[test]
fn a_conversion_changes_no_value_but_rounds_reals_to_f32() {
    let as_element = |element: &str, dtype: &str, bytes: &[u8]| {
        run_on(&format!("input vector<{element}> X[n]; output X;"), &npy(dtype, false, "(1,)", bytes))
    };
    assert_eq!(as_element("int", "<f8", &3f64.to_le_bytes()).json(), json!({"X": [3]}));
    assert_eq!(as_element("f32", "<f8", &0.1f64.to_le_bytes()).json()["X"][0].as_f64().unwrap() as f32, 0.1);
    as_element("int", "<f8", &0.5f64.to_le_bytes()).fails(1, &["input 'X'", "0.5 at [0]"]);
    as_element("int", "<f8", &2f64.powi(63).to_le_bytes()).fails(1, &["input 'X'"]);
    as_element("int", "<u8", &u64::MAX.to_le_bytes()).fails(1, &["18446744073709551615"]);
    as_element("f64", "<i8", &i64::MAX.to_le_bytes()).fails(1, &["9223372036854775807"]);
    as_element("f32", "<f8", &1e300f64.to_le_bytes()).fails(1, &["1e300"]);
}

#[test]
fn fortran_order_means_the_same_array() {
    let folder =
        Folder::with_program("input matrix X[m, n]; output X; output G = X * X'; output row = X[1, :];");
    folder.write("X.npy", counting(true, "(2, 3)", 6));
    for outcome in folder.runs("--in X=X.npy --json") {
        let rows = [[0.0, 2.0, 4.0], [1.0, 3.0, 5.0]];
        assert_eq!(outcome.json(), json!({"X": rows, "G": [[20.0, 26.0], [26.0, 35.0]], "row": rows[1]}));
    }
    let tensor = run_on("input tensor X[a, b, c]; output X;", &counting(true, "(2, 3, 2)", 12));
    let slices = [[[0.0, 6.0], [2.0, 8.0], [4.0, 10.0]], [[1.0, 7.0], [3.0, 9.0], [5.0, 11.0]]];
    assert_eq!(tensor.json(), json!({"X": slices}));
}

#[test]
fn data_binds_sizes_through_expressions() {
    let program = "input vector X[2 * n + 1]; output size = n;";
    assert_eq!(run_on(program, &counting(false, "(7,)", 7)).json()["size"].as_f64(), Some(3.0));
    assert_eq!(run_on(program, &counting(false, "(5, 1)", 5)).json()["size"].as_f64(), Some(2.0));
    run_on(program, &counting(false, "(6,)", 6)).fails(1, &["input 'X'", "2*n + 1", "6"]);
    let square = run_on("input vector X[n * n]; output size = n;", &counting(false, "(9,)", 9));
    assert_eq!(square.json()["size"].as_f64(), Some(3.0));
    run_on("input vector X[a + b]; output X;", &counting(false, "(4,)", 4)).fails(1, &["does not determine"]);
    assert_eq!(run_on(ECHO, &counting(false, "(2, 0)", 0)).json(), json!({"X": [[], []]}));
}

#[test]
fn a_wrong_shape_names_the_input_and_where_the_size_came_from() {
    let folder = Folder::with_program("input matrix X[m, n];\ninput vector y[m];\noutput w = X' * y;");
    folder.write("X.npy", counting(false, "(3, 2)", 6));
    folder.write("y.npy", counting(false, "(4,)", 4));
    let outcome = folder.matrixc("run p.mx --in X=X.npy --in y=y.npy");
    outcome.fails(1, &["p.mx:2:", "input 'y'", "Vector<4>", "4 != 3", "m = 3 because 'X' is Matrix<3x2>"]);
    folder.matrixc("run p.mx --in X=X.npy --in y=X.npy").fails(1, &["input 'y'", "Matrix<3x2>"]);
    folder.matrixc("run p.mx").fails(1, &["input 'X' is missing", "input 'y' is missing"]);
}

#[test]
fn damaged_files_are_errors() {
    let sound = counting(false, "(2, 2)", 4);
    for length in [0, 3, 7, 9, 30, sound.len() - 1] {
        run_on(ECHO, &sound[..length]).fails(1, &["p.mx:1:", "input 'X'", "X.npy"]);
    }
    for (file, fragment) in [
        (b"1,2\n3,4\n5,6\n".to_vec(), "not an .npy file"),
        (counting(false, "(1000000, 1000000)", 4), "cut short"),
        (counting(false, "(4294967296, 4294967296)", 4), "too large"),
        (counting(false, "(0, 18446744073709551615)", 0), "too large"),
        (counting(false, "(2, 18446744073709551615)", 4), "its shape is too large"),
        (counting(false, "(2, 0xffffffffffffffff)", 4), "damaged"),
        (counting(false, "(-1, 2)", 4), "damaged"),
        (npy("|O", false, "(1, 1)", &[0; 8]), "Python objects"),
        (npy("<U1", false, "(1, 1)", &[0; 4]), "text"),
        (
            npy_with_header("{'descr': [('a', '<f8')], 'fortran_order': False, 'shape': (1,)}", &[0; 8]),
            "records",
        ),
        (npy_with_header(&"(".repeat(9000), &[]), "X.npy"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "header"),
    ] {
        run_on(ECHO, &file).fails(1, &[fragment]);
    }
}

#[test]
fn archives_bind_by_name_or_by_key() {
    let folder = Folder::with_program("input matrix X[m, n]; input scalar s; output Y = s * X;");
    folder.write("all.npz", std::fs::read(repository().join("tests/data/compressed.npz")).unwrap());
    let product =
        |arguments: &str| folder.matrixc(&format!("run p.mx {arguments} --json")).json()["Y"].take();
    assert_eq!(product("--in all.npz"), json!([[2.0, 4.0], [6.0, 8.0]]));
    assert_eq!(product("--in s=-1 --in all.npz"), json!([[-1.0, -2.0], [-3.0, -4.0]]));
    assert_eq!(product("--in X=all.npz:other --in s=all.npz"), json!([[14.0]]));
    folder.matrixc("run p.mx --in X=all.npz:Z --in s=1").fails(1, &["no array named 'Z'", "'other'"]);
}

#[test]
fn outputs_come_back_bit_for_bit() {
    let folder = Folder::with_program(
        "output X = {{1 / 3, inf}}; output v = f32({0.1, 2, 3}); vector<int> k = {-7}; output k; output b = true;",
    );
    folder.write("q.mx", "input matrix X[m, n]; input vector<f32> v[3]; input vector<int> k[1]; input bool b; output X; output v; output k; output b;");
    let expected = folder.matrixc("run p.mx --json");
    assert_eq!(folder.matrixc("run p.mx --out all.npz").printed(), "");
    assert_eq!(folder.matrixc("run q.mx --in all.npz --json").printed(), expected.printed());
    let rest = folder.matrixc("run p.mx --out X=X.npy --out v=two.npz --out k=two.npz");
    assert_eq!(rest.printed(), "b = true\n");
    assert_eq!(
        folder.matrixc("run q.mx --in X=X.npy --in two.npz --in b=1 --json").printed(),
        expected.printed()
    );
    assert_eq!(folder.read("X.npy").len(), 128 + 16, "the elements start at a multiple of 64");
}

#[test]
fn a_damaged_archive_is_an_error() {
    let folder = Folder::with_program(ECHO);
    folder.write("q.mx", "output X = {{1.5, 2.5}};");
    folder.matrixc("run q.mx --out all.npz").printed();
    let mut archive = folder.read("all.npz");
    folder.write("cut.npz", &archive[..archive.len() / 2]);
    folder.matrixc("run p.mx --in cut.npz").fails(1, &["cut.npz", "cut short"]);
    let element = archive.windows(8).position(|bytes| bytes == 2.5f64.to_ne_bytes()).unwrap();
    archive[element] ^= 1;
    folder.write("flipped.npz", archive);
    folder.matrixc("run p.mx --in flipped.npz").fails(1, &["flipped.npz", "checksum"]);
}

#[test]
fn a_failed_run_leaves_the_old_file_and_no_other() {
    let folder = Folder::with_program("input scalar s; print(s); output x = sqrt(s);");
    folder.write("x.npy", "old");
    folder.matrixc("run p.mx --in s=-1 --out x=x.npy").fails(1, &["sqrt"]);
    for (out, fragment) in
        [("y=y.npy", "no output named 'y'"), ("x=x.doc", ".npy"), ("x=absent/x.npy", "cannot write")]
    {
        let outcome = folder.matrixc(&format!("run p.mx --in s=1 --out {out}"));
        outcome.fails(1, &[fragment]);
        assert_eq!(outcome.out, "", "it is found before the run");
    }
    assert_eq!((folder.read("x.npy"), folder.path().read_dir().unwrap().count()), (b"old".to_vec(), 2));
}

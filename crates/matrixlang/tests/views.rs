//! A view means the same matrix whatever its strides.

use matrixlang::{Data, Inputs, Notation, Options, Order, Program};

fn row_by_row(data: Data) -> Vec<f64> {
    let program =
        Program::from_text("echo.mx", "input matrix X[m, n]; output X;", Notation::MatrixLang).unwrap();
    let inputs = Inputs::new().with("X", data);
    let executable = program.compile(&inputs, &Options::default()).unwrap();
    let outputs = executable.run(&inputs, &mut std::io::sink()).unwrap();
    let output = outputs.get("X").unwrap();
    assert!(output.as_faer::<f32>().is_none());
    output.as_slice().unwrap().to_vec()
}

#[test]
fn faer_views() {
    let elements: Vec<f64> = (0..12).map(f64::from).collect();
    let whole = faer::MatRef::from_column_major_slice(&elements, 3, 4);
    assert_eq!(Data::try_from(whole).unwrap().order(), Order::ColumnMajor);
    assert_eq!(Data::try_from(whole.transpose()).unwrap().order(), Order::RowMajor);
    let parts = [whole.get(1.., 1..), whole.get(1..2, ..), whole.get(.., 2..3), whole.get(..0, ..)];
    for view in [whole, whole.transpose(), whole.reverse_rows()].into_iter().chain(parts) {
        let expected: Vec<f64> = view.row_iter().flat_map(|row| row.iter().copied()).collect();
        assert_eq!(row_by_row(view.try_into().unwrap()), expected);
    }
    assert_eq!(Data::try_from(whole.row(1)).unwrap().dims(), [4]);
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_views() {
    use ndarray::{Array2, s};
    let whole = Array2::from_shape_fn((3, 4), |(row, column)| (4 * row + column) as f64);
    for view in [whole.view(), whole.t(), whole.slice(s![..;-1, ..]), whole.slice(s![1.., ..;2])] {
        assert_eq!(row_by_row(view.try_into().unwrap()), view.iter().copied().collect::<Vec<_>>());
    }
}

//! Runs the tests beside this file, in which pytest-lsp is the editor of the `matrixc lsp` that Cargo has just built.

#[path = "../../../../tests/support/pytest.rs"]
mod pytest;

#[test]
fn a_real_client_is_served() {
    let tests = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lsp");
    pytest::succeed(pytest::pytest(&tests, "lsp-env").env("MATRIXC", env!("CARGO_BIN_EXE_matrixc")));
}

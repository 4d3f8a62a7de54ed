"""Programs, their inputs and outputs, and their errors."""

import doctest
import gc
import pickle
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import matrixlang

EXAMPLES = Path(__file__).parents[3] / "examples"
PRODUCT = matrixlang.compile("input matrix A[m, n]; input vector x[n]; output y = A * x; output B = A;")
A, X = np.arange(12).reshape(3, 4), np.array([1, 0, 2, 1])


def test_the_docstring():
    assert doctest.testmod(matrixlang) == (0, 3)


@pytest.mark.parametrize(
    "options", [{}, {"engine": "vm"}, {"optimize": False, "checks": "debug"}, {"strict": True, "threads": 1}]
)
def test_ridge(options):
    X, y = np.load(EXAMPLES / "data/X.npy"), np.load(EXAMPLES / "data/y.npy")
    ridge = matrixlang.load(EXAMPLES / "ridge.mx", **options)
    for penalty, given in [(0.1, {}), (2, {"lambda_": 2}), (3, {"lambda": np.float32(3)}), (0.1, {})]:
        want = np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ y)
        assert_allclose(ridge(X=X, y=y, **given)["w"], want, rtol=1e-9)
    assert (ridge.inputs, ridge.outputs) == (("X", "y", "lambda"), ("w", "rms_error"))


def misaligned(array):
    shifted = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    shifted[...] = array
    return shifted


LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    lambda a: a[::-1].copy()[::-1],
    lambda a: np.broadcast_to(a[:1], a.shape),
    lambda a: a.astype(a.dtype.newbyteorder()),
    lambda a: np.asfortranarray(a.astype(a.dtype.newbyteorder())),
    misaligned,
    np.ma.array,
    lambda a: a.astype(object),
    lambda a: a.tolist(),
]


@pytest.mark.parametrize("dtype", "?bBhHiIlLqQefdg")
def test_every_dtype_and_layout(dtype):
    for layout in LAYOUTS:
        a, x = layout(A.astype(dtype)), layout(X.astype(dtype))
        got, a, x = PRODUCT(A=a, x=x), np.array(a, float), np.array(x, float)
        assert_array_equal(got["y"], a @ x, strict=True)
        assert_array_equal(got["B"], a, strict=True)


def test_tensors_in_any_order():
    program = matrixlang.compile("input tensor T[a, b, c]; output U = 2 * T;")
    T = np.arange(24.0).reshape(2, 3, 4)
    for given in (T, T.T, T.transpose(1, 0, 2), T[:, :0]):
        assert_array_equal(program(T=given)["U"], 2 * given, strict=True)


def test_dense_inputs_are_not_copied_by_numpy():
    program, a = matrixlang.compile("input matrix A[m, n]; output s = sum(A);"), np.ones((1000, 500))
    tracemalloc.start()
    for given in (a, a.T, a.view(np.recarray)):
        assert program(A=given)["s"] == a.size
    assert tracemalloc.get_traced_memory()[1] < a.nbytes / 2
    tracemalloc.stop()


def test_inputs_are_never_changed_or_shared():
    program = matrixlang.compile("input vector x[n]; output before = x; x[0] = 9; output x;")
    x = np.array([1.0, 2.0])
    references = sys.getrefcount(x)
    got = program(x=x)
    got["before"][1] = 5
    assert (x.tolist(), got["x"].tolist(), sys.getrefcount(x)) == ([1, 2], [9, 2], references)


def test_results_outlive_their_program_and_later_runs():
    program = matrixlang.compile("input vector x[n]; output y = 2 * x;")
    results = [program(x=np.full(n, k))["y"] for k in range(3) for n in (1, 5, 5000, 20_000)]
    del program
    gc.collect()
    assert [y.tolist() for y in results] == [[2 * k] * n for k in range(3) for n in (1, 5, 5000, 20_000)]
    assert all(y.flags.writeable and y.flags.aligned for y in results)


def test_calls_leak_nothing():
    program = matrixlang.compile("input vector x[n]; input scalar s; output y = s * x; output z = log(s);")
    x, s = np.ones(3), 2.5
    watched = (x, s, x.dtype, program.outputs, program.outputs[0], program._entry, type(program))
    references = [sys.getrefcount(it) for it in watched]
    for _ in range(100):
        program(x=x, s=s)
        matrixlang.compile("output y = 1;")()
        with pytest.raises(matrixlang.RunError):
            program(x=x, s=-s)
    gc.collect()
    after = [sys.getrefcount(it) for it in watched]
    assert all(abs(a - b) < 50 for a, b in zip(after, references, strict=True))


def test_keywords_come_in_any_order_and_never_by_position():
    program = matrixlang.compile(
        "input scalar a; input const k = 1; input scalar b = 7; output c = a - k * b;"
    )
    calls = [{"a": 5.0, "b": 1.0}, {"b": 5.0, "a": 1.0}, {"a": 1.0}, {"b": 1, "k": 3, "a": 5}] * 2
    assert [program(**given)["c"] for given in calls] == [4, -4, -6, 2] * 2
    with pytest.raises(TypeError, match="by keyword, as in a="):
        program(5.0)
    with pytest.raises(TypeError, match="come from compile"):
        matrixlang.Program.__new__(matrixlang.Program)()


def test_kinds_of_output():
    got = matrixlang.compile("""
        input int k; input bool b;
        output i = k + 1; output r = k / 2; output c = !b; output s = "text";
        output v = f32({1, 2}); output order = argsort({3, 1, 2});
    """)(k=2**53, b=True)
    assert [(type(got[name]), got[name]) for name in "ircs"] == [
        (int, 2**53 + 1),
        (float, 2.0**52),
        (bool, False),
        (str, "text"),
    ]
    assert_array_equal(got["v"], np.float32([1, 2]), strict=True)
    assert_array_equal(got["order"], np.int64([1, 2, 0]), strict=True)


@pytest.mark.parametrize("dtype", [np.dtype(letter) for letter in "bhilBHIL"])
def test_sized_integers(dtype):
    element = f"{dtype.kind}{8 * dtype.itemsize}"
    program = matrixlang.compile(f"input vector<{element}> x[n]; output x; output last = x[n - 1];")
    for x in (np.array([0, 1], np.uint8), np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)):
        got = program(x=x)
        assert_array_equal(got["x"], x.astype(dtype), strict=True)
        assert repr(got["last"]) == str(x[1])


def test_code_is_kept_for_a_bounded_number_of_shapes():
    program = matrixlang.compile("input vector x[n]; output s = sum(x);")
    for value in range(3):
        program(x=np.full(3, value))
    assert program.specializations == 1
    assert [program(x=np.ones(n))["s"] for n in [*range(70), 0]] == [*range(70), 0]
    assert program.specializations == 64


def test_a_const_is_compiled_in():
    program = matrixlang.compile("input const k = 2; output v = ones(k);")
    assert [len(program(**given)["v"]) for given in ({}, {"k": 3}, {"k": np.int8(4)}, {"k": 3})] == [
        2,
        3,
        4,
        3,
    ]
    with pytest.raises(matrixlang.DataError, match="one whole number"):
        program(k=2.5)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2], "'x'"),
        (np.ones((4, 2)), "must be Vector<n>"),
        (np.ones(4, complex), "complex128, not real numbers"),
        (["1", "2", "3", "4"], "not real numbers"),
        (np.array(["1", "2", "3", "4"], object), "other than numbers"),
        ([1, 2, 3, None], "other than numbers"),
        (None, "other than numbers"),
        ([1, [2, 3], 4, 5], "inhomogeneous"),
        ([1, 2, 3, 2**53 + 1], "no exact f64"),
        ([1, 2, 3, 2**70 + 1], "exact f64"),
        ([1, 2, 3, 10**400], "too large"),
        (np.ma.array(X, mask=[0, 1, 0, 0]), "masked"),
        ({}, "input 'x'"),
        (csr_array([[1, 2, 3, 4]]), "sparse"),
    ],
)
def test_bad_data(x, message):
    with pytest.raises(matrixlang.DataError, match=message):
        PRODUCT(A=A, x=x)


def test_bad_names():
    for given, message in [({}, "'x' is missing"), ({"z": 1}, "no input named 'z'"), ({"A_": A}, "twice")]:
        with pytest.raises(matrixlang.DataError, match=message):
            PRODUCT(A=A, **given)
    with pytest.raises(matrixlang.DataError, match="cannot read"):
        matrixlang.load("no such file.mx")
    with pytest.raises(matrixlang.DataError, match="is RRVM assembly"):
        matrixlang.load(EXAMPLES / "factorial.rr")
    with pytest.raises(ValueError, match="engine"):
        matrixlang.compile("", engine="gpu")


def test_errors_carry_their_diagnostics():
    with pytest.raises(matrixlang.CompileError, match="cannot multiply") as caught:
        matrixlang.compile("input matrix X[4, 3]; input vector y[4];\noutput s = X * y;", "fit.mx")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        [found] = error.diagnostics
        assert (found.phase, found.file, found.line, found.column) == ("semantic", "fit.mx", 2, 14)
    with pytest.raises(matrixlang.RunError, match="singular"):
        matrixlang.compile("input matrix A[n, n]; output B = inv(A);")(A=np.ones((2, 2)))
    with pytest.warns(matrixlang.CompileWarning, match="never read"):
        matrixlang.compile("let unused = 1;")


def test_print_goes_to_sys_stdout(capsys, monkeypatch):
    program = matrixlang.compile('for i in 0..2 { print("step", i); }')
    program()
    matrixlang.compile("1 + 2", "sum.bagl")()
    assert capsys.readouterr().out.startswith("step 0\nstep 1\n")
    monkeypatch.setattr(sys, "stdout", object())
    with pytest.raises(AttributeError, match="write"):
        program()


def test_explain():
    ridge = matrixlang.load(EXAMPLES / "ridge.mx")
    assert "taking m, n to be 100" in ridge.explain()
    assert "why" in ridge.explain(m=50, n=4)
    assert ridge.explain(m=50, n=4) == ridge.explain(X=np.ones((50, 4)))
    with pytest.raises(matrixlang.DataError, match="whole number"):
        ridge.explain(m=-1)


def test_a_pickle_carries_its_imports_and_options(tmp_path):
    files = {
        "main.mx": 'import "lib.mx"; input scalar x; output y = twice(x);',
        "lib.mx": "fn twice(x) = 2 * x;",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    program = matrixlang.load(tmp_path / "main.mx", optimize=False)
    for name in files:
        (tmp_path / name).unlink()
    copy, twice = pickle.loads(pickle.dumps((program, program.twice)))
    assert (copy(x=2), twice(3), copy.explain()) == ({"y": 4}, 6, program.explain())
    assert pickle.loads(pickle.dumps(program)) is copy

"""Calls of top-level functions."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import curve_fit

import matrixlang

LIBRARY = matrixlang.compile("""
    fn square(x) = x * x;
    fn scale(a, x) = a * x;
    fn inner(a, b) = dot(a, b);
    fn pick(x, k) = x[k] / 2;
    fn bits(a) = popcount(a);
    fn next(int k) = k + 1;
    fn choose(c, a, b) = if c then a else b;
    fn basis(const n, int k) = identity(n)[k];
    fn total(matrix A[m, n], const axis) = sum(A, axis);
    fn spread(x) = (sum(x), (minimum(x), argmax(x)));
    fn greet() { print("hello"); }
    fn explain(x) = -x;
    fn apply(f, x) = f(x);
    fn energy(vector x[n]) = x' * x;
    let force = fn(x) => grad(energy)(x);
    fn argument_1(result_) = result_;
    output pull = force({1, 2});
    // The text ends in a comment.""")


def test_one_function_serves_many_types():
    assert repr(LIBRARY.square(3)) == "9.0"
    assert_array_equal(LIBRARY.square([[1, 2], [3, 4]]), np.array([[7.0, 10], [15, 22]]), strict=True)
    assert_array_equal(LIBRARY.scale(0.5, np.float32([2, 4])), np.float32([1, 2]), strict=True)
    assert_array_equal(LIBRARY.scale(0.5, np.float64([2, 4])), np.float64([1, 2]), strict=True)
    assert LIBRARY.inner(np.float32([1, 2]), [0.1, 0.0]) == 0.1
    assert LIBRARY.inner([], []) == 0
    assert (LIBRARY.choose(True, 1, 2), LIBRARY.choose(np.False_, 1, 2)) == (1, 2)


def test_whole_numbers_are_integers_where_they_must_be():
    assert (LIBRARY.pick([1, 3], 1), LIBRARY.bits(7), LIBRARY.next(2**53)) == (1.5, 3, 2**53 + 1)
    with pytest.raises(matrixlang.DataError, match="no exact int"):
        LIBRARY.next(1.5)


def test_const_parameters():
    assert [LIBRARY.basis(n, 1).tolist() for n in (2, 3)] == [[0, 1], [0, 1, 0]]
    assert [LIBRARY.total([[1, 2], [3, 4]], axis).tolist() for axis in (0, 1, -1)] == [[4, 6], [3, 7], [3, 7]]


def test_results(capsys):
    assert LIBRARY.spread([2, 5, 1]) == (8, (1, 1))
    assert (LIBRARY.greet(), capsys.readouterr().out) == (None, "hello\n")
    assert_allclose(LIBRARY.force([1, 2]), [2, 4])
    assert (LIBRARY.functions["explain"](1), LIBRARY.argument_1(4)) == (-1, 4)
    assert "as planned" in LIBRARY.force.explain([1, 2])


def test_a_call_runs_only_what_the_function_needs(capsys):
    program = matrixlang.compile("""
        input vector x[n];
        input scalar shift = 1;
        input scalar other;
        print(other);
        vector gain[2];
        gain[1] = 2;
        for i in 0..3 { if i < 0 { } else if i > 0 { gain[1] += 1; } }
        output offset = 10 * shift;
        output gain;
        fn f(x) = gain[1] * x + offset;
        fn g(k) = k * sum(x);
        gain[1] = other;
        output y = f(x[0]) + gain[1];
    """)
    assert (program.f(1), program.f(1, shift=2), program.f(1, other=0), program.g(2, x=[1, 2])) == (
        14,
        24,
        14,
        6,
    )
    assert capsys.readouterr().out == ""
    with pytest.raises(matrixlang.DataError, match="'x' is missing"):
        program.g(2)


def test_arguments_fit_the_dimensions_of_inputs():
    program = matrixlang.compile("""
        input matrix X[m, n];
        input vector offset[k] = {1, 1, 1};
        input matrix Y;
        input const width = 2;
        fn predict(w) = hcat(X, ones(m)) * w;
        fn shifted(vector v[k]) = v + offset;
        fn mapped(v) = Y * v;
        fn padded(v) = v + ones(width);
    """)
    assert program.predict([1, 2, 3], X=np.eye(2)).tolist() == [4, 5]
    assert program.predict([1, 2], X=[[1], [2], [3]]).tolist() == [3, 4, 5]
    assert (program.shifted([1, 2, 3]).tolist(), program.shifted([1], offset=[5]).tolist()) == (
        [2, 3, 4],
        [6],
    )
    assert program.mapped([1, 2], Y=[[3, 4]]).tolist() == [11]
    assert (program.padded([1, 2]).tolist(), program.padded([1], width=1).tolist()) == ([2, 3], [2])
    with pytest.raises(matrixlang.CompileError):
        program.predict([1, 2], X=np.eye(2))


def test_curve_fit_counts_the_parameters():
    line, x = matrixlang.compile("fn line(x, a, b) = a * x .+ b;").line, np.arange(4.0)
    assert_allclose(curve_fit(line, x, np.array([2, 2, 4, 8]))[0], [2, 1], rtol=1e-6)


def test_a_recursion_can_run_inside_another(monkeypatch):
    program = matrixlang.compile("""
        fn depth(int n) -> int = if n == 0 then 0 else 1 + depth(n - 1);
        fn loud(int n) -> int { if n == 0 { return 0; } print("x"); return n + loud(n - 1); }
    """)
    depths = []
    monkeypatch.setattr(sys, "stdout", SimpleNamespace(write=lambda _: depths.append(program.depth(50))))
    assert [program.loud(3), program.depth(1_000_000), program.loud(3)] == [6, 1_000_000, 6]
    assert depths == [50] * 6


def test_bad_calls():
    with pytest.raises(matrixlang.DataError, match="takes 1 argument, but got 2"):
        LIBRARY.square(1, 2)
    with pytest.raises(matrixlang.DataError, match="whole number"):
        LIBRARY.basis([1, 2], 0)
    with pytest.raises(matrixlang.CompileError):
        LIBRARY.inner([1, 2], [1, 2, 3])
    with pytest.raises(matrixlang.CompileError):
        LIBRARY.apply(1, 2)
    with pytest.raises(matrixlang.RunError, match="out of range"):
        LIBRARY.pick([1.0], 4)
    with pytest.raises(AttributeError, match="no function named 'cube'"):
        LIBRARY.cube(2)

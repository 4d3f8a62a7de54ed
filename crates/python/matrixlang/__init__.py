"""Compile MatrixLang, and call it on NumPy arrays.

>>> import matrixlang
>>> program = matrixlang.compile("input matrix A[m, n]; input vector x[n]; output y = A * x;")
>>> program(A=[[1, 2], [3, 4]], x=[10, 1])
{'y': array([12., 34.])}
"""

from matrixlang._errors import CompileError, CompileWarning, DataError, Diagnostic, Error, RunError
from matrixlang._magic import load_ipython_extension
from matrixlang._program import Function, Options, Program, compile, load

__all__ = [
    "CompileError",
    "CompileWarning",
    "DataError",
    "Diagnostic",
    "Error",
    "Function",
    "Options",
    "Program",
    "RunError",
    "compile",
    "load",
    "load_ipython_extension",
]

"""What the compiled half calls on its slow paths."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from matrixlang._errors import CompileError, DataError, Diagnostic, Error, RunError


def exception(report: tuple[str, tuple[Any, ...]]) -> Error:
    text, fields = report
    diagnostics = tuple(map(Diagnostic._make, fields))
    phase = next(diagnostic.phase for diagnostic in diagnostics if diagnostic.severity == "error")
    return {"data": DataError, "runtime": RunError}.get(phase, CompileError)(text, diagnostics)


def dense(value: object, name: str) -> NDArray[Any]:
    """The value as an array that compiled code can read in place."""
    try:
        array = _real(value)
    except (TypeError, ValueError, ArithmeticError) as error:
        message = f"{name}: {error}"
        raise DataError(message, (Diagnostic("error", "data", message, None, None, None, None),)) from None
    if array.flags.aligned and array.flags.forc and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="A")


def _real(value: object) -> NDArray[Any]:
    # Asking only about subclasses spares most programs the import of numpy.ma.
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray and np.ma.is_masked(value):
        raise ValueError("it has masked elements; fill them first")
    if hasattr(value, "toarray"):
        raise TypeError("it is sparse; make it dense with .toarray()")
    array = np.asarray(value)
    if array.dtype == object:
        reals = array.astype(np.float64)
        is_exact = (reals.astype(object) == array) | np.not_equal(array, array)
        if not np.all(is_exact):
            raise ValueError("it holds something other than numbers that have an exact f64")
        return reals
    if array.dtype.kind not in "biuf":
        raise TypeError(f"its elements are {array.dtype.name}, not real numbers")
    if array.dtype.char == "e":
        return array.astype(np.float32)
    if array.dtype.char == "g":
        with np.errstate(over="raise", under="ignore"):
            return array.astype(np.float64)
    return array

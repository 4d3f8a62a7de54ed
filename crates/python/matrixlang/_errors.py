"""The compiler's diagnostics as exceptions."""

from typing import NamedTuple


class Diagnostic(NamedTuple):
    """One error or warning. Lines and columns count from 1, and are None if it has no place in the source."""

    severity: str
    phase: str
    message: str
    file: str | None
    line: int | None
    column: int | None
    help: str | None


class Error(Exception):
    """Its text is what the command line would print, and `diagnostics` has the same as data."""

    __module__ = "matrixlang"

    def __init__(self, text: str, diagnostics: tuple[Diagnostic, ...] = ()) -> None:
        super().__init__(text)
        self.diagnostics = diagnostics


class CompileError(Error):
    """The text is not a valid program, or a function cannot take these arguments."""

    __module__ = "matrixlang"


class DataError(Error, ValueError):
    """A file or an input is missing, or is not what the program declares."""

    __module__ = "matrixlang"


class RunError(Error):
    """The run failed, as on a singular matrix or an index out of range."""

    __module__ = "matrixlang"


class CompileWarning(UserWarning):
    """The program is valid, but may not say what its author meant."""

    __module__ = "matrixlang"

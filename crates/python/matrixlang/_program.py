"""Programs and their functions."""

from __future__ import annotations

import functools
import operator
import os
import threading
import warnings
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from matrixlang import _native
from matrixlang._errors import CompileWarning

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_native.set_main_thread(threading.main_thread().ident or 0)
os.register_at_fork(after_in_child=lambda: _native.set_main_thread(threading.get_ident()))


class Options(TypedDict, total=False):
    """The keywords of `compile` and `load`, which mean what the command line's options do."""

    engine: Literal["native", "vm"]
    optimize: bool
    strict: bool
    checks: Literal["declared", "debug", "trust"]
    threads: int | None


class Program(_native.Callable):
    """A checked program, from `compile` or `load`. Its top-level functions are its attributes.

    Calling it with its inputs by keyword returns its outputs by name. The first call with each set of shapes compiles.
    """

    __module__ = "matrixlang"

    def __init__(self, bundle: _native.Bundle, settings: _native.Settings) -> None:
        checked = _native.check(bundle, settings)
        self._entry, self._bundle, self._inputs, self._outputs, names, (self._warnings, _) = checked
        self._settings = settings
        self.__signature__ = _signature(0)
        self._functions = {name: Function(self, name) for name in names}
        vars(self).update({name: found for name, found in self._functions.items() if not hasattr(self, name)})

    if TYPE_CHECKING:

        def __call__(self, /, **inputs: ArrayLike) -> dict[str, Any]: ...

    def explain(self, /, **inputs: ArrayLike) -> str:
        """Each rewrite and its reason. Inputs may be left out, and dimensions given by name."""
        return _native.explain(self._entry, (), inputs)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[str, ...]:
        return self._outputs

    @property
    def functions(self) -> dict[str, Function]:
        """Each top-level function, even one whose name Python or this class has taken."""
        return dict(self._functions)

    @property
    def specializations(self) -> int:
        """For how many sets of shapes it holds code."""
        return _native.cached(self._entry)

    def __getattr__(self, name: str) -> Function:
        raise AttributeError(f"the program has no function named {name!r}", name=name, obj=self)

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (self._bundle, self._settings)

    def __repr__(self) -> str:
        return f"<matrixlang.Program {self._bundle[0]}: ({', '.join(self.inputs)}) -> ({', '.join(self.outputs)})>"


class Function(_native.Callable):
    """A top-level function. Arguments go by position, and the program's inputs that it uses by keyword."""

    __module__ = "matrixlang"

    def __init__(self, program: Program, name: str) -> None:
        self._entry, count = _native.function(program._entry, name)
        self.__signature__ = _signature(count)
        # Not the program itself: a cycle would keep machine code alive until a collection.
        self._source = (program._bundle, program._settings)
        self.__name__ = name

    if TYPE_CHECKING:

        def __call__(self, /, *arguments: ArrayLike, **inputs: ArrayLike) -> Any: ...

    def explain(self, /, *arguments: ArrayLike, **inputs: ArrayLike) -> str:
        """Each rewrite that this call would get, and its reason."""
        return _native.explain(self._entry, arguments, inputs)

    def __reduce__(self) -> tuple[object, ...]:
        return _restore_function, (*self._source, self.__name__)

    def __repr__(self) -> str:
        return f"<matrixlang.Function {self.__name__} of {self._source[0][0]}>"


@functools.cache
def _signature(count: int) -> Signature:
    """`inspect` cannot see into a compiled call, and SciPy's `curve_fit` counts the parameters."""
    arguments = [Parameter(f"argument_{k + 1}", Parameter.POSITIONAL_ONLY) for k in range(count)]
    return Signature([*arguments, Parameter("inputs", Parameter.VAR_KEYWORD)])


@functools.lru_cache(maxsize=32)
def _restore(bundle: _native.Bundle, settings: _native.Settings) -> Program:
    """A worker unpickles the same program for every task, and should compile it once."""
    return Program(bundle, settings)


def _restore_function(bundle: _native.Bundle, settings: _native.Settings, name: str) -> Function:
    return _restore(bundle, settings).functions[name]


def compile(text: str, name: str = "<string>", **options: Unpack[Options]) -> Program:
    """Check a program. Messages call it `name`, imports are relative to that path, and `.bagl` means BAGL."""
    if not isinstance(text, str):
        raise TypeError(f"compile() takes a program's text, not {type(text).__name__}; load() takes a path")
    return _checked((name, text, name.lower().endswith(".bagl"), ()), _settings(**options))


def load(path: str | os.PathLike[str], **options: Unpack[Options]) -> Program:
    """Read and check a program, and the files that it imports."""
    return _checked(_native.read(os.fspath(path)), _settings(**options))


def _settings(
    engine: str = "native",
    optimize: bool = True,
    strict: bool = False,
    checks: str = "declared",
    threads: int | None = None,
) -> _native.Settings:
    if engine not in ("native", "vm"):
        raise ValueError(f"engine must be 'native' or 'vm', not {engine!r}")
    if checks not in ("declared", "debug", "trust"):
        raise ValueError(f"checks must be 'declared', 'debug' or 'trust', not {checks!r}")
    if threads is not None and (threads := operator.index(threads)) < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return engine == "vm", bool(optimize), bool(strict), checks, threads


def _checked(bundle: _native.Bundle, settings: _native.Settings) -> Program:
    program = Program(bundle, settings)
    if program._warnings:
        warnings.warn(program._warnings, CompileWarning, stacklevel=3)
    return program

"""The `%%matrixlang` cell magic."""

import argparse
import keyword
import sys
from typing import Any, NoReturn

from matrixlang._errors import Error
from matrixlang._program import compile


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext matrixlang` calls."""
    from IPython.core.error import UsageError

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise UsageError(f"{message}\n{self.format_usage()}")

    parser = Parser(prog="%%matrixlang", add_help=False)
    parser.add_argument("name", nargs="?")
    parser.add_argument("--explain", action="store_true")
    parser.add_argument("--strict", action="store_true")
    parser.add_argument("--no-optimize", dest="optimize", action="store_false")

    def matrixlang(line: str, cell: str) -> None:
        """%%matrixlang [NAME] [--explain] [--strict] [--no-optimize]

        Runs the cell on the notebook's variables, and stores its outputs and functions among them.
        With NAME it runs nothing, and stores the program under that name.
        """
        args = parser.parse_args(line.split())
        if args.name and (not args.name.isidentifier() or keyword.iskeyword(args.name)):
            parser.error(f"{args.name!r} cannot name a variable")
        try:
            _run_cell(cell, args, shell.user_ns)
        except Error as error:
            # The diagnostic points into the cell, and frames of this module would only bury it.
            setattr(error, "_render_traceback_", str(error).splitlines)  # noqa: B010
            raise

    shell.register_magic_function(matrixlang, magic_kind="cell")


def _run_cell(cell: str, args: argparse.Namespace, variables: dict[str, Any]) -> None:
    program = compile(cell, "<cell>", strict=args.strict, optimize=args.optimize)
    names = [] if args.name else [_spelled(name) for name in program.inputs]
    inputs = {name: variables[name] for name in names if name in variables}
    if args.explain:
        sys.stdout.write(program.explain(**inputs) + "\n")
    results = {args.name: program} if args.name else program.functions | program(**inputs)
    variables.update({_spelled(name): value for name, value in results.items()})


def _spelled(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name

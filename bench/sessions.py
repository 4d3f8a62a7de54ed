"""Measure whether a Python process and a REPL grow as they compile and run one program after another.

Usage: python bench/sessions.py MATRIXC, with the Python module installed. It rewrites the figures of docs/limits.md.
"""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import matrixlang
from markdown import fill, table

COUNTS = [100, 1_000, 10_000]


def sizes(process: int, step: Callable[[int], None]) -> list[str]:
    found = []
    for at in range(1, COUNTS[-1] + 1):
        step(at)
        if at in COUNTS:
            kilobytes = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
            found.append(f"{int(kilobytes[0]) / 1024:.1f}")
    return found


def in_python(at: int) -> None:
    program = matrixlang.compile(f"input vector x[n]; output y = sum(x * {at});")
    assert program(x=np.ones(100))["y"] == 100 * at


def main() -> None:
    rows = [["Python", *sizes(os.getpid(), in_python)]]
    with subprocess.Popen([sys.argv[1]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as repl:

        def in_repl(at: int) -> None:
            assert repl.stdin and repl.stdout
            print(f"fn f(x) = sum(x * {at}); let y = f(ones(10)); y", file=repl.stdin, flush=True)
            assert any(line.endswith(f"y = {10 * at}\n") for line in repl.stdout)

        rows.append(["REPL", *sizes(repl.pid, in_repl)])
        repl.communicate()
    headings = ["Resident MB after", *(f"{count:,} programs" for count in COUNTS)]
    fill(Path(__file__).parent.parent / "docs" / "limits.md", {"sessions": table(headings, rows)})


if __name__ == "__main__":
    main()
